"""Which of a page's paragraphs are the story.

The box richest in prose is its core. The story is the box around that core which adds the most
text of the same kind, less the boxes inside it that are marked as something else.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from baitwatch.enrich.layout import Box, Paragraph, Role
from baitwatch.enrich.metadata import Metadata

PROSE_CHARS = 60
HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})

# What a box's prose counts for, when it lies inside a box of each role.
_TRUST = {Role.PLAIN: 1.0, Role.STORY: 1.0, Role.ASIDE: 0.35, Role.COMMENTS: 0.05}
_TEXT_TAGS = HEADINGS | {"p", "li", "ul", "ol", "blockquote", "pre", "tr", "tbody", "dd", "dl"}
_SENTENCE_END = re.compile(r"""[.!?…:؟。！？।]['"”’»)\]」]*$""")


def story_paragraphs(paragraphs: list[Paragraph], metadata: Metadata) -> list[Paragraph]:
    core = _core(paragraphs)
    if core is None:
        return []
    spine = list(_ancestry(core))
    side_boxes = _SideBoxes(spine)
    story = _widest_story(paragraphs, spine, side_boxes)
    kept = [
        paragraph
        for paragraph in paragraphs[story.start : story.end]
        if not side_boxes.hold(paragraph.box) and not _is_link(paragraph)
    ]
    return _trim(kept)


def prose_chars(paragraph: Paragraph) -> int:
    length = len(paragraph.text)
    if paragraph.box.tag in HEADINGS or paragraph.link_chars * 2 > length:
        return 0
    if length < PROSE_CHARS and not _SENTENCE_END.search(paragraph.text[-6:]):
        return 0
    return length - paragraph.link_chars


def _is_link(paragraph: Paragraph) -> bool:
    share = paragraph.link_chars / len(paragraph.text)
    return share > 0.6 and not (
        share < 0.95 and paragraph.text.endswith(".") and paragraph.box.tag == "p"
    )


def _ancestry(box: Box | None) -> Iterator[Box]:
    while box:
        yield box
        box = box.parent


def _core(paragraphs: list[Paragraph]) -> Box | None:
    prose: defaultdict[Box, float] = defaultdict(float)
    for paragraph in paragraphs:
        if chars := prose_chars(paragraph):
            prose[_holder(paragraph.box)] += chars
    return max(prose, key=lambda box: prose[box] * _trust(box, len(paragraphs)), default=None)


def _holder(box: Box) -> Box:
    """The nearest box that lays paragraphs out, as opposed to wrapping a single one."""
    while (
        box.parent
        and box.role in (Role.PLAIN,)
        and (box.tag in _TEXT_TAGS or box.end - box.start == 1)
    ):
        box = box.parent
    return box


def _trust(box: Box, page_size: int) -> float:
    trust = 1.0
    marked = False
    for outer in _ancestry(box):
        marked = marked or outer.role is Role.STORY or outer.tag in ("article", "main")
        if (outer.end - outer.start) < 0.7 * page_size or outer.role is Role.COMMENTS:
            trust = min(trust, _TRUST[outer.role])
    return trust * (2 if marked else 1)


class _SideBoxes:
    """Tells whether a box lies in one that is marked as no part of the story."""

    def __init__(self, spine: list[Box]) -> None:
        self._known = dict.fromkeys(spine, False)
        self._spine_names = {box.names for box in spine if box.names}

    def hold(self, box: Box) -> bool:
        known = self._known.get(box)
        if known is None:
            assert box.parent  # The page itself is on the spine.
            marked = box.role in (Role.ASIDE, Role.COMMENTS) and box.names not in self._spine_names
            known = self._known[box] = marked or self.hold(box.parent)
        return known


def _look(paragraph: Paragraph) -> tuple[str, ...]:
    """Paragraphs of one story are set alike, however many boxes the story is cut into."""
    box = paragraph.box
    parent = box.parent or box
    return box.tag, box.names, parent.tag, parent.names


def _widest_story(paragraphs: list[Paragraph], spine: list[Box], side_boxes: _SideBoxes) -> Box:
    story = inner = spine[0]
    looks: Counter[tuple[str, ...]] = Counter()
    for paragraph in paragraphs[story.start : story.end]:
        looks[_look(paragraph)] += prose_chars(paragraph)
    usual_look = max(looks, key=looks.__getitem__)
    size = looks.total()
    gain = 0.0
    for outer in spine[1:]:
        added = paragraphs[outer.start : inner.start] + paragraphs[inner.end : outer.end]
        for paragraph in added:
            if side_boxes.hold(paragraph.box):
                continue
            chars = prose_chars(paragraph)
            if not chars:
                gain -= 10 + paragraph.link_chars
            elif _look(paragraph) == usual_look:
                gain += chars
            else:
                gain += chars * 0.3
        if gain > 0.1 * size:
            story, size, gain = outer, size + int(gain), 0.0
        if inner.tag == "article" and inner is not outer:
            break
        inner = outer
    return story


def _trim(paragraphs: list[Paragraph]) -> list[Paragraph]:
    """Drop the labels, dates and headings that come before the first sentence or after the last."""
    prose = [
        index
        for index, paragraph in enumerate(paragraphs)
        if prose_chars(paragraph) or paragraph.box.tag in ("li", "tr")
    ]
    return paragraphs[prose[0] : prose[-1] + 1] if prose else []
