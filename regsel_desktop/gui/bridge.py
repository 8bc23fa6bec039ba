"""The one place where the results of background jobs reach the window's thread."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from regsel_desktop.gui.kit.turns import in_own_turn
from regsel_desktop.gui.kit.widgets import OneLine, button, named, row
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Cancelled, Progress
from regsel_desktop.runtime.jobs import Job, Jobs, Lane

Value = TypeVar("Value")
POLL_MILLISECONDS = 5
QUIET_SECONDS = 0.2


class Bridge(QObject):
    ticked = Signal()  # while any job runs
    refused = Signal(object)  # a refusal that its job's owner does not show itself

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.jobs = Jobs()
        self._timer = QTimer(self, interval=POLL_MILLISECONDS)
        self._timer.timeout.connect(self._poll)

    def start(
        self,
        label: str,
        function: Callable[[Progress], Value],
        on_done: Callable[[Value], object],
        on_fail: Callable[[Refusal | Cancelled], object] | None = None,
        lane: Lane = "quick",
        replacing: Job[Any] | None = None,
    ) -> Job[Value]:
        if replacing:
            replacing.supersede()
        self.jobs.pulse.beat()
        self._timer.start()
        return self.jobs.start(label, function, on_done, on_fail or self.report, lane)

    def report(self, failure: Refusal | Cancelled) -> None:
        if isinstance(failure, Refusal):
            self.refused.emit(failure)

    def cancel(self) -> None:
        for job in self.jobs.running:
            if job.label:
                job.progress.cancel()

    def close(self) -> None:
        self._timer.stop()
        self.jobs.close()

    def _poll(self) -> None:
        self.jobs.pulse.beat()
        if self.jobs.can_deliver:
            in_own_turn(self, self.jobs.deliver)
        self.ticked.emit()
        if not self.jobs.running:
            self._timer.stop()


class Activity(QWidget):
    """The progress of the oldest job that has a label, and Cancel."""

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._shown_at = 0.0
        self._text = OneLine(role="muted")
        self._bar = named(QProgressBar(textVisible=False), "Progress")
        self._bar.setFixedWidth(160)
        self.cancel = button("Cancel", bridge.cancel, "link", help_text="Stop (Esc). A search keeps its best so far.")
        self.setLayout(row(self._text, self._bar, self.cancel, spacing=10))
        self.hide()
        bridge.ticked.connect(self._refresh)

    def _refresh(self) -> None:
        now = time.monotonic()
        job = next((job for job in self._bridge.jobs.running if job.label and now - job.started > QUIET_SECONDS), None)
        self.setVisible(job is not None)
        if job and now - self._shown_at > 0.1:
            self._shown_at = now
            fraction = job.progress.fraction
            self._text.setText(f"{job.progress.text or job.label} · {now - job.started:.0f} s")
            self._bar.setMaximum(0 if fraction is None else 1000)
            self._bar.setValue(int(1000 * (fraction or 0)))
