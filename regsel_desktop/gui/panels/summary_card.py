"""The report card on screen: a failed check in full with its remedy, and the others by name until asked for."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QLabel, QWidget

from regsel_desktop.actions import Navigation, ShowLedger, ShowView
from regsel_desktop.gui.kit import theme
from regsel_desktop.gui.kit.widgets import STRETCH, OneLine, Paragraph, button, clear, column, frame, label, named, row
from regsel_desktop.gui.panels.summary_effects import breakable
from regsel_desktop.messages import Remedy
from regsel_desktop.results.figures import PALETTE
from regsel_desktop.results.tables import Cell, Row, Table

COLUMNS = 3
MAX_LABEL = 24
# By whether a check passed: an icon, its colour, and the word for those who cannot see it.
MARKS: dict[bool | None, tuple[str, str, str]] = {
    True: ("check-circle", PALETTE[2], "Passed"),
    False: ("alert", "#c98200", "Not passed"),
    None: ("minus-circle-outline", theme.ICON_COLOUR, "Not checked"),
}
# Where the evidence for each check is.
EVIDENCE: dict[Cell, Navigation] = {
    "blanks": ShowLedger("model"),
    "rare_levels": ShowView("fit"),
    "skew": ShowView("diagnose"),
    "curvature": ShowView("additions"),
    "spread": ShowView("diagnose"),
    "influence": ShowView("diagnose", "rows"),
    "collinearity": ShowView("vif"),
}


class ReportCard(QWidget):
    remedy_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.table: Table | None = None
        self._is_unfolded = False
        self._title = label("Report card", "heading")
        self.tally = label(role="muted")
        self._fold = button("Show all", self._toggle, "link")
        self._lines = column(spacing=4)
        self._names = QGridLayout()
        self._names.setSpacing(3)
        heading = row(self._title, self.tally, STRETCH, self._fold)
        self.setLayout(column(heading, self._lines, self._names, STRETCH, spacing=4))

    def show_table(self, table: Table) -> None:
        if table != self.table:
            self.table = table
            self._rebuild()

    def _toggle(self) -> None:
        self._is_unfolded = not self._is_unfolded
        text = "Show fewer" if self._is_unfolded else "Show all"
        named(self._fold, text).setText(text)
        self._rebuild()

    def _rebuild(self) -> None:
        if self.table is None:
            return
        clear(self._lines)
        clear(self._names)
        outcomes = [_outcome(check) for check in self.table.rows]
        self.tally.setText(f"{outcomes.count(True)} of {len(outcomes) - outcomes.count(None)} passed")
        named(self._title, self.table.title, self.table.help)
        for check, remedy in zip(self.table.rows, self.table.remedies, strict=True):
            if _outcome(check) is False:
                self._lines.addWidget(self._failure(check, remedy))
            elif self._is_unfolded:
                self._lines.addWidget(_line(check))
            else:
                self._names.addWidget(_name(check), *divmod(self._names.count(), COLUMNS))

    def _failure(self, check: Row, remedy: Remedy | None) -> QWidget:
        remedies = [remedy] if remedy else []
        evidence = EVIDENCE.get(check["check"])
        if evidence and not (remedy and isinstance(remedy.action, Navigation)):
            remedies.append(Remedy("Look", evidence))
        buttons = []
        for each in remedies:
            text = each.label if len(each.label) <= MAX_LABEL else f"{each.label[: MAX_LABEL - 1]}…"
            made = button(text, partial(self.remedy_chosen.emit, each), "link")
            named(made, each.label, "" if text == each.label else each.label)
            made.setAccessibleDescription(str(check["message"]))
            buttons.append(made)
        top = row(_mark(check), OneLine(str(check["name"]), "heading"), STRETCH, *buttons, spacing=4)
        layout = column(top, _paragraph(str(check["message"])), spacing=0)
        layout.setContentsMargins(7, 3, 4, 4)
        return frame(layout, "warning")


def _outcome(check: Row) -> bool | None:
    passed = check["passed"]
    return passed if isinstance(passed, bool) else None


def _mark(check: Row) -> QLabel:
    icon, colour, word = MARKS[_outcome(check)]
    mark = named(label(), word)
    mark.setPixmap(theme.icon(icon, colour).pixmap(16, 16))
    mark.setFixedSize(16, 16)
    return mark


def _paragraph(text: str) -> Paragraph:
    paragraph = Paragraph()
    paragraph.setText(breakable(text))
    return paragraph


def _line(check: Row) -> QWidget:
    mark = _mark(check)
    layout = row(mark, _paragraph(f"{check['name']}: {check['message']}"), spacing=4)
    layout.setAlignment(mark, Qt.AlignmentFlag.AlignTop)
    return frame(layout)


def _name(check: Row) -> QWidget:
    made = frame(row(_mark(check), label(str(check["name"])), STRETCH, spacing=3))
    return named(made, str(check["name"]), str(check["message"]))
