"""The one loop that fetches due articles, in both ways of running."""

import asyncio
import logging
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from time import monotonic
from typing import TypeVar

from msgspec.structs import replace
from prometheus_client import Counter as Metric
from sqlalchemy import Connection, Engine

from baitwatch.addresses import AddressGuard
from baitwatch.enrich.extract.extractors import Extractors
from baitwatch.enrich.fetch.fetcher import FetchResult, PageFetcher
from baitwatch.enrich.fetch.scheduler import LEASE_S, SETTLE_BATCH, Load, PendingWrites, Scheduler
from baitwatch.errors import UnavailableError
from baitwatch.records import Article, Outcome
from baitwatch.retries import isolating
from baitwatch.settings.fetch import FetchSettings
from baitwatch.storage.posts.article_leases import Lease, any_ready_within
from baitwatch.storage.posts.articles import reopen_refused, settle_articles

# How soon another process's requests, and turns that have come round, are seen.
POLL_S = 0.1
# Under load, work gathers for this long, so that each statement serves many articles.
GATHER_S = 0.03
# Storing takes a dozen statements however few the articles are, so they gather for longer.
SETTLE_GATHER_S = 0.1
DATABASE_RETRY_S = 1.0
# Each look-up of a name holds a thread, and a dead name server holds it long.
RESOLVER_THREADS = 64

OUTCOMES = Metric("baitwatch_articles", "Articles settled, by outcome.", ["outcome"])
log = logging.getLogger(__name__)

Given = TypeVar("Given")
Result = TypeVar("Result")
OnSettled = Callable[[Connection, list[Article]], object]


class FetchLoop:
    """`on_settled` runs in the transaction that has just stored its articles."""

    def __init__(self, engine: Engine, settings: FetchSettings, on_settled: OnSettled) -> None:
        self.outcomes: Counter[Outcome] = Counter()
        self._engine = engine
        self._settings = settings
        self._on_settled = on_settled
        self._paced = settings.host_interval_seconds > 0
        self._scheduler = Scheduler(engine, paced=self._paced)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._wanted = asyncio.Event()
        self._fetched = asyncio.Event()
        self._fetches: dict[asyncio.Task[FetchResult], tuple[Lease, float]] = {}
        self._unsaved: list[Article] = []
        self._pending = PendingWrites()
        self._renewed_at = monotonic()
        self._fetching = True
        self._sql = ThreadPoolExecutor(2, "fetch-sql")  # One to lease and one to settle.

    def run(self, stop: threading.Event) -> None:
        """Fetch until `stop` is set; then store what has come in, and give back the rest."""
        asyncio.run(self._run(stop))

    def reopen_allowed(self) -> None:
        """Make refused links due again if their host has since been added to allow_hosts.

        Call it before any post is enriched: one in flight would bring the refusal back.
        """
        if self._settings.allow_hosts:
            with self._engine.begin() as connection:
                reopen_refused(connection, AddressGuard(self._settings.allow_hosts).lists)

    def wake(self) -> None:
        """Say, from any thread, that articles were just requested."""
        if self._loop:
            with suppress(RuntimeError):  # The loop has ended.
                self._loop.call_soon_threadsafe(self._wanted.set)

    def has_work_within(self, seconds: float) -> bool:
        """Whether an article is in hand or can be fetched in that time. For any thread."""
        if self._fetches or self._unsaved:
            return True
        with self._engine.begin() as connection:
            ready = any_ready_within(connection, seconds)
        return ready or bool(self._fetches or self._unsaved)

    async def _run(self, stop: threading.Event) -> None:
        self._loop = asyncio.get_running_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(RESOLVER_THREADS, "fetch"))
        with closing(Extractors()) as extractors, self._sql:
            page_fetcher = PageFetcher(self._settings, extractors)
            settling = asyncio.create_task(self._keep_settling())
            try:
                while not stop.is_set() and not settling.done():
                    await self._round(page_fetcher, extractors.backlog)
            finally:
                await self._give_back()
                await page_fetcher.close()
                await settling

    async def _round(self, page_fetcher: PageFetcher, extracting: int) -> None:
        self._wanted.clear()
        try:
            self._renew()
            await self._flush()
            now = monotonic()
            ages = [(lease.host, now - start) for lease, start in self._fetches.values()]
            load = Load(self._settings, ages, extracting, len(self._unsaved))
            if load.room > 0:
                for lease, known in await self._in_sql_thread(self._scheduler.take, load):
                    self._start(page_fetcher, lease, known)
        except UnavailableError as error:
            log.warning("%s; articles wait", error)
            await asyncio.sleep(DATABASE_RETRY_S)
        await asyncio.sleep(GATHER_S)
        if not self._scheduler.mid_sweep:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wanted.wait(), POLL_S - GATHER_S)

    def _in_sql_thread(self, work: Callable[[Given], Result], given: Given) -> Awaitable[Result]:
        return asyncio.wrap_future(self._sql.submit(work, given))

    def _renew(self) -> None:
        if monotonic() - self._renewed_at < LEASE_S / 4:
            return
        self._renewed_at = monotonic()
        leases = [lease for lease, _ in self._fetches.values()]
        self._pending.renewals = [lease.url for lease in leases]
        self._pending.renewals += [article.url for article in self._unsaved if article.url]
        if self._paced:
            self._pending.rests |= {lease.host: LEASE_S for lease in leases}

    async def _flush(self) -> None:
        writes, self._pending = self._pending, PendingWrites()
        if writes == self._pending:
            return
        try:
            await self._in_sql_thread(self._scheduler.flush, writes)
        except UnavailableError:
            self._pending = PendingWrites(
                writes.waits | self._pending.waits, writes.rests | self._pending.rests
            )
            raise

    def _start(self, page_fetcher: PageFetcher, lease: Lease, known: Article | None) -> None:
        if known:
            self._record(lease, FetchResult(lease.address, lease.redirects, known))
            return
        task = asyncio.create_task(page_fetcher.fetch(lease.address, lease.redirects))
        self._fetches[task] = lease, monotonic()
        task.add_done_callback(self._finish)

    def _finish(self, task: asyncio.Task[FetchResult]) -> None:
        lease, _ = self._fetches[task]
        rest = self._settings.host_interval_seconds
        if task.cancelled():
            self._record(lease, FetchResult(lease.address, lease.redirects, rest_s=rest))
        elif error := task.exception():
            # Whatever a stranger's server draws out of a library, the other articles go on.
            log.error("fetching from %s failed", lease.host, exc_info=error)
            failed = Article(outcome=Outcome.UNREACHABLE)
            self._record(lease, FetchResult(lease.address, lease.redirects, failed, rest_s=rest))
        else:
            self._record(lease, task.result())
        del self._fetches[task]

    def _record(self, lease: Lease, result: FetchResult) -> None:
        if self._paced or result.rest_s:
            self._pending.rests[lease.host] = result.rest_s
        moved = lease._replace(address=result.address, redirects=result.redirects)
        retries = self._settings.retry_seconds
        if result.article is None:
            self._pending.waits[moved] = 0
        elif result.transient and lease.attempts < len(retries):
            wait = max(retries[lease.attempts], result.retry_after_s)
            self._pending.waits[moved._replace(attempts=lease.attempts + 1)] = wait
        else:
            self._unsaved.append(replace(result.article, url=lease.url, final_url=result.address))
            self._fetched.set()
        self._wanted.set()

    async def _give_back(self) -> None:
        for task in self._fetches:
            task.cancel()
        await asyncio.gather(*self._fetches, return_exceptions=True)
        self._fetching = False
        self._fetched.set()
        with suppress(UnavailableError):  # Then the leases expire.
            await self._flush()

    async def _keep_settling(self) -> None:
        while self._fetching or self._unsaved:
            if not self._unsaved:
                self._fetched.clear()
                await self._fetched.wait()
                continue
            if len(self._unsaved) < SETTLE_BATCH and self._fetches:
                await asyncio.sleep(SETTLE_GATHER_S)
            batch = self._unsaved[:SETTLE_BATCH]
            try:
                await self._in_sql_thread(self._settle, batch)
            except UnavailableError:
                if not self._fetching:
                    return
                await asyncio.sleep(DATABASE_RETRY_S)
            else:
                del self._unsaved[: len(batch)]
                self._wanted.set()

    def _settle(self, articles: list[Article]) -> None:
        """A page that cannot be stored keeps only its outcome, and holds back no other."""
        _, refused = isolating(self._commit, articles)
        for article, reason in refused:
            log.warning("a page cannot be stored: %s", reason)
            self._commit([Article(outcome=Outcome.NO_TEXT, url=article.url)])

    def _commit(self, articles: Sequence[Article]) -> list[Article]:
        with self._engine.begin() as connection:
            if settled := settle_articles(connection, articles):
                self._on_settled(connection, settled)
        for outcome, count in Counter(article.outcome for article in settled).items():
            OUTCOMES.labels(outcome.value).inc(count)
            self.outcomes[outcome] += count
        return settled
