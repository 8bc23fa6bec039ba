"""Cases in the order of their predicted chances: what a cut-off catches, and groups of like cases.

As in `chances`, `y` is the share of a row's trials that are events, and `weights` holds the trials.
"""

from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Ranking:
    """An entry for each distinct chance, the highest first. The counts run on, and start with a zero."""

    chances: Floats
    events: Floats  # among the cases before each entry, and lastly among all
    others: Floats

    def flagged(self, cutoffs: Floats) -> tuple[Floats, Floats]:
        """The events and the others whose chance is at or above each cut-off."""
        places = np.searchsorted(-self.chances, -cutoffs, side="right")
        return self.events[places], self.others[places]

    @property
    def cases(self) -> Floats:
        return self.events + self.others

    def events_in_top(self, shares: Floats) -> Floats:
        """Among these shares of all cases. Tied cases share their events evenly."""
        return np.asarray(np.interp(shares * self.cases[-1], self.cases, self.events))


def ranking_of(y: Floats, chances: Floats, weights: Floats) -> Ranking:
    negated, places = np.unique(-chances, return_inverse=True)
    events = np.cumsum(np.bincount(places, weights * y))
    others = np.cumsum(np.bincount(places, weights * (1 - y)))
    return Ranking(-negated, np.append(0.0, events), np.append(0.0, others))


def even_groups(values: Floats, weights: Floats, count: int) -> Ints:
    """Each row's group, from the lowest values up: at most `count`, of about equal weight. Ties stay together."""
    distinct, places = np.unique(values, return_inverse=True)
    if len(distinct) <= count:
        return np.asarray(places)
    sizes = np.bincount(places, weights)
    middles = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    return np.asarray(np.unique(np.floor(middles * count), return_inverse=True)[1][places])


def wilson_interval(events: Floats, trials: Floats, z: float) -> tuple[Floats, Floats]:
    """For a share. Unlike the usual interval it stays between 0 and 1, and has a width when there is no event."""
    centre = (events + z**2 / 2) / (trials + z**2)
    margin = z * np.sqrt(np.maximum(events * (trials - events), 0) / trials + z**2 / 4) / (trials + z**2)
    return np.clip(centre - margin, 0, 1), np.clip(centre + margin, 0, 1)
