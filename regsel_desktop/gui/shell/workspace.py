"""An open project on screen: the formula above, the model at the left, the panels, and the data below."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QSettings, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QSplitter, QTabWidget, QWidget

from regsel_desktop.actions import Navigation, ShowLedger, ShowView, WindowCommand
from regsel_desktop.analyses.catalogue import Tab
from regsel_desktop.gui.data.dock import DataDock
from regsel_desktop.gui.data.holdout import fit_on_all_rows
from regsel_desktop.gui.kit.widgets import action, column, frame, icon_button, literal, named, row
from regsel_desktop.gui.model.formula_bar import FormulaBar
from regsel_desktop.gui.model.sidebar import Sidebar
from regsel_desktop.gui.panels.catalogue import analysis_page, report_page
from regsel_desktop.gui.shell.cluster_dialog import ClusterDialog
from regsel_desktop.gui.shell.guide import Guide
from regsel_desktop.gui.shell.menus import Menus
from regsel_desktop.gui.workbench import Workbench

if TYPE_CHECKING:
    from regsel_desktop.gui.shell.documents import Documents

Keys = QKeySequence.StandardKey


class Workspace(QWidget):
    def __init__(self, bench: Workbench, menus: Menus, documents: "Documents", opens: ShowView | None) -> None:
        super().__init__()
        bench.setParent(self)
        self._bench, self._documents = bench, documents
        self.formula, self.sidebar, self.dock = FormulaBar(bench), Sidebar(bench), DataDock(bench)
        self.guide = Guide(bench)  # the status bar shows it
        self.tabs = named(QTabWidget(), "Panels")
        self.pages = {tab.value: analysis_page(bench, tab) for tab in Tab}
        self.pages["Report"] = self._report = report_page(bench)
        for title, page in self.pages.items():
            self.tabs.addTab(page, title)
        self.go_to(opens or ShowView("fit" if bench.project.settings.formula else "summary"))

        self._splitters = {"rows": QSplitter(Qt.Orientation.Vertical), "columns": QSplitter()}
        rows, columns = self._splitters.values()
        rows.addWidget(frame(column(self.tabs, margin=4), "card"))
        rows.addWidget(self.dock)
        columns.addWidget(self.sidebar)
        columns.addWidget(rows)
        for (name, splitter), sizes, grows in zip(
            self._splitters.items(), ([520, 160], [280, 1060]), (0, 1), strict=True
        ):
            splitter.setHandleWidth(6)
            splitter.setChildrenCollapsible(False)
            splitter.setStretchFactor(grows, 1)
            state = QSettings().value(f"layout/{name}")
            if not (isinstance(state, QByteArray) and splitter.restoreState(state)):
                splitter.setSizes(sizes)

        self._undo = action(menus.edit, "Undo", bench.undo, Keys.Undo, "undo")
        self._redo = action(menus.edit, "Redo", partial(bench.undo, 1), "", "redo")
        self._redo.setShortcuts([QKeySequence("Ctrl+Shift+Z"), QKeySequence("Ctrl+Y")])
        self._history_buttons = [
            icon_button(name.lower(), name, entry.trigger)
            for name, entry in (("Undo", self._undo), ("Redo", self._redo))
        ]
        files = (
            icon_button("folder-open-outline", "Open", documents.choose_file),
            icon_button("content-save-outline", "Save", documents.save),
        )
        tools = row(*files, *self._history_buttons, spacing=0, margin=2)
        top = row(column(tools, None), self.formula)
        layout = column(top, columns, spacing=2)
        layout.setStretch(1, 1)
        self.setLayout(layout)

        menus.edit.addSeparator()
        action(menus.edit, "Find in the data", self.dock.begin_find, Keys.Find, "magnify")
        self.dock.fill_menu(menus.data)
        action(menus.model, "Edit the formula", self.formula.line.setFocus, "Ctrl+L")
        action(menus.model, "Keep model", self.formula.keep_model, "Ctrl+K", "pin-outline")
        self.sidebar.fill_menu(menus.model)
        action(menus.model, "Cluster…", lambda: ClusterDialog(self, bench.bridge).open())
        for place, (title, page) in enumerate(self.pages.items()):
            shortcut = f"Ctrl+{(place + 1) % 10}" if place < 10 else ""
            action(menus.panels, title, partial(self.tabs.setCurrentWidget, page), shortcut)
        bench.changed.connect(self._refresh)
        bench.wanted.connect(self.go_to)
        self._refresh()

    def focus_start(self) -> None:
        (self.tabs if self._bench.project.settings.formula else self.sidebar.response).setFocus()

    def go_to(self, wanted: Navigation) -> None:
        match wanted:
            case ShowView(analysis):
                page = next(page for page in self.pages.values() if analysis in page.analyses)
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
                self._documents.review_import()
            case WindowCommand("show-steps"):
                self.dock.show_part("steps")
            case WindowCommand("show-report"):
                self.tabs.setCurrentWidget(self._report)

    def remember_layout(self) -> None:
        for name, splitter in self._splitters.items():
            QSettings().setValue(f"layout/{name}", splitter.saveState())

    def _refresh(self) -> None:
        history = self._bench.history
        moves = zip(
            ("Undo", "Redo"),
            (history.undo_label, history.redo_label),
            (self._undo, self._redo),
            self._history_buttons,
            strict=True,
        )
        for verb, what, entry, tool in moves:
            text = f"{verb}: {what[:60]}" if what else verb
            entry.setText(literal(text))
            entry.setEnabled(what is not None)
            named(tool, verb, text).setEnabled(what is not None)
