"""The dialog in which the user names a cluster."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QFormLayout, QLineEdit, QWidget

from regsel_desktop.engine import cluster
from regsel_desktop.gui.bridge import Bridge
from regsel_desktop.gui.kit.widgets import STRETCH, button, column, label, named, row
from regsel_desktop.gui.panels.cluster import save_cluster, saved_cluster
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Cancelled, Progress, Scheduler
from regsel_desktop.runtime.jobs import Job

TITLES = ("Scheduler address", "CA certificate", "Your certificate", "Your key")
WHEN = (
    "Searches and resampling go to this Dask cluster when you press Run. "
    "Whatever starts by itself stays on this computer. Leave the address empty to use no cluster."
)
WHAT = (
    "What is sent: for resampling, every row of the variables in use and the names of factors and kept models; "
    "for a search, a matrix that sums up those rows. Only tls:// encrypts it."
)
TRUST = "Results come back pickled, so the cluster can run any code on this computer. Use only one that you trust."


class ClusterDialog(QDialog):
    def __init__(self, parent: QWidget, bridge: Bridge) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Cluster")
        self.setMinimumWidth(560)
        self._bridge = bridge
        self._job: Job[str] | None = None
        self.lines = [named(QLineEdit(text), title) for title, text in zip(TITLES, saved_cluster(), strict=True)]
        self.lines[0].setPlaceholderText("tcp://host:8786 or tls://host:8786")
        form = QFormLayout()
        form.addRow(TITLES[0], self.lines[0])
        for title, line in zip(TITLES[1:], self.lines[1:], strict=True):
            line.setPlaceholderText("for tls:// only")
            form.addRow(title, row(line, button("Choose…", partial(self._choose, title, line))))
        for line in self.lines:
            line.textChanged.connect(self._forget_test)
        self.status = named(label(wrap=True), "Connection status")
        self.test = button("Test connection", self._test, help_text="Check the scheduler and workers. Sends no data.")
        self.save = button("Save", self.accept, "primary")
        self.save.setDefault(True)
        self.setLayout(
            column(
                label(WHEN, wrap=True),
                form,
                label(WHAT, "muted", wrap=True),
                label(TRUST, wrap=True),
                self.status,
                STRETCH,
                row(self.test, STRETCH, button("Cancel", self.reject), self.save),
                margin=14,
                spacing=10,
            )
        )
        self.finished.connect(self._forget_test)

    def accept(self) -> None:
        typed = self._typed()
        try:
            scheduler = cluster.scheduler_at(*typed) if typed.address else typed
        except Refusal as refusal:
            self._show(refusal)
            return
        save_cluster(scheduler)
        super().accept()

    def _typed(self) -> Scheduler:
        return Scheduler(*(line.text().strip() for line in self.lines))

    def _choose(self, title: str, line: QLineEdit) -> None:
        if name := QFileDialog.getOpenFileName(self, title, line.text())[0]:
            line.setText(name)

    def _test(self) -> None:
        typed = self._typed()

        def describe(progress: Progress) -> str:
            return cluster.describe(cluster.scheduler_at(*typed), progress)

        self._show("Connecting…")
        self._job = self._bridge.start("", describe, self._show, self._show, "long", replacing=self._job)

    def _forget_test(self) -> None:
        if self._job:
            self._job.supersede()
        self._show("")

    def _show(self, outcome: str | Refusal | Cancelled) -> None:
        self.status.setText(str(outcome))
        self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))
