"""A fit whose coefficients are fit to predict with, even under separation."""

from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.families import Response
from regsel_desktop.engine.generalized.firth import Firth, NotConverged
from regsel_desktop.engine.generalized.irls import Columns, maximize
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress


@dataclass(frozen=True, eq=False)
class FiniteFit:
    coefficients: Floats  # a constant, which is zero without an intercept, and a slope for every column
    estimable: Ints
    eta: Floats  # with the offset
    response: Response  # with the estimate of theta
    is_firths: bool


def finite_fit(
    x: Floats, response: Response, intercept: bool, progress: Progress, fix_theta: bool = False
) -> FiniteFit:
    """The maximum of the likelihood, or Firth's fit where it has none."""
    maximum = maximize(Columns.of_matrix(x, intercept), response, progress, fix_theta=fix_theta)
    coefficients = np.zeros(x.shape[1] + 1)
    if maximum.is_finite:
        coefficients[0 if intercept else 1 :] = maximum.coefficients
        return FiniteFit(coefficients, maximum.estimable, maximum.eta, maximum.response, is_firths=False)
    places = maximum.estimable + 1
    if intercept:
        places = np.append(0, places)
    try:
        firth = Firth(np.column_stack([np.ones(len(x)), x])[:, places], maximum.response, progress)
    except NotConverged:
        raise Refusal(f"Its fit to {len(x):,} rows does not converge.") from None
    coefficients[places] = firth.coefficients
    return FiniteFit(coefficients, maximum.estimable, firth.eta, maximum.response, is_firths=True)
