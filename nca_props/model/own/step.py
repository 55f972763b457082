"""A user's module run as it is, with keyed draws in place of its own."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import count
from math import prod

import torch
from torch import Tensor

from nca_props.model.interface import Draws, Knobs
from nca_props.model.own.call import Call
from nca_props.model.own.drawing import NUMPY, Exchanges, Kind, OnDevice, Supply, exchanged
from nca_props.model.own_code import GENERATORS, seeded
from nca_props.records.condition import derive_rng


@dataclass(frozen=True)
class Firing:
    """How a module chooses the cells that update."""

    rate: float = 1.0
    gates: tuple[int, ...] = ()
    """The numbers of the draws that it holds against a threshold for that."""
    on: float = 0.0
    off: float = 0.0
    """Draws that make a cell fire, and not."""
    by_cell: bool = True
    """Whether all channels of a cell fire together."""


@dataclass(frozen=True)
class Dial:
    """The argument, or after a dot the attribute, that the module takes its fire rate in."""

    name: str
    inverted: bool = False

    def at(self, rate: float) -> dict[str, float]:
        # Never quite zero: `rate or self.rate` would take that for no rate at all.
        return {self.name: max(1 - rate if self.inverted else rate, 1e-12)}


@dataclass(frozen=True, eq=False)
class OwnStep:
    """A `Model`. It steers the module's gates by their draws, so any fire rate works whatever the code looks like."""

    call: Call
    device: str = "cpu"
    layouts: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    """For each draw that is made cell by cell, the order in which its shape holds the sides of [N, width, *grid]."""
    generators: Collection[str] = GENERATORS
    """The global generators that are seeded, for draws that cannot be keyed."""
    exchanges: Exchanges = field(default_factory=lambda: NUMPY)
    """The random functions that give way to stand-ins during a call."""
    watched: bool = True
    """Whether every torch operation is looked at too, for other draws and for devices."""
    firing: Firing = Firing()
    dial: Dial | None = None
    """If there is one, it is passed at every step, since a module may do more with its rate than fire."""
    takes_step_size: bool = False

    @property
    def channels(self) -> int:
        return self.call.channels

    @property
    def fired_by_us(self) -> bool:
        return self.firing.rate == 1 and not self.firing.gates and not self.dial

    def __call__(self, state: Tensor, knobs: Knobs, draws: Draws) -> Tensor:
        arguments = dict(knobs.own) | (self.dial.at(knobs.fire_rate) if self.dial else {})
        if self.takes_step_size:
            arguments["step_size"] = knobs.step_size
        masked = self.fired_by_us and knobs.fire_rate < 1
        supply = self._supply(state.shape, knobs.fire_rate, draws)
        rng = derive_rng(draws.rngs[0], "own", draws.step) if self.generators else 0
        result = self.run(state.clone() if masked else state, supply, rng, **arguments)
        return torch.where(draws.fires(), result, state) if masked else result

    def run(self, state: Tensor, supply: Supply, rng: int, /, **arguments: float) -> Tensor:
        watching = OnDevice(self.device, supply) if self.watched else nullcontext()
        seeding = seeded(rng, self.device, self.generators) if self.generators else nullcontext()
        with seeding, exchanged(self.exchanges, supply), watching:
            return self.call(state, **arguments)

    def _supply(self, size: Sequence[int], rate: float, draws: Draws) -> Supply:
        numbers, cells, firing = count(), prod(size) // size[1], self.firing

        def supply(kind: Kind, shape: Sequence[int]) -> Tensor:
            number, (width, rest) = next(numbers), divmod(prod(shape), cells)
            gate, layout = number in firing.gates, None if rest or not width else self.layouts.get(number)
            drawn: Tensor
            if not layout:
                drawn = getattr(torch.empty(shape, device=self.device), f"{kind}_")()
            elif gate and width == 1 and number == firing.gates[0]:
                drawn = draws.fires()
            else:
                drawn = getattr(draws, kind)(number, width)
            if gate:
                drawn = torch.where(drawn if drawn.dtype == torch.bool else drawn < rate, firing.on, firing.off)
            # Most draws are in the layout that we make them in.
            if not layout or (drawn.shape == tuple(shape) and layout == tuple(sorted(layout))):
                return drawn.contiguous()
            return drawn.permute(layout).contiguous().view(shape)

        return supply
