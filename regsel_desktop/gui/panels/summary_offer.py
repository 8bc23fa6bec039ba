"""The button that predicts the rows which the user has at hand, and the search for those rows."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from regsel_desktop.analyses.prediction.new_rows import USUAL_PERIODS
from regsel_desktop.analyses.shared.new_rows import WhichRows, has_blank_response
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.timeline import timeline_of
from regsel_desktop.design.formula import Formula, read_formula
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal, counted
from regsel_desktop.progress import Cancelled, Progress
from regsel_desktop.project.new_rows import import_sheet, sheet_to_predict
from regsel_desktop.project.response_kinds import kind_of
from regsel_desktop.project.state import Project
from regsel_desktop.project.table import ImportedTable
from regsel_desktop.runtime.jobs import Job

MAX_NAME = 24


@dataclass(frozen=True)
class Offer:
    text: str
    rows: ImportedTable | None = None  # None for the data's own rows that lack a response
    periods: int | None = None  # to forecast, where there are no such rows
    which: WhichRows = "automatic"


def offer_for(project: Project, progress: Progress) -> Offer | None:
    """Rows that are loaded already, or else another sheet of the workbook, or else those with a blank response.

    Failing those, the next periods, or for a yes/no response the rows that have not had the event.
    """
    if project.settings.formula is None:
        return None
    rows = project.new_rows
    if rows is None and (sheet := sheet_to_predict(project, progress)):
        rows = import_sheet(project, sheet, progress)
    if rows is not None:
        return Offer(
            f"Predict the {counted(rows.data.row_count, 'row')} of {_short(rows.options.sheet or rows.name)}", rows
        )
    data = project.data
    formula = read_formula(project.settings.formula, data)
    response = formula.response
    blank = int(np.count_nonzero(has_blank_response(data, response) & data.available))
    if not blank:
        return _next_periods(formula, data) or _ranking(project)
    return Offer(f"Predict the {counted(blank, 'row')} with no {_short(' or '.join(dict.fromkeys(response.names())))}")


def _next_periods(formula: Formula, data: Dataset) -> Offer | None:
    """For a regular series whose model needs nothing but its dates and its own past."""
    timeline = timeline_of(data)
    if timeline is None or timeline.spacing is None or len(timeline.repeats):
        return None
    known = {timeline.name, *formula.response.names()}
    if any(name in data.columns and name not in known for node in formula.variables for name in node.names()):
        return None
    return Offer(f"Forecast the next {counted(USUAL_PERIODS, timeline.period_name)}", periods=USUAL_PERIODS)


def _ranking(project: Project) -> Offer | None:
    kind = kind_of(project)
    if kind is None or not kind.is_yes_no:
        return None
    if kind.other is None:  # events out of trials
        return Offer("List the rows by their chance", which="all")
    return Offer(f'List the "{_short(kind.other)}" rows by their chance', which="at-risk")


def _short(name: str) -> str:
    return name if len(name) <= MAX_NAME else f"{name[: MAX_NAME - 1]}…"


class OfferFinder(QObject):
    """Keeps `offer` in step with the project. The workbook is read in the background."""

    changed = Signal()

    def __init__(self, bench: Workbench, parent: QObject) -> None:
        super().__init__(parent)
        self._bench = bench
        self.offer: Offer | None = None
        self._sought_for: Project | None = None
        self._job: Job[Offer | None] | None = None

    @property
    def is_looking(self) -> bool:
        return self._job is not None

    def follow(self) -> None:
        project = self._bench.project
        if self._sought_for is None or not _offers_the_same(project, self._sought_for):
            self._sought_for = project
            self._job = self._bench.bridge.start(
                "", partial(offer_for, project), self._found, self._failed, replacing=self._job
            )

    def _found(self, offer: Offer | None) -> None:
        self._job = None
        self.offer = offer
        self.changed.emit()

    def _failed(self, failure: Refusal | Cancelled) -> None:
        self._found(None)


def _offers_the_same(first: Project, second: Project) -> bool:
    has_same_rows = first.data is second.data and first.new_rows is second.new_rows
    return has_same_rows and first.settings.formula == second.settings.formula
