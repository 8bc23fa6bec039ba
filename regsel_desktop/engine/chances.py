"""How well predicted chances match yes/no outcomes.

`y` is 1 for the event and 0 otherwise, or the share of a row's trials that are events. `weights` then holds the trials.
"""

import numpy as np
from scipy import special

from regsel_desktop.arrays import Floats
from regsel_desktop.engine.distributions import ratio


def log_loss(y: Floats, chances: Floats, weights: Floats) -> float:
    """The mean negative logarithm of the chance that was given to what happened."""
    losses = -special.xlogy(y, chances) - special.xlog1py(1 - y, -chances)
    return float(np.average(losses, weights=weights))


def brier(y: Floats, chances: Floats, weights: Floats) -> float:
    """The mean squared gap between the chance and the outcome."""
    return float(np.average(y * (1 - chances) ** 2 + (1 - y) * chances**2, weights=weights))


def auc(y: Floats, chances: Floats, weights: Floats) -> float:
    """How often an event has a higher chance than a non-event, with a tie as half. NaN unless there are both."""
    if np.isnan(chances).any():
        return np.nan
    _, ranks = np.unique(chances, return_inverse=True)
    events = np.bincount(ranks, weights * y)
    others = np.bincount(ranks, weights * (1 - y))
    others_below = np.cumsum(others) - others / 2
    return float(ratio(events @ others_below, events.sum() * others.sum()))
