import csv
import random
import tomllib
from functools import cache
from operator import itemgetter
from pathlib import Path

import authors
import numpy as np
import pytest
import torch
import ways
from authors import SNAIL, saved, weights
from torch import nn

from nca_props import Custom, Harness, InputError, OwnAxis, load
from nca_props.harness.header import subject_of
from nca_props.model.subject import Subject
from nca_props.records.condition import Case, Condition
from nca_props.report.reading import read_counterexample
from nca_props.tasks.registry import start_runner

SETTLED = 'seed = "alpha+hidden"\ntarget_offset = [0, 0]\ncolour = "premultiplied"\nsteps = 72\ncanvas = 56\n'
"""Leaves nothing to grow while loading."""
GROWN = tuple((tomllib.loads(SETTLED) | {"steps": 128, "canvas": 64, "target_offset": (0, 0)}).items())
WAYS = Path(ways.__file__).parents[1] / "fixtures" / "ways"
EXPECTED = list(csv.DictReader((WAYS / "expected.csv").read_text().splitlines()))


@pytest.fixture(autouse=True)
def small_canvases_only(monkeypatch):
    monkeypatch.setattr("nca_props.model.own.opening.LARGE", ())


def through(module, folder, content=None, card=SETTLED, **custom):
    return load(saved(folder, content or weights(), card), SNAIL, Custom(module, **custom), profile="quick")


@pytest.mark.parametrize("way", EXPECTED, ids=itemgetter("class"))
def test_a_class_works_as_its_author_wrote_it(way):
    """The expected errors come from a plain loop of each class's own step."""
    readable = way["class"] not in ("Global", "Positional", "Branching")
    nca = as_written(way["class"], way["weights"], None if readable else GROWN)
    assert (nca.runner.engine_name == "numba") == readable
    assert nca.subject.card["fire_rate"] == (1 if way["class"] == "Weighted" else 0.5)
    assert np.median([nca.run(rng=rng).error for rng in range(5 if readable else 1)]) < 2 * float(way["median_error"])


@cache
def as_written(name, file="Plain.safetensors", card=GROWN):
    return load(WAYS / file, SNAIL, Custom(f"ways:{name}"), card=card and dict(card), profile="quick")


def test_faults_that_one_small_trace_would_miss_are_found():
    positional, branching, whole = (as_written(name) for name in ("Positional", "Branching", "Global"))
    assert positional.run(coupled_shift=(2, -5), steps=24).failure == "position-dependent"
    assert whole.run(coupled_shift=(2, -5), steps=24).survived
    assert branching.run(noise=0.02, steps=4).error > 0.9


def test_alpha_first_comes_back_in_the_modules_own_order():
    state = as_written("AlphaFirst", "AlphaFirst.safetensors", None).run().state
    assert state[0].sum() > 1.2 * max(state[1:4].sum((1, 2)))


def test_a_module_for_square_canvases_runs_on_others():
    assert as_written("NumpyMask", "Plain.safetensors", None).run(canvas=(60, 90)).survived


def test_a_counterexample_of_format_1_replays_through_its_module_at_the_true_rate():
    saved = read_counterexample(WAYS / "format-1-counterexample.json")
    assert saved.header.card["fire_rate"] == 1
    nca = Harness(subject_of(saved.header, WAYS / "Plain.safetensors"), Custom("ways:Global"))
    assert nca.runner.task.card.fire_rate == 0.5
    assert not nca.run(saved.counterexample.setting.settings, rng=saved.counterexample.rng).survived


def test_rgba_stays_first_beside_a_separate_life_channel(tmp_path):
    class Life(authors.Plain):
        def forward(self, x):
            new = x[:, :16] + self.change(x[:, :16]) * (torch.rand_like(x[:, :1]) < 0.5)
            new = torch.cat([new, new[:, 3:4]], 1)
            return new * (nn.functional.max_pool2d(x[:, 16:], 3, 1, 1) > 0.1)

    assert not through(Life, tmp_path).subject.card["calling"]["order"]


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("authors:Plain", {"fire_rate": 0.5, "padding": "zeros"}),
        (authors.Plain(fire_rate=0.65), {"fire_rate": 0.65}),
        (authors.Torus, {"padding": "circular", "step_size": 1}),
        (authors.Deaf, {"fire_rate": 0.5}),
        (authors.Boxed, {"fire_rate": 0.5}),
        (authors.step, {"fire_rate": 0.5}),
    ],
)
def test_facts_are_read_from_the_module(tmp_path, module, expected):
    nca = through(module, tmp_path)
    assert nca.runner.engine_name == "numba"
    assert {key: nca.subject.card[key] for key in expected} == expected
    assert {nca.subject.origins[key] for key in expected} == {"inferred"}
    assert nca.run().survived


def test_an_inverted_rate_and_swapped_sides_are_read_as_they_act(tmp_path):
    nca = through(authors.Inverted, tmp_path, weights(arranged=(0, 2, 1)))
    assert nca.subject.card["fire_rate"] == 0.6
    assert any("inverted" in note for note in nca.subject.notes)
    assert nca.run().survived


def test_the_true_rate_in_a_card_is_accepted_and_a_false_fact_is_not(tmp_path):
    assert through(ways.DropoutMask, tmp_path, card=SETTLED + "fire_rate = 0.5").run().survived
    for line in ("step_size = 0.5", 'padding = "circular"'):
        with pytest.raises(InputError, match=f"card says {line.split()[0]}"):
            through(authors.Plain, tmp_path, card=SETTLED + line)


def test_a_step_size_in_both_code_and_card_is_applied_once(tmp_path):
    class Halved(authors.Plain):
        def change(self, x):
            return 0.5 * super().change(x)

    doubled = weights() | {"fc2.weight": 2 * weights()["fc2.weight"]}
    nca, plain = through(Halved, tmp_path, doubled, SETTLED + "step_size = 0.5"), through(authors.Plain, tmp_path)
    assert nca.run(steps=24).error == pytest.approx(plain.run(steps=24).error, rel=1e-3)
    assert nca.run(steps=24, step_size=0.25).error == pytest.approx(plain.run(steps=24, step_size=0.5).error, rel=1e-3)


def test_what_code_that_runs_as_it_is_cannot_vary_is_not_applicable():
    for axis, level in {"padding": "circular", "step_size": 0.5, "angle": 10}.items():
        with pytest.raises(InputError, match="your module"):
            as_written("Global").run({axis: level})


def test_a_live_module_is_tested_with_its_own_weights():
    module = authors.Plain()
    assert not load(module, SNAIL, card=dict(GROWN)).run().survived
    module.load_state_dict(weights(), strict=False)
    assert load(module, SNAIL, card=dict(GROWN)).run().survived


def test_own_code_is_a_pure_function_of_the_rng_and_leaves_the_global_ones_alone(tmp_path):
    before = torch.get_rng_state(), np.random.get_state()[1].copy(), random.getstate()
    nca = through(authors.RowMasks, tmp_path)
    cases = [Case(Condition(steps=12), rng) for rng in range(3)]
    together = [outcome.error for outcome in nca.runner.evaluate(cases)]
    worker = start_runner(Subject.from_bytes(nca.subject.to_bytes()), nca.custom)
    worker.evaluate([Case(Condition(steps=5), 1)])
    assert [worker.evaluate([case])[0].error for case in reversed(cases)] == together[::-1]
    assert len(set(together)) == 3
    assert torch.equal(before[0], torch.get_rng_state())
    assert (before[1] == np.random.get_state()[1]).all()
    assert before[2] == random.getstate()
    with pytest.raises(InputError, match="--module"):
        start_runner(nca.subject)


def test_masks_that_are_not_drawn_cell_by_cell_are_not_taken_for_dependence_on_position(tmp_path):
    nca = through(authors.RowMasks, tmp_path)
    assert nca.runner.engine_name == "module"
    assert nca.run(coupled_shift=(3, 9), steps=12).survived


def test_a_conditional_model_works_through_a_wrapper_and_not_without(tmp_path):
    content = weights() | {"goals.weight": torch.ones(2, 16)}
    with pytest.raises(InputError, match="such as a goal"):
        load(saved(tmp_path, content))
    with pytest.raises(InputError, match="takes no state that was tried"):
        through(authors.Conditional, tmp_path, content)
    assert through(authors.FirstGoal, tmp_path, content).run().survived
    assert not through(authors.FirstGoal, tmp_path, content | {"goals.weight": torch.zeros(2, 16)}).run().survived


def test_own_code_needs_no_card(tmp_path):
    nca = through(authors.OneCanvas, tmp_path, card=None)
    assert (nca.subject.card["canvas"], nca.subject.card["steps"]) == ([56, 56], 128)
    assert "canvases" in nca.space.fixed_because(["canvas"])
    assert nca.run().survived


def test_an_own_axis_reaches_the_module_as_an_argument(tmp_path):
    axes = [OwnAxis("damping", 0.0, (0.0, 0.5))]
    nca = through(authors.Damped, tmp_path, axes=axes)
    assert nca.run().survived
    assert not nca.run(damping=0.3).survived
    with pytest.raises(InputError, match="damping"):
        through(authors.Plain, tmp_path, axes=axes)
    with pytest.raises(InputError, match="Give the module"):
        through(None, tmp_path, axes=axes)


def test_weights_are_found_under_any_prefix_and_the_instance_is_left_alone(tmp_path):
    instance = authors.Plain()
    before = instance.fc1.weight.clone()
    content = {"epoch": 3, "state_dict": {f"module.net.{key}": value for key, value in weights().items()}}
    assert through(instance, tmp_path, content).run().survived
    assert torch.equal(instance.fc1.weight, before)


@pytest.mark.parametrize(
    ("module", "message"),
    [
        ("authors:Nothing", "has no attribute 'Nothing'"),
        ("authors:SNAIL", "is not an nn.Module"),
        (torch.nn.Linear, "without in_features, out_features"),
        ("authors:Plain(channels=12)", r"fc1.weight is \[128, 48, 1, 1\], and the module's is \[128, 36, 1, 1\]"),
        (authors.Conditional, "it has no goals.weight"),
        (authors.Counting, "two results for one state"),
        (lambda x, goal: x, "needs the argument goal"),
        (lambda x: x[:, 1:], "must return the next state"),
    ],
)
def test_a_module_that_cannot_be_used_is_refused_by_cause(tmp_path, module, message):
    with pytest.raises(InputError, match=message):
        through(module, tmp_path)


@pytest.mark.parametrize("line", ['module = "authors:Plain"', "calling = {channels = 16}"])
def test_a_card_cannot_name_code(tmp_path, line):
    with pytest.raises(InputError, match="is not a card key"):
        through(None, tmp_path, card=line)


class GoalLizard(nn.Module):
    """Written from the description of shyam-goal-lizard: an encoded goal is added to living cells' perception."""

    def __init__(self):
        super().__init__()
        self.perception_net = nn.Conv2d(21, 63, 3, padding=1, groups=21, bias=False)
        layers = nn.Conv2d(63, 64, 1), nn.ReLU(), nn.Conv2d(64, 64, 1), nn.ReLU(), nn.Conv2d(64, 21, 1, bias=False)
        self.update_net = nn.ModuleDict({"out": nn.Sequential(*layers)})
        encoder = nn.Sequential(nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 16, bias=False))
        self.encoder = nn.ModuleDict({"embedding": nn.Embedding(10, 32), "encoder": encoder})

    def forward(self, x):
        def alive(x):
            return nn.functional.max_pool2d(x[:, 3:4], 3, 1, 1) > 0.1

        goal = nn.functional.pad(self.encoder.encoder(self.encoder.embedding.weight[0]), (5, 0))[:, None, None]
        new = x + self.update_net.out(self.perception_net(x + goal * alive(x))) * (torch.rand_like(x[:, :1]) < 0.5)
        return (new * (alive(x) & alive(new))).clamp(-10, 10)


def test_a_published_conditional_model(zoo):
    nca = load(zoo / "wild" / "shyam-goal-lizard" / "100k_linear_encoder.pt", custom=Custom(GoalLizard))
    red, green, blue, _ = nca.subject.target.sum((0, 1))
    assert green > 1.3 * max(red, blue)
    assert nca.run(canvas=64).survived
