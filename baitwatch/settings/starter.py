"""The commented settings file that `init` writes."""

import os
from pathlib import Path

STARTER = Path(__file__).with_name("starter.toml")


def write_starter(path: Path) -> None:
    # Tokens and webhook secrets will be typed into it, so only its owner may read it.
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with os.fdopen(descriptor, "wb") as file:
        file.write(STARTER.read_bytes())
