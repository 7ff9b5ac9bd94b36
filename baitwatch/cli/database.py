"""`sql` and `db`."""

import typer

commands = typer.Typer()
