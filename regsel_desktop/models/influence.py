"""How far each row lies from a model, and how much it moves the estimates."""

from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.linear.least_squares import FULL_LEVERAGE
from regsel_desktop.models.fit import Fit


@dataclass(frozen=True, eq=False)
class Influence:
    """A value for each row. One of leverage 1 has a residual of zero, and NaN for all that is scaled."""

    leverage: Floats
    has_full_leverage: Flags
    residuals: Floats
    standardized: Floats
    studentized: Floats
    cooks_distance: Floats


def influence_of(fit: Fit) -> Influence:
    has_full_leverage = fit.leverage > FULL_LEVERAGE
    one_minus_leverage = np.where(has_full_leverage, np.nan, 1 - fit.leverage)
    standardized = fit.weighted_residuals / np.sqrt(fit.dispersion * one_minus_leverage)
    df_without_row = fit.df_residual - 1 if fit.df_residual > 1 else np.nan
    return Influence(
        leverage=fit.leverage,
        has_full_leverage=has_full_leverage,
        residuals=np.where(has_full_leverage, 0, fit.residuals),
        standardized=standardized,
        studentized=standardized * np.sqrt(ratio(df_without_row, fit.df_residual - standardized**2)),
        cooks_distance=ratio(standardized**2 * fit.leverage / one_minus_leverage, fit.rank),
    )


def cooks_contour(fit: Fit, distance: float, leverage: Floats) -> Floats:
    """The size of the standardised residual that gives this Cook's distance at each leverage."""
    return np.sqrt(distance * fit.rank * (1 - leverage) / leverage)


def added_variable(fit: Fit, place: int) -> Floats:
    """The residuals of one estimable column on all the others: the direction in which its estimate is measured."""
    direction = fit.solution.inverse_factor[place]
    projections = np.concatenate([fit.rotate(block) @ direction for _, block in fit.blocks()])
    return np.asarray(projections / (direction @ direction))
