"""The holdout and the notice of optimism, through the window."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QSpinBox

from regsel_desktop.data.steps import HoldOut, Rename
from regsel_desktop.gui.shell.guide import Stage
from tests.support import EXAMPLES

HOLD_OUT = "Hold out a test set, if rows are plentiful…"


def split_menu(user):
    return user.space.guide.buttons[Stage.SPLIT].menu()


def test_the_guide_seals_a_share_until_the_final_fit(user):
    user.open(EXAMPLES / "diabetes.csv", "y ~ bmi + bp")
    user.trigger(split_menu(user), HOLD_OUT)
    user.find("Share", user.dialog, QSpinBox).setValue(50)
    user.find("Seed", user.dialog, QSpinBox).setValue(7)
    user.click("OK", user.dialog)
    assert user.settings.steps == (HoldOut(share=0.5, seed=7, response="y"),)
    assert user.space.guide.done[Stage.SPLIT]
    for panel in ("Explore", "Stepwise", "Diagnose", "Fit"):
        assert user.show(panel).runner.result.n == 221
    assert user.notices["rows-held-out"].startswith("221 rows held out")

    user.answering("Cancel", lambda: user.click("Fit the final model on all rows…", user.panel))
    assert user.panel.runner.result.n == 221
    user.answering("Fit on all rows", lambda: user.click("Fit the final model on all rows…", user.panel))
    assert user.panel.runner.result.n == 442
    user.bench.undo()
    user.settle()
    assert user.panel.runner.result.n == 221
    user.trigger(split_menu(user), "Cross-validate: every row is held out once")
    assert user.settings.steps == ()


def test_every_control_of_the_holdout_dialog(user, controls):
    user.open(EXAMPLES / "prestige.csv", "prestige ~ education")
    for answer in ("Cancel", "OK"):
        user.trigger(split_menu(user), HOLD_OUT)
        controls.watch(user.dialog)
        user.choose("Test rows", "At random", user.dialog)
        user.choose("Keep together", "census", user.dialog)
        for name in ("Share", "Seed"):
            QTest.keyClick(user.find(name, user.dialog, QSpinBox), Qt.Key.Key_Up)
        user.click(answer, user.dialog)
    assert user.settings.steps == (HoldOut(share=0.26, groups="census", seed=2, response="prestige"),)
    assert controls.untouched == {"QSpinBox How many"}  # which needs Time


def test_the_last_periods_are_the_usual_holdout_in_time(user, tmp_path):
    rows = (f"{2020 + row // 12}-{row % 12 + 1:02}-01,{row % 5},{row % 7 if row < 60 else ''}" for row in range(63))
    (tmp_path / "sales.csv").write_text("month,x,y\n" + "\n".join(rows))
    user.open(tmp_path / "sales.csv", "y ~ x")
    user.bench.set_time("month")
    user.settle()
    user.trigger(split_menu(user), HOLD_OUT)
    assert user.find("How many", user.dialog, QSpinBox).value() == 12
    QTest.keyClick(user.find("How many", user.dialog, QSpinBox), Qt.Key.Key_Down)
    user.click("OK", user.dialog)
    assert user.settings.steps[-1] == HoldOut(last=11, response="y")
    assert user.show("Fit").runner.result.n == 49


def test_compare_names_the_models_that_a_search_chose(user):
    user.open(EXAMPLES / "diabetes.csv", "y ~ age + sex + bmi + bp + s1 + s5")
    user.click("Keep model")
    user.show("Stepwise")
    user.click("Use this model", user.panel)
    user.show("Compare")
    assert user.notices["selected-model"].endswith("optimistic p-values and fit: Model 2.")


def test_a_holdout_by_groups_and_then_by_a_column(user, tmp_path):
    rows = (f"{row % 7},{row % 5},s{row // 10},{'test' if row < 8 else 'train'}" for row in range(40))
    (tmp_path / "sites.csv").write_text("y,x,site,set\n" + "\n".join(rows))
    user.open(tmp_path / "sites.csv", "y ~ x")
    user.trigger(user.menu("Data"), "Hold out a test set…")
    user.choose("Keep together", "site", user.dialog)
    user.click("OK", user.dialog)
    assert user.show("Fit").runner.result.n == 30
    user.space.dock.steps.edit()
    user.choose("Test rows", "Marked in set", user.dialog)
    user.click("Cancel", user.dialog)
    assert user.settings.steps == (HoldOut(groups="site", response="y"),)
    user.trigger(split_menu(user), HOLD_OUT)
    user.choose("Test rows", "Marked in set", user.dialog)
    user.click("OK", user.dialog)
    assert user.settings.steps == (HoldOut(column="set"),)
    assert user.panel.runner.result.n == 32


def test_a_searched_model_stays_optimistic_however_it_is_edited(user):
    user.open(EXAMPLES / "diabetes.csv", "y ~ age + sex + bmi + bp + s1 + s5")
    user.click("Keep model")
    user.show("Stepwise")
    user.click("Use this model", user.panel)
    user.show("Fit")
    for formula in ("y ~ s5 + bmi", "log(y) ~ bmi + age"):
        user.type_formula(formula)
        assert "optimistic" in user.notices["selected-model"]
    user.type_formula("bp ~ age")
    assert "selected-model" not in user.notices
    user.type_formula("y ~ bmi")
    user.bench.add_step(Rename(column="y", name="progress"))
    user.settle()
    assert "optimistic" in user.notices["selected-model"]
    user.click_item(user.space.sidebar.kept, "Model 1")
    user.click("Use the selected model")
    assert "selected-model" not in user.notices
