"""A post and its features as columns of `posts`, and back. No field has two."""

from collections.abc import Mapping
from typing import Any

import msgspec
from sqlalchemy import Double

from baitwatch.records import MAX_SECTIONS, Author, EnrichedPost, Features, Post
from baitwatch.storage.tables import RECORD_COLUMNS, USUAL_URL, posts

_RECORD = [column.name for column in RECORD_COLUMNS]
# The column of each field. A count or a flag serves as its feature too.
_POST_FIELDS = {f: f for f in Post.__struct_fields__ if f in posts.c and f != "author"} | {
    "lang": "claimed_lang"
}
_AUTHOR_FIELDS = {f: f if f in _RECORD else f"author_{f}" for f in Author.__struct_fields__} | {
    "url_count": "profile_url_count"
}
_OWN_FEATURES = {
    c.name: float if isinstance(c.type, Double) else int
    for c in RECORD_COLUMNS
    if c.type.python_type in (bool, int, float)
}
_FEATURES = (*_OWN_FEATURES, "repost_count", "similarity")

STORED_COLUMNS = ", ".join(
    dict.fromkeys((*_POST_FIELDS.values(), *_AUTHOR_FIELDS.values(), *_FEATURES))
)
# How the columns that `text` and `url` are computed from follow from a row that has those two.
SHORTENED = {
    "after_headline": """CASE WHEN starts_with(text, headline)
        THEN substr(text, length(headline) + 1) END""",
    "whole_text": "CASE WHEN starts_with(text, headline) THEN NULL ELSE text END",
    "given_url": f"CASE WHEN url = {USUAL_URL} THEN '' ELSE url END",
}


def record_row(enriched: EnrichedPost) -> dict[str, object]:
    post = enriched.post
    row: dict[str, object] = {
        name: kind(value)
        for name, value in enriched.features.items()
        if value is not None and (kind := _OWN_FEATURES.get(name))
    }
    for source, fields in ((post, _POST_FIELDS), (post.author, _AUTHOR_FIELDS)):
        for field, column in fields.items() if source else ():
            if (given := getattr(source, field)) is not None:
                row[column] = given
    return row


def stored_post(row: Mapping[str, Any]) -> Post:
    """From a row that has STORED_COLUMNS."""
    fields = {field: row[column] for field, column in _POST_FIELDS.items()}
    author = {field: row[column] for field, column in _AUTHOR_FIELDS.items()}
    fields["author"] = author if any(value is not None for value in author.values()) else None
    # The column holds the sections of all copies.
    fields["sections"] = (row["sections"] or ())[:MAX_SECTIONS]
    return msgspec.convert(fields, Post)


def stored_features(row: Mapping[str, Any]) -> Features:
    return {name: float(row[name]) for name in _FEATURES if row[name] is not None}
