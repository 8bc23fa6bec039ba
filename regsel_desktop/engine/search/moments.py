"""Weighted means and variances of the coefficients, gathered a model or a batch of models at a time.

They have a row for the intercept, which every model adds to, then one for each column and one for each term.
Each row has its own scale, since with many observations all models that hold a term can be too light for a float.
"""

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.engine.compiled.kernel import inlined
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.search.records import Weighing

WeightedMoments = Floats  # each row has the four cells below
LEVEL, WEIGHT, MEAN, SQUARES = range(4)  # the true weight is WEIGHT * exp(LEVEL * STEP)
STEP = 200.0
STEP_DOWN = float(np.exp(-STEP))


def new_moments(problem: Problem) -> WeightedMoments:
    """The moments of no models."""
    moments = np.zeros((1 + len(problem.term_of) + problem.term_count, 4))
    moments[:, LEVEL] = -1e300
    return moments


@inlined
def level_and_weight(log_weight: float) -> tuple[float, float]:
    """A weight in the form that a row keeps: its LEVEL and its WEIGHT."""
    level = np.floor(log_weight / STEP)
    return level, np.exp(log_weight - level * STEP)


@inlined
def add(row: Floats, level: float, weight: float, mean: float, variance: float) -> None:
    """Add one model's estimate and its variance to a row, by West's weighted update."""
    if level > row[LEVEL]:
        shrink = STEP_DOWN if level == row[LEVEL] + 1 else 0.0
        row[LEVEL], row[WEIGHT], row[SQUARES] = level, row[WEIGHT] * shrink, row[SQUARES] * shrink
    elif level < row[LEVEL]:
        if level < row[LEVEL] - 1:
            return
        weight *= STEP_DOWN
    before, gap = row[WEIGHT], mean - row[MEAN]
    part = 1 / (before + weight)
    row[WEIGHT] = before + weight
    row[MEAN] = row[MEAN] + gap * (weight * part) if weight < before else mean - gap * (before * part)
    row[SQUARES] += weight * (variance + before * part * gap * gap)


def merge(first: WeightedMoments, second: WeightedMoments) -> WeightedMoments:
    """The moments of two sets of models together."""
    both = np.stack([first, second])
    level = both[..., LEVEL].max(axis=0)
    shrink = np.exp((both[..., LEVEL] - level) * STEP)
    weights = both[..., WEIGHT] * shrink
    weight = weights.sum(axis=0)
    shares = weights / np.where(weight > 0, weight, 1)
    between = weights[0] * shares[1] * (first[:, MEAN] - second[:, MEAN]) ** 2
    squares = (both[..., SQUARES] * shrink).sum(axis=0) + between
    return np.column_stack([level, weight, (shares * both[..., MEAN]).sum(axis=0), squares])


def weighing_of(problem: Problem, moments: WeightedMoments, log_unit: float) -> Weighing:
    """The averages in the data's units, from moments of the scaled columns with weights in units of exp(log_unit)."""
    weight = np.where(moments[:, WEIGHT] > 0, moments[:, WEIGHT], np.nan)
    relative = moments[:, WEIGHT] / weight[0] * np.exp((moments[:, LEVEL] - moments[0, LEVEL]).clip(max=1) * STEP)
    share = np.minimum(relative, 1)
    rows = slice(1 - problem.intercept, 1 + len(problem.term_of))
    scale = np.append(1, problem.scale)[rows]
    mean = moments[rows, MEAN] / scale
    variance = moments[rows, SQUARES] / weight[rows] / scale**2
    held = share[rows]
    seen = moments[rows, WEIGHT] > 0
    return Weighing(
        log_total=float(log_unit + moments[0, LEVEL] * STEP + np.log(weight[0])) if weight[0] > 0 else -np.inf,
        importance=share[rows.stop :],
        full=held * mean,
        conditional=np.where(seen, mean, np.nan),
        full_se=np.sqrt(held * np.where(seen, variance + (1 - held) * mean**2, 0)),
        conditional_se=np.sqrt(variance),
    )
