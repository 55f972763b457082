"""The reference for a model with no target: what it grows, if that is a picture, levels off and is repeatable."""

import math
from collections.abc import Sequence

import numpy as np

from nca_props.model.arrays import Floats
from nca_props.model.rule import ALPHA
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.inference.growing import STRIDE, Fields, Grower, Growth, Snapshot, averaged
from nca_props.tasks.growth.inference.search import Fit

HORIZON = 512
LEVEL = 0.01
"""Growth has levelled off once the pattern changes by less than this error in 32 steps."""
FEWEST_CELLS = 50
MOST_EXCESS = 0.01
"""The share of a picture's energy that may lie outside 0..1."""
REPEATABLE = 0.05
"""Half the usual threshold, so that a trial's own randomness does not decide its verdict."""
FAINT = 0.02


def judge_alone(card: GrowthCard, grower: Grower, fields: Fields, rngs: Sequence[int]) -> Fit:
    """The error is how far a growth lies from the mean of the others, or from itself 32 steps before."""
    card = card.model_copy(update=fields)
    first = grower.growth(card, rngs[0])
    change, level = _steadiest(first, card.canvas)
    if not level or change > REPEATABLE:
        return Fit(math.inf, next(reversed(first.snapshots), None), first.fate or "never levels off")
    if flaw := _flaw(level, card.canvas):
        return Fit(math.inf, level, flaw)
    others = range(rngs[0] + 1, rngs[0] + max(len(rngs), 3))
    grown = [level, *(found for rng in others if (found := grower.growth(card, rng).at(level.step)))]
    if len(grown) <= (len(others) + 1) / 2:
        return Fit(math.inf, level, "is not repeatable")
    apart = [_distance(one, averaged([other for other in grown if other is not one]), card.canvas) for one in grown]
    if (spread := float(np.median(apart))) > REPEATABLE:
        return Fit(math.inf, level, "is not repeatable")
    # One growth that went astray should not blur the reference.
    typical = averaged([one for one, distance in zip(grown, apart, strict=True) if distance <= 2 * REPEATABLE])
    return Fit(max(spread, change, 1e-6), typical, "grows a pattern")


def as_target(snapshot: Snapshot, offset: tuple[int, int]) -> Floats:
    """The least image that has the seed at its middle, give or take the card's offset."""
    rows, columns = snapshot.rgba.window
    height, width = (2 * max(at - side.start, side.stop - at) for side, at in zip((rows, columns), offset, strict=True))
    rgba = snapshot.on((height, width), offset).clip(0, 1)
    return np.where(rgba[..., ALPHA:] > FAINT, rgba, 0)


def _steadiest(growth: Growth, canvas: tuple[int, int]) -> tuple[float, Snapshot | None]:
    least, steadiest = math.inf, None
    for snapshot in growth.until(HORIZON):
        if snapshot.step <= 2 * STRIDE:
            continue
        change = _distance(growth.snapshots[snapshot.step // STRIDE - 3], snapshot, canvas)
        if change < least:
            least, steadiest = change, snapshot
        if least < LEVEL or _fills(snapshot, canvas) or (steadiest and snapshot.step >= steadiest.step + 6 * STRIDE):
            break
    if growth.snapshots and least > REPEATABLE and _fills(growth.snapshots[-1], canvas):
        growth.fate = growth.fate or "fills the canvas"
    return least, steadiest


def _flaw(snapshot: Snapshot, canvas: tuple[int, int]) -> str | None:
    rgba = snapshot.rgba.cells
    if _fills(snapshot, canvas):
        return "fills the canvas"
    if np.count_nonzero(rgba[..., ALPHA] > 0.5) < FEWEST_CELLS:
        return "stays a speck"
    if ((rgba - rgba.clip(0, 1)) ** 2).sum() > MOST_EXCESS * (rgba**2).sum():
        return "has colours outside 0 to 1"
    return None


def _fills(snapshot: Snapshot, canvas: tuple[int, int]) -> bool:
    """Whether it reaches from wall to wall, so that the canvas and not the rule gives it its shape."""
    living = snapshot.rgba.cells[..., ALPHA] > 0.1
    return bool(living.any(1).sum() >= canvas[0] or living.any(0).sum() >= canvas[1])


def _distance(one: Snapshot, reference: Snapshot, canvas: tuple[int, int]) -> float:
    return float(((one.on(canvas) - reference.on(canvas)) ** 2).sum() / (reference.rgba.cells**2).sum())
