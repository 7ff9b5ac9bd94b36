"""Removes old posts with all that hangs on them, a batch to a transaction.

A pruned post leaves its key, which refuses it if it comes again. If it stood for a story, it also
leaves that story's id, and its share of its day's counts. Tombstones are never pruned.
"""

from datetime import UTC, date, datetime
from typing import NamedTuple

from sqlalchemy import Connection, text

from baitwatch.storage.locks import lock
from baitwatch.storage.posts.articles import withdraw_articles
from baitwatch.storage.posts.erasure import KEYS, key_columns
from baitwatch.storage.posts.outlets import hold_off_renames

# The stream waits while a batch is pruned.
PRUNED_AT_ONCE = 500
# Each table whose rows go with their post, and which of them its index can find.
HANGING = {
    **dict.fromkeys(("replaced_wordings", "opinions", "findings"), "true"),
    **dict.fromkeys(("pseudo_votes", "held_out_calls"), "true"),
    "alerts": "headline IS NOT NULL",
}


class Place(NamedTuple):
    """How far the walk through the old posts has come."""

    seen_at: datetime = datetime.min.replace(tzinfo=UTC)
    platform: str = ""
    post_id: str = ""


class Batch(NamedTuple):
    pruned: int
    last: Place | None  # None at the end.


def _of_post(post: str) -> str:
    return f"platform = {post}.platform AND post_id = {post}.post_id"


_OLD = text("""
    SELECT seen_at, platform, post_id FROM posts
    WHERE (seen_at, platform, post_id) > (:seen_at, :platform, :post_id) AND seen_at < :before
    ORDER BY seen_at, platform, post_id LIMIT :limit
""")
_LOCK_ROWS = text(f"""
    SELECT FROM {KEYS}, LATERAL (SELECT FROM posts WHERE {_of_post("k")} FOR UPDATE) p
""")
_PRUNABLE = text(f"""
    SELECT platform, post_id FROM {KEYS}, LATERAL (
        SELECT day FROM posts WHERE {_of_post("k")} AND NOT deleted AND seen_at < :before OFFSET 0
    ) p
    WHERE NOT EXISTS (SELECT FROM votes WHERE {_of_post("k")} OFFSET 0) AND NOT EXISTS (
        SELECT FROM audits a WHERE day BETWEEN first_day AND last_day AND (
            is_open OR EXISTS (SELECT FROM audit_draws WHERE audit_id = a.id AND {_of_post("k")}))
    )
""")


def _delete(table: str, condition: str = "true") -> str:
    """By the rows' addresses, so that no plan reads the whole table for one batch."""
    return f"""
        DELETE FROM {table} WHERE ctid = ANY(ARRAY(
            SELECT found.ctid FROM {KEYS}, LATERAL (
                SELECT ctid FROM {table} WHERE {_of_post("k")} AND {condition} FOR UPDATE
            ) found
        ))
    """


# One statement has one snapshot, so a day's total is the same before and after it.
_PRUNE = text(f"""
    WITH counted AS (
        SELECT s.* FROM {KEYS}, LATERAL (
            SELECT platform, post_id, story_id, outlet, day, lang, label, definition
            FROM story_posts WHERE {_of_post("k")} OFFSET 0
        ) s
    ), earlier AS (
        DELETE FROM pruned_counts WHERE day = ANY(ARRAY(SELECT DISTINCT day FROM counted))
            AND (outlet, day) IN (SELECT outlet, day FROM counted) RETURNING *
    ), counts AS (
        INSERT INTO pruned_counts
        SELECT outlet, day, lang, sum(clickbait), sum(legitimate), sum(unknown), definition FROM (
            SELECT * FROM earlier
            UNION ALL
            SELECT outlet, day, lang, (label = 'clickbait')::int, (label = 'legitimate')::int,
                   (label = 'unknown')::int, definition
            FROM counted
        ) stories GROUP BY outlet, day, lang, definition
    ), gone AS (
        {_delete("posts")} RETURNING *
    ), stale AS (
        -- The days that a changed story touches are found through its posts.
        INSERT INTO changed_stories SELECT DISTINCT story_id, outlet, day FROM gone
        WHERE outlet IS NOT NULL AND story_id IN (SELECT story_id FROM changed_stories)
    ), remembered AS (
        INSERT INTO pruned_posts
        SELECT platform, post_id, counted.story_id, named.*
        FROM gone LEFT JOIN counted USING (platform, post_id) LEFT JOIN LATERAL (
            -- While a report holds its text, `db forget` must be able to find it.
            SELECT gone.url, gone.outlet, gone.author, gone.author_id FROM frozen_stories
            WHERE {_of_post("gone")} LIMIT 1
        ) named ON true
        WHERE NOT for_training
    )
    SELECT link FROM gone WHERE link IS NOT NULL
""")
_PRUNE_HANGING = text(";".join(_delete(*table) for table in HANGING.items()))


def prune_posts(connection: Connection, before: date, after: Place) -> Batch:
    """Among the next posts from before that UTC day, keep those that people label or audit."""
    hold_off_renames(connection)
    # A writer that has not seen a post's key here yet would store the post again.
    lock(connection, "erasure")
    old = connection.execute(
        _OLD, {**after._asdict(), "before": before, "limit": PRUNED_AT_ONCE}
    ).all()
    if not old:
        return Batch(0, None)
    keys = key_columns(sorted((row.platform, row.post_id) for row in old))
    # A label that is being given holds its post's row, so it is seen once the row is ours.
    connection.execute(_LOCK_ROWS, keys)
    prunable = connection.execute(_PRUNABLE, {**keys, "before": before})
    doomed = [(platform, post_id) for platform, post_id in prunable]
    links = connection.scalars(_PRUNE, key_columns(doomed)).all()
    connection.execute(_PRUNE_HANGING, key_columns(doomed))
    withdraw_articles(connection, set(links), read_too=True)
    return Batch(len(doomed), Place(*old[-1]))


def prune_leftovers(connection: Connection, before: date) -> int:
    """Remove some old alerts and articles with no post, and what a pruned audit drew from."""
    spent = {
        "alerts": f"""
            created_at < :before AND status <> 'pending'
            AND NOT EXISTS (SELECT FROM posts WHERE {_of_post("t")} AND NOT deleted OFFSET 0)
        """,
        "articles": """
            body IS NOT NULL AND fetched_at < :before
            AND NOT EXISTS (SELECT FROM posts WHERE link = t.url OFFSET 0)
        """,
        "audit_bands": """
            audit_id IN (SELECT id FROM audits WHERE EXISTS (
                SELECT FROM pruned_counts WHERE day BETWEEN first_day AND last_day))
        """,
    }
    return sum(
        connection.execute(
            text(f"""
                DELETE FROM {table} WHERE ctid = ANY(ARRAY(
                    SELECT ctid FROM {table} t WHERE {condition} LIMIT :limit))
            """),
            {"before": before, "limit": PRUNED_AT_ONCE},
        ).rowcount
        for table, condition in spent.items()
    )
