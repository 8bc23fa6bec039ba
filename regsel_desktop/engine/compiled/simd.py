"""Eight floats as one value inside compiled code, with + - * and /.

The searches loop over rows of 10 to 50 numbers, where the set-up of a loop that the compiler vectorises costs more
than the work. Rows are padded to whole vectors instead. LLVM splits a vector to suit the processor.
"""

import operator
from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending, types
from numba.core import cgutils

from regsel_desktop.arrays import Floats

LANES = 8
Vector = Any


_numba: Any = extending
_utilities: Any = cgutils
_Type: Any = types.Type
_LLVM = ir.VectorType(ir.DoubleType(), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)
_FLAGS = ("contract", "nsz")


def padded(length: int) -> int:
    """The length rounded up to whole vectors, at least one."""
    return -(-max(length, 1) // LANES) * LANES


def aligned_zeros(*shape: int) -> Floats:
    """An array in which no vector straddles two cache lines."""
    spare = np.zeros(prod(shape) + LANES)
    start = -spare.ctypes.data // spare.itemsize % LANES
    return spare[start : start + prod(shape)].reshape(shape)


class _VectorType(_Type):  # type: ignore[misc]
    pass


_VECTOR = _VectorType("Vector")
_numba.register_model(_VectorType)(lambda manager, kind: _numba.models.PrimitiveModel(manager, kind, _LLVM))


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    def typer(left: Any, right: Any) -> Any:
        return _VECTOR if left == right == _VECTOR else None

    _numba.type_callable(function)(lambda context: typer)
    _numba.lower_builtin(function, _VectorType, _VectorType)(
        lambda context, builder, signature, values: getattr(builder, instruction)(*values, flags=_FLAGS)
    )


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, "i" + _name), _instruction)


def _intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = _numba.intrinsic(typer)
    return compiled


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """A pointer to the vector that the first two arguments, a row and a start, name."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _LLVM.as_pointer())


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call one of LLVM's functions of a vector."""
    kind = ir.FunctionType(result, [value.type for value in values])
    function = _utilities.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, values, fastmath=("reassoc", "nsz"))


@_intrinsic
def load(typing: Any, row: Any, start: Any) -> Any:
    """The vector that begins at `row[start]`. Bounds are not checked."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8)

    return _VECTOR(row, types.int64), build


@_intrinsic
def store(typing: Any, row: Any, start: Any, vector: Any) -> Any:
    """Write a vector from `row[start]` on. Bounds are not checked."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=8)

    return types.void(row, types.int64, _VECTOR), build


@_intrinsic
def repeat(typing: Any, number: Any) -> Any:
    """A vector with the number in every lane."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_LLVM(ir.Undefined), values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _VECTOR(types.float64), build


@_intrinsic
def where_less(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then` if left < right, and else `otherwise`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *values[:2]), *values[2:])

    return _VECTOR(_VECTOR, _VECTOR, _VECTOR, _VECTOR), build


@_intrinsic
def larger(typing: Any, left: Any, right: Any) -> Any:
    """The maximum in each lane."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values), *values)

    return _VECTOR(_VECTOR, _VECTOR), build


@_intrinsic
def root(typing: Any, vector: Any) -> Any:
    """The square root in each lane."""
    return _VECTOR(_VECTOR), lambda context, builder, signature, values: _call(builder, "sqrt", _LLVM, *values)


@_intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "vector.reduce.fadd", ir.DoubleType(), ir.DoubleType()(0), *values)

    return types.float64(_VECTOR), build


@_intrinsic
def count_less(typing: Any, left: Any, right: Any) -> Any:
    """The number of lanes in which left < right."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *values), ir.IntType(LANES))
        return builder.ctpop(builder.zext(bits, ir.IntType(64)))

    return types.int64(_VECTOR, _VECTOR), build


@_intrinsic
def power_of_two(typing: Any, exponents: Any) -> Any:
    """In each lane, 2 to a whole power between -1022 and 1023."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # Beside 2**52, a whole number lies in the lowest bits.
        biased = builder.bitcast(builder.fadd(values[0], _LLVM([2.0**52 + 1023] * LANES)), _BITS)
        return builder.bitcast(builder.shl(biased, _BITS([52] * LANES)), _LLVM)

    return _VECTOR(_VECTOR), build


@_intrinsic
def binary_exponent(typing: Any, vector: Any) -> Any:
    """In each lane, the logarithm of a positive number to base 2, rounded down."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        biased = builder.lshr(builder.bitcast(values[0], _BITS), _BITS([52] * LANES))
        beside = builder.or_(biased, builder.bitcast(_LLVM([2.0**52] * LANES), _BITS))
        return builder.fsub(builder.bitcast(beside, _LLVM), _LLVM([2.0**52 + 1023] * LANES))

    return _VECTOR(_VECTOR), build
