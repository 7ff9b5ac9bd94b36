"""Turns a library that the base install lacks into one line that says how to get it."""

from collections.abc import Iterator
from contextlib import contextmanager

from baitwatch.errors import MissingExtraError


@contextmanager
def needs_extra(extra: str, user: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").startswith("baitwatch"):
            raise
        raise MissingExtraError(
            f"{user} needs {error.name}: in Baitwatch's folder, run pip install '.[{extra}]'"
        ) from None
