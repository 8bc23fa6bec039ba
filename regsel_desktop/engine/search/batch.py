"""Weigh all subsets of a few single columns at once, with a lane for each model.

Entry 0 of the cross-product matrix is the response. Eliminating a column doubles the lanes: without it, then with it.
Undoing the eliminations in reverse sums w * (v v' + covariance of v) over the lanes, where v is 1 followed by minus
the slopes. So every average is exact, and yet no model's coefficients are ever formed.
"""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.problem import RANK_TOLERANCE
from regsel_desktop.engine.search.vectors import (
    LANES,
    Vector,
    aligned_zeros,
    count_less,
    inlined,
    larger,
    load,
    repeat,
    root,
    store,
    total,
)

MOST_COLUMNS = 12
FEWEST_COLUMNS = 3  # these share the lanes of one vector
SIDE = 2 * LANES
MOST_INFLATION = 1e6  # of the rounding in cross-products, which leaves ten digits in an SSE
MOST_WEIGHT_INFLATION = 1e10  # the same times n, which leaves six in a weight
LIGHTEST = 500.0  # minus the logarithm of the smallest likelihood ratio that is told apart
PRIOR_RANGE = 150.0  # the same for the penalties; together they stay clear of underflow
PRIOR, BAR, PER_DF = range(3)

# The number of columns in each lane's model, and which lanes of a vector hold each of the first three.
SIZES = np.bitwise_count(np.arange(1 << MOST_COLUMNS)).astype(np.int64)
HOLDS = np.array([np.arange(LANES) >> bit & 1 for bit in range(FEWEST_COLUMNS)] + [np.ones(LANES)], dtype=np.float64)


class Batch(NamedTuple):
    cross: Floats  # the cross-products on the way in, and the summed moments on the way out
    square: Floats  # scratch, of the same shape
    starts: Ints  # where the lanes of each entry begin
    products: Floats
    moments: Floats
    variances: Floats  # for each lane, the weight times the MSE
    by_size: Floats  # PRIOR, BAR and PER_DF for each number of columns
    by_vector: Floats  # the same for each lane, by the number of columns in a vector's first lane
    held: Floats  # the weight of the models that hold each column


def new_batch(columns: int) -> Batch:
    lanes = np.maximum(LANES, 1 << columns - np.arange(columns + 1))
    # The extra vector keeps entries from falling on the same cache sets.
    lengths = np.tril(np.tile(lanes[:, None] + LANES, columns + 1))
    ends = lengths.cumsum().reshape(lengths.shape)
    starts = np.tril(ends - lengths)
    products, moments, variances = aligned_zeros(3, int(ends[-1, -1]))
    cross, square = aligned_zeros(2, SIDE, SIDE)
    by_size, by_vector = np.zeros((3, SIDE)), aligned_zeros(3, SIDE * LANES)
    return Batch(
        cross, square, np.maximum(starts, starts.T), products, moments, variances, by_size, by_vector, np.zeros(SIDE)
    )


@inlined
def trusted_sse(batch: Batch, columns: int, n: int) -> float:
    """The SSE with all columns in, or 0 if cross-products would lose too much in some lane."""
    cross, swept, limit = batch.cross, batch.square, min(MOST_INFLATION, MOST_WEIGHT_INFLATION / n)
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
    return lanes, 0 if done < FEWEST_COLUMNS else lanes, load(HOLDS, LANES * min(done, FEWEST_COLUMNS))


@inlined
def fit_lanes(batch: Batch, columns: int) -> None:
    """Leaves each lane's SSE at the start of `products`. Bit b of a lane stands for column `columns - b`."""
    products, starts = batch.products, batch.starts
    for row in range(columns + 1):
        for other in range(row + 1):
            store(products, starts[row, other], repeat(batch.cross[row, other]))
    for column in range(columns, 0, -1):
        lanes, within, holds = _step(columns, column)
        scale = starts[column, column]
        for lane in range(0, lanes, LANES):
            store(products, scale + lane, holds / load(products, scale + lane))
        for row in range(column):
            for other in range(row + 1):
                first, second, target = starts[column, row], starts[column, other], starts[row, other]
                for lane in range(0, lanes, LANES):
                    change = load(products, first + lane) * load(products, second + lane) * load(products, scale + lane)
                    store(products, target + within + lane, load(products, target + lane) - change)


@inlined
def weigh_lanes(batch: Batch, columns: int, n: int, least_sse: float) -> int:
    """Weights are relative to the likelihood at `least_sse`. Gives the number of lanes that beat their bars."""
    for size in range(columns - FEWEST_COLUMNS + 1):
        for kind in range(3):
            for lane in range(LANES):
                batch.by_vector[kind, size * LANES + lane] = batch.by_size[kind, size + SIZES[lane]]
    best, lightest, hits = repeat(least_sse), repeat(np.exp(-2 * LIGHTEST / n)), 0
    for lane in range(0, 1 << columns, LANES):
        sse, place = load(batch.products, lane), SIZES[lane] * LANES
        hits += count_less(sse, load(batch.by_vector[BAR], place))
        weight = _half_power(larger(best / sse, lightest), n) * load(batch.by_vector[PRIOR], place)
        store(batch.moments, lane, weight)
        store(batch.variances, lane, weight * sse * load(batch.by_vector[PER_DF], place))
    return hits


@inlined
def _half_power(ratio: Vector, n: int) -> Vector:
    """Repeated squaring, which vectorises where log and exp do not."""
    result, power = root(ratio) if n & 1 else repeat(1.0), n >> 1
    while power > 1:
        if power & 1:
            result *= ratio
        ratio *= ratio
        power >>= 1
    return result * ratio


@inlined
def sum_lanes(batch: Batch, columns: int) -> float:
    """Fills `cross` and `held`, and gives the sum of the weights times the MSE."""
    moments, starts = batch.moments, batch.starts
    for column in range(1, columns + 1):
        lanes, within, holds = _step(columns, column)
        _extend_moments(batch, column, lanes, within)
        held = repeat(0.0)
        for lane in range(within, within + lanes, LANES):
            held += load(moments, lane)
        batch.held[column] = total(held * holds)
        if within:
            _fold(batch.variances, 0, lanes)
            for row in range(column):
                for other in range(row + 1):
                    _fold(moments, starts[row, other], lanes)
    for row in range(columns + 1):
        for other in range(row + 1):
            batch.cross[row, other] = batch.cross[other, row] = total(load(moments, starts[row, other]))
    return float(total(load(batch.variances, 0)))


@inlined
def _extend_moments(batch: Batch, column: int, lanes: int, within: int) -> None:
    """A column's slope is linear in those of the columns that were eliminated after it."""
    products, moments, starts = batch.products, batch.moments, batch.starts
    for lane in range(0, lanes, LANES):
        scale, own = load(products, starts[column, column] + lane), load(batch.variances, within + lane)
        for row in range(column):
            mixed = repeat(0.0)
            for other in range(column):
                mixed -= load(products, starts[column, other] + lane) * load(
                    moments, starts[row, other] + within + lane
                )
            mixed *= scale
            store(moments, starts[column, row] + lane, mixed)
            own -= load(products, starts[column, row] + lane) * mixed
        store(moments, starts[column, column] + lane, own * scale)


@inlined
def _fold(values: Floats, start: int, lanes: int) -> None:
    for lane in range(start, start + lanes, LANES):
        store(values, lane, load(values, lane) + load(values, lane + lanes))
