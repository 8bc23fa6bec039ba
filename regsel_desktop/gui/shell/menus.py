"""The menu bar. Its entries exist before the libraries behind them have loaded."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu

from regsel_desktop.gui.files.examples import EXAMPLES
from regsel_desktop.gui.files.recent import recent_files
from regsel_desktop.gui.kit import help as help_pages
from regsel_desktop.gui.kit import theme
from regsel_desktop.gui.kit.widgets import action

if TYPE_CHECKING:
    from regsel_desktop.gui.shell.documents import Documents
    from regsel_desktop.gui.shell.window import Window

Keys = QKeySequence.StandardKey
# By the method of `Exports` that does each.
OTHER_EXPORTS = {
    "data": "Prepared data…",
    "predictions": "Predictions…",
    "formula": "Live Excel formula…",
    "copy_models": "Copy the table of models",
    "copy_methods": "Copy the methods paragraph",
}


class Menus:
    """An open project fills `edit`, `data`, `model` and `panels`."""

    def __init__(self, window: "Window") -> None:
        self._window = window
        bar = window.menuBar()
        file, self.edit, self.data, self.model, view, about = map(
            bar.addMenu, ("&File", "&Edit", "&Data", "&Model", "&View", "&Help")
        )

        def entry(text: str, task: "Callable[[Documents], object]", keys: str | Keys = "", icon: str = "") -> QAction:
            return action(file, text, partial(window.when_ready, task), keys, icon)

        entry("Open…", lambda documents: documents.choose_file(), Keys.Open, "folder-open-outline")
        self._recent, examples = file.addMenu("Open recent"), file.addMenu("Open an example")
        self._recent.aboutToShow.connect(self._fill_recent)
        for example in EXAMPLES:
            action(examples, example.title, partial(window.open, example))
        entry("New from pasted cells", lambda documents: documents.paste(), "Ctrl+Shift+V", "content-paste")
        file.addSeparator()
        self._for_project = [
            entry("Save", lambda documents: documents.save(), Keys.Save, "content-save-outline"),
            entry("Save as…", lambda documents: documents.save(choose=True), "Ctrl+Shift+S"),
            file.addSeparator(),
            entry("Import options…", lambda documents: documents.review_import()),
            entry("Replace data…", lambda documents: documents.replace_data(), icon="file-replace-outline"),
            file.addSeparator(),
            self._add_exports(file),
            file.addSeparator(),
            entry("Close project", lambda documents: documents.close_project(), "Ctrl+W"),
        ]
        action(file, "Quit", window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)

        self.panels, schemes, group = view.addMenu("Go to"), view.addMenu("Theme"), QActionGroup(view)
        self._for_project += [
            action(view, "Show or hide the data", partial(self._toggle, "dock"), "Ctrl+D"),
            action(view, "Show or hide the guide", partial(self._toggle, "guide")),
        ]
        for scheme in theme.SCHEMES:
            choice = group.addAction(action(schemes, scheme, partial(theme.apply_theme, scheme)))
            choice.setCheckable(True)
            choice.setChecked(scheme == theme.chosen_scheme())
        action(about, "Manual", partial(help_pages.show_manual, window), Keys.HelpContents, "help-circle-outline")
        action(about, "Show the log", help_pages.show_log)
        action(about, "About RegSel", partial(help_pages.show_about, window)).setMenuRole(QAction.MenuRole.AboutRole)
        self.reset(False)

    def _add_exports(self, file: QMenu) -> QAction:
        def export(name: str) -> None:
            from regsel_desktop.gui.files.exports import (
                Exports,  # it needs the libraries that an open project has loaded
            )

            if self._window.documents and (bench := self._window.documents.workbench):
                getattr(Exports(bench, self._window), name)()

        self.export = file.addMenu("Export")
        action(self.export, "Report…", partial(export, "report"), "Ctrl+Shift+E", "file-document-outline")
        for name, text in OTHER_EXPORTS.items():
            action(self.export, text, partial(export, name))
        return self.export.menuAction()

    def _toggle(self, part: str) -> None:
        if self._window.documents:
            getattr(self._window.documents.workspace, part).toggle()

    def reset(self, has_project: bool) -> None:
        for entry in self._for_project:
            entry.setEnabled(has_project)
        menus: tuple[QMenu, ...] = (self.edit, self.data, self.model, self.panels)
        for menu in menus:
            menu.clear()
            menu.menuAction().setEnabled(has_project)

    def _fill_recent(self) -> None:
        self._recent.clear()
        for path in recent_files():
            action(self._recent, str(path), partial(self._window.open, path))
        if self._recent.isEmpty():
            self._recent.addAction("None yet").setEnabled(False)
