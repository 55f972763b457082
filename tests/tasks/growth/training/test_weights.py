import numpy as np
import pytest
from safetensors.numpy import load, save

from nca_props.model.convention import Convention, build_rule
from nca_props.model.network import find_network
from nca_props.model.subject import BUNDLED
from nca_props.tasks.growth.training.weights import stored, trainable

MLP = {"a.weight": (24, 16), "a.bias": (24,), "b.weight": (8, 24), "b.bias": (8,)}


def test_the_bundled_snail_is_written_back_as_it_was_read():
    tensors = load((BUNDLED / "snail-regenerate.safetensors").read_bytes())
    written, _ = stored(trainable(build_rule(find_network(tensors), Convention()), "cpu"), Convention())
    assert written.keys() == tensors.keys()
    for name, array in tensors.items():
        np.testing.assert_array_equal(written[name], array)


@pytest.mark.parametrize(
    ("shapes", "convention"),
    [
        (MLP, Convention(filters=("identity", "laplacian"), order="blocks")),
        (MLP | {"see.weight": (8, 1, 3, 3)}, Convention(filters=("identity", "stored"), order="blocks")),
        (MLP | {"see.weight": (16, 8, 3, 3), "see.bias": (16,)}, Convention(filters=("first_layer",))),
    ],
)
def test_any_rule_is_read_back_the_same(shapes, convention):
    generator = np.random.default_rng(0)
    tensors = {name: generator.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
    rule = build_rule(find_network(tensors), convention)
    written, fields = stored(trainable(rule, "cpu"), convention)
    again = build_rule(
        find_network(load(save({n: np.ascontiguousarray(a) for n, a in written.items()}))), Convention(**fields)
    )
    np.testing.assert_array_equal(again.filters, rule.filters)
    for ours, theirs in zip(again.layers, rule.layers, strict=True):
        np.testing.assert_array_equal(ours.weight, theirs.weight)
        np.testing.assert_array_equal(ours.bias, theirs.bias)
