"""Keep windows within the screen."""

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QWidget

FRAME = QSize(16, 48)  # allowed for the title bar and borders, whose size is known only once a window is shown


def within_screen(window: QWidget, size: QSize) -> QSize:
    """The size, or as much of it as fits the screen's available area together with the frame."""
    return size.boundedTo(window.screen().availableSize() - FRAME)
