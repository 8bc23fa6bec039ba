"""A figure as layers of plain numbers, for any painter to draw."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from regsel_desktop.arrays import Floats
from regsel_desktop.units import PLAIN, Unit

# A place in the palette, or a role.
Colour = int | Literal["muted", "ink", "alert", "grid"]


def numbers(values: ArrayLike) -> list[float]:
    """The values as a plain list, which is what a layer holds."""
    plain: list[float] = np.asarray(values, dtype=np.float64).tolist()
    return plain


@dataclass(frozen=True, kw_only=True)
class Styled:
    colour: Colour = 0
    label: str = ""  # in the legend


@dataclass(frozen=True)
class Points(Styled):
    x: list[float]
    y: list[float]
    rows: list[int] | None = None  # of the data, from 1
    names: list[str] | None = None  # shown on hovering
    large: bool = False
    small: bool = False
    thinned: bool = False  # a sample of the rows, with the outliers
    kind: Literal["points"] = "points"


@dataclass(frozen=True)
class Line(Styled):
    """NaN breaks the line."""

    x: list[float]
    y: list[float]
    dashed: bool = False
    kind: Literal["line"] = "line"


@dataclass(frozen=True)
class Band(Styled):
    x: list[float]
    low: list[float]
    high: list[float]
    kind: Literal["band"] = "band"


@dataclass(frozen=True)
class Boxes(Styled):
    """Filled rectangles: bars in either direction, or the bins of a histogram."""

    left: list[float]
    right: list[float]
    bottom: list[float]
    top: list[float]
    kind: Literal["boxes"] = "boxes"


@dataclass(frozen=True)
class Rule(Styled):
    """A reference line where `axis` has the value `at`. Its label stands beside it."""

    axis: Literal["x", "y"]
    at: float
    kind: Literal["rule"] = "rule"


@dataclass(frozen=True)
class Tiles(Styled):
    """Cells from -1 to 1, in a scale that is pale at 0. Row i is at y = i, and column j at x = j."""

    values: list[list[float]]
    scale: bool = False  # whether the colours need a key
    kind: Literal["tiles"] = "tiles"

    def numbers(self) -> list[tuple[int, int, str, bool]]:
        """The x, y and text of each cell of a small map with a key, and whether the cell is dark."""
        if not self.scale or len(self.values) > MAX_NUMBERED_TILES:
            return []
        cells = ((x, y, value) for y, row in enumerate(self.values) for x, value in enumerate(row))
        return [(x, y, f"{value:z.2f}", value > DARK_TILE) for x, y, value in cells if abs(value) >= 0]


Layer = Points | Line | Band | Boxes | Rule | Tiles


@dataclass(frozen=True)
class Axis:
    """With `names`, name i stands at i, and on the y axis the first is on top. With `log`, values are log10.

    An axis whose label is the name of a column gets that column's unit or dates without asking.
    """

    label: str
    names: list[str] | None = None
    log: bool = False
    whole: bool = False  # ticks only at whole numbers
    limits: tuple[float, float] | None = None  # otherwise all that is drawn
    unit: Unit = PLAIN
    dates: bool = False  # values are days since 1970


@dataclass(frozen=True)
class Drag:
    """In the window, dragging over a figure sets an option of its analysis to the value of the nearest stop."""

    option: str
    x: list[float]
    y: list[float]
    values: list[float]


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    x: Axis
    y: Axis
    layers: tuple[Layer, ...]
    drag: Drag | None = None

    @property
    def caption(self) -> str:
        thinned = any(isinstance(layer, Points) and layer.thinned for layer in self.layers)
        return f"{self.title} (a sample, with the outliers)" if thinned else self.title


def bars(ends: ArrayLike, starts: ArrayLike = 0.0, *, colour: Colour = 0, label: str = "") -> Boxes:
    """Horizontal bars, one for each name on the y axis; NaN leaves a name without one."""
    right = np.asarray(ends, dtype=np.float64)
    at = np.flatnonzero(np.isfinite(right))
    left = np.broadcast_to(np.asarray(starts, dtype=np.float64), right.shape)
    return Boxes(
        numbers(left[at]), numbers(right[at]), numbers(at - 0.32), numbers(at + 0.32), colour=colour, label=label
    )


def segments(
    x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike, *, colour: Colour = 0, label: str = ""
) -> Line:
    """Separate strokes, each from (x0, y0) to (x1, y1), as one broken line."""
    gap = np.full(np.shape(np.asarray(x0)), np.nan)
    x = numbers(np.column_stack([x0, x1, gap]).ravel())
    y = numbers(np.column_stack([y0, y1, gap]).ravel())
    return Line(x, y, colour=colour, label=label)


def interval_layers(middle: Floats, low: Floats, high: Floats) -> tuple[Layer, ...]:
    """An estimate and its interval for each name on the y axis, pale where the interval holds zero."""
    layers: list[Layer] = [Rule("x", 0.0, colour="muted")]
    clear = (low > 0) | (high < 0)
    colours: tuple[Colour, Colour] = (0, "muted")
    for chosen, colour in zip((clear, ~clear), colours, strict=True):
        at = np.flatnonzero(chosen & np.isfinite(middle))
        layers.append(segments(low[at], at, high[at], at, colour=colour))
        layers.append(Points(numbers(middle[at]), numbers(at), colour=colour, large=True))
    return tuple(layers)


# Okabe and Ito's colours, which readers with any common colour blindness can tell apart, after RegSel's blue.
PALETTE = ("#2f73d8", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8c6bb1", "#a6a22e")
ALERT = "#d55e00"
MAX_NUMBERED_TILES = 12  # across
DARK_TILE = 0.7
