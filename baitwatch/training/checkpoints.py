"""Costly results kept on disk, named by what they were made from."""

import os
from hashlib import blake2b
from pathlib import Path
from typing import TypeVar

import msgspec

Kept = TypeVar("Kept")


def digest(sources: object) -> str:
    return blake2b(msgspec.json.encode(sources, order="sorted"), digest_size=10).hexdigest()


def keep(path: Path, result: object) -> None:
    """A stop at any moment leaves the whole file or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}.part")
    partial.write_bytes(msgspec.json.encode(result))
    partial.replace(path)


def read_kept(path: Path, kind: type[Kept]) -> Kept | None:
    """None when it must be made again."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
