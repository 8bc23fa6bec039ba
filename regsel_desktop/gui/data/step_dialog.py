"""Make a step, or change one. The dialog stays open until the step has worked."""

import contextlib
from functools import partial
from typing import Any

from pydantic import ValidationError
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit, QWidget

from regsel_desktop.analyses.options import explain
from regsel_desktop.data import steps
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.gui.data import step_editors as editors
from regsel_desktop.gui.data.exclusion_preview import ExclusionPreview
from regsel_desktop.gui.data.step_editors import Editor
from regsel_desktop.gui.kit.widgets import STRETCH, Choice, button, column, label, row
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Cancelled
from regsel_desktop.project.step_order import Steps

TITLES: dict[type[steps.BaseStep], str] = {
    steps.ChangeType: "Change the type",
    steps.SetBaseline: "Set the baseline",
    steps.OrderLevels: "Reorder levels",
    steps.MergeLevels: "Merge or rename levels",
    steps.DeclareMissing: "Declare missing codes",
    steps.EditCell: "Edit a cell",
    steps.Rename: "Rename a column",
    steps.Drop: "Leave out a column",
    steps.Derive: "Derive a column",
    steps.Bin: "Bin into groups",
    steps.SaveFit: "Save as a column",
    steps.Filter: "Filter rows",
    steps.Exclude: "Exclude rows",
}
BIN_METHODS = [("Equal numbers of rows", "quantiles"), ("Equal widths", "widths"), ("At these values", "breaks")]


def _editor(step: type[steps.BaseStep], name: str, values: dict[str, Any], data: Dataset) -> Editor | None:
    """The editor for one field of a step. None for a field that the user does not set here."""
    value = values.get(name)
    source = data.columns.get(values.get("column", ""))
    levels = source.levels if source else ()
    labels = source.labels if source else {}
    match name:
        case "kind":
            return editors.choice_editor(
                "Type", [(kind.capitalize(), kind) for kind in ("number", "category", "date")], value
            )
        case "level":
            return editors.choice_editor(
                "Baseline", [(labels.get(level, level), level) for level in levels[: editors.MAX_LEVELS_LISTED]], value
            )
        case "levels" if step is steps.OrderLevels:
            return editors.order_editor(
                "Order; the first is the baseline", list(dict.fromkeys([*(value or ()), *levels])), labels
            )
        case "levels":
            return editors.levels_editor("Levels", data, values.get("column", ""), value or ())
        case "codes" if levels:
            return editors.ticks_editor("These mean missing", levels, value or (), labels)
        case "codes":
            return editors.list_editor("These mean missing", value or (), "-99; 999")
        case "rows":
            return editors.list_editor("Rows", value or (), "3; 17", editors.whole_number)
        case "breaks":
            return editors.list_editor("Values", value or (), "18; 40; 65", editors.decimal_number)
        case "method":
            return editors.choice_editor("Cut", BIN_METHODS, value)
        case "count":
            return editors.count_editor("Groups", value or 3)
        case "expression":
            return editors.expression_editor("Value", value, data, is_condition=False)
        case "condition":
            return editors.expression_editor("Keep rows where", value, data, is_condition=True)
        case "into":
            return editors.text_editor("New name", value, "Such as Other")
        case "name" | "reason" | "value":
            return editors.text_editor(name.capitalize(), value)
    return None


class StepDialog(QDialog):
    """With a `place`, the step there is replaced; otherwise the new one comes last."""

    def __init__(self, bench: Workbench, step: type[steps.BaseStep], values: dict[str, Any], place: int | None) -> None:
        parent = bench.parent()
        super().__init__(parent if isinstance(parent, QWidget) else None)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(TITLES[step] + (f": {values['column']}" if "column" in values else ""))
        self._bench = bench
        self._step = step
        self._values = values
        self._place = place
        data = bench.project.prepared.stages[-1 if place is None else place]
        self.editors = {name: made for name in step.model_fields if (made := _editor(step, name, values, data))}
        self._form = QFormLayout()
        for editor in self.editors.values():
            editor.widget.setAccessibleName(editor.title)
            self._form.addRow(editor.title, editor.widget)
        method = self.editors.get("method")
        if method and isinstance(method.widget, Choice):
            method.widget.currentIndexChanged.connect(self._show_method)
            self._show_method()
        self._preview = ExclusionPreview(bench)
        self.finished.connect(self._preview.stop)
        self.error = label(role="error", wrap=True)
        self.ok = button("OK", self._apply, "primary")
        self.ok.setDefault(True)
        self._cancel = button("Cancel", self.reject)
        self.setLayout(column(self._form, self._preview, self.error, row(STRETCH, self._cancel, self.ok), margin=14))
        self.setMinimumWidth(640 if "rows" in self.editors else 480)
        if "reason" in self.editors:
            self.editors["reason"].widget.setFocus()
        if place is None and "rows" in self.editors and isinstance(rows := self.editors["rows"].widget, QLineEdit):
            rows.editingFinished.connect(self._try_without)
            self._try_without()

    def _try_without(self) -> None:
        with contextlib.suppress(Refusal):  # OK will say what is wrong with them
            self._preview.try_without(self.editors["rows"].read())

    def _show_method(self) -> None:
        by_values = self.editors["method"].read() == "breaks"
        self._form.setRowVisible(self.editors["breaks"].widget, by_values)
        self._form.setRowVisible(self.editors["count"].widget, not by_values)

    def _apply(self) -> None:
        try:
            step: Any = self._step.model_validate(
                self._values | {name: editor.read() for name, editor in self.editors.items()}
            )
        except (ValidationError, Refusal) as error:
            self._refuse(explain(error) if isinstance(error, ValidationError) else error)
            return

        def change(old: Steps) -> Steps:
            if self._place is None:
                return (*old, step)
            return (*old[: self._place], step, *old[self._place + 1 :])

        self.ok.setEnabled(False)
        self._bench.change_steps(str(step), change, self.accept, partial(self._refuse, step=str(step)))

    def reject(self) -> None:
        if self.ok.isEnabled():  # otherwise the step is being applied, and its outcome will come here
            super().reject()

    def _refuse(self, failure: Refusal | Cancelled, step: str = "") -> None:
        """The message need not name the `step` that the dialog shows."""
        self.ok.setEnabled(True)
        self.error.setText(str(failure).removeprefix(f"{step}: ")[:600])
        # A window does not grow by itself for text that wraps, and would take the room from the editors.
        self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))


def ask_for_step(bench: Workbench, step: type[steps.BaseStep], place: int | None = None, /, **values: object) -> None:
    StepDialog(bench, step, values, place).open()


def exclude_selection(bench: Workbench) -> None:
    ask_for_step(bench, steps.Exclude, rows=sorted((bench.selection + 1).tolist()))
