"""Long-running loops side by side: one failure or one signal stops them all."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType, TracebackType
from typing import Self

from baitwatch.errors import UnavailableError

# `timeout` and some supervisors signal a process and then its group, which is one request.
SAME_SIGNAL_S = 0.5
SIGNAL_CHECK_S = 0.2


class Threads:
    """Leaving the block sets `stop`, waits for every thread, and raises the first failure."""

    def __init__(self, stop: threading.Event) -> None:
        self._stop = stop
        self._threads: list[threading.Thread] = []
        self._failures: list[BaseException] = []

    def start(self, name: str, loop: Callable[[], object]) -> None:
        thread = threading.Thread(target=self._watch, args=(loop,), name=name, daemon=True)
        self._threads.append(thread)
        thread.start()

    def _watch(self, loop: Callable[[], object]) -> None:
        try:
            loop()
        except BaseException as failure:
            # A loop that was told to stop may give up on an absent service.
            if not (self._stop.is_set() and isinstance(failure, UnavailableError)):
                self._failures.append(failure)
            self._stop.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()
        if self._failures and error is None:
            raise self._failures[0]


class _SignalEvent(threading.Event):
    """Only the main thread runs signal handlers, so it never sleeps for long on this event.

    A signal does not wake it if it comes just before the wait, or reaches another thread.
    """

    def wait(self, timeout: float | None = None) -> bool:
        if threading.current_thread() is not threading.main_thread():
            return super().wait(timeout)
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while (left_s := deadline - time.monotonic()) > 0:
            if super().wait(min(left_s, SIGNAL_CHECK_S)):
                break
        return self.is_set()


@contextmanager
def stop_on_signal() -> Iterator[threading.Event]:
    """Ctrl-C or SIGTERM sets the event, so the work in hand can finish. A second one kills."""
    stop = _SignalEvent()
    first_at = math.inf

    def ask_to_stop(number: int, _frame: FrameType | None) -> None:
        nonlocal first_at
        first_at = min(first_at, time.monotonic())
        if time.monotonic() - first_at > SAME_SIGNAL_S:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        # A handler runs on the main thread, which may be holding the event's own lock.
        threading.Thread(target=stop.set).start()

    before = {n: signal.signal(n, ask_to_stop) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
