"""A rule built from a checkpoint must compute what its author's layers do."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from authors import BANK, weights
from safetensors.torch import save_file
from torch import nn

from nca_props import InputError
from nca_props.model.convention import Convention, build_rule
from nca_props.model.network import find_network
from nca_props.model.readers import read_tensors
from nca_props.model.step import change, perceive

C = 8


def mlp(*widths):
    layers = [part for sizes in pairwise(widths) for part in (nn.Conv2d(*sizes, 1), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def conv(outputs, groups=1):
    return nn.Conv2d(C, outputs, 3, padding=1, groups=groups)


class Joined(nn.Module):
    """The state beside what each convolution makes of it."""

    def __init__(self, *convolutions):
        super().__init__()
        self.parts = nn.ModuleList(convolutions)

    def forward(self, x):
        return torch.cat([x, *(part(x) for part in self.parts)], 1)


class Shared(nn.Module):
    """One bank of filters for all channels."""

    def __init__(self):
        super().__init__()
        self.register_buffer("bank", BANK[:, None].clone())

    def forward(self, x):
        return nn.functional.conv2d(x.flatten(0, 1)[:, None], self.bank, padding=1).view(len(x), -1, *x.shape[2:])


@pytest.mark.parametrize(
    ("layers", "filters", "order"),
    [
        (lambda: [conv(3 * C, C), mlp(3 * C, 20, C)], ["stored"], "interleaved"),
        (lambda: [conv(2 * C, C), mlp(2 * C, *[16] * 11, C)], ["stored"], "blocks"),
        (lambda: [Shared(), mlp(3 * C, 32, 32, C)], ["stored"], "interleaved"),
        (lambda: [Joined(conv(2 * C, C)), mlp(3 * C, 20, C)], ["identity", "stored"], "blocks"),
        (lambda: [Joined(conv(C), conv(C)), mlp(3 * C, 20, C)], ["identity", "stored"], "blocks"),
        (lambda: [conv(30), mlp(30, 20, C)], ["stored"], "interleaved"),
        (lambda: [conv(30), nn.ReLU(), mlp(30, C)], ["first_layer"], "interleaved"),
        (lambda: [conv(32), nn.ReLU(), mlp(32, 16, C)], ["first_layer"], "interleaved"),
    ],
)
def test_stored_kernels_and_any_depth(tmp_path, layers, filters, order):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        theirs, state = nn.Sequential(*layers()), torch.randn(2, C, 7, 6)
    save_file(theirs.state_dict(), tmp_path / "model.safetensors")
    network = find_network(read_tensors(tmp_path / "model.safetensors"))
    rule = build_rule(network, Convention(filters=filters, order=order)).convert(torch.tensor)
    torch.testing.assert_close(
        change(rule, perceive(rule, state, "zeros").movedim(1, -1)).movedim(-1, 1), theirs(state)
    )
    assert not network.unused


def test_a_moving_average_is_told_from_the_model():
    one = {f"net.{key}": value.numpy() for key, value in weights().items()} | {"sense": BANK.numpy()}
    tensors = {f"{copy}.{key}": value * gain for copy, gain in (("model", 1), ("ema", 2)) for key, value in one.items()}
    first, second = find_network(tensors), find_network(tensors, "ema.")
    assert (first.prefix, first.twins, first.unused) == ("model.", ("ema.",), ())
    np.testing.assert_array_equal(2 * first.layers[1].weight, second.layers[1].weight)
    (ours,), (averaged,) = first.stored, second.stored
    np.testing.assert_array_equal(2 * ours.kernels, averaged.kernels)


def test_a_norm_is_not_taken_for_a_bias():
    tensors = {key: value.numpy() for key, value in weights().items()}
    network = find_network(tensors | {"norm.weight": np.ones(16), "norm.bias": np.ones(16)})
    assert not network.layers[1].bias.any()
    assert network.unused == ("norm.weight", "norm.bias")


def test_what_is_no_rule_is_refused():
    with pytest.raises(InputError, match=r"fc.weight \[10, 784\]\) form no per-cell network"):
        find_network({"fc.weight": np.ones((10, 784))})
    network = find_network({key: value.numpy() for key, value in weights().items()})
    with pytest.raises(InputError, match=r"takes 48 inputs, but .* give 32"):
        build_rule(network, Convention(filters=["identity", "laplacian"]))
    with pytest.raises(InputError, match="holds none"):
        build_rule(network, Convention(filters=["stored"]))
