"""The `baitwatch` program: gathers the commands, and turns expected failures into one line."""

import io
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from baitwatch import __version__
from baitwatch.cli import (
    alerts,
    article,
    database,
    experiments,
    explain,
    kafka,
    learning,
    outlets,
    posts,
    reader,
    reports,
    run,
    serve,
    setup,
    training,
)
from baitwatch.cli.help import Program
from baitwatch.cli.interpreter import tune_interpreter
from baitwatch.cli.output import say
from baitwatch.errors import BaitwatchError

app = typer.Typer(
    cls=Program,
    help="Label news posts clickbait or legitimate. Start with: baitwatch demo",
    epilog="For a command's options and an example, run: baitwatch COMMAND --help",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for module in (
    setup,
    outlets,
    posts,
    run,
    article,
    database,
    serve,
    alerts,
    reports,
    learning,
    training,
    explain,
    reader,
    experiments,
    kafka,
):
    app.add_typer(module.commands)


@app.callback(invoke_without_command=True)
def shared_options(
    config: Annotated[
        Path | None, typer.Option(help="The settings file.  [default: ./baitwatch.toml]")
    ] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Work on the demo's data.")] = False,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        print(__version__)
        raise typer.Exit
    if config:
        # In the environment, it also reaches the processes that a command starts.
        os.environ["BAITWATCH_CONFIG"] = str(config.absolute())
    if demo:
        from baitwatch.demo.home import enter_demo_home

        enter_demo_home()


def main() -> None:
    tune_interpreter()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="\n")
    try:
        app(prog_name="baitwatch")
    except (BaitwatchError, OSError) as error:
        say(f"baitwatch: {error}")
        sys.exit(1)
