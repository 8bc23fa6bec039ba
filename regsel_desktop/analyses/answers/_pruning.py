"""What Build takes back once it has chosen the main terms."""

from dataclasses import replace

import numpy as np

from regsel_desktop.analyses.answers._built import Built
from regsel_desktop.analyses.answers._predictors import MAX_LEVELS
from regsel_desktop.analyses.answers._search import on_same_rows
from regsel_desktop.arrays import Ints
from regsel_desktop.design.frame import Frame
from regsel_desktop.design.matrix import build_design, reduce
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.models.collinearity import inflation_of
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import fit_on
from regsel_desktop.models.inference import Test
from regsel_desktop.progress import Progress

MAX_SHARE_GIVEN_UP = 0.01  # of the unexplained variation, to be rid of an overlap
MAX_VIF = 20.0
RARE_LEVEL_MARGIN = 10.0  # in BIC
OVERLAP_ALPHA = 0.005
GROUP_TERM_ALPHA = 0.05
PASSENGER_ALPHA = 0.01
MAX_PASSENGER_SHARE = 0.0025  # of the unexplained variation


def without_twin_markers(built: Built, frame: Frame) -> Built:
    """Columns that are blank in the same rows need one marker between them. A category's blank level is one."""
    predictors = dict(built.predictors)
    marked = set()
    for predictor in sorted(built.used, key=lambda each: not each.is_category):
        blanks = frame.data.columns[predictor.name].missing[frame.rows]
        if not blanks.any():
            continue
        if blanks.tobytes() in marked and not predictor.is_category:
            predictors[predictor.name] = replace(predictor, is_marked=False)
        marked.add(blanks.tobytes())
    return replace(built, predictors=predictors)


def without_overlaps(built: Built, frame: Frame, progress: Progress) -> Built:
    """Where terms repeat each other in part, neither's effect can be told. The weakest goes, unless clearly needed."""
    frame = on_same_rows(frame, [built.formula()])
    while True:
        fit = fit_on(frame, built.formula(), built.target.spec, progress)
        overlapping = [term for term in _overlapping_terms(fit) if term < len(built.terms)]
        tests = {term: fit.term_test(fit.design.term_of == term) for term in overlapping}
        weak = [term for term, test in tests.items() if not test.share > MAX_SHARE_GIVEN_UP or test.p > OVERLAP_ALPHA]
        if not weak:
            return built
        weakest = min(weak, key=lambda term: np.nan_to_num(tests[term].share))
        built = built.without_term(weakest)


def _overlapping_terms(fit: Fit) -> list[int]:
    """Those in an exact dependency, and those that the others all but determine. The last to enter come first."""
    if not fit.design.formula.terms:
        return []
    terms = set(np.flatnonzero(inflation_of(fit).vif > MAX_VIF).tolist())
    for dependency in fit.dependencies():
        terms.add(int(fit.design.term_of[fit.design.regressors.index(dependency.column)]))
        terms.update(fit.estimable_terms[dependency.factors[1:] != 0].tolist())
    return sorted(terms, reverse=True)


def without_needless_logs(built: Built, frame: Frame, progress: Progress) -> Built:
    """A variable was logged for its shape alone. It goes back to a plain line where that fits better, by AIC."""
    logged = [predictor.name for predictor in built.used if predictor.log_shift is not None]
    if not logged:
        return built
    extremes = [built.formula(), built.with_plain_lines(logged).formula()]
    frame = on_same_rows(frame, extremes)
    reduce(frame, [column for formula in extremes for column in build_design(formula, frame).columns], progress)
    best = fit_on(frame, built.formula(), built.target.spec, progress)
    for name in logged:
        trial = built.with_plain_lines([name])
        fit = fit_on(frame, trial.formula(), built.target.spec, progress)
        if fit.is_perfect or fit.criterion("aic") < best.criterion("aic"):
            built = trial
            best = fit
    return built


def without_weak_group_terms(built: Built, frame: Frame, progress: Progress) -> Built:
    """A search tests by likelihood ratio, which flatters a variable of the groups when those are few."""
    frame = on_same_rows(frame, [built.formula()])
    while places := [at for at, term in enumerate(built.terms) if built.predictors[term[0].name].is_of_groups]:
        fit = fit_on(frame, built.formula(), built.target.spec, progress)
        p = {place: np.nan_to_num(fit.term_test(fit.design.term_of == place).p, nan=1.0) for place in places}
        weakest = max(places, key=lambda place: p[place])
        if p[weakest] <= GROUP_TERM_ALPHA:
            break
        built = built.without_term(weakest)
    return built


def with_distinct_rare_levels(built: Built, frame: Frame, progress: Progress) -> Built:
    """Rare levels that clearly differ, by BIC, stand alone after all. One of a single row stays pooled."""
    if not built.target.spec.is_least_squares:  # a few rows with one outcome would get a chance of 0 or 1
        return built
    pooled = fit_on(on_same_rows(frame, [built.formula()]), built.formula(), built.target.spec, progress)
    for predictor in built.used:
        if (predictor.lump_below or 0) <= 2 or _is_crossed(built, predictor.name):
            continue
        codes = frame.data.columns[predictor.name].codes[frame.rows] + 1
        counts = np.bincount(codes)
        if np.count_nonzero(counts) > MAX_LEVELS or not _may_differ(pooled, codes, predictor.lump_below or 0):
            continue
        apart = replace(predictor, lump_below=2 if (counts == 1).any() else 1, has_rare_levels_apart=True)
        trial = replace(built, predictors={**built.predictors, predictor.name: apart})
        formulas = [built.formula(), trial.formula()]
        both = on_same_rows(frame, formulas)
        pooled_fit, apart_fit = (fit_on(both, formula, built.target.spec, progress) for formula in formulas)
        if pooled_fit.is_perfect or apart_fit.is_perfect or apart_fit.dependencies():
            continue
        if apart_fit.criterion("bic") + RARE_LEVEL_MARGIN < pooled_fit.criterion("bic"):
            built = trial
    return built


def _may_differ(pooled: Fit, codes: Ints, lump_below: int) -> bool:
    """Whether the misses of the rare levels come near to earning their coefficients. Most do not, and need no refit."""
    counts = np.bincount(codes)
    is_rare = (counts > 1) & (counts < lump_below)
    sums = np.bincount(codes, pooled.weighted_residuals * pooled.root_weights)[is_rare]
    sizes = np.bincount(codes, (1 - pooled.leverage) * pooled.root_weights**2)[is_rare]
    gain = np.nansum(ratio(sums**2, sizes)) / pooled.dispersion
    price = RARE_LEVEL_MARGIN + max(len(sums) - 1, 1) * np.log(pooled.n)
    return bool(gain > price / 2)


def without_passengers(built: Built, frame: Frame, progress: Progress) -> Built:
    """The lenient search lets in variables that do nothing for a prediction, and would be reported as findings."""
    frame = on_same_rows(frame, [built.formula()])
    while len(built.terms) > 1:
        fit = fit_on(frame, built.formula(), built.target.spec, progress)
        places = [place for place, term in enumerate(built.terms) if not _is_crossed(built, term[0].name)]
        tests = {place: fit.term_test(fit.design.term_of == place) for place in places}
        idle = [place for place, test in tests.items() if _is_passenger(test)]
        if not idle:
            break
        built = built.without_term(max(idle, key=lambda place: tests[place].p))
    return built


def _is_crossed(built: Built, name: str) -> bool:
    return any(form.name == name for term in built.terms if len(term) > 1 for form in term)


def _is_passenger(test: Test) -> bool:
    """A category of many levels can pass its test and still cost more, by AIC, than it gains."""
    is_slight = test.p > PASSENGER_ALPHA and test.share < MAX_PASSENGER_SHARE
    return is_slight or test.chi_square < 2 * test.df
