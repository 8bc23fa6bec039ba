"""The Summary's own page: the headline and the effects at the left, the accuracy and the report card at the right."""

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from regsel_desktop.gui.kit.widgets import STRETCH, OneLine, Paragraph, column, frame, label, named, row, scrolling, tip
from regsel_desktop.gui.panels.summary_card import ReportCard
from regsel_desktop.gui.panels.summary_effects import EffectList, effects_in
from regsel_desktop.gui.results.figure_block import FigureBlock
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.results.figures import Figure
from regsel_desktop.results.result import Result, Section

SIDE_SHARE = 0.33
LEAST_SIDE_WIDTH = 320
MAX_SIDE_WIDTH = 520
LEAST_FIGURE_HEIGHT = 190


class SummaryView(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._section: Section | None = None
        self._accuracy: Figure | None = None
        self.answer = Paragraph("answer")
        self.detail = Paragraph()
        self._title = label("What matters", "heading")
        self._caution = OneLine(role="muted")
        self.effects = EffectList()
        self._matters = frame(column(row(self._title, self._caution, STRETCH, spacing=10), self.effects, spacing=4))
        self.nothing = label("No effects are shown, since they could be chance alone.", "muted", wrap=True)
        self.nothing.setAlignment(Qt.AlignmentFlag.AlignCenter)
        headline = frame(column(self.answer, self.detail, margin=9, spacing=2), "headline")
        left = column(headline, self._matters, self.nothing, spacing=8)
        left.setStretch(1, 1)
        left.setStretch(2, 1)

        self.figure = FigureBlock(bench)
        self.card = ReportCard()
        self._card_area = scrolling(self.card)
        side = column(self.figure, self._card_area, STRETCH, spacing=4)
        side.setStretch(0, 1000)
        self._side = frame(side)
        layout = row(left, self._side, spacing=16)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.card.installEventFilter(self)
        self.effects.enlarged.connect(self._show_figure)

    def show_findings(self, result: Result, section: Section) -> None:
        if section is self._section:
            return
        self._section = section
        answer, _, detail = section.text.partition("\n")
        self.answer.say(answer)
        self.detail.say(detail.replace("\n", " "))
        tables = result.tables
        self.detail.setToolTip(tip(tables["headline"].help))
        effects = effects_in(result)
        self.effects.show_effects(effects)
        self._matters.setVisible(bool(effects))
        self.nothing.setVisible(not effects)
        if effects:
            self._caution.setText(tables["effects"].note)
            named(self._title, self._title.text(), tables["effects"].help)
        self._accuracy = result.figures["accuracy"]
        self._show_figure(None)
        self.card.show_table(tables["report_card"])

    def _show_figure(self, effect: Figure | None) -> None:
        """An effect's plot borrows the place of the accuracy's."""
        if figure := effect or self._accuracy:
            self.figure.show_figures([figure])

    def resizeEvent(self, event: QResizeEvent) -> None:
        width = min(max(round(SIDE_SHARE * self.width()), LEAST_SIDE_WIDTH), MAX_SIDE_WIDTH)
        self._side.setFixedWidth(width)
        self.figure.setMaximumHeight(width)
        self._fit_card()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self._fit_card()
        return False

    def _fit_card(self) -> None:
        """The card gets the height that it needs, and scrolls only once the plot can give no more."""
        room = max(self.height() - LEAST_FIGURE_HEIGHT, 0)
        height = min(self.card.sizeHint().height(), room)
        self._card_area.setMaximumHeight(height)
        self._card_area.setMinimumHeight(height)

    def minimumSizeHint(self) -> QSize:
        """The card's height follows this view's, and so must not hold it up."""
        return QSize(2 * LEAST_SIDE_WIDTH, LEAST_FIGURE_HEIGHT)
