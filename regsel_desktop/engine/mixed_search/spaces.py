"""All the mixed models that some candidates can make on one set of rows, and what fits them."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.compiled.simd import aligned_zeros
from regsel_desktop.engine.families import Family, Response
from regsel_desktop.engine.generalized_search.fits import SECONDS_PER_MULTIPLICATION, Fits, fit_seconds
from regsel_desktop.engine.generalized_search.fitter import Fitter
from regsel_desktop.engine.generalized_search.passes import TILE, new_scratch
from regsel_desktop.engine.generalized_search.rows import STRIDE, Rows, rows_of
from regsel_desktop.engine.generalized_search.space import Quadratic, Space
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.mixed.reduction import GroupedReduction
from regsel_desktop.engine.mixed_search import laplace_fits, linear_fits

USUAL_RATIOS = 12  # at which a model of a number is fitted
SECONDS_PER_RATIO = 3e-7  # besides the passes over the rows
TRIED_RATIOS = np.expm1(np.arange(0, 20, 0.2))  # times the largest size
LAPLACE_SLOWDOWN = 8.0  # against the same model without groups


@dataclass(frozen=True, eq=False)
class LinearFitter(Fitter):
    """`linear_fits.SizedScratch` explains the fields."""

    sizes: Floats
    counts: Floats
    perfect_sse: float

    def seconds(self, columns: float) -> float:
        length = len(self.rows.y)
        per_row = 3 * columns + 60 + (columns + TILE) ** 2 * (0.6 + 3 * columns / length)
        return USUAL_RATIOS * (SECONDS_PER_RATIO + SECONDS_PER_MULTIPLICATION * length * per_row)

    def fill(self, fits: Fits, follows: bool) -> None:
        linear_fits.fit_some(self.rows, fits, 0, len(fits.loss), self.scratch())

    def scratch(self) -> linear_fits.SizedScratch:
        scratch = new_scratch(self.rows)
        return linear_fits.SizedScratch(self.sizes, self.counts, self.perfect_sse, scratch, scratch.work)

    def quadratic_at(self, coefficients: Floats) -> Quadratic | None:
        """With the variances held at about their best for these coefficients. None if they leave no noise."""
        rows = self.rows
        residuals = rows.y - coefficients @ rows.x + rows.constant * rows.x[0]
        inflations = 1 + np.outer(TRIED_RATIOS, self.sizes)
        sums = (1 / inflations) @ residuals**2
        if not sums.min() > self.perfect_sse:
            return None
        best = np.argmin(rows.n * np.log(sums) + np.log(inflations) @ self.counts)
        precisions = rows.n / sums[best] / inflations[best]
        weighted = rows.x * np.sqrt(precisions)
        return Quadratic(rows.x @ (precisions * residuals), weighted @ weighted.T)


@dataclass(frozen=True, eq=False)
class LaplaceFitter(Fitter):
    starts: Ints  # each group's first row, and then the number of rows

    def seconds(self, columns: float) -> float:
        return LAPLACE_SLOWDOWN * fit_seconds(self.rows, columns)

    def fill(self, fits: Fits, follows: bool) -> None:
        laplace_fits.fit_some(self.rows, fits, 0, len(fits.loss), follows, self.scratch())

    def scratch(self) -> laplace_fits.GroupedScratch:
        scratch = new_scratch(self.rows)
        length = len(self.rows.y)
        return laplace_fits.GroupedScratch(
            starts=self.starts,
            modes=np.zeros(len(self.starts) - 1),
            sd=np.ones(1),
            fixed=aligned_zeros(length),
            levelled=aligned_zeros(1, length),
            rows=scratch,
            work=scratch.work,
        )


AnyFitter = TypeVar("AnyFitter", LinearFitter, LaplaceFitter)


class MixedSpace(Space, Generic[AnyFitter]):
    """A model's deviance is -2 log-likelihood."""

    def __init__(self, fitter: AnyFitter, problem: Problem, lossless_log_likelihood: float) -> None:
        self.rows = fitter.rows
        self.problem = problem
        self._fitter: AnyFitter = fitter
        self._lossless_log_likelihood = lossless_log_likelihood

    @property
    def fitter(self) -> AnyFitter:
        return self._fitter

    @property
    def extra_parameters(self) -> int:
        """The variance between the groups, and that within them or theta."""
        return 2 if self.rows.has_theta or isinstance(self._fitter, LinearFitter) else 1

    @property
    def lossless_log_likelihood(self) -> float:
        return self._lossless_log_likelihood

    def log_likelihoods(self, fits: Fits) -> Floats:
        """NaN for a model whose likelihood has no maximum."""
        return np.where(np.isinf(fits.loss), np.nan, super().log_likelihoods(fits))

    def deviances(self, fits: Fits) -> Floats:
        return -2 * self.log_likelihoods(fits)

    def quadratic_at(self, coefficients: Floats, theta: float) -> Quadratic | None:
        return self._fitter.quadratic_at(coefficients) if isinstance(self._fitter, LinearFitter) else None


def laplace_space(x: Floats, response: Response, codes: Ints, problem: Problem) -> MixedSpace[LaplaceFitter]:
    """`problem` is the regression of the response on the columns, with the prior weights."""
    order = np.argsort(codes, kind="stable")
    starts = np.append(0, np.cumsum(np.bincount(codes)))
    fitter = LaplaceFitter(rows_of(x[order], response.take(order), problem), starts)
    return MixedSpace(fitter, problem, response.with_theta(np.inf).saturated_log_likelihood)


def linear_space(reduction: GroupedReduction, problem: Problem) -> MixedSpace[LinearFitter]:
    """Of the reduction's last column on the others. `problem` is their regression without groups."""
    n = problem.n
    between = reduction.between * np.sqrt(reduction.between_sizes)[:, None]
    short = np.vstack([between, np.pad(reduction.within, ((0, 0), (1, 0)))])
    short[:, 1:] += np.outer(short[:, 0], reduction.shift - np.append(problem.means, problem.y_mean))
    rows = _columns_only(problem)
    padded = aligned_zeros(short.shape[1] + 2, -(-len(short) // STRIDE) * STRIDE)
    padded[:-2, : len(short)] = short.T
    x = padded[:-3]
    x /= rows.units[:, None]
    y, sizes, counts = padded[-3:]
    sizes[: len(between)] = reduction.between_sizes / reduction.sizes[-1]
    counts[np.unique(reduction.between_sizes, return_index=True)[1]] = reduction.counts
    rows = rows._replace(x=x, y=y, n=n, mean_weight=1.0, constant=problem.y_mean, rounding=1e-14 * n)
    lossless = (reduction.log_weights - n * (np.log(2 * np.pi / n) + 1)) / 2
    return MixedSpace(LinearFitter(rows, sizes, counts, problem.perfect_sse), problem, float(lossless))


def _columns_only(problem: Problem) -> Rows:
    """Rows that tell the columns' terms, units and dependencies. One row stands in for the data."""
    response = Response(np.ones(1), np.full(1, float(problem.n)), np.zeros(1), Family("poisson"))
    return rows_of(problem.means[None], response, problem)
