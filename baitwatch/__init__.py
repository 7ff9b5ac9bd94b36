"""Baitwatch labels news posts clickbait or legitimate."""

import os

__version__ = "0.1.0"

# Both libraries report usage to their makers unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
