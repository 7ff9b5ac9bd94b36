"""The CPU time and peak memory of some processes with their children, sampled while they run."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

import psutil

SAMPLE_S = 0.2
MB = 1_000_000


class Meter:
    def __init__(self, pids: Sequence[int]) -> None:
        self._roots = [psutil.Process(pid) for pid in pids]
        self._cpu_s: dict[int, float] = {}
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self.peak_mb = 0.0  # Of the largest root, with its children.

    @property
    def cpu_s(self) -> float:
        return sum(self._cpu_s.values()) - self._cpu_before_s

    def __enter__(self) -> Self:
        self._sample()
        self._cpu_before_s = sum(self._cpu_s.values())
        self._thread.start()
        return self

    def __exit__(self, *_failure: object) -> None:
        self._over.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._over.wait(SAMPLE_S):
            self._sample()

    def _sample(self) -> None:
        for root in self._roots:
            with suppress(psutil.NoSuchProcess):
                family = [root, *root.children()]
                self._cpu_s |= {process.pid: sum(process.cpu_times()[:2]) for process in family}
                resident = sum(process.memory_info().rss for process in family)
                self.peak_mb = max(self.peak_mb, resident / MB)
