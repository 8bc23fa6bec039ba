"""Least squares on a reduced problem, by a QR factorisation that keeps the order of the columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE, Problem
from regsel_desktop.engine.linear.triangles import triangle_of

FULL_LEVERAGE = 1 - 1e-10  # above this, a row is fitted exactly and has no residual


def echelon(matrix: Floats, leading: int) -> tuple[Floats, Ints]:
    """Rotate the rows so that each independent one of the `leading` columns ends a row below the one before.

    Gives the rotated matrix and the independent columns. The other columns are only carried along.
    """
    work = np.asfortranarray(triangle_of(matrix), dtype=np.float64)
    weak = np.flatnonzero(np.abs(work.diagonal()[:leading]) <= RANK_TOLERANCE)
    kept = list(range(weak[0] if len(weak) else min(leading, len(work))))
    for column in range(len(kept), leading):
        # Past a dependent column the triangle is a band, so each reflection spans few rows.
        band = work[len(kept) : column + 1, column:]
        reflector = band[:, 0].copy()
        length = np.linalg.norm(reflector)
        if length > RANK_TOLERANCE:
            reflector[0] += np.copysign(length, reflector[0])
            band -= np.outer(reflector, reflector @ band / (length * abs(reflector[0])))
            kept.append(column)
        work[len(kept) :, column] = 0
    return work, np.array(kept, dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Solution:
    """One model of a problem. `kept` are the places in `columns` of those that are estimable."""

    problem: Problem
    columns: Ints
    kept: Ints
    rotated: Floats  # the columns and then the response, in echelon form

    @property
    def rank(self) -> int:
        return len(self.kept) + self.problem.intercept

    @property
    def df_residual(self) -> int:
        return self.problem.n - self.rank

    @property
    def effects(self) -> Floats:
        """Squared, each estimable column's sequential sum of squares."""
        return self.rotated[: len(self.kept), -1]

    @cached_property
    def sse(self) -> float:
        residual = self.rotated[len(self.kept) :, -1]
        return float(residual @ residual)

    @property
    def is_perfect(self) -> bool:
        return self.sse <= self.problem.perfect_sse or self.df_residual == 0

    @property
    def mse(self) -> float:
        """NaN for a perfect fit, so that every test that rests on it is withheld."""
        return np.nan if self.is_perfect else self.sse / self.df_residual

    @cached_property
    def triangle(self) -> Floats:
        """R of the estimable columns, as scaled."""
        return self.rotated[: len(self.kept), self.kept]

    @property
    def estimable(self) -> Ints:
        """The problem's columns that have an estimate."""
        return self.columns[self.kept]

    @cached_property
    def estimates(self) -> Floats:
        """The intercept, if any, and the estimable slopes, in the data's units."""
        problem = self.problem
        slopes = solve_triangular(self.triangle, self.effects, check_finite=False) / problem.scale[self.estimable]
        if not problem.intercept:
            return np.asarray(slopes, dtype=np.float64)
        return np.append(problem.y_mean - problem.means[self.estimable] @ slopes, slopes)

    @cached_property
    def inverse_factor(self) -> Floats:
        """Times its own transpose and the MSE, it gives the covariance of the estimates."""
        problem = self.problem
        inverse = solve_triangular(self.triangle, np.eye(len(self.kept)), check_finite=False)
        slopes = np.asarray(inverse / problem.scale[self.estimable, None], dtype=np.float64)
        if not problem.intercept:
            return slopes
        factor = np.zeros((self.rank, self.rank))
        factor[0, 0] = problem.total_weight**-0.5
        factor[0, 1:] = -problem.means[self.estimable] @ slopes
        factor[1:, 1:] = slopes
        return factor


def solve(problem: Problem, columns: Ints | None = None) -> Solution:
    """Fit the given columns, or all. A column that depends on earlier ones is left out."""
    columns = np.arange(len(problem.term_of)) if columns is None else columns
    rotated, kept = echelon(np.column_stack([problem.x[:, columns], problem.y]), len(columns))
    return Solution(problem, columns, kept, rotated)
