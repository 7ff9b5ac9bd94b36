"""Passes records to a statement as one JSON parameter."""

import msgspec


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
