"""Held-out losses, pooled over the folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.resampling.dependence import ranks
from regsel_desktop.engine.resampling.folds import Folds
from regsel_desktop.engine.resampling.sample import Sample


@dataclass(frozen=True)
class LossSums:
    """All that a fold need report. The arrays have a value for each model or procedure."""

    total: Floats
    weight: float
    rows: int
    # The spread between units: sums over them, of their losses and of the sizes that those should be in proportion to.
    units: int
    size: float
    squared_sizes: float
    squared_losses: Floats
    products: Floats

    @classmethod
    def of(cls, losses: Floats, sample: Sample, rows: Flags, units: Ints) -> "LossSums":
        """From a column of weighted losses for each, on some rows of the sample. `units` are those of all its rows."""
        weights = sample.weights[rows]
        sizes = np.ones(len(weights)) if sample.loss_is_squared else weights  # a precise row has a small error
        by_unit = losses
        if len(weights) and units.max() + 1 < len(units):
            codes = ranks(units[rows])
            by_unit = np.column_stack([np.bincount(codes, column) for column in losses.T])
            sizes = np.asarray(np.bincount(codes, sizes), dtype=np.float64)
        return cls(
            total=losses.sum(axis=0),
            weight=float(weights.sum()),
            rows=len(weights),
            units=len(sizes),
            size=float(sizes.sum()),
            squared_sizes=float(sizes @ sizes),
            squared_losses=(by_unit**2).sum(axis=0),
            products=sizes @ by_unit,
        )

    @classmethod
    def of_totals(cls, total: Floats, weight: float, rows: int) -> "LossSums":
        """For folds that have a spread between them, and so need none between units."""
        unknown = np.full(len(total), np.nan)
        return cls(total, weight, rows, 0, np.nan, np.nan, unknown, unknown)


def _variance_between_units(sums: Sequence[LossSums], repeats: int) -> Floats:
    """Of the total loss."""
    rate = ratio(np.sum([each.total for each in sums], axis=0), sum(each.size for each in sums))
    squares = sum(each.squared_losses - 2 * rate * each.products + rate**2 * each.squared_sizes for each in sums)
    units = sum(each.units for each in sums) / repeats
    return np.asarray(np.maximum(squares, 0) * ratio(units, units - 1) * repeats)


@dataclass(frozen=True)
class Scores:
    """A value for each model or procedure; NaN for one that some fold lacks."""

    mean_loss: Floats
    standard_error: Floats
    rows: int  # scored in each repeat
    is_squared: bool  # the loss is a squared error

    @classmethod
    def pool(cls, sums: Sequence[LossSums], folds: Folds, is_squared: bool) -> "Scores":
        """The variance is between folds, or else between units. Repeats reuse rows, so add no precision."""
        totals = np.array([each.total for each in sums])
        weights = np.array([each.weight for each in sums])
        rows = sum(each.rows for each in sums)
        mean_loss = ratio(totals.sum(axis=0), weights.sum())
        if not folds.have_spread:
            variance = _variance_between_units(sums, folds.repeats)
        else:
            squares = ((totals - mean_loss * weights[:, None]) ** 2).sum(axis=0)
            variance = squares * len(sums) / (len(sums) - 1) * folds.repeats
        return cls(mean_loss, ratio(np.sqrt(variance), weights.sum()), rows // folds.repeats, is_squared)

    def take(self, places: Ints) -> "Scores":
        return Scores(self.mean_loss[places], self.standard_error[places], self.rows, self.is_squared)

    @property
    def error(self) -> Floats:
        """What is reported: the RMSE for least squares, and otherwise the mean loss."""
        return np.sqrt(self.mean_loss) if self.is_squared else self.mean_loss

    @property
    def error_se(self) -> Floats:
        return ratio(self.standard_error, 2 * self.error) if self.is_squared else self.standard_error

    def share_explained(self, null: int) -> Floats:
        """The held-out R², against the procedure in this place."""
        return 1 - ratio(self.mean_loss, self.mean_loss[null])

    @property
    def best(self) -> int:
        return int(np.argmin(np.nan_to_num(self.error, nan=np.inf)))

    @property
    def simplest(self) -> int:
        """The first whose error is within one standard error of the best."""
        limit = self.error[self.best] + np.nan_to_num(self.error_se[self.best])
        return int(np.argmax(self.error <= limit))
