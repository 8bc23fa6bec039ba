"""An effect as a small plot: the average prediction along a number, or at each level."""

from dataclasses import replace

import numpy as np

from regsel_desktop.analyses.answers._effect_scale import row_averages
from regsel_desktop.analyses.answers._effect_sentences import is_flag, value_text
from regsel_desktop.analyses.answers._explained import Driver
from regsel_desktop.analyses.shared.plots import mean_intervals
from regsel_desktop.analyses.shared.response_scale import ResponseScale, column_axis, response_scale
from regsel_desktop.arrays import Ints
from regsel_desktop.models.compared_levels import well_filled
from regsel_desktop.models.effect_forms import Effect, Extremes, Obstacle
from regsel_desktop.models.inference import Estimates
from regsel_desktop.models.margins import Cells, Margins
from regsel_desktop.results.figures import Axis, Band, Figure, Layer, Line, numbers

MAX_LEVELS = 8


def effect_figure(effect: Effect, driver: Driver, scale: ResponseScale, level: float) -> Figure:
    """It is empty if there is no effect to show."""
    margins = effect.margins
    name = driver.label
    empty = Figure(f"effect:{name}", name, Axis("", []), Axis("", []), ())
    if isinstance(effect.form, Obstacle):
        return empty
    if driver.role == "season" and (figure := _of_season(empty, effect, margins, scale, level)):
        return figure
    if isinstance(effect.form, Extremes):
        return _of_levels(empty, effect, effect.form, margins, scale, level)
    return _of_number(empty, effect, margins, scale, level)


def _of_number(figure: Figure, effect: Effect, margins: Margins, scale: ResponseScale, level: float) -> Figure:
    """One line; or two, at the ends of the variable on which the effect depends."""
    variable = effect.variable
    lines: dict[str, Cells] = {"": {variable.place: effect.stops}}
    if dependence := effect.dependence:
        partner = dependence.partner
        lines = {}
        for end in (dependence.most, dependence.least):
            settings = {variable.place: effect.stops, partner.place: np.full(len(effect.stops), end.value)}
            lines[f"{partner.name}: {value_text(partner, end.value)}"] = settings
    y = scale.axis
    shown = scale.shown
    estimates = {label: _average_predictions(margins, scale, settings) for label, settings in lines.items()}
    if not all(np.isfinite(found.estimate).all() for found in estimates.values()):
        rows = {label: margins.rows_at(settings) for label, settings in lines.items()}
        estimates = {label: margins.estimates(own - own[0]) for label, own in rows.items()}
        scale = response_scale(margins.fit)
        y = scale.relative_axis(value_text(variable, effect.stops[0]))
        shown = scale.compared
    x = numbers(effect.stops)
    layers: list[Layer] = []
    for colour, (label, found) in enumerate(estimates.items()):
        low, high = found.interval(level)
        if np.isfinite(low).all():
            layers.append(Band(x, numbers(shown(low)), numbers(shown(high)), colour=colour))
        layers.append(Line(x, numbers(shown(found.estimate)), colour=colour, label=label))
    return replace(figure, x=column_axis(variable.name, variable.column), y=y, layers=tuple(layers))


def _of_season(figure: Figure, effect: Effect, margins: Margins, scale: ResponseScale, level: float) -> Figure | None:
    """Every level, from left to right as in the calendar. None if any cannot be estimated."""
    found = _average_predictions(margins, scale, {effect.variable.place: effect.stops})
    low, high = found.interval(level)
    if not np.isfinite(low).all():
        return None
    x = numbers(np.arange(len(effect.stops)))
    layers = (
        Band(x, numbers(scale.shown(low)), numbers(scale.shown(high))),
        Line(x, numbers(scale.shown(found.estimate))),
    )
    return replace(figure, x=Axis("", effect.variable.levels.labels), y=scale.axis, layers=layers)


def _of_levels(
    figure: Figure, effect: Effect, extremes: Extremes, margins: Margins, scale: ResponseScale, level: float
) -> Figure:
    levels = effect.variable.levels
    shown = _shown_levels(effect, extremes, margins)
    found = _average_predictions(margins, scale, {effect.variable.place: effect.stops[shown]})
    x = scale.axis
    placed = scale.shown
    if not np.isfinite(found.estimate).all():
        found = margins.estimates(effect.rows[shown] - effect.rows[extremes.lowest])
        scale = response_scale(margins.fit)
        x = scale.relative_axis(levels.labels[extremes.lowest])
        placed = scale.compared
    low, high = found.interval(level)
    layers = mean_intervals(placed(found.estimate), placed(low), placed(high))
    words = {"0": "No", "1": "Yes"} if is_flag(effect.variable) else {}
    labels = [words.get(label, label) for label in levels.labels]
    names = [f"{labels[place]} ({levels.counts[place]:,})" for place in shown]
    title = figure.title
    if len(shown) < len(levels.counts):
        title += f": {len(shown)} of {len(levels.counts)} levels"
    return replace(figure, title=title, x=x, y=Axis("", names), layers=layers)


def _shown_levels(effect: Effect, extremes: Extremes, margins: Margins) -> Ints:
    """The two that the sentence names and the commonest others, from the highest down."""
    heights = margins.estimates(effect.rows - effect.rows[extremes.lowest]).estimate
    filled = [place for place in well_filled(effect.variable.levels.counts).tolist() if np.isfinite(heights[place])]
    shown = np.array(list(dict.fromkeys([extremes.highest, extremes.lowest, *filled]))[:MAX_LEVELS])
    return np.asarray(shown[np.argsort(-heights[shown], kind="stable")])


def _average_predictions(margins: Margins, scale: ResponseScale, settings: Cells) -> Estimates:
    """On the model's scale."""
    if averages := row_averages(margins, scale):
        return averages.linked(settings)
    return margins.estimates(margins.rows_at(settings))
