"""The Durbin-Watson test of the weighted residuals, in the order of the rows."""

import numpy as np
from scipy import special

from regsel_desktop.arrays import Floats
from regsel_desktop.models.fit import Fit

EXACT_BELOW = 100  # rows, as in R's lmtest


def durbin_watson(fit: Fit) -> tuple[float, float]:
    """The statistic and its two-sided p-value."""
    residuals = fit.residuals * fit.root_weights
    statistic = float((np.diff(residuals) ** 2).sum() / (residuals @ residuals))
    if fit.solution.df_residual < 2:  # the design alone then fixes the statistic
        return statistic, np.nan
    if len(residuals) < EXACT_BELOW:
        return statistic, _exact_p(fit, statistic)
    return statistic, _normal_p(fit, statistic)


def _exact_p(fit: Fit, statistic: float) -> float:
    basis = np.vstack([fit.rotate(block) for _, block in fit.blocks()]) * fit.root_weights[:, None]
    residual_space = np.linalg.qr(basis, mode="complete")[0][:, fit.solution.rank :]
    steps = np.diff(residual_space, axis=0)
    eigenvalues = np.linalg.eigvalsh(steps.T @ steps)
    if np.ptp(eigenvalues) < 1e-10:
        return np.nan
    below = _chance_negative(eigenvalues - statistic)
    return max(2 * min(below, 1 - below), 0.0)


def _chance_negative(factors: Floats) -> float:
    """That a sum of squared normals with these factors is below zero: Imhof's integral, over a log scale."""
    step = 0.05
    scaled = np.outer(np.exp(np.arange(-40, 60, step)), factors)
    angle = np.arctan(scaled).sum(axis=1) / 2
    damping = np.exp(-np.log1p(scaled**2).sum(axis=1) / 4)
    return float(0.5 - step * (np.sin(angle) @ damping) / np.pi)


def _normal_p(fit: Fit, statistic: float) -> float:
    """From the statistic's exact mean and variance, which need only the steps between the design's rows."""
    n = fit.n
    rank = fit.rank
    df = fit.df_residual
    cross = np.zeros((rank, rank))
    lagged = 0.0  # the sum of each step times the next
    last_row = np.empty((0, rank))
    last_step = np.zeros(rank)
    for rows, block in fit.blocks():
        basis = np.vstack([last_row, fit.rotate(block) * fit.root_weights[rows, None]])
        steps = np.diff(basis, axis=0)
        cross += steps.T @ steps
        lagged += float(last_step @ steps[0] + np.vdot(steps[:-1], steps[1:]))
        last_row = basis[-1:]
        last_step = steps[-1]
    trace = 2 * (n - 1) - np.trace(cross)
    trace_of_square = 2 * (3 * n - 4) - 4 * (np.trace(cross) - lagged) + (cross**2).sum()
    mean = trace / df
    variance = 2 * (trace_of_square - trace * mean) / (df * (df + 2))
    return float(2 * special.ndtr(-abs(statistic - mean) / np.sqrt(variance)))
