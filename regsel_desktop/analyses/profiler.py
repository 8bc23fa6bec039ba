"""The prediction at one setting of the variables, and how it changes along each."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import pydantic

from regsel_desktop.analyses.analysis import ADD_ALL, Analysis, InferenceOptions, Pick
from regsel_desktop.analyses.fitting import Fit, fit_model
from regsel_desktop.analyses.predicting import (
    MEDIAN,
    largest_leverage,
    logged,
    predict,
    prediction_fields,
    predictors_of,
)
from regsel_desktop.arrays import Floats
from regsel_desktop.data.cells import read_cell
from regsel_desktop.data.dataset import Column, Dataset
from regsel_desktop.messages import Notice, Refusal, Remedy, listed
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Band, Boxes, Figure, Layer, Line, Points, numbers
from regsel_desktop.results.result import Result, Section
from regsel_desktop.results.tables import Field, Row, Table

MOST_DRAWN = 6
STOPS = 41
SETTING_FIELDS = (
    Field("variable", "Variable", "text", "A column that the model uses."),
    Field("value", "Set at", "text", "At first the median, or the commonest level."),
)


class ProfilerOptions(InferenceOptions, frozen=True):
    at: Annotated[tuple[tuple[str, str], ...], Pick("column")] = pydantic.Field(
        (), description="a column and its value"
    )


def run(data: Dataset, options: ProfilerOptions, progress: Progress) -> Result:
    fit = fit_model(data, options, progress)
    formula, given = fit.design.formula, dict(options.at)
    names = predictors_of(fit)
    if not names:
        raise Refusal("The model has no variables to move.", remedy=ADD_ALL)
    domains = data.remember(
        ("domains", str(formula), options.weights), lambda: {name: _domain(fit, name) for name in names}
    )
    spot = {name: _setting(data.columns[name], given.get(name), domains[name][1]) for name in names}
    # Those moved last are drawn, in the model's order.
    crowded = any(is_listed and len(stops) > 5 for is_listed, _, stops in domains.values())
    most = 2 if crowded else MOST_DRAWN  # many levels need room for their names
    recent = set(list(dict.fromkeys([*(name for name in reversed(given) if name in spot), *names]))[:most])
    drawn = [name for name in names if name in recent]

    starts = np.cumsum([1, *(len(domains[name][2]) for name in drawn)])
    cells = {name: np.full(starts[-1], value) for name, value in spot.items()}
    for name, start, stop in zip(drawn, starts, starts[1:], strict=False):
        cells[name][start:stop] = domains[name][2]
    predictions = predict(
        fit, Dataset({name: replace(data.columns[name], values=cells[name]) for name in names}, ""), options.level
    )

    log = logged(formula.response)
    keys = [("back_" if log else "") + key for key in ("fit", "ci_low", "ci_high", "pi_low", "pi_high")]
    curves = np.array([predictions.columns[key] for key in keys])
    finite = curves[np.isfinite(curves)]
    y = Axis(
        str(log[0] if log else formula.response),
        limits=(finite.min(), finite.max()) if len(finite) else None,
    )
    figures = tuple(
        _figure(
            name,
            data.columns[name],
            domains[name],
            spot[name],
            curves[:, start:stop],
            curves[0, 0],
            y,
        )
        for name, start, stop in zip(drawn, starts, starts[1:], strict=False)
    )
    row: Row = {key: float(values[0]) for key, values in predictions.columns.items()}
    prediction = Table("prediction", "Prediction", prediction_fields(fit, options.level), [row], facts=True)
    settings = Table(
        "settings",
        "Settings",
        SETTING_FIELDS,
        [_row(name, data.columns[name], spot[name], domains[name]) for name in names],
    )

    notices = [Notice("back-transformed", "info", MEDIAN)] * bool(log)
    outside = [name for name in names if not domains[name][2][0] <= spot[name] <= domains[name][2][-1]]
    caution = ""
    if np.isnan(predictions.columns["fit"][0]):
        caution = "No prediction: the data have no such combination."
    elif outside or predictions.leverage[0] > largest_leverage(fit):
        caution = f"Extrapolation: {f'{listed(outside)} out of range' if outside else 'no row is like this'}."
    if caution:
        shown = (*prediction.fields, Field("flag", "Caution", "text", "Why this prediction should not be trusted."))
        prediction = replace(prediction, fields=shown, rows=[{**row, "flag": caution}])
    key = f"Blue: the interval for the {'median' if log else 'mean'}. Grey: for one new row."
    key += f" The {most} variables moved last are drawn." * (len(names) > most)
    section = Section("Profiler", (prediction, settings), figures, key, tiled=True)
    return Result(fit.design.frame.n, (section,), (*fit.notices, *notices))


# Whether a variable takes only listed values, its typical value, and the values at which it is drawn.
Domain = tuple[bool, float, Floats]


def _domain(fit: Fit, name: str) -> Domain:
    frame = fit.design.frame
    column = frame.data.columns[name]
    values = frame.pick(column.values)
    values = values[np.isfinite(values)]
    if not len(values):
        raise Refusal(f"{name} has no values in the rows used.")
    as_factor = any(
        name in node.names() and getattr(node, "function", "") in ("factor", "as.factor")
        for node in fit.design.formula.variables
    )
    if column.is_factor or as_factor:
        distinct, counts = np.unique(values, return_counts=True)
        return True, float(distinct[counts.argmax()]), distinct
    return False, float(np.median(values)), np.linspace(values.min(), values.max(), STOPS)


def _setting(column: Column, text: str | None, typical: float) -> float:
    if not text:
        return typical
    if column.is_factor:
        if text not in column.levels:
            raise Refusal(f'There is no level "{text}".', remedy=Remedy("Reset the settings", "options", '{"at": []}'))
        return float(column.levels.index(text))
    return read_cell(text, column.kind)


def _row(name: str, column: Column, value: float, domain: Domain) -> Row:
    is_listed, _, stops = domain
    row: Row = {"variable": name, "value": column.text(value)}
    if is_listed or column.kind == "date":
        return {
            **row,
            "choices": list(dict.fromkeys(column.text(stop if is_listed else round(stop)) for stop in stops)),
        }
    return {**row, "low": float(stops[0]), "high": float(stops[-1])}


def _figure(name: str, column: Column, domain: Domain, value: float, curves: Floats, here: float, y: Axis) -> Figure:
    is_listed, _, stops = domain
    mean, ci_low, ci_high, pi_low, pi_high = curves
    layers: tuple[Layer, ...]
    if is_listed:
        at, value = np.arange(len(stops)), float(np.searchsorted(stops, value))
        known = np.flatnonzero(np.isfinite(pi_low))
        left, right = numbers(known - 0.25), numbers(known + 0.25)
        layers = (
            Boxes(left, right, numbers(pi_low[known]), numbers(pi_high[known]), colour="grid"),
            Boxes(left, right, numbers(ci_low[known]), numbers(ci_high[known]), colour=4),
            Points(numbers(at), numbers(mean)),
        )
    else:
        x = numbers(stops)
        layers = (
            Band(x, numbers(pi_low), numbers(pi_high), colour="muted"),
            Band(x, numbers(ci_low), numbers(ci_high)),
            Line(x, numbers(mean)),
        )
    axis = Axis(name, list(map(column.text, stops)) if is_listed else None)
    return Figure(f"profile:{name}", "", axis, y, (*layers, Points([value], [float(here)], colour=1, large=True)))


ANALYSIS = Analysis("profiler", ProfilerOptions, run, ("Profiler",))
