"""The axes that any task can have, each defined once for every rank of grid."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

from nca_props.model.custom import OwnAxis
from nca_props.records.axis import Axis, Ray, Side, ladder, number_axis
from nca_props.records.domain import Choice, Fields, Flag, Number, Series, Value
from nca_props.records.errors import InputError
from nca_props.runner.card import (
    CANVAS,
    FIRE_RATE,
    LARGEST_SIDE,
    MOST_STEPS,
    OFFSET,
    PADDING,
    SHARE,
    SIGMA,
    STEP_SIZE,
    STEPS,
    TrialCard,
)
from nca_props.runner.task import Task
from nca_props.runner.wounds import ANGLED, UNANCHORED, cuts_of

Trained: TypeAlias = Mapping[str, tuple[Value, ...]]

COMMON = (
    "canvas", "fire_rate", "steps", "damage", "noise", "padding", "cell_noise", "step_noise", "step_size", "seed_noise",
    "coupled_shift",
)  # fmt: skip
SPAN = Fields((Number(0, LARGEST_SIDE, integer=True),) * 2, ":", "0:36")
REPEATED_WOUND = ("circle", 0.2)
MEANINGS = {
    "canvas": ("cells", "The size of the grid."),
    "fire_rate": ("", "The share of cells that update in a step. At equal updates, the steps make up for it."),
    "steps": ("steps", "How long a trial runs before it is judged or shocked."),
    "damage": ("", "The shape of the wound."),
    "severity": ("", "The share of the pattern that a wound erases, on every channel."),
    "wounds": ("wounds", "Several wounds, one after another."),
    "noise": ("sigma", "Gaussian noise, added once to every channel of every cell."),
    "padding": ("", "What cells see beyond the edge of the grid."),
    "cell_noise": ("sigma", "Gaussian noise, added once to every channel of the living cells."),
    "step_noise": ("sigma", "Gaussian noise, added to every channel of the living cells before every step."),
    "step_size": ("", "What each change is multiplied by. At equal time, the steps are scaled to make up for it."),
    "seed_noise": ("width", "Uniform noise around zero, added to every channel of every cell of the starting state."),
}  # fmt: skip


@dataclass(frozen=True)
class AxisMaker:
    """Axes around a task's training condition, labelled by what its card says that training drew."""

    task: Task
    trained: Trained
    capability: str
    """The task's own, which too few steps put at risk."""

    def number(self, key: str, title: str, domain: Number, origin: float, low: float, high: float, **more: Any) -> Axis:
        searched, main = self.task.searched.get(key, (low, high)), key not in self.task.swept
        return number_axis(key, title, domain, origin, searched, trained=self.trained.get(key), main=main, **more)

    def own(self, axis: OwnAxis | Axis) -> Axis:
        if isinstance(axis, Axis):
            return replace(axis, trained=self.trained.get(axis.key, axis.trained))
        trained, domain = self.trained.get(axis.key, axis.trained), Number(-1e30, 1e30, axis.integer)
        made = number_axis(axis.key, axis.key, domain, axis.origin, axis.searched, trained=trained, cost=3)
        return replace(made, meaning=axis.meaning)

    def common(self, rank: int, shapes: tuple[str, ...]) -> list[Axis]:
        for key in self.task.common:
            Axis("common", "", Choice(COMMON), None).parse(key)
        axes = [axis for key in COMMON if key in self.task.common for axis in self._made(key, rank, shapes)]
        if paces := tuple(axis.key for axis in axes if axis.key in ("step_size", "fire_rate")):
            axes.append(Axis("equal_time", "equal time", Flag(), False, labelled=False, needs=paces))
        return [
            replace(a, unit=MEANINGS[a.key][0], meaning=MEANINGS[a.key][1]) if a.key in MEANINGS else a for a in axes
        ]

    def _made(self, key: str, rank: int, shapes: tuple[str, ...]) -> Iterator[Axis]:
        card = self.task.card
        match key:
            case "canvas":
                yield Axis(key, key, CANVAS, card.canvas, self.trained.get(key), self._canvas_rays())
            case "fire_rate":
                yield self._paced(self.number(key, "fire rate", FIRE_RATE, card.fire_rate, 0.05, 1.0), "equal updates")
            case "steps":
                most, capabilities = min(max(2000, 4 * card.steps), MOST_STEPS), (self.capability, "persist")
                titles, fewest = ("fewer steps", "more steps"), min(16, max(card.steps // 8, 1))
                axis = self.number(key, key, STEPS, card.steps, fewest, most, titles=titles, capabilities=capabilities)
                yield replace(
                    axis, rays=tuple(replace(ray, cost=12 if ray.side == "above" else 1) for ray in axis.rays)
                )
            case "damage":
                yield from self._wounds(rank, Choice(shapes))
            case "noise":
                yield self.number(key, key, SIGMA, 0.0, 0, 0.39, cost=6)
            case "padding":
                yield Axis(key, key, PADDING, card.padding, self.trained.get(key))
            case "cell_noise":
                yield self.number(key, "noise on living cells", SIGMA, 0.0, 0, 0.79, cost=3)
            case "step_noise":
                yield self.number(key, "noise at every step", SIGMA, 0.0, 0, 0.15, cost=3)
            case "step_size":
                ends, titles = (
                    (card.step_size / 4, min(2 * card.step_size, 100)),
                    ("smaller step size", "larger step size"),
                )
                axis = self.number(key, "step size", STEP_SIZE, card.step_size, *ends, titles=titles)
                yield axis if key in self.task.swept else self._paced(axis, "equal time")
            case "seed_noise":
                yield self.number(key, "noise at the start", SIGMA, card.seed_noise, 0, max(0.79, 4 * card.seed_noise))
            case "coupled_shift":
                yield Axis(key, "coupled shift", replace(OFFSET, rank=rank), None, labelled=False)

    def _paced(self, axis: Axis, name: str) -> Axis:
        paced = [variant(ray, name, lambda level: equal_time(self.task.card, {axis.key: level})) for ray in axis.rays]
        return replace(axis, rays=(*axis.rays, *paced))

    def _wounds(self, rank: int, shapes: Choice) -> Iterator[Axis]:
        trained, wounded = self.trained, ("severity", "wounds")
        (severity,) = self.number("severity", "severity", SHARE, 0.0, 0, 0.95, cost=3).rays
        rays = tuple(
            replace(
                severity,
                title=f"larger wounds: {shape}",
                variant=shape,
                capability="repair",
                at=partial(lambda shape, level: {"damage": shape, "severity": level}, shape),
                trained=severity.trained if "damage" not in trained or shape in trained["damage"] else (0, 0),
            )
            for shape in shapes.options
        )
        repeats = Ray(
            "wounds",
            "repeated wounds (20% circles)",
            tuple(range(9)),
            lambda count: {"wounds": [REPEATED_WOUND] * int(count)},
            capability="repair",
            trained=(0, 0) if trained.get("wounds") == () else None,
            main="wounds" not in self.task.swept,
            pinned=False,
            cost=5,
        )
        never_boxes = "damage" in trained and "rectangle" not in trained["damage"]
        yield Axis("damage", "damage", shapes, None, trained.get("damage"), needs=("severity",))
        yield Axis("severity", "severity", SHARE, 0.0, trained.get("severity"), rays)
        yield Axis("wound_at", "wound anchor", replace(OFFSET, rank=rank), None, labelled=False, needs=wounded)
        if rank == 2:
            yield Axis("wound_angle", "wound angle", Number(-360, 360), None, labelled=False, needs=wounded)
        box = Fields((SPAN,) * rank, ",", ",".join([SPAN.example] * rank))
        yield Axis("erase", "erased box", box, None, () if never_boxes else None)
        sequences = Series(Fields((shapes, SHARE), ":", "circle:0.2"), 64)
        yield Axis("wounds", "wounds", sequences, (), trained.get("wounds"), (repeats,))

    def _canvas_rays(self) -> tuple[Ray, ...]:
        """A level is the longer side, or the one side that changes."""
        canvas, known = self.task.card.canvas, self.trained.get("canvas")
        if not canvas:
            raise InputError("A task that varies its canvas needs a canvas among its defaults.")
        (height, width), longer = canvas, max(canvas)

        def ray(title: str, side: Side, name: str, coordinate: int) -> Ray:
            start = canvas[coordinate]
            ends = self.task.searched.get("canvas", (max(start // 4, 1), min(max(256, 2 * start), LARGEST_SIDE)))

            def at(level: float) -> dict[str, Value]:
                if name:
                    return {"canvas": (level, width) if coordinate == 0 else (height, level)}
                return {"canvas": tuple(max(size + level - longer, 1) for size in canvas)}

            levels = ladder(start, max(ends[1], start) if side == "above" else min(ends[0], start), integer=True)
            span = (known[0][coordinate], known[1][coordinate]) if known else None
            main = "canvas" not in self.task.swept
            return Ray("canvas", title, levels, at, side, name, trained=span, main=main, pinned=not name)

        both = canvas.index(longer)
        rays = (
            ray("smaller canvas", "below", "", both),
            ray("larger canvas", "above", "", both),
            ray("wider canvas", "above", "wide", 1),
            ray("taller canvas", "above", "tall", 0),
        )
        return tuple(ray for ray in rays if len(ray.levels) > 1)


def variant(ray: Ray, name: str, at: Callable[[float], Mapping[str, Value]]) -> Ray:
    """The same levels with another number of steps, which tells slow from broken."""
    return replace(ray, title=f"{ray.title}, {name}", variant=name, at=at, pinned=False, cost=2 * ray.cost)


def equal_time(card: TrialCard, settings: Mapping[str, Value]) -> dict[str, Value]:
    """With as many steps as give each cell the training condition's expected total of updates times step size."""
    pace = settings.get("fire_rate", card.fire_rate) * settings.get("step_size", card.step_size)
    steps = settings.get("steps", card.steps) * card.fire_rate * card.step_size / max(pace, 1e-9)
    return {**settings, "steps": min(max(round(steps), 1), MOST_STEPS)}


def tidied(card: TrialCard, values: dict[str, Value]) -> dict[str, Value]:
    """One spelling for each condition. A setting that could have no effect is refused."""
    if values.get("equal_time"):
        values = equal_time(card, values) | {"equal_time": False}
    if "damage" not in values:
        return values
    if values["erase"] and values.get("canvas"):
        require_within(values["erase"], values["canvas"])
    values["wounds"] = tuple(cut for cut in values["wounds"] if cut[1])
    values["damage"] = (values["damage"] or "circle") if values["severity"] else None
    shapes = dict.fromkeys(shape for shape, _ in cuts_of(values))
    uses = {"wound_at": set(shapes) - set(UNANCHORED), "wound_angle": set(shapes) & set(ANGLED)}
    for key, used in uses.items():
        if values.get(key) is not None and not used:
            if shapes:
                raise InputError(f"{key} does nothing to a {' or a '.join(shapes)}. Leave it out.")
            values[key] = None
    return values


def require_within(spans: tuple[tuple[int, int], ...], canvas: tuple[int, ...]) -> None:
    if not all(low < high <= size for (low, high), size in zip(spans, canvas, strict=True)):
        raise InputError(f"erase must be ranges that are not empty and lie within the {CANVAS.show(canvas)} canvas.")
