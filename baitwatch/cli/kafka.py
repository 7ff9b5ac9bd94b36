"""`crawl` and `worker`: the stages over Kafka."""

import typer

commands = typer.Typer()
