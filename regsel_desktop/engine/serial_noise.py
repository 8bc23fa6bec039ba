"""The covariance of estimates under noise that carries over from one period to the next.

The noise has two parts, each a first-order autoregression: one that all rows of a period share, and one of each
series' own. Any groups also keep a level each. All are fitted to the residuals by restricted maximum likelihood (REML).
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, optimize, sparse
from scipy.sparse.linalg import splu

from regsel_desktop.arrays import Floats
from regsel_desktop.engine.serial_rows import SerialRows
from regsel_desktop.progress import Progress

MAX_CORRELATION = 0.999
MAX_ODDS = 1e4  # keeps the likelihood's matrices invertible
STEP = 1e-2  # of the numerical derivatives
LEAST_CURVATURE = 2.0  # no angle has a standard error above 1, where the data say nothing about it
# The optimiser moves angles, whose sines keep the parameters within their bounds. It starts at the best of these.
STARTS = {
    "shared_odds": (0.2, 0.7, 1.3),
    "shared_correlation": (-0.5, 0.4, 0.9, 1.3),
    "own_correlation": (0.4, 0.9),
    "level_odds": (0.8,),
}


@dataclass(frozen=True, eq=False)
class SerialNoise:
    covariance: Floats  # of the estimates
    doubts: Floats  # for each independent error in the parameters, its effect on the covariance, over √2


def fit_serial_noise(rows: SerialRows, progress: Progress) -> SerialNoise:
    likelihood = _Likelihood(rows, progress)
    starts = map(np.array, itertools.product(*(STARTS[name] for name in likelihood.free)))
    start = min(starts, key=likelihood.deviance)
    best = optimize.minimize(likelihood.deviance, start, method="L-BFGS-B", options={"eps": 1e-6}).x
    curvatures, directions = np.linalg.eigh(_hessian(likelihood.deviance, best))
    doubts = []
    for curvature, direction in zip(curvatures, directions.T, strict=True):
        change = likelihood.covariance(best + STEP * direction) - likelihood.covariance(best - STEP * direction)
        doubts.append(change / (2 * STEP * np.sqrt(max(curvature, LEAST_CURVATURE))))
    return SerialNoise(likelihood.covariance(best), np.array(doubts))


def _hessian(function: Callable[[Floats], float], place: Floats) -> Floats:
    steps = STEP * np.eye(len(place))
    hessian = np.empty_like(steps)
    for row, column in itertools.combinations_with_replacement(range(len(place)), 2):
        along = steps[row] + steps[column]
        across = steps[row] - steps[column]
        bend = function(place + along) + function(place - along) - function(place + across) - function(place - across)
        hessian[row, column] = hessian[column, row] = bend / (4 * STEP**2)
    return hessian


@dataclass(frozen=True)
class _Angles:
    """Odds are a variance over that of the series' own shocks."""

    shared_odds: float
    shared_correlation: float
    own_correlation: float = 0.0
    level_odds: float = 0.0


def _correlation(angle: float) -> float:
    return float(MAX_CORRELATION * np.sin(angle))


def _odds(angle: float) -> float:
    return float(np.sin(angle) ** 2 / (np.cos(angle) ** 2 + 1 / MAX_ODDS))


@dataclass(frozen=True, eq=False)
class _Autoregression:
    """With shocks of variance 1. The inverse of its covariance has three diagonals, and is a quadratic in rho."""

    links: Floats  # for each value but the first, 1 if the one before is of its series, and otherwise 0

    @cached_property
    def quadratic(self) -> list[Any]:
        neighbours = np.append(self.links, 0) + np.append(0, self.links)
        linked = sparse.diags_array(np.array([-self.links, -self.links]), offsets=[-1, 1])
        return [sparse.eye_array(len(neighbours)), linked, sparse.diags_array(neighbours - 1)]

    @cached_property
    def dense_quadratic(self) -> list[Floats]:
        return [part.toarray() for part in self.quadratic]

    def log_determinant(self, rho: float) -> float:
        """Of the covariance."""
        series_count = len(self.links) + 1 - self.links.sum()
        return -float(series_count * np.log1p(-(rho**2)))

    def covariance_of(self, columns: Floats, rho: float) -> Floats:
        """Of the noise's products with these columns."""
        inverse = _at(rho, self.quadratic)
        bands = np.vstack([np.append(0, inverse.diagonal(1)), inverse.diagonal()])
        return np.asarray(columns.T @ linalg.solveh_banded(bands, columns))


def _at(rho: float, quadratic: Sequence[Any]) -> Any:
    return quadratic[0] + rho * quadratic[1] + rho**2 * quadratic[2]


@dataclass(frozen=True, eq=False)
class _Effects:
    """A shock for each period, or a level for each group."""

    summing: Any  # a sparse row for each, with its part in the noise of every row of data
    is_of_periods: bool

    @property
    def count(self) -> int:
        return int(self.summing.shape[0])

    @cached_property
    def process(self) -> _Autoregression:
        """Levels are one whose correlation is zero."""
        return _Autoregression(np.ones(self.count - 1))

    def odds(self, angles: _Angles) -> float:
        return _odds(angles.shared_odds if self.is_of_periods else angles.level_odds)

    def correlation(self, angles: _Angles) -> float:
        return _correlation(angles.shared_correlation) if self.is_of_periods else 0.0


def _effects_of(rows: SerialRows) -> list[_Effects]:
    """The more numerous first."""
    loadings = np.sqrt(rows.weights / rows.weights.mean())
    places = np.arange(len(loadings))
    effects = [_Effects(sparse.csr_array((loadings, (rows.periods, places))), is_of_periods=True)]
    if rows.groups is not None:
        effects.append(_Effects(sparse.csr_array((loadings, (rows.groups, places))), is_of_periods=False))
    return sorted(effects, key=lambda each: -each.count)


class _Likelihood:
    """The rows are reduced once. A sparse solve then takes out the more numerous effects, and a dense one the rest."""

    def __init__(self, rows: SerialRows, progress: Progress) -> None:
        self._influence = rows.influence
        self._progress = progress
        self.free = ["shared_odds", "shared_correlation"]
        if rows.follows.any():
            self.free.append("own_correlation")
        if rows.groups is not None:
            self.free.append("level_odds")
        self._df = len(rows.basis) - rows.basis.shape[1]
        self._scale = float(rows.residuals @ rows.residuals) / self._df
        self._own = _Autoregression(rows.follows.astype(np.float64))
        self._effects = _effects_of(rows)

        many, *few = self._effects
        columns = np.column_stack([rows.basis, rows.residuals / np.sqrt(self._scale)])

        def times_columns(left: Any) -> Floats:
            """The fewer effects count as the first columns."""
            return np.hstack([*((left @ each.summing.T).toarray() for each in few), left @ columns])

        self._sums = [times_columns(many.summing @ part) for part in self._own.quadratic]
        self._products = []
        for part in self._own.quadratic:
            spread = part @ columns
            last_rows = np.hstack([*((each.summing @ spread).T for each in few), columns.T @ spread])
            self._products.append(np.vstack([*(times_columns(each.summing @ part) for each in few), last_rows]))

        # On one pattern of entries, a sum of matrices is a sum of vectors, which is far quicker.
        own = [sparse.csc_array(many.summing @ part @ many.summing.T) for part in self._own.quadratic]
        prior = [sparse.csc_array(part) for part in many.process.quadratic]
        self._matrix = sum(map(abs, own + prior), sparse.csc_array(own[0].shape))
        entries = self._matrix.tocoo()
        self._own_entries = [part[entries.row, entries.col] for part in own]
        self._prior_entries = [part[entries.row, entries.col] for part in prior]

    def deviance(self, place: Floats) -> float:
        return self._profile(self._angles(place))[0]

    def covariance(self, place: Floats) -> Floats:
        angles = self._angles(place)
        total = self._own.covariance_of(self._influence, _correlation(angles.own_correlation))
        for each in self._effects:
            summed = each.summing @ self._influence
            total += each.odds(angles) * each.process.covariance_of(summed, each.correlation(angles))
        return self._profile(angles)[1] * total

    def _angles(self, place: Floats) -> _Angles:
        return _Angles(**dict(zip(self.free, place, strict=True)))

    def _profile(self, angles: _Angles) -> tuple[float, float]:
        """−2 log-likelihood less a constant, and the variance of the own shocks that makes it least."""
        self._progress.check()
        rho = _correlation(angles.own_correlation)
        many, *few = self._effects
        odds = many.odds(angles)
        self._matrix.data = odds * _at(rho, self._own_entries) + _at(many.correlation(angles), self._prior_entries)
        factors = splu(self._matrix, diag_pivot_thresh=0, panel_size=1, relax=1)
        sums = _at(rho, self._sums)
        products = _at(rho, self._products) - odds * (sums.T @ factors.solve(sums))
        for each in few:
            own = slice(each.count)
            products[own] *= np.sqrt(each.odds(angles))
            products[:, own] *= np.sqrt(each.odds(angles))
            products[own, own] += _at(each.correlation(angles), each.process.dense_quadratic)
        pivots = np.linalg.cholesky(products).diagonal() ** 2

        log_determinant = self._own.log_determinant(rho)
        log_determinant += sum(each.process.log_determinant(each.correlation(angles)) for each in self._effects)
        log_determinant += np.log(factors.U.diagonal()).sum() + np.log(pivots[:-1]).sum()
        variance = pivots[-1] / self._df
        return self._df * np.log(variance) + log_determinant, self._scale * variance
