"""Measures the disk space of a post before its article, by table and index.

Each story is a real headline, posted once in its outlet's feed and once by its account on X,
Bluesky or Mastodon. All go through the real stages into a new home. No link is fetched.
"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from hashlib import sha256
from pathlib import Path
from xml.sax.saxutils import escape

from sqlalchemy import text

from baitwatch.ingest.files.posts import read_posts
from baitwatch.records import Author, Platform, Post
from baitwatch.runtime.pipeline import Pipeline
from baitwatch.storage.shares import refresh_rollups
from benchmarks.million import open_home, vacuum

OUTLETS = 20
START = datetime(2026, 1, 1, tzinfo=UTC)
SIZES = """
    SELECT relname, pg_table_size(oid) FROM pg_class
    WHERE relnamespace = 'baitwatch'::regnamespace AND relkind IN ('r', 'i') ORDER BY 2 DESC
"""


def story(number: int, headline: Post) -> tuple[str, str, datetime]:
    slug = f"council-approves-the-harbour-budget-{sha256(str(number).encode()).hexdigest()[:8]}"
    link = f"https://www.outlet{number % OUTLETS}.example/news/2026/01/{slug}"
    return f"{headline.text} {number}", link, START + timedelta(minutes=number)


def feed_posts(folder: Path, outlet: int, headlines: Sequence[Post], count: int) -> Iterator[Post]:
    stories = (story(n, headlines[n % len(headlines)]) for n in range(outlet, count, OUTLETS))
    items = "".join(
        f"<item><title>{escape(words)}</title><link>{link}</link><guid>{link}</guid>"
        f"<pubDate>{format_datetime(at)}</pubDate><category>Politics</category>"
        "<author>Dana Reporter</author></item>"
        for words, link, at in stories
    )
    feed = folder / "feed.xml"
    feed.write_text(
        f'<rss version="2.0"><channel><title>Daily Outlet {outlet}</title>{items}</channel></rss>'
    )
    yield from read_posts(feed)


def social_post(number: int, headline: Post) -> Post:
    (words, link, at), outlet = story(number, headline), number % OUTLETS
    handle, serial = f"dailyoutlet{outlet}", str(10**18 + number * 7919**2)
    did, key = f"did:plc:{outlet:024}", f"3k{number:011}"
    platform, post_id, account, url = [
        (Platform.X, serial, f"{outlet:09}", f"https://x.com/{handle}/status/{serial}"),
        (
            Platform.BLUESKY,
            f"at://{did}/app.bsky.feed.post/{key}",
            did,
            f"https://bsky.app/profile/{did}/post/{key}",
        ),
        (
            Platform.MASTODON,
            f"https://social.example/users/{handle}/statuses/{serial}",
            f"https://social.example/users/{handle}",
            f"https://social.example/@{handle}/{serial}",
        ),
    ][number % 3]
    author = Author(
        id=account,
        handle=handle,
        name=f"The Daily Outlet {outlet}",
        joined_at=START - timedelta(4000),
        description="News, analysis and opinion from our reporters, at home and abroad, all day."
        " Send tips to the desk.",
        location="Harbour City",
        verified=True,
        **dict.fromkeys(("followers", "likes_given", "listed", "post_count"), 100_000 + number),
        following=812,
        url_count=1,
    )
    return Post(
        platform=platform,
        post_id=post_id,
        version=1,
        observed_at=at + timedelta(seconds=90, microseconds=number),
        posted_at=at,
        text=f"{words} https://t.co/{key[-10:]}",
        url=url,
        outlet=f"Daily Outlet {outlet}",
        author=author,
        lang=headline.lang,
        link=link,
        link_count=1,
        has_media=False,
        **dict.fromkeys(("like_count", "repost_count", "reply_count", "quote_count"), number % 50),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path, help="filled if empty; its server is left running")
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--posts", type=int, default=20_000)
    parser.add_argument("--most", type=int, default=1_850, help="fail past these bytes to a post")
    asked = parser.parse_args()
    settings, engine, is_empty = open_home(asked.home)
    if is_empty:
        headlines, count = list(read_posts(asked.shared / "corpora/load.csv")), asked.posts // 2
        pipeline = Pipeline(settings, engine, fetch=False)
        for outlet in range(OUTLETS):
            pipeline.deliver_stream(feed_posts(asked.home, outlet, headlines, count))
        pipeline.deliver_stream(social_post(n, headlines[n % len(headlines)]) for n in range(count))
        pipeline.transact(refresh_rollups)
    vacuum(engine)
    with engine.begin() as connection:
        # This drops their buffers of new entries, which take 4 MB however many posts there are.
        connection.execute(text("REINDEX INDEX posts_by_words; REINDEX INDEX posts_by_reason"))
        posts = connection.scalar(text("SELECT count(*) FROM posts"))
        sizes = {name: size / posts for name, size in connection.execute(text(SIZES))}
    for name, size in sizes.items():
        if size >= 5:
            print(f"{size:6.0f}  {name}")
    print(f"{sum(sizes.values()):6.0f}  bytes to each of {posts:,} posts")
    sys.exit(sum(sizes.values()) > asked.most)


if __name__ == "__main__":
    main()
