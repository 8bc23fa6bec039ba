"""How large the patterns in a model's residuals are. A test says only that one is there."""

from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.distributions import f_tail, ratio

TAIL = 0.025
# Under normal errors, a standard error times the root of the rows: of the log of the ratio of the two tails, and of
# the log of a mean absolute residual.
TAILS_ERROR = 2.1
SPREAD_ERROR = 0.76
LEAST_GROUP_SHARE = 0.1
LEAST_GROUP_ROWS = 8


@dataclass(frozen=True)
class Pattern:
    size: float
    z: float  # how many standard errors it is from no pattern


@dataclass(frozen=True)
class Clustering:
    correlation: float  # of two rows of one group
    design_effect: float  # what that multiplies the variance of a mean by
    p: float


def tail_ratio(residuals: Floats) -> Pattern:
    """How much further the high residuals reach from the median than the low ones. One outlier does not move it."""
    low, middle, high = np.quantile(residuals, [TAIL, 0.5, 1 - TAIL])
    if not low < middle < high:
        return Pattern(1.0, 0.0)
    size = float((high - middle) / (middle - low))
    return Pattern(size, abs(np.log(size)) * np.sqrt(len(residuals)) / TAILS_ERROR)


def thirds(values: Floats) -> Ints:
    """0 for the lowest third of the values and 2 for the highest. Equal values stay together."""
    lower, upper = np.quantile(values, [1 / 3, 2 / 3])
    return np.asarray((values > lower).astype(np.int64) + (values >= upper))


def spread_ratio(residuals: Floats, groups: Ints) -> Pattern:
    """The mean size of a residual in the group where it is largest, over the smallest. Small groups do not count."""
    counts = np.bincount(groups)
    large = counts >= max(LEAST_GROUP_SHARE * len(groups), LEAST_GROUP_ROWS)
    spreads = np.bincount(groups, abs(residuals))[large] / counts[large]
    if len(spreads) < 2 or not spreads.min():
        return Pattern(1.0, 0.0)
    size = float(spreads.max() / spreads.min())
    compared = counts[large][[spreads.argmax(), spreads.argmin()]]
    return Pattern(size, np.log(size) / (SPREAD_ERROR * np.sqrt((1 / compared).sum())))


def serial_correlation(residuals: Floats) -> Pattern:
    """Of each residual with the next."""
    centred = residuals - residuals.mean()
    size = float(ratio(centred[1:] @ centred[:-1], centred @ centred))
    return Pattern(size, size * np.sqrt(len(residuals)))


def clustering(residuals: Floats, groups: Ints) -> Clustering:
    """The intraclass correlation, by a one-way analysis of variance. It needs two groups, and one of several rows."""
    _, codes, counts = np.unique(groups, return_inverse=True, return_counts=True)
    n = len(residuals)
    df_between = len(counts) - 1
    df_within = n - len(counts)
    means = np.bincount(codes, residuals) / counts
    between = counts @ (means - residuals.mean()) ** 2 / df_between
    within = ((residuals - means[codes]) ** 2).sum() / df_within
    rows_beside = counts @ counts / n  # the size of the group of a row picked at random
    usual_size = (n - rows_beside) / df_between
    correlation = float(ratio(between - within, between + (usual_size - 1) * within))
    p = float(f_tail(between / within, df_between, df_within)) if within else 0.0
    return Clustering(correlation, 1 + (rows_beside - 1) * correlation, p)
