"""Kafka topics, security and worker settings."""

from baitwatch.settings.section import Section


class BrokerSettings(Section):
    pass
