"""`score` and `run`: posts in, labels out."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from baitwatch.cli.output import Format, FormatOption, print_rows, say
from baitwatch.cli.set_aside import SetAside
from baitwatch.errors import InputError, SettingsError

if TYPE_CHECKING:
    from baitwatch.records import Verdict
    from baitwatch.runtime.direct import DirectChain
    from baitwatch.settings import Settings

commands = typer.Typer()

Files = Annotated[
    list[Path] | None,
    typer.Argument(metavar="FILE", help="Post files in any known format; - is stdin."),
]
TextColumn = Annotated[str | None, typer.Option(help="The table column that holds the text.")]
SCORE_COLUMNS = ("label", "score", "lang", "text")
ID_COLUMNS = ("platform", "post_id")


@commands.command()
def score(
    files: Files = None,
    text: Annotated[list[str] | None, typer.Option(help="A headline; may be repeated.")] = None,
    model: Annotated[Path | None, typer.Option(help="A model's folder.")] = None,
    text_column: TextColumn = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Label posts and print them, with no database and no network."""
    from baitwatch.classify.live import home_model
    from baitwatch.classify.model import Model
    from baitwatch.runtime.files import read_files
    from baitwatch.runtime.scoring import score_records, score_text
    from baitwatch.settings import load_settings

    if (files and text) or not (files or text or not sys.stdin.isatty()):
        raise InputError('give either files, or --text "a headline"')
    settings = load_settings()
    chosen = Model.load(model) if model else home_model(settings.home)
    if text:
        print_rows(SCORE_COLUMNS, [_cells(score_text(one, chosen)) for one in text], format)
        return
    set_aside = SetAside()
    # Rows and a bar would overwrite each other on one terminal.
    records = read_files(files or [Path("-")], settings, text_column, bar=not sys.stdout.isatty())
    verdicts = score_records(records, chosen, set_aside)
    try:
        if format is Format.TABLE:
            print_rows(SCORE_COLUMNS, map(_cells, verdicts), format)
        else:
            rows = ((*_cells(verdict), *verdict.post.key) for verdict in verdicts)
            print_rows(SCORE_COLUMNS + ID_COLUMNS, rows, format)
    finally:
        if set_aside.count:
            say(set_aside.summary)


def _cells(verdict: "Verdict") -> tuple[object, ...]:
    enriched = verdict.enriched
    return verdict.label, verdict.score, enriched.lang, verdict.post.text or enriched.headline or ""


@commands.command()
def run(
    files: Files = None,
    fetch: Annotated[bool, typer.Option(help="Read the linked articles.")] = True,
    wait: Annotated[
        float, typer.Option(min=0, help="Seconds to go on fetching after the last file.")
    ] = 60,
    text_column: TextColumn = None,
) -> None:
    """Label and store the posts in files; with none, follow the sources."""
    from baitwatch.runtime.logs import configure_logging
    from baitwatch.settings import load_settings

    settings = load_settings()
    configure_logging(settings)
    if files:
        _run_files(settings, files, text_column, wait if fetch else None)
    else:
        _follow(settings, fetch)


def _run_files(
    settings: "Settings", files: list[Path], text_column: str | None, wait_s: float | None
) -> None:
    from baitwatch.runtime.direct import DirectChain
    from baitwatch.runtime.files import read_files
    from baitwatch.runtime.pipeline import Pipeline
    from baitwatch.runtime.runner import run_records
    from baitwatch.runtime.threads import stop_on_signal
    from baitwatch.storage.database import open_database

    set_aside = SetAside()
    pipeline = Pipeline(settings, open_database(settings))
    with stop_on_signal() as stop:
        chain = DirectChain(pipeline, stop, set_aside)
        unread = run_records(chain, read_files(files, settings, text_column), wait_s, stop)
    if not unread or chain.tally.records:
        _summarise(chain, set_aside)
    if unread:
        raise unread


def _summarise(chain: "DirectChain", set_aside: SetAside) -> None:
    from baitwatch.storage.articles import pending_article_count

    tally = chain.tally
    labels = ", ".join(f"{count:,} {label}" for label, count in tally.labels.items())
    say(f"Read {sum(tally.labels.values()):,} posts ({labels}); {tally.changed:,} new or changed.")
    if tally.deletes:
        say(f"Deletes applied: {tally.deletes:,}.")
    if set_aside.count:
        say(f"{set_aside.summary}: see `baitwatch dead-letters list`.")
    with chain.pipeline.engine.connect() as connection:
        if pending := pending_article_count(connection):
            say(f"Articles pending: {pending:,}. The next run that fetches goes on with them.")
    say('Look at them with `baitwatch serve`, or `baitwatch sql "SELECT * FROM labelled_posts"`.')


def _follow(settings: "Settings", fetch: bool) -> None:
    from baitwatch.runtime.direct import DirectChain
    from baitwatch.runtime.pipeline import Pipeline
    from baitwatch.runtime.runner import start_following
    from baitwatch.runtime.threads import Threads, stop_on_signal
    from baitwatch.storage.database import open_database

    if not settings.outlets and not settings.alerts:
        raise SettingsError(
            "nothing to follow: give a FILE, or list outlets after `baitwatch init`"
        )
    pipeline = Pipeline(settings, open_database(settings))
    with stop_on_signal() as stop, Threads(stop) as threads:
        start_following(DirectChain(pipeline, stop), threads, fetch, stop)
        stop.wait()
