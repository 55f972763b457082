"""A first look along the whole of a ray, close enough that a dip wider than a tenth of it cannot hide."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile

import numpy as np

from nca_props.records.condition import Condition
from nca_props.search.sampler import Sampler
from nca_props.search.sequential import patience, refutes

FINE, COARSE = 21, 9
SUSPICION = 0.02
"""The error rate of the test that calls a level bad. It only steers the search."""
ISLAND_TRIALS = 12


@dataclass(frozen=True)
class Sweep:
    """Levels are indices into the ray."""

    wall: int | None
    """The first level that is clearly bad."""
    reach: int
    """The last level before any island: up to here, survival can be taken to fall only once."""
    judged: int
    """The last level that is not clipped, or -1."""
    dips: list[tuple[int, int]]
    islands: list[tuple[int, int]]
    complete: bool
    """Every level before the wall was looked at within the budget."""


def spread(count: int, wanted: int) -> list[int]:
    """Up to `wanted` indices below `count`, evenly spaced, with both ends."""
    return list(dict.fromkeys(np.linspace(0, count - 1, wanted).round().astype(int).tolist()))


def sweep(
    conditions: Sequence[Condition], sampler: Sampler, probability: float, trials: int, wanted: int = FINE
) -> Sweep:
    """`wanted` evenly spaced levels, and the first two past training: a wound can be too small to set off repair."""
    levels = sorted({*spread(len(conditions), wanted), *range(min(3, len(conditions)))})
    # Two requests do most of the sweep, which suits a back end that wants large batches. Every back end gets the same.
    first = sampler.sample([conditions[level] for level in levels])
    promising = takewhile(lambda pair: pair[1].holds, zip(levels, first, strict=True))
    sampler.sample([conditions[level] for level, _ in promising for _ in range(trials - 1)])
    good: dict[int, bool] = {}
    wall = None
    for level, outcome in zip(levels, first, strict=True):
        if sampler.exhausted:
            break
        condition = conditions[level]
        if wall is not None:
            # Past the wall most trials fail, and cost the most, so one is enough unless it survives.
            good[level] = outcome.holds and all(o.survived for o in sampler.stream(condition, ISLAND_TRIALS - 1))
            continue
        # Surviving a clipped level shows nothing, so it is not tried again.
        unblemished = all(o.survived for o in sampler.at_least(1 if outcome.clipped else trials, condition))
        more = (o.survived for o in sampler.stream(condition, patience(probability) // 4))
        good[level] = unblemished or not refutes(more, probability, SUSPICION)
        wall = None if good[level] else level

    judged = _last_unclipped(conditions, sampler, list(good))
    beyond = [level for level in good if wall is not None and wall <= level <= judged]
    runs = [(holds, list(run)) for holds, run in groupby(beyond, good.get)]
    islands = [(run[0], run[-1]) for holds, run in runs if holds]
    dips = [(run[0], run[-1]) for holds, run in runs[:-1] if not holds]
    reach = dips[0][1] if dips else len(conditions) - 1
    return Sweep(wall, reach, judged, dips, islands, wall is not None or len(good) == len(levels))


def _last_unclipped(conditions: Sequence[Condition], sampler: Sampler, tried: list[int]) -> int:
    def clipped(level: int) -> bool:
        return sampler.at_least(1, conditions[level])[0].clipped

    first = next((level for level in tried if clipped(level)), None)
    if first is None:
        return len(conditions) - 1
    last = max((level for level in tried if level < first), default=-1)
    return last + bisect_left(range(last + 1, first), True, key=clipped)
