"""The axes that say which maze a trial gets, and what is asked of the answer."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from nca_props.records.axis import MOST_LEVELS, Axis, number_axis
from nca_props.records.domain import Choice, Flag, Value
from nca_props.records.errors import InputError
from nca_props.runner.axes import AxisMaker, variant
from nca_props.runner.card import MOST_STEPS, SHARE
from nca_props.tasks.maze.card import GENERATOR, MOVES, SIZE, MazeCard
from nca_props.tasks.maze.generators import WITH_DENSITY
from nca_props.tasks.maze.grid import LARGEST_SIDE, TURNS, MazeText
from nca_props.tasks.maze.routes import longest_route

DRAWN_BY = ("size", "generator", "wall_density", "path_length", "disconnected")
"""The axes that say how a maze is drawn, if none is spelled out."""


def maze_axes(card: MazeCard, maker: AxisMaker) -> list[Axis]:
    trained, side, shortest = maker.trained, max(card.size), shortest_drawn(card)
    known = trained.get("size")
    sizes = number_axis(
        "size", "size", SIZE.each, side, (4, min(3 * side, LARGEST_SIDE)), trained=known and tuple(map(max, known)),
        titles=("smaller mazes", "larger mazes"),
    )  # fmt: skip
    rays = [replace(ray, at=partial(resized, card), cost=4 if ray.side == "above" else 1) for ray in sizes.rays]
    rays += [variant(r, "steps in proportion", partial(resized_with_steps, card)) for r in rays if r.side == "above"]
    lengths = maker.number(
        "path_length", "path length", MOVES, shortest, 1, min(shortest + MOST_LEVELS - 1, longest_route(card.size)),
        titles=("shorter paths", "longer paths"), capabilities=("solve", "solve"), cost=2,
    )  # fmt: skip
    titles = "fewer walls", "more walls"
    density = maker.number("wall_density", "wall density", SHARE, card.wall_density, 0, 0.75, titles=titles)
    density = replace(density, meaning="The share of cells that are walls.")
    return [
        Axis(
            "size",
            "size",
            SIZE,
            card.size,
            known,
            tuple(rays),
            meaning="The maze's side, inside its outer wall.",
            unit="cells",
        ),
        replace(lengths, origin=None, meaning="The length of a shortest path between the endpoints.", unit="moves"),
        density if card.generator in WITH_DENSITY else replace(density, rays=()),
        Axis(
            "generator",
            "generator",
            GENERATOR,
            card.generator,
            trained.get("generator"),
            meaning="How the walls are drawn.",
        ),
        Axis("disconnected", "disconnected endpoints", Flag(), False, trained.get("disconnected")),
        Axis("maze", "maze", MazeText(), None),
        Axis("symmetry", "symmetry", Choice(tuple(TURNS)), None, labelled=False),
        Axis("demand", "demand", Choice(("shortest", "valid")), "shortest", labelled=False),
    ]


def resized(card: MazeCard, longer_side: float) -> dict[str, Value]:
    return {"size": tuple(max(side + longer_side - max(card.size), SIZE.each.low) for side in card.size)}


def resized_with_steps(card: MazeCard, longer_side: float) -> dict[str, Value]:
    return resized(card, longer_side) | {"steps": min(math.ceil(card.steps * longer_side / max(card.size)), MOST_STEPS)}


def shortest_drawn(card: MazeCard) -> int:
    """The least path length of the training condition."""
    return min(card.min_distance, sum(card.size) // 2 - 1)


def require_drawable(values: Mapping[str, Value], origins: Mapping[str, Value]) -> None:
    shifted = [key for key in DRAWN_BY if values[key] != origins[key]]
    if values["maze"] and shifted:
        raise InputError(f"{shifted[0]} says how to draw a maze, and does nothing to one that is spelled out.")
    if "wall_density" in shifted and values["generator"] not in WITH_DENSITY:
        raise InputError(
            f"wall_density does nothing to the {values['generator']} generator. "
            f"Only {' and '.join(WITH_DENSITY)} take one."
        )
    if (values["path_length"] or 0) > (longest := longest_route(values["size"])):
        raise InputError(
            f"path_length = {values['path_length']} cannot be built in a {SIZE.show(values['size'])} maze, which has "
            f"room for {longest} moves. Set a larger size."
        )
