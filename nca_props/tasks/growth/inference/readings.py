"""The ways to read one image as a target, each worked out once."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from nca_props.model.arrays import Floats
from nca_props.model.rule import ALPHA
from nca_props.tasks.growth.card import Size
from nca_props.tasks.growth.goal import Pattern
from nca_props.tasks.growth.target import TURNS, coloured, resized, scaled_shape, without_background

DRAFT_SIZE = 512
"""Trying many sizes of a huge image starts from a copy this large."""


@dataclass(frozen=True)
class Reading:
    background: str
    target_size: Size
    colour: str


@dataclass(frozen=True)
class Totals:
    energy: float
    mass: float
    extent: int
    """The longer side of what is not empty."""


class Readings:
    def __init__(self, image: Floats) -> None:
        self.shape, self.side = image.shape[:2], max(image.shape[:2])
        self._cut_out = lru_cache(3)(lambda background: without_background(image, background))
        self._draft = lru_cache(3)(lambda background: resized(self._cut_out(background), min(self.side, DRAFT_SIZE)))
        self.totals, self.pattern = lru_cache(4096)(self._totals), lru_cache(32)(self._pattern)
        self.spectra = lru_cache(40)(self._spectra)

    def _target(self, reading: Reading) -> Floats:
        shape = scaled_shape(self.shape, reading.target_size)
        source = self._draft if max(shape) < DRAFT_SIZE else self._cut_out
        return coloured(resized(source(reading.background), shape), reading.colour)

    def _totals(self, reading: Reading) -> Totals:
        target = self._target(reading)
        lines = [np.flatnonzero(target[..., ALPHA].any(side)) for side in (0, 1)]
        extent = max(int(np.ptp(line)) + 1 if len(line) else 0 for line in lines)
        return Totals(float((target**2).sum()), float(target[..., ALPHA].sum()), extent)

    def _pattern(self, reading: Reading) -> Pattern:
        return Pattern.of(self._target(reading))

    def _spectra(self, reading: Reading, side: int) -> Any:
        """[turns, 4, side, side // 2 + 1]: conjugated, so that a product with it is a correlation."""
        pattern, planes = self.pattern(reading), np.zeros((len(TURNS), 4, side, side), np.float32)
        for turn, plane in zip(TURNS, planes, strict=True):
            rows, columns = turn @ [pattern.rows, pattern.columns] % side
            plane[:, rows, columns] = pattern.rgba.T
        return np.fft.rfft2(planes).conj()
