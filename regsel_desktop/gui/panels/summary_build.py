"""Build a model: the job, and the bar that shows how far it is."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QProgressBar

from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.gui.kit.widgets import OneLine, button, named, row
from regsel_desktop.gui.model.sidebar import BUILD
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Cancelled, Progress
from regsel_desktop.project import choosing, structure
from regsel_desktop.project.new_rows import import_sheet, sheet_to_predict
from regsel_desktop.project.opening import with_settings
from regsel_desktop.project.requests import request_for, with_options
from regsel_desktop.project.state import Project, Settings
from regsel_desktop.results.result import Result
from regsel_desktop.runtime.compiler import run_at_once
from regsel_desktop.runtime.jobs import Job

WORKING = "Building a model"
BAR_STEPS = 1000


class Builder(QFrame):
    """The project changes only when the job is done, and then in one edit."""

    changed = Signal()

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self.setProperty("role", "info")
        self._bench = bench
        self._job: Job[Result] | None = None
        self._began_with = bench.project
        self._text = OneLine()
        self._bar = named(QProgressBar(textVisible=False), WORKING)
        self._bar.setFixedWidth(220)
        layout = row(self._text, self._bar, named(button("Cancel", self._cancel), "Cancel building"), margin=5)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.hide()
        bench.bridge.ticked.connect(self._show_progress)
        bench.changed.connect(self._drop_if_overtaken)

    @property
    def is_running(self) -> bool:
        return self._job is not None

    def start(self, changes: Mapping[str, object]) -> None:
        """`changes` are to Build's options, and undo or redo one of its decisions."""
        bench = self._bench
        project = bench.project

        def work(progress: Progress) -> Result:
            asking = with_settings(project, _asking(project, changes).settings, progress)
            return run_at_once(lambda: _build(asking, progress), progress, bench.compiler)

        def done(result: Result) -> None:
            self._follow(None)
            bench.analyses["build"] = None
            bench.edit(BUILD, lambda now: _adopting(_asking(now, changes), result))

        def failed(failure: Refusal | Cancelled) -> None:
            self._follow(None)
            bench.bridge.report(failure)

        self._began_with = project
        self._follow(bench.bridge.start(WORKING, work, done, failed, "long", replacing=self._job))

    def _follow(self, job: Job[Result] | None) -> None:
        self._job = job
        self.setVisible(job is not None)
        self._show_progress()
        self.changed.emit()

    def _cancel(self) -> None:
        if self._job:
            self._job.supersede()
            self._follow(None)

    def _drop_if_overtaken(self) -> None:
        """A late answer must not replace a model that the user has made since."""
        then = self._began_with
        now = self._bench.project
        parts = {"formula", "weights", "family"}
        is_same_model = now.settings.model_dump(include=parts) == then.settings.model_dump(include=parts)
        if now.data is not then.data or not is_same_model:
            self._cancel()

    def _show_progress(self) -> None:
        if self._job:
            progress = self._job.progress
            text = f"{progress.text or WORKING}…"
            if text != self._text.text():
                self._text.setText(text)
            self._bar.setMaximum(0 if progress.fraction is None else BAR_STEPS)
            self._bar.setValue(int(BAR_STEPS * (progress.fraction or 0)))


def _asking(project: Project, changes: Mapping[str, object]) -> Project:
    """Build follows Groups and Time, so to undo one of those is to clear it. The data are not yet prepared again."""
    before = choosing.with_build_response(project)
    asking = replace(project, settings=with_options(before, analysis_named("build"), **changes))
    undone = _without(asking.settings)
    is_undo = "without" in changes and set(undone) >= set(_without(before))
    if is_undo and undone[-1:] == ["groups"]:
        return replace(asking, settings=structure.set_groups(asking, None))
    if is_undo and undone[-1:] == ["time"]:
        return replace(asking, settings=structure.set_time(asking, None))
    return asking


def _without(settings: Settings) -> list[str]:
    """What Build is not to do, the latest last."""
    moves = settings.options.get("build", {}).get("without")
    return list(map(str, moves)) if isinstance(moves, list) else []


def _adopting(project: Project, result: Result) -> Settings:
    assert result.selection and result.selection.formula
    return choosing.use_model(project, result.selection.formula, result)


def _build(project: Project, progress: Progress) -> Result:
    """The model is made ready for the blanks and levels of the rows that it is likely to be asked about."""
    analysis = analysis_named("build")
    result = request_for(replace(project, new_rows=None), analysis).run(progress)
    with suppress(Refusal):  # rows that cannot be predicted are no reason to have no model
        rows = project.new_rows
        built = with_settings(project, _adopting(project, result), progress)
        if rows is None and (sheet := sheet_to_predict(built, progress)):
            rows = import_sheet(project, sheet, progress)
        if rows is not None:
            return request_for(replace(project, new_rows=rows), analysis).run(progress)
    return result
