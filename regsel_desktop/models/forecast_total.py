"""The total of several forecasts. Their errors partly cancel, so their own ranges cannot be added up."""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.models.inference import Estimates
from regsel_desktop.models.own_scale import OwnScale

NODES = 9  # of Gauss-Hermite quadrature


class Total(NamedTuple):
    middle: float
    low: float
    high: float


def total_of(single: Estimates, covariance: Floats, scale: OwnScale, level: float) -> Total | None:
    """On the response's own scale, from forecasts on the model's. None if it has no finite range.

    One combination of the errors moves the total most. That goes to each end of its interval, and the rest of
    each error is averaged out. This is exact for a response that is not transformed.
    """
    spreads = np.sqrt(np.diag(covariance))
    with np.errstate(all="ignore"):
        slopes = (scale.undo(single.estimate + spreads) - scale.undo(single.estimate - spreads)) / spreads
        shared = covariance @ slopes / np.sqrt(slopes @ covariance @ slopes)
        rest = np.sqrt(np.maximum(spreads**2 - shared**2, 0))
        nodes, weights = np.polynomial.hermite_e.hermegauss(NODES)
        _, reach = Estimates(np.zeros(1), np.ones(1), single.df).interval(level)
        centres = single.estimate + np.outer([0, -reach[0], reach[0]], shared)
        values = scale.undo(centres[:, :, None] + np.outer(rest, nodes))
        totals = values.sum(axis=1) @ weights / weights.sum()
    return Total(*totals.tolist()) if np.isfinite(totals).all() else None
