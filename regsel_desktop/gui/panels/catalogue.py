"""The panels, in the order of their tabs."""

from regsel_desktop.gui.panels.anova import AnovaPanel
from regsel_desktop.gui.panels.diagnose import DiagnosePanel
from regsel_desktop.gui.panels.page import Page
from regsel_desktop.gui.panels.panel import Panel
from regsel_desktop.gui.panels.predict import PredictPanel
from regsel_desktop.gui.panels.report import ReportPanel
from regsel_desktop.gui.panels.subsets import SubsetsPanel


def _showing(*names: str) -> type[Panel]:
    return type("Panel", (Panel,), {"analyses": names})


PANELS: dict[str, type[Page]] = {
    "Explore": _showing("summary", "relation", "correlations"),
    "Fit": _showing("fit"),
    "ANOVA": AnovaPanel,
    "Compare": _showing("compare"),
    "VIF": _showing("vif"),
    "Stepwise": _showing("stepwise", "moves"),
    "Subsets": SubsetsPanel,
    "Diagnose": DiagnosePanel,
    "Effect": _showing("effect"),
    "Validate": _showing("luck", "validate", "stability", "agreement", "penalized"),
    "Predict": PredictPanel,
    "Report": ReportPanel,
}
