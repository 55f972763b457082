"""A user's module once it is opened: a `Model`, with what is known of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import torch
from torch import Tensor

from nca_props.model.interface import Draws, Knobs
from nca_props.model.interpreter import Interpreter
from nca_props.model.own.samples import lively
from nca_props.model.own.step import OwnStep
from nca_props.model.program import Program
from nca_props.model.rule import Padding
from nca_props.model.tracing.checking import Step, agree
from nca_props.model.tracing.rewriting import pruned, with_angle, with_padding, with_step_size
from nca_props.model.tracing.tracer import trace
from nca_props.records.errors import InputError, blamed_on


@dataclass(frozen=True, eq=False)
class OwnModel:
    step: OwnStep
    """The module as it is, on the CPU."""
    on_device: OwnStep
    grid: tuple[int, ...]
    """One that the module runs on. It is small, unless the module insists on its own."""
    own: Knobs
    """The module's own settings. Under these, a step is the module as it was written."""
    padding: Padding | None
    """None if that could not be read."""
    program: Program | None
    """If it is one rule for every cell."""
    sketch: Program | None
    """What could be read of it, in any case, on a 2-D grid."""
    reach: int | None
    """How far a cell sees in one step. Without a program it is an estimate, on a 2-D grid."""
    keyed: bool
    """Whether all its draws move with the seed."""
    alone: bool
    """Whether it must be given one trial at a time."""
    fixed: Mapping[str, str]
    """By axis, why it cannot be varied."""
    notes: Sequence[str]

    @property
    def channels(self) -> int:
        return self.step.channels

    @property
    def fire_rate(self) -> float:
        return self.own.fire_rate

    @property
    def order(self) -> tuple[int, ...]:
        """The module's number for each channel of the states that this model takes."""
        return self.step.call.contract.order or tuple(range(self.channels))

    def __call__(self, state: Tensor, knobs: Knobs, draws: Draws) -> Tensor:
        if program := self.program_for(knobs):
            return self._interpreter(program)(state, knobs, draws)
        with blamed_on(f"On a {'x'.join(map(str, state.shape[2:]))} canvas, your module"):
            return self.on_device(state, knobs, draws)

    def refuse_contradictions(self, card: Any, stated: Mapping[str, Any]) -> None:
        """A stated field that the module does not follow would be a lie in the report."""
        own = self.own
        clashes = {
            "fire_rate": "fire_rate" in self.fixed and abs(card.fire_rate - own.fire_rate) > 0.02,
            "step_size": not self.step.takes_step_size and abs(card.step_size / own.step_size - 1) > 1e-3,
            "padding": self.padding not in (None, card.padding),
        }
        for key, clash in clashes.items():
            if clash and key in stated:
                truth = getattr(own, key)
                raise InputError(
                    f"The card says {key} = {stated[key]}, but your module's is {truth}. Correct or remove it."
                )

    def named_by(self, card: Any) -> "OwnModel":
        """The card's padding and step size are names for what the module does, unless it is passed the step size."""
        size = self.own.step_size if self.step.takes_step_size else card.step_size
        return replace(self, own=replace(self.own, padding=card.padding, step_size=size))

    def program_for(self, knobs: Knobs) -> Program | None:
        """None if the module must run as it is. Knobs that differ only in what a program takes give the same object."""
        if not self.program:
            return None
        step, rate = self.step, knobs.fire_rate
        if not step.dial and step.firing.by_cell:
            rate = 0.5 if step.fired_by_us and rate < 1 else self.fire_rate
        size = knobs.step_size if step.takes_step_size else self.own.step_size
        levels = tuple(sorted(dict(self.own.own + knobs.own).items()))
        program = self._traced(replace(self.own, fire_rate=rate, step_size=size, own=levels))
        changes = (knobs.padding if knobs.padding != self.own.padding else None), knobs.angle, size != knobs.step_size
        if not program and any(changes):
            raise InputError(
                f"At {dict(levels)} your module runs as it is, so its padding, angle and step size are fixed."
            )
        return program and self._rewritten(program, *changes)

    @cached_property
    def _traced(self) -> Callable[[Knobs], Program | None]:
        """What the module is passed becomes constants of its program, so another level takes another trace."""

        @torch.no_grad()
        def traced(knobs: Knobs) -> Program | None:
            module, state = under(self.step, knobs), lively(self.channels, self.grid) - 0.45

            def fitting(program: Program | None) -> Program | None:
                return program if program and agree(module, under(Interpreter(program), knobs), state) else None

            # Most modules use their rate only to fire, and a program takes that as an input.
            reusable = self.step.dial and self.step.firing.by_cell and knobs.fire_rate != self.fire_rate < 1
            with blamed_on("Your module"):
                if reusable and (usual := fitting(self._traced(replace(knobs, fire_rate=self.fire_rate)))):
                    return usual
                found = trace(module, self.channels, self.grid)
                return None if found.refusal else fitting(pruned(found.program))

        return lru_cache(256)(lambda knobs: self.program if knobs == self.own else traced(knobs))

    @cached_property
    def _rewritten(self) -> Callable[[Program, Padding | None, float, bool], Program | None]:
        def rewritten(program: Program, padding: Padding | None, angle: float, scaled: bool) -> Program | None:
            program = with_step_size(program, self.own.step_size) if scaled else program
            program = with_padding(program, padding) if padding else program
            return with_angle(program, angle) if angle else program

        return lru_cache(64)(rewritten)

    @cached_property
    def _interpreter(self) -> Callable[[Program], Interpreter]:
        return lru_cache(8)(lambda program: Interpreter(program, self.on_device.device))


def under(model: Callable[[Tensor, Knobs, Draws], Tensor], knobs: Knobs) -> Step:
    return lambda state, draws: model(state, knobs, draws)
