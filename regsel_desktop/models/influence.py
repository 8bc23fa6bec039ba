"""How far each row lies from a model, and how much it moves the estimates."""

from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.linear.least_squares import FULL_LEVERAGE
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.generalized import GeneralizedFit
from regsel_desktop.models.mixed.linear import LinearMixedFit


@dataclass(frozen=True, eq=False)
class Influence:
    """A value for each row. One of leverage 1 has a residual of zero, and NaN for all that is scaled."""

    leverage: Floats
    has_full_leverage: Flags
    residuals: Floats
    standardized: Floats
    standardized_pearson: Floats  # from which Cook's distance follows; for least squares, `standardized` again
    studentized: Floats
    cooks_distance: Floats


def influence_of(fit: Fit) -> Influence:
    """As in R. For a yes/no or count model the residuals are deviance residuals."""
    has_full_leverage = fit.leverage > FULL_LEVERAGE
    one_minus_leverage = np.where(has_full_leverage, np.nan, 1 - fit.leverage)
    pearson = fit.weighted_residuals / np.sqrt(fit.dispersion * one_minus_leverage)
    if isinstance(fit, GeneralizedFit):
        residuals = fit.deviance_residuals
        standardized = residuals / np.sqrt(one_minus_leverage)
        studentized = np.copysign(np.sqrt(residuals**2 + fit.leverage * pearson**2), residuals)
    else:
        residuals = fit.residuals
        standardized = pearson
        df_without_row = fit.df_residual - 1 if fit.df_residual > 1 else np.nan
        studentized = standardized * np.sqrt(ratio(df_without_row, fit.df_residual - standardized**2))
    return Influence(
        leverage=fit.leverage,
        has_full_leverage=has_full_leverage,
        residuals=np.where(has_full_leverage, 0, residuals),
        standardized=standardized,
        standardized_pearson=pearson,
        studentized=studentized,
        cooks_distance=ratio(pearson**2 * fit.leverage / one_minus_leverage, fit.rank),
    )


def cooks_contour(fit: Fit, distance: float, leverage: Floats) -> Floats:
    """The size of the standardised residual that gives this Cook's distance at each leverage."""
    return np.sqrt(distance * fit.rank * (1 - leverage) / leverage)


def added_variable(fit: Fit, place: int) -> tuple[Floats, Floats]:
    """The residuals of one estimable column on all the others, and those of the response, whose slope is its estimate.

    Beside a random intercept both are decorrelated, so that each row counts as it does in the fit.
    """
    direction = fit.solution.inverse_factor[place]
    projections = fit.in_each_row(lambda block: fit.rotate(block) @ direction)
    x = projections / (direction @ direction)
    if isinstance(fit, LinearMixedFit):
        return fit.decorrelated(x), fit.decorrelated(fit.marginal_residuals + fit.estimates[place] * x)
    return x, fit.residuals + fit.estimates[place] * x


def residuals_against(fit: Fit, x: Floats) -> Floats:
    """Those in which a pattern along x would show. If x is constant within groups, their levels would hide it."""
    if isinstance(fit, LinearMixedFit) and fit.groups.are_constant_within(np.nan_to_num(x, nan=np.inf)):
        return fit.marginal_residuals
    return fit.residuals
