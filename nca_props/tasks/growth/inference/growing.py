"""Growing a candidate from its seed, no further than someone looks, and not at all once it is hopeless."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Engine, Probe, Rollout, World
from nca_props.model.arrays import Floats
from nca_props.model.convention import Convention
from nca_props.model.custom import Custom
from nca_props.model.rule import ALPHA
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.goal import Pattern
from nca_props.tasks.growth.pose import best_pose
from nca_props.tasks.growth.seed import seed_state

Fields: TypeAlias = Mapping[str, Any]

STRIDE = 16
EXPLODED = 8.0
"""The root mean square of RGBA over the living cells. A picture's is at most 1."""
DENSE_PRICE = 5
"""How many of the kernel's cell updates take as long as one of torch's."""
OVERHEAD = 2000
"""The price of asking for a rollout at all."""
GROWTH_KEYS = (*Convention.model_fields, "seed", "canvas", "fire_rate", "step_size", "padding")


@dataclass(frozen=True, eq=False)
class Snapshot:
    step: int
    rgba: Patch
    """Its corner is relative to the seed."""

    @property
    def mass(self) -> float:
        return float(self.rgba.cells[..., ALPHA].clip(0, 1).sum())

    def on(self, canvas: tuple[int, int], centre: tuple[int, int] = (0, 0)) -> Floats:
        """[H, W, 4], with the cell at `centre` from the seed in the middle."""
        top, left = self.rgba.top - centre[0] + canvas[0] // 2, self.rgba.left - centre[1] + canvas[1] // 2
        cells = self.rgba.cells[max(-top, 0) : max(canvas[0] - top, 0), max(-left, 0) : max(canvas[1] - left, 0)]
        return Patch(cells, max(top, 0), max(left, 0)).on(canvas)

    def posed(self, pattern: Pattern, align: Collection[str]) -> Pattern:
        return best_pose(pattern, self.rgba, align).of(pattern) if align else pattern


@dataclass(eq=False)
class Growth:
    grower: "Grower"
    engine: Engine
    world: World
    state: Patch
    snapshots: list[Snapshot] = field(default_factory=list)
    fate: str | None = None
    """Why it was given up: dies, explodes or fills the canvas."""

    def until(self, steps: int) -> Iterator[Snapshot]:
        for index in range(steps // STRIDE):
            if index == len(self.snapshots) and not self._extended():
                return
            yield self.snapshots[index]

    def at(self, step: int) -> Snapshot | None:
        return next((snapshot for snapshot in self.until(step) if snapshot.step == step), None)

    def _extended(self) -> bool:
        if self.fate:
            return False
        start, (row, column) = STRIDE * len(self.snapshots), self.world.seed
        (advance,) = self.engine.advance([Rollout(self.world, self.state, start, STRIDE, _blind(self.world.canvas))])
        self.grower.spent += OVERHEAD + advance.cost * (1 if self.engine.name == "numba" else DENSE_PRICE)
        self.state, rgba = advance.state, advance.state.cells[..., :4]
        living = rgba[rgba[..., ALPHA] > 0.1]
        if not advance.finite or (len(living) and np.sqrt((living.astype(float) ** 2).mean()) > EXPLODED):
            self.fate = "explodes"
        elif not len(living):
            self.fate = "dies"
        elif len(living) > self.grower.most_cells:
            self.fate = "fills the canvas"
        else:
            # A rule with no alive mask leaves faint values all over the canvas.
            seen = Patch(rgba * (abs(rgba).max(2, keepdims=True) > 1e-3), self.state.top, self.state.left).trimmed()
            self.snapshots.append(Snapshot(start + STRIDE, Patch(seen.cells, seen.top - row, seen.left - column)))
        return not self.fate


class Grower:
    """Keeps recent growths, and counts in cell updates what they cost, so that a budget is the same on any machine."""

    def __init__(self, engine_of: Callable[[GrowthCard], Engine], custom: Custom, most_cells: float) -> None:
        self.custom, self.most_cells, self.spent = custom, most_cells, 0
        self._engine_of = engine_of
        self._kept: dict[tuple[Any, ...], Growth] = {}

    def growth(self, card: GrowthCard, rng: int = 0) -> Growth:
        key = (rng, *(getattr(card, name) for name in GROWTH_KEYS))
        self._kept[key] = growth = self._kept.pop(key, None) or self._started(card, rng)
        if len(self._kept) > 48:
            del self._kept[next(iter(self._kept))]
        return growth

    def _started(self, card: GrowthCard, rng: int) -> Growth:
        engine, seed = self._engine_of(card), (card.canvas[0] // 2, card.canvas[1] // 2)
        inputs = tuple((axis.key, axis.origin) for axis in self.custom.axes if not axis.shock)
        world = World(card.canvas, seed, rng, card.padding, card.fire_rate, card.step_size, inputs=inputs)
        return Growth(self, engine, world, seed_state(card.seed, self.custom, world, engine.channels))


def averaged(snapshots: list[Snapshot]) -> Snapshot:
    patches = [snapshot.rgba for snapshot in snapshots]
    top, left = min(patch.top for patch in patches), min(patch.left for patch in patches)
    size = max(p.window[0].stop for p in patches) - top, max(p.window[1].stop for p in patches) - left
    mean = np.mean([Patch(patch.cells, patch.top - top, patch.left - left).on(size) for patch in patches], 0)
    return Snapshot(snapshots[0].step, Patch(mean, top, left))


@lru_cache(2)
def _blind(canvas: tuple[int, int]) -> Probe:
    return Probe(np.zeros((*canvas, 8), np.float32))
