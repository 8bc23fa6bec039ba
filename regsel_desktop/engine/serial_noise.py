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


class _Likelihood:
    """The rows are reduced once. Woodbury's identity then leaves a sparse equation for each period and each group."""

    def __init__(self, rows: SerialRows, progress: Progress) -> None:
        self._rows = rows
        self._progress = progress
        self.free = ["shared_odds", "shared_correlation"]
        if rows.follows.any():
            self.free.append("own_correlation")
        if rows.groups is not None:
            self.free.append("level_odds")
        self._df = len(rows.basis) - rows.basis.shape[1]
        self._scale = float(rows.residuals @ rows.residuals) / self._df
        self._own = _Autoregression(rows.follows.astype(np.float64))
        self._shared = _Autoregression(np.ones(rows.periods.max()))

        loadings = np.sqrt(rows.weights / rows.weights.mean())
        places = np.arange(len(loadings))
        codes = [rows.periods] if rows.groups is None else [rows.periods, rows.groups]
        summing = sparse.vstack([sparse.csr_array((loadings, (each, places))) for each in codes])
        self._is_period = np.arange(summing.shape[0]) <= rows.periods.max()
        self._summed_influence = summing @ rows.influence
        columns = np.column_stack([rows.basis, rows.residuals / np.sqrt(self._scale)])
        self._products = [columns.T @ (part @ columns) for part in self._own.quadratic]
        self._sums = [summing @ part @ columns for part in self._own.quadratic]

        # On one pattern of entries, a sum of matrices is a sum of vectors, which is far quicker.
        own = [sparse.csc_array(summing @ part @ summing.T) for part in self._own.quadratic]
        levels = _Autoregression(self._is_period[1:].astype(np.float64))
        prior = [sparse.csc_array(part) for part in levels.quadratic]
        self._matrix = sum(map(abs, own + prior), sparse.csc_array(own[0].shape))
        self._entries = self._matrix.tocoo(copy=True)
        is_of_periods = self._is_period[self._entries.row]
        self._own_entries = [part[self._entries.row, self._entries.col] for part in own]
        self._prior_entries = [part[self._entries.row, self._entries.col] for part in prior]
        self._prior_entries[2] *= is_of_periods

    def deviance(self, place: Floats) -> float:
        return self._profile(self._angles(place))[0]

    def covariance(self, place: Floats) -> Floats:
        angles = self._angles(place)
        by_period = self._summed_influence[self._is_period]
        by_group = self._summed_influence[~self._is_period]
        total = self._own.covariance_of(self._rows.influence, _correlation(angles.own_correlation))
        total += _odds(angles.shared_odds) * self._shared.covariance_of(
            by_period, _correlation(angles.shared_correlation)
        )
        total += _odds(angles.level_odds) * by_group.T @ by_group
        return self._profile(angles)[1] * total

    def _angles(self, place: Floats) -> _Angles:
        return _Angles(**dict(zip(self.free, place, strict=True)))

    def _profile(self, angles: _Angles) -> tuple[float, float]:
        """−2 log-likelihood less a constant, and the variance of the own shocks that makes it least."""
        self._progress.check()
        own_rho = _correlation(angles.own_correlation)
        shared_rho = _correlation(angles.shared_correlation)
        sds = np.sqrt(np.where(self._is_period, _odds(angles.shared_odds), _odds(angles.level_odds)))
        own = _at(own_rho, self._own_entries) * sds[self._entries.row] * sds[self._entries.col]
        self._matrix.data = own + _at(shared_rho, self._prior_entries)
        factors = splu(self._matrix, diag_pivot_thresh=0)
        sums = _at(own_rho, self._sums) * sds[:, None]
        products = _at(own_rho, self._products) - sums.T @ factors.solve(sums)
        pivots = np.linalg.cholesky(products).diagonal() ** 2
        log_determinant = self._own.log_determinant(own_rho) + self._shared.log_determinant(shared_rho)
        log_determinant += np.log(factors.U.diagonal()).sum() + np.log(pivots[:-1]).sum()
        variance = pivots[-1] / self._df
        return self._df * np.log(variance) + log_determinant, self._scale * variance
