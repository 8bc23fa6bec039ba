"""Adjusted means as plots."""

import numpy as np

from regsel_desktop.analyses.shared.plots import MAX_AXIS_LEVELS, mean_intervals
from regsel_desktop.analyses.shared.response_scale import response_scale
from regsel_desktop.models.means import Means
from regsel_desktop.results.figures import Axis, Figure, Layer, Line, Points, numbers, segments
from regsel_desktop.results.formatting import percent

MAX_LETTERS_DRAWN = 3  # beside a name
MAX_LINES = 6
MAX_STOPS = 12  # along a line
LINES_APART = 0.05  # sideways, so that their intervals do not hide each other


def means_figure(means: Means, letters: list[str] | None, level: float) -> Figure:
    sizes = sorted(len(variable.levels.counts) for variable in means.variables)
    is_drawable = len(sizes) == 2 and sizes[0] <= MAX_LINES and sizes[1] <= MAX_STOPS
    if is_drawable and np.isfinite(means.estimates.estimate).any():
        return _interaction(means, level)
    return ranked_figure(means, letters, level)


def _interaction(means: Means, level: float) -> Figure:
    """A line for each level of the variable that has fewer. Without an interaction they would be parallel."""
    scale = response_scale(means.margins.fit)
    found = means.estimates
    middle, low, high = (scale.shown(values) for values in (found.estimate, *found.interval(level)))
    lines, stops = means.variables
    places = np.arange(len(middle)).reshape(len(lines.levels.labels), -1, order="F")
    if places.shape[0] > places.shape[1]:
        lines, stops = stops, lines
        places = places.T
    layers: list[Layer] = []
    for colour, (label, own) in enumerate(zip(lines.levels.labels, places, strict=True)):
        x = np.arange(len(own)) + LINES_APART * (colour - (len(places) - 1) / 2)
        is_known = np.isfinite(middle[own])
        layers.append(segments(x, low[own], x, high[own], colour=colour))
        layers.append(Line(numbers(x), numbers(middle[own]), colour=colour, label=f"{lines.name} {label}"))
        layers.append(Points(numbers(x[is_known]), numbers(middle[own][is_known]), colour=colour, large=True))
    title = f"Interaction plot with {percent(level)} intervals"
    return Figure("interaction", title, Axis(stops.name, stops.levels.labels), scale.axis, tuple(layers))


def ranked_figure(means: Means, letters: list[str] | None, level: float) -> Figure:
    """From the highest down. If no mean is estimable, it shows differences from the commonest level."""
    scale = response_scale(means.margins.fit)
    labels = means.labels
    commonest = np.argsort(-means.counts, kind="stable")
    found = means.estimates
    title = f"Adjusted means with {percent(level)} intervals"
    x = scale.axis
    placed = scale.shown
    if np.isnan(found.estimate).all():
        found = means.margins.estimates(means.rows - means.rows[commonest[0]])
        title = f"Adjusted differences with {percent(level)} intervals"
        x = scale.relative_axis(labels[commonest[0]])
        placed = scale.compared
    shown = commonest[np.isfinite(found.estimate[commonest])]
    if len(shown) > MAX_AXIS_LEVELS:
        shown = shown[:MAX_AXIS_LEVELS]
        title += f": the {len(shown)} commonest levels"
    shown = shown[np.argsort(-found.estimate[shown], kind="stable")]
    found = found.take(shown)
    low, high = found.interval(level)
    layers = mean_intervals(placed(found.estimate), placed(low), placed(high))
    if letters and max(map(len, letters)) > MAX_LETTERS_DRAWN:
        letters = None
    names = [f"{labels[at]} ({letters[at]})" if letters and letters[at] else labels[at] for at in shown]
    return Figure("means", title, x, Axis("", names), layers)
