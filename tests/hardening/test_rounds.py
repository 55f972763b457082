"""A few updates of hardening, on the bundled snail."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from nca_props.hardening.rounds import Method, harden, held_out
from nca_props.harness import load
from nca_props.model.subject import BUNDLED
from nca_props.records.errors import InputError
from nca_props.tasks import training
from nca_props.tasks.growth.training import tuning
from nca_props.tasks.training import Run

ONLY_NOISE = Method(1, ["damage,fire_rate", "canvas", "seed-offset"])


@pytest.fixture(scope="module")
def snail():
    return load("snail-regenerate")


@pytest.fixture
def drawn(monkeypatch):
    """The conditions of the trials that were learnt from."""
    conditions, fresh_trial = [], tuning.fresh_trial

    def spy(task, condition, generator):
        conditions.append(condition)
        return fresh_trial(task, condition, generator)

    monkeypatch.setattr(tuning, "fresh_trial", spy)
    return conditions


def hardened(nca, run, method, stop_at=None):
    def watch(done, loss):
        if done == stop_at:
            raise KeyboardInterrupt

    return harden(nca, None, run, method, watch)


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    """Long rollouts cannot be held out, and searching them is most of a round."""
    unclipped = tuning.GrowthTuner._unclipped
    monkeypatch.setattr(
        tuning.GrowthTuner, "_unclipped", lambda self, ray: unclipped(self, ray)[: 2 if ray.axis == "steps" else None]
    )


def test_it_learns_near_its_failure_and_the_card_covers_just_that(snail, tmp_path, drawn):
    run = Run(tmp_path / "new.safetensors", 20, learning_rate=3e-4, snapshots=1)
    assert hardened(snail, run, ONLY_NOISE) == {"noise", "steps"}
    levels = [condition["noise"] for condition in drawn]
    # A dense reference simulator has survival fall from 82% at 0.1 to 2% at 0.12.
    assert 0.05 < min(levels) < 0.1 < 0.12 < max(levels) < 0.2

    new = load(run.out)
    assert new.measure(noise=0.13, trials=4).final_loss < 0.5 * snail.measure(noise=0.13, trials=4).final_loss
    assert new.space.axis("noise").trained == (0, max(levels))
    assert [axis.trained for axis in new.space.axes.values() if axis.key != "noise"] == [
        axis.trained for axis in snail.space.axes.values() if axis.key != "noise"
    ]
    assert new.header.definitions == snail.header.definitions


@pytest.mark.parametrize("method", [replace(ONLY_NOISE, rounds=2), Method(uniform=True, hold_out=["canvas"])])
def test_a_resumed_run_equals_an_unbroken_one(snail, tmp_path, monkeypatch, method):
    monkeypatch.setattr(training, "SECONDS_BETWEEN_SAVES", 0)
    unbroken, broken = (Run(tmp_path / name / "new.safetensors", 4) for name in "ab")
    hardened(snail, unbroken, method)
    with pytest.raises(KeyboardInterrupt):
        hardened(snail, broken, method, stop_at=1)
    hardened(snail, broken, method)
    files = [{path.name: path.read_bytes() for path in run.out.parent.iterdir()} for run in (unbroken, broken)]
    assert files[0] == files[1]


def test_all_that_is_drawn_is_on_the_card_and_nothing_held_out_is_drawn(snail, tmp_path, drawn, monkeypatch):
    monkeypatch.setattr(tuning.GrowthTuner, "learn", lambda self, *batch: setattr(self, "ages", [64, 96]) or 1.0)
    monkeypatch.setattr(tuning, "window", lambda trial, *rest: trial)
    tuner = tuning.GrowthTuner(snail.runner, snail.runner.engine.rule, {"slice", "circle", "noise"}, "cpu")
    for update in range(100):
        tuner.backward(update, np.random.default_rng(update))
    training.write_checkpoint(tmp_path / "new.safetensors", *tuner.checkpoint(), 100, "")
    space = load(tmp_path / "new.safetensors", BUNDLED / "snail.png").space

    assert {key for condition in drawn for key in condition} == {
        "canvas",
        "seed_offset",
        "fire_rate",
        "steps",
        "damage",
        "severity",
    }
    assert {condition.get("damage") for condition in drawn} == {None, "rectangle", "band", "rim", "speckle"}
    assert not tuner.pool.regime.damage
    assert not any(space.setting(condition).held_out for condition in drawn)
    assert space.setting(space.condition({"damage": "slice", "severity": 0.1, "noise": 0.01})).held_out == [
        "damage",
        "noise",
    ]
    rates = [condition["fire_rate"] for condition in drawn if "fire_rate" in condition]
    assert space.axis("fire_rate").trained == (min(rates), max(rates))


@pytest.mark.parametrize(("name", "message"), [("nois", "Did you mean noise"), ("steps", "cannot be kept")])
def test_a_hold_out_that_would_do_nothing_is_refused(snail, name, message):
    with pytest.raises(InputError, match=message):
        held_out([name], snail.space)


def test_the_old_checkpoint_is_never_the_new_one(tmp_path):
    for name in ("snail-regenerate.safetensors", "snail-regenerate.toml", "snail.png"):
        shutil.copy(BUNDLED / name, tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match="never overwrites"):
        hardened(load(old := tmp_path / "snail-regenerate.safetensors"), Run(old, 1), Method())
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_model_that_does_not_grow_its_target_is_refused(tmp_path):
    for name in ("snail-regenerate.safetensors", "snail.png"):
        shutil.copy(BUNDLED / name, tmp_path)
    card = (BUNDLED / "snail-regenerate.toml").read_text().replace("target_offset = [0, 0]", "target_offset = [6, 6]")
    (tmp_path / "snail-regenerate.toml").write_text(card)
    with pytest.raises(InputError, match="fails its training condition"):
        hardened(load(tmp_path / "snail-regenerate.safetensors"), Run(tmp_path / "new.safetensors", 1), Method())


@pytest.mark.parametrize("settings", [{"noise": 0.2}, {"fire_rate": 1.0}])
def test_the_bundled_result_survives_what_its_parent_does_not(snail, settings):
    assert snail.measure(settings, trials=4).survived == 0
    assert load("snail-hardened").measure(settings, trials=16).survived == 16
