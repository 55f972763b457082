"""A program under another padding, angle or step size, whether or not the module's code has an argument for it."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np

from nca_props.model.program import (
    Constant,
    Instruction,
    Knob,
    Linear,
    Map,
    Program,
    Read,
    Reduce,
    Tap,
    as_convolution,
    reads,
    whole,
)
from nca_props.model.rule import Padding
from nca_props.model.tracing.facts import neighbours, pools, updates


def pruned(program: Program) -> Program:
    """Without the instructions that the next state does not depend on."""
    needed = {0, *(tap.value for tap in program.output)}
    for at in reversed(range(len(program.instructions))):
        needed.update(tap.value for read in reads(program.instructions[at]) * (at in needed) for tap in read)
    return _rebuilt(program, lambda at, instruction, place: [instruction] * (at in needed))


def with_step_size(program: Program, own: float) -> Program:
    """The change is scaled by the trial's step size over the module's own.

    If nothing adds a change to the state, the whole step is scaled, except that what it empties stays empty.
    """
    if not (adding := updates(program)):
        end, width, state = len(program.instructions), program.channels, whole(0, program.channels)
        blend = (
            Map("sub", (program.output, state)),
            Map("add", (state, whole(end, width))),
            Map("where", (program.output, whole(end + 1, width), program.output)),
        )
        program, adding = Program(program.instructions + blend, whole(end + 2, width)), {end + 1: 1}

    def scaled(at: int, instruction: Instruction, place: int) -> list[Instruction]:
        if at not in adding or not isinstance(instruction, Map):
            return [instruction]
        scale = Knob("step_size"), Constant((own,)), Map("div", (whole(place, 1), whole(place + 1, 1)))
        operands, side = list(instruction.operands), adding[at]
        change = Map("mul", (operands[side], whole(place + 2, 1) * instruction.width))
        operands[side] = whole(place + 3, instruction.width)
        return [*scale, change, Map(instruction.function, tuple(operands))]

    return _rebuilt(program, scaled)


def with_padding(program: Program, padding: Padding) -> Program:
    def walled(instruction: Instruction) -> Instruction:
        # As for the built-in rule, only wrapping changes an alive mask.
        if pools(instruction) and padding != "circular":
            wall = -math.inf if instruction.function == "amax" else math.inf  # type: ignore[union-attr]
            return _retapped(instruction, lambda tap: tap._replace(wall=wall) if tap.wall == "circular" else tap)
        other = 0.0 if padding == "zeros" else padding
        return _retapped(instruction, lambda tap: tap._replace(wall=other) if tap.dy or tap.dx else tap)

    return replace(program, instructions=tuple(map(walled, program.instructions)))


def with_angle(program: Program, degrees: float) -> Program | None:
    """Its gradients turned, so that it grows its pattern turned clockwise. None unless every filter is a gradient or
    the same from all sides, and one is a gradient."""
    instructions, turned = list(program.instructions), False
    for at, instruction in enumerate(instructions):
        if isinstance(instruction, Reduce) or not any(neighbours(instruction)):
            continue
        if not isinstance(instruction, Linear):
            return None
        sources, kernels = as_convolution(instruction)
        round_ = np.isclose(kernels, np.rot90(kernels, 1, (3, 4))).all((3, 4), keepdims=True)
        if not (round_ | np.isclose(kernels, -np.rot90(kernels, 2, (3, 4))).all((3, 4), keepdims=True)).all():
            return None
        radians, span = math.radians(degrees), range(-(kernels.shape[-1] // 2), kernels.shape[-1] // 2 + 1)
        mixed = math.cos(radians) * kernels + math.sin(radians) * np.rot90(kernels, -1, (3, 4))
        read = [Tap(*tap[:2], dy, dx, tap.wall) for tap, dy, dx in product(sources, span, span)]
        weight = np.where(round_, kernels, mixed).reshape(*kernels.shape[:2], -1).astype(np.float32)
        instructions[at], turned = Linear(tuple(read), weight, instruction.bias), turned or not round_.all()
    return replace(program, instructions=tuple(instructions)) if turned else None


def _rebuilt(program: Program, replaced: Callable[[int, Instruction, int], list[Instruction]]) -> Program:
    """Each instruction gives way to a list, whose last stands for it. `replaced` is told where the list will start."""
    instructions: list[Instruction] = []
    places: list[int] = []

    def moved(tap: Tap) -> Tap:
        return Tap(places[tap.value], *tap[1:])

    for at, instruction in enumerate(program.instructions):
        instructions += replaced(at, _retapped(instruction, moved), len(instructions))
        places.append(len(instructions) - 1)
    return Program(tuple(instructions), tuple(map(moved, program.output)))


def _retapped(instruction: Instruction, change: Callable[[Tap], Tap]) -> Instruction:
    changed: list[Read] = [tuple(map(change, read)) for read in reads(instruction)]
    if isinstance(instruction, Map):
        return replace(instruction, operands=tuple(changed))
    return replace(instruction, read=changed[0]) if isinstance(instruction, Linear | Reduce) else instruction
