"""What each kind of input reads from a post. Training builds its matrices with the same code."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from baitwatch.classify.manifest import Field, Input, Ngrams, Numbers, Text, Tokens
from baitwatch.classify.ngrams import ngram_buckets
from baitwatch.language.tokens import stems, tokens
from baitwatch.records import EnrichedPost

if TYPE_CHECKING:
    from tokenizers import Encoding, Tokenizer

# No token is longer, so text past max_length times this is cut before it is tokenised.
_CHARS_PER_TOKEN = 16


def field_of(post: EnrichedPost, field: Field) -> str:
    if field == "post":
        return post.headline or ""
    return (post.article.title if field == "title" else post.article.body) or ""


def source_of(part: Input, post: EnrichedPost) -> object:
    """All that an input takes from a post: two posts with equal sources get equal values."""
    if isinstance(part, Text):
        return field_of(post, part.field), post.lang
    if isinstance(part, Numbers):
        return [post.features.get(name) for name in part.names]
    if isinstance(part, Tokens) and part.with_body:
        return post.headline, post.article.body
    return post.headline if isinstance(part, Tokens | Ngrams) else None


def texts_of(part: Text, posts: Sequence[EnrichedPost]) -> list[str]:
    texts = [field_of(post, part.field) for post in posts]
    if part.form == "stems":
        return [" ".join(stems(text, post.lang)) for text, post in zip(texts, posts, strict=True)]
    return [" ".join(tokens(text)) for text in texts] if part.form == "tokens" else texts


def numbers_of(part: Numbers, posts: Sequence[EnrichedPost]) -> NDArray[np.float32]:
    rows = [[post.features.get(name) for name in part.names] for post in posts]
    return np.array(rows, np.float32).reshape(len(posts), len(part.names))  # None becomes NaN.


def encodings_of(
    part: Tokens, tokenizer: "Tokenizer", posts: Sequence[EnrichedPost]
) -> list["Encoding"]:
    """`tokenizer` comes from `limited`."""
    limit = part.max_length * _CHARS_PER_TOKEN

    def texts(post: EnrichedPost) -> str | tuple[str, str]:
        headline = field_of(post, "post")[:limit]
        body = field_of(post, "body")[:limit] if part.with_body else ""
        return (headline, body) if body else headline

    # Unlike `encode`, this lets other threads run meanwhile.
    return list(tokenizer.encode_batch(list(map(texts, posts))))


def limited(tokenizer: "Tokenizer", part: Tokens) -> "Tokenizer":
    tokenizer.no_padding()
    tokenizer.enable_truncation(part.max_length)
    return tokenizer


def ngrams_of(part: Ngrams, posts: Sequence[EnrichedPost]) -> list[NDArray[Any]]:
    return ngram_buckets([field_of(post, "post") for post in posts], part.bits)
