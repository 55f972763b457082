import pytest
from hypothesis import given
from hypothesis import strategies as st
from labyrinths import length_of

import nca_props
from nca_props.records.errors import InputError
from nca_props.search.explore import examples_of, smallest
from nca_props.strategies import mazes
from nca_props.tasks.maze.grid import Maze


@pytest.fixture(scope="module")
def bfs():
    return nca_props.load("maze-bfs")


@given(moves=st.integers(1, 38), disconnected=st.booleans(), data=st.data())
def test_mazes_are_built_as_asked(bfs, moves, disconnected, data):
    condition = data.draw(mazes(bfs, size="7x9", path_length=moves, disconnected=disconnected, steps=5))
    maze = Maze.of(condition["maze"])
    assert length_of(maze) == (None if disconnected else moves)
    assert maze.size[0] <= 7
    assert maze.size[1] <= 9
    assert condition["steps"] == 5


@pytest.mark.parametrize(
    ("fails", "size", "walls"),
    [(lambda maze: True, (1, 2), 0), (lambda maze: length_of(maze) >= 6, (1, 7), 0)],
)
def test_shrinks_to_few_cells_and_no_walls(bfs, fails, size, walls):
    maze = Maze.of(smallest(mazes(bfs), lambda condition: fails(Maze.of(condition["maze"])), 50, 0)["maze"])
    assert (maze.size, maze.wall_count) == (size, walls)


def test_a_claims_generator_and_density_draw_the_walls(bfs):
    def share(**region):
        drawn = [Maze.of(each["maze"]) for each in examples_of(mazes(bfs, path_length=1, **region), 20, 0)]
        return sum(maze.wall_count for maze in drawn) / sum(maze.size[0] * maze.size[1] for maze in drawn)

    assert share(wall_density=0) == 0
    assert 0 < share(generator="rooms") < 0.35 < 0.55 < share(wall_density=0.7)


def test_a_path_that_cannot_fit_is_refused(bfs):
    with pytest.raises(InputError, match="does not fit in 5x5"):
        mazes(bfs, size=5, path_length=(1, 30))
