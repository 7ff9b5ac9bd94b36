"""Articles by link. Rows are always locked in the order of their links, so that none deadlock."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import Connection, Row, exists, select, text

from baitwatch.records import MAX_KEY_CHARS, Article, Outcome
from baitwatch.storage import tables
from baitwatch.storage.parameters import as_json
from baitwatch.storage.posts.stories import with_story_links

# A longer link does not fit in an index entry.
MAX_LINK_BYTES = 2_600

_articles, _posts = tables.articles, tables.posts
_COLUMNS = "url, outcome, final_url, title, body, canonical_url, story_link"
_LOCKED_IN_ORDER = 'ORDER BY url COLLATE "C" FOR UPDATE'


def host_of(url: str) -> str:
    """The name under which a link's site is paced. Links with no site share one name."""
    try:
        host = urlsplit(url).hostname or ""
    except ValueError:
        host = ""
    return host.rstrip(".").removeprefix("www.")[:MAX_KEY_CHARS] or "invalid"


def stored_articles(connection: Connection, links: Iterable[str]) -> dict[str, Article]:
    """The articles that are settled, by link."""
    storable, articles = _refuse_long_links(links)
    if storable:
        query = f"SELECT {_COLUMNS} FROM articles WHERE url = ANY(:links)"
        articles |= _settled(connection.execute(text(query), {"links": storable}))
    return articles


def request_articles(connection: Connection, links: Iterable[str]) -> dict[str, Article]:
    """Make the new links due, and return the articles that are settled.

    All stay locked until the commit. So a post stored in this transaction either gets its article
    here, or is visible to the transaction that settles the article.
    """
    storable, articles = _refuse_long_links(links)
    if not storable:
        return articles
    inserted = connection.scalars(
        text("""
            INSERT INTO articles (url, host)
            SELECT * FROM unnest(CAST(:links AS text[]), CAST(:hosts AS text[]))
            ON CONFLICT DO NOTHING RETURNING url
        """),
        {"links": storable, "hosts": [host_of(link) for link in storable]},
    )
    if known := list(set(storable).difference(inserted)):
        query = f"SELECT {_COLUMNS} FROM articles WHERE url = ANY(:links) {_LOCKED_IN_ORDER}"
        rows = connection.execute(text(query), {"links": known}).all()
        withdrawn_meanwhile = set(known).difference(row.url for row in rows)
        articles |= _settled(rows) | request_articles(connection, withdrawn_meanwhile)
    return articles


def articles_at(connection: Connection, addresses: Sequence[str]) -> dict[str, Article]:
    """The articles already read at these addresses, whichever link led there."""
    rows = connection.execute(
        text(f"""
            SELECT {_COLUMNS} FROM articles WHERE outcome = 'ok' AND body IS NOT NULL AND (
                (url = ANY(:addresses) AND final_url = url)
                OR (final_url = ANY(:addresses) AND final_url <> url)
            )
        """),
        {"addresses": list(addresses)},
    )
    return {article.final_url or link: article for link, article in _settled(rows).items()}


def lock_pending(connection: Connection, links: Iterable[str | None]) -> set[str]:
    """Lock these articles, and return the links of those that are still pending."""
    query = f"SELECT url, outcome FROM articles WHERE url = ANY(:links) {_LOCKED_IN_ORDER}"
    rows = connection.execute(text(query), {"links": list(links)})
    return {url for url, outcome in rows if outcome == Outcome.PENDING}


def settle_articles(connection: Connection, articles: Sequence[Article]) -> list[Article]:
    """Store the articles that are still pending, and return those. The first result stands."""
    pending = lock_pending(connection, (article.url for article in articles))
    fresh = list({article.url: article for article in articles if article.url in pending}.values())
    if fresh := with_story_links(connection, fresh):
        connection.execute(
            text("""
                UPDATE articles SET outcome = new.outcome, final_url = new.final_url,
                    title = new.title, body = new.body, canonical_url = new.canonical_url,
                    story_link = new.story_link, fetched_at = now(), due_at = NULL
                FROM json_populate_recordset(NULL::articles, :articles) new
                WHERE articles.url = new.url AND articles.url = ANY(:links)
            """),
            {"articles": as_json(fresh), "links": [article.url for article in fresh]},
        )
    return fresh


def withdraw_articles(connection: Connection, links: Collection[str], *, read_too: bool) -> None:
    """Drop the pending articles, or any, that no live post links to."""
    unwanted = select(_articles.c.url).where(_articles.c.url.in_(links))
    linked = exists().where(_posts.c.link == _articles.c.url)
    if not read_too:
        unwanted = unwanted.where(_articles.c.outcome == Outcome.PENDING)
        linked = linked.where(_posts.c.article_outcome == Outcome.PENDING)
    if links:
        # Whoever holds one is storing a post that links to it, and may be waiting for us.
        unwanted = unwanted.where(~linked).with_for_update(skip_locked=True)
        if doomed := connection.scalars(unwanted).all():
            connection.execute(_articles.delete().where(_articles.c.url.in_(doomed), ~linked))


def unread_links(
    connection: Connection,
    outcomes: Collection[Outcome],
    outlets: Collection[str],
    since: datetime | None,
) -> Sequence[str]:
    query = select(_posts.c.link).distinct().where(_posts.c.article_outcome.in_(outcomes))
    if outlets:
        query = query.where(_posts.c.outlet.in_(outlets))
    if since:
        query = query.where(_posts.c.seen_at >= since)
    return connection.scalars(query.where(_posts.c.link.is_not(None))).all()


def reopen_failed(
    connection: Connection, links: Collection[str], outcomes: Collection[Outcome]
) -> None:
    """Make the links that have one of these outcomes due afresh, and their posts pending."""
    connection.execute(
        text(f"""
            UPDATE articles SET outcome = 'pending', due_at = now(), host = given.host,
                final_url = NULL, attempts = 0, redirects = 0
            FROM unnest(CAST(:links AS text[]), CAST(:hosts AS text[])) AS given (link, host)
            WHERE url = given.link AND url = ANY(ARRAY(
                SELECT url FROM articles
                WHERE url = ANY(:links) AND outcome = ANY(:outcomes) {_LOCKED_IN_ORDER}
            ));
            UPDATE posts SET article_outcome = 'pending'
            WHERE link = ANY(:links) AND article_outcome = ANY(:outcomes)
        """),
        {"links": list(links), "hosts": list(map(host_of, links)), "outcomes": list(outcomes)},
    )


def reopen_refused(connection: Connection, is_allowed: Callable[[str], bool]) -> None:
    """Make the links that were refused due again, with their posts, if their host is allowed."""
    refused = select(_articles.c.url, _articles.c.host).where(
        _articles.c.outcome == Outcome.ADDRESS_REFUSED
    )
    if links := [url for url, host in connection.execute(refused) if is_allowed(host)]:
        reopen_failed(connection, links, [Outcome.ADDRESS_REFUSED])


def pending_article_count(connection: Connection) -> int:
    return int(connection.scalar(text("SELECT count(*) FROM articles WHERE due_at IS NOT NULL")))


def unrequested_link_count(connection: Connection) -> int:
    """The links that wait until the user asks for them."""
    query = """
        SELECT count(DISTINCT link) FROM posts WHERE article_outcome = 'pending'
        AND NOT EXISTS (SELECT FROM articles WHERE url = link AND due_at IS NOT NULL)
    """
    return int(connection.scalar(text(query)))


def prune_bodies(connection: Connection, days: int) -> int:
    """Erase the bodies fetched more than `days` ago, and what was found in them, and count them.

    Titles and outcomes stay.
    """
    statement = text("""
        WITH pruned AS (
            UPDATE articles SET body = NULL WHERE url IN (
                SELECT url FROM articles
                WHERE body IS NOT NULL AND fetched_at < now() - make_interval(days => :days)
                FOR UPDATE SKIP LOCKED
            ) RETURNING url
        ), dropped AS (
            DELETE FROM findings f USING posts p
            WHERE (f.platform, f.post_id) = (p.platform, p.post_id) AND EXISTS (SELECT FROM pruned)
              AND p.link IN (SELECT url FROM pruned) AND p.body IS NULL
        )
        SELECT count(*) FROM pruned
    """)
    return int(connection.scalar(statement, {"days": days}))


def _refuse_long_links(links: Iterable[str]) -> tuple[list[str], dict[str, Article]]:
    """The links that can be stored, in locking order, and an outcome for each of the others."""
    distinct = set(links)
    refused = {
        link: Article(outcome=Outcome.TOO_LARGE, url=link)
        for link in distinct
        if len(link.encode()) > MAX_LINK_BYTES
    }
    return sorted(distinct - refused.keys()), refused


def _settled(rows: Iterable[Row[Any]]) -> dict[str, Article]:
    return {
        row.url: Article(**row._asdict() | {"outcome": Outcome(row.outcome)})
        for row in rows
        if row.outcome != Outcome.PENDING
    }
