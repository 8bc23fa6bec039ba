"""A QR factorisation of one model, which terms can enter and leave in any order.

No cross-product is formed, so this is right at any condition number. Of columns that depend on each other, the
latest is the one left out, as in any other fit.
"""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.kernel import entry, inlined
from regsel_desktop.engine.compiled.simd import LANES, aligned_zeros, load, padded, repeat, store
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE, Problem
from regsel_desktop.engine.search.refit import dot

RANK, ALIASED, WORK = range(3)
MIN_DEPENDENCY_COEFFICIENT = 1e-7  # a column with a smaller coefficient in a dependency is taken to be no part of it


class Basis(NamedTuple):
    """Each estimable column of the model has a place, from 0 up to the rank."""

    columns: Floats  # a row for each column of the problem
    starts: Ints
    inside: Flags  # for each term
    held: Flags  # for each column, estimable or not
    place_of: Ints  # for each column; -1 unless it is estimable
    column_at: Ints
    directions: Floats  # Q, with a row for each place
    triangle: Floats  # R
    effects: Floats  # the response along each direction
    residual: Floats
    spare: Floats
    counts: Ints  # the RANK without the intercept, the ALIASED columns held, and the WORK so far in multiplications


def empty_basis(problem: Problem) -> Basis:
    """The factorisation of the model with no terms."""
    rows, width = problem.x.shape
    places = min(rows, width) + 1
    columns = aligned_zeros(width, padded(rows))
    columns[:, :rows] = problem.x.T
    residual = aligned_zeros(padded(rows))
    residual[:rows] = problem.y
    return Basis(
        columns=columns,
        starts=problem.starts,
        inside=np.zeros(problem.term_count, dtype=np.bool_),
        held=np.zeros(width, dtype=np.bool_),
        place_of=np.full(width, -1, dtype=np.int64),
        column_at=np.zeros(places, dtype=np.int64),
        directions=aligned_zeros(places, padded(rows)),
        triangle=aligned_zeros(places, padded(places)),
        effects=np.zeros(places),
        residual=residual,
        spare=np.zeros(places),
        counts=np.zeros(3, dtype=np.int64),
    )


@entry
def add_term(basis: Basis, term: int) -> None:
    basis.inside[term] = True
    for column in range(basis.starts[term], basis.starts[term + 1]):
        basis.held[column] = True
        basis.counts[ALIASED] += 1
        if not _append(basis, column):
            latest = _latest_source(basis)
            if latest > column:
                _release(basis, latest)


@entry
def drop_term(basis: Basis, term: int) -> None:
    basis.inside[term] = False
    for column in range(basis.starts[term], basis.starts[term + 1]):
        basis.held[column] = False
    for column in range(basis.starts[term + 1] - 1, basis.starts[term] - 1, -1):
        if basis.place_of[column] >= 0:
            _release(basis, column)
        basis.counts[ALIASED] -= 1


@inlined
def sse_of(basis: Basis) -> float:
    return dot(basis.residual, basis.residual)


@entry
def combination(basis: Basis, first: int) -> tuple[float, float]:
    """The estimate, and its variance per unit of MSE, of the sum over places from `first` of `spare` times slope."""
    rank, rest = basis.counts[RANK], basis.spare
    estimate = 0.0
    variance = 0.0
    for place in range(first, rank):
        share = rest[place] / basis.triangle[place, place]
        for later in range(place + 1, rank):
            rest[later] -= share * basis.triangle[place, later]
        estimate += share * basis.effects[place]
        variance += share * share
    basis.counts[WORK] += (rank - first) ** 2
    return estimate, variance


@entry
def _append(basis: Basis, column: int) -> bool:
    """Give a held column the next place, if it adds rank. Either way, its coordinates are left there in R."""
    rank = basis.counts[RANK]
    rest = basis.directions[rank]
    for row in range(0, len(rest), LANES):
        store(rest, row, load(basis.columns[column], row))
    for place in range(rank):
        basis.triangle[place, rank] = 0.0
    squares = dot(rest, rest)
    for _ in range(2):  # Gram-Schmidt needs a second pass where the first cancels most of the column
        before = squares
        for place in range(rank):
            along = dot(basis.directions[place], rest)
            _add_multiple(rest, basis.directions[place], -along)
            basis.triangle[place, rank] += along
        basis.counts[WORK] += 2 * (rank + 4) * (len(rest) + 50)
        squares = dot(rest, rest)
        if squares <= RANK_TOLERANCE**2:
            return False
        if squares > before / 2:
            break
    length = np.sqrt(squares)
    for row in range(0, len(rest), LANES):
        store(rest, row, load(rest, row) * repeat(1 / length))
    basis.triangle[rank, rank] = length
    basis.effects[rank] = dot(rest, basis.residual)
    _add_multiple(basis.residual, rest, -basis.effects[rank])
    basis.place_of[column] = rank
    basis.column_at[rank] = column
    basis.counts[RANK] += 1
    basis.counts[ALIASED] -= 1
    return True


@inlined
def _latest_source(basis: Basis) -> int:
    """The latest of the columns that make up the one which has just failed to add rank, or -1."""
    rank, parts = basis.counts[RANK], basis.spare
    latest = -1
    for place in range(rank - 1, -1, -1):
        part = basis.triangle[place, rank]
        for later in range(place + 1, rank):
            part -= basis.triangle[place, later] * parts[later]
        parts[place] = part / basis.triangle[place, place]
        if abs(parts[place]) > MIN_DEPENDENCY_COEFFICIENT:
            latest = max(latest, basis.column_at[place])
    basis.counts[WORK] += 4 * rank**2
    return latest


@entry
def _release(basis: Basis, column: int) -> None:
    """Take a column's place from it. The earliest held column that can make up for it then gets one."""
    first, last = basis.place_of[column], basis.counts[RANK] - 1
    for place in range(first, last):
        _rotate(basis, place, last)
        basis.column_at[place] = basis.column_at[place + 1]
        basis.place_of[basis.column_at[place]] = place
    for place in range(last):
        row = basis.triangle[place, max(first, place) : last + 1]
        for index in range(len(row) - 1):
            row[index] = row[index + 1]
    freed = basis.directions[last]
    _add_multiple(basis.residual, freed, basis.effects[last])
    basis.place_of[column] = -1
    basis.counts[RANK] = last
    basis.counts[ALIASED] += 1
    basis.counts[WORK] += 3 * (last - first + 1) * (len(freed) + last + 100)
    if basis.counts[ALIASED] == 1 and not basis.held[column]:
        return
    for other in range(len(basis.held)):
        is_aliased = basis.held[other] and basis.place_of[other] < 0
        if is_aliased and abs(dot(freed, basis.columns[other])) > RANK_TOLERANCE:
            _append(basis, other)
            return


@inlined
def _rotate(basis: Basis, place: int, last: int) -> None:
    """Turn the directions of a place and the next, so that the next place's column ends a row higher."""
    upper, lower = basis.triangle[place], basis.triangle[place + 1]
    length = np.sqrt(upper[place + 1] ** 2 + lower[place + 1] ** 2)
    cosine = upper[place + 1] / length
    sine = lower[place + 1] / length
    # Whole vectors also reach cells below the diagonal and beyond the rank, which are never read.
    _rotate_rows(upper, lower, (place + 1) & -LANES, last + 1, cosine, sine)
    _rotate_rows(basis.directions[place], basis.directions[place + 1], 0, len(basis.residual), cosine, sine)
    effect = basis.effects[place]
    basis.effects[place] = cosine * effect + sine * basis.effects[place + 1]
    basis.effects[place + 1] = cosine * basis.effects[place + 1] - sine * effect


@inlined
def _rotate_rows(first: Floats, second: Floats, start: int, end: int, cosine: float, sine: float) -> None:
    """Apply a plane rotation to two rows."""
    for row in range(start, end, LANES):
        one, other = load(first, row), load(second, row)
        store(first, row, repeat(cosine) * one + repeat(sine) * other)
        store(second, row, repeat(cosine) * other - repeat(sine) * one)


@inlined
def _add_multiple(target: Floats, source: Floats, multiple: float) -> None:
    for row in range(0, len(target), LANES):
        store(target, row, load(target, row) + repeat(multiple) * load(source, row))
