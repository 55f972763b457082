"""What is special in the testing of growth: the seed's place, turned perception, the matrix and the weak spots."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nca_props.records.axis import Axis, Ray, ladder
from nca_props.records.domain import Number, Value
from nca_props.records.errors import InputError
from nca_props.records.plan import MapGrid, MatrixGroup, Placement
from nca_props.runner.axes import AxisMaker, Trained, equal_time
from nca_props.runner.card import CANVAS, LARGEST_SIDE, MOST_STEPS, OFFSET, PADDING
from nca_props.runner.plan import LARGEST_SHIFT, Plan
from nca_props.runner.runner import Runner
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.goal import Pattern

DIRECTIONS = {
    "right": (0, 1), "left": (0, -1), "down": (1, 0), "up": (-1, 0),
    "down right": (1, 1), "up left": (-1, -1), "down left": (1, -1), "up right": (-1, 1),
}  # fmt: skip


class GrowthPlan(Plan):
    card: GrowthCard
    advice = "Check the target and its target_offset, the card's convention, and whether steps suits this model."
    control_name = "growth"

    def __init__(self, runner: Runner, card: GrowthCard, pattern: Pattern) -> None:
        super().__init__(runner)
        self._pattern = pattern
        self.capabilities = {**self.capabilities, "grow": "grow"}
        # Only the sparse kernel tells how far a trial reached. A score or a pose looks at the whole canvas.
        if runner.engine_name == "numba" and not (runner.custom.score or card.align):
            self.walls = ("canvas", "seed_offset", "padding")

    def survival(self) -> str:
        card = self.card
        more = (
            ""
            if self.runner.custom.score
            else f", {card.min_detail:.0%} of the target's markings are there, and any wound has healed"
        )
        pose = f" The target is taken at its best {' and '.join(card.align)}." * bool(card.align)
        return (
            f"A trial survives if, on each of its last {card.hold_steps} steps, "
            f"the error is at most {card.threshold:g}{more}.{pose}"
        )

    def axes(self, maker: AxisMaker, common: list[Axis]) -> list[Axis]:
        canvas, *others = common
        meaning = "How far the seed, and the target with it, lies from the centre."
        rays = self._seed_rays(maker.trained)
        seed = Axis(
            "seed_offset",
            "seed offset",
            OFFSET,
            (0, 0),
            maker.trained.get("seed_offset"),
            rays,
            meaning=meaning,
            unit="cells",
        )
        titles = "perception turned left", "perception turned right"
        angle = maker.number("angle", "perception angle", Number(-360, 360), 0.0, -180, 180, titles=titles)
        angle = replace(
            angle, meaning="How far perception is turned, clockwise. The target turns with it.", unit="degrees"
        )
        return [canvas, seed, *others, replace(angle, rays=tuple(replace(ray, main=False) for ray in angle.rays))]

    def tidy(self, values: dict[str, Value]) -> dict[str, Value]:
        canvas, offset = values["canvas"], values["seed_offset"]
        if not all(0 <= size // 2 + by < size for size, by in zip(canvas, offset, strict=True)):
            raise InputError(
                f"seed_offset = {OFFSET.show(offset)} puts the seed outside the {CANVAS.show(canvas)} canvas."
            )
        return super().tidy(values)

    def regions(self) -> dict[str, dict[str, Any]]:
        up, down, left, right = (min(cells, LARGEST_SHIFT) for cells in self._room(self.card.padding))
        regions = super().regions()
        # Padding can matter only to a pattern that touches the wall.
        regions["padding"] |= {"seed_offset": OFFSET.show(self._at_wall)}
        return regions | {"seed": {"seed_offset": [f"{-up},{-left}", f"{down},{right}"]}}

    def wording(self, region: Mapping[str, Any]) -> tuple[str, str, str]:
        topic, capability, statement = super().wording(region)
        return "padding" if set(region) == {"padding", "seed_offset"} else topic, capability, statement

    def matrix(self) -> list[MatrixGroup]:
        card, (height, width) = self.card, self.card.canvas
        up, _, left, right = (min(cells, LARGEST_SHIFT) for cells in self._room(card.padding))
        seeds = {
            f"shifted seed {dy},{dx}": {"seed_offset": (dy, dx)} for dy, dx in [(0, -left), (-up, right)] if dy or dx
        }
        canvases = (96, 96), (height, min(2 * width, LARGEST_SIDE)), (256, 256)
        rates: dict[str, Mapping[str, Value]] = {}
        for rate in (0.2, 0.35, 0.5, 0.65, 0.8, 1.0):
            rates[f"fire rate {rate}"] = {"fire_rate": rate}
            if rate != card.fire_rate:
                rates[f"fire rate {rate}, equal updates"] = equal_time(card, {"fire_rate": rate})
        lengths = {"no-shock control": {"steps": min(card.steps + card.recovery_steps, MOST_STEPS)}}
        lengths |= {f"long rollout, {steps:,}": {"steps": steps} for steps in (1000, 2000)}
        wounds = {
            f"{size} {shape}, {severity:.0%}": {"damage": shape, "severity": severity}
            for shape in self.runner.geometries
            for size, severity in (("small", 0.1), ("large", 0.5))
        }
        walls = {f"{name} padding at wall": {"padding": name, "seed_offset": self._at_wall} for name in PADDING.options}
        return [
            MatrixGroup("seed", {"centre seed": {}} | seeds),
            MatrixGroup("canvas", {f"{CANVAS.show(canvas)} canvas": {"canvas": canvas} for canvas in canvases}),
            MatrixGroup("fire_rate", rates),
            MatrixGroup("steps", lengths),
            MatrixGroup("damage", wounds),
            MatrixGroup("noise", {f"noise {sigma}": {"noise": sigma} for sigma in (0.02, 0.05, 0.1, 0.2)}),
            MatrixGroup("padding", walls),
        ]

    def maps(self) -> list[MapGrid]:
        ys, xs = (_spread(-(size // 2), (size - 1) // 2, 9) for size in self.card.canvas)
        title = "Survival by seed position"
        return [MapGrid("seed_position", title, "columns", "rows", xs, ys, lambda x, y: {"seed_offset": (y, x)}, True)]

    def placements(self) -> list[Placement]:
        if self.card.align:
            # A place on the canvas is no particular part of a pattern that can lie any way.
            return []
        top, bottom, left, right = self._pattern.reach
        anchors, angles = {"wound_at": [f"{top},{left}", f"{bottom},{right}"]}, {"wound_angle": [0, 355]}
        grid = MapGrid(
            "wound_position", "Survival by wound position", "columns", "rows",
            _spread(left, right, 7), _spread(top, bottom, 7), lambda x, y: {"wound_at": (y, x)}, True,
        )  # fmt: skip
        return [
            Placement("circle", "severity-above-circle", anchors, grid),
            Placement("slice", "severity-above-slice", angles),
            Placement("band", "severity-above-band", anchors | angles),
        ]

    def combinable(self) -> list[str]:
        return ["noise-above", "severity-above-circle", "fire_rate-above", "fire_rate-below", "canvas-above",
                "seed_offset-above-right", "steps-above"]  # fmt: skip

    @property
    def _at_wall(self) -> tuple[int, int]:
        return 0, -self._room("zeros")[2]

    def _room(self, padding: str) -> list[int]:
        """How far the seed can move up, down, left and right with the whole target still on the canvas."""
        height, width = self.card.canvas
        top, bottom, left, right = self._pattern.reach
        if {"rotation", "reflection"} & set(self.card.align):
            bottom = right = int(np.hypot(self._pattern.rows, self._pattern.columns).max())
            top = left = -bottom
        if padding == "circular":
            top = bottom = left = right = 0
        spare = height // 2 + top, (height - 1) // 2 - bottom, width // 2 + left, (width - 1) // 2 - right
        return [max(cells, 0) for cells in spare]

    def _seed_rays(self, trained: Trained) -> tuple[Ray, ...]:
        """A level is cells from the centre. Below is toward the top or, along a row, toward the left."""
        canvas, known = self.card.canvas, trained.get("seed_offset")

        def ray(direction: str, dy: int, dx: int) -> Ray:
            def farthest(low: tuple[int, ...], high: tuple[int, ...]) -> int:
                return min(b if d > 0 else -a for d, a, b in zip((dy, dx), low, high, strict=True) if d)

            wall = farthest(tuple(-(size // 2) for size in canvas), tuple((size - 1) // 2 for size in canvas))
            return Ray(
                "seed_offset",
                f"seed moved {direction}",
                ladder(0, wall, integer=True),
                lambda level: {"seed_offset": (dy * level, dx * level)},
                side="above" if (dy or dx) > 0 else "below",
                variant=direction,
                trained=(0, max(farthest(*known), 0)) if known else None,
                pinned=not (dy and dx),
            )

        rays = (ray(direction, *step) for direction, step in DIRECTIONS.items())
        return tuple(ray for ray in rays if len(ray.levels) > 1)


def _spread(first: int, last: int, count: int) -> tuple[float, ...]:
    return tuple(dict.fromkeys(np.linspace(first, last, count).round().astype(int).tolist()))
