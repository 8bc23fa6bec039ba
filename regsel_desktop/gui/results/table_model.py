"""A result table, for Qt's views."""

from enum import Enum
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt
from PySide6.QtGui import QFont

from regsel_desktop.gui.kit import theme
from regsel_desktop.gui.kit.widgets import tip
from regsel_desktop.results.formatting import full_text, is_numeric, is_undefined, labelled_cell, row_text
from regsel_desktop.results.long_table import LongTable
from regsel_desktop.results.tables import Field, Row, without_headings

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
# Comparing plain integers is several times quicker than Qt's enumerations, and these are asked for every cell.
ACCESSIBLE_TEXT = int(Role.AccessibleTextRole)
ALIGNMENT = int(Role.TextAlignmentRole)
BACKGROUND = int(Role.BackgroundRole)
DECORATION = int(Role.DecorationRole)
DISPLAY = int(Role.DisplayRole)
EDIT = int(Role.EditRole)
FONT = int(Role.FontRole)
FOREGROUND = int(Role.ForegroundRole)
TOOLTIP = int(Role.ToolTipRole)
ROOT = QModelIndex()
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class ModelAction(Enum):
    """What can be done with a row that carries a model. Each value is the column of its button."""

    USE = 0
    KEEP = 1
    COMPARE = 2


class ButtonFace(NamedTuple):
    title: str
    icon: str
    description: str


MODEL_BUTTONS = {
    ModelAction.USE: ButtonFace("Use", "check", "Make it the current model"),
    ModelAction.KEEP: ButtonFace("Keep", "pin-outline", "Add it to the kept models"),
    ModelAction.COMPARE: ButtonFace("Compare", "compare-horizontal", "Keep it, and compare it with the current model"),
}


class TableModel(QAbstractTableModel):
    """The first `lead` columns are the buttons of rows that carry a model."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.fields: tuple[Field, ...] = ()
        self.rows: list[Row] = []
        self.lead = 0
        self._original: list[Row] = []
        self._whole: LongTable | None = None
        self._texts: dict[int, list[str]] = {}
        self._icons = {action: theme.icon(face.icon) for action, face in MODEL_BUTTONS.items()}
        self.bold = QFont()
        self.bold.setWeight(QFont.Weight.DemiBold)

    def show(self, fields: tuple[Field, ...], rows: list[Row], whole: LongTable | None = None) -> None:
        """If the rows are only the first of a `whole` table, a sort brings others in their place."""
        self.beginResetModel()
        self.fields = fields
        self.rows = self._original = rows
        self._whole = whole
        self._texts = {}
        self.lead = len(ModelAction) if rows and "formula" in rows[0] else 0
        self.endResetModel()

    def texts(self, row: int) -> list[str]:
        if row not in self._texts:
            self._texts[row] = row_text(self.rows[row], self.fields)
        return self._texts[row]

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return self.lead + len(self.fields)

    def data(self, index: Index, role: int = DISPLAY) -> Any:
        place = index.column() - self.lead
        if place < 0:
            action = ModelAction(index.column())
            if role in (TOOLTIP, ACCESSIBLE_TEXT):
                return MODEL_BUTTONS[action].description
            return self._icons[action] if role == DECORATION else None
        if role == DISPLAY:
            return self.texts(index.row())[place]
        if role == ALIGNMENT:
            return RIGHT if is_numeric(self.fields[place].kind) else LEFT
        if role == FONT:
            return self.bold if self.rows[index.row()].get("strong") else None
        if role == TOOLTIP:
            field = self.fields[place]
            return tip(full_text(labelled_cell(self.rows[index.row()].get(field.key), field)))
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = DISPLAY) -> Any:
        if orientation == Qt.Orientation.Vertical or not self.lead <= section < self.columnCount():
            return None
        field = self.fields[section - self.lead]
        if role == ALIGNMENT:
            return RIGHT if is_numeric(field.kind) else LEFT
        if role == TOOLTIP:
            if field.may_differ:
                return tip(f"{field.help}\nOther programs may print other numbers: ? above says why.")
            return tip(field.help)
        return field.label if role == DISPLAY else None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        """Undefined values stay last, and no column gives the original order back."""
        self.beginResetModel()
        self.rows = self._original
        self._texts = {}
        if self.lead <= column < self.columnCount():
            key = self.fields[column - self.lead].key
            descending = order == Qt.SortOrder.DescendingOrder
            if self._whole:
                self.rows = self._whole.first_rows_by(key, descending)
            else:
                self.rows = _sorted(without_headings(self.rows), key, descending)
        self.endResetModel()


def _sorted(rows: list[Row], key: str, descending: bool) -> list[Row]:
    def size(row: Row) -> tuple[float, str]:
        cell = row[key]
        return (cell, "") if isinstance(cell, int | float) else (float("inf"), full_text(cell).casefold())

    defined = [row for row in rows if not is_undefined(row.get(key))]
    undefined = [row for row in rows if is_undefined(row.get(key))]
    return sorted(defined, key=size, reverse=descending) + undefined
