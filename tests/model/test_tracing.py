"""A module's program against the module itself, which is the specification."""

import inspect
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import ways
from composed import WALLS, Composed
from strangers import STRANGERS
from torch import nn

from nca_props.engine.choice import engine_for, require_device
from nca_props.engine.dense import DenseEngine
from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Rollout, World
from nca_props.model.own import opening
from nca_props.model.own.opening import Contract, open_module
from nca_props.model.tracing import facts

CANVAS = 14, 17


def opened(code, **contract):
    return open_module(code, None, Contract([CANVAS], **contract))


@pytest.fixture
def small_canvases_only(monkeypatch):
    monkeypatch.setattr(opening, "LARGE", ())


def world_of(model, **changes):
    own = model.own
    return replace(World(CANVAS, (3, 2), 7, own.padding, own.fire_rate, own.step_size), **changes)


def stepped(engine, world, cells, start=0, steps=1):
    return engine.advance([Rollout(world, Patch(cells).trimmed(), start, steps)])[0].state.on(world.canvas)


def scattered(channels, rng=0):
    chance = np.random.default_rng(rng)
    return (0.4 * chance.normal(size=(*CANVAS, channels)) * (chance.random((*CANVAS, 1)) < 0.3)).astype(np.float32)


def assert_follows_its_module(model, world):
    """From a seed by a corner, through a wound and noise. Each step starts from the module's own last state."""
    ours, theirs, chance = engine_for(model), DenseEngine(model.step), np.random.default_rng(0)
    cells = np.zeros((*CANVAS, model.channels), np.float32)
    cells[0, 1, 3:] = cells[-2, -1, 3:] = 1
    for step in range(9):
        if step == 4:
            cells[:, :2] = 0
        if step == 7:
            cells = cells + 0.2 * chance.normal(size=cells.shape).astype(np.float32)
        got, cells = stepped(ours, world, cells, step), stepped(theirs, world, cells, step)
        np.testing.assert_allclose(got, cells, atol=1e-4 * max(1, abs(cells).max()))
    assert cells.any()


@pytest.mark.parametrize("number", range(20))
def test_a_module_composed_at_random_runs_on_the_kernel_as_it_does_itself(number, small_canvases_only):
    module = Composed(number)
    model = opened(module)
    assert (model.channels, model.fire_rate, model.keyed) == (module.channels, module.rate, True)
    assert engine_for(model).name == "numba"
    assert_follows_its_module(model, world_of(model))
    assert_follows_its_module(model, world_of(model, fire_rate=0.35))


@pytest.mark.parametrize("stranger", STRANGERS)
def test_architectures_from_the_literature_are_read(stranger, small_canvases_only):
    model = opened(stranger)
    assert engine_for(model).name == "numba"
    assert model.fire_rate == 0.5
    assert_follows_its_module(model, world_of(model))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
@pytest.mark.parametrize("code", [*STRANGERS, lambda: nn.Sequential(nn.Conv2d(4, 4, 3, 1, 1), nn.GroupNorm(2, 4))])
def test_a_batch_on_a_card_equals_each_trial_on_the_cpu(code, small_canvases_only):
    require_device("cuda")
    model = open_module(code, None, Contract([CANVAS]), device="cuda")
    worlds, cells = [world_of(model, rng=rng, fire_rate=0.6) for rng in range(3)], scattered(model.channels)
    advances = engine_for(model, "cuda").advance([Rollout(world, Patch(cells), 0, 1) for world in worlds])
    for world, advance in zip(worlds, advances, strict=True):
        np.testing.assert_allclose(advance.state.on(CANVAS), stepped(DenseEngine(model.step), world, cells), atol=1e-4)


class Adjustable(ways.Plain):
    """Has an attribute for everything that a program is rewritten for. The harness knows of none of them."""

    def __init__(self, wall="zeros", degrees=0.0, size=1.0):
        super().__init__()
        self.wall, self.size, turn = "constant" if wall == "zeros" else wall, size, np.radians(degrees)
        along = [np.cos(turn) * ways.SOBEL + np.sin(turn) * ways.SOBEL.T]
        along.append(np.cos(turn) * ways.SOBEL.T - np.sin(turn) * ways.SOBEL)
        self.filters = torch.stack([ways.FILTERS[0, 0], *along]).repeat(16, 1, 1)[:, None]

    def forward(self, x):
        def alive(x):
            return F.max_pool2d(F.pad(x[:, 3:4], [1] * 4, self.wall), 3, 1) > 0.1

        seen = F.conv2d(F.pad(x, [1] * 4, self.wall), self.filters, groups=16)
        new = (x + self.size * self.fc2(self.fc1(seen).relu()) * self.mask(x)).clamp(-0.5, 0.5)
        return new * (alive(x) & alive(new))


@pytest.mark.parametrize(
    ("written", "knobs", "rewritten"),
    [
        *(({}, {"padding": wall}, {"wall": wall}) for wall in WALLS[1:]),
        ({"wall": "circular"}, {"padding": "zeros"}, {}),
        ({}, {"angle": 30.0}, {"degrees": 30.0}),
        ({}, {"step_size": 0.3}, {"size": 0.3}),
    ],
)
def test_an_axis_does_what_the_author_would_have_written(written, knobs, rewritten, small_canvases_only):
    model, other = opened(lambda: Adjustable(**written)), opened(lambda: Adjustable(**rewritten))
    world, cells = world_of(model, **knobs), scattered(16)
    expected = stepped(DenseEngine(other.step), world, cells)
    np.testing.assert_allclose(stepped(engine_for(model), world, cells), expected, atol=1e-5)
    assert abs(stepped(DenseEngine(model.step), world, cells) - expected).max() > 0.01


def test_a_step_that_adds_no_change_is_scaled_as_a_whole(small_canvases_only):
    model, cells = opened(STRANGERS[0]), scattered(16)
    whole = stepped(DenseEngine(model.step), world_of(model), cells)
    half = stepped(engine_for(model), world_of(model, step_size=0.5), cells)
    np.testing.assert_allclose(half, (cells + whole) / 2 * (whole != 0), atol=1e-5)


def test_a_step_size_in_the_code_is_read(small_canvases_only):
    sizes = [facts.step_size(opened(code).program) for code in (lambda: Adjustable(size=0.25), ways.Plain, ways.Rolled)]
    assert sizes == [0.25, 1, 1]


class Faulty(ways.Plain):
    def __init__(self, fault):
        super().__init__()
        self.fault = fault

    def change(self, x):
        return self.fault(super().change(x))


def far_corner(dx):
    kept = torch.ones(dx.shape[2:])
    kept[300:, 300:] = 0
    return dx * kept


def radial(dx):
    rows, columns = torch.meshgrid(*map(torch.arange, dx.shape[2:]), indexing="ij")
    return dx * (rows * columns < 200_000)


FAULTS = {
    "all over the canvas": lambda dx: F.group_norm(dx, 4),
    "statistic of the whole canvas": lambda dx: F.batch_norm(dx, None, None, training=True),
    "may branch": lambda dx: dx * 2 if dx[0, 0, 3, 3].item() > 50 else dx,
    "from Python": lambda dx: torch.from_numpy(dx.numpy().clip(-9, 9)),
    "not the same in every cell": lambda dx: dx * torch.from_numpy(np.linspace(1, 1.001, dx.shape[-1])),
    "not one for each cell": lambda dx: F.dropout2d(dx, 0.01),
    "stride": lambda dx: dx + F.interpolate(F.avg_pool2d(dx, 2), dx.shape[2:]),
    "different neighbours": lambda dx: dx + dx.flip(3),
    "cumsum": lambda dx: dx.cumsum(3),
}


@pytest.mark.parametrize("reason", FAULTS)
def test_what_is_not_one_rule_for_every_cell_runs_as_it_is_and_its_line_is_named(reason):
    model = opened(Faulty(FAULTS[reason]))
    assert (engine_for(model).name, model.fire_rate) == ("module", 0.5)
    assert f"Line {inspect.getsourcelines(FAULTS[reason])[1]} of test_tracing.py" in model.notes[-1]
    assert reason in model.notes[-1]
    assert "times as long" in model.notes[-1]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (far_corner, "depends on a cell's position"),
        (radial, "depends on a cell's position"),
        (lambda dx: dx * torch.from_numpy(np.arange(dx.shape[2]) < 2000)[:, None], "2048x5 canvas"),
        (lambda dx: dx * (0.5 if dx.shape[3] > 1000 else 1), "5x2048 canvas"),
        (lambda dx: dx * (0.5 if dx[0, 0].numel() > 40_000 else 1), "256x256 canvas"),
        (lambda dx: dx * (1 + 1 / dx.shape[2]), "2048x5 canvas"),
    ],
)
def test_what_only_another_canvas_would_show_is_not_taken_for_one_rule(fault, reason):
    model = opened(Faulty(fault))
    assert not model.program
    assert reason in model.notes[-1]


def test_a_module_that_counts_its_calls_is_not_read():
    class Counting(ways.Plain):
        calls = 0

        def forward(self, x):
            self.calls += 1
            return super().forward(x)

    assert "changes its calls" in opened(Counting).notes[-1]


def test_a_level_of_an_argument_that_cannot_be_read_runs_as_it_is(small_canvases_only):
    class Centred(nn.Module):
        def forward(self, x, pull=0.0):
            return x - pull * x.mean() if pull > 0.5 else x * (1 - pull)

    model, cells = opened(Centred, axes={"pull": 0.0}, channels=4), scattered(4)
    engine = engine_for(model)
    for level, expected in ((0.25, cells * 0.75), (0.75, cells - 0.75 * cells.mean())):
        world = world_of(model, inputs=(("pull", level),))
        assert bool(model.program_for(world.knobs)) == (level < 0.5)
        np.testing.assert_allclose(stepped(engine, world, cells), expected, atol=1e-6)
