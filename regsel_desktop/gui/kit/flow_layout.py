"""A row of widgets that wraps, so that a strip of options never forces the window wider."""

from typing import NamedTuple

from PySide6.QtCore import QPoint, QRect, QSize
from PySide6.QtWidgets import QLayout, QLayoutItem

LINE_GAP = 4


class _Place(NamedTuple):
    item: QLayoutItem
    rect: QRect  # from the layout's top left corner


class FlowLayout(QLayout):
    def __init__(self, gap: int = 14) -> None:
        self._heights: dict[int, int] = {}  # by width, since Qt asks many times in one pass
        super().__init__()
        self._items: list[QLayoutItem] = []
        self._gap = gap
        self.setContentsMargins(0, 0, 0, 0)

    def addItem(self, item: QLayoutItem) -> None:
        self._items.append(item)

    def count(self) -> int:
        return len(self._items)

    def itemAt(self, index: int) -> QLayoutItem | None:
        return self._items[index] if 0 <= index < len(self._items) else None

    def takeAt(self, index: int) -> QLayoutItem | None:
        return self._items.pop(index) if 0 <= index < len(self._items) else None

    def hasHeightForWidth(self) -> bool:
        return True

    def heightForWidth(self, width: int) -> int:
        if width not in self._heights:
            self._heights[width] = max((place.rect.bottom() + 1 for place in self._places(width)), default=0)
        return self._heights[width]

    def invalidate(self) -> None:
        self._heights = {}
        super().invalidate()

    def sizeHint(self) -> QSize:
        return QSize(200, self.heightForWidth(10_000))

    def setGeometry(self, rect: QRect) -> None:
        super().setGeometry(rect)
        for place in self._places(rect.width()):
            place.item.setGeometry(place.rect.translated(rect.topLeft()))

    def _places(self, width: int) -> list[_Place]:
        """Where each shown item goes, in lines of this width."""
        shown = [item for item in self._items if not item.isEmpty()]
        height = max((item.sizeHint().height() for item in shown), default=0)
        x = 0
        y = 0
        places = []
        for item in shown:
            size = QSize(min(item.sizeHint().width(), width), height)
            if x > 0 and x + size.width() > width:
                x = 0
                y += height + LINE_GAP
            places.append(_Place(item, QRect(QPoint(x, y), size)))
            x += size.width() + self._gap
        return places
