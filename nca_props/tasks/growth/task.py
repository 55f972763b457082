"""The growth task, as the harness sees it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from nca_props.engine.driver import drive
from nca_props.engine.rollout import Engine, World
from nca_props.model.arrays import Floats
from nca_props.model.custom import Custom
from nca_props.records.condition import Case, Condition
from nca_props.records.finding import Film
from nca_props.records.outcome import Outcome
from nca_props.records.plan import Claim, Control, MapGrid, MatrixGroup, Placement
from nca_props.tasks import pictures
from nca_props.tasks.growth import survey
from nca_props.tasks.growth.axes import growth_space
from nca_props.tasks.growth.card import DEFINITIONS, MOST_STEPS, GrowthCard
from nca_props.tasks.growth.claims import CAPABILITIES, growth_claims
from nca_props.tasks.growth.equivariance import compare_shifted
from nca_props.tasks.growth.film import Camera, on_white
from nca_props.tasks.growth.goal import Goal, Pattern, place
from nca_props.tasks.growth.trial import Steps, Trial
from nca_props.tasks.growth.wounds import ANCHORED, ANGLED, geometries

SIDES = ("left", "top left", "top", "top right", "right", "bottom right", "bottom", "bottom left")


class GrowthTask:
    capabilities: Mapping[str, str] = CAPABILITIES

    def __init__(
        self,
        card: GrowthCard,
        target: Floats,
        engine: Engine,
        custom: Custom | None = None,
        fixed: Mapping[str, str] | None = None,
        built_in: bool = True,
        caveats: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """`fixed` gives, by axis, the reason why this model cannot vary it. Each of `caveats` is noted on the
        findings that move one of its axes, or on all if it lists none."""
        self.card, self.target, self.engine, self.custom = card, target, engine, custom or Custom()
        self._built_in, self._caveats = built_in, caveats or {}
        self.space = growth_space(card, self.custom, fixed or {}, self._caveat)
        self.threshold, self.engine_name, self.batch = card.threshold, engine.name, engine.batch
        self.definitions: dict[str, Any] = card.model_dump(mode="json", include=set(DEFINITIONS))
        self.definitions["score"] = getattr(self.custom.score, "__qualname__", None)
        self._identity = object()
        self._pattern = lru_cache(8)(lambda degrees: Pattern.of(target, card.target_offset, degrees))

    def evaluate(self, cases: Sequence[Case], states: bool = False) -> list[Outcome]:
        outcomes = drive(self.engine, map(self._steps, cases))
        if not states:
            return outcomes
        return [replace(o, state=list(self.trajectory(case))[-1]) for o, case in zip(outcomes, cases, strict=True)]

    def trajectory(self, case: Case) -> Iterator[Floats]:
        trial, states = self.trial(case), []
        watch = lambda event, progress, _: states.append(progress.state) if event != "shock" else None  # noqa: E731
        drive(self.engine, [replace(trial, watcher=watch, stride=1).play()])
        return (state.on(trial.world.canvas).transpose(2, 0, 1) for state in states)

    def pinned(self, case: Case) -> Condition:
        trial = self.trial(case)
        if len(trial.cuts) != 1:
            return case.condition
        anchor, degrees = trial.placed(0)
        return case.condition | {"wound_at": anchor, "wound_angle": degrees}

    def trial(self, case: Case) -> Trial:
        values = self.space.values(case.condition)
        canvas, (dy, dx) = values["canvas"], values["seed_offset"]
        seed = canvas[0] // 2 + dy, canvas[1] // 2 + dx
        inputs = tuple((axis.key, values[axis.key]) for axis in self.custom.axes if not axis.shock)
        world = World(
            canvas, seed, case.rng, values["padding"], values["fire_rate"], values["step_size"], values["angle"], inputs
        )
        goal = _goal(self._pattern(world.angle), canvas, seed, world.padding == "circular")
        return Trial(self.card, self.custom, values, world, goal, self.engine.channels, self._identity)

    def claims(self) -> list[Claim]:
        def noted(claim: Claim) -> Claim:
            return replace(claim, note="; ".join(filter(None, [claim.note, self._caveat(*claim.region)])))

        return [noted(claim) for claim in growth_claims(self.card, self.space, self._pattern(0), self._built_in)]

    def controls(self, condition: Condition) -> list[Control]:
        if set(condition) <= {"steps", "coupled_shift"}:
            return []
        advice = "Check the target and its target_offset, the card's convention, and whether steps suits this model."
        controls = [Control("growth", Condition(), f"It fails its training condition. {advice}")]
        if self.trial(Case(condition, 0)).shocked:
            steps = min(self.card.steps + self.card.recovery_steps, MOST_STEPS)
            advice = f"The pattern decays within {steps:,} steps even with no shock."
            controls.append(Control("persistence", Condition(steps=steps), advice))
        return controls

    def matrix(self) -> list[MatrixGroup]:
        return survey.matrix(self.card, self._pattern(0), list(geometries(self.custom)))

    def maps(self) -> list[MapGrid]:
        return survey.planes(self.card)

    def placements(self) -> list[Placement]:
        return survey.placements(self._pattern(0))

    def combinable(self) -> list[str]:
        return [ray.name for axis in self.custom.axes for ray in self.space.axis(axis.key).rays] + survey.COMBINABLE

    def describe(self, case: Case) -> str:
        trial, parts = self.trial(case), []
        for index, (shape, severity) in enumerate(trial.cuts):
            (dy, dx), degrees = trial.placed(index)
            where = f" from the {SIDES[round(degrees / 45) % 8]}" if shape == "slice" else ""
            where += f" at {dy},{dx}" if shape in ANCHORED else ""
            where += f" turned {degrees % 180:.0f}°" if shape in ANCHORED and shape in ANGLED else ""
            parts.append(f"{shape}{where}, {severity * 100:g}% of the pattern")
        for key, value in case.condition.items():
            if key not in ("damage", "severity", "wounds", "wound_at", "wound_angle"):
                parts.append(f"{self.space.axis(key).title} {self.space.axis(key).domain.show(value)}")
        return "; ".join(parts) or "the training condition"

    def film(self, case: Case) -> Film:
        trial = self.trial(case)
        camera = Camera(trial.length)
        drive(self.engine, [replace(trial, watcher=camera, stride=camera.stride).play()])
        return camera.film()

    def still(self, case: Case) -> str:
        trial = self.trial(case)
        ((progress, _),) = drive(self.engine, [trial.play()])
        return pictures.picture(on_white(progress.state.on(trial.world.canvas, 4), self.card.colour))

    def target_picture(self) -> str:
        return pictures.picture(on_white(self.trial(Case(Condition(), 0)).goal.target, self.card.colour))

    def _caveat(self, *axes: str) -> str:
        return "; ".join(text for text, keys in self._caveats.items() if not keys or set(keys) & set(axes))

    def _steps(self, case: Case) -> Steps[Outcome]:
        trial, shift = self.trial(case), case.condition.get("coupled_shift")
        return compare_shifted(trial, shift, self.engine.keyed) if shift else trial.run()


@lru_cache(4)
def _goal(pattern: Pattern, canvas: tuple[int, int], seed: tuple[int, int], wraps: bool) -> Goal:
    return place(pattern, canvas, seed, wraps)
