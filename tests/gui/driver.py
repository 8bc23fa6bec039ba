"""Work the real window as a user does, and read what it shows."""

import contextlib
import tempfile
import time
from pathlib import Path
from unittest import mock

from PySide6.QtCore import QEvent, QPoint, QSettings, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QMenu, QMessageBox, QWidget

from regsel_desktop.gui.application import prepare_application
from regsel_desktop.gui.data.column_menu import fill_column_menu
from regsel_desktop.gui.kit.turns import is_work_waiting
from regsel_desktop.gui.kit.widgets import Choice
from regsel_desktop.gui.shell.window import Window

LEFT = Qt.MouseButton.LeftButton


def pause(seconds=0.005):
    """Qt's own wait holds Python's lock, which would starve the workers."""
    end = time.monotonic() + seconds
    while True:
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if time.monotonic() >= end:
            return
        time.sleep(0.001)


def wait_until(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "timed out"
        pause()


class Driver:
    def __init__(self, size=(1366, 768)):
        self.window = Window()
        self.window.setWindowState(Qt.WindowState.WindowNoState)
        self.window.resize(*size)
        self.window.show()
        self.window.activateWindow()
        self.window.begin()
        self.settle()

    @property
    def bench(self):
        return self.window.documents.workbench

    @property
    def space(self):
        return self.window.documents.workspace

    @property
    def settings(self):
        return self.bench.project.settings

    @property
    def panel(self):
        return self.space.tabs.currentWidget().panel

    @property
    def dialog(self):
        return next(dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible())

    def settle(self):
        for _ in range(3):
            wait_until(lambda: not self.window.bridge.jobs.running and not is_work_waiting())
            pause()

    def open(self, what, formula=None):
        self.window.open(what)
        self.settle()
        if formula:
            self.type_formula(formula)

    def type_formula(self, text):
        line = self.space.formula.line
        line.setFocus()
        line.selectAll()
        line.insert(text)
        line.completions.popup().hide()
        QTest.keyClick(line, Qt.Key.Key_Return)
        self.settle()

    def show(self, panel, view=None):
        """Click the tab of a panel, and then that of one of its views. Gives the panel."""
        if panel:
            self.click_tab(self.space.tabs.tabBar(), panel)
        if view:
            self.click_tab(self.panel.views, view)
        return self.panel

    def click_tab(self, bar, title):
        place = next(place for place in range(bar.count()) if bar.tabText(place).split(" (")[0] == title)
        QTest.mouseClick(bar, LEFT, pos=bar.tabRect(place).center())
        self.settle()

    def find(self, name, within=None, kind=QWidget):
        widgets = (within or self.window).findChildren(kind)
        return next(widget for widget in widgets if widget.isVisible() and widget.accessibleName() == name)

    def click(self, name, within=None, settle=True):
        buttons = (within or self.window).findChildren(QAbstractButton)
        target = next(each for each in buttons if each.isVisible() and name in (each.text(), each.accessibleName()))
        assert target.isEnabled(), name
        self.press(target)
        if settle:
            self.settle()

    def press(self, button):
        QTest.mouseClick(button, LEFT, pos=QPoint(8, button.height() // 2))

    def choose(self, name, text, within=None):
        choice = self.find(name, within, Choice)
        assert choice.findText(text) >= 0, text
        self.pick_from(choice, choice.findText(text))
        self.settle()

    def pick_from(self, choice, place):
        QTest.mouseClick(choice, LEFT)
        view = choice.view()
        index = choice.model().index(place, 0)
        wait_until(view.isVisible)
        while view.isVisible():  # Qt ignores a click that follows the opening one too closely
            pause(0.05)
            view.scrollTo(index)
            view.setCurrentIndex(index)
            QTest.mouseClick(view.viewport(), LEFT, pos=view.visualRect(index).center())

    def trigger(self, menu, text):
        menu.aboutToShow.emit()
        next(entry for entry in menu.actions() if entry.text() == text).trigger()
        self.settle()

    def menu(self, title):
        return next(
            menu for menu in self.window.menuBar().findChildren(QMenu) if menu.title().replace("&", "") == title
        )

    def click_item(self, items, text, column=0, modifier=Qt.KeyboardModifier.NoModifier):
        item = next(item for item in items.entries() if item.text(0) == text)
        items.scrollToItem(item)
        cell = items.visualRect(items.indexFromItem(item, column))
        QTest.mouseClick(
            items.viewport(), LEFT, modifier, QPoint(cell.left() + (10 if column else 40), cell.center().y())
        )
        self.settle()

    def select_variables(self, *names):
        self.space.sidebar.variables.list.clearSelection()
        for name in names:
            self.click_item(self.space.sidebar.variables.list, name, modifier=Qt.KeyboardModifier.ControlModifier)

    def block(self, name):
        return self.panel.sections[self.panel.view].blocks[name]

    def table(self, name):
        """The text on screen, as a row of labelled cells for each row."""
        model = self.block(name).grid.model()
        labels = [model.headerData(place, Qt.Orientation.Horizontal) for place in range(model.columnCount())]
        return [
            {label: model.index(row, place).data() for place, label in enumerate(labels) if label}
            for row in range(model.rowCount())
        ]

    def click_cell(self, name, row, column):
        grid = self.block(name).grid
        index = grid.model().index(row, column)
        grid.scrollTo(index)
        QTest.mouseClick(grid.viewport(), LEFT, pos=grid.visualRect(index).center())
        self.settle()

    @property
    def notices(self):
        return {notice.code: notice.message for notice in self.panel.notices.notices}

    def answering(self, answer, act):
        """Do something that asks a question, and press one of its buttons. Gives the question."""
        asked = []

        def press():
            if isinstance(box := QApplication.activeModalWidget(), QMessageBox):
                timer.stop()
                asked.append(box.text())
                next(each for each in box.buttons() if each.text().replace("&", "") == answer).click()

        timer = QTimer(interval=5)
        timer.timeout.connect(press)
        timer.start()
        act()
        wait_until(lambda: asked, 20)
        self.settle()
        return asked[0]

    def column_menu(self, name, text):
        menu = QMenu()
        fill_column_menu(menu, self.bench, name)
        self.trigger(menu, text)

    def click_point(self, plot, row):
        x, y = plot.pixels()[plot._rows == row - 1][0]
        QTest.mouseClick(plot.viewport(), LEFT, pos=QPoint(round(x), round(y)))
        self.settle()

    def plot(self, name):
        return next(
            block.plot for block in self.panel.sections[self.panel.view].figures if block.plot.figure.name == name
        )

    def close(self):
        if self.window.documents and self.bench:
            self.bench.on_disk = self.space.formula.snapshot()
        assert self.window.close()
        self.window.deleteLater()
        pause()


@contextlib.contextmanager
def throwaway_window():
    """For scripts: the real application, which leaves the user's own settings and recovery copies alone."""
    with tempfile.TemporaryDirectory() as folder, mock.patch("platformdirs.user_state_path", return_value=Path(folder)):
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
        prepare_application(QApplication([]))
        user = Driver()
        yield user
        user.close()
