"""The words and links in the HTML of a status, a profile or a feed's entry."""

import html
import re
from contextlib import suppress
from typing import NamedTuple

from baitwatch.errors import BadRecordError

MAX_MARKUP_CHARS = 100_000
MAX_TAGS = 2_000
_BLOCKS = frozenset(("p", "br", "li", "div", "blockquote", "h1", "h2", "h3", "h4"))


class Markup(NamedTuple):
    text: str
    links: list[str]  # Without mentions and hashtags.


def read_markup(markup: str) -> Markup:
    if "<" not in markup:
        # An entity with thousands of digits is a ValueError, which the parser below names.
        with suppress(ValueError):
            return Markup(html.unescape(markup).strip(), [])
    if len(markup) > MAX_MARKUP_CHARS or markup.count("<") > MAX_TAGS:
        raise BadRecordError(
            f"its HTML is past the limit of {MAX_MARKUP_CHARS:,} characters or {MAX_TAGS:,} tags"
        )
    from bs4 import BeautifulSoup, ParserRejectedMarkup, Tag

    try:
        # The wrapper keeps a text that resembles a file name or XML from drawing a warning.
        soup = BeautifulSoup(f"<div>{markup}</div>", "html.parser")
    except (ParserRejectedMarkup, ValueError):
        raise BadRecordError("its HTML cannot be parsed") from None
    links = []
    for tag in [each for each in soup.descendants if isinstance(each, Tag)]:
        if tag.name in _BLOCKS:
            tag.insert(0, "\n")
        elif tag.name == "a" and not tag.get_text().startswith(("@", "#")):
            links.append(str(tag.get("href", "")))
    return Markup(re.sub(r"\n{3,}", "\n\n", soup.get_text()).strip(), links)
