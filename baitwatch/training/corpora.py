"""Reads tables of headlines, with or without labels, as examples."""

import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from baitwatch.errors import BadRecordError, InputError
from baitwatch.ingest import tables
from baitwatch.language.detection import normalise_code
from baitwatch.records import MAX_BODY_CHARS, MAX_TEXT_CHARS, DeadLetter
from baitwatch.training.examples import GIVEN, Example

LABEL_COLUMNS = ("label", "clickbait", "is_clickbait", "class", "target", "tag_value")
_CLICKBAIT = {"1", "1.0", "yes", "true", "clickbait"}
_LEGITIMATE = {"0", "0.0", "no", "false", "legitimate"} | {
    f"{word}{joint}clickbait" for word in ("no", "not", "non") for joint in ("", " ", "-", "_")
}
_UNLABELLED = {"", "unknown"}


def parse_label(cell: str) -> int | None:
    """1 for clickbait, 0 for legitimate, None for an empty cell or "unknown"."""
    word = cell.strip().casefold()
    if word in _UNLABELLED:
        return None
    if word not in _CLICKBAIT | _LEGITIMATE:
        raise BadRecordError(
            f"{cell[:40]!r} is not a label: write 1/0, yes/no, true/false or clickbait/legitimate"
        )
    return int(word in _CLICKBAIT)


def read_examples(paths: Iterable[Path], text_column: str | None = None) -> list[Example]:
    """Every row, labelled or not. A bad row stops the reading: a model must not skip it unseen."""
    return [example for path in paths for example in _read(path, text_column)]


def _read(path: Path, asked: str | None) -> Iterator[Example]:
    table = tables.read_table(path)
    text_column = tables.text_column(table, asked)
    label_column = next((name for name in LABEL_COLUMNS if name in table.columns), "")
    for row in table:
        if isinstance(row, DeadLetter):
            raise InputError(f"{path}, {row.position}: {row.reason}")
        try:
            yield _example(row.cells, text_column, label_column)
        except BadRecordError as error:
            raise InputError(f"{path}, line {row.line}: {error}") from None


def _example(cells: Mapping[str, str], text_column: str, label_column: str) -> Example:
    text = cells.get(text_column, "")
    if len(text) > MAX_TEXT_CHARS:
        raise BadRecordError(f"the text is longer than {MAX_TEXT_CHARS:,} characters")
    return Example(
        text=text,
        label=parse_label(cells.get(label_column, "")),
        lang=normalise_code(cells.get("lang") or ""),
        source=cells.get("source") or cells.get("outlet") or None,
        title=(cells.get("title") or None) if text_column != "title" else None,
        body=cells.get("body", "")[:MAX_BODY_CHARS] or None,
        weight=_weight(cells.get("weight") or "1"),
        origin=cells.get("origin") or GIVEN,
        parent=cells.get("parent") or None,
    )


def _weight(cell: str) -> float:
    try:
        weight = float(cell)
    except ValueError:
        weight = math.nan
    if not 0 < weight < math.inf:
        raise BadRecordError(f"the weight {cell[:40]!r} is not a number above 0")
    return weight
