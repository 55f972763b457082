"""The verdict on a growth trial, and the word for how it failed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from PIL import Image

from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Advance, Probe
from nca_props.model.arrays import Mask
from nca_props.model.rule import ALPHA
from nca_props.records.errors import blamed_on
from nca_props.records.finding import Breach
from nca_props.records.outcome import Outcome
from nca_props.runner.judge import Judge, Steps
from nca_props.runner.progress import Measures, Progress
from nca_props.runner.task import Criterion
from nca_props.runner.trial import TREND_STEPS
from nca_props.tasks.growth.card import SYMMETRIES, GrowthCard
from nca_props.tasks.growth.goal import Goal, Pattern, place
from nca_props.tasks.growth.pictures import on_white
from nca_props.tasks.growth.pose import best_pose
from nca_props.tasks.growth.scoring import Scores

DRIFT_CELLS = 4


@dataclass(frozen=True, eq=False)
class GrowthJudge(Judge):
    card: GrowthCard
    pattern: Pattern
    wound: Mask | None = None
    wound_error_anyway: float = np.nan
    """The error over the wound's cells that is not the wound's doing."""
    every_step: ClassVar[bool] = True

    @cached_property
    def scores(self) -> Scores:
        return Scores(self.card, self.trial.episode.truth, self.wound)

    @cached_property
    def criteria(self) -> Mapping[str, Criterion]:
        if self.trial.runner.custom.score:
            return {"error": self.scores.criteria["error"]}
        healed = {"wound_error": Criterion(at_most=self.wound_error_anyway + self.card.max_wound_rise)}
        return {**self.scores.criteria, **({} if np.isnan(self.wound_error_anyway) else healed)}

    @cached_property
    def probe(self) -> Probe | None:
        return None if self.trial.runner.custom.score else Probe(self.scores.goal.probe, self.wound)

    def scores_for(self, state: Patch) -> Scores:
        return self.scores

    def measure(self, state: Patch) -> Mapping[str, float]:
        custom, scores = self.trial.runner.custom, self.scores_for(state)
        if not custom.score:
            # A pose that leaves none of the target under the wound has nothing there to heal.
            return dict.fromkeys(self.criteria, 0.0) | scores.of_state(state)
        pair = np.moveaxis(state.on(self.trial.world.canvas, 4), -1, 0), np.moveaxis(scores.goal.target, -1, 0)
        with blamed_on("Your score"):
            return {"error": float(custom.score(*pair, *([self.trial.array(state)] if custom.scores_state else [])))}

    def read(self, advance: Advance) -> Measures:
        return self.scores.of_sums(advance.sums) if self.probe else super().read(advance)

    def wounded(self, wound: Mask, before: Patch) -> Self:
        judge = replace(self, wound=wound)
        there = judge.scores_for(before).of_state(before).get("wound_error", np.nan)
        return replace(judge, wound_error_anyway=np.fmax(there, self.wound_error_anyway))

    def outcome(self, progress: Progress) -> Steps[Outcome]:
        """A pattern drifts even unwounded. If only the wound's cells fail, they are held to the unwounded trial's."""
        outcome = self.verdict(progress)
        if outcome.survived or not progress.finite or not self.met(self.held(progress), but="wound_error").all():
            return outcome
        spared, _ = yield from self.trial.play(unwounded=True)
        anyway = self.held(spared)["wound_error"].max() if spared.finite else np.nan
        if not anyway > self.wound_error_anyway:
            return replace(outcome, cost=outcome.cost + spared.cost)
        progress, judge = yield from self.trial.play(replace(self, wound=None, wound_error_anyway=anyway))
        return replace(judge.verdict(progress), cost=2 * outcome.cost + spared.cost)

    def verdict(self, progress: Progress) -> Outcome:
        outcome, goal = super().verdict(progress), self.scores.goal
        plain = progress.finite and self.trial.runner.custom.score
        error = self.scores_for(progress.state).of_state(progress.state)["error"] if plain else outcome.error
        recovered = progress.since_shock - progress.streak + 1 if outcome.survived and self.every_step else None
        more = {"recovery_time": recovered, "final_loss": error * goal.energy / goal.target.size}
        return replace(outcome, measures={**outcome.measures, **more})

    def failure(self, progress: Progress, breach: Breach | None) -> str:
        """The first description that fits."""
        state, errors, goal = progress.state, progress.recent["error"][-TREND_STEPS:], self.scores.goal
        alive = int(np.count_nonzero(state.cells[..., ALPHA] > self.card.alive_threshold))
        if not alive:
            return "died"
        last = {name: values[-1:] for name, values in progress.recent.items()}
        if not self.met(last).all():
            expected = int(np.count_nonzero(goal.rgba[:, ALPHA] > self.card.alive_threshold))
            if alive > 1.5 * expected:
                return "overgrown"
            if misplaced := self._misplaced(state, whole=alive > 0.8 * expected and not self.met(last, "wound_error")):
                return misplaced
            # What lies outside the target would fail it alone, and is most of what is wrong.
            outside = (state.cells[..., :4][goal.target[state.window][..., ALPHA] == 0].astype(float) ** 2).sum()
            if (
                outside > max(self.card.threshold, errors[-1] / 2) * goal.energy
                and alive > expected
                and not self.card.align
            ):
                return "overgrown"
        improving = errors[-1] < 0.95 * errors[0] or progress.since_shock < TREND_STEPS
        healed = "wound_error" not in self.criteria or self.criteria["wound_error"].admits(last["wound_error"][0])
        return "slow" if improving else "deformed" if healed else "unhealed"

    def picture(self, state: Patch) -> Image.Image:
        with np.errstate(all="ignore"):
            return on_white(state.on(self.trial.world.canvas, 4), self.card.colour)

    def references(self) -> dict[str, Image.Image]:
        return {"target": on_white(self.scores.goal.target, self.card.colour)}

    def posed(self, state: Patch, allowed: tuple[str, ...]) -> Goal:
        world = self.trial.world
        if world.padding == "circular":
            middle = [size // 2 for size in world.canvas]
            centred = np.roll(state.on(world.canvas, 4), np.subtract(middle, world.seed), (0, 1))
            from_seed = Patch(centred, -middle[0], -middle[1])
        else:
            from_seed = Patch(state.cells, state.top - world.seed[0], state.left - world.seed[1])
        pattern = best_pose(self.pattern, from_seed, allowed).of(self.pattern)
        return place(pattern, world.canvas, world.seed, world.padding == "circular")

    def _misplaced(self, state: Patch, whole: bool) -> str | None:
        """How the state would pass if it lay otherwise. Only a `whole` pattern is worth a search of every pose."""
        if self.trial.runner.custom.score:
            return None
        if not self.card.align and self._passes_shifted(state):
            return "drifted"

        def passes(allowed: tuple[str, ...]) -> bool:
            goal = self.posed(state, allowed)
            return goal.visible >= self.card.min_visible and Scores(self.card, goal).passes(state)

        if not whole or set(self.card.align) == set(SYMMETRIES) or not passes(SYMMETRIES):
            return None
        return (
            "moved"
            if passes((*self.card.align, "shift"))
            else "turned"
            if passes(("rotation", "shift"))
            else "mirrored"
        )

    def _passes_shifted(self, state: Patch) -> bool:
        """Whether the shift of a few cells that best matches the target's alpha makes the state pass."""
        goal, (height, width) = self.scores.goal, self.trial.world.canvas
        rgba, shifts = state.on((height, width), 4), np.arange(-DRIFT_CELLS, DRIFT_CELLS + 1)
        rows, columns = (goal.rows - shifts[:, None]) % height, (goal.columns - shifts[:, None]) % width
        match = rgba[rows[:, None], columns[None], ALPHA] @ goal.rgba[:, ALPHA]
        dy, dx = shifts[list(np.unravel_index(match.argmax(), match.shape))]
        measures: Any = self.scores.of_state(Patch(np.roll(rgba, (dy, dx), (0, 1))))
        return bool((dy or dx) and self.met(measures))


class AlignedJudge(GrowthJudge):
    """It judges each of the last states against the target in the pose that suits it best."""

    every_step = False
    probe = None

    def scores_for(self, state: Patch) -> Scores:
        goal = self.posed(state, self.card.align)
        # What lies past a wall is missing from the pattern. It must not go missing from the target too.
        return Scores(self.card, goal, self.wound) if goal.visible >= self.card.min_visible else self.scores

    def body(self) -> Any:
        """Wounds are cut from the pattern as it lies."""
        (grown,) = self.trial.runner.ends([self.trial.unshocked().case])
        return self.scores_for(grown.state).goal.target[..., ALPHA]
