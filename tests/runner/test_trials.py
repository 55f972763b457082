import random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import nca_props
from nca_props.engine.dense import plain_engine
from nca_props.engine.patch import Patch
from nca_props.records.condition import Case
from nca_props.runner import noise
from nca_props.runner.memory import Memory
from nca_props.runner.progress import Progress
from nca_props.runner.wounds import GEOMETRIES, wound
from nca_props.tasks.growth.task import growth_runner

SNAIL = nca_props.load()
MIXED = [
    {},
    {"steps": 200},
    {"steps": 60, "noise": 0.05},
    {"damage": "band", "severity": 0.3, "padding": "reflect"},
    {"wounds": "slice:0.1,rim:0.2", "cell_noise": 0.02},
    {"steps": 40, "step_noise": 0.01, "angle": 30, "step_size": 0.8},
]


def trial(rng=0, **settings):
    return SNAIL.runner.trial(Case(SNAIL.condition(settings), rng))


def cut(geometry, severity, rng=0, **settings):
    plan = trial(rng, **settings)
    return wound(GEOMETRIES[geometry], severity, plan.body, plan.world, *plan.placed(0))


def test_outcomes_depend_on_neither_order_nor_what_is_cached():
    cases = [Case(SNAIL.condition(settings), rng) for settings in MIXED for rng in (1, 2)]
    alone = [nca_props.load().runner.evaluate([case])[0] for case in cases]
    assert repr(SNAIL.runner.evaluate(cases[::-1])[::-1]) == repr(alone)


def test_a_batch_on_the_plain_step_has_the_outcomes_of_the_kernel():
    card = SNAIL.runner.task.card.model_copy(
        update={"canvas": (48, 48), "steps": 70, "recovery_steps": 40, "wound_gap": 10}
    )
    sparse, dense = (
        growth_runner(card, SNAIL.runner.task.target, e)
        for e in (SNAIL.runner.engine, plain_engine(SNAIL.runner.engine.rule))
    )
    cases = [Case(sparse.space.condition(settings), 3) for settings in MIXED] + [Case(sparse.space.condition({}), 4)]
    for fast, plain in zip(sparse.evaluate(cases), dense.evaluate(cases), strict=True):
        assert (fast.survived, fast.recovery_time, fast.failure) == (plain.survived, plain.recovery_time, plain.failure)
        assert fast.error == pytest.approx(plain.error, abs=1e-4)


def test_global_randomness_is_left_alone():
    def states():
        return repr((random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()))

    before = states()
    SNAIL.run(severity=0.2, noise=0.01, rng=77)
    assert states() == before


@pytest.mark.parametrize(
    "settings", [{"seed_offset": "5,-7"}, {"canvas": "200x90"}, {"padding": "circular", "seed_offset": "-32,31"}]
)
def test_away_from_walls_a_trial_is_the_same_anywhere(settings):
    here, there = (SNAIL.run(where, damage="band", severity=0.2, rng=5) for where in ({}, settings))
    assert there.recovery_time == here.recovery_time
    assert there.error == pytest.approx(here.error, abs=1e-6)


@pytest.mark.parametrize("angle", [90, -90, 180, 40])
def test_the_target_turns_with_the_perception(angle):
    assert SNAIL.run(angle=angle).error < 0.02


def test_surviving_a_canvas_too_small_for_the_target_shows_nothing():
    outcome = SNAIL.run(canvas=1)
    assert (outcome.survived, outcome.clipped, outcome.holds, SNAIL.holds(canvas=1)) == (True, True, False, False)
    assert not SNAIL.run(padding="circular", seed_offset="31,31").clipped
    assert SNAIL.run(padding="circular", canvas=20).clipped


@given(st.sampled_from(list(GEOMETRIES)), st.floats(0.001, 1), st.floats(0.001, 1), st.integers(0, 1000))
def test_wounds_take_their_share_of_the_target_and_are_nested(geometry, one, other, rng):
    less, more = sorted((one, other))
    alpha = trial().episode.truth.target[..., 3]
    small, large = cut(geometry, less, rng), cut(geometry, more, rng)
    assert less - 1e-6 <= alpha[small].sum() / alpha.sum() <= less + 1.01 / alpha.sum()
    assert not (small & ~large).any()


def test_geometries_have_their_shapes():
    plan = trial()
    masks = {name: wound(rank, 0.2, plan.body, plan.world, (2, 0), 0) for name, rank in GEOMETRIES.items()}
    rows, columns = ({name: int(mask.any(axis).sum()) for name, mask in masks.items()} for axis in (1, 0))
    assert abs(rows["circle"] - columns["circle"]) <= 1
    assert abs(2 * rows["rectangle"] - columns["rectangle"]) <= 2
    assert (columns["band"], rows["slice"]) == (64, 64)
    assert rows["band"] < 8
    assert [bool(masks["slice"][:, column].all()) for column in (0, -1)] == [True, False]
    assert [bool(masks["rim"][cell]) for cell in ((0, 0), (63, 63), (34, 32))] == [True, True, False]


def test_cell_noise_touches_living_cells_alone_and_noise_touches_all():
    world, state = trial().world, Patch(np.ones((1, 1, 16), np.float32), 10, 10)
    assert np.count_nonzero(noise.gaussian(state, 0.1, world, "cell noise", 0, SNAIL.runner.task).cells) == 9 * 16
    assert (
        noise.gaussian(state, 0.1, world, "noise", 0, SNAIL.runner.task, everywhere=True).cells - state.on((64, 64))
    ).std() == pytest.approx(0.1, rel=0.02)


@pytest.mark.parametrize(("padding", "count"), [("zeros", 4), ("circular", 9)])
def test_cell_noise_is_keyed_to_the_seed_and_follows_the_padding(padding, count):
    def noisy(top, left):
        world = trial(padding=padding, seed_offset=(top - 32, left - 32)).world
        return noise.gaussian(
            Patch(np.ones((1, 1, 16), np.float32), top, left), 0.1, world, "x", 0, SNAIL.runner.task
        ).on((64, 64))

    assert noisy(0, 0).any(2).sum() == count
    np.testing.assert_array_equal(noisy(0, 0)[:2, :2], noisy(20, 30)[20:22, 30:32])


def test_the_cache_of_growth_is_bounded_and_answers_with_the_longest_prefix():
    memory, state = Memory(1 << 20), Patch(np.zeros((64, 64, 16), np.float32))
    for key in range(10):
        memory.keep(key, Progress(state, steps=100))
    memory.keep(9, Progress(state, steps=300))
    assert [key for key in range(10) if memory.latest(key, 100)] == [8, 9]
    assert [getattr(memory.latest(9, steps), "steps", None) for steps in (99, 299, 1000)] == [None, 100, 300]


@pytest.mark.parametrize(
    ("settings", "held_out"),
    [
        ({}, []),
        ({"damage": "circle", "severity": 0.3, "steps": 1000}, []),
        ({"damage": "slice", "severity": 0.7, "wound_angle": 10}, ["damage", "severity"]),
        ({"canvas": "64x80", "noise": 0.01}, ["canvas", "noise"]),
    ],
)
def test_a_condition_names_its_held_out_axes(settings, held_out):
    assert SNAIL.space.setting(SNAIL.condition(settings)).held_out == held_out
