"""Score new rows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np
import pydantic
from numpy.typing import NDArray

from regsel_desktop.actions import WindowCommand
from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import InferenceOptions
from regsel_desktop.analyses.shared.fitting import fit_model, fit_notices
from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.data.dataset import Column, Dataset
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.messages import Notice, Refusal, Remedy, counted, listed, was_or_were
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.prediction import (
    MEDIAN,
    Predictions,
    largest_leverage,
    logged,
    own_weights,
    predict,
    prediction_fields,
    predictors_of,
    record_of,
    training_range,
    typical_weight,
)
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.spelling import Cells, number
from regsel_desktop.results.figures import Axis, Figure, Line, Points, numbers, segments
from regsel_desktop.results.formatting import percent
from regsel_desktop.results.long_table import LongTable
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import SOME_CASES, Cell, Field, Row, Table, rows_of

VIEW = View("new-rows", "New rows")
NEW_ROW = Field("new_row", "Row", "count", "The row of the new table.")
FLAG = Field("flag", "Caution", "text", "Why the row has no prediction, or why its prediction is an extrapolation.")
HELD_OUT_ROW = Field("new_row", "Row", "count", "The row of the data.")
ABSENT = "column-absent"
ROWS_DRAWN = 200


@dataclass(frozen=True)
class NewRows:
    """`prepared` gives them after the same steps as the training rows."""

    digest: str
    prepared: Callable[[Progress], Dataset] = field(compare=False)


class PredictOptions(InferenceOptions, frozen=True):
    new: Annotated[pydantic.InstanceOf[NewRows], pydantic.PlainSerializer(lambda rows: rows.digest)] | None = (
        pydantic.Field(None, description="a file with the rows to predict, if not the held-out ones")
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
    return replace(result, notices=(*result.notices, *notices), record=record_of(fit, sentence))


def _scored(fit: Fit, new: Dataset, held_out: Ints | None, options: PredictOptions) -> Result:
    """`held_out` says which rows of the data the new rows are, if they come from there."""
    predictions = predict(fit, new, options.level)
    flags, notices = _cautions(fit, new, predictions)
    if logged(fit.design.formula.response):
        notices.append(Notice("back-transformed", "info", MEDIAN))
    if options.weights and (lacking := int(np.isnan(own_weights(fit, new)).sum())):
        message = (
            f"For {counted(lacking, 'new row')} without a weight, the interval for one response is for the median "
            f"weight, {options.weights} = {typical_weight(fit):.6g}."
        )
        notices.append(Notice("typical-weight", "info", message))

    numbered = np.arange(1, new.row_count + 1) if held_out is None else held_out + 1
    columns = {key: Column(values) for key, values in predictions.columns.items()}
    if options.weights:
        columns["weight"] = Column(predictions.weights)
    fields = [NEW_ROW if held_out is None else HELD_OUT_ROW, FLAG]
    if held_out is not None:
        actual_fields, actual = _actual(fit, new)
        fields += actual_fields
        columns |= actual
    fields += prediction_fields(fit, options.level)
    for name in _inputs_listed(fit, new):
        columns[f"x:{name}"] = new.columns[name]
        fields.append(
            Field(
                f"x:{name}", name, "given" if new.columns[name].kind == "number" else "text", "As given.", is_input=True
            )
        )

    def rows_at(places: Ints) -> list[Row]:
        cells = {key: _cells(column.take(places)) for key, column in columns.items()}
        if held_out is not None:
            cells["row"] = numbered[places].tolist()
        return rows_of(new_row=numbered[places], flag=flags[places], **cells)

    rows = rows_at(np.arange(new.row_count)[: options.most_rows])
    what = "predictions" if held_out is None else "predictions for the held-out rows"
    table = Table("predictions", what.capitalize(), tuple(fields), rows, print_limit=SOME_CASES)
    if len(rows) < new.row_count:
        keys = {key: column.values for key, column in columns.items()}
        keys["new_row"] = numbered.astype(np.float64)
        keys["flag"] = _ranks(flags)
        title = f"The first {len(rows):,} of {new.row_count:,} {what}"
        table = LongTable(
            table.name, title, table.fields, rows, sort_keys=keys, rows_at=rows_at, print_limit=SOME_CASES
        )
    figure = _figure(fit, predictions, flags != "", options.level, numbered, columns.get("actual"))
    return Result(fit.design.frame.n, (Section(VIEW, (table,), (figure,)),), tuple(notices), record=record_of(fit))


def _actual(fit: Fit, new: Dataset) -> tuple[list[Field], dict[str, Column]]:
    """The response of the held-out rows, on each scale on which it is predicted."""
    response = fit.design.formula.response
    evaluator = Evaluator(new, dict(fit.design.frame.memory))
    columns = {"actual": Column(evaluator.column(response).values)}
    shown = Field("actual", "Actual", "number", "The response that the row really has.")
    if not (log := logged(response)):
        return [shown], columns
    columns["back_actual"] = Column(evaluator.column(log[0]).values)
    return [replace(shown, key="back_actual", label=f"Actual {log[0]}")], columns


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
    flags, notices = np.full(new.row_count, "", dtype=object), []

    def flag(rows: Flags, text: str) -> Flags:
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
            (low, high), values = training_range(fit, name), new.columns[name].values
            outside |= flag((values < low) | (values > high), f"{name} out of range")
    outside |= flag(predictions.leverage > largest_leverage(fit), "unusual combination")
    warn(
        "extrapolation", outside, "beyond the data that the model was fitted to: such a prediction is an extrapolation."
    )
    return flags, notices


def _figure(
    fit: Fit, predictions: Predictions, flagged: Flags, level: float, numbered: Ints, actual: Column | None
) -> Figure:
    mean, low, high = (predictions.columns[key][:ROWS_DRAWN] for key in ("fit", "pi_low", "pi_high"))
    layers: list[Line | Points] = []
    for colour, chosen in enumerate((~flagged, flagged)):
        at = np.flatnonzero(chosen[:ROWS_DRAWN] & np.isfinite(mean))
        label = "Extrapolation" if colour and len(at) else ""
        layers += [
            segments(numbered[at], low[at], numbered[at], high[at], colour=colour),
            Points(numbers(numbered[at]), numbers(mean[at]), colour=colour, label=label, large=True),
        ]
    if actual is not None:
        at = np.flatnonzero(np.isfinite(actual.values[:ROWS_DRAWN]))
        layers.append(Points(numbers(numbered[at]), numbers(actual.values[at]), colour=2, label="Actual"))
    title = f"{percent(level)} prediction intervals"
    if len(flagged) > ROWS_DRAWN:
        title += f", first {ROWS_DRAWN} rows"
    x = Axis("New row" if actual is None else "Held-out row", whole=True)
    return Figure("predictions", title, x, Axis(str(fit.design.formula.response)), tuple(layers))


def check_in_r(checks: Checks, options: PredictOptions, result: Result) -> None:
    rows = [row for row in result.tables["predictions"].rows if row["fit"] == row["fit"]]
    if not rows:
        raise Refusal("No row has a prediction.")
    formula = checks.use_model(options.formula, options.weights)
    new = options.new.prepared(checks.progress) if options.new else checks.data
    speller = checks.speller
    at = np.array([row["new_row"] for row in rows], dtype=np.int64) - 1
    checks.new, evaluator = Cells(new.row_count), Evaluator(new, dict(checks.frame.memory))
    inputs = {name for node in formula.variables[1:] for name in node.names()}
    for node, alias in speller.aliases.items():
        if node in speller.read and (node.name in inputs if isinstance(node, Name) else node != formula.response):
            checks.new.need(alias, evaluator.variable(node), at)
    weights = np.ones(new.row_count)
    weights[at] = [row.get("weight", 1.0) for row in rows]
    checks.new.need(".weight", Column(weights), at)
    predicted = f'predictions(m, new, "{options.se}", {number(options.level)})'
    checks.check("predictions", predicted, rows, "fit ci_low ci_high pi_low pi_high")
    listed = len(result.tables["predictions"].rows)
    checks.unchecked += [
        "the cautions",
        *[f"all but the first {listed:,} rows"] * (isinstance(result.tables["predictions"], LongTable)),
    ]


ANALYSIS = Analysis(
    name="predict",
    options=PredictOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("predictions", "Predictions", ("predictions",), view=VIEW),),
    check_in_r=check_in_r,
)
