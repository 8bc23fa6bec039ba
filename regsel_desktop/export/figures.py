"""Figures for print, drawn by matplotlib from the same layers as the plots on screen."""

import io
import math
import textwrap
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from regsel_desktop.results.figures import (
    ALERT,
    PALETTE,
    Axis,
    Band,
    Boxes,
    Colour,
    Figure,
    Layer,
    Line,
    Points,
    Rule,
    Tiles,
)
from regsel_desktop.results.framing import extent
from regsel_desktop.results.ticks import date_ticks, log_ticks, tick_texts
from regsel_desktop.units import YEAR

FIGURE_FORMATS = {".png": "PNG image", ".svg": "SVG drawing", ".pdf": "PDF drawing"}
PRINT_DPI = 300
WIDTH = 6.5  # inches
NAME_HEIGHT = 0.16  # inches for each name on the y axis
LETTER_WIDTH = 0.062  # inches, on average
LOW = 1.8  # inches: a plot or an axis under this has room for little
MAX_NAMES_ON_A_PAGE = 45
ROLES = {"muted": "#8b94a3", "ink": "#1b2230", "grid": "#c8ced8", "alert": ALERT}
# The first comes with matplotlib. The others fill in scripts that it lacks, where the machine has them.
FONTS = (
    "DejaVu Sans",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Arial Unicode MS",
    "Noto Sans CJK JP",
    "Droid Sans Fallback",
)
STYLE = {
    "text.parse_math": False,
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": ROLES["muted"],
    "legend.frameon": False,
    "pdf.fonttype": 42,
}
# Without a date, the same figure gives the same file.
METADATA: dict[str, dict[str, None]] = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
_DRAWING = threading.Lock()  # matplotlib's settings and fonts are shared by all threads


@dataclass(frozen=True)
class Picture:
    """Sizes are in inches."""

    content: bytes
    description: str
    width: float
    height: float


class Size(NamedTuple):
    """In inches."""

    width: float
    height: float


def plates_of(figures: Sequence[Figure]) -> Iterator[Sequence[Figure]]:
    """Those that are drawn together on a page. Names on an axis, or a long legend, need its whole width."""

    def is_wide(figure: Figure) -> bool:
        return figure.y.names is not None or sum(bool(layer.label) for layer in figure.layers) > 4

    plain = [figure for figure in figures if not is_wide(figure)]
    yield from ([figure] for figure in figures if is_wide(figure))
    yield from (plain[start : start + 4] for start in range(0, len(plain), 4))


def draw(
    figures: Sequence[Figure],
    kind: str,
    dpi: float = PRINT_DPI,
    most_names: int = MAX_NAMES_ON_A_PAGE,
    size: Size | None = None,
    titled: bool = True,
) -> Picture:
    """The figures two abreast in one picture. `kind` is its suffix, and `most_names` cuts a long y axis short.

    A picture that is not `titled` leaves its title to a caption, which can take it from the description.
    """
    import matplotlib.figure  # slow to load
    from matplotlib import font_manager, style

    across = min(len(figures), 2)
    down = math.ceil(len(figures) / across)
    width, height = size or Size(WIDTH, _height(figures[0], across, down, most_names))
    out = io.BytesIO()
    fonts = [name for name in FONTS if name in font_manager.get_font_names()]
    with _DRAWING, style.context(["default", {**STYLE, "font.family": fonts}]):
        sheet = matplotlib.figure.Figure((width, height))
        sheet.set_layout_engine("constrained", hspace=0.08, wspace=0.06)
        for place, figure in enumerate(figures):
            _plot(
                sheet.add_subplot(down, across, place + 1),
                figure,
                Size(width / across, height / down),
                most_names,
                titled,
            )
        sheet.savefig(out, format=kind[1:], dpi=dpi, metadata=METADATA[kind])
    captions = (_caption(each, most_names) or f"{each.y.label} against {each.x.label}" for each in figures)
    return Picture(out.getvalue(), "; ".join(captions), width, height)


def _caption(figure: Figure, most_names: int) -> str:
    count = len(figure.y.names or ())
    return f"{figure.caption} (the first {most_names} of {count:,})" if count > most_names else figure.caption


def _height(first: Figure, across: int, down: int, most_names: int) -> float:
    """Of a picture, in inches."""
    if first.y.names is None:
        return 2.9 if across == 1 else 2.5 * down
    height = max(min(len(first.y.names), most_names) * NAME_HEIGHT, 0.8) + 0.85
    if _is_slanted(first.x, WIDTH):
        height += 0.7
    return height


def _plot(axes: Any, figure: Figure, size: Size, most_names: int, titled: bool) -> None:
    width, height = size
    keys = []
    for layer in figure.layers:
        artist = _layer(axes, layer)
        if layer.label and not isinstance(layer, Rule):
            keys.append((artist, layer.label))
    x_limits, y_limits = extent(figure)
    if figure.y.names is not None:
        low, high = y_limits
        y_limits = (min(high, most_names - 0.5), low)  # names read from the top
    names_width = max((len(_short(name)) for name in figure.y.names or ()), default=0) * LETTER_WIDTH
    _axis(axes.xaxis, figure.x, x_limits, max(width - names_width, 1), 60)
    _axis(axes.yaxis, figure.y, y_limits, min(height, 3), most_names)
    if _is_slanted(figure.x, width):
        for label in axes.get_xticklabels():
            label.set(rotation=45, ha="right", rotation_mode="anchor")
    axes.set(xlim=x_limits, ylim=y_limits)
    letters_per_inch = 14 if figure.y.names is None else 10
    if titled:
        axes.set_title(textwrap.fill(_caption(figure, most_names), int(width * letters_per_inch)), loc="left")
    if keys:
        _legend(axes, keys, size)


def _legend(axes: Any, keys: list[tuple[Any, str]], size: Size) -> None:
    """`keys` are what was drawn, each with its label."""
    style: dict[str, object] = {"fontsize": 7}
    if size.width == WIDTH:
        style = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    elif size.height < LOW:  # inside, it would cover the lines
        fits_one_line = sum(len(_short(label)) + 6 for _, label in keys) * LETTER_WIDTH < size.width - 0.5
        columns = len(keys) if fits_one_line else 1
        style |= {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": columns, "borderaxespad": 0}
    legend = axes.legend([artist for artist, _ in keys], ["key"] * len(keys), **style)
    for text, (_, label) in zip(legend.get_texts(), keys, strict=True):
        text.set_text(_short(label))  # afterwards, since matplotlib hides a label that starts with _


def _short(name: str) -> str:
    return name if len(name) <= 44 else f"{name[:26]}…{name[-17:]}"


def _is_slanted(axis: Axis, width: float) -> bool:
    """Whether its names are too long to stand side by side."""
    widest = max(map(len, axis.names or [""]))
    return widest > 4 and widest * len(axis.names or ()) > width * 11


def _axis(drawn: Any, axis: Axis, limits: tuple[float, float], length: float, most_names: int) -> None:
    from matplotlib.ticker import MaxNLocator

    drawn.set_label_text(textwrap.fill(axis.label, int(length * 14)))
    if axis.names is not None:
        names = axis.names[:most_names] if drawn.axis_name == "y" else axis.names
        max_ticks = most_names if drawn.axis_name == "y" or _is_slanted(axis, length) else int(length * 4)
        at = range(0, len(names), math.ceil(len(names) / max_ticks) or 1)
        drawn.set_ticks(at, [_short(names[place]) for place in at])
    elif axis.log:
        low, high = limits
        powers = np.arange(np.floor(low), high, max((high - low) // 6, 1)).tolist()
        ticks = log_ticks(low, high) if high - low < 2.5 else powers
        drawn.set_ticks(ticks, tick_texts(axis, ticks))
    elif axis.dates:
        days = date_ticks(*limits, 7 if length > 4 else 4)
        drawn.set_ticks(days, tick_texts(axis, days))
    else:
        if length > 4:
            intervals = 9
        elif length < LOW:
            intervals = 3
        elif length < 3 and drawn.axis_name == "x":
            intervals = 4
        elif drawn.axis_name == "x":
            intervals = 6
        else:
            intervals = 7
        low, high = limits
        locator = MaxNLocator(intervals, steps=[1, 2, 5, 10], integer=axis.whole or axis.unit == YEAR)
        values = [float(value) for value in locator.tick_values(low, high) if low <= value <= high]
        drawn.set_ticks(values, tick_texts(axis, values))


def _colour(colour: Colour) -> str:
    return PALETTE[colour % len(PALETTE)] if isinstance(colour, int) else ROLES[colour]


def _layer(axes: Any, layer: Layer) -> Any:
    colour = _colour(layer.colour)
    match layer:
        case Points(x, y):
            return axes.plot(x, y, "o", color=colour, markeredgewidth=0, **_marker(layer))[0]
        case Line(x, y):
            return axes.plot(x, y, "--" if layer.dashed else "-", color=colour, linewidth=_thickness(layer))[0]
        case Band(x, low, high):
            return axes.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)
        case Boxes(left, right, bottom, top):
            return axes.bar(
                left, np.subtract(top, bottom), np.subtract(right, left), bottom, align="edge", color=colour
            )
        case Rule():
            return _rule(axes, layer, colour)
        case Tiles(values):
            for across, down, text, is_dark in layer.numbers():
                axes.text(across, down, text, ha="center", va="center", color="white" if is_dark else ROLES["ink"])
            return _tiles(axes, np.array(values, ndmin=2), layer.scale)


def _marker(points: Points) -> dict[str, float]:
    """The more points there are, the smaller and fainter each is."""
    if points.large:
        return {"markersize": 5, "alpha": 1.0}
    if points.small:
        return {"markersize": 1.6, "alpha": 0.5}
    if len(points.x) > 400:
        return {"markersize": 2.4, "alpha": 0.45}
    return {"markersize": 4, "alpha": 0.75}


def _thickness(line: Line) -> float:
    if line.colour == "grid":
        return 0.6
    return 0.9 if line.dashed else 1.4


def _rule(axes: Any, rule: Rule, colour: str) -> Any:
    """A dashed line across the plot, labelled where it meets the axis."""
    style = {"color": colour, "linewidth": 0.8, "linestyle": "--"}
    if rule.axis == "x":
        axes.axvline(rule.at, **style)
        return axes.annotate(rule.label, (rule.at, 0), (3, 3), ("data", "axes fraction"), "offset points", fontsize=7)
    axes.axhline(rule.at, **style)
    return axes.annotate(rule.label, (0, rule.at), (3, 3), ("axes fraction", "data"), "offset points", fontsize=7)


def _tiles(axes: Any, values: Any, scale: bool) -> Any:
    from matplotlib.colors import LinearSegmentedColormap

    ramp = LinearSegmentedColormap.from_list("tiles", [PALETTE[1], "#f5f7fa", PALETTE[0]])
    y, x = (np.arange(count + 1) - 0.5 for count in values.shape)
    gap = 0.6 if values.size <= 5000 else 0.0
    mesh = axes.pcolormesh(x, y, np.nan_to_num(values), cmap=ramp, vmin=-1, vmax=1, edgecolors="white", linewidth=gap)
    if scale:
        axes.figure.colorbar(mesh, ax=axes, ticks=[-1, 0, 1]).outline.set_visible(False)
    return mesh
