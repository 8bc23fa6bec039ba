"""Allowing for many comparisons: Tukey's and Dunnett's distributions, and the letters that sum up all pairs."""

import itertools
import string
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.engine.distributions import chi_square_tail, f_tail, t_critical, t_tails

DIRECTIONS = 200_000  # sampled for Dunnett's distribution, which gives p-values to about 0.001
RANGES = np.linspace(0, 20, 2001)  # in standard deviations; nothing lies beyond
LETTERS = string.ascii_lowercase + string.ascii_uppercase


class Family(ABC):
    """Some comparisons that are judged together, by the largest of their t statistics."""

    df: float

    @abstractmethod
    def p(self, t: Floats) -> Floats:
        """The chance that the largest is beyond each of these in size, if no difference is real."""

    def critical(self, level: float) -> float:
        """The multiple of a standard error at which all the intervals hold together, found by bisection."""
        low = t_critical(level, self.df)
        high = t_critical(1 - (1 - level) / 1e6, self.df)  # Bonferroni's, for a million comparisons
        for _ in range(40):
            middle = float(np.sqrt(low * high))
            if self.p(np.array([middle]))[0] > 1 - level:
                low = middle
            else:
                high = middle
        return low


@dataclass(frozen=True)
class Tukey(Family):
    """All pairs of some means. scipy's studentized_range integrates anew for each value, which is far too slow."""

    means: int
    df: float

    def p(self, t: Floats) -> Floats:
        if self.means <= 2:
            return t_tails(t, self.df)
        scales, weights = self._scales
        log_tails = np.interp(np.outer(np.sqrt(2) * abs(t), scales), RANGES, _log_range_tails(self.means))
        return np.asarray(np.minimum(np.exp(log_tails) @ weights, 1.0))

    @cached_property
    def _scales(self) -> tuple[Floats, Floats]:
        """Values of the estimated standard deviation over the true one, and their chances."""
        if np.isinf(self.df):
            return np.ones(1), np.ones(1)
        ends = np.log(special.chdtri(self.df, np.array([1 - 1e-12, 1e-12])) / self.df) / 2
        logs = np.linspace(ends[0], ends[1], 400)
        density = np.exp(self.df * (logs - np.expm1(2 * logs) / 2))
        return np.exp(logs), density / density.sum()


@lru_cache(maxsize=64)
def _log_range_tails(count: int) -> Floats:
    """The log of the chance that the range of this many standard normal values exceeds each of RANGES."""
    highest = np.linspace(-7, 15, 111)
    below = special.ndtr(highest)
    density = np.exp(-(highest**2) / 2) * below ** (count - 1)
    far_below = special.ndtr(highest - RANGES[:, None]) / below
    with np.errstate(divide="ignore"):
        any_far_below = -np.expm1((count - 1) * np.log1p(-np.minimum(far_below, 1.0)))
    return np.asarray(np.log(any_far_below @ density / density.sum()))


@dataclass(frozen=True, eq=False)
class Dunnett(Family):
    """Comparisons with any correlations, such as those of each level with a control.

    Their errors are a random length, whose distribution is known, times a random direction, which is sampled.
    """

    correlations: Floats
    df: float

    def p(self, t: Floats) -> Floats:
        count = len(self.correlations)
        squares = np.outer(t, 1 / self._reaches) ** 2
        tails = chi_square_tail(squares, count) if np.isinf(self.df) else f_tail(squares / count, count, self.df)
        return np.asarray(tails.mean(axis=1))

    @cached_property
    def _reaches(self) -> Floats:
        """The largest error when the length is 1, averaged within each of 1,000 equally likely groups of directions."""
        sizes, axes = np.linalg.eigh(self.correlations)
        root = axes * np.sqrt(np.maximum(sizes, 0))
        random = np.random.default_rng(0)
        reaches = []
        for _ in range(20):  # a part at a time, to spare memory
            directions = random.standard_normal((DIRECTIONS // 20, len(root)))
            reaches.append(abs(directions @ root.T).max(axis=1) / np.linalg.norm(directions, axis=1))
        return np.asarray(np.sort(np.concatenate(reaches)).reshape(1000, -1).mean(axis=1))


def compact_letters(differs: Flags) -> list[str] | None:
    """Letters for some means, such that two share one exactly if they do not differ. None if the alphabet runs out."""
    count = len(differs)
    is_covered = np.zeros((count, count), np.bool_)
    groups = []
    for first, second in [*itertools.combinations(range(count), 2), *((each, each) for each in range(count))]:
        if differs[first, second] or is_covered[first, second]:
            continue
        members = {first, second}
        fits = ~differs[first] & ~differs[second]
        for other in range(count):
            if fits[other]:
                members.add(other)
                fits &= ~differs[other]
        group = sorted(members)
        is_covered[np.ix_(group, group)] = True
        groups.append(group)
    if len(groups) > len(LETTERS):
        return None
    lettered = list(zip(LETTERS, sorted(groups), strict=False))
    return ["".join(letter for letter, group in lettered if mean in group) for mean in range(count)]
