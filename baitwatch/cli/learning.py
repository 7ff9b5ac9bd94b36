"""The learning loop: labels, retraining and models."""

import typer

commands = typer.Typer()
