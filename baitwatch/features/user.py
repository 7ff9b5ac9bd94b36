"""The numeric side of the Arabic paper's 15 user features (its table 2).

The textual ones (id, name, handle, description, location, language) stay on the post.
"""

from baitwatch.features.numbers import as_features, length
from baitwatch.language.text import HASHTAG, LINK
from baitwatch.records import Author, Features, Post

USER_FEATURES = (
    "account_age_days",
    "profile_url_count",
    "description_length",
    "verified",
    "followers",
    "following",
    "likes_given",
    "listed",
    "has_location",
    "hashtag_count",
    "post_count",
)

_UNKNOWN_AUTHOR = Author()


def user_features(post: Post) -> Features:
    author = post.author or _UNKNOWN_AUTHOR
    return as_features(
        {
            "account_age_days": _age_in_days(author, post),
            "profile_url_count": author.url_count,
            "description_length": length(author.description),
            "verified": author.verified,
            "followers": author.followers,
            "following": author.following,
            "likes_given": author.likes_given,
            "listed": author.listed,
            "has_location": None if author.location is None else bool(author.location.strip()),
            "hashtag_count": len(hashtags(post.text)),
            "post_count": author.post_count,
        }
    )


def hashtags(text: str) -> list[str]:
    return HASHTAG.findall(LINK.sub(" ", text)) if "#" in text else []


def _age_in_days(author: Author, post: Post) -> int | None:
    """The account's age when it posted, so that a replay gives the same number."""
    if author.joined_at is None or post.posted_at is None:
        return None
    return max((post.posted_at - author.joined_at).days, 0)
