"""The back end for a user's module that is run as it is."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nca_props.engine.dense import DenseEngine
from nca_props.engine.own_draws import DrawsByTrial
from nca_props.model.calling import Calling
from nca_props.model.interface import Draws, Knobs
from nca_props.model.own_code import blamed_on, seeded
from nca_props.records.condition import derive_rng
from nca_props.records.errors import InputError


@dataclass(frozen=True, eq=False)
class OwnStep:
    module: Any
    calling: Calling
    device: str = "cpu"

    @torch.no_grad()
    def __call__(self, state: Tensor, rng: int, fire_rate: float | None = None, **inputs: float) -> Tensor:
        """One step of states [N, C, H, W]. Without a rate, the module uses its own."""
        arguments = {**self.calling.arguments, **inputs}
        # A copy, because some modules update their input in place.
        given = (state.movedim(1, -1) if self.calling.channels_last else state).clone(
            memory_format=torch.contiguous_format
        )
        with seeded(rng, self.device), self._dialled(fire_rate) as rate:
            result = _state_in(self.module(given, **arguments | rate), given.shape).to(state)
        return result.movedim(-1, 1) if self.calling.channels_last else result

    @contextmanager
    def _dialled(self, fire_rate: float | None) -> Iterator[dict[str, float]]:
        """Yields the argument that sets the rate, or sets the attribute for the length of the call."""
        if fire_rate is None or not (dial := self.calling.dial):
            yield {}
            return
        # Never quite zero: `rate or self.rate` would take that for no rate at all.
        number = max(1 - fire_rate if dial.inverted else fire_rate, 1e-12)
        if dial.kind == "argument":
            yield {dial.name: number}
            return
        path, _, name = dial.name.rpartition(".")
        owner = self.module.get_submodule(path)
        before = getattr(owner, name)
        setattr(owner, name, number)
        try:
            yield {}
        finally:
            setattr(owner, name, before)


def own_engine(step: OwnStep, batched: bool | None = None) -> DenseEngine:
    """A CPU gains nothing from a batch, and its rounding can change with one, so by default only a GPU is given any."""
    batched = step.device != "cpu" if batched is None else batched

    return DenseEngine(_Stepper(step, batched), step.device, "module", keyed=False, alone=not batched)


@dataclass(frozen=True)
class _Stepper:
    step: OwnStep
    batched: bool

    @property
    def channels(self) -> int:
        return self.step.calling.channels

    def __call__(self, states: Tensor, knobs: Knobs, draws: Draws) -> Tensor:
        step = self.step
        inputs = dict(knobs.own) | ({} if "step_size" in step.calling.fixed else {"step_size": knobs.step_size})

        def apart(states: Tensor, rngs: list[int]) -> Tensor:
            pairs = zip(states.split(1), rngs, strict=True)
            return torch.cat([step(one, rng, knobs.fire_rate, **inputs) for one, rng in pairs])

        def together(states: Tensor, rngs: list[int]) -> Tensor:
            with DrawsByTrial(rngs):
                return step(states, rngs[0], knobs.fire_rate, **inputs)

        run = together if len(states) > 1 and _agree(apart, together, states.shape[1:], step.device) else apart
        with blamed_on(f"On a {'x'.join(map(str, states.shape[2:]))} canvas, your module"):
            return run(states, [derive_rng(rng, "own step", draws.step) for rng in draws.rngs])


def _agree(apart: Callable[..., Tensor], together: Callable[..., Tensor], shape: tuple[int, ...], device: str) -> bool:
    """Whether a batch leaves each trial as it would be alone. A norm over the batch does not, nor do other draws."""
    scales = torch.tensor([0.05, 0.3, 1.0]).view(3, 1, 1, 1)
    states = (scales * torch.rand(3, *shape, generator=torch.Generator().manual_seed(0))).to(device)
    try:
        return torch.allclose(apart(states, [1, 2, 3]), together(states, [1, 2, 3]), atol=1e-5, rtol=1e-4)
    except Exception:  # some modules take one state only
        return False


def _state_in(result: object, shape: torch.Size) -> Tensor:
    """The new state: the result itself, or the first thing of its shape in a tuple, dictionary or object."""
    parts: Any = [result]
    if isinstance(result, tuple | list | Mapping):
        parts = result.values() if isinstance(result, Mapping) else result
    elif not isinstance(result, Tensor | np.ndarray):
        parts = getattr(result, "__dict__", {}).values()
    for part in parts:
        if isinstance(part, Tensor | np.ndarray) and part.shape == shape:
            return torch.as_tensor(part)
    got = list(result.shape) if isinstance(result, Tensor) else type(result).__name__
    raise InputError(f"Given a state {list(shape)}, your module returned {got}. It must return the next state.")
