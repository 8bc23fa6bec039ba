"""Whether a model's residuals run in time. They are taken in order within each series, with any gaps closed."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from scipy import special

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.data.memo import MemoTopic
from regsel_desktop.design.forms import lags_response
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.time_order import TimeOrder, time_order

ALPHA = 0.05
DOUBT_ALPHA = 0.3


@dataclass(frozen=True)
class SerialTest:
    """Any figure is NaN where the model does not define it."""

    statistic: float = np.nan
    p: float = np.nan
    correlation: float = np.nan  # of each residual with the one before


_TESTS = MemoTopic[Hashable, SerialTest]()


def is_autocorrelated(fit: Fit) -> bool:
    """Whether Time is set, and Breusch-Godfrey rejects."""
    return fit.design.frame.data.time is not None and breusch_godfrey(fit).p < ALPHA


def may_be_autocorrelated(fit: Fit) -> bool:
    """A slow drift beneath much noise often passes the test at 5%, and yet makes classical errors far too small."""
    if is_autocorrelated(fit):
        return True
    if fit.design.frame.data.time is None or lags_response(fit.design.formula, fit.design.frame.data):
        return False
    test = breusch_godfrey(fit)
    return test.correlation > 0 and test.p < DOUBT_ALPHA


def breusch_godfrey(fit: Fit) -> SerialTest:
    """Of order 1: n R² of the weighted residuals on the model's columns and the residual of the period before.

    Unlike Durbin-Watson it holds with a lagged response. Where a period has several rows, their mean is lagged.
    """
    frame = fit.design.frame
    key = (str(fit.design.formula), frame.weights_name, fit.spec.family, hash(frame.rows.tobytes()))
    return frame.data.remember(_TESTS, key, lambda: _breusch_godfrey(fit))


def _breusch_godfrey(fit: Fit) -> SerialTest:
    order = time_order(fit.design.frame)
    if fit.is_perfect or fit.df_residual < 2 or not order.follows.any() or is_dynamic_panel(fit):
        return SerialTest()
    residuals = _within_series(fit, order)
    before = np.empty(fit.n)
    before[order.places] = _lagged(residuals[order.places, None], order)[:, 0]
    products = float(residuals @ before)
    squares = float(residuals @ residuals)
    spread = float(before @ before)
    correlation = float(ratio(products, np.sqrt(squares * spread)))

    # In a panel, the level that is fitted to each series pulls neighbours apart, and these pulls add up.
    if fit.spec.is_mixed:
        products += squares / max(fit.n - order.series[-1] - 1, 1) * float((1 - 1 / np.bincount(order.series)).sum())
    else:
        explained = sum((before * fit.root_weights)[rows] @ fit.rotate(block) for rows, block in fit.blocks())
        spread -= float(np.square(explained).sum())
        if order.is_panel:
            basis = fit.ordered_basis(order)
            products += squares / fit.df_residual * float(np.vdot(basis, _lagged(basis, order)))
    if spread <= 1e-10 * squares:
        return SerialTest()
    statistic = fit.n * products**2 / (squares * spread)
    return SerialTest(statistic, float(special.chdtrc(1, statistic)), correlation)


def autocorrelations(fit: Fit, count: int) -> Floats:
    """Of the weighted residuals, at lags from 1 to `count`. Where a period has several rows, of their means."""
    order = time_order(fit.design.frame)
    means = np.bincount(order.cells, fit.weighted_residuals[order.places]) / np.bincount(order.cells)
    means -= means.mean()
    series = _series_of_cells(order)
    products = [means[lag:] * means[:-lag] @ (series[lag:] == series[:-lag]) for lag in range(1, count + 1)]
    return ratio(np.array(products), means @ means)


def is_dynamic_panel(fit: Fit) -> bool:
    """A lagged response beside a level for each group. Its coefficient is then biased, and the test rejects falsely."""
    formula = fit.design.formula
    data = fit.design.frame.data
    has_levels = fit.spec.is_mixed or any(data.groups in term.columns for term in formula.terms)
    return has_levels and lags_response(formula, data)


def _within_series(fit: Fit, order: TimeOrder) -> Floats:
    """The weighted residuals. Beside a random intercept they are centred in each series, as if its level were fixed."""
    residuals = fit.weighted_residuals.copy()
    if fit.spec.is_mixed:
        means = np.bincount(order.series, residuals[order.places]) / np.bincount(order.series)
        residuals[order.places] -= means[order.series]
    return residuals


def _lagged(ordered: Floats, order: TimeOrder) -> Floats:
    """For each row, the mean row of the period before; 0 at the start of a series."""
    starts = np.flatnonzero(np.diff(order.cells, prepend=-1))
    means = np.add.reduceat(ordered, starts) / np.bincount(order.cells)[:, None]
    before = np.roll(means, 1, axis=0)
    before[np.diff(_series_of_cells(order), prepend=-1) != 0] = 0
    return np.asarray(before[order.cells])


def _series_of_cells(order: TimeOrder) -> Ints:
    return np.asarray(order.series[np.diff(order.cells, prepend=-1) != 0])
