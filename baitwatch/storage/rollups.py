"""The daily counts behind `outlet_daily`, and the ranking made from them."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from sqlalchemy import Connection, Row, text

from baitwatch.storage.locks import try_lock


def refresh_rollups(connection: Connection) -> None:
    """Recount the days that changed. The view is exact without this, only slower."""
    if try_lock(connection, "rollups"):
        # One statement has one snapshot, so it clears exactly the changes that it counts.
        connection.execute(
            text("""
                WITH cleared AS (DELETE FROM changed_stories),
                outdated AS (
                    DELETE FROM day_counts WHERE (outlet, day) IN (SELECT * FROM changed_days)
                )
                INSERT INTO day_counts SELECT * FROM recounted_days
            """)
        )


def outlet_ranking(connection: Connection, since: date = date.min) -> Sequence[Row[Any]]:
    """Outlets by clickbait share, within each language."""
    return connection.execute(
        text("""
            SELECT lang, outlet, clickbait + legitimate AS stories, clickbait,
                   clickbait_share(clickbait, legitimate) AS share,
                   share_low(clickbait, legitimate), share_high(clickbait, legitimate)
            FROM (
                SELECT lang, outlet,
                       sum(clickbait)::bigint AS clickbait, sum(legitimate)::bigint AS legitimate
                FROM current_day_counts WHERE day >= :since GROUP BY lang, outlet
            ) totals
            WHERE clickbait + legitimate > 0
            ORDER BY lang, share DESC, stories DESC, outlet
        """),
        {"since": since},
    ).all()
