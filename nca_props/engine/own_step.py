"""The back end for a user's module that is run as it is."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nca_props.engine.dense import DenseEngine
from nca_props.engine.rollout import World
from nca_props.model.calling import Calling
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
        """One step of one state [1, C, H, W]. Without a rate, the module uses its own."""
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


def own_engine(step: OwnStep) -> DenseEngine:
    # glibc hands freed memory back to the system until it has seen a block this large freed. Without that, a module
    # spends half its time on page faults for its hidden layer.
    torch.empty(30 << 20, dtype=torch.uint8)

    def stepper(worlds: Sequence[World]) -> Callable[[Tensor, int], Tensor]:
        shared = worlds[0]
        inputs = dict(shared.inputs) | ({} if "step_size" in step.calling.fixed else {"step_size": shared.step_size})

        def advance(states: Tensor, at: int) -> Tensor:
            # One call a trial. In a batch, a trial's draws would depend on its place, and a norm on its companions.
            with blamed_on(f"On a {shared.canvas[0]}x{shared.canvas[1]} canvas, your module"):
                rngs = (derive_rng(world.rng, "own step", at) for world in worlds)
                return torch.cat(
                    [step(one, rng, shared.fire_rate, **inputs) for one, rng in zip(states.split(1), rngs, strict=True)]
                )

        return advance

    return DenseEngine(stepper, step.calling.channels, "module", step.device, keyed=False)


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
