"""Fills a home with a million posts, and times each query of docs/sql.md on them.

Real headlines go through the real stages once. Their rows are then copied in SQL over 200 outlets
and a year, because scoring a million posts would take a quarter of an hour.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

from msgspec import msgpack
from msgspec.structs import replace
from sqlalchemy import text

from baitwatch.ingest.files.posts import read_posts
from baitwatch.records import Author
from baitwatch.runtime.pipeline import Pipeline
from baitwatch.settings import Settings
from baitwatch.storage.posts.identities import State
from baitwatch.storage.server.database import open_database
from baitwatch.storage.server.queries import read_query
from baitwatch.storage.shares import refresh_rollups
from baitwatch.storage.tables import RECORD_COLUMNS
from tests.rigs.sql_examples import documented_queries

LIMIT_S = 1.0
BODY = "The council met on Tuesday and approved the budget for the coming year. " * 40
AUTHOR = Author(id="1", handle="desk", name="News desk", description="News, all day.", followers=9)

RECORD = ", ".join(column.name for column in RECORD_COLUMNS if column.name != "body")

# Neighbouring posts share a story, as an outlet's posts of one link on two platforms do.
COPY_ROWS = f"""
CREATE TEMP TABLE seed AS
SELECT row_number() OVER (ORDER BY lang, post_id) - 1 AS place, * FROM posts;
TRUNCATE posts, post_identities;

CREATE TEMP VIEW copy AS
SELECT n, seed.*, (ARRAY['x', 'bluesky', 'mastodon', 'feed'])[n % 4 + 1] AS new_platform,
       (1000000000000000000 + n)::text AS new_id,
       now() - (1 - n::float8 / :count) * make_interval(days => :days) AS at,
       'Outlet ' || lang || '-' || (n / 2 % 49) AS new_outlet,
       'https://news.example/2026/section/a-story-with-a-long-address-' || n / 2 AS new_link
FROM generate_series(0::bigint, :count - 1) n
JOIN seed ON place = (n / 2 * 7919 + n % 2) % (SELECT count(*) FROM seed);

INSERT INTO posts (platform, post_id, version, observed_at, seen_at, posted_at, like_count, score,
    similarity, kind, lang, model_label, outlet, model, article_outcome, story_id, wording, author,
    author_id, whole_text, after_headline, headline, given_url, link, article_title,
    definition, reasons, reason_scores, phrase, form, why_unknown, {RECORD})
SELECT new_platform, new_id, 0, at, at, at, n % 500, score, CASE WHEN n % 7 > 0 THEN random() END,
    CASE WHEN n % 11 = 0 THEN 'repost' ELSE 'original' END, lang, model_label, new_outlet, model,
    CASE WHEN n % 7 > 0 THEN 'ok' ELSE 'paywalled' END, left(md5(new_outlet || new_link), 20),
    left(md5(new_id), 20), author, author_id, whole_text || ' ' || n, after_headline,
    headline || ' ' || n, 'https://social.example/desk/' || new_id, new_link, text,
    definition, reasons, reason_scores, phrase, form, why_unknown, {RECORD}
FROM copy ORDER BY n;

INSERT INTO post_identities
SELECT platform, post_id, :state, false,
    ARRAY(SELECT hashtextextended(post_id, name) FROM generate_series(1, 6) name)
FROM posts WHERE platform = 'feed';
"""
# An index is quicker to build than to keep up.
INDEXES = """
SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index
WHERE indrelid IN ('posts'::regclass, 'post_identities'::regclass, 'findings'::regclass)
  AND NOT indisunique
"""


def open_home(home: Path):
    """Its settings, its engine, and whether it has no posts."""
    settings = Settings(home=home)
    if settings.database_url or settings.home != home.absolute():
        sys.exit("unset BAITWATCH_HOME and BAITWATCH_DATABASE_URL: this writes invented posts")
    engine = open_database(settings)
    with engine.connect() as connection:
        return settings, engine, not connection.scalar(text("SELECT EXISTS (SELECT FROM posts)"))


def fill(settings, engine, shared: Path, count: int, days: int = 365) -> None:
    posts = read_posts(shared / "corpora" / "load.csv")
    Pipeline(settings, engine, fetch=False).deliver_stream(
        replace(post, author=AUTHOR, body=BODY) for post in posts
    )
    with engine.begin() as connection:
        indexes = dict(connection.execute(text(INDEXES)).all())
        connection.execute(text(f"DROP INDEX {', '.join(indexes)}"))
        state = msgpack.encode(State(is_taken=True))
        connection.execute(text(COPY_ROWS), {"count": count, "days": days, "state": state})
        connection.execute(text("SET LOCAL maintenance_work_mem = '512MB'"))
        connection.execute(text(";".join([*indexes.values(), "ANALYZE"])))
        refresh_rollups(connection)
    vacuum(engine)


def vacuum(engine) -> None:
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.execute(text("VACUUM ANALYZE"))


def query_time_s(engine, query: str) -> float:
    started = time.perf_counter()
    with read_query(engine, query) as (_, rows):
        list(rows)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path, help="filled if empty; its server is left running")
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--posts", type=int, default=1_000_000)
    arguments = parser.parse_args()
    settings, engine, is_empty = open_home(arguments.home)
    if is_empty:
        fill(settings, engine, arguments.shared, arguments.posts)
    medians = {
        title: statistics.median(query_time_s(engine, query) for _ in range(3))
        for title, query in documented_queries().items()
    }
    for title, median in medians.items():
        print(f"{median:6.3f} s  {title}")
    sys.exit(max(medians.values()) >= LIMIT_S)


if __name__ == "__main__":
    main()
