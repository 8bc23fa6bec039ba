"""A regression reduced to a small matrix, on which any model's cost is free of the number of rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Floats, Ints

RANK_TOLERANCE = 1e-10


@dataclass(frozen=True, eq=False)
class Problem:
    """`x` and `y` have the inner products of the weighted data, centred if there is an intercept.

    They have at most one row more than `x` has columns. The intercept is not a column. Each column of `x`
    is divided by its `scale`, to a length of at most 1, and adds no rank if less than RANK_TOLERANCE of
    length is left of it beside the others. `y` keeps its units, so residual sums of squares are real ones.
    """

    x: Floats
    y: Floats
    term_of: Ints  # the term of each column; ascending, from 0, with none skipped
    n: int
    intercept: bool
    scale: Floats
    means: Floats  # weighted, in the data's units; zero without an intercept, like y_mean
    y_mean: float
    total_weight: float
    log_weights: float  # the sum of the weights' logarithms, which the likelihood needs
    perfect_sse: float  # a model with no more SSE than this fits exactly, up to rounding

    @property
    def term_count(self) -> int:
        return int(self.term_of[-1]) + 1 if len(self.term_of) else 0

    @cached_property
    def starts(self) -> Ints:
        """Term t has the columns from starts[t] up to starts[t + 1]."""
        return np.searchsorted(self.term_of, np.arange(self.term_count + 1))

    def columns_of(self, terms: Iterable[int]) -> Ints:
        """The columns of these terms, ascending."""
        chosen = np.zeros(self.term_count, dtype=np.bool_)
        chosen[list(terms)] = True
        return np.flatnonzero(chosen[self.term_of])

    @property
    def column_sds(self) -> Floats:
        """In the data's units, weighted, with divisor n. Without an intercept they are taken about zero."""
        return np.asarray(self.scale * np.linalg.norm(self.x, axis=0) / np.sqrt(self.total_weight))

    def coefficients(self, scaled_slopes: Floats) -> Floats:
        """For each row of slopes of the scaled columns, the constant and the slopes in the data's units."""
        slopes = scaled_slopes / self.scale
        return np.column_stack([self.y_mean - slopes @ self.means, slopes])
