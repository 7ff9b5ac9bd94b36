"""`serve`: the web page."""

import typer

commands = typer.Typer()
