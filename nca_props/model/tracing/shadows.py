"""Shadows: for each element of a tensor, the channel and cell that it holds. They turn any layout into taps.

An element's id is 1 + channel * cells + cell, with channels counted on through the whole program. A constant's is 0.
Shadows belong to storage, not to tensors, so views and writes in place need no rules.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nca_props.model.program import Wall

LOST = -1
"""The id of an element that depends on the state, but is no channel of any cell."""
PADS: dict[Any, Any] = {"circular": "wrap", "reflect": "reflect", "replicate": "edge"}


class NotLocal(Exception):
    """The module is not one rule for every cell. The message follows the words 'that line'."""


class Shadows:
    def __init__(self, grid: tuple[int, ...]) -> None:
        self.height, self.width = grid
        self.cells = self.height * self.width
        # The tensor is kept so that its address is not used again. Ids are floats, since every operation takes those.
        self._kept: dict[int, tuple[Tensor, Tensor]] = {}

    def traced(self, tensor: object) -> bool:
        return isinstance(tensor, Tensor) and _address(tensor) in self._kept and bool(self.of(tensor).any())

    def of(self, tensor: Tensor) -> Tensor:
        """The tensor's ids, as a view that can be written to."""
        if _address(tensor) not in self._kept:
            size = tensor.untyped_storage().nbytes() // tensor.element_size()
            self._kept[_address(tensor)] = tensor, torch.zeros(size, dtype=torch.float64)
        return self._kept[_address(tensor)][1].as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())

    def fresh(self, first: int, width: int) -> Any:
        """[H, W, width]: the ids of the channels from `first` on."""
        cells = np.arange(self.cells).reshape(self.height, self.width, 1)
        return 1 + (first + np.arange(width)) * self.cells + cells

    def arrangement(self, ids: Tensor) -> Callable[[Tensor], Any]:
        """Given ids [*sides, k], a function from any tensor [*sides, n] to an array [rows, columns, the rest].

        There are more rows and columns than the grid has if the tensor was padded.
        """
        for sides in self._splits(list(ids.shape[:-1])):
            split = ids.reshape(*sides, -1)
            for down, across in np.ndindex(len(sides), len(sides)):
                if down != across and sides[down] >= self.height and sides[across] >= self.width:
                    around = split.movedim((down, across), (0, 1))[sides[down] // 2 :, sides[across] // 2 :]
                    here, below, right = (float(around[at].max()) for at in ((0, 0), (1, 0), (0, 1)))
                    if (below - here, right - here) == (self.width, 1):
                        return lambda t: t.reshape(*sides, -1).movedim((down, across), (0, 1)).flatten(2).numpy()
        raise NotLocal("combines cells from all over the canvas, or treats some differently")

    def _splits(self, sides: list[int]) -> Iterator[list[int]]:
        """The sides, and each way in which rows and columns may have been flattened into one of them."""
        yield sides
        for at, side in enumerate(sides):
            rest = 0 if side % self.cells else side // self.cells
            for inner in (n for n in range(1, rest + 1) if not rest % n):
                for grid in ((self.height, self.width), (self.width, self.height)):
                    yield [*sides[:at], rest // inner, *grid, inner, *sides[at + 1 :]]

    def margins(self, array: Any) -> list[tuple[int, int]]:
        spare = array.shape[0] - self.height, array.shape[1] - self.width
        return [*((n // 2, n - n // 2) for n in spare), (0, 0)]

    def inner(self, array: Any) -> Any:
        (top, _), (left, _), _ = self.margins(array)
        return array[top : top + self.height, left : left + self.width]

    def extended(self, fresh: Any, operands: Any) -> Any:
        """Ids for a result that was also computed in the padding, given its operands' ids there."""
        margins = self.margins(operands)
        for mode in PADS.values():
            if np.array_equal(np.pad(self.inner(operands), margins, mode), operands):
                return np.pad(fresh, margins, mode)
        ids = np.where(operands.any(2, keepdims=True), LOST, 0).repeat(fresh.shape[2], 2)
        self.inner(ids)[...] = fresh
        return ids

    def taps(self, ids: Any, values: Any) -> list[tuple[int, int, int, Wall]]:
        """The (channel, dy, dx, wall) that explains each of ids [H, W, n] in every cell, not just the middle one."""
        channels, cell = np.divmod(ids[self.height // 2, self.width // 2].astype(np.int64) - 1, self.cells)
        dy, dx = cell // self.width - self.height // 2, cell % self.width - self.width // 2
        rows, columns = np.arange(self.height)[:, None, None] + dy, np.arange(self.width)[:, None] + dx
        beyond = (rows < 0) | (rows >= self.height) | (columns < 0) | (columns >= self.width)
        first, walls = 1 + channels * self.cells, np.full(len(cell), None)
        # The first cell that looks beyond the wall shows the number that lies there.
        numbers = np.take_along_axis(values.reshape(self.cells, -1), beyond.reshape(self.cells, -1).argmax(0)[None], 0)
        plain = np.where(beyond, (ids == 0) & (values == numbers), ids == first + rows * self.width + columns).all(
            (0, 1)
        )
        walls[plain] = np.where(beyond.any((0, 1)), numbers[0], 0.0)[plain].tolist()
        for wall, mode in PADS.items() if not plain.all() else ():
            down, across = (
                np.pad(np.arange(n), n, mode)[at + n] for n, at in ((self.height, rows), (self.width, columns))
            )
            walls[(ids == first + down * self.width + across).all((0, 1)) & ~plain] = wall
        if (channels < 0).any() or any(wall is None for wall in walls):
            raise NotLocal("reads different neighbours in different cells")
        return list(zip(channels.tolist(), dy.tolist(), dx.tolist(), walls, strict=True))


def _address(tensor: Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)
