"""A line for formulas and expressions, which completes names and underlines a mistake."""

import re
from collections.abc import Iterable

from PySide6.QtCore import QPointF, QStringListModel, Qt
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QCompleter, QLineEdit

from regsel_desktop.data.expressions.functions import FUNCTIONS
from regsel_desktop.data.expressions.nodes import quoted
from regsel_desktop.gui.kit import theme
from regsel_desktop.gui.kit.widgets import named

MAX_COMPLETIONS = 50


class ExpressionLine(QLineEdit):
    def __init__(self, name: str, text: str = "") -> None:
        super().__init__()
        named(self, name)
        self.setMaxLength(1_000_000)  # Qt would cut a long formula short; the parser refuses it instead
        self.setText(text)
        self.mistake: tuple[int, int] | None = None
        self._names: list[str] = []
        self._offers = QStringListModel(self)
        self.completions = QCompleter(self._offers, self)
        self.completions.setWidget(self)
        self.completions.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self.completions.activated.connect(self._complete)
        popup = self.completions.popup()
        assert popup is not None
        self._popup = popup
        self.textEdited.connect(self._offer)

    def know(self, columns: Iterable[str]) -> None:
        """Complete the names of these columns, and those of the functions."""
        self.offer_words([*map(quoted, columns), *(f"{function}(" for function in FUNCTIONS)])

    def offer_words(self, words: list[str]) -> None:
        self._names = words

    def underline(self, span: tuple[int, int] | None) -> None:
        self.mistake = span
        self.update()

    def _word(self) -> str:
        before = self.text()[: self.cursorPosition()]
        if before.count("`") % 2:
            return before[before.rindex("`") :]
        found = re.search(r"[\w.]+$", before[-200:])
        return found.group() if found and not before.count('"') % 2 else ""

    def _offer(self) -> None:
        word = self._word()
        wanted = word.lstrip("`").casefold()
        matches = [name for name in self._names if name.lstrip("`").casefold().startswith(wanted)]
        if len(wanted) > 1:
            matches += [name for name in self._names if wanted in name.casefold() and name not in matches]
        if not word or not matches or word in matches or word == "." or (word.isdigit() and len(word) < 2):
            self._popup.hide()
            return
        self._offers.setStringList(matches[:MAX_COMPLETIONS])
        place = self.cursorRect()
        place.setWidth(self._popup.sizeHintForColumn(0) + 40)
        self.completions.complete(place.translated(0, 4))
        self._popup.setCurrentIndex(self.completions.completionModel().index(0, 0))

    def _complete(self, name: str) -> None:
        self.cursorBackward(True, len(self._word()))
        self.insert(name)
        self._popup.hide()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._popup.isVisible() and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Tab):
            event.ignore()  # the completer takes it
        else:
            super().keyPressEvent(event)

    def focusNextPrevChild(self, forward: bool) -> bool:
        return False if self._popup.isVisible() else super().focusNextPrevChild(forward)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.mistake:
            return
        width = self.fontMetrics().horizontalAdvance
        text = self.text()
        cursor = self.cursorRect()
        origin = cursor.center().x() - width(text[: self.cursorPosition()])
        left, right = (min(max(origin + width(text[:end]), 0), self.width()) for end in self.mistake)
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(theme.colour("error"), 1.3))
        zigzag = enumerate(range(left, max(right, left + 8) + 2, 2))
        painter.drawPolyline([QPointF(x, cursor.bottom() + 2 * (place % 2)) for place, x in zigzag])
