"""Held-out losses, pooled over the folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.distributions import ratio


@dataclass(frozen=True)
class LossSums:
    """All that a fold need report. The arrays have a value for each model or procedure."""

    total: Floats
    squares: Floats
    weight: float
    rows: int

    @classmethod
    def of(cls, losses: Floats, weights: Floats) -> "LossSums":
        """From a column of weighted losses for each, and the weights of those rows."""
        return cls(losses.sum(axis=0), (losses**2).sum(axis=0), float(weights.sum()), len(weights))


@dataclass(frozen=True)
class Scores:
    """A value for each model or procedure; NaN for one that some fold lacks."""

    mean_loss: Floats
    standard_error: Floats
    rows: int  # scored in each repeat
    is_squared: bool  # the loss is a squared error

    @classmethod
    def pool(cls, folds: Sequence[LossSums], repeats: int, is_squared: bool) -> "Scores":
        """The variance is between folds, or with one fold between rows. Repeats reuse rows, so add no precision."""
        totals = np.array([fold.total for fold in folds])
        weights = np.array([fold.weight for fold in folds])
        rows = sum(fold.rows for fold in folds)
        mean_loss = ratio(totals.sum(axis=0), weights.sum())
        if len(folds) > 1:
            squares = ((totals - mean_loss * weights[:, None]) ** 2).sum(axis=0)
            variance = squares * len(folds) / (len(folds) - 1) * repeats
        else:
            squares = np.maximum(folds[0].squares - ratio(totals[0] ** 2, rows), 0)
            variance = squares * ratio(rows, rows - 1)
        return cls(mean_loss, ratio(np.sqrt(variance), weights.sum()), rows // repeats, is_squared)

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
