"""The sparse gradient against autograd through the plain step."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Probe, Rollout, World
from nca_props.model.rule import Layer, Rule
from nca_props.records.condition import Case, Condition
from nca_props.tasks.growth.training.gradients import backward, plain_backward, sparse_backward
from nca_props.tasks.growth.training.weights import parameters, trainable
from nca_props.tasks.registry import load_subject, start_runner


def random_rule(widths=(6, 20), filters=3, **convention):
    generator, channels = np.random.default_rng(0), widths[0]
    sizes = [filters * channels, *widths[1:], channels]
    layers = tuple(
        Layer(generator.normal(0, 0.5 / inputs**0.5, (outputs, inputs)), generator.normal(0, 0.02, outputs))
        for inputs, outputs in zip(sizes, sizes[1:], strict=False)  # noqa: RUF007
    )
    rule = Rule(generator.normal(0, 0.4, (filters, channels, 3, 3)), layers, **convention)
    return rule.convert(lambda array: array.astype(np.float32))


def rollouts_for(rule, canvas=(9, 11), **world):
    """Ragged patches in a corner, with values in dead cells too."""
    generator = np.random.default_rng(1)
    probe = Probe(generator.random((*canvas, 8), np.float32))
    cells = generator.normal(0, 0.6, (3, 5, 6, rule.channels)) * (generator.random((3, 5, 6, 1)) < 0.4)
    return [
        Rollout(
            World(canvas, (2, 3), rng, **world),
            Patch(cells[rng].astype(np.float32), 0, canvas[1] - 6),
            3 * rng,
            7,
            probe,
        )
        for rng in range(3)
    ]


def assert_same_gradients(rule, rollouts):
    sparse, plain = trainable(rule, "cpu"), trainable(rule, "cpu")
    for ours, theirs in zip(sparse_backward(sparse, rollouts), plain_backward(plain, rollouts), strict=True):
        canvas = rollouts[0].world.canvas
        assert ours.loss == pytest.approx(theirs.loss, rel=1e-4)
        np.testing.assert_allclose(ours.state.on(canvas), theirs.state.on(canvas), atol=1e-3)
    for ours, theirs in zip(parameters(sparse).values(), parameters(plain).values(), strict=True):
        assert (ours.grad - theirs.grad).norm() < 1e-4 * theirs.grad.norm()


@pytest.mark.parametrize("alive", ["both", "after", "before", "gate", "none"])
@pytest.mark.parametrize("padding", ["zeros", "circular", "reflect", "replicate"])
def test_every_alive_rule_under_every_padding(alive, padding):
    rule = random_rule(alive=alive)
    assert_same_gradients(rule, rollouts_for(rule, padding=padding))


@pytest.mark.parametrize(
    "convention",
    [
        {"activation": "leaky_relu"},
        {"clamp": (-0.5, 0.75)},
        {"widths": (20, 40, 17), "filters": 4},
        {"widths": (4,), "filters": 2},
        {"alive_wraps": False},
    ],
)
def test_other_conventions(convention):
    rule = random_rule(**convention)
    assert_same_gradients(rule, rollouts_for(rule, (7, 67), padding="circular", fire_rate=0.8, step_size=0.7))


@pytest.mark.parametrize("alive", ["both", "gate", "none"])
def test_a_last_layer_of_zeros_as_training_starts(alive):
    rule = random_rule(alive=alive)
    last = replace(rule.layers[1], weight=0 * rule.layers[1].weight, bias=0 * rule.layers[1].bias)
    sparse, plain = (trainable(replace(rule, layers=(rule.layers[0], last)), "cpu") for _ in range(2))
    sparse_backward(sparse, rollouts_for(rule))
    plain_backward(plain, rollouts_for(rule))
    torch.testing.assert_close(sparse.layers[1].weight.grad, plain.layers[1].weight.grad)


def test_the_snail_as_it_grows():
    task = start_runner(load_subject("snail-regenerate"))
    trial = task.trial(Case(Condition(canvas=(44, 44)), 0))
    assert_same_gradients(
        task.engine.rule, [Rollout(trial.world, trial.first_state(), 0, 64, Probe(trial.episode.truth.probe))]
    )


def test_threads_do_not_change_the_sum(monkeypatch):
    rule, sums = random_rule(), []
    for threads in (1, 3):
        monkeypatch.setattr(torch, "get_num_threads", lambda threads=threads: threads)
        tensors = trainable(rule, "cpu")
        sparse_backward(tensors, rollouts_for(rule))
        sums.append(tensors.layers[0].weight.grad)
    assert torch.equal(*sums)


def test_an_activation_that_the_kernel_lacks_matches_a_finite_difference():
    rule = random_rule(activation="tanh", alive="none")
    tensors = trainable(rule, "cpu")
    backward(tensors, rollouts_for(rule))

    def loss(by):
        moved = replace(rule, layers=(rule.layers[0], replace(rule.layers[1], bias=rule.layers[1].bias + by)))
        return np.mean([scored.loss for scored in backward(trainable(moved, "cpu"), rollouts_for(rule))])

    assert tensors.layers[1].bias.grad.sum().item() == pytest.approx((loss(1e-3) - loss(-1e-3)) / 2e-3, rel=0.01)


@pytest.mark.parametrize("method", [sparse_backward, plain_backward])
def test_a_blow_up_is_not_taken_for_death(method):
    rule = random_rule()
    rule = replace(rule, layers=tuple(replace(layer, weight=layer.weight * 1e15) for layer in rule.layers))
    assert not np.isfinite([scored.loss for scored in method(trainable(rule, "cpu"), rollouts_for(rule))]).any()
