"""A cell program in plain torch. It is the CPU kernel's specification, and what runs a traced module on a GPU."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from nca_props.model.interface import Draws, Knobs
from nca_props.model.program import (
    Constant,
    Draw,
    Fire,
    Instruction,
    Knob,
    Linear,
    Map,
    Program,
    Read,
    Reduce,
    Wall,
    as_convolution,
    reads,
)

Compute: TypeAlias = Callable[[list[Tensor], Knobs, Draws], Tensor]
"""From the earlier values, each [N, width, H, W], to the next."""

FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "silu": F.silu,
    "gelu": F.gelu,
    "where": lambda chosen, one, other: torch.where(chosen != 0, one, other),
}


class Interpreter:
    """A program as a `Model`. Walls and angle are in the program, so the knobs for them do nothing here."""

    def __init__(self, program: Program, device: str = "cpu") -> None:
        self.channels, self._device = program.channels, device
        self._computes = [self._compute(instruction) for instruction in program.instructions[1:]]
        self._output = self._gather(program.output)
        last = {tap.value: at for at, each in enumerate(program.instructions) for read in reads(each) for tap in read}
        kept = {0, *(tap.value for tap in program.output)}
        self._spent = [[v for v in last if last[v] == at and v not in kept] for at in range(1, len(self._computes) + 1)]

    def __call__(self, state: Tensor, knobs: Knobs, draws: Draws) -> Tensor:
        values = [state]
        for compute, spent in zip(self._computes, self._spent, strict=True):
            values.append(compute(values, knobs, draws).float().expand(len(state), -1, *state.shape[2:]))
            for value in spent:
                values[value] = state
        return self._output(values).contiguous()

    def _compute(self, instruction: Instruction) -> Compute:
        match instruction:
            case Constant(numbers):
                constant = torch.tensor(numbers, device=self._device).view(1, -1, 1, 1)
                return lambda values, knobs, draws: constant
            case Knob(name):
                return lambda values, knobs, draws: values[0].new_full((1, 1, 1, 1), getattr(knobs, name))
            case Fire():
                return lambda values, knobs, draws: draws.fires()
            case Draw(kind, index, width):
                return lambda values, knobs, draws: getattr(draws, kind)(index, width)
            case Map(name, operands):
                function, gathers = FUNCTIONS.get(name) or getattr(torch, name), list(map(self._gather, operands))
                return lambda values, knobs, draws: function(*(gather(values) for gather in gathers))
            case Reduce(name, read, width):
                gather, reduce = self._gather(read), getattr(torch, name)
                return lambda values, knobs, draws: reduce(gather(values).unflatten(1, (width, -1)), 2)
        assert isinstance(instruction, Linear)
        sources, kernels = as_convolution(instruction)
        weight, bias = (torch.tensor(array, device=self._device) for array in (kernels, instruction.bias))
        gather = self._gather(sources, kernels.shape[-1] // 2)
        return lambda values, knobs, draws: F.conv2d(gather(values), weight.flatten(0, 1), bias, groups=len(weight))

    def _gather(self, read: Read, margin: int = 0) -> Callable[[list[Tensor]], Tensor]:
        """[N, taps, H + 2 * margin, W + 2 * margin]. Taps that differ only in their channel are taken together."""
        alike = defaultdict(list)
        for at, tap in enumerate(read):
            alike[tap._replace(channel=0)].append(at)
        parts = [(tap, self._picker([read[at].channel for at in places])) for tap, places in alike.items()]
        in_order = self._picker(np.argsort(np.concatenate(list(alike.values()))).tolist())

        def gather(values: list[Tensor]) -> Tensor:
            taken = [_shifted(pick(values[tap.value]), tap.dy, tap.dx, margin, tap.wall) for tap, pick in parts]
            return in_order(torch.cat(taken, 1)) if taken[1:] else taken[0]

        return gather

    def _picker(self, channels: list[int]) -> Callable[[Tensor], Tensor]:
        first, count = channels[0], len(channels)
        if channels == list(range(first, first + count)):
            return lambda value: value[:, first : first + count]
        if channels == [first] * count:
            return lambda value: value[:, first : first + 1].expand(-1, count, -1, -1)
        index = torch.tensor(channels, device=self._device)
        return lambda value: value.index_select(1, index)


def _shifted(value: Tensor, dy: int, dx: int, margin: int, wall: Wall) -> Tensor:
    if not (dy or dx or margin):
        return value
    (height, width), reach = value.shape[2:], max(abs(dy), abs(dx)) + margin
    if isinstance(wall, str):
        rows, columns = (_padded(size, reach, wall, value.device) for size in (height, width))
        padded = value.index_select(2, rows).index_select(3, columns)
    else:
        padded = F.pad(value, (reach,) * 4, value=wall)
    return padded.narrow(2, reach + dy - margin, height + 2 * margin).narrow(3, reach + dx - margin, width + 2 * margin)


@lru_cache(256)
def _padded(size: int, reach: int, wall: str, device: torch.device) -> Tensor:
    """torch's own padding refuses to reach further than a small canvas is wide."""
    mode: Any = {"circular": "wrap", "reflect": "reflect", "replicate": "edge"}[wall]
    return torch.tensor(np.pad(np.arange(size), reach, mode), device=device)
