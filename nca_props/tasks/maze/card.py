"""The card of a maze model."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator

from nca_props.model.card import Card, checked, one_of, validate
from nca_props.model.convention import Convention
from nca_props.model.rule import Alive
from nca_props.records.domain import Choice, Coordinates, Number
from nca_props.records.errors import InputError
from nca_props.runner.card import SHARE, STEPS, TRAINED_RATE
from nca_props.tasks.maze.grid import LARGEST_SIDE

SIZE = Coordinates(Number(3, LARGEST_SIDE, integer=True), "x", "16x24", square=True)
MOVES = Number(1, LARGEST_SIDE**2, integer=True)
GENERATOR = Choice(("random", "backtracker", "caves", "rooms"))
PLANE = Choice(("empty", "wall", "start", "goal"))

CONVENTIONS: dict[str, dict[str, Any]] = {
    "path-mask": {
        "inputs": ("empty", "wall", "start", "goal"),
        "output_channel": -1,
        "size": 16,
        "wall_density": 0.5,
        "min_distance": 1,
        "fire_rate": 1.0,
    },
    "distance-field": {
        "inputs": ("wall", "start", "goal"),
        "output_channel": 3,
        "size": 30,
        "wall_density": 0.28,
        "min_distance": 12,
        "fire_rate": 0.5,
    },
}
"""The defaults that depend on the convention."""


def _planes(names: tuple[str, ...]) -> tuple[str, ...]:
    if not names:
        raise InputError("leaves the model nothing to see.")
    return tuple(map(PLANE.parse, names))


class MazeCard(Card, Convention):
    DEFINITIONS = (
        "convention", "mark_threshold", "size", "generator", "wall_density", "min_distance", "steps", "fire_rate",
        "probability",
    )  # fmt: skip

    task: Annotated[str, one_of("maze")] = "maze"

    convention: Annotated[Literal["path-mask", "distance-field"], one_of(*CONVENTIONS)] = "path-mask"
    inputs: Annotated[tuple[str, ...], AfterValidator(_planes)]
    """The planes that the model is shown, in order."""
    inputs_first: bool = True
    """For a path mask, whether they are concatenated before the state or after it."""
    output_channel: int
    channels: Annotated[int | None, checked(Number(1, 4096, integer=True))] = None
    """Of the state. Only a user's module needs it stated."""
    mark_threshold: float = 0.5
    """A cell of a path mask is marked if its output is above this."""
    alive: Annotated[Alive, one_of("none")] = "none"

    size: Annotated[tuple[int, int], checked(SIZE)]
    """Inside the ring of walls."""
    generator: Annotated[str, checked(GENERATOR)] = "random"
    wall_density: Annotated[float, checked(SHARE)]
    min_distance: Annotated[int, checked(MOVES)]
    steps: Annotated[int, checked(STEPS)] = 64
    fire_rate: Annotated[float, checked(TRAINED_RATE)]

    @property
    def masks(self) -> bool:
        return self.convention == "path-mask"

    @property
    def grid(self) -> tuple[int, int]:
        return self.size[0] + 2, self.size[1] + 2

    @classmethod
    def of(cls, stated: Mapping[str, Any], where: object) -> "MazeCard":
        # An unknown convention is reported by the validation.
        defaults = CONVENTIONS.get(str(stated.get("convention")).strip().lower(), CONVENTIONS["path-mask"])
        return validate(cls, {**defaults, **stated}, where)
