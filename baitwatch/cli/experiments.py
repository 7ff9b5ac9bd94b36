"""`augment` and `experiment`."""

import typer

commands = typer.Typer()
