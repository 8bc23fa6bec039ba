"""Adjusted means, as R's emmeans defines them, and their comparisons."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.models.inference import Estimates
from regsel_desktop.models.margins import Cases, Margins
from regsel_desktop.models.multiple_comparisons import Dunnett, Family, Tukey, compact_letters
from regsel_desktop.models.variables import Variable

MAX_MEANS = 100
MAX_EXACT_CRITICALS = 50  # between which those of other degrees of freedom are interpolated


@dataclass(frozen=True, eq=False)
class Means:
    """One for each level of a variable, or each combination of several. The first variable varies fastest."""

    margins: Margins
    variables: tuple[Variable, ...]
    rows: Floats  # as `Margins` holds predictions

    @property
    def labels(self) -> list[str]:
        return crossed_labels(self.variables)

    @property
    def counts(self) -> Ints:
        """The rows of the data that each has."""
        sizes = [len(variable.levels.counts) for variable in self.variables]
        cells = np.ravel_multi_index([variable.levels.of_row for variable in self.variables], sizes, order="F")
        return np.bincount(cells, minlength=len(self.rows))

    @cached_property
    def estimates(self) -> Estimates:
        return self.margins.estimates(self.rows)


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Each is the mean at `level` less that at `against`. P-values and intervals allow for their number."""

    level: Ints
    against: Ints
    differences: Estimates
    p: Floats
    low: Floats
    high: Floats


def adjusted_means(margins: Margins, variables: Sequence[Variable], as_observed: bool = False) -> Means:
    """Other numbers are at their means, and the levels of other categories count equally.

    With `as_observed` they count as often as they occur, except in a category that interacts with these variables.
    So all the means move alike, and their differences stay.
    """
    levels = _crossed([len(variable.levels.values) for variable in variables])
    settings = {each.place: each.levels.values[own] for each, own in zip(variables, levels, strict=True)}
    partners = {partner.place for partner in margins.partners(settings)}
    rows = np.tile(margins.centre, (levels.shape[1], 1))
    for piece in margins.pieces:
        margins.fit.progress.check()
        if piece.design.formula.terms or piece.follows(settings):  # an offset stays at its own mean
            others = margins.variables_behind(piece.other_inputs(settings))
            counted = [as_observed and other.place not in partners for other in others]
            rows[:, piece.places] = piece.averaged(settings, _grid(others, counted))
    return Means(margins, tuple(variables), rows)


def observed_if_apart(means: Means, confidence: float) -> Means | None:
    """The means at the data's own mix of other categories, if equal weights put most of them far from those."""
    observed = adjusted_means(means.margins, means.variables, as_observed=True)
    if np.allclose(observed.rows, means.rows, equal_nan=True):
        return None
    low, high = observed.estimates.interval(confidence)
    equal = means.estimates.estimate
    is_known = np.isfinite(low)
    is_near = (low <= equal) & (equal <= high)
    return observed if 2 * is_near.sum() < is_known.sum() else None


def clearest(margins: Margins, variables: Sequence[Variable]) -> Variable:
    """The one whose levels lie the most standard errors from the average. By their rows, so no outlier decides."""

    def evidence(variable: Variable) -> float:
        gaps = margins.rows_at({variable.place: variable.levels.values}) - margins.centre
        statistics = margins.fit.combine_padded(gaps[:, :-1]).statistic
        return float(np.average(np.nan_to_num(abs(statistics), posinf=0), weights=variable.levels.counts))

    return max(variables, key=evidence) if len(variables) > 1 else variables[0]


def crossed_labels(variables: Sequence[Variable]) -> list[str]:
    """Of each combination of their levels, in the order of `Means`."""
    backwards = itertools.product(*(variable.levels.labels for variable in reversed(variables)))
    return [", ".join(reversed(combination)) for combination in backwards]


def slices(variables: Sequence[Variable]) -> Iterator[tuple[Variable, str, Ints]]:
    """Each variable at each setting of the others, such as `dose 2`, with the places of its means in the crossing."""
    sizes = [len(variable.levels.counts) for variable in variables]
    places = np.arange(np.prod(sizes)).reshape(sizes, order="F")
    for axis, variable in enumerate(variables):
        others = [each for each in variables if each is not variable]
        settings = [[f"{each.name} {label}" for label in each.levels.labels] for each in others]
        rows = np.moveaxis(places, axis, -1).reshape(-1, sizes[axis])
        for setting, own in zip(itertools.product(*settings), rows, strict=True):
            yield variable, ", ".join(setting), own


def _crossed(sizes: Sequence[int]) -> Ints:
    return np.array(np.unravel_index(np.arange(np.prod(sizes)), sizes, order="F"))


def _grid(variables: Sequence[Variable], counted: Sequence[bool]) -> Cases:
    """Every combination of levels, with numbers at their means. The levels of a `counted` one weigh as its rows do."""
    if not variables:
        return Cases({}, np.ones(1))
    values = [each.levels.values if each.is_category else np.array([np.nanmean(each.values)]) for each in variables]
    grid = _crossed([len(own) for own in values])
    cells = {variable.place: own[at] for variable, own, at in zip(variables, values, grid, strict=True)}
    weights = np.ones(grid.shape[1])
    for variable, is_counted, at in zip(variables, counted, grid, strict=True):
        if is_counted and variable.is_category:
            weights *= np.bincount(variable.levels.of_row, variable.design.frame.weights)[at]
    return Cases(cells, weights / weights.sum())


def all_pairs(means: Means, confidence: float) -> Comparisons:
    """By Tukey's method, each level against every earlier one."""
    level, against = np.tril_indices(len(means.rows), -1)
    differences = means.margins.estimates(means.rows[level] - means.rows[against])
    is_known = np.isfinite(differences.estimate)
    count = len(np.union1d(level[is_known], against[is_known]))
    if isinstance(differences.df, np.ndarray) and is_known.any():
        return _judged_by_own_df(level, against, differences, count, confidence)
    return _judged(level, against, differences, Tukey(count, differences.least_df), confidence)


def _judged_by_own_df(level: Ints, against: Ints, differences: Estimates, count: int, confidence: float) -> Comparisons:
    """As in emmeans: beside a random intercept, a pair within groups has many more than one between them."""
    df = np.broadcast_to(differences.df, len(level))
    has_test = np.isfinite(differences.evidence)
    p = np.full(len(level), np.nan)
    for place in np.flatnonzero(has_test):
        p[place] = Tukey(count, df[place]).p(differences.evidence[[place]])[0]
    knots = np.unique(df[np.isfinite(df)])
    if len(knots) > MAX_EXACT_CRITICALS:
        knots = np.geomspace(knots[0], knots[-1], MAX_EXACT_CRITICALS)
    criticals = [Tukey(count, knot).critical(confidence) for knot in knots]
    critical = np.exp(np.interp(-1 / df, -1 / knots, np.log(criticals)))
    return Comparisons(level, against, differences, p, *differences.limits(critical))


def against_control(means: Means, control: int, confidence: float) -> Comparisons:
    """By Dunnett's method, with the correlations that these comparisons have, and their fewest degrees of freedom."""
    fit = means.margins.fit
    level = np.delete(np.arange(len(means.rows)), control)
    rows = means.rows[level] - means.rows[control]
    differences = means.margins.estimates(rows)
    has_error = differences.std_error > 0
    rotated = rows[has_error][:, fit.estimable_index] @ fit.solution.inverse_factor
    standardised = rotated / differences.std_error[has_error, None]
    family = Dunnett(standardised @ fit.covariance.matrix @ standardised.T, differences.least_df)
    return _judged(level, np.full_like(level, control), differences, family, confidence)


def _judged(level: Ints, against: Ints, differences: Estimates, family: Family, confidence: float) -> Comparisons:
    p = np.full(len(level), np.nan)
    has_test = np.isfinite(differences.evidence)
    if not has_test.any():
        return Comparisons(level, against, differences, p, p.copy(), p.copy())
    p[has_test] = family.p(differences.evidence[has_test])
    return Comparisons(level, against, differences, p, *differences.limits(family.critical(confidence)))


def letters_of(means: Means, pairs: Comparisons, confidence: float) -> list[str] | None:
    """From all pairs; `a` goes to the highest. A level that was not tested against the others gets none."""
    count = len(means.rows)
    p = np.ones((count, count))
    p[pairs.level, pairs.against] = pairs.p
    p[pairs.against, pairs.level] = pairs.p
    tested: list[int] = []
    for mean in np.argsort(np.isnan(p).sum(axis=1), kind="stable").tolist():
        if np.isfinite(p[mean, tested]).all():
            tested.append(mean)
    if len(tested) < 2:
        return None
    heights = means.margins.estimates(means.rows[tested] - means.rows[tested[0]]).estimate
    ranked = np.array(tested)[np.argsort(-heights, kind="stable")]
    letters = compact_letters(p[np.ix_(ranked, ranked)] < 1 - confidence)
    if letters is None:
        return None
    by_mean = dict(zip(ranked.tolist(), letters, strict=True))
    return [by_mean.get(mean, "") for mean in range(count)]
