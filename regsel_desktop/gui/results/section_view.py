"""One section of a result: its facts on top, its tables at the left and its figures at the right."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QSplitter, QWidget

from regsel_desktop.gui.kit.folded_text import FoldedText
from regsel_desktop.gui.kit.turns import Pieces, Work, in_turns
from regsel_desktop.gui.kit.widgets import clear, column, frame, scrolling
from regsel_desktop.gui.results.figure_block import FigureBlock
from regsel_desktop.gui.results.settings_block import SettingsBlock
from regsel_desktop.gui.results.table_block import FactsBlock, TableBlock
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.results.figures import Figure, Line
from regsel_desktop.results.result import Section, View
from regsel_desktop.results.tables import Row, Table

Block = TableBlock | FactsBlock | SettingsBlock
FIGURE_BELOW = 150  # wide tables that leave this much height have their figure beneath them
SERIES_BELOW = 220  # and so do any tables, if it is a line over dates
MAX_CHARACTERS = 12_000
WIDTH_STEP = 60
MIN_FIGURE_WIDTH = 220  # to which a figure gives way, so that no column of a table is cut off
TABLE_SHARES = (0.28, 0.7)  # the least and the most of the width that tables get beside a figure


class SectionView(QWidget):
    """Widgets are kept from one result to the next, so that sorting, scrolling and the chosen figure stay."""

    picked = Signal(object, object)  # the table, and its row
    activated = Signal(object)
    model_chosen = Signal(object, str)  # a `ModelAction`, and a formula
    remedy_chosen = Signal(object)
    dragged = Signal(str, float)  # an option, and its new value

    def __init__(self, bench: Workbench, keeps: Callable[[Row], bool]) -> None:
        super().__init__()
        self._bench = bench
        self._keeps = keeps
        self._moved = False
        self._is_widened = False  # the tables have the figures' room too
        self.section = Section(View("", ""))
        self.blocks: dict[str, Block] = {}
        self.special: dict[str, Callable[[Table], Block]] = {}  # by table, where a panel has a widget of its own
        self.figures: list[FigureBlock] = []
        self._groups: list[tuple[Figure, ...]] = []  # the figures of each block
        self._adding: Work | None = None
        self._facts = column()
        self._tables = column(spacing=8)
        self._grid = QGridLayout()
        self.text = FoldedText()
        self._grid.setContentsMargins(0, 0, 0, 0)
        left = column(self._tables, self.text)
        left.setStretch(0, 1000)
        left.addStretch(1)
        self._left = scrolling(frame(left))
        self._right = frame(self._grid)
        self._splitter = QSplitter(childrenCollapsible=False, handleWidth=12)
        self._splitter.addWidget(self._left)
        self._splitter.addWidget(self._right)
        self._splitter.splitterMoved.connect(self._note_moved)
        layout = column(self._facts, self._splitter)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def show_section(self, section: Section) -> None:
        self.section = section
        tables = [table for table in section.tables if not table.is_repeat]
        laid_out = [(name, block.table.facts) for name, block in self.blocks.items()]
        if laid_out != [(table.name, table.facts) for table in tables]:
            clear(self._facts)
            clear(self._tables)
            self.blocks = {table.name: self._block_for(table) for table in tables}
        for table in tables:
            self._show_table(table)
        text = section.text if len(section.text) <= MAX_CHARACTERS else f"{section.text[:MAX_CHARACTERS]}…"
        self.text.say(text, folds=bool(section.tables))
        has_only_facts = bool(section.figures) and all(table.facts for table in section.tables)
        self._left.setVisible(bool(section.text) or (bool(section.tables) and not has_only_facts))
        self._widen(self._is_widened)

        self._show_figures(section)
        self._divide()
        QTimer.singleShot(0, self, self._divide)  # again once the text has found its height

    def _widen(self, is_wanted: bool) -> None:
        blocks = [block for block in self.blocks.values() if isinstance(block, TableBlock)]
        self._is_widened = is_wanted and bool(blocks)
        self._right.setVisible(bool(self.section.figures) and not self._is_widened)
        for block in blocks:
            block.widen.setChecked(self._is_widened)
            block.widen.setVisible(bool(self.section.figures))

    def _show_figures(self, section: Section) -> None:
        # Beside tables there is room for one figure at a time.
        groups = [section.figures] if section.tables and not section.tiled else [(each,) for each in section.figures]
        groups = [group for group in groups if group]
        if len(groups) != len(self._groups):
            clear(self._grid)
            self.figures = []
        self._groups = groups
        self._share_grid()
        for block, group in zip(self.figures, groups, strict=False):
            block.show_figures(group)
        self._adding = in_turns(self, self._add_figure_blocks(), replacing=self._adding)

    @property
    def _figures_abreast(self) -> int:
        """A plot over dates needs the width more than the height."""
        if len(self._groups) == 2 and self._groups[0][0].x.dates:
            return 1
        return 2 if len(self._groups) == 4 else 3

    def _add_figure_blocks(self) -> Pieces:
        abreast = self._figures_abreast
        for place in range(len(self.figures), len(self._groups)):
            block = FigureBlock(self._bench)
            block.plot.dragged.connect(self.dragged)
            block.setParent(self._right)  # its report button looks for the window in the next turn
            block.hide()  # until it has its place, which a newer result may take
            yield
            self.figures.append(block)
            self._grid.addWidget(block, *divmod(place, abreast))
            block.show_figures(self._groups[place])
            block.show()
            yield

    def _share_grid(self) -> None:
        """Each figure has its room from the start, so that none moves as the others come."""
        columns = min(len(self._groups), self._figures_abreast)
        rows = math.ceil(len(self._groups) / self._figures_abreast)
        for place in range(max(columns, self._grid.columnCount())):
            self._grid.setColumnStretch(place, 1 if place < columns else 0)
        for place in range(max(rows, self._grid.rowCount())):
            self._grid.setRowStretch(place, 1 if place < rows else 0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._divide()

    def _note_moved(self) -> None:
        self._moved = True

    def _divide(self) -> None:
        """Tables get the width that they need, in coarse steps so that the plot stays still as numbers change."""
        if self._moved:
            return
        blocks = [block for block in self.blocks.values() if not isinstance(block, FactsBlock)]
        wanted = max((block.wanted_width() for block in blocks), default=0)
        least, most = (int(share * self.width()) for share in TABLE_SHARES)
        tall = sum(block.sizeHint().height() + 12 for block in blocks)
        room = self._splitter.height() - tall
        stacked = (wanted > most and room > FIGURE_BELOW) or (_is_series(self.section) and room > SERIES_BELOW)
        self._splitter.setOrientation(Qt.Orientation.Vertical if stacked else Qt.Orientation.Horizontal)
        if stacked:
            first = tall
            whole = self._splitter.height()
        else:
            if not self.section.tiled:
                least = least * 3 // 2
            coarse = math.ceil(wanted / WIDTH_STEP) * WIDTH_STEP
            first = min(max(coarse, least), most)
            if most < wanted <= self.width() - MIN_FIGURE_WIDTH:
                first = wanted
            whole = self.width()
        self._splitter.setSizes([first, whole - first - self._splitter.handleWidth()])

    def _block_for(self, table: Table) -> Block:
        block = self.special.get(table.name, FactsBlock if table.facts else TableBlock)(table)
        if isinstance(block, TableBlock):
            block.picked.connect(partial(self._picked, table.name))
            block.widen.clicked.connect(self._widen)
            block.activated.connect(self.activated)
            block.model_chosen.connect(self.model_chosen)
            block.remedy_chosen.connect(self.remedy_chosen)
        (self._facts if table.facts else self._tables).addWidget(block)
        return block

    def _show_table(self, table: Table) -> None:
        rows = list(filter(self._keeps, table.shown_rows))
        title = table.title
        if table.follows and rows:
            leader = self.blocks[table.follows.table]
            key = table.follows.key
            picked = leader.current if isinstance(leader, TableBlock) else None
            value = (picked or rows[-1])[key]
            rows = [row for row in rows if row[key] == value]
            title = f"{title} at {key} {value}"
            table = replace(table, fields=tuple(field for field in table.fields if field.key != key))
        self.blocks[table.name].show_table(table, rows, title)

    def _picked(self, name: str, row: Row | None) -> None:
        for table in self.section.tables:
            if table.follows and table.follows.table == name:
                self._show_table(table)
        if row:
            self.picked.emit(self.blocks[name].table, row)


def _is_series(section: Section) -> bool:
    if len(section.figures) != 1 or section.tiled or not section.tables:
        return False
    (figure,) = section.figures
    return figure.x.dates and any(isinstance(layer, Line) for layer in figure.layers)
