"""From a page's bytes to its title and body, or to the reason why it has none."""

import html
import re
from codecs import BOM_UTF8, iterdecode
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace
from resiliparse.parse.encoding import bytes_to_str, detect_encoding, map_encoding_to_html5
from selectolax.lexbor import LexborHTMLParser

from baitwatch.enrich.extract.layout import Paragraph, TooDeepError, read_paragraphs
from baitwatch.enrich.extract.main_text import story_paragraphs
from baitwatch.enrich.extract.metadata import Metadata
from baitwatch.enrich.extract.walls import (
    MAX_NOTICE_CHARS,
    MAX_TEASER_CHARS,
    obstacle,
    teaser,
    without_small_print,
)
from baitwatch.records import MAX_BODY_CHARS, MAX_LINK_CHARS, Article, Outcome

# News pages have a few thousand. Each costs some hundreds of bytes of memory once parsed.
MAX_TAGS = 200_000
MAX_REFRESH_PAGE_CHARS = 10_000
# Most pieces of a page are ASCII, and decode twice as fast apart from those that are not.
_CHUNK_BYTES = 2**14

_BINARY = re.compile(rb"%PDF-|\x89PNG|\xff\xd8\xff|GIF8|PK\x03\x04|\x1f\x8b|RIFF|ID3")
_REFRESH = re.compile(r"""\s*\d(?:\.\d*)?\s*[;,]\s*url\s*=\s*['"]?([^'"]+)""", re.IGNORECASE)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class HtmlPage(Struct, frozen=True):
    content: bytes
    charset: str | None = None  # From the Content-Type header.


class Extracted(Struct, frozen=True):
    article: Article
    refresh_to: str | None = None  # Where the page sends a browser, in place of showing a story.


def extract(page: HtmlPage) -> Extracted:
    if _BINARY.match(page.content):
        return Extracted(Article(outcome=Outcome.NOT_HTML))
    if len(page.content) > len("<p>") * MAX_TAGS and page.content.count(b"<") > MAX_TAGS:
        return Extracted(Article(outcome=Outcome.TOO_LARGE))
    markup, chars = _as_utf8(page)
    document = LexborHTMLParser(markup, scripting=True)
    try:
        article = _read(document)
    except TooDeepError:
        return Extracted(Article(outcome=Outcome.TOO_LARGE))
    article = replace(article, canonical_url=_canonical_url(document))
    small = chars <= MAX_REFRESH_PAGE_CHARS and len(article.body or "") < MAX_NOTICE_CHARS
    return Extracted(article, _refresh_target(markup) if small else None)


def _as_utf8(page: HtmlPage) -> tuple[bytes, int]:
    """The page in the encoding that the parser reads, and its length in characters."""
    content = page.content.removeprefix(BOM_UTF8)
    chunks = (content[at : at + _CHUNK_BYTES] for at in range(0, len(content), _CHUNK_BYTES))
    try:
        # Text that is valid UTF-8 is UTF-8, whatever a saved page or a careless server declares.
        return content, sum(map(len, iterdecode(chunks, "utf-8")))
    except UnicodeDecodeError:
        markup = bytes_to_str(page.content, "utf-8", "replace", _legacy_encodings(page))
        return markup.encode(errors="ignore"), len(markup)


def _legacy_encodings(page: HtmlPage) -> Iterator[str]:
    if page.charset and (declared := map_encoding_to_html5(page.charset, fallback_utf8=False)):
        yield declared
    yield detect_encoding(page.content, from_html_meta=True)


def _read(document: LexborHTMLParser) -> Article:
    metadata = Metadata(document)
    page = read_paragraphs(document.body) if document.body else []
    story = _without_headline(story_paragraphs(page, metadata), metadata)
    title = metadata.headline(_joined(story))
    outcome = obstacle(page, story, metadata, title or "")
    shown = 0 if outcome else sum(len(paragraph.text) for paragraph in story)
    if outcome in (None, Outcome.NO_TEXT, Outcome.CONSENT_WALL) and shown < MAX_TEASER_CHARS:
        told = _schema_story(metadata)
        if sum(len(paragraph.text) for paragraph in told) > max(2 * shown, MAX_NOTICE_CHARS):
            story, outcome, title = told, None, metadata.headline(_joined(told))
    if outcome is Outcome.PAYWALLED:
        return Article(outcome=outcome, title=title, body=teaser(story))
    if outcome:
        # The title of a wall or an error page is not the story's.
        is_titled = outcome in (Outcome.NO_TEXT, Outcome.INDEX_PAGE)
        return Article(outcome=outcome, title=title if is_titled else None)
    body = _joined(without_small_print(story))[:MAX_BODY_CHARS]
    if body.count("\ufffd") * 10 > len(body):
        # The page is not in the encoding that it claims, nor in one that can be recognised.
        return Article(outcome=Outcome.NO_TEXT)
    return Article(outcome=Outcome.OK, title=title, body=body)


def _joined(story: list[Paragraph]) -> str:
    return "\n".join([paragraph.text for paragraph in story])


def _schema_story(metadata: Metadata) -> list[Paragraph]:
    """Pages that are drawn by scripts often carry their text for search engines."""
    text = _UNSTORABLE.sub("", metadata.schema_body[:MAX_BODY_CHARS])
    if not text or metadata.is_for_subscribers:
        return []
    body = LexborHTMLParser(html.unescape(text).replace("\n", "<br>")).body
    return _without_headline(read_paragraphs(body), metadata) if body else []


def _without_headline(story: list[Paragraph], metadata: Metadata) -> list[Paragraph]:
    """A body that held its headline would always look like it."""
    return [paragraph for paragraph in story if not metadata.is_headline(paragraph.text)]


def _canonical_url(document: LexborHTMLParser) -> str | None:
    tag = document.css_first('link[rel="canonical" i]')
    written = (tag.attributes.get("href") or "").strip() if tag else ""
    return written if 0 < len(written) <= MAX_LINK_CHARS else None


def _refresh_target(markup: bytes) -> str | None:
    # Parsed as without scripts, since shorteners put the tag inside <noscript>.
    tag = LexborHTMLParser(markup).css_first('meta[http-equiv="refresh" i]')
    match = tag and _REFRESH.match(tag.attributes.get("content") or "")
    return match[1].strip() if match else None
