"""A copy of unsaved work, which outlives a crash."""

import time
import uuid
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer

from regsel_desktop.files import PROJECT_SUFFIX, remove_abandoned_drafts, state_folder
from regsel_desktop.gui.bridge import Bridge
from regsel_desktop.gui.model.formula_bar import FormulaBar
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Cancelled
from regsel_desktop.project.storage import Saved, save_project
from regsel_desktop.runtime.jobs import Job

INTERVAL_MILLISECONDS = 15_000
TYPING_MILLISECONDS = 500


class Copy:
    """Its lock tells the copy of a window that is still open from one that a crash left behind."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = QLockFile(f"{path}.lock")
        self._lock.setStaleLockTime(0)
        self.is_ours = self._lock.tryLock(0)

    @property
    def time(self) -> str:
        return time.strftime("%H:%M on %Y-%m-%d", time.localtime(self.path.stat().st_mtime))

    def delete(self) -> None:
        with suppress(OSError):
            self.path.unlink()
        self._lock.unlock()


class Autosave(QObject):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__(bridge)
        self._bridge = bridge
        self._workbench: Workbench | None = None
        self._formula: FormulaBar | None = None
        self._is_failing = False
        self._copy: Copy | None = None
        self._copied: Saved | None = None
        self._job: Job[str] | None = None
        self._timer = QTimer(self, interval=INTERVAL_MILLISECONDS)
        self._timer.timeout.connect(self._write_between_keys)

    def watch(self, workbench: Workbench | None, formula: FormulaBar | None) -> None:
        self._forget()
        self._formula = formula
        self._workbench = workbench
        if workbench:
            self._timer.start()
        else:
            self._timer.stop()

    def claim_orphan(self) -> Copy | None:
        remove_abandoned_drafts(state_folder("recovery"))
        paths = sorted(state_folder("recovery").glob(f"*{PROJECT_SUFFIX}"), key=lambda path: -path.stat().st_mtime)
        return next((copy for copy in map(Copy, paths) if copy.is_ours), None)

    def take_over(self, copy: Copy) -> None:
        """Recovered work keeps its copy until it is saved or given up."""
        self._forget()
        self._copy = copy

    def _write_between_keys(self) -> None:
        """Writing takes the formula as it is typed, which must not happen in the middle of a word."""
        if self._formula and self._formula.is_pending:
            QTimer.singleShot(TYPING_MILLISECONDS, self, self._write_between_keys)
        else:
            self.write()

    def write(self) -> None:
        if not self._workbench or not self._formula or (self._job and not self._job.future.done()):
            return
        if not self._formula.differs_from(self._workbench.on_disk):
            self._forget()
            return
        if not self._formula.differs_from(self._copied):
            return
        try:
            folder = state_folder("recovery")
        except OSError as error:
            self._failed(Refusal(f"Their folder cannot be made: {error.strerror}."))
            return
        if self._copy is None or not self._copy.is_ours:  # a full disk has no room for the lock either
            self._copy = Copy(self._copy.path if self._copy else folder / f"{uuid.uuid4().hex}{PROJECT_SUFFIX}")
        saved = self._formula.snapshot()
        write = partial(save_project, self._copy.path, saved)
        self._job = self._bridge.start("", write, lambda _: self._written(saved), self._failed, "save")

    def _written(self, saved: Saved) -> None:
        self._copied = saved
        self._is_failing = False

    def _failed(self, failure: Refusal | Cancelled) -> None:
        """The next round tries again. The user hears of it once, and not at every round."""
        if isinstance(failure, Refusal) and not self._is_failing:
            self._is_failing = True
            message = f"Recovery copies of your work are failing, so save it yourself. RegSel keeps trying. {failure}"
            self._bridge.report(Refusal(message))

    def _forget(self) -> None:
        if self._job:
            self._job.supersede()
            self._job.future.exception()  # wait, or a write under way would bring the copy back
        if self._copy:
            self._copy.delete()
        self._copy = None
        self._copied = None
        self._job = None
