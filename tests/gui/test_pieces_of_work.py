"""Three pieces of work from start to end, by mouse and by keyboard."""

import docx
import numpy as np
import openpyxl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from regsel_desktop.gui.shell.guide import Stage
from tests.gui.driver import Driver
from tests.gui.keyboard import KeyboardDriver, reach
from tests.support import EXAMPLES, workbook

pytestmark = pytest.mark.parametrize("user", [Driver, KeyboardDriver], indirect=True)


def salaries(path, corrected=False):
    """Made up: women start 12% lower, and the salary in row 7 has a digit too many."""
    random = np.random.default_rng(3)
    sex = random.integers(1, 3, 90)
    education = random.integers(8, 17, 90)
    experience = random.uniform(0, 30, 90).round(1)
    age = random.integers(22, 60, 90)
    pay = np.exp(
        8.3
        - np.where(sex == 2, 0.12, 0)
        + 0.02 * education
        + 0.02 * experience
        - 0.0005 * experience**2
        + random.normal(0, 0.05, 90)
    ).round()
    pay[6] *= 10
    rows = np.column_stack([pay, sex, education, experience, age]).tolist()
    if corrected:
        rows[20][0] += 100
        rows.insert(0, [5000, 1, 12, 3, 30])
    heading = [["Starting salaries"], ["Clerical staff"], [], ["Pay", "Sex", "Educ", "Exper", "Age"]]
    return workbook(path, [*heading, *rows])


def result_of(user):
    if user.panel.runner.estimate:
        user.click("Run", user.panel)
    assert user.panel.runner.is_current, user.panel.runner.refusal
    return user.panel.runner.result


def test_explain_one_effect(user, choosing, tmp_path):
    choosing(salaries(tmp_path / "salaries.xlsx"))
    user.click("Open a file…")
    user.click_tab(user.space.dock.tabs, "Checks")
    user.click("Make it a category")
    user.choose("Response", "Pay")
    user.trigger(user.space.sidebar.scale.menu(), "Logarithm")
    user.select_variables("Educ", "Exper", "Age")
    user.click("Square")
    user.trigger(user.space.sidebar.variables.more.menu(), "All two-way terms of those selected")

    user.show("Diagnose", "Rows and checks")
    user.click_cell("rows", 0, 1)
    assert user.bench.selection.tolist() == [6]
    user.click("Exclude selected…")
    assert user.find("Without 1 row of the model", user.dialog).model().rowCount() == 10
    QTest.keyClicks(user.dialog.editors["reason"].widget, "a digit too many")
    user.click("OK", user.dialog)

    user.show("Subsets")
    result_of(user)
    user.click_cell("ranking", 0, 0)
    user.click("Keep model")
    user.select_variables("Sex")
    user.click("Add")
    user.click("Keep model")
    user.show("Compare")
    assert user.table("tests")[0]["p"] == "< 0.001"
    user.show("Effect")
    user.choose("Effect of", "Sex")
    user.choose("Std. errors", "HC3")
    effects = {row["approach"]: row["estimate"] for row in result_of(user).tables["adjustment"].rows}
    assert [effects["Added last"], effects["Locked in"]] == pytest.approx([-0.12] * 2, abs=0.03)

    user.type_formula("log(Pay) ~ Sex")
    user.trigger(user.window.menus.export, "Copy the table of models")
    pasted = QApplication.clipboard().mimeData().html()
    assert all(words in pasted for words in ("<table", "Model 1", "Model 2", "Model 3", "Sex: 2"))
    project = choosing(tmp_path / "salaries.regsel")
    user.click("Save")
    user.trigger(user.menu("File"), "Close project")
    user.click(project.name)
    choosing(salaries(tmp_path / "corrected.xlsx", corrected=True))
    changes = user.answering("Replace", lambda: user.trigger(user.menu("File"), "Replace data…"))
    assert "7 to 8" in changes and "Pay: 1 cell changed" in changes
    report = choosing(tmp_path / "salaries.docx")
    user.trigger(user.window.menus.export, "Report…")
    text = " ".join(paragraph.text for paragraph in docx.Document(report).paragraphs)
    assert "a digit too many" in text and "HC3" in text and "had 91 rows" in text


def test_rank_many_models(user, choosing, tmp_path):
    choosing(EXAMPLES / "births14.csv")
    user.click("Open a file…")
    user.trigger(user.space.guide.buttons[Stage.PURPOSE].menu(), "Find which variables matter")
    user.choose("Response", "weight")
    user.click("Guide: Variables")
    user.click_item(user.space.sidebar.terms, "lowbirthweight")
    user.click("Remove the selected terms")
    assert "plot the response" in user.space.guide.advice.text()
    user.click("Guide: Explore")
    user.click("Guide: Candidates")
    user.click("Drop fage")
    user.click_item(user.space.sidebar.terms, "sex", 3)
    ranking = result_of(user)
    assert ranking.n == 894 and all("sex" in row["terms"] for row in ranking.tables["ranking"].rows)

    user.show("VIF")
    user.click("Prune above")
    assert user.block("removed").table.note == "Nothing needs to be removed."
    user.show("Subsets")
    user.click_cell("ranking", 0, 0)
    user.show("Diagnose", "Left-out terms")
    assert "weeks²" in [row["Term to add"] for row in user.table("additions")[:3]]
    user.show("Stepwise", "By hand")
    before = user.settings.formula
    user.click_cell("moves", 0, 0)
    assert user.settings.formula != before
    user.click("Undo")
    user.trigger(user.space.guide.buttons[Stage.SPLIT].menu(), "Cross-validate: every row is held out once")
    user.show("Validate", "Agreement")
    assert result_of(user).tables["agreement"].rows[0]["share"] == 1
    user.show("Validate", "Stability")
    assert result_of(user).tables["inclusion"].rows[0]["frequency"] == 1
    user.click("Guide: Evaluate")
    user.click("Guide: Evaluate")
    result_of(user)
    user.click("Keep model")
    assert not user.space.guide.done[Stage.FINAL_MODEL]
    user.click("Guide: Final model")
    assert all(user.space.guide.done.values())

    report = choosing(tmp_path / "births.xlsx")
    user.trigger(user.window.menus.export, "Report…")
    cells = [cell for sheet in openpyxl.load_workbook(report) for row in sheet.values for cell in row]
    assert pytest.approx(ranking.tables["ranking"].rows[0]["score"]) in cells
    user.trigger(user.window.menus.export, "Copy the methods paragraph")
    assert "AICc" in QApplication.clipboard().text()


def test_build_a_prediction_equation(user, choosing, tmp_path):
    choosing(EXAMPLES / "ames.csv")
    user.click("Open a file…")
    user.choose("Response", "Sale_Price")
    user.trigger(user.space.sidebar.scale.menu(), "Logarithm")
    user.select_variables(
        "Lot_Area", "Neighborhood", "Year_Built", "Total_Bsmt_SF", "Gr_Liv_Area", "Garage_Cars", "Mo_Sold"
    )
    user.click("Add")
    user.trigger(user.menu("Data"), "Hold out a test set…")
    user.click("OK", user.dialog)
    user.show("Validate", "Error")
    errors = {row["procedure"]: row["rmse"] for row in result_of(user).tables["error"].rows}
    assert max(errors[key] for key in ("full", "selected", "subsets", "lasso")) < errors["mean"] * 0.6
    user.click("Use the simplest")
    assert "Gr_Liv_Area" in user.settings.formula and "Mo_Sold" not in user.settings.formula

    user.show("Predict")
    before = result_of(user).tables["prediction"].rows[0]["back_fit"]
    slider = user.block("settings").controls["Gr_Liv_Area"].slider
    reach(slider)
    QTest.keyClick(slider, Qt.Key.Key_PageUp)
    user.settle()
    assert result_of(user).tables["prediction"].rows[0]["back_fit"] > before

    header = "Lot_Area\tNeighborhood\tYear_Built\tTotal_Bsmt_SF\tGr_Liv_Area\tGarage_Cars"
    QApplication.clipboard().setText(
        f"{header}\n9000\tGilbert\t1995\t900\t1600\t2\n9000\tGilbert\t1995\t900\t9000\t2\n"
    )
    user.show("Predict", "New rows")
    user.click("Paste", user.panel)
    assert [row["Caution"].split(" in the data")[0] for row in user.table("predictions")] == [
        "",
        "Gr_Liv_Area is above the highest",
    ]
    predictions = choosing(tmp_path / "predictions.csv")
    equation = tmp_path / "equation.xlsx"
    user.trigger(user.window.menus.export, "Predictions…")
    assert repr(result_of(user).tables["predictions"].rows[0]["back_fit"]) in predictions.read_text(
        encoding="utf-8-sig"
    )
    choosing(equation)
    user.trigger(user.window.menus.export, "Live Excel formula…")
    title, _, _, estimates, labels, first, *_ = openpyxl.load_workbook(equation)["Predict"].rows
    user.show("Fit")
    fitted = [row["estimate"] for row in result_of(user).tables["coefficients"].rows]
    assert title[0].value == user.settings.formula
    estimates = [cell for cell in estimates[1:] if cell.value is not None]
    assert [cell.value for cell in estimates] == pytest.approx(fitted)
    # The prediction is worked out from the coefficients, and their regressors from the cells that the user fills.
    formulas = " ".join(cell.value for cell in first if cell.data_type == "f").replace("$", "")
    area = next(cell for cell, label in zip(first, labels, strict=True) if label.value == "Gr_Liv_Area")
    assert area.data_type == "n" and area.coordinate in formulas
    assert f"{estimates[0].coordinate}:{estimates[-1].coordinate}" in formulas
