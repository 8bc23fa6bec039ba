"""Dates, lags and forecasts in the R script, the live formula and the brief."""

import datetime
import subprocess

import openpyxl
import pytest

from regsel_desktop.data.reading import Source
from regsel_desktop.export.r_script import script_of
from regsel_desktop.export.report.brief import brief_of
from regsel_desktop.export.spreadsheet.calculator import FIRST_ROW, write_calculator
from tests.analyses.time_support import IN_R, SHOPS, TIME
from tests.export.support import convert, needs, project_of, source_for

BLANK = "\n2024-03-31,5,,1,\n2024-04-30,6,,1,"
ONE = Source("one.csv", (IN_R["one"] + BLANK).encode())
PANEL = Source("panel.csv", IN_R["panel"].encode())


@needs("Rscript")
@pytest.mark.parametrize(
    ("source", "formula", "steps"),
    [
        (ONE, "log(y) ~ lag(log(y), 12) + diff(x) + month(date) + year(date)", (TIME,)),
        (PANEL, "y ~ lag(x) + quarter(date) + weekday(date)", (TIME, SHOPS)),
    ],
)
def test_r_agrees_on_lags_dates_and_hac_errors(tmp_path, source, formula, steps):
    project = project_of(source, formula, steps=steps, se="HAC")
    sections = ["fit", "anova", "diagnostics", *(["predictions"] if source is ONE else [])]
    path = tmp_path / "check.R"
    path.write_text(script_of(source_for(project), sections))
    done = subprocess.run(["Rscript", path], capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    for term in formula.split(" ~ ")[1].split(" + "):
        assert f"ok {term}" in done.stdout
    assert "all." not in done.stdout
    if source is ONE:
        assert "ok Breusch-Godfrey" in done.stdout
        assert "ok predictions" in done.stdout


@needs("Rscript")
def test_r_agrees_on_driscoll_kraay_tests_of_a_yes_no_model(tmp_path):
    project = project_of(PANEL, "I(y > lag(y)) ~ x + shop", steps=(TIME, SHOPS), se="HAC")
    path = tmp_path / "check.R"
    path.write_text(script_of(source_for(project), ["fit", "anova"]))
    done = subprocess.run(["Rscript", path], capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "ok Type II" in done.stdout


@needs("Rscript")
def test_with_serial_errors_r_checks_the_estimates_and_says_what_it_leaves(tmp_path):
    project = project_of(ONE, "y ~ x + date", steps=(TIME,), se="auto")
    path = tmp_path / "check.R"
    path.write_text(script_of(source_for(project), ["fit", "anova", "predictions"]))
    done = subprocess.run(["Rscript", path], capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "ok coefficients" in done.stdout
    assert "the standard errors, tests and intervals, since R has no serial errors" in done.stdout


def test_the_brief_has_the_forecast_with_its_dates_and_its_chart():
    project = project_of(ONE, "y ~ lag(y) + date", steps=(TIME,), options={"predict": {"periods": 3}})
    brief = brief_of(source_for(project), [])
    chapters = [chapter for chapter in (*brief.chapters, *brief.overflow) if chapter.heading == "Forecast"]
    assert chapters[0].exhibits[0].figure.x.dates
    assert [row["x:date"] for row in chapters[-1].tables[0].rows] == ["2024-03-31", "2024-04-30", "2024-05-31"]


@needs("soffice")
def test_the_live_formula_has_a_cell_for_each_lag(tmp_path):
    source = source_for(project_of(ONE, "y ~ log(lag(y)) + diff(x) + month(date)", steps=(TIME,)))
    first = source.get("predict")[1].tables["predictions"].rows[0]
    write_calculator(tmp_path / "live.xlsx", source)
    assert openpyxl.load_workbook(tmp_path / "live.xlsx", data_only=True)["Predict"].cell(FIRST_ROW, 1).value > 0
    book = openpyxl.load_workbook(tmp_path / "live.xlsx")
    typed = {"lag(y)": first["x:lag(y)"], "diff(x)": first["x:diff(x)"], "date": datetime.date(2024, 3, 31)}
    for cell in book["Predict"][FIRST_ROW - 1]:
        if cell.value in typed:
            book["Predict"].cell(FIRST_ROW, cell.column).value = typed.pop(cell.value)
    book.save(tmp_path / "live.xlsx")
    convert([tmp_path / "live.xlsx"], "xlsx", tmp_path / "out")
    sheet = openpyxl.load_workbook(tmp_path / "out" / "live.xlsx", data_only=True)["Predict"]
    assert sheet.cell(FIRST_ROW, 1).value == pytest.approx(first["fit"])
