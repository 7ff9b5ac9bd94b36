"""`alerts`: list, test and retry deliveries."""

import typer

commands = typer.Typer()
