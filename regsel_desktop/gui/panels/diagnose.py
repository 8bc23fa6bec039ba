"""The Diagnose panel, with the actions that follow from its plots."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QMenu

from regsel_desktop.analyses.base import AnyAnalysis
from regsel_desktop.data.steps import SaveFit
from regsel_desktop.gui.data.step_dialog import ask_for_step, exclude_selection
from regsel_desktop.gui.kit.widgets import action, button, with_menu
from regsel_desktop.gui.panels.panel import Panel
from regsel_desktop.gui.workbench import Workbench


class DiagnosePanel(Panel):
    def __init__(self, bench: Workbench, analyses: Sequence[AnyAnalysis]) -> None:
        super().__init__(bench, analyses)
        text = "Click or drag over points first. You will see what changes before anything is excluded."
        self._exclude = button("Exclude selected…", partial(exclude_selection, bench), "link", help_text=text)
        self.save = with_menu(button("Save as column", None, "link"), self._fill_save_menu)
        self.strip.addWidget(self._exclude)
        self.strip.addWidget(self.save)
        bench.selection_changed.connect(self._enable)
        self._enable()

    def _enable(self) -> None:
        self._exclude.setEnabled(len(self.bench.selection) > 0)

    def _fill_save_menu(self, menu: QMenu) -> None:
        settings = self.bench.project.settings
        for title, what in (("Fitted values…", "fitted"), ("Residuals…", "residuals")):
            ask = partial(
                ask_for_step,
                self.bench,
                SaveFit,
                name=what,
                what=what,
                formula=settings.formula,
                weights=settings.weights,
                family=settings.family,
            )
            action(menu, title, ask, enabled=settings.formula is not None)

    def refresh(self) -> None:
        super().refresh()
        analysis = self.runner.analysis
        shows_rows = analysis.name in ("diagnose", "additions", "partial") and self.view not in analysis.yes_no_views
        for control in (self._exclude, self.save):
            control.setVisible(shows_rows)
