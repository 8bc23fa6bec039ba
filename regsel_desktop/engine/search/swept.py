"""One model as cross-products that are swept on its columns.

The fit of a model a few terms away needs only those terms' cells, so trying a change costs far less than making it.
"""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.kernel import entry, inlined
from regsel_desktop.engine.compiled.simd import LANES, aligned_zeros, load, padded, repeat, store
from regsel_desktop.engine.linear.problem import Problem

ALIASED_PIVOT = 1e-10  # among columns of length 1
# The rank leaves out the intercept. Work is in multiplications, or what takes as long.
RANK, MEMBERS, WORK = range(3)


class Swept(NamedTuple):
    """Only the lower triangles of the matrices hold. The response comes after the columns."""

    cross: Floats  # not swept
    matrix: Floats
    starts: Ints
    term_of: Ints
    inside: Flags  # for each term
    estimable: Flags  # for each column, whether it is swept
    is_entangled: Flags  # for each column, whether it is part of an exact dependency
    entangled: Ints  # those columns
    # The change last tried: the columns that it touches, which of them end up estimable, and their cells.
    members: Ints
    tried_estimable: Flags
    tried: Floats
    pivots: Floats  # scratch
    counts: Ints  # the RANK, the number of MEMBERS, and the WORK so far
    wear: Floats  # one cell: the variance inflations of the columns taken out, which multiply the rounding
    max_wear: float


def new_swept(problem: Problem, cross: Floats, is_entangled: Flags, max_wear: float) -> Swept:
    """The model with no terms. `cross` is for columns of length 1."""
    side = len(cross)
    matrices = aligned_zeros(3, side, padded(side) | LANES)
    matrices[:2, :, :side] = cross
    return Swept(
        cross=matrices[0],
        matrix=matrices[1],
        starts=problem.starts,
        term_of=problem.term_of,
        inside=np.zeros(problem.term_count, dtype=np.bool_),
        estimable=np.zeros(side, dtype=np.bool_),
        is_entangled=is_entangled,
        entangled=np.flatnonzero(is_entangled),
        members=np.zeros(side, dtype=np.int64),
        tried_estimable=np.zeros(side, dtype=np.bool_),
        tried=matrices[2],
        pivots=aligned_zeros(padded(side)),
        counts=np.zeros(3, dtype=np.int64),
        wear=np.zeros(1),
        max_wear=max_wear,
    )


def flip(swept: Swept, term: int) -> None:
    """Put a term in if it is out, and out if it is in."""
    terms = np.array([term])
    _try_columns(swept, terms)
    make_flips(swept, terms)


@inlined
def cell(matrix: Floats, first: int, second: int) -> float:
    return float(matrix[max(first, second), min(first, second)])


@inlined
def try_flips(swept: Swept, terms: Ints) -> tuple[float, int]:
    """The SSE and the rank if these terms were flipped, in if out and out if in."""
    column, response = swept.starts[terms[0]], len(swept.matrix) - 1
    if len(terms) > 1 or swept.starts[terms[0] + 1] > column + 1 or swept.is_entangled[column]:
        return _try_columns(swept, terms)
    scale, product = 1 / swept.matrix[column, column], swept.matrix[response, column]
    swept.members[0], swept.tried_estimable[0], swept.counts[MEMBERS] = column, not swept.estimable[column], 1
    swept.tried[0, 0], swept.tried[1, 0] = -scale, abs(scale) * product
    sse = swept.matrix[response, response] - scale * product * product
    return sse, swept.counts[RANK] + (-1 if swept.estimable[column] else 1)


@entry
def _try_columns(swept: Swept, terms: Ints) -> tuple[float, int]:
    """Take out every member, and put in those of the new model in order, so the latest of a dependency stays out."""
    for term in terms:
        swept.inside[term] = not swept.inside[term]
    members, tried, count = swept.members, swept.tried, _list_members(swept, terms)
    members[count] = len(swept.matrix) - 1
    for row in range(count + 1):
        for column in range(row + 1):
            tried[row, column] = cell(swept.matrix, members[row], members[column])
    rank = swept.counts[RANK]
    for step in range(2 * count):
        place = step - count if step >= count else step
        if step < count:
            is_swept = swept.estimable[members[place]]
        else:
            is_swept = swept.inside[swept.term_of[members[place]]] and tried[place, place] > ALIASED_PIVOT
            swept.tried_estimable[place] = is_swept
        if is_swept:
            _sweep(tried, count + 1, place, swept.pivots)
            rank += -1 if step < count else 1
            swept.counts[WORK] += (count + 12) ** 2
    for term in terms:
        swept.inside[term] = not swept.inside[term]
    swept.counts[MEMBERS] = count
    return tried[count, count], rank


@inlined
def _list_members(swept: Swept, terms: Ints) -> int:
    """The terms' columns, and all the entangled ones of either model if any of those is. Gives their number."""
    count, touches_entangled = 0, False
    for term in terms:
        for column in range(swept.starts[term], swept.starts[term + 1]):
            if swept.is_entangled[column]:
                touches_entangled = True
            else:
                swept.members[count] = column
                count += 1
    if touches_entangled:
        for column in swept.entangled:
            if swept.estimable[column] or swept.inside[swept.term_of[column]]:
                swept.members[count] = column
                count += 1
    return count


@entry
def make_flips(swept: Swept, terms: Ints) -> None:
    """Make the change that was last tried."""
    for term in terms:
        swept.inside[term] = not swept.inside[term]
    side = len(swept.matrix)
    for goes_in in range(2):
        for place in range(swept.counts[MEMBERS]):
            column = swept.members[place]
            if swept.estimable[column] != swept.tried_estimable[place] == goes_in:
                swept.wear[0] += abs(swept.matrix[column, column])
                _sweep_model(swept, column)
                swept.estimable[column] = goes_in
                swept.counts[RANK] += 1 if goes_in else -1
    if not swept.wear[0] <= swept.max_wear:
        swept.wear[0] = 0.0
        for row in range(side):
            for column in range(row + 1):
                swept.matrix[row, column] = swept.cross[row, column]
        for column in range(side):
            if swept.estimable[column]:
                _sweep_model(swept, column)


@inlined
def _sweep_model(swept: Swept, column: int) -> None:
    _sweep(swept.matrix, len(swept.matrix), column, swept.pivots)
    swept.counts[WORK] += (len(swept.matrix) + 12) ** 2


@inlined
def _sweep(matrix: Floats, side: int, column: int, pivots: Floats) -> None:
    """Put a column in if it is out, and out if it is in, where its pivot is negative."""
    scale = 1 / matrix[column, column]
    for row in range(side):
        pivots[row] = cell(matrix, row, column)
    for row in range(side):
        multiple = repeat(scale * pivots[row])
        for start in range(0, row + 1, LANES):
            store(matrix[row], start, load(matrix[row], start) - multiple * load(pivots, start))
    for row in range(side):
        matrix[max(row, column), min(row, column)] = abs(scale) * pivots[row]
    matrix[column, column] = -scale


@inlined
def slope_of(swept: Swept, column: int, is_tried: bool) -> tuple[float, float]:
    """A column's slope, and its variance per unit of MSE, which is 0 if it has none.

    If `is_tried`, the column is one of the change last tried, and so is the model.
    """
    if not is_tried:
        if swept.estimable[column]:
            return swept.matrix[len(swept.matrix) - 1, column], -swept.matrix[column, column]
        return 0.0, 0.0
    for place in range(swept.counts[MEMBERS]):
        if swept.members[place] == column and swept.tried_estimable[place]:
            return swept.tried[swept.counts[MEMBERS], place], -swept.tried[place, place]
    return 0.0, 0.0


@inlined
def combination(swept: Swept, multiples: Floats) -> tuple[float, float]:
    """The estimate, and its variance per unit of MSE, of the sum of these multiples of the columns' slopes."""
    estimate = variance = 0.0
    for column in range(len(multiples)):
        swept.pivots[column] = multiples[column] if swept.estimable[column] else 0.0
        if swept.estimable[column]:
            estimate += multiples[column] * swept.matrix[len(multiples), column]
            products = multiples[column] * swept.matrix[column, column] / 2
            for earlier in range(column):
                products += swept.pivots[earlier] * swept.matrix[column, earlier]
            variance -= 2 * multiples[column] * products
            swept.counts[WORK] += 8 * column
    return estimate, variance
