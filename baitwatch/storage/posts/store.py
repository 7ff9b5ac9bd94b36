"""Idempotent writes of posts with their verdicts, and reading them back as records."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace
from sqlalchemy import Connection, text

from baitwatch.language.text import own_words
from baitwatch.records import MAX_SECTIONS, Article, EnrichedPost, Outcome, Post, Verdict
from baitwatch.storage import tables
from baitwatch.storage.parameters import as_json
from baitwatch.storage.posts.articles import stored_articles, withdraw_articles
from baitwatch.storage.posts.erasure import PostKey, apply_deletes, key_columns
from baitwatch.storage.posts.outlets import claim_names, drop_unused_names, with_standing_outlets
from baitwatch.storage.posts.post_records import (
    SHORTENED,
    STORED_COLUMNS,
    record_row,
    stored_features,
    stored_post,
)
from baitwatch.storage.posts.stories import digest, story_id_of
from baitwatch.storage.posts.verdicts import verdict_row
from baitwatch.storage.posts.wordings import keep_late_wordings
from baitwatch.storage.tables import written_columns

_REPLACED = written_columns(tables.posts, but=("seen_at", "deleted", "human_label"))
_UPSERT = text(f"""
    INSERT INTO posts AS old (platform, post_id, seen_at, {", ".join(_REPLACED)})
    SELECT platform, post_id, coalesce(posted_at, observed_at),
        {", ".join(SHORTENED.get(name, name) for name in _REPLACED)}
    FROM json_populate_recordset(NULL::posts, :posts) new
    -- A pruned post is counted already. One that only carries a label is never counted.
    WHERE for_training OR NOT EXISTS (
        SELECT FROM pruned_posts WHERE platform = new.platform AND post_id = new.post_id
        OFFSET 0
    )
    ON CONFLICT (platform, post_id) DO UPDATE SET
        {", ".join(f"{name} = excluded.{name}" for name in _REPLACED if name != "sections")},
        -- Each feed that carries a story may name only its own section.
        sections = CASE WHEN old.sections IS NULL THEN excluded.sections ELSE ARRAY(
            SELECT DISTINCT unnest(old.sections || excluded.sections) ORDER BY 1) END,
        seen_at = coalesce(excluded.posted_at, least(old.seen_at, excluded.seen_at)),
        human_label = CASE WHEN old.wording = excluded.wording THEN old.human_label END
    WHERE NOT old.deleted
      AND (NOT excluded.for_training, excluded.version, excluded.observed_at,
           excluded.article_outcome <> 'pending')
        > (NOT old.for_training, old.version, old.observed_at, old.article_outcome <> 'pending')
    RETURNING platform, post_id
""")


def story_id(enriched: EnrichedPost) -> str:
    post = enriched.post
    return story_id_of(post.outlet, enriched.article.story_link or post.link, post.key)


def wording(enriched: EnrichedPost) -> str:
    """Identify the text that a person sees. A card counts only where the post has no words."""
    post = enriched.post
    return digest(own_words(post.text) or post.card_title or post.link or post.text)


def save_verdicts(connection: Connection, verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Store verdicts and deletes, and return the verdicts that changed a row."""
    verdicts = _under_standing_outlets(connection, verdicts)
    erased, erased_links = apply_deletes(connection, [verdict.post for verdict in verdicts])
    newest: dict[PostKey, Verdict] = {}
    for verdict in sorted(verdicts, key=_precedence, reverse=True):
        if verdict.post.key not in erased:
            kept = newest.setdefault(verdict.post.key, verdict)
            newest[verdict.post.key] = _with_sections(kept, verdict.post.sections)
    # Every writer locks rows in the same order, so none deadlocks with another.
    ordered = [newest[key] for key in sorted(newest)]
    written = connection.execute(
        _UPSERT, {"posts": as_json([_post_row(verdict) for verdict in ordered])}
    )
    changed = [newest[platform, post_id] for platform, post_id in written]
    written_as = {id(verdict) for verdict in changed}
    late = (v for v in verdicts if id(v) not in written_as and v.post.key not in erased)
    keep_late_wordings(connection, [_post_row(verdict) for verdict in late])
    # An erased post, or a copy that came too late, must not get its link fetched.
    unstored_links = _pending_links(verdicts) - _pending_links(changed)
    withdraw_articles(connection, erased_links | unstored_links, read_too=False)
    if erased:
        drop_unused_names(connection)
    return changed


def posts_awaiting(connection: Connection, links: Collection[str]) -> list[Post]:
    """The posts that were stored before the article at their link was."""
    rows = connection.execute(
        text(f"""
            SELECT p.* FROM unnest(CAST(:links AS text[])) AS wanted (link), LATERAL (
                SELECT {STORED_COLUMNS}, article_outcome
                FROM posts WHERE link = wanted.link OFFSET 0
            ) p WHERE article_outcome = 'pending'
        """),
        {"links": list(links)},
    )
    return [stored_post(row._asdict()) for row in rows]


def stored_posts(connection: Connection, keys: Sequence[PostKey]) -> list[EnrichedPost]:
    """The live posts among `keys`, in that order, as they were last enriched."""
    rows = connection.execute(
        text(f"""
            SELECT {STORED_COLUMNS}, headline, lang, article_outcome, article_title
            FROM unnest(CAST(:platforms AS text[]), CAST(:ids AS text[]))
                WITH ORDINALITY AS wanted (platform, post_id, place)
            JOIN posts USING (platform, post_id) WHERE NOT deleted
            ORDER BY place
        """),
        key_columns(keys),
    ).all()
    posts = [stored_post(row._asdict()) for row in rows]
    articles = stored_articles(connection, {post.link for post in posts if post.link})
    enriched = []
    for post, row in zip(posts, rows, strict=True):
        article = Article(
            outcome=Outcome(row.article_outcome),
            url=post.link,
            title=row.article_title,
            body=post.body,
        )
        if post.link and not post.body and article.outcome is not Outcome.PENDING:
            article = articles.get(post.link, article)
        features = stored_features(row._asdict())
        enriched.append(
            EnrichedPost(
                post=post, article=article, headline=row.headline, lang=row.lang, features=features
            )
        )
    return enriched


def _with_sections(verdict: Verdict, more: Sequence[str]) -> Verdict:
    own = verdict.post.sections
    if all(name in own for name in more):
        return verdict
    post = replace(verdict.post, sections=tuple(sorted({*own, *more}))[:MAX_SECTIONS])
    return replace(verdict, enriched=replace(verdict.enriched, post=post))


def _pending_links(verdicts: Sequence[Verdict]) -> set[str]:
    articles = (verdict.enriched.article for verdict in verdicts)
    return {a.url for a in articles if a.url and a.outcome is Outcome.PENDING}


def _precedence(verdict: Verdict) -> tuple[object, ...]:
    post = verdict.post
    return post.version, post.observed_at, verdict.enriched.article.outcome is not Outcome.PENDING


def _post_row(verdict: Verdict) -> dict[str, object]:
    enriched, post = verdict.enriched, verdict.post
    return {
        **record_row(enriched),
        **verdict_row(verdict),
        "similarity": enriched.features.get("similarity"),
        "lang": enriched.lang,
        "headline": enriched.headline,
        "article_outcome": enriched.article.outcome,
        "article_title": enriched.article.title,
        "story_id": story_id(enriched),
        "wording": wording(enriched),
        "author": post.author and post.author.known_as,
        "sections": post.sections or None,
    }


def _under_standing_outlets(connection: Connection, verdicts: Sequence[Verdict]) -> list[Verdict]:
    claim_names(connection, (verdict.post.outlet for verdict in verdicts))
    posts = with_standing_outlets(connection, [verdict.post for verdict in verdicts])
    return [
        old if post is old.post else replace(old, enriched=replace(old.enriched, post=post))
        for old, post in zip(verdicts, posts, strict=True)
    ]
