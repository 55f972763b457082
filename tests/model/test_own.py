"""Importing, constructing and calling a user's module, for any task."""

import random
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import ways
from torch import nn

from nca_props import InputError
from nca_props.engine.choice import engine_for
from nca_props.engine.draws import KeyedDraws
from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Rollout, World
from nca_props.model.own import opening
from nca_props.model.own.building import build, held_weights
from nca_props.model.own.importing import imported
from nca_props.model.own.opening import Contract, open_module
from nca_props.model.readers import read_tensors


@pytest.fixture(autouse=True)
def small_canvases_only(monkeypatch):
    monkeypatch.setattr(opening, "LARGE", ())


def opened(code, grid=(9, 9), **contract):
    return open_module(code, None, Contract([grid], **contract))


def step(model, state, rate=None, seed=None):
    grid, own = state.shape[2:], replace(model.own, fire_rate=model.fire_rate if rate is None else rate)
    draws = KeyedDraws([World(tuple(grid), seed or (0,) * len(grid), 5, fire_rate=own.fire_rate)])
    with torch.no_grad():
        return model(state.clone(), own, draws), draws.fires()


def lively(*shape):
    return 0.5 + torch.rand(1, *shape, generator=torch.Generator().manual_seed(0))


def test_code_is_named_by_import_path_or_file_with_literal_arguments(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    files = {
        "a script/own_helper.py": "SIZE = 3",
        "a script/random.py": "from own_helper import SIZE\ndef make(*a, **k): return SIZE, a, k",
        "own_package/__init__.py": "SIZE = 4",
        "own_package/net.py": "from . import SIZE",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert imported(f"{tmp_path}/a script/random.py:make(16, mode='a:b', sizes=[1, -2.5])") == (
        3, (16,), {"mode": "a:b", "sizes": [1, -2.5]},
    )  # fmt: skip
    assert imported(f"{tmp_path}/own_package/net.py:SIZE") == 4
    assert imported("ways:Gated") is imported(f"{ways.__file__}:Gated") is ways.Gated


def test_a_script_that_exits_on_import_is_told_to_guard_its_work(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "own_script.py").write_text("import sys\nsys.exit(0)")
    with pytest.raises(InputError, match="__main__"):
        imported(f"{tmp_path}/own_script.py:Net")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ways:Gated(16, len('ab'))", "must be literals"),
        ("ways:Gated(16)(3)", "must be literals"),
        ("ways:Gated(**{'channels': 3})", "must be literals"),
        ("ways.py", "not of the form"),
        ("nowhere/net.py:Net", "does not exist"),
        ("nowhere:Net", "No module named 'nowhere'"),
    ],
)
def test_a_bad_name_is_refused_by_cause(text, message):
    with pytest.raises(InputError, match=message):
        imported(text)


class Sized(nn.Module):
    def __init__(self, hidden_channels, kernel_size=3, layers=1, width=64, use_bias=True, rounds=7):
        super().__init__()
        self.see = nn.Conv2d(hidden_channels + 4, width, kernel_size, padding="same")
        self.middle = nn.Sequential(*(nn.Conv2d(width, width, 1) for _ in range(layers)))
        self.out, self.rounds = nn.Conv2d(width, hidden_channels + 4, 1, bias=use_bias), rounds


def test_arguments_are_worked_out_from_the_shapes_that_they_decide():
    _, tensors = held_weights(Sized(9, 5, 3, 24, False))
    module, notes = build(Sized, tensors, "", "cpu")
    assert "hidden_channels=9" in notes[0]
    assert module.rounds == 7
    assert {key: part.tolist() for key, part in module.state_dict().items()} == {
        key: array.tolist() for key, array in tensors.items()
    }


def test_arguments_that_are_given_or_that_no_shape_tells_are_never_guessed():
    class Timed(ways.Plain):
        def __init__(self, delay):
            super().__init__()

    with pytest.raises(InputError, match="without delay"):
        build(Timed, held_weights(ways.Plain())[1], "", "cpu")
    with pytest.raises(InputError, match="does not fit Gated"):
        build("ways:Gated(16, hidden=64)", held_weights(ways.Gated(16, 32))[1], "", "cpu")


def test_an_instance_in_training_is_copied_and_left_as_it_is():
    module = ways.Plain()
    module.last_change = module.change(lively(16, 4, 4))
    before = held_weights(module)[1]
    assert "the weights that it holds" in build(module, before, "", "cpu")[1][0]
    assert "the checkpoint's weights" in build(module, held_weights(ways.Plain())[1], "", "cpu")[1][0]
    assert module.training
    assert module.last_change.requires_grad
    assert module.fc1.weight.tolist() == before["fc1.weight"].tolist()
    with pytest.raises(InputError, match="no weights to test"):
        held_weights(ways.Plain)


def blurred(x):
    return x + x.mean()


MASKS = {
    "torch": lambda x: torch.rand_like(x[:, :1]) < 0.3,
    "inverted": lambda x: torch.rand(len(x), 1, *x.shape[2:]) > 0.7,
    "dropout": lambda x: F.dropout(torch.ones_like(x[:, :1]), 0.7, training=False),
    "numpy": lambda x: torch.tensor(np.random.rand(*x.shape[2:]) < 0.3),
    "square and transposed": lambda x: (torch.rand(x.shape[2], x.shape[2]) < 0.3).T,
}


@pytest.mark.parametrize("style", MASKS)
def test_a_module_that_runs_as_it_is_fires_the_cells_of_the_keyed_mask(style):
    model, state = opened(lambda x: x + blurred(x) * MASKS[style](x), channels=2), lively(2, 9, 9)
    assert (model.program, model.fire_rate, model.keyed) == (None, 0.3, True)
    for rate in (0, 0.3, 0.8, 1):
        after, fires = step(model, state, rate)
        assert torch.equal((after != state).any(1, keepdim=True), fires)


def test_three_dimensions_channels_last():
    def voxels(x):
        return x + (x @ torch.ones(5, 5)) * (torch.rand_like(x[..., :1]) < 0.5)

    model, state = opened(voxels, (6, 6, 8)), lively(5, 6, 6, 8)
    after, fires = step(model, state, 0.2, (1, 2, 3))
    torch.testing.assert_close(after, state + state.sum(1, keepdim=True) * fires)


def test_an_update_that_is_divided_by_the_rate_is_given_the_rate():
    def scaled(x, fire_rate=0.5):
        return x + (torch.rand_like(x[:, :1]) < fire_rate) / fire_rate

    after, fires = step(opened(scaled, channels=2), state := lively(2, 9, 9), 0.25)
    torch.testing.assert_close(after, state + 4 * fires)


@pytest.mark.parametrize(("rate", "gain"), [(0.25, 1), (0.75, 3)])
def test_a_module_that_acts_otherwise_at_some_rates_is_given_the_rate(rate, gain):
    def boosted(x, fire_rate=0.5):
        return x + (torch.rand_like(x[:, :1]) < fire_rate) * (3 if fire_rate > 0.6 else 1)

    after, fires = step(model := opened(boosted, channels=2), state := lively(2, 9, 9), rate)
    torch.testing.assert_close(after, state + gain * fires)
    assert (model.program_for(replace(model.own, fire_rate=rate)) is model.program) == (gain == 1)


@pytest.mark.parametrize("seed", [torch.manual_seed, np.random.seed, random.seed])
def test_a_step_that_seeds_a_generator_is_refused(seed):
    def reseeding(x):
        seed(0)
        return x + (torch.rand_like(x[:, :1]) < 0.5)

    with pytest.raises(InputError, match="seeds a global random generator"):
        opened(reseeding, channels=2)


def test_a_rate_that_is_itself_drawn_is_left_to_the_module():
    model = opened(lambda x: x + (torch.rand_like(x[:, :1]) < random.uniform(0.1, 0.5)), channels=2)
    assert ("fire_rate" in model.fixed, model.fire_rate) == (True, pytest.approx(0.3, abs=0.04))


def test_a_constructor_takes_the_models_numbers_and_not_the_schedulers():
    def made(saved):
        return build(lambda step_size=1.0: lambda x: step_size, saved, "", "cpu")

    assert made({"lr_scheduler.step_size": np.array(2000)})[0](0) == 1
    step, notes = made({"config.step_size": np.array(0.5)})
    assert (step(0), "step_size=0.5, which the checkpoint holds" in notes[0]) == (0.5, True)


def test_of_two_networks_that_fit_a_note_says_which_is_loaded():
    saved = {f"{prefix}.weight": np.full((2, 2), value, np.float32) for value, prefix in enumerate(("best", "last"))}
    (module, notes), (other, none) = (build(nn.Linear(2, 2, False), saved, prefix, "cpu") for prefix in ("", "last."))
    assert (module.weight.sum(), other.weight.sum()) == (0, 4)
    assert '"best." is tested. For another, put weights = "last."' in notes[0]
    assert "networks" not in " ".join(none)


def test_an_attribute_that_only_sounds_like_a_rate_keeps_its_value():
    class Burning(nn.Module):
        def __init__(self):
            super().__init__()
            self.fire_heat = 2.0

        def forward(self, x):
            return x + self.fire_heat * (torch.rand_like(x[:, :1]) < 0.25)

    after, fires = step(opened(Burning, channels=2), state := lively(2, 9, 9), 0.6)
    torch.testing.assert_close(after, state + 2 * fires)


def test_a_mask_that_cannot_be_steered_is_measured_and_not_applied_twice():
    def hidden(x):
        return x + torch.tensor(np.random.binomial(1, 0.25, x.shape[2:]))

    model, state = opened(hidden, channels=2), lively(2, 60, 60)
    assert (model.fire_rate, model.keyed, "fire_rate" in model.fixed) == (0.25, False, True)
    assert float((step(model, state)[0] != state).float().mean()) == pytest.approx(0.25, abs=0.03)


def test_a_draw_that_kills_cells_is_no_fire_mask():
    assert opened(lambda x: 1.2 * x * (torch.rand_like(x[:, :1]) > 0.02), channels=2).fire_rate == 1


@pytest.mark.parametrize("inputs_first", [True, False])
def test_constant_inputs_and_a_module_that_draws_nothing(inputs_first):
    def pathfinder(x):
        inputs, state = (x[:, :2], x[:, 2:]) if inputs_first else (x[:, 3:], x[:, :3])
        return state + inputs[:, :1] - 2 * inputs[:, 1:]

    model = opened(pathfinder, channels=5, inputs=2, returns_inputs=False, inputs_first=inputs_first)
    after, fires = step(model, state := lively(5, 9, 9), 0.5)
    assert torch.equal(after[:, :2], state[:, :2])
    torch.testing.assert_close(after[:, 2:], state[:, 2:] + (state[:, :1] - 2 * state[:, 1:2]) * fires)


STEPS = {
    "rand": (lambda x: x + x.cumsum(3) * (torch.rand(len(x), 1, *x.shape[2:]) < 0.5), True),
    "two draws": (lambda x: x.cumsum(3) + torch.randn_like(x) * (torch.rand_like(x[:, :1]) > 0.5), True),
    "noise in faint cells": (lambda x: x.cumsum(3) / 99 + torch.randn_like(x) * (x < 0.1), True),
    "a norm over the batch": (lambda x: x - x.mean(), False),
    "a branch on the batch": (lambda x: x if x.sum() > 1e5 else x / 2, False),
    "other generators": (lambda x: x + random.random() + np.random.laplace() + torch.randperm(9)[0], False),
    "one state only": (lambda x: x.view(4, 9, 9)[None].cumsum(3), False),
}


@pytest.mark.parametrize("style", STEPS)
def test_a_trial_depends_on_its_rng_alone_and_leaves_the_global_generators_alone(style):
    def generators():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate(), np.random.rand

    before, (function, batches) = generators(), STEPS[style]
    model = opened(function, channels=4)
    assert model.alone != batches
    cells, engine = Patch(lively(9, 9, 4)[0].numpy()), engine_for(model)
    rollouts = [Rollout(World((9, 9), (4, 4), rng, fire_rate=model.fire_rate), cells, 0, 3) for rng in range(5)]
    together = [advance.state.cells.tolist() for advance in engine.advance(rollouts)]
    assert [engine.advance([rollout])[0].state.cells.tolist() for rollout in rollouts[::-1]] == together[::-1]
    assert generators() == before


def test_a_module_whose_result_depends_on_earlier_calls_is_refused():
    class Ageing(nn.Module):
        age = 0

        def forward(self, x):
            self.age += 1
            return x * (0.5 if self.age > 1000 else 0.9)

    with pytest.raises(InputError, match="nothing between calls"):
        opened(Ageing)


def test_a_published_three_dimensional_model(zoo):
    tensors = read_tensors(zoo / "families" / "caterpillar.safetensors")
    model = open_module(f"{zoo}/families/models.py:Voxels", tensors, Contract([(27, 6, 8)]))
    assert (model.channels, model.fire_rate, model.keyed) == (20, 0.5, True)
