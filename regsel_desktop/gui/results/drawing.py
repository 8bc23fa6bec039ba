"""The layers of a figure as pyqtgraph items."""

import html
from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from regsel_desktop.arrays import Floats
from regsel_desktop.gui.kit import theme
from regsel_desktop.results.figures import ALERT, PALETTE, Band, Boxes, Colour, Layer, Line, Points, Rule, Tiles

ROLES = {"muted": "faint", "ink": "text", "grid": "edge"}


def colour_of(colour: Colour, opacity: float = 1.0) -> QColor:
    if isinstance(colour, int):
        made = QColor(PALETTE[colour % len(PALETTE)])
    else:
        made = QColor(ALERT) if colour == "alert" else theme.colour(ROLES[colour])
    made.setAlphaF(opacity)
    return made


class Dots(NamedTuple):
    size: int
    opacity: float


def _dots_of(points: Points) -> Dots:
    if points.large:
        return Dots(8, 1.0)
    if points.small:
        return Dots(3, 0.5)
    if len(points.x) > 400:
        return Dots(4, 0.45)
    return Dots(6, 0.75)


def _width_of(line: Line) -> float:
    if line.colour == "grid":
        return 1
    return 1.2 if line.dashed else 2


def _style_of(line: Line) -> Qt.PenStyle:
    return Qt.PenStyle.DashLine if line.dashed else Qt.PenStyle.SolidLine


def item_of(layer: Layer, inverted: bool) -> Any:
    """The pyqtgraph item that draws a layer. An `inverted` y axis runs downward."""
    match layer:
        case Points(x, y):
            size, opacity = _dots_of(layer)
            brush = colour_of(layer.colour, opacity)
            return pg.ScatterPlotItem(np.array(x), np.array(y), size=size, pen=None, brush=brush)
        case Line(x, y):
            pen = pg.mkPen(colour_of(layer.colour), width=_width_of(layer), style=_style_of(layer))
            return pg.PlotCurveItem(np.array(x), np.array(y), pen=pen, connect="finite", antialias=True)
        case Band(x, low, high):
            edges = (pg.PlotCurveItem(np.array(x), np.array(edge)) for edge in (low, high))
            return pg.FillBetweenItem(*edges, brush=colour_of(layer.colour, 0.18))
        case Boxes(left, right, bottom, top):
            ends = {"x0": left, "x1": right, "y0": bottom, "y1": top}
            fill = colour_of(layer.colour)
            return pg.BarGraphItem(**{end: np.array(at) for end, at in ends.items()}, brush=fill, pen=pg.mkPen(fill))
        case Rule(axis, at):
            pen = pg.mkPen(colour_of(layer.colour), width=1, style=Qt.PenStyle.DashLine)
            if axis == "x":
                position = 0.99
                # The label takes the side of the line that has more room.
                anchors = [(0, int(inverted)), (1, int(inverted))]
            else:
                position = 0.01
                anchors = [(0, 0), (0, 0)]
            options = {"color": theme.colour("muted"), "position": position, "anchors": anchors}
            text = layer.label.replace("{", "{{").replace("}", "}}") or None  # pyqtgraph formats it
            return pg.InfiniteLine(at, 90 if axis == "x" else 0, pen, label=text, labelOpts=options)
        case Tiles(values):
            image = _tiles(np.array(values))
            if layer.numbers():
                _CellNumbers(layer).setParentItem(image)
            return image


class _CellNumbers(pg.GraphicsObject):  # type: ignore[misc]
    """The values of tiles, while their cells have room for them."""

    def __init__(self, tiles: Tiles) -> None:
        super().__init__()
        self._numbers = tiles.numbers()
        self._size = len(tiles.values)

    def boundingRect(self) -> QRectF:
        return QRectF(0, 0, self._size, self._size)

    def paint(self, painter: QPainter, *_: Any) -> None:
        to_pixels = painter.transform()
        cell = to_pixels.mapRect(QRectF(0, 0, 1, 1))
        metrics = painter.fontMetrics()
        if cell.width() < metrics.horizontalAdvance("-0.00") or cell.height() < metrics.ascent():
            return
        painter.resetTransform()
        for across, down, text, is_dark in self._numbers:
            painter.setPen(QColor("white") if is_dark else theme.colour("text"))
            painter.drawText(to_pixels.mapRect(QRectF(across, down, 1, 1)), Qt.AlignmentFlag.AlignCenter, text)
        painter.setTransform(to_pixels)


def _tiles(values: Floats) -> Any:
    def channels(colour: QColor) -> Floats:
        return np.array([colour.red(), colour.green(), colour.blue()], dtype=np.float64)

    strong = np.where(values[..., None] < 0, channels(colour_of(1)), channels(colour_of(0)))
    depth = np.nan_to_num(np.abs(values))[..., None].clip(0, 1)
    cells = (channels(theme.colour("stripe")) * (1 - depth) + strong * depth).astype(np.uint8)
    down, across = values.shape
    image = pg.ImageItem(cells, axisOrder="row-major", rect=QRectF(-0.5, -0.5, across, down), levels=(0, 255))
    if across <= 60:  # room for a gap around each cell
        upright = [(x, y) for x in range(across + 1) for y in (0, down)]
        level = [(x, y) for y in range(down + 1) for x in (0, across)]
        ends = np.array([*upright, *level], dtype=np.float64)
        gaps = pg.PlotCurveItem(*ends.T, connect="pairs", pen=theme.colour("card"))
        gaps.setParentItem(image)
    return image


def empty_legend() -> Any:
    backing = theme.colour("card")
    backing.setAlphaF(0.8)
    legend = pg.LegendItem(horSpacing=4, verSpacing=-4, labelTextColor=theme.colour("text"), brush=backing)
    legend.setEnabled(False)
    return legend


def add_to_legend(legend: Any, layer: Layer) -> None:
    colour = colour_of(layer.colour, 0.3 if isinstance(layer, Band) else 1.0)
    if isinstance(layer, Line):
        sample = pg.PlotDataItem(pen=pg.mkPen(colour, width=2, style=_style_of(layer)))
    else:
        sample = pg.ScatterPlotItem(size=9, pen=None, brush=colour, symbol="o" if isinstance(layer, Points) else "s")
    legend.addItem(sample, html.escape(layer.label[:30]))
