"""The turn, mirror image and shift of the target that a state comes closest to."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from nca_props.engine.patch import Patch
from nca_props.model.arrays import Floats
from nca_props.model.rule import ALPHA
from nca_props.tasks.growth.goal import Pattern

COARSE_DEGREES = 10.0
REFINEMENTS = 4


@dataclass(frozen=True)
class Pose:
    """Mirrored left to right, then turned clockwise about the seed, then shifted."""

    mirrored: bool = False
    degrees: float = 0.0
    shift: tuple[float, float] = (0.0, 0.0)

    def of(self, pattern: Pattern) -> Pattern:
        facing = Pattern(pattern.rows, -pattern.columns, pattern.rgba) if self.mirrored else pattern
        return facing.moved(self.degrees, self.shift)


def best_pose(pattern: Pattern, rgba: Patch, allowed: Collection[str]) -> Pose:
    """`rgba` has its corner relative to the seed. A mirror image may lie along either axis, even if it may not turn.

    A whole pattern has its centre of mass where the target's is, which leaves one angle to search.
    """
    cells = np.pad(rgba.cells[..., :4], ((1, 2), (1, 2), (0, 0)))
    alpha, corner = cells[..., ALPHA].clip(0, 1), complex(rgba.left - 1, rgba.top - 1)
    if not alpha.any():
        return Pose()
    rows, columns = np.indices(alpha.shape)
    centre = corner + np.average(columns + 1j * rows, weights=alpha)
    turns, slides = "rotation" in allowed, "shift" in allowed
    found = []
    for mirrored in (False, True)[: 1 + ("reflection" in allowed)]:
        points = (-pattern.columns if mirrored else pattern.columns) + 1j * pattern.rows
        middle = np.average(points, weights=pattern.rgba[:, ALPHA]) * slides
        degrees = np.arange(0, 360, COARSE_DEGREES if turns else 180 if mirrored else 360)
        places = np.full(len(degrees), centre * slides)
        for level in range(REFINEMENTS + 1):
            spins = np.exp(1j * np.radians(degrees))
            matches = _matches(cells, np.outer(spins, points - middle) + places[:, None] - corner, pattern.rgba)
            best = matches.argmax()
            angle, place, spin = degrees[best], places[best], spins[best]
            steps = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (0, 1j), (0, -1j)]) / 2 ** (level + 1)
            degrees, places = angle + turns * COARSE_DEGREES * steps[:, 0].real, place + slides * 2 * steps[:, 1]
        shift = place - spin * middle
        # Whole cells need no blurring, and a pattern that cannot turn lies on the grid.
        shift = shift if turns else complex(round(shift.real), round(shift.imag))
        found.append((matches[best], Pose(mirrored, float(angle % 360), (float(shift.imag), float(shift.real)))))
    return max(found, key=lambda each: each[0])[1]


def _matches(cells: Floats, places: np.ndarray, rgba: Floats) -> Floats:
    """For each row of places (column + row * 1j), the sum of the target's pixels times the cells there."""
    y, x = places.imag.clip(0, len(cells) - 2), places.real.clip(0, cells.shape[1] - 2)
    top, left = y.astype(int), x.astype(int)
    matches = np.zeros(len(places))
    for row, tall in ((top, 1 - (y - top)), (top + 1, y - top)):
        for column, wide in ((left, 1 - (x - left)), (left + 1, x - left)):
            matches += (np.einsum("npc,pc->np", cells[row, column], rgba) * tall * wide).sum(1)
    return matches
