"""Extraction in other processes: off the interpreter's lock, and safe from any one page.

pebble's pool is no substitute: it is slower, and an idle process's death breaks it.
"""

import logging
import os
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO

from msgspec import msgpack

from baitwatch.enrich.extract import extraction_worker
from baitwatch.enrich.extract.extraction import Extracted, HtmlPage
from baitwatch.enrich.extract.extraction_worker import READY, read_frame, request
from baitwatch.errors import UnavailableError
from baitwatch.processes import detached
from baitwatch.records import Article, Outcome

# With two, pages go on while one process is busy with a page that it will never finish.
PROCESSES = 2
BATCH_BYTES = 2_000_000
BATCH_PAGES = 16
# Else glibc gives each page's memory back to the system, and faults it in again for the next.
_KEEP_HEAP = {"MALLOC_MMAP_THRESHOLD_": "2000000", "MALLOC_TRIM_THRESHOLD_": "10000000"}
# With the usual 64 KB, the two processes take turns several times for each page.
_PIPE_BYTES = 2**20
_ENDED_FROM_OUTSIDE = (-9, -15)  # SIGKILL and SIGTERM are no fault of the page.

log = logging.getLogger(__name__)

_Task = tuple[HtmlPage, Future[Extracted]]


class Extractors:
    def __init__(self, processes: int = PROCESSES) -> None:
        self._tasks: SimpleQueue[_Task | None] = SimpleQueue()
        self._threads = [
            threading.Thread(target=self._feed, name="extractor", daemon=True)
            for _ in range(processes)
        ]
        for thread in self._threads:
            thread.start()

    @property
    def backlog(self) -> int:
        return self._tasks.qsize()

    def submit(self, page: HtmlPage) -> Future[Extracted]:
        future: Future[Extracted] = Future()
        self._tasks.put((page, future))
        return future

    def close(self) -> None:
        self._tasks.put(None)
        for thread in self._threads:
            thread.join()

    def _feed(self) -> None:
        worker = _Worker()
        with suppress(UnavailableError):  # The first page will report it.
            worker.start()
        while batch := self._next_batch():
            try:
                results = worker.extract([page for page, _ in batch])
            except UnavailableError as error:
                for _, future in batch:
                    future.set_exception(error)
            else:
                for (_, future), result in zip(batch, results, strict=True):
                    future.set_result(result)
        worker.stop()

    def _next_batch(self) -> list[_Task]:
        """Whatever is waiting, with no wait for more; empty once closed."""
        batch: list[_Task] = []
        size = 0
        with suppress(Empty):
            while len(batch) < BATCH_PAGES and size < BATCH_BYTES:
                task = self._tasks.get(block=not batch)
                if task is None:
                    self._tasks.put(None)  # For the other threads too.
                    break
                if task[1].set_running_or_notify_cancel():
                    batch.append(task)
                    size += len(task[0].content)
        return batch


class _Worker:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> subprocess.Popen[bytes]:
        self.stop()
        try:
            self._process = process = subprocess.Popen(
                [sys.executable, "-P", "-m", extraction_worker.__name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**_KEEP_HEAP, **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
                # Out of reach of Ctrl-C, whose death would be blamed on the page in hand.
                **detached(),
            )
        except OSError as error:
            raise UnavailableError(f"cannot start the page extractor: {error}") from None
        assert process.stdin and process.stdout
        _widen(process.stdin)
        if read_frame(process.stdout) != READY:
            raise UnavailableError("the page extractor did not start: reinstall Baitwatch")
        return process

    def extract(self, pages: list[HtmlPage]) -> list[Extracted]:
        """If they end the process, each is tried alone, to find the one that is to blame."""
        process = self._process
        if process is None or process.poll() is not None:
            process = self.start()
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            process.stdin.writelines(request(pages))
            process.stdin.flush()
        if reply := read_frame(process.stdout):
            return msgpack.decode(reply, type=list[Extracted])
        status = process.wait()
        self.stop()
        if status in _ENDED_FROM_OUTSIDE:
            raise UnavailableError("the page extractor was ended from outside")
        if len(pages) > 1:
            return [self.extract([page])[0] for page in pages]
        log.warning("a page went past the extractor's limits (exit status %d)", status)
        return [Extracted(Article(outcome=Outcome.TOO_LARGE))]

    def stop(self) -> None:
        if self._process:
            # Leaving the block closes the pipes and waits.
            with suppress(BrokenPipeError), self._process as process:
                process.kill()
            self._process = None


def _widen(pipe: IO[bytes]) -> None:
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # Popen's own `pipesize` fails where the system allows less.
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
