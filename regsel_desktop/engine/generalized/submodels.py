"""The maxima of the models that lack some of a fit's columns, found with that fit's curvature."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.generalized.irls import NEGLIGIBLE_GAIN, Columns, Maximum, all_coefficients
from regsel_desktop.engine.generalized.quasi_newton import climb
from regsel_desktop.engine.generalized.theta import ThetaEstimator
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.progress import Progress


@dataclass(frozen=True)
class Submodel:
    """What a likelihood-ratio test needs of a fit."""

    rank: int
    deviance: float
    log_likelihood: float

    @classmethod
    def of(cls, maximum: Maximum) -> "Submodel":
        return cls(maximum.rank, maximum.deviance, maximum.log_likelihood)


class Submodels:
    """A step costs two products with a vector, where one of Newton's would cost the cross-products."""

    def __init__(self, columns: Columns, whole: Maximum, progress: Progress) -> None:
        self._columns = columns.held()
        self._whole = whole
        self._progress = progress
        response = whole.response
        self._estimator = ThetaEstimator(response.y, response.weights) if response.family.name == "negbin" else None

    def keeping(self, kept: Ints) -> Submodel | None:
        """The model of these columns, with its own theta. None if it is too far from the whole to be found so."""
        columns = self._columns
        response = self._whole.response
        if len(self._whole.estimable) < columns.width:
            kept = solve(self._evenly_weighted, kept).estimable
        guess = solve(self._whole.solution.problem, kept)
        if len(guess.estimable) < len(kept):
            return None
        factor = np.zeros((len(self._whole.coefficients), guess.rank))
        factor[columns.places(kept)] = guess.inverse_factor

        def gradient_at(coefficients: Floats) -> Floats:
            nonlocal response
            if self._estimator:
                mu = response.family.mean(columns.times(coefficients) + response.offset)
                response = response.with_theta(self._estimator.estimate(mu, response.family.theta))
            return columns.gradient(response, coefficients)

        settled = NEGLIGIBLE_GAIN / 10 * float(response.weights.min())
        reached = climb(gradient_at, all_coefficients(guess), factor, settled, self._progress)
        if reached is None:
            return None
        deviance = response.deviance(columns.times(reached.place) + response.offset)
        return Submodel(guess.rank, deviance, response.saturated_log_likelihood - deviance / 2)

    @cached_property
    def _evenly_weighted(self) -> Problem:
        """For the rank, which the working weights may be too uneven to show."""
        response = self._whole.response
        return self._columns.problem(response.y, response.weights, self._progress)
