"""Vector registers for numba.

BLAS is slow to start on a few hundred cells, and its rounding depends on the batch. So the inner loops are written here
as Python that emits LLVM's vector instructions, which LLVM lowers to whatever the processor has.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
LANES = 16 if "+avx512f" in FEATURES else 4 if "-avx" in FEATURES or config.CPU_NAME == "generic" else 8
"""Floats in a register. With more than it really holds, a layer's sums spill to memory."""

FLOAT, DOUBLE, INT, LONG = ir.FloatType(), ir.DoubleType(), ir.IntType(32), ir.IntType(64)

inner = njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""For a function that allocates nothing and is called only from compiled code. Python must never call it."""


def _operator(on_floats: str, on_integers: str, *condition: str) -> Callable[["Value", Any], "Value"]:
    def apply(self: "Value", other: Any) -> "Value":
        emit = getattr(self.builder, on_integers if isinstance(self.element, ir.IntType) else on_floats)
        return Value(self.builder, emit(*condition, self.raw, self.like(other).raw))

    return apply


@dataclass(frozen=True, eq=False)
class Value:
    """A number or a vector in the code being emitted. Integers are unsigned, and comparisons with a NaN are false."""

    builder: Any
    raw: Any

    __add__, __sub__, __mul__ = _operator("fadd", "add"), _operator("fsub", "sub"), _operator("fmul", "mul")
    __and__, __or__, __xor__ = _operator("", "and_"), _operator("", "or_"), _operator("", "xor")
    __truediv__, __lshift__, __rshift__ = _operator("fdiv", ""), _operator("", "shl"), _operator("", "lshr")
    __lt__, __le__, __gt__, equals = (_operator("fcmp_ordered", "icmp_unsigned", c) for c in ("<", "<=", ">", "=="))

    @property
    def element(self) -> Any:
        return getattr(self.raw.type, "element", self.raw.type)

    def emit(self, instruction: str, *operands: Any) -> "Value":
        return Value(self.builder, getattr(self.builder, instruction)(self.raw, *operands))

    def like(self, other: Any) -> "Value":
        return other if isinstance(other, Value) else Value(self.builder, ir.Constant(self.raw.type, other))

    def to(self, element: Any, conversion: str = "bitcast") -> "Value":
        return self.emit(conversion, ir.VectorType(element, self.raw.type.count))

    def call(self, name: str, *others: Any) -> "Value":
        """One of LLVM's functions of float vectors."""
        kind, operands = self.raw.type, [self.raw, *(self.like(other).raw for other in others)]
        name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
        function = cgutils.get_or_insert_function(
            self.builder.module, ir.FunctionType(kind, [kind] * len(operands)), name
        )
        return Value(self.builder, self.builder.call(function, operands))

    def fma(self, factor: Any, term: Any) -> "Value":
        return self.call("fmuladd", factor, term)

    def unless(self, condition: "Value", other: Any) -> "Value":
        return condition.emit("select", self.like(other).raw, self.raw)

    def clamp(self, low: Any, high: Any) -> "Value":
        """This keeps a NaN."""
        raised = self.unless(self < low, low)
        return raised.unless(raised > high, high)

    def shuffle(self, other: "Value", lanes: Sequence[int]) -> "Value":
        return self.emit("shuffle_vector", other.raw, ir.Constant(ir.VectorType(INT, len(lanes)), list(lanes)))

    def splat(self, lanes: int = LANES) -> "Value":
        single = self.emit("bitcast", ir.VectorType(self.raw.type, 1))
        return single.shuffle(single, [0] * lanes)

    def lanes(self) -> list["Value"]:
        return [self.emit("extract_element", INT(lane)) for lane in range(self.raw.type.count)]

    @contextmanager
    def times(self, sums: list["Value"]) -> Iterator["Value"]:
        """A loop that gives its index. What its body puts in `sums` is carried to the next round, and out."""
        slots = [cgutils.alloca_once_value(self.builder, value.raw) for value in sums]
        with cgutils.for_range(self.builder, self.raw) as loop:
            sums[:] = [Value(self.builder, self.builder.load(slot)) for slot in slots]
            yield Value(self.builder, loop.index)
            for value, slot in zip(sums, slots, strict=True):
                self.builder.store(value.raw, slot)
        sums[:] = [Value(self.builder, self.builder.load(slot)) for slot in slots]


@dataclass(frozen=True)
class Pointer:
    builder: Any
    raw: Any
    element: Any

    def __add__(self, by: Value | int) -> "Pointer":
        index = self.builder.zext(by.raw, LONG) if isinstance(by, Value) else LONG(by)
        return Pointer(self.builder, self.builder.gep(self.raw, [index]), self.element)

    def __getitem__(self, index: Value | int) -> Value:
        return Value(self.builder, self.builder.load((self + index).raw, typ=self.element))

    def load(self, lanes: int = LANES) -> Value:
        kind = ir.VectorType(self.element, lanes)
        return Value(
            self.builder, self.builder.load(self.builder.bitcast(self.raw, kind.as_pointer()), align=4, typ=kind)
        )

    def store(self, value: Value) -> None:
        self.builder.store(value.raw, self.builder.bitcast(self.raw, value.raw.type.as_pointer()), align=4)


def transposed(rows: list[Value]) -> list[Value]:
    """LANES vectors as a square. It moves single floats only within groups of four, where processors are quick."""
    block = 4
    for pair in (2, 1):
        low = [lane // 4 * 4 + lane % 4 // 2 + lane % 2 * LANES for lane in range(LANES)]
        rows = [rows[i & ~pair].shuffle(rows[i | pair], [at + 2 * bool(i & pair) for at in low]) for i in range(LANES)]
    while block < LANES:
        low = [lane & ~block | LANES * bool(lane & block) for lane in range(LANES)]
        rows = [rows[i & ~block].shuffle(rows[i | block], [at + (i & block) for at in low]) for i in range(LANES)]
        block *= 2
    return rows


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Vector{lanes}")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(FLOAT, vector.lanes))


def emitted(function: Callable[..., Value | None], returns: Any = types.none) -> Any:
    """Lets compiled code call `function`, which gets arrays as Pointers, floats as float32 and integers as 64 bits."""

    def wrapped(context: Any, builder: Any, kind: Any, raw: Any) -> Value | Pointer:
        if isinstance(kind, types.Array):
            data = context.make_array(kind)(context, builder, raw).data
            return Pointer(builder, data, context.get_data_type(kind.dtype))
        wanted = types.float32 if isinstance(kind, types.Float) else kind if isinstance(kind, Vector) else types.int64
        return Value(builder, context.cast(builder, raw, kind, wanted))

    @intrinsic
    def call(typing: Any, *kinds: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            pairs = zip(kinds, cgutils.unpack_tuple(builder, packed[0]), strict=True)
            result = function(*(wrapped(context, builder, *pair) for pair in pairs))
            return result.raw if result else context.get_dummy_value()

        return (returns or kinds[0])(types.StarArgTuple.from_types(kinds)), generate

    return call


load = emitted(lambda array, at: (array + at).load(), Vector(LANES))
load_rgba = emitted(lambda array, at: (array + at).load(4), Vector(4))
splat, splat_rgba = emitted(Value.splat, Vector(LANES)), emitted(lambda x: x.splat(4), Vector(4))
store = emitted(lambda array, at, vector: (array + at).store(vector))
fma = emitted(Value.fma, returns=None)
total = emitted(lambda x: sum(x.to(DOUBLE, "fpext").lanes(), Value(x.builder, DOUBLE(0))), types.float64)
is_zero = emitted(lambda x: x.equals(0).emit("bitcast", ir.IntType(LANES)).equals(-1), types.boolean)
