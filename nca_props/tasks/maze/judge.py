"""The verdict on one maze. The answer at the last step decides; the others only tell kinds of failure apart."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Advance, Frames
from nca_props.records.finding import Breach
from nca_props.records.outcome import Outcome
from nca_props.runner.judge import Judge, Steps
from nca_props.runner.progress import Measures, Progress
from nca_props.tasks.maze.answers import Marker
from nca_props.tasks.maze.pictures import drawn

STEPS_A_MOVE = 4
"""A failed trial runs on to this many updates a move, twice what a breadth-first search needs, or twice its budget."""
MOST_OVERTIME = 4096
OVERTIME_STRIDE = 16
SETTLED = 8
"""Steps in a row that an answer must be right before it counts as found late, or as found and then lost."""


@dataclass(frozen=True, eq=False)
class MazeJudge(Judge):
    channel: int
    mark_threshold: float | None
    """None if the answer is a field of distances."""
    every_step: ClassVar[bool] = True
    end_label: ClassVar[str] = "predicted, crosses are stray"

    @property
    def marker(self) -> Marker:
        marker: Marker = self.trial.episode.truth
        return marker

    @property
    def probe(self) -> Frames:
        return Frames(self.channel, self.channel + 1)

    def measure(self, state: Patch) -> Mapping[str, float]:
        return {"error": self.marker.error(self._answer(state))}

    def read(self, advance: Advance) -> Measures:
        """How wrong an answer is takes long to tell, so that is worked out for the last one alone."""
        answers = self._answers(advance.sums[:, 0])
        changes = np.flatnonzero((answers[1:] != answers[:-1]).any((1, 2))) + 1
        wrong = [float(not self.marker.right(answers[step])) for step in (0, *changes)]
        errors = np.repeat(wrong, np.diff(changes, prepend=0, append=len(answers)))
        errors[-1] *= errors[-1] and self.marker.error(answers[-1])
        return {"error": errors}

    def outcome(self, progress: Progress) -> Steps[Outcome]:
        """With a symmetry, the trial survives if the model is right on both the maze and its image, or on neither."""
        trial, turned = self.trial, self.verdict(progress)
        if "symmetry" not in trial.case.condition:
            return (
                turned
                if turned.failure in (None, "lost", "non-finite")
                else (yield from self._given_time(turned, progress))
            )
        progress, judge = yield from trial.under(trial.case.condition.without("symmetry")).play()
        plain = judge.verdict(progress)
        both = replace(turned, strain=abs(plain.strain - turned.strain), cost=plain.cost + turned.cost, breach=None)
        if plain.survived == turned.survived:
            return replace(both, survived=True, error=0.0, failure=None, least_threshold=0.0)
        return replace(
            both, survived=False, error=max(plain.error, turned.error), failure="asymmetric", least_threshold=math.inf
        )

    def verdict(self, progress: Progress) -> Outcome:
        outcome, solution = super().verdict(progress), self.marker.solution
        found = progress.steps - progress.streak + 1 if outcome.survived else None
        wrong = self.marker.marked(self._answer(progress.state)) != solution.paths
        measures = {"recovery_time": found, "final_loss": float(wrong.mean()) if progress.finite else math.inf}
        strain = found / progress.steps if found else 1 + min(outcome.error, 1)
        return replace(outcome, strain=strain, measures=measures | {"path_length": solution.length or 0})

    def failure(self, progress: Progress, breach: Breach | None) -> str:
        # Before a model has done anything, it rightly shows no path between disconnected endpoints.
        lost = progress.longest >= SETTLED and self.marker.solution.length
        return "lost" if lost else str(self.marker.fault(self._answer(progress.state)))

    def picture(self, state: Patch) -> Image.Image:
        return drawn(self.marker, self.marker.marked(self._answer(state)))

    def references(self) -> dict[str, Image.Image]:
        solution = self.marker.solution
        return {"true path" if solution.length else "no true path": drawn(self.marker, solution.paths)}

    def _given_time(self, outcome: Outcome, progress: Progress) -> Steps[Outcome]:
        moves, steps = self.marker.solution.length or sum(self.marker.maze.size), progress.steps
        ample = max(2 * steps, math.ceil(STEPS_A_MOVE * (moves + 1) / max(self.trial.world.fire_rate, 1e-3)))
        limit, progress = min(ample, steps + MOST_OVERTIME) + SETTLED, progress.shocked(progress.state)
        while progress.finite and progress.steps < limit and progress.longest < SETTLED:
            progress = yield from self.trial.advance(progress, self, min(OVERTIME_STRIDE, limit - progress.steps))
        return replace(
            outcome, failure="too few steps" if progress.longest >= SETTLED else outcome.failure, cost=progress.cost
        )

    def _answer(self, state: Patch) -> NDArray[Any]:
        return self._answers(state.on(self.trial.world.canvas)[..., self.channel])

    def _answers(self, outputs: NDArray[Any]) -> NDArray[Any]:
        return outputs if self.mark_threshold is None else outputs > self.mark_threshold
