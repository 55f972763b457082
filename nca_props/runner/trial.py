"""One trial: run, shock, recover, judge."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from nca_props.engine import keyed
from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Frames, Rollout, World
from nca_props.model.arrays import Floats, Mask
from nca_props.records.condition import Case, Condition
from nca_props.records.domain import Value
from nca_props.records.errors import InputError, blamed_on
from nca_props.records.outcome import Outcome
from nca_props.runner import noise, wounds
from nca_props.runner.axes import require_within
from nca_props.runner.card import TrialCard
from nca_props.runner.judge import Judge, Steps
from nca_props.runner.memory import GROWN
from nca_props.runner.progress import Progress
from nca_props.runner.task import Episode, Task

if TYPE_CHECKING:
    from torch import Tensor

    from nca_props.runner.runner import Runner

Watcher: TypeAlias = Callable[[str, Progress], None]
"""Called with "start", "step" or "shock"."""

LONGEST_ROLLOUT = 2048
MOST_FRAME_CELLS = 1 << 20
TREND_STEPS = 16
"""At least this many last measures are kept, to tell slow from stuck."""
SHOCKS = ("severity", "wounds", "erase", "noise", "cell_noise")
AFTER_THE_START = (*SHOCKS, "steps", "damage", "wound_at", "wound_angle", "coupled_shift")


@dataclass(frozen=True, eq=False)
class Trial:
    runner: "Runner"
    case: Case
    watcher: Watcher | None = None
    stride: int = LONGEST_ROLLOUT
    """The most steps between calls of the watcher. A watched trial takes nothing from the cache."""

    @property
    def task(self) -> Task:
        return self.runner.task

    @property
    def card(self) -> TrialCard:
        return self.runner.task.card

    @cached_property
    def values(self) -> Mapping[str, Value]:
        """Every axis's value."""
        return self.runner.space.values(self.case.condition)

    @cached_property
    def episode(self) -> Episode:
        return begin(self.task, self._at_the_start(self.values), self.case.rng)

    @cached_property
    def world(self) -> World:
        values, episode = self.values, self.episode
        canvas = episode.canvas or tuple(episode.state.shape[1:])
        knobs = [
            values.get(key, getattr(self.card, key, 0.0)) for key in ("padding", "fire_rate", "step_size", "angle")
        ]
        own = tuple((axis.key, values[axis.key]) for axis in self.runner.custom.axes if not axis.shock)
        seed = episode.seed or tuple(size // 2 for size in canvas)
        return World(canvas, seed, self.case.rng, knobs[0], knobs[1], knobs[2], knobs[3], own, episode.turn)

    @cached_property
    def judge(self) -> Judge:
        return self.task.judge(self)

    @cached_property
    def body(self) -> wounds.Body:
        return wounds.Body.of(self.judge.body(), self.world)

    @cached_property
    def cuts(self) -> list[tuple[str, float]]:
        """The geometry and severity of each wound, in order."""
        return wounds.cuts_of(self.values)

    @property
    def shocked(self) -> bool:
        return any(key in self.case.condition for key in self.runner.shocks) or bool(self.episode.change)

    @property
    def steps(self) -> int:
        """Before any shock."""
        return int(self.values.get("steps", self.card.steps))

    @property
    def length(self) -> int:
        return self.steps + self.shocked * (self.card.recovery_steps + self.card.wound_gap * max(len(self.cuts) - 1, 0))

    def under(self, condition: Mapping[str, Value]) -> "Trial":
        """The same rng under another condition."""
        return Trial(self.runner, Case(Condition(condition), self.case.rng))

    def unshocked(self) -> "Trial":
        return self.under({**self._at_the_start(self.case.condition), "steps": self.steps})

    def run(self) -> Steps[Outcome]:
        progress, judge = yield from self.play()
        outcome = yield from judge.outcome(progress)
        repeated = set(self.case.condition) <= set(self.runner.plan.walls) and self._clear_of_walls(progress)
        return replace(outcome, repeated=True) if self.case.condition and repeated else outcome

    def unjudged(self) -> Steps["Tensor"]:
        """The state after `steps`, which is NaN if any was not finite."""
        progress = yield from self.advance(Progress(self.first_state()), None, self.steps)
        return self.tensor(progress.state) * (1 if progress.finite else np.nan)

    def play(self, judge: Judge | None = None, unwounded: bool = False) -> Steps[tuple[Progress, Judge]]:
        """With `unwounded`, all goes as it would, the judge included, but that no cell is erased."""
        judge = judge or self.judge
        progress = yield from self._before_any_shock()
        if not (self.shocked and progress.finite):
            return progress, judge
        masks = self._masks()
        if masks:
            judge = judge.wounded(np.logical_or.reduce(masks), progress.state)
        rounds: list[Mask | None] = [*masks] or [None]
        for number, mask in enumerate(rounds, 1):
            state, last = progress.state, number == len(rounds)
            state = state if mask is None or unwounded else state.erased(mask, self.task.inputs)
            progress = progress.shocked(self._disturbed(state, progress.steps) if last else state)
            self._tell("shock", progress)
            steps = self.card.recovery_steps if last else self.card.wound_gap
            progress = yield from self.advance(progress, judge, steps)
        return progress, judge

    def first_state(self) -> Patch:
        state = self.episode.state
        state = state if isinstance(state, Patch) else self.patch(state, "Your task's start")
        width = self.values.get("seed_noise", self.card.seed_noise)
        return noise.uniform(state, width, self.world, self.task) if width else state

    def advance(self, progress: Progress, judge: Judge | None, steps: int) -> Steps[Progress]:
        end, sigma, hold = progress.steps + steps, self.values.get("step_noise"), self.card.hold_steps
        judged_from, probe = (0 if judge.every_step else end - hold, judge.probe) if judge else (end, None)
        longest = max(MOST_FRAME_CELLS // prod(self.world.canvas), 1) if isinstance(probe, Frames) else end
        while progress.finite and progress.steps < end:
            state, judged = progress.state, progress.steps >= judged_from
            count = min(self.stride, longest, (end if judged else judged_from) - progress.steps)
            count = 1 if sigma or (judged and probe is None) else count
            if sigma:
                state = noise.gaussian(state, sigma, self.world, "step noise", progress.steps, self.task)
            advance = yield Rollout(self.world, state, progress.steps, count, probe)
            progress = progress.after(advance, count)
            if not progress.finite:
                break
            if judge and judged:
                measures = judge.read(advance)
                progress = progress.judged(measures, judge.met(measures), max(hold, TREND_STEPS))
            else:
                progress = progress.unjudged()
            self._tell("step", progress)
        return progress

    def placed(self, index: int) -> tuple[tuple[int, ...], float]:
        """The anchor and angle of a wound: the condition's, or else the rng's."""
        anchor, degrees = wounds.placement(self.body, self.world, index)
        fixed_anchor, fixed_degrees = self.values.get("wound_at"), self.values.get("wound_angle")
        return anchor if fixed_anchor is None else fixed_anchor, degrees if fixed_degrees is None else fixed_degrees

    def array(self, state: Patch) -> Floats:
        """[C, *grid], with the channels in the order of the user's own code."""
        array, order = np.moveaxis(state.on(self.world.canvas), -1, 0), self.runner.traits.order
        return array[np.argsort(order)] if order else array

    def tensor(self, state: Patch) -> "Tensor":
        tensor, order = state.tensor(self.world.canvas).movedim(-1, 0), self.runner.traits.order
        return tensor[np.argsort(order).tolist()] if order else tensor

    def patch(self, array: Any, source: str) -> Patch:
        """The inverse of `array`, for a state that the user's code made."""
        cells, order, shape = (
            np.asarray(array, np.float32),
            self.runner.traits.order,
            (self.task.channels, *self.world.canvas),
        )
        if cells.shape != shape:
            raise InputError(f"{source} gave a state {list(cells.shape)}, where the model takes {list(shape)}.")
        return Patch(np.moveaxis(cells[list(order)] if order else cells, 0, -1))

    def _at_the_start(self, values: Mapping[str, Value]) -> dict[str, Value]:
        later = (*AFTER_THE_START, *self.runner.shocks)
        return {key: value for key, value in values.items() if key not in later}

    def _before_any_shock(self) -> Steps[Progress]:
        """Trials that differ only in their shock or their length share this, as do those whose walls never matter."""
        if self.watcher:
            progress = Progress(self.first_state())
            self._tell("start", progress)
            return (yield from self.advance(progress, self.judge, self.steps))
        if home := self._home():
            there = yield from home._before_any_shock()
            here = there.moved(*(a - b for a, b in zip(self.world.seed, home.world.seed, strict=True)))
            if self._clear_of_walls(here):
                return here
        key = self.runner.identity, self.case.rng, Condition(self._at_the_start(self.case.condition))
        progress = GROWN.latest(key, self.steps) or Progress(self.first_state())
        progress = yield from self.advance(progress, self.judge, self.steps - progress.steps)
        if progress.finite:
            GROWN.keep(key, progress)
        return progress

    def _home(self) -> "Trial | None":
        """This trial between the walls of the training condition, if there is hope that those make no difference."""
        condition, walls = self.case.condition, self.runner.plan.walls
        if not any(key in walls for key in condition) or self.values.get("seed_noise"):
            return None
        home = self.under(condition.without(*walls))
        return home if self.body.inland and home.body.inland else None

    def _clear_of_walls(self, progress: Progress) -> bool:
        """Whether it stayed away from both its own walls and those of the training condition."""
        if not (progress.finite and progress.reach and (home := self._home())):
            return False
        (top, bottom, left, right), (row, column) = progress.reach, self.world.seed
        spans = (top - row, bottom - row), (left - column, right - column)
        return self.world.holds(spans) and home.world.holds(spans)

    def _masks(self) -> list[Mask]:
        masks, shapes = [], self.runner.geometries
        for index, (geometry, severity) in enumerate(self.cuts):
            masks.append(wounds.wound(shapes[geometry], severity, self.body, self.world, *self.placed(index), index))
        if spans := self.values.get("erase"):
            require_within(spans, self.world.canvas)
            box = np.zeros(self.world.canvas, bool)
            box[tuple(slice(*ends) for ends in spans)] = True
            masks[:1] = [box | masks[0] if masks else box]
        return masks

    def _disturbed(self, state: Patch, step: int) -> Patch:
        world, condition = self.world, self.case.condition
        if change := self.episode.change:
            with blamed_on("Your episode's change"):
                state = self.patch(change(self.array(state)), "Your episode's change")
        if sigma := condition.get("cell_noise"):
            state = noise.gaussian(state, sigma, world, "cell noise", step, self.task)
        if sigma := condition.get("noise"):
            state = noise.gaussian(state, sigma, world, "noise", step, self.task, everywhere=True)
        for axis in self.runner.own_axes:
            if axis.shock and axis.key in condition:
                generator = np.random.default_rng(keyed.key_for(world.rng, axis.key))
                with blamed_on(source := f"The shock of your axis {axis.key}"):
                    shocked = self.patch(axis.shock(self.array(state), condition[axis.key], generator), source)
                state = self._with_inputs_of(state, shocked, source) if self.task.inputs else shocked
        return state

    def _with_inputs_of(self, before: Patch, shocked: Patch, source: str) -> Patch:
        inputs, cells = self.task.inputs, before.on(self.world.canvas)
        changed = cells != shocked.cells
        if changed[..., :inputs].any() and cells[..., inputs:].any() and not changed[..., inputs:].any():
            raise InputError(f"{source} changes only the inputs, which no shock may. Use Episode(change=...) for that.")
        cells[..., inputs:] = shocked.cells[..., inputs:]
        return Patch(cells)

    def _tell(self, event: str, progress: Progress) -> None:
        if self.watcher:
            self.watcher(event, progress)


def begin(task: Task, settings: Mapping[str, Value], rng: int) -> Episode:
    with blamed_on(f"{type(task).__name__}.start"):
        episode = task.start(settings, np.random.default_rng(keyed.key_for(rng, task.name)))
    if not isinstance(episode, Episode) or not (episode.canvas or len(getattr(episode.state, "shape", ())) > 1):
        raise InputError(f"{type(task).__name__}.start must return Episode(state), with a state [C, *grid].")
    return episode
