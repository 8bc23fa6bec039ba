"""The columns and rows of a fitted model, as its last least-squares problem has them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.design.coding import CONSTANT, Regressor
from regsel_desktop.design.matrix import Design, Reduced, matrix, reduce
from regsel_desktop.engine.linear.collinearity import dependencies
from regsel_desktop.engine.linear.least_squares import Solution, echelon
from regsel_desktop.engine.linear.reduction import map_blocks, row_blocks
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.models.time_order import TimeOrder
from regsel_desktop.progress import Progress


@dataclass(frozen=True)
class Dependency:
    """A column that is not estimable, as a combination of those that are."""

    column: Regressor
    factors: Floats  # one for each of `Fit.estimable`


@dataclass(frozen=True, eq=False)
class WeightedRegression(ABC):
    """Every kind of model ends in a weighted least-squares problem. Only the `models` package reads its `solution`.

    A column that depends on earlier ones is not estimable. Arrays over coefficients hold the estimable ones alone,
    unless they are said to be padded. Arrays over rows follow the rows of the design's frame.
    """

    design: Design
    spec: ModelSpec
    solution: Solution
    progress: Progress

    @property
    @abstractmethod
    def residuals(self) -> Floats:
        """Those of the least-squares problem, before they are weighted."""

    @property
    @abstractmethod
    def root_weights(self) -> Floats:
        """The square roots of the weights of the least-squares problem."""

    @property
    def n(self) -> int:
        return self.design.frame.n

    @property
    def rank(self) -> int:
        return self.solution.rank

    @property
    def df_residual(self) -> int:
        return self.n - self.rank

    # ---- The columns ----

    @cached_property
    def estimable_index(self) -> Ints:
        """The places of the estimable coefficients among all of the design's."""
        if self.design.formula.intercept:
            return np.append(0, self.solution.estimable + 1)
        return self.solution.estimable

    @cached_property
    def estimable(self) -> list[Regressor]:
        coefficients = self.design.coefficients
        return [coefficients[place] for place in self.estimable_index]

    @property
    def slopes(self) -> list[Regressor]:
        """The estimable coefficients but the intercept."""
        return self.estimable[int(self.design.formula.intercept) :]

    @property
    def estimable_terms(self) -> Ints:
        """The term of each estimable coefficient but the intercept."""
        return self.design.term_of[self.solution.estimable]

    @property
    def is_aliased(self) -> bool:
        return len(self.estimable_index) < len(self.design.coefficients)

    def padded(self, values: Floats) -> Floats:
        """A value for every coefficient, with NaN for those that are not estimable."""
        padded = np.full(len(self.design.coefficients), np.nan)
        padded[self.estimable_index] = values
        return padded

    @cached_property
    def _dependencies(self) -> tuple[Ints, Floats]:
        return dependencies(self.solution)

    def dependencies(self) -> list[Dependency]:
        columns, factors = self._dependencies
        return [Dependency(self.design.regressors[column], row) for column, row in zip(columns, factors, strict=True)]

    def can_estimate(self, combinations: Floats) -> Flags:
        """Whether each row, with a factor for every coefficient, obeys the dependencies among the model's columns."""
        columns, factors = self._dependencies
        own = combinations[:, self.estimable_index]
        dependent = combinations[:, columns + int(self.design.formula.intercept)]
        tolerance = 1e-6 * (abs(own) @ abs(factors.T) + abs(dependent))
        return np.asarray((abs(own @ factors.T - dependent) <= tolerance).all(axis=1))

    def spans(self, reduced: Reduced, columns: Floats, centre: bool) -> bool:
        """Whether the model reaches these columns, which are scaled coordinates in a reduction that holds it."""
        own, scale = reduced.reduction.coordinates(reduced.places(self.estimable), centre)
        _, independent = echelon(np.column_stack([own / scale, columns]), own.shape[1] + columns.shape[1])
        return not (independent >= own.shape[1]).any()

    @cached_property
    def reduced(self) -> Reduced:
        """The design's columns under the rows' own weights."""
        return reduce(self.design.frame, self.design.columns, self.progress)

    @cached_property
    def spans_constant(self) -> bool:
        if self.design.formula.intercept:
            return True
        constant, scale = self.reduced.reduction.coordinates(self.reduced.places([CONSTANT]), False)
        return self.spans(self.reduced, constant / scale, False)

    def standard_deviations(self, columns: Sequence[Regressor]) -> Floats:
        """Of some of the design's columns, weighted."""
        reduction = self.reduced.reduction
        lengths = np.linalg.norm(reduction.centred[:, self.reduced.places(columns)], axis=0)
        return np.asarray(lengths * np.sqrt(self.n / max(self.n - 1, 1) / reduction.total_weight))

    # ---- The rows ----

    def blocks(self, extra: Sequence[Regressor] = ()) -> Iterator[tuple[slice, Floats]]:
        """The estimable columns and then the extra ones, a block of rows at a time."""
        columns = [*self.estimable, *extra]
        for rows in row_blocks(self.n, len(columns)):
            yield rows, self.block(columns, rows)

    def block(self, columns: Sequence[Regressor], rows: slice) -> Floats:
        """As a step of a pass over all rows, which can be cancelled."""
        self.progress.check()
        self.progress.report("Going through the rows", rows.start / self.n)
        return matrix(self.design.frame, columns, rows)

    def in_each_row(self, function: Callable[[Floats], Floats], extra: Sequence[Regressor] = ()) -> Floats:
        """What the function makes of each of those blocks, joined. It runs on all cores."""
        columns = [*self.estimable, *extra]
        return np.concatenate(map_blocks(lambda rows: function(self.block(columns, rows)), self.n, len(columns)))

    def rotate(self, x: Floats) -> Floats:
        """Rows of estimable columns in the coordinates where the weighted design is orthonormal."""
        problem = self.solution.problem
        inverse_factor = self.solution.inverse_factor
        if not problem.intercept:
            return x @ inverse_factor
        rotated = (x[:, 1:] - problem.means[self.solution.estimable]) @ inverse_factor[1:]
        rotated[:, 0] = inverse_factor[0, 0]
        return rotated

    def ordered_basis(self, order: TimeOrder) -> Floats:
        """The weighted columns of `rotate`, with their rows in order."""
        basis = np.empty((self.n, self.rank))
        ranks = np.argsort(order.places)
        for rows, block in self.blocks():
            basis[ranks[rows]] = self.rotate(block) * self.root_weights[rows, None]
        return basis

    @property
    def weighted_residuals(self) -> Floats:
        return self.residuals * self.root_weights

    @cached_property
    def leverage(self) -> Floats:
        return self.in_each_row(lambda block: _squared_lengths(self.rotate(block))) * self.root_weights**2


def _squared_lengths(rows: Floats) -> Floats:
    return np.asarray(np.vecdot(rows, rows))
