"""Reading, labelling and querying posts."""

import typer

commands = typer.Typer()
