"""Rollouts in, kernel calls out."""

import hashlib
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from numba import njit

from nca_props.engine import keyed
from nca_props.engine.cpu.boards import Board, board_of, bounds
from nca_props.engine.cpu.kernel import ALIVE_RULES, REACH, Law, Work, advance, lay_out
from nca_props.engine.cpu.network import SLOPES, TILE, Grid, Network, aligned, pack
from nca_props.engine.cpu.simd import LANES
from nca_props.engine.padding import starts
from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Advance, Probe, Rollout, World
from nca_props.model.arrays import Floats
from nca_props.model.rule import ALPHA, Rule, turned

ACTIVATIONS = tuple(SLOPES)


class SparseEngine:
    name = "numba"
    batch = 1
    keyed = True

    def __init__(self, rule: Rule[Floats]) -> None:
        self.rule = rule
        self.channels = rule.channels
        self._network = lru_cache(4)(lambda angle: pack(turned(rule, angle)))
        self._sprout = _alpha_from_nothing(rule)

    def advance(self, rollouts: Sequence[Rollout]) -> list[Advance]:
        return [self._advance(rollout) for rollout in rollouts]

    def _advance(self, rollout: Rollout) -> Advance:
        world, patch = rollout.world, rollout.state
        probe = rollout.probe or Probe(np.zeros((*world.canvas, 8), np.float32))
        assert isinstance(probe, Probe)
        law, wound = self.law(world), probe.wound
        network = self._network(world.angle)
        height, width = world.canvas
        grid, work = workspace(network, world)
        wounded = np.zeros_like(work.used) if wound is None else board_of(wound)
        sums = np.zeros((rollout.steps, 3))
        cost, (top, bottom, left, right) = _run(
            (np.ascontiguousarray(patch.cells, np.float32), patch.top, patch.left),
            network, law, grid, work,
            probe.goal.reshape(-1), wounded, rollout.start, sums,
        )  # fmt: skip
        cells = grid.cells.reshape(height + 1, width + 1, grid.depth)[top:bottom, left:right, : self.channels]
        reach = None if law.everywhere else tuple((work.box + (REACH + 1) * np.array([-1, 1, -1, 1])).tolist())
        return Advance(Patch(cells.copy(), top, left), sums, cost >= 0, abs(cost), reach)

    def law(self, world: World) -> Law:
        rule, wraps = self.rule, world.padding == "circular"
        # The margin covers rounding: evaluating every cell is never wrong, only slow.
        sprouts = rule.alive == "after" and self._sprout * world.step_size > 0.99 * rule.alive_threshold
        return Law(
            ALIVE_RULES.index(rule.alive),
            np.float32(rule.alive_threshold),
            wraps,
            wraps and rule.alive_wraps,
            rule.alive == "none" or sprouts,
            float(world.step_size),
            world.fire_key,
            keyed.cutoff(world.fire_rate),
            *world.offsets,
        )


def workspace(network: Network, world: World) -> tuple[Grid, Work]:
    """An empty canvas, and the buffers that a step needs."""
    height, width = world.canvas
    depth = int(network.widths[-1]) * LANES
    rows, columns = starts(height, world.padding, (width + 1) * depth), starts(width, world.padding, depth)
    grid = Grid(aligned((height + 1) * (width + 1) * depth), depth, rows, columns)
    used, hot, active, after, late, spare = np.zeros((6, height, -(-width // 64)), np.uint64)
    places = np.empty((height * width + 1, 2), np.uint32)
    tiles = aligned(2 * int(network.widths.max()) * TILE).reshape(2, -1)
    updated, box = np.empty(height * width * depth, np.float32), np.array([height, 0, width, 0])
    work = Work(used, hot, active, after, late, spare, places, updated, tiles, box)
    return grid, work


def _alpha_from_nothing(rule: Rule[Floats]) -> float:
    """The change in alpha of a cell that perceives only zeros."""
    values = rule.layers[0].bias
    for layer in rule.layers[1:]:
        values = layer.weight @ np.maximum(values, SLOPES[rule.activation] * values) + layer.bias
    return float(values[ALPHA])


def source_version(*more: Path) -> str:
    """numba's disk cache watches only one file, but it keys on closures: that is how an edit to others is noticed."""
    sources = [*sorted(Path(__file__).parent.glob("*.py")), Path(keyed.__file__), *more]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


def _compiled() -> Callable[..., tuple[int, tuple[int, int, int, int]]]:
    version = source_version()

    @njit(cache=True, nogil=True)
    def run(
        patch: tuple[Floats, int, int], network: Network, law: Law, grid: Grid, work: Work,
        goal: Floats, wound: Board, start: int, sums: Floats,
    ) -> tuple[int, tuple[int, int, int, int]]:  # fmt: skip
        _ = version
        if not lay_out(patch[0], patch[1], patch[2], law, grid, work):
            return -1, (0, 0, 0, 0)
        cost = advance(network, law, grid, work, goal, wound, start, sums)
        return cost, bounds(work.used, 0, len(work.used))

    return run


_run = _compiled()
