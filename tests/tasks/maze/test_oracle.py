import numpy as np
import pytest
from labyrinths import cells_of, length_of, published, shortest_paths

from nca_props.records.errors import InputError
from nca_props.tasks.maze.grid import TURNS, Maze, MazeText, ringed
from nca_props.tasks.maze.oracle import solve


def test_finds_the_union_of_all_shortest_paths():
    generator, unsolvable = np.random.default_rng(0), 0
    for _ in range(200):
        walls = ringed(generator.random((4, 6)) < 0.3)
        start, goal = map(tuple, generator.permutation(np.argwhere(~walls))[:2].tolist())
        maze = Maze(walls, start, goal)
        assert solve(maze).length == length_of(maze)
        assert cells_of(solve(maze).paths) == set().union(*shortest_paths(maze))
        unsolvable += length_of(maze) is None
    assert 20 < unsolvable < 180


def test_agrees_with_the_published_solutions(zoo):
    for maze, path in published(zoo):
        assert np.array_equal(solve(maze).paths, path)


@pytest.mark.parametrize(
    ("symmetry", "text"),
    {
        "rotate90": ".S/.#/G.", "rotate180": "G../.#S", "rotate270": ".G/#./S.", "mirror": ".#S/G..",
        "flip": "..G/S#.", "transpose": "S./#./.G", "antitranspose": "G./.#/.S", "swap": "G#./..S",
    }.items(),
)  # fmt: skip
def test_symmetries(symmetry, text):
    assert len(TURNS) == 8
    assert Maze.of("S#./..G").turned(symmetry).text == text


def test_a_maze_can_be_written_on_several_lines():
    assert MazeText().parse("\n  s#.\n  ..g\n") == "S#./..G"


@pytest.mark.parametrize(
    ("text", "message"),
    [("S./G", "equal length"), ("S?G", "equal length"), ("", "equal length"), ("SSG", "exactly one"),
     ("S..", "exactly one"), ("SG" + "." * 255, "limit of 256")],
)  # fmt: skip
def test_what_is_not_a_maze_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        MazeText().parse(text)
