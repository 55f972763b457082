"""A few updates of each regime, on a target that the test draws."""

import tomllib

import numpy as np
import pytest
from PIL import Image

from nca_props.records.condition import Condition
from nca_props.records.errors import InputError
from nca_props.tasks import training
from nca_props.tasks.growth.training import gradients, regimes
from nca_props.tasks.growth.training.pool import Regime
from nca_props.tasks.growth.training.regimes import train_growth
from nca_props.tasks.registry import load_subject, start_runner
from nca_props.tasks.training import Run, TrainingFailed


@pytest.fixture
def dot(tmp_path):
    Image.new("RGBA", (4, 4), (200, 60, 20, 255)).save(path := tmp_path / "dot.png")
    return path


@pytest.fixture
def seen(monkeypatch):
    """Every batch, with what it ended as. Pools are small enough for states to come round again."""
    batches, backward = [], gradients.backward

    def spy(rule, rollouts, power):
        batches.append((rollouts, backward(rule, rollouts, power)))
        return batches[-1][1]

    monkeypatch.setattr(gradients, "backward", spy)
    monkeypatch.setitem(regimes.REGIMES, "persist", Regime(12))
    monkeypatch.setitem(regimes.REGIMES, "regenerate", Regime(12, ("circle",), 0.6))
    return batches


def trained(target, regime, run, size=None, stop_at=None):
    losses = []

    def watch(done, loss):
        losses.append(loss)
        if done == stop_at:
            raise KeyboardInterrupt

    train_growth(target, regime, size, run, "cpu", watch)
    return losses


@pytest.mark.parametrize("regime", ["grow", "persist", "regenerate"])
def test_the_loss_falls(dot, tmp_path, regime):
    losses = trained(dot, regime, Run(tmp_path / "model.safetensors", 40, learning_rate=5e-4))
    assert np.mean(losses[-5:]) < 0.8 * losses[0]


@pytest.mark.parametrize("regime", ["grow", "persist", "regenerate"])
def test_the_card_says_what_was_drawn(dot, tmp_path, regime, seen):
    trained(dot, regime, run := Run(tmp_path / "new" / "model.safetensors", 6, snapshots=2))
    rollouts = [rollout for batch, _ in seen for rollout in batch]
    ends = {scored.state.cells.tobytes() for _, batch in seen for scored in batch}
    wounded = [rollout for rollout in rollouts if rollout.start and rollout.state.cells.tobytes() not in ends]
    assert {rollout.steps for rollout in rollouts} <= set(range(64, 97))
    assert all(any(rollout.start == 0 for rollout in batch) for batch, _ in seen)
    assert any(rollout.start for rollout in rollouts) == (regime != "grow")
    assert bool(wounded) == (regime == "regenerate")

    dot.unlink()
    subject = load_subject(run.out)
    space, ages = start_runner(subject).space, [rollout.start + rollout.steps for rollout in rollouts]
    assert space.axis("steps").trained == (min(ages), max(ages))
    assert ("damage" in space.setting(Condition(damage="circle", severity=0.2)).held_out) == (regime != "regenerate")
    assert all(axis.trained is not None for axis in space.axes.values() if axis.labelled)
    assert set(subject.origins) <= {"target_size", "clamp"}  # TOML cannot state None
    assert load_subject(run.out.with_stem("model-000003")).card["training_step"] == 3


@pytest.mark.parametrize("regime", ["grow", "persist", "regenerate"])
def test_a_resumed_run_equals_an_unbroken_one(dot, tmp_path, regime, seen, monkeypatch):
    monkeypatch.setattr(training, "SECONDS_BETWEEN_SAVES", 0)
    unbroken, broken = (Run(tmp_path / name / "model.safetensors", 8) for name in "ab")
    losses = trained(dot, regime, unbroken)
    with pytest.raises(KeyboardInterrupt):
        trained(dot, regime, broken, stop_at=5)
    assert trained(dot, regime, broken) == losses[5:]
    files = [{path.name: path.read_bytes() for path in run.out.parent.iterdir()} for run in (unbroken, broken)]
    assert files[0] == files[1]


def test_a_large_target_gets_more_steps(tmp_path):
    Image.new("RGBA", (200, 100), "red").save(tmp_path / "wide.png")
    trained(tmp_path / "wide.png", "grow", run := Run(tmp_path / "model.safetensors", 1), size=80)
    card = tomllib.loads(run.out.with_suffix(".toml").read_text())
    assert (card["canvas"], card["steps"], card["target"]) == ([72, 112], 256, "wide.png")
    assert load_subject(run.out).target.shape == (40, 80, 4)


def test_a_reckless_learning_rate_ends_in_a_message(dot, tmp_path):
    with pytest.raises(TrainingFailed, match=r"(died|diverged).*lower --learning-rate"):
        trained(dot, "grow", run := Run(tmp_path / "model.safetensors", 80, learning_rate=1))
    assert not run.out.exists()


@pytest.mark.parametrize(
    ("size", "colour", "regime", "message"),
    [
        (4, "red", "regrow", "Did you mean grow"),
        (400, "red", "grow", "over the limit.*--size"),
        (4, (255, 0, 0, 10), "grow", "none of its cells would be alive"),
    ],
)
def test_bad_input_leaves_nothing_behind(tmp_path, size, colour, regime, message):
    Image.new("RGBA", (size, size), colour).save(tmp_path / "target.png")
    with pytest.raises(InputError, match=message):
        trained(tmp_path / "target.png", regime, Run(tmp_path / "new" / "model.safetensors", 1))
    assert not (tmp_path / "new").exists()


def test_another_image_is_not_overwritten_by_the_targets_copy(dot, tmp_path):
    (tmp_path / "new").mkdir()
    (mine := tmp_path / "new" / "model-target.png").write_text("mine")
    with pytest.raises(InputError, match="is another target"):
        trained(dot, "grow", Run(tmp_path / "new" / "model.safetensors", 1))
    assert mine.read_text() == "mine"
