"""Keeps one bad record from failing the rest of its batch."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from baitwatch.errors import BadRecordError

Record = TypeVar("Record")


def isolating(
    work: Callable[[Sequence[Record]], object], records: Sequence[Record]
) -> list[tuple[Record, BadRecordError]]:
    """Do `work` on all the records that allow it, halving a failed batch to find the rest."""
    try:
        work(records)
    except BadRecordError as error:
        if len(records) == 1:
            return [(records[0], error)]
        middle = len(records) // 2
        return isolating(work, records[:middle]) + isolating(work, records[middle:])
    return []
