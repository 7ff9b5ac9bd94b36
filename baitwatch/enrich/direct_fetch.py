"""Fetches a few links at once, with the loop's guards and pacing but without its database."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from time import monotonic

from msgspec.structs import replace

from baitwatch.enrich.extractors import Extractors
from baitwatch.enrich.turns import WORKING_ARTICLES
from baitwatch.enrich.visit import Visit, Visitor
from baitwatch.records import Article
from baitwatch.settings.fetch import FetchSettings
from baitwatch.storage.articles import host_of


def fetch_now(
    links: Sequence[str], settings: FetchSettings, extractors: Extractors
) -> list[Article]:
    """An article to each link, in order. Nothing is tried twice."""

    async def fetch_all() -> list[Article]:
        fetcher = _Fetcher(settings, extractors)
        try:
            return await asyncio.gather(*map(fetcher.fetch, links))
        finally:
            await fetcher.visitor.close()

    return asyncio.run(fetch_all())


class _Fetcher:
    def __init__(self, settings: FetchSettings, extractors: Extractors) -> None:
        self.visitor = Visitor(settings, extractors)
        self._paced = settings.host_interval_seconds > 0
        at_once = 1 if self._paced else settings.connections_per_host
        self._turns = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(at_once))
        self._working = asyncio.Semaphore(min(WORKING_ARTICLES, settings.connections))
        self._free_at = defaultdict[str, float](float)
        self._refusals: dict[str, Article] = {}

    async def fetch(self, link: str) -> Article:
        visit = Visit(link, 0)
        while visit.article is None:
            visit = await self._in_turn(visit.address, visit.redirects)
        return replace(visit.article, url=link, final_url=visit.address)

    async def _in_turn(self, address: str, redirects: int) -> Visit:
        host = host_of(address)
        async with self._turns[host]:
            # A user will not sit out a site's Retry-After, and the site must not be asked sooner.
            if host in self._refusals:
                return Visit(address, redirects, self._refusals[host])
            await asyncio.sleep(self._free_at[host] - monotonic())
            async with self._working:
                visit = await self.visitor.visit(address, redirects)
            self._free_at[host] = monotonic() + visit.rest_seconds
            if visit.retry_after and visit.article:
                self._refusals[host] = visit.article
        return visit
