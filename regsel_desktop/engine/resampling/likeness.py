"""How alike the yes/no or count responses of one group are, and those of periods that are near each other."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.resampling.autoregression import persistence_bias, run_on
from regsel_desktop.engine.resampling.dependence import Dependence, Series

MIN_SPREAD = 1e-6  # of a correlation or a relative variance, below which it is taken as none
FIRST_GUESS = 0.3  # at the likeness
REWEIGHTINGS = 5
MIN_PERSISTENCE = 0.3  # a lower estimate is mostly noise, and would inflate the variance that it divides
# Counts tell so little of their past that a walk often seems to return.
MIN_RETURNS = 40  # a series that returns less often is taken for a walk
LEAST_WALK = 0.6  # of the persistence


@dataclass(frozen=True, eq=False)
class Pairs:
    """Likeness is the products of the residuals of pairs of trials, over those of their scales.

    Each array has a sum over the trials of each row.
    """

    residuals: Floats
    squares: Floats
    scales: Floats
    squared_scales: Floats
    variances: Floats  # of the residuals, were no trials alike

    def within(self, codes: Ints) -> float:
        """Of the pairs that share a code. It is at least zero.

        Each code counts by its precision. A large group has most of the pairs, but tells of one effect only.
        """
        scales = np.bincount(codes, self.scales)
        products = np.bincount(codes, self.residuals) ** 2 - np.bincount(codes, self.squares)
        expected = scales**2 - np.bincount(codes, self.squared_scales)
        if expected.sum() <= MIN_SPREAD * self.squared_scales.sum():  # there are no pairs
            return 0.0
        variances = np.bincount(codes, self.variances)
        likeness = FIRST_GUESS
        for _ in range(REWEIGHTINGS):
            weights = expected / (variances + likeness * expected) ** 2
            likeness = max(float(weights @ products / (weights @ expected)), 0.0)
        return likeness

    def apart(self, series: Series, lag: int) -> float:
        """Of the pairs that are so many points apart."""
        later = np.flatnonzero(series.steps >= lag)
        if not len(later):
            return 0.0
        residuals = np.bincount(series.point_of, self.residuals)
        scales = np.bincount(series.point_of, self.scales)
        return float(residuals[later] @ residuals[later - lag] / (scales[later] @ scales[later - lag]))


@dataclass(frozen=True, eq=False)
class GroupLikeness:
    groups: Ints
    strength: float

    def quantiles(self, random: np.random.Generator) -> Floats:
        """Of each row's effect, between 0 and 1."""
        return np.asarray(random.random(self.groups.max() + 1)[self.groups])


@dataclass(frozen=True, eq=False)
class SerialLikeness:
    """An effect is the sum of its group's and of one that follows an autoregression."""

    series: Series
    between_groups: float
    in_time: float
    persistence: float

    @property
    def strength(self) -> float:
        return self.between_groups + self.in_time

    def quantiles(self, random: np.random.Generator) -> Floats:
        series = self.series
        runs = series.detrended(run_on(random.normal(size=series.count), np.array([self.persistence]), series))
        levels = random.normal(size=len(series.starts))[series.groups]
        # The strength is that seen in these periods, which for a walk is all that it can mean.
        effects = np.sqrt(self.in_time) * runs / runs.std() + np.sqrt(self.between_groups) * levels
        return np.asarray(special.ndtr(effects / np.sqrt(self.strength))[series.point_of])


Likeness = GroupLikeness | SerialLikeness


def likeness_of(pairs: Pairs, dependence: Dependence) -> Likeness:
    if dependence.periods is None or dependence.series.mean_length <= 2:
        return GroupLikeness(dependence.units, pairs.within(dependence.units))
    series = dependence.series
    between_groups = 0.0 if dependence.groups is None else pairs.within(dependence.groups)
    lags = np.arange(1, np.ceil(np.cbrt(series.mean_length)) + 2, dtype=np.int64)
    apart = np.array([pairs.apart(series, lag) for lag in lags]) - between_groups
    nearer = float(apart[:-1].sum())
    persistence = MIN_PERSISTENCE
    in_time = max(pairs.within(series.point_of) - between_groups, 0.0)
    if nearer > 0:
        persistence = float(np.clip(apart[1:].sum() / nearer, MIN_PERSISTENCE, 1))
        in_time = max(in_time, nearer / float((persistence ** lags[:-1]).sum()))
        # A ratio over several lags falls short by more than the first lag's does.
        persistence = min(persistence + 2 * persistence_bias(persistence, series.mean_length), 1)
        if persistence >= LEAST_WALK and (1 - persistence) * series.mean_length < MIN_RETURNS:
            persistence = 1.0
    return SerialLikeness(series, between_groups, in_time, persistence)
