"""What is measured of every maze model besides its claims: the matrix and the maps."""

import numpy as np

from nca_props.records.domain import Value
from nca_props.records.plan import MapGrid, MatrixGroup
from nca_props.tasks.maze.axes import equal_updates, resized, resized_with_steps
from nca_props.tasks.maze.card import GENERATOR, MOST_STEPS, SIZE, MazeCard
from nca_props.tasks.maze.grid import LARGEST_SIDE
from nca_props.tasks.maze.routes import longest_route

COMBINABLE = ["size-above", "path_length-above", "wall_density-below", "fire_rate-below", "steps-above"]


def matrix(card: MazeCard) -> list[MatrixGroup]:
    sizes = {}
    for side in (max(card.size) // 2, *(min(times * max(card.size), LARGEST_SIDE) for times in (2, 3))):
        label = f"{SIZE.show(resized(card, side)['size'])} maze"
        sizes[label] = resized(card, side)
        if side > max(card.size):
            sizes[f"{label}, steps in proportion"] = resized_with_steps(card, side)
    rates = {}
    for rate in (rate for rate in (0.25, 0.5, 0.9, 1.0) if rate != card.fire_rate):
        rates[f"fire rate {rate}"] = {"fire_rate": rate}
        rates[f"fire rate {rate}, equal updates"] = equal_updates(card, rate)
    budgets = (min(max(round(times * card.steps), 1), MOST_STEPS) for times in (0.25, 0.5, 4, 16))
    shares = (0, 0.2, 0.4, 0.6)
    return [
        MatrixGroup(
            "generator",
            {"training mazes": {}, "disconnected endpoints": {"disconnected": True}}
            | {f"{name} generator": {"generator": name} for name in GENERATOR.options if name != card.generator},
        ),
        MatrixGroup("size", sizes),
        MatrixGroup(
            "path_length",
            {
                f"path of {moves} moves": {"path_length": moves}
                for moves in (4, 8, 16, 24, 32, 48, 64)
                if moves <= longest_route(card.size)
            },
        ),
        MatrixGroup("wall_density", {f"{share:.0%} random walls": _random_walls(share) for share in shares}),
        MatrixGroup("steps", {f"{steps:,} steps": {"steps": steps} for steps in budgets}),
        MatrixGroup("fire_rate", rates),
    ]  # fmt: skip


def planes(card: MazeCard) -> list[MapGrid]:
    lengths = _eighths(min(longest_route(card.size), 64))
    return [
        MapGrid(
            "length_and_steps", "Solve rate by path length and step budget", "path length", "steps",
            lengths, _eighths(min(2 * card.steps, MOST_STEPS)), lambda x, y: {"path_length": x, "steps": y},
        ),
        MapGrid(
            "length_and_density", "Solve rate by path length and random walls", "path length", "wall density",
            lengths, (0, 0.15, 0.3, 0.45, 0.6), lambda x, y: {"path_length": x} | _random_walls(y),
        ),
    ]  # fmt: skip


def _random_walls(share: float) -> dict[str, Value]:
    return {"generator": "random", "wall_density": share}


def _eighths(most: int) -> tuple[float, ...]:
    return tuple(dict.fromkeys(np.ceil(np.linspace(most / 8, most, 8)).astype(int).tolist()))
