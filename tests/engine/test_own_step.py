from dataclasses import replace

import numpy as np
import pytest
import torch
from rules import random_rollout

from nca_props.engine.own_step import OwnStep, own_engine
from nca_props.model.calling import Calling

STEPS = {
    "rand": (lambda x: x + x.roll(1, 3) * (torch.rand(len(x), 1, *x.shape[2:]) < 0.5), True),
    "two draws": (lambda x: x + torch.randn_like(x) * (torch.rand_like(x[:, :1]) > 0.5), True),
    "a norm over the batch": (lambda x: x - x.mean(), False),
    "another generator": (lambda x: x + torch.tensor(np.random.rand(*x.shape), dtype=x.dtype), False),
    "one state only": (lambda x: x.view(4, 9, 9)[None] * 0.9, False),
}


@pytest.mark.parametrize("style", STEPS)
def test_a_module_is_batched_only_if_that_leaves_each_trial_as_it_is_alone(style):
    function, batches = STEPS[style]
    sizes = []

    def module(x):
        sizes.append(len(x))
        return function(x)

    step = OwnStep(module, Calling(channels=4, fixed={"step_size": "it has none"}))
    rollouts = [replace(random_rollout(rng, 4, (9, 9), noise=0.1), start=0) for rng in range(5)]
    together = own_engine(step, batched=True).advance(rollouts)
    assert sizes[-1] == (5 if batches else 1)
    for rollout, advance in zip(rollouts, together, strict=True):
        (alone,) = own_engine(step).advance([rollout])
        np.testing.assert_array_equal(advance.state.on((9, 9)), alone.state.on((9, 9)))
