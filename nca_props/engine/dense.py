"""The torch back end: every cell of every canvas. It runs whatever the kernels do not."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

from nca_props.engine.halving import within_memory
from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Advance, Rollout, World
from nca_props.model.arrays import Floats
from nca_props.model.rule import Rule, turned
from nca_props.model.step import step

Stepper: TypeAlias = Callable[[Sequence[World]], Callable[[Tensor, int], Tensor]]
"""Given a batch's worlds, which differ only in seed and rng, the function (states [N, C, H, W], step) -> states."""

CELLS_AT_ONCE = {"cpu": 1 << 14, "cuda": 1 << 21}
"""On a CPU, a batch whose hidden layer outgrows the cache is slower than its trials one by one."""


@dataclass(frozen=True)
class DenseEngine:
    stepper: Stepper
    channels: int
    name: str = "torch"
    device: str = "cpu"
    keyed: bool = True

    def __post_init__(self) -> None:
        keep_freed_memory()

    @property
    def batch(self) -> int:
        return 4 if self.device == "cpu" else 256

    def advance(self, rollouts: Sequence[Rollout]) -> list[Advance]:
        alike = defaultdict(list)
        for rollout in rollouts:
            alike[replace(rollout.world, seed=(0, 0), rng=0), rollout.start, rollout.steps].append(rollout)
        advances: dict[Rollout, Advance] = {}
        for (world, _, _), group in alike.items():
            size = max(1, CELLS_AT_ONCE.get(torch.device(self.device).type, 1) // (world.canvas[0] * world.canvas[1]))
            for first in range(0, len(group), size):
                batch = group[first : first + size]
                advances.update(zip(batch, within_memory(self._together, batch), strict=True))
        return [advances[rollout] for rollout in rollouts]

    @torch.no_grad()
    def _together(self, batch: Sequence[Rollout]) -> list[Advance]:
        def stacked(arrays: list[Floats]) -> Tensor:
            return torch.as_tensor(np.stack(arrays), device=self.device).movedim(-1, 1)

        canvas, start, steps = batch[0].world.canvas, batch[0].start, batch[0].steps
        states = stacked([rollout.state.on(canvas) for rollout in batch])
        target, markings = stacked([rollout.probe.goal for rollout in batch]).split(4, 1)
        wounds = [np.zeros(canvas) if r.probe.wound is None else r.probe.wound for r in batch]
        wound = stacked([mask.astype(np.float32)[..., None] for mask in wounds])
        advance = self.stepper([rollout.world for rollout in batch])
        sums = torch.zeros(len(batch), steps, 3, dtype=torch.float64, device=self.device)
        finite = torch.ones(len(batch), dtype=torch.bool, device=self.device)
        for i in range(steps):
            states = advance(states, start + i)
            finite &= (states * 0).sum((1, 2, 3)) == 0
            if not finite.any():
                break
            rgba = states[:, :4]
            excess = rgba * (rgba - 2 * target)
            for column, terms in enumerate((excess, rgba * markings, excess * wound)):
                sums[:, i, column] = terms.sum((1, 2, 3), dtype=torch.float64)
        cells = states.movedim(1, -1).cpu().numpy()
        cost = steps * canvas[0] * canvas[1]
        return [
            Advance(Patch(cells[n]).trimmed(), sums[n].cpu().numpy(), bool(finite[n]), cost) for n in range(len(batch))
        ]


def keep_freed_memory() -> None:
    """glibc hands freed memory back to the system until it has seen a block this large freed. Until then, a dense step
    spends half its time on page faults for its hidden layer."""
    torch.empty(30 << 20, dtype=torch.uint8)


def plain_engine(rule: Rule[Floats], device: str = "cpu") -> DenseEngine:
    """The rule's own plain step, under keyed masks."""

    def stepper(worlds: Sequence[World]) -> Callable[[Tensor, int], Tensor]:
        shared = worlds[0]
        tensors = turned(rule, shared.angle).convert(lambda array: torch.tensor(array, device=device))

        def advance(states: Tensor, at: int) -> Tensor:
            fires = torch.as_tensor(np.stack([world.fires(at) for world in worlds])[:, None], device=device)
            return step(tensors, states, fires, shared.padding, shared.step_size)

        return advance

    return DenseEngine(stepper, rule.channels, device=device)
