"""The noise that a forecast must allow for. Where residuals are autocorrelated, it is autoregressive of order 1."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.models.autocorrelation import (
    breusch_godfrey,
    is_autocorrelated,
)
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.time_order import TimeOrder, time_order

MAX_CORRELATION = 0.98
HALVINGS = 12  # of the range of correlations
LEAST_DF = 4.0


@dataclass(frozen=True, eq=False)
class Noise:
    variance: float  # of a row of weight 1
    correlation: float  # of one period with the next
    df: float
    covariance: Floats  # of the estimates, in the coordinates of `Fit.rotate`
    level_factor: float = 1.0  # by which a group's level is less certain than the fit says


def noise_of(fit: Fit) -> Noise:
    """For a numeric response."""
    if not is_autocorrelated(fit):
        return Noise(fit.dispersion, 0.0, fit.df_residual, fit.covariance.matrix)
    order = time_order(fit.design.frame)
    return _within_groups(fit, order) if fit.spec.is_mixed else _of_least_squares(fit, order)


def _of_least_squares(fit: Fit, order: TimeOrder) -> Noise:
    """Residuals are smaller and less alike than the noise. So this finds the noise that would leave such residuals."""
    residuals = fit.weighted_residuals[order.places]
    observed = (residuals[1:] * residuals[:-1]) @ order.follows / (residuals @ residuals)
    basis = fit.ordered_basis(order)
    neighbours = np.zeros_like(basis)  # half the sum of the rows before and after
    neighbours[1:] += basis[:-1] * order.follows[:, None] / 2
    neighbours[:-1] += basis[1:] * order.follows[:, None] / 2
    overlap = basis.T @ neighbours

    low = -MAX_CORRELATION
    high = MAX_CORRELATION
    for _ in range(HALVINGS):
        fit.progress.check()
        correlation = (low + high) / 2
        spread = _correlated(basis, correlation, order.follows)
        covariance = basis.T @ spread
        squares = fit.n - np.trace(covariance)
        products = correlation * order.follows.sum() - 2 * np.vdot(neighbours, spread) + np.vdot(overlap, covariance)
        if products / squares < observed:
            low = correlation
        else:
            high = correlation
    variance = fit.deviance / squares
    return Noise(variance, correlation, _effective_df(fit, correlation), covariance * variance)


def _correlated(columns: Floats, correlation: float, follows: Flags) -> Floats:
    """The noise's correlation matrix times the columns. Its inverse has only three diagonals."""
    links = correlation * follows
    diagonal = np.append(1, 1 / (1 - links**2)) + np.append(links**2 / (1 - links**2), 0)
    above = np.append(0, -links / (1 - links**2))
    return np.asarray(solveh_banded(np.array([above, diagonal]), columns))


def _within_groups(fit: Fit, order: TimeOrder) -> Noise:
    """The same to first order in the length of the series, each of which has a level of its own."""
    length = max(fit.n / (order.series[-1] + 1), 2.0)
    observed = breusch_godfrey(fit).correlation
    correlation = float(np.clip(observed + (1 + 2 * observed) / length, -MAX_CORRELATION, MAX_CORRELATION))
    lags = np.arange(1, length)
    inflation = 1 + 2 * float((1 - lags / length) @ correlation**lags)  # of the variance of a series' mean
    variance = fit.dispersion * (length - 1) / (length - inflation)
    factor = max(inflation, 1.0) * variance / fit.dispersion
    return Noise(variance, correlation, _effective_df(fit, correlation), fit.covariance.matrix, factor)


def _effective_df(fit: Fit, correlation: float) -> float:
    """Of a variance that is estimated from such noise."""
    return max(fit.df_residual * (1 - correlation**2) / (1 + correlation**2), min(LEAST_DF, fit.df_residual))
