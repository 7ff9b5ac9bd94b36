"""`run` on one machine: through files and out, or following the sources until told to stop."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from baitwatch.alerts import outbox
from baitwatch.errors import InputError
from baitwatch.findings.queue import work_out_due
from baitwatch.records import DeadLetter, Post
from baitwatch.retries import retry_until_available
from baitwatch.runtime.jobs import run_jobs, start_reader, start_rollups_and_alerts
from baitwatch.runtime.live_settings import LiveSettings
from baitwatch.runtime.observability.monitoring import check_database, monitored
from baitwatch.runtime.pipeline import Pipeline
from baitwatch.runtime.retention import prune
from baitwatch.runtime.threads import Threads
from baitwatch.storage.shares import refresh_rollups

log = logging.getLogger(__name__)

SETTLE_CHECK_S = 0.05
SILENT_WAIT_S = 2


def run_records(
    pipeline: Pipeline, records: Iterable[Post | DeadLetter], wait_s: float
) -> tuple[bool, InputError | None]:
    """Store every record, then wait at most `wait_s` each for all that follows from it.

    Return whether the input was read to its end, and the error of any file that could not be
    read, which does not keep the others' work from being finished.
    """
    settings, stop = pipeline.settings, pipeline.stop

    def has_alerts_within(seconds: float) -> bool:
        with pipeline.engine.begin() as connection:
            return outbox.has_work_within(connection, settings, seconds)

    unread = None
    prune(settings, pipeline.engine, stop)
    with Threads(stop) as threads:
        _start_fetching(pipeline, threads)
        start_rollups_and_alerts(pipeline, threads)
        reader = start_reader(pipeline, threads)
        try:
            pipeline.deliver_stream(records)
        except InputError as error:
            unread = error
        complete = not stop.is_set()
        if pipeline.fetch:
            _settle("articles", pipeline.fetch_loop.has_work_within, wait_s, stop)
        if reader:
            _settle("the second reader", lambda _: reader.has_work(), wait_s, stop)
        if settings.alerts:
            _settle("alerts", has_alerts_within, wait_s, stop)
        _work_out_findings(pipeline, wait_s)
    pipeline.transact(refresh_rollups)
    return complete, unread


def _work_out_findings(pipeline: Pipeline, wait_s: float) -> None:
    """Last, so that they take nothing from the import. The next run does what is left."""
    deadline = time.monotonic() + wait_s
    while not pipeline.stop.is_set() and pipeline.transact(work_out_due):
        if time.monotonic() > deadline:
            log.info("the posts are stored; the next run finds any key sentences that are left")
            return


def _start_fetching(pipeline: Pipeline, threads: Threads) -> None:
    if pipeline.fetch:
        pipeline.fetch_loop.reopen_allowed()
        threads.start("fetch", partial(pipeline.fetch_loop.run, pipeline.stop))


def _settle(
    what: str, has_work_within: Callable[[float], bool], wait_s: float, stop: threading.Event
) -> None:
    deadline = time.monotonic() + wait_s
    told = False
    while (left_s := deadline - time.monotonic()) > 0:
        if not retry_until_available(partial(has_work_within, left_s), stop) or stop.wait(
            SETTLE_CHECK_S
        ):
            return
        if not told and wait_s - left_s > SILENT_WAIT_S:
            log.info(
                "the posts are stored; waiting up to %.0f s for %s (Ctrl-C ends)", left_s, what
            )
            told = True


@contextmanager
def following(pipeline: Pipeline) -> Iterator[Threads]:
    """Follow the sources until `stop` is set. The block may start threads of its own."""
    # The platforms' client libraries are slow to load, and a run on files needs none.
    from baitwatch.ingest.crawl.crawler import follow

    settings, engine, stop = pipeline.settings, pipeline.engine, pipeline.stop
    checks = {"postgres": partial(check_database, engine)}
    # On a terminal, the address of the metrics would stand among the opening lines.
    level = logging.DEBUG if sys.stderr.isatty() else logging.INFO
    with monitored(settings, checks, level), Threads(stop) as threads:
        _start_fetching(pipeline, threads)
        current = LiveSettings(settings).current
        threads.start("sources", partial(follow, current, engine, pipeline.deliver, stop))
        threads.start("jobs", partial(run_jobs, pipeline))
        yield threads
        stop.wait()
