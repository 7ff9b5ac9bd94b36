"""Where health and metrics are served, and how logs are written."""

from typing import Literal

from pydantic import Field

from baitwatch.settings.section import Section


class MonitoringSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(default=9350, ge=0, le=65_000)  # The first one tried; 0 takes any free port.
    log_format: Literal["auto", "json", "plain"] = "auto"  # auto: plain on a terminal.
