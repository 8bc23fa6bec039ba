"""The rows of a design in memory, from which any resample is reduced."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE, Problem
from regsel_desktop.engine.linear.reduction import BLOCK_CELLS, reduce_rows
from regsel_desktop.progress import Progress


@dataclass(frozen=True, eq=False)
class Sample:
    """`cells` has the columns and then the response, centred and scaled as in `whole`.

    That is the problem of all rows, or of the training rows where the others are a holdout.
    Coefficients are on that footing too, a constant first, until `in_units` converts them.
    """

    cells: Floats
    weights: Floats
    whole: Problem
    levels: dict[str, Ints]  # for each factor or combination of factors in a term, each row's level

    @property
    def n(self) -> int:
        return len(self.cells)

    @cached_property
    def estimable(self) -> Ints:
        return solve(self.whole).estimable

    @property
    def rank(self) -> int:
        return len(self.estimable) + self.whole.intercept

    @cached_property
    def total_ss(self) -> float:
        y = self.cells[:, -1]
        return float(self.weights @ (y - np.average(y, weights=self.weights)) ** 2)

    def problems(self, counts: Floats, progress: Progress, responses: Floats | None = None) -> list[Problem]:
        """One for each row of `counts`, which says how often each row is taken."""
        intercept, weights = self.whole.intercept, counts * self.weights
        triangles = self._triangles(weights, responses, progress)
        means = triangles[:, 0, 1:] / triangles[:, 0, :1] * intercept
        x, y = (np.ascontiguousarray(triangles[:, int(intercept) :, columns]) for columns in (slice(1, -1), -1))
        x[np.broadcast_to((np.abs(x).max(axis=1, initial=0) < RANK_TOLERANCE * 1e-3)[:, None], x.shape)] = 0
        logs, totals = (counts @ np.log(self.weights)).tolist(), weights.sum(axis=1).tolist()
        sizes = counts.sum(axis=1).tolist()
        ones = np.ones(x.shape[2])
        return [
            Problem(
                x[i],
                y[i],
                self.whole.term_of,
                round(sizes[i]),
                intercept,
                ones,
                means[i, :-1],
                means[i, -1],
                totals[i],
                logs[i],
                self.whole.perfect_sse,
            )
            for i in range(len(counts))
        ]

    def _triangles(self, weights: Floats, responses: Floats | None, progress: Progress) -> Floats:
        """Triangular factors of a constant column and the cells."""
        n, width = self.cells.shape
        if n * width > 4 * BLOCK_CELLS:
            ys = [None] * len(weights) if responses is None else responses
            return np.array([self._large_triangle(each, y, progress) for each, y in zip(weights, ys, strict=True)])
        stack = np.zeros((len(weights), width + 1, max(n, width + 1)))
        roots = np.sqrt(weights)
        stack[:, 0, :n] = roots
        np.multiply(self.cells.T, roots[:, None], out=stack[:, 1:, :n])
        if responses is not None:
            stack[:, -1, :n] = responses * roots
        return np.asarray(np.linalg.qr(stack.transpose(0, 2, 1), mode="r"))

    def _large_triangle(self, weights: Floats, response: Floats | None, progress: Progress) -> Floats:
        rows = np.flatnonzero(weights)

        def read(block: slice, out: Floats) -> None:
            out[:] = self.cells[rows[block]]
            if response is not None:
                out[:, -1] = response[rows[block]]

        reduction = reduce_rows(read, len(rows), self.cells.shape[1], weights[rows], progress)
        level = np.append(1, reduction.means) * np.sqrt(reduction.total_weight)
        return np.vstack([level, np.pad(reduction.centred, ((0, 0), (1, 0)))])

    def problem(self, rows: Flags, progress: Progress) -> Problem:
        return self.problems(rows[None].astype(np.float64), progress)[0]

    def loses_rank(self, problem: Problem) -> bool:
        may_have = not self.whole.intercept or np.abs(problem.x.diagonal()).min() <= RANK_TOLERANCE
        return bool(may_have) and solve(problem).rank < self.rank

    def errors(self, coefficients: Floats, rows: Flags) -> Floats:
        """The weighted squared errors on some rows, a column for each row of coefficients."""
        cells = self.cells[rows]
        residuals = cells[:, -1:] - coefficients[:, 0] - cells[:, :-1] @ coefficients[:, 1:].T
        return residuals**2 * self.weights[rows, None]

    def unseen(self, training: Flags) -> dict[str, Flags]:
        """The rows whose level no training row has."""
        absent = {name: np.bincount(codes, training)[codes] == 0 for name, codes in self.levels.items()}
        return {name: rows for name, rows in absent.items() if rows.any()}

    def in_units(self, coefficients: Floats) -> Floats:
        """The intercept, if any, and the slopes, in the data's units."""
        whole = self.whole
        slopes = coefficients[:, 1:] / whole.scale
        return np.column_stack([coefficients[:, 0] + whole.y_mean - slopes @ whole.means] * whole.intercept + [slopes])


def with_constants(problems: list[Problem], slopes: Floats) -> Floats:
    """Coefficients from each problem's slopes."""
    means = np.array([problem.means for problem in problems])
    return np.column_stack([np.array([problem.y_mean for problem in problems]) - np.vecdot(means, slopes), slopes])


def slopes_of(problem: Problem, columns: Ints) -> Floats:
    """Scaled, with zero for a column that is out or not estimable."""
    solution, slopes = solve(problem, columns), np.zeros(len(problem.term_of))
    slopes[solution.estimable] = solution.estimates[problem.intercept :] * problem.scale[solution.estimable]
    return slopes
