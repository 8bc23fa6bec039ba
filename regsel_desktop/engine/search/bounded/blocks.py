"""The costs of dropping terms, where terms have several columns or depend on each other.

Each term is collapsed to the one direction that carries its whole cost, and the bounds for columns then hold.
"""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.compiled.kernel import inlined, internal
from regsel_desktop.engine.compiled.simd import LANES, aligned_zeros, load, padded, repeat, store
from regsel_desktop.engine.search.bounded.bounds import COST, STAKE, UNITS, Sheet
from regsel_desktop.engine.search.bounded.sides import DIAGONAL, FIRST_ROW, RESPONSE

# What must be left of a squared length, after projections, for its direction to be more than rounding.
MIN_CONSTRAINT_LEFT = 1e-24
MIN_COST_LEFT = 1e-8


class Blocks(NamedTuple):
    """Scratch space. A block is the open columns of one term, but for the spare ones."""

    block_of: Ints  # by term
    terms: Ints  # by block, and so for each cell of the sheet
    starts: Ints  # block b has the columns grouped[starts[b] : starts[b + 1]]
    grouped: Ints
    direction: Floats  # for each column; along it, its term's estimate has variance 1 and lies farthest from zero
    products: Floats
    factor: Floats  # room for the Cholesky factor of the widest block, and as many rows and one more below it
    collapsed: Floats  # a side with a column for each block


def new_blocks(term_count: int, term_of: Ints) -> Blocks:
    """For open columns of these terms."""
    widths = np.bincount(term_of)
    widest = int(widths.max())
    count = int(np.count_nonzero(widths))
    block_of, terms, starts, grouped = np.zeros((4, max(term_count, len(term_of)) + 2), dtype=np.int64)
    direction, products = aligned_zeros(2, padded(len(term_of)))
    collapsed = aligned_zeros(FIRST_ROW + count, padded(count) + LANES)
    collapsed[DIAGONAL] = 1
    return Blocks(block_of, terms, starts, grouped, direction, products, np.zeros((2 * widest + 1, widest)), collapsed)


@internal
def cost_blocks(
    blocks: Blocks, sheet: Sheet, inverse: Floats, term_of: Ints, vectors: Floats, spare: Ints, by_terms: bool
) -> None:
    """Fill in the terms, their directions and estimates, and the sheet's units, costs and stakes.

    `vectors` and `spare` are those of the node's dependencies.
    """
    count = _group(blocks, inverse, term_of)
    for block in range(count):
        columns = blocks.grouped[blocks.starts[block] : blocks.starts[block + 1]]
        factor, free_row = blocks.factor, len(columns)
        for row in range(len(columns)):
            _solve(factor, row, inverse[FIRST_ROW + columns[row]], columns)
        # Whatever the spare columns of other terms can make up for costs nothing.
        for row in range(len(spare)):
            if term_of[spare[row]] != blocks.terms[block] and free_row < 2 * len(columns):
                squares = _solve(factor, free_row, vectors[row], columns)
                free_row += _orthonormalise(factor, free_row, len(columns), MIN_CONSTRAINT_LEFT * squares) > 0
        stake = _solve(factor, free_row, inverse[RESPONSE], columns)
        cost = _orthonormalise(factor, free_row, len(columns), MIN_COST_LEFT * stake)
        blocks.collapsed[RESPONSE, block] = _set_direction(blocks, free_row, columns) * np.sqrt(cost)
        sheet[COST, block], sheet[STAKE, block] = cost, stake
        sheet[UNITS, block] = 1 if by_terms else len(columns)
    store(sheet[UNITS], count, repeat(0.0))
    store(blocks.collapsed[RESPONSE], count, repeat(0.0))


@inlined
def _group(blocks: Blocks, inverse: Floats, term_of: Ints) -> int:
    """A counting sort of the columns by term. Gives the number of terms."""
    block_of, starts, count = blocks.block_of, blocks.starts, 0
    for column in range(len(term_of)):
        block_of[term_of[column]] = -1
    for column in range(len(term_of)):
        term = term_of[column]
        if block_of[term] < 0:
            block_of[term], blocks.terms[count], starts[count] = count, term, 0
            count += 1
        starts[block_of[term]] += inverse[DIAGONAL, column] != 0
    for block in range(1, count):
        starts[block] += starts[block - 1]
    starts[count] = starts[count - 1]
    for column in range(len(term_of)):
        if inverse[DIAGONAL, column] != 0:
            block = block_of[term_of[column]]
            starts[block] -= 1
            blocks.grouped[starts[block]] = column
    return count


@inlined
def _solve(factor: Floats, row: int, source: Floats, columns: Ints) -> float:
    """Fill in a row of the block's Cholesky factor, or one below it, and give its squared length.

    The factor has reciprocals on its diagonal.
    """
    squares = 0.0
    for column in range(min(row + 1, len(columns))):
        rest = source[columns[column]]
        for earlier in range(column):
            rest -= factor[row, earlier] * factor[column, earlier]
        factor[row, column] = 1 / np.sqrt(rest) if row == column else rest * factor[column, column]
        squares += factor[row, column] ** 2
    return squares


@inlined
def _orthonormalise(factor: Floats, row: int, width: int, least: float) -> float:
    """Set a row at right angles to those between it and the factor, and scale it to length 1.

    Gives the squared length that was left. If that is no more than `least`, both it and the row become zero.
    """
    for _ in range(2 if least > 0 else 0):  # the second pass removes what rounding leaves of the first
        for other in range(width, row):
            along = 0.0
            for column in range(width):
                along += factor[row, column] * factor[other, column]
            for column in range(width):
                factor[row, column] -= along * factor[other, column]
    squares = 0.0
    for column in range(width):
        squares += factor[row, column] ** 2
    scale = 1 / np.sqrt(squares) if squares > least > 0 else 0.0
    for column in range(width):
        factor[row, column] *= scale
    return squares if scale else 0.0


@inlined
def _set_direction(blocks: Blocks, row: int, columns: Ints) -> float:
    """Solve backward from a row below the factor. Gives the sign of the estimate along that direction."""
    factor, solved = blocks.factor, blocks.factor[row]
    # A lone column keeps its own sign, so that its anchor still suits it when its estimate crosses zero.
    sign = -1.0 if len(columns) == 1 and solved[0] < 0 else 1.0
    for column in range(len(columns) - 1, -1, -1):
        solved[column] *= factor[column, column]
        blocks.direction[columns[column]] = sign * solved[column]
        for earlier in range(column):
            solved[earlier] -= solved[column] * factor[column, earlier]
    return sign


@internal
def correlate_blocks(blocks: Blocks, inverse: Floats, count: int, columns: int) -> None:
    """Complete the collapsed side, after `cost_blocks`."""
    correlations = blocks.collapsed[FIRST_ROW:]
    for block in range(count):
        for start in range(0, columns, LANES):
            sums = repeat(0.0)
            for place in range(blocks.starts[block], blocks.starts[block + 1]):
                column = blocks.grouped[place]
                sums += repeat(blocks.direction[column]) * load(inverse[FIRST_ROW + column], start)
            store(blocks.products, start, sums * load(blocks.direction, start))
        for other in range(block):
            correlation = 0.0
            for place in range(blocks.starts[other], blocks.starts[other + 1]):
                correlation += blocks.products[blocks.grouped[place]]
            correlations[block, other] = correlations[other, block] = correlation
        correlations[block, block] = 1.0
        store(correlations[block], count, repeat(0.0))
