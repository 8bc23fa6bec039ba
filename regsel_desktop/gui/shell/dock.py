"""Below the panels: the data, its steps, the row ledger, and likely mistakes."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import partial

import numpy as np
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QFrame, QLineEdit, QMenu, QSizePolicy, QSplitter, QStackedWidget, QTabBar, QWidget

from regsel_desktop.analyses.base import AnyAnalysis
from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.analyses.explore.rows_used import missing_rows
from regsel_desktop.data import steps
from regsel_desktop.gui.data.column_menu import fill_column_menu
from regsel_desktop.gui.data.grid import DataGrid
from regsel_desktop.gui.data.holdout import HoldoutDialog
from regsel_desktop.gui.data.step_dialog import ask_for_step, exclude_selection
from regsel_desktop.gui.data.step_list import StepList
from regsel_desktop.gui.kit import theme
from regsel_desktop.gui.kit.widgets import (
    STRETCH,
    OneLine,
    action,
    button,
    column,
    frame,
    icon_button,
    label,
    literal,
    named,
    row,
    scrolling,
    with_menu,
)
from regsel_desktop.gui.panels.page import LazyPage
from regsel_desktop.gui.panels.panel import Panel
from regsel_desktop.gui.results.notices import NoticeList
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import counted
from regsel_desktop.project.preparation import Prepared
from regsel_desktop.project.shown_notices import notices_on_data
from regsel_desktop.results.tables import Row

MAX_CHECKS = 60
LEDGER_HEIGHT = 240
OPEN_HEIGHT = 170


class DockPart(IntEnum):
    """Each is the place of its tab."""

    DATA = 0
    STEPS = 1
    LEDGER = 2
    CHECKS = 3


TITLES = {DockPart.DATA: "Data", DockPart.STEPS: "Steps", DockPart.LEDGER: "Rows", DockPart.CHECKS: "Checks"}


class LedgerPanel(Panel):
    def __init__(self, bench: Workbench, analyses: Sequence[AnyAnalysis], show_missing: Callable[[str], None]) -> None:
        super().__init__(bench, analyses)
        self._show_missing = show_missing

    def row_activated(self, picked: Row) -> None:
        self._show_missing(str(picked["variable"]))


class DataDock(QFrame):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._bench = bench
        self._prepared: Prepared | None = None  # the data whose steps and checks are shown
        self._open_height = OPEN_HEIGHT  # to go back to
        self._was_asked_for = False
        self.grid = DataGrid(bench)
        self.steps = StepList(bench)
        self.ledger = LazyPage(bench, partial(LedgerPanel, show_missing=self._show_missing), ["ledger"])
        self.checks = NoticeList(bench.resolve, MAX_CHECKS)
        self._all_clear = label("Nothing in the data looks like a mistake.", "muted")
        self._make_tabs()
        self._make_search()
        self.show_all = button("", partial(self.grid.show_only, None), "link", "close", "Show all rows again")
        self.show_all.hide()
        self.selected = with_menu(button("", None, "link"), self._fill_selection_menu)
        self._fold = icon_button("chevron-down", "Show or hide the data", self.toggle)
        self._lay_out()

        self.grid.narrowed.connect(self._narrowed)
        bench.changed.connect(self._refresh)
        bench.selection_changed.connect(self._show_selection)
        self._refresh()
        self._show_selection()

    def recall_folding(self) -> None:
        self._set_open(bool(QSettings().value("layout/data_open", True, bool)))

    def _make_tabs(self) -> None:
        self.tabs = named(QTabBar(expanding=False, usesScrollButtons=False), "Parts of the data")
        self.pages = QStackedWidget()
        widgets: dict[DockPart, QWidget] = {
            DockPart.DATA: self.grid,
            DockPart.STEPS: self.steps,
            DockPart.LEDGER: self.ledger,
            DockPart.CHECKS: scrolling(frame(column(self._all_clear, self.checks, STRETCH, margin=4))),
        }
        for part in DockPart:
            self.tabs.addTab(TITLES[part])
            self.pages.addWidget(widgets[part])
        self.pages.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.pages.setMinimumHeight(70)
        self.tabs.currentChanged.connect(self.pages.setCurrentIndex)
        self.tabs.tabBarClicked.connect(self._open)

    def _make_search(self) -> None:
        self.search = QLineEdit(placeholderText="Find", clearButtonEnabled=True)
        named(self.search, "Find in the data", "Enter finds the next")
        self.search.setFixedWidth(110)
        self._found = OneLine(role="muted")
        self.search.returnPressed.connect(self._find)
        self.search.textChanged.connect(self._found.clear)
        self.grid.searched.connect(lambda count: self._found.setText(counted(count, "cell")))

    def _lay_out(self) -> None:
        derive = partial(ask_for_step, self._bench, steps.Derive)
        filter_rows = partial(ask_for_step, self._bench, steps.Filter)
        change_column = button("Column", None, "link", help_text="Change the column of the current cell")
        tools = (
            self.show_all,
            self.selected,
            button("Derive…", derive, "link", help_text="Add a column that is worked out from others"),
            button("Filter…", filter_rows, "link", help_text="Keep only the rows that meet a condition"),
            with_menu(change_column, self._fill_column_menu),
            self._found,
            self.search,
            self._fold,
        )
        layout = column(row(self.tabs, STRETCH, *tools, spacing=4), self.pages, margin=3, spacing=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def fill_menu(self, menu: QMenu) -> None:
        action(menu, "Derive a column…", partial(ask_for_step, self._bench, steps.Derive), icon="function-variant")
        action(menu, "Filter rows…", partial(ask_for_step, self._bench, steps.Filter), icon="filter-outline")
        action(menu, "Exclude rows…", partial(exclude_selection, self._bench), "Ctrl+E")
        action(menu, "Hold out a test set…", lambda: HoldoutDialog(self._bench).open())
        current = QMenu("Current column", self)
        current.aboutToShow.connect(current.clear)
        current.aboutToShow.connect(lambda: self._fill_column_menu(current))
        menu.addMenu(current)
        menu.addSeparator()
        for part, title in TITLES.items():
            action(menu, f"Show the {title.lower()}", partial(self.show_part, part))

    def _show_missing(self, variable: str) -> None:
        data = self._bench.project.data
        self._bench.bridge.start(
            "",
            lambda _: missing_rows(data, variable),
            lambda found: self.grid.show_only(found[0], f"Lacking {variable}", found[1]),
        )
        self.show_part(DockPart.DATA)

    def show_ledger(self, rows_of: str | None) -> None:
        if rows_of and rows_of != self._bench.project.settings.options.get("ledger", {}).get("of", "model"):
            self._bench.set_view(analysis_named("ledger"), of=rows_of)
        self.show_part(DockPart.LEDGER)

    def show_part(self, part: DockPart) -> None:
        self._open()
        self.tabs.setCurrentIndex(part)
        if part is DockPart.LEDGER and self.height() < LEDGER_HEIGHT:
            self._take_height(LEDGER_HEIGHT)

    def begin_find(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    @property
    def is_open(self) -> bool:
        return not self.pages.isHidden()

    def toggle(self) -> None:
        self._set_open(not self.is_open)
        QSettings().setValue("layout/data_open", self.is_open)

    def give_way(self) -> None:
        """Fold, unless the user has asked to see the data."""
        if not (self._was_asked_for or QSettings().value("layout/data_open", False, bool)):
            self._set_open(False)

    def _open(self) -> None:
        self._was_asked_for = True
        self._set_open(True)

    def _set_open(self, is_open: bool) -> None:
        if is_open == self.is_open:
            return
        if self.isVisible() and not is_open:
            self._open_height = self.height()
        folded_height = self.tabs.sizeHint().height() + 8
        self.pages.setVisible(is_open)
        self._fold.setIcon(theme.icon("chevron-down" if is_open else "chevron-up"))
        self.setMaximumHeight(100_000 if is_open else folded_height)
        self._take_height(self._open_height if is_open else folded_height)

    def _take_height(self, height: int) -> None:
        """The panels get the rest."""
        splitter = self.parent()
        if isinstance(splitter, QSplitter):
            splitter.refresh()
            splitter.setSizes([sum(splitter.sizes()) - height, height])

    def _find(self) -> None:
        self.show_part(DockPart.DATA)
        self.grid.find(self.search.text())

    def _narrowed(self, what: str) -> None:
        named(self.show_all, "Show all rows", "Show all rows again").setText(literal(what[:30]))
        self.show_all.setVisible(bool(what))

    def _fill_column_menu(self, menu: QMenu) -> None:
        fill_column_menu(menu, self._bench, self.grid.current_column)

    def _fill_selection_menu(self, menu: QMenu) -> None:
        bench = self._bench
        action(menu, "Exclude…", partial(exclude_selection, bench))
        action(menu, "Show only these", partial(self.grid.show_only, bench.selection, "Selected rows"))
        action(menu, "Clear the selection", partial(bench.select, np.empty(0, np.int64)))

    def _show_selection(self) -> None:
        text = f"{counted(len(self._bench.selection), 'row')} selected"
        named(self.selected, text).setText(text)
        self.selected.setVisible(len(self._bench.selection) > 0)

    def _refresh(self) -> None:
        prepared = self._bench.project.prepared
        if prepared is self._prepared:
            return
        self._prepared = prepared
        notices = notices_on_data(prepared)
        self.checks.show_notices(notices)
        self._all_clear.setVisible(not notices)
        self._show_count(DockPart.STEPS, len(prepared.steps))
        self._show_count(DockPart.CHECKS, len(notices))

    def _show_count(self, part: DockPart, count: int) -> None:
        self.tabs.setTabText(part, f"{TITLES[part]} ({count})" if count else TITLES[part])
