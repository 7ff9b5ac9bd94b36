"""The commented settings file that `init` writes. Each package gives its own part."""

import os
from importlib.resources import files
from pathlib import Path

# Keys outside any table must come first, and they are in the first part.
_PACKAGES = ("baitwatch.settings", "baitwatch.ingest", "baitwatch.alerts")


def write_starter(path: Path) -> None:
    parts = [(files(package) / "starter.toml").read_bytes() for package in _PACKAGES]
    # Tokens and webhook secrets will be typed into it, so only its owner may read it.
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with os.fdopen(descriptor, "wb") as file:
        file.write(b"\n".join(parts))
