import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rules import assert_equals_plain_step, random_rollout, random_rule, rollouts, rules

from nca_props.engine.cpu.engine import SparseEngine
from nca_props.engine.dense import plain_engine
from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Probe, Rollout, World
from nca_props.model.rule import Layer, Rule


@settings(max_examples=250)
@given(rules(), st.data())
def test_the_kernel_equals_the_plain_step(rule, data):
    rollout = data.draw(rollouts(rule.channels))
    assert_equals_plain_step(rule, rollout, SparseEngine(rule).advance([rollout])[0])


@given(rules(), st.data())
def test_a_rollout_can_be_cut_anywhere(rule, data):
    engine, whole = SparseEngine(rule), data.draw(rollouts(rule.channels))
    (first,) = engine.advance([replace(whole, steps=2)])
    second, once = engine.advance([replace(whole, state=first.state, start=whole.start + 2, steps=3), whole])
    np.testing.assert_array_equal(second.state.on(whole.world.canvas), once.state.on(whole.world.canvas))


def test_rules_of_one_shape_keep_their_own_weights():
    identity = np.pad(np.ones((8, 1, 1), np.float32), ((0, 0), (1, 1), (1, 1)))
    for rng in range(4):
        rule, rollout = random_rule(rng, alive="after"), random_rollout(rng, 8, (9, 9))
        rule.filters[0], rule.filters[1, :, rng % 2] = identity * (1 + rng // 3), 0
        assert_equals_plain_step(rule, rollout, SparseEngine(rule).advance([rollout])[0])


def test_a_dead_cell_that_fires_saves_its_living_neighbour():
    # Each cell's alpha becomes the marker of its left neighbour. Only the living cell at column 2 holds one.
    filters = np.zeros((2, 5, 3, 3), np.float32)
    filters[0, :, 1, 1] = filters[1, :, 1, 0] = 1
    weight = np.zeros((5, 10), np.float32)
    weight[3, 3], weight[3, 9] = -1, 1
    rule = Rule(filters, (Layer(weight, np.zeros(5, np.float32)),))
    cells = np.zeros((1, 6, 5), np.float32)
    cells[0, 1, 3] = cells[0, 2, 4] = 1
    rollout = Rollout(World((1, 6), (0, 0), 0, fire_rate=1), Patch(cells), 0, 1, Probe(np.zeros((1, 6, 8), np.float32)))
    state = SparseEngine(rule).advance([rollout])[0].state.on((1, 6))
    assert np.argwhere(state).tolist() == [[0, 2, 4]]


@pytest.mark.parametrize("engine", [SparseEngine, plain_engine])
def test_a_blow_up_is_not_masked_into_an_empty_canvas(engine):
    rule = random_rule(1)
    rule = replace(rule, layers=(rule.layers[0], Layer(rule.layers[1].weight, np.full(8, np.nan, np.float32))))
    rollout = replace(random_rollout(0, 8, (9, 9), fire_rate=1), state=Patch(np.ones((1, 1, 8), np.float32), 4, 4))
    assert not engine(rule).advance([rollout])[0].finite


def test_the_kernel_equals_the_plain_step_on_narrow_vector_registers(tmp_path):
    narrow = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    code = """
from rules import *
from nca_props.engine.cpu import engine, simd
assert simd.LANES == 4
rule, rollout = random_rule(3, channels=21, hidden=(40, 24)), random_rollout(5, 21, (20, 70), "circular", noise=0.06)
assert_equals_plain_step(rule, rollout, engine.SparseEngine(rule).advance([rollout])[0])
"""
    subprocess.run(
        [sys.executable, "-c", code], env=os.environ | narrow | {"PYTHONPATH": os.pathsep.join(sys.path)}, check=True
    )
