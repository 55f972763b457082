"""The maze task, as the harness sees it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nca_props.records.condition import Case, Condition, derive_rng
from nca_props.records.finding import Film
from nca_props.records.outcome import Outcome
from nca_props.records.plan import Claim, Control, MapGrid, MatrixGroup, Placement
from nca_props.tasks import pictures
from nca_props.tasks.maze import survey
from nca_props.tasks.maze.axes import DRAWN_BY, maze_space, shortest_drawn
from nca_props.tasks.maze.batches import play
from nca_props.tasks.maze.card import DEFINITIONS, SIZE, MazeCard
from nca_props.tasks.maze.claims import CAPABILITIES, maze_claims
from nca_props.tasks.maze.film import Camera, predicted_path, true_path
from nca_props.tasks.maze.generators import Distribution
from nca_props.tasks.maze.grid import Maze
from nca_props.tasks.maze.rules import Automaton
from nca_props.tasks.maze.trial import Trial, agreement

LONGEST_SPELLED = 72
"""A description spells out a maze of up to 8x8."""
OWN_FIRING = "the module draws its own fire masks, and has no fire_rate argument or attribute to set"


class MazeTask:
    capabilities: Mapping[str, str] = CAPABILITIES
    threshold = 0.0

    def __init__(self, card: MazeCard, automaton: Automaton, device: str = "cpu") -> None:
        self.card, self.automaton, self.device = card, automaton, device
        self.space = maze_space(card, {"fire_rate": OWN_FIRING} if automaton.fires_itself else {})
        self.definitions: dict[str, Any] = card.model_dump(mode="json", include=set(DEFINITIONS))
        self.engine_name = automaton.name
        self.batch = 1 if automaton.alone else 16 if device == "cpu" else 256

    def evaluate(self, cases: Sequence[Case], states: bool = False) -> list[Outcome]:
        outcomes = []
        # Trials hold their mazes and answers, so only a few batches' worth exist at a time.
        for first in range(0, len(cases), 4 * self.batch):
            for trials in self._played(cases[first : first + 4 * self.batch]):
                parts = [trial.outcome() for trial in trials]
                outcomes.append(agreement(*parts) if len(parts) == 2 else parts[0])
        return outcomes

    def maze(self, case: Case) -> Maze:
        values = self.space.values(case.condition)
        if values["maze"]:
            return Maze.of(values["maze"])
        distribution = Distribution(min_distance=self.card.min_distance, **{key: values[key] for key in DRAWN_BY})
        return distribution.draw(np.random.default_rng(derive_rng(case.rng, "maze")))

    def pinned(self, case: Case) -> Condition:
        return self.space.condition({**case.condition, "maze": self.maze(case).text})

    def claims(self) -> list[Claim]:
        return maze_claims(self.card, self.space)

    def controls(self, condition: Condition) -> list[Control]:
        if set(condition) <= {"steps", "demand"} or "maze" in condition:
            return []
        advice = "Check the card's convention, inputs, output_channel and steps, or lower its probability."
        if "path_length" not in condition:
            return [Control("solving", Condition(), f"It fails its training mazes. {advice}")]
        # Training mazes mix all lengths, so a model that solves only short paths fails them.
        easiest = Condition(path_length=shortest_drawn(self.card))
        if condition == easiest:
            return []
        return [Control("short paths", easiest, f"It fails its shortest training paths. {advice}")]

    def matrix(self) -> list[MatrixGroup]:
        return survey.matrix(self.card)

    def maps(self) -> list[MapGrid]:
        return survey.planes(self.card)

    def placements(self) -> list[Placement]:
        return []

    def combinable(self) -> list[str]:
        return survey.COMBINABLE

    def describe(self, case: Case) -> str:
        trial = self._trials(case)[0]
        length, walls = trial.judge.solution.length, trial.maze.wall_count
        path = f"a path of {length} move{'s' * (length != 1)}" if length else "no path"
        parts = [f"{SIZE.show(trial.maze.size)} maze with {walls} wall{'s' * (walls != 1)} and {path}"]
        parts[0] += f" ({text})" if len(text := trial.maze.text) <= LONGEST_SPELLED else ""
        for key, value in case.condition.items():
            if key not in ("maze", "size", "path_length", "disconnected"):
                parts.append(f"{self.space.axis(key).title} {self.space.axis(key).domain.show(value)}")
        return "; ".join(parts)

    def film(self, case: Case) -> Film:
        trials = self._trials(case)
        cameras = [Camera(trial) for trial in trials]
        play(trials, self.automaton, self.card, self.device)
        shown = _worst(trials)
        labels = "before it is turned", f"after {case.condition.get('symmetry')}"
        others = {labels[index]: predicted_path(trial) for index, trial in enumerate(trials) if index != shown}
        return cameras[shown].film(others)

    def still(self, case: Case) -> str:
        (trials,) = self._played([case])
        return pictures.picture(predicted_path(trials[_worst(trials)]))

    def target_picture(self) -> str:
        return pictures.picture(true_path(self._trials(Case(Condition(), 0))[0].judge))

    def _trials(self, case: Case) -> list[Trial]:
        """One trial, and a second on the turned maze if the case has a symmetry."""
        maze, values = self.maze(case), self.space.values(case.condition)
        shared = maze, values["steps"], values["fire_rate"], case.rng, values["demand"] == "shortest"
        return [Trial(*shared), *([Trial(*shared, values["symmetry"])] if values["symmetry"] else [])]

    def _played(self, cases: Sequence[Case]) -> list[list[Trial]]:
        groups = [self._trials(case) for case in cases]
        play([trial for trials in groups for trial in trials], self.automaton, self.card, self.device)
        return groups


def _worst(trials: Sequence[Trial]) -> int:
    return int(np.argmax([trial.outcome().error for trial in trials]))
