"""Score new rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
import pydantic
from numpy.typing import NDArray

from regsel_desktop.analyses.analysis import Analysis, InferenceOptions
from regsel_desktop.analyses.fitting import Fit, fit_model
from regsel_desktop.analyses.predicting import (
    MEDIAN,
    Predictions,
    largest_leverage,
    logged,
    predict,
    prediction_fields,
    predictors_of,
    training_range,
)
from regsel_desktop.arrays import Flags
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.messages import Notice, Refusal, Remedy, counted, listed
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Figure, Line, Points, numbers, segments
from regsel_desktop.results.formatting import percent
from regsel_desktop.results.result import Result, Section
from regsel_desktop.results.tables import Field, Table, rows_of

NEW_ROW = Field("new_row", "Row", "count", "The row of the new table.")
FLAG = Field("flag", "Caution", "text", "Why the row has no prediction, or why its prediction is an extrapolation.")
ABSENT = "column-absent"
ROWS_DRAWN = 200


@dataclass(frozen=True)
class NewRows:
    """`prepared` gives them after the same steps as the training rows."""

    digest: str
    prepared: Callable[[Progress], Dataset] = field(compare=False)


class PredictOptions(InferenceOptions, frozen=True):
    new: Annotated[pydantic.InstanceOf[NewRows], pydantic.PlainSerializer(lambda rows: rows.digest)] | None = (
        pydantic.Field(None, description="a file with the rows to predict")
    )
    most_rows: int | None = pydantic.Field(None, ge=1, description="list only this many rows")


def run(data: Dataset, options: PredictOptions, progress: Progress) -> Result:
    if options.new is None:
        raise Refusal(
            "There are no new rows yet. They need the columns that the model uses.",
            remedy=Remedy("Open new rows…", "show", "new-rows"),
        )
    fit, new = fit_model(data, options, progress), options.new.prepared(progress)
    names = predictors_of(fit)
    for notice in new.notices:
        if notice.code == ABSENT and notice.column in names:
            raise Refusal(notice.message)
    predictions = predict(fit, new, options.level)
    flags, notices = _cautions(fit, new, predictions)
    notices += [notice for notice in new.notices if notice.column in (None, *names)]
    if logged(fit.design.formula.response):
        notices.append(Notice("back-transformed", "info", MEDIAN))
    if options.weights and new.columns[options.weights].missing_count:
        notices.append(
            Notice("unit-weights", "warning", "Where a new row has no weight, its interval is for a weight of 1.")
        )

    shown = slice(options.most_rows)
    naming = [
        name for name, column in data.columns.items() if column.is_identifier and not new.columns[name].missing.all()
    ]
    inputs = {
        name: new.columns[name].take(np.arange(new.row_count)[shown]) for name in dict.fromkeys([*naming[:1], *names])
    }
    cells = {
        f"x:{name}": column.values if column.kind == "number" else list(map(column.text, column.values))
        for name, column in inputs.items()
    }
    columns = {key: values[shown] for key, values in predictions.columns.items()}
    rows = rows_of(new_row=np.arange(1, new.row_count + 1)[shown], **columns, flag=flags[shown], **cells)
    given = (
        Field(f"x:{name}", name, "given" if column.kind == "number" else "text", "As given.")
        for name, column in inputs.items()
    )
    title = "Predictions" if len(rows) == new.row_count else f"The first {len(rows):,} of {new.row_count:,} predictions"
    table = Table("predictions", title, (NEW_ROW, FLAG, *prediction_fields(fit, options.level), *given), rows)
    section = Section("New rows", (table,), (_figure(fit, predictions, flags != "", options.level),))
    return Result(fit.design.frame.n, (section,), (*notices, *fit.notices))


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
        "without a prediction, for a missing or undefined value.",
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


def _figure(fit: Fit, predictions: Predictions, flagged: Flags, level: float) -> Figure:
    mean, low, high = (predictions.columns[key][:ROWS_DRAWN] for key in ("fit", "pi_low", "pi_high"))
    layers: list[Line | Points] = []
    for colour, chosen in enumerate((~flagged, flagged)):
        at = np.flatnonzero(chosen[:ROWS_DRAWN] & np.isfinite(mean))
        label = "Extrapolation" if colour and len(at) else ""
        layers += [
            segments(at + 1, low[at], at + 1, high[at], colour=colour),
            Points(numbers(at + 1), numbers(mean[at]), colour=colour, label=label, large=True),
        ]
    title = f"{percent(level)} prediction intervals" + f", first {ROWS_DRAWN} rows" * (len(flagged) > ROWS_DRAWN)
    return Figure(
        "predictions", title, Axis("New row", whole=True), Axis(str(fit.design.formula.response)), tuple(layers)
    )


ANALYSIS = Analysis("predict", PredictOptions, run, ("New rows",))
