"""The Subsets panel, whose filter thins the list without running the search again."""

from collections.abc import Sequence

from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox

from regsel_desktop.analyses.base import AnyAnalysis
from regsel_desktop.gui.kit.widgets import frame, named, row
from regsel_desktop.gui.panels.panel import Panel
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.results.tables import Row

FILTERED_VIEWS = ("ranking", "coefficients")


class SubsetsPanel(Panel):
    def __init__(self, bench: Workbench, analyses: Sequence[AnyAnalysis]) -> None:
        super().__init__(bench, analyses)
        self.filtering = named(QCheckBox("Δ below"), "Filter by delta", "List only the models this close to the best")
        self.limit = named(QDoubleSpinBox(decimals=1, maximum=999, value=2), "Largest delta")
        self._filter = frame(row(self.filtering, self.limit, spacing=5))
        self.strip.addWidget(self._filter)
        self.filtering.toggled.connect(self._refilter)
        self.limit.valueChanged.connect(self._refilter)

    def refresh(self) -> None:
        super().refresh()
        self._filter.setVisible(self.view.id in FILTERED_VIEWS)
        self.limit.setVisible(self.filtering.isChecked())

    def keeps(self, model: Row) -> bool:
        delta = model.get("delta")
        return not (self.filtering.isChecked() and isinstance(delta, float) and delta > self.limit.value())

    def _refilter(self) -> None:
        for view in self.sections.values():
            view.show_section(view.section)
        self.refresh()
