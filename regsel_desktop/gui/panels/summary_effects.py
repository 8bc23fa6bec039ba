"""What matters and how: for each variable its share as a bar, its effect as a sentence, and a small plot."""

import re
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QEvent, QModelIndex, QPersistentModelIndex, QRect, QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QFont, QFontMetrics, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QListWidget,
    QListWidgetItem,
    QMenu,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from regsel_desktop.gui.kit import theme
from regsel_desktop.gui.kit.widgets import action, named, tip, with_context_menu
from regsel_desktop.gui.panels.summary_spark import paint_spark
from regsel_desktop.gui.results.drawing import colour_of
from regsel_desktop.gui.results.report_button import add_to_report
from regsel_desktop.results.figures import Figure
from regsel_desktop.results.result import Result

NAME_WIDTH = 124
BAR_WIDTH = 42
SPARK_WIDTH = 108
LEAST_WIDTH_WITH_SPARK = 500
GAP = 10
PADDING = 3
LEAST_HEIGHT = 40
MAX_STRETCHED_HEIGHT = 76
DWELL_MILLISECONDS = 200
LONG_WORD = re.compile(r"\S{30,}")
WRAPPED = Qt.TextFlag.TextWordWrap | Qt.AlignmentFlag.AlignVCenter

Index = QModelIndex | QPersistentModelIndex


@dataclass(frozen=True)
class ShownEffect:
    variable: str
    sentence: str
    share: float  # of the variation
    figure: Figure | None
    term: str | None = None  # as a formula writes the variable. None for the groups.

    @property
    def drawn_sentence(self) -> str:
        """Qt would break a line between a sign and a currency's symbol."""
        return re.sub(r"(?<=[+−])(?=[^\w\s])", "\N{WORD JOINER}", breakable(self.sentence))

    @property
    def share_text(self) -> str:
        if not self.share >= 0:
            return ""
        return "<1%" if self.share < 0.005 else f"{self.share:.0%}"


def breakable(text: str) -> str:
    """A long name without spaces may break after its underscores, since it would otherwise be cut off."""
    return LONG_WORD.sub(lambda word: word[0].replace("_", "_\N{ZERO WIDTH SPACE}"), text)


def effects_in(result: Result) -> list[ShownEffect]:
    tables = result.tables
    if "effects" not in tables:
        return []
    shares = {row["variable"]: row["share"] for row in tables["drivers"].rows}
    figures = result.figures
    shown = []
    for row in tables["effects"].rows:
        name = str(row["variable"])
        share = shares.get(name)
        known_share = share if isinstance(share, float) else float("nan")
        term = None if row["term"] is None else str(row["term"])
        shown.append(ShownEffect(name, str(row["sentence"]), known_share, figures.get(f"effect:{name}"), term))
    return shown


class EffectList(QListWidget):
    """Only the rows in view are painted, so its cost is free of the number of variables."""

    chosen = Signal(object)  # a `ShownEffect`
    enlarged = Signal(object)  # the figure that the pointer rests on or that the keys have reached, or None

    def __init__(self) -> None:
        super().__init__()
        named(self, "Effects")
        self.effects: list[ShownEffect] = []
        self.setItemDelegate(_EffectPainter(self))
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalScrollBar().setSingleStep(16)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.setMouseTracking(True)
        self.clicked.connect(lambda index: self.chosen.emit(self.effects[index.row()]))
        with_context_menu(self, self._fill_menu)
        self._pointed_at = -1
        self._dwell = QTimer(self, singleShot=True, interval=DWELL_MILLISECONDS)
        self._dwell.timeout.connect(self._enlarge)

    @property
    def spark_width(self) -> int:
        """In a narrow window the sentences get the room."""
        return SPARK_WIDTH if self.width() >= LEAST_WIDTH_WITH_SPARK else 0

    def show_effects(self, effects: list[ShownEffect]) -> None:
        """While the variables are the same, the list stays where it was scrolled to."""
        is_same = [each.variable for each in effects] == [each.variable for each in self.effects]
        self.effects = effects
        if not is_same:
            self.clear()
            for _ in effects:
                self.addItem(QListWidgetItem())
        for place, effect in enumerate(effects):
            text = f"{effect.variable} explains {effect.share_text} of the variation.\n" if effect.share_text else ""
            self.item(place).setText(text + effect.sentence)
            self.item(place).setToolTip(tip(f"{text}Click for the details. Right-click to add its plot to the report."))
        self.scheduleDelayedItemsLayout()

    def _fill_menu(self, menu: QMenu) -> None:
        figure = self.effects[self.currentRow()].figure if self.currentRow() >= 0 else None
        if figure and figure.layers:
            action(menu, "Add its plot to the report", partial(add_to_report, self, figure))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space) and self.currentRow() >= 0:
            self.chosen.emit(self.effects[self.currentRow()])
        else:
            super().keyPressEvent(event)
            self._point_at(self.currentRow())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        at = event.position().toPoint()
        is_on_plot = at.x() > self.viewport().width() - self.spark_width - GAP
        self._point_at(self.indexAt(at).row() if is_on_plot else -1)

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self._point_at(-1)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self._point_at(-1)

    def _point_at(self, place: int) -> None:
        if place != self._pointed_at:
            self._pointed_at = place
            self._dwell.start()

    def _enlarge(self) -> None:
        figure = self.effects[self._pointed_at].figure if 0 <= self._pointed_at < len(self.effects) else None
        self.enlarged.emit(figure if figure and figure.layers else None)


class _EffectPainter(QStyledItemDelegate):
    def __init__(self, owner: EffectList) -> None:
        super().__init__(owner)
        self._owner = owner

    def _sentence_box(self, row: QRect) -> QRect:
        return row.adjusted(NAME_WIDTH + 2 * GAP, 0, -self._owner.spark_width - 2 * GAP, 0)

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        """A few variables share out the height, and a long sentence takes what it needs."""
        owner = self._owner
        width = owner.viewport().width()
        room = self._sentence_box(QRect(0, 0, max(width, 2 * NAME_WIDTH), 10_000))
        needed = owner.fontMetrics().boundingRect(room, WRAPPED, owner.effects[index.row()].drawn_sentence).height()
        fair = min((owner.viewport().height() - 2 * GAP) // len(owner.effects), MAX_STRETCHED_HEIGHT)
        return QSize(width, max(needed + 2 * PADDING, fair, LEAST_HEIGHT))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        effect = self._owner.effects[index.row()]
        row = option.rect
        painter.save()
        painter.setFont(self._owner.font())
        if option.state & (QStyle.StateFlag.State_HasFocus | QStyle.StateFlag.State_MouseOver):
            painter.fillRect(row, theme.colour("tint"))
        painter.setPen(theme.colour("line"))
        painter.drawLine(row.topLeft(), row.topRight())
        painter.setPen(theme.colour("text"))
        painter.drawText(self._sentence_box(row), WRAPPED, effect.drawn_sentence)
        if effect.figure and effect.figure.layers and self._owner.spark_width:
            box = QRectF(row.right() - SPARK_WIDTH - GAP / 2, row.top(), SPARK_WIDTH, row.height())
            paint_spark(painter, box.adjusted(0, PADDING, 0, -PADDING + 1), effect.figure)
        self._paint_share(painter, row, effect)
        painter.restore()

    def _paint_share(self, painter: QPainter, row: QRect, effect: ShownEffect) -> None:
        """The name, on two lines if need be, and beneath it a bar that is full for the variable that matters most."""
        font = painter.font()
        font.setWeight(QFont.Weight.DemiBold)
        line = painter.fontMetrics().height()
        name_lines = _name_lines(effect.variable, QFontMetrics(font), has_room=row.height() >= 3 * line)
        name_height = line * len(name_lines)
        name_top = row.center().y() - (name_height + line) // 2 + 1
        name_box = QRect(row.left() + GAP // 2, name_top, NAME_WIDTH + GAP, name_height)
        bar_box = QRect(name_box.left(), name_box.bottom() + 1, BAR_WIDTH, line)
        largest = self._owner.effects[0].share
        length = max(bar_box.width() * effect.share / largest, 2) if largest > 0 and effect.share >= 0 else 0
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour_of(0))
        painter.drawRoundedRect(QRectF(bar_box.left(), bar_box.center().y() - 3, length, 8), 2, 2)
        painter.setPen(theme.colour("muted"))
        after_bar = bar_box.adjusted(round(length) + 5, 0, NAME_WIDTH + GAP - BAR_WIDTH, 0)
        if effect.share_text:  # a bare percent would pass for the effect, or for a chance
            painter.drawText(after_bar, Qt.AlignmentFlag.AlignVCenter, f"explains {effect.share_text}")

        painter.setFont(font)
        painter.setPen(theme.colour("text"))
        painter.drawText(name_box, Qt.AlignmentFlag.AlignVCenter, "\n".join(name_lines))


def _name_lines(name: str, metrics: QFontMetrics, has_room: bool) -> list[str]:
    """A long name breaks after a comma, as a lag's does, or else at the space nearest its middle."""
    width = NAME_WIDTH + GAP // 2
    spaces = [place for place, letter in enumerate(name) if letter == " "]
    lines = [name]
    if has_room and spaces and metrics.horizontalAdvance(name) > width:
        place = min(spaces, key=lambda place: (name[place - 1] != ",", abs(place - len(name) / 2)))
        lines = [name[:place], name[place + 1 :]]
    return [metrics.elidedText(line, Qt.TextElideMode.ElideMiddle, width) for line in lines]
