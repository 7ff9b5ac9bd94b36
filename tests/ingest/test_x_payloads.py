import csv
import io
import json
from datetime import UTC, datetime

import pytest

from baitwatch.errors import InputError
from baitwatch.records import Kind
from tests.ingest.payloads import iso, tweet, v1_tweet, x_id, x_user

LONG = "The harbour board met for nine hours & " + "argued " * 50
URL = {"url": "https://t.co/a", "expanded_url": "https://sho.example/a"}
UNWOUND = URL | {"unwound_url": "https://gazette.example/a?utm_medium=x", "title": "Board meets"}
BACK_TO_X = {"url": "https://t.co/b", "expanded_url": "https://twitter.com/i/web/status/1"}
RENAMED = {
    "note_tweet": "note_post",
    "referenced_tweets": "referenced_posts",
    "edit_history_tweet_ids": "edit_history_post_ids",
    "retweet_count": "repost_count",
    "tweet_count": "post_count",
    '"tweets"': '"posts"',
}
NOTE = {"text": LONG.replace("&", "&amp;"), "entities": {"urls": [UNWOUND]}}
ORIGINAL = tweet(
    "1700000000000000002",
    "The harbour board…",
    edit_history_tweet_ids=["1700000000000000001", "1700000000000000002"],
    note_tweet=NOTE,
    entities={"urls": [BACK_TO_X]},
)
REFERENCE = {"type": "retweeted", "id": ORIGINAL["id"]}
RETWEET = tweet(text="RT @Board: The harb…", referenced_tweets=[REFERENCE])
PAGE = {"data": [RETWEET], "includes": {"tweets": [ORIGINAL], "users": [x_user()]}}


def in_new_spelling(value):
    text = json.dumps(value)
    for old, new in RENAMED.items():
        text = text.replace(old, new)
    return text


@pytest.mark.parametrize(
    "content",
    [
        PAGE,
        in_new_spelling(PAGE),
        PAGE | {"data": RETWEET, "matching_rules": []},
        RETWEET | {"referenced_tweets": [REFERENCE | ORIGINAL], "author": x_user()},
    ],
    ids=["page", "new spelling", "stream line", "flattened"],
)
def test_a_retweet_takes_the_originals_whole_text_and_link(read, content):
    [post] = read(content)
    assert (post.text, post.kind, post.repost_of) == (LONG, Kind.REPOST, "1700000000000000001")
    assert (post.link, post.link_count) == ("https://gazette.example/a", 1)
    assert (post.card_title, post.repost_count) == ("Board meets", 2)
    assert (post.outlet, post.author.post_count) == ("Gazette", 77)


def test_an_edit_keeps_the_first_id_and_time(read):
    posted, edited = (datetime(2024, 3, 1, 23, 50, tzinfo=UTC), datetime(2024, 3, 2, tzinfo=UTC))
    first, second = x_id(posted), x_id(edited)
    [post] = read(tweet(second, created_at=iso(edited), edit_history_tweet_ids=[first, second]))
    assert (post.post_id, post.version, post.posted_at) == (first, int(second), posted)


def test_what_a_bare_page_does_not_say_is_unknown(read):
    [post] = read({"data": [{"id": "1764000000000000001", "text": "Pier &lt;shut&gt;"}]})
    assert (post.text, post.like_count, post.link_count) == ("Pier <shut>", None, None)


def test_nul_and_half_an_emoji_do_not_cost_the_post(read):
    author = x_user(description="a\0b\ud83d")
    [post] = read(tweet(text="Pier\0 shut \ud83d", author=author))
    assert (post.text, post.author.description) == ("Pier shut \ufffd", "ab\ufffd")


def test_twarcs_retrieval_time_is_when_it_was_observed(read):
    [post] = read(PAGE | {"__twarc": {"retrieved_at": "2024-03-03T00:00:00+00:00"}})
    assert post.observed_at == datetime(2024, 3, 3, tzinfo=UTC)


def test_a_v1_retweet_takes_the_extended_text(read):
    extended = {"full_text": LONG, "entities": {"urls": [URL], "media": [{"id": 1}]}}
    original = v1_tweet("1148000000000000001", text="The harb…", extended_tweet=extended)
    [post] = read({"statuses": [v1_tweet(retweeted_status=original)], "search_metadata": {}})
    assert (post.text, post.link, post.has_media) == (LONG, "https://sho.example/a", True)
    assert (post.repost_of, post.author.following) == ("1148000000000000001", 12)
    assert post.posted_at == datetime(2019, 7, 13, 5, 33, 14, tzinfo=UTC)


def test_an_archive_has_counts_as_strings_and_no_author(read):
    fields = {"user": None, "favorite_count": "12", "retweeted": False}
    edit = {"edit": {"initialTweetId": "1149000000000000001"}}
    tweets = [
        v1_tweet("1149000000000000002", full_text="Edited", edit_info=edit, **fields),
        v1_tweet("1149000000000000003", full_text="RT @Board: Shared", **fields),
    ]
    listed = json.dumps([{"tweet": each} for each in tweets], indent=2)
    edited, shared = read(f"window.YTD.tweets.part0 = {listed}", "tweets.js")
    assert (edited.post_id, edited.like_count, edited.author) == ("1149000000000000001", 12, None)
    assert shared.kind is Kind.REPOST


def test_twarc_csv(read):
    row = {
        "id": "1764000000000000001",
        "referenced_tweets.retweeted.id": "1700000000000000001",
        "text": "One\\nTwo &amp; three",
        "source": "Web App",
        "entities.urls": '["https://x.com/a/status/1/photo/1", "https://gazette.example/a"]',
        "author.username": "Gazette",
        "author.verified": "False",
        "author.public_metrics.followers_count": "900",
    }
    csv.writer(content := io.StringIO()).writerows([row, row.values()])
    [post] = read(content.getvalue())
    assert (post.key, post.repost_of) == (("x", row["id"]), "1700000000000000001")
    assert (post.text, post.link) == ("One\nTwo & three", "https://gazette.example/a")
    assert (post.outlet, post.author.followers, post.author.verified) == ("Gazette", 900, False)


def test_compliance_results_delete_only_what_is_gone(read):
    results = [
        {"id": "1764000000000000001", "action": "delete", "reason": "protected"},
        {"id": "1764000000000000002", "action": "delete", "reason": "scrub_geo"},
    ]
    assert [(post.post_id, post.deleted) for post in read(results)] == [(results[0]["id"], True)]


@pytest.mark.parametrize(
    ("content", "contents"),
    [
        ({"data": [x_user()]}, "X profiles"),
        ({"meta": {"result_count": 0}}, "responses without posts"),
        ({"id": "4100", "action": "delete", "reason": "", "created_at": "2012-05-01"}, "db forget"),
    ],
)
def test_a_file_of_something_else_says_what_it_holds(read, content, contents):
    with pytest.raises(InputError, match=f"holds no posts, only .*{contents}"):
        read(content)


@pytest.mark.parametrize("indent", [None, 2])
def test_a_broken_record_is_set_aside_and_the_rest_go_on(read, indent):
    first, broken, last = (json.dumps(tweet(text=text), indent=indent) for text in "abc")
    before, letter, after = read("\n".join([first, broken[:60], last]), "posts.json")
    assert (before.text, after.text) == ("a", "c")
    assert (letter.position, letter.raw) == (
        f"line {first.count(chr(10)) + 2}",
        broken[:60].encode(),
    )
