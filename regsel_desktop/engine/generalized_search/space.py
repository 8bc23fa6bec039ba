"""All the models that some candidates can make on one set of rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.engine import threads
from regsel_desktop.engine.criteria import CRITERIA, Criterion, of_likelihood
from regsel_desktop.engine.families import Response
from regsel_desktop.engine.generalized_search.fits import Fits, unfitted
from regsel_desktop.engine.generalized_search.fitter import Fitter
from regsel_desktop.engine.generalized_search.rows import Rows
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.search import Found
from regsel_desktop.progress import Progress

MIN_TASK_SECONDS = 0.002  # threads are not worth starting for less


class Quadratic(NamedTuple):
    """The log-likelihood near a model, in the coefficients of all the columns."""

    scores: Floats
    information: Floats


class Space(ABC):
    """For any kind of model that a search has to refit."""

    rows: Rows
    problem: Problem  # the least-squares regression on the same columns

    @property
    @abstractmethod
    def fitter(self) -> Fitter: ...

    @property
    @abstractmethod
    def extra_parameters(self) -> int:
        """Besides the coefficients."""

    @property
    @abstractmethod
    def lossless_log_likelihood(self) -> float:
        """Of a model with a loss of zero."""

    @abstractmethod
    def deviances(self, fits: Fits) -> Floats: ...

    @abstractmethod
    def quadratic_at(self, coefficients: Floats, theta: float) -> Quadratic | None:
        """For the coefficients of a fitted model. None if this kind of model cannot say."""

    @property
    def n(self) -> int:
        return self.problem.n

    @property
    def term_count(self) -> int:
        return len(self.rows.starts) - 1

    def fit(self, terms: Iterable[int], with_variances: bool = False) -> Fits:
        """Of one model."""
        inside = np.zeros((1, self.term_count), np.bool_)
        inside[0, list(terms)] = True
        return self.fitter.fit(inside, with_variances)

    def fit_all(self, terms: Flags, starts: Fits, progress: Progress) -> Fits:
        """Of a model for each row of flags, on every core if that pays."""
        fits = unfitted(self.rows, terms, starts)
        at_once = 1 + int(MIN_TASK_SECONDS / self.fitter.seconds(starts.rank.max(initial=0) + 1))

        def fit_some(first: int) -> None:
            progress.check()
            self.fitter.fill(fits.pick(slice(first, first + at_once)), follows=False)

        threads.map_in_threads(fit_some, range(0, len(terms), at_once))
        return fits

    def penalties(self, by: Criterion) -> Floats:
        """What the criterion adds to the loss at each rank; infinite where it is undefined."""
        return self._penalties[by]

    @cached_property
    def _penalties(self) -> dict[Criterion, Floats]:
        k = np.arange(len(self.rows.x) + 2) + self.extra_parameters
        return {by: np.nan_to_num(of_likelihood(by, 0.0, k, self.n), nan=np.inf) for by in CRITERIA}

    def scores(self, fits: Fits, by: Criterion) -> Floats:
        """The criterion, less a constant."""
        return np.asarray(fits.loss + self.penalties(by)[fits.rank])

    def log_likelihoods(self, fits: Fits) -> Floats:
        return self.lossless_log_likelihood - fits.loss / 2

    def found(self, fits: Fits) -> tuple[Found, ...]:
        deviances = self.deviances(fits)
        log_likelihoods = self.log_likelihoods(fits)
        return tuple(
            Found(
                terms=tuple(np.flatnonzero(terms).tolist()),
                deviance=float(deviances[model]),
                rank=int(fits.rank[model]),
                log_likelihood=float(log_likelihoods[model]),
                is_separated=not fits.is_finite[model],
            )
            for model, terms in enumerate(fits.terms)
        )


@dataclass(frozen=True, eq=False)
class ModelSpace(Space):
    """Of logistic, Poisson or negative binomial models."""

    rows: Rows
    response: Response
    problem: Problem

    @property
    def fitter(self) -> Fitter:
        return Fitter(self.rows)

    @property
    def extra_parameters(self) -> int:
        return self.response.family.extra_parameters

    @cached_property
    def lossless_log_likelihood(self) -> float:
        return self.response.with_theta(np.inf).saturated_log_likelihood

    def deviances(self, fits: Fits) -> Floats:
        """A negative binomial model's is at its own theta, and so does not compare with another's."""
        if not self.rows.has_theta:
            return fits.loss
        least = np.array([self.least_loss(theta) for theta in fits.theta])
        return np.asarray(np.maximum(fits.loss - least, 0))

    def quadratic_at(self, coefficients: Floats, theta: float) -> Quadratic:
        rows = self.rows
        family = self.response.family.with_theta(theta)
        eta = coefficients @ rows.x + rows.offset
        weighted = rows.x * np.sqrt(rows.weights * family.information(eta))
        return Quadratic(rows.x @ (rows.weights * family.score(rows.y, eta)), weighted @ weighted.T)

    def least_loss(self, theta: float) -> float:
        """Of a negative binomial model with this theta and no deviance. It is convex, and falls to zero."""
        saturated = self._distinct_counts.with_theta(theta).saturated_log_likelihood
        return 2 * (self.lossless_log_likelihood - saturated)

    @cached_property
    def _distinct_counts(self) -> Response:
        counts = self.rows.counts
        return Response(counts, self.rows.count_weights, np.zeros(len(counts)), self.response.family)
