"""The data, for Qt's views. Cells are read from the arrays as they are painted, and sorting is a permutation."""

import math
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QObject, Qt, Signal

from regsel_desktop.arrays import Flags, Ints
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.steps import EditCell
from regsel_desktop.gui.kit import theme
from regsel_desktop.gui.kit.widgets import tip
from regsel_desktop.gui.results.table_model import (
    ALIGNMENT,
    BACKGROUND,
    DISPLAY,
    EDIT,
    FOREGROUND,
    LEFT,
    RIGHT,
    ROOT,
    TOOLTIP,
    Index,
)
from regsel_desktop.messages import listed
from regsel_desktop.results.amounts import exact_amount

FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsEditable


class GridModel(QAbstractTableModel):
    edited = Signal(object)  # the step that would make the change

    def __init__(self, data: Dataset, parent: QObject) -> None:
        super().__init__(parent)
        self.used: Flags | None = None
        self.marked: Flags | None = None
        self.show(data, np.arange(data.row_count))

    def show(self, data: Dataset, order: Ints) -> None:
        self.beginResetModel()
        self.dataset = data
        self.order = order
        self.names = list(data.columns)
        self.columns = list(data.columns.values())
        self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.order)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.columns)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return FLAGS

    def text(self, row: int, place: int) -> str:
        column = self.columns[place]
        value = float(column.values[row])
        if math.isnan(value):
            return "·"
        if column.unit.kind in ("currency", "percent"):
            return exact_amount(float(f"{value:.7g}") if abs(value) < 1e4 else round(value, 2), column.unit)
        return f"{value:.7g}" if column.kind == "number" and abs(value) < 1e6 else column.label(column.text(value))

    def is_left_out(self, row: int) -> bool:
        used = self.dataset.available if self.used is None else self.used
        return row < len(used) and not used[row]

    def _is_marked(self, row: int) -> bool:
        return self.marked is not None and row < len(self.marked) and bool(self.marked[row])

    def data(self, index: Index, role: int = DISPLAY) -> Any:
        if role == DISPLAY:
            return self.text(self.order[index.row()], index.column())
        if role == ALIGNMENT:
            return LEFT if self.columns[index.column()].is_factor else RIGHT
        if role == FOREGROUND:
            return theme.colour("faint") if self.is_left_out(self.order[index.row()]) else None
        if role == BACKGROUND:
            return theme.colour("marked") if self._is_marked(self.order[index.row()]) else None
        if role not in (EDIT, TOOLTIP):
            return None
        row = self.order[index.row()]
        column = self.columns[index.column()]
        text = column.text(column.values[row])
        return text if role == EDIT else tip(f"{text or 'Missing'}{self._why_left_out(row)}")

    def _why_left_out(self, row: int) -> str:
        data = self.dataset
        marks = (("filtered out", data.filtered), ("excluded", data.excluded), ("held out for testing", data.sealed))
        for reason, rows in marks:
            if rows is not None and rows[row]:
                return f"\nThis row is {reason}."
        if self.is_left_out(row):
            return "\nThe model leaves this row out: a value or its weight is lacking."
        return ""

    def setData(self, index: Index, value: object, role: int = EDIT) -> bool:
        was = self.data(index, EDIT)
        if str(value).strip() != was:
            row = int(self.order[index.row()]) + 1
            self.edited.emit(EditCell(column=self.names[index.column()], row=row, value=str(value).strip(), was=was))
        return False

    def subtitle(self, place: int) -> str:
        column = self.columns[place]
        if column.missing_count:
            return f"{column.kind} · {column.missing_count:,} blank"
        return column.kind

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = DISPLAY) -> Any:
        if orientation == Qt.Orientation.Vertical:
            if role == DISPLAY and section < len(self.order):
                return f"{self.order[section] + 1:,}"
            return RIGHT if role == ALIGNMENT else None
        if section >= len(self.columns):
            return None
        if role == TOOLTIP:
            return tip(
                f"{self.names[section]}\n{self.subtitle(section)}\n{listed(self.columns[section].levels[:1000])}".strip()
            )
        return self.names[section] if role == DISPLAY else None
