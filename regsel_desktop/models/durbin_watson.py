"""The Durbin-Watson test of the weighted residuals: in time within each series, or else in the order of the rows."""

import numpy as np
from scipy import special

from regsel_desktop.arrays import Floats
from regsel_desktop.engine.linear.reduction import sum_blocks
from regsel_desktop.models.autocorrelation import SerialTest
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.time_order import TimeOrder, time_order

EXACT_BELOW = 100  # rows, as in R's lmtest


def durbin_watson(fit: Fit) -> SerialTest:
    """With its two-sided p-value. It is for least squares, and for rows that have an order."""
    order = time_order(fit.design.frame)
    if order.has_repeats or not order.follows.any():
        return SerialTest()
    residuals = fit.weighted_residuals[order.places]
    statistic = float((np.diff(residuals)[order.follows] ** 2).sum() / (residuals @ residuals))
    if fit.df_residual < 2 or fit.spec.is_mixed:  # with one degree of freedom, the design fixes the statistic
        return SerialTest(statistic)
    if fit.n < EXACT_BELOW:
        return SerialTest(statistic, _exact_p(fit, order, statistic))
    return SerialTest(statistic, _normal_p(fit, order, statistic))


def _exact_p(fit: Fit, order: TimeOrder, statistic: float) -> float:
    residual_space = np.linalg.qr(fit.ordered_basis(order), mode="complete")[0][:, fit.rank :]
    steps = np.diff(residual_space, axis=0)[order.follows]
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


def _normal_p(fit: Fit, order: TimeOrder, statistic: float) -> float:
    """From the statistic's exact mean and variance, which need only the steps between the design's rows."""
    df = fit.df_residual
    cross, lagged = _step_products(fit, order)
    count = int(order.follows.sum())
    adjoining = int((order.follows[1:] & order.follows[:-1]).sum())
    trace = 2 * count - np.trace(cross)
    trace_of_square = 4 * count + 2 * adjoining - 4 * (np.trace(cross) - lagged) + (cross**2).sum()
    mean = trace / df
    variance = 2 * (trace_of_square - trace * mean) / (df * (df + 2))
    return float(2 * special.ndtr(-abs(statistic - mean) / np.sqrt(variance)))


def _step_products(fit: Fit, order: TimeOrder) -> tuple[Floats, float]:
    """Of the steps between rows of the orthonormal design: their cross-products, and the sum of each times the next."""
    in_time = fit.ordered_basis(order) if fit.design.frame.data.time else None
    root_weights = fit.root_weights

    def of_block(rows: slice) -> Floats:
        """With the sum in a last cell."""
        reach = slice(rows.start, rows.stop + 2)
        if in_time is None:
            basis = fit.rotate(fit.block(fit.estimable, reach))
            basis *= root_weights[reach, None]
        else:
            basis = in_time[reach]
        steps = np.diff(basis, axis=0)
        steps[~order.follows[rows.start : rows.stop + 1]] = 0  # where a series ends
        own = steps[: rows.stop - rows.start]
        return np.append(own.T @ own, np.vdot(steps[:-1], steps[1:]))

    sums = sum_blocks(of_block, fit.n, fit.rank)
    return sums[:-1].reshape(fit.rank, fit.rank), float(sums[-1])
