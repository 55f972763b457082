"""How far one survival curve lies behind another."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from nca_props.records.boundary import Statistic
from nca_props.search.curve import Crossing, Curve

POWER = 0.9


@dataclass(frozen=True)
class Shift:
    """The evidence of one statistic."""

    not_behind: float
    """The posterior chance that the new curve is at least as good. A small one shows a loss."""
    not_ahead: float
    detectable: float
    """The inward move, in the axis's units, that trials like these would show nine times in ten."""


def shifts(old: Curve, new: Curve, alpha: float) -> dict[Statistic, Shift]:
    """The curves are fitted on the same levels. The area sees a shallow curve move, and the crossings a steep one."""
    levels = old.halfway.levels
    deviation = float(np.sqrt(old.area_variance + new.area_variance))
    gain = (new.area_mean - old.area_mean) / deviation
    detectable = deviation * (ndtri(POWER) - ndtri(alpha)) * np.ptp(levels)
    # A crossing has to move into another gap between levels to be seen at all.
    gap = abs(np.diff(levels)[np.clip(old.halfway.chances.argmax() - 1, 0, len(levels) - 2)])
    return {
        "halfway": _between(old.halfway, new.halfway, alpha, gap),
        "estimate": _between(old.claimed, new.claimed, alpha, gap),
        "area": Shift(float(ndtr(gain)), float(ndtr(-gain)), max(detectable, gap)),
    }


def _between(old: Crossing, new: Crossing, alpha: float, gap: float) -> Shift:
    distances = np.abs(old.levels - old.levels[0])
    distances = np.append(distances, 2 * distances[-1] - distances[-2])
    losses = np.subtract.outer(distances, distances).ravel()
    chances = np.outer(old.chances, new.chances).ravel()
    order = np.argsort(losses)
    least, most = losses[order][np.searchsorted(np.cumsum(chances[order]), [alpha, POWER])]
    return Shift(float(chances[losses <= 0].sum()), float(chances[losses >= 0].sum()), float(most - least + gap))
