"""Start the window. Nothing on this path loads a numerical library."""

import gc
import logging
import logging.handlers
import sys
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication

from regsel_desktop import __version__
from regsel_desktop.files import RESOURCES, log_path
from regsel_desktop.gui.kit import theme
from regsel_desktop.gui.kit.turns import in_own_turn
from regsel_desktop.gui.shell.window import Window

FIRST_PAINT_MILLISECONDS = 30  # loading libraries would hold up the first paint, so it starts this much later
COLLECTION_MILLISECONDS = 250
MANY_OBJECTS = 10_000


class Application(QApplication):
    file_handed = Signal(Path)

    def event(self, event: QEvent) -> bool:
        # macOS hands a file over in this way, and not as an argument.
        if isinstance(event, QFileOpenEvent) and event.file():
            self.file_handed.emit(Path(event.file()))
            return True
        return super().event(event)


def prepare_application(application: QApplication) -> None:
    application.setOrganizationName("RegSel")
    application.setApplicationName("RegSel")
    application.setApplicationVersion(__version__)
    application.setDesktopFileName("regsel")
    application.setWindowIcon(QIcon(str(RESOURCES / "icons" / "regsel.svg")))
    application.setStyle("Fusion")
    theme.apply_theme()
    application.styleHints().colorSchemeChanged.connect(lambda: theme.apply_theme())
    # Painting calls into Python hundreds of times, and each call waits this long for a busy worker.
    sys.setswitchinterval(0.0002)
    # The cycle collector could destroy a widget on a worker's thread, so it runs only from this timer.
    gc.disable()
    timer = QTimer(application, interval=COLLECTION_MILLISECONDS)
    timer.timeout.connect(lambda: in_own_turn(application, _collect))
    timer.start()


def _collect() -> None:
    """The older a generation, the more seldom it is collected. The oldest waits until the user is elsewhere."""
    new_objects, young_collections, middle_collections = gc.get_count()
    is_in_use = QApplication.applicationState() == Qt.ApplicationState.ApplicationActive
    if middle_collections > (500 if is_in_use else 100):
        gc.collect(2)
    elif young_collections > 40 or new_objects > MANY_OBJECTS:  # a library that loads must not pile up in the middle
        gc.collect(1)
    else:
        gc.collect(0)


def _start_log() -> None:
    handler: logging.Handler
    try:
        handler = logging.handlers.RotatingFileHandler(log_path(), maxBytes=2**20, backupCount=1, encoding="utf-8")
    except OSError:  # a full disk must not keep the window shut
        handler = logging.StreamHandler()
    logging.basicConfig(handlers=[handler], format=f"%(asctime)s {__version__} %(levelname)s %(message)s")
    logging.captureWarnings(True)


def open_window() -> Window:
    _start_log()
    # macOS hands each argument over as a file to open, and Qt drops those that it knows to be arguments.
    application = Application(sys.argv)
    prepare_application(application)
    window = Window()

    def on_error(_: type[BaseException], error: BaseException, __: TracebackType | None) -> None:
        window.report_error(error)

    sys.excepthook = on_error
    application.file_handed.connect(window.open)
    window.show()
    return window


def run_window(path: Path | None) -> int:
    window = open_window()
    QTimer.singleShot(FIRST_PAINT_MILLISECONDS, lambda: window.begin(path))
    return QApplication.exec()
