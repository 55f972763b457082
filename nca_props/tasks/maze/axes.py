"""The axes of the maze task."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from nca_props.records.axis import MOST_LEVELS, Axis, Ray, number_axis
from nca_props.records.domain import Choice, Number, Value
from nca_props.records.errors import InputError
from nca_props.records.space import Space
from nca_props.tasks.maze.card import DENSITY, FIRE_RATE, GENERATOR, MOST_STEPS, MOVES, SIZE, STEPS, MazeCard
from nca_props.tasks.maze.generators import WITH_DENSITY
from nca_props.tasks.maze.grid import LARGEST_SIDE, TURNS, MazeText
from nca_props.tasks.maze.routes import longest_route
from nca_props.tasks.regions import read_training

DRAWN_BY = ("size", "generator", "wall_density", "path_length", "disconnected")
"""The axes that say how a maze is drawn. An explicit maze overrides them."""


class Flag:
    def parse(self, given: object) -> bool:
        return Choice(("true", "false", "yes", "no")).parse(given) in ("true", "yes")

    def show(self, value: bool) -> str:
        return str(value).lower()


def maze_space(card: MazeCard, fixed: Mapping[str, str]) -> Space:
    """`fixed` gives, by axis, the reason why this model cannot vary it."""
    trained = read_training(card.training, Space(_axes(card, {})))
    axes = [replace(axis, fixed_because=fixed.get(axis.key, "")) for axis in _axes(card, trained)]
    return Space(axes, partial(_tidy, {axis.key: axis.origin for axis in axes}))


def resized(card: MazeCard, longer_side: float) -> dict[str, Value]:
    return {"size": tuple(max(side + longer_side - max(card.size), SIZE.each.low) for side in card.size)}


def resized_with_steps(card: MazeCard, longer_side: float) -> dict[str, Value]:
    return resized(card, longer_side) | _scaled_steps(card, longer_side / max(card.size))


def equal_updates(card: MazeCard, fire_rate: float) -> dict[str, Value]:
    return {"fire_rate": fire_rate} | _scaled_steps(card, card.fire_rate / fire_rate)


def _scaled_steps(card: MazeCard, factor: float) -> dict[str, Value]:
    return {"steps": min(math.ceil(card.steps * factor), MOST_STEPS)}


def _axes(card: MazeCard, trained: Mapping[str, tuple[Value, ...]]) -> list[Axis]:
    def number(key: str, title: str, domain: Number, origin: float, *searched: float, **more: Value) -> Axis:
        return number_axis(key, title, domain, origin, (searched[0], searched[1]), trained=trained.get(key), **more)

    side, known = max(card.size), trained.get("size")
    sizes = number_axis(
        "size", "size", SIZE.each, side, (4, min(3 * side, LARGEST_SIDE)), trained=known and tuple(map(max, known)),
        titles=("smaller mazes", "larger mazes"),
    )  # fmt: skip
    size_rays = [replace(ray, at=partial(resized, card), cost=4 if ray.side == "above" else 1) for ray in sizes.rays]
    size_rays += [
        _variant(ray, "steps in proportion", partial(resized_with_steps, card))
        for ray in size_rays
        if ray.side == "above"
    ]
    shortest = shortest_drawn(card)
    lengths = number(
        "path_length", "path length", MOVES, shortest, 1, min(shortest + MOST_LEVELS - 1, longest_route(card.size)),
        titles=("shorter paths", "longer paths"), capabilities=("solve", "solve"), cost=2,
    )  # fmt: skip
    density = number(
        "wall_density", "wall density", DENSITY, card.wall_density, 0, 0.75, titles=("fewer walls", "more walls")
    )
    steps = number(
        "steps", "steps", STEPS, card.steps, 1, min(16 * card.steps, MOST_STEPS),
        titles=("fewer steps", "more steps"), capabilities=("solve", "persist"),
    )  # fmt: skip
    fire_rate = number("fire_rate", "fire rate", FIRE_RATE, card.fire_rate, 0.25, 1.0, cost=2)
    paced = [_variant(ray, "equal updates", partial(equal_updates, card)) for ray in fire_rate.rays]
    return [
        Axis("size", "size", SIZE, card.size, known, tuple(size_rays)),
        replace(lengths, origin=None),
        density if card.generator in WITH_DENSITY else replace(density, rays=()),
        Axis("generator", "generator", GENERATOR, card.generator, trained.get("generator")),
        replace(steps, rays=tuple(replace(ray, cost=8 if ray.side == "above" else 1) for ray in steps.rays)),
        replace(fire_rate, rays=(*fire_rate.rays, *paced)),
        Axis("disconnected", "disconnected endpoints", Flag(), False, trained.get("disconnected")),
        Axis("maze", "maze", MazeText(), None),
        Axis("symmetry", "symmetry", Choice(tuple(TURNS)), None, labelled=False),
        Axis("demand", "demand", Choice(("shortest", "valid")), "shortest", labelled=False),
    ]


def _variant(ray: Ray, variant: str, at: Callable[[float], Mapping[str, Value]]) -> Ray:
    """The same levels with more steps, which tells slow from broken."""
    return replace(ray, title=f"{ray.title}, {variant}", variant=variant, at=at, pinned=False, cost=2 * ray.cost)


def shortest_drawn(card: MazeCard) -> int:
    """The least path length of the training condition."""
    return min(card.min_distance, sum(card.size) // 2 - 1)


def _tidy(origins: Mapping[str, Value], values: dict[str, Value]) -> dict[str, Value]:
    if values["maze"]:
        values |= {key: origins[key] for key in DRAWN_BY}
    if values["generator"] not in WITH_DENSITY:
        values["wall_density"] = origins["wall_density"]
    if (values["path_length"] or 0) > (longest := longest_route(values["size"])):
        raise InputError(
            f"path_length = {values['path_length']} cannot be built in a {SIZE.show(values['size'])} maze, which has "
            f"room for {longest} moves. Set a larger size."
        )
    return values
