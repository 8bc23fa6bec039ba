"""The panels, in the order of their tabs."""

from regsel_desktop.gui.panels.panel import Panel
from regsel_desktop.gui.panels.subsets import SubsetsPanel


def _showing(*names: str) -> type[Panel]:
    return type("Panel", (Panel,), {"analyses": names})


PANELS: dict[str, type[Panel]] = {
    "Fit": _showing("fit"),
    "ANOVA": _showing("anova"),
    "Compare": _showing("compare"),
    "VIF": _showing("vif"),
    "Stepwise": _showing("stepwise", "moves"),
    "Subsets": SubsetsPanel,
}
