"""Schema 0022 joins a post's two rows, shortens its text and address, and packs its identity."""

from datetime import UTC, datetime

import msgspec
import pytest
from sqlalchemy import text

from baitwatch.storage.posts.identities import State, has_unnamed_posts, load_states
from baitwatch.storage.server.database import connect
from baitwatch.storage.server.schema import migrate
from tests.conftest import execute
from tests.storage.test_released_home import VIEW_COLUMNS, view_rows
from tests.support import make_verdict, rows, store

POSTS = """
INSERT INTO posts (platform, post_id, headline, text, url, link, deleted, author, outlet, kind,
    model_label, version, observed_at, seen_at, story_id, wording)
SELECT *, 'secret', 'Gazette', 'original', 'clickbait', 0, now(), now(), md5(id), md5(id) FROM (
    VALUES ('x', '1', 'Secret ⛴', 'Secret ⛴ t.co/a', 'https://x.com/secret/status/1', NULL, false),
        ('x', '2', 'Fares rise', E'Fares\\nrise', 'https://x.com/other/status/2', NULL, false),
        ('feed', '3', 'Fares', 'Fares', 'https://a.example/3', 'https://a.example/3', false),
        ('feed', '4', NULL, '', NULL, 'https://a.example/4', false)
) given (platform, id);
INSERT INTO posts (platform, post_id, version, observed_at, seen_at, deleted)
VALUES ('x', '5', 0, now(), now(), true);
INSERT INTO post_records (platform, post_id) SELECT platform, post_id FROM posts WHERE NOT deleted;
"""
RECORD_COLUMNS = """
    SELECT column_name, data_type, ordinal_position FROM information_schema.columns
    WHERE table_name = 'post_records' AND is_nullable = 'YES'
"""
NOON = datetime(2026, 3, 1, 12, 0, 0, 1, UTC)
FULL_STATE = {
    "is_taken": True,
    "details": {"a": "b"},
    "reading": "c",
    "row": "d",
    "cells": "e",
    "edited_at": NOON,
    "wordings": {"f": (NOON, None), "g": (NOON, "h")},
}
STATES = {("feed", "3"): FULL_STATE, ("feed", "4"): {"is_taken": True, "is_unnamed": True}}


@pytest.fixture
def old_engine(postgres):
    execute(postgres, "CREATE DATABASE schema_0021")
    engine = connect(postgres.url.set(database="schema_0021"))
    migrate(engine, "0021")
    columns = rows(engine, RECORD_COLUMNS)
    values = ", ".join(f"{name} = {filling(kind, place)}" for name, kind, place in columns)
    with engine.begin() as connection:
        connection.execute(text(f"{POSTS} UPDATE post_records SET {values} WHERE platform = 'x'"))
    for (platform, post_id), state in STATES.items():
        rows(
            engine,
            "INSERT INTO post_identities VALUES (:platform, :id, :state, :names) RETURNING 1",
            platform=platform,
            id=post_id,
            state=msgspec.json.encode(state).decode(),
            names=[-(2**63), 2**63 - 1],
        )
    yield engine
    engine.dispose()
    execute(postgres, "DROP DATABASE schema_0021 WITH (FORCE)")


def filling(kind, place):
    """A value that no other column of the row has."""
    return {
        "text": f"'secret {place}'",
        "boolean": f"post_id::int % 2 = {place % 2}",
        "timestamp with time zone": "now()",
    }.get(kind, place)


def test_every_column_and_view_gives_what_it_gave(old_engine):
    joined = "posts LEFT JOIN post_records USING (platform, post_id)"
    whole = "SELECT to_jsonb(p) FROM (SELECT * FROM {}) p ORDER BY post_id"
    stories = "SELECT post_id, text, url FROM story_posts ORDER BY 1"
    columns = rows(old_engine, VIEW_COLUMNS)
    posts, shown = rows(old_engine, whole.format(joined)), view_rows(old_engine, columns)
    counted = rows(old_engine, stories)
    migrate(old_engine)
    for (before,), (after,) in zip(posts, rows(old_engine, whole.format("posts")), strict=True):
        assert after.items() >= before.items()
    assert view_rows(old_engine, columns) == shown
    assert rows(old_engine, stories) == counted
    assert shown["post_features"].total() == len(counted) == 4
    shortened = "SELECT post_id FROM posts WHERE whole_text IS NULL AND given_url = '' ORDER BY 1"
    assert rows(old_engine, shortened) == [("1",), ("3",)]


def test_identities_keep_their_states_and_names(old_engine):
    names = "SELECT post_id, names FROM post_identities ORDER BY 1"
    before = rows(old_engine, names)
    migrate(old_engine)
    assert rows(old_engine, names) == before
    with old_engine.begin() as connection:
        assert load_states(connection, STATES) == {k: State(**s) for k, s in STATES.items()}
        assert has_unnamed_posts(connection)


def test_a_delete_erases_what_was_moved(old_engine):
    migrate(old_engine)
    post = "SELECT * FROM posts WHERE post_id = '1'"
    assert "secret" in str(rows(old_engine, post))
    store(old_engine, make_verdict(post_id="1", deleted=True))
    assert "secret" not in str(rows(old_engine, post)).lower()


def test_no_view_reads_the_shortened_columns(engine):
    """A view follows a column that is renamed, and would show only what could not be shortened."""
    readers = """
        SELECT view_name FROM information_schema.view_column_usage
        WHERE table_name = 'posts' AND column_name = ANY(:names)
    """
    assert rows(engine, readers, names=["text", "url"])
    assert not rows(engine, readers, names=["whole_text", "given_url", "after_headline"])
