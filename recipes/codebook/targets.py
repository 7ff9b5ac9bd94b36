"""What each step of training asks of a network, and how often it shows each headline."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from baitwatch.classify.graphs import LOGIT
from baitwatch.records import Form
from baitwatch.training.calibration import Floats
from recipes.codebook.codes import GAP, Headline, targets_of
from recipes.codebook.fitting import Targets
from recipes.codebook.training_data import PAIRS, PEOPLES, SHOUTED, WRITTEN
from recipes.codebook.variants import VARIANTS

# Most news is plainly news, and teaches little.
_WORTH = {Form.NEWS: 0.4, Form.EXPLAINER: 0.8, Form.OTHER: 0.6, Form.NOT_NEWS: 0.8}
_INVENTED_WORTH = 0.7
# These hold so little clickbait that the language alone would pass for a sign of innocence.
_SCARCE = ("ar", "he")
_SCARCE_NEWS_WORTH = 0.2
_SCARCE_BAIT_WEIGHT = 2.0
_SURE_WORTH = 0.35  # Of a clickbait, graded or invented row that the small network has mastered.
_LEAST_WORTH = 0.1  # Of the plainest news. The early exits need some.
_INVENTED_FOR_TEACHER = 0.5


def peoples_targets(headlines: Sequence[Headline]) -> Targets:
    """People's labels come first. They turn the encoder from what is said to how it is said."""
    rows = [replace(row, code="", phrase=None) for row in headlines if row.source in PEOPLES]
    chances = np.stack([targets_of(row) for row in rows])
    chances[:, LOGIT] = chances[:, GAP]
    return Targets(rows, chances, np.ones(len(rows)))


def coded_targets(headlines: Sequence[Headline]) -> Targets:
    """The codes, with people's labels as a second task. The gap model needs it most in Spanish."""
    rows = [row for row in headlines if is_learnt(row)]
    chances = np.stack([targets_of(row) for row in rows])
    return Targets(rows, chances, np.array([_worth(row) for row in rows]))


def doubtful_targets(rows: Sequence[Headline], logits: Floats) -> Targets:
    """Each row is worth as much as the small network's `logits` are unsure or wrong."""
    chances = np.stack([targets_of(row) for row in rows])
    wrong = np.abs((logits > 0) - chances[:, LOGIT]) > 0.5
    doubt = np.where(wrong | list(map(_is_spanish_gap, rows)), 1, 1 / np.cosh(logits / 2))
    least = np.array([_least_worth(row) for row in rows])
    weights = [_SCARCE_BAIT_WEIGHT if _is_scarce_bait(row) else 1 for row in rows]
    return Targets(rows, chances, (least + (1 - least) * doubt) * weights)


def teachers_targets(targets: Targets) -> Targets:
    """The labelled rows. A large network soon masters the invented ones, so it sees few."""
    shares = [
        is_learnt(row) * (_INVENTED_FOR_TEACHER if is_invented(row) else 1)
        for row in targets.headlines
    ]
    return Targets(targets.headlines, targets.chances, targets.worth * shares)


def is_learnt(row: Headline) -> bool:
    """Whether it has a label that is learnt without a teacher."""
    return bool(row.code) or _is_spanish_gap(row)


def is_invented(row: Headline) -> bool:
    return row.source in (WRITTEN, PAIRS, SHOUTED, VARIANTS)


def _is_spanish_gap(row: Headline) -> bool:
    return row.lang == "es" and row.gap is not None


def _is_scarce_bait(row: Headline) -> bool:
    return bool(row.reasons) and row.lang in _SCARCE and not is_invented(row)


def _worth(row: Headline) -> float:
    if is_invented(row):
        return _INVENTED_WORTH
    if not row.form or "?" in row.code:
        return 1.0
    if row.form is Form.NEWS and row.lang in _SCARCE:
        return _SCARCE_NEWS_WORTH
    return _WORTH[row.form]


def _least_worth(row: Headline) -> float:
    if row.reasons or row.grade or is_invented(row):
        return _SURE_WORTH
    return _LEAST_WORTH if row.code else 0.0
