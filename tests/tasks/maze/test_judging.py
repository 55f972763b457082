from itertools import product

import numpy as np
import pytest
from labyrinths import cells_of, moves_from, shortest_paths

from nca_props.tasks.maze.answers import Marker
from nca_props.tasks.maze.grid import Maze
from nca_props.tasks.maze.oracle import solve


def judge(text, shortest=True):
    maze = Maze.of(text)
    return Marker(maze, solve(maze), shortest)


def mask(text):
    return np.pad([[letter == "x" for letter in row] for row in text.split("/")], 1)


@pytest.mark.parametrize("text", ["S../.../..G", "S#G/.../...", ".S./.#./.G."])
def test_right_is_exactly_a_union_of_shortest_paths(text):
    judged = judge(text)
    paths = shortest_paths(judged.maze)
    for bits in product([False, True], repeat=9):
        marked = np.pad(np.reshape(bits, (3, 3)), 1)
        cells = cells_of(marked)
        right = bool(cells) and cells == set().union(*(path for path in paths if path <= cells))
        assert judged.right(marked) == (judged.fault(marked) is None) == (judged.error(marked) == 0) == right


@pytest.mark.parametrize(
    ("marked", "as_shortest", "as_valid"),
    [
        ("xxx./..../....", None, None),
        ("..../..../....", "no path", "no path"),
        ("x.x./..../....", "no path", "no path"),
        ("xx../..../....", "broken", "broken"),
        ("xxx./.x../....", "through a wall", "through a wall"),
        ("x.x./x.x./xxx.", "not shortest", None),
        ("xxxx/..../....", "stray cells", "stray cells"),
        ("xxx./..../...x", "stray cells", "stray cells"),
    ],
)
def test_faults(marked, as_shortest, as_valid):
    assert judge("S.G./.#../....").fault(mask(marked)) == as_shortest
    assert judge("S.G./.#../....", shortest=False).fault(mask(marked)) == as_valid


@pytest.mark.parametrize(("marked", "fault"), [("....", None), ("x..x", None), ("xx.x", "false path")])
def test_no_path_is_the_right_answer_for_disconnected_endpoints(marked, fault):
    assert judge("S.#G").fault(mask(marked)) == fault


def test_error_counts_wrong_cells_over_the_paths():
    errors = [judge("S..G/....").error(mask(marked)) for marked in ("..../....", "xx.x/....", "xxxx/xx..")]
    assert errors == [1, 0.25, 0.5]


def test_a_distance_field_is_followed_downhill():
    judged = judge("S.G/.#./...")
    field = np.zeros((5, 5), np.float32)
    assert judged.fault(field) == "looped"
    for cell, moves in moves_from(judged.maze.walls, judged.maze.goal).items():
        field[cell] = moves
    assert judged.fault(field) is None
    assert np.array_equal(judged.marked(field), mask("xxx/.../..."))
    field[1, 1:3], field[2, 1] = 9, 5
    assert judged.fault(field) == "not shortest"
    assert judge("S.G/.#./...", shortest=False).fault(field) is None
