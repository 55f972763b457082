"""The field's claims about textures. Every cell costs at every step, so there are few of them."""

from dataclasses import replace
from typing import Any

from nca_props.records.axis import Axis
from nca_props.records.plan import MatrixGroup
from nca_props.runner.axes import AxisMaker, equal_time
from nca_props.runner.card import CANVAS, LARGEST_SIDE, MOST_STEPS
from nca_props.runner.plan import Plan

RAYS = (
    "canvas-below", "canvas-above", "fire_rate-above", "fire_rate-below-equal_updates", "steps-above",
    "severity-above-circle", "severity-above-slice", "noise-above", "step_noise-above", "step_size-above",
    "step_size-below-equal_time", "seed_noise-below", "seed_noise-above",
)  # fmt: skip


class TexturePlan(Plan):
    def axes(self, maker: AxisMaker, common: list[Axis]) -> list[Axis]:
        def wanted(axis: Axis) -> Axis:
            rays = [ray for ray in axis.rays if ray.name in RAYS or ray.variant in self.runner.custom.wounds]
            return replace(axis, rays=tuple(rays))

        return list(map(wanted, common))

    def regions(self) -> dict[str, dict[str, Any]]:
        card, usual = self.card, super().regions()
        return {
            "persist": usual["persist"],
            "repair": {"damage": list(self.runner.geometries), "severity": [0, 0.5]},
            "canvas": {"canvas": [CANVAS.show(self.runner.grid), CANVAS.show(self._scaled(1.5))]},
            "fire_rate": {"fire_rate": [usual["slower"]["fire_rate"][0], round(min(1.3 * card.fire_rate, 1), 6)]},
            "smaller_step": {"step_size": [card.step_size / 4, card.step_size], "equal_time": True},
        }

    def matrix(self) -> list[MatrixGroup]:
        card, (height, width) = self.card, self.runner.grid
        quarter, double = card.step_size / 4, min(2 * card.step_size, 100)
        longer = min(4 * card.steps, MOST_STEPS)
        rows: dict[str, dict[str, Any]] = {
            "steps": {"training condition": {}, f"long rollout, {longer:,}": {"steps": longer}},
            "fire_rate": {"fire rate 1": {"fire_rate": 1.0}},
            "step_size": {
                f"step size {quarter:g}, equal time": equal_time(card, {"step_size": quarter}),
                f"step size {double:g}": {"step_size": double},
            },
            "seed_noise": {"noise of width 1 at the start": {"seed_noise": 1.0}},
            "damage": {"half erased": {"erase": ((0, height), (0, -(-width // 2)))}},
        }
        return [MatrixGroup(name, group) for name, group in rows.items()]

    def combinable(self) -> list[str]:
        return ["fire_rate-above", "step_size-above"]

    def _scaled(self, times: float) -> tuple[int, ...]:
        return tuple(min(round(times * side), LARGEST_SIDE) for side in self.runner.grid)
