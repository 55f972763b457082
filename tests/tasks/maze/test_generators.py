import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from labyrinths import length_of, moves_from

from nca_props.tasks.maze.card import GENERATOR
from nca_props.tasks.maze.generators import GENERATORS, Distribution
from nca_props.tasks.maze.grid import ringed
from nca_props.tasks.maze.oracle import solve
from nca_props.tasks.maze.routes import lay, longest_route

sizes = st.tuples(st.integers(3, 20), st.integers(3, 20))
generators = st.integers(0, 99).map(np.random.default_rng)
densities = st.sampled_from([0, 0.3, 0.5, 1])


def well_formed(maze, size):
    ring = np.array_equal(maze.walls, ringed(maze.walls[1:-1, 1:-1]))
    return (
        ring and maze.size == size and maze.text.count("S") == 1 and not maze.walls[maze.start] | maze.walls[maze.goal]
    )


@pytest.mark.parametrize("name", GENERATOR.options)
@given(sizes, densities, st.sampled_from([0, 0.1, 0.3, 0.6, 1]), generators)
def test_the_path_length_is_exactly_as_asked(name, size, density, share, generator):
    moves = max(round(share * longest_route(size)), 1)
    maze = Distribution(name, size, density, path_length=moves).draw(generator)
    assert well_formed(maze, size)
    assert length_of(maze) == moves


@pytest.mark.parametrize("name", GENERATOR.options)
@given(sizes, st.sampled_from([0, 0.3, 0.5]), st.sampled_from([None, 1, 5]), st.booleans(), generators)
def test_endpoints_are_connected_unless_asked_otherwise(name, size, density, moves, disconnected, generator):
    maze = Distribution(name, size, density, path_length=moves, disconnected=disconnected).draw(generator)
    assert well_formed(maze, size)
    assert (length_of(maze) is None) == disconnected


def test_solid_rock_still_gives_a_maze():
    assert length_of(Distribution("random", (8, 8), 1, min_distance=5).draw(np.random.default_rng(0))) == 5


def test_a_route_with_no_short_cut_gets_no_walls():
    assert lay(ringed(np.zeros((2, 3), bool)), [(1, 1), (1, 2), (1, 3), (2, 3)]).text == "S../..G"


def test_training_mazes_have_the_known_statistics():
    """Independent samples of this distribution have paths of 9 cells on average, and ties in 51% of mazes."""
    generator = np.random.default_rng(0)
    solutions = [solve(Distribution("random", (16, 16), 0.5).draw(generator)) for _ in range(800)]
    assert np.mean([each.length + 1 for each in solutions]) == pytest.approx(9, abs=0.7)
    assert np.mean([each.paths.sum() > each.length + 1 for each in solutions]) == pytest.approx(0.51, abs=0.06)


@given(generators)
def test_endpoints_keep_their_distance(generator):
    maze = Distribution("random", (30, 30), 0.28, min_distance=12).draw(generator)
    assert np.abs(np.subtract(maze.start, maze.goal)).sum() >= 12


@pytest.mark.parametrize("name", ["backtracker", "rooms"])
@given(sizes, generators)
def test_built_mazes_are_in_one_piece(name, size, generator):
    free = ~ringed(GENERATORS[name](size, 0, generator))
    assert len(moves_from(~free, (1, 1))) == free.sum()
    if name == "backtracker":
        joins = (free[1:] & free[:-1]).sum() + (free[:, 1:] & free[:, :-1]).sum()
        assert joins == free.sum() - 1


@pytest.mark.parametrize("name", ["random", "caves"])
def test_wall_density(name):
    assert GENERATORS[name]((100, 100), 0.3, np.random.default_rng(0)).mean() == pytest.approx(0.3, abs=0.02)
