"""The target as one trial sees it: turned, moved with the seed, and wrapped or cropped by the canvas."""

import math
from dataclasses import dataclass

import numpy as np

from nca_props.model.arrays import Floats, Ints
from nca_props.model.rule import ALPHA


@dataclass(frozen=True, eq=False)
class Pattern:
    """The target's pixels that are not empty, by position relative to the seed."""

    rows: Ints
    columns: Ints
    rgba: Floats
    """[pixels, 4]"""

    @classmethod
    def of(cls, target: Floats, offset: tuple[int, int] = (0, 0)) -> "Pattern":
        rows, columns = np.nonzero(target.any(2))
        top, left = offset[0] - target.shape[0] // 2, offset[1] - target.shape[1] // 2
        return cls(rows + top, columns + left, target[rows, columns])

    @property
    def reach(self) -> tuple[int, int, int, int]:
        """The first and last row, and the first and last column, with any alpha."""
        seen = self.rgba[:, ALPHA] > 0
        rows, columns = self.rows[seen], self.columns[seen]
        return int(rows.min()), int(rows.max()), int(columns.min()), int(columns.max())

    def moved(self, degrees: float, shift: tuple[float, float] = (0, 0)) -> "Pattern":
        """Turned clockwise about the seed, and then shifted by rows and columns."""
        whole = round(shift[0]), round(shift[1])
        if not degrees and whole == shift:
            return Pattern(self.rows + whole[0], self.columns + whole[1], self.rgba)
        from scipy.ndimage import affine_transform

        radius = math.ceil(np.hypot(self.rows, self.columns).max()) + 2
        square = np.zeros((4, 2 * radius + 1, 2 * radius + 1), np.float32)
        square[:, self.rows + radius, self.columns + radius] = self.rgba.T
        sine, cosine = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
        back = np.array([[cosine, -sine], [sine, cosine]])
        offset = radius - back @ (radius + np.subtract(shift, whole))
        # A cubic keeps the markings sharp, but rings faintly into empty space.
        turned = np.stack([affine_transform(plane, back, offset, order=3) for plane in square], -1).clip(0, 1)
        return Pattern.of(turned * (turned[..., ALPHA:] > 1 / 255), whole)


@dataclass(frozen=True, eq=False)
class Goal:
    probe: Floats
    """[H, W, 8]: the target T, then its markings D."""
    rows: Ints
    """Where on the canvas T is not empty; `rgba` holds it there."""
    columns: Ints
    rgba: Floats
    energy: float
    """sum T^2"""
    marking_energy: float
    """sum D^2"""
    visible: float
    """The share of the target's alpha that is on the canvas."""

    @property
    def target(self) -> Floats:
        return self.probe[..., :4]


def place(pattern: Pattern, canvas: tuple[int, ...], seed: tuple[int, ...], wraps: bool) -> Goal:
    rows, columns = pattern.rows + seed[0], pattern.columns + seed[1]
    # A torus shows one period of the pattern, centred on it; what would overlap that is cropped.
    first_row, last_row, first_column, last_column = pattern.reach
    top = seed[0] + (first_row + last_row + 1 - canvas[0]) // 2 if wraps else 0
    left = seed[1] + (first_column + last_column + 1 - canvas[1]) // 2 if wraps else 0
    inside = (top <= rows) & (rows < top + canvas[0]) & (left <= columns) & (columns < left + canvas[1])
    rows, columns, rgba = rows[inside] % canvas[0], columns[inside] % canvas[1], pattern.rgba[inside].astype(float)

    alpha = rgba[:, ALPHA:]
    flat_colour = (alpha * rgba[:, :ALPHA]).sum(0) / max((alpha**2).sum(), 1e-30)
    markings = rgba[:, :ALPHA] - alpha * flat_colour
    probe = np.zeros((*canvas, 8), np.float32)
    probe[rows, columns, :7] = np.hstack([rgba, markings])
    visible = alpha.sum() / pattern.rgba[:, ALPHA].sum(dtype=float)
    return Goal(probe, rows, columns, rgba, float((rgba**2).sum()), float((markings**2).sum()), float(visible))
