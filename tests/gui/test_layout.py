"""What gets the room in the window, and what folds away."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from regsel_desktop.actions import UseModel
from regsel_desktop.gui.results.table_block import TableBlock
from regsel_desktop.messages import Remedy
from regsel_desktop.results.tables import Field, Table, rows_of

NAME = Field("name", "Name", "text", "")


def shown_block(qtbot, table, width=600):
    block = TableBlock(table)
    qtbot.addWidget(block)
    block.resize(width, 400)
    block.show_table(table, table.rows)
    block.show()
    return block


def test_a_remedy_stays_with_its_row_through_a_sort(application, qtbot):
    remedy = Remedy("Undo it", UseModel("y ~ x"))
    table = Table("checks", "Checks", (NAME,), rows_of(name=["b", "a"]), remedies=(remedy, None))
    block = shown_block(qtbot, table)
    chosen = []
    block.remedy_chosen.connect(chosen.append)
    grid = block.grid
    grid.sortByColumn(0, Qt.SortOrder.AscendingOrder)
    assert grid.indexWidget(grid.table.index(0, 1)) is None
    made = grid.indexWidget(grid.table.index(1, 1)).findChild(QPushButton)
    assert made.text() == "Undo it"
    made.click()
    assert chosen == [remedy]
