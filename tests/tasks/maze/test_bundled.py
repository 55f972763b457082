import numpy as np
import pytest
from labyrinths import length_of, published

import nca_props
from nca_props.harness import Falsified
from nca_props.records.condition import Case, Condition
from nca_props.strategies import mazes
from nca_props.tasks.maze.bfs import bfs_weights
from nca_props.tasks.maze.grid import Maze


@pytest.fixture(scope="module")
def bfs():
    return nca_props.load("maze-bfs")


def test_the_bundled_search_is_the_one_in_the_source(bfs):
    np.testing.assert_equal(bfs.subject.tensors, bfs_weights())


@pytest.mark.parametrize("moves", [1, 2, 9, 31, 100])
def test_the_search_takes_exactly_2d_plus_2_steps(bfs, moves):
    enough = bfs.measure(path_length=moves, steps=2 * moves + 2, trials=8)
    assert (enough.survived, enough.recovery_time) == (8, 2 * moves + 2)
    short = bfs.measure(path_length=moves, steps=2 * moves + 1, trials=8)
    assert (short.survived, short.failure) == (0, "too few steps")


@pytest.mark.parametrize("rng", range(3))
def test_the_harness_finds_the_known_boundary(rng):
    found = nca_props.load("maze-bfs", rng=rng).boundary("path_length-above")
    assert (found.holds_at, found.fails_at, found.counterexample.failure) == (31, 32, "too few steps")


def test_with_enough_steps_the_search_solves_every_published_maze(bfs, zoo):
    outcomes = bfs.runner.evaluate([Case(Condition(maze=maze.text, steps=134), 0) for maze, _ in published(zoo)])
    assert sum(outcome.survived for outcome in outcomes) == 1000


def test_the_learned_model_solves_most_fresh_training_mazes():
    assert nca_props.load("maze-learned").measure(trials=400).survived >= 0.85 * 400


def test_the_hardened_model_solves_long_paths_that_its_parent_does_not():
    hardened, parent = map(nca_props.load, ("maze-hardened", "maze-learned"))
    assert hardened.measure(trials=100).survived >= 90
    assert hardened.measure(path_length=32, trials=64).survived > 2 * parent.measure(path_length=32, trials=64).survived


@pytest.mark.parametrize("rng", range(2))
def test_a_learned_failure_shrinks_to_a_maze_that_can_be_read(rng):
    nca = nca_props.load("maze-learned", rng=rng)
    with pytest.raises(Falsified) as failure:
        nca.check(mazes(nca))
    maze = Maze.of(failure.value.verdict.counterexample.setting.settings["maze"])
    assert max(maze.size) <= 8
    assert maze.wall_count <= 4
    assert not nca.run(maze=maze.text).survived


def test_the_searchs_failure_shrinks_to_its_boundary(bfs):
    with pytest.raises(Falsified) as failure:
        bfs.check(mazes(bfs))
    assert length_of(Maze.of(failure.value.verdict.counterexample.setting.settings["maze"])) == 32
