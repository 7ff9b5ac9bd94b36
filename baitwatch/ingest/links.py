"""One spelling for each article's address, so that its posts share a fetch and a story."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote, urljoin, urlsplit

from baitwatch.records import MAX_LINK_CHARS

_DEFAULT_PORTS = {"http": 80, "https": 443}
# Parameters that count a visit and never choose the page.
_TRACKER = re.compile(
    r"(utm_\w+|at_(medium|campaign|campaign_type|custom\d|link_\w+|format|ptr_name|bbc_team)"
    r"|ns_(mchannel|source|campaign|linkname|fee)|mc_[ce]id|(fb|g|d|ms|y|tw)clid|[gw]braid"
    r"|igshid|ocid|cmpid|smid|smtyp|xtor|ref_src|ref_url|__twitter_impression|_ga)(=|$)"
    # In lower case or with a number, this one often names a company or a competition.
    r"|(?-i:CMP)=\D",
    re.IGNORECASE,
)
# A fragment that is a path, by which a site that runs in the browser chooses the page.
_ROUTE = re.compile(r"(!|[\w-]*/)/?[\w%].*")
_HOST = re.compile(r"[a-z0-9_.-]+|[0-9a-f:.]+")
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_KEPT_AS_IS = "%/:@!$&'()*+,;=?[]"
_ADDRESS_IN_TEXT = re.compile(r"https?://[^\s<>\"]+", re.IGNORECASE)
_PLATFORM_PAGE = re.compile(r"https?://([\w-]+\.)*(twitter\.com|x\.com|twimg\.com|bsky\.app)/")


# A post's link is asked for several times between its cell and its identity.
@lru_cache(2048)
def canonical_link(url: str) -> str | None:
    """An ASCII address without trackers, anchor or login. None if it is no web address."""
    url = url.strip()
    if len(url) > 2 * MAX_LINK_CHARS:
        return None
    try:
        parts = urlsplit("https://" + url if url[:4].lower() == "www." else url)
        host, port = parts.hostname or "", parts.port
        if not host.isascii():
            import idna

            host = idna.encode(host, uts46=True).decode()
        page = _without_trackers(_escaped(f"{parts.path or '/'}?{parts.query}"))
        if _ROUTE.fullmatch(route := _escaped(parts.fragment)):
            page += f"#{_without_trackers(route)}"
    except ValueError:
        return None
    host = host.rstrip(".")
    if parts.scheme not in _DEFAULT_PORTS or not _HOST.fullmatch(host):
        return None
    if ":" in host:
        host = f"[{host}]"
    if port not in (None, _DEFAULT_PORTS[parts.scheme]):
        host = f"{host}:{port}"
    link = f"{parts.scheme}://{host}{page}"
    return link if len(link) <= MAX_LINK_CHARS else None


def linked_address(base: str, written: str) -> str | None:
    """The canonical form of a link that the document at `base` holds."""
    try:
        return canonical_link(urljoin(base, written.strip()))
    except ValueError:
        return None


def site_of(url: str) -> str:
    """Its host, less a first part that only names a service of the site."""
    host = urlsplit(canonical_link(url) or "").hostname or ""
    return host.removeprefix("www.").removeprefix("feeds.").removeprefix("rss.")


def same_site(one: str, other: str) -> bool:
    shorter, longer = sorted((site_of(one), site_of(other)), key=len)
    return bool(shorter) and f".{longer}".endswith(f".{shorter}")


def is_platform_page(link: str) -> bool:
    """Whether a canonical link leads to a post or a picture on X or Bluesky, not to an article."""
    return _PLATFORM_PAGE.match(link) is not None


def article_links(urls: Iterable[object]) -> list[str]:
    """The distinct addresses among `urls` that may be articles, canonical and in order."""
    links = (canonical_link(url) for url in urls if isinstance(url, str))
    return list(dict.fromkeys(link for link in links if link and not is_platform_page(link)))


def urls_in(text: str) -> list[str]:
    """Addresses written out in a text. One that ends in an ellipsis was cut, and leads nowhere."""
    if "://" not in text:
        return []
    found = (url for url in _ADDRESS_IN_TEXT.findall(text) if not url.endswith(("…", "...")))
    return [url.rstrip(".,;:!?'’”»،؟" + ("" if "(" in url else ")")) for url in found]


def _without_trackers(page: str) -> str:
    path, _, query = page.partition("?")
    kept = "&".join(pair for pair in query.split("&") if pair and not _TRACKER.match(pair))
    return f"{path}?{kept}" if kept else path


def _escaped(part: str) -> str:
    return _ESCAPE.sub(lambda escape: escape[0].upper(), quote(part, safe=_KEPT_AS_IS))
