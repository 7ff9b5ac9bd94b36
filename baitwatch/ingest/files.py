"""Reads the posts in a file of any format that we know, told apart by its content."""

from collections.abc import Callable, Iterator
from pathlib import Path

from baitwatch.errors import BadRecordError
from baitwatch.ingest.identity import MICROSECOND
from baitwatch.ingest.json_records import as_raw
from baitwatch.ingest.streams import open_input
from baitwatch.ingest.table_posts import RowReader
from baitwatch.ingest.tables import Row, refuse_unreadable, table_in
from baitwatch.ingest.validation import safe_post
from baitwatch.records import DeadLetter, Post


def read_posts(
    path: Path, text_column: str | None = None, on_progress: Callable[[int], None] | None = None
) -> Iterator[Post | DeadLetter]:
    source = open_input(path, on_progress)
    refuse_unreadable(source)
    table = table_in(source, text_column)
    reader = RowReader(table, text_column)
    for row in table:
        if isinstance(row, Row):
            try:
                yield safe_post(reader.post(row, source.saved_at + row.line * MICROSECOND))
            except BadRecordError as error:
                yield source.dead_letter(row.line, str(error), as_raw(row.cells))
        else:
            yield row
