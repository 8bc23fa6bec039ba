"""The manual, the log and About."""

import platform
import sys

from PySide6.QtCore import QProcess, QProcessEnvironment, QSize, Qt, QUrl, qVersion
from PySide6.QtGui import QDesktopServices, QImage, QTextCursor, QTextDocument, QTextTable
from PySide6.QtWidgets import QDialog, QMessageBox, QTextBrowser, QWidget

from regsel_desktop import __version__
from regsel_desktop.files import MANUAL, RESOURCES, log_path
from regsel_desktop.gui.kit import theme
from regsel_desktop.gui.kit.screen import within_screen
from regsel_desktop.gui.kit.widgets import STRETCH, button, column, named, row

PICTURE_WIDTH = 1000
PICTURE_CHARACTER = "\ufffc"  # stands for a picture in a document's text
LIBRARIES = ("numpy", "scipy", "pandas", "numba", "pyqtgraph")


class Manual(QDialog):
    """The pages of docs/, as they are."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("RegSel manual")
        self.browser = named(QTextBrowser(), "Manual")
        self.browser.setOpenLinks(False)
        self.browser.anchorClicked.connect(self._follow)
        self.browser.document().setDocumentMargin(20)
        self.browser.sourceChanged.connect(self._pad_tables)
        self.browser.sourceChanged.connect(self._scale_pictures)
        back = button("Back", self.browser.backward, icon="arrow-left")
        self.browser.backwardAvailable.connect(back.setEnabled)
        contents = button("Contents", lambda: self.go_to("index"), icon="format-list-bulleted")
        self.setLayout(column(row(back, contents, STRETCH), self.browser, margin=10))
        self.resize(within_screen(self, QSize(PICTURE_WIDTH + 90, 680)))

    def go_to(self, page: str) -> None:
        self.browser.setSource(QUrl.fromLocalFile(MANUAL / f"{page}.md"))

    def _follow(self, link: QUrl) -> None:
        if link.isRelative() or link.isLocalFile():
            self.browser.setSource(self.browser.source().resolved(link))
        else:
            _open_outside(link)

    def _pad_tables(self) -> None:
        """Qt draws Markdown's tables cramped."""
        for table in self.browser.document().rootFrame().childFrames():
            if isinstance(table, QTextTable):
                layout = table.format()
                layout.setCellPadding(4)
                layout.setBorderBrush(theme.colour("edge"))
                layout.setTopMargin(6)
                layout.setBottomMargin(6)
                table.setFormat(layout)

    def _scale_pictures(self) -> None:
        """Qt would draw them at full size, or scale them coarsely."""
        document = self.browser.document()
        pixels = round(PICTURE_WIDTH * self.devicePixelRatioF())
        cursor = document.find(PICTURE_CHARACTER, QTextCursor(document))
        while not cursor.isNull():
            picture = cursor.charFormat().toImageFormat()
            image = QImage(str(MANUAL / picture.name()))
            scaled = image.scaledToWidth(pixels, Qt.TransformationMode.SmoothTransformation)
            name = f"scaled:{picture.name()}"
            document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), scaled)
            picture.setName(name)
            picture.setWidth(PICTURE_WIDTH)
            cursor.setCharFormat(picture)
            cursor = document.find(PICTURE_CHARACTER, cursor)


def show_manual(parent: QWidget, page: str = "index") -> None:
    window = parent.window()
    manual = window.findChild(Manual) or Manual(window)
    manual.go_to(page)
    manual.show()
    manual.raise_()


def _open_outside(url: QUrl) -> None:
    is_linux_bundle = sys.platform == "linux" and getattr(sys, "frozen", False)
    if not is_linux_bundle:
        QDesktopServices.openUrl(url)
        return
    # The bundle's own libraries and plug-ins could crash the system's browser or file manager.
    environment = QProcessEnvironment.systemEnvironment()
    environment.insert("LD_LIBRARY_PATH", environment.value("LD_LIBRARY_PATH_ORIG"))
    environment.remove("QT_PLUGIN_PATH")
    environment.remove("QML2_IMPORT_PATH")
    opener = QProcess()
    opener.setProcessEnvironment(environment)
    opener.setProgram("xdg-open")
    opener.setArguments([url.toString(QUrl.ComponentFormattingOption.FullyEncoded)])
    opener.startDetached()


def show_log() -> None:
    _open_outside(QUrl.fromLocalFile(log_path().parent))


def show_about(parent: QWidget) -> None:
    from importlib import metadata  # slow to load

    versions = [f"Python {platform.python_version()}", f"Qt {qVersion()}"]
    versions += [f"{name} {metadata.version(name)}" for name in LIBRARIES]
    box = QMessageBox(parent)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setWindowTitle("About RegSel")
    box.setIconPixmap(parent.windowIcon().pixmap(56, 56))
    box.setText(f"RegSel {__version__}")
    box.setInformativeText(
        f"Free software under the MIT licence. It uses Qt under the LGPL, version 3.\n\n{', '.join(versions)}\n"
        f"{platform.system()} {platform.release()}, {platform.machine()}"
    )
    box.setDetailedText((RESOURCES / "examples" / "SOURCES.md").read_text(encoding="utf-8"))
    box.open()
