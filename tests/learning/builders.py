"""Puts posts and labels into a test's database."""

from baitwatch.enrich.stage import enrich
from baitwatch.records import Label, Verdict
from baitwatch.storage.labels import Answer, Chosen, Vote, give_label
from baitwatch.storage.posts import save_verdicts
from tests.support import rows


def store(engine, *posts, score=0.2, model="first"):
    label = Label.CLICKBAIT if score >= 0.5 else Label.LEGITIMATE
    verdicts = [
        Verdict(enriched=e, score=score, label=label, model=model) for e in enrich(posts, {})
    ]
    with engine.begin() as connection:
        save_verdicts(connection, verdicts)


def vote_on(engine, post, answer, reviewer="dana", chosen=Chosen.RANDOM, **fields):
    [(wording,)] = rows(engine, "SELECT wording FROM posts WHERE post_id = :id", id=post.post_id)
    return Vote(
        platform=post.platform,
        post_id=post.post_id,
        wording=wording,
        reviewer=reviewer,
        answer=Answer(answer),
        chosen=chosen,
        **fields,
    )


def give(engine, post, answer, reviewer="dana", **fields):
    with engine.begin() as connection:
        return give_label(connection, vote_on(engine, post, answer, reviewer, **fields))


def human_label(engine, post):
    query = "SELECT human_label FROM labelled_posts WHERE post_id = :id"
    return rows(engine, query, id=post.post_id)[0][0]
