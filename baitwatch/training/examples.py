"""A headline to learn from, and where it came from."""

from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec import Struct

from baitwatch.enrich.stage import enrich
from baitwatch.records import Author, EnrichedPost, Platform, Post

GIVEN = "given"
_NEVER_OBSERVED = datetime.fromtimestamp(0, UTC)


class Example(Struct, frozen=True, kw_only=True):
    text: str
    label: int | None = None  # 1 is clickbait; None is unlabelled.
    lang: str | None = None
    source: str | None = None
    title: str | None = None
    body: str | None = None
    author: Author | None = None
    weight: float = 1.0
    origin: str = GIVEN  # Else "pseudo", "model-written", or the method that derived it.
    parent: str | None = None  # The text that it was derived from.


def as_posts(examples: Sequence[Example]) -> list[EnrichedPost]:
    """Enrich examples with the stream's own code, so that training sees what serving will."""
    posts = [
        Post(
            platform=Platform.FILE,
            post_id=str(number),
            observed_at=_NEVER_OBSERVED,
            text=example.text,
            lang=example.lang,
            outlet=example.source,
            card_title=example.title,
            body=example.body,
            author=example.author,
        )
        for number, example in enumerate(examples)
    ]
    return enrich(posts, articles={})
