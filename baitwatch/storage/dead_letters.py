"""Keeps the records that can never work, until their retention ends."""

from collections.abc import Collection, Sequence
from hashlib import sha256

from sqlalchemy import Connection, text

from baitwatch.records import DeadLetter

MAX_REASON_CHARS = 1_000


def save_dead_letters(connection: Connection, letters: Sequence[DeadLetter]) -> None:
    """Store each once, however often it is read."""
    if not letters:
        return
    connection.execute(
        text("""
            INSERT INTO dead_records (fingerprint, origin, position, reason, raw)
            SELECT * FROM unnest(:fingerprints, :origins, :positions, :reasons, :raws)
            ON CONFLICT DO NOTHING
        """),
        {
            "fingerprints": [_fingerprint(letter) for letter in letters],
            "origins": [_storable(letter.origin) for letter in letters],
            "positions": [letter.position for letter in letters],
            "reasons": [_storable(letter.reason[:MAX_REASON_CHARS]) for letter in letters],
            "raws": [letter.raw for letter in letters],
        },
    )


def remove_dead_letters(connection: Connection, ids: Collection[int]) -> None:
    connection.execute(text("DELETE FROM dead_records WHERE id = ANY(:ids)"), {"ids": list(ids)})


def prune_dead_letters(connection: Connection, days: int) -> None:
    connection.execute(
        text("DELETE FROM dead_records WHERE set_aside_at < now() - make_interval(days => :days)"),
        {"days": days},
    )


def _fingerprint(letter: DeadLetter) -> str:
    return sha256(ascii((letter.origin, letter.position)).encode() + letter.raw).hexdigest()


def _storable(words: str) -> str:
    # A reason may quote the very characters that Postgres refuses.
    return words.encode(errors="backslashreplace").decode().replace("\0", "\\0")
