"""A state, stored as the part of its canvas that is not empty."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from nca_props.model.arrays import Floats, Mask

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True, eq=False)
class Patch:
    """`cells` [h, w, C] has its corner at (top, left); every other cell is zero. Never changed in place.

    On a grid of another rank, `cells` [*grid, C] is the whole canvas.
    """

    cells: Floats
    top: int = 0
    left: int = 0

    @property
    def window(self) -> tuple[slice, ...]:
        corner = self.top, self.left
        return tuple(slice(at, at + size) for at, size in zip(corner, self.cells.shape[:-1], strict=False))

    @property
    def nbytes(self) -> int:
        return self.cells.nbytes

    def on(self, canvas: tuple[int, ...], channels: int | None = None) -> Floats:
        """[*canvas, C], or only its first channels."""
        cells = self.cells[..., :channels]
        whole = np.zeros((*canvas, cells.shape[-1]), np.float32)
        whole[self.window] = cells
        return whole

    def tensor(self, canvas: tuple[int, ...]) -> "Tensor":
        """A copy of the whole canvas, on whichever device holds it."""
        import torch

        return torch.from_numpy(self.on(canvas))

    def erased(self, mask: Mask, first: int = 0) -> "Patch":
        """With zeros in the canvas's masked cells, from channel `first` on."""
        cells = self.cells.copy()
        cells[..., first:][mask[self.window]] = 0
        return Patch(cells, self.top, self.left)

    def plus(self, noise: Floats) -> "Patch":
        """`noise` covers the canvas, and is added to as many of the last channels as it has."""
        whole = self.on(noise.shape[:-1])
        whole[..., -noise.shape[-1] :] += noise
        return Patch(whole)

    def trimmed(self) -> "Patch":
        if self.cells.ndim != 3:
            return Patch(self.cells.copy())
        used = np.asarray(self.cells.any(2))
        rows, columns = np.flatnonzero(used.any(1)), np.flatnonzero(used.any(0))
        if not len(rows):
            return Patch(self.cells[:0, :0].copy())
        cells = self.cells[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        return Patch(cells.copy(), self.top + int(rows[0]), self.left + int(columns[0]))
