"""Below the panels: the data, its steps, the row ledger, and likely mistakes."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QFrame, QLineEdit, QMenu, QSizePolicy, QSplitter, QStackedWidget, QTabBar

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
from regsel_desktop.results.tables import Row

PARTS = {"data": "Data", "steps": "Steps", "ledger": "Rows", "checks": "Checks"}
MOST_CHECKS = 60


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
        self._prepared: object = None
        self.grid, self.steps, self.ledger = (
            DataGrid(bench),
            StepList(bench),
            LazyPage(bench, partial(LedgerPanel, show_missing=self._show_missing), ["ledger"]),
        )
        self.checks = NoticeList(bench.resolve, MOST_CHECKS)
        self._all_clear = label("Nothing in the data looks like a mistake.", "muted")
        self.tabs, self.pages = (
            named(QTabBar(expanding=False, usesScrollButtons=False), "Parts of the data"),
            QStackedWidget(),
        )
        checks = scrolling(frame(column(self._all_clear, self.checks, STRETCH, margin=4)))
        for title, page in zip(PARTS.values(), (self.grid, self.steps, self.ledger, checks), strict=True):
            self.tabs.addTab(title)
            self.pages.addWidget(page)
        self.pages.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.pages.setMinimumHeight(70)
        self.tabs.currentChanged.connect(self.pages.setCurrentIndex)
        self.tabs.tabBarClicked.connect(lambda: self._set_open(True))

        self.search = named(
            QLineEdit(placeholderText="Find", clearButtonEnabled=True), "Find in the data", "Enter finds the next"
        )
        self.search.setFixedWidth(110)
        self._found = OneLine(role="muted")
        self.search.returnPressed.connect(self._find)
        self.search.textChanged.connect(self._found.clear)
        self.grid.searched.connect(lambda count: self._found.setText(counted(count, "cell")))
        self.show_all = button("", partial(self.grid.show_only, None), "link", "close", "Show all rows again")
        self.show_all.hide()
        self.grid.narrowed.connect(self._narrowed)
        self.selected = with_menu(button("", None, "link"), self._fill_selection_menu)
        tools = (
            button(
                "Derive…",
                partial(ask_for_step, bench, steps.Derive),
                "link",
                help_text="Add a column that is worked out from others",
            ),
            button(
                "Filter…",
                partial(ask_for_step, bench, steps.Filter),
                "link",
                help_text="Keep only the rows that meet a condition",
            ),
            with_menu(
                button("Column", None, "link", help_text="Change the column of the current cell"),
                self._fill_column_menu,
            ),
        )
        self._fold = icon_button("chevron-down", "Show or hide the data", self.toggle)
        top = row(
            self.tabs, STRETCH, self.show_all, self.selected, *tools, self._found, self.search, self._fold, spacing=4
        )
        layout = column(top, self.pages, margin=3, spacing=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        bench.changed.connect(self._refresh)
        bench.selection_changed.connect(self._show_selection)
        self._refresh()
        self._show_selection()
        self._set_open(bool(QSettings().value("layout/data", True, bool)))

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
        for part, title in PARTS.items():
            action(menu, f"Show the {title.lower()}", partial(self.show_part, part))

    def _show_missing(self, variable: str) -> None:
        data = self._bench.project.data
        self._bench.bridge.start(
            "",
            lambda _: missing_rows(data, variable),
            lambda found: self.grid.show_only(found[0], f"Lacking {variable}", found[1]),
        )
        self.show_part("data")

    def show_ledger(self, rows_of: str | None) -> None:
        if rows_of and rows_of != self._bench.project.settings.options.get("ledger", {}).get("of", "model"):
            self._bench.set_view(analysis_named("ledger"), of=rows_of)
        self.show_part("ledger")

    def show_part(self, part: str) -> None:
        self._set_open(True)
        self.tabs.setCurrentIndex(list(PARTS).index(part))
        if part == "ledger" and isinstance(splitter := self.parent(), QSplitter) and self.height() < 240:
            splitter.setSizes([sum(splitter.sizes()) - 240, 240])

    def begin_find(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def toggle(self) -> None:
        self._set_open(self.pages.isHidden())

    def _set_open(self, is_open: bool) -> None:
        QSettings().setValue("layout/data", is_open)
        self.pages.setVisible(is_open)
        self._fold.setIcon(theme.icon("chevron-down" if is_open else "chevron-up"))
        self.setMaximumHeight(100_000 if is_open else self.tabs.sizeHint().height() + 8)

    def _find(self) -> None:
        self.show_part("data")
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
        notices = [
            n
            for n in dict.fromkeys([*prepared.data.notices, *prepared.hints])
            if n.column in (None, *prepared.data.columns)
        ]
        self.checks.show_notices(notices)
        self._all_clear.setVisible(not notices)
        for part, count in (("steps", len(prepared.steps)), ("checks", len(notices))):
            self.tabs.setTabText(list(PARTS).index(part), f"{PARTS[part]} ({count})" if count else PARTS[part])
