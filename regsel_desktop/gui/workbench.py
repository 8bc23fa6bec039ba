"""The open project, and the one entrance for all changes to it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, Signal

from regsel_desktop.analyses.base import Analysis
from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.analyses.shared.status import Status, model_status
from regsel_desktop.arrays import Ints
from regsel_desktop.data.steps import Step, step_from_json
from regsel_desktop.design.formula import read_formula
from regsel_desktop.gui.bridge import Bridge
from regsel_desktop.messages import Notice, Refusal, Remedy
from regsel_desktop.models.candidates import OPTIMISTIC
from regsel_desktop.progress import Cancelled
from regsel_desktop.project import terms
from regsel_desktop.project.kept import find_kept, keep, searched_rows_of, with_searched_rows
from regsel_desktop.project.preparation import Prepared, prepare
from regsel_desktop.project.renaming import with_prepared
from regsel_desktop.project.requests import request_for, with_options
from regsel_desktop.project.state import Project, Work
from regsel_desktop.project.storage import Saved
from regsel_desktop.runtime.cache import ResultCache
from regsel_desktop.runtime.compiler import Compiler
from regsel_desktop.runtime.history import History
from regsel_desktop.runtime.jobs import Job

Steps = tuple[Step, ...]


@dataclass(frozen=True)
class Origin:
    """The search that chose a model: the rows that it used, and its settings as the Validate panel names them."""

    rows: int
    search: dict[str, object]


class Workbench(QObject):
    changed = Signal()
    status_changed = Signal()
    selection_changed = Signal(object)  # the widget where the rows were picked
    wanted = Signal(str)  # a part of the window to show
    saved_changed = Signal()

    def __init__(self, saved: Saved, bridge: Bridge, compiler: Compiler, path: Path | None) -> None:
        super().__init__()
        self.bridge, self.compiler, self.path = bridge, compiler, path
        self.history = History(saved.project)
        self.cache = ResultCache(saved.results)
        self.analyses = dict.fromkeys(saved.analyses)  # those that have been looked at, in order
        self.on_disk: Saved | None = saved  # what dropping the project would not lose
        self.selection: Ints = np.empty(0, np.int64)
        self.status: Status | Refusal | None = None
        self._status_job: Job[Status] | None = None
        self._status_of: object = None
        self.changed.connect(self._refresh_status)
        self.changed.connect(self.saved_changed)
        self._refresh_status()

    @property
    def project(self) -> Project:
        return self.history.present

    @property
    def is_modified(self) -> bool:
        return self.differs_from(self.on_disk)

    def differs_from(self, saved: Saved | None) -> bool:
        if saved is None or replace(saved.project, prepared=self.project.prepared) != self.project:
            return True
        return not self.cache.costly.keys() <= saved.results.keys()

    def snapshot(self) -> Saved:
        return Saved(self.project, tuple(self.analyses), dict(self.cache.costly))

    def commit(self, label: str, project: Project, continues: bool = False) -> None:
        if project != self.project:
            before = self.project
            self.history.record(label, project, continues)
            self._announce(before)

    def edit(self, label: str, change: Callable[[Project], Work], continues: bool = False) -> None:
        """A change that is refused leaves everything as it was."""
        try:
            work = change(self.project)
        except Refusal as refusal:
            self.bridge.report(refusal)
            self.changed.emit()
        else:
            self.commit(label, replace(self.project, work=work), continues)

    def undo(self, by: int = -1) -> None:
        before = self.project
        self.history.move(by)
        self._announce(before)

    def _announce(self, before: Project) -> None:
        if before.table is not self.project.table:
            self.select(np.empty(0, np.int64))
        self.changed.emit()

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
            "Preparing the data",
            lambda progress: prepare(base.stages[0], steps, progress, base).refuse_faults(base),
            accept,
            on_fail,
        )

    def add_step(self, step: Step) -> None:
        self.change_steps(str(step), lambda steps: (*steps, step))

    def set_options(self, analysis: Analysis, label: str, **changes: object) -> None:
        self.edit(label, lambda project: with_options(project.work, analysis, **changes), continues=True)

    def set_view(self, analysis: Analysis, **changes: object) -> None:
        """An option that only picks what is shown is neither undone nor worth a question about saving."""
        project = replace(self.project, work=with_options(self.project.work, analysis, **changes))
        if self.on_disk and not self.is_modified:
            self.on_disk = replace(self.on_disk, project=project)
        self.history.amend(project)
        self.changed.emit()

    def use_model(self, formula: str, origin: Origin | None = None) -> None:
        """Without an `origin`, a kept model is what it was when kept, and any other is an edit of the current one."""

        def change(project: Project) -> Work:
            work = terms.adopt(project, formula)
            model = read_formula(formula, project.data)
            if origin:
                return with_searched_rows(_validating(work, origin), model, origin.rows)
            if known := find_kept(work, model, project.data):
                return with_searched_rows(work, model, known.searched_rows)
            return work

        self.analyses["fit"] = None  # a report must show the model that was chosen
        self.edit("Use model", change)

    def keep_model(self, formula: str | None = None, origin: Origin | None = None) -> None:
        def change(project: Project) -> Work:
            model = read_formula(formula, project.data) if formula else terms.model_of(project)
            if origin:
                return keep(_validating(project.work, origin), model, project.data, origin.rows)
            return keep(project.work, model, project.data, searched_rows_of(project.work, model))

        self.edit("Keep model", change)

    def with_verdict(self, notices: Sequence[Notice]) -> Sequence[Notice]:
        """Once the luck of a search has been measured, that replaces the general warning beside its model."""
        if (
            not any(notice.code == OPTIMISTIC.code and notice.remedy for notice in notices)
            or "luck" not in self.analyses
        ):
            return notices
        luck = analysis_named("luck")

        def judged(notice: Notice) -> Notice:
            if notice.code != OPTIMISTIC.code or not notice.remedy or notice.remedy.action == "formula":
                return notice
            search = json.loads(notice.remedy.value) if notice.remedy.action == "luck" else {}
            project = replace(self.project, work=with_options(self.project.work, luck, **search))
            result = self.cache.get(request_for(project, luck).key)
            verdict = result.notices[0] if result else None
            if (
                not verdict
                or not verdict.remedy
                or not (search or verdict.remedy.value == str(terms.model_of(project)))
            ):
                return notice
            return replace(notice, message=verdict.message, remedy=replace(notice.remedy, label="Details"))

        return list(map(judged, notices))

    def resolve(self, remedy: Remedy, analysis: Analysis | None = None, origin: Origin | None = None) -> None:
        match remedy.action:
            case "formula":
                self.use_model(remedy.value, origin)
            case "candidates":
                self.edit(
                    remedy.label, lambda now: terms.set_candidates(now, read_formula(remedy.value, now.data).terms)
                )
            case "remove":
                self.edit(remedy.label, lambda project: terms.remove_variable(project, remedy.value))
            case "step":
                self.add_step(step_from_json(remedy.value))
            case "luck":
                self.set_options(analysis_named("luck"), remedy.label, **json.loads(remedy.value))
                self.wanted.emit("Validate:Luck")
            case "options" if analysis:
                self.set_options(analysis, remedy.label, **json.loads(remedy.value))
            case _:
                self.wanted.emit(remedy.value)

    def select(self, rows: Ints, source: object = None) -> None:
        """Rows count from 0 here."""
        self.selection = rows
        self.selection_changed.emit(source)

    def _refresh_status(self) -> None:
        data, formula, weights = self.project.data, self.project.work.formula, self.project.work.weights
        if self._status_of == (data, formula, weights):
            return
        self._status_of = (data, formula, weights)
        if self._status_job:
            self._status_job.supersede()
        self._set_status(None)
        if formula:
            self._status_job = self.bridge.start(
                "", lambda progress: model_status(data, formula, weights, progress), self._set_status, self._set_status
            )

    def _set_status(self, status: Status | Refusal | Cancelled | None) -> None:
        self.status = None if isinstance(status, Cancelled) else status
        self.status_changed.emit()


def _validating(work: Work, origin: Origin) -> Work:
    """Validate then repeats the search that chose the model."""
    return with_options(work, analysis_named("validate"), **origin.search)
