"""Whether a fit's residuals cluster by some column of the table, or run in time by one."""

from dataclasses import dataclass, replace

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.data.roles import (
    LEAST_GROUPS_UNAIDED,
    Division,
    could_be_time,
    division_by,
    has_repeats,
    series_within,
)
from regsel_desktop.data.timeline import timeline_by
from regsel_desktop.design.formula import Term
from regsel_desktop.design.leaks import predictor_columns
from regsel_desktop.messages import counted
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import fit_on
from regsel_desktop.models.residual_patterns import (
    Clustering,
    Pattern,
    clustering,
    serial_correlation,
    skewed_clustering_p,
)

LEAST_RESIDUAL_DF = 5
ALPHA = 0.002  # shared among the columns that could give groups
NAMED_ALPHA = 0.01  # shared among those with a name such as Store or ID, which is evidence in itself
MAX_RESIDUAL = 3.0  # standard deviations; a wild row would otherwise set its whole group apart
LEAST_CLUSTERING = 0.05
LEAST_CLUSTERING_BY_CATEGORY = 0.1
LEAST_DESIGN_EFFECT = 1.25
SMOOTH_DEGREE = 3
LEAST_SERIAL_CORRELATION = 0.25
BEYOND_CHANCE = 3.0  # standard errors


@dataclass(frozen=True)
class Clustered:
    column: str
    group_count: int
    pattern: Clustering
    is_of_units: bool  # such as sites. Otherwise it is an ordinary category, which the model lacks.
    is_hidden: bool  # the model's terms all but tell the groups apart, and it is without those that residuals cluster


@dataclass(frozen=True)
class Run:
    column: str
    within: str | None  # the column whose groups each have their own series
    pattern: Pattern
    cycle: str | None = None  # such as `12 months`, if it is rows so far apart that are alike, and not neighbours


def has_noise(fit: Fit) -> bool:
    return not fit.is_perfect and fit.df_residual >= LEAST_RESIDUAL_DF


def strongest_clustering(fit: Fit) -> Clustered | None:
    """None unless it is both beyond chance and large enough to matter."""
    frame = fit.design.frame
    names = predictor_columns(frame.data, fit.design.formula.response)
    residuals = _tamed(fit.weighted_residuals)
    divisions = [each for name in names if (each := division_by(frame.data, name, frame.rows))]
    named = sum(division.is_named_as_unit for division in divisions)
    found = []
    for division in divisions:
        fit.progress.check()
        alpha = NAMED_ALPHA / named if division.is_named_as_unit else ALPHA / len(divisions)
        hiding = _hiding_terms(fit, division)
        if hiding and not division.is_of_units(names):
            continue
        own = (_tamed(_without(fit, hiding).weighted_residuals) if hiding else residuals)[division.places]
        pattern = _clustering_by(division, own)
        if pattern.correlation < LEAST_CLUSTERING or pattern.design_effect < LEAST_DESIGN_EFFECT:
            continue
        if pattern.p >= alpha or skewed_clustering_p(own, division.codes) >= alpha:
            continue
        is_of_units = division.is_of_units(names)
        if is_of_units or _is_wanted_category(division, pattern):
            found.append(Clustered(division.name, len(division.sizes), pattern, is_of_units, bool(hiding)))
    # Where a category is at fault, smaller groups within it seem to be so too, but explain less.
    return max(found, key=lambda each: each.pattern.log_likelihood_gain, default=None)


def _tamed(residuals: Floats) -> Floats:
    limit = MAX_RESIDUAL * residuals.std()
    return np.asarray(np.clip(residuals - residuals.mean(), -limit, limit))


def _hiding_terms(fit: Fit, division: Division) -> list[Term]:
    """Those that hold the column or are constant within its groups, if it is a factor or they have columns enough."""
    terms = fit.design.formula.terms
    factors = fit.design.frame.levels.keys()
    is_factor = any(term.columns == {division.name} and term.key <= factors for term in terms)
    own = [place for place, term in enumerate(terms) if term.columns == {division.name}]
    is_factor |= division.is_named_as_unit and bool(np.isin(fit.estimable_terms, own).sum() > 1)  # a curve of codes
    enough = (len(division.sizes) - 1) / 2
    if not is_factor and fit.df_model < enough:
        return []
    columns = fit.design.frame.data.columns
    places = [
        place
        for place, term in enumerate(terms)
        if division.name in term.columns or all(division.is_constant(name) for name in term.columns if name in columns)
    ]
    if not is_factor and np.isin(fit.estimable_terms, places).sum() < enough:
        return []
    return [terms[place] for place in places]


def _without(fit: Fit, terms: list[Term]) -> Fit:
    formula = replace(fit.design.formula, intercept=True)
    smaller = formula.with_terms(term for term in formula.terms if term not in terms)
    return fit_on(fit.design.frame, smaller, fit.spec.with_classical_errors(), fit.progress)


def _clustering_by(division: Division, residuals: Floats) -> Clustering:
    """Numbers are codes only as far as no smooth curve in them accounts for their groups, as one in age would."""
    if not division.is_of_numbers:
        return clustering(residuals, division.codes)
    degree = 1 if division.is_named_as_unit else SMOOTH_DEGREE
    means = np.bincount(division.codes, residuals) / division.sizes
    basis = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(means)), degree)
    roots = np.sqrt(division.sizes)
    smooth = basis @ np.linalg.lstsq(basis * roots[:, None], means * roots)[0]
    return clustering(residuals - smooth[division.codes], division.codes, df_spent=degree)


def _is_wanted_category(division: Division, pattern: Clustering) -> bool:
    """A category of a few levels is a left-out term like any other, and no matter of dependence."""
    has_many_levels = len(division.sizes) >= LEAST_GROUPS_UNAIDED
    return not division.is_of_numbers and has_many_levels and pattern.correlation >= LEAST_CLUSTERING_BY_CATEGORY


def strongest_run(fit: Fit) -> Run | None:
    """By a date or a period number, within the model's groups or those that a panel needs. None unless it matters."""
    frame = fit.design.frame
    names = predictor_columns(frame.data, fit.design.formula.response)
    runs = (_run_by(fit, name, names) for name in names if could_be_time(frame.data, name, frame.rows))
    clear = [run for run in runs if run and is_clear_run(run.pattern)]
    # A date comes before the year or the month that goes with it.
    return max(clear, key=lambda run: (frame.data.columns[run.column].kind == "date", run.pattern.z), default=None)


def _run_by(fit: Fit, name: str, names: list[str]) -> Run | None:
    frame = fit.design.frame
    column = frame.data.columns[name]
    times = frame.pick(column.values)
    residuals = fit.weighted_residuals
    if not has_repeats(times):
        run = Run(name, None, run_along(residuals, times))
        return run if is_clear_run(run.pattern) else _seasonal_run(fit, name)
    if frame.groups and not has_repeats(times, frame.groups.codes):
        return Run(name, frame.groups.grouping.name, run_along(residuals, times, frame.groups.codes))
    if not frame.groups and (panel := series_within(frame.data, name, frame.rows, names)):
        return Run(name, panel.name, run_along(residuals[panel.places], times[panel.places], panel.codes))
    # A number that repeats, such as the year built, is a trait of the row more often than its time.
    return Run(name, None, run_along(residuals, times)) if column.kind == "date" else None


def _seasonal_run(fit: Fit, name: str) -> Run | None:
    """The correlation of rows a whole cycle apart, in a column whose times do not repeat."""
    frame = fit.design.frame
    timeline = timeline_by(replace(frame.data, groups=None), name)
    if timeline.spacing is None or timeline.spacing.season is None:
        return None
    season = timeline.spacing.season
    placed = timeline.is_placed[frame.rows]
    periods = timeline.periods[frame.rows[placed]]
    order = np.lexsort((periods, periods % season))
    pattern = serial_correlation(_tamed(fit.weighted_residuals)[placed][order], periods[order] % season)
    return Run(name, None, pattern, counted(season, timeline.period_name))


def run_along(residuals: Floats, times: Floats, groups: Ints | None = None) -> Pattern:
    """The correlation of neighbours in time, about their group's mean. Rows of one time come in a random order."""
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(times)))
    if len(shuffled) < 3:
        return Pattern(0.0, 0.0)
    tamed = _tamed(residuals)
    if groups is None:
        return serial_correlation(tamed[shuffled[np.argsort(times[shuffled], kind="stable")]])
    order = shuffled[np.lexsort((times[shuffled], groups[shuffled]))]
    means = np.bincount(groups, tamed) / np.bincount(groups)
    return serial_correlation((tamed - means[groups])[order], groups[order])


def is_clear_run(pattern: Pattern) -> bool:
    return pattern.size >= LEAST_SERIAL_CORRELATION and pattern.z >= BEYOND_CHANCE
