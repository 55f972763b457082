"""Without a card, the kernel runs under Triton's interpreter and is compiled for one. Neither can show a data race."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest
import torch
from rules import random_rollout

from nca_props.engine.halving import within_memory
from nca_props.records.errors import InputError

needs_triton = pytest.mark.skipif(not find_spec("triton"), reason="needs triton")

EQUALS_PLAIN_STEP = """
from dataclasses import replace
import numpy as np, torch
from rules import *
from nca_props.engine.gpu.engine import TritonEngine
device = "cuda" if torch.cuda.is_available() else "cpu"
for rule in (random_rule(1, 16, 3, (128,)), random_rule(2, 21, 4, (20,), activation="leaky_relu", clamp=(-0.3, 0.4), alive_wraps=False)):
    batch = [
        random_rollout(rng, rule.channels, canvas, padding, rate, size, noise, steps)
        for rng, padding in enumerate(PADDINGS)
        for canvas, rate, size, noise, steps in [((9, 13), 0.5, 1.0, 0.0, 6), ((20, 17), 1.0, 0.5, 0.06, 3), ((1, 3), 0.3, 1.0, 0.2, 2)]
    ]
    batch.append(replace(batch[0], state=Patch(np.zeros((0, 0, rule.channels), np.float32))))
    batch.append(replace(batch[3], world=replace(batch[3].world, canvas=(9, 13)), state=Patch(np.ones((1, 1, rule.channels), np.float32), 0, 12)))
    advances = TritonEngine(rule, device).advance(batch)
    assert sum(advance.state.cells.any() for advance in advances) > 6
    for rollout, advance in zip(batch, advances):
        assert_equals_plain_step(rule, rollout, advance)
blown = replace(rule, layers=(rule.layers[0], Layer(rule.layers[1].weight, np.full(21, np.nan, np.float32))))
assert not TritonEngine(blown, device, fewest=1).advance(batch[1:2])[0].finite
"""

COMPILES = """
import triton
from triton.backends.compiler import GPUTarget
from nca_props.engine.gpu.engine import LAUNCH, kernel
constants = {"DEPTH": 16, "HIDDEN": 128, "FILTERS": 3, "CLAMPED": True, "TILE": LAUNCH["TILE"], "BLOCK": LAUNCH["BLOCK"]}
kinds = {"*i64": "plans costs", "*i32": "tables places", "*i8": "used hot warm before wound", "fp32": "slope threshold low high"}
types = {name: kind for kind, names in kinds.items() for name in names.split()} | dict.fromkeys(constants, "constexpr")
source = triton.compiler.ASTSource(kernel.advance, {name: types.get(name, "*fp32") for name in kernel.advance.arg_names}, constants)
compiled = triton.compile(source, GPUTarget("cuda", 90, 32), {key: LAUNCH[key] for key in ("num_warps", "num_stages")})
assert compiled.asm["cubin"] and compiled.metadata.shared <= 227 * 1024
"""


def run(code, **variables):
    """Triton chooses between compiling and interpreting when it is imported."""
    env = os.environ | variables | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", code], env=env, check=True)


@needs_triton
def test_a_batch_of_differing_conditions_equals_the_plain_step():
    run(EQUALS_PLAIN_STEP, TRITON_INTERPRET=str(int(not torch.cuda.is_available())))


@needs_triton
def test_the_kernel_compiles_for_an_h100(tmp_path):
    run(COMPILES, TRITON_INTERPRET="0", TRITON_CACHE_DIR=str(tmp_path))


def test_running_out_of_memory_shrinks_the_batch():
    def together(batch, room=3):
        if len(batch) > room:
            raise torch.OutOfMemoryError
        return [rollout.world.rng for rollout in batch]

    batch = [random_rollout(rng, 4, (2, 2)) for rng in range(11)]
    assert within_memory(together, batch) == list(range(11))
    with pytest.raises(InputError, match="One 2x2 canvas does not fit"):
        within_memory(lambda some: together(some, room=0), batch)
