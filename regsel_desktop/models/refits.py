"""What a yes/no or count model explains with only some of its variables."""

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.design.matrix import Design, matrix
from regsel_desktop.engine.generalized.irls import Columns, all_coefficients, maximize
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.models.generalized import GeneralizedFit
from regsel_desktop.progress import ChildProgress


class Refits:
    """Theta stays at the whole model's, as it does in the null deviance. Separation gives the infimum."""

    def __init__(self, fit: GeneralizedFit, design: Design, uses: Flags) -> None:
        """`design` spans the fit's model, and `uses` says for each of its regressors which variables it needs."""
        self._fit = fit
        self._uses = uses
        self._x = matrix(design.frame, design.regressors)
        linear = fit.linear_predictor - fit.response.offset
        self._quadratic = self._columns(self._x).problem(linear, fit.root_weights**2, fit.progress)
        self._worths = {np.zeros(len(uses), np.bool_).tobytes(): 0.0, np.ones(len(uses), np.bool_).tobytes(): fit.r2}

    def worth(self, inside: Flags) -> float:
        """The share of the null deviance that these variables remove."""
        kept = ~self._uses[:, ~inside].any(axis=1)
        if kept.tobytes() not in self._worths:
            self._worths[kept.tobytes()] = 1 - self._deviance(np.flatnonzero(kept)) / self._fit.null_deviance
        return round(self._worths[kept.tobytes()], 10)  # what a fit under separation leaves is no share

    def gains(self, order: Ints) -> Floats:
        """What each variable adds when they enter in this order."""
        steps = np.argsort(order)
        return np.asarray(np.diff([self.worth(steps < size) for size in range(len(order) + 1)])[steps])

    def _columns(self, x: Floats) -> Columns:
        return Columns.of_matrix(x, self._fit.spans_constant)

    def _deviance(self, kept: Ints) -> float:
        fit = self._fit
        fit.progress.check()
        guess = all_coefficients(solve(self._quadratic, kept))
        start = guess[np.append(0, kept + 1) if fit.spans_constant else kept]
        columns = self._columns(np.asfortranarray(self._x[:, kept]))
        return maximize(columns, fit.response, ChildProgress(fit.progress), start, fix_theta=True).deviance
