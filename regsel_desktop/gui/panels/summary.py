"""The Summary tab: the findings, how the model was built, and the way on to predictions and the brief."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property, partial

from PySide6.QtCore import Qt

from regsel_desktop.actions import ChangeOptions, ShowView, WindowCommand
from regsel_desktop.analyses.base import AnyAnalysis
from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.analyses.prediction import new_rows
from regsel_desktop.design.formula import Formula
from regsel_desktop.design.labels import variable_label
from regsel_desktop.gui.files.exports import Exports
from regsel_desktop.gui.kit.turns import in_own_turn
from regsel_desktop.gui.kit.widgets import STRETCH, button, column, frame, label, literal, named, row
from regsel_desktop.gui.model.sidebar import BUILD
from regsel_desktop.gui.panels.panel import Panel
from regsel_desktop.gui.panels.summary_build import Builder
from regsel_desktop.gui.panels.summary_decisions import DecisionList
from regsel_desktop.gui.panels.summary_effects import ShownEffect
from regsel_desktop.gui.panels.summary_offer import OfferFinder
from regsel_desktop.gui.panels.summary_view import SummaryView
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal, Remedy
from regsel_desktop.project.kept import was_built
from regsel_desktop.project.new_rows import with_new_rows
from regsel_desktop.project.terms import model_of
from regsel_desktop.results.result import Section

BUILD_MODEL = WindowCommand("build-model")
INVITATION = (
    "RegSel sets aside identifiers, fills blanks, tries logs, curves and interactions, keeps what helps, and tests "
    "the result on rows that it has not seen. Each decision is listed, and can be undone."
)
INVITATION_WIDTH = 520
EXPORT_HELP = (
    "The findings, the predictions and the caveats, as a short document. In Word, unless you choose otherwise."
)


class Part(IntEnum):
    """The panel's views, in their order."""

    FINDINGS = 0
    DECISIONS = 1
    PREDICTIONS = 2


class SummaryPanel(Panel):
    """Predictions are shown here too, so that the brief is one click from them."""

    has_early_notices = True

    def __init__(self, bench: Workbench, analyses: Sequence[AnyAnalysis]) -> None:
        super().__init__(bench, [*analyses, new_rows.ANALYSIS])
        self.decisions = DecisionList()
        self.builder = Builder(bench)
        self._offers = OfferFinder(bench, self)
        self._wants_predictions = False  # asked for while the rows were still being sought
        self._has_predicted = False
        self._make_buttons()
        self._make_invitation()
        self.top.addWidget(self.builder)
        for page in (self.decisions, self._invitation):
            self._stack.addWidget(page)
        self.decisions.remedy_chosen.connect(self.resolve)
        self.builder.changed.connect(self.refresh)
        self._offers.changed.connect(self._offer_found)
        in_own_turn(self, lambda: self.summary)

    @cached_property
    def summary(self) -> SummaryView:
        """Made in a turn of its own, since the panel and a plot together would stall the window."""
        view = SummaryView(self.bench)
        view.card.remedy_chosen.connect(self.resolve)
        view.effects.chosen.connect(self._show_details)
        self._stack.addWidget(view)
        return view

    def _make_buttons(self) -> None:
        """They stand at the right of the views, in place of the forms: the expert tabs have those options."""
        for form in self.forms.values():
            for control in form.controls.values():
                self.strip.removeWidget(control)
                control.deleteLater()
        self.forms.clear()
        self._predict = button("Predict", self.predict, icon="table-arrow-right")
        self._save = button("Export the predictions…", lambda: Exports(self.bench, self).predictions())
        self._export = button("Export the brief…", self.export_brief, "primary", "file-document-outline", EXPORT_HELP)
        self.views.setTabText(Part.PREDICTIONS, "Predictions")
        self.strip.removeWidget(self.views)
        self._toolbar = frame(row(self.views, STRETCH, self._predict, self._save, self._export))
        self.top.addWidget(self._toolbar)

    def _make_invitation(self) -> None:
        self._question = label(role="answer", wrap=True)
        about = label(INVITATION, "muted", wrap=True)
        for text in (self._question, about):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._start = button(BUILD, self.build, "primary", "auto-fix")
        self._start.setProperty("large", True)
        add_all = partial(self.bench.wanted.emit, WindowCommand("add-all-variables"))
        by_hand = button("Or start from all the variables", add_all, "link")
        parts = column(
            self._question, about, row(STRETCH, self._start, STRETCH), row(STRETCH, by_hand, STRETCH), spacing=14
        )
        middle = frame(parts)
        middle.setFixedWidth(INVITATION_WIDTH)
        self._invitation = frame(column(STRETCH, row(STRETCH, middle, STRETCH), STRETCH))

    # ---- Commands ----

    def perform(self, command: WindowCommand) -> None:
        match command.name:
            case "build-model":
                self.build()
            case "predict-sheet":
                self.predict()
            case "export-brief":
                self.export_brief()

    def build(self) -> None:
        if self.bench.confirm_formula() and not self.builder.is_running:
            self.views.setCurrentIndex(Part.FINDINGS)
            self.builder.start({})

    def predict(self) -> None:
        self._offers.follow()
        self._wants_predictions = self._offers.is_looking
        if self._wants_predictions:
            return
        offer = self._offers.offer
        if offer is None:
            self.bench.wanted.emit(ShowView("predict"))
            return
        if offer.rows is None:
            self.bench.set_view(new_rows.ANALYSIS, rows=offer.which, periods=offer.periods)
        else:
            self.bench.commit("Load new rows", with_new_rows(self.bench.project, offer.rows))
        self._has_predicted = True
        self._offer_view(Part.PREDICTIONS, True)
        self.views.setCurrentIndex(Part.PREDICTIONS)

    def export_brief(self) -> None:
        Exports(self.bench, self).brief()

    def resolve(self, remedy: Remedy) -> None:
        if isinstance(remedy.action, ChangeOptions) and self.views.currentIndex() == Part.DECISIONS:
            self.builder.start(remedy.action.changes)
        elif remedy.action == WindowCommand("open-new-rows"):
            self.bench.wanted.emit(ShowView("predict"))
        else:
            super().resolve(remedy)

    def _offer_found(self) -> None:
        if self._wants_predictions:
            self.predict()
        self.refresh()

    def _show_details(self, effect: ShownEffect) -> None:
        """A category leads to its adjusted means, a number or a season to the profiler, and the groups to the fit."""
        if effect.term is None:
            self.bench.wanted.emit(ShowView("fit"))
            return
        if effect.figure is None or not effect.figure.y.names:
            self.bench.wanted.emit(ShowView("profiler"))
            return

        def show(means: AnyAnalysis) -> None:
            self.bench.set_view(means, of=effect.term, control=None)
            self.bench.wanted.emit(ShowView("means"))

        self.bench.bridge.start("", lambda _: analysis_named("means"), show)

    # ---- What is shown ----

    def refresh(self) -> None:
        super().refresh()
        findings = self.runners["findings"]
        if findings is self.runner and findings.is_running:
            self._run_text.setText("Summing up the model…")
            if self._awaits_decisions():
                self._stack.setCurrentWidget(self.decisions)
                self.veil.cover()
        refusal = findings.refusal
        invites = refusal is not None and refusal.remedy is not None and refusal.remedy.action == BUILD_MODEL
        model = self._model()
        if invites and model:
            self._invite(variable_label(model.response))
        self._toolbar.setVisible(model is not None and not invites)
        if self.isVisible() and model and model.terms:
            self._offers.follow()
        self._refresh_buttons(model)

    def _awaits_decisions(self) -> bool:
        """Whether the earlier decisions are on view, which only the finished findings will replace."""
        result = self.runner.result
        is_early = result is not None and not result.finished
        return is_early and self.views.currentIndex() == Part.DECISIONS and self.decisions.table is not None

    def _model(self) -> Formula | None:
        try:
            return model_of(self.bench.project)
        except Refusal:
            return None

    def _invite(self, response: str) -> None:
        self.views.setCurrentIndex(Part.FINDINGS)
        self.notices.show_notices([])
        self.veil.lift()
        self._question.setText(f"What explains {response[:80]}?")
        self._stack.setCurrentWidget(self._invitation)

    def _refresh_buttons(self, model: Formula | None) -> None:
        project = self.bench.project
        offer = self._offers.offer if model and model.terms else None
        is_built = model is not None and was_built(project.settings, model)
        has_rows = offer is not None and (project.new_rows is not None or (self._has_predicted and offer.rows is None))
        shows_predictions = self.views.currentIndex() == Part.PREDICTIONS
        for part, is_there in ((Part.DECISIONS, is_built), (Part.PREDICTIONS, has_rows or shows_predictions)):
            if not is_there and self.views.currentIndex() == part:
                self.views.setCurrentIndex(Part.FINDINGS)
            self._offer_view(part, is_there)
        self.views.setVisible(is_built or has_rows or shows_predictions)
        self._start.setText("Building…" if self.builder.is_running else BUILD)
        self._predict.setVisible(offer is not None and not has_rows and not shows_predictions)
        self._save.setVisible(shows_predictions)
        if offer:
            named(self._predict, offer.text).setText(literal(offer.text))

    def _offer_view(self, part: Part, is_there: bool) -> None:
        """The bar grows at once: while too narrow it would scroll to its current tab, and never scroll back."""
        self.views.setTabVisible(part, is_there)
        self.views.resize(self.views.sizeHint().width(), self.views.height())
        self.views.updateGeometry()  # Qt does not tell the layout that a tab has come or gone

    def show_section(self, section: Section) -> None:
        if self.views.currentIndex() == Part.FINDINGS and self.runner.result:
            self.summary.show_findings(self.runner.result, section, self.runner.is_running)
            self._stack.setCurrentWidget(self.summary)
        elif self.views.currentIndex() == Part.DECISIONS:
            self.decisions.show_table(section.tables[0])
            self._stack.setCurrentWidget(self.decisions)
        else:
            super().show_section(section)
