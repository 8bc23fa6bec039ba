"""The parts of the main window that are there with or without a project."""

from PySide6.QtCore import QByteArray, QSettings, QSize, Qt
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QMainWindow, QStackedWidget

from regsel_desktop.gui.bridge import Activity, Bridge
from regsel_desktop.gui.files.recent import recent_files
from regsel_desktop.gui.kit import theme
from regsel_desktop.gui.kit.screen import within_screen
from regsel_desktop.gui.kit.tab_order import move_focus
from regsel_desktop.gui.kit.widgets import column, frame
from regsel_desktop.gui.results.notices import Banner
from regsel_desktop.gui.shell.start_screen import StartScreen

FIRST_SIZE = QSize(1440, 900)


class BaseWindow(QMainWindow):
    """`Documents` shows projects in it, and `Window` joins the two."""

    def __init__(self) -> None:
        super().__init__()
        self.setStyleSheet(theme.style_sheet())
        self.bridge = Bridge(self)
        self.banner = Banner()
        self.recovery = Banner()  # offers the work that a crash left behind
        self.start = StartScreen()
        self.pages = QStackedWidget()  # the start screen, and the workspace of an open project
        self.activity = Activity(self.bridge)
        self._lay_out()
        self.setWindowTitle("RegSel")
        self.bridge.refused.connect(self.banner.refuse)
        self.start.show_recent(recent_files())
        self.start.open_button.setFocus()
        QShortcut("Esc", self, self.bridge.cancel)

    def _lay_out(self) -> None:
        self.pages.addWidget(self.start)
        layout = column(self.recovery, self.banner, self.pages)
        layout.setContentsMargins(8, 2, 8, 0)
        layout.setStretch(2, 1)
        self.setCentralWidget(frame(layout))
        self.statusBar().addPermanentWidget(self.activity)
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().setFixedHeight(self.activity.sizeHint().height() + 5)

    def recall_geometry(self) -> None:
        """A window that is too large for this screen fills it."""
        geometry = QSettings().value("geometry")
        is_restored = isinstance(geometry, QByteArray) and self.restoreGeometry(geometry)
        if self.isMaximized() or self.isFullScreen():
            return
        wanted = self.size() if is_restored else FIRST_SIZE
        self.resize(within_screen(self, wanted))
        if self.size() != wanted:
            self.setWindowState(Qt.WindowState.WindowMaximized)

    def remember_geometry(self) -> None:
        QSettings().setValue("geometry", self.saveGeometry())

    def focusNextPrevChild(self, forward: bool) -> bool:
        return move_focus(self, forward)
