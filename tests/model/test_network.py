"""A rule built from a checkpoint must compute what its author's layers do."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from authors import BANK, saved, weights
from safetensors.torch import save_file
from torch import nn
from torch.nn.utils import parametrizations, parametrize, prune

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
    assert (first.prefix, first.twins, first.unused) == ("model.", ("ema.",), {})
    np.testing.assert_array_equal(2 * first.layers[1].weight, second.layers[1].weight)
    (ours,), (averaged,) = first.stored, second.stored
    np.testing.assert_array_equal(2 * ours.kernels, averaged.kernels)


def under(**networks):
    return {f"{name}.{key}": value.numpy() for name, each in networks.items() for key, value in each.items()}


@pytest.mark.parametrize("prefix", ["model", "model."])
def test_a_whole_name_is_not_taken_for_the_start_of_another(prefix):
    network = find_network(under(model_ema={key: 2 * each for key, each in weights().items()}, model=weights()), prefix)
    np.testing.assert_array_equal(network.layers[1].weight, weights()["fc2.weight"].squeeze())


def test_two_unlike_networks_are_offered_by_their_own_names():
    tensors = under(best=weights(), last={key: each.roll(1, 0) for key, each in weights().items()})
    with pytest.raises(InputError, match=r'2 unlike networks.*weights = "best\." or weights = "last\."'):
        find_network(tensors)
    assert not find_network(tensors, "last.").unused


def test_a_norm_is_not_taken_for_a_bias():
    tensors = {key: value.numpy() for key, value in weights().items()}
    network = find_network(tensors | {"norm.weight": np.ones(16), "norm.bias": np.ones(16)})
    assert not network.layers[1].bias.any()
    assert list(network.unused) == ["norm.weight", "norm.bias"]


def test_what_is_no_rule_is_refused():
    with pytest.raises(InputError, match=r"fc.weight \[10, 784\]\) form no per-cell network"):
        find_network({"fc.weight": np.ones((10, 784))})
    network = find_network({key: value.numpy() for key, value in weights().items()})
    with pytest.raises(InputError, match=r"takes 48 inputs, but .* give 32"):
        build_rule(network, Convention(filters=["identity", "laplacian"]))
    with pytest.raises(InputError, match="holds none"):
        build_rule(network, Convention(filters=["stored"]))


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize(
    "wrap",
    [
        nn.utils.weight_norm,
        lambda layer: nn.utils.weight_norm(layer, dim=None),
        parametrizations.weight_norm,
        lambda layer: parametrizations.weight_norm(layer, dim=1),
        nn.utils.spectral_norm,
        parametrizations.spectral_norm,
        lambda layer: prune.l1_unstructured(prune.l1_unstructured(layer, "weight", 0.3), "bias", 0.5),
    ],
)
def test_weights_saved_in_parts_are_put_together(tmp_path, wrap, whole):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        theirs, state = nn.Sequential(wrap(conv(3 * C, C)), mlp(3 * C, 20, C)).eval(), torch.randn(2, C, 7, 6)
        for layer in theirs[1][::2]:
            wrap(layer).eval()
        for parameter in theirs.parameters():
            parameter.data *= 1 + torch.rand_like(parameter)
    # torch cannot pickle a parametrized module.
    content = theirs if whole and not parametrize.is_parametrized(theirs[0]) else theirs.state_dict()
    network = find_network(read_tensors(saved(tmp_path, content)))
    rule = build_rule(network, Convention(filters=["stored"])).convert(torch.tensor)
    ours = change(rule, perceive(rule, state, "zeros").movedim(1, -1)).movedim(-1, 1)
    torch.testing.assert_close(ours, theirs(state), rtol=1e-4, atol=1e-4)


def beside_the_snail(shapes, prefix=""):
    random = np.random.default_rng(0)
    others = {name: random.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
    return {prefix + key: value.numpy() for key, value in weights().items()} | others


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ({"gate.weight": (16, 48, 1, 1), "gate.bias": (16,)}, "a gate"),
        ({"second.0.weight": (128, 48, 1, 1), "second.2.weight": (16, 128, 1, 1)}, "another layer"),
        ({"gain": ()}, "a gate or a gain"),
        ({"mix": (1, 16, 1, 1)}, "another layer"),
        ({"norm.weight": (48,), "norm.bias": (48,)}, "have a norm, which"),
        ({"net.1.weight": (128,), "net.1.bias": (128,)}, "have a norm, which"),
        ({"see.weight": (48, 1, 5, 5)}, "5x5 kernels"),
        ({"goals.weight": (2, 16)}, "such as a goal"),
        ({"pos_embedding": (1, 2, 64, 64)}, "a position"),
        ({"look.0.weight": (32, 3, 4, 4), "look.2.weight": (16, 32, 4, 4)}, "another layer"),
        ({"see.weight": (48, 1, 3, 3)}, "learned 3x3 kernels"),
    ],
)
def test_a_learned_part_of_the_step_is_never_left_out(shapes, cause):
    with pytest.raises(InputError, match=f"^Run its own code with --module.*{cause}"):
        build_rule(find_network(beside_the_snail(shapes)), Convention())


def test_an_unknown_parametrization_is_in_the_code():
    tensors = beside_the_snail({})
    tensors["fc2.parametrizations.weight.original"] = tensors.pop("fc2.weight")
    with pytest.raises(InputError, match=r"^Run its own code with --module.*its code computes"):
        build_rule(find_network(tensors), Convention())


@pytest.mark.parametrize("prefix", ["", "nca."])
@pytest.mark.parametrize(
    "shapes",
    [
        {"discriminator.0.weight": (512, 1024), "discriminator.2.weight": (128, 512), "discriminator.2.bias": (128,)},
        {"D.0.weight": (16, 4, 3, 3), "D.0.bias": (16,), "D.2.weight": (1, 16, 3, 3)},
        {"features.0.weight": (64, 3, 3, 3), "features.2.weight": (128, 64, 3, 3)},
        {"styleLoss.net.0.weight": (64, 16, 3, 3)},
        {"model_ema.fc1weight": (128, 48, 1, 1), "model_ema.fc1bias": (128,), "model_ema.fc2weight": (16, 128, 1, 1)},
        {"opt.m.fc1.weight": (128, 48, 1, 1), "opt.m.fc2.weight": (16, 128, 1, 1)},
        {"pool": (7, 16, 9, 9), "seed": (16,), "losses": (128,), "best_psnr": (), "target": (4, 3, 3)},
    ],
)
def test_what_only_training_used_is_no_part_of_the_step(shapes, prefix):
    network = find_network(beside_the_snail(shapes, prefix) | {"config.alpha": np.asarray(0.1)})
    assert not network.stored
    np.testing.assert_array_equal(build_rule(network, Convention()).layers[1].weight, weights()["fc2.weight"].squeeze())
