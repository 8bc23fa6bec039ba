"""The coefficients along a traversal's path, and how a model or a batch of models at its end enters the moments."""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.compiled.kernel import inlined
from regsel_desktop.engine.compiled.simd import LANES, load, repeat, store
from regsel_desktop.engine.search.exhaustive.batch import Batch
from regsel_desktop.engine.search.moments import STEP_DOWN, WeightedMoments, add, level_and_weight

RESPONSE, VARIANCE, FIRST_COLUMN = range(3)


class Averages(NamedTuple):
    """The path is the intercept and then the columns taken so far."""

    # For each slot, rows over the path: the coefficients of the RESPONSE, their VARIANCE per unit of MSE, and the
    # coefficients of each remaining column when it is regressed on the path.
    slopes: Floats
    path: Ints  # rows of the moments
    path_terms: Ints  # likewise
    column_rows: Ints  # the row of the moments for each column of the triangle
    term_rows: Ints
    moments: WeightedMoments
    scored: Ints  # one cell
    shift: Floats  # a model's weight is exp(-n / 2 * (log(SSE / unit) + shift[rank]))
    unit: float
    n: int


@inlined
def log_weight(averages: Averages, sse: float, rank: int) -> float:
    """The logarithm of a model's Akaike weight, before the weights are scaled to sum to 1."""
    return float(-averages.n / 2 * (np.log(sse / averages.unit) + averages.shift[rank]))


@inlined
def extend_row(source: Floats, target: Floats, taken: Floats, length: int, slope: float) -> None:
    """Update a row of coefficients for a column that joins the path with this slope."""
    for start in range(0, length, LANES):
        store(target, start, load(source, start) - repeat(slope) * load(taken, start))
    target[length] = slope


@inlined
def extend_variances(source: Floats, target: Floats, taken: Floats, length: int, variance: float) -> None:
    """Update the variances for a column that joins the path with this variance."""
    for start in range(0, length, LANES):
        store(target, start, load(source, start) + repeat(variance) * load(taken, start) * load(taken, start))
    target[length] = variance


@inlined
def add_model(averages: Averages, slot: int, length: int, size: int, sse: float, rank: int) -> None:
    """Add the model at the end of the path to the moments."""
    level, weight = level_and_weight(log_weight(averages, sse, rank))
    slopes, mse = averages.slopes[slot], sse / (averages.n - rank)
    for step in range(length):
        add(averages.moments[averages.path[step]], level, weight, slopes[RESPONSE, step], mse * slopes[VARIANCE, step])
    for step in range(size):
        add(averages.moments[averages.path_terms[step]], level, weight, 0.0, 0.0)
    averages.scored[0] += 1


@inlined
def rescaled(level: float, weight: float) -> tuple[float, float]:
    """The same weight, at a level low enough for it to be at least 1."""
    while 0 < weight < 1:
        level, weight = level - 1, weight / STEP_DOWN
    return level, weight


@inlined
def add_batch_column(averages: Averages, batch: Batch, index: int, column: int, term: int, log_unit: float) -> None:
    """Add one of a batch's columns, and its term, to the moments."""
    level, unit = level_and_weight(log_unit)
    held = batch.held[index]
    level, weight = rescaled(level, unit * held)
    mean = -batch.cross[index, 0] / held
    add(averages.moments[averages.column_rows[column]], level, weight, mean, batch.cross[index, index] / held - mean**2)
    add(averages.moments[averages.term_rows[term]], level, weight, 0.0, 0.0)


@inlined
def add_batch_path(
    averages: Averages, batch: Batch, slot: int, length: int, size: int, columns: Ints, log_unit: float, mse_sum: float
) -> None:
    """The path's coefficients are linear in those of the batch's columns, so their moments follow."""
    moments, slopes, count = batch.cross, averages.slopes[slot], len(columns)
    level, unit = level_and_weight(log_unit)
    level, weight = rescaled(level, unit * moments[0, 0])
    share, covariance, results = 1 / moments[0, 0], batch.square, batch.by_vector
    for row in range(1, count + 1):
        for other in range(1, count + 1):
            covariance[row, other] = (moments[row, other] - moments[row, 0] * share * moments[other, 0]) * share
    for start in range(0, length, LANES):
        mean, variance = load(slopes[RESPONSE], start), load(slopes[VARIANCE], start) * repeat(mse_sum * share)
        for row in range(count):
            mixed = repeat(0.0)
            for other in range(count):
                mixed += repeat(covariance[row + 1, other + 1]) * load(slopes[FIRST_COLUMN + columns[other]], start)
            own = load(slopes[FIRST_COLUMN + columns[row]], start)
            mean += own * repeat(moments[row + 1, 0] * share)
            variance += own * mixed
        store(results[0], 0, mean)
        store(results[1], 0, variance)
        for lane in range(min(LANES, length - start)):
            add(averages.moments[averages.path[start + lane]], level, weight, results[0, lane], results[1, lane])
    for step in range(size):
        add(averages.moments[averages.path_terms[step]], level, weight, 0.0, 0.0)
