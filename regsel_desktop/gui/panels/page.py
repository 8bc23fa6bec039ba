"""What a tab holds, and how it is built only when first shown."""

from collections.abc import Callable, Sequence

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from regsel_desktop.actions import ShowView, WindowCommand
from regsel_desktop.analyses.base import AnyAnalysis
from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.gui.kit.turns import Pieces, in_turns
from regsel_desktop.gui.kit.widgets import column
from regsel_desktop.gui.workbench import Workbench


class Page(QWidget):
    def __init__(self, bench: Workbench, analyses: Sequence[AnyAnalysis]) -> None:
        super().__init__()
        self.bench = bench

    def show_view(self, wanted: ShowView) -> None:
        """For a page that has views."""

    def perform(self, command: WindowCommand) -> None:
        """For a page that takes commands."""


MakePage = Callable[[Workbench, Sequence[AnyAnalysis]], Page]


class LazyPage(QWidget):
    """Holds a panel, whose analyses are loaded in the background when it is first shown."""

    def __init__(self, bench: Workbench, make: MakePage, analyses: Sequence[str]) -> None:
        super().__init__()
        self.analyses = analyses
        self.panel: Page | None = None
        self._bench = bench
        self._make = make
        self._is_loading = False
        self._wanted: ShowView | None = None
        self._command: WindowCommand | None = None  # given before the panel was there
        self._layout = column()
        self.setLayout(self._layout)

    def showEvent(self, event: QShowEvent) -> None:
        if not self._is_loading:
            self._is_loading = True
            self._bench.bridge.start("", lambda _: list(map(analysis_named, self.analyses)), self._build)

    def _build(self, analyses: list[AnyAnalysis]) -> None:
        in_turns(self, self._make_panel(analyses))

    def _make_panel(self, analyses: list[AnyAnalysis]) -> Pieces:
        panel = self._make(self._bench, analyses)
        panel.setParent(self)  # so that it goes too, if the project is closed before the next turn
        yield
        self.panel = panel
        if self._wanted:
            self.panel.show_view(self._wanted)
        self._layout.addWidget(self.panel)
        if self._command:
            self.panel.perform(self._command)
        self.panel.show()  # the layout leaves it hidden if the tab was left in the meantime

    def show_view(self, wanted: ShowView) -> None:
        self._wanted = wanted
        if self.panel:
            self.panel.show_view(wanted)

    def perform(self, command: WindowCommand) -> None:
        if self.panel:
            self.panel.perform(command)
        else:
            self._command = command
