"""Keep the result of one analysis in step with the project."""

from PySide6.QtCore import QObject, Signal

from regsel_desktop.analyses.base import AnyAnalysis, TimeEstimate
from regsel_desktop.gui.panels.cluster import use_cluster
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Cancelled, Progress
from regsel_desktop.project.requests import Request, request_for
from regsel_desktop.results.result import Result
from regsel_desktop.runtime.compiler import run_at_once
from regsel_desktop.runtime.jobs import Job, Lane
from regsel_desktop.runtime.pacing import long_estimate


class Runner(QObject):
    """`result` stays until another replaces it, and `is_current` says whether it answers the present question."""

    changed = Signal()

    def __init__(self, bench: Workbench, analysis: AnyAnalysis, parent: QObject) -> None:
        super().__init__(parent)
        self._bench = bench
        self.analysis = analysis
        self.result: Result | None = None
        self.refusal: Refusal | None = None
        self.estimate: TimeEstimate | None = None  # set while the analysis waits for Run
        self.was_asked = False  # whether Run started the present job
        self._request: Request | None = None
        self._wanted_key: str | None = None  # of the request that stands
        self._shown_key: str | None = None  # of the request that `result` answers
        self._job: Job[Result | TimeEstimate] | None = None
        bench.bridge.ticked.connect(self._take_leaders)

    @property
    def is_current(self) -> bool:
        return self._wanted_key is not None and self._shown_key == self._wanted_key

    @property
    def is_running(self) -> bool:
        return self._job is not None

    def follow(self, visible: bool) -> None:
        """Out of sight nothing new is started, but a job whose question no longer stands is stopped."""
        if not visible and not self._job:
            return
        try:
            request = request_for(self._bench.project, self.analysis)
        except Refusal as refusal:
            self._forget()
            self.refusal = refusal
        else:
            if request.key == self._wanted_key:
                return
            self._forget()
            if visible:
                self._request = request
                self._wanted_key = request.key
                if known := self._bench.cache.get(request.key):
                    self._show(known)
                else:
                    self.run(asked=False)
        self.changed.emit()

    def run(self, asked: bool = True) -> None:
        request = self._request
        compiler = self._bench.compiler
        if request is None:
            return

        def compute(progress: Progress) -> Result | TimeEstimate:
            use_cluster(progress, asked)
            if not asked and (estimate := long_estimate(request, progress)):
                return estimate
            return run_at_once(lambda: request.run(progress), progress, compiler)

        def done(outcome: Result | TimeEstimate) -> None:
            self._job = None
            if isinstance(outcome, TimeEstimate):
                self.estimate = outcome
            else:
                if outcome.finished:
                    self._bench.cache.put(request.key, outcome, costly=asked and self.analysis.estimate is not None)
                self._show(outcome)
            self.changed.emit()

        self.refusal = None
        self.estimate = None
        self.was_asked = asked
        lane: Lane = "long" if self.analysis.compiled or self.analysis.estimate else "quick"
        self._job = self._bench.bridge.start("Working", compute, done, self._failed, lane, replacing=self._job)
        self.changed.emit()

    def cancel(self) -> None:
        if self._job:
            self._job.progress.cancel()

    def _show(self, result: Result) -> None:
        self.result = result
        self._shown_key = self._wanted_key
        self._bench.analyses[self.analysis.name] = None
        self._bench.saved_changed.emit()

    def _forget(self) -> None:
        if self._job:
            self._job.supersede()
        self._job = None
        self._request = None
        self.refusal = None
        self.estimate = None
        self._wanted_key = None

    def _failed(self, failure: Refusal | Cancelled) -> None:
        self._job = None
        if isinstance(failure, Refusal):
            self.refusal = failure
            self._shown_key = None  # a first part that was shown is no answer
            self._bench.analyses.pop(self.analysis.name, None)
        else:
            self.estimate = TimeEstimate("Cancelled.", None)
        self.changed.emit()

    def _take_leaders(self) -> None:
        leaders = self._job.progress.partial if self._job else None
        if isinstance(leaders, Result) and leaders is not self.result:
            self._show(leaders)
            self.changed.emit()
