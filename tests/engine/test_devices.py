"""What a run does with a card, on stand-ins for one."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from rules import random_rollout, random_rule
from voxels import Pillar, Voxels

import nca_props
from nca_props.engine.dense import DenseEngine, plain_engine
from nca_props.engine.draws import KeyedDraws
from nca_props.engine.gpu.vetting import vetted
from nca_props.engine.keyed import draw_name, gaussians, key_for
from nca_props.engine.resident import Resident
from nca_props.engine.rollout import Frames

RULE = random_rule(1, alive="none")
CPU, FIRST = plain_engine(RULE), random_rollout(0, RULE.channels, (6, 6), noise=0.1)


@dataclass
class Stopwatch:
    now: float = 0.0


@dataclass
class Timed:
    """An engine whose batches take `fixed` seconds and `each` more for each rollout."""

    name: str
    watch: Stopwatch
    fixed: float = 0.0
    each: float = 1.0
    fault: object = None
    batch, channels, keyed, ran = 64, RULE.channels, True, 0

    def advance(self, rollouts):
        self.watch.now += self.fixed + self.each * len(rollouts)
        self.ran += len(rollouts)
        return list(map(self.fault or (lambda advance: advance), CPU.advance(rollouts)))


def chosen(*cards):
    watch = Stopwatch()
    engines = [Timed(name, watch, **traits) for name, traits in cards]
    return vetted(engines, Timed("numba", watch), FIRST, lambda: watch.now)


def too_large(advance):
    raise MemoryError


def off(advance):
    return replace(advance, state=advance.state.plus(np.full((6, 6, 1), 0.01, np.float32)))


FAST = {"each": 0.01}


def test_a_kernel_that_cannot_launch_gives_way_to_a_smaller_tile_in_silence():
    engine, notes = chosen(("triton", {"fault": too_large}), ("triton", FAST), ("torch", FAST))
    assert (engine.name, notes) == ("triton", [])


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (too_large, "could not start (MemoryError)"),
        (off, "differed from the CPU in 16 of 16 short rollouts"),
        (lambda advance: replace(advance, sums=advance.sums * 1.1), "differed from the CPU in 16 of 16 short rollouts"),
    ],
)
def test_a_kernel_that_fails_gives_way_to_torch_and_the_run_says_so(fault, said):
    engine, notes = chosen(("triton", {"fault": fault}), ("torch", FAST))
    assert (engine.name, notes) == ("torch", [f"On this card the triton engine {said}, so torch is used."])


@pytest.mark.parametrize(
    ("traits", "said"), [({"fault": off}, "differed"), ({"each": 2}, "slower"), ({"fixed": 500, "each": 0}, "slower")]
)
def test_a_card_that_is_wrong_or_slow_is_not_used(traits, said):
    engine, (note,) = chosen(("torch", traits))
    assert engine.name == "numba"
    assert said in note


def test_only_batches_that_pay_go_to_the_card():
    engine, _ = chosen(("torch", {"fixed": 9.5, "each": 0.05}))
    engine.card.ran = 0
    many = [replace(FIRST) for _ in range(12)]
    unlike = [replace(FIRST, world=replace(FIRST.world, fire_rate=rate / 20)) for rate in range(1, 9)]
    assert len(engine.advance(unlike + many)) == 20
    assert (engine.fewest, engine.card.ran) == (pytest.approx(10, abs=1), 12)


@pytest.mark.parametrize("probe", [FIRST.probe, Frames(0, 1), None])
def test_the_torch_path_never_waits_for_the_host_between_steps(probe):
    """Tensors on the meta device have no values, so any look at one raises."""
    batch = [replace(FIRST, probe=probe, world=replace(FIRST.world, rng=rng)) for rng in range(3)]
    states, seen, finite = plain_engine(RULE, "meta").steps(batch)
    assert (states.shape, len(seen), finite.device.type) == ((3, RULE.channels, 6, 6), 3, "meta")
    with pytest.raises((RuntimeError, NotImplementedError)):
        finite.tolist()


def test_draws_made_in_torch_are_those_of_the_kernels():
    host, device = (KeyedDraws([FIRST.world], name, step=7) for name in ("cpu", "cpu:0"))
    np.testing.assert_array_equal(device.fires()[0, 0], FIRST.world.fires(7))
    assert torch.equal(host.uniform(2, 3), device.uniform(2, 3))
    rows, columns = (along.ravel() for along in np.meshgrid(*FIRST.world.offsets, indexing="ij"))
    expected = gaussians(key_for(FIRST.world.rng, draw_name(1)), 7, rows, columns, 3)
    np.testing.assert_allclose(device.normal(1, 3)[0].flatten(1).T, expected, atol=1e-4)


def test_a_state_stays_on_its_device_through_wounds_noise_and_the_verdict(monkeypatch):
    def trial():
        nca = nca_props.load(Pillar(), task=Voxels(channels=6), card={"steps": 6, "recovery_steps": 3})
        return nca.measure(damage="slice", severity=0.4, noise=0.01, trials=3)

    on_the_host = trial()
    monkeypatch.setattr(DenseEngine, "kept", lambda self, state: Resident(state.clone()))
    monkeypatch.setattr(Resident, "cells", property(lambda self: pytest.fail("a state was fetched")))
    assert trial() == on_the_host


def test_a_device_may_be_given_as_torch_names_it():
    assert nca_props.load(device=torch.device("cpu")).run().survived
    with pytest.raises(nca_props.InputError, match="device = 0 is not known"):
        nca_props.load(device=0)
