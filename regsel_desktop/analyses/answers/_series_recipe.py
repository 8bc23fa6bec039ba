"""Build's choice of a model for a series in time, or for one in each group."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

import numpy as np

from regsel_desktop.analyses.answers._built import Built, Form
from regsel_desktop.analyses.answers._search import MIN_ROWS_PER_TERM, log_helps
from regsel_desktop.analyses.answers._time_terms import TimeTerm, has_lag, season_node, seasons_of
from regsel_desktop.arrays import Floats
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.timeline import Timeline
from regsel_desktop.design.frame import Frame, build_frame
from regsel_desktop.design.matrix import build_design, matrix
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.selection import Scorer
from regsel_desktop.models.candidates import scorer_of
from regsel_desktop.models.fitting import fit_models
from regsel_desktop.models.unit_root import DriftingLevel, wanders
from regsel_desktop.progress import Progress

LAST_VALUE_ALPHA = 0.05
TIME_ALPHA = 0.01  # for a trend, a season and the response two periods before
SEASONAL_LAG_ALPHA = 0.001
DRIFT_ALPHA = 0.05
SIGNAL_ALPHA = 0.025  # shared among the variables, until one has entered
LINE_ALPHA = 0.05
EXTRA_ALPHA = 0.005  # shared among the variables, for a curve or a lag of one
WANDERING_ALPHA = 0.001  # where both sides wander, the usual tests reject many times too often
LEAST_RESIDUAL_DF = 5


@dataclass(frozen=True)
class _Candidate:
    term: Form | TimeTerm
    alpha: float
    alpha_after_signal: float | None = None  # if it gets a second chance once some variable is known to matter
    is_signal: bool = False


def series_model(data: Dataset, scales: Sequence[Built], timeline: Timeline, progress: Progress) -> Built:
    """`scales` are the empty model, and perhaps its logged twin.

    Every search starts with the response's last value in the model, so a variable must explain what that does not.
    """
    seasons = seasons_of(timeline, scales[0].rows)
    season_columns = _season_columns(data, seasons)
    wandering = {
        name
        for name in scales[0].predictors
        if wanders(_in_rows(data.columns[name].values, scales[0]), timeline, season_columns)
    }
    offers = []
    for scale in scales:
        is_wandering = wanders(_modelled(data, scale), timeline, season_columns)
        of_time = _time_candidates(scale, timeline, seasons, is_wandering)
        offers.append([*of_time, *_variable_candidates(scale, wandering if is_wandering else set())])
    everything = [_holding(scale, offer) for scale, offer in zip(scales, offers, strict=True)]
    frame = build_frame(data, [each.formula() for each in everything], scales[0].origin.weights)
    found = [_chosen(scale, offer, frame, progress) for scale, offer in zip(scales, offers, strict=True)]
    best = 1 if len(found) > 1 and log_helps(found[0], found[1], frame, found[0].target.spec, progress) else 0
    built = found[best]
    offer = offers[best]
    while spurious := _spurious_term(built, wandering, frame, timeline):
        offer = [candidate for candidate in offer if candidate.term != spurious]
        built = _chosen(scales[best], offer, frame, progress)
    built = _with_changing_season(data, built, offer, timeline, progress)
    if "selection" not in built.origin.without:
        built = _without_doubtful_variables(data, built, progress)
    return replace(built, is_series=True)


def _spurious_term(built: Built, wandering: Set[str], frame: Frame, timeline: Timeline) -> Form | TimeTerm | None:
    """The weakest of the trend and the wandering variables, if a wandering level of the response would do as well."""
    trend = TimeTerm("trend", timeline.name)
    others = tuple(term for term in built.time_terms if term.kind not in ("own_lag", "trend"))
    plain = replace(built, time_terms=(*others, trend))
    terms = [*(term[0] for term in plain.terms), *plain.time_terms]
    alphas: dict[Form | TimeTerm, float] = {trend: DRIFT_ALPHA} if trend in built.time_terms else {}
    alphas |= {
        term: SIGNAL_ALPHA / len(wandering) for term in others if term.kind == "lag" and term.column in wandering
    }
    if "selection" not in built.origin.without:
        alphas |= {form: SIGNAL_ALPHA / len(wandering) for (form,) in built.terms if form.name in wandering}
    if not alphas:
        return None
    design = build_design(plain.formula(), frame)
    order = timeline.in_order(frame.rows)
    rows = frame.rows[order]
    x = matrix(frame, design.regressors)[order]
    level = DriftingLevel(x, _modelled(frame.data, built)[rows], timeline.series[rows])
    weakness = {term: np.nan_to_num(level.p(design.term_of == terms.index(term))) / alphas[term] for term in alphas}
    weakest = max(weakness, key=lambda term: weakness[term])
    return weakest if weakness[weakest] > 1 else None


def _without_doubtful_variables(data: Dataset, built: Built, progress: Progress) -> Built:
    """Where the misses still carry over, the search's tests were too kind, and serial errors have the last word."""
    while built.terms:
        (fit,) = fit_models(data, [built.formula()], replace(built.target.spec, se="auto"), progress)
        if fit.spec.se != "serial":
            break
        p = np.nan_to_num([fit.term_test(fit.design.term_of == place).p for place in range(len(built.terms))])
        if p.max() <= LINE_ALPHA:
            break
        built = built.without_term(int(p.argmax()))
    return built


def _with_changing_season(
    data: Dataset, built: Built, offer: Sequence[_Candidate], timeline: Timeline, progress: Progress
) -> Built:
    """Lags of a whole cycle cost as many rows, so they are tried last, and count only if the first of them enters."""
    lags = _seasonal_lags(built, timeline)
    if not lags:
        return built
    candidates = [*offer, *(_Candidate(lag, SEASONAL_LAG_ALPHA) for lag in lags)]
    frame = build_frame(data, [_holding(built, candidates).formula()], built.origin.weights)
    found = _chosen(built, candidates, frame, progress)
    return found if lags[0] in found.time_terms else built


def _seasonal_lags(built: Built, timeline: Timeline) -> list[TimeTerm]:
    """The response a cycle before, for a season that changes, and the period before that, to give its change then."""
    cycle = timeline.spacing.season if timeline.spacing else None
    if not cycle or cycle <= 2 or {"lags", "season"} & set(built.origin.without):
        return []
    if not has_lag(timeline, built.rows, cycle + 1):
        return []
    return [TimeTerm("own_lag", built.column, periods=periods) for periods in (cycle, cycle + 1)]


def _season_columns(data: Dataset, seasons: Sequence[TimeTerm]) -> Floats:
    columns = [np.empty((data.row_count, 0))]
    for season in seasons:
        parts = Evaluator(data).column(season_node(season.column, season.part))
        columns.append((parts.values[:, None] == np.arange(1, len(parts.levels))).astype(np.float64))
    return np.hstack(columns)


def _in_rows(values: Floats, built: Built) -> Floats:
    """NaN in all other rows, which may be held out."""
    own = np.full(len(values), np.nan)
    own[built.rows] = values[built.rows]
    return own


def _modelled(data: Dataset, built: Built) -> Floats:
    """The response in every row of the data, roughly on the scale of the coefficients."""
    values = np.full(data.row_count, np.nan)
    values[built.rows] = built.target.values
    if built.is_logged:
        values = np.log(values)
    elif built.multiplies:
        values = np.log1p(values)
    return values


def _time_candidates(
    built: Built, timeline: Timeline, seasons: Sequence[TimeTerm], is_wandering: bool
) -> list[_Candidate]:
    without = built.origin.without
    candidates = []
    if "lags" not in without:
        candidates.append(_Candidate(TimeTerm("own_lag", built.column), LAST_VALUE_ALPHA))
        if has_lag(timeline, built.rows, 2):
            candidates.append(_Candidate(TimeTerm("own_lag", built.column, periods=2), TIME_ALPHA))
    if "trend" not in without:
        candidates.append(_Candidate(TimeTerm("trend", timeline.name), WANDERING_ALPHA if is_wandering else TIME_ALPHA))
    if "season" not in without:
        candidates += [_Candidate(season, TIME_ALPHA) for season in seasons]
    return candidates


def _variable_candidates(built: Built, suspect: Set[str]) -> list[_Candidate]:
    """The `suspect` variables wander, and so does the response. Their changes can be tested as usual."""
    count = len(built.predictors)
    has_lags = "lags" not in built.origin.without
    candidates = []
    for name, predictor in built.predictors.items():
        is_plain = not predictor.is_filled and predictor.lump_below is None
        if name in suspect:
            candidates.append(_Candidate(Form(name), WANDERING_ALPHA / count, is_signal=True))
            if has_lags and is_plain and not predictor.is_category:
                change = TimeTerm("change", name)
                candidates.append(_Candidate(change, EXTRA_ALPHA / count, is_signal=True))
        else:
            candidates.append(_Candidate(Form(name), SIGNAL_ALPHA / count, LINE_ALPHA, is_signal=True))
            if predictor.curve_df:
                candidates.append(_Candidate(Form(name, curved=True), EXTRA_ALPHA / count, is_signal=True))
        if has_lags and is_plain:
            alpha = WANDERING_ALPHA if name in suspect else EXTRA_ALPHA
            candidates.append(_Candidate(TimeTerm("lag", name), alpha / count))
    return candidates


def _holding(built: Built, candidates: Sequence[_Candidate]) -> Built:
    terms = [each.term for each in candidates]
    products = tuple((term,) for term in terms if isinstance(term, Form))
    return replace(built, terms=products, time_terms=tuple(term for term in terms if isinstance(term, TimeTerm)))


def _chosen(built: Built, candidates: Sequence[_Candidate], frame: Frame, progress: Progress) -> Built:
    """The search starts from the last value and the terms that are `built`, whose trend and season stay."""
    candidates = sorted(candidates, key=lambda each: isinstance(each.term, TimeTerm))  # the order of a formula's terms
    if not candidates:
        return built
    scorer = scorer_of(build_design(_holding(built, candidates).formula(), frame), built.target.spec, progress)
    terms = [each.term for each in candidates]
    first = {TimeTerm("own_lag", built.column), *built.time_terms, *(term[0] for term in built.terms)}
    start = {place for place, term in enumerate(terms) if term in first}
    forced = {terms.index(term) for term in built.time_terms if term.kind in ("trend", "season")}
    if "selection" in built.origin.without:
        forced |= {place for place, term in enumerate(terms) if isinstance(term, Form) and not term.curved}
    most_terms = max(int(min(scorer.n, built.target.telling_rows)) // MIN_ROWS_PER_TERM, len(start | forced))
    rules = Rules((frozenset[int](),) * len(terms), frozenset(forced), (), most_terms)
    inside = _stepwise(scorer, rules, np.array([each.alpha for each in candidates]), start | forced, progress)
    if any(candidates[place].is_signal for place in inside):
        alphas = np.array([each.alpha_after_signal or each.alpha for each in candidates])
        inside = _stepwise(scorer, rules, alphas, inside, progress)
    kept = [terms[place] for place in inside]
    curved = {term.name for term in kept if isinstance(term, Form) and term.curved}
    spare = {Form(name) for name in curved}
    return _holding(built, [candidates[place] for place in sorted(inside) if terms[place] not in spare])


def _stepwise(scorer: Scorer, rules: Rules, alphas: Floats, start: Set[int], progress: Progress) -> frozenset[int]:
    """Each term enters and leaves at its own level. One that repeats the others has no p-value, and leaves."""
    inside = frozenset(start)
    seen = set()
    while inside not in seen:
        progress.check()
        seen.add(inside)
        model = scorer.moves(rules, inside)
        if model.deviance <= scorer.perfect_deviance or not model.has_open_move:
            break
        moves = scorer.judge([model])
        p = np.where(moves.deviance_after <= scorer.perfect_deviance, 0.0, np.nan_to_num(moves.p, nan=1.0))
        weakness = p / alphas[moves.term]
        leaving = np.flatnonzero(moves.is_drop & (weakness > 1))
        has_room = model.rank + moves.df <= scorer.n - LEAST_RESIDUAL_DF
        entering = np.flatnonzero(~moves.is_drop & (weakness < 1) & has_room)
        if len(leaving):
            inside -= {int(moves.term[leaving[weakness[leaving].argmax()]])}
        elif len(entering):
            inside |= {int(moves.term[entering[weakness[entering].argmin()]])}
    return inside


def with_trend_and_season(data: Dataset, empty: Built, timeline: Timeline, progress: Progress) -> Built:
    """For rows that have times but are no series, such as sales that share a day. They can have no lags."""
    origin = empty.origin
    terms = [] if "trend" in origin.without else [TimeTerm("trend", timeline.name)]
    terms += [] if "season" in origin.without else seasons_of(timeline, empty.rows)
    candidates = [_Candidate(term, WANDERING_ALPHA) for term in terms]
    frame = build_frame(data, [_holding(empty, candidates).formula()], origin.weights)
    return _chosen(empty, candidates, frame, progress)
