"""Keep the reduced matrix triangular in the current model's columns, and price each move from it.

`work` has a row for each column of the problem, and the response last. `basis[:rank]` are the model's
independent columns in order, and `place[column]` is a column's position there, or -1.
"""

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.kernel import kernel
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE


@kernel(fastmath={"reassoc", "contract"})
def dot(matrix: Floats, first: int, other: Floats, second: int, start: int, stop: int) -> float:
    """The inner product of a row of each matrix, from `start` up to `stop`."""
    total = 0.0
    for i in range(np.uint64(start), np.uint64(stop)):  # unsigned indices let the loop vectorise
        total += matrix[first, i] * other[second, i]
    return total


@kernel(fastmath={"contract"})
def subtract(matrix: Floats, target: int, source: int, times: float, start: int, stop: int) -> None:
    """Take a multiple of one row from another, from `start` up to `stop`."""
    for i in range(np.uint64(start), np.uint64(stop)):
        matrix[target, i] -= times * matrix[source, i]


@kernel()
def take_column(work: Floats, basis: Ints, place: Ints, rank: int, column: int) -> int:
    """Reflect a column into the triangle, unless it depends on those there. Gives the new rank."""
    stop = work.shape[1]
    while stop > rank and work[column, stop - 1] == 0:
        stop -= 1
    length = np.sqrt(dot(work, column, work, column, rank, stop))
    if length <= RANK_TOLERANCE:
        return rank
    diagonal = -length if work[column, rank] > 0 else length
    work[column, rank] -= diagonal
    scale = -1 / (diagonal * work[column, rank])
    basis[rank] = column
    place[column] = rank
    for other in range(len(work)):
        if place[other] < 0:
            subtract(work, other, column, dot(work, other, work, column, rank, stop) * scale, rank, stop)
    for i in range(rank, stop):
        work[column, i] = diagonal if i == rank else 0.0
    return rank + 1


@kernel()
def settle(work: Floats, basis: Ints, place: Ints, rank: int, term_of: Ints, inside: Flags) -> int:
    """Restore the triangle after `inside` has changed. Gives the new rank."""
    old_rank = rank
    rank = 0
    while rank < old_rank and inside[term_of[basis[rank]]]:
        rank += 1
    for position in range(rank, old_rank):
        place[basis[position]] = -1
    for position in range(rank, old_rank):  # in their old order they are nearly triangular, and so cheap
        if inside[term_of[basis[position]]]:
            rank = take_column(work, basis, place, rank, basis[position])
    for column in range(len(term_of)):
        if inside[term_of[column]] and place[column] < 0:
            rank = take_column(work, basis, place, rank, column)
    return rank


@kernel()
def orthogonalise(rows: Floats, count: int, carried: int, stop: int, tolerance: float) -> int:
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
                subtract(rows, later, row, dot(rows, later, rows, row, 0, stop), 0, stop)
    return rank


@kernel()
def price_add(work: Floats, rank: int, first: int, stop: int, scratch: Floats) -> tuple[int, float, float]:
    """The df and sum of squares that the columns from `first` to `stop` would add, and the SSE left."""
    count = stop - first
    height = work.shape[1] - rank
    response = len(work) - 1
    for row in range(count + 1):
        for i in range(height):
            scratch[row, i] = work[first + row if row < count else response, rank + i]
    df = orthogonalise(scratch, count, 1, height, RANK_TOLERANCE)
    ss = 0.0
    for i in range(height):
        ss += (work[response, rank + i] - scratch[count, i]) ** 2
    return df, ss, dot(scratch, count, scratch, count, 0, height)


@kernel()
def price_drop(
    work: Floats,
    basis: Ints,
    place: Ints,
    rank: int,
    first: int,
    stop: int,
    spare: Ints,
    scratch: Floats,
    along: Floats,
) -> tuple[int, float]:
    """The df and sum of squares lost with some columns. The model's `spare`, dependent columns may step in."""
    count = 0
    for column in range(first, stop):
        if place[column] >= 0:  # its row of the triangle's inverse points where no other column of the basis reaches
            for i in range(rank):
                known = dot(work, basis[i], scratch, count, place[column], i) if i > place[column] else 0.0
                scratch[count, i] = ((i == place[column]) - known) / work[basis[i], i]
            count += 1
    orthogonalise(scratch, count, 0, rank, 0.0)
    others = len(spare)
    for row in range(others + 1):
        column = spare[row] if row < others else len(work) - 1
        for direction in range(count):
            along[row, direction] = 0.0 if first <= column < stop else dot(work, column, scratch, direction, 0, rank)
    df = count - orthogonalise(along, others, 1, count, RANK_TOLERANCE)
    return df, dot(along, others, along, others, 0, count) if df else 0.0
