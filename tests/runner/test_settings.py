"""Any setting takes effect or is refused, and no condition is blamed or credited for what it did not do."""

import numpy as np
import pytest
from authors import Plain

import nca_props
from nca_props import Custom, InputError
from nca_props.records.condition import Case

SNAIL = nca_props.load()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"coupled_shift": "3,4", "noise": 0.3}, "cannot be given with noise"),
        ({"coupled_shift": "3,4", "severity": 0.3}, "cannot be given with severity"),
        ({"coupled_shift": "3,4", "step_noise": 0.1}, "cannot be given with step_noise"),
        ({"damage": "slice", "severity": 0.3, "wound_at": "1,1"}, "wound_at does nothing to a slice"),
        ({"severity": 0.3, "wound_angle": 10}, "wound_angle does nothing to a circle"),
        ({"equal_time": True}, "equal_time needs a"),
    ],
)
def test_a_setting_without_effect_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        SNAIL.run(settings)


def test_equal_time_scales_the_steps():
    assert SNAIL.condition(step_size=0.25, fire_rate=1, equal_time=True) == {
        "step_size": 0.25,
        "fire_rate": 1,
        "steps": 256,
    }


class Rescaled(Plain):
    def forward(self, x):
        return super().forward(x) / (1 + 1e-6 * x.mean())


def test_a_written_claim_that_cannot_be_run_is_bad_input():
    claims = {"both": {"noise": [0.3, 0.39], "padding": ["zeros", "circular"]}}
    with pytest.raises(InputError, match=r"\[claims.both\] cannot be tested: your module does its own padding"):
        nca_props.load("snail-regenerate", custom=Custom(module=Rescaled), card={"claims": claims})


@pytest.mark.parametrize(
    ("settings", "repeated"),
    [
        ({"canvas": 200}, True),
        ({"padding": "reflect", "seed_offset": "2,-1"}, True),
        ({"padding": "reflect", "seed_offset": "0,-12"}, False),
        ({"canvas": 44}, False),
        ({"canvas": 200, "noise": 0.01}, False),
        ({}, False),
    ],
)
def test_a_trial_that_meets_no_wall_is_the_training_trial_and_says_so(settings, repeated):
    trial = SNAIL.run(settings, rng=4)
    assert trial.repeated == repeated
    *_, computed = SNAIL.trajectory(settings, rng=4)
    np.testing.assert_array_equal(trial.state, computed)


def test_the_default_claim_on_padding_touches_the_wall():
    (region,) = (claim.region for claim in SNAIL.runner.claims() if claim.name == "padding")
    zeros, reflected = (SNAIL.run(padding=name, seed_offset=region["seed_offset"]) for name in ("zeros", "reflect"))
    assert abs(zeros.state - reflected.state).max() > 0.01


def test_a_published_fish_is_not_blamed_for_drift_under_its_smallest_rim(zoo):
    nca = nca_props.load(zoo / "distill/fish-regenerate.json", zoo / "distill/fish.png")
    outcomes = nca.runner.evaluate([Case(nca.condition(damage="rim", severity=0.001), rng) for rng in range(32)])
    assert sum(outcome.failure == "unhealed" for outcome in outcomes) <= 1
