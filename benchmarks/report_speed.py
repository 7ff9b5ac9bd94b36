"""Times an audit's draw, a report and its export, on a million posts that SQL invents.

All of them lie in the report's month, among 200 outlets, and each is a story of its own.
"""

import argparse
import sys
import time
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import text

from baitwatch.reports.audits import draw_audit
from baitwatch.reports.export import export_report
from baitwatch.reports.freezing import create_report
from baitwatch.storage.reports.frozen import find_report
from baitwatch.storage.server.database import connect
from baitwatch.storage.server.embedded import EmbeddedServer
from baitwatch.storage.server.schema import migrate
from baitwatch.storage.shares import Period

LIMIT_S = 30
MONTH = Period(date(2026, 3, 1), date(2026, 3, 31))
POSTS = """
DROP INDEX posts_by_words;  -- It takes minutes to fill, and no report reads it.
INSERT INTO posts (platform, post_id, version, observed_at, seen_at, posted_at, score, kind, lang,
    model_label, outlet, model, definition, reasons, story_id, wording, after_headline, headline,
    given_url, link)
SELECT (ARRAY['x', 'bluesky', 'mastodon', 'feed'])[n / 200 % 4 + 1], 1000000000000000000 + n, 0,
    at, at, at, score, 'original', (ARRAY['en', 'es', 'he', 'ar'])[n % 4 + 1],
    CASE WHEN score > 0.8 THEN 'clickbait' ELSE 'legitimate' END, 'Outlet ' || n % 200, 'invented',
    'codebook', CASE WHEN score > 0.8 THEN ARRAY['teasing'] END, left(md5('story' || n), 20),
    left(md5(words), 20), '', words, 'https://social.example/desk/' || n,
    'https://news.example/2026/section/a-story-with-a-long-address-' || n
FROM (
    SELECT n, n::bigint * 7919 % 10007 / 10007.0 AS score,
           timestamptz '2026-03-01' + n::float8 / :count * interval '31 days' AS at,
           'The council met on Tuesday and approved the budget for the coming year ' || n AS words
    FROM generate_series(0, :count - 1) n
) invented
"""
LABELS = """
INSERT INTO votes (platform, post_id, wording, reviewer, answer, chosen)
SELECT platform, post_id, wording, 'invented', model_label, 'audit'
FROM audit_draws JOIN posts USING (platform, post_id)
"""


def timed(name, engine, work) -> float:
    started = time.perf_counter()
    with engine.begin() as connection:
        work(connection)
    taken_s = time.perf_counter() - started
    print(f"{taken_s:6.1f} s  {name}", flush=True)
    return taken_s


def measure(engine, folder: Path, count: int) -> float:
    migrate(engine)
    timed("invent the posts", engine, lambda c: c.execute(text(POSTS), {"count": count}))
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.execute(text("VACUUM ANALYZE"))
    timed("draw the audit", engine, lambda c: draw_audit(c, MONTH, seed=1))
    timed("invent its labels", engine, lambda c: c.execute(text(LABELS)))
    taken_s = timed("make the report", engine, lambda c: create_report(c, MONTH))
    timed("export it", engine, lambda c: export_report(c, find_report(c), folder))
    return taken_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=1_000_000)
    count = parser.parse_args().posts
    with TemporaryDirectory() as home:
        server = EmbeddedServer(Path(home))
        try:
            taken_s = measure(connect(server.start()), Path(home), count)
        finally:
            server.stop()
    sys.exit(taken_s >= LIMIT_S)


if __name__ == "__main__":
    main()
