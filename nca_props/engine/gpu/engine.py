"""Rollouts in, one launch out."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nca_props.engine import keyed
from nca_props.engine.cpu.engine import SparseEngine
from nca_props.engine.cpu.network import SLOPES
from nca_props.engine.gpu import kernel
from nca_props.engine.halving import within_memory
from nca_props.engine.padding import starts
from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Advance, Rollout, World
from nca_props.model.arrays import Floats, Ints
from nca_props.model.rule import ALPHA, Rule, turned

MOST_CHANNELS, MOST_UNITS, MOST_FILTERS = 32, 256, 4
"""The weights stay on the chip for a whole rollout."""
LAUNCH = {"TILE": 64, "BLOCK": 256, "num_warps": 4, "num_stages": 1}


def fits(rule: Rule[Floats]) -> bool:
    small = (
        rule.channels <= MOST_CHANNELS and len(rule.layers[0].bias) <= MOST_UNITS and len(rule.filters) <= MOST_FILTERS
    )
    return small and len(rule.layers) == 2 and rule.alive == "both" and rule.activation in SLOPES


class TritonEngine:
    name = "triton"
    batch = 2048
    keyed = True

    def __init__(self, rule: Rule[Floats], device: str, fewest: int = 4) -> None:
        """A GPU is slower than one core on a single trial, so fewer than `fewest` rollouts run on the CPU kernel."""
        self.rule, self.channels, self._device, self._fewest = rule, rule.channels, device, fewest
        self._cpu = SparseEngine(rule)
        self._depth, self._units = _tile_size(rule.channels), _tile_size(len(rule.layers[0].bias))
        self._weights = lru_cache(4)(self._uploaded)

    def advance(self, rollouts: Sequence[Rollout]) -> list[Advance]:
        by_angle = defaultdict(list)
        for rollout in rollouts:
            by_angle[rollout.world.angle].append(rollout)
        advances: dict[Rollout, Advance] = {}
        for group in by_angle.values():
            done = self._cpu.advance(group) if len(group) < self._fewest else within_memory(self._together, group)
            advances.update(zip(group, done, strict=True))
        return [advances[rollout] for rollout in rollouts]

    def _together(self, batch: Sequence[Rollout]) -> list[Advance]:
        shapes = [(rollout.world.canvas[0] + 1, rollout.world.canvas[1] + 1) for rollout in batch]
        cells_at, sums_at = _offsets([h * w for h, w in shapes]), _offsets([rollout.steps for rollout in batch])
        cells = torch.zeros(int(cells_at[-1]), self._depth, device=self._device)
        canvases = [
            part.view(*shape, -1) for part, shape in zip(cells.split(np.diff(cells_at).tolist()), shapes, strict=True)
        ]
        # Only the patches cross the bus, all in one transfer.
        patches = self._sent([rollout.state.cells for rollout in batch], np.float32)
        parts = patches.split([rollout.state.cells.size for rollout in batch])
        for canvas, rollout, part in zip(canvases, batch, parts, strict=True):
            canvas[rollout.state.window][..., : self.channels] = part.view(rollout.state.cells.shape)

        tables = [self._tables(rollout.world) for rollout in batch]
        goals = {id(rollout.probe.goal): rollout.probe.goal for rollout in batch}
        goal_at = dict(zip(goals, _offsets([goal.size for goal in goals.values()]), strict=False))
        wound = np.zeros(cells_at[-1], np.int8)
        plans = []
        for r, shape, at, table, sums in zip(
            batch, shapes, cells_at, _offsets(list(map(len, tables))), sums_at, strict=False
        ):
            if r.probe.wound is not None:
                wound[at : at + shape[0] * shape[1]].reshape(shape)[:-1, :-1] = r.probe.wound
            world, (rows, columns) = r.world, r.state.window
            plans.append(
                (*world.canvas, at, table, goal_at[id(r.probe.goal)], sums, r.start, r.steps, world.fire_key,
                 keyed.cutoff(world.fire_rate), world.padding == "circular", rows.start, rows.stop, columns.start, columns.stop)
            )  # fmt: skip

        rule, plan = self.rule, self._sent([np.array(plans, np.int64)], np.int64)
        used, hot = (cells != 0).any(1).to(torch.int8), (cells[:, ALPHA] > rule.alive_threshold).to(torch.int8)
        totals = torch.zeros(int(sums_at[-1]), 3, device=self._device)
        costs = torch.zeros(len(batch), dtype=torch.int64, device=self._device)
        with torch.cuda.device(cells.device if cells.is_cuda else -1):
            kernel.advance[(len(batch),)](
                plan, self._sent([np.array([r.world.step_size for r in batch])], np.float32), self._sent(tables, np.int32),
                cells, torch.empty_like(cells), torch.empty_like(used, dtype=torch.int32),
                used, hot, torch.zeros_like(hot), torch.zeros_like(hot), self._sent([wound], np.int8),
                self._sent(list(goals.values()), np.float32), totals, costs,
                *self._weights(batch[0].world.angle), SLOPES[rule.activation], rule.alive_threshold, *(rule.clamp or (0.0, 0.0)),
                DEPTH=self._depth, HIDDEN=self._units, FILTERS=len(rule.filters), CLAMPED=rule.clamp is not None, **LAUNCH,
            )  # fmt: skip

        boxes = [box if box[0] < box[1] else [0] * 4 for box in plan.view(len(batch), -1)[:, -4:].tolist()]
        windows = [canvas[a:b, c:d, : self.channels] for canvas, (a, b, c, d) in zip(canvases, boxes, strict=True)]
        received = torch.cat([window.flatten() for window in windows]).cpu().numpy()
        states = np.split(received, _offsets([window.numel() for window in windows])[1:-1])
        series = np.split(totals.cpu().numpy().astype(float), sums_at[1:-1])
        return [
            Advance(
                Patch(state.reshape(window.shape).copy(), box[0], box[2]), sums, cost >= 0 and _finite(r), abs(cost)
            )
            for r, state, window, box, sums, cost in zip(
                batch, states, windows, boxes, series, costs.tolist(), strict=True
            )
        ]

    def _tables(self, world: World) -> Ints:
        """Rows and columns for perception, the same for the alive mask, then their offsets from the seed."""
        height, width = world.canvas
        paddings = world.padding, world.padding if world.padding == "circular" and self.rule.alive_wraps else "zeros"
        lines = [line for each in paddings for line in (starts(height, each, width + 1), starts(width, each, 1))]
        return np.concatenate([*lines, *world.offsets])

    def _uploaded(self, angle: float) -> list[Tensor]:
        def padded(array: Floats, *shape: int) -> Floats:
            return np.pad(array, [(0, wanted - size) for wanted, size in zip(shape, array.shape, strict=True)])

        rule, depth, units = turned(self.rule, angle), self._depth, self._units
        (first, second), count = rule.layers, len(rule.filters)
        arrays = [
            padded(rule.filters.reshape(count, -1, 9).swapaxes(1, 2), count, 9, depth),
            padded(first.weight.T.reshape(count, rule.channels, -1), count, depth, units),
            padded(first.bias, units),
            padded(second.weight.T, units, depth),
            padded(second.bias, depth),
        ]
        return [self._sent([array], np.float32) for array in arrays]

    def _sent(self, arrays: Sequence[Any], dtype: Any) -> Tensor:
        flat = np.concatenate([array.ravel() for array in arrays], dtype=dtype, casting="unsafe")
        return torch.from_numpy(flat).to(self._device)


def _tile_size(size: int) -> int:
    """Triton multiplies matrices whose sides are powers of two from 16 up."""
    return max(16, 1 << (size - 1).bit_length())


def _offsets(sizes: Sequence[int]) -> Ints:
    return np.cumsum([0, *sizes])


def _finite(rollout: Rollout) -> bool:
    """The kernel looks only at updates, and a shock can put a NaN in a cell that never has one."""
    return bool(np.isfinite(rollout.state.cells).all())
