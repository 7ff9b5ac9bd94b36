"""Ids, versions and tombstones, made the same way for every source."""

from datetime import UTC, datetime, timedelta
from hashlib import blake2b

from baitwatch.records import Platform, Post

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)


def fingerprint(*parts: str | None) -> str:
    """The same for the same words, however they are spaced. Stored ids depend on it."""
    joined = "\0".join([" ".join(part.split()) if part else "" for part in parts])
    return blake2b(joined.encode("utf-8", "surrogatepass"), digest_size=12).hexdigest()


def given_id(post: Post) -> str:
    """The id as its file has it, without the mark that keeps two tables' row numbers apart."""
    number = post.post_id.partition("~")[0]
    return number if post.platform is Platform.FILE and number.isdigit() else post.post_id


def version_at(edited_at: datetime | None) -> int:
    """Never 0, so that a platform's own copy outranks one that went through a spreadsheet."""
    return max(1, (edited_at - EPOCH) // MICROSECOND) if edited_at else 1


def tombstone(platform: Platform, post_id: str, observed_at: datetime) -> Post:
    return Post(platform=platform, post_id=post_id, observed_at=observed_at, deleted=True)
