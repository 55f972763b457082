"""Constructing or copying the user's module, and giving it the checkpoint's weights."""

import copy
import inspect
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from nca_props.model.arrays import Tensors
from nca_props.model.leftovers import AVERAGES, chosen, is_named, saved_settings, twins_note
from nca_props.model.own.drawing import OnDevice
from nca_props.model.own.importing import named
from nca_props.model.own_code import parameters, required_parameters, seeded
from nca_props.records.errors import InputError, blamed_on

GIVE_THEM = 'Give its arguments, as in --module "pkg.mod:Net(16, hidden=128)", or name a function that returns it.'
WRAPPERS = nn.DataParallel, nn.parallel.DistributedDataParallel
USUAL = {r"fire|update_(rate|prob)": 0.5, r"step_size|^dt$": 1.0, r"angle": 0.0}
"""By a pattern of its name, what a required argument is given if nothing tells its value."""


class Reading(NamedTuple):
    prefix: str
    arrays: Tensors
    """Under the module's names."""
    problems: list[str]
    """Once for each wrong side."""


def build(given: Any, tensors: Tensors | None, prefix: str, device: str) -> tuple[Callable[..., Any], list[str]]:
    """What to call for a step, from `Custom.module`, and notes on how it was made.

    A class is constructed, an instance is copied, and a function of no arguments is called for one; the result gets
    the checkpoint's weights and is put in eval mode. Any other function is the step itself, and is passed the
    checkpoint's tensors by name if it has a parameter `weights`. Only arrays named with `prefix` are used.
    """
    wanted = chosen(tensors or {}, prefix)
    saved = {name: array for name, array in (tensors or {}).items() if name in wanted or not array.ndim}
    code, notes = named(given) if isinstance(given, str) else given, list[str]()
    if not callable(code):
        raise InputError(f"The module {given} is not an nn.Module, its class or a function.")
    name, live = _name(code), isinstance(code, nn.Module)
    with blamed_on(f"Constructing {name}", GIVE_THEM):
        if inspect.isclass(getattr(code, "func", code)) or not (live or required_parameters(code)):
            code, notes = _constructed(code, saved, name, device)
    if not callable(code):
        raise InputError(f"{name} returned {type(code).__name__}, which is not a module.")
    if not isinstance(code, nn.Module):
        if "weights" in parameters(code):
            return partial(code, weights={key: _tensor(array).to(device) for key, array in saved.items()}), notes
        return code, [*notes, "Your step function has no parameter `weights`, so it is not given the checkpoint's."]
    with blamed_on(f"Copying {name}", "Name its class, or a function that returns it."):
        module = _copied(code, device)
    readings = _readings(module, saved)
    replaced = tensors is not None and _load(module, readings[0], name)
    fitting = [reading.prefix for reading in readings if not reading.problems]
    if len(fitting) > 1:
        notes.append(twins_note(*fitting))
    if tensors and not module.state_dict():
        notes.append(f"{name} has no parameters or buffers, so nothing of the checkpoint is loaded into it.")
    elif live:
        used = "the checkpoint's weights, not its own" if replaced else "the weights that it holds"
        notes.append(f"A copy of your {name} instance is tested with {used}.")
    return module, notes


def held_weights(given: Any) -> tuple[str, Tensors]:
    """For code that comes with no checkpoint: its name, and a copy of the weights that it holds now."""
    code = named(given) if isinstance(given, str) else given
    module, name = build(code, None, "", "cpu")[0], _name(code)
    held = module.state_dict() if isinstance(module, nn.Module) else {}
    untrained = (
        isinstance(module, nn.Module) and inspect.isclass(getattr(code, "func", code)) and [*module.parameters()]
    )
    if untrained or (not held and "weights" in parameters(module)):
        raise InputError(f"{name} has no weights to test. Name a checkpoint, or give an instance that holds them.")
    return name, {key: part.numpy() for key, part in held.items() if isinstance(part, Tensor)}


def _name(code: Any) -> str:
    bare = code.func if isinstance(code, partial) else code
    return str(getattr(bare, "__name__", type(bare).__name__))


def usual(name: str) -> float | None:
    return next((value for pattern, value in USUAL.items() if re.search(pattern, name)), None)


def _constructed(constructor: Any, saved: Tensors, name: str, device: str) -> tuple[Any, list[str]]:
    """Arguments come from the user, then from numbers of the same name in the checkpoint, then from its shapes."""

    def make(arguments: dict[str, Any]) -> Any:
        # Whatever the constructor draws and the checkpoint lacks must be the same in every worker.
        with seeded(0), OnDevice(device):
            return constructor(**arguments)

    written = isinstance(constructor, partial)
    free = {key: p for key, p in parameters(constructor).items() if not (written and key in constructor.keywords)}
    numbers = {key: number for key, number in saved_settings(saved).items() if key in free}
    known = numbers | ({"device": torch.device(device)} if "device" in free else {})
    missing = [key for key, p in free.items() if p.default is p.empty and key not in known]
    assumed = {key: usual(key) for key in missing if usual(key) is not None}
    missing = [key for key in missing if key not in assumed]
    if not missing and not _misfit(module := make(known | assumed), saved):
        sizes = {}
    else:
        defaults = {key: p.default for key, p in free.items() if isinstance(p.default, int) and key not in known}
        sizes = _sizes(lambda sizes: _misfit(make(known | assumed | sizes), saved), missing, defaults, saved)
        if untold := [key for key in missing if key not in sizes]:
            raise InputError(f"{name} cannot be constructed without {', '.join(untold)}. {GIVE_THEM}")
        module = make(known | assumed | sizes)
    sources: dict[str, Any] = {
        "which the checkpoint holds": numbers,
        "which fits the checkpoint's shapes": sizes,
        "which is assumed": assumed,
    }
    lists = {why: ", ".join(f"{key}={value}" for key, value in found.items()) for why, found in sources.items()}
    return module, [f"{name} is constructed with {listed}, {why}." for why, listed in lists.items() if listed]


def _sizes(
    misfit: Callable[[dict[str, int]], int], missing: list[str], defaults: dict[str, int], saved: Tensors
) -> dict[str, int]:
    """Whole numbers under which every shape fits, changed one at a time. Only those that the shapes decide are kept."""
    sides = {side for array in saved.values() if array.ndim for side in array.shape if side <= 1024}
    # A count of hidden channels leaves out the visible ones.
    values = sorted(sides | {side - less for side in sides for less in (3, 4) if side > less} | set(range(9)))

    def cost(sizes: dict[str, int]) -> int:
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            return misfit(sizes)
        return 1 << 30

    def tries(sizes: dict[str, int], key: str) -> list[dict[str, int]]:
        # The side of a kernel is squared, so a large one would fill the memory.
        most = 15 if re.search(r"kernel|radius|^k$|ksize|layers|depth|blocks", key) else 1024
        return [sizes | {key: value} for value in values if value <= most and value != (defaults | sizes)[key]]

    sizes = dict.fromkeys(missing, 12)
    least = cost(sizes)
    for key in [*missing, *defaults] * 3:
        for other in tries(sizes, key) if least else ():
            if (found := cost(other)) < least:
                sizes, least = other, found
    return {} if least else {key: size for key, size in sizes.items() if all(map(cost, tries(sizes, key)))}


def _copied(module: nn.Module, device: str) -> nn.Module:
    """Authors keep filters and a device in plain attributes, which `to` does not move."""
    # A wrapper hides the arguments of forward, and changes nothing else.
    while (inner := getattr(module, "module" if isinstance(module, WRAPPERS) else "_orig_mod", None)) is not None:
        module = inner
    plain = [value for part in module.modules() for value in vars(part).values() if isinstance(value, Tensor)]
    # A tensor that is part of a graph, as it may be during training, cannot be deep-copied.
    moved = {id(value): value.detach().to(device, copy=True) for value in plain}
    module = copy.deepcopy(module, moved).to(device).float().eval()
    if getattr(module.forward, "__func__", None) is nn.Module.forward:
        module.forward = getattr(module, "step", None) or getattr(module, "update", module.forward)
    return module


def _load(module: nn.Module, reading: Reading, name: str) -> bool:
    """Whether that changed any weight."""
    if reading.problems:
        raise InputError(f"The checkpoint does not fit {name}: {reading.problems[0]}. {GIVE_THEM}")
    state, loaded = module.state_dict(), {key: _tensor(array) for key, array in reading.arrays.items()}
    changed = any(not torch.equal(state[key].cpu(), part.to(state[key].dtype)) for key, part in loaded.items())
    module.load_state_dict(loaded, strict=False)
    return changed


def _misfit(module: Any, saved: Tensors) -> int:
    return len(_readings(module, saved)[0].problems) if isinstance(module, nn.Module) and saved else 0


def _readings(module: nn.Module, saved: Tensors) -> list[Reading]:
    """The ways to give the module the checkpoint's arrays, the best first.

    As strict as load_state_dict, but either side's names may carry a prefix, and buffers may be left as they are.
    """
    state, learned = module.state_dict(), [key for key, _ in module.named_parameters()]
    if not (first := next(iter(learned or state), None)):
        return [Reading("", {}, [])]
    readings = []
    for ours in ["", *(first[: at + 1] for at, letter in enumerate(first) if letter == ".")]:
        tail = first.removeprefix(ours)
        for theirs in (key.removesuffix(tail) for key in saved if key.endswith(tail)):
            renamed = {ours + key.removeprefix(theirs): a for key, a in saved.items() if key.startswith(theirs)}
            problems = [f"it has no {key}" for key in learned if key not in renamed for _ in range(4)]
            for key, array in renamed.items():
                if key not in state:
                    # Weight norm and pruning leave a stale copy beside the parts that they compute it from.
                    stale = any(other.startswith(f"{key}_") for other in state)
                    problems += [f"the module has no {key}"] * 4 * (key.endswith(("weight", "bias")) and not stale)
                elif (shape := tuple(state[key].shape)) != array.shape:
                    wrong = sum(one != other for one, other in zip(shape, array.shape, strict=False)) or 1
                    problems += [f"its {key} is {list(array.shape)}, and the module's is {list(shape)}"] * wrong
            readings.append(Reading(theirs, {key: array for key, array in renamed.items() if key in state}, problems))
    best: dict[tuple[int, ...], Reading] = {}
    for reading in sorted(readings, key=lambda reading: (len(reading.problems), is_named(reading.prefix, AVERAGES))):
        best.setdefault(tuple(map(id, reading.arrays.values())), reading)
    return [*best.values()] or [Reading("", {}, [f"it has no {first}"] * 4 * len(saved | state) * bool(learned))]


def _tensor(array: Any) -> Tensor:
    return torch.tensor(array, dtype=torch.float32 if array.dtype.kind == "f" else None)
