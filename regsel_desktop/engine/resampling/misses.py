"""How far held-out predictions miss, in the units of the response's own column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.engine.distributions import ratio


@dataclass(frozen=True)
class MissSums:
    """Weighted sums over one fold's rows, with a value for each procedure."""

    absolute: Floats
    relative: Floats
    weight: float


@dataclass(frozen=True, eq=False)
class Actuals:
    """The response in each row of a sample."""

    modelled: Floats
    own: Floats  # before any transform
    undo: Callable[[Floats], Floats]  # from the first scale to the second; it must be fit to pickle

    def sums(self, residuals: Floats, rows: Flags, weights: Floats) -> MissSums:
        """From a column of residuals for each procedure, and the weights of those rows."""
        own = self.own[rows]
        misses = np.abs(own - self.undo(self.modelled[rows] - residuals.T))
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return MissSums(misses @ weights, misses @ (weights / np.abs(own)), float(weights.sum()))


@dataclass(frozen=True)
class Misses:
    """A value for each procedure."""

    mae: Floats
    mape: Floats  # a fraction

    @classmethod
    def pool(cls, folds: Sequence[MissSums]) -> "Misses":
        weight = sum(fold.weight for fold in folds)
        absolute = np.sum([fold.absolute for fold in folds], axis=0)
        relative = np.sum([fold.relative for fold in folds], axis=0)
        return cls(ratio(absolute, weight), ratio(relative, weight))
