"""Checkpoint files to named arrays. A file's first bytes say what it is, whatever it is called."""

import io
import re
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from nca_props.model.arrays import Tensors
from nca_props.model.readers.limits import refuse_oversized, require_finite
from nca_props.model.readers.pickled import read_pickle, read_torch_archive, widened
from nca_props.model.readers.web import read_json
from nca_props.records.errors import InputError

FORMATS = "torch (.pt, .pth, .ckpt), safetensors, .npz, pickle, Distill's WebGL JSON and TF.js graph JSON"
FROM_KERAS = 'Load it with Keras, and convert it with numpy.savez("model.npz", *model.get_weights()).'
NOT_READ = {
    rb"\Z": "is empty. Save or download it again.",
    rb"version https://git-lfs": "is a Git LFS pointer, not the weights. Fetch them with `git lfs pull`.",
    rb"\x89HDF": f"is an HDF5 file. {FROM_KERAS}",
    rb"\x08[\x01-\x20][\x12\x1a\x22\x28\x3a]": "is an ONNX model. Save the state_dict() that it was exported from.",
    rb"\x1f\x8b|BZh|\xfd7zXZ|7z\xbc\xaf|.{257}ustar": "is compressed, or an archive. Unpack the checkpoint from it.",
    rb"\x93NUMPY": 'is one array. Save all the layers in one file, with numpy.savez("model.npz", *arrays).',
}
"""By how a file starts, what it is and the way out."""


def read_tensors(path: Path) -> Tensors:
    """Nested names are joined with dots. Plain numbers, such as saved settings, are arrays of no dimensions."""
    try:
        refuse_oversized(path.stat().st_size)
        tensors = _read(path.read_bytes())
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


def is_checkpoint(path: Path | zipfile.Path) -> bool:
    """Whether it starts as one does."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _reader(file.read(512)) is not None


def _reader(head: bytes) -> Callable[[bytes], Tensors] | None:
    starts = {
        rb".{4}\0{4}\{": _safetensors,
        rb"PK\x03\x04": _archive,
        rb"\x80[\x02-\x05]": read_pickle,
        rb'(\xef\xbb\xbf)?\s*(\[\s*[\[\]{]|\{\s*["}])': read_json,
    }
    return next((reader for start, reader in starts.items() if re.match(start, head, re.DOTALL)), None)


def _read(data: bytes) -> Tensors:
    if reader := _reader(data[:512]):
        return reader(data)
    named = (what for start, what in NOT_READ.items() if re.match(start, data, re.DOTALL))
    raise InputError(next(named, f"is not a checkpoint in a known format. These are read: {FORMATS}."))


def _archive(data: bytes, nested: bool = False) -> Tensors:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        refuse_oversized(sum(entry.file_size for entry in archive.infolist()))
        names = archive.namelist()
        if all(name.endswith(".npy") for name in names):
            return _npz(archive)
        if pickles := [name for name in names if re.fullmatch(r"[^/]*/data\.pkl", name)]:
            return read_torch_archive(archive, pickles[0])
        if "model.weights.h5" in names:
            raise InputError(f"is a Keras model. {FROM_KERAS}")
        held = [name for name in names if is_checkpoint(zipfile.Path(archive, name))]
        # Settings are often saved beside the weights.
        held = [name for name in held if not name.endswith(".json")] or held
        if nested or len(held) != 1:
            raise InputError(f"is a ZIP archive of {', '.join((held or names)[:4])}. Unpack it, and name a checkpoint.")
        data = archive.read(held[0])
    return _archive(data, True) if _reader(data[:512]) is _archive else _read(data)


def _npz(archive: zipfile.ZipFile) -> Tensors:
    tensors, pickled = Tensors(), False
    for name in archive.namelist():
        with archive.open(name) as file:
            try:
                tensors[name.removesuffix(".npy")] = np.lib.format.read_array(file, allow_pickle=False)
            except ValueError as error:
                if not (pickled := "allow_pickle" in str(error)):
                    raise
    tensors = {name: array for name, array in tensors.items() if array.dtype.kind in "biuf"}
    if pickled and not any(array.ndim > 1 for array in tensors.values()):
        raise InputError("holds pickled objects, which are never loaded. Save plain arrays in it.")
    return tensors


def _safetensors(data: bytes) -> Tensors:
    from safetensors import deserialize

    def counting(name: str) -> list[str]:
        return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", name)]

    codes = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2", "I64": "<i8", "I32": "<i4", "I16": "<i2"}
    codes |= {"I8": "i1", "U8": "u1", "BOOL": "?"}
    tensors: Tensors = {}
    # The format forgets the order of the layers, so they are put in that of their numbers.
    for name, entry in sorted(deserialize(data), key=lambda item: counting(item[0])):
        if entry["dtype"] not in codes:
            raise InputError(f"holds {name} as {entry['dtype']}. Save the weights as float32.")
        array = np.frombuffer(entry["data"], codes[entry["dtype"]]).reshape(entry["shape"])
        tensors[name] = widened(array) if entry["dtype"] == "BF16" else array
    return tensors
