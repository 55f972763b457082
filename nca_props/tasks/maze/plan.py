"""What is special in the testing of mazes: their own axes, claims, controls, matrix and maps."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from nca_props.records.axis import Axis
from nca_props.records.condition import Case, Condition
from nca_props.records.domain import Value
from nca_props.records.plan import Claim, Control, MapGrid, MatrixGroup
from nca_props.runner.axes import AxisMaker, equal_time
from nca_props.runner.card import MOST_STEPS
from nca_props.runner.plan import Plan
from nca_props.runner.regions import region_text
from nca_props.runner.runner import Runner
from nca_props.tasks.maze.axes import DRAWN_BY, maze_axes, require_drawable, resized, resized_with_steps, shortest_drawn
from nca_props.tasks.maze.card import GENERATOR, SIZE, MazeCard
from nca_props.tasks.maze.grid import LARGEST_SIDE, TURNS
from nca_props.tasks.maze.routes import longest_route

LONGER = 8
SYMMETRIES = {
    "rotation": [name for name in TURNS if name.startswith("rotate")],
    "reflection": ["mirror", "flip", "transpose", "antitranspose"],
    "swap": ["swap"],
}


class MazePlan(Plan):
    advice = "Check the card's convention, inputs, output_channel and steps, or lower its probability."

    def __init__(self, runner: Runner, mazes: MazeCard) -> None:
        super().__init__(runner)
        self._mazes, self.capability = mazes, "solve"
        self.capabilities = {
            "solve": "solve",
            "persist": "stay right",
            "refuse": "say there is no path",
            "shift": "survive a shift",
        }

    def survival(self) -> str:
        return "A trial is one maze, and survives if the answer at its last step is right."

    def definitions(self) -> dict[str, Any]:
        return self._mazes.definitions()

    def axes(self, maker: AxisMaker, common: list[Axis]) -> list[Axis]:
        return [*maze_axes(self._mazes, maker), *common]

    def tidy(self, values: dict[str, Value]) -> dict[str, Value]:
        require_drawable(values, {key: self.runner.space.axes[key].origin for key in DRAWN_BY})
        return super().tidy(values)

    def built_in(self) -> list[Claim]:
        return [replace(claim, topic="shortest path") for claim in super().built_in()]

    def regions(self) -> dict[str, dict[str, Any]]:
        return {
            "valid": {"demand": "valid"},
            "disconnected": {"disconnected": True},
            "longer": {"steps": [self.card.steps, min(LONGER * self.card.steps, MOST_STEPS)]},
            **{name: {"symmetry": turns} for name, turns in SYMMETRIES.items()},
        }

    def wording(self, region: Mapping[str, Any]) -> tuple[str, str, str]:
        card, space = self.card, self.runner.space
        extents = {key: space.axis(key).extent(given) for key, given in region.items()}

        def under(key: str = "") -> str:
            others = region_text({other: given for other, given in region.items() if other != key}, space)
            return f" with {others}" if others else ""

        if "symmetry" in extents:
            return "symmetry", "shift", f"do equally well under {' or '.join(extents['symmetry'])}{under('symmetry')}"
        if extents.get("disconnected") == (True,):
            return (
                "no path",
                "refuse",
                f"refrain from marking a path between disconnected endpoints{under('disconnected')}",
            )
        if extents.get("demand") == ("valid",):
            return "valid path", "solve", f"find a valid path{under('demand')}"
        if set(extents) == {"steps"} and extents["steps"][1] > card.steps:
            return "longer run", "persist", "stay right for {:,} to {:,} steps".format(*extents["steps"])
        capability = "solve" if set(extents) <= {"path_length", "steps", "maze"} else "shift"
        return "shortest path", capability, f"find a shortest path{under()}"

    def claims(self) -> list[Claim]:
        note = "holds by construction: a descent cannot cross a wall, so it never reaches such a goal"
        vacuous = "" if self._mazes.masks else "no path"
        return [replace(claim, note=note) if claim.topic == vacuous else claim for claim in super().claims()]

    def controls(self, condition: Condition) -> list[Control]:
        if set(condition) <= {"steps", "demand"} or "maze" in condition:
            return []
        if "path_length" not in condition:
            return [Control("solving", Condition(), f"It fails its training mazes. {self.advice}")]
        # Training mazes mix all lengths, so a model that solves only short paths fails them.
        easiest = Condition(path_length=shortest_drawn(self._mazes))
        if condition == easiest:
            return []
        return [Control("short paths", easiest, f"It fails its shortest training paths. {self.advice}")]

    def matrix(self) -> list[MatrixGroup]:
        card = self._mazes
        sizes = {}
        for side in (max(card.size) // 2, *(min(times * max(card.size), LARGEST_SIDE) for times in (2, 3))):
            label = f"{SIZE.show(resized(card, side)['size'])} maze"
            sizes[label] = resized(card, side)
            if side > max(card.size):
                sizes[f"{label}, steps in proportion"] = resized_with_steps(card, side)
        rates = {}
        for rate in (rate for rate in (0.25, 0.5, 0.9, 1.0) if rate != card.fire_rate):
            rates[f"fire rate {rate}"] = {"fire_rate": rate}
            rates[f"fire rate {rate}, equal updates"] = equal_time(self.card, {"fire_rate": rate})
        budgets = (min(max(round(times * card.steps), 1), MOST_STEPS) for times in (0.25, 0.5, 4, 16))
        shares = (0, 0.2, 0.4, 0.6)
        return [
            MatrixGroup(
                "generator",
                {"training mazes": {}, "disconnected endpoints": {"disconnected": True}}
                | {f"{name} generator": {"generator": name} for name in GENERATOR.options if name != card.generator},
            ),
            MatrixGroup("size", sizes),
            MatrixGroup(
                "path_length",
                {
                    f"path of {moves} moves": {"path_length": moves}
                    for moves in (4, 8, 16, 24, 32, 48, 64)
                    if moves <= longest_route(card.size)
                },
            ),
            MatrixGroup("wall_density", {f"{share:.0%} random walls": _random_walls(share) for share in shares}),
            MatrixGroup("steps", {f"{steps:,} steps": {"steps": steps} for steps in budgets}),
            MatrixGroup("fire_rate", rates),
        ]  # fmt: skip

    def maps(self) -> list[MapGrid]:
        card = self._mazes
        lengths = _eighths(min(longest_route(card.size), 64))
        return [
            MapGrid(
                "length_and_steps", "Solve rate by path length and step budget", "path length", "steps",
                lengths, _eighths(min(2 * card.steps, MOST_STEPS)), lambda x, y: {"path_length": x, "steps": y},
            ),
            MapGrid(
                "length_and_density", "Solve rate by path length and random walls", "path length", "wall density",
                lengths, (0, 0.15, 0.3, 0.45, 0.6), lambda x, y: {"path_length": x} | _random_walls(y),
            ),
        ]  # fmt: skip

    def combinable(self) -> list[str]:
        return ["size-above", "path_length-above", "wall_density-below", "fire_rate-below", "steps-above"]

    def pinned(self, case: Case) -> Condition:
        unturned = self.runner.trial(Case(case.condition.without("symmetry"), case.rng))
        return case.condition.without(*DRAWN_BY) | {"maze": unturned.episode.truth.maze.text}

    def describe(self, case: Case) -> str:
        drawn = self.task.describe(self.runner.trial(Case(case.condition.without("symmetry"), case.rng)).episode)
        return "; ".join([drawn, *self.settings_text(case.condition, "maze", "size", "path_length", "disconnected")])

    def shown(self, case: Case) -> tuple[Case, dict[str, Image.Image]]:
        """Of a maze and its image, the one that is not solved."""
        if "symmetry" not in case.condition:
            return case, {}
        plain = Case(case.condition.without("symmetry"), case.rng)
        if self.runner.evaluate([plain])[0].survived:
            return case, {"before it is turned": self.runner.picture(plain)}
        return plain, {f"after {case.condition['symmetry']}": self.runner.picture(case)}


def _random_walls(share: float) -> dict[str, Value]:
    return {"generator": "random", "wall_density": share}


def _eighths(most: int) -> tuple[float, ...]:
    return tuple(dict.fromkeys(np.ceil(np.linspace(most / 8, most, 8)).astype(int).tolist()))
