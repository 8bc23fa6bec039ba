"""A long menu that typing narrows."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QComboBox, QCompleter, QLineEdit

from regsel_desktop.gui.kit.widgets import Choice, is_undo


class SearchChoice(Choice):
    """A click opens the whole menu. Typing lists the entries that hold the typed text anywhere."""

    def __init__(self, name: str, handler: Callable[[Any], object], help_text: str = "") -> None:
        super().__init__(name, handler, help_text)
        self._line = QLineEdit(placeholderText="Choose or type…")
        self._line.setAccessibleName(f"Find a {name.lower()}")
        self._line.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setLineEdit(self._line)
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.matches = QCompleter(self.model(), self)
        self.matches.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.matches.setFilterMode(Qt.MatchFlag.MatchContains)
        self.matches.setMaxVisibleItems(self.maxVisibleItems())
        self.setCompleter(self.matches)
        self.view().installEventFilter(self)
        self.currentIndexChanged.connect(self._show_current)

    def _show_current(self) -> None:
        self._line.setText(self.itemText(self.currentIndex()))
        self._line.setCursorPosition(0)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        event.accept()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        # A menu that opened on the press would take this release for a click outside it, and close.
        if event.button() == Qt.MouseButton.LeftButton:
            self.showPopup()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if _is_typing(event) and not self._line.isModified():
            self._line.selectAll()  # a search starts afresh
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self._line.isModified():
            self._take_first_match()
        elif event.key() == Qt.Key.Key_Space and not self._line.isModified():
            self.showPopup()
        else:
            super().keyPressEvent(event)

    def _take_first_match(self) -> None:
        typed = self._line.text()
        if popup := self.matches.popup():
            popup.hide()  # left open, it would swallow the next click
        place = self.findText(typed, Qt.MatchFlag.MatchFixedString)
        if place < 0:
            place = self.findText(typed, Qt.MatchFlag.MatchContains)
        if typed and place >= 0:
            self.setCurrentIndex(place)
            self.activated.emit(place)
        self._show_current()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self._show_current()
        super().focusOutEvent(event)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and is_undo(event):
            return False  # Undo belongs to the project, not to the typed text
        return super().event(event)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Typing in the open menu starts a search."""
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and _is_typing(event):
            self.hidePopup()
            self.keyPressEvent(event)
            return True
        return False


def _is_typing(event: QKeyEvent) -> bool:
    return event.text().isprintable() and bool(event.text().strip())
