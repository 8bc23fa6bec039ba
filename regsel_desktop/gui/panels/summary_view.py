"""The Summary's own page: the headline and the effects at the left, the accuracy and the report card at the right."""

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from regsel_desktop.gui.kit.veil import Veil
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
LEAST_CARD_HEIGHT = 100


class SummaryView(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._section: Section | None = None
        self._accuracy: Figure | None = None
        self._is_finished = True
        self.answer = Paragraph("answer")
        self.detail = Paragraph()
        self._title = label("What matters", "heading")
        self._caution = OneLine(role="muted")
        self.effects = EffectList()
        self._matters = frame(column(row(self._title, self._caution, STRETCH, spacing=10), self.effects, spacing=4))
        self.nothing = label("No effects are shown, since they could be chance alone.", "muted", wrap=True)
        self.nothing.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._headline = frame(column(self.answer, self.detail, STRETCH, margin=9, spacing=2), "headline")
        explanation = frame(column(self._matters, self.nothing))
        self.nothing.hide()
        left = column(self._headline, explanation, spacing=8)
        left.setStretch(1, 1)

        self.figure = FigureBlock(bench)
        self.card = ReportCard()
        self._card_area = scrolling(self.card)
        side = column(self.figure, self._card_area, STRETCH, spacing=4)
        side.setStretch(0, 1000)
        self._side = frame(side)
        layout = row(left, self._side, spacing=16)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.effects_veil = Veil(explanation)
        self.card_veil = Veil(self._card_area)
        self.card.installEventFilter(self)
        self.effects.enlarged.connect(self._show_figure)

    def show_findings(self, result: Result, section: Section, is_running: bool) -> None:
        """A part that an unfinished result lacks keeps its place and its earlier contents, under a veil."""
        for veil in (self.effects_veil, self.card_veil):
            veil.setText("Working…" if is_running else "Not worked out")
        if section is self._section:
            return
        self._section = section
        self._is_finished = result.finished
        self._show_headline(result, section)
        self._accuracy = result.figures.get("means") or result.figures["accuracy"]
        self._show_figure(None)
        card = result.tables.get("report_card")
        if card:
            self.card.show_table(card)
            self.card_veil.lift()
        else:
            self.card_veil.cover()
        self._fit_card()
        # Where there were no findings there are likely to be none again, and effects would only flash by.
        if result.finished or (card and self.nothing.isHidden()):
            self._show_effects(result)
            self.effects_veil.lift()
        else:
            self.effects_veil.cover()

    def _show_headline(self, result: Result, section: Section) -> None:
        """Its first words are few, and it keeps its height for the rest."""
        has_height = self._headline.isVisible() and not result.finished
        self._headline.setMinimumHeight(self._headline.height() if has_height else 0)
        answer, _, detail = section.text.partition("\n")
        self.answer.say(answer)
        self.detail.say(detail.replace("\n", " "))
        self.detail.setToolTip(tip(result.tables["headline"].help))

    def _show_effects(self, result: Result) -> None:
        effects = effects_in(result)
        self.effects.show_effects(effects)
        self._matters.setVisible(bool(effects))
        self.nothing.setVisible(not effects)
        if effects:
            self._caution.setText(result.tables["effects"].note)
            named(self._title, self._title.text(), result.tables["effects"].help)

    def _show_figure(self, effect: Figure | None) -> None:
        """An effect's plot borrows the place of the accuracy's."""
        if self.effects_veil.isVisible():
            effect = None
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
        needed = self.card.sizeHint().height()
        if not self._is_finished:  # its last checks are still to come
            needed = max(needed, self._card_area.minimumHeight(), LEAST_CARD_HEIGHT)
        height = min(needed, room)
        self._card_area.setMaximumHeight(height)
        self._card_area.setMinimumHeight(height)

    def minimumSizeHint(self) -> QSize:
        """The card's height follows this view's, and so must not hold it up."""
        return QSize(2 * LEAST_SIDE_WIDTH, LEAST_FIGURE_HEIGHT)
