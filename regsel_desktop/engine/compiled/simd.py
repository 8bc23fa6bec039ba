"""Eight floats as one value inside a kernel, with + - * and /.

The searches loop over rows of 10 to 50 numbers, where the set-up of a loop that the compiler vectorises costs more
than the work. Rows are padded to whole vectors instead. LLVM splits a vector to suit the processor.

An interpreted kernel calls the functions here. For a compiled one, `intrinsics` gives the instructions of each.
"""

from collections.abc import Iterable
from math import prod
from typing import Any

import numpy as np

from regsel_desktop.arrays import Floats

LANES = 8
Vector = Any


def padded(length: int) -> int:
    """The length rounded up to whole vectors, at least one."""
    return -(-max(length, 1) // LANES) * LANES


def aligned_zeros(*shape: int) -> Floats:
    """An array in which no vector straddles two cache lines."""
    spare = np.zeros(prod(shape) + LANES)
    start = -spare.ctypes.data // spare.itemsize % LANES
    return spare[start : start + prod(shape)].reshape(shape)


class _Lanes(np.ndarray):
    """A value, like a float: `+=` leaves alone whatever else has the old one."""

    __iadd__ = np.ndarray.__add__  # type: ignore[assignment]
    __isub__ = np.ndarray.__sub__  # type: ignore[assignment]
    __imul__ = np.ndarray.__mul__  # type: ignore[assignment]
    __itruediv__ = np.ndarray.__truediv__  # type: ignore[assignment]


_PLACES = np.arange(LANES)
_ONES = np.ones(LANES).view(_Lanes)


def across(first: int, stop: int, step: int) -> Iterable[Any]:
    """A `range` of starts for `load` and `store`. When interpreted it takes them all at once, as one tall vector.

    So no turn of its loop may depend on another, except by adding to a vector that began as zero and ends in `total`.
    """
    return [np.arange(first, stop, step)[:, None]]


def load(row: Floats, start: int) -> Vector:
    """The vector that begins at `row[start]`. Machine code checks no bounds."""
    return row.take(start + _PLACES).view(_Lanes)


def store(row: Floats, start: int, vector: Vector) -> None:
    """Write a vector from `row[start]` on."""
    row.put(start + _PLACES, vector)


def repeat(number: float) -> Vector:
    """A vector with the number in every lane."""
    return _ONES * number


def where_less(left: Vector, right: Vector, then: Vector, otherwise: Vector) -> Vector:
    """In each lane, `then` if left < right, and else `otherwise`."""
    return np.asarray(np.where(left < right, then, otherwise)).view(_Lanes)


def larger(left: Vector, right: Vector) -> Vector:
    """The maximum in each lane, or `right` if either is NaN."""
    return where_less(right, left, left, right)


def root(vector: Vector) -> Vector:
    """The square root in each lane."""
    return np.sqrt(vector)


def total(vector: Vector) -> Any:
    """The sum of the lanes."""
    return np.add.reduce(np.asarray(vector), axis=None)


def count_less(left: Vector, right: Vector) -> int:
    """The number of lanes in which left < right."""
    return int(np.count_nonzero(left < right))


def power_of_two(exponents: Vector) -> Vector:
    """In each lane, 2 to a whole power between -1022 and 1023."""
    return np.exp2(exponents)


def binary_exponent(vector: Vector) -> Vector:
    """In each lane, the logarithm of a positive number to base 2, rounded down."""
    return np.frexp(vector)[1] - 1.0
