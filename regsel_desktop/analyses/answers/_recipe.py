"""Build's choice of a model. docs/build.md gives the recipe, and how well it does."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regsel_desktop.analyses.answers._built import Built, Form, Product
from regsel_desktop.analyses.answers._interactions import with_interactions
from regsel_desktop.analyses.answers._origin import BuildOrigin
from regsel_desktop.analyses.answers._predictors import Predictor, screen
from regsel_desktop.analyses.answers._pruning import (
    with_distinct_rare_levels,
    without_needless_logs,
    without_overlaps,
    without_passengers,
    without_twin_markers,
    without_weak_group_terms,
)
from regsel_desktop.analyses.answers._search import Search, log_helps
from regsel_desktop.analyses.answers._series_recipe import series_model, with_trend_and_season
from regsel_desktop.analyses.answers._target import target_of, with_effective_weights
from regsel_desktop.analyses.answers._time_terms import has_lag
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.timeline import timeline_of
from regsel_desktop.design.formula import MAX_MODEL_COLUMNS
from regsel_desktop.design.frame import Frame, build_frame
from regsel_desktop.design.matrix import build_design, reduce
from regsel_desktop.messages import Refusal
from regsel_desktop.models.fitting import fit_on
from regsel_desktop.models.signal import cautious_overall_p
from regsel_desktop.progress import Progress

SIGNAL_ALPHA = 0.025  # for each of two tests of whether anything matters at all
CURVE_ALPHA = 0.005
LINE_ALPHA = 0.1
ROWS_PER_COLUMN_AT_ALPHA_1 = 40  # with few rows for each candidate column, the test of a line grows stricter


def build(data: Dataset, origin: BuildOrigin, progress: Progress) -> Built:
    """It follows the table's Groups and Time, and never sets them."""
    target = target_of(data, origin)
    data = with_effective_weights(data, target)
    screening = screen(data, target, origin)
    predictors = {predictor.name: predictor for predictor in screening.predictors}
    empty = Built(
        origin, target, False, predictors, (), screening.set_aside, groups=data.groups, sources=screening.sources
    )
    scales = [empty]
    can_be_logged = target.spec.is_gaussian and data.columns[origin.column].kind == "number"
    if "log" not in origin.without and can_be_logged and target.values.min() > 0:
        scales.append(replace(empty, is_logged=True))
    timeline = timeline_of(data)
    if timeline and has_lag(timeline, target.rows, 1):
        return series_model(data, scales, timeline, progress)
    if timeline:
        scales = [with_trend_and_season(data, scale, timeline, progress) for scale in scales]
    return _model_of_rows(data, scales, progress) if predictors else scales[0]


def _model_of_rows(data: Dataset, scales: Sequence[Built], progress: Progress) -> Built:
    """`scales` are the model without variables, and perhaps its logged twin."""
    origin = scales[0].origin
    target = scales[0].target
    forms = _main_forms(list(scales[0].predictors.values()))
    frame = build_frame(data, [scale.formula(forms) for scale in scales], origin.weights)
    designs = [build_design(scale.formula(forms), frame) for scale in scales]
    if target.spec.is_least_squares:
        reduce(frame, [column for design in designs for column in design.columns], progress)  # one pass serves both

    searches = [Search(design, forms, target, progress) for design in designs]
    found = [replace(scale, terms=_main_terms(search, origin)) for scale, search in zip(scales, searches, strict=True)]
    best = 1 if len(found) > 1 and log_helps(found[0], found[1], frame, target.spec, progress) else 0
    built = found[best]
    if "selection" not in origin.without:
        built = without_weak_group_terms(built, frame, progress) if built.groups else built
        if not _has_signal(searches[best], built):
            return scales[0]
    built = without_overlaps(without_twin_markers(built, frame), frame, progress)
    built = without_needless_logs(built, frame, progress)
    if "interactions" not in origin.without:
        built = with_interactions(built, frame, progress)
    built = with_distinct_rare_levels(built, frame, progress)
    return built if "selection" in origin.without else without_passengers(built, frame, progress)


def _main_forms(predictors: Sequence[Predictor]) -> list[Product]:
    """Each predictor as it is, and then as many curves as there is room for."""
    forms: list[Product] = [(Form(predictor.name),) for predictor in predictors]
    room = MAX_MODEL_COLUMNS - 1 - sum(predictor.width for predictor in predictors)
    if room < 0:
        raise Refusal(f"The table is too wide to build on: the limit is {MAX_MODEL_COLUMNS:,} columns and levels.")
    for predictor in predictors:
        if predictor.curve_df and room > predictor.curve_df:
            forms.append((Form(predictor.name, curved=True),))
            room -= predictor.curve_df + 1
    return forms


def _main_terms(search: Search, origin: BuildOrigin) -> tuple[Product, ...]:
    """First a strict search says which variables are curved. Then a lenient one fills in the others."""
    strong = search.walk(CURVE_ALPHA, search.rules())
    curves = _true_curves(search, [term for term in strong if term[0].curved], strong)
    curved = {term[0].name for term in curves}
    lines = [term for term in search.terms if not term[0].curved and term[0].name not in curved]
    if "selection" in origin.without:
        return (*curves, *lines)
    columns = int(np.isin(search.scorer.term_of, [search.terms.index(term) for term in lines]).sum())
    alpha = min(LINE_ALPHA, search.telling_rows / (ROWS_PER_COLUMN_AT_ALPHA_1 * max(columns, 1)))
    rest = search.among([*curves, *lines])
    chosen = rest.walk(alpha, rest.rules(curves))
    first = list(dict.fromkeys(term[0].name for term in (*strong, *chosen)))
    return tuple(sorted(chosen, key=lambda term: first.index(term[0].name)))


def _true_curves(search: Search, curves: list[Product], model: list[Product]) -> list[Product]:
    """A curve can enter on the strength of its straight part alone. These are the ones that beat their line."""
    if not curves:
        return []
    lines = [(Form(curve[0].name),) for curve in curves]
    inside = {search.terms.index(term) for term in (*model, *lines)} | search.fixed
    moves = search.scorer.judge([search.scorer.moves(search.rules(), inside)])
    p_of = dict(zip(moves.term[moves.is_drop].tolist(), moves.p[moves.is_drop].tolist(), strict=True))
    # With no noise left there is no p-value, and the curve is what made the fit perfect.
    return [curve for curve in curves if not p_of[search.terms.index(curve)] >= CURVE_ALPHA]


def _has_signal(search: Search, built: Built) -> bool:
    """Whether one term alone, or all variables together, explain more than a search of noise would."""
    scorer = search.scorer
    spec = search.target.spec
    frame = search.design.frame
    if built.groups or built.time_terms:
        return _chosen_p(built, frame, search.progress) < SIGNAL_ALPHA / len(built.predictors)
    alone = scorer.judge([scorer.moves(search.rules(), set())])
    if spec.is_least_squares and (alone.deviance_after <= scorer.perfect_deviance).any():
        return True
    if (alone.p < SIGNAL_ALPHA / len(search.terms)).any():
        return True
    lines = built.formula([term for term in search.terms if not term[0].curved])
    if not spec.is_least_squares:
        return cautious_overall_p(build_design(lines, frame), spec, search.progress) < SIGNAL_ALPHA
    together = fit_on(frame, lines, spec, search.progress)
    if together.is_perfect:
        return together.df_residual > 0
    return together.overall_test().p < SIGNAL_ALPHA


def _chosen_p(built: Built, frame: Frame, progress: Progress) -> float:
    """The smallest of any chosen variable, by the model's own tests, which allow for its groups, trend and season."""
    fit = fit_on(frame, built.formula(), built.target.spec, progress)
    if fit.is_perfect:
        return 0.0 if fit.df_residual else 1.0
    tests = (fit.term_test(fit.design.term_of == place) for place in range(len(built.terms)))
    return min((test.p for test in tests if test.p >= 0), default=1.0)
