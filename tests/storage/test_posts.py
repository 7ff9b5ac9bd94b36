import itertools
from datetime import timedelta

import pytest

from baitwatch.records import Article, Kind, Label, Outcome
from baitwatch.storage.posts.store import posts_awaiting, stored_posts
from tests.support import NOON, make_verdict, rows, store

LATER = NOON + timedelta(hours=1)
LINK = "https://gazette.example/ferry"
ARTICLE = Article(outcome=Outcome.OK, url=LINK, title="Ferry", body="The ferry terminal budget.")


def texts(engine):
    return rows(engine, "SELECT post_id, text FROM labelled_posts ORDER BY post_id")


def everything_stored(engine):
    return str(rows(engine, "SELECT * FROM posts"))


def test_replay_changes_no_row(engine):
    verdict = make_verdict()
    assert store(engine, verdict, verdict) == [verdict]
    before = rows(engine, "SELECT xmin::text, * FROM posts")
    assert store(engine, verdict) == []
    assert rows(engine, "SELECT xmin::text, * FROM posts") == before


@pytest.mark.parametrize("in_one_batch", [True, False])
def test_newest_version_wins_in_any_order(engine, in_one_batch):
    copies = [(1, LATER, "first"), (2, NOON, "edited"), (2, LATER, "edited, read again")]
    for number, order in enumerate(itertools.permutations(copies)):
        verdicts = [
            make_verdict(post_id=str(number), version=version, observed_at=at, text=text)
            for version, at, text in order
        ]
        for batch in [verdicts] if in_one_batch else [[verdict] for verdict in verdicts]:
            store(engine, *batch)
    assert [text for _, text in texts(engine)] == ["edited, read again"] * 6


def test_late_copy_keeps_the_article(engine):
    pending = make_verdict(link=LINK)
    store(engine, pending)
    with engine.connect() as connection:
        assert posts_awaiting(connection, [LINK]) == [pending.post]
    store(engine, make_verdict(pending.post, article=ARTICLE))
    store(engine, pending)
    assert rows(engine, "SELECT article_outcome, similarity > 0 FROM labelled_posts") == [
        ("ok", True)
    ]


def test_delete_erases_the_post_and_its_reposts_in_any_order(engine):
    for number, order in enumerate(itertools.permutations(range(3))):
        original = f"original-{number}"
        verdicts = [
            make_verdict(post_id=original, text="a secret", observed_at=LATER),
            make_verdict(text="a secret", kind=Kind.REPOST, repost_of=original),
            make_verdict(post_id=original, deleted=True, text=""),
        ]
        for place in order:
            store(engine, verdicts[place])
    assert texts(engine) == []
    assert "secret" not in everything_stored(engine)


def test_a_persons_label_outlives_a_new_reading_but_not_an_edit(engine):
    store(engine, make_verdict(post_id="1", text="Old wording"))
    rows(engine, "UPDATE posts SET human_label = 'clickbait' RETURNING 1")
    store(engine, make_verdict(post_id="1", text="Old wording", observed_at=LATER, like_count=5))
    assert rows(engine, "SELECT label, like_count FROM labelled_posts") == [("clickbait", 5)]
    store(engine, make_verdict(post_id="1", text="New wording", version=2))
    assert rows(engine, "SELECT label, human_label FROM labelled_posts") == [("legitimate", None)]


def test_stored_posts_come_back_in_the_order_asked(engine):
    first, second = make_verdict(label=Label.CLICKBAIT), make_verdict(body="A body of its own.")
    store(engine, first, second)
    with engine.connect() as connection:
        found = stored_posts(connection, [second.post.key, ("x", "absent"), first.post.key])
    assert [enriched.post for enriched in found] == [second.post, first.post]
    assert found[0].article.body == "A body of its own."
