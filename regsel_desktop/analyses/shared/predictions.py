"""Predictions as a table, beside the names of their rows and in the response's own units."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from regsel_desktop.analyses.shared.cautions import cautions_of, has_guessed_level
from regsel_desktop.analyses.shared.forecasts import (
    dated,
    forecast_charts,
    forecast_notices,
    has_lags,
    in_time,
    trending_inputs,
)
from regsel_desktop.analyses.shared.new_rows import RowsToPredict
from regsel_desktop.analyses.shared.predicted_groups import group_column, group_field, group_level_notices
from regsel_desktop.analyses.shared.prediction_chart import prediction_chart
from regsel_desktop.analyses.shared.prediction_words import (
    SINGLE_RANGE,
    PredictionWords,
    as_forecasts,
    own_key,
    prediction_words,
)
from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.timeline import period_name_of
from regsel_desktop.design.exposure import exposure_of
from regsel_desktop.design.frame import parts_of
from regsel_desktop.design.labels import input_label, variable_label
from regsel_desktop.design.response import is_trials
from regsel_desktop.messages import Notice, counted
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.forecast import Forecast
from regsel_desktop.models.own_scale import OwnScale
from regsel_desktop.models.prediction import Limits, Predictions, own_weights, predict, predictors_of, typical_weight
from regsel_desktop.results.figures import Figure
from regsel_desktop.results.long_table import LongTable
from regsel_desktop.results.tables import SOME_CASES, Cell, Field, Kind, Row, Table, rows_of
from regsel_desktop.units import PERCENT

PREDICTION_KEYS = ("fit", "ci_low", "ci_high", "pi_low", "pi_high")
WEIGHT = Field("weight", "For a weight of", "number", "The range for one case is for a case of this weight.")
FLAG = Field("flag", "Caution", "text", "Why the row has no prediction, or why its prediction deserves less trust.")


@dataclass(frozen=True)
class Predicted:
    """What an analysis shows of some predicted rows. The table and the first figure are named `predictions`."""

    table: Table
    figures: tuple[Figure, ...]
    notices: tuple[Notice, ...]
    forecast: Forecast | None = None  # where the rows carry on a series


def predicted(fit: Fit, rows: RowsToPredict, level: float, most_rows: int | None = None) -> Predicted:
    """Each row of the table also has the key `predicted`, which is on the response's own scale for every model."""
    found = in_time(fit, rows, level)
    if found:
        rows = dated(rows, found)
    predictions = found.forecast.predictions if found else predict(fit, rows.data, level)
    if (guessed := has_guessed_level(predictions)).any():
        predictions = replace(predictions, limits=_without_ranges(predictions.limits, guessed))
        found = found and replace(found, forecast=replace(found.forecast, total=None))
    cautions = cautions_of(fit, rows.data, predictions, trending_inputs(fit) if found else ())
    columns = {key: Column(values) for key, values in prediction_columns(predictions).items()}
    columns |= {f"x:{name}": rows.data.columns[name] for name in _given_columns(fit, rows)}
    if has_case_weights(fit):
        columns["weight"] = Column(predictions.weights)
    if predictions.groups is not None:
        columns["group"] = group_column(fit, predictions.groups)
    actual = None
    if rows.are_known:
        columns |= _actual_columns(fit, rows.data, predictions.scale)
        if fit.spec.family != "binomial":
            actual = columns[own_key("actual", predictions.scale)].values

    words = prediction_words(fit, predictions.scale, level)
    if found:
        words = as_forecasts(words, level)
    shape = Table(
        "predictions",
        f"{'Forecasts' if found else 'Predictions'} for {rows.description}",
        _fields(fit, rows, predictions.scale, words),
        [],
        print_limit=SOME_CASES,
        help=words.help,
    )
    order = found.order if found else np.arange(rows.data.row_count)
    if rows.are_ranked:
        order = np.argsort(-predictions.own.mean, kind="stable")
    table = _filled(shape, columns, cautions.texts, rows, order, most_rows)
    limits = predictions.own
    range_name = SINGLE_RANGE
    if fit.spec.family == "binomial":
        limits = replace(limits, single_low=limits.mean_low, single_high=limits.mean_high)
        range_name = "Range for the chance"
    figures = forecast_charts(fit, found, limits, level, words.axis) if found else ()
    if not figures:
        figures = (prediction_chart(rows, limits, cautions.extrapolated, actual, level, words.axis, range_name),)
    notices = [*cautions.notices, *rows.notices, *scale_notices(predictions.scale), *_weight_notices(fit, rows.data)]
    notices += group_level_notices(fit, predictions)
    if found:
        notices = [*forecast_notices(fit, rows, found), *notices]
    elif rows.kind == "holdout" and has_lags(fit):
        message = "Each row is predicted from the real values before it. Forecasts further ahead will miss by more."
        notices.append(Notice("real-lags", "info", message))
    return Predicted(table, figures, tuple(notices), found.forecast if found else None)


def _without_ranges(limits: Limits, rows: Flags) -> Limits:
    ends = (limits.mean_low, limits.mean_high, limits.single_low, limits.single_high)
    return Limits(limits.mean, *(np.where(rows, np.nan, end) for end in ends))


def has_case_weights(fit: Fit) -> bool:
    """Whether the range for one case depends on its weight."""
    return fit.spec.weights is not None and fit.spec.is_gaussian


def _actual_columns(fit: Fit, data: Dataset, scale: OwnScale) -> dict[str, Column]:
    frame = fit.design.frame
    column = parts_of(Evaluator(data, dict(frame.memory)).variable(fit.design.formula.response))[0]
    if not fit.spec.is_gaussian:
        return {"actual": column}
    return {"actual": Column(column.values), own_key("actual", scale): Column(scale.actual(frame, data).values)}


def _actual_field(fit: Fit, scale: OwnScale) -> Field:
    about = "The response that the row really has."
    response = fit.design.formula.response
    if fit.spec.is_gaussian:
        return Field(own_key("actual", scale), "Actual", "number", about, unit=scale.unit(fit.design.frame.data))
    if is_trials(response):
        return Field("actual", "Actual", "number", about, unit=PERCENT)
    return Field("actual", "Actual", "text" if fit.design.frame.column(str(response)).is_factor else "given", about)


def prediction_columns(predictions: Predictions) -> dict[str, Floats]:
    """By PREDICTION_KEYS on the model's scale, and after `back_` on the own scale of a transformed response."""
    columns = {"predicted": predictions.own.mean, **_columns(predictions.limits)}
    if predictions.scale.is_transformed:
        columns |= {f"back_{key}": values for key, values in _columns(predictions.own).items()}
    return columns


def _columns(limits: Limits) -> dict[str, Floats]:
    values = (limits.mean, limits.mean_low, limits.mean_high, limits.single_low, limits.single_high)
    return dict(zip(PREDICTION_KEYS, values, strict=True))


def scale_notices(scale: OwnScale) -> list[Notice]:
    if not scale.is_transformed:
        return []
    message = (
        f"The model's {'logarithm' if scale.power == 0 else 'power'} is undone, so each prediction is a median "
        f"{variable_label(scale.argument)}: a case is as likely to lie above it as below."
    )
    if scale.power < 1:
        message += " A sum of such predictions tends to be too low."
    return [Notice("back-transformed", "info", message)]


def _weight_notices(fit: Fit, new: Dataset) -> list[Notice]:
    lacking = int(np.isnan(own_weights(fit, new)).sum())
    if not has_case_weights(fit) or not lacking:
        return []
    message = (
        f"For {counted(lacking, 'new row')} without a weight, the range for one case is for the median "
        f"weight, {fit.spec.weights} = {typical_weight(fit):.6g}."
    )
    return [Notice("typical-weight", "info", message)]


def _given_columns(fit: Fit, rows: RowsToPredict) -> list[str]:
    """What names a row, and then the predictors."""
    return list(dict.fromkeys([*_naming_columns(fit, rows), *predictors_of(fit)]))


def _naming_columns(fit: Fit, rows: RowsToPredict) -> list[str]:
    """The identifier if there is one. In a panel, a time names a row only together with its group."""
    data = fit.design.frame.data
    if rows.identifier and rows.identifier == data.time:
        return [name for name in data.structure_columns if name in rows.data.columns]
    return [rows.identifier] if rows.identifier else []


def _fields(fit: Fit, rows: RowsToPredict, scale: OwnScale, words: PredictionWords) -> tuple[Field, ...]:
    """What names the row, and then the answer. All else follows, for those who scroll."""
    where = "the new table" if rows.kind == "new" else "the data"
    number = Field("new_row", "Row", "count", f"The row of {where}, counted from the first below the header.")
    data = fit.design.frame.data
    inputs = [_given_field(name, rows.data.columns[name], data) for name in _given_columns(fit, rows)]
    fields = [number]
    if naming := len(_naming_columns(fit, rows)):
        fields = [replace(field, help="What the row is called.", is_input=False) for field in inputs[:naming]]
        inputs = inputs[naming:]
        if rows.kind != "next":
            inputs.insert(0, replace(number, is_input=True))
    exposure = None if fit.spec.is_gaussian else exposure_of(fit.design.formula)
    fields += [replace(field, is_input=False) for field in inputs if field.key == f"x:{exposure}" and exposure]
    inputs = [field for field in inputs if field.key not in {shown.key for shown in fields}]
    if rows.are_known:
        fields.append(_actual_field(fit, scale))
    fields += words.answer
    if fit.spec.is_mixed:
        fields.append(group_field(fit))
    fields += [FLAG, *words.further]
    if has_case_weights(fit):
        fields.append(WEIGHT)
    return (*fields, *inputs)


def _given_field(name: str, column: Column, data: Dataset) -> Field:
    kind: Kind = "given" if column.kind == "number" else "text"
    about = "As given."
    if name in data.lag_columns:
        about = "From an earlier row, or from its forecast."
        kind = "number" if kind == "given" else kind
    label = input_label(name, data)
    given = Field(f"x:{name}", label, kind, about, is_input=True, unit=column.unit, is_date=column.kind == "date")
    if given.is_date and name == data.time and period_name_of(data) == "month":
        return replace(given, labels=_month_labels(column))
    return given


def _month_labels(dates: Column) -> dict[str, str]:
    """`Jan 2027`, whichever day stands for the month."""
    days = np.unique(dates.values[~dates.missing]).tolist()
    return {str(dates.text(day)): f"{np.datetime64(int(day), 'D').item():%b %Y}" for day in days}


def _filled(
    shape: Table,
    columns: dict[str, Column],
    flags: NDArray[np.object_],
    rows: RowsToPredict,
    order: Ints,
    limit: int | None,
) -> Table:
    """The table with its rows. Beyond the limit, a row is made only when a sort brings it to the top."""

    def rows_at(places: Ints) -> list[Row]:
        cells = {key: _cells(column.take(places)) for key, column in columns.items()}
        if rows.kind not in ("new", "next"):
            cells["row"] = rows.numbers[places].tolist()
        return rows_of(new_row=rows.numbers[places], flag=flags[places], **cells)

    count = len(rows.numbers)
    table = replace(shape, rows=rows_at(order[:limit]))
    if len(table.rows) == count:
        return table
    sort_keys = {key: column.values for key, column in columns.items()}
    sort_keys["new_row"] = rows.numbers.astype(np.float64)
    sort_keys["flag"] = _ranks(flags)
    title = f"The first {len(table.rows):,} of {count:,} predictions for {rows.description}"
    return LongTable(**vars(replace(table, title=title)), sort_keys=sort_keys, rows_at=rows_at)


def _cells(column: Column) -> list[Cell]:
    values = column.values.tolist()
    return list(values if column.kind == "number" else map(column.text, values))


def _ranks(texts: NDArray[np.object_]) -> Floats:
    rank = {text: float(place) for place, text in enumerate(sorted(set(texts), key=str.casefold))}
    return np.array([rank[text] for text in texts])
