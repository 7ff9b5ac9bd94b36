"""`run` on one machine: through files and out, or following the sources until told to stop."""

import threading
import time
from collections.abc import Iterable
from functools import partial

from baitwatch.errors import InputError
from baitwatch.records import DeadLetter, Post
from baitwatch.runtime.direct import DirectChain
from baitwatch.runtime.jobs import keep_rollups, run_jobs
from baitwatch.runtime.threads import Threads
from baitwatch.storage.rollups import refresh_rollups

SETTLE_CHECK_S = 0.05


def run_records(
    chain: DirectChain,
    records: Iterable[Post | DeadLetter],
    fetch_wait_s: float | None,
    stop: threading.Event,
) -> InputError | None:
    """Store every record, then go on fetching for at most `fetch_wait_s`; None fetches nothing.

    The error of a file that could not be read is returned, so that the others' work is finished.
    """
    engine = chain.pipeline.engine
    unread = None
    with Threads(stop) as threads:
        threads.start("rollups", partial(keep_rollups, engine, stop))
        if fetch_wait_s is not None:
            threads.start("fetch", partial(chain.fetch_loop.run, stop))
        try:
            chain.deliver_stream(records)
        except InputError as error:
            unread = error
        if fetch_wait_s is not None:
            _await_articles(chain, time.monotonic() + fetch_wait_s, stop)
    with engine.begin() as connection:
        refresh_rollups(connection)
    return unread


def _await_articles(chain: DirectChain, deadline: float, stop: threading.Event) -> None:
    while (left_s := deadline - time.monotonic()) > 0 and chain.fetch_loop.has_work_within(left_s):
        if stop.wait(SETTLE_CHECK_S):
            return


def start_following(
    chain: DirectChain, threads: Threads, fetch: bool, stop: threading.Event
) -> None:
    from baitwatch.ingest.crawler import follow

    settings, engine = chain.pipeline.settings, chain.pipeline.engine
    threads.start("sources", partial(follow, settings, engine, chain.deliver, stop))
    threads.start("jobs", partial(run_jobs, settings, engine, chain.deliver, stop))
    if fetch:
        threads.start("fetch", partial(chain.fetch_loop.run, stop))
