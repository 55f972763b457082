import base64
import gzip
import json
import pickle
import resource
import subprocess
import sys
import zipfile
from argparse import Namespace
from pathlib import Path

import numpy as np
import pytest
import torch
from authors import Plain, saved, weights
from safetensors.torch import save_file

from nca_props import InputError
from nca_props.model.network import find_network
from nca_props.model.readers import read_tensors

FIRST, BIAS, SECOND = (tensor.squeeze().numpy() for tensor in weights().values())


def assert_is_the_snail(path, tolerance=0.0):
    network = find_network(read_tensors(path))
    found = [array for layer in network.layers for array in (layer.weight, layer.bias)]
    for array, expected in zip(found, (FIRST, BIAS, SECOND, np.zeros(16)), strict=True):
        np.testing.assert_allclose(array, expected, atol=tolerance)
    assert not network.unused
    assert not network.twins


def with_optimizer():
    model = Plain()
    model.load_state_dict(weights(), strict=False)
    optimizer = torch.optim.Adam(model.parameters(), lr=0)
    model(torch.rand(1, 16, 5, 5)).sum().backward()
    optimizer.step()
    beside = {"losses": [float("nan"), 0.1], "best": np.float64("inf"), "log": np.ones(7), "args": Namespace(lr=0.1)}
    return {"optimizer_states": [optimizer.state_dict()], "state_dict": model.state_dict(), **beside}


@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize(
    "content",
    [
        weights,
        with_optimizer,
        lambda: {"a": {"b": {f"module._orig_mod.{key}": value.squeeze() for key, value in weights().items()}}},
        lambda: [torch.nn.Parameter(value.double()) for value in weights().values()],
        lambda: dict(reversed(weights().items())),
    ],
)
def test_torch_files(tmp_path, content, legacy):
    torch.save(content(), tmp_path / "model.ckpt", _use_new_zipfile_serialization=not legacy)
    assert_is_the_snail(tmp_path / "model.ckpt")


@pytest.mark.parametrize("device", ["cuda:3", "mps"])
def test_tensors_saved_on_an_accelerator(tmp_path, monkeypatch, device):
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: device)
        torch.save(weights(), tmp_path / "model.pt")
    assert device.encode() in (tmp_path / "model.pt").read_bytes()
    assert_is_the_snail(tmp_path / "model.pt")


@pytest.mark.parametrize("save", [torch.save, save_file])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 0), (torch.float16, 1e-3), (torch.bfloat16, 1e-2)])
def test_any_precision_under_any_name(tmp_path, save, dtype, tolerance):
    save({key: value.to(dtype) for key, value in weights().items()}, tmp_path / "model.bin")
    assert_is_the_snail(tmp_path / "model.bin", tolerance)


@pytest.mark.parametrize(
    ("unnamed", "named"),
    [
        ([FIRST.T[None, None], BIAS, SECOND.T[None, None]], {}),
        ([], {"w1": FIRST.T, "w2": SECOND.T, "b1": BIAS, "note": np.array("text")}),
        ([], {"Dense_0/bias": BIAS, "Dense_0/kernel": FIRST.T, "Dense_1/kernel": SECOND.T}),
        ([], {"hidden_w": FIRST, "out_w": SECOND, "hidden_b": BIAS}),
    ],
)
def test_npz_in_either_orientation(tmp_path, unnamed, named):
    np.savez(tmp_path / "model.npz", *unnamed, **named)
    assert_is_the_snail(tmp_path / "model.npz")


def test_distill_json(tmp_path):
    def layer(weight, bias):
        levels = np.round((np.vstack([weight.T / 4, bias / 2]) + 0.5) * 255).astype(np.uint8)
        sizes = {"in_ch": weight.shape[1], "out_ch": len(weight), "weight_scale": 4, "bias_scale": 2}
        return {"data_b64": base64.b64encode(levels.tobytes()).decode(), **sizes}

    blocks = weights(blocks=True)["fc1.weight"].squeeze().numpy()
    (tmp_path / "model.json").write_text(json.dumps([layer(blocks, BIAS), layer(SECOND, np.zeros(16))]), "utf-8-sig")
    assert_is_the_snail(tmp_path / "model.json", 0.008)


def test_tfjs_graph(tmp_path):
    def constant(name, array):
        shape, content = {"dim": [{"size": str(side)} for side in array.shape]}, base64.b64encode(array.tobytes())
        tensor = {"dtype": "DT_FLOAT", "tensorShape": shape, "tensorContent": content.decode()}
        return {"name": name, "op": "Const", "attr": {"value": {"tensor": tensor}}}

    nodes = [
        constant("sobel", np.ones((3, 3), np.float32)),
        constant("a", FIRST.T[None, None]),
        {"name": "read", "op": "Identity", "input": ["a"]},
        {"name": "one", "op": "Conv2D", "input": ["x", "read"]},
        constant("b", BIAS),
        {"name": "sum", "op": "BiasAdd", "input": ["one", "b"]},
        constant("c", SECOND.T[None, None]),
        {"name": "two", "op": "Conv2D", "input": ["sum", "c"]},
    ]
    (tmp_path / "8000.json").write_text(json.dumps({"modelTopology": {"node": nodes}}))
    assert_is_the_snail(tmp_path / "8000.json")


def test_a_float32_webgl_export(tmp_path):
    def layer(weight, bias):
        data = base64.b64encode(np.vstack([weight.T, bias]).astype("<f4").tobytes()).decode()
        return {"data_b64": data, "in_ch": weight.shape[1], "out_ch": len(weight), "weight_scale": 1, "bias_scale": 1}

    blocks = weights(blocks=True)["fc1.weight"].squeeze().numpy()
    (tmp_path / "model.json").write_text(json.dumps([layer(blocks, BIAS), layer(SECOND, np.zeros(16))]))
    assert_is_the_snail(tmp_path / "model.json")


class Settings(dict):
    """As Lightning keeps hyperparameters."""


def from_lightning():
    state = {f"model.{key}": value for key, value in weights().items()}
    beside = {"version": torch.__version__, "root": Path("runs"), "device": torch.device("cpu"), "tags": {"a"}}
    settings = Settings(fire_rate=0.6, args=Namespace(step_size=0.5), dtype=torch.float32, act=torch.nn.ReLU)
    return {"state_dict": state, "hyper_parameters": settings, "classes": np.array(["snail", "slug"]), **beside}


def whole_module():
    model = Plain(fire_rate=0.6)
    model.load_state_dict(weights(), strict=False)
    model.trainer = Namespace(model=[model], optimizer=torch.optim.Adam(model.parameters()))
    return model


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@pytest.mark.parametrize("container", ["zip", "legacy", "pickle"])
@pytest.mark.parametrize("content", [from_lightning, whole_module])
def test_unknown_classes_beside_or_around_the_weights(tmp_path, content, container, protocol):
    path = tmp_path / "model.ckpt"
    if container == "pickle":
        path.write_bytes(pickle.dumps(content(), protocol))
    else:
        torch.save(content(), path, pickle_protocol=protocol, _use_new_zipfile_serialization=container == "zip")
    assert_is_the_snail(path)
    tensors = read_tensors(path)
    assert [array for name, array in tensors.items() if name.endswith("fire_rate")] == [0.6]
    if content is whole_module:
        assert set(tensors) == {*content().state_dict(), "fire_rate", "training"}


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_arrays_and_views_come_back_as_they_were_saved(tmp_path, protocol):
    base = torch.arange(60.0).view(3, 4, 5)
    content = {"view": base.permute(2, 0, 1)[1::2, 1:], "empty": base[:0], "one": base[1, 2, 3].bfloat16()}
    content |= {"long": base.long(), "flags": base > 7, "columns": np.asfortranarray(base.numpy())}
    content |= {code: np.arange(6).reshape(2, 3).astype(code) for code in ("l", "q", "i", ">f8", "e", "?")}
    torch.save(content | {"best": np.int64(-3)}, tmp_path / "a.pt", pickle_protocol=protocol)
    found = read_tensors(tmp_path / "a.pt")
    assert found.pop("best") == -3
    assert {name: array.tolist() for name, array in found.items()} == {n: a.tolist() for n, a in content.items()}


@pytest.mark.parametrize("kept", [0, 16])
def test_a_tensor_longer_than_its_storage_is_damage(tmp_path, kept):
    torch.save(weights(), tmp_path / "whole.pt")
    with zipfile.ZipFile(tmp_path / "whole.pt") as whole, zipfile.ZipFile(tmp_path / "cut.pt", "w") as cut:
        for name in whole.namelist():
            cut.writestr(name, whole.read(name)[: kept if name.endswith("data/0") else None])
    with pytest.raises(InputError, match="damaged"):
        read_tensors(tmp_path / "cut.pt")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_torchscript(tmp_path):
    model = whole_module()
    torch.jit.trace(torch.nn.Sequential(model.fc1, torch.nn.ReLU(), model.fc2), torch.zeros(1, 48, 1, 1)).save(
        tmp_path / "traced.pt"
    )
    assert_is_the_snail(tmp_path / "traced.pt")


def test_objects_beside_the_arrays_of_an_npz_are_passed_over(tmp_path):
    np.savez(tmp_path / "model.npz", FIRST, BIAS, SECOND, names=np.array(["a", None]))
    assert_is_the_snail(tmp_path / "model.npz")


def test_a_zip_is_read_if_it_holds_one_checkpoint(tmp_path):
    def zipped(files):
        with zipfile.ZipFile(tmp_path / "run.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return tmp_path / "run.zip"

    model = saved(tmp_path, weights()).read_bytes()
    assert_is_the_snail(zipped({"run/": "", "run/model.pt": model, "run/config.json": '{"a": 1}', "README": "Hi"}))
    with pytest.raises(InputError, match=r"ZIP archive of a\.pt, b\.pt\. Unpack"):
        read_tensors(zipped({"a.pt": model, "b.pt": model}))
    with pytest.raises(InputError, match=r"Keras model.*numpy\.savez"):
        read_tensors(zipped({"config.json": '{"a": 1}', "model.weights.h5": b"\x89HDF"}))


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize(
    "save",
    [
        lambda content, path: torch.save({"a": content}, path),
        lambda content, path: torch.save({"a": np.array([content])}, path),
        lambda content, path: path.write_bytes(pickle.dumps(content)),
        lambda content, path: np.savez(path, a=np.array([content])),
    ],
)
def test_no_code_is_run(tmp_path, save):
    save(Touch(tmp_path / "ran"), tmp_path / "model.npz")
    with pytest.raises(InputError, match=r"pickled objects|no weights"):
        read_tensors(tmp_path / "model.npz")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (b"<!DOCTYPE html>", "not a checkpoint in a known format"),
        (b"\x89HDF\r\n", "HDF5"),
        (b"\x08\x09\x12\x07pytorch\x1a\x052.1.0:", "ONNX model. Save the state_dict"),
        (gzip.compress(b"weights"), "compressed"),
        (b'{"a": 1}', "neither Distill's"),
        (b"[]", "holds no weights"),
        (b"[" * 100_000, "damaged"),
    ],
    ids=range(9),
)
def test_other_files_are_named_for_what_they_are(tmp_path, content, message):
    (tmp_path / "model.pt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_tensors(tmp_path / "model.pt")


@pytest.mark.parametrize("save", [torch.save, save_file, lambda content, path: np.savez(path, **content)])
def test_cut_files_and_nan_weights(tmp_path, save):
    path = tmp_path / "model.npz"
    save(weights() | {"fc1.bias": torch.full((128,), torch.nan)}, path)
    with pytest.raises(InputError, match=r"NaN or infinite values in fc1\.bias"):
        read_tensors(path)
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(InputError, match="damaged or cut short"):
        read_tensors(path)


def test_oversized_files_are_refused_under_a_memory_cap(tmp_path):
    with (tmp_path / "long.pt").open("wb") as file:
        file.truncate(8 << 30)
    with zipfile.ZipFile(tmp_path / "packed.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number in range(257):
            archive.writestr(f"{number}.npy", bytes(1 << 20))
    torch.save({"a": torch.zeros(1, dtype=torch.half).expand(100_000, 100_000)}, tmp_path / "repeated.pt")
    nested = [torch.zeros(1)]
    for _ in range(60):
        nested = [nested, nested]
    torch.save(nested, tmp_path / "nested.pt")
    script = """
import pathlib, sys
from nca_props.model.readers import InputError, read_tensors
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        read_tensors(path)
    except InputError as error:
        print(error)
"""
    refusals = subprocess.run(
        [sys.executable, "-c", script, tmp_path],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30)),
    )
    assert [" over " in line for line in refusals.stdout.splitlines()] == [True] * 4, refusals
