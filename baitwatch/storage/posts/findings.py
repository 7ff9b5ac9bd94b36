"""Key sentences and unsupported claims. Triggers on `posts` queue a post, and drop stale rows."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, text

from baitwatch.storage.parameters import as_json
from baitwatch.storage.posts.erasure import KEYS, PostKey, key_columns


def lock_due(connection: Connection, limit: int) -> dict[PostKey, bool]:
    """The newest posts that wait, and whether each is clickbait."""
    rows = connection.execute(
        text("""
            SET LOCAL synchronous_commit = off;  -- Findings lost in a crash are due again.
            SELECT platform, post_id, (SELECT label = 'clickbait' FROM posts p
                                       WHERE p.platform = f.platform AND p.post_id = f.post_id)
            FROM findings f WHERE due_at IS NOT NULL
            ORDER BY due_at DESC LIMIT :limit FOR UPDATE SKIP LOCKED
        """),
        {"limit": limit},
    )
    return {(platform, post_id): bool(is_clickbait) for platform, post_id, is_clickbait in rows}


def save_findings(
    connection: Connection,
    done: Collection[PostKey],
    found: Sequence[tuple[str, str, list[str], list[str]]],
) -> None:
    """Rows are updated in place, so that a delete which waits for one still finds it."""
    rows = [
        {
            "platform": platform,
            "post_id": post_id,
            "key_sentences": sentences or None,
            "unsupported_claims": claims or None,
        }
        for platform, post_id, sentences, claims in found
    ]
    connection.execute(
        text("""
            UPDATE findings f SET due_at = NULL, key_sentences = new.key_sentences,
                unsupported_claims = new.unsupported_claims
            FROM json_populate_recordset(NULL::findings, :rows) new
            WHERE (f.platform, f.post_id) = (new.platform, new.post_id)
        """),
        {"rows": as_json(rows)},
    )
    connection.execute(
        text(f"""
            DELETE FROM findings f USING {KEYS}
            WHERE (f.platform, f.post_id) = (k.platform, k.post_id) AND due_at IS NOT NULL
        """),
        key_columns(done),
    )
