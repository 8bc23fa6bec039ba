"""Information criteria on the scale of R's AIC(). For least squares, k is the rank plus one for the variance."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.linear.problem import Problem

Criterion = Literal["aic", "aicc", "bic"]
CRITERIA: tuple[Criterion, ...] = get_args(Criterion)


def log_likelihood(problem: Problem, sse: ArrayLike) -> Floats:
    """NaN for a perfect fit, whose likelihood is unbounded."""
    n = problem.n
    sse = np.asarray(sse, dtype=np.float64)
    defined = np.where(sse > problem.perfect_sse, sse, np.nan)
    return np.asarray((problem.log_weights - n * (np.log(2 * np.pi * defined / n) + 1)) / 2)


def of_likelihood(criterion: Criterion, log_likelihood: ArrayLike, k: ArrayLike, n: int) -> Floats:
    """For any kind of model, with k parameters and n rows. NaN where the criterion is undefined."""
    k = np.asarray(k, dtype=np.float64)
    if criterion == "aicc":
        added = 2 * k + 2 * k * (k + 1) / np.where(n - k - 1 > 0, n - k - 1, np.nan)
    else:
        added = np.where(k <= n, k * (2.0 if criterion == "aic" else np.log(n)), np.nan)
    return np.asarray(added - 2 * np.asarray(log_likelihood, dtype=np.float64))


@dataclass(frozen=True)
class Likelihoods:
    """Of several models of any one kind, on the same n rows."""

    log_likelihood: Floats
    k: Ints
    n: int

    def criterion(self, name: Criterion) -> Floats:
        return of_likelihood(name, self.log_likelihood, self.k, self.n)


def penalty(criterion: Criterion, n: int, rank: ArrayLike) -> Floats:
    """What least squares adds to -2 log-likelihood. The rank counts the intercept."""
    return of_likelihood(criterion, 0.0, np.asarray(rank) + 1, n)


def score(criterion: Criterion, problem: Problem, sse: ArrayLike, rank: ArrayLike) -> Floats:
    """Of models fitted by least squares."""
    return of_likelihood(criterion, log_likelihood(problem, sse), np.asarray(rank) + 1, problem.n)


def akaike_weights(scores: Floats) -> Floats:
    """Weights over the given models; one without a score gets none."""
    if np.isnan(scores).all():
        return scores
    relative = np.exp((np.nanmin(scores) - scores) / 2)
    return np.asarray(relative / np.nansum(relative))
