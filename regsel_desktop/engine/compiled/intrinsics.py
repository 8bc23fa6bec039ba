"""The instructions that numba compiles for each function of `simd`."""

import inspect
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending, types
from numba.core import cgutils

from regsel_desktop.engine.compiled import simd
from regsel_desktop.engine.compiled.simd import LANES

Build = Callable[[Any, Any, Any, Any], Any]  # takes numba's context, LLVM's builder, the signature and the values

_numba: Any = extending
_utilities: Any = cgutils
_Type: Any = types.Type
_LLVM = ir.VectorType(ir.DoubleType(), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)
_FLAGS = ("contract", "nsz")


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


def _compiles(function: Callable[..., Any], result: Any, *arguments: Any) -> Callable[[Build], None]:
    """Declare a function's types, to which its arguments are cast. `types.Array` stands for any array."""

    def typer(*given: Any) -> Any:
        return result(
            *(kind if wanted is types.Array else wanted for kind, wanted in zip(given, arguments, strict=True))
        )

    def declare(build: Build) -> None:
        typer.pysig = inspect.signature(function)  # type: ignore[attr-defined]
        _numba.type_callable(function)(lambda context: typer)
        _numba.lower_builtin(function, *arguments)(build)

    return declare


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """A pointer to the vector that the first two arguments, a row and a start, name."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _LLVM.as_pointer())


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call one of LLVM's functions of a vector."""
    kind = ir.FunctionType(result, [value.type for value in values])
    function = _utilities.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, values, fastmath=("reassoc", "nsz"))


@_compiles(simd.across, types.range_state64_type, types.int64, types.int64, types.int64)
def _across(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return context.get_function(range, signature)(builder, values)


@_compiles(simd.load, _VECTOR, types.Array, types.int64)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature, values), align=8)


@_compiles(simd.store, types.void, types.Array, types.int64, _VECTOR)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _address(context, builder, signature, values), align=8)
    return context.get_dummy_value()


@_compiles(simd.repeat, _VECTOR, types.float64)
def _repeat(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    first = builder.insert_element(_LLVM(ir.Undefined), values[0], ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@_compiles(simd.where_less, _VECTOR, _VECTOR, _VECTOR, _VECTOR, _VECTOR)
def _where_less(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", *values[:2]), *values[2:])


@_compiles(simd.larger, _VECTOR, _VECTOR, _VECTOR)
def _larger(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", *values), *values)


@_compiles(simd.root, _VECTOR, _VECTOR)
def _root(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _call(builder, "sqrt", _LLVM, *values)


@_compiles(simd.total, types.float64, _VECTOR)
def _total(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _call(builder, "vector.reduce.fadd", ir.DoubleType(), ir.DoubleType()(0), *values)


@_compiles(simd.count_less, types.int64, _VECTOR, _VECTOR)
def _count_less(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<", *values), ir.IntType(LANES))
    return builder.ctpop(builder.zext(bits, ir.IntType(64)))


@_compiles(simd.power_of_two, _VECTOR, _VECTOR)
def _power_of_two(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    # Beside 2**52, a whole number lies in the lowest bits.
    biased = builder.bitcast(builder.fadd(values[0], _LLVM([2.0**52 + 1023] * LANES)), _BITS)
    return builder.bitcast(builder.shl(biased, _BITS([52] * LANES)), _LLVM)


@_compiles(simd.binary_exponent, _VECTOR, _VECTOR)
def _binary_exponent(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    biased = builder.lshr(builder.bitcast(values[0], _BITS), _BITS([52] * LANES))
    beside = builder.or_(biased, builder.bitcast(_LLVM([2.0**52] * LANES), _BITS))
    return builder.fsub(builder.bitcast(beside, _LLVM), _LLVM([2.0**52 + 1023] * LANES))
