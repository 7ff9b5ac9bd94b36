"""Twelve invented outlets: their pages, and their posts of the past two weeks."""

import random
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from html import escape
from pathlib import Path

from baitwatch.records import Author, Kind, Platform, Post

DAYS = 14
# How often each language's first, second and third outlet picks the baited headline.
BAIT_CHANCES = (0.05, 0.3, 0.8)
CROSS_POST_CHANCE = 0.3
_PLATFORMS = (Platform.X, Platform.BLUESKY, Platform.MASTODON, Platform.FEED)


@dataclass(frozen=True)
class Story:
    path: str
    lang: str
    outlet: str
    headline: str
    paragraphs: list[str]

    @property
    def page(self) -> str:
        body = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in self.paragraphs)
        headline, outlet = escape(self.headline), escape(self.outlet)
        return (
            f'<!doctype html><html lang="{self.lang}"><meta charset="utf-8">'
            f'<title>{headline} | {outlet}</title><meta property="og:title" content="{headline}">'
            f'<nav><a href="/">{outlet}</a></nav><article><h1>{headline}</h1>{body}</article>'
        )


def invent_stories() -> Iterator[Story]:
    chance = random.Random(0)
    for file in sorted((Path(__file__).parent / "stories").glob("*.toml")):
        written = tomllib.loads(file.read_text(encoding="utf-8"))
        for place, outlet in enumerate(written["outlets"]):
            for number, (sober, baited, lead) in enumerate(written["stories"]):
                yield Story(
                    path=f"/{file.stem}-{place}/story-{number}",
                    lang=file.stem,
                    outlet=outlet,
                    headline=baited if chance.random() < BAIT_CHANCES[place] else sober,
                    paragraphs=[lead, *written["filler"]],
                )


def invent_posts(stories: list[Story], site: str, now: datetime) -> Iterator[Post]:
    chance = random.Random(0)
    for number, story in enumerate(stories):
        handle = f"demo-{story.path.split('/')[1]}"
        posted_at = now - timedelta(days=DAYS) * chance.random()
        for platform in chance.sample(_PLATFORMS, 1 + (chance.random() < CROSS_POST_CHANCE)):
            yield Post(
                platform=platform,
                post_id=f"demo-{number}",
                observed_at=now,
                posted_at=posted_at,
                kind=Kind.ORIGINAL,
                text=story.headline,
                lang=story.lang,
                outlet=story.outlet,
                author=Author(id=handle, handle=handle, name=story.outlet),
                link=site + story.path,
                link_count=1,
                like_count=chance.randrange(400),
                repost_count=chance.randrange(60),
            )
