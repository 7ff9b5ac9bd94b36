"""Erases posts, on a delete or when a person asks to be forgotten.

Each leaves a tombstone with no text, which no later copy of the post can revive.
"""

from collections.abc import Collection, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    func,
    literal,
    null,
    select,
    text,
    tuple_,
    union_all,
)
from sqlalchemy.dialects.postgresql import insert

from baitwatch.errors import InputError
from baitwatch.records import DeadLetter, Platform, Post
from baitwatch.storage import tables
from baitwatch.storage.locks import lock
from baitwatch.storage.posts.articles import withdraw_articles
from baitwatch.storage.posts.dead_letters import fields_of, remove_letters_about
from baitwatch.storage.posts.outlets import drop_unused_names
from baitwatch.storage.tables import written_columns

PostKey = tuple[str, str]

# What a tombstone keeps. Every other column is erased.
_ERASED = written_columns(tables.posts, but=("version", "observed_at", "seen_at", "deleted"))
KEYS = "unnest(CAST(:platforms AS text[]), CAST(:ids AS text[])) AS k (platform, post_id)"
_ERASE = text(f"""
    WITH doomed AS (
        SELECT platform, post_id FROM {KEYS}
        UNION
        SELECT repost.* FROM {KEYS}, LATERAL (
            SELECT platform, post_id FROM posts
            WHERE platform = k.platform AND repost_of = k.post_id OFFSET 0
        ) repost
    ), pruned AS (
        UPDATE pruned_posts SET url = NULL, outlet = NULL, author = NULL, author_id = NULL
        WHERE (platform, post_id) IN (SELECT * FROM doomed)
    ), sent AS (
        UPDATE alerts SET headline = NULL, phrase = NULL
        WHERE headline IS NOT NULL AND (platform, post_id) IN (SELECT * FROM doomed)
    ), erased AS (
        INSERT INTO posts AS old (platform, post_id, version, observed_at, seen_at, deleted)
        SELECT platform, post_id, 0, now(), now(), true FROM doomed ORDER BY platform, post_id
        ON CONFLICT (platform, post_id) DO UPDATE
        SET deleted = true, {", ".join(f"{column} = DEFAULT" for column in _ERASED)}
        WHERE NOT old.deleted
        RETURNING platform, post_id
    )
    -- The statement still sees each post as it was.
    SELECT (SELECT link FROM posts p WHERE p.platform = e.platform AND p.post_id = e.post_id)
    FROM erased e
""")
_NAMES = ("platform", "post_id", "url", "outlet", "author", "author_id")
# A report may still hold the text of a pruned post.
_FINDABLE = union_all(
    select(*tables.posts.c[_NAMES], tables.posts.c.text),
    select(*tables.pruned_posts.c[_NAMES], null()),
).subquery()
# A shorter piece of a post's text could be in anyone's dead letter.
_TELLING_CHARS = 20
_SHOWN_MATCHES = 10
# What is added to the id of a row or an entry that came with another post's id.
_CLASH_MARK = "~[0-9a-f]{10,}$"


class Forgotten(NamedTuple):
    posts: int
    dead_letters: int


def apply_deletes(connection: Connection, posts: Sequence[Post]) -> tuple[set[PostKey], set[str]]:
    """Erase what a batch deletes. Return its keys that must not be stored, and the erased links.

    Those keys include reposts of deleted posts, and posts by forgotten authors.
    """
    erased = {post.key for post in posts if post.deleted}
    # Exclusive for a delete, or a repost being stored at that moment would keep the text.
    lock(connection, "erasure", shared=not erased)
    erased |= _by_forgotten_authors(connection, posts)
    originals = {post.key: (post.key[0], post.repost_of) for post in posts if post.repost_of}
    if originals:
        gone = erased | _tombstones(connection, set(originals.values()))
        erased |= {key for key, original in originals.items() if original in gone}
    links = connection.scalars(_ERASE, key_columns(erased)).all() if erased else ()
    return erased, set(filter(None, links))


def hold_off_erasure(connection: Connection) -> None:
    """Until commit no post is erased, so text that is copied from one cannot outlive it."""
    lock(connection, "erasure", shared=True)


def without_forgotten(connection: Connection, letters: Sequence[DeadLetter]) -> list[DeadLetter]:
    """Reading a file again must not bring a forgotten author back as a dead letter."""
    forgotten = _forgotten_hashes(connection) if letters else set()
    return [
        letter
        for letter in letters
        if not forgotten
        or forgotten.isdisjoint(
            name_hash(platform, name) for name in fields_of(letter.raw) for platform in Platform
        )
    ]


def _forgotten_hashes(connection: Connection) -> set[str]:
    return set(connection.scalars(select(tables.forgotten_authors)))


def _by_forgotten_authors(connection: Connection, posts: Sequence[Post]) -> set[PostKey]:
    forgotten = _forgotten_hashes(connection)
    return {
        post.key
        for post in posts
        if forgotten and post.author
        for name in (post.author.known_as, post.author.id)
        if name and name_hash(post.platform, name) in forgotten
    }


def _tombstones(connection: Connection, keys: Collection[PostKey]) -> set[PostKey]:
    rows = connection.execute(
        text(f"""
            SELECT * FROM {KEYS}
            WHERE (SELECT deleted FROM posts WHERE platform = k.platform AND post_id = k.post_id)
        """),
        key_columns(keys),
    )
    return {(platform, post_id) for platform, post_id in rows}


def key_columns(keys: Collection[PostKey]) -> dict[str, list[str]]:
    """The parameters of KEYS."""
    return {"platforms": [str(key[0]) for key in keys], "ids": [key[1] for key in keys]}


def name_hash(platform: str, name: str) -> str:
    """Stands for a forgotten account, whose handle and id are themselves not kept."""
    return sha256(f"{platform} {name.casefold()}".encode()).hexdigest()


def forget_post(
    connection: Connection, id_or_url: str, platform: str | None, *, exact: bool = False
) -> Forgotten:
    """Erase a post and its reposts. Unless `exact`, an id may be the one that a table gave it."""
    post = _FINDABLE.c
    own_id = post.post_id if exact else func.regexp_replace(post.post_id, _CLASH_MARK, "")
    named = literal(id_or_url).in_([post.post_id, own_id, post.url])
    found = _find(connection, named, id_or_url, platform)
    # One outlet's rows with one address are copies of a post.
    if len({(row.outlet, row.url == id_or_url or row.post_id) for row in found}) > 1:
        shown = "; ".join(
            f"{row.post_id} ({row.outlet or 'no outlet'}: {(row.text or 'erased')[:40]})"
            for row in found[:_SHOWN_MATCHES]
        )
        raise InputError(
            f"{len(found)} posts match {id_or_url}: {shown}. Give the id of one, with --exact"
        )
    pieces = (max(fields_of((row.text or "").encode()), key=len, default="") for row in found)
    names = {id_or_url, *(piece for piece in pieces if len(piece) >= _TELLING_CHARS)}
    keys = [(row.platform, row.post_id) for row in found] or [(_known(platform), id_or_url)]
    return _forget(connection, keys, names)


def forget_author(connection: Connection, handle_or_id: str, platform: str | None) -> Forgotten:
    """Erase an account's posts and their reposts, and refuse its later ones."""
    post, name = _FINDABLE.c, handle_or_id.removeprefix("@")
    named = (func.lower(post.author) == func.lower(name)) | (post.author_id == name)
    # The id also finds what the account posted under another handle.
    accounts = select(post.platform, post.author_id).where(named).correlate(None)
    same_account = tuple_(post.platform, post.author_id).in_(accounts)
    found = _find(connection, named | same_account, name, platform)
    place = found[0].platform if found else _known(platform)
    names = {name} | {row.author_id for row in found if row.author_id}
    hashes = [{"name_hash": name_hash(place, known)} for known in names]
    connection.execute(insert(tables.forgotten_authors).on_conflict_do_nothing(), hashes)
    names |= {row.author for row in found if row.author}
    return _forget(connection, [(row.platform, row.post_id) for row in found], names)


def _forget(connection: Connection, keys: Collection[PostKey], names: set[str]) -> Forgotten:
    links = connection.scalars(_ERASE, key_columns(keys)).all()
    withdraw_articles(connection, set(filter(None, links)), read_too=True)
    drop_unused_names(connection)
    return Forgotten(len(links), remove_letters_about(connection, keys, names))


def _find(
    connection: Connection, condition: ColumnElement[bool], given: str, platform: str | None
) -> Sequence[Row[Any]]:
    """Erasing cannot be undone, so a name that matches nothing or too much is refused."""
    lock(connection, "erasure")
    post = _FINDABLE.c
    query = select(_FINDABLE).where(condition).order_by(post.post_id)
    if platform:
        query = query.where(post.platform == _known(platform))
    rows = connection.execute(query).all()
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
