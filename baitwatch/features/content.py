"""The numeric side of the Arabic paper's 9 content features (its table 3).

The textual ones (source, headline, post text, body) stay on the post and its article.
"""

from datetime import UTC

from baitwatch.features.numbers import as_features, length
from baitwatch.features.similarity import similarities
from baitwatch.records import Article, Features, Outcome, Post

CONTENT_FEATURES = (
    "link_count",
    "title_length",
    "text_length",
    "body_length",
    "repost_count",
    "has_media",
    "posted_hour",
    "posted_weekday",
    "similarity",
    "title_similarity",
)


def content_features(
    post: Post, article: Article, headline: str | None, lang: str | None
) -> Features:
    body = article.body if article.outcome is Outcome.OK else None
    similarity, title_similarity = similarities([headline, article.title], body, lang)
    posted_at = post.posted_at and post.posted_at.astimezone(UTC)
    return as_features(
        {
            "link_count": post.link_count,
            "title_length": length(article.title),
            "text_length": length(headline),
            "body_length": length(body),
            "repost_count": post.repost_count,
            "has_media": post.has_media,
            "posted_hour": posted_at.hour if posted_at else None,
            "posted_weekday": posted_at.isoweekday() if posted_at else None,
            "similarity": similarity,
            "title_similarity": title_similarity,
        }
    )
