"""A panel: a choice of views, a strip of options, the notices, and the result."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QTabBar

from regsel_desktop.actions import ShowLedger, ShowView
from regsel_desktop.analyses.base import AnyAnalysis
from regsel_desktop.data.reading.options import SHOW_OPTIONS
from regsel_desktop.gui.kit.flow_layout import FlowLayout
from regsel_desktop.gui.kit.widgets import STRETCH, action, button, column, frame, label, literal, named, row, styled
from regsel_desktop.gui.panels.options_form import OptionsForm
from regsel_desktop.gui.panels.page import Page
from regsel_desktop.gui.panels.runner import Runner
from regsel_desktop.gui.results.notices import NoticeList
from regsel_desktop.gui.results.section_view import SectionView
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Remedy
from regsel_desktop.results.result import Section, View
from regsel_desktop.results.tables import Row, Table

VEIL_MILLISECONDS = 100  # dimming a result that is replaced sooner than this would only flicker


class Panel(Page):
    def __init__(self, bench: Workbench, analyses: Sequence[AnyAnalysis]) -> None:
        super().__init__(bench, analyses)
        self.runners = {analysis.name: Runner(bench, analysis, self) for analysis in analyses}
        self.forms = {
            analysis.name: OptionsForm(analysis, partial(self._set_option, analysis)) for analysis in analyses
        }
        self._places = [(self.runners[analysis.name], view) for analysis in analyses for view in analysis.views]
        self.sections: dict[View, SectionView] = {}
        self.views = styled(named(QTabBar(expanding=False, usesScrollButtons=False), "Views"), "views")
        self.views.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        for _, view in self._places:
            self.views.addTab(view.title)
        self.strip = FlowLayout()
        if len(self._places) > 1:
            self.strip.addWidget(self.views)
        for form in self.forms.values():
            for control in form.controls.values():
                self.strip.addWidget(control)
        self.notices = NoticeList(self.resolve)

        self.run_button = button("Run", self._run_or_cancel, "primary")
        self._size = label(wrap=True)
        run_row = row(self._size, self.run_button, margin=4)
        run_row.setStretch(0, 1)
        self._run_bar = frame(run_row, "info")
        self.message, self._remedy = label(role="large", wrap=True), button("", self._resolve_refusal, "primary")
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._empty = frame(
            column(STRETCH, self.message, row(STRETCH, self._remedy, STRETCH), STRETCH, margin=20, spacing=14)
        )
        self._stack = QStackedWidget()
        self._stack.addWidget(self._empty)
        self.veil = label("Out of date", "veil")
        self.veil.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.veil.setParent(self._stack)
        self.veil.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.veil.hide()
        self._veil_timer = QTimer(self, singleShot=True, interval=VEIL_MILLISECONDS)
        self._veil_timer.timeout.connect(self._cover)
        self.top = column()  # for a panel's own widgets
        layout = column(self.strip, self.top, self._run_bar, self.notices, self._stack, margin=5)
        layout.setStretch(4, 1)
        self.setLayout(layout)
        self._stack.installEventFilter(self)

        action(self, "Run", self._run_or_cancel, "Ctrl+R").setShortcutContext(Qt.ShortcutContext.WindowShortcut)
        self.views.currentChanged.connect(self._follow)
        bench.changed.connect(self._follow)
        for runner in self.runners.values():
            runner.changed.connect(self.refresh)

    @property
    def runner(self) -> Runner:
        return self._places[self.views.currentIndex()][0]

    @property
    def view(self) -> View:
        return self._places[self.views.currentIndex()][1]

    def show_view(self, wanted: ShowView) -> None:
        for place, (runner, view) in enumerate(self._places):
            if runner.analysis.name == wanted.analysis and wanted.view in (None, view.id):
                self.views.setCurrentIndex(place)
                return

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self.veil.resize(self._stack.size())
        return False

    def _follow(self) -> None:
        for runner in self.runners.values():
            runner.follow(self.isVisible() and runner is self.runner)
        if self.isVisible():
            for name, form in self.forms.items():
                form.refresh(self.bench.project, self.runners[name] is self.runner, self.view)
            self.refresh()

    def refresh(self) -> None:
        runner, result = self.runner, self.runner.result
        section = result.section(self.view) if result else None
        is_search = runner.analysis.estimate is not None
        unfinished = result is not None and runner.is_current and not result.finished
        waiting = runner.estimate is not None or (unfinished and not runner.is_running)
        self._run_bar.setVisible(waiting or (runner.is_running and runner.was_asked and is_search))
        if runner.is_running:
            self._size.setText("Running. These leaders are the best so far." if unfinished else "Running…")
        else:
            self._size.setText(runner.estimate.text if runner.estimate else "Stopped before the end.")
        self.run_button.setText("Cancel" if runner.is_running else "Run")
        if runner.is_current and result:
            in_view = [None, *(table.name for table in (section.tables if section else ()))]
            notices = [notice for notice in result.notices if notice.table in in_view and not runner.is_running]
            if runner.analysis.name not in ("fit", "summary"):  # how the file was read need not follow the user around
                notices = [n for n in notices if n.remedy != SHOW_OPTIONS or n.severity == "warning" or n.column]
            self.notices.show_notices(self.bench.with_verdict(notices, result))
        elif not runner.is_running or not section:
            self.notices.show_notices([], runner.refusal if section else None)

        if section:
            self.show_section(section)
        else:
            self._show_empty()
        if not section or runner.is_current:
            self._veil_timer.stop()
            self.veil.hide()
        elif not runner.is_running:
            self._cover()
        elif not self._veil_timer.isActive():
            self._veil_timer.start()

    def _cover(self) -> None:
        self.veil.show()
        self.veil.raise_()

    def _show_empty(self) -> None:
        runner, refusal = self.runner, self.runner.refusal
        missing = "This view does not apply with these options." if runner.is_current and not runner.is_running else ""
        self.message.setText(str(refusal)[:600] if refusal else missing)
        self._remedy.setVisible(bool(refusal and refusal.remedy))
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

    def _choose_model(self, how: str, formula: str) -> None:
        if how == "Use":
            self.bench.use_model(formula, self.runner.result)
        else:
            self.bench.keep_model(formula, self.runner.result)
        if how == "Compare":
            self.bench.wanted.emit(ShowView("compare"))

    def _set_option(self, analysis: AnyAnalysis, what: str, name: str, value: object) -> None:
        self.bench.set_options(analysis, what, **{name: value})

    def _run_or_cancel(self) -> None:
        if self.runner.is_running:
            self.runner.cancel()
        else:
            self.runner.run()

    def resolve(self, remedy: Remedy) -> None:
        analysis = self.runner.analysis
        if remedy.action != ShowLedger():
            self.bench.resolve(remedy, analysis, self.runner.result)
        elif analysis.takes("candidates", "scope"):
            self.bench.wanted.emit(ShowLedger("candidates"))
        elif analysis.takes("formulas"):
            self.bench.wanted.emit(ShowLedger("comparison"))
        else:
            self.bench.wanted.emit(ShowLedger("model"))

    def _resolve_refusal(self) -> None:
        if self.runner.refusal and self.runner.refusal.remedy:
            self.resolve(self.runner.refusal.remedy)
