"""An open project on screen: the formula above, the model at the left, the panels, and the data below."""

from collections.abc import Callable
from functools import partial

import shiboken6
from PySide6.QtCore import QByteArray, QSettings, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QSplitter, QTabWidget, QWidget

from regsel_desktop.actions import Navigation, ShowLedger, ShowView, WindowCommand
from regsel_desktop.analyses.catalogue import Tab
from regsel_desktop.gui.data.holdout import fit_on_all_rows
from regsel_desktop.gui.kit.turns import Pieces, in_turns
from regsel_desktop.gui.kit.widgets import STRETCH, action, column, frame, icon_button, literal, named, row
from regsel_desktop.gui.model.formula_bar import FormulaBar
from regsel_desktop.gui.model.sidebar import BUILD, Sidebar
from regsel_desktop.gui.panels.catalogue import analysis_page, report_page
from regsel_desktop.gui.panels.page import LazyPage
from regsel_desktop.gui.shell.cluster_dialog import ClusterDialog
from regsel_desktop.gui.shell.dock import DataDock, DockPart
from regsel_desktop.gui.shell.guide import Guide
from regsel_desktop.gui.shell.menus import Command, Menus
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.project.terms import has_candidates

Keys = QKeySequence.StandardKey
MAX_SHORTCUTS = 10  # Ctrl+1 to Ctrl+9, and Ctrl+0
ROOMY_HEIGHT = 950  # a window that is lower than this has no room for both results and data


class HistoryControl:
    """Undo or Redo, as an entry of a menu and as a button."""

    def __init__(self, verb: str, icon: str, entry: QAction) -> None:
        self._verb = verb
        self._entry = entry
        self.button = icon_button(icon, verb, entry.trigger)

    def offer(self, change: str | None) -> None:
        """Name the change that it would undo or redo. With none, it is greyed."""
        text = f"{self._verb}: {change[:60]}" if change else self._verb
        self._entry.setText(literal(text))
        self._entry.setEnabled(change is not None)
        named(self.button, self._verb, text).setEnabled(change is not None)


class Workspace(QWidget):
    def __init__(
        self,
        bench: Workbench,
        sidebar: Sidebar,
        dock: DataDock,
        menus: Menus,
        perform: Callable[[Command], object],
        opens: ShowView | None,
    ) -> None:
        super().__init__()
        bench.setParent(self)
        self._bench = bench
        self._perform = perform
        self._has_had_model = has_candidates(bench.project)
        self.formula = FormulaBar(bench)
        self.sidebar = sidebar
        self.dock = dock
        self.guide = Guide(bench)  # the status bar shows it
        self.tabs = named(QTabWidget(), "Panels")
        self._pages = {tab: analysis_page(bench, tab) for tab in Tab}
        self._report = report_page(bench)
        for tab, page in self._pages.items():
            self.tabs.addTab(page, tab.value)
        self.tabs.addTab(self._report, "Report")
        self.tabs.currentChanged.connect(self._note_report)
        self.go_to(opens or ShowView("findings" if bench.project.settings.formula else "summary"))

        undo = action(menus.edit, "Undo", bench.undo, Keys.Undo, "undo")
        redo = action(menus.edit, "Redo", partial(bench.undo, 1), icon="redo")
        redo.setShortcuts([QKeySequence("Ctrl+Shift+Z"), QKeySequence("Ctrl+Y")])
        self._undo = HistoryControl("Undo", "undo", undo)
        self._redo = HistoryControl("Redo", "redo", redo)
        self._lay_out()
        self._build = action(menus.model, BUILD, self.sidebar.build.click, "Ctrl+B", "auto-fix")
        self._fill_menus(menus)
        bench.changed.connect(self._refresh)
        bench.wanted.connect(self.go_to)
        self._refresh()

    def _lay_out(self) -> None:
        self._rows = _splitter(Qt.Orientation.Vertical, frame(column(self.tabs, margin=4), "card"))
        self._columns = _splitter(Qt.Orientation.Horizontal, self._rows)

        open_button = icon_button("folder-open-outline", "Open", partial(self._perform, Command.OPEN))
        save_button = icon_button("content-save-outline", "Save", partial(self._perform, Command.SAVE))
        tools = row(open_button, save_button, self._undo.button, self._redo.button, spacing=0, margin=2)
        top = row(column(tools, STRETCH), self.formula)
        layout = column(top, self._columns, spacing=2)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def furnish(self) -> Pieces:
        """Put in the sidebar and the data, once it is in the window. Each takes a turn to be styled."""
        self._columns.insertWidget(0, self.sidebar)
        self._columns.setStretchFactor(1, 1)
        _recall_sizes(self._columns, "layout/columns", [300, 1040])
        yield
        self._rows.addWidget(self.dock)
        self._rows.setStretchFactor(0, 1)
        _recall_sizes(self._rows, "layout/rows", [520, 200])
        yield

    def _fill_menus(self, menus: Menus) -> None:
        menus.edit.addSeparator()
        action(menus.edit, "Find in the data", self.dock.begin_find, Keys.Find, "magnify")
        self.dock.fill_menu(menus.data)
        action(menus.model, "Edit the formula", self.formula.line.setFocus, "Ctrl+L")
        action(menus.model, "Keep model", self.formula.keep_model, "Ctrl+K", "pin-outline")
        self.sidebar.fill_menu(menus.model)
        action(menus.model, "Cluster…", lambda: ClusterDialog(self, self._bench.bridge).open())
        for place in range(self.tabs.count()):
            shortcut = f"Ctrl+{(place + 1) % 10}" if place < MAX_SHORTCUTS else ""
            action(menus.panels, self.tabs.tabText(place), partial(self.tabs.setCurrentIndex, place), shortcut)

    @property
    def pages(self) -> list[LazyPage]:
        """In the order of their tabs."""
        return [*self._pages.values(), self._report]

    def _note_report(self) -> None:
        if self.tabs.currentWidget() is self._report:
            self._bench.reported = self._bench.project.settings.formula
            self.guide.refresh()

    def begin(self) -> None:
        """Share out the room and take the focus, now that it is on screen."""
        self.dock.recall_folding()
        if self._has_had_model:
            self._make_room_for_results()
        (self.tabs if self._bench.project.settings.formula else self.sidebar.response).setFocus()

    def _make_room_for_results(self) -> None:
        if self.window().height() < ROOMY_HEIGHT:
            self.dock.give_way()

    def _present_first_model(self) -> None:
        self._has_had_model = True
        self._make_room_for_results()
        if self.tabs.currentWidget() is self._pages[Tab.EXPLORE]:
            self.tabs.setCurrentWidget(self._pages[Tab.SUMMARY])

    def go_to(self, wanted: Navigation) -> None:
        match wanted:
            case ShowView(analysis):
                page = next(page for page in self.pages if analysis in page.analyses)
                page.show_view(wanted)
                self.tabs.setCurrentWidget(page)
            case ShowLedger(rows_of):
                self.dock.show_ledger(rows_of)
            case WindowCommand("choose-response"):
                self.sidebar.response.showPopup()
            case WindowCommand("add-all-variables"):
                self.sidebar.variables.add_all()
            case WindowCommand("keep-model"):
                self.formula.keep_model()
            case WindowCommand("fit-on-all-rows"):
                fit_on_all_rows(self._bench, self)
            case WindowCommand("review-import"):
                self._perform(Command.REVIEW_IMPORT)
            case WindowCommand("show-steps"):
                self.dock.show_part(DockPart.STEPS)
            case WindowCommand("show-report"):
                self.tabs.setCurrentWidget(self._report)
                self._note_report()
            case WindowCommand("build-model" | "export-brief" | "predict-sheet"):
                self.tabs.setCurrentWidget(self._pages[Tab.SUMMARY])
                self._pages[Tab.SUMMARY].perform(wanted)

    def remember_layout(self) -> None:
        if self.dock.parent() is None:  # it was never furnished
            return
        if self.dock.is_open:
            QSettings().setValue("layout/rows", self._rows.saveState())
        QSettings().setValue("layout/columns", self._columns.saveState())

    def dismantle(self) -> None:
        """Delete it, a panel at a time."""

        def pieces() -> Pieces:
            for page in self.pages:
                if page.panel:
                    shiboken6.delete(page.panel)
                    yield
            self.deleteLater()

        self._bench.blockSignals(True)
        in_turns(self, pieces())

    def _refresh(self) -> None:
        self._undo.offer(self._bench.history.undo_label)
        self._redo.offer(self._bench.history.redo_label)
        self._build.setEnabled(self._bench.project.settings.formula is not None)
        if not self._has_had_model and has_candidates(self._bench.project):
            self._present_first_model()


def _splitter(orientation: Qt.Orientation, first: QWidget) -> QSplitter:
    splitter = QSplitter(orientation, handleWidth=6, childrenCollapsible=False)
    splitter.addWidget(first)
    return splitter


def _recall_sizes(splitter: QSplitter, key: str, first_sizes: list[int]) -> None:
    state = QSettings().value(key)
    if not (isinstance(state, QByteArray) and splitter.restoreState(state)):
        splitter.setSizes(first_sizes)
