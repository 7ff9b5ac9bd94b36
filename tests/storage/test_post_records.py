from datetime import timedelta

import pytest
from msgspec.structs import asdict, replace

from baitwatch.enrich.stage import FEATURES
from baitwatch.records import Author, Kind, Platform
from baitwatch.storage.posts.store import posts_awaiting, stored_posts
from tests.support import NOON, make_post, make_verdict, rows, store

LINK = "https://gazette.example/ferry"
AUTHOR = Author(
    id="7",
    handle="gazette",
    name="The Gazette",
    joined_at=NOON - timedelta(900),
    url_count=1,
    description="Harbour news",
    verified=False,
    followers=2**63 - 1,
    following=0,
    likes_given=3,
    listed=4,
    location="",
    post_count=5,
)
FULL = make_post(
    version=3,
    text="Guess which 3 #ferry fares rise in May?",
    kind=Kind.QUOTE,
    repost_of="6",
    url="https://social.example/1",
    outlet="Gazette",
    author=AUTHOR,
    sections=("Travel",),
    posted_at=NOON,
    lang="en-GB",
    link=LINK,
    link_count=2,
    card_title="Ferry fares rise",
    body="The ferry company raises its fares in May.",
    has_media=True,
    like_count=1,
    repost_count=2,
    reply_count=3,
    quote_count=0,
    for_training=True,
)


def test_the_full_post_has_every_field_and_feature():
    fields = asdict(FULL) | asdict(AUTHOR)
    assert [name for name, value in fields.items() if value is None] == ["origin"]
    assert None not in map(make_verdict(FULL).enriched.features.get, FEATURES)


@pytest.mark.parametrize("post", [FULL, make_post(text=""), make_post(author=Author(name="Dana"))])
def test_a_post_and_its_features_come_back_exactly(engine, post):
    store(engine, verdict := make_verdict(post))
    features = verdict.enriched.features
    with engine.connect() as connection:
        [stored] = stored_posts(connection, [post.key])
    assert stored.post == post
    assert stored.features == {name: value for name, value in features.items() if value is not None}
    shown = rows(engine, f"SELECT {', '.join(FEATURES)} FROM post_features")
    assert shown == [tuple(features[name] for name in FEATURES)]


@pytest.mark.parametrize(
    ("platform", "post_id", "url"),
    [
        ("x", "12", "https://x.com/gazette/status/12"),
        ("bluesky", "at://did:a/app.bsky.feed.post/3k", "https://bsky.app/profile/did:a/post/3k"),
        ("mastodon", "https://a.example/users/g/statuses/12", "https://a.example/@g/12"),
        ("feed", "12", LINK),
    ],
)
def test_a_usual_address_and_the_headline_take_no_space_but_come_back(
    engine, platform, post_id, url
):
    post = replace(FULL, platform=Platform(platform), post_id=post_id, for_training=False)
    copies = [
        ("Ferry fares rise ⛴ https://t.co/a", url, (" https://t.co/a", None, "")),
        ("Fares\nrise", url + "?a", (None, "Fares\nrise", url + "?a")),
        ("Ferry fares fall", None, ("", None, None)),
    ]
    for version, (text, address, kept) in enumerate(copies):
        store(engine, make_verdict(replace(post, version=version, text=text, url=address)))
        assert rows(engine, "SELECT text, url FROM labelled_posts") == [(text, address)]
        assert rows(engine, "SELECT after_headline, whole_text, given_url FROM posts") == [kept]
    earlier = rows(engine, "SELECT text FROM earlier_wordings ORDER BY version")
    assert earlier == [(text,) for text, _, _ in copies[:2]]


def test_a_post_in_more_sections_than_one_copy_may_have_still_gets_its_article(engine):
    for version in range(2):
        sections = tuple(f"{version} {n}" for n in range(50))
        store(engine, make_verdict(post_id="1", version=version, link=LINK, sections=sections))
    with engine.connect() as connection:
        assert [post.version for post in posts_awaiting(connection, [LINK])] == [1]
