"""The functions of a cell program, on vectors. Each is within a few roundings of float32, and keeps a NaN."""

import math
from collections.abc import Callable, Sequence

from llvmlite import ir
from numba.core import cgutils

from nca_props.engine import keyed
from nca_props.engine.cpu.simd import DOUBLE, FLOAT, INT, Value

# Minimax fits of f(x) / x, as a ratio of polynomials in x^2, up to where f(x) rounds to 1.
TANH = (
    9.0,
    (1.0, 0.136808565, 3.86950802e-3, 2.80313115e-5, 3.06425289e-8, -1.22462467e-11),
    (1.0, 0.470141886, 0.0272501567, 3.94071343e-4, 1.28903513e-6),
)
ERF = (
    3.9,
    (1.12837914, 0.188660631, 0.0513694719, 3.54022829e-3, 2.30004021e-4),
    (1.0, 0.500528614, 0.112372376, 0.0143422571, 1.04521163e-3, 2.32414021e-5, -1.13468447e-7),
)
ROUNDER = 1.5 * 2**23
"""Adding this to a small float32 rounds it to a whole number, which is left in the sum's lowest bits."""
LOG_2, SHORT_LOG_2 = math.log(2), 355 / 512
"""The second has so few bits that its multiples are exact."""


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    result = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = result.fma(x, coefficient)
    return result


def _saturating(x: Value, limit: float, above: Sequence[float], below: Sequence[float]) -> Value:
    x = x.clamp(-limit, limit)
    return x * _polynomial(x * x, above) / _polynomial(x * x, below)


def _exp(x: Value) -> Value:
    """2^n exp(rest). At the ends of the range, the bits of 2^n are those of zero and of infinity."""
    x = x.clamp(-88.0, 89.0)
    rounded = x.fma(1 / LOG_2, ROUNDER + 127)
    n = rounded - (ROUNDER + 127)
    rest = n.fma(SHORT_LOG_2 - LOG_2, n.fma(-SHORT_LOG_2, x))
    return _polynomial(rest, [1 / math.factorial(k) for k in range(7)]) * (rounded.to(INT) << 23).to(FLOAT)


def _log(x: Value) -> Value:
    """n log 2 + log(rest), with the rest within a factor of sqrt(2) of 1."""
    tiny = x < 2.0**-126
    bits = x.unless(tiny, x * 2.0**23).to(INT)
    exponent = (bits + 0x004AFB0D) >> 23
    rest, n = (bits - ((exponent - 127) << 23)).to(FLOAT), exponent.to(FLOAT, "sitofp") - x.like(127).unless(tiny, 150)
    ratio = (rest - 1) / (rest + 1)
    result = n.fma(LOG_2, ratio * _polynomial(ratio * ratio, [2 / k for k in (1, 3, 5, 7, 9)]))
    return x.call("sqrt").unless((x > 0) & (x < math.inf), result).unless(x.equals(0), -math.inf)


def _sine(x: Value, phase: float) -> Value:
    """In doubles, so that taking away whole turns loses nothing."""
    turns = x.to(DOUBLE, "fpext").fma(1 / math.tau, phase)
    turns -= turns.call("rint")
    turns = turns.unless(turns.call("fabs") > 0.25, turns.like(0.5).call("copysign", turns) - turns)
    series = [(-1) ** (k // 2) * math.tau**k / math.factorial(k) for k in range(1, 15, 2)]
    return (turns * _polynomial(turns * turns, series)).to(FLOAT, "fptrunc")


def _from_libm(name: str, a: Value, b: Value) -> Value:
    function = cgutils.get_or_insert_function(a.builder.module, ir.FunctionType(FLOAT, [FLOAT, FLOAT]), name)
    for lane, (x, y) in enumerate(zip(a.lanes(), b.lanes(), strict=True)):
        a = a.emit("insert_element", a.builder.call(function, [x.raw, y.raw]), INT(lane))
    return a


def _hashed(cell: Value, channel: Value) -> Value:
    return keyed.absorb(cell.to(INT), channel.to(INT, "fptosi"))


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "pow": lambda a, b: _from_libm("powf", a, b),
    "atan2": lambda a, b: _from_libm("atan2f", a, b),
    "minimum": lambda a, b: b.unless(b.equals(b), a.unless(b < a, b)),
    "maximum": lambda a, b: b.unless(b.equals(b), a.unless(b > a, b)),
    "lt": lambda a, b: a.like(0).unless(a < b, 1),
    "le": lambda a, b: a.like(0).unless(a <= b, 1),
    "eq": lambda a, b: a.like(0).unless(a.equals(b), 1),
    "where": lambda condition, a, b: a.unless(condition.equals(0), b),
    "clamp": lambda x, low, high: x.clamp(low, high),
    "abs": lambda x: x.call("fabs"),
    "sign": lambda x: x.like(0).unless(x > 0, 1).unless(x < 0, -1),
    "floor": lambda x: x.call("floor"),
    "round": lambda x: x.call("rint"),
    "sqrt": lambda x: x.call("sqrt"),
    "exp": _exp,
    "log": _log,
    "sin": lambda x: _sine(x, 0.0),
    "cos": lambda x: _sine(x, 0.25),
    "tanh": lambda x: _saturating(x, *TANH).clamp(-1, 1),
    "erf": lambda x: _saturating(x, *ERF).clamp(-1, 1),
    "sigmoid": lambda x: x.like(1) / (_exp(x.emit("fneg")) + 1),
    "silu": lambda x: x / (_exp(x.emit("fneg")) + 1),
    "gelu": lambda x: _saturating(x * 0.5**0.5, *ERF).fma(x * 0.5, x * 0.5),
    "uniform": lambda cell, channel: (_hashed(cell, channel) >> keyed.SPARE_BITS).to(FLOAT, "sitofp") * keyed.UNIT,
    "fine uniform": lambda cell, channel: (_hashed(cell, channel).to(FLOAT, "uitofp") + 0.5) * (1 / keyed.RANGE),
}
