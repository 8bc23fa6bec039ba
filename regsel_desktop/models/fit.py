"""A fitted model, for the analyses that look into one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.design.coding import CONSTANT, Regressor
from regsel_desktop.design.frame import removal
from regsel_desktop.design.matrix import Design, Reduced, matrix, reduce
from regsel_desktop.engine.linear.collinearity import dependencies
from regsel_desktop.engine.linear.extra_squares import Covariance
from regsel_desktop.engine.linear.least_squares import Solution, echelon, solve
from regsel_desktop.engine.linear.reduction import row_blocks
from regsel_desktop.engine.linear.refinement import needs_refining, refine
from regsel_desktop.messages import Notice, Refusal, Remedy, counted, listed
from regsel_desktop.models.spec import Errors
from regsel_desktop.progress import Progress
from regsel_desktop.results.formatting import linear_sum

FULL_LEVERAGE = 1 - 1e-10


@dataclass(frozen=True, eq=False)
class Fit:
    design: Design
    solution: Solution
    se: Errors
    progress: Progress

    @cached_property
    def places(self) -> Ints:
        """Of the estimable ones among the design's coefficients."""
        intercept = self.design.formula.intercept
        return np.append(np.zeros(int(intercept), np.int64), self.solution.estimable + intercept)

    @cached_property
    def estimable(self) -> list[Regressor]:
        coefficients = self.design.coefficients
        return [coefficients[place] for place in self.places]

    def padded(self, values: Floats) -> Floats:
        """A value for every coefficient, with NaN for those that are not estimable."""
        padded = np.full(len(self.design.coefficients), np.nan)
        padded[self.places] = values
        return padded

    def blocks(self, extra: Sequence[Regressor] = ()) -> Iterator[tuple[slice, Floats]]:
        """The estimable columns and then the extra ones, a block of rows at a time."""
        frame, columns = self.design.frame, [*self.estimable, *extra]
        for rows in row_blocks(frame.n, len(columns)):
            self.progress.check()
            self.progress.report("Going through the rows", rows.start / frame.n)
            yield rows, matrix(frame, columns, rows)

    @cached_property
    def estimates(self) -> Floats:
        def blocks() -> Iterator[tuple[Floats, Floats, Floats | None]]:
            weights = self.design.frame.weights
            for rows, block in self.blocks([self.design.response]):
                yield block[:, :-1], block[:, -1], None if weights is None else weights[rows]

        return refine(self.solution, blocks) if needs_refining(self.solution) else self.solution.estimates

    @cached_property
    def root_weights(self) -> Floats:
        frame = self.design.frame
        return np.ones(frame.n) if frame.weights is None else np.sqrt(frame.weights)

    def rotate(self, x: Floats) -> Floats:
        """Rows of estimable columns in the coordinates where the weighted design is orthonormal."""
        problem, root = self.solution.problem, self.solution.root
        if not problem.intercept:
            return x @ root
        rotated = np.empty_like(x)
        rotated[:, 0] = root[0, 0]
        rotated[:, 1:] = (x[:, 1:] - problem.means[self.solution.estimable]) @ root[1:, 1:]
        return rotated

    @cached_property
    def residuals(self) -> Floats:
        coefficients = np.append(-self.estimates, 1)
        return np.concatenate([block @ coefficients for _, block in self.blocks([self.design.response])])

    @property
    def fitted(self) -> Floats:
        frame = self.design.frame
        return frame.pick(frame.column(str(self.design.formula.response)).values) - self.residuals

    def can_estimate(self, combinations: Floats) -> Flags:
        """Whether each row, with a factor for every coefficient, obeys the dependencies among the model's columns."""
        columns, factors = dependencies(self.solution)
        own, rest = combinations[:, self.places], combinations[:, columns + self.design.formula.intercept]
        return np.asarray((abs(own @ factors.T - rest) <= 1e-6 * (abs(own) @ abs(factors.T) + abs(rest))).all(axis=1))

    @cached_property
    def leverage(self) -> Floats:
        rotated = (self.rotate(block) for _, block in self.blocks())
        return np.asarray(np.concatenate([np.vecdot(part, part) for part in rotated]) * self.root_weights**2)

    @cached_property
    def spread(self) -> Floats:
        """The covariance of the estimates, in the coordinates of `rotate`."""
        solution = self.solution
        if self.se == "classical" or solution.is_perfect:
            return np.eye(solution.rank) * solution.mse
        sizes = self.residuals * self.root_weights**2
        if self.se == "HC1":
            sizes *= np.sqrt(solution.problem.n / solution.df_residual)
        elif self.se != "HC0":
            if len(alone := self.design.frame.rows[self.leverage > FULL_LEVERAGE]):
                cause = f"row {alone[0] + 1:,} has a leverage of 1, as the only row of a level has"
                raise Refusal(
                    f"{self.se} standard errors are undefined: {cause}. Merge rare levels, or use classical ones."
                )
            sizes /= (1 - self.leverage) ** (0.5 if self.se == "HC2" else 1)
        spread = np.zeros((solution.rank, solution.rank))
        for rows, block in self.blocks():
            scores = self.rotate(block) * sizes[rows, None]
            spread += scores.T @ scores
        return spread

    @cached_property
    def lone_rows(self) -> Ints:
        """The places of the rows of leverage 1, where HC0 or HC1 would take their lack of a residual for precision."""
        if self.se not in ("HC0", "HC1") or self.solution.is_perfect:
            return np.empty(0, np.int64)
        return np.flatnonzero(self.leverage > FULL_LEVERAGE)

    @cached_property
    def covariance(self) -> Covariance:
        """`spread`, with the directions in which it is not known."""
        frame = self.design.frame
        unknown = np.empty((len(self.lone_rows), self.solution.rank))
        for direction, row in zip(unknown, self.lone_rows, strict=True):
            direction[:] = self.rotate(matrix(frame, self.estimable, slice(row, row + 1)))[0] * self.root_weights[row]
        return Covariance(self.spread, unknown)

    @property
    def robust_covariance(self) -> Covariance | None:
        """Of the solution's effects, unless it is the classical one."""
        if self.se == "classical":
            return None
        first = int(self.design.formula.intercept)
        return Covariance(self.spread[first:, first:], self.covariance.unknown[:, first:])

    def errors_of(self, rotated: Floats) -> Floats:
        """The standard errors of combinations of the estimates, given as rows in the coordinates of `rotate`.

        Under HC0 and HC1, one that rests on a row of leverage 1 is NaN.
        """
        weighted = rotated * self.solution.mse if self.se == "classical" else rotated @ self.spread
        errors = np.asarray(np.sqrt(np.maximum(np.einsum("ij,ij->i", weighted, rotated), 0)))
        if len(self.lone_rows):
            errors[self.covariance.is_unknown(rotated)] = np.nan
        return errors

    def spans(self, reduced: Reduced, columns: Floats, centre: bool) -> bool:
        """Whether the model reaches these columns, which are scaled coordinates in a reduction that holds it."""
        own, scale = reduced.reduction.coordinates(reduced.places(self.estimable), centre)
        _, kept = echelon(np.column_stack([own / scale, columns]), own.shape[1] + columns.shape[1])
        return not (kept >= own.shape[1]).any()

    @cached_property
    def spans_constant(self) -> bool:
        if self.design.formula.intercept:
            return True
        reduced = reduce(self.design.frame, self.design.columns, self.progress)
        return self.spans(reduced, np.divide(*reduced.reduction.coordinates(reduced.places([CONSTANT]), False)), False)

    @cached_property
    def total_ss(self) -> float:
        """About the mean if the columns span a constant, else about zero."""
        reduced = reduce(self.design.frame, self.design.columns, self.progress)
        response = reduced.reduction.coordinates(reduced.places([self.design.response]), self.spans_constant)[0]
        return float((response**2).sum())

    @property
    def notices(self) -> tuple[Notice, ...]:
        return (*self.design.frame.notices, *self.own_notices)

    @property
    def own_notices(self) -> list[Notice]:
        solution, notices = self.solution, []
        if len(solution.kept) < len(solution.columns):
            notices.append(
                Notice(
                    "not-estimable",
                    "warning",
                    f"Not estimable, because each depends on earlier columns: {self.dependencies}.",
                    self.spare_term,
                )
            )
        if solution.is_perfect:
            cause = "has as many coefficients as rows, so it fits" if not solution.df_residual else "fits"
            message = f"The model {cause} perfectly. With no noise to judge against, tests and criteria are withheld."
            notices.append(Notice("perfect-fit", "warning", message))
        return [*notices, *self.leverage_notices]

    @property
    def leverage_notices(self) -> list[Notice]:
        if not len(self.lone_rows):
            return []
        rows = listed((f"{row + 1:,}" for row in self.design.frame.rows[self.lone_rows]), 5)
        subject = f"Row {rows} has" if len(self.lone_rows) == 1 else f"Rows {rows} have"
        message = (
            f"{subject} a leverage of 1, as the only row of a level has, and so no residual. The {self.se} errors, "
            "tests and intervals that rest on such a row are withheld. Merge rare levels, or use classical errors."
        )
        return [Notice("robust-leverage", "warning", message)]

    @property
    def spare_term(self) -> Remedy | None:
        """The removal of a variable whose term adds nothing at all."""
        adding = set(self.design.term_of[self.solution.estimable].tolist())
        spare = (term for place, term in enumerate(self.design.formula.terms) if place not in adding)
        return next((removal(term.names[0]) for term in spare if len(term.names) == 1), None)

    @property
    def dependencies(self) -> str:
        columns, combinations = dependencies(self.solution)
        names = ["" if regressor == CONSTANT else regressor.name for regressor in self.estimable]
        equations = []
        for column, factors in zip(columns[:5], combinations, strict=False):
            parts = [(factor, name) for factor, name in zip(factors, names, strict=True) if factor]
            equation = linear_sum(parts, terse=True) if len(parts) <= 8 else f"a combination of {len(parts)} columns"
            equations.append(f"{self.design.regressors[column].name} = {equation}")
        more = f"; and {counted(len(columns) - 5, 'more column')}" if len(columns) > 5 else ""
        return "; ".join(equations) + more


def fit_design(design: Design, progress: Progress, se: Errors = "classical") -> Fit:
    return Fit(design, solve(design.problem(progress)), se, progress)
