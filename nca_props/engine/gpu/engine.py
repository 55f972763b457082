"""Rollouts in, one launch out."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nca_props.engine.dense import plain_engine
from nca_props.engine.gpu import kernel
from nca_props.engine.gpu.layout import lay_out
from nca_props.engine.halving import within_memory
from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Advance, Engine, Rollout, by_group
from nca_props.model.arrays import Floats
from nca_props.model.rule import ALPHA, LEAK, Rule, turned

SLOPES = {"relu": 0.0, "leaky_relu": LEAK}
MOST_CHANNELS, MOST_UNITS, MOST_FILTERS = 32, 256, 4
"""The weights stay on the chip for a whole rollout."""
TILES = (64, 32, 16)
"""Cells that go through the network together. A card with less shared memory needs a smaller tile."""
LAUNCH = {"BLOCK": 256, "num_warps": 4, "num_stages": 1}


def fits(rule: Rule[Floats]) -> bool:
    small = (
        rule.channels <= MOST_CHANNELS and len(rule.layers[0].bias) <= MOST_UNITS and len(rule.filters) <= MOST_FILTERS
    )
    return small and len(rule.layers) == 2 and rule.alive == "both" and rule.activation in SLOPES


class TritonEngine:
    name = "triton"
    batch = 2048
    keyed = True

    def __init__(self, rule: Rule[Floats], device: str, tile: int = TILES[0]) -> None:
        self.rule, self.channels, self._device, self._tile = rule, rule.channels, device, tile
        self._depth, self._units = _tile_size(rule.channels), _tile_size(len(rule.layers[0].bias))
        self._weights = lru_cache(4)(self._uploaded)

    @staticmethod
    def alike(rollout: Rollout) -> float:
        return rollout.world.angle

    def choices(self) -> list[Engine]:
        """What to try on a card, the best first."""
        return [*(TritonEngine(self.rule, self._device, tile) for tile in TILES), plain_engine(self.rule, self._device)]

    def advance(self, rollouts: Sequence[Rollout]) -> list[Advance]:
        return by_group(rollouts, self.alike, lambda group: within_memory(self._together, group))

    def _together(self, batch: Sequence[Rollout]) -> list[Advance]:
        rule, layout = self.rule, lay_out(batch, self.rule.alive_wraps)
        cells = torch.zeros(len(layout.wound), self._depth, device=self._device)
        parts = cells.split([height * width for height, width in layout.shapes])
        canvases = [
            part.view(*shape, -1)[..., : self.channels] for part, shape in zip(parts, layout.shapes, strict=True)
        ]
        self._place(batch, canvases)

        plans = self._sent([layout.plans], np.int64)
        used, hot = (cells != 0).any(1).to(torch.int8), (cells[:, ALPHA] > rule.alive_threshold).to(torch.int8)
        sums = torch.zeros(sum(rollout.steps for rollout in batch), 3, device=self._device)
        costs = torch.zeros(len(batch), dtype=torch.int64, device=self._device)
        major = torch.cuda.get_device_capability(cells.device)[0] if cells.is_cuda and not torch.version.hip else None
        with torch.cuda.device(cells.device if cells.is_cuda else -1):
            kernel.advance[(len(batch),)](
                plans, self._sent([layout.step_sizes], np.float32), self._sent(layout.tables, np.int32),
                cells, torch.empty_like(cells), torch.empty_like(used, dtype=torch.int32),
                used, hot, torch.zeros_like(hot), torch.zeros_like(hot), self._sent([layout.wound], np.int8),
                self._sent(layout.goals, np.float32), sums, costs, *self._weights(batch[0].world.angle),
                SLOPES[rule.activation], rule.alive_threshold, *(rule.clamp or (0.0, 0.0)),
                DEPTH=self._depth, HIDDEN=self._units, FILTERS=len(rule.filters), CLAMPED=bool(rule.clamp),
                PRECISION=precision(major), TILE=self._tile, **LAUNCH,
            )  # fmt: skip

        states = _fetched(canvases, plans.view(len(batch), -1)[:, -4:].tolist())
        series = sums.cpu().double().split([rollout.steps for rollout in batch])
        return [
            Advance(state, own.numpy(), cost >= 0 and _finite(rollout), abs(cost))
            for rollout, state, own, cost in zip(batch, states, series, costs.tolist(), strict=True)
        ]

    def _place(self, batch: Sequence[Rollout], canvases: list[Tensor]) -> None:
        """Only the patches cross the bus, all in one transfer."""
        patches = [rollout.state for rollout in batch]
        parts = self._sent([patch.cells for patch in patches], np.float32).split([p.cells.size for p in patches])
        for canvas, patch, part in zip(canvases, patches, parts, strict=True):
            canvas[patch.window] = part.view(patch.cells.shape)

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


def precision(major: int | None) -> str:
    """For an NVIDIA card of this generation, or None for another make.

    Plain tf32 drifts by tenths within sixty steps. Three passes of it have float32's accuracy, where there is any.
    """
    return "tf32x3" if major and major >= 8 else "ieee"


def _tile_size(size: int) -> int:
    """Triton multiplies matrices whose sides are powers of two from 16 up."""
    return max(16, 1 << (size - 1).bit_length())


def _fetched(canvases: list[Tensor], boxes: list[list[int]]) -> list[Patch]:
    """Each canvas's box of used cells, in one transfer."""
    boxes = [box if box[0] < box[1] else [0] * 4 for box in boxes]
    windows = [
        canvas[top:bottom, left:right] for canvas, (top, bottom, left, right) in zip(canvases, boxes, strict=True)
    ]
    parts = torch.cat([window.flatten() for window in windows]).cpu().split([window.numel() for window in windows])
    return [
        Patch(part.view(window.shape).numpy().copy(), top, left)
        for part, window, (top, _, left, _) in zip(parts, windows, boxes, strict=True)
    ]


def _finite(rollout: Rollout) -> bool:
    """The kernel looks only at updates, and a shock can put a NaN in a cell that never has one."""
    return bool(np.isfinite(rollout.state.cells).all())
