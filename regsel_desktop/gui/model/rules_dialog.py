"""The rules of a search that have no place in the list of terms."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog, QListWidget, QWidget

from regsel_desktop.design.labels import term_label
from regsel_desktop.gui.kit.widgets import STRETCH, Choice, button, column, label, named, row, styled
from regsel_desktop.gui.model.option_control import OptionControl
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.project import terms
from regsel_desktop.project.state import Settings


class RulesDialog(QDialog):
    """Each change is made at once, and can be undone like any other."""

    def __init__(self, parent: QWidget, bench: Workbench, candidates: list[str]) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Search rules")
        self._bench = bench
        options = [(term_label(term), term.text) for term in terms.terms_of(candidates)]
        self.first = Choice("First term").offer(options, next(iter(candidates), None))
        self.second = Choice("Second term").offer(options, next(iter(candidates[1:]), None))
        self.pairs = styled(named(QListWidget(), "Pairs kept apart"), "boxed")
        self.powers = QCheckBox("A power needs its lower powers, as x² needs x")
        self.powers.clicked.connect(self._set_powers)
        self.cap = OptionControl("max_terms", Settings.model_fields["max_terms"])
        self.cap.chosen.connect(self._set_cap)
        close = button("Close", self.reject)  # not the default, so that Enter in the size cap only sets it
        self.setLayout(
            column(
                label("A factor always moves whole, and an interaction always needs its parts.", "muted"),
                row(self.cap, label("terms, counting those locked in"), STRETCH),
                self.powers,
                label("Pairs that may not appear together", "heading"),
                row(self.first, label("and"), self.second, button("Add pair", self.add_pair), STRETCH),
                self.pairs,
                row(button("Remove pair", self._remove_pair), STRETCH, close),
                margin=14,
                spacing=10,
            )
        )
        bench.changed.connect(self._refresh)
        self._refresh()

    def _set_powers(self, is_ticked: bool) -> None:
        self._bench.edit("Change search rules", lambda project: project.settings.but(powers=is_ticked))

    def _set_cap(self, cap: int | None) -> None:
        self._bench.edit("Change the size cap", lambda project: project.settings.but(max_terms=cap), continues=True)

    def add_pair(self) -> None:
        pair = (self.first.value, self.second.value)
        apart = self._bench.project.settings.apart
        if None not in pair and pair[0] != pair[1] and pair not in apart and pair[::-1] not in apart:
            self._bench.edit("Keep terms apart", lambda project: project.settings.but(apart=(*apart, pair)))

    def _remove_pair(self) -> None:
        apart = tuple(
            pair for place, pair in enumerate(self._bench.project.settings.apart) if place != self.pairs.currentRow()
        )
        self._bench.edit("Allow terms together", lambda project: project.settings.but(apart=apart))

    def _refresh(self) -> None:
        settings = self._bench.project.settings
        self.cap.show_value(settings.max_terms, self._bench.project)
        self.powers.setChecked(settings.powers)
        self.pairs.clear()
        self.pairs.addItems([" and ".join(map(term_label, terms.terms_of(pair))) for pair in settings.apart])
