"""A page as a reader sees it: paragraphs of text, inside nested boxes."""

import re
from enum import IntEnum
from functools import lru_cache

from msgspec import Struct
from selectolax.lexbor import LexborNode

MAX_DEPTH = 400  # Each level takes two of Python's 1,000 stack frames.


def _words(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SKIPPED_TAGS = _words(
    """-comment audio button canvas dialog embed figcaption footer iframe img input label link
    math meta nav noscript object picture rp rt script select style svg template textarea title
    video"""
)
_BOX_TAGS = _words(
    """address article aside blockquote body center dd details div dl dt fieldset figure
    form h1 h2 h3 h4 h5 h6 header hgroup hr li main menu ol p pre section summary table tbody td
    tfoot th thead tr ul"""
)
_CELL_TAGS = _words("td th")
_MENU_TAGS = _words("ul ol li")
_ASIDE_TAGS = frozenset({"aside", "figure", "form", "header", "menu", "address"})
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Class names that describe the story's subject or the page's state, not the element.
_NOT_A_ROLE = re.compile(r"(?:tag|category|has|with|no|is|format|topic|single|js-no)[-_]|.*[:\[]")
_COMMENT_WORDS = _words(
    "comment comments commentlist comentario comentarios disqus talkback replies respond"
)
_MENU_WORDS = _words("breadcrumb breadcrumbs dropdown menu nav navbar navigation social submenu")
_ASIDE_WORDS = _words(
    """ad ads adv advert advertisement advertising author authors banner bio
    byline caption carousel consent cookie cookies copyright credit credits cta date dateline
    disclaimer disclosure donate donation gallery gdpr login masthead meta metadata
    modal more newsletter newsletters outbrain overlay pagination player
    popular popup print privacy promo promos promotion rail recirc recirculation recommend
    recommendation recommendations recommended related share shares sharing sidebar signup
    sponsor sponsored subscribe subscription taboola tags teaser ticker timestamp
    toolbar tools tooltip trending widget"""
)
_ASIDE_STEMS = re.compile("related|newsletter|share|sidebar|caption|advert|byline|relacion")
_STORY_WORDS = frozenset({"article", "story", "entry", "post", "news", "nota", "noticia"})
_TEXT_WORDS = frozenset({"body", "content", "text", "cuerpo", "texto"})
_UNSEEN_NAMES = frozenset({"sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text"})
_ROLE_ATTRIBUTES = _words("hidden id itemprop role style")  # Besides the class.
_HIDING_STYLE = re.compile(r"display\s*:\s*none")


class TooDeepError(Exception):
    pass


class Role(IntEnum):
    """What an element's markup says of it. Where names disagree, the highest stands."""

    PLAIN = 0
    ASIDE = 1
    FOOTER = 2
    MENU = 3  # An aside, unless it is a list: those of menus and footers are not read at all.
    STORY = 4
    COMMENTS = 5
    UNSEEN = 6


_ARIA_ROLES: dict[str | None, Role] = {
    **dict.fromkeys(
        _words("alertdialog banner complementary dialog navigation search"), Role.ASIDE
    ),
    "contentinfo": Role.FOOTER,
}
# Looking a member up on its enum costs more than the rest of an element's checks.
_PLAIN, _ASIDE, _MENU, _UNSEEN = Role.PLAIN, Role.ASIDE, Role.MENU, Role.UNSEEN
_UNREAD_LISTS = (Role.MENU, Role.FOOTER)


class Box(Struct, eq=False, gc=False):
    """A block element. It holds the page's paragraphs from `start` up to `end`."""

    parent: "Box | None"
    tag: str
    names: str
    role: Role
    start: int
    end: int = 0


class Paragraph(Struct, eq=False, gc=False):
    box: Box
    text: str
    link_chars: int


class _Reader:
    __slots__ = ("link_chars", "paragraphs", "pieces")

    def __init__(self) -> None:
        self.paragraphs: list[Paragraph] = []
        self.pieces: list[str] = []
        self.link_chars = 0

    def read(self, node: LexborNode | None, box: Box, in_link: bool, depth: int) -> None:
        """A node and its later siblings."""
        if depth > MAX_DEPTH:
            raise TooDeepError
        pieces = self.pieces
        while node is not None:
            if (text := node.text_content) is not None:
                if pieces or not text.isspace():
                    pieces.append(text)
                    if in_link:
                        self.link_chars += len(text.strip())
            elif (tag := node.tag) in _SKIPPED_TAGS or tag is None:
                pass
            elif (child := node.first_child) is not None:
                self.read_element(node, tag, child, box, in_link, depth + 1)
            elif pieces and (tag == "br" or tag in _BOX_TAGS):
                self.end_paragraph(box)
            node = node.next

    def read_element(
        self, node: LexborNode, tag: str, child: LexborNode, box: Box, in_link: bool, depth: int
    ) -> None:
        attributes = node.attributes
        names = attributes.get("class") or ""
        role = _PLAIN
        if attributes and tag != "tr":
            role = _role_by_names(names)
            if not _ROLE_ATTRIBUTES.isdisjoint(attributes):
                role = _role(attributes, role)
        if role is _UNSEEN or (tag in _MENU_TAGS and role in _UNREAD_LISTS):
            return
        if tag in _CELL_TAGS and not node.css_first("p, div, br"):
            # The cells of a row of data read as one line.
            self.read(child, box, in_link, depth)
            self.pieces.append(" ")
        elif tag in _BOX_TAGS or (role is not _PLAIN and not self.pieces and box.tag != "p"):
            if role is _MENU or (role is _PLAIN and tag in _ASIDE_TAGS):
                role = _ASIDE
            if self.pieces:
                self.end_paragraph(box)
            inner = Box(box, tag, names, role, len(self.paragraphs))
            self.read(child, inner, in_link or tag == "a", depth)
            if self.pieces:
                self.end_paragraph(inner)
            inner.end = len(self.paragraphs)
        else:
            self.read(child, box, in_link or (tag == "a" and "href" in attributes), depth)

    def end_paragraph(self, box: Box) -> None:
        if text := one_line("".join(self.pieces)):
            link_chars = self.link_chars if self.link_chars < len(text) else len(text)
            self.paragraphs.append(Paragraph(box, text, link_chars))
        self.pieces.clear()
        self.link_chars = 0


def one_line(text: str) -> str:
    text = text.strip()
    # Of all white space, only the plain space is printable. Most text needs no splitting.
    return text if text.isprintable() and "  " not in text else " ".join(text.split())


def read_paragraphs(body: LexborNode) -> list[Paragraph]:
    reader = _Reader()
    page = Box(None, "body", "", Role.PLAIN, 0)
    reader.read(body.first_child, page, False, 0)
    reader.end_paragraph(page)
    page.end = len(reader.paragraphs)
    return reader.paragraphs


def _role(attributes: dict[str, str | None], by_class: Role) -> Role:
    if attributes.get("itemprop") == "articleBody":
        return Role.STORY
    role = max(by_class, _role_by_names(attributes["id"])) if "id" in attributes else by_class
    if role is not _PLAIN:
        return role
    if "role" in attributes and attributes["role"] in _ARIA_ROLES:
        return _ARIA_ROLES[attributes["role"]]
    if "hidden" in attributes or (
        "style" in attributes and _HIDING_STYLE.search(attributes["style"] or "")
    ):
        return _ASIDE
    return role


@lru_cache(maxsize=2**15)
def _role_by_names(names: str | None) -> Role:
    return max(map(_role_by_name, (names or "").split()), default=_PLAIN)


@lru_cache(maxsize=2**15)
def _role_by_name(name: str) -> Role:
    if name in _UNSEEN_NAMES:
        return Role.UNSEEN
    if _NOT_A_ROLE.match(name):
        return Role.PLAIN
    words = set(map(str.lower, _NAME_WORD.findall(name)))
    if words & _COMMENT_WORDS:
        return Role.COMMENTS
    if words & _MENU_WORDS:
        return Role.MENU
    if "footer" in name.lower() or "colophon" in words:
        return Role.FOOTER
    if words & _ASIDE_WORDS or _ASIDE_STEMS.search(name):
        return Role.ASIDE
    if words & _STORY_WORDS and words & _TEXT_WORDS and len(words) <= 3:
        return Role.STORY
    return Role.PLAIN
