"""What a module does with its draws: which cell each lands on, and which decide the cells that fire.

We supply the draws, so this is told by running the module on chosen ones. That works at any rank, and through numpy.
"""

import pickle
import random
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import permutations
from math import prod
from operator import eq
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nca_props.model.own.call import Call
from nca_props.model.own.drawing import NUMPY, Kind
from nca_props.model.own.samples import generator, lively
from nca_props.model.own.step import Dial, Firing, OwnStep
from nca_props.model.own_code import GENERATORS, parameters, seeded
from nca_props.records.errors import InputError

LOW, HIGH = 1e-5, 1 - 1e-5
ODD_RATE = 0.37
"""No module has it by chance."""
CELLS = 40_000
"""How many cells a fire rate is measured on where no draw shows it: enough to tell it to 0.01."""


@dataclass(frozen=True, eq=False)
class Experiment:
    """One state and one set of arguments, under draws that we choose."""

    step: OwnStep
    state: Tensor
    arguments: dict[str, float]

    def __call__(self, numbers: Collection[int] = (), edit: Callable[[Tensor], Any] = abs, rng: int = 0) -> Tensor:
        """The next state, with the draws of those numbers edited."""
        return self.recorded(numbers, edit, rng)[0]

    def recorded(self, numbers: Collection[int], edit: Any, rng: int) -> tuple[Tensor, list[tuple[Kind, Any]]]:
        made: list[tuple[Kind, Any]] = []

        def supply(kind: Kind, shape: Sequence[int]) -> Tensor:
            drawn = (torch.rand if kind == "uniform" else torch.randn)(shape, generator=generator(rng, len(made)))
            made.append((kind, tuple(shape)))
            return drawn.copy_(torch.as_tensor(edit(drawn))) if len(made) - 1 in numbers else drawn

        return self.step.run(self.state.clone(), supply, rng, **self.arguments).nan_to_num(0, 1e9, -1e9), made

    @property
    def draws(self) -> list[tuple[Kind, Any]]:
        return self.recorded((), None, 0)[1]


def steered(call: Call, grid: tuple[int, ...]) -> tuple[OwnStep, bool]:
    """The step, and whether all its draws are keyed."""
    run = Experiment(OwnStep(call), lively(call.channels, grid), {})
    firing = _firing(run)
    dial, run, there = _dial(run) or (None, run, firing)
    layouts, unseen = _layouts(run), _generators(run)
    numpy = "numpy" in _generators(replace(run, step=replace(run.step, exchanges={})))
    # torch's generator is always seeded, in case the module draws from it only now and then.
    step = OwnStep(call, layouts=layouts, generators={"torch", *unseen}, exchanges=NUMPY if numpy else {})
    keyed = not unseen and len(layouts) == len(run.draws)
    return replace(step, firing=replace(there, rate=firing.rate), dial=dial), keyed


def _dial(run: Experiment) -> tuple[Dial, Experiment, Firing] | None:
    """The argument or attribute that the fire rate follows, one way or the other, and the module under it."""
    call = run.step.call
    names = [name for name in list(parameters(call.module))[1:] if re.search(r"fire|rate|prob|update|^p$", name)]
    for path, part in call.module.named_modules() if isinstance(call.module, nn.Module) else ():
        names += [f".{path}.{key}" for key in vars(part) if re.search(r"fire|update_(rate|prob)", key)]
    for name in (name for name in names if name not in call.contract.axes):
        with suppress(Exception):  # An argument may refuse a number.
            other = replace(run, arguments={name: ODD_RATE})
            there = _firing(other)
            if min(abs(there.rate - ODD_RATE), abs(1 - there.rate - ODD_RATE)) < 0.01:
                return Dial(name, there.rate > 0.5), other, there
    return None


def _at(run: Experiment, firing: Firing, level: float) -> Tensor:
    return run(firing.gates, lambda _: level)


def _firing(run: Experiment) -> Firing:
    """All draws of one width may be gates, as when a call takes several steps. Or one may be, beside other noise."""
    cells, widths = run.state[0, 0].numel(), {}
    for number, (kind, shape) in enumerate(run.draws):
        # Anything wider than the state is dropout in a hidden layer.
        if kind == "uniform" and prod(shape) <= run.state.numel():
            widths[number] = max(prod(shape) // cells, 1)
    for width in sorted(set(widths.values())):
        alike = tuple(number for number in widths if widths[number] == width)
        for gates in dict.fromkeys([alike, *zip(alike[:4])]):
            if (firing := _threshold(run, gates)) and (width == 1 or _by_channel(run, firing)):
                return replace(firing, by_cell=width == 1 and len(gates) == 1)
    return Firing(_share(run))


def _threshold(run: Experiment, gates: tuple[int, ...]) -> Firing | None:
    """These draws are gates if only their side of one threshold matters. The side that changes less is off."""
    below, above = run(gates, lambda _: LOW), run(gates, lambda _: HIGH)
    low, high = LOW, HIGH
    while high - low > LOW and not torch.equal(below, above):
        middle = run(gates, lambda _: (low + high) / 2)  # noqa: B023
        if not (torch.equal(middle, below) or torch.equal(middle, above)):
            return None
        low, high = ((low + high) / 2, high) if torch.equal(middle, below) else (low, (low + high) / 2)
    # The threshold must be the same under other chance, for a module may draw its rate too.
    same = (run(rng=rng).equal(run(gates, lambda d: torch.where(d < high, LOW, HIGH), rng)) for rng in range(4))
    if high - low > LOW or not all(same):
        return None
    moved = [float((result - run.state).abs().sum()) for result in (below, above)]
    # A draw that empties a cell, while the other side takes a whole step, kills cells and does not fire them.
    if not (below if moved[0] > moved[1] else above).any() and min(moved) > 0.05 * max(moved):
        return None
    rate = round(high, 4)
    return Firing(rate, gates, LOW, HIGH) if moved[0] > moved[1] else Firing(round(1 - rate, 4), gates, HIGH, LOW)


def _by_channel(run: Experiment, firing: Firing) -> bool:
    """Whether one draw fires one channel. Under dropout in a narrow hidden layer, it moves them all."""

    def one_on(drawn: Tensor) -> Tensor:
        return torch.where(drawn == drawn.max(), firing.on, firing.off)

    moved = (run(firing.gates, one_on) - _at(run, firing, firing.off)).abs()[0].flatten(1).sum(1)
    return bool(moved.max() >= 0.9 * moved.sum())


def _share(run: Experiment) -> float:
    """The share of cells that change, if chance decides which do."""
    masks = [(run(rng=rng) != run.state).any(1) for rng in range(2)]
    if torch.equal(*masks):
        return 1.0
    masks += [(run(rng=rng) != run.state).any(1) for rng in range(2, CELLS // masks[0].numel())]
    share = float(torch.cat(masks).float().mean())
    nearest = round(share * 20) / 20
    return nearest if nearest and abs(share - nearest) < 0.01 else round(share, 3)


def _layouts(run: Experiment) -> dict[int, tuple[int, ...]]:
    """A layout is right if other draws in one corner of the grid change the state in that corner."""
    corner, made, usual = torch.zeros_like(run.state[:, :1], dtype=torch.bool), run.draws, run()
    corner[:, :, *(slice(side // 2) if at else slice(side // 2, None) for at, side in enumerate(corner.shape[2:]))] = 1
    # In three dimensions or more, sides of one length would leave two of them alike.
    corner[..., : corner.shape[-1] // 5 * (corner.ndim > 4)] = 0
    orders = [o for sides in permutations(range(2, corner.ndim)) for o in ((0, 1, *sides), (0, *sides, 1))]
    layouts: dict[int, tuple[int, ...]] = {}
    for shape in dict.fromkeys(shape for _, shape in made if prod(shape) and not prod(shape) % corner.numel()):
        numbers, shares = [number for number, (_, each) in enumerate(made) if each == shape], {}
        for order in orders:
            where = corner.expand(1, prod(shape) // corner.numel(), *corner.shape[2:]).permute(order).reshape(shape)
            change = (run(numbers, lambda drawn: drawn.where(~where, 1 - drawn)) - usual).abs()  # noqa: B023
            shares[order] = float((change * corner).sum() / change.sum()) if change.any() else 1.0
            if shares[order] > 0.95:
                break
        if max(shares.values()) > 0.6:
            layouts |= dict.fromkeys(numbers, max(shares, key=shares.__getitem__))
    return layouts


def _generators(run: Experiment) -> set[str]:
    """The global generators that the module draws from where we do not see it."""

    def states() -> list[bytes]:
        return list(map(pickle.dumps, (torch.get_rng_state().numpy(), np.random.get_state(), random.getstate())))

    def around_a_step(rng: int) -> list[list[bytes]]:
        with seeded(rng):
            before = states()
            replace(run, step=replace(run.step, generators=()))()
            return [before, states()]

    (before, after), (_, otherwise) = around_a_step(0), around_a_step(1)
    if any(map(eq, after, otherwise)):
        raise InputError(
            "Your module seeds a global random generator in its step, so it would draw the same numbers at every step "
            "of every trial. Take that line out: each trial is seeded for you."
        )
    return {name for name, one, other in zip(GENERATORS, before, after, strict=True) if one != other}
