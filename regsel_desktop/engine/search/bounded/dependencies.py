"""Exact dependencies among a node's open columns, given the terms that are in.

Each has a spare column, which the other columns make up, and which is in no other dependency. The node's inverse is
that of the other columns, the basis, and is zero for the spare ones. Before a spare column is taken, or a column of
the basis that a spare one can make up for is dropped, the two exchange their parts.
"""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.compiled.kernel import inlined, internal
from regsel_desktop.engine.compiled.simd import LANES, aligned_zeros, load, repeat, store
from regsel_desktop.engine.search.bounded.sides import DIAGONAL, FIRST_ROW, RESPONSE, copy_rows
from regsel_desktop.engine.search.conditioning import NOISE


class Dependencies(NamedTuple):
    """All by slot, and then for each dependency."""

    vectors: Floats  # the combination of the columns that vanishes; 1 for the spare one
    spare: Ints
    lengths: Floats  # no less than the vector's, were the columns that have gone in still part of it
    # By slot alone, no less than the square root of the summed variance inflations. An exchange can raise them.
    spread: Floats
    max_spread: float  # which the margin for rounding allows


def new_dependencies(slots: int, stride: int, vectors: Floats, spare: Ints, spread: float, most: float) -> Dependencies:
    """With these in the first slot."""
    count, columns = vectors.shape
    dependencies = Dependencies(
        vectors=aligned_zeros(slots, count, stride),
        spare=np.tile(spare, (slots, 1)),
        lengths=np.tile(np.linalg.norm(vectors, axis=1), (slots, 1)),
        spread=np.full(slots, spread),
        max_spread=most,
    )
    dependencies.vectors[0, :, :columns] = vectors
    return dependencies


@inlined
def copy_dependencies(dependencies: Dependencies, source: int, slot: int, count: int, columns: int) -> None:
    copy_rows(dependencies.vectors[source], dependencies.vectors[slot], count, columns)
    for row in range(count):
        dependencies.spare[slot, row] = dependencies.spare[source, row]
        dependencies.lengths[slot, row] = dependencies.lengths[source, row]


@internal
def prepare_removal(
    dependencies: Dependencies, slot: int, count: int, inverse: Floats, column: int, last: int, is_taken: bool
) -> bool:
    """Make ready for a column to go, and the last to take its place.

    True if it ends a dependency, so that taking it adds no rank, or dropping it loses none.
    """
    vectors, spare = dependencies.vectors[slot], dependencies.spare[slot]
    row = _largest(vectors[:count, column])
    is_spare = row >= 0 and spare[row] == column
    if is_taken and is_spare:
        vectors[row, column] = 0.0
        other = _largest(vectors[row, : last + 1])
        vectors[row, column] = 1.0
        if other >= 0:
            _exchange(dependencies, slot, count, inverse, row, other, last)
            is_spare = False
    elif row >= 0 and not is_taken and not is_spare:
        _exchange(dependencies, slot, count, inverse, row, column, last)
        is_spare = True
    if is_spare:
        for start in range(0, last + 1, LANES):
            store(vectors[row], start, load(vectors[count - 1], start))
        spare[row] = spare[count - 1]
        dependencies.lengths[slot, row] = dependencies.lengths[slot, count - 1]
    for each in range(count):
        vectors[each, column] = vectors[each, last]
        vectors[each, last] = 0.0
        if spare[each] == last:
            spare[each] = column
    return bool(is_spare)


@inlined
def _largest(values: Floats) -> int:
    """The place of the value that is farthest from zero, or -1 if all are zero."""
    chosen, most = -1, 0.0
    for place in range(len(values)):
        if abs(values[place]) > most:
            chosen, most = place, abs(values[place])
    return chosen


@internal
def _exchange(
    dependencies: Dependencies, slot: int, count: int, inverse: Floats, row: int, column: int, last: int
) -> None:
    """Make this column of the basis the spare one of a dependency. Estimates move along its vector."""
    vectors, lengths = dependencies.vectors[slot], dependencies.lengths[slot]
    vector, pivot = vectors[row], vectors[row, column]
    for other in range(last + 1):
        vector[other] /= pivot
    lengths[row] /= abs(pivot)
    dependencies.spare[slot, row] = column
    dependencies.spread[slot] += lengths[row] * np.sqrt(inverse[DIAGONAL, column])
    for each in range(count):
        multiple = vectors[each, column]
        if each != row and multiple != 0:
            lengths[each] += abs(multiple) * lengths[row]
            for other in range(last + 1):
                value = vectors[each, other] - multiple * vector[other]
                vectors[each, other] = value if abs(value) > NOISE else 0.0
    _subtract(inverse[RESPONSE], vector, inverse[RESPONSE, column], last)
    for other in range(last + 1):
        _subtract(inverse[FIRST_ROW + other], vector, inverse[FIRST_ROW + other, column], last)
    for other in range(last + 1):
        if other != column:
            _subtract(inverse[FIRST_ROW + other], inverse[FIRST_ROW + column], vector[other], last)
            inverse[DIAGONAL, other] = inverse[FIRST_ROW + other, other]
    inverse[FIRST_ROW + column, : last + 1] = 0.0
    inverse[DIAGONAL, column] = 0.0


@inlined
def _subtract(target: Floats, source: Floats, multiple: float, last: int) -> None:
    for start in range(0, last + 1, LANES):
        store(target, start, load(target, start) - repeat(multiple) * load(source, start))
