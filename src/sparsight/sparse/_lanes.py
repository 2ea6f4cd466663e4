"""A row of `LANES` floats that compiled code keeps in vector registers.

The solvers' loops are too short for numba to vectorise well by itself. LLVM splits these rows into whatever
registers the processor has. Lanes take ``+``, ``*``, ``/`` and `maximum`, with lanes or with a number on the right.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numpy.typing import DTypeLike

intrinsic: Any = extending.intrinsic  # callers leave out the first argument, which its annotations keep

LANES = 16
_ALIGNMENT = 64
_INDEX = ir.IntType(32)


def padded_zeros(rows: int, columns: int, dtype: DTypeLike) -> np.ndarray:
    """Rows that start on a cache line, and are long enough to hold `columns` in whole pairs of lanes."""
    width = -(-columns // (2 * LANES)) * 2 * LANES
    spare = np.zeros(rows * width + _ALIGNMENT, dtype)
    return spare[-spare.ctypes.data % _ALIGNMENT // spare.itemsize :][: rows * width].reshape(rows, width)


class Lanes(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"sparsight.Lanes({dtype})")


@extending.register_model(Lanes)
class _InRegisters(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    row = signature.args[0]
    first = builder.gep(context.make_array(row)(context, builder, arguments[0]).data, [arguments[1]])
    return builder.bitcast(first, context.get_value_type(Lanes(row.dtype)).as_pointer())


def _shuffled(builder: Any, lanes: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(lanes, lanes, ir.Constant(ir.VectorType(_INDEX, len(order)), order))


def _spread(context: Any, builder: Any, value: Any, given: Any, wanted: Lanes) -> Any:
    """A number in every lane. Lanes stay as they are."""
    if isinstance(given, Lanes):
        return value
    empty, number = context.get_constant_undef(wanted), context.cast(builder, value, given, wanted.dtype)
    return _shuffled(builder, builder.insert_element(empty, number, _INDEX(0)), [0] * LANES)


@intrinsic
def load(_: Any, row: Any, start: Any) -> Any:
    """``row[start : start + LANES]`` of a contiguous row."""
    return Lanes(row.dtype)(row, types.intp), lambda *call: call[1].load(_address(*call), align=1)


@intrinsic
def store(_: Any, row: Any, start: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        rounded = builder.fptrunc(arguments[2], context.get_value_type(Lanes(row.dtype)))
        builder.store(rounded, _address(context, builder, signature, arguments), align=1)

    return types.void(row, types.intp, lanes), emit


def _elementwise(instruction: Callable[..., Any]) -> Any:
    @intrinsic
    def apply(_: Any, lanes: Any, other: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return instruction(builder, arguments[0], _spread(context, builder, arguments[1], other, lanes))

        return lanes(lanes, other), emit

    return apply


def _folding(instruction: Callable[..., Any]) -> Any:
    @intrinsic
    def fold(_: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            (rest,) = arguments
            while half := rest.type.count // 2:
                rest = instruction(builder, *(_shuffled(builder, rest, [*range(k, k + half)]) for k in (0, half)))
            return builder.extract_element(rest, _INDEX(0))

        return lanes.dtype(lanes), emit

    return fold


def _greater(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


maximum = _elementwise(_greater)
greatest, total = _folding(_greater), _folding(ir.IRBuilder.fadd)


@intrinsic
def first_equal(_: Any, lanes: Any, number: Any) -> Any:
    """The first lane that holds `number`, or else `LANES`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        equal = builder.fcmp_ordered("==", arguments[0], _spread(context, builder, arguments[1], number, lanes))
        return builder.cttz(builder.bitcast(equal, ir.IntType(LANES)), ir.IntType(1)(0))

    return types.Integer.from_bitwidth(LANES)(lanes, number), emit


def _define(operation: Callable[..., Any], instruction: Callable[..., Any]) -> None:
    apply = _elementwise(instruction)

    @extending.overload(operation, strict=False)
    def on_lanes(lanes: Any, other: Any) -> Any:
        return (lambda lanes, other: apply(lanes, other)) if isinstance(lanes, Lanes) else None


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define(operator.truediv, ir.IRBuilder.fdiv)
