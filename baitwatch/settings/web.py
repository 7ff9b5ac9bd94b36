"""Where the page listens, and who may open it."""

from baitwatch.settings.section import Section


class WebSettings(Section):
    host: str = "127.0.0.1"
    port: int = 8350
