"""The user's own module or step function: importing it, giving it the checkpoint's weights, and seeding it."""

import copy
import inspect
import pkgutil
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from nca_props.model.arrays import Tensors
from nca_props.records.errors import InputError

WRAP_IT = "Name a function that takes no arguments and returns the module."


def build_module(given: Any, tensors: Tensors, device: str = "cpu", prefix: str = "") -> Callable[..., Any]:
    """What to call for a step, from `Custom.module`.

    A class is constructed, an instance is copied, and a function of no arguments is called for one; the result gets
    the checkpoint's weights and is put in eval mode. Any other function is the step itself, and is passed the
    checkpoint's tensors by name if it has a parameter `weights`. Only arrays named with `prefix` are used.
    """
    tensors = {name: array for name, array in tensors.items() if name.startswith(prefix) or not array.ndim}
    code = _imported(given) if isinstance(given, str) else given
    if not callable(code):
        raise InputError(f"The module {given} is not an nn.Module, its class or a function.")
    name = getattr(code, "__qualname__", type(code).__qualname__)
    if inspect.isclass(code) or not (isinstance(code, nn.Module) or required_parameters(code)):
        arguments = _saved_arguments(code, tensors, name, device)
        # Whatever the constructor draws and the checkpoint lacks must be the same in every worker.
        with blamed_on(f"Constructing {name}", WRAP_IT), seeded(0):
            code = code(**arguments)
        if not callable(code):
            raise InputError(f"{name} returned {type(code).__name__}, which is not a module. {WRAP_IT}")
    if isinstance(code, nn.Module):
        with blamed_on(f"Copying {name}", WRAP_IT):
            module = copy.deepcopy(code)
        _load_weights(module, tensors, name)
        return module.to(device).eval()
    if "weights" in parameters(code):
        weights = {key: _tensor(array).to(device) for key, array in tensors.items()}
        return partial(code, weights=weights)
    step: Callable[..., Any] = code
    return step


def parameters(code: Any) -> dict[str, inspect.Parameter]:
    """The named parameters of a function, a constructor or a module's forward."""
    signature = inspect.signature(code.forward if isinstance(code, nn.Module) else code)
    return {name: p for name, p in signature.parameters.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def required_parameters(code: Any) -> list[str]:
    return [name for name, parameter in parameters(code).items() if parameter.default is parameter.empty]


@contextmanager
def blamed_on(doing: str, advice: str = "") -> Iterator[None]:
    """An exception in the user's code is bad input, not a finding and not our crash."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"{doing} raised {type(error).__name__}: {cause}. {advice}".strip()) from error


@contextmanager
def seeded(rng: int, device: str = "cpu") -> Iterator[None]:
    """Seed torch's, numpy's and Python's global generators, and put them back as they were."""
    gpus = [torch.device(device)] if device.startswith("cuda") else []
    states = np.random.get_state(), random.getstate()
    with torch.random.fork_rng(gpus):
        for generator in (torch.default_generator, *(torch.cuda.default_generators[gpu.index or 0] for gpu in gpus)):
            generator.manual_seed(rng)
        np.random.seed(rng % 2**32)
        random.seed(rng)
        try:
            yield
        finally:
            np.random.set_state(states[0])
            random.setstate(states[1])


def _imported(text: str) -> Any:
    module, _, name = text.partition(":")
    if not (module and name) or module.endswith(".py"):
        raise InputError(f"The module {text} is not of the form pkg.mod:Name. For Net in src/net.py, give src.net:Net.")
    # As under `python -m`. Only now, because the user has asked for code from this folder.
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    with blamed_on(f"Importing {text}", "It must be importable from the current folder."):
        return pkgutil.resolve_name(text)


def _saved_arguments(constructor: Any, tensors: Tensors, name: str, device: str) -> dict[str, Any]:
    """Numbers that the checkpoint holds under the names of the constructor's parameters, and a device."""
    saved = {key.rpartition(".")[2]: array.item() for key, array in tensors.items() if array.ndim == 0}
    known = saved | {"device": torch.device(device)}
    if missing := [key for key in required_parameters(constructor) if key not in known]:
        raise InputError(f"{name} cannot be constructed without {', '.join(missing)}. {WRAP_IT}")
    return {key: known[key] for key in parameters(constructor) if key in known}


def _load_weights(module: nn.Module, tensors: Tensors, name: str) -> None:
    """As strict as load_state_dict, but either side's names may carry a prefix, and buffers may be left as they are."""
    state, learned = module.state_dict(), [key for key, _ in module.named_parameters()]
    if not learned:
        return
    problems = []
    for ours in _prefixes(learned[0]):
        tail = learned[0].removeprefix(ours)
        for theirs in (key.removesuffix(tail) for key in tensors if key.endswith(tail)):
            saved = {ours + key.removeprefix(theirs): a for key, a in tensors.items() if key.startswith(theirs)}
            if not (found := _mismatches(state, learned, saved)):
                module.load_state_dict({key: _tensor(a) for key, a in saved.items() if key in state}, strict=False)
                return
            problems.append(found)
    first = min(problems, key=len)[0] if problems else f"it has no {learned[0]}"
    raise InputError(f"The checkpoint does not fit {name}: {first}. If it needs other arguments: {WRAP_IT}")


def _mismatches(state: Mapping[str, torch.Tensor], learned: list[str], saved: Tensors) -> list[str]:
    found = [f"it has no {key}" for key in learned if key not in saved]
    for key, array in saved.items():
        if key not in state:
            found += [f"the module has no {key}"] * key.endswith(("weight", "bias"))
        elif array.shape != state[key].shape:
            found.append(f"its {key} is {list(array.shape)}, and the module's is {list(state[key].shape)}")
    return found


def _prefixes(key: str) -> list[str]:
    return ["", *(key[: at + 1] for at, letter in enumerate(key) if letter == ".")]


def _tensor(array: Any) -> torch.Tensor:
    return torch.tensor(array, dtype=torch.float32 if array.dtype.kind == "f" else None)
