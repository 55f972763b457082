"""Automata with one planted fault each.

They all paint a small target, half of its cells at a step. A cell holds RGBA, its offset from the seed plus one, and
the pattern's age plus one, so that the usual seed is the cell at offset 0 and age 0.
"""

from functools import lru_cache

import numpy as np
import torch

CHANNELS, RADIUS = 7, 5
DY, DX = np.mgrid[-RADIUS:RADIUS, -RADIUS:RADIUS]
TARGET = np.stack([DY < 0, DX < 0, (DY + DX) % 2, np.ones_like(DY)], -1).astype(np.float32)
GROWN = 40


@lru_cache(8)
def pattern(seed, canvas):
    rows, columns = DY + seed[0], DX + seed[1]
    inside = (rows >= 0) & (rows < canvas[0]) & (columns >= 0) & (columns < canvas[1])
    cells = np.zeros((*canvas, CHANNELS), np.float32)
    cells[rows[inside], columns[inside]] = np.dstack([TARGET, DY + 1, DX + 1, np.ones_like(DY)])[inside]
    return cells


class Sound(torch.nn.Module):
    def forward(self, x, fire_rate=0.5):
        fires = torch.rand(*x.shape[2:], 1).numpy() < fire_rate
        (state,) = x.numpy().transpose(0, 2, 3, 1)
        return torch.from_numpy(self.step(state, fires, fire_rate).transpose(2, 0, 1)[None])

    def step(self, state, fires, fire_rate):
        y, x = divmod(int(state[..., 3].argmax()), state.shape[1])
        if state[y, x, 3] < 0.5:
            return np.zeros_like(state)
        seed = y - round(state[y, x, 4] - 1), x - round(state[y, x, 5] - 1)
        age = round(state[..., 6].max())
        light = self.brightness(seed, state.shape[:2], age, fire_rate)
        painted = pattern(seed, state.shape[:2]) * np.float32([light, light, light, 1, 1, 1, age + 1])
        return np.where(self.updated(fires, state, painted, age), painted, state)

    def brightness(self, seed, canvas, age, fire_rate):
        return 1

    def updated(self, fires, state, painted, age):
        return fires


class PositionDependent(Sound):
    def brightness(self, seed, canvas, age, fire_rate):
        return seed[1] - canvas[1] // 2 < 4


class CanvasDependent(Sound):
    def brightness(self, seed, canvas, age, fire_rate):
        return max(canvas) < 40


class DiesAt500(Sound):
    def step(self, state, fires, fire_rate):
        return super().step(state, fires, fire_rate) * (round(state[..., 6].max()) < 500)


class NeedsSynchrony(Sound):
    def brightness(self, seed, canvas, age, fire_rate):
        return fire_rate >= 0.8


class HealsOnlyCircles(Sound):
    def updated(self, fires, state, painted, age):
        """A round hole closes at once. Any other stays."""
        missing = (painted[..., 3] > 0) & (state[..., 3] < 0.5)
        if age < GROWN or not missing.any():
            return fires
        cells = np.argwhere(painted[..., 3] > 0)
        distances, gone = ((cells[:, None] - cells) ** 2).sum(2), missing[painted[..., 3] > 0]
        is_disc = (distances[:, gone].max(1) <= distances[:, ~gone].min(1)).any()
        return np.where(missing[..., None], is_disc, fires)


class GoesNaN(Sound):
    def brightness(self, seed, canvas, age, fire_rate):
        return np.nan if fire_rate > 0.6 and age == 20 else 1
