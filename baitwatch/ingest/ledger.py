"""The crawler's way to the database, and the order that keeps a cursor behind its posts."""

import threading
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any, TypeVar

import msgspec
from sqlalchemy import Connection, Engine

from baitwatch.ingest.source import BudgetSpentError, Cursor, Deliver, Page, Source, SourceError
from baitwatch.ingest.validation import clean_text
from baitwatch.records import Platform, Post
from baitwatch.storage import sources as stored
from baitwatch.storage.database import patiently

Result = TypeVar("Result")
# Hundreds of polls run at once, and must not take every connection from the other stages.
MAX_CONNECTIONS = 3


class StoppedError(Exception):
    """The crawler is stopping, and takes no more pages."""


class Ledger:
    def __init__(self, engine: Engine, deliver: Deliver, stop: threading.Event) -> None:
        self._engine = engine
        self._deliver = deliver
        self._stop = stop
        self._connections = threading.Semaphore(MAX_CONNECTIONS)
        self._delivering = threading.Lock()
        self._closed = False
        self.fatal: Exception | None = None

    def transact(self, work: Callable[[Connection], Result]) -> Result:
        """One transaction, repeated for as long as Postgres is away."""

        def attempt() -> Result:
            if self._closed:
                raise StoppedError
            with self._connections, self._engine.begin() as connection:
                return work(connection)

        return patiently(attempt, self._stop)

    def cursors(self, names: Sequence[str], shape: type[Cursor]) -> dict[str, Cursor]:
        saved = self.transact(lambda connection: stored.load_cursors(connection, names))
        return {name: msgspec.json.decode(saved.get(name, "{}"), type=shape) for name in names}

    def post_ids_by(self, platform: Platform, author_id: str) -> list[str]:
        return self.transact(lambda connection: stored.post_ids_by(connection, platform, author_id))

    def commit(self, source: Source[Any], page: Page[Any]) -> None:
        """Make the records safe, and only then move the cursor."""
        cursor = msgspec.json.encode(page.cursor).decode()
        had_posts = any(isinstance(record, Post) for record in page.records)

        def save(connection: Connection) -> None:
            stored.save_cursor(connection, source.name, cursor, had_posts=had_posts)
            if page.loss:
                stored.record_loss(connection, source.name, *page.loss)

        if page.records:
            with self._delivering:
                if self._closed or self.fatal:
                    raise StoppedError
                try:
                    patiently(lambda: self._deliver(page.records), self._stop)
                except Exception as error:
                    # No source is at fault, and polling on would pay for posts that are dropped.
                    self.fatal = None if self._stop.is_set() else error
                    raise StoppedError from error
                self.transact(save)
        else:
            self.transact(save)

    def succeeded(self, source: Source[Any], read_at: datetime) -> None:
        self.transact(lambda connection: stored.record_success(connection, source.name, read_at))

    def failed(self, source: Source[Any], error: SourceError) -> None:
        now = datetime.now(UTC)
        is_rate_limit = error.status == HTTPStatus.TOO_MANY_REQUESTS
        self.transact(
            lambda connection: stored.record_failure(
                connection,
                source.name,
                clean_text(str(error)),
                now,
                # A refused token or an empty wallet may be what the restart has mended.
                barred_until=error.barred_until if is_rate_limit else None,
                budget_spent=isinstance(error, BudgetSpentError),
            )
        )

    def close(self) -> None:
        """Wait for the page that is being delivered. None is delivered after it."""
        with self._delivering:
            self._closed = True
