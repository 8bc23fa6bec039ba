"""The terms: which are in the model, which a search may use, and which it must."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QColor, QDropEvent
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QMenu, QTreeWidgetItem

from regsel_desktop.design.formula import Term
from regsel_desktop.gui.kit import theme
from regsel_desktop.gui.kit.widgets import FlatList, action, tip, with_context_menu
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal
from regsel_desktop.project import terms

COLUMNS = {
    "Term": "Drag to reorder. Sequential ANOVA follows this order; interactions stay after main effects.",
    "In": "In the current model (Space). Click here to tick or clear all.",
    "Cand.": "A candidate for searches (Alt+C). Click here to tick all.",
    "Lock": "Locked into every model that a search tries (Alt+L).",
}
SETTERS = {
    1: ("Change the model", terms.set_inside),
    2: ("Change the candidates", terms.set_candidate),
    3: ("Change locks", terms.set_locked),
}
CHECKED = Qt.CheckState.Checked
UNCHECKED = Qt.CheckState.Unchecked


class TermList(FlatList):
    def __init__(self, bench: Workbench) -> None:
        super().__init__("Terms", len(COLUMNS))
        self._bench = bench
        self.terms: list[Term] = []
        self.setHeaderLabels(list(COLUMNS))
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setDragDropMode(QAbstractItemView.DragDropMode.InternalMove)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        header = self.header()
        header.setStretchLastSection(False)
        header.setSectionsMovable(False)
        header.setSectionsClickable(True)
        header.setMinimumSectionSize(26)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.sectionClicked.connect(lambda place: self.toggle(place, self.terms))
        for place, (title, text) in enumerate(COLUMNS.items()):
            self.headerItem().setToolTip(place, tip(text))
            header.resizeSection(place, self.fontMetrics().horizontalAdvance(title) + 9)
        self.itemChanged.connect(self._ticked)
        self._commands = [
            action(self, "In the model", partial(self.toggle, 1), "Space"),
            action(self, "Candidate", partial(self.toggle, 2), "Alt+C"),
            action(self, "Locked", partial(self.toggle, 3), "Alt+L"),
            action(self, "Move up", partial(self._shift, -1), "Alt+Up", "arrow-up"),
            action(self, "Move down", partial(self._shift, 1), "Alt+Down", "arrow-down"),
            action(self, "Remove", self.remove_selected, "Del", "close"),
        ]
        with_context_menu(self, self._fill_context)
        bench.changed.connect(self._refresh)
        self._refresh()

    @property
    def selected(self) -> list[Term]:
        return [term for term, item in zip(self.terms, self.entries(), strict=True) if item.isSelected()]

    def _fill_context(self, menu: QMenu) -> None:
        if self.selected:
            menu.addActions(self._commands)

    def toggle(self, place: int, chosen: Sequence[Term] | None = None) -> None:
        chosen = self.selected if chosen is None else chosen
        if chosen and place in SETTERS:
            states = (
                item.checkState(place) for term, item in zip(self.terms, self.entries(), strict=True) if term in chosen
            )
            self._set(place, chosen, UNCHECKED in states)

    def _ticked(self, item: QTreeWidgetItem, place: int) -> None:
        term = self.terms[self.indexOfTopLevelItem(item)]
        ticked = item.checkState(place) == CHECKED
        QTimer.singleShot(0, self, partial(self._set, place, [term], ticked))  # the edit may delete the item

    def _set(self, place: int, chosen: Sequence[Term], value: bool) -> None:
        what, setter = SETTERS[place]
        self._bench.edit(what, lambda project: setter(project, chosen, value))

    def remove_selected(self) -> None:
        if chosen := self.selected:
            self._bench.edit("Remove terms", lambda project: terms.remove_terms(project, chosen))

    def _shift(self, by: int) -> None:
        if chosen := self.selected:
            self.move_terms(
                chosen, max(self.terms.index(chosen[0]) - 1, 0) if by < 0 else self.terms.index(chosen[-1]) + 2
            )

    def move_terms(self, chosen: Sequence[Term], before: int) -> None:
        above, below = (
            [term for term in part if term not in chosen] for part in (self.terms[:before], self.terms[before:])
        )
        self._bench.edit("Reorder terms", lambda project: terms.reorder(project, [*above, *chosen, *below]))

    def dropEvent(self, event: QDropEvent) -> None:
        """The rows are not moved here: they follow from the edit, like everything else."""
        at = event.position().toPoint()
        index = self.indexAt(at)
        before = index.row() + (at.y() > self.visualRect(index).center().y()) if index.isValid() else len(self.terms)
        event.setDropAction(Qt.DropAction.IgnoreAction)
        event.accept()
        self.setState(QAbstractItemView.State.NoState)
        QTimer.singleShot(0, self, partial(self.move_terms, self.selected, before))

    def _refresh(self) -> None:
        project = self._bench.project
        chosen = set(self.selected)
        try:
            listed = terms.listed_terms(project)
            marks = [
                set(terms.model_of(project).terms),
                set(terms.candidates_of(project).terms),
                set(terms.terms_of(project.settings.locked)),
            ]
        except Refusal:
            listed = []
            marks = []
        self.blockSignals(True)
        if list(map(str, listed)) != list(map(str, self.terms)):
            scrolled = self.verticalScrollBar().value()
            self.clear()
            self.terms = listed
            for term in listed:
                item = QTreeWidgetItem(self, [str(term)])
                item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsDropEnabled)
                item.setToolTip(0, tip(str(term)))
                item.setSelected(term in chosen)
            self.doItemsLayout()
            self.verticalScrollBar().setValue(scrolled)
        for term, item in zip(listed, self.entries(), strict=True):
            item.setData(0, Qt.ItemDataRole.ForegroundRole, None if term in marks[0] else QColor(theme.ICON_COLOUR))
            for place, marked in enumerate(marks, 1):
                item.setCheckState(place, CHECKED if term in marked else UNCHECKED)
        self.blockSignals(False)
