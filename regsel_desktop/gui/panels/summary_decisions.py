"""How the model was built: each decision in full, with its reason and the button that takes it back."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from regsel_desktop.gui.kit.widgets import STRETCH, Paragraph, button, clear, column, frame, row, scrolling
from regsel_desktop.messages import Remedy
from regsel_desktop.results.tables import Row, Table

MAX_WIDTH = 900


class DecisionList(QWidget):
    remedy_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.table: Table | None = None
        self.note = Paragraph("muted")
        self.lines: list[QWidget] = []
        self._lines = column(spacing=4)
        page = frame(column(self.note, self._lines, STRETCH, margin=2))
        page.setMaximumWidth(MAX_WIDTH)
        self.setLayout(column(scrolling(page)))

    def show_table(self, table: Table) -> None:
        if table == self.table:
            return
        self.table = table
        self.note.say(table.note)
        clear(self._lines)
        self.lines = list(map(self._line, table.rows, table.remedies))
        for line in self.lines:
            self._lines.addWidget(line)

    def _line(self, decision: Row, remedy: Remedy | None) -> QWidget:
        what = Paragraph("heading")
        what.setText(str(decision["decision"]))
        why = Paragraph("muted")
        why.setText(str(decision["reason"]))
        layout = row(column(what, why, spacing=0), spacing=16)
        layout.setContentsMargins(10, 5, 8, 5)
        layout.setStretch(0, 1)
        if remedy:
            undo = button(remedy.label, partial(self.remedy_chosen.emit, remedy))
            undo.setAccessibleName(f"{remedy.label}: {decision['decision']}")
            layout.addWidget(undo)
        return frame(layout, "info")
