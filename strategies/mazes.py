"""Explicit mazes, built around a route of the wanted length."""

from typing import Any

import numpy as np
from hypothesis import strategies as st

from nca_props.records.condition import Condition
from nca_props.records.errors import InputError
from nca_props.search.explore import LARGEST_DRAW
from nca_props.strategies.conditions import HasSpace, conditions
from nca_props.strategies.levels import values
from nca_props.tasks.maze.grid import Size, ringed
from nca_props.tasks.maze.routes import cut, lay, longest_route, wind

LONGEST_BY_DEFAULT = 48


def mazes(
    nca: HasSpace, /, size: Any = None, path_length: Any = None, disconnected: Any = False, **region: Any
) -> st.SearchStrategy[Condition]:
    """Single mazes of at most `size`, the training size by default. Shrinks to a short path, few cells and few walls.

    Each is a condition of its own, so one wrong answer breaks a claim about them. `path_length` is a number or a range
    of moves, before any cut disconnects the endpoints. Other axes are given as to `conditions`.
    """
    space = nca.space
    space.axis("maze")
    height, width = space.axis("size").extent(size)[-1] if size else space.axis("size").origin
    room = min(height, LARGEST_DRAW), min(width, LARGEST_DRAW)
    fewest, most = space.axis("path_length").extent(path_length or (1, min(longest_route(room), LONGEST_BY_DEFAULT)))
    if most > longest_route(room):
        raise InputError(f"path_length = {path_length} does not fit in {room[0]}x{room[1]}. Give a larger size.")
    lengths = values(space.axis("path_length"), (fewest, most), fewest)
    cuts = values(space.axis("disconnected"), disconnected, False)
    return conditions(nca, **{"maze": _texts(room, lengths, cuts)} | region)


@st.composite
def _texts(draw: st.DrawFn, room: Size, lengths: st.SearchStrategy[int], cuts: st.SearchStrategy[bool]) -> str:
    """Each part is placed relative to the route, so that shrinking one leaves the others where they were."""
    disconnected = draw(cuts)
    moves = max(draw(lengths), 1 + disconnected)
    rows = draw(st.sampled_from([n for n in range(1, room[0] + 1) if longest_route((n, room[1])) >= moves]))
    columns = draw(st.sampled_from([n for n in range(1, room[1] + 1) if longest_route((rows, n)) >= moves]))
    route = np.array(wind((rows, columns), moves, np.random.default_rng(draw(st.integers(0, LARGEST_DRAW)))))

    spare = room - route.max(0) - 1
    before = np.minimum([draw(st.integers(0, side // 2)) for side in room], spare)
    after = np.minimum([draw(st.integers(0, side // 2)) for side in room], spare - before)
    height, width = before + route.max(0) + 1 + after

    walls = np.zeros(room, bool)
    for row in walls:
        row[draw(st.lists(st.integers(0, room[1] - 1), max_size=room[1]))] = True
    walls = np.roll(walls, before + route[0], (0, 1))[:height, :width]

    maze = lay(ringed(walls), [(y, x) for y, x in (route + before + 1).tolist()])
    return (cut(maze, min(draw(st.integers(1, LARGEST_DRAW)), moves - 1)) if disconnected else maze).text
