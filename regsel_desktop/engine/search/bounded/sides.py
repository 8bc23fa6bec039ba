"""A side is one of a node's two matrices: a row for the response, a row for the diagonal, then a row for each column.

Rows are padded with zeros, and the diagonal with ones.
"""

from regsel_desktop.arrays import Floats
from regsel_desktop.engine.compiled.kernel import inlined
from regsel_desktop.engine.compiled.simd import LANES, count_less, larger, load, repeat, store

RESPONSE, DIAGONAL, FIRST_ROW = range(3)


@inlined
def eliminate(before: Floats, after: Floats, column: int, last: int, pivot_row: Floats) -> None:
    """Sweep a column out of a side, and delete it."""
    scale = 1 / before[DIAGONAL, column]
    slope = before[RESPONSE, column] * scale
    for start in range(0, last + 1, LANES):
        pivot = load(before[FIRST_ROW + column], start)
        store(pivot_row, start, pivot * repeat(scale))
        store(after[RESPONSE], start, load(before[RESPONSE], start) - repeat(slope) * pivot)
        store(after[DIAGONAL], start, load(before[DIAGONAL], start) - repeat(scale) * pivot * pivot)
    for row in range(FIRST_ROW, FIRST_ROW + last + 1):
        factor = repeat(before[row, column])
        for start in range(0, last + 1, LANES):
            store(after[row], start, load(before[row], start) - factor * load(pivot_row, start))
    delete(after, column, last)


@inlined
def delete(side: Floats, column: int, last: int) -> None:
    """Put the last row and column in the place of this one, and restore the padding."""
    for start in range(0, last + 1, LANES):
        store(side[FIRST_ROW + column], start, load(side[FIRST_ROW + last], start))
    for row in range(FIRST_ROW + last):
        side[row, column] = side[row, last]
        side[row, last] = 0.0
    side[DIAGONAL, last] = 1.0


@inlined
def copy_rows(source: Floats, target: Floats, rows: int, columns: int) -> None:
    for row in range(rows):
        for start in range(0, columns, LANES):
            store(target[row], start, load(source[row], start))


@inlined
def one_column_gains(cross: Floats, columns: int, needed: float) -> bool:
    """Whether adding some one column lowers the SSE by more than `needed`."""
    hits = 0
    for start in range(0, columns, LANES):
        product = load(cross[RESPONSE], start)
        hits += count_less(repeat(needed) * load(cross[DIAGONAL], start), product * product)
    return hits > 0


@inlined
def two_columns_gain(cross: Floats, columns: int, needed: float) -> bool:
    """Whether adding some pair of columns lowers the SSE by more than `needed`."""
    for first in range(1, columns):
        slope, scale = cross[RESPONSE, first] / cross[DIAGONAL, first], repeat(1 / cross[DIAGONAL, first])
        rest, hits = repeat(needed - slope * cross[RESPONSE, first]), 0
        for start in range(0, first, LANES):
            shared = load(cross[FIRST_ROW + first], start)
            product = load(cross[RESPONSE], start) - repeat(slope) * shared
            length = load(cross[DIAGONAL], start) - shared * shared * scale
            # Beside itself a column has only rounding left, which must not count as a gain.
            length = larger(length, load(cross[DIAGONAL], start) * repeat(1e-12))
            hits += count_less(rest * length, product * product)
        if hits:
            return True
    return False
