"""The public task protocol: how a trial starts, what is measured, and how it looks."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from nca_props.model.arrays import Floats, Ints
from nca_props.model.custom import OwnAxis
from nca_props.records.axis import Axis
from nca_props.records.report import Term
from nca_props.runner.card import TrialCard

if TYPE_CHECKING:
    from torch import Tensor

    from nca_props.runner.judge import Judge
    from nca_props.runner.plan import Plan
    from nca_props.runner.runner import Runner
    from nca_props.runner.trial import Trial

NOTHING: Mapping[str, Any] = MappingProxyType({})


@dataclass(frozen=True)
class Criterion:
    """The limits of one measure. A NaN meets none."""

    at_most: float = np.inf
    at_least: float = -np.inf

    def admits(self, values: Any) -> Any:
        return (values <= self.at_most) & (values >= self.at_least)


@dataclass(frozen=True, eq=False)
class Episode:
    """How one trial starts."""

    state: Any
    """[C, *grid], as a tensor or an array. The grid may have any rank."""
    truth: Any = None
    """Whatever `measure` and `render` need to know of this trial."""
    body: Any = None
    """[*grid]: how much of the pattern each cell holds. A wound's severity is a share of it. By default, every cell."""
    seed: tuple[int, ...] | None = None
    """The cell that draws and wound positions are counted from. By default, the middle one."""
    change: Callable[[Floats], Any] | None = None
    """A shock of this trial's own, from the state [C, *grid] after `steps` to the one that it recovers from."""
    clipped: bool = False
    """Too little of the job is left to judge, so the trial satisfies no claim."""
    sample: int | None = None
    """Which sample of a data set this is. A verdict then says how many distinct ones it rests on."""
    canvas: tuple[int, ...] | None = None
    """The whole grid, if `state` is a Patch of it."""
    turn: Callable[[Ints], Ints] | None = None
    """A rotation or reflection of the grid that the fire masks follow."""


class Task:
    """What a model is for. Write `start`, `measure` and `render`; all else is optional.

    A trial takes `steps` from the state that `start` gives, is shocked and takes `recovery_steps` more if its condition
    says so, and survives if `error` is within the card's threshold and every other criterion is met.
    """

    name: ClassVar[str]
    """What cards and reports call it. By default, the class's name in lower case."""
    statement: str = "meet its criteria"
    """What the model is claimed to do, to follow "does not"."""
    defaults: Mapping[str, Any] = NOTHING
    """Card fields, such as steps and threshold, for a card that does not state them."""
    criteria: Mapping[str, Criterion] = NOTHING
    """Limits on measures besides `error`."""
    axes: Sequence[OwnAxis | Axis] = ()
    common: Collection[str] = ("steps", "fire_rate", "step_size", "seed_noise", "noise", "step_noise", "damage")
    """Which of the runner's axes apply. It also has canvas, padding, cell_noise and coupled_shift."""
    searched: Mapping[str, tuple[float, float]] = NOTHING
    """Other ranges to search the runner's axes over."""
    swept: Collection[str] = ("step_size", "seed_noise", "cell_noise", "step_noise", "wounds")
    """The axes that the default profile sweeps and does not bracket."""
    claims: Mapping[str, Mapping[str, Any]] | None = None
    """Regions by name, as in a card. By default they follow from the axes."""
    measures: Mapping[str, Term] = NOTHING
    """How reports explain `error` and the other measures."""
    failures: Mapping[str, str] = NOTHING
    """How they explain the words that `failure` returns."""
    inputs: int = 0
    """How many of the first channels hold an input, which neither a step nor a shock changes."""
    life: tuple[int, float] | None = None
    """A channel and a threshold. A cell is living if it or a neighbour exceeds that; by default every cell is."""

    card: TrialCard
    """Every field as it is used. The runner sets this and the next two."""
    channels: int
    prepared: Mapping[str, Any] = NOTHING
    """What `prepare` returned."""

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__.lower())

    def start(self, settings: Mapping[str, Any], generator: np.random.Generator) -> Episode:
        """`settings` holds the value of each axis that acts from the start. All chance must be `generator`'s."""
        raise NotImplementedError("a task needs start(settings, generator)")

    def measure(self, state: "Tensor", episode: Episode) -> Mapping[str, Any]:
        """Numbers by name, of one state [C, *grid]. `error` must be among them, and lower is better."""
        raise NotImplementedError("a task needs measure(state, episode)")

    def render(self, state: "Tensor", episode: Episode) -> Any:
        """An image [H, W, 3] from 0 to 1."""
        raise NotImplementedError("a task needs render(state, episode)")

    def render_truth(self, episode: Episode) -> Any:
        """An image of the right answer, if there is one to show."""

    def failure(self, state: "Tensor", episode: Episode) -> str | None:
        """A word or two for how this last state is wrong. By default, the criterion that it breaks."""

    def describe(self, episode: Episode) -> str:
        """What `start` drew, in a few words."""
        return ""

    def prepare(self, run: Callable[..., list["Tensor"]]) -> Mapping[str, Any]:
        """Arrays to work out once from the model itself, such as a reference to judge by.

        `run([settings, ...])` gives the last state of one trial for each, unjudged.
        """
        return NOTHING

    def judge(self, trial: "Trial") -> "Judge":
        """Replace this to score every step, or to tell failures apart by running on."""
        from nca_props.runner.judge import Judge

        return Judge(trial)

    def plan(self, runner: "Runner") -> "Plan":
        """Replace this to choose other controls, matrix rows or maps than follow from the axes."""
        from nca_props.runner.plan import Plan

        return Plan(runner)
