import json

import pytest

from baitwatch.errors import InputError
from baitwatch.records import Article, Author, DeadLetter, Kind, Outcome, Platform
from baitwatch.runtime.pipeline import Pipeline, dead_letter
from baitwatch.storage.posts.articles import settle_articles
from baitwatch.storage.posts.erasure import forget_author, forget_post
from tests.support import make_post, make_verdict, rows, store

LEAVER = Author(id="77", handle="Leaver")
LINK, SHARED = "https://gazette.example/own", "https://gazette.example/shared"


def live(engine):
    return [post_id for (post_id,) in rows(engine, "SELECT post_id FROM labelled_posts ORDER BY 1")]


def letters(*raws):
    return [
        DeadLetter(origin="a.csv", position="line 2", reason="bad", raw=r.encode()) for r in raws
    ]


def kept(engine):
    return [
        bytes(raw).decode() for (raw,) in rows(engine, "SELECT raw FROM dead_letters ORDER BY id")
    ]


def test_forgotten_author_stays_out_under_a_new_handle(engine):
    store(
        engine,
        make_verdict(post_id="1", author=LEAVER),
        make_verdict(post_id="2", kind=Kind.REPOST, repost_of="1"),
        make_verdict(post_id="3", author=Author(id="78", handle="stayer")),
    )
    with engine.begin() as connection:
        assert forget_author(connection, "@leaver", None).posts == 2
    store(
        engine,
        make_verdict(post_id="4", author=Author(id="77", handle="renamed")),
        make_verdict(post_id="5", author=Author(id="77"), platform=Platform.MASTODON),
    )
    assert live(engine) == ["3", "5"]
    everything = rows(engine, "SELECT * FROM posts")
    assert "leaver" not in str(everything).lower()


def test_forgetting_refuses_to_guess(engine):
    store(engine, make_verdict(post_id="1"), make_verdict(post_id="1", platform=Platform.MASTODON))
    with engine.begin() as connection:
        with pytest.raises(InputError, match="choose with --platform"):
            forget_post(connection, "1", None)
        with pytest.raises(InputError, match="nothing stored matches"):
            forget_post(connection, "2", None)
        assert forget_post(connection, "1", "X").posts == 1
    assert rows(engine, "SELECT platform FROM labelled_posts") == [("mastodon",)]


def test_an_id_that_two_files_use_is_refused_until_one_is_chosen(baitwatch, engine, tmp_path):
    for name, text in (("a", "Storm closes the harbour"), ("b", "Ferry fares fall")):
        (tmp_path / f"{name}.csv").write_text(f"id,text\n2,{text}\n")
    assert baitwatch("run", "--no-fetch", "a.csv", "b.csv").returncode == 0
    with engine.begin() as connection, pytest.raises(InputError, match=r"Storm.*Ferry.*--exact"):
        forget_post(connection, "2", None)
    assert baitwatch("db", "forget", "--post", "2", "--exact").returncode == 0
    assert rows(engine, "SELECT text FROM labelled_posts") == [("Ferry fares fall",)]


def test_an_address_erases_one_outlets_copies_but_never_two_outlets_posts(engine):
    listed = [("Gazette", LINK), ("Gazette", LINK), ("Gazette", SHARED), ("Herald", SHARED)]
    store(engine, *(make_verdict(outlet=outlet, url=url) for outlet, url in listed))
    with engine.begin() as connection:
        assert forget_post(connection, LINK, None).posts == 2
        with pytest.raises(InputError, match="2 posts match"):
            forget_post(connection, SHARED, None)


def test_an_authors_dead_letters_go_and_stay_away(settings, engine):
    theirs = letters("3,Fares fall,@LEAVER,never", json.dumps({"user": {"screen_name": "leaver"}}))
    theirs.append(dead_letter(make_post(author=LEAVER), "refused"))
    others = ["4,A school leaver speaks,stayer,77", '{"user": "leavers"}']
    pipeline = Pipeline(settings, engine)
    pipeline.deliver([make_post(author=LEAVER), *theirs, *letters(*others)])
    with engine.begin() as connection:
        assert forget_author(connection, "leaver", None) == (1, 3)
    pipeline.deliver(theirs)
    assert kept(engine) == others


@pytest.mark.parametrize(
    ("handle", "raw"),
    [
        ("Leaver", "3,Fares fall,https://x.com/leaver/status/12,never"),
        ("Leaver", r'{"url": "https:\/\/twitter.com\/Leaver", '),
        ("Leaver", r'{"text": "Fares\n@leaver: they fall'),
        ("dana_levi", "3,Fares fall (dana_levi wrote),never"),
        ("dana.bsky.social", "at://dana.bsky.social/app.bsky.feed.post/3k"),
        ("dana@social.example", "see https://social.example/@dana/12"),
    ],
)
def test_a_handle_is_found_inside_an_address_or_a_text(settings, engine, handle, raw):
    others = ["https://gazette.example/leaver/x,@leavers", "dana_levin,https://b.example/@dana"]
    pipeline = Pipeline(settings, engine)
    pipeline.deliver(letters(raw, *others))
    with engine.begin() as connection:
        assert forget_author(connection, handle, "x") == (0, 1)
    pipeline.deliver(letters(raw))
    assert kept(engine) == others


def test_a_posts_dead_letters_go(settings, engine):
    post = make_post(post_id="2", text="Storm closes the harbour, says the mayor")
    copies = [*letters(f'2,"{post.text}",never'), dead_letter(make_post(post_id="2"), "refused")]
    Pipeline(settings, engine).deliver([post, *copies, *letters("2,Ferry fares fall,never")])
    with engine.begin() as connection:
        assert forget_post(connection, "2", None) == (1, 2)
    assert kept(engine) == ["2,Ferry fares fall,never"]


@pytest.mark.parametrize("way", ["delete", "forget", "forget after the fetch"])
def test_an_erased_posts_article_goes_unless_another_post_links_to_it(settings, engine, way):
    erased = [make_post(link=link, author=LEAVER) for link in (LINK, SHARED)]
    pipeline = Pipeline(settings, engine)
    pipeline.deliver([*erased, make_post(link=SHARED)])
    if way == "delete":
        pipeline.deliver([make_post(post_id=post.post_id, deleted=True) for post in erased])
    with engine.begin() as connection:
        if way == "forget after the fetch":
            read = [Article(outcome=Outcome.OK, url=link, body="Words") for link in (LINK, SHARED)]
            pipeline.articles_arrived(connection, settle_articles(connection, read))
        if way != "delete":
            forget_author(connection, "leaver", None)
    assert rows(engine, "SELECT url FROM articles") == [(SHARED,)]
    pipeline.deliver(erased)
    assert rows(engine, "SELECT url FROM articles") == [(SHARED,)]
