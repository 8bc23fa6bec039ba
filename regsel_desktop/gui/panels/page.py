"""What a tab holds, and how it is built only when first shown."""

from collections.abc import Sequence

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from regsel_desktop.analyses.base import Analysis
from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.gui.kit.widgets import column
from regsel_desktop.gui.workbench import Workbench


class Page(QWidget):
    analyses: tuple[str, ...] = ()  # by name; they are loaded before it is built

    def __init__(self, bench: Workbench, analyses: Sequence[Analysis]) -> None:
        super().__init__()
        self.bench = bench

    def show_view(self, title: str) -> None:
        raise NotImplementedError


class Lazy(QWidget):
    """Holds a panel, whose analyses are loaded in the background when it is first shown."""

    def __init__(self, bench: Workbench, make: type[Page]) -> None:
        super().__init__()
        self._bench, self._make, self._asked = bench, make, False
        self.panel: Page | None = None
        self._view = ""
        self._layout = column()
        self.setLayout(self._layout)

    def showEvent(self, event: QShowEvent) -> None:
        if not self._asked:
            self._asked = True
            self._bench.bridge.start("", lambda _: list(map(analysis_named, self._make.analyses)), self._build)

    def _build(self, analyses: list[Analysis]) -> None:
        self.panel = self._make(self._bench, analyses)
        self.show_view(self._view)
        self._layout.addWidget(self.panel)

    def show_view(self, title: str) -> None:
        self._view = title
        if self.panel and title:
            self.panel.show_view(title)
