"""The names by which feed entries and table rows are known, and what each post has said before.

Only hashes are kept. They outlast a delete, so that an erased post is recognised if it comes again.
"""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, text

from baitwatch.storage.parameters import as_json
from baitwatch.storage.posts.erasure import KEYS, PostKey, key_columns

# Bounds the work when thousands of rows have one headline. Each has a name of its own too.
MAX_POSTS_TO_A_NAME = 20


class State(msgspec.Struct, array_like=True):
    """Stored by the places of its fields, so a new one goes last."""

    is_taken: bool = False  # Whether its id belongs to an entry or row.
    is_unnamed: bool = False  # Stored before posts had names, and not read since.
    details: dict[str, str] = {}
    # Which row it was in the last copy of a file or feed that had it.
    reading: str | None = None
    row: str | None = None
    cells: str | None = None  # A hash of the table's row that its stored version came from.
    edited_at: datetime | None = None
    wordings: dict[str, tuple[datetime, str | None]] = {}  # When each was seen, and in which copy.


class StoredPost(NamedTuple):
    deleted: bool
    version: int
    observed_at: datetime
    posted_at: datetime | None
    outlet: str | None
    text: str | None
    url: str | None
    link: str | None
    kind: str | None
    author: str | None
    like_count: int | None


_DECODER = msgspec.msgpack.Decoder(State)
_BY_KEY = "platform = k.platform AND post_id = k.post_id"
_STORED = f"""
    SELECT * FROM {KEYS}, LATERAL (
        SELECT {", ".join(StoredPost._fields)} FROM posts WHERE {_BY_KEY}
        UNION ALL
        SELECT true, 0, now() {", NULL" * len(StoredPost._fields[3:])}
        FROM pruned_posts WHERE {_BY_KEY}
        LIMIT 1
    ) found
"""


def has_unnamed_posts(connection: Connection) -> bool:
    # Unlike EXISTS, this is answered from the index whatever the statistics say.
    return bool(
        connection.scalar(text("SELECT min(platform) FROM post_identities WHERE is_unnamed"))
    )


def keys_by_name(connection: Connection, names: Collection[str]) -> dict[str, list[PostKey]]:
    rows = connection.execute(
        text("""
            SELECT wanted.name, platform, post_id
            FROM (
                SELECT key, value::bigint FROM json_each_text(:names) OFFSET 0
            ) wanted (name, number), LATERAL (
                SELECT platform, post_id FROM post_identities
                WHERE names @> ARRAY[wanted.number] OFFSET 0
            ) n ORDER BY platform, post_id
        """),
        {"names": as_json({name: _number(name) for name in names})},
    )
    keys: dict[str, list[PostKey]] = {}
    for name, platform, post_id in rows:
        keys.setdefault(name, []).append((platform, post_id))
    return keys


def load_states(connection: Connection, keys: Collection[PostKey]) -> dict[PostKey, State]:
    rows = connection.execute(
        text(f"""
            SELECT * FROM {KEYS}, LATERAL (
                SELECT state FROM post_identities WHERE {_BY_KEY} OFFSET 0
            ) found
        """),
        key_columns(keys),
    )
    return {(row[0], row[1]): _DECODER.decode(row[2]) for row in rows}


def load_posts(connection: Connection, keys: Collection[PostKey]) -> dict[PostKey, StoredPost]:
    """A pruned post is given as a tombstone, since as little is known of it."""
    rows = connection.execute(text(_STORED), key_columns(keys))
    return {(row[0], row[1]): StoredPost(*row[2:]) for row in rows}


def save_identities(
    connection: Connection, names: Collection[tuple[str, PostKey]], states: Mapping[PostKey, State]
) -> None:
    """`names` are new ones, of posts among `states`."""
    numbers: dict[PostKey, list[int]] = {key: [] for key in states}
    for name, key in names:
        numbers[key].append(_number(name))
    rows = [
        {
            "platform": key[0],
            "post_id": key[1],
            "state": msgspec.msgpack.encode(state),
            "is_unnamed": state.is_unnamed,
            "names": numbers[key],
        }
        for key, state in states.items()
    ]
    connection.execute(
        text("""
            INSERT INTO post_identities AS old
            SELECT platform, post_id, decode(state, 'base64'), is_unnamed, names
            FROM json_to_recordset(:rows)
                AS r (platform text, post_id text, state text, is_unnamed boolean, names bigint[])
            ON CONFLICT (platform, post_id) DO UPDATE
            SET state = excluded.state, is_unnamed = excluded.is_unnamed,
                names = old.names || excluded.names
            WHERE old.state <> excluded.state OR excluded.names <> '{}'
        """),
        {"rows": as_json(rows)},
    )


def _number(name: str) -> int:
    """A name's first 64 bits. Among ten million posts, the odds that any two clash are 1 in 10⁴."""
    return int.from_bytes(bytes.fromhex(name[:16]), signed=True)
