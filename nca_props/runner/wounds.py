"""Wounds. A geometry ranks the cells, and severity says how far down the ranking to erase, so wounds are nested."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from nca_props.engine import keyed
from nca_props.engine.rollout import World
from nca_props.model.arrays import Floats, Ints, Mask
from nca_props.model.custom import Custom
from nca_props.records.domain import Value
from nca_props.records.errors import InputError, blamed_on


@dataclass(frozen=True, eq=False)
class Body:
    """The cells that hold the pattern, in order of their place from the seed, and how much each holds."""

    cells: tuple[Ints, ...]
    weights: Floats
    canvas: tuple[int, ...]

    @classmethod
    def of(cls, given: Any, world: World) -> "Body":
        weights = np.ones(world.canvas) if given is None else np.asarray(given)
        if weights.shape != world.canvas:
            raise InputError(f"Your episode's body is {list(weights.shape)}, and its grid is {list(world.canvas)}.")
        cells = np.nonzero(weights)
        if world.padding == "circular":
            order = np.lexsort([along[at] for along, at in zip(world.offsets, cells, strict=True)][::-1])
            cells = tuple(at[order] for at in cells)
        return cls(cells, weights[cells].astype(float), world.canvas)

    @property
    def inland(self) -> bool:
        """Whether it touches no wall."""
        pairs = zip(self.cells, self.canvas, strict=True)
        return bool(len(self.weights)) and all(at.min() > 0 and at.max() < size - 1 for at, size in pairs)


@dataclass(frozen=True, eq=False)
class Site:
    """Each cell's place relative to the wound, in arrays that broadcast to the canvas."""

    offsets: tuple[Floats, ...]
    """From the anchor."""
    radians: float
    chance: Floats
    """A uniform draw."""
    generator: np.random.Generator

    @property
    def distance(self) -> Floats:
        return np.asarray(np.abs(reduce(np.hypot, self.offsets)))

    @cached_property
    def turned(self) -> list[Floats]:
        """The offsets along the wound, and then across it. On a grid of another rank, the rng turns it."""
        sine, cosine, rank = math.sin(self.radians), math.cos(self.radians), len(self.offsets)
        frame: Any = [(sine, cosine), (cosine, -sine)]
        if rank != 2:
            frame, scales = np.linalg.qr(self.generator.normal(size=(rank, rank)))
            frame = (frame * np.sign(scales.diagonal())).T
        return [reduce(np.add, map(np.multiply, self.offsets, row)) for row in frame]


Geometry = Callable[[Site], Floats]

GEOMETRIES: dict[str, Geometry] = {
    "circle": lambda site: site.distance,
    "rectangle": lambda site: reduce(np.maximum, map(abs, site.turned[1:]), abs(site.turned[0]) / 2),
    "slice": lambda site: site.turned[0],
    "band": lambda site: abs(site.turned[-1]),
    "rim": lambda site: -site.distance,
    "speckle": lambda site: site.chance,
}
UNANCHORED = ("slice", "speckle")
ANGLED = ("rectangle", "slice", "band")


def geometries(custom: Custom) -> Mapping[str, Geometry]:
    def adapted(name: str, rank: Callable[..., Floats]) -> Geometry:
        def geometry(site: Site) -> Floats:
            with blamed_on(f"Your wound {name}"):
                return np.broadcast_to(rank(*np.broadcast_arrays(*site.offsets), site.generator), site.chance.shape)

        return geometry

    return GEOMETRIES | {name: adapted(name, rank) for name, rank in custom.wounds.items()}


def cuts_of(values: Mapping[str, Value]) -> list[tuple[str, float]]:
    first = [(values["damage"], values["severity"])] if values.get("severity") else []
    return [*first, *values.get("wounds", ())]


def placement(body: Body, world: World, index: int = 0) -> tuple[tuple[int, ...], float]:
    """The anchor (from the seed) and the angle in degrees that the trial's rng gives its wound number `index`."""
    where, turn = np.random.default_rng(keyed.key_for(world.rng, f"wound {index}")).random(2)
    if not len(weights := body.weights.cumsum()):
        return (0,) * len(world.canvas), 360 * turn
    cell = weights.searchsorted(where * weights[-1])
    return tuple(int(along[at[cell]]) for along, at in zip(world.offsets, body.cells, strict=True)), 360 * turn


def wound(
    geometry: Geometry,
    severity: float,
    body: Body,
    world: World,
    anchor: tuple[int, ...],
    degrees: float,
    index: int = 0,
) -> Mask:
    """[*grid]: the lowest-ranked cells that cover the share `severity` of the body."""
    if not len(body.weights):
        return np.zeros(world.canvas, bool)
    key, positions = keyed.key_for(world.rng, f"wound shape {index}"), np.ix_(*world.offsets)
    chance = reduce(keyed.absorb, positions, keyed.at_step(key, 0)) / keyed.RANGE
    offsets = tuple((along - at).astype(float) for along, at in zip(positions, anchor, strict=True))
    # Without the draw, a whole row of tied cells would go at once and overshoot the severity.
    rank = geometry(Site(offsets, math.radians(degrees), chance, np.random.default_rng(key))) + 1e-6 * chance
    ranks = rank[body.cells]
    order = ranks.argsort()
    covered = body.weights[order].cumsum()
    mask: Mask = rank <= ranks[order[covered.searchsorted(severity * covered[-1])]]
    return mask
