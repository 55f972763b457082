import base64
import io

import numpy as np
import pytest
import torch
from labyrinths import saved
from PIL import Image

import nca_props
from nca_props import Custom
from nca_props.harness import Falsified
from nca_props.records.condition import Case, Condition
from nca_props.strategies import conditions, mazes
from nca_props.tasks.maze.bfs import bfs_weights

CLAMPED = "clamp = [0, 1]\n"


def own(tmp_path, step):
    """A module with two channels: a clock, and the output."""
    return nca_props.load(saved(tmp_path, "channels = 2"), custom=Custom(module=step))


def marking_open_cells(first, last, then=0.0):
    def step(x):
        clock = x[:, 4] + 1
        return torch.stack([clock, torch.where(clock > last, then, (1 - x[:, 1]) * (clock >= first))], 1)

    return step


@pytest.mark.parametrize(
    ("step", "failure", "found"),
    [
        (marking_open_cells(10, 999), None, 10),
        (marking_open_cells(64, 999), None, 64),
        (marking_open_cells(65, 999), "too few steps", None),
        (marking_open_cells(70, 72), "no path", None),
        (marking_open_cells(999, 999), "no path", None),
        (marking_open_cells(10, 63), "lost", None),
        (marking_open_cells(10, 30, float("nan")), "non-finite", None),
        (marking_open_cells(10, 64, float("nan")), None, 10),
    ],
)
def test_only_the_last_step_decides_and_the_others_name_the_failure(tmp_path, step, failure, found):
    outcome = own(tmp_path, step).run(maze="S..G")
    assert (outcome.survived, outcome.failure, outcome.recovery_time) == (not failure, failure, found)


def test_a_model_that_marks_nothing_gets_no_credit_for_refusing(tmp_path):
    nca = own(tmp_path, marking_open_cells(999, 999))
    with pytest.raises(Falsified) as failure:
        nca.check(conditions(nca, disconnected=True))
    assert failure.value.verdict.status == "blocked"


def test_a_search_that_cannot_go_up_is_asymmetric(tmp_path):
    tensors = bfs_weights()
    tensors["rule.0.weight"][0, 4, 2, 1] = 0
    nca = nca_props.load(saved(tmp_path, CLAMPED, tensors))
    upward = {"flip", "rotate180", "swap"}
    for symmetry in nca.space.axis("symmetry").domain.options:
        assert nca.run(maze="S/./G", symmetry=symmetry).failure == ("asymmetric" if symmetry in upward else None)


def test_fire_masks_turn_with_the_maze():
    nca = nca_props.load("maze-bfs")
    assert 4 < nca.measure(fire_rate=0.99, trials=48).survived < 44
    assert nca.measure(fire_rate=0.99, symmetry="rotate90", size="9x14", trials=48).survived == 48


def test_batching_changes_nothing():
    task = nca_props.load("maze-bfs").runner
    settings = [{}, {"steps": 9}, {"fire_rate": 0.98}, {"size": (5, 9)}, {"symmetry": "transpose"}, {"path_length": 40}]
    cases = [Case(Condition(each), rng) for rng in range(4) for each in settings]
    assert task.evaluate(cases) == [task.evaluate([case])[0] for case in cases]


def test_a_short_budget_does_not_block_the_path_length_boundary(tmp_path):
    found = nca_props.load(saved(tmp_path, CLAMPED + "steps = 13", bfs_weights())).boundary("path_length-above")
    assert (found.holds_at, found.fails_at) == (5, 6)


def test_a_failed_claim_names_a_small_maze_but_keeps_its_own_counterexample(tmp_path):
    card = CLAMPED + "steps = 8\n[claims.short]\npath_length = [1, 9]"
    nca = nca_props.load(saved(tmp_path, card, bfs_weights()))
    claim = nca.runner.claims()[-1]
    with pytest.raises(Falsified) as failure:
        nca.check(conditions(nca, **claim.region), claim, explicit=mazes(nca, **claim.region))
    assert failure.value.verdict.counterexample.setting.settings == {"path_length": "4"}
    assert "1x5 maze with 0 walls and a path of 4 moves" in failure.value.verdict.note


@pytest.mark.parametrize("card", ["size = 3", 'size = "3x256"', "size = 256\nsteps = 1", 'generator = "rooms"'])
def test_all_that_is_planned_is_a_condition(tmp_path, card):
    task = nca_props.load(saved(tmp_path, card, bfs_weights())).runner
    planned = [ray.at(level) for ray in task.space.rays for level in ray.levels]
    planned += [settings for group in task.plan.matrix() for settings in group.rows.values()]
    planned += [plane.at(x, y) for plane in task.plan.maps() for x in plane.xs for y in plane.ys]
    assert len({task.space.condition(settings) for settings in planned}) > 100


def test_pictures_tell_marked_missed_and_stray_cells_apart_without_colour(tmp_path):
    def marking(x):
        marked = torch.zeros_like(x[:, :2])
        marked[:, 1, 1:3, 2] = 1
        return marked

    film = own(tmp_path, marking).runner.film(Case(Condition(maze="S..G/..#."), 0))
    assert [still.label.split(",")[0] for still in film.stills] == ["true path", "step 32", "predicted"]
    assert (film.steps[-1], film.errors[-1]) == (64, 1)
    grey = np.array(Image.open(io.BytesIO(base64.b64decode(film.stills[-1].picture.split(",")[1]))).convert("L"))
    cells = grey.reshape(4, 7, 6, 7).swapaxes(1, 2)
    start, marked, missed, goal, blank, stray, wall = (cells[1, 1], *cells[1, 2:5], *cells[2, 1:4])
    assert len({(cell != cell[0, 3]).tobytes() for cell in (start, missed, goal, stray, blank)}) == 5
    assert wall.max() + 50 < marked.min() < blank.min() - 50


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"maze": "S. ./..G."}, "maze = "),
        ({"generator": "backtracker", "wall_density": 0.2}, "does nothing to the backtracker"),
        ({"maze": "S.G", "path_length": 2}, "spelled out"),
    ],
)
def test_a_setting_that_would_be_misread_or_ignored_is_refused(settings, message):
    with pytest.raises(nca_props.InputError, match=message):
        nca_props.load("maze-bfs").run(settings)
