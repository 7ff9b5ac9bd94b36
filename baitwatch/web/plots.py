"""Lays out a trend for the SVG templates. Every position is a percentage of the plot."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from typing import Any

from sqlalchemy import Row

from baitwatch.storage.trends import Period

_SCALES = (0.2, 0.4, 0.6, 0.8, 1.0)
_SHARE_STEPS = 4
_DAY_TICKS = 5


@dataclass(frozen=True)
class Bin:
    left: float
    first: date
    last: date
    counts: Row[Any] | None
    has_gap: bool


class Trend:
    """One outlet's share. The line breaks where there were no stories, and is never bridged."""

    def __init__(
        self, period: Period, rows: Sequence[Row[Any]], gaps: Collection[int], highest: float
    ) -> None:
        self.period = period
        self.top = next((scale for scale in _SCALES if scale >= highest), 1.0)
        self.width = 100 / period.bins
        self.most_stories = max((row.stories for row in rows), default=1)
        by_number = {row.bin: row for row in rows}
        self.bins = [
            Bin(place * self.width, *period.days_of(number), by_number.get(number), number in gaps)
            for place, number in enumerate(reversed(range(period.bins)))
        ]

    def x(self, bin: Bin) -> float:
        return round(bin.left + self.width / 2, 2)

    def y(self, share: float) -> float:
        return round(100 * (1 - min(share / self.top, 1)), 2)

    @property
    def line(self) -> str:
        # "h0" leaves a dot where a run is one bin long.
        return "".join(f"M{' '.join(self._points(run, 'share'))}h0" for run in self._runs())

    @property
    def band(self) -> str:
        return "".join(
            f"M{' '.join(self._edge(run, 'share_high') + self._edge(run, 'share_low')[::-1])}Z"
            for run in self._runs()
        )

    @property
    def share_ticks(self) -> list[float]:
        return [self.top * step / _SHARE_STEPS for step in range(_SHARE_STEPS + 1)]

    @property
    def day_ticks(self) -> list[Bin]:
        step = -(-len(self.bins) // _DAY_TICKS)
        return self.bins[step // 2 :: step]

    def _runs(self) -> list[list[Bin]]:
        runs = groupby(self.bins, lambda bin: bin.counts is not None)
        return [list(run) for has_stories, run in runs if has_stories]

    def _points(self, run: Sequence[Bin], column: str) -> list[str]:
        return [f"{self.x(bin)},{self.y(getattr(bin.counts, column))}" for bin in run]

    def _edge(self, run: Sequence[Bin], column: str) -> list[str]:
        """The points, carried out to the sides of the first and last bins."""
        start, end = (self.y(getattr(bin.counts, column)) for bin in (run[0], run[-1]))
        left, right = run[0].left, run[-1].left + self.width
        return [f"{left:.2f},{start}", *self._points(run, column), f"{right:.2f},{end}"]
