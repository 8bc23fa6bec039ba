"""Weigh all subsets of a few single columns at once, with a lane for each model.

Entry 0 of the cross-product matrix is the response. Eliminating a column doubles the lanes: without it, then with it.
Undoing the eliminations in reverse sums w * (v v' + covariance of v) over the lanes, where v is 1 followed by minus
the slopes. So every average is exact, and yet no model's coefficients are ever formed.
"""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.compiled.kernel import inlined
from regsel_desktop.engine.compiled.simd import (
    LANES,
    Vector,
    aligned_zeros,
    count_less,
    larger,
    load,
    repeat,
    root,
    store,
    total,
)
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE

MAX_BATCH_COLUMNS = 12
LANE_COLUMNS = 3  # the subsets of these share one vector
MIN_BATCH_COLUMNS = LANE_COLUMNS + 1
SIDE = 2 * LANES
MAX_BATCH_INFLATION = 1e6  # of the rounding in cross-products, which leaves ten digits in an SSE
MAX_WEIGHT_INFLATION = 1e10  # the same times n, which leaves six in a weight
MAX_LOG_RATIO = 500.0  # minus the logarithm of the smallest likelihood ratio that is told apart
MAX_LOG_PRIOR_RATIO = 150.0  # the same for the penalties; together they stay clear of underflow
PRIOR, CUTOFF, PER_DF = range(3)

# The number of columns in each lane's model, and which lanes of a vector hold each of the first three.
SIZES = np.bitwise_count(np.arange(1 << MAX_BATCH_COLUMNS)).astype(np.int64)
HOLDS = np.array([np.arange(LANES) >> bit & 1 for bit in range(LANE_COLUMNS)] + [np.ones(LANES)], dtype=np.float64)


def _lay_out() -> tuple[Ints, int]:
    """Where the lanes of each entry begin, and their total. A spare vector keeps entries off the same cache sets."""
    lanes = np.maximum(LANES, 1 << MAX_BATCH_COLUMNS - np.arange(MAX_BATCH_COLUMNS + 1))
    lengths = np.tril(np.tile(lanes[:, None] + LANES, MAX_BATCH_COLUMNS + 1))
    starts = np.tril(lengths.cumsum().reshape(lengths.shape) - lengths)
    return np.maximum(starts, starts.T), int(lengths.sum())


STARTS, LENGTH = _lay_out()


class Batch(NamedTuple):
    cross: Floats  # the cross-products on the way in, and the summed moments on the way out
    square: Floats  # scratch, of the same shape
    products: Floats
    moments: Floats
    variances: Floats  # for each lane, the weight times the MSE
    by_size: Floats  # PRIOR, CUTOFF and PER_DF for each number of columns
    by_vector: Floats  # the same for each lane, by the number of columns in a vector's first lane
    held: Floats  # the weight of the models that hold each column


def new_batch(used: bool) -> Batch:
    """Scratch space for batches. If it will not be `used`, its large arrays are empty."""
    products = aligned_zeros(LENGTH if used else 0)
    moments = aligned_zeros(LENGTH if used else 0)
    variances = aligned_zeros(1 << MAX_BATCH_COLUMNS if used else 0)
    cross, square = aligned_zeros(2, SIDE, SIDE)
    by_size = np.zeros((3, SIDE))
    by_vector = aligned_zeros(3, SIDE * LANES)
    return Batch(cross, square, products, moments, variances, by_size, by_vector, np.zeros(SIDE))


@inlined
def trusted_sse(batch: Batch, columns: int, n: int) -> float:
    """The SSE with all columns in, or 0 if cross-products would lose too much in some lane."""
    cross, swept, limit = batch.cross, batch.square, min(MAX_BATCH_INFLATION, MAX_WEIGHT_INFLATION / n)
    for start in range(0, SIDE * (columns + 1), LANES):
        store(swept, start, load(cross, start))
    for column in range(columns, -1, -1):
        if not swept[column, column] * limit > cross[column, column]:
            return 0.0
        scale = 1 / swept[column, column]
        low, high = load(swept[column], 0), load(swept[column], LANES)
        for row in range(columns + 1):
            factor = swept[row, column] * scale if row != column else 1 - scale
            store(swept[row], 0, load(swept[row], 0) - repeat(factor) * low)
            store(swept[row], LANES, load(swept[row], LANES) - repeat(factor) * high)
            swept[row, column] = -factor if row != column else scale
    inflation = 0.0
    for column in range(columns + 1):
        inflation += swept[column, column] * cross[column, column]
        if column and swept[column, column] * (100 * RANK_TOLERANCE) ** 2 > 1:
            return 0.0
    return 1 / swept[0, 0] if inflation < limit else 0.0


@inlined
def _step(columns: int, column: int) -> tuple[int, int, Vector]:
    """For a column's elimination: how many lanes there are, where those with it begin, and which of them hold it."""
    done = columns - column
    lanes = max(LANES, 1 << done)
    return lanes, 0 if done < LANE_COLUMNS else lanes, load(HOLDS, LANES * min(done, LANE_COLUMNS))


@inlined
def fit_lanes(batch: Batch, columns: int) -> None:
    """Eliminate all columns but column 1. Bit b of a lane stands for column `columns - b`."""
    for row in range(columns + 1):
        for other in range(row + 1):
            store(batch.products, STARTS[row, other], repeat(batch.cross[row, other]))
    for column in range(columns, 3, -1):
        _eliminate(batch.products, columns, column)
    # Most lanes are at the last steps, where a constant column lets the compiler unroll the loops.
    _eliminate(batch.products, columns, 3)
    _eliminate(batch.products, columns, 2)


@inlined
def _eliminate(products: Floats, columns: int, column: int) -> None:
    """The pivot gives way to its reciprocal, or to zero in a lane without the column."""
    lanes, within, holds = _step(columns, column)
    for lane in range(0, lanes, LANES):
        scale = holds / load(products, STARTS[column, column] + lane)
        store(products, STARTS[column, column] + lane, scale)
        for row in range(column):
            slope = load(products, STARTS[column, row] + lane) * scale
            for other in range(row + 1):
                cell, change = STARTS[row, other] + lane, slope * load(products, STARTS[column, other] + lane)
                store(products, cell + within, load(products, cell) - change)


@inlined
def weigh_lanes(batch: Batch, columns: int, n: int, least_sse: float) -> int:
    """Eliminate column 1, weigh, and undo that, in one pass. Gives the number of lanes that beat their cutoffs.

    Weights are relative to the likelihood at `least_sse`. Each lane's SSE is left at the start of `products`.
    """
    for size in range(columns - LANE_COLUMNS + 1):
        for kind in range(3):
            for lane in range(LANES):
                batch.by_vector[kind, size * LANES + lane] = batch.by_size[kind, size + SIZES[lane]]
    products, moments, by_vector, half = batch.products, batch.moments, batch.by_vector, 1 << columns - 1
    best, lightest, held, hits = repeat(least_sse), repeat(np.exp(-2 * MAX_LOG_RATIO / n)), repeat(0.0), 0
    for lane in range(0, half, LANES):
        scale, product = repeat(1.0) / load(products, STARTS[1, 1] + lane), load(products, STARTS[1, 0] + lane)
        slope, sse = product * scale, load(products, lane)
        sse_with, place = sse - slope * product, SIZES[lane] * LANES
        store(products, half + lane, sse_with)
        hits += count_less(sse, load(by_vector[CUTOFF], place)) + count_less(
            sse_with, load(by_vector[CUTOFF], place + LANES)
        )
        weight, weight_with = _half_powers(larger(best / sse, lightest), larger(best / sse_with, lightest), n)
        weight *= load(by_vector[PRIOR], place)
        weight_with *= load(by_vector[PRIOR], place + LANES)
        variance_with = weight_with * sse_with * load(by_vector[PER_DF], place + LANES)
        held += weight_with
        store(batch.variances, lane, weight * sse * load(by_vector[PER_DF], place) + variance_with)
        store(moments, lane, weight + weight_with)
        store(moments, STARTS[1, 0] + lane, repeat(0.0) - weight_with * slope)
        store(moments, STARTS[1, 1] + lane, weight_with * slope * slope + variance_with * scale)
    batch.held[1] = total(held)
    return hits


@inlined
def _half_powers(first: Vector, second: Vector, n: int) -> tuple[Vector, Vector]:
    """Both to the power n / 2 by repeated squaring, which vectorises where log and exp do not."""
    first_power, second_power = (root(first), root(second)) if n & 1 else (repeat(1.0), repeat(1.0))
    while n > 3:
        if n & 2:
            first_power, second_power = first_power * first, second_power * second
        first, second, n = first * first, second * second, n >> 1
    return first_power * first, second_power * second


@inlined
def sum_lanes(batch: Batch, columns: int) -> float:
    """Fills `cross` and `held`, and gives the sum of the weights times the MSE."""
    _restore(batch, columns, 2)
    _restore(batch, columns, 3)
    for column in range(4, columns + 1):
        _restore(batch, columns, column)
    for row in range(columns + 1):
        for other in range(row + 1):
            batch.cross[row, other] = batch.cross[other, row] = total(load(batch.moments, STARTS[row, other]))
    return float(total(load(batch.variances, 0)))


@inlined
def _restore(batch: Batch, columns: int, column: int) -> None:
    """Undo an elimination: add the column's moments, and fold the lanes with it onto those without."""
    moments, variances, held = batch.moments, batch.variances, repeat(0.0)
    lanes, within, holds = _step(columns, column)
    for lane in range(0, lanes, LANES):
        held += load(moments, within + lane)
        _extend_moments(batch, column, lane, within + lane)
        if within:
            store(variances, lane, load(variances, lane) + load(variances, within + lane))
            for row in range(column):
                for other in range(row + 1):
                    cell = STARTS[row, other] + lane
                    store(moments, cell, load(moments, cell) + load(moments, within + cell))
    batch.held[column] = total(held * holds)


@inlined
def _extend_moments(batch: Batch, column: int, lane: int, source: int) -> None:
    """A column's slope is linear in those of the columns that were eliminated after it."""
    products, moments = batch.products, batch.moments
    scale, own = load(products, STARTS[column, column] + lane), load(batch.variances, source)
    for row in range(column):
        mixed = repeat(0.0)
        for other in range(column):
            mixed -= load(products, STARTS[column, other] + lane) * load(moments, STARTS[row, other] + source)
        mixed *= scale
        own -= load(products, STARTS[column, row] + lane) * mixed
        store(moments, STARTS[column, row] + lane, mixed)
    store(moments, STARTS[column, column] + lane, own * scale)
