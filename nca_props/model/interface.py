"""What an engine needs of any model, whether a built-in rule, a traced program or a user's module."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from nca_props.model.rule import Padding

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Knobs:
    """The settings of a step. A whole batch shares them."""

    fire_rate: float = 0.5
    step_size: float = 1.0
    padding: Padding = "zeros"
    angle: float = 0.0
    own: tuple[tuple[str, float], ...] = ()
    """Levels of the user's own axes, which the user's module takes as keyword arguments."""


class Draws(Protocol):
    """The randomness of a batch at one step. Each value is a hash of its trial's rng, the step and the cell."""

    @property
    def rngs(self) -> Sequence[int]: ...

    @property
    def step(self) -> int: ...

    def fires(self) -> "Tensor":
        """[N, 1, *grid]: true in the cells that update, at the batch's fire rate."""

    def uniform(self, number: int, width: int = 1) -> "Tensor":
        """[N, width, *grid] from 0 up to 1. `number` tells the draws of one step apart."""

    def normal(self, number: int, width: int = 1) -> "Tensor": ...


class Model(Protocol):
    @property
    def channels(self) -> int: ...

    def __call__(self, state: "Tensor", knobs: Knobs, draws: Draws) -> "Tensor":
        """One step of states [N, C, *grid], which it may overwrite."""
