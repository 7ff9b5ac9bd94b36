"""Alert rules and where they deliver."""

from baitwatch.settings.section import Section


class AlertRule(Section):
    name: str
