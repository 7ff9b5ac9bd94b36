"""Turns logits into probabilities, and picks each language's thresholds.

A dev set of 200 rows would put a threshold almost anywhere. So each language is drawn towards
the fit of all languages, and its labels are blended with the calibrated scores.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit

from baitwatch.classify.manifest import ANY_LANGUAGE, AlertLevel, Calibration

Floats = NDArray[np.float64]

ALERT_PRECISION = 0.8
ALERT_PREVALENCE = 0.05
# With fewer rows of either class, a language uses the figures of all languages.
LEAST_CLASS_ROWS = 10
# At this many rows, a language's labels count as much as its calibrated scores.
_TRUSTED_ROWS = 1000
_LANGUAGE_PULL = 4.0
_OVERALL_PULL = 0.1
_LEAST_SLOPE = 0.01
_BLUR_LOGITS = 0.15
_LEAST_ALERT_RECALL = 0.02
_CANDIDATES = np.linspace(-4, 8, 481)


class Cutoffs(Struct, frozen=True):
    thresholds: dict[str, float]
    alert_levels: dict[str, AlertLevel]


def calibrate(
    logits: Floats, labels: Floats, langs: Sequence[str | None]
) -> dict[str, Calibration]:
    """Platt scaling for all languages together ("*"), and for each that has enough rows."""
    overall = _fit_line(logits, labels, Calibration(), _OVERALL_PULL)
    return {
        lang: _fit_line(logits[rows], labels[rows], overall, _LANGUAGE_PULL)
        for lang, rows in language_rows(labels, langs).items()
    } | {ANY_LANGUAGE: overall}


def choose_cutoffs(scores: Floats, labels: Floats, langs: Sequence[str | None]) -> Cutoffs:
    """From calibrated scores: the thresholds with the best F1, and those for alerts."""
    groups = language_rows(labels, langs)
    return Cutoffs(
        {lang: best_threshold(scores[rows], labels[rows]) for lang, rows in groups.items()},
        {lang: alert_level(scores[rows], labels[rows]) for lang, rows in groups.items()},
    )


def language_rows(labels: Floats, langs: Sequence[str | None]) -> dict[str, NDArray[np.bool_]]:
    groups = {ANY_LANGUAGE: np.ones(len(labels), bool)}
    for lang in sorted(set(filter(None, langs))):
        rows = np.array([other == lang for other in langs])
        if min(labels[rows].sum(), (1 - labels[rows]).sum()) >= LEAST_CLASS_ROWS:
            groups[lang] = rows
    return groups


def best_threshold(scores: Floats, labels: Floats) -> float:
    caught, false_alarms, bait, _ = _expected_counts(scores, labels)
    f1 = 2 * caught / (caught + false_alarms + bait)
    return round(float(expit(_CANDIDATES[f1.argmax()])), 3)


def alert_level(scores: Floats, labels: Floats) -> AlertLevel:
    """The lowest threshold that reaches ALERT_PRECISION, or the most precise if none does.

    Both the blended and the plain counts must reach it. The figures kept are the plain ones.
    """
    caught, false_alarms, bait, plain = _expected_counts(scores, labels)
    thresholds = expit(_CANDIDATES).round(4)
    recall, false_rate = (
        1 - np.searchsorted(np.sort(scores[labels == k]), thresholds) / max((labels == k).sum(), 1)
        for k in (1, 0)
    )
    seen = _precision(recall, false_rate)
    precision = np.minimum(seen, _precision(caught / bait, false_alarms / plain))
    precision[recall < _LEAST_ALERT_RECALL] = 0
    best = int(np.minimum(precision, ALERT_PRECISION).argmax())
    return AlertLevel(float(thresholds[best]), *(round(float(x[best]), 3) for x in (seen, recall)))


def _precision(recall: Floats, false_rate: Floats) -> Floats:
    caught = ALERT_PREVALENCE * recall
    return caught / np.maximum(caught + (1 - ALERT_PREVALENCE) * false_rate, 1e-12)


def _expected_counts(scores: Floats, labels: Floats) -> tuple[Floats, Floats, float, float]:
    """Hits and false alarms at each candidate threshold, and the totals of the two classes."""
    scores = scores.clip(1e-6, 1 - 1e-6)
    trust = len(labels) / (len(labels) + _TRUSTED_ROWS)
    bait = trust * labels + (1 - trust) * scores
    classes, logits = np.stack([bait, 1 - bait]), logit(scores)
    counts = np.array([classes @ expit((logits - cut) / _BLUR_LOGITS) for cut in _CANDIDATES])
    return counts[:, 0], counts[:, 1], float(bait.sum()), float((1 - bait).sum())


def _fit_line(logits: Floats, labels: Floats, prior: Calibration, pull: float) -> Calibration:
    # Platt's soft targets keep the slope finite when the classes do not overlap.
    bait, plain = labels.sum(), (1 - labels).sum()
    targets = np.where(labels == 1, (bait + 1) / (bait + 2), 1 / (plain + 2))
    start = np.array([prior.slope, prior.intercept])
    stiffness = pull / np.array([max(prior.slope, 1) ** 2, 1])

    def loss(line: Floats) -> tuple[float, Floats]:
        fitted = line[0] * logits + line[1]
        error, away = expit(fitted) - targets, line - start
        total = (np.logaddexp(0, fitted) - targets * fitted).sum() + stiffness @ away**2 / 2
        return total, np.array([error @ logits, error.sum()]) + stiffness * away

    slope, intercept = minimize(loss, start, jac=True, bounds=[(_LEAST_SLOPE, None), (None,) * 2]).x
    return Calibration(round(float(slope), 4), round(float(intercept), 4))
