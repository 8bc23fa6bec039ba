"""A result table with its title and its sentence."""

from functools import partial

from PySide6.QtCore import QModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QFontMetrics, QKeySequence, QResizeEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QLabel,
    QMenu,
    QSizePolicy,
    QTableView,
    QWidget,
)

from regsel_desktop.export.spreadsheet.clipboard import clip_of_table
from regsel_desktop.gui.kit import clipboard
from regsel_desktop.gui.kit.flow_layout import FlowLayout
from regsel_desktop.gui.kit.folded_text import FoldedText
from regsel_desktop.gui.kit.widgets import (
    STRETCH,
    OneLine,
    action,
    button,
    clear,
    column,
    frame,
    icon_button,
    label,
    named,
    row,
    selected_ranges,
    tip,
    with_context_menu,
)
from regsel_desktop.gui.results.report_button import as_shown, report_button
from regsel_desktop.gui.results.table_help import HOW, help_button, help_text
from regsel_desktop.gui.results.table_model import MODEL_BUTTONS, ModelAction, TableModel
from regsel_desktop.messages import Remedy
from regsel_desktop.results.formatting import full_text, is_numeric, row_text
from regsel_desktop.results.long_table import LongTable
from regsel_desktop.results.tables import Field, Row, Table

MAX_CELLS_MEASURED = 1500
LONGEST_MEASURED = 4  # of a column's texts, by their number of characters
PADDING = 16
BUTTON_WIDTH = 22
MIN_TEXT_WIDTH = 130  # a column of text gives way down to this
MAX_TEXT_WIDTH = 380  # that a column of text asks for, though it takes more if there is room
NAME_SHARE = 0.44  # of the table's width, which the names of its rows keep even if numbers must scroll
# By the option that a row sets. They are no part of the table's note, which is printed too.
PICK_HINTS: dict[str | None, str] = {"control": "Click a level to make it the control."}
WHOLE_ROWS = 12  # a table of up to so many rows never scrolls by itself
REMEDY_FIELD = Field("remedy_button", "", "text", "")  # an empty column, over which the buttons lie


class Grid(QTableView):
    """As tall as its rows if there is room. Names get their width first, then numbers, then other text."""

    remedy_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setAlternatingRowColors(True)
        self.setTabKeyNavigation(False)
        self.table = TableModel(self)
        self.setModel(self.table)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Maximum)
        self.setIconSize(QSize(14, 14))
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setMinimumSectionSize(BUTTON_WIDTH)
        header.setSortIndicatorClearable(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        self._wanted: list[int] = []
        self._remedies: dict[int, Remedy] = {}  # by the identity of the row, which sorting keeps
        self.table.modelReset.connect(self._place_remedies)

    def show_rows(self, table: Table, rows: list[Row]) -> None:
        pairs = zip(table.rows, table.remedies, strict=False)
        self._remedies = {id(each): remedy for each, remedy in pairs if remedy}
        fields = (*table.fields, REMEDY_FIELD) if self._remedies else table.fields
        self.table.show(fields, rows, table if isinstance(table, LongTable) else None)

    def _place_remedies(self) -> None:
        if not self._remedies:
            return
        last = self.table.columnCount() - 1
        for place, each in enumerate(self.table.rows):
            if remedy := self._remedies.get(id(each)):
                made = button(remedy.label[:50], partial(self.remedy_chosen.emit, remedy), "link")
                self.setIndexWidget(self.table.index(place, last), frame(row(made, STRETCH)))

    def measure(self) -> None:
        table = self.table
        plain = self.fontMetrics()
        bold = QFontMetrics(self.table.bold)
        count = len(table.rows)
        sample = {*range(min(count, MAX_CELLS_MEASURED // len(table.fields) + 1)), *range(max(count - 3, 0), count)}
        has_bold = any(table.rows[place].get("strong") for place in sample)
        metrics = bold if has_bold else plain
        self._wanted = []
        for at, field in enumerate(table.fields):
            longest = sorted({table.texts(place)[at][:300] for place in sample}, key=len)[-LONGEST_MEASURED:]
            widths = [plain.horizontalAdvance(field.label), *map(metrics.horizontalAdvance, longest)]
            self._wanted.append(max(widths) + PADDING)
        if self._remedies:
            labels = (remedy.label[:50] for remedy in self._remedies.values())
            self._wanted[-1] = max(map(plain.horizontalAdvance, labels)) + PADDING
        self._share_width()
        self.updateGeometry()

    def wanted_width(self) -> int:
        return self.table.lead * BUTTON_WIDTH + sum(min(width, MAX_TEXT_WIDTH) for width in self._wanted) + 24

    def _share_width(self) -> None:
        widths = list(self._wanted)
        texts = [
            place
            for place, field in enumerate(self.table.fields)
            if not is_numeric(field.kind) and field is not REMEDY_FIELD
        ]
        spare = self.viewport().width() - self.table.lead * BUTTON_WIDTH - sum(widths)
        floors = dict.fromkeys(texts, MIN_TEXT_WIDTH)
        names = [place for place in texts if widths[place] > MIN_TEXT_WIDTH][:2]
        if names and names[-1] != names[0] + 1:  # only neighbours, such as a pair of levels, name a row together
            names = names[:1]
        for place in names:
            share = min(int(NAME_SHARE * self.viewport().width()) // len(names), MAX_TEXT_WIDTH)
            floors[place] = max(MIN_TEXT_WIDTH, share)
        for place in sorted(texts, key=lambda place: -widths[place]):
            given = min(max(-spare, 0), max(widths[place] - floors[place], 0))
            widths[place] -= given
            spare += given
        extra = min(max(spare, 0) // max(len(widths), 1), 60)
        for place, width in enumerate([BUTTON_WIDTH] * self.table.lead + [width + extra for width in widths]):
            self.setColumnWidth(place, width)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._share_width()

    def _height(self, rows: int) -> int:
        body = min(self.table.rowCount(), rows) * self.verticalHeader().defaultSectionSize()
        return self.horizontalHeader().sizeHint().height() + body + self.horizontalScrollBar().sizeHint().height()

    def sizeHint(self) -> QSize:
        return QSize(300, self._height(80))

    def minimumSizeHint(self) -> QSize:
        return QSize(100, self._height(WHOLE_ROWS if self.table.rowCount() <= WHOLE_ROWS else 5))


class TableBlock(QWidget):
    picked = Signal(object)  # a row, or None
    activated = Signal(object)  # a row without a model, by a click or Enter
    model_chosen = Signal(object, str)  # a `ModelAction`, and a formula
    remedy_chosen = Signal(object)

    def __init__(self, table: Table) -> None:
        super().__init__()
        self.table = table
        self._title = OneLine(role="heading")
        self._note = FoldedText("muted")
        self.grid = Grid()
        self.buttons = {
            model_action: button(face.title, partial(self._choose, model_action), "link", face.icon, face.description)
            for model_action, face in MODEL_BUTTONS.items()
        }
        copy = icon_button("content-copy", "Copy the table", partial(self.copy, whole=True))
        self._help = help_button(self, lambda: self.table)
        add = report_button(self, lambda: as_shown(self.table, self.grid.table.rows, self._title.text()))
        self.widen = icon_button("arrow-expand-horizontal", "Show or hide the figure, to widen the table", None)
        self.widen.setCheckable(True)
        heading = row(self._title, STRETCH, *self.buttons.values(), self.widen, self._help, add, copy, spacing=2)
        self.setLayout(column(heading, self.grid, self._note, spacing=0))
        self.widen.hide()
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self._entries = [action(self.grid, "Copy", self.copy, QKeySequence.StandardKey.Copy, "content-copy")]
        with_context_menu(self.grid, self._fill_context)
        self.grid.remedy_chosen.connect(self.remedy_chosen)
        self.grid.clicked.connect(self._clicked)
        self.grid.activated.connect(self._activated)
        self.grid.selectionModel().selectionChanged.connect(lambda: self.picked.emit(self.current))

    @property
    def current(self) -> Row | None:
        index = self.grid.currentIndex()
        if index.isValid() and self.grid.selectionModel().hasSelection():
            return self.grid.table.rows[index.row()]
        return None

    def wanted_width(self) -> int:
        return self.grid.wanted_width()

    def show_table(self, table: Table, rows: list[Row], title: str = "") -> None:
        grid = self.grid
        same = table.fields == self.table.fields
        scrolled = grid.verticalScrollBar().value()
        picked = (self.current or {}).get("option_value")
        self.table = table
        self._title.setText(title or table.title)
        self._note.say(f"{table.note} {PICK_HINTS.get(table.picks, '')}".strip())
        self._help.setVisible(bool(help_text(table)))
        named(grid, table.title).setVisible(bool(rows))
        grid.show_rows(table, rows)
        header = grid.horizontalHeader()
        grid.sortByColumn(header.sortIndicatorSection() if same else -1, header.sortIndicatorOrder())
        grid.measure()
        if picked:  # picking it is what brought this table about
            self.blockSignals(True)
            grid.selectRow(
                next((at for at, each in enumerate(grid.table.rows) if each.get("option_value") == picked), -1)
            )
            self.blockSignals(False)
        grid.doItemsLayout()
        grid.verticalScrollBar().setValue(scrolled)
        for made in self.buttons.values():
            made.setVisible(bool(grid.table.lead))

    def copy(self, whole: bool = False) -> None:
        """Several selected rows, or else all."""
        rows = self.grid.table.rows
        chosen = [rows[place] for part in selected_ranges(self.grid) for place in range(part.top(), part.bottom() + 1)]
        clipboard.put(clip_of_table(self.table.fields, rows if whole or len(chosen) < 2 else chosen))

    def _choose(self, model_action: ModelAction) -> None:
        """With nothing picked, the buttons mean the row that the table stresses, or its first."""
        rows = self.grid.table.rows
        chosen = self.current or next((each for each in rows if each.get("strong")), rows[0])
        self.model_chosen.emit(model_action, str(chosen["formula"]))

    def _clicked(self, index: QModelIndex) -> None:
        if index.column() < self.grid.table.lead:
            self._choose(ModelAction(index.column()))
        elif not self.grid.table.lead:
            self.activated.emit(self.grid.table.rows[index.row()])

    def _activated(self, index: QModelIndex) -> None:
        self.grid.selectRow(index.row())  # after Tab, the first row is current but not yet picked
        if 0 < self.grid.table.lead <= index.column():
            self._choose(ModelAction.USE)
        else:
            self._clicked(index)

    def _fill_context(self, menu: QMenu) -> None:
        if self.grid.table.lead:
            for model_action, face in MODEL_BUTTONS.items():
                action(menu, face.description, partial(self._choose, model_action), icon=face.icon)
        menu.addActions(self._entries)
        action(menu, HOW, self._help.showMenu, enabled=self._help.isVisible())


class FactsBlock(QWidget):
    """A table of one row, as labelled values."""

    def __init__(self, table: Table) -> None:
        super().__init__()
        self.table = table
        self._flow = FlowLayout(18)
        self._note = FoldedText()
        self._values: list[QLabel] = []
        self._help = help_button(self, lambda: self.table)
        add = report_button(self, lambda: as_shown(self.table, self.table.rows))
        tools = row(self._help, add, icon_button("content-copy", "Copy the values", self.copy), spacing=2)
        top = row(self._flow, column(tools, STRETCH))
        top.setStretch(0, 1)
        self.setLayout(column(top, self._note, spacing=2))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        with_context_menu(self, lambda menu: action(menu, "Copy", self.copy, icon="content-copy"))

    def copy(self) -> None:
        clipboard.put(clip_of_table(self.table.fields, self.table.rows))

    def show_table(self, table: Table, rows: list[Row], title: str = "") -> None:
        if table.fields != self.table.fields or not self._values:
            clear(self._flow)
            self._values = [label(role="heading") for _ in table.fields]
            for field, value in zip(table.fields, self._values, strict=True):
                self._flow.addWidget(
                    named(frame(column(label(field.label, "muted"), value, spacing=0)), field.label, field.help)
                )
        self.table = table
        self._help.setVisible(bool(help_text(table)))
        for field, value, text in zip(table.fields, self._values, row_text(rows[0], table.fields), strict=True):
            value.setText(text or "–")
            value.setToolTip(tip(f"{full_text(rows[0].get(field.key)) or 'Undefined'}\n{field.help}"))
        self._note.say(table.note)
