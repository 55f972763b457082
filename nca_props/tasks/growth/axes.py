"""The axes of the growth task."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from nca_props.model.custom import Custom
from nca_props.records.axis import Axis, Ray, Side, ladder, number_axis
from nca_props.records.domain import Choice, Fields, Number, Series, Value
from nca_props.records.errors import InputError
from nca_props.records.space import Space
from nca_props.tasks.growth.card import (
    CANVAS,
    FIRE_RATE,
    LARGEST_SIDE,
    MOST_STEPS,
    OFFSET,
    PADDING,
    STEP_SIZE,
    STEPS,
    GrowthCard,
)
from nca_props.tasks.growth.wounds import geometries
from nca_props.tasks.regions import read_training

Trained = Mapping[str, tuple[Value, ...]]

SHARE = Number(0, 1, noun="a share from 0 to 1")
SIGMA = Number(0, 1000)
SPAN = Fields((Number(0, LARGEST_SIDE, integer=True),) * 2, ":", "0:36")
DIRECTIONS = {
    "right": (0, 1), "left": (0, -1), "down": (1, 0), "up": (-1, 0),
    "down right": (1, 1), "up left": (-1, -1), "down left": (1, -1), "up right": (-1, 1),
}  # fmt: skip
REPEATED_WOUND = ("circle", 0.2)


def growth_space(card: GrowthCard, custom: Custom, fixed: Mapping[str, str], caveat: Callable[[str], str]) -> Space:
    """`fixed` gives, by axis, the reason why this model cannot vary it, and `caveat` what is assumed about one."""
    trained = read_training(card.training, Space(_axes(card, custom, {})))
    axes = []
    for axis in _axes(card, custom, trained):
        rays = tuple(replace(ray, note=caveat(axis.key)) for ray in axis.rays)
        axes.append(replace(axis, fixed_because=fixed.get(axis.key, ""), rays=rays))
    return Space(axes, _tidy)


def equal_updates(card: GrowthCard, fire_rate: float) -> dict[str, Value]:
    """The rate, with as many steps as give each cell the training condition's expected number of updates."""
    return {"fire_rate": fire_rate, "steps": min(max(round(card.steps * card.fire_rate / fire_rate), 1), MOST_STEPS)}


def _axes(card: GrowthCard, custom: Custom, trained: Trained) -> list[Axis]:
    def number(key: str, title: str, domain: Number, origin: float, *searched: float, **more: Value) -> Axis:
        return number_axis(key, title, domain, origin, (searched[0], searched[1]), trained=trained.get(key), **more)

    shapes = Choice(tuple(geometries(custom)))
    fire_rate = number("fire_rate", "fire rate", FIRE_RATE, card.fire_rate, 0.05, 1.0)
    paced = [
        replace(
            ray,
            title=f"{ray.title}, equal updates",
            variant="equal updates",
            at=partial(equal_updates, card),
            pinned=False,
            cost=2,
        )
        for ray in fire_rate.rays
    ]
    steps = number(
        "steps", "steps", STEPS, card.steps, 16, min(max(2000, 4 * card.steps), MOST_STEPS),
        titles=("fewer steps", "more steps"), capabilities=("grow", "persist"),
    )  # fmt: skip
    (severity,) = number("severity", "severity", SHARE, 0.0, 0, 0.95, cost=3).rays
    wounds = [
        replace(
            severity,
            title=f"larger wounds: {shape}",
            variant=shape,
            capability="repair",
            at=partial(lambda shape, level: {"damage": shape, "severity": level}, shape),
            trained=severity.trained if "damage" not in trained or shape in trained["damage"] else (0, 0),
        )
        for shape in shapes.options
    ]
    repeats = Ray(
        "wounds",
        "repeated wounds (20% circles)",
        tuple(range(9)),
        lambda count: {"wounds": [REPEATED_WOUND] * int(count)},
        capability="repair",
        trained=(0, 0) if trained.get("wounds") == () else None,
        main=False,
        pinned=False,
        cost=5,
    )
    sequences = Series(Fields((shapes, SHARE), ":", "circle:0.2"), 64)
    never_boxes = "damage" in trained and "rectangle" not in trained["damage"]
    return [
        Axis("canvas", "canvas", CANVAS, card.canvas, trained.get("canvas"), _canvas_rays(card, trained)),
        Axis("seed_offset", "seed offset", OFFSET, (0, 0), trained.get("seed_offset"), _seed_rays(card, trained)),
        replace(fire_rate, rays=(*fire_rate.rays, *paced)),
        replace(steps, rays=tuple(replace(ray, cost=12 if ray.side == "above" else 1) for ray in steps.rays)),
        Axis("damage", "damage", shapes, None, trained.get("damage"), needs=("severity",)),
        Axis("severity", "severity", SHARE, 0.0, trained.get("severity"), tuple(wounds)),
        Axis("wound_at", "wound anchor", OFFSET, None, labelled=False, needs=("severity", "wounds")),
        Axis("wound_angle", "wound angle", Number(-360, 360), None, labelled=False, needs=("severity", "wounds")),
        Axis("erase", "erased box", Fields((SPAN, SPAN), ",", "0:36,0:72"), None, () if never_boxes else None),
        Axis("wounds", "wounds", sequences, (), trained.get("wounds"), (repeats,)),
        number("noise", "noise", SIGMA, 0.0, 0, 0.39, cost=6),
        Axis("padding", "padding", PADDING, card.padding, trained.get("padding")),
        number("cell_noise", "noise on living cells", SIGMA, 0.0, 0, 0.79, main=False, cost=3),
        number("step_noise", "noise at every step", SIGMA, 0.0, 0, 0.15, main=False, cost=3),
        number(
            "step_size", "step size", STEP_SIZE, card.step_size, card.step_size / 4, min(2 * card.step_size, 100),
            titles=("smaller step size", "larger step size"), main=False,
        ),
        number(
            "angle", "perception angle", Number(-360, 360), 0.0, -180, 180,
            titles=("perception turned left", "perception turned right"), main=False,
        ),
        Axis("coupled_shift", "coupled shift", OFFSET, None, labelled=False),
        *(
            number_axis(own.key, own.key, Number(-1e30, 1e30), own.origin, own.searched, trained=own.trained, cost=3)
            for own in custom.axes
        ),
    ]  # fmt: skip


def _canvas_rays(card: GrowthCard, trained: Trained) -> tuple[Ray, ...]:
    """A level is the longer side, or the one side that changes."""
    height, width = card.canvas
    longer, known = max(card.canvas), trained.get("canvas")

    def ray(title: str, side: Side, variant: str, coordinate: int) -> Ray:
        start = card.canvas[coordinate]
        end = min(max(256, 2 * start), LARGEST_SIDE) if side == "above" else max(start // 4, 1)

        def at(level: float) -> dict[str, Value]:
            if variant:
                return {"canvas": (level, width) if coordinate == 0 else (height, level)}
            return {"canvas": tuple(max(size + level - longer, 1) for size in card.canvas)}

        span = (known[0][coordinate], known[1][coordinate]) if known else None
        return Ray(
            "canvas", title, ladder(start, end, integer=True), at, side, variant, trained=span, pinned=not variant
        )

    both = card.canvas.index(longer)
    rays = (
        ray("smaller canvas", "below", "", both),
        ray("larger canvas", "above", "", both),
        ray("wider canvas", "above", "wide", 1),
        ray("taller canvas", "above", "tall", 0),
    )
    return tuple(ray for ray in rays if len(ray.levels) > 1)


def _seed_rays(card: GrowthCard, trained: Trained) -> tuple[Ray, ...]:
    """A level is cells from the centre. Below is toward the top or, along a row, toward the left."""

    def ray(direction: str, dy: int, dx: int) -> Ray:
        def farthest(low: tuple[int, ...], high: tuple[int, ...]) -> int:
            return min(b if d > 0 else -a for d, a, b in zip((dy, dx), low, high, strict=True) if d)

        wall = farthest(tuple(-(size // 2) for size in card.canvas), tuple((size - 1) // 2 for size in card.canvas))
        known = trained.get("seed_offset")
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


def _tidy(values: dict[str, Value]) -> dict[str, Value]:
    canvas, shown = values["canvas"], CANVAS.show(values["canvas"])
    if not all(0 <= size // 2 + by < size for size, by in zip(canvas, values["seed_offset"], strict=True)):
        raise InputError(
            f"seed_offset = {OFFSET.show(values['seed_offset'])} puts the seed outside the {shown} canvas."
        )
    if values["erase"] and not all(a < b <= size for (a, b), size in zip(values["erase"], canvas, strict=True)):
        raise InputError(f"erase must be two ranges that are not empty and lie within the {shown} canvas.")
    values["wounds"] = tuple(cut for cut in values["wounds"] if cut[1])
    values["damage"] = (values["damage"] or "circle") if values["severity"] else None
    if not (values["severity"] or values["wounds"]):
        values["wound_at"] = values["wound_angle"] = None
    return values
