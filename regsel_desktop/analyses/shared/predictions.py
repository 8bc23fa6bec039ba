"""Predictions as a table, beside the names of their rows and in the response's own units."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from regsel_desktop.analyses.shared.cautions import cautions_of
from regsel_desktop.analyses.shared.new_rows import RowsToPredict
from regsel_desktop.analyses.shared.prediction_chart import prediction_chart
from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.design.labels import variable_label
from regsel_desktop.messages import Notice, counted
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.own_scale import OwnScale
from regsel_desktop.models.prediction import Limits, Predictions, own_weights, predict, predictors_of, typical_weight
from regsel_desktop.results.figures import Axis, Figure
from regsel_desktop.results.formatting import percent
from regsel_desktop.results.long_table import LongTable
from regsel_desktop.results.tables import SOME_CASES, Cell, Field, Kind, Row, Table, rows_of

PREDICTION_KEYS = ("fit", "ci_low", "ci_high", "pi_low", "pi_high")
MEDIAN = "Back from the log scale, this estimates the median (the geometric mean), which lies below the mean."
WEIGHT = Field("weight", "For a weight of", "number", "The range for one case is for a case of this weight.")
FLAG = Field("flag", "Caution", "text", "Why the row has no prediction, or why its prediction deserves less trust.")


@dataclass(frozen=True)
class Predicted:
    """What an analysis shows of some predicted rows. Both the table and the figure are named `predictions`."""

    table: Table
    figure: Figure
    notices: tuple[Notice, ...]


def predicted(fit: Fit, rows: RowsToPredict, level: float, most_rows: int | None = None) -> Predicted:
    """Each row of the table also has the key `predicted`, which is on the response's own scale for every model."""
    predictions = predict(fit, rows.data, level)
    cautions = cautions_of(fit, rows.data, predictions)
    columns = {key: Column(values) for key, values in prediction_columns(predictions).items()}
    columns |= {f"x:{name}": rows.data.columns[name] for name in _given_columns(fit, rows)}
    if fit.spec.weights:
        columns["weight"] = Column(predictions.weights)
    actual = None
    if rows.kind == "holdout":
        frame = fit.design.frame
        actual = predictions.scale.actual(frame, rows.data).values
        columns["actual"] = Column(Evaluator(rows.data, dict(frame.memory)).column(fit.design.formula.response).values)
        columns[_own_key("actual", predictions.scale)] = Column(actual)

    shape = Table(
        "predictions",
        f"Predictions for {rows.description}",
        _fields(fit, rows, predictions.scale, level),
        [],
        print_limit=SOME_CASES,
        help=prediction_help(predictions.scale, level),
    )
    table = _filled(shape, columns, cautions.texts, rows, most_rows)
    axis = response_axis(predictions.scale, fit.design.frame.data)
    figure = prediction_chart(rows, predictions.own, cautions.extrapolated, actual, level, axis)
    notices = (*cautions.notices, *rows.notices, *scale_notices(predictions.scale), *_weight_notices(fit, rows.data))
    return Predicted(table, figure, notices)


def prediction_columns(predictions: Predictions) -> dict[str, Floats]:
    """By PREDICTION_KEYS on the model's scale, and after `back_` on the own scale of a transformed response."""
    columns = {"predicted": predictions.own.mean, **_columns(predictions.limits)}
    if predictions.scale.is_transformed:
        columns |= {f"back_{key}": values for key, values in _columns(predictions.own).items()}
    return columns


def _columns(limits: Limits) -> dict[str, Floats]:
    values = (limits.mean, limits.mean_low, limits.mean_high, limits.single_low, limits.single_high)
    return dict(zip(PREDICTION_KEYS, values, strict=True))


def _own_key(key: str, scale: OwnScale) -> str:
    return f"back_{key}" if scale.is_transformed else key


def centre_word(scale: OwnScale) -> str:
    """What a prediction estimates."""
    return "median" if scale.is_transformed else "average"


def case_fields(scale: OwnScale, data: Dataset, level: float) -> tuple[Field, ...]:
    """The prediction, and the range for one case."""
    unit = scale.unit(data)
    estimate = f"The {centre_word(scale)} {variable_label(scale.argument)} that the model expects of such cases."
    single = f"The {percent(level)} prediction interval: where the value of one such case is expected to lie."
    return (
        Field(_own_key("fit", scale), "Predicted", "number", estimate, unit=unit),
        Field(_own_key("pi_low", scale), "Range for one case, low", "number", single, unit=unit),
        Field(_own_key("pi_high", scale), "Range for one case, high", "number", single, unit=unit),
    )


def centre_fields(scale: OwnScale, data: Dataset, level: float) -> tuple[Field, ...]:
    """The range for the average of all cases that are alike."""
    centre = centre_word(scale)
    about = f"The {percent(level)} confidence interval for the {centre} of all such cases."
    return tuple(
        Field(_own_key(f"ci_{end}", scale), f"{centre.capitalize()}, {end}", "number", about, unit=scale.unit(data))
        for end in ("low", "high")
    )


def prediction_help(scale: OwnScale, level: float) -> str:
    centre = centre_word(scale)
    return (
        f"Predicted is the {centre} {variable_label(scale.argument)} that the model expects for cases with these "
        f"values. If the model holds, about {percent(level)} of single cases fall within their range for one case, so "
        f"quote that range for a single row. The narrower range says how well the {centre} itself is known. A caution "
        "says why a row has no prediction, or why its prediction deserves less trust."
    )


def response_axis(scale: OwnScale, data: Dataset) -> Axis:
    return Axis(variable_label(scale.argument), unit=scale.unit(data))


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
    if not fit.spec.weights or not lacking:
        return []
    message = (
        f"For {counted(lacking, 'new row')} without a weight, the range for one case is for the median "
        f"weight, {fit.spec.weights} = {typical_weight(fit):.6g}."
    )
    return [Notice("typical-weight", "info", message)]


def _given_columns(fit: Fit, rows: RowsToPredict) -> list[str]:
    """The identifier if there is one, and then the predictors."""
    predictors = predictors_of(fit)
    return list(dict.fromkeys([rows.identifier, *predictors])) if rows.identifier else predictors


def _fields(fit: Fit, rows: RowsToPredict, scale: OwnScale, level: float) -> tuple[Field, ...]:
    """What names the row, and then the answer. All else follows, for those who scroll."""
    data = fit.design.frame.data
    where = "the new table" if rows.kind == "new" else "the data"
    number = Field("new_row", "Row", "count", f"The row of {where}, counted from the first below the header.")
    inputs = [_given_field(name, rows.data.columns[name]) for name in _given_columns(fit, rows)]
    fields = [number]
    if rows.identifier:
        fields = [replace(inputs[0], help="What the row is called.", is_input=False)]
        inputs[0] = replace(number, is_input=True)
    if rows.kind == "holdout":
        about = "The response that the row really has."
        fields.append(Field(_own_key("actual", scale), "Actual", "number", about, unit=scale.unit(data)))
    fields += [*case_fields(scale, data, level), FLAG, *centre_fields(scale, data, level)]
    if fit.spec.weights:
        fields.append(WEIGHT)
    return (*fields, *inputs)


def _given_field(name: str, column: Column) -> Field:
    kind: Kind = "given" if column.kind == "number" else "text"
    return Field(f"x:{name}", name, kind, "As given.", is_input=True, unit=column.unit, is_date=column.kind == "date")


def _filled(
    shape: Table, columns: dict[str, Column], flags: NDArray[np.object_], rows: RowsToPredict, limit: int | None
) -> Table:
    """The table with its rows. Beyond the limit, a row is made only when a sort brings it to the top."""

    def rows_at(places: Ints) -> list[Row]:
        cells = {key: _cells(column.take(places)) for key, column in columns.items()}
        if rows.kind != "new":
            cells["row"] = rows.numbers[places].tolist()
        return rows_of(new_row=rows.numbers[places], flag=flags[places], **cells)

    count = len(rows.numbers)
    table = replace(shape, rows=rows_at(np.arange(count)[:limit]))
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
