"""Turns the outlets in the settings into the sources to follow."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from requests import Session

from baitwatch.ingest.bluesky.jetstream import JetstreamSource
from baitwatch.ingest.bluesky.polling import BlueskySource
from baitwatch.ingest.bluesky.profiles import Profiles
from baitwatch.ingest.feeds.polling import FeedSource, feed_name
from baitwatch.ingest.http import BoundedAdapter, open_session
from baitwatch.ingest.ledger import Ledger
from baitwatch.ingest.mastodon.polling import MastodonSource
from baitwatch.ingest.source import RECONNECT_S, Lane, Source
from baitwatch.ingest.x.budget import Budget
from baitwatch.ingest.x.polling import SearchSource, TimelineSource
from baitwatch.ingest.x.stream import StreamSource
from baitwatch.settings import Settings
from baitwatch.settings.sources import Outlet

# Mastodon allows 300 calls in 5 minutes, and a poll makes about three.
MASTODON_SPACING_S = 3.5
# Keeps the first polls after a start from arriving all at once.
API_SPACING_S = 0.1
# X asks that a refused stream wait 5 seconds at first.
X_RECONNECT_S = 5.0


def build_sources(settings: Settings, ledger: Ledger) -> list[Source[Any]]:
    """A source that an outlet lists twice is followed once."""
    sources = (
        *_feeds(settings),
        *_mastodon(settings, ledger),
        *_bluesky(settings, ledger),
        *_x(settings, ledger),
    )
    return list({source.name: source for source in sources}.values())


def _feeds(settings: Settings) -> Iterator[Source[Any]]:
    for outlet in settings.outlets:
        for url in outlet.feeds:
            yield FeedSource(
                name=feed_name(url),
                outlet=outlet.name,
                poll_seconds=_interval(settings, outlet),
                lane=Lane(f"site {urlsplit(url).hostname}", settings.fetch.host_interval_seconds),
                url=url,
                session=_session(settings),
            )


def _mastodon(settings: Settings, ledger: Ledger) -> Iterator[Source[Any]]:
    for outlet in settings.outlets:
        for handle in outlet.mastodon:
            base_url = settings.sources.mastodon.base_url or f"https://{handle.partition('@')[2]}"
            yield MastodonSource(
                name=f"mastodon:{handle}",
                outlet=outlet.name,
                poll_seconds=_interval(settings, outlet),
                lane=_lane(settings, f"mastodon {base_url}", MASTODON_SPACING_S),
                handle=handle,
                base_url=base_url,
                ledger=ledger,
                session=_session(settings),
            )


def _bluesky(settings: Settings, ledger: Ledger) -> Iterator[Source[Any]]:
    bluesky, session = settings.sources.bluesky, _session(settings)
    listed = {actor: outlet for outlet in settings.outlets for actor in outlet.bluesky}
    profiles = Profiles(list(listed), bluesky.base_url, session)
    accounts = [
        BlueskySource(
            name=f"bluesky:{actor}",
            outlet=outlet.name,
            poll_seconds=_interval(settings, outlet),
            lane=_lane(settings, "bluesky", API_SPACING_S),
            actor=actor,
            base_url=bluesky.base_url,
            session=session,
            profiles=profiles,
        )
        for actor, outlet in listed.items()
    ]
    yield from accounts
    if accounts and bluesky.jetstream:
        yield JetstreamSource(
            name="bluesky-jetstream",
            outlet=None,
            poll_seconds=RECONNECT_S,
            lane=Lane("jetstream", 0),
            url=bluesky.jetstream_url,
            accounts=accounts,
            ledger=ledger,
            timeout_s=settings.sources.timeout_seconds,
            silence_s=settings.sources.silence_seconds,
        )


def _x(settings: Settings, ledger: Ledger) -> Iterator[Source[Any]]:
    x = settings.sources.x
    outlets = [outlet for outlet in settings.outlets if outlet.x or outlet.x_search]
    budget = Budget(x, {outlet.name for outlet in outlets}, ledger)
    timelines = []
    for outlet in outlets:
        shared: dict[str, Any] = {
            "outlet": outlet.name,
            "poll_seconds": _interval(settings, outlet),
            "settings": x,
            "timeout_s": settings.sources.timeout_seconds,
            "budget": budget,
        }
        # X limits each endpoint by itself.
        for handle in outlet.x:
            lane = _lane(settings, "x timelines", API_SPACING_S)
            timelines.append(TimelineSource(name=f"x:{handle}", handle=handle, lane=lane, **shared))
        for query in outlet.x_search:
            lane = _lane(settings, "x search", API_SPACING_S)
            yield SearchSource(name=f"x-search:{query}", query=query, lane=lane, **shared)
    yield from timelines
    if timelines and x.stream:
        yield StreamSource(
            name="x-stream",
            outlet=None,
            poll_seconds=min(X_RECONNECT_S, settings.sources.poll_seconds),
            lane=Lane("x stream", 0),
            timelines=timelines,
            settings=x,
            silence_s=settings.sources.silence_seconds,
            budget=budget,
            ledger=ledger,
        )


def _interval(settings: Settings, outlet: Outlet) -> float:
    return outlet.poll_seconds or settings.sources.poll_seconds


def _lane(settings: Settings, name: str, spacing_s: float) -> Lane:
    """Turning the pacing of sites down turns it down for the platforms too."""
    return Lane(name, min(spacing_s, settings.fetch.host_interval_seconds))


def _session(settings: Settings) -> Session:
    timeout_s = settings.sources.timeout_seconds
    return open_session(BoundedAdapter(timeout_s, allow_hosts=settings.fetch.allow_hosts))
