"""The columns of the data, and the buttons that make terms of those selected."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QAbstractItemView, QBoxLayout, QHeaderView, QLineEdit, QMenu, QTreeWidgetItem, QWidget

from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Name, quoted
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.design.formula import Term
from regsel_desktop.design.leaks import predictor_columns
from regsel_desktop.gui.data.column_menu import KIND_ICONS, add_form_actions, add_time_actions, fill_column_menu
from regsel_desktop.gui.kit import theme
from regsel_desktop.gui.kit.turns import Pieces, Work, in_turns
from regsel_desktop.gui.kit.widgets import (
    STRETCH,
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
    if values.is_identifier:
        facts.append("identifier")
    elif values.kind == "category":
        facts.append(counted(len(values.levels), "level"))
    if values.missing_count:
        facts.append(f"{values.missing_count:,} blank")
    return ", ".join(facts)


def _item_for(name: str, data: Dataset) -> QTreeWidgetItem:
    values = data.columns[name]
    roles = {data.groups: "groups", data.time: "time"}
    item = QTreeWidgetItem([name, roles.get(name) or describe(values)])
    item.setIcon(0, theme.icon(KIND_ICONS[values.kind]))
    item.setToolTip(0, tip(f"{name}: {values.kind}\n{listed(values.levels[:1000])}".strip()))
    item.setForeground(1, QColor(theme.ICON_COLOUR))
    item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    return item


class Variables(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self._data: Dataset | None = None
        self._filling: Work | None = None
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
        heading = row(label("Variables", "heading"), self.search, spacing=12)
        self.setLayout(column(heading, self.list, self._make_buttons(), spacing=4))
        bench.changed.connect(self._refresh)
        self._refresh()

    def _make_buttons(self) -> QBoxLayout:
        self._add_button = button("Add", self.add, help_text="Add the selected variables to the model")
        self._cross_button = button(
            "×", self.cross, help_text="Add the interaction of the selected variables, with its parts"
        )
        self._cross_button.setAccessibleName("Interaction")
        add_squares = partial(self.transform, "{}", "I({}^2)")
        self._square_button = button("x²", add_squares, help_text="Add each with its square")
        self._square_button.setAccessibleName("Square")
        self.more = button("More", None, help_text="Curves, blanks, rare levels, transforms, all variables")
        with_menu(self.more, self.fill_menu)
        return row(self._add_button, self._cross_button, self._square_button, self.more, STRETCH, spacing=4)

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

    def cross(self, max_order: int | None = None) -> None:
        """Add the interactions of the selected variables, of every order unless one is given."""
        self._add(
            "Add interactions", lambda: terms.crossed(list(map(Name, self.selected)), max_order or len(self.selected))
        )

    def transform(self, *patterns: str) -> None:
        """Add a term for each selected variable and each pattern, in which {} stands for the variable."""

        def make() -> list[Term]:
            columns = self._bench.project.data.columns
            categories = [name for name in self.selected if columns[name].kind == "category"]
            if categories and patterns != ("{}",):
                raise Refusal(f"Only numbers can be transformed, not the categories of {listed(categories)}.")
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
        add_form_actions(menu, self._bench, self.selected)
        if count == 1:
            add_time_actions(menu, self._bench, self.selected[0])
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
            fill_column_menu(menu, self._bench, self.selected[0], self.selected)

    def _refresh(self) -> None:
        data = self._bench.project.data
        if data is not self._data:
            self._data = data
            self._filling = in_turns(self, self._fill(data), replacing=self._filling)
        self._enable()

    def _fill(self, data: Dataset) -> Pieces:
        items = []
        for name in data.columns:
            items.append(_item_for(name, data))
            yield
        chosen = set(self.selected)
        self.list.clear()
        self.list.addTopLevelItems(items)
        for item in items:
            if item.text(0) in chosen:
                item.setSelected(True)
        self._filter()
        yield
        self.list.resizeColumnToContents(1)

    def _filter(self) -> None:
        for item in self.list.entries():
            item.setHidden(self.search.text().casefold() not in item.text(0).casefold())

    def _enable(self) -> None:
        count = len(self.list.selectedItems())
        has_model = self._bench.project.settings.formula is not None
        self._add_button.setEnabled(count > 0)
        self._cross_button.setEnabled(has_model and count > 1)
        self._square_button.setEnabled(has_model and count > 0)
