"""Text that must not take the room of the table beside it."""

from PySide6.QtWidgets import QSizePolicy, QWidget

from regsel_desktop.gui.kit.widgets import STRETCH, OneLine, Paragraph, button, column, named, row

MAX_UNFOLDED_CHARACTERS = 240
MAX_UNFOLDED_LINES = 3


class FoldedText(QWidget):
    """Short text shows whole. Long text shows its first line, and the rest when asked."""

    def __init__(self, role: str = "") -> None:
        super().__init__()
        self._may_fold = False
        self._is_opened = False
        self.whole = Paragraph(role)
        self._first_line = OneLine(role=role)
        self._first_line.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._switch = button("Show all", self._toggle, "link")
        layout = row(self._first_line, self.whole, column(self._switch, STRETCH))
        layout.setStretch(0, 1)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def text(self) -> str:
        return self.whole.text()

    def say(self, text: str, folds: bool = True) -> None:
        is_long = len(text) > MAX_UNFOLDED_CHARACTERS or len(text.splitlines()) > MAX_UNFOLDED_LINES
        self._may_fold = folds and is_long
        self.whole.say(text, is_shown=not self._is_folded)
        self._first_line.setText(" ".join(text.split()))
        self._arrange()
        self.setVisible(bool(text))

    def _toggle(self) -> None:
        self._is_opened = not self._is_opened
        self._arrange()

    @property
    def _is_folded(self) -> bool:
        return self._may_fold and not self._is_opened

    def _arrange(self) -> None:
        is_folded = self._is_folded
        self._first_line.setVisible(is_folded)
        self.whole.setVisible(not is_folded)
        title = "Show all" if is_folded else "Fold"
        named(self._switch, title).setText(title)
        self._switch.setVisible(self._may_fold)
