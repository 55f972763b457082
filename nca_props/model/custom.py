"""The user's own code. It comes from a command line, pytest's configuration or Python, and never from a card."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from nca_props.model.arrays import Floats, Ints


@dataclass(frozen=True)
class OwnAxis:
    """A number to vary, from its training value `origin` out to both ends of `searched`."""

    key: str
    origin: float
    searched: tuple[float, float]
    shock: Callable[[Floats, float, np.random.Generator], Floats] | None = None
    """(state [C, H, W], level, generator) -> state, applied once after growth. Without it, the level is passed to the
    user's module as the keyword argument `key` or, if the axis is a task's, to its `start`."""
    trained: tuple[float, float] | None = None
    integer: bool = False
    meaning: str = ""
    """One sentence for the report."""


@dataclass(frozen=True)
class Custom:
    module: Any = None
    """An nn.Module, its class, a step function, or the text "pkg.mod:name" of one."""
    score: Callable[..., float] | None = None
    """(RGBA [4, H, W], target [4, H, W]) -> error. It replaces all three built-in criteria. If it needs a third
    argument, that is the whole state [C, H, W]."""
    seed: Callable[[int], Floats] | None = None
    """channels -> the starting cells [C, h, w], whose middle goes on the seed position."""
    wounds: Mapping[str, Callable[[Ints, Ints, np.random.Generator], Floats]] = field(default_factory=dict)
    """By name, (dy, dx, generator) -> each cell's rank, from its position relative to the anchor. Low goes first."""
    axes: Sequence[OwnAxis] = ()
    task: Any = None
    """A Task, its class, or the text "pkg.mod:Name" of one."""

    @cached_property
    def scores_state(self) -> bool:
        parameters = inspect.signature(self.score).parameters.values() if self.score else ()
        return sum(each.default is each.empty and each.kind < each.VAR_POSITIONAL for each in parameters) > 2

    @property
    def name(self) -> str | None:
        """What a report says of it."""
        parts = {"task": self.task, "module": self.module, "score": self.score, "seed": self.seed}
        named = [f"{role} {_name_of(part)}" for role, part in parts.items() if part is not None]
        named += [f"wound {name}" for name in self.wounds] + [f"axis {axis.key}" for axis in self.axes]
        return ", ".join(named) or None


def _name_of(code: Any) -> str:
    return code if isinstance(code, str) else str(getattr(code, "__qualname__", type(code).__qualname__))
