"""The stages, bound to a database and a model. Both ways of running call these same steps."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from sqlalchemy import Connection, Engine

from baitwatch.alerts.matching import queue_alerts
from baitwatch.classify.stage import classify
from baitwatch.enrich.stage import enrich
from baitwatch.errors import BadRecordError
from baitwatch.records import Article, EnrichedPost, Outcome, Post, Verdict
from baitwatch.runtime.live_model import LiveModel
from baitwatch.settings import Settings
from baitwatch.storage.articles import request_articles, stored_articles
from baitwatch.storage.posts import posts_awaiting, save_verdicts

Record = TypeVar("Record")


class Pipeline:
    def __init__(self, settings: Settings, engine: Engine) -> None:
        self.settings = settings
        self.engine = engine
        self.model = LiveModel(settings, engine)

    def enrich(self, connection: Connection, posts: Sequence[Post]) -> list[EnrichedPost]:
        links = {post.link for post in posts if post.link}
        return enrich(posts, stored_articles(connection, links) if links else {})

    def classify(self, enriched: Sequence[EnrichedPost]) -> list[Verdict]:
        return classify(enriched, self.model.current())

    def store(self, connection: Connection, verdicts: Sequence[Verdict]) -> list[Verdict]:
        """Write verdicts with their alerts and due articles; return those that changed a row."""
        changed = save_verdicts(connection, self._with_arrived_articles(connection, verdicts))
        queue_alerts(connection, self.settings, changed, self.model.current())
        return changed

    def awaiting(self, connection: Connection, articles: Sequence[Article]) -> list[EnrichedPost]:
        """Enrich again the stored posts that were waiting for these articles."""
        by_link = {article.url: article for article in articles if article.url}
        return enrich(posts_awaiting(connection, by_link), by_link)

    def _with_arrived_articles(
        self, connection: Connection, verdicts: Sequence[Verdict]
    ) -> list[Verdict]:
        """Catch up the posts whose article was stored while they were in flight.

        The articles' rows stay locked until commit, so the fetch loop either has stored an
        article already, or will find these posts waiting for it.
        """
        links = [_awaited_link(verdict) for verdict in verdicts]
        arrived = request_articles(connection, set(filter(None, links))) if any(links) else {}
        late = [place for place, link in enumerate(links) if link in arrived]
        current = list(verdicts)
        if late:
            again = self.classify(enrich([verdicts[place].post for place in late], arrived))
            for place, verdict in zip(late, again, strict=True):
                current[place] = verdict
        return current


def _awaited_link(verdict: Verdict) -> str | None:
    waiting = verdict.enriched.article.outcome is Outcome.PENDING and not verdict.post.deleted
    return verdict.post.link if waiting else None


def isolating(
    work: Callable[[Sequence[Record]], object], records: Sequence[Record]
) -> list[tuple[Record, BadRecordError]]:
    """Do `work` on all the records that allow it, halving a failed batch to find the rest."""
    try:
        work(records)
    except BadRecordError as error:
        if len(records) == 1:
            return [(records[0], error)]
        middle = len(records) // 2
        return isolating(work, records[:middle]) + isolating(work, records[middle:])
    return []
