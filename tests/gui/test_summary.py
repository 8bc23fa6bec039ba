"""The Summary tab, as its user works it."""

import csv
import threading

import docx
import numpy as np
import openpyxl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextLayout
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu

from regsel_desktop.actions import WindowCommand
from regsel_desktop.analyses.answers import findings
from regsel_desktop.analyses.prediction.new_rows import USUAL_PERIODS
from regsel_desktop.gui.panels.summary_effects import ShownEffect
from regsel_desktop.project.structure import set_errors
from tests.gui.driver import LEFT, Driver, pause, wait_until
from tests.gui.keyboard import KeyboardDriver, reach
from tests.support import EXAMPLES

ROWS = 240
RANDOM = np.random.default_rng(14)
X, Z, NOISE = RANDOM.normal(size=(3, ROWS))
SOUND = 20 + X + Z + NOISE
PLACES = np.arange(ROWS)
SHOPS = RANDOM.integers(20, size=ROWS)
DAYS = RANDOM.permutation(ROWS)


def table_file(path, **columns):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def houses(path):
    """Sales with an identifier, blanks and a price that grows by percentages, and a sheet of listings to price."""
    area = np.round(1500 + 300 * X)
    zones = np.array(["North", "South", "<b>R&D</b>"])[PLACES % 3]
    price = np.round(np.exp(10 + area / 700 + 0.4 * (zones == "North") - 0.1 * Z + 0.08 * NOISE))
    age = np.where(PLACES % 8, np.round(30 + 8 * Z), None)
    rows = [[f"H-{row}", area[row], str(zones[row]), age[row], price[row]] for row in PLACES]
    book = openpyxl.Workbook()
    book.active.title = "Sales"
    for row in [["House", "Floor Area", "Zone", "Age", "Sale Price"], *rows[6:]]:
        book.active.append(row)
    listings = book.create_sheet("New listings")
    rows[1][1] = None  # a blank where no sale has one
    for row in [["House", "Floor Area", "Zone", "Age"], *rows[:6]]:
        listings.append(row[:4])
    book.save(path)
    return path, price[:6]


def card(user):
    return {row["check"]: row for row in user.panel.summary.card.table.rows}


def summed_up(user, path, formula):
    user.open(path, formula)
    return user.show("Summary").summary


@pytest.mark.parametrize("user", [Driver, KeyboardDriver], indirect=True)
def test_five_clicks_lead_from_a_workbook_to_a_brief(user, choosing, tmp_path):
    path, prices = houses(tmp_path / "houses.xlsx")
    choosing(path)
    user.click("Open a file…")
    user.choose("Response", "Sale Price")
    user.click("Build a model")
    summary = user.panel.summary
    assert summary.answer.text().startswith("The model predicts Sale Price with a typical miss of ")
    assert [effect.variable for effect in summary.effects.effects] == ["Floor Area", "Zone", "Age"]

    user.click("Predict the 6 rows of New listings")
    views = user.panel.views
    assert all(views.rect().contains(views.tabRect(place)) for place in range(3))
    assert user.space.guide.advice.text().strip() == "Next: read the Summary, then export the brief."
    predicted = np.array([row["predicted"] for row in user.panel.runner.result.tables["predictions"].rows])
    assert np.isfinite(predicted).all()
    assert np.delete(predicted, [0, 1]) == pytest.approx(prices[2:], rel=0.25)

    brief = choosing(tmp_path / "brief.docx")
    user.click("Export the brief…")
    document = docx.Document(brief)
    assert summary.answer.text() in [paragraph.text for paragraph in document.paragraphs]
    cells = {cell.text for table in document.tables for row in table.rows for cell in row.cells}
    assert cells >= {f"H-{row}" for row in range(6)}
    user.show(None, "Findings")
    assert all(views.rect().contains(views.tabRect(place)) for place in range(3))


def test_build_waits_to_be_asked_can_be_cancelled_and_is_one_edit_with_decisions_to_undo(user, tmp_path):
    user.open(houses(tmp_path / "houses.xlsx")[0], "`Sale Price` ~ 1")
    panel = user.show("Summary")
    before = user.settings
    assert before.formula == "`Sale Price` ~ 1"
    panel.perform(WindowCommand("build-model"))
    user.find("Cancel building").click()
    user.settle()
    assert user.settings == before and not panel.builder.isVisible()

    user.click("Build a model", user.space.sidebar)
    built = user.settings.formula
    assert built.startswith("log(`Sale Price`) ~ ")
    user.show(None, "How it was built")
    assert panel.decisions.table.rows[0]["decision"] == "Set aside House"
    user.click("Undo: Modelled the log of Sale Price")
    assert user.settings.formula.startswith("`Sale Price` ~ ")
    user.click("Redo: Kept the response on its own scale")
    assert user.settings.formula == built and "changed" not in panel.decisions.note.text()

    user.type_formula("log(`Sale Price`) ~ Zone")
    assert panel.decisions.note.text().startswith("The model or the data have changed since.")
    user.bench.undo(-4)
    user.settle()
    assert user.settings == before and not panel.views.isVisible()


def test_a_model_typed_while_building_stays(user, tmp_path):
    user.open(houses(tmp_path / "houses.xlsx")[0], "`Sale Price` ~ 1")
    user.show("Summary").perform(WindowCommand("build-model"))
    user.bench.use_model("`Sale Price` ~ Zone")
    user.settle()
    assert user.settings.formula == "`Sale Price` ~ Zone"


FAULTS = {
    "blanks": (
        {"z": np.where(PLACES % 5, Z, None)},
        "48 rows were left out for want of a value of z: 20% of the rows, which may differ from the rest.",
        "Fill blanks",
    ),
    "rare_levels": (
        {"z": ["tiny", "wee", "wee", *["few"] * 7, *["a", "b"] * 115]},
        "2 levels of z have under 5 rows: too few to judge.",
        "Pool them",
    ),
    "rare_levels of two": (
        {"z": ["yes", *["no"] * 239]},
        "1 level of z has under 5 rows: too few to judge.",
        "Remove z",
    ),
    "skew": (
        {"y": np.exp(SOUND / 2)},
        "The model would fit y better as a log, with effects in percent.",
        "Use the log",
    ),
    "curvature": ({"y": SOUND + X**2}, "A curve fits clearly better than a straight line for x.", "Add the curve"),
    "spread": ({"y": X + Z + NOISE * np.where(Z > 0, 3, 1)}, "The size of the misses varies ", "Use robust errors"),
    "influence": (
        {"y": np.where(PLACES == 6, -30, SOUND)},
        "Row 7 is far from the model and sways it. Exclude it only if it is wrong or does not belong.",
        "Exclude row 7",
    ),
    "collinearity": ({"y": 20 + 9 * X + NOISE, "z": X + Z / 10}, " overlap other variables (VIF ", "Remove z"),
    "dependence by group": (
        {"y": SOUND + RANDOM.normal(size=20)[SHOPS], "shop": [f"s{shop}" for shop in SHOPS]},
        "Rows of the same shop miss alike. Intervals may be too narrow, and a new shop may miss by more.",
        "Set Groups to shop",
    ),
    "dependence by date": (
        {"y": SOUND + DAYS / 50, "day": np.datetime64("2020-01-01") + DAYS},
        "Rows close in day miss alike. Intervals may be too narrow, and forecasts may miss by more.",
        "Set Time to day",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_one_click_mends_a_failed_check(user, tmp_path, fault):
    columns, message, remedy = FAULTS[fault]
    check = fault.split()[0]
    summed_up(user, table_file(tmp_path / "t.csv", **{"y": SOUND, "x": X, "z": Z, **columns}), "y ~ x + z")
    assert card(user)[check]["passed"] is False and message in card(user)[check]["message"]
    user.click(remedy, user.panel.summary.card)
    assert user.panel.runner.is_current and card(user)[check]["passed"] is not False
    user.bench.undo()
    user.settle()
    assert card(user)[check]["passed"] is False


def test_build_sets_the_groups_and_its_undo_clears_them(user):
    summary = summed_up(user, EXAMPLES / "ratpup.csv", "weight ~ sex")
    user.click("Build a model")
    assert user.bench.project.data.groups == "Litter" and "for a new Litter" in summary.answer.text()
    user.show("Summary", "How it was built")
    user.click("Undo: Grouped the rows by Litter")
    assert user.bench.project.data.groups is None and "|" not in user.settings.formula
    user.click("Redo: Set no Groups")
    assert user.settings.formula.endswith("(1 | Litter)")


def test_a_bare_series_goes_from_build_to_its_forecast(user, tmp_path):
    months = np.datetime64("2015-01") + PLACES[:60]
    sales = 100 + PLACES[:60] + 20 * (PLACES[:60] % 12 == 11) + NOISE[:60]
    summed_up(user, table_file(tmp_path / "t.csv", month=months.astype("datetime64[D]"), sales=sales), "sales ~ month")
    user.click("Build a model")
    user.click(f"Forecast the next {USUAL_PERIODS} months")
    rows = user.panel.runner.result.sections[0].tables[0].rows
    assert len(rows) == USUAL_PERIODS and rows[0]["predicted"] == pytest.approx(160, abs=2)


def test_too_many_terms_lead_to_build_and_a_lucky_search_to_its_luck(user, tmp_path):
    spare = {f"n{place}": column for place, column in enumerate(RANDOM.normal(size=(20, 60)))}
    path = table_file(tmp_path / "t.csv", y=(2 * X + NOISE)[:60], x=X[:60], **spare)
    summary = summed_up(user, path, "y ~ .")
    assert card(user)["rows"]["message"].startswith("Only 60 rows for 21 coefficients.")
    user.click("Build a model", summary.card)
    assert card(user)["rows"]["passed"]

    user.type_formula("n0 ~ . - y")
    search = user.show("Stepwise").runner.result
    user.bench.use_model(search.selection.formula, search)
    user.show("Summary")
    assert summary.answer.text() == "The model does not predict n0 better than its average does."
    assert summary.nothing.isVisible() and not summary.effects.isVisible()
    user.click("How much is luck?", summary.card)
    assert user.panel.runner.analysis.name == "luck"


def test_ten_variables_fit_the_screen_and_each_leads_to_its_details(user):
    summary = summed_up(user, EXAMPLES / "diabetes.csv", "y ~ . - sex + factor(sex)")
    effects = summary.effects
    names = [effect.variable for effect in effects.effects]
    assert len(names) == 10 and names[0] == "bmi"
    assert (
        not effects.verticalScrollBar().isVisible()
        and summary.card.visibleRegion().boundingRect() == summary.card.rect()
    )
    assert summary.card.tally.text() == "9 of 10 passed"

    reach(effects)
    QTest.keyClick(effects, Qt.Key.Key_Home)
    wait_until(lambda: summary.figure.plot.figure.name == "effect:bmi", 5)
    QTest.keyClick(effects, Qt.Key.Key_Return)
    user.settle()
    assert user.panel.runner.analysis.name == "profiler"
    user.show("Summary")
    pause()
    QTest.mouseClick(effects.viewport(), LEFT, pos=effects.visualItemRect(effects.item(names.index("sex"))).center())
    user.settle()
    assert [row["level"] for row in user.panel.runner.result.tables["means"].rows] == ["1", "2"]


def test_rows_with_a_blank_response_are_offered_for_prediction(user, tmp_path):
    summed_up(user, table_file(tmp_path / "t.csv", y=np.where(PLACES < 3, None, SOUND), x=X, z=Z), "y ~ x + z")
    user.click("Predict the 3 rows with no y")
    assert [row["row"] for row in user.panel.runner.result.tables["predictions"].rows] == [1, 2, 3]


def test_a_typed_formula_is_mended_in_one_click(user, tmp_path):
    columns = {"y": SOUND, "x": np.where(PLACES < 2, None, X), "Water supply": np.where(PLACES < 2, "well", "mains")}
    user.open(table_file(tmp_path / "t.csv", **columns), "log(y) ~ .")
    assert user.space.formula.message.text().startswith('Water supply has only one level, "mains", in the rows used')
    user.click("Remove Water supply")
    assert user.settings.formula == user.space.formula.line.text() == "log(y) ~ x"


def test_a_sign_stays_with_its_amount(user):
    effect = ShownEffect("x", "y +$173,000", 0.5, None)
    layout = QTextLayout(effect.drawn_sentence, user.window.font())
    layout.beginLayout()
    layout.createLine().setNumColumns(5)
    layout.endLayout()
    assert layout.lineAt(0).textLength() == len("y ")


def test_a_yes_no_model_lists_the_rows_without_the_event_by_their_chance(user, choosing, tmp_path):
    summed_up(user, table_file(tmp_path / "t.csv", y=np.where(SOUND > 20, "yes", "no"), x=X), "y ~ x")
    user.click('List the "no" rows by their chance')
    at_risk = [row + 1 for row in np.argsort(-X).tolist() if SOUND[row] <= 20]
    rows = user.panel.runner.result.tables["predictions"].rows
    assert [row["row"] for row in rows] == at_risk
    path = choosing(tmp_path / "risks.csv")
    user.click("Export the predictions…")
    exported = csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines())
    assert [int(row["Row"]) for row in exported] == at_risk


def test_an_effects_plot_is_added_to_the_report_from_its_menu(user, tmp_path):
    summed_up(user, table_file(tmp_path / "t.csv", y=SOUND, x=X, z=Z), "y ~ x + z")
    effects = user.panel.summary.effects
    at = effects.visualItemRect(effects.item(1)).center()
    QTest.mouseClick(effects.viewport(), Qt.MouseButton.RightButton, pos=at)
    effects.customContextMenuRequested.emit(at)
    menu = effects.findChild(QMenu)
    user.trigger(menu, "Add its plot to the report")
    menu.close()
    (added,) = user.settings.report.added.values()
    assert added.heading == effects.effects[1].variable


def test_a_refusal_that_follows_the_first_part_is_told(user, tmp_path, monkeypatch):
    zones = np.where(PLACES == 6, "Island", np.where(PLACES % 2, "North", "South"))
    summed_up(user, table_file(tmp_path / "lone.csv", y=SOUND, x=X, zone=zones), "y ~ x + zone")
    runner = user.panel.runner
    first_part_seen = threading.Event()
    explanation = findings._explanation

    def late_explanation(*arguments):
        first_part_seen.wait(10)
        return explanation(*arguments)

    monkeypatch.setattr(findings, "_explanation", late_explanation)
    user.bench.edit("Errors", lambda now: set_errors(now, "HC3"))
    wait_until(lambda: runner.is_current and not runner.result.finished)
    first_part_seen.set()
    user.settle()
    assert str(user.panel.notices.refusal).startswith("HC3 standard errors are undefined: row 7 has a leverage of 1")
    assert user.panel.veil.isVisible() and not user.panel.run_button.isVisible()
