"""The built-in rule as a cell program. It restates `model/step.py`, against which it is tested."""

import math
from itertools import product

import numpy as np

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
