"""Looking into a trial, and testing a module that is in memory."""

import numpy as np
import pytest
import torch
from authors import Plain
from PIL import Image
from typer.testing import CliRunner

import nca_props
from nca_props import Custom, InputError
from nca_props.cli import app
from nca_props.model.subject import BUNDLED
from nca_props.records.definitions import differences

SNAIL = nca_props.load()
TARGET = BUNDLED / "snail.png"


def test_a_trajectory_runs_from_the_seed_to_the_state_that_is_judged():
    states = list(SNAIL.trajectory(steps=20, rng=3))
    assert (len(states), states[0].shape, states[0].sum(), states[0][3:, 32, 32].sum()) == (21, (16, 64, 64), 13, 13)
    trial, target = SNAIL.run(steps=20, rng=3), np.pad(SNAIL.subject.target, ((12, 12), (12, 12), (0, 0)))
    np.testing.assert_array_equal(states[-1], trial.state)
    assert ((np.moveaxis(trial.state[:4], 0, -1) - target) ** 2).sum() / (target**2).sum() == pytest.approx(
        trial.error, rel=1e-4
    )
    assert sum(1 for _ in SNAIL.trajectory(steps=20, severity=0.2)) == 1 + 20 + 256


def test_a_trajectory_is_computed_as_it_is_read():
    assert next(SNAIL.trajectory(steps=1_000_000, fire_rate=1)).sum() == 13


def test_a_score_can_see_the_whole_state():
    nca = nca_props.load(custom=Custom(score=lambda rgba, target, state: abs(state[4:]).max()))
    trial = nca.run(steps=12)
    assert trial.error == pytest.approx(abs(trial.state[4:]).max())


def test_run_saves_a_failing_trial_as_a_gif(tmp_path):
    arguments = ["run", "snail-regenerate", "--trials", "2", "--set", "steps=8", "--gif", str(tmp_path / "trial.gif")]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert Image.open(tmp_path / "trial.gif").n_frames > 4


@pytest.mark.parametrize(
    "how",
    [lambda m: nca_props.load(m, target=TARGET), lambda m: nca_props.load(target=TARGET, custom=Custom(module=m))],
)
def test_a_live_module_is_tested_with_its_own_weights(how):
    torch.manual_seed(0)
    module = Plain()
    before = {name: part.clone() for name, part in module.state_dict().items()}
    nca = how(module)
    assert nca.measure(trials=2).survived == 0
    assert all(torch.equal(part, before[name]) for name, part in module.state_dict().items())
    assert module.training
    assert "the weights that it holds" in " ".join(nca.header.notes)


def test_a_class_is_never_given_the_bundled_weights():
    with pytest.raises(InputError, match="checkpoint"):
        nca_props.load(target=TARGET, custom=Custom(module=Plain))


def definitions(**code):
    return nca_props.load(custom=Custom(**code)).header.definitions


def scaled(factor):
    return lambda state, target: factor * abs(state - target).mean()


def test_scores_are_the_same_definition_only_if_their_code_is():
    one, other = lambda state, target: abs(state - target).mean(), lambda state, target: abs(state - target).max()
    assert differences(definitions(score=one), definitions(score=other)) == ["code of score"]
    assert differences(definitions(score=scaled(1)), definitions(score=scaled(2))) == ["code of score"]
    assert not differences(definitions(score=scaled(2)), definitions(score=scaled(2)))
    assert not differences(definitions(wounds={"all": lambda dy, dx, generator: dy}), definitions())
