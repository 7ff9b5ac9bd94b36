"""`explain`: the words behind a score."""

import typer

commands = typer.Typer()
