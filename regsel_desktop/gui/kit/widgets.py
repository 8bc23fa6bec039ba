"""Small builders. Qt would read users' text as markup or as a shortcut, so all of it passes through here."""

import html
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from PySide6.QtCore import QEvent, QItemSelectionRange, QPoint, QRect, QSize, Qt, QTimer
from PySide6.QtGui import (
    QAction,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QStandardItemModel,
    QWheelEvent,
)
from PySide6.QtWidgets import (
    QAbstractItemView,
    QAbstractScrollArea,
    QBoxLayout,
    QComboBox,
    QFrame,
    QLabel,
    QLayout,
    QMenu,
    QMessageBox,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from regsel_desktop.gui.kit import theme

Widget = TypeVar("Widget", bound=QWidget)
Handler = Callable[[], object]
STRETCH = None


def tip(text: str) -> str:
    """A tooltip that shows this text as it is."""
    return f"<qt>{html.escape(text).replace(chr(10), '<br>')}</qt>" if text else ""


def literal(text: str) -> str:
    """For a button, a tab or a menu, where & marks a shortcut."""
    return text.replace("&", "&&")


def styled(widget: Widget, role: str) -> Widget:
    """The widget, with the look that resources/style.qss gives this role."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
    return widget


def named(widget: Widget, name: str, help_text: str = "") -> Widget:
    """The widget, with a name for screen readers and a tooltip."""
    widget.setAccessibleName(name)
    widget.setToolTip(tip(help_text))
    return widget


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setProperty("role", role)
    made.setText(text)
    made.setWordWrap(wrap)
    if wrap:
        made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        made.setMinimumWidth(60)
    return made


class OneLine(QLabel):
    """Text that gives way with an ellipsis, and is whole in its tooltip."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setText(text)

    def setText(self, text: str) -> None:
        super().setText(text[:500])
        self.setToolTip(tip(text[:2000]))

    def minimumSizeHint(self) -> QSize:
        return QSize(10, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        QPainter(self).drawText(self.rect(), self.alignment(), text)


class Paragraph(QLabel):
    """Wrapped text that sets its own height. Qt's height-for-width would make the tables around it rigid."""

    def __init__(self, role: str = "") -> None:
        super().__init__(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def say(self, text: str, is_shown: bool = True) -> None:
        self.setText(text)
        self.setVisible(is_shown and bool(text))
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        # Later, since a change of height in the midst of a scroll area's layout can recurse without end.
        if event.size().width() != event.oldSize().width():
            QTimer.singleShot(0, self, self._fit)

    def _fit(self) -> None:
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)  # new text turns height-for-width on
        room = QRect(0, 0, max(self.width(), 60), 100_000)
        self.setFixedHeight(self.fontMetrics().boundingRect(room, Qt.TextFlag.TextWordWrap, self.text()).height() + 2)


def button(text: str, handler: Handler | None, role: str = "", icon: str = "", help_text: str = "") -> QPushButton:
    made = named(QPushButton(literal(text)), text, help_text)
    made.setProperty("role", role)
    made.setAutoDefault(False)
    made.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
    if icon:
        made.setIcon(theme.icon(icon, "white" if role == "primary" else theme.ICON_COLOUR))
    if handler:
        made.clicked.connect(lambda: handler())
    return made


def link_height(widget: QWidget) -> int:
    """That of a link button under resources/style.qss, which a widget does not know until it is in the window."""
    return widget.fontMetrics().height() + 4


def icon_button(icon: str, name: str, handler: Handler | None) -> QToolButton:
    made = named(QToolButton(), name, name)
    made.setProperty("role", "flat")
    made.setIcon(theme.icon(icon))
    made.setIconSize(QSize(16, 16))
    if handler:
        made.clicked.connect(lambda: handler())
    return made


def with_menu(owner: Widget, fill: Callable[[QMenu], object]) -> Widget:
    """Give a button a menu that is filled each time that it opens."""
    assert isinstance(owner, QPushButton | QToolButton)
    menu = QMenu(owner)
    menu.aboutToShow.connect(menu.clear)
    menu.aboutToShow.connect(lambda: fill(menu))
    owner.setMenu(menu)
    owner.setProperty("menu", True)
    if isinstance(owner, QToolButton):
        owner.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    return owner


def with_context_menu(owner: QWidget, fill: Callable[[QMenu], object]) -> None:
    menu = QMenu(owner)

    def show(at: QPoint) -> None:
        menu.clear()
        fill(menu)
        inside = owner.viewport() if isinstance(owner, QAbstractScrollArea) else owner
        menu.popup(inside.mapToGlobal(at))

    owner.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
    owner.customContextMenuRequested.connect(show)


def action(
    owner: QWidget,
    text: str,
    handler: Handler,
    keys: str | QKeySequence.StandardKey = "",
    icon: str = "",
    enabled: bool = True,
) -> QAction:
    made = QAction(literal(text), owner)
    made.setShortcut(QKeySequence(keys))
    made.setEnabled(enabled)
    if icon:
        made.setIcon(theme.icon(icon))
    if not isinstance(owner, QMenu):
        made.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
    made.triggered.connect(lambda: handler())
    owner.addAction(made)
    return made


class Choice(QComboBox):
    """A menu of labelled values, whose handler runs only when the user picks one."""

    def __init__(self, name: str, handler: Callable[[Any], object] | None = None, help_text: str = "") -> None:
        super().__init__()
        named(self, name, help_text)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.setMaxVisibleItems(20)
        self.widest = 190
        self._options: list[tuple[str, Any]] = []
        if handler:
            self.activated.connect(lambda: handler(self.value))

    @property
    def value(self) -> Any:
        return self._options[self.currentIndex()][1] if self.currentIndex() >= 0 else None

    def offer(self, options: Iterable[tuple[str, Any]], current: Any) -> "Choice":
        """Each option is a label and a value. A `current` value that is not among them is added."""
        options = list(options)
        if current is not None and all(value != current for _, value in options):
            options.append((str(current), current))
        if options != self._options:
            self._options = options
            self.clear()
            self.addItems([text[:90] for text, _ in options])
        self.setCurrentIndex(next((place for place, (_, value) in enumerate(options) if value == current), -1))
        return self

    def showPopup(self) -> None:
        self.view().setMinimumWidth(super().sizeHint().width())
        super().showPopup()

    def grey(self, reasons: Mapping[Any, str]) -> None:
        """The values that cannot be picked, each with the reason that its tooltip gives."""
        model = self.model()
        assert isinstance(model, QStandardItemModel)
        for place, (_, value) in enumerate(self._options):
            model.item(place).setEnabled(value not in reasons)
            model.item(place).setToolTip(tip(reasons.get(value, "")))

    def sizeHint(self) -> QSize:
        return super().sizeHint().boundedTo(QSize(self.widest, 100))

    def minimumSizeHint(self) -> QSize:
        return super().minimumSizeHint().boundedTo(QSize(80, 100))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling past must not change a model


def _box(
    direction: QBoxLayout.Direction, items: Iterable[QWidget | QLayout | None], margin: int, spacing: int
) -> QBoxLayout:
    layout = QBoxLayout(direction)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


def row(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _box(QBoxLayout.Direction.LeftToRight, items, margin, spacing)


def column(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _box(QBoxLayout.Direction.TopToBottom, items, margin, spacing)


def frame(layout: QLayout, role: str = "") -> QFrame:
    made = QFrame()
    made.setProperty("role", role)
    made.setLayout(layout)
    return made


def scrolling(inner: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(inner)
    return area


def is_undo(event: QEvent) -> bool:
    """Whether it is the key for Undo, or for Redo."""
    keys = (QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo)
    return isinstance(event, QKeyEvent) and any(map(event.matches, keys))


def selected_ranges(view: QAbstractItemView) -> list[QItemSelectionRange]:
    """Qt's list of selected cells would have millions of entries after Select all."""
    selection = view.selectionModel().selection()
    return [selection.at(place) for place in range(selection.count())]


class FlatList(QTreeWidget):
    """A list with columns."""

    def __init__(self, name: str, columns: int) -> None:
        super().__init__(columnCount=columns)
        styled(named(self, name), "boxed")
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)

    def entries(self) -> list[QTreeWidgetItem]:
        return self.findItems("", Qt.MatchFlag.MatchContains)


def clear(layout: QLayout) -> None:
    """Delete the widgets in it."""
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


def ask(parent: QWidget, question: str, detail: str, *answers: str) -> str | None:
    """The answer chosen, of which the first is the default; None for Cancel."""
    box = QMessageBox(QMessageBox.Icon.NoIcon, "RegSel", "", QMessageBox.StandardButton.Cancel, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"{question}\n\n{detail}".strip())
    buttons = [box.addButton(literal(answer), QMessageBox.ButtonRole.AcceptRole) for answer in answers]
    box.setDefaultButton(styled(buttons[0], "primary"))
    box.exec()
    box.deleteLater()
    return next((answer for answer, made in zip(answers, buttons, strict=True) if made is box.clickedButton()), None)
