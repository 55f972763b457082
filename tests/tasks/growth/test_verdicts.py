"""The definitions, on states that are made by hand rather than grown."""

from dataclasses import dataclass

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import nca_props
from nca_props.engine.dense import DenseEngine
from nca_props.records.condition import Case
from nca_props.tasks.growth.card import GrowthCard
from nca_props.tasks.growth.task import growth_runner

TARGET = nca_props.load().subject.target


def on_canvas(image, side=64):
    margin = (side - 40) // 2
    return np.pad(image, ((margin, margin), (margin, margin), (0, 0)))


@dataclass
class Puppet:
    """A model whose state is whatever `pose(state [H, W, 4], step)` returns."""

    pose: object
    target: object = None
    align: tuple = ()

    channels = 4

    def __call__(self, states, knobs, draws):
        posed = [self.pose(state.movedim(0, -1).numpy(), draws.step + 1) for state in states]
        return torch.tensor(np.stack(posed), dtype=torch.float32).movedim(-1, 1)

    def outcome(self, **settings):
        card = GrowthCard(canvas=64, steps=24, recovery_steps=40, align=self.align)
        task = growth_runner(card, TARGET if self.target is None else self.target, DenseEngine(self))
        return task.evaluate([Case(task.space.condition(settings), 0)])[0]


def test_the_target_itself_survives_from_the_first_step():
    outcome = Puppet(lambda state, step: on_canvas(TARGET)).outcome()
    assert (outcome.survived, outcome.recovery_time, outcome.failure) == (True, 1, None)
    assert (outcome.error, outcome.measures["detail"]) == pytest.approx((0, 1), abs=1e-6)


def test_an_empty_512_canvas_does_not_survive_though_its_loss_is_tiny():
    outcome = Puppet(lambda state, step: 0 * state).outcome(canvas=512)
    assert (outcome.survived, outcome.failure, outcome.error) == (False, "died", 1)
    assert outcome.final_loss == pytest.approx((TARGET**2).sum() / 512**2 / 4)


def test_a_nan_does_not_survive_even_if_it_goes_away():
    outcome = Puppet(lambda state, step: on_canvas(TARGET) * (np.nan if step == 3 else 1)).outcome()
    assert (outcome.survived, outcome.failure) == (False, "non-finite")


def test_a_flat_silhouette_does_not_survive_though_its_error_is_small():
    face = np.ones((40, 40, 4), np.float32) * (1, 0.8, 0.2, 1)
    flat = face.copy()
    face[10:16, 8:32, :3] = 0
    outcome = Puppet(lambda state, step: on_canvas(flat), face.astype(np.float32)).outcome()
    assert (outcome.survived, outcome.failure) == (False, "deformed")
    assert outcome.error < 0.1
    assert outcome.measures["detail"] == pytest.approx(0, abs=1e-4)


def test_a_target_without_markings_is_not_judged_on_detail():
    flat = (np.ones((40, 40, 4)) * (1, 0.8, 0.2, 1)).astype(np.float32)
    assert Puppet(lambda state, step: on_canvas(flat), flat).outcome().survived


def test_a_small_wound_that_never_heals_does_not_survive():
    outcome = Puppet(lambda state, step: on_canvas(TARGET) if step == 1 else state).outcome(severity=0.03)
    assert (outcome.survived, outcome.failure) == (False, "unhealed")
    assert outcome.error < 0.1
    assert outcome.measures["wound_error"] == pytest.approx(1)


@pytest.mark.parametrize(("healed_at", "recovery_time"), [(31, 7), (49, 25), (50, None)])
def test_recovery_counts_from_the_shock_and_must_hold_for_sixteen_steps(healed_at, recovery_time):
    puppet = Puppet(lambda state, step: on_canvas(TARGET) if step == 1 or step >= healed_at else state)
    assert puppet.outcome(damage="slice", severity=0.3).recovery_time == recovery_time


def test_one_bad_step_near_the_end_fails_the_trial():
    assert not Puppet(lambda state, step: on_canvas(TARGET) * (step != 12)).outcome().survived


@pytest.mark.parametrize(
    ("failure", "pose"),
    [
        ("drifted", lambda state, step: np.roll(on_canvas(TARGET), (2, -3), (0, 1))),
        ("overgrown", lambda state, step: np.ones_like(state)),
        ("slow", lambda state, step: on_canvas(TARGET) * step / 40),
        ("deformed", lambda state, step: on_canvas(TARGET[..., [2, 1, 0, 3]] * (0, 0, 0, 1))),
    ],
)
def test_failures_are_named(failure, pose):
    assert Puppet(pose).outcome().failure == failure


@given(st.floats(0.01, 0.3), st.integers(0, 100))
def test_measures_equal_their_formulas(sigma, rng):
    target = on_canvas(TARGET).astype(float)
    state = target + np.random.default_rng(rng).normal(0, sigma, target.shape)
    alpha, rgb = target[..., 3:], target[..., :3]
    markings = rgb - alpha * (alpha * rgb).sum((0, 1)) / (alpha**2).sum()
    outcome = Puppet(lambda *_: state).outcome(steps=1)
    assert outcome.error == pytest.approx(((state - target) ** 2).sum() / (target**2).sum(), rel=1e-3)
    assert outcome.final_loss == pytest.approx(((state - target) ** 2).mean(), rel=1e-3)
    assert outcome.measures["detail"] == pytest.approx(
        (state[..., :3] * markings).sum() / (markings**2).sum(), rel=1e-3
    )


def corner_fades(heals):
    """From step 30 the target's last rows vanish of themselves. The rest is restored at each step, if it `heals`."""

    def pose(state, step):
        posed = on_canvas(TARGET) if heals or step <= 24 else state.copy()
        posed[46:] *= step < 30
        return posed

    return Puppet(pose)


def test_a_wound_is_not_blamed_for_what_happens_without_it():
    assert corner_fades(heals=True).outcome(erase="46:64,0:64").survived
    assert corner_fades(heals=False).outcome(erase="30:33,30:33").failure == "unhealed"


def test_a_failure_names_the_criterion_and_the_threshold_that_would_have_passed():
    faint = Puppet(lambda state, step: 0.6 * on_canvas(TARGET)).outcome()
    assert (faint.breach.measure, faint.breach.limit) == ("error", 0.1)
    assert (faint.breach.value, faint.least_threshold) == pytest.approx((0.16, 0.16), abs=1e-4)
    scarred = Puppet(lambda state, step: on_canvas(TARGET) if step == 1 else state).outcome(severity=0.03)
    assert (scarred.breach.measure, scarred.least_threshold) == ("wound_error", np.inf)
    assert (scarred.breach.value, scarred.breach.limit) == pytest.approx((1, 0.25), abs=1e-4)


def turned(image, degrees):
    return ndimage.rotate(image, degrees, reshape=False, order=1)


@pytest.mark.parametrize(
    ("state", "failure", "enough", "too_few"),
    [
        (np.roll(on_canvas(TARGET), (9, -7), (0, 1)), "moved", ["shift"], ["rotation", "reflection"]),
        (turned(on_canvas(TARGET), 113), "turned", ["rotation", "shift"], ["shift", "reflection"]),
        (np.rot90(on_canvas(TARGET))[:, ::-1], "mirrored", ["rotation", "reflection", "shift"], ["rotation", "shift"]),
        (np.roll(on_canvas(TARGET)[::-1], 1, 0), "mirrored", ["reflection"], ["rotation"]),
    ],
)
def test_a_pattern_that_only_lies_otherwise_is_named_so_and_passes_with_align(state, failure, enough, too_few):
    assert Puppet(lambda *_: state).outcome(steps=2).failure == failure
    assert Puppet(lambda *_: state, align=enough).outcome(steps=2).error < 0.02
    assert not Puppet(lambda *_: state, align=too_few).outcome(steps=2).survived


def test_align_passes_neither_another_pattern_nor_an_open_wound():
    every, lying = ["rotation", "reflection", "shift"], turned(on_canvas(TARGET), 200)
    assert not Puppet(lambda *_: lying[..., [2, 1, 0, 3]], align=every).outcome(steps=2).survived
    assert not Puppet(lambda *_: lying + 0.2, align=every).outcome(steps=2).survived
    assert (
        Puppet(lambda state, step: lying if step == 1 else state, align=every).outcome(severity=0.04).failure
        == "unhealed"
    )
