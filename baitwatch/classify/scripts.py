"""Which writing systems a model can read."""

from collections.abc import Callable, Sequence

import regex

# Modifier and mathematical letters belong to no script of their own.
_LETTER = regex.compile(r"[\p{L}--\p{Script=Common}]", regex.V1)
_JUDGED_CHARS = 600


def reader_of(scripts: Sequence[str]) -> Callable[[str], bool]:
    """A test of whether at least half of a text's letters are in these scripts."""
    known = "".join(rf"\p{{Script={script}}}" for script in ("Common", *scripts))
    foreign_letter = regex.compile(rf"[\p{{L}}--[{known}]]", regex.V1)
    reads_latin = "Latin" in scripts

    def can_read(text: str) -> bool:
        if text.isascii():
            return reads_latin
        text = text[:_JUDGED_CHARS]
        foreign = len(foreign_letter.findall(text))
        return not foreign or 2 * foreign <= len(_LETTER.findall(text))

    return can_read
