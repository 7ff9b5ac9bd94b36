"""How sure each early exit must be. It is set by how often the exit would change a verdict.

No exit flags a headline. Only the last layer ranks clickbait well enough for alerts.
"""

import numpy as np
from msgspec import Struct

from baitwatch.training.calibration import Floats


class Tolerance(Struct, frozen=True):
    missed: float = 0.01  # The share of what the last layer flags that each exit may let go.
    form_chance: float = 0.7  # A headline leaves only with a form that is this likely.
    not_news_chance: float = 0.025  # Greetings and adverts are rare, and early exits miss them.


class Doubt(Struct, frozen=True):
    """A headline leaves at an exit with a logit below `low` and a clear form."""

    low: float
    tolerance: Tolerance


def doubts_of(last: Floats, early: Floats, bait_share: float, tolerance: Tolerance) -> list[Doubt]:
    """`last` [rows] and `early` [rows, exits] are logits of rows that were not learnt."""
    cut = np.quantile(last, 1 - bait_share)
    lows = np.quantile(early[last > cut], tolerance.missed, axis=0).clip(max=cut)
    return [Doubt(low, tolerance) for low in lows.tolist()]
