import random

import authors
import numpy as np
import pytest
import torch
from authors import SNAIL, saved, weights
from torch import nn

from nca_props import Custom, InputError, OwnAxis, load
from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Probe, Rollout, World
from nca_props.model.subject import Subject
from nca_props.records.condition import Case, Condition
from nca_props.tasks.registry import start_runner

SETTLED = 'seed = "alpha+hidden"\ntarget_offset = [0, 0]\ncolour = "premultiplied"\nsteps = 72\ncanvas = 56\n'
"""Leaves nothing to grow while loading."""


def through(module, folder, content=None, card=SETTLED, **custom):
    return load(saved(folder, content or weights(), card), SNAIL, Custom(module, **custom), profile="quick")


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("authors:Plain", {"fire_rate": 0.5, "padding": "zeros", "alive": "both", "clamp": None}),
        (authors.Plain(fire_rate=0.65), {"fire_rate": 0.65}),
        (lambda: authors.Plain(), {"fire_rate": 0.5}),
        (authors.Torus, {"padding": "circular", "alive_wraps": True}),
        (authors.Deaf, {"alive": "after", "clamp": [-10, 10]}),
        (authors.Boxed, {"alive": "both"}),
        (authors.step, {"filters": ["identity", "sobel_x/8", "sobel_y/8"], "order": "interleaved"}),
    ],
)
def test_a_module_that_equals_a_built_in_rule_runs_on_the_fast_engine(tmp_path, module, expected):
    nca = through(module, tmp_path)
    assert nca.runner.engine_name == "numba"
    assert {key: nca.subject.card[key] for key in expected} == expected
    assert {nca.subject.origins[key] for key in expected} == {"inferred"}
    assert any("equals a built-in rule" in note for note in nca.subject.notes)
    assert nca.run().survived


def test_an_inverted_rate_and_swapped_sides_are_read_as_they_act(tmp_path):
    nca = through(authors.Inverted, tmp_path, weights(arranged=(0, 2, 1)))
    assert nca.subject.card["filters"] == ["identity", "sobel_y/8", "sobel_x/8"]
    assert nca.subject.card["fire_rate"] == 0.6
    assert any("inverted" in note for note in nca.subject.notes)
    assert nca.run().survived


def fired(nca, rate):
    world, cells = World((56, 56), (28, 28), 5, fire_rate=rate), np.full((56, 56, 16), 0.5, np.float32)
    (after,) = nca.runner.engine.advance([Rollout(world, Patch(cells), 0, 1, Probe(np.zeros((56, 56, 8), np.float32)))])
    return (after.state.on((56, 56)) != cells).any(2).mean()


def test_an_inverted_rate_is_corrected_in_code_that_is_run_as_it_is(tmp_path):
    nca = through(authors.InvertedLeak, tmp_path)
    assert nca.runner.engine_name == "module"
    assert [fired(nca, rate) for rate in (0, 0.2, 1)] == pytest.approx([0, 0.2, 1], abs=0.03)
    assert not nca.run(step_size=0.1).survived


def test_an_ignored_rate_is_not_applicable(tmp_path):
    nca = through(authors.DeafLeak, tmp_path)
    for axis, level in {"fire_rate": 0.2, "padding": "circular", "step_size": 0.5, "angle": 10}.items():
        with pytest.raises(InputError, match="your module"):
            nca.run({axis: level})
    with pytest.raises(InputError, match=r"card says fire_rate = 0.3, but your module fires 50%"):
        through(authors.DeafLeak, tmp_path, card=SETTLED + "fire_rate = 0.3")


def test_own_code_is_a_pure_function_of_the_rng_and_leaves_the_global_ones_alone(tmp_path):
    before = torch.get_rng_state(), np.random.get_state()[1].copy(), random.getstate()
    nca = through(authors.DeafLeak, tmp_path)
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


def test_translation_invariance_is_a_real_test_of_own_code(tmp_path):
    def shifted(module):
        nca = through(module, tmp_path)
        assert not next(claim for claim in nca.runner.claims() if claim.name == "translation").note
        return nca.run(coupled_shift=(3, 9), steps=32)

    assert shifted(authors.InvertedLeak).survived
    assert shifted(authors.Positional).failure == "position-dependent"


def test_masks_that_are_not_drawn_cell_by_cell_are_not_replaced(tmp_path):
    assert through(authors.RowMasks, tmp_path).runner.engine_name == "module"


def test_a_conditional_model_works_through_a_wrapper_and_not_without(tmp_path):
    content = weights() | {"goals.weight": torch.ones(2, 16)}
    with pytest.raises(InputError, match=r"goals\.weight.*such as a goal"):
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
        ("nowhere:Net", "No module named 'nowhere'"),
        ("authors:Nothing", "has no attribute 'Nothing'"),
        ("authors.py", "not of the form pkg.mod:Name"),
        ("authors:SNAIL", "is not an nn.Module"),
        (torch.nn.Linear, "without in_features, out_features"),
        (lambda: authors.Plain(channels=12), r"fc1.weight is \[128, 48, 1, 1\], and the module's is \[128, 36, 1, 1\]"),
        (authors.Conditional, "it has no goals.weight"),
        (authors.Counting, "two results for one state"),
        (lambda x, goal: x, "needs the argument goal"),
        (lambda x: x[:, :4], "must return the next state"),
        (lambda x: x, "changed no cell"),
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
