"""The stored posts that people have labelled, as things to learn from."""

from msgspec import Struct
from sqlalchemy import Connection

from baitwatch.records import EnrichedPost, Label
from baitwatch.storage.labels import Chosen, majority_labels
from baitwatch.storage.posts import stored_posts
from baitwatch.training.examples import Example


class Labelled(Struct, frozen=True):
    post: EnrichedPost
    label: int
    is_fair: bool  # Chosen without regard to any model's verdict, so it may judge models.


def labelled_posts(connection: Connection) -> list[Labelled]:
    decided = {(row.platform, row.post_id): row for row in majority_labels(connection)}
    return [
        Labelled(post, int(row.human_label == Label.CLICKBAIT), _is_fair(set(row.chosen)))
        for post in stored_posts(connection, list(decided))
        for row in [decided[post.post.key]]
    ]


def labelled_examples(connection: Connection) -> list[Example]:
    return [example_of(row.post, row.label) for row in labelled_posts(connection)]


def example_of(post: EnrichedPost, label: int | None = None) -> Example:
    return Example(
        text=post.headline or "",
        label=label,
        lang=post.lang,
        source=post.post.outlet,
        title=post.article.title,
        body=post.article.body,
        author=post.post.author,
    )


def _is_fair(ways: set[str]) -> bool:
    return Chosen.CORRECTION not in ways and not ways.isdisjoint({Chosen.RANDOM, Chosen.IMPORTED})
