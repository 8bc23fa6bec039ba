"""What excluding some rows would do to the coefficients, shown before it is done."""

from dataclasses import replace

from PySide6.QtWidgets import QWidget

from regsel_desktop.analyses.diagnostics import exclusion
from regsel_desktop.gui.kit.widgets import clear, column, frame, label
from regsel_desktop.gui.results.table_block import TableBlock
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Cancelled, Progress
from regsel_desktop.project.requests import request_for
from regsel_desktop.results.result import Result
from regsel_desktop.runtime.jobs import Job


class ExclusionPreview(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self._inside = column()
        self._job: Job[Result] | None = None
        self.setLayout(self._inside)

    def try_without(self, rows: list[int]) -> None:
        self.stop()
        clear(self._inside)
        if not rows or self._bench.project.settings.formula is None:
            return
        project = self._bench.project

        def work(progress: Progress) -> Result:
            request = request_for(project, exclusion.ANALYSIS)
            options = request.options.model_copy(update={"without": tuple(rows)})
            return replace(request, options=options).run(progress)

        self._job = self._bench.bridge.start("", work, self._show, self._refuse)

    def stop(self) -> None:
        if self._job:
            self._job.supersede()

    def _show(self, result: Result) -> None:
        table = result.tables["exclusion"]
        block = TableBlock(table)
        block.show_table(table, table.rows)
        self._inside.addWidget(frame(column(block, margin=6), "card"))

    def _refuse(self, failure: Refusal | Cancelled) -> None:
        self._inside.addWidget(label(f"Without these rows: {failure}", "muted", wrap=True))
