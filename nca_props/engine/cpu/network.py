"""The built-in rule as a cell program. It restates `model/step.py`, against which it is tested."""

import math
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from nca_props.engine.cpu.lowering import Lowering
from nca_props.engine.cpu.schedule import Schedule, fills_of, schedule_of
from nca_props.engine.cpu.tiles import aligned
from nca_props.model.arrays import Floats
from nca_props.model.program import (
    Constant,
    Fire,
    Function,
    Instruction,
    Knob,
    Linear,
    Map,
    Program,
    Read,
    Reduce,
    State,
    Tap,
    Wall,
    whole,
)
from nca_props.model.rule import ALPHA, LEAK, Padding, Rule

SLOPES = {"relu": 0.0, "leaky_relu": LEAK}
AROUND = list(product((-1, 0, 1), repeat=2))


@dataclass(frozen=True)
class _Shape:
    """Rules of one shape differ only in numbers that end up among the code's weights."""

    key: tuple[Any, ...]
    rule: Rule[Floats] = field(compare=False)


def schedule_for(rule: Rule[Floats], padding: Padding) -> Schedule:
    """Inference tries a thousand rules of a few shapes. So each shape is scheduled once, with serial numbers in place
    of its weights. Zeros among the filters, and filters that see only their own cell, are part of the shape."""
    values: list[Floats] = [np.array([0, 1], np.float32)]

    def serials(array: Floats) -> Floats:
        values.append(array)
        return np.arange(-array.size, 0).reshape(array.shape) + np.float32(sum(value.size for value in values))

    numbered, neighbours = rule.convert(serials), np.delete(rule.filters.reshape(*rule.filters.shape[:2], 9), 4, 2)
    filters = np.where(np.expand_dims(neighbours.any(2), (2, 3)) & (rule.filters != 0), numbered.filters, rule.filters)
    convention = tuple(value for name, value in vars(rule).items() if name not in ("filters", "layers"))
    key = convention, tuple(value.shape for value in values), filters.tobytes()
    shared = _scheduled(_Shape(key, replace(numbered, filters=filters)), padding)
    weights, finite = aligned(len(shared.code.weights)), np.isfinite(shared.code.weights)
    weights[:] = shared.code.weights
    weights[finite] = np.concatenate(values, axis=None)[weights[finite].astype(int)]
    fills = fills_of(lambda: Lowering(program_of(rule, padding)))
    return replace(shared, code=shared.code._replace(weights=weights), fills=fills)


@lru_cache(128)
def _scheduled(shape: _Shape, padding: Padding) -> Schedule:
    return schedule_of(Lowering(program_of(shape.rule, padding)))


def program_of(rule: Rule[Floats], padding: Padding) -> Program:
    instructions: list[Instruction] = []

    def add(instruction: Instruction) -> Read:
        instructions.append(instruction)
        return whole(len(instructions) - 1, instruction.width)

    def apply(function: Function, *operands: Read | float) -> Read:
        reads = [operand if isinstance(operand, tuple) else add(Constant((operand,))) for operand in operands]
        return add(Map(function, tuple(read * (max(map(len, reads)) // len(read)) for read in reads)))

    def around(read: Read, wall: Wall) -> Read:
        return tuple(Tap(tap.value, tap.channel, dy, dx, wall) for tap in read for dy, dx in AROUND)

    def living(state: Read) -> Read:
        wall: Wall = "circular" if padding == "circular" and rule.alive_wraps else -math.inf
        return apply("lt", rule.alive_threshold, add(Reduce("amax", around(state[ALPHA : ALPHA + 1], wall), 1)))

    def activated(x: Read) -> Read:
        if rule.activation == "leaky_relu":
            return apply("maximum", x, apply("mul", x, LEAK))
        if rule.activation == "elu":
            return apply("where", apply("lt", 0.0, x), x, apply("sub", apply("exp", x), 1.0))
        return apply(rule.activation, x)

    state, (count, channels) = add(State(rule.channels)), rule.filters.shape[:2]
    filters = rule.filters.reshape(count, channels, 9).swapaxes(0, 1)
    seen = add(Linear(around(state, 0.0 if padding == "zeros" else padding), filters, np.zeros(count * channels, "f")))
    values = tuple(tap for number in range(count) for tap in seen[number::count])
    for index, layer in enumerate(rule.layers):
        values = add(Linear(activated(values) if index else values, layer.weight[None], layer.bias))
    before, moved = living(state), apply("add", state, apply("mul", values, add(Knob("step_size"))))
    state = apply("where", apply("mul", add(Fire()), before if rule.alive == "gate" else 1.0), moved, state)
    if rule.clamp:
        state = apply("minimum", apply("maximum", state, rule.clamp[0]), rule.clamp[1])
    if rule.alive in ("both", "after"):
        state = apply("mul", state, living(state))
    if rule.alive in ("both", "before"):
        state = apply("mul", state, before)
    return Program(tuple(instructions), state)
