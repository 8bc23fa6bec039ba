"""From a workbook to each panel's numbers. They are R's for Hald's cement data."""

import csv
import subprocess
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QAbstractItemView, QApplication, QComboBox, QLabel, QLineEdit

from regsel_desktop.gui.files.examples import EXAMPLES as STARTERS
from regsel_desktop.gui.kit import theme
from tests.gui.driver import pause, wait_until
from tests.support import EXAMPLES, ROOT, noise_file, workbook


@pytest.fixture
def cement(user, tmp_path):
    header, *rows = csv.reader((EXAMPLES / "cement.csv").read_text().splitlines())
    user.open(workbook(tmp_path / "cement.xlsx", [header, *(map(float, row) for row in rows)]), "y ~ x1 + x2 + x3 + x4")
    return user


def column(user, table, label):
    return [row[label] for row in user.table(table)]


def test_each_panel_shows_the_numbers_of_r(cement):
    cement.show("Fit")
    assert column(cement, "coefficients", "Estimate") == ["62.41", "1.551", "0.5102", "0.1019", "-0.1441"]
    cement.show("ANOVA")
    assert column(cement, "anova", "SS") == ["2,668", "1,450", "1,208", "9.794", "0.2470", "47.86", "2,716"]
    assert column(cement, "anova", "Source")[3] == "x3 | x1, x2"
    assert column(cement, "type2", "SS")[:2] == ["25.95", "2.972"]
    cement.show("VIF")
    assert column(cement, "vif", "VIF") == ["38.50", "254.4", "46.87", "282.5"]
    cement.show("Stepwise")
    assert column(cement, "path", "Term") == ["x4", "x1", "x2"]
    assert column(cement, "path", "step() AIC") == ["58.85", "28.74", "24.97"]
    cement.show("Subsets")
    assert [cement.table("ranking")[0][key] for key in ("Terms", "AICc", "Weight")] == ["x1 + x2", "69.31", "0.566"]
    cement.show("Subsets", "Best of each size")
    assert column(cement, "sizes", "Cp") == ["442.92", "138.73", "2.68", "3.02", "5.00"]
    cement.click("Keep model")
    cement.type_formula("y ~ x1 + x2")
    cement.show("Compare")
    assert [cement.table("tests")[0][key] for key in ("F", "p", "Critical F")] == ["0.8391", "0.467", "4.459"]


def test_a_ranking_is_five_clicks_from_a_workbook(user, choosing):
    choosing(EXAMPLES / "cement.csv")
    user.click("Open a file…")
    user.choose("Response", "y")  # two clicks
    user.show("Subsets")
    user.click("Add all variables", user.panel)
    assert len(user.table("ranking")) == 16


def test_the_picker_and_the_line_edit_one_model(cement):
    sidebar = cement.space.sidebar
    line = cement.space.formula.line
    cement.type_formula("y ~ x1")
    cement.select_variables("x2", "x3")
    cement.click("Interaction")
    assert line.text() == "y ~ x1 + x2 + x3 + x2:x3"
    cement.click_item(sidebar.terms, "x1", 1)
    assert line.text() == "y ~ x2 + x3 + x2:x3" and "x1" in cement.settings.candidates
    cement.click_item(sidebar.terms, "x3")
    QTest.keyClick(sidebar.terms, Qt.Key.Key_Up, Qt.KeyboardModifier.AltModifier)
    cement.show("ANOVA")
    assert column(cement, "anova", "Source")[1:3] == ["x3", "x2 | x3"]
    cement.click("Undo")
    cement.click("Undo")
    assert line.text() == "y ~ x1 + x2 + x3 + x2:x3"
    cement.click("Redo")
    assert line.text() == "y ~ x2 + x3 + x2:x3"


def test_a_mistake_is_underlined_and_the_last_result_stays(cement):
    cement.show("Fit")
    before = cement.table("coefficients")
    cement.type_formula("y ~ x1 + x22")
    assert "Did you mean x2?" in cement.space.formula.message.text()
    assert cement.space.formula.line.mistake == (9, 12)
    assert cement.table("coefficients") == before and cement.settings.formula == "y ~ x1 + x2 + x3 + x4"


def test_names_are_completed(user):
    user.open(EXAMPLES / "births14.csv")
    line = user.space.formula.line
    line.setFocus()
    QTest.keyClicks(line, "weight ~ gai")
    QTest.keyClick(line.completions.popup(), Qt.Key.Key_Tab)
    wait_until(lambda: user.settings.formula == "weight ~ gained", 5)


def test_using_a_row_leaves_the_search_as_it_is(cement):
    ranking = cement.show("Subsets").runner.result
    cement.click_cell("ranking", 0, 0)
    assert cement.settings.formula == "y ~ x1 + x2"
    assert cement.panel.runner.result is ranking and cement.panel.runner.is_current
    cement.click("Δ below")
    assert len(cement.table("ranking")) == 1
    cement.show("Fit")
    assert "optimistic" in cement.notices["selected-model"]
    cement.click("How much is luck?")
    cement.show("Fit")
    assert cement.notices["selected-model"].startswith("All subsets by AICc selects 2 terms")


def test_a_step_shows_its_round_and_moves_can_be_made_by_hand(cement):
    cement.show("Stepwise")
    cement.click_cell("path", 0, 5)
    assert column(cement, "rounds", "Term") == ["x4", "x2", "x1", "x3"]
    cement.show("Stepwise", "By hand")
    cement.click_cell("moves", 0, 0)
    assert cement.settings.formula == "y ~ x1 + x2 + x4"
    cement.click("Undo")
    assert column(cement, "moves", "Move") == ["drop"] * 4


def test_locks_and_rules_reach_the_search(cement):
    cement.click_item(cement.space.sidebar.terms, "x3", 3)
    cement.click("Search rules…")
    cement.click("Add pair", cement.dialog)
    cement.dialog.reject()
    cement.show("Subsets")
    models = [set(terms.split(" + ")) for terms in column(cement, "ranking", "Terms")]
    assert len(models) == 6 and all("x3" in terms and not {"x1", "x2"} <= terms for terms in models)


def start_long_search(user, tmp_path):
    user.open(noise_file(tmp_path / "noise.csv", 150, 120), "y ~ .")
    runner = user.show("Subsets").runner
    assert runner.result is None and "models" in runner.estimate.text
    user.click("Run", settle=False)
    wait_until(lambda: runner.result)
    return runner


def test_leaders_appear_and_cancel_keeps_them_as_not_proved(user, tmp_path):
    runner = start_long_search(user, tmp_path)
    assert runner.is_running and user.table("ranking")
    user.click("Cancel", user.panel)
    assert "not-proved" in user.notices and not user.bench.cache.costly


def test_a_superseded_search_is_never_shown_as_current(user, tmp_path):
    runner = start_long_search(user, tmp_path)
    user.type_formula("y ~ . - x1")
    assert not runner.is_running and not runner.is_current and user.panel.veil.isVisible()
    user.type_formula("y ~ x1")
    assert len(user.table("ranking")) == 2 and not user.panel.veil.isVisible()


def test_closing_during_a_search_stops_it(user, tmp_path):
    start_long_search(user, tmp_path)
    (job,) = user.window.bridge.jobs.running
    user.answering("Don't save", user.window.close)
    assert job.future.done() and not user.window.isVisible()


@pytest.mark.parametrize("starter", STARTERS, ids=lambda starter: starter.file)
def test_an_example_opens_on_a_result(user, starter):
    user.click(starter.title)
    assert user.panel.runner.is_current and not user.bench.is_modified


@pytest.mark.parametrize("scheme", ["Light", "Dark"])
def test_every_view_fits_a_small_screen_names_its_controls_and_keeps_text_as_text(user, tmp_path, scheme):
    theme.apply_theme(scheme)
    names = ["<b>y</b>", "R&D", "{0}", "<img src=x>"]
    rows = [(3 + i % 7 + i / 9, i * i % 11, i % 5 + i / 50, ["<i>a</i>", "=1+1", "b&c"][i % 3]) for i in range(40)]
    (tmp_path / "odd.csv").write_text("\n".join(",".join(map(str, row)) for row in [names, *rows]))
    user.open(tmp_path / "odd.csv", "`<b>y</b>` ~ .")
    refusals = {}
    for title in map(user.space.tabs.tabText, range(user.space.tabs.count())):
        panel = user.show(title)
        for place in range(panel.views.count() if hasattr(panel, "views") else 0):
            if not panel.views.isTabVisible(place):  # it is for another kind of response
                continue
            user.show(title, panel.views.tabText(place) if panel.views.isVisible() else None)
            pause()
            if panel.runner.refusal:
                refusals[title, panel.view.title] = str(panel.runner.refusal)
            assert user.window.grab().size() == user.window.size() * user.window.devicePixelRatio()
            assert user.window.minimumSizeHint().width() <= 1366 and user.window.minimumSizeHint().height() <= 700
    # Only the views that wait for something from the user have no result.
    waiting = {
        ("ANOVA", "Hypotheses"): "Type equations",
        ("Compare", "Comparison"): "two or more models",
        ("Diagnose", "Exclusions"): "No rows are excluded",
        ("Predict", "New rows"): "no new rows yet",
        **{("Effect", view): "Choose the term" for view in ("Adjustment", "Confounder", "Moderator", "Mediator")},
    }
    assert refusals.keys() == waiting.keys()
    assert all(words in refusals[view] for view, words in waiting.items())
    for widget in QApplication.allWidgets():
        if isinstance(widget, QLabel) and "<" in widget.text():
            assert widget.textFormat() == Qt.TextFormat.PlainText
        assert not any(name in widget.toolTip() for name in ("<b>", "<img", "<i>"))
        is_part = (
            isinstance(widget.parent(), QAbstractItemView | QComboBox | QLineEdit)
            or widget.objectName()
            or widget.window() is not user.window
        )
        if (
            isinstance(widget, QAbstractButton | QComboBox | QLineEdit | QAbstractItemView)
            and not is_part
            and widget.isVisible()
        ):
            assert widget.accessibleName() or widget.text(), widget
    theme.apply_theme("System")


def test_the_window_appears_before_the_numerical_libraries_load(tmp_path):
    script = """
import sys
from PySide6.QtWidgets import QApplication
from regsel_desktop.gui.application import Window, prepare_application
prepare_application(application := QApplication([]))
(window := Window()).show()
application.processEvents()
print(window.isVisible(), {"numpy", "scipy", "pandas", "numba", "pydantic", "pyqtgraph"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).strip() == "True set()"


def test_undo_drops_a_typo_before_it_touches_the_model(cement):
    line = cement.space.formula.line
    cement.type_formula("y ~ x1")
    cement.type_formula("y ~ x1 + oops")
    for expected in ("y ~ x1", "y ~ x1 + x2 + x3 + x4"):
        QTest.keyClick(line, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
        cement.settle()
        assert line.text() == cement.settings.formula == expected
        line.setFocus()


def test_a_kept_model_in_another_order_is_not_a_rival_to_itself(cement):
    cement.click("Keep model")
    cement.type_formula("y ~ x4 + x3 + x2 + x1")
    assert "two or more" in cement.show("Compare").message.text()
