"""The open project, and the one entrance for all changes to it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QObject, Signal

from regsel_desktop.actions import (
    AddStep,
    CentreVariables,
    ChangeOptions,
    MeasureLuck,
    RemoveVariable,
    SetCandidates,
    SetGroupsTo,
    SetTimeTo,
    ShowView,
    UseModel,
    WrapVariables,
)
from regsel_desktop.analyses.base import AnyAnalysis
from regsel_desktop.analyses.shared.status import Status, model_status
from regsel_desktop.arrays import Ints
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.steps import Step, step_of
from regsel_desktop.design.formula import read_formula
from regsel_desktop.gui.bridge import Bridge
from regsel_desktop.messages import Notice, Refusal, Remedy
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Cancelled, Progress
from regsel_desktop.project import choosing, structure, terms
from regsel_desktop.project.opening import with_settings
from regsel_desktop.project.preparation import Prepared, prepare
from regsel_desktop.project.renaming import with_prepared
from regsel_desktop.project.requests import with_options
from regsel_desktop.project.state import Project, Settings
from regsel_desktop.project.step_order import Steps
from regsel_desktop.project.storage import Saved
from regsel_desktop.project.wrapping import centre_variables, wrap_variables
from regsel_desktop.results.result import Result
from regsel_desktop.runtime.cache import ResultCache
from regsel_desktop.runtime.compiler import Compiler
from regsel_desktop.runtime.history import History
from regsel_desktop.runtime.jobs import Job

PREPARING = "Preparing the data"
MAX_EARLIER_MEMOS = 3


class StatusInputs(NamedTuple):
    """All that the status line depends on."""

    data: Dataset
    formula: str | None
    spec: ModelSpec


class Workbench(QObject):
    changed = Signal()
    status_changed = Signal()
    selection_changed = Signal(object)  # the widget where the rows were picked
    wanted = Signal(object)  # a `Navigation`, for the part of the window that can follow it
    saved_changed = Signal()  # anything that a save would hold, results too

    def __init__(self, saved: Saved, bridge: Bridge, compiler: Compiler, path: Path | None) -> None:
        super().__init__()
        self.bridge = bridge
        self.compiler = compiler
        self.path = path
        self.history = History(saved.project)
        self._earlier_data: list[Dataset] = []  # oldest first
        self.cache = ResultCache(saved.results)
        self.analyses = dict.fromkeys(saved.analyses)  # those that have been looked at, in order
        self.reported: str | None = None  # the formula with which the report was last opened
        self.on_disk: Saved | None = saved  # what dropping the project would not lose
        self.selection: Ints = np.empty(0, np.int64)
        self.status: Status | Refusal | None = None
        self._status_job: Job[Status] | None = None
        self._status_inputs: StatusInputs | None = None
        # Whether the model is the one that is typed. The formula line puts its own check here.
        self.confirm_formula: Callable[[], bool] = lambda: True
        self.changed.connect(self._refresh_status)
        self.changed.connect(self.saved_changed)
        self._refresh_status()

    @property
    def project(self) -> Project:
        return self.history.present

    @property
    def stem(self) -> str:
        """What the names of the files that are written from this project begin with."""
        return (self.path or Path(self.project.table.name)).stem

    @property
    def is_modified(self) -> bool:
        return self.differs_from(self.on_disk)

    def differs_from(self, saved: Saved | None) -> bool:
        """Whether `saved` lacks any of the work, or a result that was slow to compute."""
        if saved is None or replace(saved.project, prepared=self.project.prepared) != self.project:
            return True
        return not self.cache.costly.keys() <= saved.results.keys()

    def snapshot(self) -> Saved:
        return Saved(self.project, tuple(self.analyses), dict(self.cache.costly))

    def commit(self, label: str, project: Project, continues: bool = False) -> None:
        """`label` is what Undo calls the change. One that `continues` the last is undone with it."""
        if project != self.project:
            before = self.project
            self.history.record(label, project, continues)
            self._announce(before)

    def edit(
        self, label: str, change: Callable[[Project], Settings], continues: bool = False, at_once: bool = False
    ) -> None:
        """A change that is refused leaves everything as it was.

        One of Groups or Time prepares the data again, in the background unless it is needed `at_once`.
        """
        before = self.project
        try:
            settings = change(before)
            is_quick = at_once or settings.steps == before.settings.steps
            changed = with_settings(before, settings, Progress()) if is_quick else None
        except Refusal as refusal:
            self._refuse(refusal)
            return
        if changed:
            self.commit(label, changed, continues)
            return

        def accept(project: Project) -> None:
            if self.project is before:
                self.commit(label, project, continues)
            else:  # another change came first
                self.edit(label, change, continues)

        self.bridge.start(PREPARING, partial(with_settings, before, settings), accept, self._refuse)

    def _refuse(self, failure: Refusal | Cancelled) -> None:
        """Controls that already show the change go back."""
        self.bridge.report(failure)
        self.changed.emit()

    def set_groups(self, column: str | None) -> None:
        self.edit("Set the groups", partial(structure.set_groups, column=column))

    def set_time(self, column: str | None) -> None:
        self.edit("Set the time", partial(structure.set_time, column=column))

    def undo(self, by: int = -1) -> None:
        before = self.project
        self.history.move(by)
        self._announce(before)

    def _announce(self, before: Project) -> None:
        if before.data is not self.project.data:
            self._set_aside(before.data)
        if before.table is not self.project.table:
            self.select(np.empty(0, np.int64))
        self.changed.emit()

    def _set_aside(self, data: Dataset) -> None:
        """Undo keeps every table, but only the last few keep what was worked out about their rows."""
        others = [each for each in self._earlier_data if each is not data and each is not self.project.data]
        self._earlier_data = [*others, data]
        if len(self._earlier_data) > MAX_EARLIER_MEMOS:
            self._earlier_data.pop(0).memo.clear()

    def change_steps(
        self,
        label: str,
        change: Callable[[Steps], Steps],
        on_done: Callable[[], object] | None = None,
        on_fail: Callable[[Refusal | Cancelled], object] | None = None,
    ) -> None:
        """The steps are tried in the background, and become part of the project only if they work."""
        base = self.project.prepared
        steps = change(base.steps)

        def accept(prepared: Prepared) -> None:
            if self.project.prepared is not base:  # another change came first
                self.change_steps(label, change, on_done, on_fail)
                return
            self.commit(label, with_prepared(self.project, prepared))
            if on_done:
                on_done()

        self.bridge.start(
            PREPARING,
            lambda progress: prepare(base.stages[0], steps, progress, base).refuse_faults(base),
            accept,
            on_fail,
        )

    def add_step(self, step: Step) -> None:
        self.change_steps(str(step), lambda steps: (*steps, step))

    def set_options(self, analysis: AnyAnalysis, label: str, **changes: object) -> None:
        def change(project: Project) -> Settings:
            settings = with_options(project.settings, analysis, **changes)
            earlier_errors = replace(project, settings=settings.but(se=project.settings.se))
            return structure.set_errors(earlier_errors, settings.se) if "se" in changes else settings

        self.edit(label, change, continues=True)

    def set_view(self, analysis: AnyAnalysis, **changes: object) -> None:
        """An option that only picks what is shown is neither undone nor worth a question about saving."""
        project = replace(self.project, settings=with_options(self.project.settings, analysis, **changes))
        if self.on_disk and not self.is_modified:
            self.on_disk = replace(self.on_disk, project=project)
        self.history.amend(project)
        self.changed.emit()

    def use_model(self, formula: str, source: Result | None = None) -> None:
        """`source` is the result that offered the model."""
        self.analyses["fit"] = None  # a report must show the model that was chosen
        self.edit("Use model", lambda project: choosing.use_model(project, formula, source))

    def keep_model(self, formula: str | None = None, source: Result | None = None) -> None:
        self.edit("Keep model", lambda project: choosing.keep_model(project, formula, source))

    def with_verdict(self, notices: Sequence[Notice], source: Result) -> Sequence[Notice]:
        if "luck" not in self.analyses:
            return notices
        return choosing.with_verdict(notices, source, self.project, self.cache.get)

    def resolve(self, remedy: Remedy, analysis: AnyAnalysis | None = None, source: Result | None = None) -> None:
        """`analysis` and `source` are those of the panel that shows the remedy, if one does."""
        match remedy.action:
            case UseModel(formula):
                self.use_model(formula, source)
            case SetCandidates(formula):
                self.edit(remedy.label, lambda now: terms.set_candidates(now, read_formula(formula, now.data).terms))
            case RemoveVariable(variable):
                self.edit(remedy.label, lambda project: terms.remove_variable(project, variable))
            case WrapVariables(function, variables):
                self.edit(remedy.label, lambda project: wrap_variables(project, function, variables))
            case CentreVariables(variables):
                self.edit(remedy.label, lambda project: centre_variables(project, variables))
            case AddStep():
                self.add_step(step_of(remedy.action))
            case SetGroupsTo(column):
                self.set_groups(column)
            case SetTimeTo(column):
                self.set_time(column)
            case MeasureLuck():
                self.edit(remedy.label, lambda project: choosing.validating(project.settings, source), continues=True)
                self.wanted.emit(ShowView("luck"))
            case ChangeOptions(changes) if analysis:
                self.set_options(analysis, remedy.label, **changes)
            case _:
                self.wanted.emit(remedy.action)

    def select(self, rows: Ints, source: object = None) -> None:
        """Rows count from 0 here."""
        self.selection = rows
        self.selection_changed.emit(source)

    def _refresh_status(self) -> None:
        data = self.project.data
        formula = self.project.settings.formula
        # No figure in the line needs a standard error.
        spec = ModelSpec(weights=self.project.settings.weights, family=self.project.settings.family)
        inputs = StatusInputs(data, formula, spec)
        if inputs == self._status_inputs:
            return
        self._status_inputs = inputs
        if self._status_job:
            self._status_job.supersede()
        self._set_status(None)
        if formula:
            self._status_job = self.bridge.start(
                "",
                lambda progress: model_status(data, formula, spec, progress),
                self._set_status,
                self._set_status,
            )

    def _set_status(self, status: Status | Refusal | Cancelled | None) -> None:
        self.status = None if isinstance(status, Cancelled) else status
        self.status_changed.emit()
