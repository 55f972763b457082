"""What is claimed and measured of a classifier or a segmenter."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from nca_props.records.axis import Axis
from nca_props.records.condition import Case, Condition
from nca_props.records.errors import InputError
from nca_props.records.plan import Claim, Control, MatrixGroup
from nca_props.runner.axes import AxisMaker
from nca_props.runner.card import MOST_STEPS
from nca_props.runner.plan import Plan
from nca_props.runner.runner import Runner
from nca_props.tasks.labels.card import LabelsCard
from nca_props.tasks.labels.shifts import sample_axes


class LabelsPlan(Plan):
    card: LabelsCard
    advice = "Check the data's scale and channels, and the card's classes, logits and steps."

    def __init__(self, runner: Runner, card: LabelsCard, count: int) -> None:
        super().__init__(runner)
        self._count = count
        del self.capabilities["repair"]

    def survival(self) -> str:
        return f"{super().survival()} A trial is one sample, drawn from those that the model gets right unshifted."

    def axes(self, maker: AxisMaker, common: list[Axis]) -> list[Axis]:
        def wanted(axis: Axis) -> Axis:
            rays = [ray for ray in axis.rays if axis.key != "wounds" and ray.variant in ("", "circle")]
            return replace(axis, rays=tuple(replace(r, capability="shift") if r.variant else r for r in rays))

        one_canvas = self.runner.traits.fixed.get("canvas", "")
        return [*sample_axes(maker, self._count, self.runner.grid, one_canvas), *map(wanted, common)]

    def tidy(self, values: dict[str, Any]) -> dict[str, Any]:
        if values["sample"] is not None and values["samples"] == "all":
            raise InputError("samples says what to draw from, and does nothing once sample names one.")
        return super().tidy(values)

    def built_in(self) -> list[Claim]:
        """Without a claim on all samples, a model that is right on a few would pass everything."""
        (again,), least = super().built_in(), self.card.min_accuracy
        right = int(self.task.prepared.get("right", [0]).sum()) if self.task.prepared else 0
        note = f"it gets {right:,} of all {self._count:,} samples right ({right / self._count:.1%})"
        statement = f"get {100 * least:.3g}% of all samples right"
        return [
            again,
            Claim("accuracy", "accuracy", "label", statement, {"samples": "all"}, least, note, built_in=True),
        ]

    def regions(self) -> dict[str, dict[str, Any]]:
        usual, reach = super().regions(), max(min(self.runner.grid) // 8, 1)
        return {
            "translation": {"shift": [-reach, reach]},
            "persist": {"steps": [self.card.steps, min(2 * self.card.steps, MOST_STEPS)]},
            "scale": {"scale": [0.95, 1.05]},
            "rotation": {"rotation": [-5, 5]},
            "input_noise": {"input_noise": [0, 0.02]},
            **{name: usual[name] for name in ("slower", "faster") if name in usual},
        }

    def wording(self, region: Mapping[str, Any]) -> tuple[str, str, str]:
        topic, capability, statement = super().wording(region)
        return "image shift" if set(region) == {"shift"} else topic, capability.replace("repair", "shift"), statement

    def claims(self) -> list[Claim]:
        claims = super().claims()
        if self._count < (needed := fewest_samples(probability := max(claim.probability for claim in claims))):
            raise InputError(
                f"The data have {self._count} samples, and a claim of {probability:g} needs {needed} or more."
            )
        return claims

    def controls(self, condition: Condition) -> list[Control]:
        return super().controls(condition.without("samples", "sample"))

    def matrix(self) -> list[MatrixGroup]:
        return [*super().matrix(), MatrixGroup("new_image", {"a new image in mid-run": {"new_image": True}})]

    def combinable(self) -> list[str]:
        return ["input_noise-above", "rotation-above", "scale-above", "fire_rate-above"]

    def pinned(self, case: Case) -> Condition:
        sample = self.runner.trial(case).episode.sample
        return super().pinned(case).without("samples") | {"sample": sample}

    def settings_text(self, condition: Condition, *but: str) -> list[str]:
        return super().settings_text(condition, *but, "sample", "samples")


def fewest_samples(probability: float) -> int:
    """With fewer, the share that a claim allows to fail is less than one sample."""
    return math.ceil(round(1 / (1 - probability), 6))
