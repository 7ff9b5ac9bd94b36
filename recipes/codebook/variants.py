"""Headlines joined from the clauses of others, for the teacher to judge.

A small network learns the few hard rows by heart. These show it the same cues in new company.
"""

import random
from collections.abc import Iterator, Sequence

from baitwatch.records import Form
from baitwatch.training.neural.variants import recombined
from recipes.codebook.codes import Headline

VARIANTS = "joined from other headlines"
# To each real headline of the language. Arabic has the fewest hard ones.
_SHARES = {"ar": 2.4, "he": 1.0, "es": 2.4, "en": 0.16, "ru": 0.15, "fr": 0.15, "hi": 0.6}
_WRITTEN_WEIGHT = 0.15


def variants_of(real: Sequence[Headline], written: Sequence[Headline]) -> Iterator[Headline]:
    for lang, share in _SHARES.items():
        own, ours = ([row for row in rows if row.lang == lang] for rows in (real, written))
        if count := int(share * len(own)):
            weights = [*map(_weight, own), *[_WRITTEN_WEIGHT] * len(ours)]
            texts = [row.text for row in random.Random(0).choices(own + ours, weights, k=count)]
            for text in recombined(texts, count, seed=0):
                yield Headline(text=text, lang=lang, source=VARIANTS)


def _weight(row: Headline) -> float:
    if row.reasons or (row.grade and row.grade.clickbait >= 3):
        return 5
    return 1 if row.form in (Form.EXPLAINER, Form.OTHER) or row.grade else 0.1
