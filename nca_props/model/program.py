"""A cell program: one step of an automaton, as the instructions that every cell of a 2-D canvas follows.

Instruction i makes value i, which is `width` float32 numbers in every cell. It reads only earlier values. Truth is 1
and falsehood 0. This is plain data, so that the CPU kernel runs it without torch.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from nca_props.model.arrays import Floats

Wall: TypeAlias = float | Literal["circular", "reflect", "replicate"]
"""What a read finds beyond the canvas: a number (which may be infinite), or a cell chosen as by torch's `pad`."""

Function: TypeAlias = Literal[
    "abs", "sign", "floor", "round", "sqrt", "exp", "log", "sin", "cos", "tanh", "sigmoid", "erf",
    "relu", "silu", "gelu",
    "add", "sub", "mul", "div", "pow", "atan2", "minimum", "maximum", "lt", "le", "eq",
    "where",
]  # fmt: skip
"""Each is torch's function of that name, of one, two or three operands. `where` selects by whether its first operand
is other than zero. `relu`, `minimum` and `maximum` keep a NaN, `round` goes to even, and `gelu` is the exact one."""


class Tap(NamedTuple):
    """One number that a cell reads: a channel of a value, in the cell `dy` below and `dx` to the right."""

    value: int
    channel: int
    dy: int = 0
    dx: int = 0
    wall: Wall = 0.0


Read: TypeAlias = tuple[Tap, ...]


@dataclass(frozen=True)
class State:
    """The state before the step. It is always instruction 0."""

    width: int


@dataclass(frozen=True)
class Constant:
    """The same in every cell. It is read only at dy = dx = 0."""

    values: tuple[float, ...]

    @property
    def width(self) -> int:
        return len(self.values)


@dataclass(frozen=True)
class Knob:
    """A constant that each trial sets."""

    name: Literal["step_size"]
    width: int = 1


@dataclass(frozen=True)
class Fire:
    """1 in the cells that fire at this step, at the trial's fire rate, and 0 in the others."""

    width: int = 1


@dataclass(frozen=True)
class Draw:
    """Keyed draws, new in every cell, channel and step. `index` tells the draws of one step apart."""

    kind: Literal["uniform", "normal"]
    index: int
    width: int


@dataclass(frozen=True, eq=False)
class Linear:
    """Group g maps its own run of `read` to its own run of the result. A dense layer is one group."""

    read: Read
    weight: Floats
    """[groups, outputs a group, inputs a group]"""
    bias: Floats
    """[width]"""

    @property
    def width(self) -> int:
        return len(self.bias)


@dataclass(frozen=True)
class Map:
    """Channel c is the function of tap c of each operand. An operand is broadcast by repeating a tap."""

    function: Function
    operands: tuple[Read, ...]

    @property
    def width(self) -> int:
        return len(self.operands[0])


@dataclass(frozen=True)
class Reduce:
    """Channel c reduces run c of `read`, which is `width` runs of equal length. A NaN is kept."""

    function: Literal["sum", "amax", "amin"]
    read: Read
    width: int


Instruction: TypeAlias = State | Constant | Knob | Fire | Draw | Linear | Map | Reduce


@dataclass(frozen=True, eq=False)
class Program:
    instructions: tuple[Instruction, ...]
    output: Read
    """The next state, a tap for each channel."""

    @property
    def channels(self) -> int:
        return len(self.output)


def reads(instruction: Instruction) -> tuple[Read, ...]:
    if isinstance(instruction, Map):
        return instruction.operands
    return (instruction.read,) if isinstance(instruction, Linear | Reduce) else ()


def whole(value: int, width: int) -> Read:
    """Every channel of a value, in the cell itself."""
    return tuple(Tap(value, channel) for channel in range(width))


def as_convolution(linear: Linear) -> tuple[Read, Floats]:
    """The channels that it reads, group by group, and kernels [groups, outputs, channels, side, side] over them."""
    groups, outputs, inputs = linear.weight.shape
    runs = [linear.read[group * inputs : (group + 1) * inputs] for group in range(groups)]
    # A tap in the cell itself meets no wall, so it can go with its neighbours whatever theirs is.
    walls = {tap[:2]: tap.wall for tap in linear.read if tap.dy or tap.dx}
    source = {tap: Tap(*tap[:2], wall=tap.wall if tap.dy or tap.dx else walls.get(tap[:2], 0.0)) for tap in linear.read}
    sources = [list(dict.fromkeys(source[tap] for tap in run)) for run in runs]
    most, reach = max(map(len, sources)), max(max(abs(tap.dy), abs(tap.dx)) for tap in linear.read)
    kernels = np.zeros((groups, outputs, most, 2 * reach + 1, 2 * reach + 1), np.float32)
    for run, found, weight, kernel in zip(runs, sources, linear.weight, kernels, strict=True):
        places = {each: at for at, each in enumerate(found)}
        for tap, column in zip(run, weight.T, strict=True):
            kernel[:, places[source[tap]], reach + tap.dy, reach + tap.dx] += column
    return tuple(tap for found in sources for tap in found + found[:1] * (most - len(found))), kernels
