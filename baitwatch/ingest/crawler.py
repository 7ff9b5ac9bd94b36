"""Polls every source on time, each in its own thread, so that one that stalls holds up no other."""

import logging
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Engine

from baitwatch.errors import UnavailableError
from baitwatch.ingest import metrics
from baitwatch.ingest.claims import Claims
from baitwatch.ingest.http import NETWORK_ERRORS, network_failure
from baitwatch.ingest.ledger import Ledger, StoppedError
from baitwatch.ingest.roster import build_sources
from baitwatch.ingest.source import BudgetSpentError, Deliver, Source, SourceError, seconds_until
from baitwatch.settings import Settings

log = logging.getLogger(__name__)

MAX_POLLS_AT_ONCE = 256
TICK_S = 0.1
CLAIM_EVERY_S = 2.0
FIRST_RETRY_S = 60.0
LONGEST_RETRY_S = 1800.0
# A stream that lasted this long was well, and its next failure is a first one.
STEADY_STREAM_S = 60.0


def follow(settings: Settings, engine: Engine, deliver: Deliver, stop: threading.Event) -> None:
    """Follow the outlets until `stop` is set.

    `deliver` is called by one thread at a time, and returns only when the records are safe. It
    is called again after an UnavailableError; any other error of its ends the crawl.
    """
    ledger = Ledger(engine, deliver, stop)
    sources = build_sources(settings, ledger)
    claims = Claims(engine, sources)
    try:
        _Crawler(sources, ledger, claims).run(stop)
    finally:
        ledger.close()
        claims.release()
    if ledger.fatal:
        raise ledger.fatal


@dataclass
class _Turn:
    source: Source[Any]
    due_at: float = 0
    started_at: float | None = None  # Set while it is being polled.
    failures: int = 0


@dataclass
class _LaneState:
    free_at: float = 0
    bar: SourceError | None = None


class _Crawler:
    def __init__(self, sources: Sequence[Source[Any]], ledger: Ledger, claims: Claims) -> None:
        self._turns = {source.name: _Turn(source) for source in sources}
        self._lanes: dict[str, _LaneState] = defaultdict(_LaneState)
        self._ledger = ledger
        self._claims = claims
        self._ended: queue.SimpleQueue[tuple[_Turn, SourceError | None]] = queue.SimpleQueue()

    def run(self, stop: threading.Event) -> None:
        claim_at = 0.0
        while not stop.is_set() and not self._ledger.fatal:
            if time.monotonic() >= claim_at:
                for name, barred_until in self._claims.renew().items():
                    self._turns[name].due_at = time.monotonic() + seconds_until(barred_until)
                claim_at = time.monotonic() + CLAIM_EVERY_S
            self._start_due()
            stop.wait(TICK_S)
            while not self._ended.empty():
                self._reschedule(*self._ended.get())

    def _start_due(self) -> None:
        now = time.monotonic()
        running = sum(turn.started_at is not None for turn in self._turns.values())
        held = (self._turns[name] for name in self._claims.held)
        due = [turn for turn in held if turn.started_at is None and turn.due_at <= now]
        for turn in sorted(due, key=lambda turn: turn.due_at):
            lane = self._lanes[turn.source.lane.name]
            if running >= MAX_POLLS_AT_ONCE or now < lane.free_at:
                continue
            running += 1
            lane.free_at = now + turn.source.lane.spacing_s
            turn.started_at = now
            metrics.LATENESS.observe(now - turn.due_at)
            bar = lane.bar if lane.bar and seconds_until(lane.bar.barred_until) else None
            # A daemon, so that a stalled server cannot keep the program from ending.
            threading.Thread(target=self._take_turn, args=(turn, bar), daemon=True).start()

    def _reschedule(self, turn: _Turn, error: SourceError | None) -> None:
        source, now = turn.source, time.monotonic()
        started_at, turn.started_at = turn.started_at or now, None
        if error is None or (source.is_stream and now - started_at > STEADY_STREAM_S):
            turn.failures = 0
        if error is None or isinstance(error, BudgetSpentError):
            turn.due_at = max(started_at + source.poll_seconds, now)
        elif error.barred_until:
            self._lanes[source.lane.name].bar = error
            turn.due_at = now + seconds_until(error.barred_until)
        else:
            wait_s = min(source.poll_seconds, FIRST_RETRY_S) * 2 ** min(turn.failures, 20)
            turn.due_at = now + min(wait_s, max(LONGEST_RETRY_S, source.poll_seconds))
            turn.failures += 1

    def _take_turn(self, turn: _Turn, bar: SourceError | None) -> None:
        """A source behind a barred lane fails without a request, so its gap is on record too."""
        source, error = turn.source, bar
        try:
            with suppress(StoppedError, UnavailableError):
                error = bar or self._poll(source)
                metrics.POLLS.labels(source.platform, "failed" if error else "ok").inc()
                if error:
                    is_news = not bar and not isinstance(error, BudgetSpentError)
                    log.log(
                        logging.WARNING if is_news else logging.DEBUG, "%s: %s", source.name, error
                    )
                    self._ledger.failed(source, error)
        finally:
            self._ended.put((turn, error))

    def _poll(self, source: Source[Any]) -> SourceError | None:
        began_at = datetime.now(UTC)
        try:
            cursor = self._ledger.cursors([source.name], source.cursor_type)[source.name]
            for page in source.poll(cursor):
                self._ledger.commit(source, page)
                metrics.RECORDS.labels(source.platform).inc(len(page.records))
                if source.is_stream:
                    self._ledger.succeeded(source, datetime.now(UTC))
                if source.name not in self._claims.held:
                    return None
            self._ledger.succeeded(source, began_at)
        except SourceError as error:
            return error
        except (StoppedError, UnavailableError):
            raise
        except NETWORK_ERRORS as error:
            return network_failure(error)
        except Exception as error:  # An answer that nobody foresaw fails its own source alone.
            log.debug("%s could not be read", source.name, exc_info=True)
            return SourceError(f"its answer could not be read ({type(error).__name__})")
        return None
