"""The prediction at one setting of the variables, and how it changes along each."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pydantic

from regsel_desktop.actions import ChangeOptions
from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import InferenceOptions, Pick
from regsel_desktop.analyses.shared.fitting import fit_model, fit_notices
from regsel_desktop.analyses.shared.remedies import ADD_ALL
from regsel_desktop.arrays import Floats
from regsel_desktop.data.cells import read_cell
from regsel_desktop.data.dataset import Column, Dataset
from regsel_desktop.data.expressions.nodes import Call
from regsel_desktop.data.memo import MemoTopic
from regsel_desktop.messages import Notice, Refusal, Remedy, listed, suggestion
from regsel_desktop.models.controls import Controls, controls_of
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.prediction import (
    LIMITS,
    MEDIAN,
    Predictions,
    largest_leverage,
    logged,
    own_weights,
    predict,
    prediction_fields,
    predictors_of,
    record_of,
    typical_weight,
)
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Band, Boxes, Figure, Layer, Line, Points, numbers
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Field, Row, Table

VIEW = View("profiler", "Profiler")
MOST_DRAWN = 6
STOPS = 41
RESET = Remedy("Reset the settings", ChangeOptions({"at": []}))
SETTING_FIELDS = (
    Field("variable", "Variable", "text", "A column that the model uses, or one that such columns are made from."),
    Field("value", "Set at", "text", "At first the median, or the commonest level."),
)


class ProfilerOptions(InferenceOptions, frozen=True):
    at: Annotated[tuple[tuple[str, str], ...], Pick("column")] = pydantic.Field(
        (), description="a column and its value"
    )


@dataclass(frozen=True)
class Domain:
    """The values of one control in the rows used."""

    is_listed: bool  # it takes only the values in `stops`
    typical: float
    stops: Floats  # where it is drawn


_DOMAINS = MemoTopic[Hashable, dict[str, Domain]]()


def run(data: Dataset, options: ProfilerOptions, progress: Progress) -> Result:
    fit = fit_model(data, options, progress)
    formula, given = fit.design.formula, dict(options.at)
    predictors = predictors_of(fit)
    if not predictors:
        raise Refusal("The model has no variables to move.", remedy=ADD_ALL)
    controls = controls_of(data, predictors, given, options.weights)
    notices = _check_settings(controls, given)
    names = list(controls.places)
    domains = data.remember(
        _DOMAINS,
        (str(formula), options.weights, tuple(names)),
        lambda: {name: _domain(fit, controls, name) for name in names},
    )
    spot = {name: _setting(name, controls.column(name), given.get(name), domains[name].typical) for name in names}
    drawn = _drawn(domains, given)

    # The first row is the setting itself. Then each variable that is drawn runs through its stops.
    starts = np.cumsum([1, *(len(domains[name].stops) for name in drawn)])
    stretches = {name: slice(start, stop) for name, start, stop in zip(drawn, starts, starts[1:], strict=False)}
    cells = {name: np.full(starts[-1], value) for name, value in spot.items()}
    for name, stretch in stretches.items():
        cells[name][stretch] = domains[name].stops
    new = controls.table(cells)
    predictions = predict(fit, new, options.level)

    log = logged(formula.response)
    keys = [f"back_{key}" if log else key for key in LIMITS]
    curves = np.array([predictions.columns[key] for key in keys])
    finite = curves[np.isfinite(curves)]
    y = Axis(str(log[0] if log else formula.response), limits=(finite.min(), finite.max()) if len(finite) else None)
    figures = tuple(
        _figure(name, controls.column(name), domains[name], spot[name], curves[:, stretch], curves[0, 0], y)
        for name, stretch in stretches.items()
    )
    outside = [name for name in names if not domains[name].stops[0] <= spot[name] <= domains[name].stops[-1]]
    rows = [_row(name, controls.column(name), spot[name], domains[name]) for name in names]
    tables = (
        _prediction(fit, predictions, outside, options.level),
        Table("settings", "Settings", SETTING_FIELDS, rows),
    )

    sentences = [f"Blue: the interval for the {'median' if log else 'mean'}.", _grey_sentence(fit, new)]
    if following := [name for name in predictors if data.lineage.current[name] in controls.followers]:
        sentences.append(f"Worked out from the settings: {listed(following)}.")
    if len(drawn) < len(names):
        sentences.append(f"The {len(drawn)} variables moved last are drawn.")
    if log:
        notices.append(Notice("back-transformed", "info", MEDIAN))
    section = Section(VIEW, tables, figures, " ".join(sentences), tiled=True)
    return Result(fit.design.frame.n, (section,), (*fit_notices(fit, options), *notices), record=record_of(fit))


def _check_settings(controls: Controls, given: dict[str, str]) -> list[Notice]:
    """A setting that cannot be obeyed is refused. One left from an earlier model is harmless."""
    origins = controls.lineage.origins
    columns = {origin.name for origin in origins}
    followers = {origins[place].name: origins[place] for place in controls.followers}
    idle = [name for name in given if name not in controls.places]
    for name in idle:
        if name not in columns:
            raise Refusal(f"There is no column named {name}.{suggestion(name, columns)}", remedy=RESET)
        if name in followers:
            sources = [
                each for each, place in controls.places.items() if origins[place].imported & followers[name].imported
            ]
            raise Refusal(f"{name} is worked out from {listed(sources)}, so it cannot be set on its own.", remedy=RESET)
    if not idle:
        return []
    return [
        Notice("setting-unused", "info", f"The prediction does not depend on the setting of {listed(idle)}.", RESET)
    ]


def _drawn(domains: dict[str, Domain], given: dict[str, str]) -> list[str]:
    """Those moved last, in the model's order."""
    crowded = any(domain.is_listed and len(domain.stops) > 5 for domain in domains.values())
    most = 2 if crowded else MOST_DRAWN  # many levels need room for their names
    recent = list(dict.fromkeys([*(name for name in reversed(given) if name in domains), *domains]))[:most]
    return [name for name in domains if name in recent]


def _prediction(fit: Fit, predictions: Predictions, outside: list[str], level: float) -> Table:
    row: Row = {key: float(values[0]) for key, values in predictions.columns.items()}
    if fit.design.frame.weights_name:
        row["weight"] = float(predictions.weights[0])
    if predictions.incomplete[0]:
        row["flag"] = "No prediction: a term is undefined or too large here."
    elif np.isnan(predictions.columns["fit"][0]):
        row["flag"] = "No prediction: the data have no such combination."
    elif outside:
        row["flag"] = f"Extrapolation: {listed(outside)} out of range."
    elif predictions.leverage[0] > largest_leverage(fit):
        row["flag"] = "Extrapolation: no row is like this."
    fields = prediction_fields(fit, level)
    if "flag" in row:
        fields = (*fields, Field("flag", "Caution", "text", "Why this prediction should not be trusted."))
    return Table("prediction", "Prediction", fields, [row], facts=True)


def _grey_sentence(fit: Fit, new: Dataset) -> str:
    weights = fit.design.frame.weights_name
    if weights is None:
        return "Grey: for one new row."
    if np.isnan(own_weights(fit, new)[0]):
        return f"Grey: for one new row of the median weight, {weights} = {typical_weight(fit):.6g}."
    return f"Grey: for one new row, with the weight {weights} that the settings give it."


def _domain(fit: Fit, controls: Controls, name: str) -> Domain:
    column = controls.column(name)
    values = fit.design.frame.pick(column.values)
    values = values[np.isfinite(values)]
    if not len(values):
        raise Refusal(f"{name} has no values in the rows used.")
    if column.is_factor or _stands_for_levels(fit, controls, name):
        distinct, counts = np.unique(values, return_counts=True)
        return Domain(True, float(distinct[counts.argmax()]), distinct)
    return Domain(False, float(np.median(values)), np.linspace(values.min(), values.max(), STOPS))


def _stands_for_levels(fit: Fit, controls: Controls, name: str) -> bool:
    """Whether the formula or a step makes a level of each value, so that nothing lies between them."""
    for node in fit.design.formula.variables:
        if isinstance(node, Call) and node.function in ("factor", "as.factor") and name in node.names():
            return True
    column = controls.column(name)
    for place in controls.followers:
        follower = controls.lineage.origins[place]
        is_grouping = follower.column.kind == "category" and list(follower.sources.values()) == [controls.places[name]]
        if is_grouping and len(follower.column.levels) >= len(np.unique(column.values[~column.missing])):
            return True
    return False


def _setting(name: str, column: Column, text: str | None, typical: float) -> float:
    if not text:
        return typical
    if column.is_factor:
        if text not in column.levels:
            raise Refusal(f'{name} has no level "{text}".{suggestion(text, column.levels)}', remedy=RESET)
        return float(column.levels.index(text))
    return read_cell(text, column.kind)


def _row(name: str, column: Column, value: float, domain: Domain) -> Row:
    row: Row = {"variable": name, "value": column.text(value)}
    if domain.is_listed or column.kind == "date":
        stops = domain.stops if domain.is_listed else np.round(domain.stops)
        return {**row, "choices": list(dict.fromkeys(map(column.text, stops)))}
    return {**row, "low": float(domain.stops[0]), "high": float(domain.stops[-1])}


def _figure(name: str, column: Column, domain: Domain, value: float, curves: Floats, here: float, y: Axis) -> Figure:
    stops = domain.stops
    mean, ci_low, ci_high, pi_low, pi_high = curves
    layers: tuple[Layer, ...]
    if domain.is_listed:
        at = np.arange(len(stops))
        value = float(np.searchsorted(stops, value))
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
    axis = Axis(name, list(map(column.text, stops)) if domain.is_listed else None)
    return Figure(f"profile:{name}", "", axis, y, (*layers, Points([value], [float(here)], colour=1, large=True)))


ANALYSIS = Analysis(
    name="profiler",
    options=ProfilerOptions,
    run=run,
    views=(VIEW,),
    topics=(
        Topic(
            "profiler",
            "Prediction at one setting",
            ("prediction", "settings"),
            view=VIEW,
            with_text=True,
            optional=True,
        ),
    ),
)
