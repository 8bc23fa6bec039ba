"""The Predict panel: the profiler's sliders, and the way in for new rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QApplication

from regsel_desktop.actions import WindowCommand
from regsel_desktop.analyses.base import AnyAnalysis
from regsel_desktop.data.reading import SUFFIXES, Source
from regsel_desktop.gui.files.dialogs import file_to_open
from regsel_desktop.gui.files.exports import Exports
from regsel_desktop.gui.kit.widgets import button, frame, row
from regsel_desktop.gui.panels.panel import Panel
from regsel_desktop.gui.results.section_view import SectionView
from regsel_desktop.gui.results.settings_block import SettingsBlock
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Remedy
from regsel_desktop.project.new_rows import import_new_rows
from regsel_desktop.project.table import ImportedTable


class PredictPanel(Panel):
    def __init__(self, bench: Workbench, analyses: Sequence[AnyAnalysis]) -> None:
        super().__init__(bench, analyses)
        self._profiler = self.runners["profiler"].analysis
        self._reset = button("Reset", partial(bench.set_options, self._profiler, "Reset the profiler", at=[]), "link")
        self._sources = frame(row(button("Open…", self.choose_rows, "link"), button("Paste", self.paste_rows, "link")))
        self._exports = {
            "predict": button("Export…", Exports(bench, self).predictions, "link"),
            "equations": button("Export as a live Excel formula…", Exports(bench, self).live_formula, "link"),
        }
        self.strip.addWidget(self._reset)
        for control in (self._sources, *self._exports.values()):
            self.strip.addWidget(control)

    def choose_rows(self) -> None:
        if path := file_to_open(self, "Open the rows to predict", SUFFIXES):
            self.load_rows(partial(Source.from_path, path))

    def paste_rows(self) -> None:
        self.load_rows(partial(Source.from_text, QApplication.clipboard().text()))

    def load_rows(self, fetch: Callable[[], Source]) -> None:
        def done(rows: ImportedTable) -> None:
            self.bench.commit("Load new rows", replace(self.bench.project, new_rows=rows))

        project = self.bench.project
        self.bench.bridge.start(
            "Reading the new rows", lambda progress: import_new_rows(project, fetch(), progress), done
        )

    def set_variable(self, name: str, value: str) -> None:
        saved = self.bench.project.settings.options.get("profiler", {}).get("at")
        pairs = saved if isinstance(saved, list) else []
        others = [pair for pair in pairs if isinstance(pair, list) and pair[0] != name]
        self.bench.set_options(self._profiler, "Move the profiler", at=[*others, [name, value]])

    def new_view(self) -> SectionView:
        view = super().new_view()
        view.special["settings"] = lambda table: SettingsBlock(table, self.set_variable)
        return view

    def resolve(self, remedy: Remedy) -> None:
        if remedy.action == WindowCommand("open-new-rows"):
            self.choose_rows()
        else:
            super().resolve(remedy)

    def refresh(self) -> None:
        super().refresh()
        self._reset.setVisible(self.runner.analysis is self._profiler)
        self._sources.setVisible(self.runner.analysis.name == "predict")
        for name, export in self._exports.items():
            export.setVisible(self.runner.analysis.name == name)
