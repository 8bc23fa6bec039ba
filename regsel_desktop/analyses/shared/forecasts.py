"""Which predictions are forecasts, what to say about them, and their chart."""

import re
from dataclasses import dataclass, replace

import numpy as np

from regsel_desktop.actions import UseModel
from regsel_desktop.analyses.shared.new_rows import OPEN_NEW_ROWS, RowsToPredict
from regsel_desktop.analyses.shared.time_plots import series_line, time_axis
from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.data.expressions.nodes import Call
from regsel_desktop.data.future import Future, future_of
from regsel_desktop.data.timeline import NO_ROW, Timeline, timeline_of
from regsel_desktop.design.formula import Term
from regsel_desktop.design.frame import parts_of
from regsel_desktop.design.labels import variable_label
from regsel_desktop.messages import Notice, Refusal, Remedy, listed
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import fit_models
from regsel_desktop.models.forecast import Forecast, forecast, places_read
from regsel_desktop.models.forecast_total import Total
from regsel_desktop.models.prediction import Limits, predictors_of
from regsel_desktop.results.amounts import amount
from regsel_desktop.results.figures import Axis, Band, Figure, Layer, Points, numbers, segments
from regsel_desktop.results.formatting import percent
from regsel_desktop.units import Unit

TOTAL = "forecast-total"
FITTED = "Fitted"
LAG_ALPHA = 0.05
MAX_CHARTS = 12
MAX_MARKED = 40  # forecasts that get a dot each
LEAST_HISTORY = 48  # periods that a chart shows, if there are so many
HISTORY_PER_FORECAST = 4
WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# fmt: off
LEVEL_WORDS = frozenset({
    "price", "rate", "per", "average", "avg", "mean", "median", "index", "balance", "stock", "inventory", "level",
    "headcount", "population", "score", "temperature",
})
FLOW_WORDS = frozenset({
    "sale", "revenue", "turnover", "taking", "income", "profit", "earning", "receipt", "cost", "spend", "spending",
    "expense", "expenditure", "payment", "payroll", "purchase", "order", "booking", "claim", "donation", "total",
})
# fmt: on


@dataclass(frozen=True, eq=False)
class InTime:
    """Some rows to predict, with their forecast."""

    future: Future
    forecast: Forecast
    level: float

    @property
    def order(self) -> Ints:
        """Of the rows, by series and time. Those without a time come last."""
        rows = self.future.new_rows
        order = self.future.timeline.in_order(rows)
        return order[np.argsort(rows[order] == NO_ROW, kind="stable")]


def has_lags(fit: Fit) -> bool:
    origins = fit.design.frame.data.lineage.origins
    return any(origins[place].lag for place in places_read(fit))


def in_time(fit: Fit, rows: RowsToPredict, level: float) -> InTime | None:
    """None where the rows do not carry on a series, and the model can predict each of them alone."""
    data = fit.design.frame.data
    timeline = timeline_of(data)
    if timeline is None or rows.are_known or rows.are_ranked or len(timeline.repeats):
        return None
    future = future_of(data, rows.data)
    is_placed = future.new_rows != NO_ROW
    if not has_lags(fit) and (len(future.timeline.repeats) or not is_placed.all()):
        return None
    if not is_placed.any():
        message = f"The model has lags, so the rows to predict need their {listed(data.structure_columns)}."
        raise Refusal(message, remedy=OPEN_NEW_ROWS if rows.kind == "new" else None)
    if len(future.timeline.repeats):
        twice = future.timeline.text(future.timeline.repeats[0])
        raise Refusal(
            f"Two of the new rows fall in the {timeline.period_name} of {twice}, and a model with lags forecasts one "
            "row for each. Give one scenario at a time.",
            remedy=OPEN_NEW_ROWS,
        )
    found = InTime(future, forecast(fit, future, level), level)
    if rows.kind == "next" and np.isnan(found.forecast.predictions.limits.mean).all() and _lacking(fit, future):
        raise Refusal(_how_to_give(fit, future), remedy=OPEN_NEW_ROWS)
    return found


def trending_inputs(fit: Fit) -> set[str]:
    """Those that are made from the time or from the response, and so are expected to leave the data's range."""
    data = fit.design.frame.data
    lineage = data.lineage
    moving = lineage.behind(lineage.places_of([str(data.time), *fit.design.formula.response.names()]).values())
    return {name for name in predictors_of(fit) if lineage.behind([lineage.current[name]]) & moving}


def _lacking(fit: Fit, future: Future) -> list[str]:
    """The imported columns, but the response's, that the model reads and some new row lacks."""
    lineage = future.lineage
    own = lineage.essence_of(fit.design.formula.response.names())
    imported = [place for place in sorted(places_read(fit) - own) if lineage.origins[place].imported == {place}]
    is_lacking = {place: np.isnan(future.columns[place].values[future.new_rows]).any() for place in imported}
    return [lineage.origins[place].name for place in imported if is_lacking[place]]


def _how_to_give(fit: Fit, future: Future) -> str:
    response = listed(dict.fromkeys(fit.design.formula.response.names()))
    return (
        f"The model needs future values of {listed(_lacking(fit, future))}. Give them with their "
        f"{future.timeline.name} in another sheet or file, or add those rows to the data with {response} left blank. "
        "Or use a model without them."
    )


def forecast_notices(fit: Fit, rows: RowsToPredict, found: InTime) -> list[Notice]:
    result = found.forecast
    period = found.future.timeline.period_name
    name = variable_label(result.predictions.scale.argument)
    is_incomplete = result.predictions.incomplete.any()
    notices = _total_notices(fit, found, name)
    if rows.kind == "next" and is_incomplete and _lacking(fit, found.future):
        notices.append(Notice("future-values", "warning", _how_to_give(fit, found.future), OPEN_NEW_ROWS))
    if result.is_cut_short and is_incomplete:
        reason = "a chance or an expected count is no outcome"
        if fit.spec.is_gaussian:
            reason = "its response cannot be worked back to one column"
        message = (
            f"This model forecasts only as far as the lag of its response is known, since {reason}. To look further, "
            "use a longer lag or none."
        )
        notices.append(Notice("outcome-unknown", "warning", message))
    if result.is_summed:
        message = f"The model is of changes, which are added up here to give {name} itself."
        notices.append(Notice("changes-summed", "info", message))
    elif result.has_feedback:
        message = f"Where an earlier {name} is not yet known, its forecast is used, and the range widens for that."
        notices.append(Notice("forecast-feedback", "info", message))
    if result.correlation and not (result.has_feedback or result.is_cut_short) and (remedy := _helpful_lag(fit)):
        message = f"One {period}'s {name} says something about the next, so a lag would sharpen the first forecasts."
        notices.append(Notice("autocorrelated-forecast", "info", message, remedy))
    return notices


def _total_notices(fit: Fit, found: InTime, name: str) -> list[Notice]:
    total = found.forecast.total
    if total is None:
        return []
    timeline = found.future.timeline
    rows = found.future.new_rows[found.order]
    unit = found.forecast.predictions.scale.unit(fit.design.frame.data)
    digits = _digits(total)
    average = amount(total.middle / len(rows), unit, digits)
    if _adds_up(name, _actual(fit, found.forecast)[fit.design.frame.rows], unit):
        finding = f"{average} a {timeline.period_name}, or {amount(total.middle, unit, digits)} in all"
        ends = (total.low, total.high)
    else:
        finding = average
        ends = (total.low / len(rows), total.high / len(rows))
    low, high = (amount(end, unit, digits) for end in ends)
    span = f"{_period_text(timeline, rows[0])} to {_period_text(timeline, rows[-1])}"
    message = f"From {span}, {name} should average {finding} ({percent(found.level)} range: {low} to {high})."
    return [Notice(TOTAL, "info", message)]


def _adds_up(name: str, actual: Floats, unit: Unit) -> bool:
    """Takings and counts have a total. A price, a stock or a temperature has only an average."""
    words = {word.casefold().removesuffix("s") for word in WORD.findall(name)}
    if words & LEVEL_WORDS or "/" in name:
        return False
    if unit.kind == "currency":  # money under any other name, such as Gold, may well be a price
        return bool(words & FLOW_WORDS)
    return unit.kind != "percent" and bool((actual >= 0).all() and (actual % 1 == 0).all())


def _period_text(timeline: Timeline, row: int) -> str:
    time = timeline.column.values[row]
    if timeline.column.kind != "date":
        return f"{timeline.name} {timeline.column.text(time)}"
    if timeline.period_name == "month":
        return f"{np.datetime64(int(time), 'D').item():%b %Y}"
    return str(timeline.column.text(time))


def _digits(total: Total) -> int:
    """Enough to tell the ends of a narrow range apart."""
    narrowness = abs(total.middle) / max(total.high - total.low, 1e-12)
    return 3 + int(np.log10(np.clip(narrowness / 5, 1, 1e6)))


def _helpful_lag(fit: Fit) -> Remedy | None:
    """Misses can be correlated where the response's last value is of no use, so this tries it."""
    formula = fit.design.formula
    lag = Call("lag", ((None, formula.response),))
    larger = formula.with_terms([*formula.terms, Term((lag,))])
    try:
        (trial,) = fit_models(fit.design.frame.data, [larger], fit.spec.with_classical_errors(), fit.progress)
    except Refusal:
        return None
    test = trial.term_test(trial.design.term_of == larger.terms.index(Term((lag,))))
    return Remedy(f"Add {lag}", UseModel(str(larger))) if test.p < LAG_ALPHA else None


def forecast_charts(fit: Fit, found: InTime, limits: Limits, level: float, y: Axis) -> tuple[Figure, ...]:
    """One for each of the first series that have a forecast. The first is named `predictions`."""
    timeline = found.future.timeline
    rows = found.future.new_rows
    known = found.order[np.isfinite(limits.mean[found.order])]
    series = np.unique(timeline.series[rows[known]])
    actual = _actual(fit, found.forecast)
    groups = fit.design.frame.data.groups
    figures = []
    for count, code in enumerate(series[:MAX_CHARTS], 1):
        own = known[timeline.series[rows[known]] == code]
        title = f"Forecast, with its {percent(level)} range"
        if groups:
            column = found.forecast.rows.columns[groups]
            title = f"{groups} {column.text(column.values[own[0]])}: forecast, with its {percent(level)} range"
        if len(series) > MAX_CHARTS:
            title += f" ({count} of {len(series):,})"
        layers = (*_history(fit, found, actual, rows[own]), *_ahead(found, limits, own))
        name = "predictions" if count == 1 else f"predictions:{count}"
        figures.append(Figure(name, title, time_axis(timeline), y, layers))
    return tuple(figures)


def _actual(fit: Fit, result: Forecast) -> Floats:
    """In every row of the data. A yes/no response has none that could be drawn as a line."""
    frame = fit.design.frame
    response = frame.variables[str(fit.design.formula.response)]
    if fit.spec.is_gaussian:
        return result.predictions.scale.actual(frame, frame.data).values
    if fit.spec.family == "binomial" and len(parts_of(response)) == 1:
        return np.full(frame.data.row_count, np.nan)
    return parts_of(response)[0].values


def _history(fit: Fit, found: InTime, actual: Floats, ahead: Ints) -> list[Layer]:
    """Of the series of the rows `ahead`."""
    frame = fit.design.frame
    timeline = found.future.timeline
    start = timeline.periods[ahead[0]] - max(LEAST_HISTORY, HISTORY_PER_FORECAST * len(ahead))
    is_drawn = timeline.is_placed & (timeline.series == timeline.series[ahead[0]]) & (timeline.periods >= start)
    rows = frame.data.available_rows[is_drawn[frame.data.available_rows]]
    is_fitted = is_drawn[frame.rows]
    lines = (
        series_line(timeline, rows, actual[rows], "ink", "Actual"),
        series_line(timeline, frame.rows[is_fitted], found.forecast.fitted[is_fitted], 1, FITTED, dashed=True),
    )
    return [line for line in lines if line.x]


def _ahead(found: InTime, limits: Limits, own: Ints) -> list[Layer]:
    """A band over the run of periods at the end, and a stroke for each forecast that stands before it."""
    timeline = found.future.timeline
    rows = found.future.new_rows[own]
    x = timeline.column.values[rows]
    low, high = (np.where(np.isfinite(end[own]), end[own], np.nan) for end in (limits.single_low, limits.single_high))
    start = int(np.flatnonzero(np.append(True, np.diff(timeline.ages[rows]) > 1))[-1])
    if len(rows) - start < 2:
        start = len(rows)
    line = series_line(timeline, rows, limits.mean[own], label="Forecast")
    layers: list[Layer] = [segments(x[:start], low[:start], x[:start], high[:start]), line]
    if start < len(rows):
        layers.insert(0, Band(numbers(x[start:]), numbers(low[start:]), numbers(high[start:])))
    if len(rows) <= MAX_MARKED or start:
        layers.append(Points(numbers(x), numbers(limits.mean[own])))
    return layers


def dated(rows: RowsToPredict, found: InTime) -> RowsToPredict:
    """The rows with their lags, and named by their times."""
    columns = {**rows.data.columns, **found.forecast.rows.columns}
    return replace(rows, data=replace(rows.data, columns=columns), identifier=found.future.timeline.name)
