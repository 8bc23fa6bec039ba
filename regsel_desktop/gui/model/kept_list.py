"""Models that were kept. A tick puts one in the Compare panel."""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QAbstractItemView, QTreeWidgetItem

from regsel_desktop.design.formula import read_formula
from regsel_desktop.design.labels import term_label, variable_label
from regsel_desktop.gui.kit.widgets import FlatList, action, tip, with_context_menu
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal, listed
from regsel_desktop.project.state import KeptModel

MAX_ROWS_SHOWN = 4
MAX_TERMS_NAMED = 30


class KeptList(FlatList):
    def __init__(self, bench: Workbench) -> None:
        super().__init__("Kept models", 2)
        self._bench = bench
        self._kept: tuple[KeptModel, ...] = ()
        self.setHeaderHidden(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.itemDoubleClicked.connect(lambda: self.use())
        self.itemChanged.connect(self._changed)
        entries = [
            action(self, "Use this model", self.use, "Return", "check"),
            action(self, "Rename", self._rename, "F2"),
            action(self, "Remove", self.remove_selected, "Del", "close"),
        ]
        for entry in entries:
            entry.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)  # not while a name is being typed
        with_context_menu(self, lambda menu: menu.addActions(entries if self._kept else []))
        bench.changed.connect(self._refresh)
        self._refresh()

    def use(self) -> None:
        if self.currentIndex().isValid():
            self._bench.use_model(self._kept[self.currentIndex().row()].formula)

    def _rename(self) -> None:
        if item := self.currentItem():
            self.editItem(item, 0)

    def remove_selected(self) -> None:
        if self.currentIndex().isValid():
            self._replace(self.currentIndex().row(), "Remove kept model")

    def _changed(self, item: QTreeWidgetItem) -> None:
        place = self.indexOfTopLevelItem(item)
        old = self._kept[place]
        name = item.text(0).strip() or old.name
        new = old.but(name=name, compared=item.checkState(0) == Qt.CheckState.Checked)
        QTimer.singleShot(0, self, partial(self._replace, place, "Change kept model", new))

    def _replace(self, place: int, what: str, *models: KeptModel) -> None:
        kept = (*self._kept[:place], *models, *self._kept[place + 1 :])
        self._bench.edit(what, lambda project: project.settings.but(kept=kept))

    def _describe(self, kept: KeptModel) -> str:
        try:
            model = read_formula(kept.formula, self._bench.project.data)
        except Refusal:
            return "It needs columns that the data no longer has"
        terms = listed(map(term_label, model.terms), MAX_TERMS_NAMED)
        return f"{variable_label(model.response)} from {terms or 'no terms'}"

    def _refresh(self) -> None:
        if self._kept == self._bench.project.settings.kept:
            return
        self._kept = self._bench.project.settings.kept
        current = self.currentIndex().row()
        self.blockSignals(True)
        self.clear()
        for kept in self._kept:
            description = self._describe(kept)
            item = QTreeWidgetItem(self, [kept.name, description[:200]])
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            item.setCheckState(0, Qt.CheckState.Checked if kept.compared else Qt.CheckState.Unchecked)
            for place in (0, 1):
                item.setToolTip(place, tip(f"{description[:1000]}\nTick to compare; double-click to use."))
        self.setColumnWidth(0, min(self.sizeHintForColumn(0) + 10, 170))
        self.setFixedHeight(min(len(self._kept), MAX_ROWS_SHOWN) * self.sizeHintForRow(0) + 6)
        self.setCurrentIndex(self.model().index(current, 0))
        self.blockSignals(False)
