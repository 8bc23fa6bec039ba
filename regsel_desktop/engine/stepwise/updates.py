"""Rotate the reduced matrix so that the model's columns span its first `rank` coordinates, and price each move.

A column in the basis also has a dual: its row of the basis's inverse, which points where no other column of the basis
reaches. Adding a column reflects its residual onto the next coordinate, and dropping one reflects its dual onto the
last. So neither costs more than one pass over the matrix.
"""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.kernel import any_int, in_place_of, internal, kernel
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE

MAX_SHRINKAGE = 1e3  # of a dual's squared length. It keeps the rounding errors that it had at its longest.
MIN_DIFFERENCE = 1e-3  # a smaller share of a sum of squares is not found by subtracting the rest
REFINEMENTS = 2

_vectorised = kernel(
    _nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True, forceinline=True, fastmath={"reassoc", "contract"}
)


class Rotated(NamedTuple):
    """A problem in the coordinates of one model. Each array has a row or a value for each column."""

    columns: Floats  # and then the response
    is_in_basis: Flags  # the model's independent columns are
    duals: Floats
    peaks: Floats  # the greatest squared length that each dual has had


@_vectorised
def dot(matrix: Floats, first: int, other: Floats, second: int, start: int, stop: int) -> float:
    """The inner product of a row of each matrix, from `start` up to `stop`."""
    total = 0.0
    for i in range(np.uint64(start), np.uint64(stop)):  # unsigned indices let the loop vectorise
        total += matrix[first, i] * other[second, i]
    return total


@in_place_of(dot)
def _dot_at_once(matrix: Floats, first: int, other: Floats, second: int, start: int, stop: int) -> Floats:
    return matrix[first, start:stop].dot(other[second, start:stop])  # type: ignore[no-any-return]


@_vectorised
def subtract(matrix: Floats, target: int, other: Floats, source: int, times: float, start: int, stop: int) -> None:
    """Take a multiple of a row of `other` from a row of `matrix`, from `start` up to `stop`."""
    for i in range(np.uint64(start), np.uint64(stop)):
        matrix[target, i] -= times * other[source, i]


@in_place_of(subtract)
def _subtract_at_once(
    matrix: Floats, target: int, other: Floats, source: int, times: float, start: int, stop: int
) -> None:
    matrix[target, start:stop] -= times * other[source, start:stop]


@internal
def _take_column(rotated: Rotated, rank: int, column: int) -> int:
    """Bring a column into the basis, unless it depends on those there. Gives the new rank."""
    columns, is_in_basis, duals, peaks = rotated
    stop = columns.shape[1]
    while stop > rank and columns[column, stop - 1] == 0:
        stop -= 1
    length = np.sqrt(dot(columns, column, columns, column, rank, stop))
    if length <= RANK_TOLERANCE:
        return rank
    diagonal = -length if columns[column, rank] > 0 else length
    columns[column, rank] -= diagonal
    scale = -1 / (diagonal * columns[column, rank])
    for other in range(len(columns)):
        if is_in_basis[other]:
            duals[other, rank] = -dot(duals, other, columns, column, 0, rank) / diagonal
        elif other != column:
            times = dot(columns, other, columns, column, rank, stop) * scale
            subtract(columns, other, columns, column, times, rank, stop)
    for i in range(rank, stop):
        columns[column, i] = 0.0
    for i in range(rank):
        duals[column, i] = 0.0
    columns[column, rank] = diagonal
    duals[column, rank] = 1 / diagonal
    peaks[column] = 0.0
    is_in_basis[column] = True
    return rank + 1


@internal
def _release_column(rotated: Rotated, rank: int, column: int) -> bool:
    """Take a column out of the basis, which lowers the rank by one. Says whether the other duals are still accurate."""
    columns, is_in_basis, duals, peaks = rotated
    last = rank - 1
    length = np.sqrt(dot(duals, column, duals, column, 0, rank))
    diagonal = -length if duals[column, last] > 0 else length
    duals[column, last] -= diagonal
    scale = -1 / (diagonal * duals[column, last])
    is_in_basis[column] = False
    are_accurate = True
    for other in range(len(columns)):
        subtract(columns, other, duals, column, dot(columns, other, duals, column, 0, rank) * scale, 0, rank)
        if is_in_basis[other]:
            columns[other, last] = 0.0
            subtract(duals, other, duals, column, dot(duals, other, duals, column, 0, rank) * scale, 0, rank)
            squares = dot(duals, other, duals, other, 0, last)
            peaks[other] = max(peaks[other], squares + duals[other, last] ** 2)
            are_accurate = are_accurate and squares * MAX_SHRINKAGE > peaks[other]
    return are_accurate


@internal
def settle(rotated: Rotated, rank: int, x: Floats, y: Floats, term_of: Ints, inside: Flags) -> int:
    """Follow a change of `inside`, and give the new rank. From a rank of 0, it begins anew with `x` and `y`."""
    columns = rotated.columns
    for column in range(len(term_of)):
        if rank and rotated.is_in_basis[column] and not inside[term_of[column]]:
            rank = rank - 1 if _release_column(rotated, rank, column) else 0
    if not rank:
        for column in range(len(term_of)):
            rotated.is_in_basis[column] = False
            for i in range(len(y)):
                columns[column, i] = x[i, column]
        for i in range(len(y)):
            columns[len(term_of), i] = y[i]
    for column in range(len(term_of)):
        if inside[term_of[column]] and not rotated.is_in_basis[column]:
            rank = _take_column(rotated, rank, column)
    return rank


@internal
def solve(rotated: Rotated, rank: int, scratch: Floats, slopes: Floats) -> None:
    """Write the model's scaled `slopes`, with zero for a column that is out or not estimable."""
    columns, is_in_basis, duals, _ = rotated
    for column in range(len(slopes)):
        slopes[column] = 0.0
    for _ in range(1 + REFINEMENTS):  # an inverse alone fits nearly dependent columns poorly
        for i in range(rank):
            scratch[0, i] = columns[len(slopes), i]
        for column in range(len(slopes)):
            if is_in_basis[column]:
                subtract(scratch, 0, columns, column, slopes[column], 0, rank)
        for column in range(len(slopes)):
            if is_in_basis[column]:
                slopes[column] += dot(duals, column, scratch, 0, 0, rank)


@internal
def _orthogonalise(rows: Floats, count: int, carried: int, stop: int, tolerance: float) -> int:
    """Make the first `count` rows orthonormal or zero, and clear them out of the next `carried`. Gives the rank."""
    rank = 0
    for row in range(count):
        length = np.sqrt(dot(rows, row, rows, row, 0, stop))
        scale = 1 / length if length > tolerance else 0.0
        for i in range(stop):
            rows[row, i] *= scale
        if scale:
            rank += 1
            for later in range(row + 1, count + carried):
                subtract(rows, later, rows, row, dot(rows, later, rows, row, 0, stop), 0, stop)
    return rank


@internal
def price_add(
    columns: Floats, rank: int, first: int, stop: int, sse: float, scratch: Floats
) -> tuple[int, float, float]:
    """The df and sum of squares that the columns from `first` to `stop` would add, and what is left of the `sse`."""
    count = stop - first
    response = len(columns) - 1
    df, ss = _explained(columns, first, count, columns, rank, columns.shape[1], scratch)
    if df >= 0 and sse - ss > MIN_DIFFERENCE * sse:
        return df, ss, sse - ss

    height = columns.shape[1] - rank
    for row in range(count + 1):
        source = first + row if row < count else response
        for i in range(height):
            scratch[row, i] = columns[source, rank + i]
    df = _orthogonalise(scratch, count, any_int(1), height, RANK_TOLERANCE)
    ss = 0.0
    for i in range(height):
        ss += (columns[response, rank + i] - scratch[count, i]) ** 2
    return df, ss, dot(scratch, count, scratch, count, 0, height)


@internal
def _explained(
    vectors: Floats, first: int, count: int, columns: Floats, start: int, stop: int, factor: Floats
) -> tuple[int, float]:
    """The rank of `count` vectors from the `first`, and the squares of the response that they explain.

    Only the coordinates from `start` up to `stop` count. It is quick, by Cholesky's `factor` of their products, but
    gives a rank of -1 where that would lose digits.
    """
    response = len(columns) - 1
    rank = 0
    for row in range(count):
        vector = first + row
        squares = dot(vectors, vector, vectors, vector, start, stop)
        if squares <= RANK_TOLERANCE**2:
            for earlier in range(row):
                factor[row, earlier] = 0.0
            factor[row, row] = np.inf  # so that nothing is taken along it
            factor[count, row] = 0.0
            continue
        for earlier in range(row):
            product = dot(vectors, vector, vectors, first + earlier, start, stop)
            factor[row, earlier] = (product - dot(factor, row, factor, earlier, 0, earlier)) / factor[earlier, earlier]
        left = squares - dot(factor, row, factor, row, 0, row)
        if left <= max(MIN_DIFFERENCE * squares, RANK_TOLERANCE**2):
            return -1, 0.0
        factor[row, row] = np.sqrt(left)
        product = dot(vectors, vector, columns, response, start, stop)
        factor[count, row] = (product - dot(factor, row, factor, count, 0, row)) / factor[row, row]
        rank += 1
    return rank, dot(factor, count, factor, count, 0, count)


@internal
def price_drop(
    rotated: Rotated, rank: int, first: int, stop: int, spare: Ints, scratch: Floats, along: Floats
) -> tuple[int, float]:
    """The df and sum of squares lost with some columns. The model's `spare`, dependent columns may step in."""
    columns, is_in_basis, duals, _ = rotated
    response = len(columns) - 1
    if not len(spare):
        df, ss = _explained(duals, first, stop - first, columns, any_int(0), rank, scratch)
        if df >= 0:
            return df, ss

    count = 0
    for column in range(first, stop):
        if is_in_basis[column]:
            for i in range(rank):
                scratch[count, i] = duals[column, i]
            count += 1
    _orthogonalise(scratch, count, any_int(0), rank, 0.0)
    others = len(spare)
    for row in range(others + 1):
        column = spare[row] if row < others else response
        for direction in range(count):
            is_dropped = first <= column < stop
            along[row, direction] = 0.0 if is_dropped else dot(columns, column, scratch, direction, 0, rank)
    df = count - _orthogonalise(along, others, any_int(1), count, RANK_TOLERANCE)
    return df, dot(along, others, along, others, 0, count) if df else 0.0
