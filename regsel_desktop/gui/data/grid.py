"""The data grid."""

from functools import partial

import numpy as np
from PySide6.QtCore import QItemSelectionModel, QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QKeySequence, QPainter
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QMenu, QTableView

from regsel_desktop.analyses.shared.status import Status
from regsel_desktop.arrays import Ints
from regsel_desktop.data.browsing import find_next, row_order
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.export.spreadsheet.clipboard import Clip, Shown, clip_of_cells
from regsel_desktop.gui.data.column_menu import fill_column_menu
from regsel_desktop.gui.data.grid_model import GridModel
from regsel_desktop.gui.data.step_dialog import exclude_selection
from regsel_desktop.gui.kit import clipboard, theme
from regsel_desktop.gui.kit.turns import Pieces, Work, in_turns
from regsel_desktop.gui.kit.widgets import action, named, selected_ranges, with_context_menu
from regsel_desktop.gui.results.table_model import LEFT, RIGHT
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from regsel_desktop.runtime.jobs import Job

MAX_CELLS_COPIED = 500_000
MAX_ROWS_MEASURED = 12


class ColumnHeader(QHeaderView):
    """Two lines: the name, then the type and the number missing."""

    def __init__(self, model: GridModel) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._model = model
        self.setSectionsClickable(True)
        self.setSortIndicatorClearable(True)
        self.setSortIndicatorShown(True)
        self.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)

    def sizeHint(self) -> QSize:
        return QSize(0, 2 * self.fontMetrics().height() + 6)

    def paintSection(self, painter: QPainter, rect: QRect, place: int) -> None:
        painter.setPen(theme.colour("edge"))
        painter.drawLine(rect.bottomLeft(), rect.bottomRight())
        name = self._model.names[place]
        if place == self.sortIndicatorSection():
            arrow = "↑" if self.sortIndicatorOrder() == Qt.SortOrder.AscendingOrder else "↓"
            name = f"{arrow} {name}"
        line = QRect(rect.left() + 6, rect.top() + 2, rect.width() - 13, self.fontMetrics().height())
        for text, colour in ((name, "text"), (self._model.subtitle(place), "muted")):
            painter.setPen(theme.colour(colour))
            shown = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, line.width())
            painter.drawText(line, LEFT if self._model.columns[place].is_factor else RIGHT, shown)
            line.translate(0, line.height())


class RowHeader(QHeaderView):
    """The grid sets its width. Qt would measure hundreds of rows for it."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self.setSectionsClickable(True)
        self.setHighlightSections(True)

    def sizeHint(self) -> QSize:
        return QSize(0, 0)


class DataGrid(QTableView):
    narrowed = Signal(str)  # which rows alone are shown; empty for all
    searched = Signal(int)  # how many cells match

    def __init__(self, bench: Workbench) -> None:
        super().__init__(wordWrap=False, cornerButtonEnabled=False)
        self.setTabKeyNavigation(False)
        named(self, "Data")
        self._bench = bench
        self._only: Ints | None = None
        self._wanted: Dataset = bench.project.data
        self._job: Job[Ints] | None = None
        self._measuring: Work | None = None
        self.cells = GridModel(bench.project.data, self)
        self.header = ColumnHeader(self.cells)
        self.setHorizontalHeader(self.header)
        self.setVerticalHeader(RowHeader())
        self.setModel(self.cells)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setEditTriggers(QAbstractItemView.EditTrigger.DoubleClicked | QAbstractItemView.EditTrigger.EditKeyPressed)
        # A header that shares the selection asks about every row whenever it paints. Clicking one only sorts.
        for header in (self.header, self.verticalHeader()):
            header.setSelectionModel(QItemSelectionModel(self.cells, self))
        self.header.sectionPressed.disconnect()
        self.header.sectionEntered.disconnect()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.header.sortIndicatorChanged.connect(self._arrange)
        self._column_menu = QMenu(self)
        self.header.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.header.customContextMenuRequested.connect(self._show_column_menu)
        self._copy = action(self, "Copy", self.copy, QKeySequence.StandardKey.Copy, "content-copy")
        with_context_menu(self, self._fill_context)
        self.cells.edited.connect(bench.add_step)
        self.selectionModel().selectionChanged.connect(self._picked)
        bench.changed.connect(self._refresh)
        bench.status_changed.connect(self._dim)
        bench.selection_changed.connect(self._mark)
        self._measure()

    @property
    def current_column(self) -> str:
        return self.cells.names[max(self.currentIndex().column(), 0)]

    def show_only(self, rows: Ints | None, what: str = "", column: str | None = None) -> None:
        self._only = rows
        self.narrowed.emit(what)
        self._arrange(at=(0, self.cells.names.index(column)) if column in self.cells.names else None)

    def _refresh(self) -> None:
        data = self._bench.project.data
        before = self._wanted
        if data is not before:
            self._wanted = data
            if list(data.columns) != list(before.columns):
                self.header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
            if data.row_count != before.row_count:
                self.show_only(None)
            self._arrange()

    def _arrange(self, *_: object, at: tuple[int, int] | None = None) -> None:
        """Filter and sort in the background. Then the cell `at`, by row and column, becomes the current one."""
        data = self._wanted
        only = self._only
        place = self.header.sortIndicatorSection()
        by = list(data.columns)[place] if 0 <= place < len(data.columns) else None
        descending = self.header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        find_order = partial(row_order, data, only, by, descending)
        self._job = self._bench.bridge.start(
            "Sorting", lambda _: find_order(), partial(self._show, data, at), replacing=self._job
        )

    def _show(self, data: Dataset, at: tuple[int, int] | None, order: Ints) -> None:
        names = self.cells.names
        current = self.currentIndex()
        scrolled = self.verticalScrollBar().value()
        self.cells.show(data, order)
        if names != self.cells.names:
            self._measure()
        self.verticalScrollBar().setValue(scrolled)
        if at or current.isValid():
            index = self.cells.index(*(at or (current.row(), current.column())))
            self.selectionModel().setCurrentIndex(index, QItemSelectionModel.SelectionFlag.NoUpdate)

    def _measure(self) -> None:
        widest = f"{self.cells.dataset.row_count:,}"
        self.verticalHeader().setFixedWidth(self.fontMetrics().horizontalAdvance(widest) + 20)
        self._measuring = in_turns(self, self._measure_columns(), replacing=self._measuring)

    def _measure_columns(self) -> Pieces:
        width = self.fontMetrics().horizontalAdvance
        cells = self.cells
        for place, name in enumerate(cells.names):
            sample = (cells.text(row, place) for row in cells.order[:MAX_ROWS_MEASURED])
            texts = (f"↑ {name}", cells.subtitle(place), max(sample, key=len, default=""))
            self.header.resizeSection(place, min(max(map(width, texts)) + 18, 220))
            yield

    def _dim(self) -> None:
        self.cells.used = self._bench.status.used if isinstance(self._bench.status, Status) else None
        self.viewport().update()

    def _selected(self) -> tuple[Ints, list[int]]:
        """The selected rows of the data, and the places of the selected columns."""
        rows = np.zeros(len(self.cells.order), np.bool_)
        columns = set[int]()
        for part in selected_ranges(self):
            rows[part.top() : part.bottom() + 1] = True
            columns.update(range(part.left(), part.right() + 1))
        return self.cells.order[rows], sorted(columns)

    def _selected_columns(self) -> list[str]:
        return [self.cells.names[place] for place in self._selected()[1]]

    def _picked(self) -> None:
        if self.selectionModel().hasSelection():
            self._bench.select(self._selected()[0], self)

    def _mark(self, source: object) -> None:
        marked = np.zeros(self._bench.project.data.row_count, np.bool_)
        marked[self._bench.selection] = True
        self.cells.marked = None if source is self else marked
        if source is not self:
            self.clearSelection()
            if len(marked) == self.cells.dataset.row_count and (shown := marked[self.cells.order]).any():
                self.verticalScrollBar().setValue(int(shown.argmax()))
        self.viewport().update()

    def find(self, text: str) -> None:  # type: ignore[override]
        current = self.currentIndex()

        def go(found: tuple[int, int, int] | None) -> None:
            if found is None:
                self.searched.emit(0)
                return
            row, place, count = found
            self.searched.emit(count)
            self.setCurrentIndex(self.cells.index(row, place))

        if text.strip():
            after = (current.row(), current.column())
            self._bench.bridge.start(
                "Finding", partial(find_next, self.cells.dataset, self.cells.order, text.strip(), after), go
            )

    def copy(self) -> None:
        rows, places = self._selected()
        if len(rows) * len(places) > MAX_CELLS_COPIED:
            self._bench.bridge.report(Refusal(f"That is too much to copy: the limit is {MAX_CELLS_COPIED:,} cells."))
            return
        columns = [self.cells.columns[place] for place in places]
        header = [self.cells.names[place] for place in places] if len(rows) > 1 else []

        def gather(_: Progress) -> Clip:
            cells: list[list[Shown]] = []
            for column in columns:
                values = column.values[rows].tolist()
                texts = list(map(column.text, values))
                cells.append(list(zip(values if column.kind == "number" else texts, texts, strict=True)))
            return clip_of_cells(header, list(zip(*cells, strict=True)))

        self._bench.bridge.start("Copying", gather, clipboard.put)

    def _show_column_menu(self, at: QPoint) -> None:
        if (place := self.header.logicalIndexAt(at)) >= 0:
            self._column_menu.clear()
            fill_column_menu(self._column_menu, self._bench, self.cells.names[place], self._selected_columns())
            self._column_menu.popup(self.header.mapToGlobal(at))

    def _fill_context(self, menu: QMenu) -> None:
        menu.addAction(self._copy)
        action(menu, "Edit the cell", lambda: self.edit(self.currentIndex()), enabled=self.currentIndex().isValid())
        action(
            menu,
            "Exclude the selected rows…",
            partial(exclude_selection, self._bench),
            enabled=len(self._bench.selection) > 0,
        )
        menu.addSeparator()
        fill_column_menu(menu, self._bench, self.current_column, self._selected_columns())
