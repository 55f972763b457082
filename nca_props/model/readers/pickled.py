"""Files written by torch.save. Nothing is unpickled but tensors, arrays and plain containers."""

import pickle
import re
import warnings
from argparse import Namespace
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nca_props.model.arrays import Tensors
from nca_props.model.readers.limits import refuse_oversized
from nca_props.records.errors import InputError

MOST_ENTRIES = 100_000
"""A pickle can name one container many times over, so a small file can unfold without end."""


def read_torch(path: Path) -> Tensors:
    entries = list(islice(_entries(_load(path), ""), MOST_ENTRIES + 1))
    if len(entries) > MOST_ENTRIES:
        raise InputError(f"has over {MOST_ENTRIES:,} entries. Save the model's weights alone.")
    # A tensor can also be a small storage, repeated.
    refuse_oversized(sum(value.numel() * value.element_size() for _, value in entries if torch.is_tensor(value)))
    tensors: Tensors = {}
    for name, value in entries:
        if torch.is_tensor(value):
            tensors[name] = (value.float() if value.is_floating_point() else value).detach().numpy()
        elif isinstance(value, int | float | np.generic | np.ndarray) and np.asarray(value).dtype.kind in "biuf":
            tensors[name] = np.asarray(value)
    return tensors


def _load(path: Path) -> object:
    try:
        with path.open("rb") as file, torch.serialization.safe_globals(_plain_data()), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return torch.load(file, "cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        if not (needed := re.search(r"GLOBAL (\S+)", str(error))):
            raise InputError("is damaged, or is a pickle of more than weights. Save the state_dict() again.") from None
        what, load = f"a pickled {needed[1]}", f"torch.load({str(path)!r}, 'cpu', weights_only=False)"
    except RuntimeError as error:
        if "TorchScript" not in str(error):
            raise
        what, load = "a TorchScript program", f"torch.jit.load({str(path)!r}, 'cpu')"
    raise InputError(
        f"holds {what}, and loading that would run code. If you trust the file, convert it where its code can be "
        f"imported:\n    model = {load}\n"
        f"    torch.save(model.state_dict(), {str(path.with_name(path.stem + '-weights.pt'))!r})\n"
        "If it is a dictionary, save the entry that holds the weights."
    )


def _plain_data() -> list[Any]:
    """What training scripts keep beside their weights: numpy's numbers, under both its names, and their arguments."""
    builders: list[Any] = [np.float32(0).__reduce__()[0], np.zeros(0).__reduce__()[0]]
    named = [(b, f"numpy.{core}.multiarray.{b.__name__}") for b in builders for core in ("core", "_core")]
    return [*named, *{type(np.dtype(code)) for code in "?bBhHiIlLefd"}, np.dtype, np.ndarray, Namespace]


def _entries(value: object, name: str) -> Iterator[tuple[str, Any]]:
    yield name, value
    if isinstance(value, Namespace):
        value = vars(value)
    if isinstance(value, list | tuple):
        # A list of plain numbers is a history, not weights.
        value = {index: item for index, item in enumerate(value) if not isinstance(item, int | float | np.generic)}
    # An optimizer's moments have the shapes of the weights, and must not be taken for them.
    if isinstance(value, Mapping) and "param_groups" not in value:
        for key, item in value.items():
            yield from _entries(item, f"{name}.{key}" if name else str(key))
