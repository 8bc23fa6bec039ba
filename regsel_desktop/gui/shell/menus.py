"""The menu bar. Its entries exist before the libraries behind them have loaded."""

from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from pathlib import Path

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from regsel_desktop.gui.files.examples import EXAMPLES, Example
from regsel_desktop.gui.files.export_kinds import OTHER_EXPORTS, Export
from regsel_desktop.gui.files.recent import recent_files
from regsel_desktop.gui.kit import help as help_pages
from regsel_desktop.gui.kit import theme
from regsel_desktop.gui.kit.widgets import action

Keys = QKeySequence.StandardKey


class Command(Enum):
    """What a menu or a button can ask of `Documents`."""

    OPEN = auto()
    PASTE = auto()
    SAVE = auto()
    SAVE_AS = auto()
    REVIEW_IMPORT = auto()
    REPLACE_DATA = auto()
    CLOSE_PROJECT = auto()
    TOGGLE_DATA = auto()
    TOGGLE_GUIDE = auto()


class Menus:
    """An open project fills `edit`, `data`, `model` and `panels`."""

    def __init__(
        self,
        window: QMainWindow,
        perform: Callable[[Command | Export], object],
        open_file: Callable[[Path | Example], object],
    ) -> None:
        self._window = window
        self._perform = perform
        self._open_file = open_file
        self._for_project: list[QAction] = []  # the entries that are greyed while none is open
        bar = window.menuBar()
        self._fill_file(bar.addMenu("&File"))
        self.edit = bar.addMenu("&Edit")
        self.data = bar.addMenu("&Data")
        self.model = bar.addMenu("&Model")
        self._fill_view(bar.addMenu("&View"))
        self._fill_help(bar.addMenu("&Help"))
        self.reset(has_project=False)

    def reset(self, has_project: bool) -> None:
        """Empty the menus that a project fills, and grey what needs one if there is none."""
        for entry in self._for_project:
            entry.setEnabled(has_project)
        for menu in (self.edit, self.data, self.model, self.panels):
            menu.clear()
            menu.menuAction().setEnabled(has_project)

    def _add(self, menu: QMenu, text: str, command: Command | Export, keys: str | Keys = "", icon: str = "") -> QAction:
        return action(menu, text, partial(self._perform, command), keys, icon)

    def _fill_file(self, menu: QMenu) -> None:
        self._add(menu, "Open…", Command.OPEN, Keys.Open, "folder-open-outline")
        self._recent = menu.addMenu("Open recent")
        self._recent.aboutToShow.connect(self._fill_recent)
        examples = menu.addMenu("Open an example")
        for example in EXAMPLES:
            action(examples, example.title, partial(self._open_file, example))
        self._add(menu, "New from pasted cells", Command.PASTE, "Ctrl+Shift+V", "content-paste")
        menu.addSeparator()
        self._for_project += [
            self._add(menu, "Save", Command.SAVE, Keys.Save, "content-save-outline"),
            self._add(menu, "Save as…", Command.SAVE_AS, "Ctrl+Shift+S"),
            menu.addSeparator(),
            self._add(menu, "Import options…", Command.REVIEW_IMPORT),
            self._add(menu, "Replace data…", Command.REPLACE_DATA, icon="file-replace-outline"),
            menu.addSeparator(),
            self._add_exports(menu),
            menu.addSeparator(),
            self._add(menu, "Close project", Command.CLOSE_PROJECT, "Ctrl+W"),
        ]
        action(menu, "Quit", self._window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)

    def _add_exports(self, menu: QMenu) -> QAction:
        self.export = menu.addMenu("Export")
        self._add(self.export, "Report…", Export.REPORT, "Ctrl+Shift+E", "file-document-outline")
        for export, title in OTHER_EXPORTS.items():
            self._add(self.export, title, export)
        return self.export.menuAction()

    def _fill_recent(self) -> None:
        self._recent.clear()
        for path in recent_files():
            action(self._recent, str(path), partial(self._open_file, path))
        if self._recent.isEmpty():
            self._recent.addAction("None yet").setEnabled(False)

    def _fill_view(self, menu: QMenu) -> None:
        self.panels = menu.addMenu("Go to")
        schemes = menu.addMenu("Theme")
        group = QActionGroup(menu)
        for scheme in theme.SCHEMES:
            choice = group.addAction(action(schemes, scheme, partial(theme.apply_theme, scheme)))
            choice.setCheckable(True)
            choice.setChecked(scheme == theme.chosen_scheme())
        self._for_project += [
            self._add(menu, "Show or hide the data", Command.TOGGLE_DATA, "Ctrl+D"),
            self._add(menu, "Show or hide the guide", Command.TOGGLE_GUIDE),
        ]

    def _fill_help(self, menu: QMenu) -> None:
        action(menu, "Manual", partial(help_pages.show_manual, self._window), Keys.HelpContents, "help-circle-outline")
        action(menu, "Show the log", help_pages.show_log)
        about = action(menu, "About RegSel", partial(help_pages.show_about, self._window))
        about.setMenuRole(QAction.MenuRole.AboutRole)
