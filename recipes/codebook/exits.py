"""How sure each early exit must be. It is set by how often the exit would change a verdict."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from baitwatch.training.calibration import Floats


class Doubt(Struct, frozen=True):
    """A headline leaves at an exit with a logit above `high`, or below `low` and a clear form."""

    low: float
    high: float
    form_chance: float


class Tolerance(Struct, frozen=True):
    missed: float = 0.015  # The share of what the last layer flags that each exit may let go.
    wrongly_flagged: float = 0.002  # The same, of what it does not flag.
    flagging_layer: int = 4  # Lower exits know too little of the reasons to flag anything.
    form_chance: float = 0.65


def doubts_of(
    last: Floats, early: Floats, layers: Sequence[int], bait_share: float, tolerance: Tolerance
) -> list[Doubt]:
    """`last` [rows] and `early` [rows, exits] are logits of rows that were not learnt."""
    cut = np.quantile(last, 1 - bait_share)
    lows = np.quantile(early[last > cut], tolerance.missed, axis=0).clip(max=cut)
    highs = np.quantile(early[last <= cut], 1 - tolerance.wrongly_flagged, axis=0).clip(min=cut)
    highs[np.array(layers) < tolerance.flagging_layer] = np.inf
    return [
        Doubt(low, high, tolerance.form_chance)
        for low, high in zip(lows.tolist(), highs.tolist(), strict=True)
    ]
