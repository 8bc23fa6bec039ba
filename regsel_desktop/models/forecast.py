"""Predictions in time order, where a lag of the response takes the forecast before it.

An error in one forecast passes into the later ones. How far is found by nudging each in turn, and the intervals carry
the noise of every period and the uncertainty of the coefficients along those same paths.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Call, Name, Node
from regsel_desktop.data.future import At, Future, Guesses, Scope
from regsel_desktop.data.solving import Unknown, unknown_in
from regsel_desktop.data.timeline import NO_ROW
from regsel_desktop.design.forms import lags_response
from regsel_desktop.messages import Refusal
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.forecast_noise import Noise, noise_of
from regsel_desktop.models.forecast_total import Total, total_of
from regsel_desktop.models.inference import Estimates
from regsel_desktop.models.mixed.fit import MixedFit
from regsel_desktop.models.own_scale import LOG_BASES, own_scale
from regsel_desktop.models.prediction import (
    Limits,
    Predictions,
    model_rows,
    own_weights,
    predict,
    predictors_of,
    typical_weight,
)

MAX_NUDGES = 5_000_000  # rows to forecast, times the periods in the longest run of them
MAX_TOTALLED = 1000  # periods
NUDGE = 1e-3  # of the residual standard deviation


@dataclass(frozen=True, eq=False)
class Forecast:
    """Where the response is a change, the predictions are of the column that changes, or of its logarithm."""

    rows: Dataset  # the new rows with their lags, which may be forecasts
    predictions: Predictions
    fitted: Floats  # of the rows used, on the predictions' own scale
    has_feedback: bool  # earlier forecasts stand in for a lag of the response
    is_cut_short: bool  # there is such a lag, and nothing can stand in for it
    is_summed: bool  # changes were added up
    correlation: float = 0.0  # of neighbouring periods' noise, for which the intervals allow
    total: Total | None = None  # where the rows are an unbroken run of one series


def forecast(fit: Fit, future: Future, level: float) -> Forecast:
    """Of the future's new rows. For yes/no and counts no forecast stands in for an outcome, so such a lag is blank."""
    frame = fit.design.frame
    response = fit.design.formula.response
    unknown = unknown_in(response, _scope(fit), future)
    if unknown and not _is_lagged(fit, unknown):
        unknown = None
    new = At.of(future.new_rows)
    is_lagged = lags_response(fit.design.formula, frame.data)
    if not fit.spec.is_gaussian:
        rows = future.table(_columns(fit), new)
        return Forecast(
            rows, predict(fit, rows, level), fit.fitted, has_feedback=False, is_cut_short=is_lagged, is_summed=False
        )

    shown = _level_of(response) if unknown else response
    run = _Run.of(fit, future, unknown)
    future, heights = run.walk(shown)
    noise = noise_of(fit)
    errors = run.errors(future, heights)
    slots = run.slots[new.rows]
    mean, single = (each.take(slots) for each in run.estimates(errors, heights, noise))
    rows = future.table(_columns(fit), new)
    plain = predict(fit, rows, level)
    scale = own_scale(shown, frame)
    values = np.where(np.isnan(plain.limits.mean) | (new.rows == NO_ROW), np.nan, mean.estimate)
    mean = replace(mean, estimate=values)
    limits = Limits(values, *mean.interval(level), *replace(single, estimate=values).interval(level))
    fitted = scale.undo(fit.fitted)
    if unknown and shown is not response:
        fitted = _fitted_levels(fit, future, unknown, scale.argument)
    predictions = replace(plain, limits=limits, linear=mean, scale=scale)
    total = None
    if shown is response and np.isfinite(values).all() and _is_one_stretch(fit, future):
        total = total_of(single, run.covariance(errors, noise, slots), scale, level)
    return Forecast(
        rows,
        predictions,
        fitted,
        has_feedback=unknown is not None,
        is_cut_short=is_lagged and unknown is None,
        is_summed=shown is not response,
        correlation=noise.correlation,
        total=total,
    )


def _is_one_stretch(fit: Fit, future: Future) -> bool:
    """Several series share shocks that the model knows nothing of, so their total would look too sure."""
    if fit.design.frame.data.groups or fit.spec.is_mixed or not 2 <= len(future.new_rows) <= MAX_TOTALLED:
        return False
    return bool((np.diff(np.sort(future.timeline.ages[future.new_rows])) == 1).all())


def _scope(fit: Fit) -> Scope:
    return Scope(fit.design.frame.data.lineage.current, fit.design.frame.memory)


def _columns(fit: Fit) -> list[str]:
    """All that a row needs to be predicted."""
    frame = fit.design.frame
    grouping = fit.design.formula.grouping
    names = [*predictors_of(fit), *frame.data.structure_columns, *(grouping.columns if grouping else ())]
    if frame.weights_name:
        names.append(frame.weights_name)
    return list(dict.fromkeys(names))


def places_read(fit: Fit) -> set[int]:
    """The origins that the model reads, in a row's own period or in earlier ones."""
    lineage = fit.design.frame.data.lineage
    names = (name for node in fit.design.formula.variables for name in node.inputs())
    return lineage.behind(lineage.places_of(names).values())


def _is_lagged(fit: Fit, unknown: Unknown) -> bool:
    lineage = fit.design.frame.data.lineage
    return unknown.place in lineage.behind(place for place in places_read(fit) if lineage.origins[place].lag)


def _level_of(response: Node) -> Node:
    """For a change, such as `diff(y)` or `diff(log(y))`, what it is a change of: y, or `log(y)`."""
    names = set(response.present_names())
    if not any(response.lags()) or len(names) != 1:
        return response
    column = Name(names.pop())
    return Call("log", ((None, column),)) if _has_logarithm_of(response, column) else column


def _has_logarithm_of(node: Node, column: Name) -> bool:
    if isinstance(node, Call) and node.function in LOG_BASES and node.children[0] == column:
        return True
    return any(_has_logarithm_of(child, column) for child in node.children)


def _fitted_levels(fit: Fit, future: Future, unknown: Unknown, level: Node) -> Floats:
    """Each fitted change, added to the level that really came before it."""
    rows = fit.design.frame.rows
    slots = np.full(len(future.timeline.series), -1)
    slots[rows] = np.arange(len(rows))
    values = unknown.solved(future, At.of(rows), fit.fitted)
    fitted = replace(future, guesses=Guesses(unknown.place, slots, values[:, None]))
    return fitted.value(level, _scope(fit), At.of(rows)).values


@dataclass(frozen=True, eq=False)
class _Linear:
    """The linear predictor of some rows."""

    values: Floats
    columns: Floats  # what it changes by with each estimable coefficient
    level_variances: Floats  # of each row's group's level


def _linear(fit: Fit, table: Dataset) -> _Linear:
    rows = model_rows(fit.design, table)
    x = np.full((table.row_count, fit.rank), np.nan)
    for places, block in rows.blocks():
        x[places] = np.where(fit.can_estimate(block)[:, None], block[:, fit.estimable_index], np.nan)
    values = x @ fit.estimates + rows.offset()
    if not isinstance(fit, MixedFit):
        return _Linear(values, x, np.zeros(len(values)))
    codes = fit.groups.codes_in(fit.design.frame.data, table)
    return _Linear(values + fit.levels_of(codes), x - fit.pulls_of(codes), fit.level_variances_of(codes))


@dataclass(frozen=True, eq=False)
class _Errors:
    """How the noise and the coefficients' errors reach each row of a run."""

    effects: Floats  # of the noise at each step of its chain
    carried: Floats  # of the coefficients, through the earlier forecasts too, in the coordinates of `Fit.rotate`
    weights: Floats
    level_variances: Floats


@dataclass(frozen=True, eq=False)
class _Run:
    """The rows to forecast, in chains along which errors pass. Without feedback each row is a chain of its own."""

    fit: Fit
    future: Future
    unknown: Unknown | None
    rows: Ints  # by chain, and then by time
    steps: Ints  # of each along its chain

    @classmethod
    def of(cls, fit: Fit, future: Future, unknown: Unknown | None) -> "_Run":
        timeline = future.timeline
        is_wanted = np.isin(timeline.ordered, future.new_rows)
        if unknown is None:
            rows = timeline.ordered[is_wanted]
            return cls(fit, future, None, rows, np.zeros_like(rows))
        rows = timeline.ordered[is_wanted | np.isnan(future.columns[unknown.place].values[timeline.ordered])]
        series = timeline.series[rows]
        steps = np.arange(len(rows)) - np.searchsorted(series, series)
        if len(rows) * (steps.max() + 1) > MAX_NUDGES:
            raise Refusal(
                f"There are {len(rows):,} rows to forecast, up to {steps.max() + 1:,} in one series. That is too many "
                "for a model with a lag of the response. Forecast fewer periods or fewer groups."
            )
        return cls(fit, future, unknown, rows, steps)

    @cached_property
    def length(self) -> int:
        return int(self.steps.max()) + 1

    @cached_property
    def slots(self) -> Ints:
        """For every row of the future, its place among `rows`, or -1."""
        slots = np.full(len(self.future.timeline.series), -1)
        slots[self.rows] = np.arange(len(self.rows))
        return slots

    @cached_property
    def nudge(self) -> float:
        return 1.0 if self.fit.is_perfect else NUDGE * float(np.sqrt(self.fit.dispersion / typical_weight(self.fit)))

    def walk(self, shown: Node) -> tuple[Future, Floats]:
        """The future with the forecasts in it, and each row's height on each path. Path j + 1 is nudged at step j."""
        fit = self.fit
        future = self.future
        heights = np.empty((len(self.rows), self.length + 1))
        guessed = np.full_like(heights, np.nan)
        if self.unknown:
            future = replace(future, guesses=Guesses(self.unknown.place, self.slots, guessed))
        for step in range(self.length):
            fit.progress.check()
            own = np.flatnonzero(self.steps == step)
            paths = np.arange(step + 2)  # the later ones have not yet parted from the first
            at = At(np.repeat(self.rows[own], len(paths)), np.tile(paths, len(own)))
            values = _linear(fit, future.table(_columns(fit), at)).values + self.nudge * (at.paths == step + 1)
            if self.unknown:
                solved = self.unknown.solved(future, at, values)
                known = future.columns[self.unknown.place].values[at.rows]  # a change may be blank and its level not
                _put(guessed, own, np.where(np.isnan(solved), known, solved))
            if shown is not fit.design.formula.response:
                values = future.value(shown, _scope(fit), at).values
            _put(heights, own, values)
        return future, heights

    def errors(self, future: Future, heights: Floats) -> _Errors:
        fit = self.fit
        table = future.table(_columns(fit), At.of(self.rows))
        linear = _linear(fit, table)
        rotated = np.nan_to_num(linear.columns) @ fit.solution.inverse_factor
        weights = np.nan_to_num(own_weights(fit, table), nan=typical_weight(fit))
        effects = np.nan_to_num((heights[:, 1:] - heights[:, :1]) / self.nudge)
        carried = np.zeros_like(rotated)
        for step in range(self.length):
            reached, source = self._reached_from(step)
            carried[reached] += effects[reached, step, None] * rotated[source]
        return _Errors(effects, carried, weights, linear.level_variances)

    def _reached_from(self, step: int) -> tuple[Ints, Ints]:
        """The rows at this step or later, and for each the row of its chain that is at this step."""
        reached = np.flatnonzero(self.steps >= step)
        return reached, reached - self.steps[reached] + step

    def covariance(self, errors: _Errors, noise: Noise, slots: Ints) -> Floats:
        """Of the single values of some rows of one series. Misses that alternate are not trusted to cancel."""
        ages = self.future.timeline.ages[self.rows]
        correlations = max(noise.correlation, 0.0) ** abs(ages[:, None] - ages)
        effects = errors.effects if self.unknown else np.eye(len(self.rows))
        loadings = effects[slots] / np.sqrt(errors.weights)
        carried = errors.carried[slots]
        return carried @ noise.covariance @ carried.T + noise.variance * loadings @ correlations @ loadings.T

    def estimates(self, errors: _Errors, heights: Floats, noise: Noise) -> tuple[Estimates, Estimates]:
        """Of each row's expected value, and of its single value."""
        fit = self.fit
        links = np.zeros(len(self.rows))  # the correlation of each row's noise with that of the step before
        later = np.flatnonzero(self.steps)
        ages = self.future.timeline.ages[self.rows]
        links[later] = noise.correlation ** (ages[later] - ages[later - 1])

        passed_on = np.zeros(len(self.rows))
        noise_variance = np.zeros(len(self.rows))
        for step in reversed(range(self.length)):
            reached, source = self._reached_from(step)
            total = passed_on[reached] + errors.effects[reached, step] / np.sqrt(errors.weights[source])
            noise_variance[reached] += noise.variance * total**2 * (1 - links[source] ** 2)
            passed_on[reached] = total * links[source]

        carried = errors.carried
        variance = np.maximum(fit.standard_errors(carried) ** 2, np.vecdot(carried @ noise.covariance, carried))
        variance += noise.level_factor * errors.level_variances * errors.effects.sum(axis=1) ** 2
        mean = Estimates(heights[:, 0], np.sqrt(variance), min(fit.df_inference, noise.df))
        df = noise.df if fit.spec.is_mixed else mean.df
        return mean, Estimates(heights[:, 0], np.sqrt(variance + noise_variance), df)


def _put(table: Floats, rows: Ints, values: Floats) -> None:
    """Fill these rows with their values on the first few paths. The other paths are as the first."""
    by_path = values.reshape(len(rows), -1)
    table[rows] = by_path[:, :1]
    table[rows, : by_path.shape[1]] = by_path
