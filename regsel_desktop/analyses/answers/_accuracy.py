"""How well a model predicts rows that it has not seen, with whatever chose it done anew without those rows."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from regsel_desktop.analyses.answers._forecasting import Forecasting, forecast_rates, shortest_own_lag, simple_forecasts
from regsel_desktop.analyses.answers._kind import built_on
from regsel_desktop.analyses.answers._origin import BuildOrigin, Origin, SearchOrigin
from regsel_desktop.analyses.answers._recipe import build
from regsel_desktop.analyses.answers._target import target_of
from regsel_desktop.analyses.answers._time_terms import reads_response
from regsel_desktop.analyses.shared.searches import read_candidates
from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.nodes import Node
from regsel_desktop.data.memo import MemoTopic
from regsel_desktop.data.timeline import Timeline, timeline_of
from regsel_desktop.design.formula import Formula, Term
from regsel_desktop.design.frame import build_frame
from regsel_desktop.design.grouping import Grouping
from regsel_desktop.design.matrix import build_design
from regsel_desktop.engine.chances import log_loss
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.families import SMALLEST_MEAN, Family
from regsel_desktop.engine.resampling.dependence import ranks
from regsel_desktop.engine.resampling.selector import Selector
from regsel_desktop.messages import Refusal
from regsel_desktop.models.candidates import chosen_terms
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import fit_models
from regsel_desktop.models.generalized import GeneralizedFit
from regsel_desktop.models.own_scale import own_scale
from regsel_desktop.models.prediction import predict
from regsel_desktop.models.responses import response_of
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.models.splits import cross_validation, dependence_among
from regsel_desktop.progress import ChildProgress, Progress

MAX_ROWS_FOR_TEN_FOLDS = 1000
MAX_ROWS_FOR_ALL_FOLDS = 50_000  # beyond this, one fifth of the rows is test enough
LEAST_FOLDS = 5
SEED = 1

# From the training rows, and the rows to be predicted, to a model.
Choose = Callable[[Dataset, Dataset, Progress], Formula]
Repeated = Literal["fit", "search", "build"]
# The lags of the response that replace those of Build. None leaves them to Build.
OwnLags = tuple[Term, ...] | None


@dataclass(frozen=True, eq=False)
class Accuracy:
    """Held-out predictions. Errors are on the scale of `response`, and weighted as the rows are.

    For a yes/no response, `actual` is 1 for the event, or a share of trials, and the predictions are chances.
    """

    response: Node  # the model's own, with a logarithm or a power undone
    rows: Ints  # those of the data that were scored
    actual: Floats
    predicted: Floats
    guessed: Floats  # the mean of the training rows, or in time the best simple forecast; allowing for any exposure
    weights: Floats
    unscored: int  # held-out rows without a prediction, as when their level is in no training row
    how: str  # such as "10-fold cross-validation"
    repeated: Repeated  # what was done anew in each fold
    is_of_chances: bool
    units: Ints  # rows of one unit, which is a group or a period, are no separate evidence
    known_until: Floats  # in time, the last period that each row's model was trained on; otherwise NaN
    count_family: Family | None = None  # whose deviance measures the errors of counts, as it does those of the fit
    guess: str = "its average"  # in words
    forecasting: Forecasting | None = None
    guessed_without_season: Floats | None = None  # in time, by the best simple forecast that knows no season

    def _mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.weights))

    def _relative_error(self, predictions: Floats) -> float:
        if not (self.actual > 0).all() and not (self.actual < 0).all():
            return np.nan
        return self._mean(abs((self.actual - predictions) / self.actual))

    @property
    def mae(self) -> float:
        return self._mean(abs(self.actual - self.predicted))

    @property
    def mape(self) -> float:
        """A fraction. NaN if the response is ever zero, or changes sign."""
        return self._relative_error(self.predicted)

    @property
    def guess_mae(self) -> float:
        return self._mean(abs(self.actual - self.guessed))

    @property
    def guess_mape(self) -> float:
        return self._relative_error(self.guessed)

    @property
    def loss(self) -> float:
        """By which two models are compared: the log loss of chances, and otherwise the typical miss."""
        if not self.is_of_chances:
            return self.mae
        # A chance that has been rounded to 0 or 1 would make one miss infinite.
        return log_loss(self.actual, np.clip(self.predicted, SMALLEST_MEAN, 1 - SMALLEST_MEAN), self.weights)

    @property
    def guess_loss(self) -> float:
        return replace(self, predicted=self.guessed).loss

    def errors(self, predictions: Floats) -> Floats:
        """Each row's squared miss, or for chances and counts its deviance."""
        if self.count_family:
            return self.count_family.unit_deviance(self.actual, predictions)
        if self.is_of_chances:
            return Family("binomial").unit_deviance(self.actual, predictions)
        return (self.actual - predictions) ** 2

    @property
    def r2(self) -> float:
        """The share of the errors of guessing that the model removes. Below zero is worse than the mean."""
        return 1 - float(ratio(self._mean(self.errors(self.predicted)), self._mean(self.errors(self.guessed))))


@dataclass(frozen=True, eq=False)
class _Outcomes:
    """A value for every row of the data. It may be NaN in those that no model can use."""

    response: Node
    actual: Floats
    weights: Floats
    exposure: Floats  # what a count is in proportion to, by its offset; otherwise 1


_OF_MODELS = MemoTopic[tuple[str, ModelSpec], Accuracy]()
_IN_KNOWN_GROUPS = MemoTopic[tuple[str, ModelSpec], Accuracy]()
_OF_PROCEDURES = MemoTopic[tuple[Origin, str, OwnLags], Accuracy]()


def held_out_accuracy(fit: Fit, origin: Origin | None, progress: Progress) -> Accuracy:
    """Of a model on its own rows, which refuses if none can be scored. It is for new groups, or for the future."""
    outcomes = _outcomes(fit)
    accuracy = _cautious_accuracy(fit, origin, outcomes, progress)
    if timeline := timeline_of(fit.design.frame.data):  # a simple forecast can be 0, which has no deviance
        return _against_simple_forecasts(accuracy, fit, outcomes, timeline)
    if isinstance(fit, GeneralizedFit) and not fit.family.is_binomial:
        return replace(accuracy, count_family=fit.family)
    return accuracy


def known_groups_accuracy(fit: Fit, progress: Progress) -> Accuracy:
    """Of the model's own terms, on held-out rows of groups that it has other rows of."""
    frame = fit.design.frame
    formula = fit.design.formula
    spec = fit.spec.with_classical_errors()
    validate = partial(_cross_validate, frame.data, spec, _outcomes(fit), None, progress)
    return frame.data.remember(
        _IN_KNOWN_GROUPS, (str(formula), spec), lambda: validate(frame.rows, lambda *_: formula, "fit")
    )


def _against_simple_forecasts(accuracy: Accuracy, fit: Fit, outcomes: _Outcomes, timeline: Timeline) -> Accuracy:
    """With the one that did best as its guess. The last outcome of a yes/no response is no chance."""
    data = fit.design.frame.data
    lag = shortest_own_lag(fit.design.formula)
    periods = timeline.periods[accuracy.rows]
    ahead = int((periods - accuracy.known_until).max())
    period = timeline.period_name if timeline.spacing else "period"
    forecasting = Forecasting(period, len(np.unique(periods)), min(ahead, lag or ahead), lag is not None)
    accuracy = replace(accuracy, forecasting=forecasting)
    if accuracy.is_of_chances:
        return accuracy
    sizes = outcomes.weights * outcomes.exposure
    rows = np.flatnonzero(data.available & timeline.is_placed & np.isfinite(outcomes.actual) & (sizes > 0))
    totals = (outcomes.weights * outcomes.actual)[rows]
    places = np.searchsorted(rows, accuracy.rows)
    known_until = np.full(len(rows), np.nan)
    known_until[places] = accuracy.known_until
    rivals = [replace(accuracy, guess="guessing the average so far")]
    seasonal: list[Accuracy] = []
    for words, forecast in simple_forecasts(timeline, rows, data.groups, lag).items():
        rates = forecast_rates(forecast, totals, sizes[rows], known_until)[places]
        rival = replace(accuracy, guessed=rates * outcomes.exposure[accuracy.rows], guess=words)
        if forecast.rule == "season":
            seasonal.append(rival)
        else:
            rivals.append(rival)
    plain = min(rivals, key=lambda rival: rival.guess_mae)
    best = min([plain, *seasonal], key=lambda rival: rival.guess_mae)
    return replace(best, guessed_without_season=plain.guessed)


def _cautious_accuracy(fit: Fit, origin: Origin | None, outcomes: _Outcomes, progress: Progress) -> Accuracy:
    """Of the model, or of the search that chose it.

    The model that a search chose has already seen every row, so its own folds flatter it. But the user may have
    edited it for the worse since. So the answer is the worse of the two: the model's, and the search's.
    """
    formula = fit.design.formula
    data = fit.design.frame.data
    spec = fit.spec.with_classical_errors()
    response = outcomes.response
    validate = partial(_cross_validate, data, spec, outcomes, fit.design.frame.grouping, progress)
    rows = fit.design.frame.rows
    own = data.remember(_OF_MODELS, (str(formula), spec), lambda: validate(rows, lambda *_: formula, "fit"))
    if origin is None or not formula.terms:
        return own
    try:
        if isinstance(origin, SearchOrigin):
            lags = None
            repeat = partial(validate, rows, partial(_search, origin), "search")
        elif _is_comparable(fit, response, origin):
            lags = _edited_lags(fit, origin, progress)
            repeat = partial(validate, target_of(data, origin).rows, partial(_build, origin, lags), "build")
        else:
            return own
        chosen = data.remember(_OF_PROCEDURES, (origin, str(response), lags), repeat)
    except Refusal:
        return own
    return chosen if chosen.loss >= own.loss else replace(own, repeated=chosen.repeated)


def _is_comparable(fit: Fit, response: Node, origin: BuildOrigin) -> bool:
    """Whether Build predicts the same thing as this model."""
    if str(response) != str(origin.response):
        return False
    return fit.spec.is_gaussian or list(map(str, fit.design.formula.offsets)) == list(map(str, origin.offsets))


def _edited_lags(fit: Fit, origin: BuildOrigin, progress: Progress) -> OwnLags:
    """The model's own, if Build's would forecast further ahead or less far, and so be no match for it."""
    formula = fit.design.formula
    data = fit.design.frame.data
    if not data.time or shortest_own_lag(formula) == shortest_own_lag(built_on(data, origin, progress).formula()):
        return None
    return tuple(term for term in formula.terms if reads_response(term, formula))


def _outcomes(fit: Fit) -> _Outcomes:
    """Also in the rows that the model loses to a blank, since a search that is repeated may not lose them."""
    frame = fit.design.frame
    data = frame.data
    formula = fit.design.formula
    ones = np.ones(data.row_count)
    if fit.spec.is_gaussian:
        response = own_scale(formula.response, frame).argument
        weights = data.columns[fit.spec.weights].values if fit.spec.weights else ones
        return _Outcomes(response, Evaluator(data).column(response).values, weights, ones)
    bare = formula.with_terms([])
    design = build_design(bare, build_frame(data, [bare], fit.spec.weights))
    given = response_of(design, fit.spec)

    def in_every_row(values: Floats) -> Floats:
        spread = np.full(data.row_count, np.nan)
        spread[design.frame.rows] = values
        return spread

    exposure = ones if given.family.is_binomial else in_every_row(np.exp(given.offset))
    return _Outcomes(formula.response, in_every_row(given.y), in_every_row(given.weights), exposure)


def is_validated(data: Dataset, origin: BuildOrigin) -> bool:
    """Whether the slow part of Build has been done for these data."""
    return data.memo.has(_OF_PROCEDURES, (origin, str(origin.response), None))


def fold_count(n: int) -> int:
    """How many times a model is chosen again."""
    if n > MAX_ROWS_FOR_ALL_FOLDS:
        return 1
    return min(10, n) if n <= MAX_ROWS_FOR_TEN_FOLDS else LEAST_FOLDS


def _build(origin: BuildOrigin, lags: OwnLags, training: Dataset, testing: Dataset, progress: Progress) -> Formula:
    formula = build(training, origin, progress).covering(training, testing).formula()
    if lags is None:
        return formula
    others = [term for term in formula.terms if not reads_response(term, formula)]
    return formula.with_terms([*others, *lags])


def _search(origin: SearchOrigin, training: Dataset, testing: Dataset, progress: Progress) -> Formula:
    """Stepwise stands in for an exact search that could take long."""
    candidates = read_candidates(training, origin, progress)
    if origin.method == "subsets" and not candidates.can_search_all:
        selector = Selector.of(candidates.rules, "both", origin.by if origin.by in ("aicc", "bic") else "aic")
    else:
        selector = Selector.of(candidates.rules, origin.method, origin.by, origin.enter, origin.leave)
    among = candidates.design.formula
    return among.with_terms(among.terms[term] for term in chosen_terms(candidates, selector, progress))


def _cross_validate(
    data: Dataset,
    spec: ModelSpec,
    outcomes: _Outcomes,
    grouping: Grouping | None,
    progress: Progress,
    rows: Ints,
    choose: Choose,
    repeated: Repeated,
) -> Accuracy:
    actual = outcomes.actual[rows]
    weights = outcomes.weights[rows]
    exposure = outcomes.exposure[rows]
    is_of_chances = spec.family == "binomial"
    is_once = fold_count(len(rows)) == 1
    count = LEAST_FOLDS if is_once or data.time else fold_count(len(rows))
    split = cross_validation(data, rows, grouping, count, seed=SEED, events=actual if is_of_chances else None)
    folds = list(split.folds.each)
    how = split.how
    if is_once and split.is_random:
        folds = folds[:1]
        how = f"a random fifth of the {'groups' if grouping else 'rows'}"
    timeline = timeline_of(data)
    predicted = np.full(len(rows), np.nan)
    guessed = np.full(len(rows), np.nan)
    known_until = np.full(len(rows), np.nan)
    for done, fold in enumerate(folds):
        progress.check()
        progress.report("Testing on held-out rows", done / len(folds))
        is_held = split.folds.held_out(fold)
        is_trained = split.folds.training(fold)
        if not is_trained.any():
            continue
        rate = (weights[is_trained] @ actual[is_trained]) / (weights[is_trained] @ exposure[is_trained])
        guessed[is_held] = rate * exposure[is_held]
        unseen = rows[~is_trained]
        if timeline:
            last = timeline.periods[rows[is_trained]].max()
            known_until[is_held] = last
            unseen = np.flatnonzero((timeline.periods > last) & np.isfinite(outcomes.actual))
        with suppress(Refusal):
            predicted[is_held] = _predict_held_out(data, spec, unseen, rows[is_held], choose, ChildProgress(progress))
    scored = np.isfinite(predicted)
    if not scored.any():
        raise Refusal("No held-out row can be predicted: the rows are too few for this model.")
    dependence = dependence_among(data, rows, grouping)
    units = dependence.units if dependence.periods is None else dependence.periods
    return Accuracy(
        response=outcomes.response,
        rows=rows[scored],
        actual=actual[scored],
        predicted=predicted[scored],
        guessed=guessed[scored],
        weights=weights[scored],
        unscored=int(np.count_nonzero(np.isfinite(guessed) & ~scored)),
        how=how,
        repeated=repeated,
        is_of_chances=is_of_chances,
        units=ranks(units[scored]),
        known_until=known_until[scored],
    )


def _predict_held_out(
    data: Dataset, spec: ModelSpec, unseen: Ints, rows: Ints, choose: Choose, progress: Progress
) -> Floats:
    """For some of the `unseen` rows. Nothing is learnt from those: no knot, mean or level either."""
    excluded = np.zeros(data.row_count, np.bool_) if data.excluded is None else data.excluded.copy()
    excluded[unseen] = True
    training = replace(data, excluded=excluded, digest="")
    (fit,) = fit_models(training, [choose(training, data.take(rows), progress)], spec, progress)
    predictions = predict(fit, fit.design.frame.data.take(rows), level=0.95)  # the frame's table has the lags
    return predictions.own.mean
