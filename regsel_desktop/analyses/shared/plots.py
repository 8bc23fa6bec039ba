"""Layers that several analyses draw, at a cost to the window that is free of the number of rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.models.inference import Estimates
from regsel_desktop.results.figures import Boxes, Colour, Line, Points, numbers, segments

MAX_POINTS = 3000
MAX_AXIS_LEVELS = 30
MAX_NAMES = 20  # down the side of a chart


@dataclass(frozen=True)
class Choice:
    """Those of a chart's bars or points that it has room for."""

    places: Ints
    total: int

    def names(self, names: Sequence[str]) -> list[str]:
        return [names[place] for place in self.places]

    def title(self, title: str, which: str) -> str:
        """If some are left out, it begins with `which` are shown, where a narrow chart cannot cut that off."""
        if len(self.places) == self.total:
            return title
        return f"{len(self.places)} {which} of {self.total:,} · {title}"


def most_important(importance: Floats, keep_order: bool = False) -> Choice:
    """All in their own order if they fit. Otherwise the most important, and those first unless `keep_order`."""
    if len(importance) <= MAX_NAMES:
        return Choice(np.arange(len(importance)), len(importance))
    places = np.argsort(-importance, kind="stable")[:MAX_NAMES]  # NaN sorts last
    return Choice(np.sort(places) if keep_order else places, len(importance))


def clearest(estimates: Estimates, level: float) -> Choice:
    """Those whose intervals lie farthest from zero, so that a wild estimate from two rows does not lead."""
    low, high = estimates.interval(level)
    distance = np.maximum(low, -high)
    return most_important(np.where(np.isnan(distance), abs(estimates.estimate), distance))


def thinned(x: Floats, y: Floats, most: int = MAX_POINTS) -> Ints:
    """A random share, which keeps the look of the cloud, and a point of every grid cell, which keeps the outliers."""
    present = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if len(present) <= most:
        return present
    side = int(np.sqrt(most))
    across = _cells_along(x[present], side)
    down = _cells_along(y[present], side)
    witness = np.full(side * side, -1)
    witness[across * side + down] = present
    extremes = [present[pick(values[present])] for values in (x, y) for pick in (np.argmin, np.argmax)]
    sample = np.random.default_rng(0).choice(present, most * 2 // 3, replace=False)
    return np.unique(np.concatenate([witness[witness >= 0], extremes, sample]))


def _cells_along(values: Floats, count: int) -> Ints:
    """For each value, which of `count` cells across their range holds it."""
    return np.asarray((values - values.min()) * ((count - 1) / (np.ptp(values) or 1)), dtype=np.int64)


def scatter(x: Floats, y: Floats, rows: Ints, colour: Colour = 0, label: str = "", most: int = MAX_POINTS) -> Points:
    shown = thinned(x, y, most)
    numbered = (rows[shown] + 1).tolist()
    is_sample = most < np.count_nonzero(np.isfinite(x) & np.isfinite(y))
    return Points(numbers(x[shown]), numbers(y[shown]), numbered, thinned=bool(is_sample), colour=colour, label=label)


def jittered(codes: Floats) -> Floats:
    """Moved a little at random, so that the points of one level do not hide each other."""
    return codes + np.random.default_rng(0).uniform(-0.2, 0.2, len(codes))


def smoother(x: Floats, y: Floats, span: float = 0.6) -> Line:
    """Local straight lines with tricube weights, through the means of up to 400 narrow bins."""
    present = np.isfinite(x) & np.isfinite(y)
    x = x[present]
    y = y[present]
    if len(x) < 8 or not np.ptp(x):
        return Line([], [])
    edges = np.unique(np.quantile(x[:: len(x) // 20_000 + 1], np.linspace(0, 1, 400), method="nearest"))
    bins = np.searchsorted(edges, x)
    count = np.bincount(bins).astype(np.float64)
    filled = count > 0
    count = count[filled]
    at = np.bincount(bins, x)[filled] / count
    mean = np.bincount(bins, y)[filled] / count
    grid = np.linspace(at[0], at[-1], 60) if len(at) > 10 else at
    offsets = at - grid[:, None]
    order = np.argsort(abs(offsets), axis=1)
    enough = (np.cumsum(count[order], axis=1) < span * len(x)).sum(axis=1)
    reach = np.take_along_axis(abs(offsets), order, axis=1)[np.arange(len(grid)), enough] * 1.001 + 1e-9 * np.ptp(x)
    weights = count * (1 - np.minimum(abs(offsets) / reach[:, None], 1) ** 3) ** 3
    weights /= weights.sum(axis=1, keepdims=True)
    centre = np.vecdot(weights, offsets)
    centred = offsets - centre[:, None]
    slope = (weights * centred) @ mean / (np.vecdot(weights, centred**2) + 1e-6 * reach**2)
    return Line(numbers(grid), numbers(weights @ mean - slope * centre), colour=1)


def level_means(codes: Floats, y: Floats, colour: Colour = 1, label: str = "") -> Line:
    present = np.isfinite(codes) & np.isfinite(y)
    levels = codes[present].astype(np.int64)
    counts = np.bincount(levels)
    at = np.flatnonzero(counts)
    return Line(numbers(at), numbers(np.bincount(levels, y[present])[at] / counts[at]), colour=colour, label=label)


def bin_counts(values: Floats, most: int = 50) -> tuple[Floats, Floats]:
    """The counts and the edges of the bins.

    Whole numbers get bins of whole widths, since uneven ones would show a pattern that is not there.
    """
    values = values[np.isfinite(values)]
    if not len(values):
        return np.zeros(1), np.arange(2.0)
    low = values.min()
    span = np.ptp(values)
    bins = int(np.clip(np.sqrt(len(values)) * 1.2, 5, most))
    if span < 1e6 and abs(low) < 1e14 and (values[:1000] == np.round(values[:1000])).all():
        width = np.ceil((span + 1) / bins)
        low -= 0.5
    else:
        width = span / bins * (1 + 1e-9) or abs(low) * 0.1 or 1.0
    counts = np.bincount(((values - low) / width).astype(np.int64)).astype(np.float64)
    return counts, low + width * np.arange(len(counts) + 1)


def histogram(values: Floats, colour: Colour = 0) -> Boxes:
    counts, edges = bin_counts(values)
    gap = (edges[1] - edges[0]) * 0.06
    return Boxes(
        numbers(edges[:-1] + gap),
        numbers(edges[1:] - gap),
        [0.0] * len(counts),
        numbers(counts),
        colour=colour,
    )


def mean_intervals(means: Floats, low: Floats, high: Floats) -> tuple[Line, Points]:
    """A mean and its interval for each name on the y axis; NaN leaves a name without one."""
    at = np.flatnonzero(np.isfinite(means))
    return segments(low[at], at, high[at], at), Points(numbers(means[at]), numbers(at), large=True)
