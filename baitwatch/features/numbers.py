"""How a value that may be unknown becomes a feature."""

from collections.abc import Mapping

from baitwatch.records import Features


def as_features(values: Mapping[str, float | None]) -> Features:
    return {name: None if value is None else float(value) for name, value in values.items()}


def length(text: str | None) -> int | None:
    return None if text is None else len(text)
