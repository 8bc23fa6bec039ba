"""A figure with its title. Given several, the title becomes a menu of them."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QMenu, QScrollBar, QSizePolicy, QWidget

from regsel_desktop.arrays import Ints
from regsel_desktop.gui.files.exports import Exports
from regsel_desktop.gui.kit.widgets import (
    STRETCH,
    Choice,
    OneLine,
    action,
    column,
    frame,
    icon_button,
    label,
    named,
    row,
    with_context_menu,
    with_menu,
)
from regsel_desktop.gui.results.plot import Plot
from regsel_desktop.gui.results.report_button import report_button
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.results.figures import PALETTE, Figure, Tiles

MAX_ROW_HEIGHT = 38


class FigureBlock(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self._figures: Sequence[Figure] = ()
        self._title = OneLine(role="heading")
        self.choice = Choice("Figure", self._draw)
        self.plot = Plot()
        ramp = label()
        ramp.setFixedSize(60, 10)
        stops = f"stop:0 {PALETTE[1]}, stop:0.5 palette(base), stop:1 {PALETTE[0]}"
        ramp.setStyleSheet(f"background: qlineargradient(x1:0, y1:0, x2:1, y2:0, {stops})")
        self._key = frame(row(label("−1", "muted"), ramp, label("+1", "muted"), spacing=4))
        self.choice.widest = 400
        self._title.setMinimumHeight(24)
        self._bar = named(QScrollBar(Qt.Orientation.Vertical), "Scroll the figure")
        self.plot.setMinimumSize(QSize(160, 110))
        self.plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        export = with_menu(icon_button("export-variant", "Copy or save the figure", None), self._fill_menu)
        with_context_menu(self.plot, self._fill_menu)
        heading = row(
            self._title, self.choice, STRETCH, self._key, report_button(self, lambda: self.plot.figure), export
        )
        layout = column(heading, row(self.plot, self._bar, spacing=0), spacing=0)
        layout.setStretch(1, 1)
        layout.addStretch(0)
        self.setLayout(layout)
        self._key.hide()
        self._bar.hide()
        self.plot.drawn.connect(self._show_heading)
        self._bar.valueChanged.connect(self._show_names)
        self.plot.scrolled.connect(lambda by: self._bar.setValue(self._bar.value() + by))
        self.plot.rows_picked.connect(self._pick)
        bench.selection_changed.connect(self._mark)
        self._mark()

    def show_figures(self, figures: Sequence[Figure]) -> None:
        self._figures = figures
        names = [figure.name for figure in figures]
        name = self.choice.value if self.choice.value in names else names[0]
        self.choice.offer(((figure.caption, figure.name) for figure in figures), name).setVisible(len(figures) > 1)
        self._title.setVisible(len(figures) == 1 and bool(figures[0].title))
        self._draw(name)

    def _draw(self, name: str) -> None:
        figure = next(figure for figure in self._figures if figure.name == name)
        self.plot.draw(figure)

    def _show_heading(self, figure: Figure) -> None:
        self._title.setText(f"{figure.caption}: drag along it" if figure.drag else figure.caption)
        self._key.setVisible(any(isinstance(layer, Tiles) and layer.scale for layer in figure.layers))
        self._show_names()

    def _fill_menu(self, menu: QMenu) -> None:
        if figure := self.plot.figure:
            exports = Exports(self._bench, self)
            action(menu, "Copy the figure", lambda: exports.copy_figure(figure), icon="content-copy")
            action(menu, "Save the figure…", lambda: exports.save_figure(figure), icon="content-save-outline")

    def _show_names(self) -> None:
        """A long list of names scrolls under a fixed axis, and a short one is not stretched."""
        self.plot.fit_names()
        names = self.plot.figure.y.names if self.plot.figure else None
        is_grid = self.plot.figure is not None and self.plot.figure.x.names == names
        room = (self.height() - 26 - self.plot.foot) // (self.fontMetrics().height() + 1)
        hidden = max(len(names or ()) - max(room, 2), 0)
        self._bar.setRange(0, hidden)
        self._bar.setPageStep(room)
        self._bar.setVisible(hidden > 0)
        self.plot.setMaximumHeight(
            10_000 if names is None or is_grid else max(len(names), 2) * MAX_ROW_HEIGHT + self.plot.foot
        )
        if names:
            self.plot.setYRange(self._bar.value() - 0.5, self._bar.value() + len(names) - hidden - 0.5, padding=0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._show_names()

    def _pick(self, rows: Ints, adding: bool) -> None:
        self._bench.select(np.union1d(self._bench.selection, rows) if adding else rows, self)

    def _mark(self) -> None:
        self.plot.mark(self._bench.selection)
