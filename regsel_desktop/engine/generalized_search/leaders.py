"""What a search looks for, and the best models that it has met."""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.engine.generalized_search.fits import Fits, joined, unfitted
from regsel_desktop.engine.generalized_search.rows import Rows

TIE = 1e-8  # in the score, for rows of weight 1. A fit is good to about a hundredth of this.


class Goal(NamedTuple):
    """The models with the least loss plus penalty, among those with a number of terms in a range."""

    penalties: Floats  # by rank. They never fall, nor do their steps.
    min_terms: int
    max_terms: int
    top: int


class Leaders:
    """The best models so far, best first. Of tied models, fewer terms come first, and then earlier ones."""

    def __init__(self, rows: Rows, goal: Goal) -> None:
        self.goal = goal
        self.fits = unfitted(rows, np.zeros((0, len(rows.starts) - 1), np.bool_))
        self.bar = np.inf  # a model that scores no less cannot join them
        self._tie = TIE * rows.mean_weight + 10 * rows.rounding

    def add(self, found: Fits) -> None:
        sizes = found.terms.sum(axis=1)
        enters = (self._scores(found) < self.bar) & (sizes >= self.goal.min_terms) & (sizes <= self.goal.max_terms)
        if not enters.any():
            return
        fits = joined([self.fits, found._replace(variances=found.variances[:, :0]).pick(enters)])
        absent = np.packbits(~fits.terms, axis=1)
        by_terms = np.lexsort((*absent.T[::-1], fits.terms.sum(axis=1)))
        distinct = by_terms[np.append(True, (absent[by_terms[1:]] != absent[by_terms[:-1]]).any(axis=1))]
        scores = self._scores(fits)[distinct]
        ascending = np.sort(scores)
        group_starts = ascending[np.append(True, np.diff(ascending) > self._tie)]
        order = np.argsort(np.searchsorted(group_starts, scores, side="right"), kind="stable")[: self.goal.top]
        self.fits = fits.pick(distinct[order])
        if len(order) == self.goal.top:
            self.bar = float(scores[order].max()) + self._tie

    def _scores(self, fits: Fits) -> Floats:
        return np.asarray(fits.loss + self.goal.penalties[fits.rank])
