"""Wounds. A geometry ranks the cells, and severity says how far down the ranking to erase, so wounds are nested."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from nca_props.engine import keyed
from nca_props.engine.rollout import World
from nca_props.model.arrays import Floats, Mask
from nca_props.model.custom import Custom
from nca_props.model.rule import ALPHA
from nca_props.tasks.growth.goal import Goal


@dataclass(frozen=True, eq=False)
class Site:
    """Each cell's place relative to the wound, in arrays that broadcast to [H, W]."""

    dy: Floats
    """From the anchor, as is `dx`."""
    dx: Floats
    radians: float
    chance: Floats
    """A uniform draw."""
    generator: np.random.Generator

    @property
    def along(self) -> Floats:
        return self.dx * math.cos(self.radians) + self.dy * math.sin(self.radians)

    @property
    def across(self) -> Floats:
        return self.dy * math.cos(self.radians) - self.dx * math.sin(self.radians)


Geometry = Callable[[Site], Floats]

GEOMETRIES: dict[str, Geometry] = {
    "circle": lambda site: np.hypot(site.dy, site.dx),
    "rectangle": lambda site: np.maximum(abs(site.along) / 2, abs(site.across)),
    "slice": lambda site: site.along,
    "band": lambda site: abs(site.across),
    "rim": lambda site: -np.hypot(site.dy, site.dx),
    "speckle": lambda site: site.chance,
}
ANCHORED = ("circle", "rectangle", "band", "rim")
ANGLED = ("rectangle", "slice", "band")


def geometries(custom: Custom) -> Mapping[str, Geometry]:
    def adapted(rank: Callable[..., Floats]) -> Geometry:
        return lambda site: rank(*np.broadcast_arrays(site.dy, site.dx), site.generator)

    return GEOMETRIES | {name: adapted(rank) for name, rank in custom.wounds.items()}


def placement(goal: Goal, world: World, index: int = 0) -> tuple[tuple[int, int], float]:
    """The anchor (from the seed) and the angle in degrees that the trial's rng gives its wound number `index`."""
    where, turn = np.random.default_rng(keyed.key_for(world.rng, f"wound {index}")).random(2)
    rows, columns = world.offsets[0][goal.rows], world.offsets[1][goal.columns]
    alpha = goal.rgba[:, ALPHA].cumsum()
    if not len(alpha):
        return (0, 0), 360 * turn
    pixel = alpha.searchsorted(where * alpha[-1])
    return (int(rows[pixel]), int(columns[pixel])), 360 * turn


def wound(
    geometry: Geometry,
    severity: float,
    goal: Goal,
    world: World,
    anchor: tuple[int, int],
    degrees: float,
    index: int = 0,
) -> Mask:
    """[H, W]: the lowest-ranked cells that cover the share `severity` of the target's alpha."""
    rows, columns = world.offsets
    alpha = goal.rgba[:, ALPHA]
    if not alpha.any():
        return np.zeros(world.canvas, bool)
    key = keyed.key_for(world.rng, f"wound shape {index}")
    chance = keyed.draws(key, 0, rows, columns) / keyed.RANGE
    dy, dx = (rows - anchor[0])[:, None].astype(float), (columns - anchor[1])[None].astype(float)
    site = Site(dy, dx, math.radians(degrees), chance, np.random.default_rng(key))
    # Without the draw, a whole row of tied cells would go at once and overshoot the severity.
    rank = geometry(site) + 1e-6 * chance
    ranks = rank[goal.rows, goal.columns]
    order = ranks.argsort()
    covered = alpha[order].cumsum()
    mask: Mask = rank <= ranks[order[covered.searchsorted(severity * covered[-1])]]
    return mask
