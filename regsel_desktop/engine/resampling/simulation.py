"""Yes/no and count responses that are drawn from a fitted model, with the spread that the data show about it.

Shuffling would part the responses from their exposures and trials. Drawing from the bare distribution would give less
noise than data have when they are overdispersed or come in groups, so that luck would pass for a finding. So each
group, period or single row draws an effect of its own that leaves every mean as it is.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.families import Response
from regsel_desktop.engine.generalized.theta import ThetaEstimator
from regsel_desktop.engine.resampling.dependence import Dependence
from regsel_desktop.engine.resampling.likeness import MIN_SPREAD, Likeness, Pairs, SerialLikeness, likeness_of

MAX_CORRELATION = 0.999


@dataclass(frozen=True, eq=False)
class EventDraws:
    """Beta-binomial, with the chances of rows that are alike at like quantiles of their beta distributions."""

    chances: Floats
    trials: Ints
    likeness: Likeness  # its strength is the correlation between two trials at one quantile

    def draw(self, random: np.random.Generator) -> Floats:
        chances = self.chances
        if self.likeness.strength > MIN_SPREAD:
            precision = 1 / min(self.likeness.strength, MAX_CORRELATION) - 1
            quantiles = self.likeness.quantiles(random)
            chances = np.asarray(special.betaincinv(chances * precision, (1 - chances) * precision, quantiles))
        return np.asarray(random.binomial(self.trials, chances) / self.trials)


@dataclass(frozen=True, eq=False)
class CountDraws:
    """Poisson, with each mean times a gamma factor that like rows share, and another of its own."""

    means: Floats
    likeness: Likeness  # its strength is the variance of the shared factor
    row_variance: float

    def draw(self, random: np.random.Generator) -> Floats:
        means = self.means
        shared = self.likeness.strength
        if shared > MIN_SPREAD:
            means = means * special.gammaincinv(1 / shared, self.likeness.quantiles(random)) * shared
        if self.row_variance > MIN_SPREAD:
            means = means * random.gamma(1 / self.row_variance, self.row_variance, len(means))
        return np.asarray(random.poisson(means), dtype=np.float64)


Draws = EventDraws | CountDraws


def draws_of(response: Response, eta: Floats, dependence: Dependence) -> Draws:
    """`eta` is the fit to the response, with its offset."""
    means = response.family.mean(eta)
    if response.family.is_binomial:
        return _event_draws(response, np.clip(means, 1e-12, 1 - 1e-12), dependence)
    residuals = response.y - means
    likeness = likeness_of(Pairs(residuals, residuals**2, means, means**2, means), dependence)
    variance = 1 / ThetaEstimator(response.y, response.weights).estimate(means)
    row_variance = (1 + variance) / (1 + likeness.strength) - 1
    if isinstance(likeness, SerialLikeness) and likeness.persistence == 1 and 0 < row_variance < likeness.in_time:
        # Pairs of periods miss a walk's latest steps, which then pass for each row's own noise.
        return CountDraws(means, replace(likeness, in_time=variance - likeness.between_groups), 0.0)
    return CountDraws(means, likeness, row_variance)


def _event_draws(response: Response, chances: Floats, dependence: Dependence) -> EventDraws:
    y = response.y
    trials = response.trials
    if trials is None:  # the weights of shares are their trials, but a plain yes or no is one outcome
        trials = np.ones(len(y)) if response.bounds.all() else response.weights
    squares = trials * (y * (1 - chances) ** 2 + (1 - y) * chances**2)
    sds = np.sqrt(chances * (1 - chances))
    pairs = Pairs(trials * (y - chances), squares, trials * sds, trials * sds**2, trials * sds**2)
    return EventDraws(chances, np.round(trials).astype(np.int64), likeness_of(pairs, dependence))
