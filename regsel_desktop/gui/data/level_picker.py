"""The levels of a category with their numbers of rows, to be ticked."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QSpinBox, QTreeWidgetItem, QWidget

from regsel_desktop.data.expressions.filling import USUAL_MIN_ROWS
from regsel_desktop.gui.kit.widgets import STRETCH, FlatList, button, column, label, named, row
from regsel_desktop.messages import counted

LEVEL = 0
ROWS = 1
NAME = Qt.ItemDataRole.UserRole  # a level's own, where its item shows a label


class LevelPicker(QWidget):
    def __init__(self, counts: Mapping[str, int], ticked: Sequence[str], labels: Mapping[str, str]) -> None:
        super().__init__()
        self._counts = dict(counts)
        self.list = FlatList("Levels", 2)
        self.list.setHeaderLabels(["Level", "Rows"])
        self.list.setMinimumHeight(240)
        right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        for level, count in counts.items():
            item = QTreeWidgetItem(self.list, [labels.get(level, level)])
            item.setData(LEVEL, NAME, level)
            item.setData(ROWS, Qt.ItemDataRole.DisplayRole, count)  # as a number, so that it sorts as one
            item.setTextAlignment(ROWS, right)
            _tick(item, level in ticked)
        header = self.list.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(LEVEL, QHeaderView.ResizeMode.Stretch)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)  # the levels' own order, until a heading is clicked
        self.list.headerItem().setTextAlignment(ROWS, right)
        self.list.setSortingEnabled(True)
        self._fewest = named(QSpinBox(minimum=1, maximum=1_000_000, value=USUAL_MIN_ROWS), "Fewer rows than")
        self.total = label(role="muted")
        rare = row(button("Tick the rare ones", self.tick_rare), label("with fewer rows than"), self._fewest, STRETCH)
        self.setLayout(column(self.list, self.total, rare))
        self.setFocusProxy(self.list)
        self.list.itemChanged.connect(self._show_total)
        self._show_total()

    def ticked(self) -> list[str]:
        return [
            item.data(LEVEL, NAME) for item in self.list.entries() if item.checkState(LEVEL) == Qt.CheckState.Checked
        ]

    def tick_rare(self) -> None:
        self.list.itemChanged.disconnect(self._show_total)  # it would count the whole list for each tick
        for item in self.list.entries():
            _tick(item, self._counts[item.data(LEVEL, NAME)] < self._fewest.value())
        self.list.itemChanged.connect(self._show_total)
        self._show_total()

    def _show_total(self) -> None:
        levels = self.ticked()
        rows = sum(self._counts[level] for level in levels)
        self.total.setText(f"{counted(len(levels), 'level')} ticked, with {counted(rows, 'row')}")


def _tick(item: QTreeWidgetItem, is_ticked: bool) -> None:
    item.setCheckState(LEVEL, Qt.CheckState.Checked if is_ticked else Qt.CheckState.Unchecked)
