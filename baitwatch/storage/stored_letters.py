"""Reads dead letters back, for listing and replay."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Engine, text

from baitwatch.records import DeadLetter

# A letter may hold megabytes.
PAGE_SIZE = 50
_PAGE = text("""
    SELECT * FROM dead_records WHERE id > :after AND id <= :last AND (:all OR id = ANY(:ids))
    ORDER BY id LIMIT :limit
""")


class StoredLetter(NamedTuple):
    id: int
    set_aside_at: datetime
    letter: DeadLetter


def stored_letters(
    engine: Engine, ids: Collection[int] | None = None
) -> Iterator[list[StoredLetter]]:
    """Pages, oldest first. Letters set aside meanwhile are left out, so that a replay ends."""
    with engine.connect() as connection:
        last = connection.scalar(text("SELECT max(id) FROM dead_records"))
    wanted = {"last": last, "all": not ids, "ids": list(ids or ()), "limit": PAGE_SIZE}
    after = 0
    while True:
        with engine.connect() as connection:
            rows = connection.execute(_PAGE, {"after": after, **wanted}).all()
        if not rows:
            return
        after = rows[-1].id
        yield [
            StoredLetter(
                row.id,
                row.set_aside_at,
                DeadLetter(
                    origin=row.origin, position=row.position, reason=row.reason, raw=bytes(row.raw)
                ),
            )
            for row in rows
        ]
