"""Data goes to stdout, in the format asked for; everything else goes to stderr."""

import csv
import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from enum import StrEnum
from itertools import chain, islice
from typing import Annotated

import typer

from baitwatch.spreadsheets import as_cell

# A table's column widths come from this many rows, so that the rest can stream.
TABLE_SAMPLE_ROWS = 500
MAX_PADDING_CELLS = 70
# Control characters in a stranger's text could drive the terminal.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSONL = "jsonl"


FormatOption = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="How to print the rows.")
]


def say(message: str) -> None:
    """Print progress or a summary."""
    print(_CONTROL.sub(" ", message), file=sys.stderr, flush=True)


def print_rows(columns: Sequence[str], rows: Iterable[Sequence[object]], format: Format) -> None:
    rows = iter(rows)
    # Reading ahead lets a failure to produce any row come before the header.
    rows = chain(list(islice(rows, 1)), rows)
    if format is Format.CSV:
        writer = csv.writer(sys.stdout)
        writer.writerow(columns)
        writer.writerows([as_cell(value) for value in row] for row in rows)
    elif format is Format.JSONL:
        encode = json.JSONEncoder(ensure_ascii=False, default=_as_json).encode
        sys.stdout.writelines(encode(dict(zip(columns, row, strict=True))) + "\n" for row in rows)
    else:
        _print_table(columns, rows)


def _as_json(value: object) -> object:
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, date):
        return value.isoformat()
    return "\\x" + value.hex() if isinstance(value, bytes | memoryview) else str(value)


def _print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.cells import cell_len

    lines = ([_as_text(value) for value in row] for row in rows)
    sample = [list(columns), *islice(lines, TABLE_SAMPLE_ROWS)]
    widths = [min(max(map(cell_len, c)), MAX_PADDING_CELLS) for c in zip(*sample, strict=True)]
    sample.insert(1, ["-" * width for width in widths])
    for line in chain(sample, lines):
        padded = (c + " " * (width - cell_len(c)) for c, width in zip(line, widths, strict=True))
        print("  ".join(padded).rstrip())


def _as_text(value: object) -> str:
    if value is None:
        return ""
    return f"{value:.3f}" if isinstance(value, float) else _CONTROL.sub(" ", str(value))
