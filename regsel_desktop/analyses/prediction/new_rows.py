"""Score new rows."""

from dataclasses import replace

import numpy as np
import pydantic
from numpy.typing import NDArray

from regsel_desktop.actions import WindowCommand
from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import InferenceOptions
from regsel_desktop.analyses.shared.fitting import fit_model, fit_notices
from regsel_desktop.analyses.shared.new_rows import ABSENT, NewRowsOption
from regsel_desktop.analyses.shared.predictions import MEDIAN, PREDICTION_KEYS, prediction_columns, prediction_fields
from regsel_desktop.analyses.shared.records import model_record
from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.design.formula import Formula
from regsel_desktop.messages import Notice, Refusal, Remedy, counted, listed, was_or_were
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.prediction import (
    Predictions,
    largest_leverage,
    logarithm_of,
    own_weights,
    predict,
    predictors_of,
    training_range,
    typical_weight,
)
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.models import use_model
from regsel_desktop.rcode.spelling import Cells, number
from regsel_desktop.results.figures import Axis, Figure, Line, Points, numbers, segments
from regsel_desktop.results.formatting import is_undefined, percent
from regsel_desktop.results.long_table import LongTable
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import SOME_CASES, Cell, Field, Row, Table, rows_of

VIEW = View("new-rows", "New rows")
NEW_ROW = Field("new_row", "Row", "count", "The row of the new table.")
FLAG = Field("flag", "Caution", "text", "Why the row has no prediction, or why its prediction is an extrapolation.")
HELD_OUT_ROW = Field("new_row", "Row", "count", "The row of the data.")
MAX_ROWS_DRAWN = 200


class PredictOptions(InferenceOptions, frozen=True):
    new: NewRowsOption | None = pydantic.Field(
        None, description="a file with the rows to predict, if not the held-out ones"
    )
    most_rows: int | None = pydantic.Field(None, ge=1, description="list only this many rows")


def run(data: Dataset, options: PredictOptions, progress: Progress) -> Result:
    if options.new is None:
        return _held_out(data, options, progress)
    fit = fit_model(data, options, progress)
    new = options.new.prepared(progress)
    names = predictors_of(fit)
    for notice in new.notices:
        if notice.code == ABSENT and notice.column in names:
            raise Refusal(notice.message)
    result = _scored(fit, new, None, options)
    notices = (notice for notice in new.notices if notice.column in (None, *names))
    return replace(result, notices=(*result.notices, *notices, *fit_notices(fit, options)))


def _held_out(data: Dataset, options: PredictOptions, progress: Progress) -> Result:
    if data.holdout is None:
        raise Refusal(
            "There are no new rows yet. They need the columns that the model uses.",
            remedy=Remedy("Open new rows…", WindowCommand("open-new-rows")),
        )
    if not data.holdout.is_sealed:
        raise Refusal(
            "There are no new rows yet. The held-out rows are new no longer, since the final model is fitted to them.",
            remedy=Remedy("Open new rows…", WindowCommand("open-new-rows")),
        )
    fit = fit_model(data, options, progress)
    rows = np.flatnonzero(data.with_seal(False).available & data.holdout.rows)
    if not len(rows):
        raise Refusal("There is nothing to predict: all held-out rows are filtered out or excluded.")
    new = Dataset({name: column.take(rows) for name, column in data.columns.items()}, "")
    result = _scored(fit, new, rows, options)
    sentence = (
        f"The {counted(len(rows), 'held-out row')} {was_or_were(len(rows))} predicted by a fit to the other rows."
    )
    # The usual notice says that no plot has seen these rows.
    notices = (
        replace(notice, message=sentence) if notice.code == "rows-held-out" else notice
        for notice in fit_notices(fit, options)
    )
    return replace(result, notices=(*result.notices, *notices), record=model_record(fit.design, sentence))


def _scored(fit: Fit, new: Dataset, held_out: Ints | None, options: PredictOptions) -> Result:
    """`held_out` says which rows of the data the new rows are, if they come from there."""
    predictions = predict(fit, new, options.level)
    flags, notices = _cautions(fit, new, predictions)
    if logarithm_of(fit.design.formula.response):
        notices.append(Notice("back-transformed", "info", MEDIAN))
    if options.weights and (lacking := int(np.isnan(own_weights(fit, new)).sum())):
        message = (
            f"For {counted(lacking, 'new row')} without a weight, the interval for one response is for the median "
            f"weight, {options.weights} = {typical_weight(fit):.6g}."
        )
        notices.append(Notice("typical-weight", "info", message))

    row_numbers = np.arange(1, new.row_count + 1) if held_out is None else held_out + 1
    fields, columns = _listed_columns(fit, new, predictions, options.level, is_held_out=held_out is not None)
    table = _table(fields, columns, flags, row_numbers, options.most_rows, is_held_out=held_out is not None)
    figure = _figure(fit, predictions, flags != "", options.level, row_numbers, columns.get("actual"))
    return Result(fit.n, (Section(VIEW, (table,), (figure,)),), tuple(notices), record=model_record(fit.design))


def _listed_columns(
    fit: Fit, new: Dataset, predictions: Predictions, level: float, is_held_out: bool
) -> tuple[tuple[Field, ...], dict[str, Column]]:
    """The table's fields, and the values of all but the row's number and its caution."""
    columns = {key: Column(values) for key, values in prediction_columns(predictions).items()}
    if fit.spec.weights:
        columns["weight"] = Column(predictions.weights)
    fields = [HELD_OUT_ROW if is_held_out else NEW_ROW, FLAG]
    if is_held_out:
        actual_fields, actual = _actual(fit, new)
        fields += actual_fields
        columns |= actual
    fields += prediction_fields(fit, level)
    for name in _inputs_listed(fit, new):
        column = new.columns[name]
        key = f"x:{name}"
        columns[key] = column
        fields.append(Field(key, name, "given" if column.kind == "number" else "text", "As given.", is_input=True))
    return tuple(fields), columns


def _table(
    fields: tuple[Field, ...],
    columns: dict[str, Column],
    flags: NDArray[np.object_],
    row_numbers: Ints,
    limit: int | None,
    is_held_out: bool,
) -> Table:
    def rows_at(places: Ints) -> list[Row]:
        cells = {key: _cells(column.take(places)) for key, column in columns.items()}
        if is_held_out:
            cells["row"] = row_numbers[places].tolist()
        return rows_of(new_row=row_numbers[places], flag=flags[places], **cells)

    count = len(row_numbers)
    rows = rows_at(np.arange(count)[:limit])
    what = "predictions for the held-out rows" if is_held_out else "predictions"
    if len(rows) == count:
        return Table("predictions", what.capitalize(), fields, rows, print_limit=SOME_CASES)
    sort_keys = {key: column.values for key, column in columns.items()}
    sort_keys["new_row"] = row_numbers.astype(np.float64)
    sort_keys["flag"] = _ranks(flags)
    title = f"The first {len(rows):,} of {count:,} {what}"
    return LongTable("predictions", title, fields, rows, sort_keys=sort_keys, rows_at=rows_at, print_limit=SOME_CASES)


def _actual(fit: Fit, new: Dataset) -> tuple[list[Field], dict[str, Column]]:
    """The response of the held-out rows, on each scale on which it is predicted."""
    response = fit.design.formula.response
    evaluator = Evaluator(new, dict(fit.design.frame.memory))
    columns = {"actual": Column(evaluator.column(response).values)}
    shown = Field("actual", "Actual", "number", "The response that the row really has.")
    logarithm = logarithm_of(response)
    if logarithm is None:
        return [shown], columns
    columns["back_actual"] = Column(evaluator.column(logarithm.argument).values)
    return [replace(shown, key="back_actual", label=f"Actual {logarithm.argument}")], columns


def _inputs_listed(fit: Fit, new: Dataset) -> list[str]:
    """The predictors, after a column that names the rows if there is one."""
    trained = fit.design.frame.data.columns
    naming = [name for name, column in trained.items() if column.is_identifier and not new.columns[name].missing.all()]
    return list(dict.fromkeys([*naming[:1], *predictors_of(fit)]))


def _cells(column: Column) -> list[Cell]:
    values = column.values.tolist()
    return list(values if column.kind == "number" else map(column.text, values))


def _ranks(texts: NDArray[np.object_]) -> Floats:
    rank = {text: float(place) for place, text in enumerate(sorted(set(texts), key=str.casefold))}
    return np.array([rank[text] for text in texts])


def _cautions(fit: Fit, new: Dataset, predictions: Predictions) -> tuple[NDArray[np.object_], list[Notice]]:
    """For each row the first caution that applies, or an empty text; and a notice on each kind."""
    flags = np.full(new.row_count, "", dtype=object)
    notices = []

    def flag(rows: Flags, text: str) -> Flags:
        """Mark those of the rows that have no caution yet, and give them."""
        fresh: Flags = rows & (flags == "")
        flags[fresh] = text
        return fresh

    def warn(code: str, rows: Flags, what: str) -> None:
        if rows.any():
            notices.append(Notice(code, "warning", f"{counted(int(rows.sum()), 'new row')} {what}"))

    for name, column in predictions.unseen.items():
        levels = listed(f'"{column.text(value)}"' for value in np.unique(column.values[~column.missing]))
        flag(~column.missing, f"unseen level of {name}")
        warn("unseen-level", ~column.missing, f"without a prediction: no row of the model has {name} = {levels}.")
    warn(
        "incomplete-rows",
        flag(predictions.incomplete, "missing value"),
        "without a prediction, for a value that is missing, undefined or too large.",
    )
    warn(
        "inestimable-rows",
        flag(predictions.inestimable, "not estimable"),
        "without a prediction: the data have no such combination.",
    )
    outside = np.zeros(new.row_count, np.bool_)
    for name in predictors_of(fit):
        if not new.columns[name].is_factor:
            low, high = training_range(fit, name)
            values = new.columns[name].values
            outside |= flag((values < low) | (values > high), f"{name} out of range")
    outside |= flag(predictions.leverage > largest_leverage(fit), "unusual combination")
    warn(
        "extrapolation", outside, "beyond the data that the model was fitted to: such a prediction is an extrapolation."
    )
    return flags, notices


def _figure(
    fit: Fit, predictions: Predictions, flagged: Flags, level: float, row_numbers: Ints, actual: Column | None
) -> Figure:
    mean = predictions.limits.mean[:MAX_ROWS_DRAWN]
    low = predictions.limits.single_low
    high = predictions.limits.single_high
    layers: list[Line | Points] = []
    for colour, chosen in enumerate((~flagged, flagged)):
        at = np.flatnonzero(chosen[:MAX_ROWS_DRAWN] & np.isfinite(mean))
        label = "Extrapolation" if colour and len(at) else ""
        layers += [
            segments(row_numbers[at], low[at], row_numbers[at], high[at], colour=colour),
            Points(numbers(row_numbers[at]), numbers(mean[at]), colour=colour, label=label, large=True),
        ]
    if actual is not None:
        at = np.flatnonzero(np.isfinite(actual.values[:MAX_ROWS_DRAWN]))
        layers.append(Points(numbers(row_numbers[at]), numbers(actual.values[at]), colour=2, label="Actual"))
    title = f"{percent(level)} prediction intervals"
    if len(flagged) > MAX_ROWS_DRAWN:
        title += f", first {MAX_ROWS_DRAWN} rows"
    x = Axis("New row" if actual is None else "Held-out row", whole=True)
    return Figure("predictions", title, x, Axis(str(fit.design.formula.response)), tuple(layers))


def check_in_r(checks: Checks, options: PredictOptions, result: Result) -> None:
    table = result.tables["predictions"]
    rows = [row for row in table.rows if not is_undefined(row["fit"])]
    if not rows:
        raise Refusal("No row has a prediction.")
    formula = use_model(checks, result, options.weights)
    new = options.new.prepared(checks.progress) if options.new else checks.data
    checks.new = _cells_for_r(checks, formula, new, rows)
    predicted = f'predictions(m, new, "{options.se}", {number(options.level)})'
    checks.check("predictions", predicted, rows, " ".join(PREDICTION_KEYS))
    checks.unchecked.append("the cautions")
    if isinstance(table, LongTable):
        checks.unchecked.append(f"all but the first {len(table.rows):,} rows")


def _cells_for_r(checks: Checks, formula: Formula, new: Dataset, rows: list[Row]) -> Cells:
    """What R needs of the new rows that have a prediction."""
    places = np.array([row["new_row"] for row in rows], dtype=np.int64) - 1
    cells = Cells(new.row_count)
    evaluator = Evaluator(new, dict(checks.frame.memory))
    inputs = {name for node in formula.variables[1:] for name in node.names()}
    for node, alias in checks.speller.aliases.items():
        is_input = node.name in inputs if isinstance(node, Name) else node != formula.response
        if is_input and node in checks.speller.read:
            cells.need(alias, evaluator.variable(node), places)
    weights = np.ones(new.row_count)
    weights[places] = [row.get("weight", 1.0) for row in rows]
    cells.need(".weight", Column(weights), places)
    return cells


ANALYSIS = Analysis(
    name="predict",
    options=PredictOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("predictions", "Predictions", ("predictions",), view=VIEW),),
    check_in_r=check_in_r,
)
