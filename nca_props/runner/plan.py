"""What is tested and measured of a task. It all follows from the axes; a task replaces only what is special."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from PIL import Image

from nca_props.records.axis import Axis, slug
from nca_props.records.condition import Case, Condition
from nca_props.records.domain import Value
from nca_props.records.plan import Claim, Control, MapGrid, MatrixGroup, Placement
from nca_props.runner.axes import AxisMaker, tidied
from nca_props.runner.card import MOST_STEPS
from nca_props.runner.claims import default_regions, wording
from nca_props.runner.regions import read_claims
from nca_props.runner.wounds import ANGLED, UNANCHORED

if TYPE_CHECKING:
    from nca_props.runner.runner import Runner

LARGEST_SHIFT = 12
MOST_COMBINED = 6
SIDES = ("left", "top left", "top", "top right", "right", "bottom right", "bottom", "bottom left")


class Plan:
    advice = "Check the card, and whether steps suits this model."
    """What to do about a model that fails its training condition."""
    control_name = "the training condition"
    walls: tuple[str, ...] = ()
    """The axes that only move the walls, and so cannot matter to a trial that never meets one."""

    def __init__(self, runner: "Runner") -> None:
        self.runner, self.task, self.card = runner, runner.task, runner.task.card
        self.capability = slug(self.task.statement.split()[0]) or "task"
        """The key of what the task is about, and the name of the claim on its training condition."""
        offered = {key: key for key, axis in (("persist", "steps"), ("repair", "damage")) if axis in self.task.common}
        self.capabilities = {self.capability: self.task.statement, **offered, "shift": "survive a shift"}
        """Titles by key, in reading order."""

    def survival(self) -> str:
        """When a trial survives, in a sentence."""
        limits = [f"error is at most {self.card.threshold:g}"]
        for name, each in self.task.criteria.items():
            ends = {"at least": each.at_least, "at most": each.at_most}
            limits += [f"{name} is {side} {end:g}" for side, end in ends.items() if math.isfinite(end)]
        when = "at its last step" if self.card.hold_steps == 1 else f"on each of its last {self.card.hold_steps} steps"
        return f"A trial survives if, {when}, {' and '.join(limits)}."

    def definitions(self) -> dict[str, Any]:
        """The card fields that decide what a level and a survival mean."""
        return self.card.definitions()

    def axes(self, maker: AxisMaker, common: list[Axis]) -> list[Axis]:
        return [*map(maker.own, self.task.axes), *common]

    def tidy(self, values: dict[str, Value]) -> dict[str, Value]:
        return tidied(self.card, values)

    def built_in(self) -> list[Claim]:
        """What is claimed of every model, whatever its card says. The first is the training condition."""
        name, probability = self.capability, self.card.probability
        claims = [Claim(name, name, name, self.task.statement, {}, probability, built_in=True)]
        if "coupled_shift" in self.task.common:
            shift = [min(LARGEST_SHIFT, size // 4) for size in self.runner.grid]
            region = {"coupled_shift": [",".join(str(sign * by) for by in shift) for sign in (-1, 1)]}
            note = "holds by construction, as every cell follows one rule, so it tests the engine"
            statement, note = "step the same wherever the pattern lies", note * self.runner.traits.local
            claims.append(Claim("translation", "translation", "shift", statement, region, probability, note, True))
        return claims

    def regions(self) -> dict[str, dict[str, Any]]:
        """The default claims."""
        return default_regions(self.card, self.runner.space)

    def wording(self, region: Mapping[str, Any]) -> tuple[str, str, str]:
        return wording(region, self.card, self.runner.space, self.capability)

    def claims(self) -> list[Claim]:
        written = self.card.claims or self.task.claims
        tables = self.regions() if written is None else written
        return read_claims(tables, self.runner.space, self.wording, self.built_in(), written is not None)

    def controls(self, condition: Condition) -> list[Control]:
        """What must hold before this condition can be blamed for a failure."""
        if set(condition) <= {"steps", "coupled_shift"}:
            return []
        controls = [Control(self.control_name, Condition(), f"It fails its training condition. {self.advice}")]
        if "steps" in self.task.common and any(key in condition for key in self.runner.shocks):
            steps = min(self.card.steps + self.card.recovery_steps, MOST_STEPS)
            advice = f"The pattern decays within {steps:,} steps even with no shock."
            controls.append(Control("persistence", Condition(steps=steps), advice))
        return controls

    def matrix(self) -> list[MatrixGroup]:
        """The training condition, then two levels of each ray and every choice of an axis that has none."""
        groups = [MatrixGroup("training", {"training condition": {}})]
        for axis in self.runner.space.axes.values():
            rows = {
                f"{ray.title} {level:g}": ray.at(level)
                for ray in axis.rays
                for level in (ray.levels[-(-len(ray.levels) // 8)], ray.levels[len(ray.levels) // 2])
            }
            choices = () if axis.needs else getattr(axis.domain, "options", ())
            rows |= {f"{axis.title} {choice}": {axis.key: choice} for choice in choices if choice != axis.origin}
            groups += [MatrixGroup(axis.key, rows)] if rows else []
        return groups

    def maps(self) -> list[MapGrid]:
        return []

    def placements(self) -> list[Placement]:
        return []

    def combinable(self) -> list[str]:
        """The rays to try together. Each is paired with those after it."""
        firsts = {(ray.axis, ray.side): ray.name for ray in reversed(self.runner.space.rays) if ray.main}
        firsts.pop(("steps", "below"), None)
        return list(reversed(firsts.values()))[:MOST_COMBINED]

    def pinned(self, case: Case) -> Condition:
        """The case's condition, with the placement that its rng drew written out."""
        trial = self.runner.trial(case)
        if len(trial.cuts) != 1 or len(trial.world.canvas) != 2:
            return case.condition
        (shape, _), (anchor, degrees) = trial.cuts[0], trial.placed(0)
        drawn = {"wound_at": anchor} if shape not in UNANCHORED else {}
        return case.condition | drawn | ({"wound_angle": float(degrees)} if shape in ANGLED else {})

    def describe(self, case: Case) -> str:
        """The case in a few plain words."""
        trial = self.runner.trial(case)
        parts, flat = [self.task.describe(trial.episode)], len(trial.world.canvas) == 2
        for index, (shape, severity) in enumerate(trial.cuts):
            anchor, degrees = trial.placed(index)
            where = f" from the {SIDES[round(degrees / 45) % 8]}" if shape == "slice" and flat else ""
            where += f" at {','.join(map(str, anchor))}" if shape not in UNANCHORED else ""
            where += f" turned {degrees % 180:.0f}°" if shape != "slice" and shape in ANGLED and flat else ""
            parts.append(f"{shape}{where}, {severity * 100:g}% of the pattern")
        parts += self.settings_text(case.condition, "damage", "severity", "wounds", "wound_at", "wound_angle")
        return "; ".join(filter(None, parts)) or "the training condition"

    def settings_text(self, condition: Condition, *but: str) -> list[str]:
        axes = self.runner.space.axes
        return [f"{axes[key].title} {axes[key].domain.show(condition[key])}" for key in condition if key not in but]

    def shown(self, case: Case) -> tuple[Case, dict[str, Image.Image]]:
        """The trial to film for a case, and more stills to go beside it."""
        return case, {}
