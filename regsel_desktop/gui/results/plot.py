"""A figure on screen: hovering names a point, and clicking or dragging picks rows."""

import html
import sys
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPoint, QRect, Qt, Signal
from PySide6.QtGui import QFontMetrics, QMouseEvent, QPainter, QShowEvent, QWheelEvent
from PySide6.QtWidgets import QRubberBand, QToolTip

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.gui.kit import theme
from regsel_desktop.gui.kit.turns import Pieces, Work, in_own_turn, in_turns
from regsel_desktop.gui.kit.widgets import tip
from regsel_desktop.gui.results.drawing import add_to_legend, colour_of, empty_legend, item_of
from regsel_desktop.results.figures import Axis, Boxes, Drag, Figure, Points, Rule, Tiles
from regsel_desktop.results.framing import corner_for_legend, extent
from regsel_desktop.results.ticks import date_ticks, log_ticks, position_text, tick_texts
from regsel_desktop.units import YEAR

MAX_REACH = 8  # pixels from the pointer to the point that it means
MAX_NAMES_SHARE = 0.55  # of a plot's width
MAX_SLANTED_HEIGHT = 130
MAX_SHORT_NAME = 3  # characters. Crowded names that are so short are thinned out, and longer ones slanted.
NAME_MARGIN = 13  # pyqtgraph leaves out a name that reaches past its axis
LEAST_TEXT_GAP = 3  # pixels
NARROW = 340  # pixels. In a narrower plot, long names would leave no room for the data.
TWO_LINES = 28  # pixels, for a name and its row
SLANT = 0.71  # the height of a slanted name, as a share of its length


class _Axis(pg.AxisItem):  # type: ignore[misc]
    def __init__(self, side: str) -> None:
        super().__init__(side, maxTickLength=4)
        self.spec = Axis("")
        self.slanted = False
        self.inside = False  # names stand over their rows, within the plot
        self.enableAutoSIPrefix(False)
        self.setStyle(maxTickLevel=0, hideOverlappingLabels=False)

    @property
    def label_height(self) -> int:
        return 16 if self.spec.label else 0

    def _room_for_tick(self) -> int:
        """The fewest pixels from one tick to the next."""
        if self.spec.names is None:
            return 70 if self.orientation == "bottom" else 27
        if self.slanted:
            return 18
        longest = max(map(len, self.spec.names), default=1)
        if self.orientation == "left" or longest > MAX_SHORT_NAME:
            return 1  # every name shows, shortened if need be
        return longest * 8 + 6

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        low, high = sorted((low, high))
        room = self._room_for_tick()
        rough = (high - low) / max(size / room, 1)
        if not 0 < rough < np.inf:
            return []
        if self.spec.dates:
            return [(1, date_ticks(low, high, size / room))]
        round_steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
        step = next(each for each in round_steps if each >= rough * 0.85)
        if self.spec.names is None and np.floor(high / step) <= np.ceil(low / step):  # one tick gives no scale
            step /= 2.5 if f"{step:e}"[0] == "5" else 2
        if self.spec.log and high - low < 2.5:
            return [(1, log_ticks(low, high))]
        if self.spec.names is not None or self.spec.whole or self.spec.log or self.spec.unit == YEAR:
            step = max(step, 1)
        return [(step, (np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step).tolist())]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if (names := self.spec.names) is not None:
            room = self.width() - NAME_MARGIN if self.orientation == "left" else self.width() / max(len(values), 1)
            texts = (names[round(value)] if 0 <= round(value) < len(names) else "" for value in values)
            return [_shortened(text, QFontMetrics(self.font()), int(room)) for text in texts]
        readings = tick_texts(self.spec, values)
        return self._spaced(values, readings) if self.orientation == "bottom" else readings

    def _spaced(self, values: list[float], texts: list[str]) -> list[str]:
        """Where the texts of neighbouring ticks would run together, every other is blank."""
        if len(values) < 2:
            return texts
        room = np.diff(values).min() / abs(self.range[1] - self.range[0]) * self.geometry().width()
        widths = np.array([QFontMetrics(self.font()).horizontalAdvance(text) for text in texts])
        if (widths[1:] + widths[:-1]).max() / 2 + LEAST_TEXT_GAP <= room:
            return texts
        return ["" if place % 2 else text for place, text in enumerate(texts)]

    def paint(self, *arguments: Any) -> None:
        """If an error left a paint, PySide would free the next method that it looks up, and crash."""
        try:
            super().paint(*arguments)
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)

    def drawPicture(self, painter: QPainter, *specs: Any) -> None:
        """pyqtgraph cannot turn labels, so names too long to stand side by side are drawn here."""
        super().drawPicture(painter, *specs)
        if self.inside:
            self._draw_inside(painter)
        if not self.slanted or self.spec.names is None:
            return
        low, high = self.range
        width = self.geometry().width()
        room = int((self.height() - 12 - self.label_height) / SLANT)
        painter.setPen(self.textPen())
        for value in (at for _, ticks in self.tickValues(low, high, width) for at in ticks):
            text = _shortened(self.spec.names[round(value)], painter.fontMetrics(), room)
            painter.save()
            painter.translate((value - low) / (high - low) * width, 7)
            painter.rotate(-45)
            painter.drawText(-painter.fontMetrics().horizontalAdvance(text), 5, text)
            painter.restore()

    def _draw_inside(self, painter: QPainter) -> None:
        low, high = sorted(self.range)
        painter.setPen(self.textPen())
        for place, name in enumerate(self.spec.names or []):
            if low < place < high:
                down = (place - low) / (high - low) * self.geometry().height()
                text = _shortened(name, painter.fontMetrics(), int(self.linkedView().width()) - 6)
                painter.drawText(int(self.width()) + 5, int(down) - 7, text)

    def resizeEvent(self, event: Any = None) -> None:
        """A label wider than its axis spreads to the left, under the names, where it is not cut off."""
        super().resizeEvent(event)
        if self.orientation == "bottom" and self.label is not None:
            self.label.setX(min(self.label.x(), self.size().width() + 12 - self.label.boundingRect().width()))

    def boundingRect(self) -> Any:
        return super().boundingRect().adjusted(-70 if self.slanted else 0, 0, NARROW if self.inside else 0, 0)


def _shortened(name: str, metrics: QFontMetrics, room: int) -> str:
    """To fit the room. In `variable: level` the variable gives way first, since levels tell the names apart."""
    variable, colon, level = name.rpartition(": ")
    if colon and metrics.horizontalAdvance(name) > room:
        spare = max(room - metrics.horizontalAdvance(colon + level), room // 3)
        variable = metrics.elidedText(variable, Qt.TextElideMode.ElideRight, spare) + colon
        left = room - metrics.horizontalAdvance(variable)
        return variable + metrics.elidedText(level, Qt.TextElideMode.ElideMiddle, left)
    return metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, room)


def _widest(metrics: QFontMetrics, names: list[str] | None) -> int:
    return max(map(metrics.horizontalAdvance, sorted(names or [""], key=len)[-10:]))


class Plot(pg.PlotWidget):  # type: ignore[misc]
    rows_picked = Signal(object, bool)  # counted from 0, and whether they add to the selection
    scrolled = Signal(int)
    drawn = Signal(object)  # the figure that it now shows
    dragged = Signal(str, float)  # an option, and its new value

    def __init__(self) -> None:
        self.figure: Figure | None = None
        self._wanted: Figure | None = None  # which is shown once it has been drawn
        self._drawing: Work | None = None
        super().__init__(axisItems={side: _Axis(side) for side in ("left", "bottom")}, enableMenu=False)
        self.hideButtons()
        self.setMouseEnabled(False, False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.plotItem.layout.setContentsMargins(2, 6, 14, 2)
        self.setBackground(theme.colour("card"))
        self.plotItem.hide()
        self._legend: Any = None
        self._band = QRubberBand(QRubberBand.Shape.Rectangle, self)
        self._pressed: QPoint | None = None
        self._points: list[Points] = []
        self._xy: Floats = np.empty((0, 2))
        self._rows: Ints = np.empty(0, np.int64)
        self._marked: Ints = np.empty(0, np.int64)
        self._marks: Any = None
        self._are_marks_current = True
        self.foot = 56  # the height that is not the plot itself

    def draw(self, figure: Figure) -> None:
        """The earlier figure stays until all the parts of this one are made."""
        if figure is not self._wanted:
            self._wanted = figure
            self._redraw()

    def _redraw(self) -> None:
        if self._wanted:
            self._drawing = in_turns(self, self._make_parts(self._wanted), replacing=self._drawing)

    def _make_parts(self, figure: Figure) -> Pieces:
        items = []
        for layer in figure.layers:
            items.append(item_of(layer, figure.y.names is not None))
            yield
        labelled = [layer for layer in figure.layers if layer.label and not isinstance(layer, Rule)]
        legend = empty_legend() if labelled else None
        for layer in labelled:
            add_to_legend(legend, layer)
            yield
        self._show(figure, items, legend)
        self.drawn.emit(figure)

    def _show(self, figure: Figure, items: list[Any], legend: Any) -> None:
        self.figure = figure
        self.setAccessibleName(figure.title)
        self.viewport().setCursor(Qt.CursorShape.OpenHandCursor if figure.drag else Qt.CursorShape.ArrowCursor)
        self.plotItem.clear()
        self.plotItem.show()
        self.setBackground(theme.colour("card"))
        for side, spec in (("bottom", figure.x), ("left", figure.y)):
            axis = self.getAxis(side)
            axis.spec = spec
            axis.setPen(theme.colour("edge"))
            axis.setTextPen(theme.colour("muted"))
            axis.setLabel(html.escape(spec.label[:70]), color=theme.colour("muted").name())
            axis.showLabel(bool(spec.label))
        for item in items:
            self.plotItem.addItem(item, ignoreBounds=True)
        if self._legend is not None:
            self.scene().removeItem(self._legend)
        self._legend = legend
        if legend is not None:
            legend.setParentItem(self.getViewBox())
        self._points = [layer for layer in figure.layers if isinstance(layer, Points)]
        self._xy = np.concatenate([np.empty((0, 2)), *(np.column_stack([layer.x, layer.y]) for layer in self._points)])
        rows = (layer.rows or [0] * len(layer.x) for layer in self._points)
        self._rows = np.concatenate([[], *rows]).astype(np.int64) - 1
        self._marks = pg.ScatterPlotItem(size=9, pen=pg.mkPen(theme.colour("text")), brush=colour_of("alert"))
        self.plotItem.addItem(self._marks, ignoreBounds=True)
        self.mark(self._marked)
        self.invertY(figure.y.names is not None)
        self.fit_view()

    def fit_view(self) -> None:
        if self.figure:
            x, y = extent(self.figure)
            self.setRange(xRange=x, yRange=y, padding=0)
            self.fit_names()
        if self.figure and self._legend is not None:
            right, up = corner_for_legend(self.figure)
            down = up == (self.figure.y.names is not None)
            self._legend.anchor((right, down), (right, down), (-4 if right else 4, -2 if down else 2))

    def fit_names(self) -> None:
        names = self.figure.y.names if self.figure else None
        left = min(_widest(self.fontMetrics(), names) + NAME_MARGIN + 2, self.width() * MAX_NAMES_SHARE)
        side = self.getAxis("left")
        is_cramped = self.width() < NARROW and left > self.width() / 3
        side.inside = is_cramped and self._has_room_over_rows()
        if side.inside:
            left = NAME_MARGIN + side.label_height
        side.setStyle(showValues=not side.inside)
        side.setWidth(None if names is None else left)
        bottom = self.getAxis("bottom")
        below = bottom.spec.names or []
        widest = _widest(self.fontMetrics(), bottom.spec.names)
        is_long = any(len(name) > MAX_SHORT_NAME for name in below)
        bottom.slanted = is_long and (widest + 6) * len(below) > (self.width() - (left if names else 60)) * 1.15
        slant = int(min(widest * SLANT + 16, MAX_SLANTED_HEIGHT, self.height() * 0.35)) + bottom.label_height
        bottom.setStyle(showValues=not bottom.slanted)
        bottom.setHeight(slant if bottom.slanted else None)
        self.foot = slant + 10 if bottom.slanted else 56

    def _has_room_over_rows(self) -> bool:
        """Tiles and boxes fill their rows."""
        if self.figure is None or self.figure.y.names is None:
            return False
        if any(isinstance(layer, Tiles | Boxes) for layer in self.figure.layers):
            return False
        return bool((self.height() - self.foot) / (len(self.figure.y.names) + 1) >= TWO_LINES)

    def mark(self, rows: Ints) -> None:
        """A plot that is out of sight catches up when it is shown."""
        self._marked = rows
        self._are_marks_current = False
        if self.isVisible():
            in_own_turn(self, self._place_marks)

    def _place_marks(self) -> None:
        if self._marks is not None and not self._are_marks_current:
            self._are_marks_current = True
            self._marks.setData(pos=self._xy[np.isin(self._rows, self._marked)])

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        in_own_turn(self, self._place_marks)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and self.figure:
            self._redraw()

    def pixels(self) -> Floats:
        """Where each point is in the widget."""
        return self.pixels_of(self._xy)

    def pixels_of(self, positions: Floats) -> Floats:
        to = self.getViewBox().childGroup.sceneTransform()
        return np.asarray(positions * [to.m11(), to.m22()] + [to.dx(), to.dy()])

    def _nearest(self, at: QPoint) -> int | None:
        distances = np.nan_to_num(np.hypot(*(self.pixels() - [at.x(), at.y()]).T), nan=np.inf)
        return int(distances.argmin()) if len(distances) and distances.min() <= MAX_REACH else None

    def describe(self, at: QPoint) -> str:
        """The tooltip for the point or the tile at this pixel. Empty if there is none."""
        if self.figure is None:
            return ""
        place = self._nearest(at)
        if place is not None:
            return self._describe_point(self.figure, place)
        return self._describe_tile(self.figure, at)

    def _describe_point(self, figure: Figure, place: int) -> str:
        """`place` counts through the points of all layers."""
        for layer in self._points:
            if place < len(layer.x):
                break
            place -= len(layer.x)
        names = []
        if layer.rows:
            names.append(f"Row {layer.rows[place]:,}")
        if layer.names:
            names += layer.names[place : place + 1]
        lines = [": ".join(names), _reading(figure.x, layer.x[place]), _reading(figure.y, layer.y[place])]
        return "\n".join(line for line in lines if line)

    def _describe_tile(self, figure: Figure, at: QPoint) -> str:
        spot = self.getViewBox().mapSceneToView(self.mapToScene(at))
        for layer in figure.layers:
            if isinstance(layer, Tiles):
                across = round(spot.x())
                down = round(spot.y())
                if 0 <= down < len(layer.values) and 0 <= across < len(layer.values[0]):
                    value = layer.values[down][across]
                    return f"{_reading(figure.y, down)}\n{_reading(figure.x, across)}\n{value:.3g}"
        return ""

    def _drag(self, drag: Drag, at: QPoint) -> None:
        """The mark moves at once, and the figure follows when its analysis has run."""
        stops = np.column_stack([drag.x, drag.y])
        nearest = int(np.hypot(*(self.pixels_of(stops) - [at.x(), at.y()]).T).argmin())
        self._marks.setData(pos=stops[[nearest]])
        self.dragged.emit(drag.option, drag.values[nearest])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.figure and self.figure.drag:
            self._drag(self.figure.drag, event.position().toPoint())
        elif event.button() == Qt.MouseButton.LeftButton and (self._rows >= 0).any():
            self._pressed = event.position().toPoint()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = event.position().toPoint()
        if event.buttons() & Qt.MouseButton.LeftButton and self.figure and self.figure.drag:
            self._drag(self.figure.drag, at)
        elif self._pressed is None:
            QToolTip.showText(event.globalPosition().toPoint(), tip(self.describe(at)), self)
        else:
            self._band.setGeometry(QRect(self._pressed, at).normalized())
            self._band.show()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._pressed is None:
            return
        box = QRect(self._pressed, event.position().toPoint()).normalized()
        self._pressed = None
        self._band.hide()
        if max(box.width(), box.height()) > 4:
            x, y = self.pixels().T
            rows = self._rows[(x >= box.left()) & (x <= box.right()) & (y >= box.top()) & (y <= box.bottom())]
        else:
            place = self._nearest(box.center())
            rows = self._rows[[] if place is None else [place]]
        self.rows_picked.emit(np.unique(rows[rows >= 0]), event.modifiers() != Qt.KeyboardModifier.NoModifier)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.figure and self.figure.y.names is None:
            self.fit_view()

    def wheelEvent(self, event: QWheelEvent) -> None:
        turned = event.angleDelta().y()
        if self.figure and self.figure.y.names is None and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            view = self.getViewBox()
            view.scaleBy((0.998**turned,) * 2, view.mapSceneToView(event.position()))
        else:
            self.scrolled.emit(-turned // 40)
            event.ignore()


def _reading(axis: Axis, value: float) -> str:
    """A position on an axis, in words."""
    if axis.names is not None:
        text = axis.names[min(max(round(value), 0), len(axis.names) - 1)]
    else:
        text = position_text(axis, value)
    return f"{axis.label}: {text}" if axis.label else text
