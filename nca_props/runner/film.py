"""A trial as pictures."""

from PIL import Image

from nca_props.records.finding import Film, Still
from nca_props.runner import pictures
from nca_props.runner.progress import Progress
from nca_props.runner.trial import Trial

FRAMES = 32


class Camera:
    """A trial's watcher. It keeps about FRAMES frames of a trial of any length, and those around each shock."""

    def __init__(self, trial: Trial, frames: int = FRAMES) -> None:
        self._judge, self._length = trial.judge, trial.length
        self.stride = -(-self._length // frames)
        self._stills = self._judge.references()
        self._frames: list[Image.Image] = []
        self._steps: list[int] = []
        self._errors: list[float | None] = []
        self._shocks: list[int] = []
        self._last: Progress | None = None

    def __call__(self, event: str, progress: Progress) -> None:
        if event != "step" or progress.steps - self._steps[-1] >= self.stride or progress.steps == self._length:
            self._frames.append(self._judge.picture(progress.state))
            self._steps.append(progress.steps)
            self._errors.append(self._judge.measure(progress.state)["error"])
        if event == "shock" and self._last:
            self._stills.setdefault("before", self._judge.picture(self._last.state))
            self._stills["shock"] = self._frames[-1]
            self._shocks.append(progress.steps)
        self._last = progress

    def film(self, more: dict[str, Image.Image]) -> Film:
        middle, last = len(self._frames) // 2, self._steps[-1]
        halfway = {} if self._shocks or more else {f"step {self._steps[middle]:,}": self._frames[middle]}
        end = self._judge.end_label if last == self._length else f"step {last:,}, then non-finite"
        stills = self._stills | halfway | {end: self._frames[-1]} | more
        return Film(
            animation=pictures.animation(self._frames),
            stills=[Still(label=label, picture=pictures.picture(frame)) for label, frame in stills.items()],
            steps=self._steps,
            errors=self._errors,
            shocks=self._shocks,
        )
