"""Random rules and rollouts, for holding a kernel against the plain step."""

from itertools import pairwise
from typing import get_args

import numpy as np
from hypothesis import strategies as st

from nca_props.engine.dense import plain_engine
from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Probe, Rollout, World
from nca_props.model.rule import Activation, Layer, Rule

PADDINGS = ["zeros", "circular", "reflect", "replicate"]


def random_rule(rng, channels=8, filters=3, hidden=(20,), **convention):
    random = np.random.default_rng(rng)

    def normal(scale, *shape):
        return (scale * random.normal(size=shape)).astype(np.float32)

    sizes = [channels * filters, *hidden, channels]
    layers = [Layer(normal(0.7 / a**0.5, b, a), normal(0.08, b)) for a, b in pairwise(sizes)]
    return Rule(normal(0.3, filters, channels, 3, 3), tuple(layers), **convention)


def random_rollout(rng, channels, canvas, padding="zeros", fire_rate=0.5, step_size=1.0, noise=0.0, steps=5):
    """A few scattered cells, some just alive, with a hole in them and perhaps noise all over."""
    random = np.random.default_rng(rng)
    cells = random.normal(0.05, 0.2, (*canvas, channels)) * (
        random.random((*canvas, 1)) < random.choice([0.03, 0.3, 1])
    )
    top, left = random.integers(canvas)
    cells[:top], cells[:, left + 9 :] = 0, 0
    wound = random.random(canvas) < 0.3
    cells = cells * ~wound[..., None] + noise * random.normal(size=cells.shape)
    world = World(canvas, tuple(random.integers(canvas).tolist()), rng, padding, fire_rate, step_size)
    probe = Probe(random.random((*canvas, 8), np.float32), wound)
    return Rollout(world, Patch(cells.astype(np.float32)).trimmed(), int(random.integers(1000)), steps, probe)


@st.composite
def rules(draw):
    return random_rule(
        draw(st.integers(0, 10**6)),
        channels=draw(st.sampled_from([4, 7, 16, 21, 33])),
        filters=draw(st.integers(1, 4)),
        hidden=draw(st.lists(st.sampled_from([1, 5, 16, 40, 96]), max_size=3)),
        activation=draw(st.sampled_from(get_args(Activation))),
        alive=draw(st.sampled_from(["both", "both", "after", "before", "gate", "none"])),
        alive_wraps=draw(st.booleans()),
        clamp=draw(st.sampled_from([None, None, (-0.3, 0.4), (0.02, 0.4), (-0.3, 0.05)])),
    )


def rollouts(channels):
    return st.builds(
        random_rollout,
        st.integers(0, 10**6),
        st.just(channels),
        st.tuples(st.sampled_from([1, 2, 9, 20]), st.sampled_from([1, 3, 17, 64, 65, 130])),
        st.sampled_from(PADDINGS),
        st.sampled_from([0.2, 0.5, 1.0]),
        st.sampled_from([0.5, 1.0]),
        st.sampled_from([0.0, 0.0, 0.06]),
    )


def assert_equals_plain_step(rule, rollout, advance):
    (plain,) = plain_engine(rule).advance([rollout])
    canvas = rollout.world.canvas
    assert advance.finite
    np.testing.assert_allclose(advance.state.on(canvas), plain.state.on(canvas), atol=1e-4, rtol=1e-4)
    if rollout.probe:
        np.testing.assert_allclose(advance.sums, plain.sums, atol=1e-2, rtol=1e-4)
