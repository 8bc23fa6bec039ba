"""The main window: a shell that appears at once, and loads the rest behind it."""

import gc
import importlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QShortcut
from PySide6.QtWidgets import QMainWindow, QStackedWidget

from regsel_desktop.gui.bridge import Activity, Bridge
from regsel_desktop.gui.files.examples import Example
from regsel_desktop.gui.files.recent import recent_files
from regsel_desktop.gui.kit.tab_order import move_focus
from regsel_desktop.gui.kit.widgets import ask, column, frame
from regsel_desktop.gui.results.notices import Banner
from regsel_desktop.gui.shell.menus import Menus
from regsel_desktop.gui.shell.start_screen import StartScreen
from regsel_desktop.progress import Progress
from regsel_desktop.runtime.jobs import unexpected

if TYPE_CHECKING:
    from regsel_desktop.gui.shell.documents import Documents


def _load_libraries(progress: Progress) -> None:
    for module in ("project.storage", "project.requests", "analyses.inference.coefficients"):
        progress.check()
        importlib.import_module(f"regsel_desktop.{module}")


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.bridge = Bridge(self)
        self.documents: Documents | None = None
        self._waiting: list[Callable[[Documents], object]] = []
        self._reporting = False
        self.banner, self.recovery, self.start, self.pages = Banner(), Banner(), StartScreen(), QStackedWidget()
        self.pages.addWidget(self.start)
        layout = column(self.recovery, self.banner, self.pages)
        layout.setContentsMargins(8, 2, 8, 0)
        layout.setStretch(2, 1)
        self.setCentralWidget(frame(layout))
        self.activity = Activity(self.bridge)
        self.statusBar().addPermanentWidget(self.activity)
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().setFixedHeight(self.activity.sizeHint().height() + 5)
        self.menus = Menus(self)
        self.setWindowTitle("RegSel")
        self.setAcceptDrops(True)
        geometry = QSettings().value("geometry")
        if not (isinstance(geometry, QByteArray) and self.restoreGeometry(geometry)):
            self.resize(self.screen().availableSize().boundedTo(QSize(1440, 900)))
            if self.height() < 900:  # the frame would not fit as well
                self.setWindowState(Qt.WindowState.WindowMaximized)

        self.bridge.refused.connect(self.banner.refuse)
        self.start.show_recent(recent_files())
        self.start.chosen.connect(self.open)
        self.start.open_clicked.connect(partial(self.when_ready, lambda documents: documents.choose_file()))
        self.start.paste_clicked.connect(partial(self.when_ready, lambda documents: documents.paste()))
        self.start.open_button.setFocus()
        QShortcut("Esc", self, self.bridge.cancel)

    def begin(self, path: Path | None = None) -> None:
        """Load the numerical libraries, now that the window is up."""
        self.bridge.start("", _load_libraries, self._loaded)
        if path:
            self.open(path)
        self.when_ready(lambda documents: documents.offer_recovery())

    def _loaded(self, _: None) -> None:
        from regsel_desktop.gui.shell.documents import Documents

        self.documents = Documents(self)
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

    def focusNextPrevChild(self, forward: bool) -> bool:
        return move_focus(self, forward)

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
        QSettings().setValue("geometry", self.saveGeometry())
        self.bridge.close()
        if self.documents:
            self.documents.shut_down()
        self.documents = None
