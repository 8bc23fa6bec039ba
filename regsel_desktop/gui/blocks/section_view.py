"""One section of a result: its tables at the left and its figures at the right."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QSplitter

from regsel_desktop.gui.blocks.figure_block import FigureBlock
from regsel_desktop.gui.blocks.table_block import FactsBlock, TableBlock
from regsel_desktop.gui.widgets import clear, column, frame, label, scrolling
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.results.result import Section
from regsel_desktop.results.tables import Row, Table

LONGEST_TEXT = 1500


class SectionView(QSplitter):
    """Widgets are kept from one result to the next, so that sorting, scrolling and the chosen figure stay."""

    picked = Signal(object)
    activated = Signal(object)
    model_chosen = Signal(str, str)

    def __init__(self, bench: Workbench, keeps: Callable[[Row], bool]) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=12)
        self._bench = bench
        self.section = Section("")
        self.blocks: dict[str, TableBlock | FactsBlock] = {}
        self.figures: list[FigureBlock] = []
        self._keeps = keeps
        self._tables, self._grid, self.text = column(spacing=8), QGridLayout(), label(wrap=True)
        self._grid.setContentsMargins(0, 0, 0, 0)
        left = column(self._tables, self.text)
        left.setStretch(0, 1000)
        left.addStretch(1)
        self._left, self._right = scrolling(frame(left)), frame(self._grid)
        for place, (part, share) in enumerate(((self._left, 3), (self._right, 2))):
            self.addWidget(part)
            self.setStretchFactor(place, share)
        self.setSizes([6300, 3700])

    def show_section(self, section: Section) -> None:
        self.section = section
        if list(self.blocks) != [table.name for table in section.tables]:
            clear(self._tables)
            self.blocks = {table.name: self._block_for(table) for table in section.tables}
        for table in section.tables:
            self._show_table(table)
        self.text.setText(section.text if len(section.text) <= LONGEST_TEXT else f"{section.text[:LONGEST_TEXT]}…")
        self.text.setVisible(bool(section.text))
        self._left.setVisible(bool(section.tables or section.text))
        self._right.setVisible(bool(section.figures))

        # Beside tables there is room for one figure at a time.
        groups = (
            [section.figures] if section.tables and not section.tiled else [(figure,) for figure in section.figures]
        )
        groups = [group for group in groups if group]
        if len(groups) != len(self.figures):
            clear(self._grid)
            self.figures = [FigureBlock(self._bench) for _ in groups]
            across = len(groups) if len(groups) < 4 else 2 if len(groups) == 4 else 3 if len(groups) < 10 else 4
            for place, block in enumerate(self.figures):
                self._grid.addWidget(block, *divmod(place, across))
        for block, group in zip(self.figures, groups, strict=True):
            block.show_figures(group)

    def _block_for(self, table: Table) -> TableBlock | FactsBlock:
        block = FactsBlock(table) if table.facts else TableBlock(table)
        if isinstance(block, TableBlock):
            block.picked.connect(partial(self._picked, table.name))
            block.activated.connect(self.activated)
            block.model_chosen.connect(self.model_chosen)
        self._tables.addWidget(block)
        return block

    def _show_table(self, table: Table) -> None:
        rows, title = list(filter(self._keeps, table.rows)), table.title
        if table.follows and rows:
            leader, key = self.blocks[table.follows[0]], table.follows[1]
            value = ((leader.current if isinstance(leader, TableBlock) else None) or rows[-1])[key]
            rows, title = [row for row in rows if row[key] == value], f"{title} at {key} {value}"
            table = replace(table, fields=tuple(field for field in table.fields if field.key != key))
        self.blocks[table.name].show_table(table, rows, title)

    def _picked(self, name: str, row: Row | None) -> None:
        for table in self.section.tables:
            if table.follows and table.follows[0] == name:
                self._show_table(table)
        if row:
            self.picked.emit(row)
