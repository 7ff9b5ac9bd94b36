"""The classify stage: a verdict to each enriched post. It does no I/O."""

from collections.abc import Sequence

from baitwatch.classify.model import Model
from baitwatch.records import EnrichedPost, Label, Verdict


def classify(posts: Sequence[EnrichedPost], model: Model) -> list[Verdict]:
    return [
        Verdict(enriched=post, score=score, label=_label(score, post, model), model=model.name)
        for post, score in zip(posts, model.scores(posts), strict=True)
    ]


def _label(score: float | None, post: EnrichedPost, model: Model) -> Label:
    if score is None:
        return Label.UNKNOWN
    return Label.CLICKBAIT if score >= model.threshold(post.lang) else Label.LEGITIMATE
