"""Whether predicted chances come true. `y` and `weights` are as in `engine.chances`."""

from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.engine.distributions import chi_square_tail, t_critical
from regsel_desktop.engine.ranking import even_groups, ranking_of, wilson_interval

MAX_GROUPS = 10
LEAST_GROUPS = 3
ROWS_FOR_A_GROUP = 25


@dataclass(frozen=True, eq=False)
class Calibration:
    """Groups of about equal size, from the lowest chances to the highest. Equal chances stay together."""

    trials: Floats
    expected: Floats  # the mean chance
    observed: Floats  # the rate of events

    @classmethod
    def of(cls, y: Floats, chances: Floats, weights: Floats) -> "Calibration":
        count = int(np.clip(weights.sum() // ROWS_FOR_A_GROUP, LEAST_GROUPS, MAX_GROUPS))
        groups = even_groups(chances, weights, count)
        trials = np.bincount(groups, weights).astype(np.float64)
        return cls(trials, np.bincount(groups, weights * chances) / trials, np.bincount(groups, weights * y) / trials)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        """Wilson's, of each observed rate."""
        return wilson_interval(self.observed * self.trials, self.trials, t_critical(level, np.inf))

    @property
    def mean_gap(self) -> float:
        return float(np.average(np.abs(self.observed - self.expected), weights=self.trials))

    @property
    def p(self) -> float:
        """Hosmer and Lemeshow's test, for chances that were not fitted to these rows.

        A variance counts as at least 1, or one surprise among chances near 0 would decide it.
        """
        variances = np.maximum(self.trials * self.expected * (1 - self.expected), 1)
        chi_square = ((self.trials * (self.observed - self.expected)) ** 2 / variances).sum()
        return float(chi_square_tail(chi_square, len(self.trials)))


def rate_among_likeliest(y: Floats, chances: Floats, weights: Floats, share: float) -> float:
    """Of events, in this share of the trials. Rows that tie at its edge each count in part."""
    return float(ranking_of(y, chances, weights).events_in_top(np.array(share)) / (share * weights.sum()))
