"""Outlets' clickbait share through a period, and the gaps in what was read of them."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from datetime import date, timedelta
from typing import Any

from sqlalchemy import Connection, Row, text

_GAPS_IN_PERIOD = """
    FROM coverage_gaps WHERE outlet = ANY(:outlets)
    AND ended_at > CAST(:first AS timestamptz) AND started_at < CAST(:last + 1 AS timestamptz)
"""


@dataclass(frozen=True)
class Period:
    """UTC days from `first` to `last`, cut into bins that are numbered back from the last day."""

    first: date
    last: date
    bin_days: int

    @classmethod
    def ending(cls, last: date, days: int, most_bins: int) -> "Period":
        return cls(last - timedelta(days - 1), last, -(-days // most_bins))

    @property
    def bins(self) -> int:
        return (self.last - self.first).days // self.bin_days + 1

    def days_of(self, number: int) -> tuple[date, date]:
        end = self.last - timedelta(number * self.bin_days)
        return max(self.first, end - timedelta(self.bin_days - 1)), end


def latest_day(connection: Connection) -> date:
    """The day of the newest post, so that an archive has trends too; never after today."""
    day: date = connection.scalar(
        text("""
            SELECT coalesce((SELECT day FROM posts WHERE seen_at <= now() AND NOT deleted
                             ORDER BY seen_at DESC LIMIT 1), current_date)
        """)
    )
    return day


def shares(
    connection: Connection, outlets: Collection[str], lang: str | None, period: Period
) -> Sequence[Row[Any]]:
    """A row to each outlet and bin that has stories, the oldest first."""
    return connection.execute(
        text("""
            SELECT outlet, bin, clickbait, clickbait + legitimate AS stories,
                   clickbait_share(clickbait, legitimate) AS share,
                   share_low(clickbait, legitimate), share_high(clickbait, legitimate)
            FROM (
                SELECT outlet, (:last - day) / :bin_days AS bin,
                       sum(clickbait)::bigint AS clickbait, sum(legitimate)::bigint AS legitimate
                FROM current_day_counts
                WHERE outlet = ANY(:outlets) AND lang IS NOT DISTINCT FROM :lang
                  AND day BETWEEN :first AND :last
                GROUP BY 1, 2
            ) bins
            WHERE clickbait + legitimate > 0 ORDER BY outlet, bin DESC
        """),
        {"outlets": list(outlets), "lang": lang, **asdict(period)},
    ).all()


def gap_bins(
    connection: Connection, outlets: Collection[str], period: Period
) -> set[tuple[str, int]]:
    """Each outlet and bin in which a source could not be read, even if it has no story at all."""
    rows = connection.execute(
        text(f"""
            SELECT DISTINCT outlet, generate_series(
                (:last - least((ended_at - interval '1 microsecond')::date, :last)) / :bin_days,
                (:last - greatest(started_at::date, :first)) / :bin_days)
            {_GAPS_IN_PERIOD}
        """),
        {"outlets": list(outlets), **asdict(period)},
    )
    return {(outlet, number) for outlet, number in rows}


def latest_gaps(
    connection: Connection, outlet: str, period: Period, count: int
) -> Sequence[Row[Any]]:
    return connection.execute(
        text(f"""
            SELECT source, started_at, ended_at, reason {_GAPS_IN_PERIOD}
            ORDER BY ended_at DESC LIMIT :count
        """),
        {"outlets": [outlet], "count": count, **asdict(period)},
    ).all()
