"""Start the window. Nothing on this path loads a numerical library."""

import gc
import logging
import logging.handlers
import sys
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from regsel_desktop import __version__
from regsel_desktop.files import RESOURCES, log_path
from regsel_desktop.gui import theme
from regsel_desktop.gui.window import Window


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
    timer = QTimer(application, interval=1000)
    timer.timeout.connect(_collect)
    timer.start()


def _collect() -> None:
    counts = gc.get_count()
    gc.collect(2 if counts[2] > 100 else 1 if counts[1] > 10 else 0)


def run_window(path: Path | None) -> int:
    handler = logging.handlers.RotatingFileHandler(log_path(), maxBytes=2**20, backupCount=1, encoding="utf-8")
    logging.basicConfig(handlers=[handler], format=f"%(asctime)s {__version__} %(levelname)s %(message)s")
    application = QApplication(sys.argv[:1])
    prepare_application(application)
    window = Window()

    def on_error(_: type[BaseException], error: BaseException, __: TracebackType | None) -> None:
        window.report_error(error)

    sys.excepthook = on_error
    window.show()
    QTimer.singleShot(0, lambda: window.begin(path))
    return application.exec()
