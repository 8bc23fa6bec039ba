"""Information criteria on the scale of R's AIC(), where k is the rank plus one for the variance."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from regsel_desktop.arrays import Floats
from regsel_desktop.engine.linear.problem import Problem

Criterion = Literal["aic", "aicc", "bic"]


def log_likelihood(problem: Problem, sse: ArrayLike) -> Floats:
    """NaN for a perfect fit, whose likelihood is unbounded."""
    n, sse = problem.n, np.asarray(sse, dtype=np.float64)
    defined = np.where(sse > problem.perfect_sse, sse, np.nan)
    return np.asarray((problem.log_weights - n * (np.log(2 * np.pi * defined / n) + 1)) / 2)


def penalty(criterion: Criterion, n: int, rank: ArrayLike) -> Floats:
    """What is added to -2 log-likelihood; NaN where the criterion is undefined. The rank counts the intercept."""
    k = np.asarray(rank, dtype=np.float64) + 1
    if criterion == "aicc":
        return np.asarray(2 * k + 2 * k * (k + 1) / np.where(n - k - 1 > 0, n - k - 1, np.nan))
    return np.where(k <= n, k * (2.0 if criterion == "aic" else np.log(n)), np.nan)


def score(criterion: Criterion, problem: Problem, sse: ArrayLike, rank: ArrayLike) -> Floats:
    return np.asarray(penalty(criterion, problem.n, rank) - 2 * log_likelihood(problem, sse))


def akaike_weights(scores: Floats) -> Floats:
    """Weights over the given models; one without a score gets none."""
    if np.isnan(scores).all():
        return scores
    relative = np.exp((np.nanmin(scores) - scores) / 2)
    return np.asarray(relative / np.nansum(relative))
