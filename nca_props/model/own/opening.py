"""The one way in for a user's module: build it, find how to call it, steer its draws, and read it if it can be."""

from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn

from nca_props.model.arrays import Tensors
from nca_props.model.interface import Knobs
from nca_props.model.interpreter import Interpreter
from nca_props.model.own.building import build
from nca_props.model.own.call import Call, Contract, find_call
from nca_props.model.own.drawing import TORCH
from nca_props.model.own.model import OwnModel, under
from nca_props.model.own.samples import SampleDraws, lively
from nca_props.model.own.steering import steered
from nca_props.model.own.step import OwnStep
from nca_props.model.own_code import parameters, seeded
from nca_props.model.program import Program
from nca_props.model.tracing import facts
from nca_props.model.tracing.checking import LARGE, agree, other_canvases, states
from nca_props.model.tracing.rewriting import pruned, with_angle
from nca_props.model.tracing.tracer import ReadsByPython, trace
from nca_props.records.errors import InputError, blamed_on

__all__ = ["Contract", "OwnModel", "open_module"]

COST = "It runs as it is, on every cell at every step, so expect a run to take 10 to 50 times as long."


@torch.inference_mode(False)
@torch.no_grad()
def open_module(
    code: Any, tensors: Tensors | None, contract: Contract, prefix: str = "", device: str = "cpu"
) -> OwnModel:
    """`code` is anything that `Custom.module` takes. Without tensors, a module keeps the weights that it has."""
    module, notes = build(code, tensors, prefix, "cpu")
    call, grid = find_call(module, tensors or {}, contract)
    with blamed_on("Your module"):
        counter = _counter(call, grid)
        step, keyed = steered(call, grid)
        own = Knobs(step.firing.rate, own=tuple(sorted(contract.axes.items())))
        if size := _step_size_argument(step, own, grid):
            step, own = replace(step, takes_step_size=True), replace(own, step_size=size)
        sketch, refusal = _read(step, own, grid) if len(grid) == 2 else (None, "Only 2-D modules are read")
        refusal = counter or refusal or (None if keyed else "It draws random numbers that are not one for each cell")
        program = None if refusal else sketch
        alone = not program and not _batches(step, own, grid)
    padding = facts.padding(sketch) if sketch else None
    own = replace(own, padding=padding or "zeros", step_size=size or 1.0)
    if program:
        notes.append(
            f"Your module was read as a program of {len(program.instructions)} instructions for one cell, which "
            "equals it on every state that was tried and runs in its place."
        )
    elif len(grid) == 2:
        notes.append(f"Your module could not be read as one rule for every cell. {refusal}. {COST}")
    notes += [
        f"Its attribute {name[1:]} is set to 1, so that a call is one step." for name in call.arguments if "." in name
    ]
    if (dial := step.dial) and dial.inverted:
        notes.append(
            f"Your module's {dial.name.lstrip('.')} is inverted: a higher number fires fewer cells. Here fire_rate is "
            f"always the share of cells that fire, which for your module's own setting is {own.fire_rate:g}."
        )
    # With all its draws keyed and no `if` on the state, it has no way to reach a global generator.
    placed = replace(step, generators=()) if keyed and not (program or alone) else step
    if device == "cpu":
        placed = placed if program else _unwatched(placed, own, grid)
    else:
        placed = replace(placed, call=replace(call, module=build(code, tensors, prefix, device)[0]), device=device)
    # A sketch may have missed a read, so it can only show that the reach is long.
    reach = max(facts.reach(sketch), 0 if program else 4) if sketch else None
    fixed = _fixed(step, program, grid)
    return OwnModel(step, placed, grid, own, padding, program, sketch, reach, keyed, alone, fixed, notes)


def _read(step: OwnStep, own: Knobs, grid: tuple[int, ...]) -> tuple[Program, str | None]:
    """The program, and why it cannot stand in for the module, if it cannot."""
    module = under(step, own)
    found = trace(module, step.channels, grid)
    if found.refusal:
        return found.program, found.refusal
    program = pruned(found.program)
    grids = [*LARGE, step.call.contract.grids[0]]
    ours = under(Interpreter(program), own)
    for name, state in chain(states(module, step.channels, grid), other_canvases(step.channels, grids)):
        try:
            same = agree(module, ours, state)
        except Exception:
            # A module may refuse a canvas, if it is not square or is narrower than a kernel.
            same = state.shape[2:] != grid
        if not same:
            return program, f"What was read of it differs from it on {name}"
    return program, None


def _fixed(step: OwnStep, program: Program | None, grid: tuple[int, ...]) -> dict[str, str]:
    fixed = {}
    if not program:
        fixed = {"padding": "your module does its own padding", "angle": "your module does its own perception"}
    elif not with_angle(program, 0):
        fixed["angle"] = "your module's filters are not gradients that can be turned"
    if not (step.firing.gates or step.dial or step.fired_by_us):
        fixed["fire_rate"] = f"your module fires {step.firing.rate:.0%} of its cells, by draws that cannot be steered"
    if not (step.takes_step_size or program):
        fixed["step_size"] = "your module takes no step_size"
    # The program of a module that takes only square canvases knows no such limit.
    if not step.call.accepts((grid[0] + 5, *(side + (5 if program and grid[0] == side else 2) for side in grid[1:]))):
        fixed["canvas"] = "your module does not run on other canvases"
    return fixed


def _step_size_argument(step: OwnStep, own: Knobs, grid: tuple[int, ...]) -> float | None:
    """Its default, if the module has an argument `step_size` and heeds it."""
    if not (argument := parameters(step.call.module).get("step_size")):
        return None
    size = float(argument.default) if isinstance(argument.default, int | float) else 1.0
    passing, state, draws = replace(step, takes_step_size=True), lively(step.channels, grid), SampleDraws(grid)
    usual, same, halved = (
        each(state.clone(), replace(own, step_size=level), draws)
        for each, level in ((step, size), (passing, size), (passing, size / 2))
    )
    return size if _equal(usual, same) and not _equal(same, halved) else None


def _counter(call: Call, grid: tuple[int, ...]) -> str | None:
    """A module whose result depends on its earlier calls is refused. One that only counts them is not read."""
    parts = call.module.modules() if isinstance(call.module, nn.Module) else ()
    holders: list[Any] = [holder for part in parts for holder in (vars(part), part._buffers)]

    def numbers() -> dict[tuple[int, str], float]:
        held = {(at, key): value for at, holder in enumerate(holders) for key, value in holder.items()}
        single = {
            key: v for key, v in held.items() if type(v) in (int, float) or (torch.is_tensor(v) and v.numel() == 1)
        }
        return {key: float(value) for key, value in single.items()}

    def result(rng: int) -> Tensor:
        return OwnStep(call)(lively(call.channels, grid, rng), Knobs(1.0), SampleDraws(grid))

    first, before, _, again = result(0), numbers(), result(1), result(0)
    counting = [key for key, value in numbers().items() if abs(value - before.get(key, value)) > 0]
    for at, key in counting:
        holders[at][key] = holders[at][key] + 1_000_003
    if not (_equal(first, again) and _equal(first, result(0))):
        raise InputError(
            "Your module gave two results for one state and one rng, so no trial could be replayed. It must keep "
            "nothing between calls, and draw from the global generators of torch, numpy or random."
        )
    return f"It changes its {counting[0][1]} at each call" if counting else None


def _batches(step: OwnStep, own: Knobs, grid: tuple[int, ...]) -> bool:
    """Whether a batch leaves each trial as it would be alone. A norm over the batch does not, and an `if` may not."""
    batch = torch.cat([scale * lively(step.channels, grid, rng) for rng, scale in enumerate((0.3, 1, 2))])
    apart = torch.cat([step(one.clone(), own, SampleDraws(grid, 0, [n])) for n, one in enumerate(batch.split(1))])
    read: list[Tensor] = []
    try:
        with ReadsByPython(read.append):
            together = step(batch, own, SampleDraws(grid, 0, range(3)))
    except Exception:  # Some modules take one state only.
        return False
    return not read and torch.allclose(apart, together, atol=1e-5, rtol=1e-4)


def _unwatched(step: OwnStep, own: Knobs, grid: tuple[int, ...]) -> OwnStep:
    """The quickest way to supply its draws that gives the same step. Most modules use one random function."""
    state, draws = lively(step.channels, grid), SampleDraws(grid)
    expected = step(state.clone(), own, draws)
    for exchanges in (*({place: TORCH[place]} for place in TORCH), TORCH):
        quick = replace(step, exchanges={**step.exchanges, **exchanges}, watched=False)
        with suppress(Exception), seeded(0):  # It may name a device that is not there.
            before = torch.get_rng_state()
            # A draw that slipped through may matter only on other states, but the generator shows it.
            if _equal(quick(state.clone(), own, draws), expected) and torch.equal(before, torch.get_rng_state()):
                return quick
    return step


def _equal(one: Tensor, other: Tensor) -> bool:
    return torch.equal(one.nan_to_num(), other.nan_to_num())
