"""The formula line, with the model's vital figures or the reason why what is typed will not do."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QWidget

from regsel_desktop.actions import RemoveVariable, SetGroupsTo, SetTimeTo, ShowLedger
from regsel_desktop.analyses.shared.status import Status, check_formula, typed_formula
from regsel_desktop.analyses.shared.vocabulary import vocabulary_of
from regsel_desktop.gui.kit.expression_line import ExpressionLine
from regsel_desktop.gui.kit.widgets import (
    STRETCH,
    OneLine,
    button,
    column,
    is_undo,
    link_height,
    literal,
    named,
    row,
    styled,
)
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal, Remedy
from regsel_desktop.progress import Cancelled, Progress
from regsel_desktop.project.sheets import naming_other_sheets
from regsel_desktop.project.state import Project, Settings
from regsel_desktop.project.storage import Saved
from regsel_desktop.project.structure import set_groups, set_time, with_model
from regsel_desktop.project.terms import with_formula
from regsel_desktop.results.formatting import cell_text
from regsel_desktop.runtime.jobs import Job

PAUSE_MILLISECONDS = 350


class FormulaBar(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self._job: Job[str] | None = None
        self._shown: str | None = None  # the project's formula that the line stands for
        self._mistake: Refusal | None = None
        self.is_pending = False  # what is typed has been neither taken nor refused yet
        self._is_entered = True  # the user has pressed Enter, or left the line, since typing in it
        self.line = styled(ExpressionLine("Formula"), "formula")
        self.line.setPlaceholderText("Type a formula such as  y ~ x1 + x2,  or choose a response at the left")
        self.line.installEventFilter(self)
        self.keep = button(
            "Keep model", self.keep_model, icon="pin-outline", help_text="Keep it to compare or come back to"
        )
        self.rows = button(
            "", lambda: bench.wanted.emit(ShowLedger("model")), "link", help_text="Show where every row went"
        )
        self.message = OneLine(role="muted")
        self.message.setMinimumHeight(link_height(self))
        self._mend = button("", self._apply_remedy, "link")
        below = row(self.rows, self.message, self._mend, STRETCH, spacing=12)
        self.setLayout(column(row(self.line, self.keep), below, spacing=2))

        self._pause = QTimer(self, singleShot=True, interval=PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self._check)
        self.line.textEdited.connect(self._typed)
        self.line.returnPressed.connect(self._check)
        self.line.editingFinished.connect(self._finished)
        bench.confirm_formula = self.confirm
        bench.changed.connect(self._refresh)
        bench.status_changed.connect(self._show_status)
        self._refresh()

    @property
    def unfinished(self) -> str | None:
        """What is typed, if it is not valid and so is not the model."""
        return self.line.text() if self._mistake else None

    def resume(self, text: str) -> None:
        """Put back what was unfinished when the project was saved. Even if it is valid now, the saved model stands."""
        project = self._bench.project
        self.line.setText(text)
        try:
            check_formula(project.data, text, project.settings.formula)
        except Refusal as refusal:
            self._refuse(refusal)
        else:
            self._refuse(Refusal("This formula is not the model yet. Press Enter in the line to use it."))

    def _enter(self, text: str) -> None:
        self.line.setText(text)
        self.is_pending = True
        self.settle()

    def settle(self) -> None:
        """Take or refuse what is typed at once, for whatever is about to use the model."""
        if not self.is_pending:
            return
        self._stop_checking()
        text = self.line.text()
        project = self._bench.project
        if not text.strip():
            self._refuse(None)
            return
        try:
            formula = check_formula(project.data, text, project.settings.formula)
        except Refusal as refusal:
            self._refuse(refusal)
        else:
            self._accept(formula, at_once=True)

    def confirm(self) -> bool:
        """Whether the model is the one that is typed. If not, the user is told why."""
        self.is_pending = self.is_pending or self._mistake is not None  # the data may have changed to suit it
        self.settle()
        if self._mistake:
            self._bench.bridge.report(Refusal(f"Correct the formula first, or undo the typing. {self._mistake}"))
        return self._mistake is None

    def keep_model(self) -> None:
        if self.confirm():
            self._bench.keep_model()

    def snapshot(self) -> Saved:
        """All of the work, with the formula as it is typed."""
        self.settle()
        return replace(self._bench.snapshot(), unfinished_formula=self.unfinished)

    def differs_from(self, saved: Saved | None) -> bool:
        """Whether any of the work, or the formula as it is typed, is missing from `saved`."""
        self.settle()
        if saved is None or self._bench.differs_from(saved):
            return True
        return self.unfinished not in (None, saved.unfinished_formula)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Undo first drops what is typed but not yet part of the project, and after that belongs to the project."""
        if not is_undo(event):
            return False
        if not self._mistake and not self.is_pending:
            return event.type() == QEvent.Type.ShortcutOverride
        if event.type() == QEvent.Type.KeyPress:
            self._restore()
            return True
        return False

    def _restore(self) -> None:
        self._stop_checking()
        self._shown = self._bench.project.settings.formula
        self._mistake = None
        self.is_pending = False
        self.line.setText(self._shown or "")
        self.line.setCursorPosition(0)
        self._show_status()

    def _typed(self) -> None:
        self._stop_checking()
        self.is_pending = True
        self._is_entered = False
        self.keep.setEnabled(True)
        self.line.underline(None)
        self._pause.start()

    def _finished(self) -> None:
        self._is_entered = True
        if self._pause.isActive():
            self._check()
        elif not self.is_pending and not self._mistake:
            self._write_out()
        self._bench.history.seal()

    def _stop_checking(self) -> None:
        self._pause.stop()
        if self._job:
            self._job.supersede()

    def _check(self) -> None:
        self._stop_checking()
        self.is_pending = True
        text = self.line.text()
        project = self._bench.project

        def check(progress: Progress) -> str:
            with naming_other_sheets(project.table, progress):
                return check_formula(project.data, text, project.settings.formula)

        if text.strip():
            self._job = self._bench.bridge.start("", check, self._accept, self._refuse)
        else:
            self._refuse(None)

    def _accept(self, formula: str, at_once: bool = False) -> None:
        """The line keeps what is typed, though the model may get more, until the user is done with it."""

        def change(project: Project) -> Settings:
            settings = with_model(project, with_formula(project.settings, formula))
            if formula == self.line.text():
                self._shown = settings.formula
            return settings

        self._bench.edit("Edit the formula", change, continues=True, at_once=at_once)
        self._refuse(None)
        if self._is_entered:
            self._write_out()

    def _write_out(self) -> None:
        """Show the random intercept that Groups has added to what is typed."""
        formula = self._bench.project.settings.formula
        text = self.line.text()
        if formula and text.strip() and formula != text and formula.startswith(text) and formula == self._shown:
            self.line.setText(formula)

    def _refuse(self, failure: Refusal | Cancelled | None) -> None:
        self.is_pending = False
        self.keep.setEnabled(self._bench.project.settings.formula is not None)
        self._mistake = failure if isinstance(failure, Refusal) else None
        self._show_status()

    def _remedy(self) -> Remedy | None:
        """The remedy for what is typed, if that is to do without a variable, or to set Groups or Time."""
        remedy = self._mistake.remedy if self._mistake and not self.is_pending else None
        return remedy if remedy and isinstance(remedy.action, RemoveVariable | SetGroupsTo | SetTimeTo) else None

    def _apply_remedy(self) -> None:
        remedy = self._remedy()
        match remedy and remedy.action:
            case RemoveVariable(variable):
                self._remove_variable(variable)
            case SetGroupsTo(name):
                self._retry_after("Set the groups", partial(set_groups, column=name))
            case SetTimeTo(name):
                self._retry_after("Set the time", partial(set_time, column=name))

    def _retry_after(self, label: str, change: Callable[[Project], Settings]) -> None:
        typed = self.line.text()
        self._bench.edit(label, change, at_once=True)
        self._enter(typed)

    def _remove_variable(self, variable: str) -> None:
        """From what is typed, which is not yet the project's model."""
        project = self._bench.project
        try:
            typed = typed_formula(project.data, self.line.text(), project.settings.formula)
        except Refusal as refusal:  # the data have changed since
            self._refuse(refusal)
            return
        self._enter(str(typed.with_terms(term for term in typed.terms if variable not in term.key)))
        self.line.setCursorPosition(0)

    def _refresh(self) -> None:
        project = self._bench.project
        self.line.know(project.data.columns)
        self.keep.setEnabled(project.settings.formula is not None)
        if project.settings.formula != self._shown:
            self._restore()
        self._show_status()

    def _show_status(self) -> None:
        status = self._mistake or self._bench.status
        total = self._bench.project.data.row_count
        self.line.underline(status.span if isinstance(status, Refusal) else None)
        styled(self.message, "error" if isinstance(status, Refusal) else "muted")
        self.rows.setVisible(isinstance(status, Status))
        remedy = self._remedy()
        self._mend.setVisible(remedy is not None)
        if remedy:
            named(self._mend, remedy.label).setText(literal(remedy.label[:50]))
        if isinstance(status, Status):
            used = int(status.used.sum())
            self.rows.setText(
                f"{used:,} of {total:,} rows, {total - used:,} left out" if used < total else f"All {total:,} rows"
            )
            figures = (
                (field.label, cell_text(status.statistics[field.key], field.kind))
                for field in vocabulary_of(status.spec).status
            )
            texts = [f"{name} {value}" for name, value in figures if value]
            if not status.spec.is_least_squares:
                kind = vocabulary_of(status.spec).model
                texts.insert(0, kind[0].upper() + kind[1:])  # Poisson keeps its capital
            self.message.setText("     ".join(texts))
        elif status:
            self.message.setText(str(status))
        elif self._shown:
            self.message.setText("")
        else:
            self.message.setText(f"{total:,} rows. Choose the response at the left, then press Build a model.")
