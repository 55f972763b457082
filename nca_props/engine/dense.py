"""The torch back end: every cell of every canvas, at any rank. It runs whatever the kernels do not."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import isfinite, prod

import numpy as np
import torch
from torch import Tensor

from nca_props.engine.draws import KeyedDraws
from nca_props.engine.halving import within_memory
from nca_props.engine.patch import Patch
from nca_props.engine.resident import Resident
from nca_props.engine.rollout import Advance, Frames, Probe, Rollout, by_group
from nca_props.model.arrays import Floats
from nca_props.model.interface import Draws, Knobs, Model
from nca_props.model.rule import Rule, turned
from nca_props.model.step import step

CELLS_AT_ONCE = {"cpu": 1 << 13}
"""On a CPU, a batch whose hidden layer outgrows the cache is slower than its trials one by one."""
CELLS_ON_A_CARD = 1 << 21
CELLS_AHEAD = 1 << 16
"""Masks are drawn, and frames scored, for so many cells at a time: several steps of a small batch."""


@dataclass(frozen=True)
class DenseEngine:
    model: Model
    device: str = "cpu"
    name: str = "torch"
    keyed: bool = True
    alone: bool = False
    """The model takes one trial at a time."""

    def __post_init__(self) -> None:
        keep_freed_memory()

    @property
    def channels(self) -> int:
        return self.model.channels

    @property
    def batch(self) -> int:
        return 1 if self.alone else 16 if self.device == "cpu" else 256

    def advance(self, rollouts: Sequence[Rollout]) -> list[Advance]:
        return by_group(rollouts, alike, self._in_batches)

    def _in_batches(self, group: list[Rollout]) -> list[Advance]:
        cells = CELLS_AT_ONCE.get(self.device, CELLS_ON_A_CARD)
        size = 1 if self.alone else max(1, cells // prod(group[0].world.canvas))
        batches = (group[first : first + size] for first in range(0, len(group), size))
        return [advance for batch in batches for advance in within_memory(self._together, batch)]

    @torch.no_grad()
    def steps(self, batch: Sequence[Rollout]) -> tuple[Tensor, Tensor, Tensor]:
        """The last states, what was seen after each step, and whether all stayed finite. Nothing leaves the device."""
        first, worlds = batch[0], [rollout.world for rollout in batch]
        canvas, knobs, probe = first.world.canvas, first.world.knobs, first.probe
        states = torch.stack([rollout.state.tensor(canvas).to(self.device) for rollout in batch]).movedim(-1, 1)
        ahead = min(max(CELLS_AHEAD // (len(batch) * prod(canvas)), 1), first.steps)
        draws, read = KeyedDraws(worlds, self.device, ahead=ahead), self._reader(batch)
        watched = slice(probe.first, probe.last) if isinstance(probe, Frames) else slice(4)
        sides, totals = tuple(range(1, states.ndim)), [states.new_zeros(len(batch))]
        seen: list[Tensor] = []
        frames: list[Tensor] = []
        for draws.step in range(first.start, first.start + first.steps):
            states = self.model(states, knobs, draws)
            totals.append(states.sum(sides))
            if probe:
                frames.append(states[:, watched].clone())
            if len(frames) == ahead:
                seen.append(read(torch.stack(frames, 1)))
                frames.clear()
            # Some modules raise on a NaN. Only a CPU can look for one without waiting.
            if self.device == "cpu" and not any(map(isfinite, totals[-1].tolist())):
                break
        seen += [read(torch.stack(frames, 1))] if frames else []
        finite = torch.stack(totals).isfinite().all(0)
        return states, torch.cat(seen, 1) if seen else states.new_zeros(len(batch), 0, 3), finite

    def _together(self, batch: Sequence[Rollout]) -> list[Advance]:
        states, seen, finite = self.steps(batch)
        cost = batch[0].steps * prod(batch[0].world.canvas)
        ends = [self.kept(state) for state in states.movedim(1, -1)]
        return [Advance(*each, cost) for each in zip(ends, seen.cpu().numpy(), finite.tolist(), strict=True)]

    def kept(self, state: Tensor) -> Patch:
        return Patch(state.numpy()).trimmed() if self.device == "cpu" else Resident(state.clone())

    def _reader(self, batch: Sequence[Rollout]) -> Callable[[Tensor], Tensor]:
        """From frames [N, steps, channels, *grid] to what the probe asks of each."""
        if not isinstance(batch[0].probe, Probe):
            return lambda frames: frames
        weights = torch.as_tensor(np.stack([_weights(each.probe) for each in batch]), device=self.device)

        def sums(frames: Tensor) -> Tensor:
            x = frames.flatten(2).double()
            return x @ weights[:, 0] + x.square_() @ weights[:, 1]

        return sums


def alike(rollout: Rollout) -> Hashable:
    """Rollouts can share a batch if this is equal."""
    world, probe = rollout.world, rollout.probe
    return world.canvas, world.knobs, rollout.start, rollout.steps, Probe if isinstance(probe, Probe) else probe


def _weights(probe: object) -> Floats:
    """[2, 4 * cells, 3]: each sum's factors on x, and then on x squared."""
    assert isinstance(probe, Probe)
    pull, markings = -2 * probe.goal[..., :4], probe.goal[..., 4:]
    ones = np.ones_like(pull)
    inside = 0 * ones if probe.wound is None else probe.wound[..., None] * ones
    factors = np.array([[pull, markings, pull * inside], [ones, 0 * ones, inside]], float)
    return np.moveaxis(factors, -1, 2).reshape(2, 3, -1).swapaxes(1, 2)


def keep_freed_memory() -> None:
    """glibc hands freed memory back to the system until it has seen a block this large freed. Until then, a dense step
    spends half its time on page faults for its hidden layer."""
    torch.empty(30 << 20, dtype=torch.uint8)


class PlainRule:
    """A built-in rule as a model, through its plain step."""

    def __init__(self, rule: Rule[Floats], device: str = "cpu") -> None:
        self.channels = rule.channels
        self._turned = lru_cache(4)(lambda angle: turned(rule, angle).convert(lambda a: torch.tensor(a, device=device)))

    def __call__(self, state: Tensor, knobs: Knobs, draws: Draws) -> Tensor:
        return step(self._turned(knobs.angle), state, draws.fires(), knobs.padding, knobs.step_size)


def plain_engine(rule: Rule[Floats], device: str = "cpu") -> DenseEngine:
    return DenseEngine(PlainRule(rule, device), device)
