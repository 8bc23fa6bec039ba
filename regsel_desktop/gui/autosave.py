"""A copy of unsaved work, which outlives a crash."""

import time
import uuid
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer

from regsel_desktop.files import PROJECT_SUFFIX, state_folder
from regsel_desktop.gui.bridge import Bridge
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.project.storage import Saved, save_project
from regsel_desktop.runtime.jobs import Job

INTERVAL_MILLISECONDS = 15_000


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
        self.path.unlink(missing_ok=True)
        self._lock.unlock()


class Autosave(QObject):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__(bridge)
        self._bridge = bridge
        self._workbench: Workbench | None = None
        self._copy: Copy | None = None
        self._copied: Saved | None = None
        self._job: Job[None] | None = None
        self._timer = QTimer(self, interval=INTERVAL_MILLISECONDS)
        self._timer.timeout.connect(self.write)

    def watch(self, workbench: Workbench | None) -> None:
        self._forget()
        self._workbench = workbench
        if workbench:
            self._timer.start()
        else:
            self._timer.stop()

    def claim_orphan(self) -> Copy | None:
        paths = sorted(state_folder("recovery").glob(f"*{PROJECT_SUFFIX}"), key=lambda path: -path.stat().st_mtime)
        return next((copy for copy in map(Copy, paths) if copy.is_ours), None)

    def take_over(self, copy: Copy) -> None:
        """Recovered work keeps its copy until it is saved or given up."""
        self._forget()
        self._copy = copy

    def write(self) -> None:
        bench = self._workbench
        if not bench or (self._job and not self._job.future.done()):
            return
        if not bench.is_modified:
            self._forget()
        elif bench.differs_from(self._copied):
            self._copy = self._copy or Copy(state_folder("recovery") / f"{uuid.uuid4().hex}{PROJECT_SUFFIX}")
            self._copied = bench.snapshot()
            self._job = self._bridge.start(
                "", partial(save_project, self._copy.path, self._copied), lambda _: None, lane="save"
            )

    def _forget(self) -> None:
        if self._job:
            self._job.supersede()
            self._job.future.exception()  # wait, or a write under way would bring the copy back
        if self._copy:
            self._copy.delete()
        self._copy = self._copied = self._job = None
