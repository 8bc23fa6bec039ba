"""What Build takes back once it has chosen the main terms."""

from dataclasses import replace

import numpy as np

from regsel_desktop.analyses.answers._built import Built
from regsel_desktop.analyses.answers._search import on_same_rows
from regsel_desktop.design.frame import Frame
from regsel_desktop.design.matrix import build_design, reduce
from regsel_desktop.models.collinearity import inflation_of
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import fit_on
from regsel_desktop.progress import Progress

MAX_SHARE_GIVEN_UP = 0.01  # of the unexplained variation, to be rid of an overlap
MAX_VIF = 20.0
GROUP_TERM_ALPHA = 0.05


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
    """Where terms repeat each other in part, neither's effect can be told. The weakest goes, if it adds little."""
    frame = on_same_rows(frame, [built.formula()])
    while True:
        fit = fit_on(frame, built.formula(), built.target.spec, progress)
        shares = {
            term: fit.term_test(fit.design.term_of == term).share
            for term in _overlapping_terms(fit)
            if term < len(built.terms)
        }
        weak = [term for term, share in shares.items() if not share > MAX_SHARE_GIVEN_UP]
        if not weak:
            return built
        weakest = min(weak, key=lambda term: np.nan_to_num(shares[term]))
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
