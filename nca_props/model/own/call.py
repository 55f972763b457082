"""How a user's module takes a state and returns the next: its layout, channels and other arguments."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nca_props.model.arrays import Tensors
from nca_props.model.own.building import usual
from nca_props.model.own.drawing import OnDevice
from nca_props.model.own.samples import lively
from nca_props.model.own_code import parameters, seeded
from nca_props.records.errors import InputError, blamed_on

WRAP_IT = "Write a subclass or a function that takes the state alone and returns the next one."
MOST_CHANNELS = 256
STEP_COUNT = re.compile(
    r"\w*(steps|iters?|iterations)(_n|_num)?|(n|num)_?(step|updates?)|step_(n|num|count)|(n_)?times"
)
SIDES = 19, 23, 11
"""Of the small grid that a module is studied on. They are primes, so that no side passes for another or for a width."""


@dataclass(frozen=True)
class Contract:
    """What a task knows of the module that it needs."""

    grids: Sequence[tuple[int, ...]]
    """To fall back on, for a module that does not run on every grid. They all have the task's rank."""
    channels: int | None = None
    """Of the whole state, inputs included."""
    inputs: int = 0
    """So many first channels are constant."""
    returns_inputs: bool = True
    """If not, the module returns only the other channels."""
    inputs_first: bool = True
    """If not, the module takes them after the other channels."""
    axes: Mapping[str, float] = field(default_factory=dict)
    """Keyword arguments that trials vary, at their training levels."""
    one_step: bool = True
    """Whether an attribute or an argument such as `steps` is set to 1. If not, one call is the whole rollout."""
    order: tuple[int, ...] = ()
    """The module's number for each of the task's channels, if they differ."""
    applied: Callable[[Tensor, Tensor], Tensor] | None = None
    """(state, change) -> state, for a module that returns only the change."""


@dataclass(frozen=True, eq=False)
class Call:
    module: Any
    contract: Contract
    channels: int
    channels_last: bool
    arguments: Mapping[str, float]
    """What every call passes, such as steps=1."""

    def __call__(self, state: Tensor, **arguments: float) -> Tensor:
        """One step of states [N, C, *grid], which it may overwrite. A name that starts with a dot is an attribute."""
        contract, given = self.contract, state
        inputs, order = contract.inputs, contract.order
        if order:
            given = torch.stack([state[:, order.index(channel)] for channel in range(self.channels)], 1)
        elif inputs or contract.applied:
            given = state.roll(0 if contract.inputs_first else -inputs, 1)
        shape = [len(state), self.channels - inputs * (not contract.returns_inputs), *state.shape[2:]]
        if self.channels_last:
            given, shape = given.movedim(1, -1), [shape[0], *shape[2:], shape[1]]
        given = given.contiguous()
        result = _state_in(self._called(given, {**self.arguments, **arguments}), given, shape)
        result = result.movedim(-1, 1) if self.channels_last else result
        if order:
            result = torch.stack([result[:, channel] for channel in order], 1)
        if inputs:
            first = inputs * (contract.returns_inputs and contract.inputs_first)
            result = torch.cat([state[:, :inputs], result.narrow(1, first, self.channels - inputs)], 1)
        return contract.applied(state, result) if contract.applied else result

    def _called(self, given: Tensor, arguments: dict[str, float]) -> Any:
        before = []
        for name in [name for name in arguments if name.startswith(".")]:
            path, _, key = name[1:].rpartition(".")
            held = vars(self.module.get_submodule(path))
            before.append((held, key, held[key]))
            held[key] = arguments.pop(name)
        try:
            return self.module(given, **arguments)
        finally:
            for held, key, value in before:
                held[key] = value

    def accepts(self, grid: tuple[int, ...]) -> bool:
        return _error(self, grid) is None


def find_call(module: Any, tensors: Tensors, contract: Contract) -> tuple[Call, tuple[int, ...]]:
    """The first grid, channel count and layout for which the module returns a state. Small grids are tried first."""
    held = module.state_dict().values() if isinstance(module, nn.Module) else ()
    shapes = [tuple(part.shape) for part in [*held] or tensors.values() if getattr(part, "ndim", 0)]
    rank = len(contract.grids[0])
    # A learned map of positions gives away the one canvas that the module runs on.
    maps = [shape[-rank:] for shape in shapes if len(shape) > rank and min(shape[-rank:]) >= 16]
    squares = [(max(grid),) * rank for grid in contract.grids]
    grids = dict.fromkeys([SIDES[:rank], (SIDES[1],) * rank, *contract.grids, *squares, *maps])
    sides = [side for shape in reversed(shapes) for side in shape if 3 < side <= MOST_CHANNELS]
    extra = 0 if contract.returns_inputs else contract.inputs
    likely = [contract.channels] if contract.channels else [*(side + extra for side in sides), 16]
    unlikely = [] if contract.channels else range(contract.inputs + 1, 65)
    arguments, errors = _arguments(module, contract), []
    for counts in (likely, unlikely):
        for grid, channels, last in product(grids, dict.fromkeys(counts), (False, True)):
            call = Call(module, contract, channels, last, arguments)
            # A state with as many channels as rows or columns could pass in the wrong layout.
            if channels in grid and grid not in contract.grids:
                continue
            if not (error := _error(call, grid)):
                return call, grid
            errors.append((error, [1, channels, *grid]))
    error, shape = next((found for found in errors if isinstance(found[0], InputError)), errors[0])
    with blamed_on(f"Your module takes no state that was tried, channels first or last. On {shape} it", WRAP_IT):
        raise error


def _error(call: Call, grid: tuple[int, ...]) -> Exception | None:
    try:
        with torch.no_grad(), seeded(0), OnDevice("cpu"):
            call(lively(call.channels, grid))
    except Exception as error:
        return error
    return None


def _arguments(module: Any, contract: Contract) -> dict[str, float]:
    """What makes a call one plain step."""
    arguments, held = dict(contract.axes), vars(module) if isinstance(module, nn.Module) and contract.one_step else {}
    arguments |= {f".{key}": 1 for key in held if STEP_COUNT.fullmatch(key) and type(held[key]) is int}
    for name, parameter in list(parameters(module).items())[1:]:
        required = parameter.default is parameter.empty
        if name in contract.axes:
            continue
        counts = contract.one_step and (parameter.default is None or type(parameter.default) is int)
        if (name == "n" or STEP_COUNT.fullmatch(name)) and (required or counts):
            arguments[name] = 1
        elif required:
            if (value := 0.5 if re.search(r"rate|prob|^p$", name) else usual(name)) is None:
                raise InputError(f"Your module needs the argument {name}, and there is no telling its value. {WRAP_IT}")
            arguments[name] = value
    return arguments


def _state_in(result: object, given: Tensor, shape: list[int]) -> Tensor:
    """The new state: the result itself, or the first thing of its shape in a tuple, dictionary or object."""
    parts: Any = [result]
    if isinstance(result, tuple | list | Mapping):
        parts = result.values() if isinstance(result, Mapping) else result
    elif not isinstance(result, Tensor | np.ndarray):
        parts = getattr(result, "__dict__", {}).values()
    arrays = [part for part in parts if isinstance(part, Tensor | np.ndarray)]
    # A list, or one more side in front, is the history of the call.
    arrays = arrays[::-1] if isinstance(result, list) else arrays
    for part in [*arrays, *(part[-1] for part in arrays if part.ndim > len(shape))]:
        if list(part.shape) == shape:
            return torch.as_tensor(part, dtype=torch.float32, device=given.device)
    got = list(result.shape) if isinstance(result, Tensor) else type(result).__name__
    raise InputError(f"Given {list(given.shape)}, your module returned {got}. It must return the next state, {shape}.")
