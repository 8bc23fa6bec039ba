"""The costs of dropping terms, where terms have several columns.

Each term is collapsed to the one direction that carries its whole cost, and the bounds for columns then hold.
"""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.compiled.kernel import entry, inlined
from regsel_desktop.engine.compiled.simd import LANES, load, repeat, store
from regsel_desktop.engine.search.bounded.bounds import FIRST_ROW, RESPONSE, DropCosts


class Blocks(NamedTuple):
    """Scratch space. A block is the open columns of one term."""

    block_of: Ints  # by term
    starts: Ints  # block b has the columns grouped[starts[b] : starts[b + 1]]
    grouped: Ints
    costs: Floats
    overlaps: Floats
    factor: Floats  # room for the Cholesky factor of the widest block, and a row below it


def new_blocks(terms: int, columns: int, widest: int) -> Blocks:
    block_of, starts, grouped = np.zeros((3, max(terms, columns) + 2), dtype=np.int64)
    return Blocks(block_of, starts, grouped, np.zeros(terms), np.zeros(terms), np.zeros((widest + 1, widest)))


@entry
def cost_blocks(blocks: Blocks, drop_costs: DropCosts, inverse: Floats, term_of: Ints, by_terms: bool) -> int:
    """Fill in costs, shares and owners, and give a unit of the term to branch on."""
    count = _group(blocks, term_of)
    for block in range(count):
        blocks.costs[block] = _collapse(blocks, drop_costs, inverse, block)
        blocks.overlaps[block] = 1.0
    for block in range(1, count):
        _add_overlaps(blocks, drop_costs, inverse, block, len(term_of))
    unit, costliest, most = 0, 0, -1.0
    for block in range(count):
        cost, units = blocks.costs[block], 1 if by_terms else blocks.starts[block + 1] - blocks.starts[block]
        if cost > most:
            costliest, most = unit, cost
        for _ in range(units):
            drop_costs.cost[unit], drop_costs.share[unit] = cost, cost / (blocks.overlaps[block] * units)
            drop_costs.owner[unit] = term_of[blocks.grouped[blocks.starts[block]]]
            unit += 1
    store(drop_costs.cost, unit, repeat(0.0))
    return costliest


@inlined
def _group(blocks: Blocks, term_of: Ints) -> int:
    """A counting sort of the columns by term. Gives the number of terms."""
    block_of, starts, count = blocks.block_of, blocks.starts, 0
    for column in range(len(term_of)):
        block_of[term_of[column]] = -1
    for column in range(len(term_of)):
        if block_of[term_of[column]] < 0:
            block_of[term_of[column]], starts[count] = count, 0
            count += 1
        starts[block_of[term_of[column]]] += 1
    for block in range(1, count):
        starts[block] += starts[block - 1]
    starts[count] = len(term_of)
    for column in range(len(term_of)):
        block = block_of[term_of[column]]
        starts[block] -= 1
        blocks.grouped[starts[block]] = column
    return count


@inlined
def _collapse(blocks: Blocks, drop_costs: DropCosts, inverse: Floats, block: int) -> float:
    """Solve the block's covariance for its slopes, which gives its direction and its cost."""
    first, factor = blocks.starts[block], blocks.factor
    width, cost = blocks.starts[block + 1] - first, 0.0
    for row in range(width + 1):
        source = inverse[FIRST_ROW + blocks.grouped[first + row] if row < width else RESPONSE]
        for column in range(min(row + 1, width)):
            rest = source[blocks.grouped[first + column]]
            for earlier in range(column):
                rest -= factor[row, earlier] * factor[column, earlier]
            factor[row, column] = 1 / np.sqrt(rest) if row == column else rest * factor[column, column]
    solved = factor[width]
    for column in range(width):
        cost += solved[column] ** 2
    scale = 1 / np.sqrt(cost) if cost > 0 else 0.0
    for column in range(width - 1, -1, -1):
        solved[column] *= factor[column, column]
        drop_costs.direction[blocks.grouped[first + column]] = solved[column] * scale
        for earlier in range(column):
            solved[earlier] -= solved[column] * factor[column, earlier]
    return cost


@inlined
def _add_overlaps(blocks: Blocks, drop_costs: DropCosts, inverse: Floats, block: int, columns: int) -> None:
    """Add the positive correlations between a block and each earlier one to both."""
    for start in range(0, columns, LANES):
        sums = repeat(0.0)
        for place in range(blocks.starts[block], blocks.starts[block + 1]):
            column = blocks.grouped[place]
            sums += repeat(drop_costs.direction[column]) * load(inverse[FIRST_ROW + column], start)
        store(drop_costs.spare, start, sums * load(drop_costs.direction, start))
    for other in range(block):
        correlation = 0.0
        for place in range(blocks.starts[other], blocks.starts[other + 1]):
            correlation += drop_costs.spare[blocks.grouped[place]]
        blocks.overlaps[block] += max(correlation, 0.0)
        blocks.overlaps[other] += max(correlation, 0.0)
