"""Numeric responses that have lost their link to every candidate that is not locked in.

The residuals of the locked terms are shuffled, as Freedman and Lane proposed. Those terms are in every model, so
their own part of the response changes no sum of squares, and need not be added back.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import orth

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE, Problem

MIN_GROUPS_TO_FLIP = 8  # fewer groups have too few patterns of signs for any effect to stand out


@dataclass(frozen=True, eq=False)
class RowNoise:
    """Rows of unequal weight are alike only once each is scaled to the same variance."""

    scaled: Floats
    roots: Floats  # of the weights

    def draw(self, random: np.random.Generator, count: int) -> Floats:
        return np.asarray(random.permuted(np.tile(self.scaled, (count, 1)), axis=1) / self.roots)


@dataclass(frozen=True, eq=False)
class GroupNoise:
    """Groups swap their means, scaled for their sizes. Each keeps its rows' pattern about the mean, up to its sign."""

    groups: Ints
    means: Floats  # scaled to the same variance
    scales: Floats  # what each was divided by
    within: RowNoise

    def draw(self, random: np.random.Generator, count: int) -> Floats:
        means = random.permuted(np.tile(self.means, (count, 1)), axis=1) * self.scales
        if len(self.means) >= MIN_GROUPS_TO_FLIP:
            signs = random.choice([-1.0, 1.0], means.shape)
            within = signs[:, self.groups] * self.within.scaled
        else:
            within = np.empty((count, len(self.groups)))
            for group in range(len(self.means)):
                rows = self.groups == group
                within[:, rows] = random.permuted(np.tile(self.within.scaled[rows], (count, 1)), axis=1)
        return np.asarray(means[:, self.groups] + within / self.within.roots)


Noise = RowNoise | GroupNoise


def noise_of(y: Floats, locked: Floats, weights: Floats, groups: Ints, problem: Problem) -> Noise:
    """`locked` has the estimable columns of the locked terms. They and `y` are centred and scaled as in `problem`."""
    if problem.intercept:
        locked = np.column_stack([np.full(len(y), weights.sum() ** -0.5), locked])
    roots = np.sqrt(weights)
    scaled = _residuals(y * roots, _axes(locked * roots[:, None]))
    if groups.max() + 1 == len(y) or scaled @ scaled <= problem.perfect_sse:
        return RowNoise(scaled, roots)
    return _group_noise(scaled / roots, locked, weights, groups, problem.intercept)


def _group_noise(residuals: Floats, locked: Floats, weights: Floats, groups: Ints, intercept: bool) -> GroupNoise:
    """The locked terms are fitted again, by generalised least squares, lest the large groups bend them their way."""
    n = len(residuals)
    roots = np.sqrt(weights)
    totals = np.bincount(groups, weights)

    def means_of(values: Floats) -> Floats:
        return np.asarray(np.bincount(groups, weights * values) / totals)

    means = means_of(residuals)
    row_variance = weights @ (residuals - means[groups]) ** 2 / (n - len(totals))
    row_variance = max(row_variance, 1e-8 * (weights @ residuals**2) / n)  # a response may be constant in groups
    group_variance = max(means.var(ddof=1) - row_variance * (1 / totals).mean(), 0)
    kept_share = np.sqrt(row_variance / (row_variance + totals * group_variance))

    def whitened(values: Floats) -> Floats:
        return np.asarray(roots * (values - (means_of(values) * (1 - kept_share))[groups]))

    axes = _axes(np.array([whitened(column) for column in locked.T]).reshape(-1, n).T)
    white = _residuals(whitened(residuals), axes) / roots
    means = means_of(white)
    # Locked terms that are measured by group have taken some of the spread between groups, and will do so again.
    taken = sum(float(totals @ means_of(axis / roots) ** 2) for axis in axes.T)
    makeup = np.sqrt((len(totals) - intercept) / max(len(totals) - taken, 1))
    within = RowNoise((white - means[groups]) * roots, roots)
    return GroupNoise(groups, means * np.sqrt(totals) * makeup, 1 / (np.sqrt(totals) * kept_share), within)


def _axes(columns: Floats) -> Floats:
    """An orthonormal basis of the columns."""
    return np.asarray(orth(columns, RANK_TOLERANCE * 1e-3)) if columns.size else columns


def _residuals(values: Floats, axes: Floats) -> Floats:
    return np.asarray(values - axes @ (values @ axes))
