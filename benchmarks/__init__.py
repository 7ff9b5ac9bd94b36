"""Measurements of speed and quality. Run each as `python -m benchmarks.NAME`."""

import baitwatch  # noqa: F401  Turns the libraries' telemetry off for the baselines too.
