"""The prediction at one setting of the variables, and how it changes along each."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import pydantic

from regsel_desktop.actions import ChangeOptions
from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import InferenceOptions, Pick
from regsel_desktop.analyses.prediction._domains import MAX_DRAWN, Domain, domains_of, drawn_limit
from regsel_desktop.analyses.prediction._group_setting import GroupSetting, group_setting
from regsel_desktop.analyses.shared.fitting import fit_model, fit_notices
from regsel_desktop.analyses.shared.predicted_groups import new_group_sentence
from regsel_desktop.analyses.shared.prediction_words import PredictionWords, prediction_words
from regsel_desktop.analyses.shared.predictions import WEIGHT, has_case_weights, prediction_columns, scale_notices
from regsel_desktop.analyses.shared.records import model_record
from regsel_desktop.analyses.shared.remedies import ADD_ALL
from regsel_desktop.arrays import Floats
from regsel_desktop.data.cells import read_cell
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.memo import MemoTopic
from regsel_desktop.design.exposure import exposure_of
from regsel_desktop.design.grouping import NEW_GROUP
from regsel_desktop.messages import Notice, Refusal, Remedy, listed, suggestion
from regsel_desktop.models.controls import Controls, controls_of
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.prediction import (
    Limits,
    Predictions,
    largest_leverage,
    own_weights,
    predict,
    predictors_of,
    typical_weight,
)
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Band, Boxes, Colour, Figure, Layer, Line, Points, bars, numbers
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Field, Row, Table

VIEW = View("profiler", "Profiler")
RESET = Remedy("Reset the settings", ChangeOptions({"at": []}))
SETTING_FIELDS = (
    Field("variable", "Variable", "text", "A column that the model uses, or one that such columns are made from."),
    Field("value", "Set at", "text", "At first the median, or the commonest level."),
)
SETTINGS_HELP = (
    "The case that is predicted. Each number starts at its median, and each category at its commonest level, unless "
    "no row is like that case. Where there are more variables than charts, those that move the prediction most "
    "come first."
)


class ProfilerOptions(InferenceOptions, frozen=True):
    at: Annotated[tuple[tuple[str, str], ...], Pick("column")] = pydantic.Field(
        (), description="a column and its value"
    )


@dataclass(frozen=True)
class Setting:
    """One control, and the value that it is set at."""

    name: str
    column: Column
    domain: Domain
    value: float

    @property
    def is_in_range(self) -> bool:
        return bool(self.domain.stops[0] <= self.value <= self.domain.highest)


@dataclass(frozen=True)
class Profile:
    """The first row is the setting itself. Then each variable that is drawn runs through its stops."""

    rows: Dataset
    predictions: Predictions
    stretches: dict[str, slice]  # the rows of each variable that is drawn


_DOMAINS = MemoTopic[Hashable, dict[str, Domain]]()


def run(data: Dataset, options: ProfilerOptions, progress: Progress) -> Result:
    fit = fit_model(data, options, progress)
    predictors = predictors_of(fit)
    if not predictors:
        raise Refusal("The model has no variables to move.", remedy=ADD_ALL)
    given = dict(options.at)
    controls = controls_of(fit.design.frame.data, predictors, given, options.weights)
    group = group_setting(fit, given, controls.places, RESET)
    if group:
        given.pop(group.name, None)
    notices = _check_settings(controls, given)
    settings = _settings(fit, controls, given)
    # The exposure's chart is a straight line, and would flatten the others on their common scale.
    drawable = [setting for setting in settings if setting.name != _plain_exposure(fit)] or settings
    profile = _profile(fit, controls, settings, _drawn(drawable, given), group, options.level)

    words = prediction_words(fit, profile.predictions.scale, options.level)
    rows = [_row(setting) for setting in settings]
    if group:
        rows.insert(0, group.row)
    tables = (
        _prediction(fit, profile.predictions, settings, words),
        Table("settings", "Settings", SETTING_FIELDS, rows, help=SETTINGS_HELP),
    )
    section = Section(
        VIEW, tables, _figures(settings, profile, words), _legend(fit, controls, profile, words), tiled=True
    )
    if group and group.code == NEW_GROUP:
        notices.append(Notice("group-levels", "info", new_group_sentence(fit)))
    notices += scale_notices(profile.predictions.scale)
    return Result(fit.n, (section,), (*fit_notices(fit, options), *notices), record=model_record(fit.design))


def _plain_exposure(fit: Fit) -> str | None:
    """The exposure of a count model, if no term uses it too."""
    formula = fit.design.formula
    name = exposure_of(formula) if fit.spec.family in ("poisson", "negbin") else None
    return None if any(name in term.columns for term in formula.terms) else name


def _settings(fit: Fit, controls: Controls, given: dict[str, str]) -> list[Setting]:
    names = tuple(controls.places)
    key = (str(fit.design.formula), fit.spec, names)
    data = fit.design.frame.data
    domains = data.remember(_DOMAINS, key, lambda: domains_of(fit, controls))
    settings = []
    for name, domain in domains.items():
        column = controls.column(name)
        text = given.get(name)
        settings.append(Setting(name, column, domain, _read_value(name, column, text) if text else domain.typical))
    return settings


def _profile(
    fit: Fit,
    controls: Controls,
    settings: list[Setting],
    drawn: list[Setting],
    group: GroupSetting | None,
    level: float,
) -> Profile:
    row_count = 1 + sum(len(setting.domain.stops) for setting in drawn)
    cells = {setting.name: np.full(row_count, setting.value) for setting in settings}
    stretches = {}
    start = 1
    for setting in drawn:
        stretch = slice(start, start + len(setting.domain.stops))
        cells[setting.name][stretch] = setting.domain.stops
        stretches[setting.name] = stretch
        start = stretch.stop
    rows = controls.table(cells)
    groups = np.full(row_count, group.code) if group else None
    return Profile(rows, predict(fit, rows, level, groups), stretches)


def _legend(fit: Fit, controls: Controls, profile: Profile, words: PredictionWords) -> str:
    sentences = [f"Blue: the range for the {words.centre}."]
    if fit.spec.family != "binomial":
        sentences.append(_grey_sentence(fit, profile.rows))
    if following := [name for name in predictors_of(fit) if controls.lineage.current[name] in controls.followers]:
        sentences.append(f"Worked out from the settings: {listed(following)}.")
    exposure = _plain_exposure(fit)
    if exposure:
        sentences.append(f"The expected count is in proportion to {exposure}.")
    if controls.places.keys() - profile.stretches.keys() - {exposure}:
        sentences.append("Those that matter most come first; move any other to see its chart.")
    return " ".join(sentences)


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


def _drawn(settings: list[Setting], given: dict[str, str]) -> list[Setting]:
    """Those moved last, and then the first. An identifier has no profile."""
    by_name = {each.name: each for each in settings if not each.column.is_identifier}
    moved = [name for name in reversed(given) if name in by_name]
    recent = list(dict.fromkeys([*moved, *by_name]))
    limit = drawn_limit(by_name[name].domain for name in recent[:MAX_DRAWN])
    return [setting for setting in settings if setting.name in recent[:limit]]


def _prediction(fit: Fit, predictions: Predictions, settings: list[Setting], words: PredictionWords) -> Table:
    outside = [setting.name for setting in settings if not setting.is_in_range]
    row: Row = {key: float(values[0]) for key, values in prediction_columns(predictions).items()}
    fields = [*words.answer, *words.further]
    if has_case_weights(fit):
        fields.append(WEIGHT)
        row["weight"] = float(predictions.weights[0])
    if predictions.incomplete[0]:
        row["flag"] = "No prediction: a term is undefined or too large here."
    elif np.isnan(predictions.limits.mean[0]):
        row["flag"] = "No prediction: the data have no such combination."
    elif outside:
        row["flag"] = f"Extrapolation: {listed(outside)} out of range."
    elif predictions.leverage[0] > largest_leverage(fit):
        row["flag"] = "Extrapolation: no row is like this."
    if "flag" in row:
        fields.append(Field("flag", "Caution", "text", "Why this prediction should not be trusted."))
    return Table("prediction", "Prediction", tuple(fields), [row], facts=True, help=words.help)


def _grey_sentence(fit: Fit, new: Dataset) -> str:
    weights = fit.design.frame.weights_name
    if not has_case_weights(fit):
        return "Grey: for one case."
    if np.isnan(own_weights(fit, new)[0]):
        return f"Grey: for one case of the median weight, {weights} = {typical_weight(fit):.6g}."
    return f"Grey: for one case, with the weight {weights} that the settings give it."


def _read_value(name: str, column: Column, text: str) -> float:
    if column.is_factor:
        if text not in column.levels:
            raise Refusal(f'{name} has no level "{text}".{suggestion(text, column.levels)}', remedy=RESET)
        return float(column.levels.index(text))
    return read_cell(text, column.kind)


def _row(setting: Setting) -> Row:
    column = setting.column
    domain = setting.domain
    row: Row = {"variable": setting.name, "value": column.text(setting.value)}
    if domain.is_listed or column.kind == "date":
        return {**row, "choices": list(dict.fromkeys(map(column.text, domain.stops)))}
    return {**row, "low": float(domain.stops[0]), "high": float(domain.stops[-1])}


def _figures(settings: list[Setting], profile: Profile, words: PredictionWords) -> tuple[Figure, ...]:
    """In the response's own units. Those that stand upright share one scale."""
    limits = profile.predictions.own
    heights = np.array([limits.mean, limits.mean_low, limits.mean_high, limits.single_low, limits.single_high])
    finite = heights[np.isfinite(heights)]
    extent = (finite.min(), finite.max()) if len(finite) else None
    y = replace(words.axis, limits=extent)
    if words.centre == "chance":  # a small chart has no room for the event, which the prediction above it names
        y = replace(y, label="Chance")
    return tuple(
        _figure(setting, limits, profile.stretches[setting.name], y)
        for setting in settings
        if setting.name in profile.stretches
    )


def _figure(setting: Setting, limits: Limits, stretch: slice, y: Axis) -> Figure:
    stops = setting.domain.stops
    if setting.domain.is_crowded:
        return _ranked_levels(setting, limits, stretch, replace(y, limits=None))
    if setting.domain.is_listed:
        x = Axis(setting.name, [setting.column.text(stop) for stop in stops])
        position = float(np.interp(setting.value, stops, np.arange(len(stops))))
        layers = _boxes(limits, stretch)
    else:
        x = Axis(setting.name, unit=setting.column.unit, dates=setting.column.kind == "date")
        position = setting.value
        layers = _bands(stops, limits, stretch)
    here = Points([position], [float(limits.mean[0])], colour=1, large=True)
    return Figure(f"profile:{setting.name}", "", x, y, (*layers, here))


def _ranked_levels(setting: Setting, limits: Limits, stretch: slice, response: Axis) -> Figure:
    """Many levels lie on their sides, where their names can be read. Categories go by their predictions."""
    order = np.arange(len(setting.domain.stops))
    if setting.column.is_factor and not setting.column.order_is_chosen:
        order = np.argsort(-limits.mean[stretch], kind="stable")
    stops = setting.domain.stops[order]
    rows = stretch.start + order
    here = np.flatnonzero(stops == setting.value)
    layers = (
        bars(limits.single_high[rows], limits.single_low[rows], colour="grid"),
        bars(limits.mean_high[rows], limits.mean_low[rows], colour=4),
        Points(numbers(limits.mean[rows]), numbers(np.arange(len(rows)))),
        Points(numbers(limits.mean[rows[here]]), numbers(here), colour=1, large=True),
    )
    levels = Axis(setting.name, [setting.column.text(stop) for stop in stops])
    return Figure(f"profile:{setting.name}", "", response, levels, layers)


def _boxes(limits: Limits, stretch: slice) -> tuple[Layer, ...]:
    mean = limits.mean[stretch]
    return (
        _range_boxes(limits.single_low[stretch], limits.single_high[stretch], "grid"),
        _range_boxes(limits.mean_low[stretch], limits.mean_high[stretch], 4),
        Points(numbers(np.arange(len(mean))), numbers(mean)),
    )


def _range_boxes(low: Floats, high: Floats, colour: Colour) -> Boxes:
    known = np.flatnonzero(np.isfinite(low))
    return Boxes(numbers(known - 0.25), numbers(known + 0.25), numbers(low[known]), numbers(high[known]), colour=colour)


def _bands(stops: Floats, limits: Limits, stretch: slice) -> tuple[Layer, ...]:
    x = numbers(stops)
    layers = (
        Band(x, numbers(limits.mean_low[stretch]), numbers(limits.mean_high[stretch])),
        Line(x, numbers(limits.mean[stretch])),
    )
    if np.isnan(limits.single_low[stretch]).all():
        return layers
    return Band(x, numbers(limits.single_low[stretch]), numbers(limits.single_high[stretch]), colour="muted"), *layers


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
    needs_least_squares=None,
)
