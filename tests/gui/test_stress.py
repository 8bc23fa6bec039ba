"""Whatever is done, in whatever order and however fast, what ends up on screen is what a fresh computation gives."""

import os
import random
from functools import partial
from typing import NamedTuple

import pytest

from regsel_desktop.data import steps
from regsel_desktop.gui.kit.widgets import Choice
from regsel_desktop.gui.panels.panel import Panel
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from regsel_desktop.project.opening import start_project
from regsel_desktop.project.requests import request_for
from regsel_desktop.project.structure import set_errors
from regsel_desktop.project.structure_choices import error_choices
from tests.combinations import KINDS, table
from tests.gui.driver import pause
from tests.support import EXAMPLES, table_from

FORMULAS = [
    "weight ~ weeks + gained * habit",
    "log(weight) ~ . - fage",
    "weight ~ 0 + sex + poly(mage, 2)",
    "weight ~ 1",
    "weight ~ (",
    "weeks ~ visits + premie",
]
STEPS = [
    steps.Filter(condition="mage > 22"),
    steps.Exclude(rows=(1, 464), reason=""),
    steps.Derive(name="gained", expression="gained / 2"),
    steps.SetBaseline(column="habit", level="smoker"),
    steps.Rename(column="weeks", name="term length"),
    steps.Drop(column="sex"),
    steps.ChangeType(column="visits", kind="category"),
]


PANEL_FORMULAS = [
    *(f"{response} ~ x + z + g" for response, _ in KINDS.values()),
    "size ~ month + month(month) + lag(size) + x",
    "left ~ x * g + (1 | site)",
    "visits ~ ns(x, 3) + lag(z) + offset(log(w))",
]
PANEL_STEPS = [
    steps.Filter(condition="x > -1"),
    steps.Exclude(rows=(1, 40), reason=""),
    steps.HoldOut(share=0.25),
    steps.HoldOut(last=4),
    steps.Rename(column="site", name="my site"),
    steps.Drop(column="z"),
]


class Work(NamedTuple):
    """A table, and what is done to it besides what any table gets."""

    text: str
    formulas: list[str]
    steps: list
    choices: tuple[str, ...] = ()  # menus beside the response


WORKS = {
    "births": Work((EXAMPLES / "births14.csv").read_text(), FORMULAS, STEPS),
    "panel": Work(
        table(is_panel=True).content.decode(),
        PANEL_FORMULAS,
        PANEL_STEPS,
        ("Groups", "Time", "Weights", "Kind of response"),
    ),
}


def act(user, chance, path, work):
    """Do one thing at random, without waiting for its outcome."""
    bench = user.bench
    sidebar = user.space.sidebar
    documents = user.window.documents
    panel = user.panel

    def type_formula():
        user.space.formula.line.setText(chance.choice(work.formulas))
        user.space.formula.line.returnPressed.emit()

    def go_somewhere():
        user.space.tabs.setCurrentIndex(chance.randrange(user.space.tabs.count()))
        if isinstance(user.panel, Panel):
            user.panel.views.setCurrentIndex(chance.randrange(user.panel.views.count()))

    def choose(name):
        for choice in sidebar.findChildren(Choice):
            if choice.accessibleName() == name and choice.isVisible() and choice.isEnabled():
                place = chance.choice([at for at in range(choice.count()) if choice.model().item(at).isEnabled()])
                choice.setCurrentIndex(place)
                choice.activated.emit(place)

    def reopen():
        user.settle()
        documents.save()
        user.settle()
        settings = user.settings
        user.open(path)
        assert user.bench is not bench and user.settings == settings

    chance.choice(
        [
            type_formula,
            go_somewhere,
            go_somewhere,
            go_somewhere,
            lambda: sidebar.terms.toggle(
                chance.randint(1, 3), chance.sample(sidebar.terms.terms, min(len(sidebar.terms.terms), 1))
            ),
            lambda: bench.add_step(chance.choice(work.steps)),
            lambda: bench.change_steps("Remove", lambda old: old[1:]),
            lambda: bench.edit("Errors", lambda now: set_errors(now, chance.choice(list(error_choices(now))))),
            *(partial(choose, name) for name in work.choices),
            bench.keep_model,
            bench.undo,
            lambda: bench.undo(1),
            lambda: isinstance(panel, Panel) and panel.runner.run(),
            user.window.bridge.cancel,
            documents.autosave.write,
            reopen if chance.random() < 0.3 else documents.save,
        ]
    )()


def assert_same_cells(shown, fresh):
    for row, expected in zip(shown.rows, fresh.rows, strict=True):
        for key, cell in expected.items():
            if isinstance(cell, float):
                assert row[key] == pytest.approx(cell, rel=1e-5, abs=1e-7, nan_ok=True)
            else:
                assert row[key] == cell


@pytest.mark.parametrize("seed", range(int(os.environ.get("REGSEL_SEEDS", "4"))))
@pytest.mark.parametrize("name", WORKS)
def test_random_work(user, choosing, tmp_path, name, seed):
    chance = random.Random(seed)
    work = WORKS[name]
    path = choosing(tmp_path / "work.regsel")
    (tmp_path / "work.csv").write_text(work.text)
    user.open(tmp_path / "work.csv", work.formulas[0])
    for _ in range(12):
        for _ in range(8):
            act(user, chance, path, work)
            pause(chance.choice([0, 0, 0.003, 0.03]))
        user.settle()
        if not isinstance(user.panel, Panel):
            continue
        runner = user.panel.runner
        if runner.estimate or (runner.result and not runner.result.finished):
            runner.run()
            user.settle()
        try:
            project = start_project(table_from(work.text), user.settings, Progress())
            fresh = request_for(project, runner.analysis).run(Progress())
        except Refusal as refusal:
            assert str(runner.refusal) == str(refusal) and not runner.is_current
            continue
        assert runner.is_current and runner.result.n == fresh.n
        for key, expected in fresh.tables.items():
            assert_same_cells(runner.result.tables[key], expected)


def test_reopening_keeps_the_model_though_a_refused_formula_has_become_valid(user, choosing, tmp_path):
    user.open(EXAMPLES / "cement.csv", "y ~ x1")
    user.bench.add_step(steps.Drop(column="x2"))
    user.settle()
    user.type_formula("y ~ x2")
    user.bench.undo()
    user.settle()
    path = choosing(tmp_path / "work.regsel")
    user.window.documents.save()
    user.settle()
    user.open(path)
    formula = user.space.formula
    assert user.settings.formula == "y ~ x1" and not user.window.isWindowModified()
    assert formula.line.text() == "y ~ x2"
    assert formula.message.text() == "This formula is not the model yet. Press Enter in the line to use it."
    formula.line.returnPressed.emit()
    user.settle()
    assert user.settings.formula == "y ~ x2"
