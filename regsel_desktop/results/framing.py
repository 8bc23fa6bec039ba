"""What part of the plane a figure shows, and where its legend is least in the way."""

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.results.figures import Axis, Band, Boxes, Figure, Layer, Line, Points, Rule

Range = tuple[float, float]


def _marks(layer: Layer) -> tuple[list[float], list[float]]:
    match layer:
        case Points(x, y) | Line(x, y):
            return x, y
        case Band(x, low, high):
            return x + x, low + high
        case Boxes(left, right, bottom, top):
            return left + right, bottom + top
        case Rule(axis, at):
            return ([at], [np.nan]) if axis == "x" else ([np.nan], [at])
    return [], []


def _all_marks(figure: Figure) -> Floats:
    return np.concatenate(
        [np.empty((2, 0)), *(np.array(_marks(layer), dtype=np.float64) for layer in figure.layers)], axis=1
    )


def _range(axis: Axis, values: Floats) -> Range:
    if axis.names is not None:
        return -0.5, max(len(axis.names), 1) - 0.5
    finite = values[np.isfinite(values)]
    low, high = axis.limits or ((float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0))
    margin = (high - low) * 0.05 or abs(low) * 0.05 or 1.0
    return low - margin, high + margin


def extent(figure: Figure) -> tuple[Range, Range]:
    x, y = _all_marks(figure)
    return _range(figure.x, x), _range(figure.y, y)


def corner_for_legend(figure: Figure) -> tuple[bool, bool]:
    """Whether the emptiest corner has high x, and whether it has high y."""
    x, y = (
        (values - low) / (high - low) for values, (low, high) in zip(_all_marks(figure), extent(figure), strict=True)
    )
    corners = [(right, up) for up in (True, False) for right in (True, False)]
    return min(
        corners, key=lambda corner: int(np.count_nonzero((abs(x - corner[0]) < 0.35) & (abs(y - corner[1]) < 0.3)))
    )
