"""The chart of predictions: a line for each of a few rows, and a curve through many."""

import numpy as np

from regsel_desktop.analyses.shared.new_rows import RowsToPredict
from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.models.prediction import Limits
from regsel_desktop.results.figures import Axis, Band, Figure, Layer, Points, numbers, segments
from regsel_desktop.results.formatting import percent

MAX_NAMED = 25
MAX_DRAWN = 200


def prediction_chart(
    rows: RowsToPredict,
    limits: Limits,
    extrapolated: Flags,
    actual: Floats | None,
    level: float,
    response: Axis,
    range_name: str,
) -> Figure:
    """In the order of the predictions, unless a few rows are named by their dates."""
    known = np.flatnonzero(np.isfinite(limits.mean))
    ranked = known[np.argsort(limits.mean[known], kind="stable")]
    title = f"Predictions, {percent(level)} ranges"
    if len(known) > MAX_NAMED:
        return _curve(rows, limits, extrapolated, actual, ranked, title, response, range_name)
    order = ranked[::-1]
    if rows.identifier and rows.data.columns[rows.identifier].kind == "date":
        order = known[np.argsort(rows.data.columns[rows.identifier].values[known], kind="stable")]

    low = _finite(limits.single_low[order])
    high = _finite(limits.single_high[order])
    layers: list[Layer] = []
    for colour, chosen in enumerate((~extrapolated[order], extrapolated[order])):
        at = np.flatnonzero(chosen)
        label = "Extrapolation" if colour and len(at) else ""
        layers.append(segments(low[at], at, high[at], at, colour=colour))
        layers.append(Points(numbers(limits.mean[order[at]]), numbers(at), colour=colour, label=label, large=True))
    if actual is not None:
        at = np.flatnonzero(np.isfinite(actual[order]))
        layers.append(Points(numbers(actual[order[at]]), numbers(at), colour=2, label="Actual"))
    return Figure("predictions", title, response, Axis("", rows.names(order)), tuple(layers))


def _curve(
    rows: RowsToPredict,
    limits: Limits,
    extrapolated: Flags,
    actual: Floats | None,
    ranked: Ints,
    title: str,
    response: Axis,
    range_name: str,
) -> Figure:
    """Of very many rows, evenly spaced ranks give the same curve."""
    ranks = np.unique(np.linspace(1, len(ranked), MAX_DRAWN).round().astype(np.int64))
    drawn = ranked[ranks - 1]

    def points(values: Floats, chosen: Flags, colour: int, label: str) -> Points:
        names = rows.names(drawn[chosen])
        heights = numbers(values[drawn[chosen]])
        return Points(numbers(ranks[chosen]), heights, names=names, colour=colour, label=label, small=not colour)

    low = numbers(_finite(limits.single_low[drawn]))
    high = numbers(_finite(limits.single_high[drawn]))
    layers: list[Layer] = [
        Band(numbers(ranks), low, high, label=range_name),
        points(limits.mean, ~extrapolated[drawn], 0, "Predicted"),
    ]
    if extrapolated[drawn].any():
        layers.append(points(limits.mean, extrapolated[drawn], 1, "Extrapolation"))
    if actual is not None:
        layers.append(points(actual, np.isfinite(actual[drawn]), 2, "Actual"))
    if len(drawn) < len(ranked):
        title += f" ({len(drawn):,} of {len(ranked):,})"
    x = Axis("Rows, lowest first", whole=True)
    return Figure("predictions", title, x, response, tuple(layers))


def _finite(values: Floats) -> Floats:
    """A range without an end cannot be drawn."""
    return np.where(np.isfinite(values), values, np.nan)
