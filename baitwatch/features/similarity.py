"""How much of a headline's subject a body shares."""

from collections import Counter
from collections.abc import Sequence
from math import sqrt

from baitwatch.language.tokens import stem_counts, stems

# News states its subject early, and the cost grows with every character read.
BODY_CHARS = 3_000


def similarities(
    headlines: Sequence[str | None], body: str | None, lang: str | None
) -> list[float | None]:
    """Each headline's cosine to the body, over stems, from 0 to 1; None if either has no words."""
    if not body:
        return [None] * len(headlines)
    subjects = [set(stems(headline or "", lang)) for headline in headlines]
    counts, length = stem_counts(body[:BODY_CHARS], lang, set[str]().union(*subjects))
    return [_cosine(subject, counts, length) for subject in subjects]


def _cosine(headline: set[str], body: Counter[str], length: int) -> float | None:
    if not headline or not length:
        return None
    # A stem weighs the root of its count, so the body's norm is the root of its length.
    shared = sum([sqrt(body[stem]) for stem in sorted(body.keys() & headline)])
    return min(shared / sqrt(len(headline) * length), 1.0)
