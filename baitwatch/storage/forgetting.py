"""Finds what a person asks to have erased: one post, or everything by one author."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, text

from baitwatch.errors import InputError
from baitwatch.records import Platform
from baitwatch.storage.erasure import erase_posts, name_hash
from baitwatch.storage.locks import lock


def forget_post(connection: Connection, id_or_url: str, platform: str | None) -> int:
    """Erase a post and its reposts, and count them."""
    found = _find(connection, ":given IN (post_id, url)", id_or_url, platform)
    keys = [(row.platform, row.post_id) for row in found]
    return erase_posts(connection, keys or [(_known(platform), id_or_url)])


def forget_author(connection: Connection, handle_or_id: str, platform: str | None) -> int:
    """Erase an account's posts and their reposts, count them, and refuse its later ones."""
    lock(connection, "erasure")
    name = handle_or_id.removeprefix("@")
    named = "(lower(author) = lower(:given) OR author_id = :given)"
    # The id also finds what the account posted under another handle.
    same_account = f"(platform, author_id) IN (SELECT platform, author_id FROM posts WHERE {named})"
    found = _find(connection, f"{named} OR {same_account}", name, platform)
    place = found[0].platform if found else _known(platform)
    names = {name} | {row.author_id for row in found if row.author_id}
    connection.execute(
        text("INSERT INTO forgotten_authors SELECT unnest(:hashes) ON CONFLICT DO NOTHING"),
        {"hashes": [name_hash(place, known) for known in names]},
    )
    return erase_posts(connection, [(row.platform, row.post_id) for row in found])


def _find(
    connection: Connection, condition: str, given: str, platform: str | None
) -> Sequence[Row[Any]]:
    """Erasing cannot be undone, so a name that matches nothing or too much is refused."""
    rows = connection.execute(
        text(f"""
            SELECT platform, post_id, author_id FROM posts
            WHERE ({condition}) AND platform = coalesce(:platform, platform)
        """),
        {"given": given, "platform": platform and _known(platform)},
    ).all()
    platforms = sorted({row.platform for row in rows})
    if len(platforms) > 1:
        raise InputError(f"{given} is on {' and '.join(platforms)}: choose with --platform")
    if not rows and not platform:
        raise InputError(f"nothing stored matches {given}: add --platform to refuse it from now on")
    return rows


def _known(platform: str | None) -> str:
    try:
        return Platform((platform or "").lower()).value
    except ValueError:
        raise InputError(f"--platform must be one of {', '.join(Platform)}") from None
