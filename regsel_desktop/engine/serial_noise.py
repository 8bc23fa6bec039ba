"""The covariance of least-squares estimates under noise that carries over from one period to the next.

The noise has two parts, each a first-order autoregression: one that all rows of a period share, and one of each
series' own. They are fitted to the residuals by restricted maximum likelihood (REML).
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, optimize, sparse
from scipy.sparse.linalg import splu

from regsel_desktop.arrays import Flags, Floats, Ints

MAX_CORRELATION = 0.999
LEAST_OWN_VARIANCE = 1e-4  # keeps the likelihood's matrices invertible
STEP = 1e-2  # of the numerical derivatives
LEAST_CURVATURE = 2.0  # no angle has a standard error above 1, where the data say nothing about it
SHARE_STARTS = (0.2, 0.7, 1.3)
CORRELATION_STARTS = (-0.5, 0.4, 0.9, 1.3)


class _Parameters(NamedTuple):
    """The optimiser moves two or three angles, whose sines keep these within their bounds."""

    share: float  # of the variance of a period's new shocks, that which all its rows have in common
    shared_correlation: float
    own_correlation: float = 0.0

    @classmethod
    def at(cls, angles: Floats) -> "_Parameters":
        share = (1 - LEAST_OWN_VARIANCE) * np.sin(angles[0]) ** 2
        return cls(share, *(MAX_CORRELATION * np.sin(angles[1:])))

    @property
    def odds(self) -> float:
        """The variance of the shared shocks over that of the own."""
        return self.share / (1 - self.share)


@dataclass(frozen=True, eq=False)
class SerialNoise:
    """Matrices are in the coordinates of the basis."""

    covariance: Floats
    doubts: Floats  # for each independent error in the parameters, its effect on the covariance, over √2


def fit_serial_noise(basis: Floats, residuals: Floats, follows: Flags, periods: Ints, weights: Floats) -> SerialNoise:
    """`basis` is orthonormal, and like the residuals it is weighted. Rows are in order of series and then of time.

    `follows` says of each row but the first whether the one before is of its series. For a single series leave it all
    false: the shared part is then the autoregression, and the own part is plain noise beside it.
    """
    likelihood = _Likelihood(basis, residuals, follows, periods, weights)
    own_starts = [CORRELATION_STARTS[1:3]] if follows.any() else []
    starts = map(np.array, itertools.product(SHARE_STARTS, CORRELATION_STARTS, *own_starts))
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


@dataclass(frozen=True, eq=False)
class _Autoregression:
    """With shocks of variance 1. The inverse of its covariance has three diagonals, and is a quadratic in rho."""

    follows: Flags

    @cached_property
    def quadratic(self) -> list[Any]:
        links = self.follows.astype(np.float64)
        neighbours = np.append(links, 0) + np.append(0, links)
        linked = sparse.diags_array(np.array([-links, -links]), offsets=[-1, 1])
        return [sparse.eye_array(len(neighbours)), linked, sparse.diags_array(neighbours - 1)]

    def log_determinant(self, rho: float) -> float:
        """Of the covariance."""
        series_count = np.count_nonzero(~self.follows) + 1
        return -float(series_count * np.log1p(-(rho**2)))

    def covariance_of(self, columns: Floats, rho: float) -> Floats:
        """Of the noise's products with these columns."""
        inverse = _at(rho, self.quadratic)
        bands = np.vstack([np.append(0, inverse.diagonal(1)), inverse.diagonal()])
        return np.asarray(columns.T @ linalg.solveh_banded(bands, columns))


def _at(rho: float, quadratic: Sequence[Any]) -> Any:
    return quadratic[0] + rho * quadratic[1] + rho**2 * quadratic[2]


class _Likelihood:
    """The rows are reduced once. Woodbury's identity then leaves one sparse equation for each period."""

    def __init__(self, basis: Floats, residuals: Floats, follows: Flags, periods: Ints, weights: Floats) -> None:
        self._basis = basis
        self._df = len(basis) - basis.shape[1]
        self._own = _Autoregression(follows)
        self._shared = _Autoregression(np.ones(periods.max(), np.bool_))
        self._scale = float(residuals @ residuals) / self._df
        columns = np.column_stack([basis, residuals / np.sqrt(self._scale)])
        by_period = sparse.csr_array((np.sqrt(weights / weights.mean()), (periods, np.arange(len(periods)))))
        self._products = [columns.T @ (part @ columns) for part in self._own.quadratic]
        self._period_sums = [by_period @ part @ columns for part in self._own.quadratic]
        own_parts = [by_period @ part @ by_period.T for part in self._own.quadratic]
        # On one pattern of entries, a sum of these matrices is a sum of vectors.
        parts = [sparse.csc_array(part) for part in (*own_parts, *self._shared.quadratic)]
        self._pattern = sum(map(abs, parts[1:]), abs(parts[0]))
        places = self._pattern.tocoo()
        self._entries = [part[places.row, places.col] for part in parts]

    def deviance(self, angles: Floats) -> float:
        return self._profile(_Parameters.at(angles))[0]

    def covariance(self, angles: Floats) -> Floats:
        parameters = _Parameters.at(angles)
        own = self._own.covariance_of(self._basis, parameters.own_correlation)
        shared = self._shared.covariance_of(self._period_sums[0][:, :-1], parameters.shared_correlation)
        variance = self._profile(parameters)[1]
        return variance * (own + parameters.odds * shared)

    def _profile(self, parameters: _Parameters) -> tuple[float, float]:
        """−2 log-likelihood less a constant, and the variance of the own shocks that makes it least."""
        odds = parameters.odds
        own_rho = parameters.own_correlation
        shared_rho = parameters.shared_correlation
        self._pattern.data = odds * _at(own_rho, self._entries[:3]) + _at(shared_rho, self._entries[3:])
        factors = splu(self._pattern, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0)
        sums = _at(own_rho, self._period_sums)
        products = _at(own_rho, self._products) - odds * sums.T @ factors.solve(sums)
        pivots = np.linalg.cholesky(products).diagonal() ** 2
        log_determinant = self._own.log_determinant(own_rho) + self._shared.log_determinant(shared_rho)
        log_determinant += np.log(factors.U.diagonal()).sum() + np.log(pivots[:-1]).sum()
        return self._df * np.log(pivots[-1] / self._df) + log_determinant, self._scale * pivots[-1] / self._df
