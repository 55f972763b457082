"""Checkpoint files to named arrays. A file's first bytes say what it is, whatever it is called."""

import re
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from nca_props.model.arrays import Tensors
from nca_props.model.readers.limits import refuse_oversized, require_finite
from nca_props.model.readers.web import read_json
from nca_props.records.errors import InputError

FORMATS = "torch (.pt, .pth, .ckpt), safetensors, .npz, Distill's WebGL JSON and TF.js graph JSON"


def read_tensors(path: Path) -> Tensors:
    """Nested names are joined with dots. Plain numbers, such as saved settings, are arrays of no dimensions."""
    try:
        refuse_oversized(path.stat().st_size)
        tensors = _reader(path)(path)
        if not any(array.ndim for array in tensors.values()):
            raise InputError("holds no weights.")
        # A list of losses may well hold a NaN or an infinity.
        require_finite({name: a for name, a in tensors.items() if a.ndim > 1 or name.endswith(("weight", "bias"))})
    except InputError as error:
        raise InputError(f"{path} {error}") from None
    except PermissionError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except Exception as error:
        # Each parser has exceptions of its own for a damaged file.
        cause = str(error).partition("\n")[0].partition(". ")[0][:120] or type(error).__name__
        raise InputError(f"{path} is damaged or cut short ({cause}). Save or download it again.") from None
    return tensors


def _reader(path: Path) -> Callable[[Path], Tensors]:
    with path.open("rb") as file:
        head = file.read(64)
    if not head:
        raise InputError("is empty. Save or download it again.")
    if head[4:9] == b"\0\0\0\0{":
        return _safetensors
    if head.startswith(b"PK"):
        with zipfile.ZipFile(path) as archive:
            refuse_oversized(sum(entry.file_size for entry in archive.infolist()))
            return _npz if all(name.endswith(".npy") for name in archive.namelist()) else _torch
    if head.startswith(b"\x80"):
        return _torch
    if head.removeprefix(b"\xef\xbb\xbf").lstrip()[:1] in (b"[", b"{"):
        return read_json
    if head.startswith(b"version https://git-lfs"):
        raise InputError("is a Git LFS pointer, not the weights. Fetch them with `git lfs pull`.")
    if head.startswith(b"\x89HDF"):
        raise InputError('is an HDF5 file. Convert it with numpy.savez("model.npz", *model.get_weights()).')
    raise InputError(f"is not a checkpoint in a known format. These are read: {FORMATS}.")


def _torch(path: Path) -> Tensors:
    from nca_props.model.readers.pickled import read_torch

    return read_torch(path)


def _npz(path: Path) -> Tensors:
    with np.load(path, allow_pickle=False) as archive:
        try:
            return {name: array for name, array in archive.items() if array.dtype.kind in "biuf"}
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
            raise InputError("holds pickled objects, which are never loaded. Save plain arrays in it.") from None


def _safetensors(path: Path) -> Tensors:
    from safetensors import deserialize

    def counting(name: str) -> list[str]:
        return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", name)]

    codes = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2", "I64": "<i8", "I32": "<i4", "I16": "<i2"}
    codes |= {"I8": "i1", "U8": "u1", "BOOL": "?"}
    tensors: Tensors = {}
    # The format forgets the order of the layers, so they are put in that of their numbers.
    for name, entry in sorted(deserialize(path.read_bytes()), key=lambda item: counting(item[0])):
        if entry["dtype"] not in codes:
            raise InputError(f"holds {name} as {entry['dtype']}. Save the weights as float32.")
        array = np.frombuffer(entry["data"], codes[entry["dtype"]]).reshape(entry["shape"])
        # numpy has no bfloat16, which is the upper half of a float32.
        tensors[name] = (array.astype(np.uint32) << 16).view(np.float32) if entry["dtype"] == "BF16" else array
    return tensors
