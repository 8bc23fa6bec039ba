"""The terms: which are in the model, which a search may use, and which it must."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QColor, QDropEvent
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QMenu, QTreeWidgetItem

from regsel_desktop.design.formula import Term
from regsel_desktop.design.labels import TIMES, distinct_labels, full_variable_label, term_label
from regsel_desktop.gui.kit import theme
from regsel_desktop.gui.kit.widgets import FlatList, action, tip, with_context_menu
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal
from regsel_desktop.project import terms
from regsel_desktop.project.state import Project, Settings


class TermColumn(IntEnum):
    NAME = 0
    IN_MODEL = 1
    CANDIDATE = 2
    LOCKED = 3


class Heading(NamedTuple):
    title: str
    help_text: str


class Tick(NamedTuple):
    """What a tick in one column does."""

    undo_label: str
    apply: Callable[[Project, Sequence[Term], bool], Settings]


HEADINGS = {
    TermColumn.NAME: Heading(
        "Term", "Drag to reorder. Sequential ANOVA follows this order; interactions stay after main effects."
    ),
    TermColumn.IN_MODEL: Heading("In", "In the current model (Space). Click here to tick or clear all."),
    TermColumn.CANDIDATE: Heading("Candidate", "A candidate for searches (Alt+C). Click here to tick all."),
    TermColumn.LOCKED: Heading("Lock", "Locked into every model that a search tries (Alt+L)."),
}
TICKS: dict[int, Tick] = {
    TermColumn.IN_MODEL: Tick("Change the model", terms.set_inside),
    TermColumn.CANDIDATE: Tick("Change the candidates", terms.set_candidate),
    TermColumn.LOCKED: Tick("Change locks", terms.set_locked),
}
CHECKED = Qt.CheckState.Checked
UNCHECKED = Qt.CheckState.Unchecked


class TermList(FlatList):
    def __init__(self, bench: Workbench) -> None:
        super().__init__("Terms", len(TermColumn))
        self._bench = bench
        self.terms: list[Term] = []
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setDragDropMode(QAbstractItemView.DragDropMode.InternalMove)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self._set_up_header()
        self.itemChanged.connect(self._ticked)
        self._commands = [
            action(self, "In the model", partial(self.toggle, TermColumn.IN_MODEL), "Space"),
            action(self, "Candidate", partial(self.toggle, TermColumn.CANDIDATE), "Alt+C"),
            action(self, "Locked", partial(self.toggle, TermColumn.LOCKED), "Alt+L"),
            action(self, "Move up", partial(self._shift, -1), "Alt+Up", "arrow-up"),
            action(self, "Move down", partial(self._shift, 1), "Alt+Down", "arrow-down"),
            action(self, "Remove", self.remove_selected, "Del", "close"),
        ]
        with_context_menu(self, self._fill_context)
        bench.changed.connect(self._refresh)
        self._refresh()

    def _set_up_header(self) -> None:
        self.setHeaderLabels([heading.title for heading in HEADINGS.values()])
        header = self.header()
        header.setStretchLastSection(False)
        header.setSectionsMovable(False)
        header.setSectionsClickable(True)
        header.setMinimumSectionSize(26)
        header.setSectionResizeMode(TermColumn.NAME, QHeaderView.ResizeMode.Stretch)
        header.sectionClicked.connect(lambda place: self.toggle(place, self.terms))
        for place, heading in HEADINGS.items():
            self.headerItem().setToolTip(place, tip(heading.help_text))
            header.resizeSection(place, self.fontMetrics().horizontalAdvance(heading.title) + 9)

    @property
    def selected(self) -> list[Term]:
        return [term for term, item in zip(self.terms, self.entries(), strict=True) if item.isSelected()]

    def _fill_context(self, menu: QMenu) -> None:
        if self.selected:
            menu.addActions(self._commands)

    def toggle(self, place: int, chosen: Sequence[Term] | None = None) -> None:
        """Tick these terms, or else those selected, in one column. If all are ticked already, clear them."""
        chosen = self.selected if chosen is None else chosen
        if chosen and place in TICKS:
            states = (
                item.checkState(place) for term, item in zip(self.terms, self.entries(), strict=True) if term in chosen
            )
            self._set(place, chosen, UNCHECKED in states)

    def _ticked(self, item: QTreeWidgetItem, place: int) -> None:
        term = self.terms[self.indexOfTopLevelItem(item)]
        ticked = item.checkState(place) == CHECKED
        QTimer.singleShot(0, self, partial(self._set, place, [term], ticked))  # the edit may delete the item

    def _set(self, place: int, chosen: Sequence[Term], value: bool) -> None:
        tick = TICKS[place]
        self._bench.edit(tick.undo_label, lambda project: tick.apply(project, chosen, value))

    def remove_selected(self) -> None:
        if chosen := self.selected:
            self._bench.edit("Remove terms", lambda project: terms.remove_terms(project, chosen))

    def _shift(self, by: int) -> None:
        chosen = self.selected
        if not chosen:
            return
        if by < 0:
            self.move_terms(chosen, before=max(self.terms.index(chosen[0]) - 1, 0))
        else:
            self.move_terms(chosen, before=self.terms.index(chosen[-1]) + 2)

    def move_terms(self, chosen: Sequence[Term], before: int) -> None:
        above = [term for term in self.terms[:before] if term not in chosen]
        below = [term for term in self.terms[before:] if term not in chosen]
        self._bench.edit("Reorder terms", lambda project: terms.reorder(project, [*above, *chosen, *below]))

    def dropEvent(self, event: QDropEvent) -> None:
        """The rows are not moved here: they follow from the edit, like everything else."""
        at = event.position().toPoint()
        index = self.indexAt(at)
        if not index.isValid():
            before = len(self.terms)
        elif at.y() > self.visualRect(index).center().y():
            before = index.row() + 1
        else:
            before = index.row()
        event.setDropAction(Qt.DropAction.IgnoreAction)
        event.accept()
        self.setState(QAbstractItemView.State.NoState)
        QTimer.singleShot(0, self, partial(self.move_terms, self.selected, before))

    def _refresh(self) -> None:
        project = self._bench.project
        try:
            listed = terms.listed_terms(project)
            ticked = {
                TermColumn.IN_MODEL: set(terms.model_of(project).terms),
                TermColumn.CANDIDATE: set(terms.candidates_of(project).terms),
                TermColumn.LOCKED: set(terms.terms_of(project.settings.locked)),
            }
        except Refusal:
            listed = []
            ticked = {}
        with QSignalBlocker(self):
            if list(map(str, listed)) != list(map(str, self.terms)):
                self._refill(listed)
            for term, item in zip(listed, self.entries(), strict=True):
                colour = None if term in ticked[TermColumn.IN_MODEL] else QColor(theme.ICON_COLOUR)
                item.setData(TermColumn.NAME, Qt.ItemDataRole.ForegroundRole, colour)
                for place, ticked_terms in ticked.items():
                    item.setCheckState(place, CHECKED if term in ticked_terms else UNCHECKED)

    def _refill(self, listed: list[Term]) -> None:
        """The selection and the scrolling stay as they were."""
        chosen = set(self.selected)
        scrolled = self.verticalScrollBar().value()
        self.clear()
        self.terms = listed
        # A column, and the same column as categories, must not read alike.
        by_text = {str(term): term for term in listed}
        labels = distinct_labels(by_text, lambda text: term_label(by_text[text]), lambda text: _in_full(by_text[text]))
        for term in listed:
            item = QTreeWidgetItem(self, [labels[str(term)]])
            item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsDropEnabled)
            item.setToolTip(TermColumn.NAME, tip(labels[str(term)]))
            item.setSelected(term in chosen)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scrolled)


def _in_full(term: Term) -> str:
    return TIMES.join(map(full_variable_label, term.variables))
