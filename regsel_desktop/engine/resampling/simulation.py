"""Yes/no and count responses that are drawn from a fitted model, with the spread that the data show about it.

Shuffling would part the responses from their exposures and trials. Drawing from the bare distribution would give less
noise than data have when they are overdispersed or come in groups, so that luck would pass for a finding. So each
group, which may be a single row, draws an effect of its own that leaves every mean as it is.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.families import Response
from regsel_desktop.engine.generalized.theta import ThetaEstimator

MAX_CORRELATION = 0.999
MIN_SPREAD = 1e-6  # of a correlation or a relative variance, below which it is taken as none


@dataclass(frozen=True, eq=False)
class EventDraws:
    """Beta-binomial, with the chances of a group's rows at the same quantile of their beta distributions."""

    chances: Floats
    trials: Ints
    groups: Ints
    correlation: float  # between two trials of one group

    def draw(self, random: np.random.Generator) -> Floats:
        chances = self.chances
        if self.correlation > MIN_SPREAD:
            precision = 1 / self.correlation - 1
            quantiles = random.random(self.groups.max() + 1)[self.groups]
            chances = np.asarray(special.betaincinv(chances * precision, (1 - chances) * precision, quantiles))
        return np.asarray(random.binomial(self.trials, chances) / self.trials)


@dataclass(frozen=True, eq=False)
class CountDraws:
    """Poisson, with each mean times a gamma factor for its group and another for its row."""

    means: Floats
    groups: Ints
    group_variance: float
    row_variance: float

    def draw(self, random: np.random.Generator) -> Floats:
        of_groups = _gamma_factors(random, self.group_variance, int(self.groups.max()) + 1)
        of_rows = _gamma_factors(random, self.row_variance, len(self.means))
        return np.asarray(random.poisson(self.means * of_groups[self.groups] * of_rows), dtype=np.float64)


Draws = EventDraws | CountDraws


def draws_of(response: Response, eta: Floats, groups: Ints) -> Draws:
    """`eta` is the fit to the response, with its offset."""
    means = response.family.mean(eta)
    if response.family.is_binomial:
        return _event_draws(response, np.clip(means, 1e-12, 1 - 1e-12), groups)
    residuals = response.y - means
    group_variance = _pair_ratio(groups, residuals, residuals**2, means, means**2)
    variance = 1 / ThetaEstimator(response.y, response.weights).estimate(means)
    return CountDraws(means, groups, group_variance, (1 + variance) / (1 + group_variance) - 1)


def _event_draws(response: Response, chances: Floats, groups: Ints) -> EventDraws:
    y = response.y
    trials = response.trials
    if trials is None:  # the weights of shares are their trials, but a plain yes or no is one outcome
        trials = np.ones(len(y)) if response.bounds.all() else response.weights
    squares = trials * (y * (1 - chances) ** 2 + (1 - y) * chances**2)
    sds = np.sqrt(chances * (1 - chances))
    correlation = _pair_ratio(groups, trials * (y - chances), squares, trials * sds, trials * sds**2)
    return EventDraws(chances, np.round(trials).astype(np.int64), groups, min(correlation, MAX_CORRELATION))


def _pair_ratio(groups: Ints, residuals: Floats, squares: Floats, scales: Floats, squared_scales: Floats) -> float:
    """The products of the residuals of all pairs within a group, over those of their scales. It is at least zero."""
    products = (np.bincount(groups, residuals) ** 2 - np.bincount(groups, squares)).sum()
    expected = (np.bincount(groups, scales) ** 2 - np.bincount(groups, squared_scales)).sum()
    if expected <= MIN_SPREAD * squared_scales.sum():  # there are no pairs
        return 0.0
    return max(float(products / expected), 0.0)


def _gamma_factors(random: np.random.Generator, variance: float, count: int) -> Floats:
    """With a mean of 1."""
    return random.gamma(1 / variance, variance, count) if variance > MIN_SPREAD else np.ones(count)
