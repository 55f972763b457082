"""Explicit mazes, built around a route of the wanted length."""

from typing import Any

import numpy as np
from hypothesis import strategies as st

from nca_props.model.arrays import Mask
from nca_props.records.condition import Condition
from nca_props.records.errors import InputError
from nca_props.search.explore import LARGEST_DRAW
from nca_props.strategies.conditions import HasSpace, conditions
from nca_props.strategies.levels import values
from nca_props.tasks.maze.generators import GENERATORS
from nca_props.tasks.maze.grid import Size, ringed
from nca_props.tasks.maze.routes import cut, lay, longest_route, wind

LONGEST_BY_DEFAULT = 48


def mazes(
    nca: HasSpace, /, size: Any = None, path_length: Any = None, disconnected: Any = False, **region: Any
) -> st.SearchStrategy[Condition]:
    """Single mazes of at most `size`, the training size by default. Shrinks to a short path, few cells and few walls.

    Each is a condition of its own, so one wrong answer breaks a claim about them. `path_length` is a number or a range
    of moves, before any cut disconnects the endpoints. Other axes are given as to `conditions`. With a `generator` or
    a `wall_density`, the walls around the route are drawn by that, and only the route and the size shrink.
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
    drawn_by = {key: region.pop(key) for key in ("generator", "wall_density") if key in region}
    walls = _generated(room, conditions(nca, **drawn_by).map(space.values)) if drawn_by else _placed(room)
    return conditions(nca, **{"maze": _texts(room, lengths, cuts, walls)} | region)


@st.composite
def _placed(draw: st.DrawFn, room: Size) -> Mask:
    walls = np.zeros(room, bool)
    for row in walls:
        row[draw(st.lists(st.integers(0, room[1] - 1), max_size=room[1]))] = True
    return walls


@st.composite
def _generated(draw: st.DrawFn, room: Size, settings: st.SearchStrategy[dict[str, Any]]) -> Mask:
    chosen, generator = draw(settings), np.random.default_rng(draw(st.integers(0, LARGEST_DRAW)))
    return GENERATORS[chosen["generator"]](room, chosen["wall_density"], generator)


@st.composite
def _texts(
    draw: st.DrawFn,
    room: Size,
    lengths: st.SearchStrategy[int],
    cuts: st.SearchStrategy[bool],
    around: st.SearchStrategy[Mask],
) -> str:
    """Each part is placed relative to the route, so that shrinking one leaves the others where they were."""
    disconnected = draw(cuts)
    moves = max(draw(lengths), 1 + disconnected)
    rows = draw(st.sampled_from([n for n in range(1, room[0] + 1) if longest_route((n, room[1])) >= moves]))
    columns = draw(st.sampled_from([n for n in range(1, room[1] + 1) if longest_route((rows, n)) >= moves]))
    route = np.array(wind((rows, columns), moves, np.random.default_rng(draw(st.integers(0, LARGEST_DRAW)))))

    # The sides are drawn whole, and not as margins, so that a shorter route leaves the maze as large as it was.
    box = route.max(0) + 1
    height, width = (draw(st.integers(least, most)) for least, most in zip(box.tolist(), room, strict=True))
    before = np.minimum([draw(st.integers(0, side - 1)) for side in room], (height, width) - box)

    walls = np.roll(draw(around), before + route[0], (0, 1))[:height, :width]

    maze = lay(ringed(walls), [(y, x) for y, x in (route + before + 1).tolist()])
    return (cut(maze, min(draw(st.integers(1, LARGEST_DRAW)), moves - 1)) if disconnected else maze).text
