"""The CPU kernel against the torch interpreter, on programs that are not the built-in rule."""

import math
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import torch
from programs import Writer, around, random_program
from rules import random_rollout

from nca_props.engine.cpu import engine as kernel
from nca_props.engine.cpu.engine import program_engine
from nca_props.engine.dense import DenseEngine
from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Rollout, World
from nca_props.model.interpreter import FUNCTIONS, Interpreter
from nca_props.model.program import Fire, Function, Reduce

CANVASES = [(1, 5), (2, 2), (9, 17), (21, 30), (16, 66)]


def rollout_for(program, number):
    rollout = random_rollout(number, program.channels, CANVASES[number % 5], "circular", 0.6, 0.8, steps=3)
    return rollout if program.channels >= 4 else replace(rollout, probe=None)


def assert_equals_the_interpreter(number):
    program = random_program(number)
    for rollout in (rollout_for(program, number), rollout_for(program, number + 1)):
        ours, theirs = (e.advance([rollout])[0] for e in (program_engine(program), DenseEngine(Interpreter(program))))
        canvas = rollout.world.canvas
        assert ours.finite
        np.testing.assert_allclose(ours.state.on(canvas), theirs.state.on(canvas), atol=1e-4, rtol=1e-4)
        np.testing.assert_allclose(ours.sums, theirs.sums, atol=1e-2, rtol=1e-3)


@pytest.mark.parametrize("first", range(0, 120, 30))
def test_random_programs_equal_the_interpreter(first):
    for number in range(first, first + 30):
        assert_equals_the_interpreter(number)


def test_a_rollout_that_reaches_no_wall_is_the_same_to_the_bit_among_other_cells_on_another_canvas():
    compared = 0
    for number in range(60):
        program = random_program(number)
        engine, cells = program_engine(program), np.random.default_rng(number).random((3, 3, program.channels), "f")
        (first,) = engine.advance([Rollout(World((200, 200), (99, 99), 1), Patch(cells, 99, 99), 0, 2)])
        if first.reach:
            # The canvas is the box, with a copy of it above whose cells come first in every tile.
            top, bottom, left, right = first.reach
            box = Patch(cells, 99 - top, 99 - left).on((bottom - top, right - left))
            world = World((2 * len(box), right - left), (len(box) + 99 - top, 99 - left), 1)
            (second,) = engine.advance([Rollout(world, Patch(np.concatenate([box, box])), 0, 2)])
            wanted = first.state.on((200, 200))[top:bottom, left:right]
            np.testing.assert_array_equal(second.state.on(world.canvas)[len(box) :], wanted)
            compared += 1
    assert compared > 25


@pytest.mark.parametrize("function", get_args(Function))
def test_each_function_is_as_exact_as_float32(function):
    arity = 3 if function == "where" else 2 if function in get_args(Function)[15:] else 1
    random = np.random.default_rng(0)
    numbers = random.normal(size=(40, 100, 3)) * 10 ** random.uniform(-3, 1.5, (40, 100, 3))
    numbers[0], numbers[1] = random.integers(-6, 6, (100, 3)) / 2, random.choice([1e-40, -1e5, 3e6, math.nan], (100, 3))
    cells = torch.tensor(numbers, dtype=torch.float32)
    exact = (FUNCTIONS.get(function) or getattr(torch, function))(*cells.double().unbind(2)[:arity]).float().numpy()

    # A state must be finite. So 7 stands for a NaN on the way in and out, and infinities are clamped.
    w = Writer(3)
    operands = w.map("where", w.map("eq", w.state, 7.0), math.nan, w.state)
    result = w.clamp(w.map(function, *((tap,) for tap in operands[:arity])), -1e30, 1e30)
    engine = program_engine(w.program(w.map("where", w.map("eq", result, result), result, 7.0) * 3))
    (advance,) = engine.advance([Rollout(World((40, 100), (0, 0), 0), Patch(cells.nan_to_num(7).numpy()), 0, 1)])
    wanted = np.nan_to_num(exact.clip(-1e30, 1e30), nan=7)
    floor = 1e-6 if function == "gelu" else 1e-8 if function in ("sin", "cos") else 1e-35
    np.testing.assert_allclose(advance.state.on((40, 100))[..., 0], wanted, rtol=6e-7, atol=floor)


def growing(w, change, alive=None):
    def pooled(x):
        return w.map("lt", 0.1, w.add(Reduce("amax", around(x[:1], -math.inf), 1)))

    new, alive = w.map("add", w.state, w.map("mul", change, w.add(Fire()))), alive or pooled
    return w.program(w.map("mul", new, w.map("mul", alive(w.state), alive(new))))


def from_a_block(program, side=64, steps=1, fire_rate=1.0):
    world, block = World((side, side), (30, 30), 0, fire_rate=fire_rate), np.ones((8, 8, program.channels), np.float32)
    return program_engine(program).advance([Rollout(world, Patch(block, 30, 30), 0, steps)])[0]


@pytest.mark.parametrize("counted", [False, True])
def test_only_living_cells_that_fire_are_evaluated(counted):
    w = Writer(4)

    def counting(x):
        return w.map("lt", 0.0, w.add(Reduce("sum", around(w.map("lt", 0.1, x[:1]), 0.0), 1)))

    change = w.map("mul", w.map("silu", w.linear(around(w.state, 0.0, 2), 4)), 0.01)
    program = growing(w, change, counting if counted else None)
    assert from_a_block(program).cost == 10 * 10
    assert 30 < from_a_block(program, fire_rate=0.5).cost < 70


def test_empty_space_is_skipped_without_a_mask_only_if_it_stays_empty():
    for bias, cells in ((0, 10 * 10), (0.1, 64 * 64)):
        w = Writer(4)
        assert from_a_block(w.program(w.map("tanh", w.linear(around(w.state, 0.0), 4, bias=bias)))).cost == cells


@pytest.mark.parametrize("function", ["relu", "tanh", "sigmoid", "gelu"])
def test_a_nan_behind_a_mask_and_a_clamp_is_not_an_empty_canvas(function):
    w = Writer(4)
    change = w.map(function, w.linear(w.map("sqrt", w.map("sub", 0.5, w.state)), 4))
    assert not from_a_block(growing(w, w.clamp(change, -1.0, 1.0))).finite


def test_a_program_that_makes_a_nan_of_empty_space_is_declined():
    w = Writer(4)
    assert program_engine(growing(w, w.map("div", w.state, w.map("abs", w.state)))) is None


def test_a_long_rollout_returns_to_python_on_the_way_and_ends_the_same(monkeypatch):
    w, calls, run = Writer(1), [], kernel.advance
    program = w.program(w.map("add", w.state, 1.0))
    monkeypatch.setattr(kernel, "advance", lambda *arguments: calls.append(1) or run(*arguments))
    state = from_a_block(program, side=512, steps=12).state.cells
    assert len(calls) > 3
    assert sorted(np.unique(state)) == [12, 13]
