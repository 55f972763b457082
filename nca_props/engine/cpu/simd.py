"""Vector registers for numba.

BLAS is slow to start on a few hundred cells, and its rounding depends on the batch. These few operations let the
kernel keep a tile of cells in registers instead. LLVM lowers them to whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

WIDE = "+avx512f" in (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES)
LANES = 16 if WIDE else 8
ROWS = 12 if WIDE else 6
"""Cells in a tile: two accumulators each, which with the weights fill the register file."""

FLOAT = ir.FloatType()


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Vector{lanes}")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(FLOAT, vector.lanes))


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def _vector_at(builder: Any, address: Any, lanes: int = LANES) -> Any:
    return builder.bitcast(address, ir.VectorType(FLOAT, lanes).as_pointer())


def _load(builder: Any, address: Any, lanes: int = LANES) -> Any:
    return builder.load(_vector_at(builder, address, lanes), align=4, typ=ir.VectorType(FLOAT, lanes))


def _splat(builder: Any, scalar: Any, lanes: int = LANES) -> Any:
    empty = ir.Constant(ir.VectorType(FLOAT, lanes), ir.Undefined)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), lanes), None))


def _fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    signature = ir.FunctionType(a.type, [a.type] * 3)
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, f"llvm.fmuladd.v{a.type.count}f32"), [a, b, c]
    )


def _at_least(builder: Any, x: Any, floor: Any) -> Any:
    """Unlike a maximum, this keeps a NaN."""
    return builder.select(builder.fcmp_ordered("<", x, floor), floor, x)


def _of_width(lanes: int) -> tuple[Any, Any]:
    @intrinsic
    def load(typing: Any, array: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _load(builder, _address(context, builder, array, *args), lanes)

        return Vector(lanes)(array, types.intp), generate

    @intrinsic
    def splat(typing: Any, scalar: Any) -> Any:
        return Vector(lanes)(types.float32), lambda context, builder, signature, args: _splat(builder, args[0], lanes)

    return load, splat


load, splat = _of_width(LANES)
load_rgba, splat_rgba = _of_width(4)


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1])
        builder.store(args[2], _vector_at(builder, address, vector.lanes), align=4)

    return types.none(array, types.intp, vector), generate


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    return a(a, b, c), lambda context, builder, signature, args: _fma(builder, *args)


@intrinsic
def clip(typing: Any, x: Any, low: Any, high: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        raised = _at_least(builder, args[0], args[1])
        return builder.select(builder.fcmp_ordered(">", raised, args[2]), args[2], raised)

    return x(x, low, high), generate


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = ir.DoubleType()(0)
        for lane in range(vector.lanes):
            result = builder.fadd(
                result, builder.fpext(builder.extract_element(args[0], ir.IntType(32)(lane)), result.type)
            )
        return result

    return types.float64(vector), generate


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def lanewise(typing: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda context, builder, signature, args: getattr(builder, instruction)(*args)

    @overload(operation)
    def on_vectors(a, b):  # type: ignore[no-untyped-def]  # numba wants the signature of the lambda
        return (lambda a, b: lanewise(a, b)) if isinstance(a, Vector) else None


_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


def _panel(vectors: int) -> Any:
    @intrinsic
    def panel(typing: Any, inputs: Any, chunks: Any, weights: Any, at: Any, outputs: Any, to: Any, slope: Any) -> Any:
        """outputs = activation(bias + inputs @ weights), for ROWS cells and `vectors` * LANES outputs.

        Activations lie as [chunk, ROWS, LANES]. From `at`, `weights` holds the bias and then a row for each input.
        """

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            def offset(address: Any, by: int, times: Any = None) -> Any:
                return builder.gep(
                    address, [cgutils.intp_t(by) if times is None else builder.mul(times, times.type(by))]
                )

            width = vectors * LANES
            source = _address(context, builder, inputs, args[0], cgutils.intp_t(0))
            bias = _address(context, builder, weights, args[2], args[3])
            sums = {
                (row, v): cgutils.alloca_once_value(builder, _load(builder, offset(bias, v * LANES)))
                for row in range(ROWS)
                for v in range(vectors)
            }
            with (
                cgutils.for_range(builder, args[1]) as chunk,
                cgutils.for_range(builder, cgutils.intp_t(LANES)) as lane,
            ):
                column = offset(offset(source, ROWS * LANES, chunk.index), 1, lane.index)
                line = offset(offset(offset(bias, width), LANES * width, chunk.index), width, lane.index)
                factors = [_load(builder, offset(line, v * LANES)) for v in range(vectors)]
                for row in range(ROWS):
                    x = _splat(builder, builder.load(offset(column, row * LANES), typ=FLOAT))
                    for v, factor in enumerate(factors):
                        builder.store(_fma(builder, x, factor, builder.load(sums[row, v])), sums[row, v])
            destination = _address(context, builder, outputs, args[4], args[5])
            for (row, v), slot in sums.items():
                x = builder.load(slot)
                activated = _at_least(builder, x, builder.fmul(x, _splat(builder, args[6])))
                builder.store(activated, _vector_at(builder, offset(destination, (v * ROWS + row) * LANES)), align=4)

        return types.none(inputs, types.intp, weights, types.intp, outputs, types.intp, types.float32), generate

    return panel


narrow_panel, wide_panel = _panel(1), _panel(2)
