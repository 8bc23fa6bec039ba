"""The ANOVA panel, with a line for hypotheses that can be typed or put together from menus."""

from collections.abc import Sequence

from PySide6.QtWidgets import QLineEdit

from regsel_desktop.analyses.base import AnyAnalysis
from regsel_desktop.analyses.shared.status import Status
from regsel_desktop.gui.kit.expression_line import ExpressionLine
from regsel_desktop.gui.kit.widgets import Choice, button, frame, label, named, row
from regsel_desktop.gui.panels.panel import Panel
from regsel_desktop.gui.workbench import Workbench


class AnovaPanel(Panel):
    def __init__(self, bench: Workbench, analyses: Sequence[AnyAnalysis]) -> None:
        super().__init__(bench, analyses)
        self._shown: list[str] | None = None  # the equations that the line stands for
        self.line = ExpressionLine("Equations")
        self.line.setPlaceholderText("x1 = x2;  x3 = 47")
        self.line.editingFinished.connect(self._apply)
        self.left = Choice("Coefficient")
        self.right = Choice("Equal to", lambda name: self._value.setVisible(name is None))
        self._value = named(QLineEdit("0"), "Value")
        self._value.setFixedWidth(60)
        builder = (self.left, label("="), self.right, self._value, button("Add equation", self._add))
        self._bar = frame(row(label("Equations", "muted"), self.line, *builder))
        self.top.addWidget(self._bar)
        bench.status_changed.connect(self._offer)
        self._offer()

    def _offer(self) -> None:
        if isinstance(self.bench.status, Status):
            labels = self.bench.status.coefficients
            names = list(labels)
            self.line.offer_words(names)
            options = [(labels[name], name) for name in names]
            self.left.offer(options, self.left.value if self.left.value in names else next(reversed(names[:2]), None))
            self.right.offer([("the number", None), *options], self.right.value if self.right.value in names else None)

    def _add(self) -> None:
        equation = f"{self.left.value} = {self.right.value or self._value.text()}"
        self.line.setText("; ".join(filter(None, [self.line.text().strip(), equation])))
        self._apply()

    def _apply(self) -> None:
        self._shown = equations = [part.strip() for part in self.line.text().split(";") if part.strip()]
        if equations != self._saved:
            self.bench.set_options(self.runners["hypothesis"].analysis, "Change the hypothesis", equations=equations)

    @property
    def _saved(self) -> list[str]:
        saved = self.bench.project.settings.options.get("hypothesis", {}).get("equations")
        return list(map(str, saved)) if isinstance(saved, list) else []

    def refresh(self) -> None:
        super().refresh()
        self._bar.setVisible(self.runner is self.runners["hypothesis"])
        if self._saved != self._shown:
            self._shown = self._saved
            self.line.setText("; ".join(self._saved))
