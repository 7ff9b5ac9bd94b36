"""Invented payloads in the shapes that each platform documents."""

from datetime import UTC, datetime, timedelta
from xml.sax.saxutils import escape

DID = "did:plc:gazette234567abcdefghijk"
TOKEN = "AAAAsecret-bearer-token%3Dvalue"


def iso(moment):
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def x_id(moment, sequence=0):
    return str((int(moment.timestamp() * 1000) - 1_288_834_974_657 << 22) + sequence)


def x_user(user_id="4100", username="Gazette", **fields):
    metrics = {"followers_count": 900, "following_count": 12, "tweet_count": 77, "listed_count": 3}
    return {
        "id": user_id,
        "username": username,
        "name": "Harbour Gazette",
        "created_at": "2012-05-01T08:00:00.000Z",
        "description": "News from the harbour",
        "verified": False,
        "public_metrics": metrics,
    } | fields


def tweet(tweet_id="1764000000000000001", text="Ferry fares rise in March", **fields):
    return {
        "id": tweet_id,
        "text": text,
        "author_id": "4100",
        "edit_history_tweet_ids": [tweet_id],
        "created_at": "2024-03-02T18:49:03.000Z",
        "lang": "en",
        "public_metrics": {"retweet_count": 2, "reply_count": 1, "like_count": 5, "quote_count": 0},
    } | fields


def v1_tweet(tweet_id="1149000000000000001", **fields):
    user = {"id_str": "4100", "screen_name": "Gazette", "description": "", "friends_count": 12}
    return {
        "created_at": "Sat Jul 13 05:33:14 +0000 2019",
        "id": int(tweet_id),
        "id_str": tweet_id,
        "text": "Lighthouse reopens",
        "entities": {"urls": []},
        "user": user,
        "favorite_count": 4,
    } | fields


def bluesky_uri(rkey, did=DID, collection="post"):
    return f"at://{did}/app.bsky.feed.{collection}/{rkey}"


def bluesky_record(text="Tide tables change", **fields):
    return {
        "$type": "app.bsky.feed.post",
        "createdAt": "2025-04-01T10:00:00Z",
        "text": text,
    } | fields


def bluesky_item(rkey="3kaaa", did=DID, indexed_at="2025-04-01T10:00:02Z", **record):
    post = {
        "uri": bluesky_uri(rkey, did),
        "cid": f"bafy{rkey}",
        "author": {"did": did, "handle": "gazette.example"},
        "record": bluesky_record(**record),
        "likeCount": 7,
        "indexedAt": indexed_at,
    }
    return {"post": post}


def reposted(item, rkey, indexed_at="2025-04-02T09:00:00Z"):
    reason = {
        "$type": "app.bsky.feed.defs#reasonRepost",
        "by": {"did": DID, "handle": "gazette.example"},
        "uri": bluesky_uri(rkey, collection="repost"),
        "indexedAt": indexed_at,
    }
    return item | {"reason": reason}


def jetstream_event(rkey, operation="create", collection="post", at=None, wire=1, **record):
    at = at or datetime.now(UTC)
    commit = {"rev": "3m", "operation": operation, "rkey": rkey}
    commit["collection"] = f"app.bsky.feed.{collection}"
    if operation != "delete":
        commit["record"] = bluesky_record(**record)
    if wire == 1:
        return {
            "did": DID,
            "time_us": int(at.timestamp() * 1e6),
            "kind": "commit",
            "commit": commit,
        }
    kind = "network.bsky.jetstream.subscribeEvents#commit"
    payload = {"$type": kind, "seq": 9, "did": DID, "time": at.isoformat(), **commit}
    return {"$type": "message", "payload": payload}


def status(number, content=None, **fields):
    account = {
        "id": "7",
        "username": "gazette",
        "acct": "gazette",
        "url": "https://social.example/@gazette",
        "note": "<p>Harbour news</p>",
        "followers_count": 40,
    }
    return {
        "id": str(number),
        "uri": f"https://social.example/users/gazette/statuses/{number}",
        "url": f"https://social.example/@gazette/{number}",
        "created_at": iso(datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=number)),
        "content": content or f"<p>Harbour notice {number}</p>",
        "spoiler_text": "",
        "edited_at": None,
        "reblog": None,
        "card": None,
        "account": account,
    } | fields


def rss(*items, encoding="utf-8"):
    """Each item is a dict of its elements."""
    listed = "".join(
        "<item>" + "".join(f"<{k}>{escape(v)}</{k}>" for k, v in item.items()) + "</item>\n"
        for item in items
    )
    return (
        f'<?xml version="1.0" encoding="{encoding}"?>\n<rss version="2.0"><channel>'
        f"<title>Harbour Gazette</title><link>https://gazette.example/</link>\n{listed}"
        "</channel></rss>"
    ).encode(encoding)


def story(number, **elements):
    return {"title": f"Story {number}", "link": f"https://gazette.example/{number}"} | elements
