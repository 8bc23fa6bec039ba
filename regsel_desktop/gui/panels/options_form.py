"""A strip of controls, made from an options class."""

import typing
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from pydantic.fields import FieldInfo
from PySide6.QtCore import QLocale, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QMenu, QPushButton, QWidget

from regsel_desktop.analyses.base import AnyAnalysis
from regsel_desktop.analyses.options import Hidden, InView, Pick, When, marks_of, type_of, value_label
from regsel_desktop.gui.kit.widgets import Choice, action, button, label, named, row, with_menu
from regsel_desktop.messages import Refusal
from regsel_desktop.project import terms
from regsel_desktop.project.requests import COMMON_OPTIONS
from regsel_desktop.project.state import Project
from regsel_desktop.results.formatting import percent
from regsel_desktop.results.result import View

FIRST = ("of", "direction", "method", "by", "enter", "leave", "alpha", "lambda_", "rule")  # in the strip
LAST = ("seed", "time_limit", *COMMON_OPTIONS)
LEVELS = (0.8, 0.9, 0.95, 0.99, 0.999)


def _offers(pick: Pick, project: Project) -> list[tuple[str, Any]]:
    columns, settings = project.data.columns, project.settings
    if pick.what == "model":
        current = [("The current model", settings.formula)] * bool(settings.formula)
        return [*((kept.name, kept.formula) for kept in settings.kept), *current]
    if pick.what == "term":
        try:
            return [(str(term), term.text) for term in terms.listed_terms(project)]
        except Refusal:
            return []
    return [(name, name) for name, column in columns.items() if pick.what == "column" or not column.is_factor]


class NumberBox(QDoubleSpinBox):
    def __init__(self, field: FieldInfo) -> None:
        super().__init__()
        self.setKeyboardTracking(False)
        whole = type_of(field) is int
        limits = {
            name: getattr(mark, name)
            for mark in field.metadata
            for name in ("gt", "ge", "lt", "le")
            if hasattr(mark, name)
        }
        self.setDecimals(0 if whole else 6)
        self.setRange(
            limits.get("ge", limits.get("gt", -1e9) + 1e-6), limits.get("le", limits.get("lt", 1e9 + 1) - 1e-6)
        )
        self.setSingleStep(1 if whole or self.maximum() > 1 else 0.01)
        self.setValue((field.examples or [0])[0])
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("0.0001") + 28)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def textFromValue(self, value: float) -> str:
        return (
            self.locale()
            .toString(value, "f", QLocale.FloatingPointPrecisionOption.FloatingPointShortest)
            .replace(self.locale().groupSeparator(), "")
        )

    @property
    def number(self) -> float:
        return self.value() if self.decimals() else round(self.value())


class OptionControl(QWidget):
    chosen = Signal(object)

    def __init__(self, name: str, field: FieldInfo) -> None:
        super().__init__()
        self._name, self._field, self._pick = name, field, next(iter(marks_of(field, Pick)), None)
        title, text = str(field.title), (field.description or "")
        named(self, title, f"{text[:1].upper()}{text[1:]}.")
        kind = type_of(field)
        self.tick = QCheckBox(title) if kind is bool or (field.default is None and not self._pick) else None
        self.input: QWidget | None = None
        self._value: Any = None
        self._offered: list[tuple[str, Any]] = []
        if typing.get_origin(kind) is tuple:
            self.input = with_menu(button("", None), self._fill_many)
        elif self._pick or typing.get_origin(kind) is Literal or name == "level":
            self.input = Choice(title, self.chosen.emit)
        elif kind is not bool:
            self.input = box = NumberBox(field)
            box.valueChanged.connect(self._emit)
        if self.tick:
            self.tick.clicked.connect(self._emit)
        if self.input:
            self.input.setAccessibleName(title)
        self.setLayout(row(self.tick or label(title, "muted"), *filter(None, [self.input]), spacing=5))

    def _emit(self) -> None:
        ticked = self.tick is None or self.tick.isChecked()
        self.chosen.emit((self.input.number if ticked else None) if isinstance(self.input, NumberBox) else ticked)

    def _fill_many(self, menu: QMenu) -> None:
        for text, value in self._offered:
            inside = value in self._value
            changed = [each for each in self._value if each != value] + [value] * (not inside)
            entry = action(menu, text, partial(self.chosen.emit, changed))
            entry.setCheckable(True)
            entry.setChecked(inside)

    def show_value(self, value: Any, project: Project) -> None:
        self._value = value
        if self._pick:
            self._offered = _offers(self._pick, project)
        elif typing.get_origin(kind := type_of(self._field)) is tuple:
            self._offered = [(value_label(each), each) for each in typing.get_args(typing.get_args(kind)[0])]
        if self.tick:
            self.tick.setChecked(value is not None and value is not False)
        if isinstance(self.input, NumberBox):
            self.input.setVisible(value is not None)
            if value is not None:
                self.input.blockSignals(True)
                self.input.setValue(value)
                self.input.blockSignals(False)
        elif isinstance(self.input, Choice):
            if self._pick:
                options = [(self._pick.unset, None), *self._offered]
            elif self._name == "level":
                options = [(percent(level), level) for level in LEVELS]
            else:
                hidden = {each for mark in marks_of(self._field, Hidden) for each in mark.values} - {value}
                choices = [each for each in typing.get_args(type_of(self._field)) if each not in hidden]
                options = [(value_label(each), each) for each in choices]
            self.input.offer(options, value)
        elif isinstance(self.input, QPushButton):
            self.input.setText(f"{len(value)} chosen" if value else self._pick.unset if self._pick else "None")


class OptionsForm:
    """Only options with a title get a control; the rest come from the formula line and the picker."""

    def __init__(self, analysis: AnyAnalysis, on_change: Callable[[str, str, object], object]) -> None:
        self._analysis = analysis
        own = {name: field for name, field in analysis.options.model_fields.items() if field.title}
        order = sorted(own, key=lambda name: FIRST.index(name) if name in FIRST else len(FIRST) + (name in LAST))
        self.controls = {name: OptionControl(name, own[name]) for name in order}
        for name, control in self.controls.items():
            control.chosen.connect(partial(on_change, f"Change {own[name].title}", name))

    def refresh(self, project: Project, visible: bool, view: View) -> None:
        fields = self._analysis.options.model_fields
        values = {name: field.default for name, field in fields.items()} | project.settings.options.get(
            self._analysis.store, {}
        )
        values |= {name: getattr(project.settings, name) for name in COMMON_OPTIONS}
        for name, control in self.controls.items():
            applies = all(values[when.option] in when.values for when in marks_of(fields[name], When))
            is_in_view = all(mark.view == view for mark in marks_of(fields[name], InView))
            control.setVisible(visible and applies and is_in_view)
            if visible:
                control.show_value(values[name], project)
