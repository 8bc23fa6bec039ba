"""The same work as `Driver`, by keyboard alone: every control must be within reach of Tab."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from regsel_desktop.gui.model.term_list import TermColumn
from tests.gui.driver import Driver, pause

Key = Qt.Key
Modifier = Qt.KeyboardModifier
TICK_KEYS = {
    TermColumn.IN_MODEL: (Key.Key_Space, Modifier.NoModifier),
    TermColumn.CANDIDATE: (Key.Key_C, Modifier.AltModifier),
    TermColumn.LOCKED: (Key.Key_L, Modifier.AltModifier),
}


def reach(widget):
    widget.window().activateWindow()
    pause()
    for _ in range(200):
        if widget.hasFocus():
            return
        QTest.keyClick(QApplication.focusWidget() or widget.window(), Key.Key_Tab)
    raise AssertionError(f"Tab never reaches {widget.accessibleName() or widget}")


def go_to_row(view, row, modifier=Modifier.NoModifier):
    for key in [Key.Key_Up] * (view.currentIndex().row() + 1) + [Key.Key_Down] * row:
        QTest.keyClick(view, key, modifier)


class KeyboardDriver(Driver):
    def press(self, button):
        reach(button)
        QTest.keyClick(button, Key.Key_Space)

    def click_tab(self, bar, title):
        reach(bar)
        place = next(place for place in range(bar.count()) if bar.tabText(place).split(" (")[0] == title)
        while bar.currentIndex() != place:
            QTest.keyClick(bar, Key.Key_Right if place > bar.currentIndex() else Key.Key_Left)
            assert bar.hasFocus()
        self.settle()

    def pick_from(self, choice, place):
        reach(choice)
        QTest.keyClick(choice, Key.Key_Space)
        go_to_row(choice.view(), place)
        QTest.keyClick(choice.view(), Key.Key_Return)

    def click_item(self, items, text, column=0, modifier=Modifier.NoModifier):
        reach(items)
        go_to_row(items, [item.text(0) for item in items.entries()].index(text), modifier)
        if modifier == Modifier.ControlModifier:
            QTest.keyClick(items, Key.Key_Space, modifier)
        elif column:
            QTest.keyClick(items, *TICK_KEYS[column])
        self.settle()

    def click_cell(self, name, row, column):
        grid = self.block(name).grid
        reach(grid)
        go_to_row(grid, row)
        QTest.keyClick(grid, Key.Key_Space if column else Key.Key_Return)
        self.settle()
