"""The codebook's codes, and the numbers that a network learns from each."""

from hashlib import sha256

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from baitwatch.classify.graphs import FORMS, LOGIT, REASONS
from baitwatch.records import Form, Reason

REASON_CODES = dict(zip("TAEIF", Reason, strict=True))
FORM_CODES = dict(zip("-XON", Form, strict=True))
# The network's outputs are the model format's columns, and then the logit of an information gap.
GAP = FORMS.stop
OUTPUTS = GAP + 1
_TOSS_UP = 0.7  # How far a code that ends in "?" is believed.
_LESSER_REASON = 0.85
_TOP_GRADE = 9
_GRADES_SHARE = 0.6


class Grade(Struct, frozen=True):
    """A blind pass over a hard headline, which also says how clear a case it is."""

    code: str
    clickbait: int  # From 0, plainly legitimate, to 9, plainly clickbait.


class Headline(Struct, frozen=True, kw_only=True):
    text: str  # Its own words, as the classify stage is given them.
    lang: str
    source: str
    code: str = ""  # "-", "X", "O", "N", or reasons with the main one first. "" is uncoded.
    phrase: tuple[int, int] | None = None  # The characters that carry the main reason.
    gap: int | None = None  # People's label under their corpus's own definition.
    grade: Grade | None = None

    @property
    def reasons(self) -> list[Reason]:
        return [REASON_CODES[letter] for letter in self.code if letter in REASON_CODES]

    @property
    def form(self) -> Form | None:
        return FORM_CODES.get(self.code[:1])


def text_digest(text: str) -> str:
    """Names a headline in the data files, which cannot hold the outlets' own text."""
    return sha256(text.encode()).hexdigest()[:10]


def targets_of(headline: Headline) -> NDArray[np.float32]:
    """The chance that each output should give; NaN where the codes say nothing."""
    targets = _targets_of_code(headline)
    if not (grade := headline.grade):
        return targets
    second = _targets_of_code(replace(headline, code=grade.code))
    second[LOGIT] = grade.clickbait / _TOP_GRADE
    return blended(targets, second, _GRADES_SHARE)


def blended(
    first: NDArray[np.float32], second: NDArray[np.float32], seconds_share: float
) -> NDArray[np.float32]:
    """Where one of them is NaN, the other speaks alone."""
    blend = (first + np.float32(seconds_share) * (second - first)).clip(0, 1)
    return np.where(np.isnan(blend), np.fmax(first, second), blend)


def _targets_of_code(headline: Headline) -> NDArray[np.float32]:
    targets = np.full(OUTPUTS, np.nan, np.float32)
    belief = _TOSS_UP if "?" in headline.code else 1.0
    if reasons := headline.reasons:
        targets[LOGIT] = belief
        chances = dict.fromkeys(reasons, _LESSER_REASON) | {reasons[0]: 1.0}
        targets[REASONS] = [chances.get(reason, 0) for reason in Reason]
    elif headline.form:
        targets[LOGIT] = 1 - belief
        targets[FORMS] = [form is headline.form for form in Form]
    if headline.gap is not None:
        targets[GAP] = headline.gap
    return targets
