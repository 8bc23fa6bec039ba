"""The seven steps of building a model, in the status bar: what is done, and what comes next."""

from collections.abc import Callable
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QMenu, QPushButton, QSizePolicy, QWidget

from regsel_desktop.actions import ShowView, WindowCommand
from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.frame import FINAL_FIT
from regsel_desktop.gui.data.holdout import HoldoutDialog, holdout_of, remove_holdout
from regsel_desktop.gui.kit import theme
from regsel_desktop.gui.kit.widgets import STRETCH, OneLine, action, button, icon_button, link_height, row, with_menu
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.project.kept import find_kept, was_built
from regsel_desktop.project.state import Purpose
from regsel_desktop.project.terms import has_candidates, model_of
from regsel_desktop.results.figures import PALETTE


class PurposeEntry(NamedTuple):
    title: str
    search: ShowView  # where its candidates are weighed


PURPOSES: dict[Purpose, PurposeEntry] = {
    "explain": PurposeEntry("Explain the effect of one variable", ShowView("effect")),
    "describe": PurposeEntry("Find which variables matter", ShowView("subsets")),
    "predict": PurposeEntry("Predict new cases", ShowView("stepwise")),
}


class Stage(IntEnum):
    """Each is the number that its button shows."""

    PURPOSE = 1
    VARIABLES = 2
    EXPLORE = 3
    SPLIT = 4
    CANDIDATES = 5
    EVALUATE = 6
    FINAL_MODEL = 7


class Wording(NamedTuple):
    title: str
    advice: str


WORDING = {
    Stage.PURPOSE: Wording("Purpose", "say what the model is for"),
    Stage.VARIABLES: Wording("Variables", "choose the response, and add the terms that could matter"),
    Stage.EXPLORE: Wording("Explore", "plot the response against the variables"),
    Stage.SPLIT: Wording("Split", "say which rows test the model"),
    Stage.CANDIDATES: Wording("Candidates", "search for good models"),
    Stage.EVALUATE: Wording("Evaluate", "check the residuals, and how much is luck"),
    Stage.FINAL_MODEL: Wording("Final model", "keep the model that you choose, and report it"),
}


def _progress_of(bench: Workbench) -> dict[Stage, bool]:
    """Whether each stage is done."""

    def has_seen(*analyses: str) -> bool:
        return any(name in bench.analyses for name in analyses)

    return {
        Stage.PURPOSE: bench.project.settings.purpose is not None,
        Stage.VARIABLES: has_candidates(bench.project),
        Stage.EXPLORE: has_seen("relation", "correlations"),
        Stage.SPLIT: _is_split(bench),
        Stage.CANDIDATES: _is_built(bench) or has_seen("stepwise", "subsets", "sizes", "penalized", "effect"),
        Stage.EVALUATE: has_seen("diagnose") and has_seen("luck", "validate"),
        Stage.FINAL_MODEL: _is_kept(bench) and bench.reported == bench.project.settings.formula,
    }


def _next_stage(done: dict[Stage, bool]) -> Stage | None:
    """A stage that the user has gone past is not asked for again."""
    # Terms come before a purpose, and models are kept to be compared, so neither shows how far the work is.
    reached = [stage for stage in Stage if done[stage] and stage not in (Stage.VARIABLES, Stage.FINAL_MODEL)]
    furthest = max(reached, default=0)
    return next((stage for stage in Stage if stage > furthest and not done[stage]), None)


def _is_kept(bench: Workbench) -> bool:
    project = bench.project
    return has_candidates(bench.project) and find_kept(project.settings, model_of(project), project.data) is not None


def _is_built(bench: Workbench) -> bool:
    return has_candidates(bench.project) and was_built(bench.project.settings, model_of(bench.project))


def _is_split(bench: Workbench) -> bool:
    return holdout_of(bench) is not None or "split" in bench.project.settings.options.get("validate", {})


def _cross_validation_text(data: Dataset) -> str:
    if data.time:
        return "Cross-validate: fit on the past, and test on what follows"
    return f"Cross-validate: every {'group' if data.groups else 'row'} is held out once"


def is_wanted() -> bool:
    """Whether the user has left the guide on."""
    return bool(QSettings().value("guide", True, bool))


class Guide(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self.done: dict[Stage, bool] = {}
        self._following: Stage | None = None
        self.buttons = {
            Stage.PURPOSE: with_menu(_button_for(Stage.PURPOSE), self._fill_purposes),
            Stage.VARIABLES: _button_for(Stage.VARIABLES, self._choose_variables),
            Stage.EXPLORE: _button_for(Stage.EXPLORE, partial(bench.wanted.emit, ShowView("relation"))),
            Stage.SPLIT: with_menu(_button_for(Stage.SPLIT), self._fill_splits),
            Stage.CANDIDATES: _button_for(Stage.CANDIDATES, self._search),
            Stage.EVALUATE: _button_for(Stage.EVALUATE, self._evaluate),
            Stage.FINAL_MODEL: _button_for(Stage.FINAL_MODEL, self._finish),
        }
        self.advice = OneLine(role="muted")
        hide = icon_button("close", "Hide the guide; the View menu brings it back", self.toggle)
        hide.setFixedHeight(link_height(self) + 2)
        self.setLayout(row(hide, *self.buttons.values(), self.advice, STRETCH, spacing=4))
        bench.saved_changed.connect(self.refresh)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.refresh()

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
        action(menu, _cross_validation_text(self._bench.project.data), self._cross_validate)
        action(menu, "Hold out a test set, if rows are plentiful…", lambda: HoldoutDialog(self._bench).open())
        if holdout and not holdout.final:
            menu.addSeparator()
            action(menu, FINAL_FIT.label, partial(self._bench.resolve, FINAL_FIT))

    def _cross_validate(self) -> None:
        self._bench.set_options(analysis_named("validate"), "Choose the split", split="kfold")
        if holdout_of(self._bench):
            remove_holdout(self._bench)

    def _choose_variables(self) -> None:
        has_response = bool(self._bench.project.settings.formula)
        self._bench.wanted.emit(WindowCommand("add-all-variables" if has_response else "choose-response"))

    def _search(self) -> None:
        purpose = self._bench.project.settings.purpose or "describe"
        self._bench.wanted.emit(PURPOSES[purpose].search)

    def _evaluate(self) -> None:
        self._bench.wanted.emit(ShowView("luck" if "diagnose" in self._bench.analyses else "diagnose"))

    def _finish(self) -> None:
        self._bench.wanted.emit(WindowCommand("keep-model"))
        self._bench.wanted.emit(WindowCommand("show-report"))

    def refresh(self) -> None:
        done = _progress_of(self._bench)
        following = _next_stage(done)
        if not done[Stage.VARIABLES]:  # the shortest way to a model comes before its purpose
            following = Stage.VARIABLES
        elif _is_built(self._bench):  # Build has searched and tested, so no step is owed
            following = None
        self.advice.setText(f"  {self._advice_on(following)}")
        if done == self.done and following is self._following:
            return
        self.done = done
        self._following = following
        for stage, stage_button in self.buttons.items():
            if done[stage]:
                icon = theme.icon("check-circle", PALETTE[2])
            elif stage is following:
                icon = theme.icon(f"numeric-{stage.value}-circle", PALETTE[0])
            else:
                icon = theme.icon(f"numeric-{stage.value}-circle-outline")
            stage_button.setIcon(icon)
            stage_button.setAccessibleDescription("done" if done[stage] else "to do")

    def _advice_on(self, following: Stage | None) -> str:
        if _is_built(self._bench):
            return "Next: read the Summary, then export the brief."
        if following is None:
            return "Every step is done." if all(_progress_of(self._bench).values()) else "Next: export the report."
        if following is not Stage.VARIABLES:
            return f"Next: {WORDING[following].advice}."
        if self._bench.project.settings.formula is None:
            return "Next: choose the response, then press Build a model."
        return "Next: press Build a model, or add terms yourself."


def _button_for(stage: Stage, handler: Callable[[], object] | None = None) -> QPushButton:
    wording = WORDING[stage]
    made = button(wording.title, handler, "link", help_text=f"{wording.advice.capitalize()}.")
    made.setAccessibleName(f"Guide: {wording.title}")
    return made
