"""`article`: what is read from a page."""

import typer

commands = typer.Typer()
