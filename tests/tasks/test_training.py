"""The shared loop, on a model small enough to know its answer."""

import tomllib

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

from nca_props.records.errors import InputError
from nca_props.tasks import training
from nca_props.tasks.training import Run, TrainingFailed, train


class Line:
    """Fits (1, -2) through noise that it remembers from one update to the next."""

    def __init__(self, scale=1.0):
        self.parameters = {"weight": torch.zeros(2, requires_grad=True)}
        self.drift, self.scale = np.zeros(2), scale

    def backward(self, update, generator):
        self.drift = 0.5 * self.drift + generator.normal(0, 0.01, 2)
        loss = self.scale * (self.parameters["weight"] - torch.tensor([1, -2] + self.drift)).square().sum()  # noqa: RUF005
        loss.backward()
        return loss.item()

    def checkpoint(self):
        return {"weight": self.parameters["weight"].detach().numpy()}, {"task": "line", "training": {"noise": 0.01}}

    def memory(self):
        return {"drift": self.drift}

    def recall(self, memory):
        self.drift = memory["drift"]


def kill_at(last):
    def watch(done, loss):
        if done == last:
            raise KeyboardInterrupt

    return watch


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path / "line.safetensors", 100, learning_rate=0.1, command="made\nhere")


def test_it_learns_and_leaves_snapshots_whose_cards_give_their_step(run):
    train(Line(), run, {})
    assert load_file(run.out)["weight"] == pytest.approx([1, -2], abs=0.05)
    cards = {path.name: tomllib.loads(path.read_text()) for path in run.out.parent.glob("*.toml")}
    steps = {name: card["training_step"] for name, card in cards.items()}
    assert steps == {"line-000025.toml": 25, "line-000050.toml": 50, "line-000075.toml": 75, "line.toml": 100}
    assert cards["line.toml"]["training"] == {"noise": 0.01}
    assert len(list(run.out.parent.iterdir())) == 8


def test_the_size_of_a_gradient_does_not_matter(run, tmp_path):
    other = Run(tmp_path / "tiny.safetensors", 100, learning_rate=0.1)
    train(Line(), run, {})
    train(Line(2.0**-40), other, {})
    assert run.out.read_bytes() == other.out.read_bytes()


def test_the_learning_rate_follows_the_published_schedule(tmp_path):
    rates = [Run(tmp_path, 8000).rate(update) for update in (0, 2799, 2800, 5599, 5600, 7999)]
    assert rates == pytest.approx([2e-3, 2e-3, 5e-4, 5e-4, 1.5e-4, 1.5e-4])


@pytest.mark.parametrize(("seconds", "first"), [(0, 61), (1e9, 51)])
def test_a_resumed_run_equals_an_unbroken_one(run, tmp_path, monkeypatch, seconds, first):
    monkeypatch.setattr(training, "SECONDS_BETWEEN_SAVES", seconds)
    unbroken, seen = Run(tmp_path / "unbroken.safetensors", 100, learning_rate=0.1), []
    train(Line(), unbroken, {})
    with pytest.raises(KeyboardInterrupt):
        train(Line(), run, {}, kill_at(60))
    train(Line(), run, {}, lambda done, loss: seen.append(done))
    assert seen[0] == first
    assert run.out.read_bytes() == unbroken.out.read_bytes()


@pytest.mark.parametrize("name", ["line.toml", "line-000075.safetensors"])
@pytest.mark.parametrize("interrupted", [True, False])
def test_a_file_that_appears_meanwhile_is_kept_and_so_is_the_work(run, tmp_path, name, interrupted):
    unbroken, mine = Run(tmp_path / "unbroken.safetensors", 100, learning_rate=0.1), tmp_path / name
    train(Line(), unbroken, {})
    if interrupted:
        with pytest.raises(KeyboardInterrupt):
            train(Line(), run, {}, kill_at(60))
        mine.write_text("mine")
    with pytest.raises(InputError, match="never overwrites"):
        train(Line(), run, {}, lambda done, loss: mine.write_text("mine"))
    assert mine.read_text() == "mine"
    mine.unlink()
    train(Line(), run, {})
    assert run.out.read_bytes() == unbroken.out.read_bytes()
    assert (tmp_path / "line-000075.safetensors").exists()


def test_another_run_does_not_take_over_an_unfinished_one(run):
    with pytest.raises(KeyboardInterrupt):
        train(Line(), run, {"regime": "grow"}, kill_at(1))
    before = run.resume.read_bytes()
    with pytest.raises(InputError, match=r"differs in: regime\."):
        train(Line(), run, {"regime": "persist"})
    assert run.resume.read_bytes() == before


def test_an_unreadable_resume_file_is_refused(run):
    run.resume.write_text("half a file")
    with pytest.raises(InputError, match="damaged"):
        train(Line(), run, {})
    save_file({}, run.resume, {"format": "2"})
    with pytest.raises(InputError, match="not in a format"):
        train(Line(), run, {})


@pytest.mark.parametrize("name", ["line.safetensors", "line.toml", "line-000025.safetensors"])
def test_nothing_is_overwritten(run, name):
    (run.out.parent / name).write_text("mine")
    with pytest.raises(InputError, match="never overwrites"):
        train(Line(), run, {})
    assert [path.read_text() for path in run.out.parent.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("scale", "message"), [(0.0, "died at update 1,"), (float("inf"), "diverged at update 1:.*Nothing had")]
)
def test_death_and_divergence_stop_it(run, scale, message):
    with pytest.raises(TrainingFailed, match=message):
        train(Line(scale), run, {})
    assert not run.out.exists()
    assert not run.resume.exists()
