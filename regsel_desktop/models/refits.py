"""What a yes/no or count model explains with only some of its variables."""

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.design.matrix import Design, matrix
from regsel_desktop.engine.generalized_search.losses import losses_of
from regsel_desktop.models.generalized import GeneralizedFit


class Refits:
    """Theta stays at the whole model's, as it does in the null deviance. Separation gives the infimum."""

    def __init__(self, fit: GeneralizedFit, design: Design, uses: Flags) -> None:
        """`design` spans the fit's model, and `uses` says for each of its regressors which variables it needs."""
        self._fit = fit
        self._uses = uses
        self._x = matrix(design.frame, design.regressors)

    def worths(self, sets: Flags) -> Floats:
        """The share of the null deviance that each row's variables remove."""
        fit = self._fit
        kept = ~(~sets @ self._uses.T)
        with_empty = np.vstack([np.zeros_like(kept[0]), kept])
        null_loss, *losses = losses_of(self._x, fit.spans_constant, fit.response, with_empty, fit.progress)
        worths = (null_loss - np.array(losses)) / fit.null_deviance
        worths[kept.all(axis=1)] = fit.r2
        return np.asarray(worths.round(10))  # what a fit under separation leaves is no share

    def gains(self, orders: Ints) -> Floats:
        """What each variable adds when they enter in the order of each row."""
        steps = np.argsort(orders, axis=1)
        count = steps.shape[1]
        sets = steps[:, None, :] < np.arange(count + 1)[:, None]
        worths = self.worths(sets.reshape(-1, count)).reshape(len(orders), count + 1)
        return np.take_along_axis(np.diff(worths), steps, axis=1)
