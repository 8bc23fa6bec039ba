"""What dims a result that no longer answers the question."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QLabel, QWidget

DELAY_MILLISECONDS = 100  # dimming a result that is replaced sooner than this would only flicker


class Veil(QLabel):
    def __init__(self, over: QWidget, text: str = "") -> None:
        super().__init__(text, over)
        self.setProperty("role", "veil")
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.hide()
        self._delay = QTimer(self, singleShot=True, interval=DELAY_MILLISECONDS)
        self._delay.timeout.connect(self.cover)
        over.installEventFilter(self)

    def cover(self) -> None:
        self.show()
        self.raise_()

    def cover_soon(self) -> None:
        if not self._delay.isActive():
            self._delay.start()

    def lift(self) -> None:
        self._delay.stop()
        self.hide()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and isinstance(watched, QWidget):
            self.resize(watched.size())
        return False
