"""Writing a program down, from the shadows of what each operation read."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from nca_props.model.arrays import Mask
from nca_props.model.program import Constant, Fire, Instruction, Map, Read, Tap, whole
from nca_props.model.tracing.shadows import NotLocal, Shadows


class Operand(NamedTuple):
    """Both are [*sides, k], where the sides hold rows, columns and groups in any order."""

    ids: Tensor
    values: Tensor


class Writer:
    def __init__(self, grid: tuple[int, ...], fires: Mask) -> None:
        self.shadows, self._fires = Shadows(grid), fires
        self.instructions: list[Instruction] = []
        self.varied = False
        """Whether a constant differed between cells. It was taken as it is in one of them."""
        self._firsts, self._places = [0], dict[Instruction, int]()

    def field(self, tensor: Tensor, instruction: Instruction) -> Tensor:
        """Let `tensor` [1, width, H, W] be the instruction's value."""
        ids = self.shadows.fresh(self._firsts[self._written(instruction)], instruction.width)
        self.shadows.of(tensor).copy_(torch.from_numpy(ids).movedim(2, 0))
        return tensor

    def compute(self, operands: Sequence[Operand], outputs: int, make: Callable[[Any], Instruction]) -> Tensor:
        """Write what `make` gives for the operands' reads. Returns the result's ids [*sides, outputs]."""
        guide = max((operand.ids for operand in operands), key=lambda ids: float(ids.max()))
        arranged = self.shadows.arrangement(guide)
        ids = [arranged(operand.ids) for operand in operands]
        instruction = make(tuple(self._read(each, arranged(o.values)) for each, o in zip(ids, operands, strict=True)))
        fresh = self.shadows.fresh(self._firsts[self._written(instruction)], instruction.width)
        if fresh.shape[:2] != ids[0].shape[:2]:
            fresh = self.shadows.extended(fresh, np.concatenate(ids, 2))
        result = torch.empty(*guide.shape[:-1], outputs, dtype=torch.float64)
        result.numpy().reshape(-1)[arranged(torch.arange(result.numel()))] = fresh
        return result

    def output(self, state: Tensor) -> Read:
        read = self._read(*(part[0].movedim(0, 2).numpy() for part in (self.shadows.of(state), state.detach())))
        if self.varied:
            raise NotLocal("holds a constant that is not the same in every cell")
        return read

    def _read(self, ids: Any, values: Any) -> Read:
        ids, values = self.shadows.inner(ids), self.shadows.inner(values)
        traced = ids.any((0, 1))
        constants = iter(() if traced.all() else self._constants(values[..., ~traced]))
        taps = iter(self.shadows.taps(ids[..., traced], values[..., traced]) if traced.any() else ())
        return tuple(self._tap(*next(taps)) if each else next(constants) for each in traced)

    def _tap(self, channel: int, *where: Any) -> Tap:
        value = bisect_right(self._firsts, channel) - 1
        return Tap(value, channel - self._firsts[value], *where)

    def _constants(self, values: Any) -> Read:
        """Of values [H, W, n] that do not depend on the state. Each has one value, or two that follow the fire mask."""
        on, off = values[self._fires][0], values[~self._fires][0]
        self.varied |= not np.array_equal(values, np.where(self._fires[..., None], on, off), equal_nan=True)
        pairs = list(zip(on.tolist(), off.tolist(), strict=True))
        places = {pair: at for at, pair in enumerate(dict.fromkeys(pairs))}
        ons, offs = zip(*places, strict=True)

        def constant(numbers: tuple[float, ...]) -> Read:
            return whole(self._written(Constant(numbers)), len(numbers))

        if ons == offs:
            taps = constant(ons)
        else:
            taps = whole(self._written(Fire()), 1) * len(ons)
            if any(offs):
                taps = whole(self._written(Map("where", (taps, constant(ons), constant(offs)))), len(ons))
            elif ons != (1,):
                taps = whole(self._written(Map("mul", (taps, constant(ons)))), len(ons))
        return tuple(taps[places[pair]] for pair in pairs)

    def _written(self, instruction: Instruction) -> int:
        if instruction not in self._places:
            self._places[instruction] = len(self.instructions)
            self.instructions.append(instruction)
            self._firsts.append(self._firsts[-1] + instruction.width)
        return self._places[instruction]
