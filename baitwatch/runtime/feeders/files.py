"""Reads post files one after another, with a progress bar, and groups records into batches."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from baitwatch.errors import InputError
from baitwatch.ingest.files.options import DEFAULT_OPTIONS, ReadOptions
from baitwatch.ingest.files.outlets import outlet_namer
from baitwatch.ingest.files.posts import read_posts
from baitwatch.records import DeadLetter, Post
from baitwatch.settings import Settings

Record = TypeVar("Record")
OnProgress = Callable[[int], None] | None

# Larger batches save little, and hold their locks and their first post for longer.
BATCH_SIZE = 256
# How long a post from a slow pipe waits for others to share its batch.
BATCH_WAIT_S = 0.05
SMALLEST_BAR_BYTES = 100_000


def read_files(
    paths: Sequence[Path],
    settings: Settings,
    reading: ReadOptions = DEFAULT_OPTIONS,
    *,
    bar: bool = True,
) -> Iterator[Post | DeadLetter]:
    # An outlet that the user names outranks the settings' handles and sites.
    name_outlet = outlet_namer(() if reading.outlet else settings.outlets)
    records = read_in_turn(paths, lambda path, told: read_posts(path, reading, told), bar=bar)
    return (name_outlet(record) if isinstance(record, Post) else record for record in records)


def read_in_turn(
    paths: Sequence[Path], read: Callable[[Path, OnProgress], Iterable[Record]], *, bar: bool
) -> Iterator[Record]:
    """A file that cannot be read does not stop the others: its error is raised after them."""
    failures = []
    for path in paths:
        try:
            with _progress(path, bar) as on_progress:
                yield from read(path, on_progress)
        except InputError as error:
            failures.append(str(error))
    if failures:
        raise InputError("; ".join(failures))


def in_batches(records: Iterable[Record], stop: threading.Event) -> Iterator[list[Record]]:
    """Read ahead in a thread, so that a pipe which pauses never holds back what it has sent."""
    waiting: deque[Record] = deque()
    changed = threading.Condition()
    finished = threading.Event()
    failures: list[Exception] = []

    def is_full() -> bool:
        return len(waiting) >= BATCH_SIZE

    def read() -> None:
        try:
            for record in records:
                waiting.append(record)
                # The threads meet once a batch: waking one costs as much as reading a record.
                if is_full():
                    with changed:
                        changed.notify()
                        changed.wait_for(lambda: not is_full())
        except Exception as failure:
            failures.append(failure)
        with changed:
            finished.set()
            changed.notify()

    threading.Thread(target=read, name="read", daemon=True).start()
    while not (stop.is_set() or (finished.is_set() and not waiting)):
        with changed:
            changed.wait_for(lambda: is_full() or finished.is_set(), BATCH_WAIT_S)
            batch = [waiting.popleft() for _ in range(min(len(waiting), BATCH_SIZE))]
            changed.notify()
        if batch:
            yield batch
    if failures:
        raise failures[0]


@contextmanager
def _progress(path: Path, wanted: bool) -> Iterator[OnProgress]:
    size = path.stat().st_size if path.is_file() else 0
    if not (wanted and size >= SMALLEST_BAR_BYTES and sys.stderr.isatty()):
        yield None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        # Ctrl-C can end the program while the reading thread is still inside this block.
        progress.console.show_cursor()
        task = progress.add_task(escape(path.name), total=size)
        yield lambda position: progress.update(task, completed=position)
