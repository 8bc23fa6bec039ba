"""What the window shows before a file is open."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QApplication, QGridLayout, QPushButton, QWidget

from regsel_desktop.gui.files.examples import EXAMPLES, Example
from regsel_desktop.gui.kit.widgets import STRETCH, button, clear, column, frame, label, named, row, scrolling, styled


class StartScreen(QWidget):
    open_clicked = Signal()
    paste_clicked = Signal()
    chosen = Signal(object)  # a path or an example

    def __init__(self) -> None:
        super().__init__()
        logo = label()
        logo.setPixmap(QApplication.windowIcon().pixmap(56, 56))
        heading = column(
            label("RegSel", "title"), label("Build, test and select regression models.", "muted"), spacing=0
        )
        self.open_button = button("Open a file…", self.open_clicked.emit, "primary", "folder-open-outline")
        paste = button("Paste cells", self.paste_clicked.emit, icon="content-paste")
        lines = (
            label("Drop a spreadsheet here", "large"),
            label("Excel, CSV, OpenDocument, SPSS, Stata or a RegSel project", "muted"),
        )
        for line in lines:
            line.setAlignment(Qt.AlignmentFlag.AlignCenter)
        drop = frame(
            column(STRETCH, *lines, row(STRETCH, self.open_button, paste, STRETCH, margin=8), STRETCH, margin=28),
            "drop",
        )
        self._recent = column(spacing=2)
        recent = frame(column(label("Recent", "heading"), self._recent, STRETCH, margin=14), "card")
        recent.setFixedWidth(290)
        tiles = QGridLayout()
        tiles.setSpacing(12)
        for place, example in enumerate(EXAMPLES):
            tiles.addWidget(_tile(example, partial(self.chosen.emit, example)), *divmod(place, 3))
        content = column(
            row(logo, heading, STRETCH, spacing=14),
            row(drop, recent, spacing=12),
            label("Or start from an example", "heading"),
            tiles,
            spacing=16,
        )
        page = frame(content)
        page.setFixedWidth(900)
        self.setLayout(column(scrolling(frame(column(STRETCH, row(STRETCH, page, STRETCH), STRETCH, margin=12)))))

    def show_recent(self, paths: Sequence[Path]) -> None:
        clear(self._recent)
        for path in paths[:6]:
            name = self.fontMetrics().elidedText(path.name, Qt.TextElideMode.ElideMiddle, 230)
            self._recent.addWidget(button(name, partial(self.chosen.emit, path), "link", "file-outline", str(path)))
        if not paths:
            self._recent.addWidget(label("Files that you open will be listed here.", "muted", wrap=True))


def _tile(example: Example, handler: Callable[[], object]) -> QPushButton:
    tile = styled(named(QPushButton(), example.title), "tile")
    tile.setAccessibleDescription(example.description)
    lines = label(example.title, "heading"), label(example.description, "muted", wrap=True)
    for line in lines:
        line.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
    tile.setLayout(column(*lines, STRETCH, margin=12, spacing=3))
    tile.setMinimumHeight(4 * tile.fontMetrics().height() + 22)
    tile.setCursor(Qt.CursorShape.PointingHandCursor)
    tile.clicked.connect(lambda: handler())
    return tile
