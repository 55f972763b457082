"""Checks of the Triton kernel, each run in a process of its own."""

from dataclasses import replace

import numpy as np
import torch
from gpu_shapes import fitting
from rules import PADDINGS, assert_equals_plain_step, random_rollout, random_rule

from nca_props.engine.gpu.engine import TILES, TritonEngine
from nca_props.engine.patch import Patch
from nca_props.model.rule import Layer

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# canvas, fire rate, step size, noise, steps
CONDITIONS = [((9, 13), 0.5, 1.0, 0.0, 6), ((20, 17), 1.0, 0.5, 0.06, 3), ((1, 3), 0.3, 1.0, 0.2, 2)]


def equals_plain_step():
    odd = random_rule(2, 21, 4, (20,), activation="leaky_relu", clamp=(-0.3, 0.4), alive_wraps=False)
    for rule, tile in ((random_rule(1, 16, 3, (128,)), TILES[0]), (odd, TILES[-1])):
        batch = [
            random_rollout(rng, rule.channels, canvas, padding, *rest)
            for rng, padding in enumerate(PADDINGS)
            for canvas, *rest in CONDITIONS
        ]
        cell = np.ones((1, 1, rule.channels), np.float32)
        batch += [replace(batch[0], state=Patch(cell[:0, :0])), replace(batch[3], state=Patch(cell, 0, 12), probe=None)]
        advances = TritonEngine(rule, DEVICE, tile).advance(batch)
        assert sum(advance.state.cells.any() for advance in advances) > 6
        for rollout, advance in zip(batch, advances, strict=True):
            assert_equals_plain_step(rule, rollout, advance)
    blown = replace(odd, layers=(odd.layers[0], Layer(odd.layers[1].weight, np.full(21, np.nan, np.float32))))
    assert not TritonEngine(blown, DEVICE).advance(batch[1:2])[0].finite


def compiles():
    """The standard model needs 68 KiB at the largest tile, and a T4 has 64."""
    tile, used = fitting((16, 128, 3), "sm_75")
    assert tile < TILES[0]
    assert used <= 64
