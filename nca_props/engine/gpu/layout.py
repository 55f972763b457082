"""Rollouts of any sizes, end to end in flat arrays."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from nca_props.engine import keyed
from nca_props.engine.padding import starts
from nca_props.engine.rollout import Probe, Rollout, World
from nca_props.model.arrays import Floats, Ints, Mask


class Layout(NamedTuple):
    shapes: list[tuple[int, int]]
    """Each canvas with its spare row and column."""
    plans: Ints
    """[rollouts, kernel.FIELDS]"""
    step_sizes: Floats
    tables: list[Ints]
    goals: list[Floats]
    """Each once, however many rollouts share it."""
    wound: Mask
    """One flag for every cell of every canvas."""


def lay_out(batch: Sequence[Rollout], alive_wraps: bool) -> Layout:
    shapes = [(rollout.world.canvas[0] + 1, rollout.world.canvas[1] + 1) for rollout in batch]
    tables = [_tables(rollout.world, alive_wraps) for rollout in batch]
    probes = [each.probe if isinstance(each.probe, Probe) else _blank(each.world.canvas) for each in batch]
    goals = {id(probe.goal): probe.goal for probe in probes}
    goal_at = dict(zip(goals, accumulate((goal.size for goal in goals.values()), initial=0), strict=False))
    wound = np.zeros(sum(height * width for height, width in shapes), bool)
    plans, cells_at, tables_at, sums_at = [], 0, 0, 0
    for rollout, (height, width), table, probe in zip(batch, shapes, tables, probes, strict=True):
        world, (rows, columns) = rollout.world, rollout.state.window
        if probe.wound is not None:
            wound[cells_at : cells_at + height * width].reshape(height, width)[:-1, :-1] = probe.wound
        places = cells_at, tables_at, goal_at[id(probe.goal)], sums_at
        firing = world.fire_key, keyed.cutoff(world.fire_rate), world.padding == "circular"
        box = rows.start, rows.stop, columns.start, columns.stop
        plans.append((*world.canvas, *places, rollout.start, rollout.steps, *firing, *box))
        cells_at, tables_at, sums_at = cells_at + height * width, tables_at + len(table), sums_at + rollout.steps
    step_sizes = np.array([rollout.world.step_size for rollout in batch])
    return Layout(shapes, np.array(plans, np.int64), step_sizes, tables, list(goals.values()), wound)


@lru_cache(4)
def _blank(canvas: tuple[int, ...]) -> Probe:
    return Probe(np.zeros((*canvas, 8), np.float32))


def _tables(world: World, alive_wraps: bool) -> Ints:
    """Rows and columns for perception, the same for the alive mask, then their offsets from the seed."""
    height, width = world.canvas
    paddings = world.padding, world.padding if world.padding == "circular" and alive_wraps else "zeros"
    lines = [line for each in paddings for line in (starts(height, each, width + 1), starts(width, each, 1))]
    return np.concatenate([*lines, *world.offsets])
