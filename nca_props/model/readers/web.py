"""The two JSON formats that the Growing Neural Cellular Automata notebook exports for the browser."""

import base64
import json
from typing import Any

import numpy as np

from nca_props.model.arrays import Tensors
from nca_props.model.readers.limits import refuse_oversized
from nca_props.records.errors import InputError

LARGEST_JSON = 16 << 20
"""Parsed, JSON can take thirty times its size."""


def read_json(data: bytes) -> Tensors:
    refuse_oversized(len(data), LARGEST_JSON, "a JSON checkpoint")
    content = json.loads(data)
    if isinstance(content, list) and all(isinstance(layer, dict) and "data_b64" in layer for layer in content):
        return _webgl(content)
    if isinstance(content, dict) and "node" in content.get("modelTopology", {}):
        return _graph(content["modelTopology"]["node"])
    raise InputError("is JSON, but neither Distill's WebGL layers nor a TF.js graph. Save the weights as .npz.")


def _webgl(layers: list[dict[str, Any]]) -> Tensors:
    tensors: Tensors = {}
    for index, layer in enumerate(layers):
        data, shape = base64.b64decode(layer["data_b64"]), (layer["in_ch"] + 1, layer["out_ch"])
        quantised = len(data) == shape[0] * shape[1]
        values = (np.frombuffer(data, np.uint8) / 255 - 0.5 if quantised else np.frombuffer(data, "<f4")).reshape(shape)
        weight = values[:-1].T * layer["weight_scale"]
        if index == 0:
            # The exporter writes blocks. Undo that, so that the weights are as they were trained.
            weight = weight.reshape(len(weight), -1, layers[-1]["out_ch"]).swapaxes(1, 2).reshape(weight.shape)
        tensors[f"{index}.weight"], tensors[f"{index}.bias"] = weight, values[-1] * layer["bias_scale"]
    return tensors


def _graph(nodes: list[dict[str, Any]]) -> Tensors:
    """The constants that feed convolutions and biases. The others are shapes and parts of the fixed filters."""
    by_name = {node["name"]: node for node in nodes}

    def constant(name: str) -> Any:
        for _ in nodes:
            if by_name[name]["op"] != "Identity":
                break
            name = by_name[name]["input"][0]
        tensor = by_name[name].get("attr", {}).get("value", {}).get("tensor", {})
        if tensor.get("dtype") != "DT_FLOAT" or "tensorContent" not in tensor:
            raise InputError(f"does not hold the values of {name}. Export the graph with its weights inside it.")
        shape = [int(side["size"]) for side in tensor["tensorShape"]["dim"]]
        return np.frombuffer(base64.b64decode(tensor["tensorContent"]), "<f4").reshape(shape)

    tensors: Tensors = {}
    for node in nodes:
        if node["op"] == "Conv2D":
            tensors[f"{node['name']}.weight"] = constant(node["input"][1]).transpose(3, 2, 0, 1)
        elif node["op"] == "BiasAdd":
            tensors[f"{node['input'][0]}.bias"] = constant(node["input"][1])
    return tensors
