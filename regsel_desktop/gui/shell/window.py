"""The main window: a shell that appears at once, and loads the rest behind it."""

import gc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent

from regsel_desktop.gui.files.examples import Example
from regsel_desktop.gui.files.export_kinds import Export
from regsel_desktop.gui.kit.widgets import ask
from regsel_desktop.gui.shell.base_window import BaseWindow
from regsel_desktop.gui.shell.menus import Command, Menus
from regsel_desktop.imports import defer_unused_imports
from regsel_desktop.progress import Progress
from regsel_desktop.runtime.jobs import unexpected

if TYPE_CHECKING:
    from regsel_desktop.gui.shell.documents import Documents


def _load_libraries(progress: Progress) -> None:
    """Load the slow modules that `Documents` will need, in steps between which the window can be closed."""
    defer_unused_imports()
    import regsel_desktop.project.storage

    progress.check()
    import regsel_desktop.project.requests

    progress.check()
    import regsel_desktop.analyses.inference.coefficients  # noqa: F401


class Window(BaseWindow):
    def __init__(self) -> None:
        super().__init__()
        self.documents: Documents | None = None  # until the libraries have loaded
        self._waiting: list[Callable[[Documents], object]] = []
        self._reporting = False
        self.menus = Menus(self, self.perform, self.open)
        self.setAcceptDrops(True)
        self.recall_geometry()
        self.start.chosen.connect(self.open)
        self.start.open_clicked.connect(partial(self.perform, Command.OPEN))
        self.start.paste_clicked.connect(partial(self.perform, Command.PASTE))

    def begin(self, path: Path | None = None) -> None:
        """Load the numerical libraries, now that the window is up."""
        self.bridge.start("", _load_libraries, self._loaded)
        if path:
            self.open(path)
        self.when_ready(lambda documents: documents.offer_recovery())

    def _loaded(self, _: None) -> None:
        from regsel_desktop.gui.shell.documents import Documents

        self.documents = Documents(self, self.menus)
        gc.freeze()  # the libraries' objects live for ever, and scanning them would stall each full collection
        while self._waiting:
            self._waiting.pop(0)(self.documents)

    def when_ready(self, task: "Callable[[Documents], object]") -> None:
        if self.documents:
            task(self.documents)
        else:
            self._waiting.append(task)

    def open(self, what: Path | Example) -> None:
        self.when_ready(lambda documents: documents.open(what))

    def perform(self, command: Command | Export) -> None:
        self.when_ready(lambda documents: documents.perform(command))

    def report_error(self, error: BaseException) -> None:
        message = str(unexpected(error))
        if self._reporting:
            return
        self._reporting = True
        advice = "Save your work before you go on. Help > Show the log has the details."
        if not (self.documents and self.documents.workbench):
            ask(self, message, "Help > Show the log has the details.", "Continue")
        elif ask(self, message, advice, "Save as…", "Continue") == "Save as…":
            self.documents.save(choose=True)
        self._reporting = False

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if paths:  # later, since a question about unsaved work would hold up the program that was dragged from
            QTimer.singleShot(0, self, partial(self.open, paths[0]))

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.documents and not self.documents.may_drop(then=self.close):
            event.ignore()
            return
        self.remember_geometry()
        self.bridge.close()
        if self.documents:
            self.documents.shut_down()
        self.documents = None
