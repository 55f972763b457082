"""What every back end is asked to do, and what it answers."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from nca_props.engine import keyed
from nca_props.engine.patch import Patch
from nca_props.model.arrays import Floats, Ints, Mask
from nca_props.model.interface import Knobs
from nca_props.model.rule import Padding


@dataclass(frozen=True)
class World:
    """Everything besides the rule and the state that decides a step."""

    canvas: tuple[int, ...]
    seed: tuple[int, ...]
    rng: int
    padding: Padding = "zeros"
    fire_rate: float = 0.5
    step_size: float = 1.0
    angle: float = 0.0
    inputs: tuple[tuple[str, float], ...] = ()
    """Levels of the user's own axes, for the user's own module."""
    turn: Callable[[Ints], Ints] | None = None
    """A rotation or reflection of the grid, which the draws follow. Only the torch back end takes one."""

    @cached_property
    def knobs(self) -> Knobs:
        return Knobs(self.fire_rate, self.step_size, self.padding, self.angle, self.inputs)

    @cached_property
    def offsets(self) -> tuple[Ints, ...]:
        """Each row's and each column's position relative to the seed. On a torus, the shorter way round."""

        def along(size: int, seed: int) -> Ints:
            offsets = np.arange(size, dtype=np.int64) - seed
            return (offsets + size // 2) % size - size // 2 if self.padding == "circular" else offsets

        return tuple(map(along, self.canvas, self.seed))

    @property
    def positions(self) -> tuple[Ints, ...]:
        """What each cell's draws are keyed by: the offsets, in arrays that broadcast to the canvas."""
        if not self.turn:
            return np.ix_(*self.offsets)
        # A turn that exchanges rows and columns does the same to the canvas, so it also tells the shape before it.
        unturned: Iterable[Any] = np.indices(self.turn(np.empty(self.canvas, np.int64)).shape)
        return tuple(map(self.turn, unturned))

    def holds(self, spans: Iterable[tuple[int, int]]) -> bool:
        """Whether there is a cell at each of these offsets from the seed: a half-open range along each dimension."""
        pairs = zip(spans, self.offsets, strict=True)
        return all(offsets.min() <= low and high - 1 <= offsets.max() for (low, high), offsets in pairs)

    @cached_property
    def fire_key(self) -> int:
        return keyed.key_for(self.rng, "fire")

    def fires(self, step: int) -> Mask:
        """[H, W]: the cells that update at this step."""
        return keyed.draws(self.fire_key, step, *self.offsets) < keyed.cutoff(self.fire_rate)


@dataclass(frozen=True, eq=False)
class Probe:
    """What to sum after each step, with x a cell's RGBA, T the target and D its markings.

    The three sums are x.(x - 2T), x.D, and x.(x - 2T) over the wound. Empty cells add nothing to any of them.
    """

    goal: Floats
    """[H, W, 8]: T, then D."""
    wound: Mask | None = None


@dataclass(frozen=True)
class Frames:
    """Channels `first` up to `last` after each step, as [steps, channels, *grid]. Only the torch back end keeps any."""

    first: int = 0
    last: int | None = None


@dataclass(frozen=True, eq=False)
class Rollout:
    world: World
    state: Patch
    start: int
    """How many steps the state has already taken."""
    steps: int
    probe: Probe | Frames | None = None


@dataclass(frozen=True, eq=False)
class Advance:
    state: Patch
    sums: Floats
    """[steps, 3], as Probe defines them, or the frames."""
    finite: bool
    """If not, the rollout stopped early and neither `state` nor `sums` means anything."""
    cost: int
    """Cell updates computed."""
    reach: tuple[int, int, int, int] | None = None
    """A half-open box (top, bottom, left, right) around every cell that a step read or wrote, not cut off at the walls.
    If it lies inside the canvas, neither the walls nor the canvas's size mattered. None if that is not known."""


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def channels(self) -> int: ...

    @property
    def batch(self) -> int:
        """How many rollouts it wants at once."""

    @property
    def keyed(self) -> bool:
        """Whether its draws are keyed, and so move with the seed."""

    def advance(self, rollouts: Sequence[Rollout]) -> list[Advance]: ...


def by_group(
    rollouts: Sequence[Rollout], key: Callable[[Rollout], Hashable], advance: Callable[[list[Rollout]], list[Advance]]
) -> list[Advance]:
    """Advance together the rollouts whose keys are equal, and answer in the order asked."""
    groups = defaultdict(list)
    for rollout in rollouts:
        groups[key(rollout)].append(rollout)
    advances: dict[Rollout, Advance] = {}
    for group in groups.values():
        advances.update(zip(group, advance(group), strict=True))
    return [advances[rollout] for rollout in rollouts]
