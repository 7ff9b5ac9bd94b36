"""From a model's marks on tokens to the words of the headline that carry its reason."""

from math import inf
from typing import Any

import regex
from numpy.typing import NDArray
from tokenizers import Encoding

# Chinese, Japanese and Thai leave no space between words, so a phrase there ends with its token.
_LETTER = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー]]"
_REST_OF_WORD = regex.compile(rf"(?<={_LETTER})(?:['’]?{_LETTER})*", regex.V1)
_START_OF_WORD = regex.compile(rf"(?:{_LETTER}['’]?)*(?={_LETTER})", regex.V1 | regex.REVERSE)
_EDGES = " ,;:|-–—，、："


def marked_span(marks: NDArray[Any], tokens: Encoding) -> tuple[int, int]:
    """The characters of the run of the headline's tokens whose logits have the highest sum."""
    best, span = -inf, (0, 0)
    total, start = 0.0, 0
    for mark, (first, last), text in zip(
        marks.ravel()[: len(tokens)].tolist(), tokens.offsets, tokens.sequence_ids, strict=True
    ):
        if text != 0:  # A special token, or one of the article's.
            continue
        if total <= 0:
            total, start = 0.0, first
        total += mark
        if total > best:
            best, span = total, (start, last)
    return span


def phrase_at(headline: str, start: int, end: int) -> str | None:
    """These characters of the headline, widened to whole words."""
    if before := _START_OF_WORD.search(headline, endpos=start + 1):
        start = before.start() if before.end() == start else start
    if after := _REST_OF_WORD.match(headline, end):
        end = after.end()
    return headline[start:end].strip(_EDGES) or None
