"""The columns of the data, and the buttons that make terms of those selected."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QLineEdit, QMenu, QTreeWidgetItem, QWidget

from regsel_desktop.data.dataset import Column, Dataset
from regsel_desktop.data.expressions.nodes import Name, quoted
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.design.formula import Term
from regsel_desktop.design.leaks import predictor_columns
from regsel_desktop.gui.data.column_menu import KIND_ICONS, fill_column_menu
from regsel_desktop.gui.kit import theme
from regsel_desktop.gui.kit.widgets import (
    FlatList,
    action,
    button,
    column,
    label,
    named,
    row,
    tip,
    with_context_menu,
    with_menu,
)
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal, counted, listed
from regsel_desktop.project import terms
from regsel_desktop.project.state import Project, Settings

TRANSFORMS = {
    "Logarithm": "log({})",
    "Square root": "sqrt({})",
    "Reciprocal": "I(1/{})",
    "Standardised": "scale({})",
    "Cubic polynomial": "poly({}, 3)",
    "As a factor": "factor({})",
}


def describe(values: Column) -> str:
    """How many levels and missing values a column has, where it has any."""
    facts = []
    if values.kind == "category":
        facts.append(counted(len(values.levels), "level"))
    if values.missing_count:
        facts.append(f"{values.missing_count:,} NA")
    return ", ".join(facts)


class Variables(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self._data: Dataset | None = None
        self.search = named(QLineEdit(placeholderText="Find", clearButtonEnabled=True), "Find a variable")
        self.search.textChanged.connect(self._filter)
        self.list = FlatList("Variables", 2)
        self.list.setHeaderHidden(True)
        self.list.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.list.header().setStretchLastSection(False)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.list.itemDoubleClicked.connect(lambda: self.add())
        self.list.itemSelectionChanged.connect(self._enable)
        action(self.list, "Add", self.add, "Return")
        with_context_menu(self.list, self._fill_context)
        self.buttons = {
            "add": button("Add", self.add, help_text="Add the selected variables to the model"),
            "cross": button("×", self.cross, help_text="Add the interaction of the selected variables, with its parts"),
            "square": button("x²", partial(self.transform, "{}", "I({}^2)"), help_text="Add each with its square"),
            "more": with_menu(
                button("More", None, help_text="Transforms, two-way terms, all variables"), self.fill_menu
            ),
        }
        self.buttons["cross"].setAccessibleName("Interaction")
        self.buttons["square"].setAccessibleName("Square")
        self.setLayout(
            column(
                row(label("Variables", "heading"), self.search, spacing=12),
                self.list,
                row(*self.buttons.values(), None, spacing=4),
                spacing=4,
            )
        )
        bench.changed.connect(self._refresh)
        self._refresh()

    @property
    def selected(self) -> list[str]:
        return [item.text(0) for item in self.list.entries() if item.isSelected() and not item.isHidden()]

    def add(self) -> None:
        if self._bench.project.settings.formula is None and self.selected:
            self._bench.edit("Set the response", lambda project: terms.set_response(project, Name(self.selected[0])))
        else:
            self.transform("{}")

    def add_all(self) -> None:
        project = self._bench.project

        def make() -> list[Term]:
            return [Term((Name(name),)) for name in predictor_columns(project.data, terms.model_of(project).response)]

        self._add("Add all variables", make)

    def cross(self, most: int | None = None) -> None:
        self._add("Add interactions", lambda: terms.crossed(list(map(Name, self.selected)), most or len(self.selected)))

    def transform(self, *patterns: str) -> None:
        def make() -> list[Term]:
            columns = self._bench.project.data.columns
            if patterns != ("{}",) and (text := [name for name in self.selected if columns[name].kind == "category"]):
                raise Refusal(f"Only numbers can be transformed, not the categories of {listed(text)}.")
            return [
                Term((parse_expression(pattern.format(quoted(name))),))
                for name in self.selected
                for pattern in patterns
            ]

        self._add("Add terms", make)

    def _add(self, what: str, make: Callable[[], list[Term]]) -> None:
        def change(project: Project) -> Settings:
            return terms.add_terms(project, make())

        self._bench.edit(what, change)

    def fill_menu(self, menu: QMenu) -> None:
        count = len(self.selected)
        has_model = self._bench.project.settings.formula is not None
        action(menu, "Add all variables", self.add_all, enabled=has_model)
        action(menu, "All two-way terms of those selected", partial(self.cross, 2), enabled=has_model and count > 1)
        menu.addSeparator()
        action(
            menu,
            "With square and cube",
            partial(self.transform, "{}", "I({}^2)", "I({}^3)"),
            enabled=has_model and count > 0,
        )
        for name, pattern in TRANSFORMS.items():
            action(menu, name, partial(self.transform, pattern), enabled=has_model and count > 0)

    def _fill_context(self, menu: QMenu) -> None:
        if self.selected:
            fill_column_menu(menu, self._bench, self.selected[0])

    def _refresh(self) -> None:
        data = self._bench.project.data
        if data is not self._data:
            self._data = data
            chosen = set(self.selected)
            self.list.clear()
            icons = {kind: theme.icon(name) for kind, name in KIND_ICONS.items()}
            for name, values in data.columns.items():
                item = QTreeWidgetItem(self.list, [name, describe(values)])
                item.setIcon(0, icons[values.kind])
                item.setToolTip(0, tip(f"{name}: {values.kind}\n{listed(values.levels[:1000])}".strip()))
                item.setForeground(1, QColor(theme.ICON_COLOUR))
                item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
                item.setSelected(name in chosen)
            self.list.resizeColumnToContents(1)
            self._filter()
        self._enable()

    def _filter(self) -> None:
        for item in self.list.entries():
            item.setHidden(self.search.text().casefold() not in item.text(0).casefold())

    def _enable(self) -> None:
        count = len(self.list.selectedItems())
        has_model = self._bench.project.settings.formula is not None
        self.buttons["add"].setEnabled(count > 0)
        self.buttons["cross"].setEnabled(has_model and count > 1)
        self.buttons["square"].setEnabled(has_model and count > 0)
