"""What is measured of every growth model besides its claims: the matrix, the maps and the weak spots."""

import numpy as np

from nca_props.records.plan import MapGrid, MatrixGroup, Placement
from nca_props.tasks.growth.axes import equal_updates
from nca_props.tasks.growth.card import CANVAS, LARGEST_SIDE, MOST_STEPS, PADDING, GrowthCard
from nca_props.tasks.growth.claims import SEED_SHIFT, room
from nca_props.tasks.growth.goal import Pattern

COMBINABLE = ["noise-above", "severity-above-circle", "fire_rate-above", "fire_rate-below", "canvas-above",
              "seed_offset-above-right", "steps-above"]  # fmt: skip


def matrix(card: GrowthCard, pattern: Pattern, shapes: list[str]) -> list[MatrixGroup]:
    up, _, left, right = room(card, pattern, card.padding)
    wall = room(card, pattern, "zeros")[2]
    shifts = dict.fromkeys([(0, -min(left, SEED_SHIFT)), (-min(up, SEED_SHIFT), min(right, SEED_SHIFT))])
    height, width = card.canvas
    canvases = dict.fromkeys([(96, 96), (height, min(2 * width, LARGEST_SIDE)), (256, 256)])
    control = min(card.steps + card.recovery_steps, MOST_STEPS)
    rates = {}
    for rate in (0.2, 0.35, 0.5, 0.65, 0.8, 1.0):
        rates[f"fire rate {rate}"] = {"fire_rate": rate}
        if rate != card.fire_rate:
            rates[f"fire rate {rate}, equal updates"] = equal_updates(card, rate)
    return [
        MatrixGroup(
            "seed",
            {"centre seed": {}}
            | {f"shifted seed {dy},{dx}": {"seed_offset": (dy, dx)} for dy, dx in shifts if dy or dx},
        ),
        MatrixGroup("canvas", {f"{CANVAS.show(canvas)} canvas": {"canvas": canvas} for canvas in canvases}),
        MatrixGroup("fire_rate", rates),
        MatrixGroup(
            "steps",
            {"no-shock control": {"steps": control}}
            | {f"long rollout, {steps:,}": {"steps": steps} for steps in (1000, 2000)},
        ),
        MatrixGroup(
            "damage",
            {
                f"{size} {shape}, {severity:.0%}": {"damage": shape, "severity": severity}
                for shape in shapes
                for size, severity in (("small", 0.1), ("large", 0.5))
            },
        ),
        MatrixGroup("noise", {f"noise {sigma}": {"noise": sigma} for sigma in (0.02, 0.05, 0.1, 0.2)}),
        MatrixGroup(
            "padding",
            {f"{name} padding at wall": {"padding": name, "seed_offset": (0, -wall)} for name in PADDING.options},
        ),
    ]


def planes(card: GrowthCard) -> list[MapGrid]:
    ys, xs = (_spread(-(size // 2), (size - 1) // 2, 9) for size in card.canvas)
    title = "Survival by seed position"
    return [MapGrid("seed_position", title, "columns", "rows", xs, ys, lambda x, y: {"seed_offset": (y, x)}, True)]


def placements(pattern: Pattern) -> list[Placement]:
    top, bottom, left, right = pattern.reach
    anchors = {"wound_at": [f"{top},{left}", f"{bottom},{right}"]}
    angles = {"wound_angle": [0, 355]}
    plane = MapGrid(
        "wound_position", "Survival by wound position", "columns", "rows",
        _spread(left, right, 7), _spread(top, bottom, 7), lambda x, y: {"wound_at": (y, x)}, True,
    )  # fmt: skip
    return [
        Placement("circle", "severity-above-circle", anchors, plane),
        Placement("slice", "severity-above-slice", angles),
        Placement("band", "severity-above-band", anchors | angles),
    ]


def _spread(first: int, last: int, count: int) -> tuple[float, ...]:
    return tuple(dict.fromkeys(np.linspace(first, last, count).round().astype(int).tolist()))
