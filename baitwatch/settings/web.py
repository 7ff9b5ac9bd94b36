"""Where the page listens, and who may open it."""

import re
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import quote

from pydantic import AfterValidator, Field, SecretStr

from baitwatch.settings.section import Section

# Nothing slows down guessing, so the length has to.
MIN_TOKEN_CHARS = 16
_HOST = r"[a-z0-9_.-]+"
_IPV6 = r"[0-9a-f.]*:[0-9a-f.]*:[0-9a-f:.]*"


def _host(host: str) -> str:
    host = host.strip().strip("[]").lower()
    if not re.fullmatch(f"{_HOST}|{_IPV6}", host):
        raise ValueError('give an address or a name with no scheme or port, such as "127.0.0.1"')
    return host


def _token(token: SecretStr) -> SecretStr:
    if not re.fullmatch(f"[!-~]{{{MIN_TOKEN_CHARS},500}}", token.get_secret_value()):
        raise ValueError(
            f"use {MIN_TOKEN_CHARS} to 500 random ASCII characters with no spaces, "
            "such as the output of `openssl rand -hex 24`"
        )
    return token


def _origin(url: str) -> str:
    url = url.strip().rstrip("/").lower()
    if not re.fullmatch(rf"https?://(?:{_HOST}|\[{_IPV6}\])(?::\d{{1,5}})?", url):
        raise ValueError('give a scheme and a host with no path, such as "https://bait.example"')
    return url


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def post_path(platform: str, post_id: str) -> str:
    # In a path, proxies and browsers would rewrite the slashes and dots that ids can hold.
    return f"/posts/{platform}?id={quote(post_id, safe='')}"


class WebSettings(Section):
    host: Annotated[str, AfterValidator(_host)] = "127.0.0.1"
    port: int = Field(default=8350, ge=0, le=65_535)  # 0 picks a free one.
    token: Annotated[SecretStr, AfterValidator(_token)] | None = None
    public_url: Annotated[str, AfterValidator(_origin)] | None = None

    @property
    def url(self) -> str:
        """The address that people open."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return self.public_url or f"http://{f'[{host}]' if ':' in host else host}:{self.port}"

    def post_url(self, platform: str, post_id: str) -> str:
        return self.url + post_path(platform, post_id)
