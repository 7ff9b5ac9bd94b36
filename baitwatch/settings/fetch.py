"""How articles are fetched."""

from baitwatch.settings.section import Section


class FetchSettings(Section):
    allow_hosts: list[str] = []
    host_interval_seconds: float = 5
