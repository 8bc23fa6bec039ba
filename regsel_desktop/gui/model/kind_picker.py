"""The kind of response, with the event of a yes/no response or the exposure of a count."""

from PySide6.QtCore import QObject, Qt

from regsel_desktop.analyses.shared.kinds import event_swap
from regsel_desktop.design.exposure import exposure_of
from regsel_desktop.gui.kit.widgets import STRETCH, Choice, button, label, literal, named, row
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal
from regsel_desktop.models.spec import FamilyChoice
from regsel_desktop.project import terms
from regsel_desktop.project.response_kinds import (
    ResponseKind,
    is_just_swapped,
    kind_of,
    set_exposure,
    set_kind,
)

KINDS: tuple[tuple[str, FamilyChoice], ...] = (
    ("Number", "gaussian"),
    ("Yes/no", "binomial"),
    ("Count", "count"),
    ("Count: Poisson", "poisson"),
    ("Count: negative binomial", "negbin"),
)
ABOUT_KINDS = (
    "A number is fitted by least squares, and yes/no by logistic regression. A count is negative binomial if it "
    "varies more than Poisson's distribution allows, and otherwise Poisson."
)
ABOUT_EXPOSURE = "How long or how much each row was at risk, such as months of service. The model is then of a rate."
MAX_EVENT_WIDTH = 60


class KindPicker(QObject):
    """The sidebar lays out its widgets."""

    def __init__(self, bench: Workbench, parent: QObject) -> None:
        super().__init__(parent)
        self._bench = bench
        self.kind = Choice("Kind of response", self._set_kind, ABOUT_KINDS)
        self.swap = button("", self._swap_event, "link", "swap-horizontal")
        self.kind_row = row(self.kind, self.swap, STRETCH, spacing=2)
        self.exposure = Choice("Exposure", self._set_exposure, ABOUT_EXPOSURE)
        self.exposure_label = label("Exposure", "muted")

    def refresh(self) -> None:
        kind = kind_of(self._bench.project)
        self.kind.setEnabled(kind is not None)
        self.kind.offer(KINDS, kind.family if kind else "gaussian")
        self.kind.grey(kind.unsuited if kind else {})
        self.kind.widest = 90 if kind and kind.is_yes_no else 176
        self.kind.updateGeometry()
        self._show_event(kind)
        self._show_exposure(kind)

    def _show_event(self, kind: ResponseKind | None) -> None:
        self.swap.setVisible(kind is not None and kind.is_yes_no and kind.event is not None)
        if kind and kind.event:
            short = self.swap.fontMetrics().elidedText(kind.event, Qt.TextElideMode.ElideRight, MAX_EVENT_WIDTH)
            self.swap.setText(literal(f"Event: {short}"))
            about = f'The model gives the chance of "{kind.event}". Click for the chance of "{kind.other}".'
            named(self.swap, "Swap the event", about)

    def _show_exposure(self, kind: ResponseKind | None) -> None:
        project = self._bench.project
        for widget in (self.exposure_label, self.exposure):
            widget.setVisible(kind is not None and kind.is_count)
        if kind is None or not kind.is_count:
            return
        try:
            current = exposure_of(terms.model_of(project))
        except Refusal:
            current = None
        own = set(kind.response.names())
        names = [name for name, column in project.data.columns.items() if column.kind == "number" and name not in own]
        self.exposure.offer([("None", None), *((name, name) for name in names)], current)

    def _set_kind(self, family: FamilyChoice) -> None:
        self._bench.edit("Set the kind of response", lambda project: set_kind(project, family))

    def _set_exposure(self, name: str | None) -> None:
        self._bench.edit("Set the exposure", lambda project: set_exposure(project, name))

    def _swap_event(self) -> None:
        project = self._bench.project
        kind = kind_of(project)
        if kind and is_just_swapped(project, kind):
            self._bench.change_steps("Swap the event", lambda steps: steps[:-1])
            return
        try:
            remedy = event_swap(terms.model_of(project), project.data)
        except Refusal as refusal:
            self._bench.bridge.report(refusal)
            return
        if remedy:
            self._bench.resolve(remedy)
