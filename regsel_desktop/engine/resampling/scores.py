"""Held-out errors, pooled over the folds."""

from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.engine.distributions import ratio


def sums_of(errors: Floats, weights: Floats) -> Floats:
    """All that a fold need report of each column of weighted squared errors."""
    ones = np.ones(errors.shape[1])
    return np.column_stack([errors.sum(axis=0), (errors**2).sum(axis=0), ones * weights.sum(), ones * len(weights)])


@dataclass(frozen=True)
class Scores:
    """A value for each model or procedure; NaN for one that some fold lacks."""

    rmse: Floats
    standard_error: Floats
    rows: int  # scored in each repeat

    @classmethod
    def pool(cls, sums: Floats, repeats: int) -> "Scores":
        """The spread is between folds, or with one fold between rows. Repeats reuse rows, so add no precision."""
        total, squares, weight, rows = sums.sum(axis=0).T
        mse, folds = ratio(total, weight), len(sums)
        if folds > 1:
            spread = ((sums[:, :, 0] - mse * sums[:, :, 2]) ** 2).sum(axis=0) * folds / (folds - 1) * repeats
        else:
            spread = np.maximum(squares - ratio(total**2, rows), 0) * ratio(rows, rows - 1)
        rmse = np.sqrt(mse)
        return cls(rmse, ratio(ratio(np.sqrt(spread), weight), 2 * rmse), int(rows[0]) // repeats)

    @property
    def best(self) -> int:
        return int(np.argmin(np.nan_to_num(self.rmse, nan=np.inf)))

    @property
    def simplest(self) -> int:
        """The first that is within one standard error of the best."""
        return int(np.argmax(self.rmse <= self.rmse[self.best] + np.nan_to_num(self.standard_error[self.best])))
