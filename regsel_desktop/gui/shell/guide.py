"""The seven steps of building a model, in the status bar: what is done, and what comes next."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QMenu, QSizePolicy, QWidget

from regsel_desktop.actions import ShowView, WindowCommand
from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.design.frame import FINAL_FIT
from regsel_desktop.gui.data.holdout import HoldoutDialog, holdout_of, remove_holdout
from regsel_desktop.gui.kit import theme
from regsel_desktop.gui.kit.widgets import OneLine, action, button, icon_button, row, with_menu
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal
from regsel_desktop.project.kept import find_kept
from regsel_desktop.project.state import Purpose
from regsel_desktop.project.terms import candidates_of, model_of
from regsel_desktop.results.figures import PALETTE

# Each purpose, and the panel in which its candidates are weighed.
PURPOSES: dict[Purpose, tuple[str, ShowView]] = {
    "explain": ("Explain the effect of one variable", ShowView("effect")),
    "describe": ("Find which variables matter", ShowView("subsets")),
    "predict": ("Predict new cases", ShowView("stepwise")),
}


@dataclass(frozen=True)
class Stage:
    advice: str
    is_done: Callable[[Workbench], bool]


def _seen(*analyses: str) -> Callable[[Workbench], bool]:
    return lambda bench: not bench.analyses.keys().isdisjoint(analyses)


def _has_candidates(bench: Workbench) -> bool:
    try:
        return bool(candidates_of(bench.project).terms)
    except Refusal:
        return False


def _is_kept(bench: Workbench) -> bool:
    project = bench.project
    return _has_candidates(bench) and find_kept(project.settings, model_of(project), project.data) is not None


def _is_split(bench: Workbench) -> bool:
    return holdout_of(bench) is not None or "split" in bench.project.settings.options.get("validate", {})


STAGES = {
    "Purpose": Stage("say what the model is for", lambda bench: bench.project.settings.purpose is not None),
    "Variables": Stage("choose the response, and add the terms that could matter", _has_candidates),
    "Explore": Stage("plot the response against the variables", _seen("relation", "correlations")),
    "Split": Stage("say which rows test the model", _is_split),
    "Candidates": Stage("search for good models", _seen("stepwise", "subsets", "sizes", "penalized", "effect")),
    "Evaluate": Stage(
        "check the residuals, and how much is luck",
        lambda bench: _seen("diagnose")(bench) and _seen("luck", "validate")(bench),
    ),
    "Final model": Stage("keep the model that you choose, and report it", _is_kept),
}


def is_wanted() -> bool:
    return bool(QSettings().value("guide", True, bool))


class Guide(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self.done: dict[str, bool] = {}
        handlers: dict[str, Callable[[], object]] = {
            "Variables": lambda: bench.wanted.emit(
                WindowCommand("add-all-variables" if bench.project.settings.formula else "choose-response")
            ),
            "Explore": partial(bench.wanted.emit, ShowView("relation")),
            "Candidates": lambda: bench.wanted.emit(PURPOSES[bench.project.settings.purpose or "describe"][1]),
            "Evaluate": lambda: bench.wanted.emit(ShowView("luck" if "diagnose" in bench.analyses else "diagnose")),
            "Final model": self._finish,
        }
        self.buttons = {}
        for title, stage in STAGES.items():
            self.buttons[title] = button(title, handlers.get(title), "link", help_text=f"{stage.advice.capitalize()}.")
            self.buttons[title].setAccessibleName(f"Guide: {title}")
        with_menu(self.buttons["Purpose"], self._fill_purposes)
        with_menu(self.buttons["Split"], self._fill_splits)
        self.advice = OneLine(role="muted")
        hide = icon_button("close", "Hide the guide; the View menu brings it back", self.toggle)
        hide.setFixedHeight(self.buttons["Purpose"].sizeHint().height())
        self.setLayout(row(hide, *self.buttons.values(), self.advice, None, spacing=4))
        bench.saved_changed.connect(self._refresh)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._refresh()

    def toggle(self) -> None:
        QSettings().setValue("guide", not is_wanted())
        self.setVisible(is_wanted())

    def _fill_purposes(self, menu: QMenu) -> None:
        for purpose, (text, _) in PURPOSES.items():
            entry = action(menu, text, partial(self._set_purpose, purpose))
            entry.setCheckable(True)
            entry.setChecked(purpose == self._bench.project.settings.purpose)

    def _set_purpose(self, purpose: Purpose) -> None:
        self._bench.edit("Set the purpose", lambda project: project.settings.but(purpose=purpose))

    def _fill_splits(self, menu: QMenu) -> None:
        holdout = holdout_of(self._bench)
        action(menu, "Cross-validate: every row is held out once", self._cross_validate)
        action(menu, "Hold out a test set, if rows are plentiful…", lambda: HoldoutDialog(self._bench).open())
        if holdout and not holdout.final:
            menu.addSeparator()
            action(menu, FINAL_FIT.label, partial(self._bench.resolve, FINAL_FIT))

    def _cross_validate(self) -> None:
        self._bench.set_options(analysis_named("validate"), "Choose the split", split="kfold")
        if holdout_of(self._bench):
            remove_holdout(self._bench)

    def _finish(self) -> None:
        self._bench.wanted.emit(WindowCommand("keep-model"))
        self._bench.wanted.emit(WindowCommand("show-report"))

    def _refresh(self) -> None:
        done = {title: stage.is_done(self._bench) for title, stage in STAGES.items()}
        if done == self.done:
            return
        self.done, following = done, next((title for title in done if not done[title]), None)
        for number, (title, made) in enumerate(self.buttons.items(), 1):
            name = f"numeric-{number}-circle" + "-outline" * (title != following)
            made.setIcon(
                theme.icon("check-circle", PALETTE[2])
                if done[title]
                else theme.icon(name, PALETTE[0] if title == following else theme.ICON_COLOUR)
            )
            made.setAccessibleDescription("done" if done[title] else "to do")
        self.advice.setText(f"  Next: {STAGES[following].advice}." if following else "  Every step is done.")
