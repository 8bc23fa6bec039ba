"""A figure as a small plot without axes, painted directly: a list may hold dozens."""

import math
import re
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPainterPath, QPen

from regsel_desktop.gui.kit import theme
from regsel_desktop.gui.results.drawing import colour_of
from regsel_desktop.results.amounts import amount
from regsel_desktop.results.figures import Axis, Band, Figure, Line, Points
from regsel_desktop.results.framing import Range, extent

LABEL_PIXELS = 9
LEAST_LABELLED_HEIGHT = 34
MANY_POINTS = 10
ROW_COUNT = re.compile(r" \([\d,]+\)$")  # after a level, for which only the enlarged plot has room


def paint_spark(painter: QPainter, box: QRectF, figure: Figure) -> None:
    """The response always runs upward, so levels that the figure lists downward stand side by side here."""
    is_turned = figure.y.names is not None
    across, up = reversed(extent(figure)) if is_turned else extent(figure)
    painter.save()
    if box.height() >= LEAST_LABELLED_HEIGHT:
        _paint_ends(painter, box, _ends(figure.y if is_turned else figure.x, across))
        box = box.adjusted(0, 0, 0, -LABEL_PIXELS - 3)
    painter.setPen(theme.colour("line"))
    painter.drawLine(box.bottomLeft(), box.bottomRight())
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    box = box.adjusted(0, 2, 0, -2)

    def placed(xs: Sequence[float], ys: Sequence[float]) -> list[QPointF | None]:
        pairs = zip(ys, xs, strict=True) if is_turned else zip(xs, ys, strict=True)
        return [
            QPointF(box.left() + _share(x, across) * box.width(), box.bottom() - _share(y, up) * box.height())
            if math.isfinite(x + y)
            else None
            for x, y in pairs
        ]

    for layer in figure.layers:
        match layer:
            case Band(x, low, high):
                outline = [point for point in placed([*x, *x[::-1]], [*low, *high[::-1]]) if point is not None]
                painter.fillPath(_path(outline), colour_of(layer.colour, 0.2))
            case Line(x, y):
                pen = QPen(colour_of(layer.colour, 0.5), 1) if is_turned else QPen(colour_of(layer.colour), 1.6)
                painter.strokePath(_path(placed(x, y)), pen)
            case Points(x, y):
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(colour_of(layer.colour))
                radius = 1.5 if len(x) > MANY_POINTS else 2.5
                for point in placed(x, y):
                    if point is not None:
                        painter.drawEllipse(point, radius, radius)
    painter.restore()


def _share(value: float, limits: Range) -> float:
    low, high = limits
    return (value - low) / (high - low)


def _path(points: Sequence[QPointF | None]) -> QPainterPath:
    """None breaks it."""
    path = QPainterPath()
    is_drawing = False
    for point in points:
        if point is not None and is_drawing:
            path.lineTo(point)
        elif point is not None:
            path.moveTo(point)
        is_drawing = point is not None
    return path


def _ends(axis: Axis, shown: Range) -> tuple[str, str]:
    """What stands at the left of the axis, and at its right."""
    if axis.names:
        return ROW_COUNT.sub("", axis.names[0]), ROW_COUNT.sub("", axis.names[-1])
    margin = (shown[1] - shown[0]) / 22  # that `extent` added
    return _reading(axis, shown[0] + margin, margin), _reading(axis, shown[1] - margin, margin)


def _reading(axis: Axis, value: float, margin: float) -> str:
    if axis.dates:
        return str(np.datetime64(round(value), "D"))[:-3]
    if abs(value) < 1e-9 * margin:
        value = 0.0
    digits = 3 if abs(value) < 100 * margin else 4
    return amount(10**value if axis.log else value, axis.unit, digits)


def _paint_ends(painter: QPainter, box: QRectF, ends: tuple[str, str]) -> None:
    font = painter.font()
    font.setPixelSize(LABEL_PIXELS)
    painter.setFont(font)
    painter.setPen(theme.colour("muted"))
    for text, side in zip(ends, (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight), strict=True):
        short = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width() / 2) - 3)
        painter.drawText(box, side | Qt.AlignmentFlag.AlignBottom, short)
