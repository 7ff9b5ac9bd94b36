"""`article`: what is read from a page."""

from typing import Annotated

import typer

from baitwatch.cli.output import Format, FormatOption, print_rows

commands = typer.Typer()


@commands.command()
def article(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="FILE_OR_URL...", help="Addresses, HTML files (or .gz), or -."),
    ],
    format: FormatOption = Format.TABLE,
) -> None:
    """Show the title and body that are read from each page."""
    from baitwatch.enrich.reading import read_articles
    from baitwatch.settings import load_settings

    articles = read_articles(sources, load_settings().fetch)
    rows = (
        (source, read.outcome.value, read.title, read.body)
        for source, read in zip(sources, articles, strict=True)
    )
    print_rows(("source", "outcome", "title", "body"), rows, format)
