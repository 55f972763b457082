"""The arrays and numbers in a file from torch.save, torch.jit.save or pickle, under the names of a state_dict()."""

import io
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from nca_props.model.arrays import Tensors
from nca_props.model.readers.limits import refuse_oversized
from nca_props.model.readers.stubs import Stub, parse_pickle
from nca_props.records.errors import InputError

MOST_ENTRIES = 100_000
"""A pickle can name one container many times over, so a small file can unfold without end."""
LONGEST_NAME = 500
TORCH_MAGIC = 0x1950A86A20F9469CFC6C
STORAGE_TYPES = {
    "Double": "<f8", "Float": "<f4", "Half": "<f2", "BFloat16": "<u2", "Long": "<i8", "Int": "<i4", "Short": "<i2",
    "Char": "i1", "Byte": "u1", "Bool": "?",
}  # fmt: skip
MODULE_PARTS = ("_modules", "_parameters", "_buffers")


def read_torch_archive(archive: zipfile.ZipFile, pickle_name: str) -> Tensors:
    storages: list[Stub] = []
    content = parse_pickle(io.BytesIO(archive.read(pickle_name)), storages)
    folder = pickle_name.removesuffix(".pkl")
    data = {key: archive.read(f"{folder}/{key}") for key in {storage.arguments for storage in storages}}
    for storage in storages:
        storage.state = data[storage.arguments]
    return _tensors(content)


def read_pickle(data: bytes) -> Tensors:
    return _tensors(_with_storages(data))


def widened(array: Any) -> Any:
    """bfloat16, which numpy lacks, is the upper half of a float32."""
    return np.asarray(array.astype(np.uint32) << 16).view(np.float32)


def _with_storages(data: bytes) -> Any:
    """A plain pickle, or torch's older container: three headers, the content, its storages' keys, and their bytes."""
    stream, storages = io.BytesIO(data), list[Stub]()
    if (content := parse_pickle(stream, storages)) != TORCH_MAGIC:
        return content
    *_, content, keys = (parse_pickle(stream, storages) for _ in range(4))
    sizes, found = {storage.arguments: _dtype(storage).itemsize for storage in storages}, {}
    for key in keys:
        found[key] = stream.read(int.from_bytes(stream.read(8), "little") * sizes[key])
    for storage in storages:
        storage.state = found[storage.arguments]
    return content


def _tensors(content: Any) -> Tensors:
    tensors, size = Tensors(), 0
    for count, (name, value) in enumerate(islice(_entries(content, "", set()), MOST_ENTRIES + 1)):
        if count == MOST_ENTRIES:
            raise InputError(f"has over {MOST_ENTRIES:,} entries. Save the model's weights alone.")
        if (array := _array(value)) is not None and array.dtype.kind in "biuf":
            # A tensor can be a small storage, repeated.
            refuse_oversized(size := size + array.nbytes)
            if isinstance(value, Stub) and value.name.startswith("torch.") and array.dtype.char in "Hefd":
                array = widened(array) if array.dtype == np.uint16 else array.astype(np.float32, copy=False)
            tensors[name] = np.array(array, order="C")
    return tensors


def _entries(value: Any, name: str, visited: set[Stub]) -> Iterator[tuple[str, Any]]:
    yield name, value
    parts: list[tuple[Any, Any]]
    if isinstance(value, list):
        # A list of plain numbers is a history, not weights.
        parts = [(index, item) for index, item in enumerate(value) if not _is_number(item)]
    elif isinstance(value, Stub) and value not in visited and not value.name.startswith(("numpy.", "torch._")):
        # Objects often refer back to their owners.
        visited.update([value] if value.state and not value.items else [])
        attributes = value.state.items if isinstance(value.state, Stub) else [("", value.state)]
        # The sizes that torch's layers keep are no settings of the user's.
        attributes = [pair for pair in attributes if not (value.name.startswith("torch.") and _is_number(pair[1]))]
        parts = [*value.items, *attributes, *[("", value.arguments)] * bool(value.arguments)]
    else:
        return
    # An optimizer's moments have the shapes of the weights, and must not be taken for them.
    if all(key != "param_groups" for key, _ in parts):
        for key, item in parts:
            word = str(key)[:LONGEST_NAME] if isinstance(key, str | int | float) and key not in MODULE_PARTS else ""
            yield from _entries(item, ".".join(filter(None, (name, word)))[-LONGEST_NAME:], visited)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) or (isinstance(value, Stub) and value.name.endswith("multiarray.scalar"))


def _array(value: Any) -> Any:
    """A view of what numpy or torch would rebuild."""
    if not isinstance(value, Stub):
        return np.asarray(value) if isinstance(value, int | float) else None
    match value.name.partition(".")[0], value.name.rpartition(".")[2], value.arguments, value.state:
        case "torch", "_rebuild_tensor" | "_rebuild_tensor_v2", [storage, offset, shape, strides, *_], _:
            if storage.name == "torch.storage._load_from_bytes":
                storage = _with_storages(_bytes(storage.arguments[0]))
            return _strided(np.frombuffer(storage.state, _dtype(storage)), offset, shape, strides)
        case "torch", kind, [inner, *_], _ if kind.startswith(("_rebuild_parameter", "_rebuild_device_tensor")):
            return _array(inner)
        case "torch", "_rebuild_from_type_v2", [Stub(name), _, arguments, _], _:
            return _array(Stub(name, arguments))
        case "torch", kind, _, _ if kind.startswith("_rebuild"):
            raise InputError("holds a sparse, quantised or 8-bit tensor. Save the weights as dense float32.")
        case "numpy", "scalar", [dtype, data], _:
            return _numpy(data, dtype, [], False)
        case ("numpy", "_frombuffer", [data, dtype, shape, order], _) | (
            "numpy", "_reconstruct", _, [_, shape, dtype, order, data]
        ):  # fmt: skip
            return _numpy(data, dtype, shape, order in (True, "F"))
    return None


def _strided(storage: Any, offset: int, shape: list[int], strides: list[int]) -> Any:
    last = offset + sum((int(side) - 1) * int(stride) for side, stride in zip(shape, strides, strict=True))
    if min(offset, 0, *strides) < 0 or (all(shape) and last >= len(storage)):
        raise ValueError("a tensor lies outside its storage")
    return np.lib.stride_tricks.as_strided(storage[offset:], shape, [stride * storage.itemsize for stride in strides])


def _numpy(data: Any, dtype: Stub, shape: list[int], columns_first: bool) -> Any:
    code, byte_order = dtype.arguments[0], dtype.state[1]
    if code[0] not in "biuf":
        return None
    return np.frombuffer(_bytes(data), byte_order + code[:3]).reshape(shape, order="F" if columns_first else "C")


def _bytes(data: Any) -> bytes:
    """Protocol 2 has no bytes, and writes a call that encodes a string."""
    data = next(iter(data.arguments), b"") if isinstance(data, Stub) else data
    return data.encode("latin-1") if isinstance(data, str) else bytes(memoryview(data))


def _dtype(storage: Stub) -> np.dtype[Any]:
    if not (code := STORAGE_TYPES.get(storage.name.removeprefix("torch.").removesuffix("Storage"))):
        raise InputError(f"holds a {storage.name}. Save the weights as float32.")
    return np.dtype(code)
