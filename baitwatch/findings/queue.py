"""Works out the findings that SQL shows, behind the stream and never in its way."""

from sqlalchemy import Connection

from baitwatch.findings.review import findings_of
from baitwatch.storage.posts.findings import lock_due, save_findings
from baitwatch.storage.posts.store import stored_posts

# An edit or a delete of one of these posts waits until they are done.
BATCH_POSTS = 32


def work_out_due(connection: Connection) -> bool:
    """Do the newest few, and say whether any were due."""
    is_clickbait = lock_due(connection, BATCH_POSTS)
    if not is_clickbait:
        return False
    found = {
        post.post.key: findings_of(
            post.headline, post.article, sentences=is_clickbait[post.post.key]
        )
        for post in stored_posts(connection, list(is_clickbait))
    }
    rows = [
        (*key, f.key_sentences, f.unsupported_claims)
        for key, f in found.items()
        if f.key_sentences or f.unsupported_claims
    ]
    save_findings(connection, is_clickbait.keys(), rows)
    return True
