"""The profiler's table of settings, as a slider or a menu for each variable."""

import math
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QLocale, QSignalBlocker, Qt
from PySide6.QtWidgets import QGridLayout, QLineEdit, QSizePolicy, QSlider, QWidget

from regsel_desktop.gui.kit.turns import Pieces, Work, in_turns
from regsel_desktop.gui.kit.widgets import Choice, OneLine, button, clear, column, named, row
from regsel_desktop.results.tables import Row, Table

NOTCHES = 200
MAX_NEW_CONTROLS = 50  # more wait behind a button


class Dial(QWidget):
    """A slider over the range of the data, and a box that also takes values beyond it."""

    def __init__(self, name: str, low: float, high: float, on_value: Callable[[str], object]) -> None:
        super().__init__()
        self._low = low
        self._span = high - low
        self._on_value = on_value
        self._shown = ""
        self.slider = named(QSlider(Qt.Orientation.Horizontal), name)
        self.box = named(QLineEdit(), f"Value of {name}")
        self.slider.setRange(0, NOTCHES)
        self.slider.setPageStep(NOTCHES // 10)
        self.box.setFixedWidth(72)
        self.setLayout(row(self.slider, self.box))
        self.slider.valueChanged.connect(self._slid)
        self.box.editingFinished.connect(self._typed)

    def _slid(self, notch: int) -> None:
        digits = 3 - math.floor(math.log10(self._span)) if self._span else 15
        value = self._low + self._span * notch / NOTCHES
        self.box.setText(f"{value if notch in (0, NOTCHES) else round(value, digits):.15g}")
        self._on_value(self.box.text())

    def _typed(self) -> None:
        if self.box.isModified():
            self.box.setModified(False)
            number, is_number = QLocale.c().toDouble(self.box.text())  # as RegSel prints numbers: 1,234.5
            if is_number and math.isfinite(number):
                self._on_value(repr(number))
            else:
                self.box.setText(self._shown)

    def show_value(self, text: str) -> None:
        if not self.slider.isSliderDown() and not self.box.isModified():
            self._shown = text
            self.box.setText(text)
            self.box.setCursorPosition(0)
            share = (float(text) - self._low) / (self._span or 1)
            with QSignalBlocker(self.slider):
                self.slider.setValue(round(min(max(share, 0), 1) * NOTCHES))


class SettingsBlock(QWidget):
    def __init__(self, table: Table, on_value: Callable[[str, str], object]) -> None:
        super().__init__()
        self.table = table
        self._on_value = on_value
        self.controls: dict[str, Dial | Choice] = {}
        self._rows: list[Row] = []
        self._wanted_count = MAX_NEW_CONTROLS
        self._adding: Work | None = None
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self._grid = QGridLayout()
        self._grid.setContentsMargins(0, 4, 4, 0)
        self._grid.setColumnStretch(1, 1)
        self._more = button("Show more variables", self._show_more, "link")
        self.setLayout(column(self._grid, self._more))

    def wanted_width(self) -> int:
        return 340

    def show_table(self, table: Table, rows: list[Row], title: str = "") -> None:
        if _shape_of(rows) != _shape_of(self._rows):
            clear(self._grid)
            self.controls = {}
        self.table = table
        self._rows = rows
        for each, control in zip(rows, self.controls.values(), strict=False):
            _show_value(control, each, self.table)
        self._fill()

    def _show_more(self) -> None:
        self._wanted_count += MAX_NEW_CONTROLS
        self._fill()

    def _fill(self) -> None:
        self._more.setVisible(len(self._rows) > self._wanted_count)
        self._adding = in_turns(self, self._add_controls(), replacing=self._adding)

    def _add_controls(self) -> Pieces:
        for setting in self._rows[len(self.controls) : self._wanted_count]:
            control = self._add(len(self.controls), setting)
            self.controls[str(setting["variable"])] = control
            _show_value(control, setting, self.table)
            yield

    def _add(self, place: int, setting: Row) -> Dial | Choice:
        name = str(setting["variable"])
        low = setting.get("low")
        high = setting.get("high")
        handler = partial(self._on_value, name)
        control = (
            Dial(name, low, high, handler)
            if isinstance(low, float) and isinstance(high, float)
            else Choice(name, handler)
        )
        caption = OneLine(self.table.fields[0].labels.get(name, name))
        caption.setFixedWidth(min(caption.sizeHint().width() + 2, 150))
        self._grid.addWidget(caption, place, 0)
        self._grid.addWidget(control, place, 1)
        return control


def _shape_of(rows: list[Row]) -> list[Row]:
    """All that decides the controls: the rows less their values."""
    return [{**each, "value": None} for each in rows]


def _show_value(control: Dial | Choice, setting: Row, table: Table) -> None:
    if isinstance(control, Dial):
        control.show_value(str(setting["value"]))
    elif isinstance(choices := setting["choices"], list):
        labels = table.fields[1].labels
        control.offer(((labels.get(choice, choice), choice) for choice in choices), setting["value"])
