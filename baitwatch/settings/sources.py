"""The outlets to follow, and how to reach each platform."""

from baitwatch.settings.section import Section


class Outlet(Section):
    name: str
    feeds: list[str] = []


class SourceSettings(Section):
    pass
