"""Which panel each tab holds."""

from regsel_desktop.analyses.catalogue import CATALOGUE, Tab, names_in
from regsel_desktop.gui.panels.anova import AnovaPanel
from regsel_desktop.gui.panels.diagnose import DiagnosePanel
from regsel_desktop.gui.panels.page import LazyPage, MakePage
from regsel_desktop.gui.panels.panel import Panel
from regsel_desktop.gui.panels.predict import PredictPanel
from regsel_desktop.gui.panels.report import ReportPanel
from regsel_desktop.gui.panels.subsets import SubsetsPanel
from regsel_desktop.gui.panels.summary import SummaryPanel
from regsel_desktop.gui.workbench import Workbench

# The tabs that have controls of their own. Any other is a plain panel.
OWN_PANELS: dict[Tab, MakePage] = {
    Tab.SUMMARY: SummaryPanel,
    Tab.ANOVA: AnovaPanel,
    Tab.SUBSETS: SubsetsPanel,
    Tab.DIAGNOSE: DiagnosePanel,
    Tab.PREDICT: PredictPanel,
}


def analysis_page(bench: Workbench, tab: Tab) -> LazyPage:
    return LazyPage(bench, OWN_PANELS.get(tab, Panel), names_in(tab))


def report_page(bench: Workbench) -> LazyPage:
    return LazyPage(bench, ReportPanel, tuple(CATALOGUE))
