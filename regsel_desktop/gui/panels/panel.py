"""A panel: a choice of views, a strip of options, the notices, and the result."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QTabBar

from regsel_desktop.actions import ShowLedger, ShowView, WindowCommand
from regsel_desktop.analyses.base import AnyAnalysis
from regsel_desktop.analyses.shared.kinds import NOT_FOR_MIXED
from regsel_desktop.analyses.shared.remedies import ADD_ALL
from regsel_desktop.gui.kit.flow_layout import FlowLayout
from regsel_desktop.gui.kit.veil import Veil
from regsel_desktop.gui.kit.widgets import (
    STRETCH,
    action,
    button,
    column,
    frame,
    label,
    literal,
    named,
    row,
    styled,
    tip,
)
from regsel_desktop.gui.model.sidebar import ABOUT_BUILD, BUILD
from regsel_desktop.gui.panels.options_form import OptionsForm
from regsel_desktop.gui.panels.page import Page
from regsel_desktop.gui.panels.runner import Runner
from regsel_desktop.gui.results.notices import NoticeList
from regsel_desktop.gui.results.section_view import SectionView
from regsel_desktop.gui.results.table_model import ModelAction
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Remedy
from regsel_desktop.project.response_kinds import kind_of
from regsel_desktop.project.shown_notices import ledger_of, notes_on_reading, notices_in_view
from regsel_desktop.project.structure import has_random_intercept
from regsel_desktop.results.result import Section, View
from regsel_desktop.results.tables import Row, Table


class ViewTab(NamedTuple):
    runner: Runner
    view: View


class Panel(Page):
    has_early_notices = False  # those of an unfinished result already hold for the finished one

    def __init__(self, bench: Workbench, analyses: Sequence[AnyAnalysis]) -> None:
        super().__init__(bench, analyses)
        self.runners = {analysis.name: Runner(bench, analysis, self) for analysis in analyses}
        self.forms = {
            analysis.name: OptionsForm(analysis, partial(self._set_option, analysis)) for analysis in analyses
        }
        self._tabs = [ViewTab(runner, view) for runner in self.runners.values() for view in runner.analysis.views]
        self.sections: dict[View, SectionView] = {}
        self._make_strip()
        self.top = column()  # for a panel's own widgets
        self._make_run_bar()
        self.notices = NoticeList(self.resolve)
        self._make_stack()
        self.veil = Veil(self._stack, "Out of date")
        self.veil.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        layout = column(self.strip, self.top, self._run_bar, self.notices, self._stack, margin=5)
        layout.setStretch(4, 1)
        self.setLayout(layout)

        action(self, "Run", self._run_or_cancel, "Ctrl+R").setShortcutContext(Qt.ShortcutContext.WindowShortcut)
        self.views.currentChanged.connect(self._follow)
        bench.changed.connect(self._follow)
        for runner in self.runners.values():
            runner.changed.connect(self.refresh)

    def _make_strip(self) -> None:
        self.views = styled(named(QTabBar(expanding=False, usesScrollButtons=False), "Views"), "views")
        self.views.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        for tab in self._tabs:
            self.views.addTab(tab.view.title)
        self.strip = FlowLayout()
        if len(self._tabs) > 1:
            self.strip.addWidget(self.views)
        for form in self.forms.values():
            for control in form.controls.values():
                self.strip.addWidget(control)

    def _make_run_bar(self) -> None:
        self.run_button = button("Run", self._run_or_cancel, "primary")
        self._run_text = label(wrap=True)
        layout = row(self._run_text, self.run_button, margin=4)
        layout.setStretch(0, 1)
        self._run_bar = frame(layout, "info")

    def _make_stack(self) -> None:
        """It holds each view that has been shown, and the message that stands in where there is none."""
        self.message = label(role="large", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._remedy = button("", self._resolve_refusal, "primary")
        build = partial(self.bench.wanted.emit, WindowCommand("build-model"))
        self._build = button(BUILD, build, help_text=ABOUT_BUILD)
        remedy_row = row(STRETCH, self._remedy, self._build, STRETCH)
        self._empty = frame(column(STRETCH, self.message, remedy_row, STRETCH, margin=20, spacing=14))
        self._stack = QStackedWidget()
        self._stack.addWidget(self._empty)

    @property
    def runner(self) -> Runner:
        """That of the view which is shown."""
        return self._tabs[self.views.currentIndex()].runner

    @property
    def view(self) -> View:
        return self._tabs[self.views.currentIndex()].view

    def show_view(self, wanted: ShowView) -> None:
        for place, tab in enumerate(self._tabs):
            if tab.runner.analysis.name == wanted.analysis and wanted.view in (None, tab.view.id):
                self.views.setCurrentIndex(place)
                return

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()

    def _suit_views(self) -> None:
        """To the kind of response. A view that cannot serve it is greyed, with the reason as its tooltip."""
        kind = kind_of(self.bench.project)
        formula = self.bench.project.settings.formula
        is_mixed = bool(kind and formula and has_random_intercept(formula))
        with QSignalBlocker(self.views):
            for place, (runner, view) in enumerate(self._tabs):
                reason = runner.analysis.needs_least_squares
                if reason and (kind is None or kind.is_number):
                    reason = NOT_FOR_MIXED if is_mixed and not runner.analysis.serves_mixed else None
                self.views.setTabEnabled(place, reason is None)
                self.views.setTabToolTip(place, tip(reason or ""))
                is_offered = view not in runner.analysis.yes_no_views or (kind is not None and kind.is_yes_no)
                if view in runner.analysis.time_views:
                    is_offered = self.bench.project.data.time is not None
                if view in runner.analysis.mixed_views:
                    is_offered = is_mixed
                if self.views.isTabVisible(place) != is_offered:
                    self.views.setTabVisible(place, is_offered)
                    self.views.updateGeometry()
        if any(runner.analysis.mixed_views for runner in self.runners.values()):  # one view is no choice
            self.views.setVisible(sum(map(self.views.isTabVisible, range(len(self._tabs)))) > 1)

    def _follow(self) -> None:
        if self.isVisible():
            self._suit_views()
        for runner in self.runners.values():
            runner.follow(self.isVisible() and runner is self.runner)
        if self.isVisible():
            for name, form in self.forms.items():
                form.refresh(self.bench.project, self.runners[name] is self.runner, self.view)
            self.refresh()

    def refresh(self) -> None:
        result = self.runner.result
        section = result.section(self.view) if result else None
        self._refresh_run_bar()
        self._refresh_notices(has_section=section is not None)
        if section:
            self.show_section(section)
        else:
            self._show_empty()
        self._refresh_veil(has_section=section is not None)

    def _refresh_run_bar(self) -> None:
        runner = self.runner
        is_partial = runner.result is not None and runner.is_current and not runner.result.finished
        if runner.is_running:
            can_take_long = runner.analysis.estimate is not None
            self._run_bar.setVisible(runner.was_asked and can_take_long)
            self._run_text.setText("Running. These leaders are the best so far." if is_partial else "Running…")
            self.run_button.setText("Cancel")
        else:
            self._run_bar.setVisible(runner.estimate is not None or is_partial)
            self._run_text.setText(runner.estimate.text if runner.estimate else "Stopped before the end.")
            self.run_button.setText("Run")

    def _refresh_notices(self, has_section: bool) -> None:
        """While a result is being replaced, its notices stay with it."""
        runner = self.runner
        if runner.is_current and runner.result:
            is_too_early = runner.is_running and not self.has_early_notices
            notices = [] if is_too_early else notices_in_view(runner.analysis, runner.result, self.view)
            notices += notes_on_reading(runner.analysis, self.bench.project)
            self.notices.show_notices(self.bench.with_verdict(notices, runner.result))
        elif not has_section:
            self.notices.show_notices([])
        elif not runner.is_running:
            self.notices.show_notices([], runner.refusal)

    def _refresh_veil(self, has_section: bool) -> None:
        runner = self.runner
        if not has_section or runner.is_current:
            self.veil.lift()
        elif runner.is_running:
            self.veil.cover_soon()
        else:
            self.veil.cover()

    def _show_empty(self) -> None:
        runner = self.runner
        refusal = self.runner.refusal
        missing = "This view does not apply with these options." if runner.is_current and not runner.is_running else ""
        self.message.setText(str(refusal)[:600] if refusal else missing)
        self._remedy.setVisible(bool(refusal and refusal.remedy))
        self._build.setVisible(refusal is not None and refusal.remedy == ADD_ALL)
        if refusal and refusal.remedy:
            named(self._remedy, refusal.remedy.label).setText(literal(refusal.remedy.label[:50]))
        self._stack.setCurrentWidget(self._empty)

    def show_section(self, section: Section) -> None:
        if section.view not in self.sections:
            self.sections[section.view] = self.new_view()
        view = self.sections[section.view]
        if view.section is not section:
            view.show_section(section)
        self._stack.setCurrentWidget(view)

    def new_view(self) -> SectionView:
        view = SectionView(self.bench, self.keeps)
        view.picked.connect(self._row_picked)
        view.activated.connect(self.row_activated)
        view.model_chosen.connect(self._choose_model)
        view.remedy_chosen.connect(self.resolve)
        view.dragged.connect(self._dragged)
        self._stack.addWidget(view)
        return view

    def keeps(self, model: Row) -> bool:
        """Whether a row passes the panel's own filter."""
        return True

    def row_activated(self, picked: Row) -> None:
        """For a panel in which a click on a row leads somewhere."""

    def _row_picked(self, table: Table, picked: Row) -> None:
        if isinstance(number := picked.get("row"), int):
            self.bench.select(np.array([number - 1]), self)
        if table.picks:
            self.bench.set_view(self.runner.analysis, **{table.picks: picked["option_value"]})

    def _choose_model(self, chosen: ModelAction, formula: str) -> None:
        if chosen is ModelAction.USE:
            self.bench.use_model(formula, self.runner.result)
        else:
            self.bench.keep_model(formula, self.runner.result)
        if chosen is ModelAction.COMPARE:
            self.bench.wanted.emit(ShowView("compare"))

    def _set_option(self, analysis: AnyAnalysis, what: str, name: str, value: object) -> None:
        self.bench.set_options(analysis, what, **{name: value})

    def _dragged(self, name: str, value: float) -> None:
        analysis = self.runner.analysis
        self._set_option(analysis, f"Change {analysis.options.model_fields[name].title}", name, value)

    def _run_or_cancel(self) -> None:
        if self.runner.is_running:
            self.runner.cancel()
        else:
            self.runner.run()

    def resolve(self, remedy: Remedy) -> None:
        analysis = self.runner.analysis
        if remedy.action == ShowLedger():
            self.bench.wanted.emit(ledger_of(analysis))
        else:
            self.bench.resolve(remedy, analysis, self.runner.result)

    def _resolve_refusal(self) -> None:
        if self.runner.refusal and self.runner.refusal.remedy:
            self.resolve(self.runner.refusal.remedy)
