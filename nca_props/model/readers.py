"""Checkpoint files to named arrays. Nothing is unpickled but plain tensors."""

import base64
import json
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from nca_props.model.arrays import Tensors
from nca_props.records.errors import InputError

LARGEST_CHECKPOINT = 256 << 20


def read_tensors(path: Path) -> Tensors:
    if path.stat().st_size > LARGEST_CHECKPOINT:
        raise InputError(f"{path} is over the limit of 256 MB for a checkpoint.")
    reader = {".safetensors": load_file, ".json": _distill}.get(path.suffix.lower(), _torch)
    try:
        return reader(path)
    except Exception as error:
        raise InputError(f"{path} is damaged, or is not a checkpoint: {error}") from None


def _torch(path: Path) -> Tensors:
    import torch

    return {name: value.float().numpy() for name, value in torch.load(path, "cpu", weights_only=True).items()}


def _distill(path: Path) -> Tensors:
    tensors: Tensors = {}
    for index, layer in enumerate(json.loads(path.read_bytes())):
        levels = np.frombuffer(base64.b64decode(layer["data_b64"]), np.uint8)
        values = levels.reshape(layer["in_ch"] + 1, layer["out_ch"]) / 255 - 0.5
        weight = values[:-1].T * layer["weight_scale"]
        if index == 0:
            # The exporter writes blocks. Undo that, so that the default convention reads the file.
            weight = weight.reshape(len(weight), 3, -1).swapaxes(1, 2).reshape(weight.shape)
        tensors[f"{index}.weight"], tensors[f"{index}.bias"] = weight, values[-1] * layer["bias_scale"]
    return tensors
