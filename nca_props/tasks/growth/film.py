"""Pictures of a trial."""

import numpy as np
from PIL import Image

from nca_props.model.arrays import Floats
from nca_props.model.rule import ALPHA
from nca_props.records.finding import Film, Still
from nca_props.tasks import pictures
from nca_props.tasks.growth.scoring import ERROR, Criteria, Progress

FRAMES = 32


def on_white(rgba: Floats, colour: str) -> Image.Image:
    alpha = rgba[..., ALPHA:].clip(0, 1)
    return pictures.image(1 - alpha + rgba[..., :ALPHA] * (alpha if colour == "straight" else 1))


class Camera:
    """A trial's watcher. It keeps about FRAMES frames of a trial of any length, and those around each shock."""

    def __init__(self, length: int) -> None:
        self.stride = -(-length // FRAMES)
        self._length = length
        self._frames: list[Image.Image] = []
        self._stills: dict[str, Image.Image] = {}
        self._steps: list[int] = []
        self._errors: list[float | None] = []
        self._shocks: list[int] = []
        self._last: Progress | None = None

    def __call__(self, event: str, progress: Progress, criteria: Criteria) -> None:
        if event == "seed":
            self._stills["target"] = on_white(criteria.goal.target, criteria.card.colour)
        if event == "shock" and self._last:
            self._stills.setdefault("before", _frame(self._last, criteria))
            self._stills["shock"] = _frame(progress, criteria)
            self._shocks.append(progress.steps)
        if event != "step" or progress.steps - self._steps[-1] >= self.stride or progress.steps == self._length:
            self._frames.append(_frame(progress, criteria))
            self._steps.append(progress.steps)
            self._errors.append(
                progress.recent[-1][ERROR] if progress.recent else criteria.of_state(progress.state)[ERROR]
            )
        self._last = progress

    def film(self) -> Film:
        middle = len(self._frames) // 2
        halfway = {} if self._shocks else {f"step {self._steps[middle]:,}": self._frames[middle]}
        end = "end" if self._steps[-1] == self._length else f"step {self._steps[-1]:,}, then non-finite"
        stills = self._stills | halfway | {end: self._frames[-1]}
        return Film(
            animation=pictures.animation(self._frames),
            stills=[Still(label=label, picture=pictures.picture(frame)) for label, frame in stills.items()],
            steps=self._steps,
            errors=self._errors,
            shocks=self._shocks,
        )


def _frame(progress: Progress, criteria: Criteria) -> Image.Image:
    height, width = criteria.goal.probe.shape[:2]
    with np.errstate(all="ignore"):
        return on_white(progress.state.on((height, width), 4), criteria.card.colour)
