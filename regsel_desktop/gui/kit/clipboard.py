"""Put cells on the clipboard."""

from PySide6.QtCore import QMimeData
from PySide6.QtWidgets import QApplication

from regsel_desktop.export.spreadsheet.clipboard import Clip


def put(clip: Clip) -> None:
    data = QMimeData()
    data.setText(clip.text)
    data.setHtml(clip.html)
    QApplication.clipboard().setMimeData(data)
