"""An editor for each field that a step can have."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractItemView, QComboBox, QLineEdit, QListWidget, QListWidgetItem, QSpinBox, QWidget

from regsel_desktop.data.cells import read_cell
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.functions import FUNCTIONS
from regsel_desktop.data.expressions.nodes import String, quoted
from regsel_desktop.gui.data.level_picker import NAME, LevelPicker
from regsel_desktop.gui.kit.expression_line import ExpressionLine
from regsel_desktop.gui.kit.widgets import (
    STRETCH,
    Choice,
    action,
    button,
    column,
    frame,
    icon_button,
    row,
    styled,
    with_menu,
)
from regsel_desktop.messages import Refusal

MAX_LEVELS_LISTED = 2000
ONLY_IN_MODELS = ("ns", "poly")  # they give several columns
COMPARISONS = {"is": "==", "is not": "!=", "above": ">", "at least": ">=", "below": "<", "at most": "<="}


@dataclass(frozen=True)
class Editor:
    title: str
    widget: QWidget
    read: Callable[[], Any]


def text_editor(title: str, value: str | None, hint: str = "") -> Editor:
    line = QLineEdit(value or "", placeholderText=hint)
    return Editor(title, line, lambda: line.text().strip())


def list_editor(title: str, values: Sequence[object], hint: str, convert: Callable[[str], object] = str) -> Editor:
    line = QLineEdit(placeholderText=hint, maxLength=100_000_000)
    line.setText("; ".join(map(str, values)))
    return Editor(
        title, line, lambda: [convert(part.strip()) for part in re.split(r";|,\s", line.text()) if part.strip()]
    )


def choice_editor(title: str, options: Sequence[tuple[str, str]], value: str | None) -> Editor:
    choice = Choice(title).offer(options, value or next((first for _, first in options), None))
    return Editor(title, choice, lambda: choice.value)


def count_editor(title: str, value: int) -> Editor:
    box = QSpinBox(minimum=2, maximum=100, value=value)
    return Editor(title, box, box.value)


def _level_item(items: QListWidget, level: str, labels: Mapping[str, str]) -> QListWidgetItem:
    item = QListWidgetItem(labels.get(level, level), items)
    item.setData(NAME, level)
    return item


def ticks_editor(title: str, levels: Sequence[str], ticked: Sequence[str], labels: Mapping[str, str]) -> Editor:
    items = styled(QListWidget(), "boxed")
    for level in dict.fromkeys([*levels[:MAX_LEVELS_LISTED], *ticked]):
        _level_item(items, level, labels).setCheckState(
            Qt.CheckState.Checked if level in ticked else Qt.CheckState.Unchecked
        )
    every = partial(items.findItems, "", Qt.MatchFlag.MatchContains)
    return Editor(
        title, items, lambda: [item.data(NAME) for item in every() if item.checkState() == Qt.CheckState.Checked]
    )


def levels_editor(title: str, data: Dataset, name: str, ticked: Sequence[str]) -> Editor:
    """The counts are of the rows that a model may use."""
    source = data.columns.get(name)
    counts = {}
    if source and source.is_factor:
        rows = source.level_counts(data.available).tolist()
        counts = dict(zip(source.levels[:MAX_LEVELS_LISTED], rows, strict=False))
    picker = LevelPicker(
        counts | {level: counts.get(level, 0) for level in ticked}, ticked, source.labels if source else {}
    )
    return Editor(title, picker, picker.ticked)


def order_editor(title: str, levels: Sequence[str], labels: Mapping[str, str]) -> Editor:
    items = styled(QListWidget(), "boxed")
    items.setAccessibleName(title)
    for level in levels[:MAX_LEVELS_LISTED]:
        _level_item(items, level, labels)
    items.setDragDropMode(QAbstractItemView.DragDropMode.InternalMove)
    items.setCurrentRow(0)

    def shift(by: int) -> None:
        place = items.currentRow()
        if 0 <= place + by < items.count():
            items.insertItem(place + by, items.takeItem(place))
            items.setCurrentRow(place + by)

    arrows = (
        icon_button("arrow-up", "Move up", partial(shift, -1)),
        icon_button("arrow-down", "Move down", partial(shift, 1)),
    )
    return Editor(
        title,
        frame(row(items, column(*arrows, STRETCH))),
        lambda: [items.item(at).data(NAME) for at in range(items.count())],
    )


def expression_editor(title: str, value: str | None, data: Dataset, is_condition: bool) -> Editor:
    """The line can be typed in, or built from the menus below it."""
    line = ExpressionLine(title, value or "")
    line.know(data.columns)
    line.setPlaceholderText('age > 30 & sex == "female"' if is_condition else "weight / height^2")

    def inserting(name: str, texts: Sequence[tuple[str, str]]) -> QWidget:
        return with_menu(
            button(name, None), lambda menu: [action(menu, shown, partial(line.insert, text)) for shown, text in texts]
        )

    helpers = row(
        inserting("Column", [(name, quoted(name)) for name in data.columns]),
        inserting("Function", [(name, f"{name}(") for name in FUNCTIONS if name not in ONLY_IN_MODELS]),
        inserting(
            "Operator",
            [(sign, f" {sign} ") for sign in ("+", "-", "*", "/", "^", ")", "&", "|", *COMPARISONS.values())],
        ),
        STRETCH,
    )
    holder = frame(column(line, _condition_builder(line, data) if is_condition else helpers))
    holder.setFocusProxy(line)
    return Editor(title, holder, line.text)


def _condition_builder(line: ExpressionLine, data: Dataset) -> QWidget:
    value = QComboBox(editable=True)
    value.setAccessibleName("Value")
    value.setMinimumWidth(110)

    def offer_levels(name: str) -> None:
        value.clear()
        value.addItems(list(data.columns[name].levels[:MAX_LEVELS_LISTED]))

    def add() -> None:
        text = value.currentText().strip()
        kind = data.columns[name.value].kind
        part = f"{quoted(name.value)} {sign.value} {String(text) if kind in ('category', 'date') else text}"
        if "|" in line.text():
            line.setText(f"({line.text()}) & {part}")
        elif line.text().strip():
            line.setText(f"{line.text().strip()} & {part}")
        else:
            line.setText(part)

    name = Choice("Column", offer_levels).offer(((each, each) for each in data.columns), next(iter(data.columns)))
    sign = Choice("Comparison").offer(COMPARISONS.items(), "==")
    offer_levels(name.value)
    return frame(row(name, sign, value, button("Add condition", add)))


def whole_number(text: str) -> int:
    if not text.isdecimal() or len(text) > 12:
        raise Refusal(f'"{text}" is not the number of a row.')
    return int(text)


def decimal_number(text: str) -> float:
    return read_cell(text, "number")
