"""Which rows are predicted, what they are called, and their cautions. The price is exactly 100 + 10 × area."""

import csv
from dataclasses import replace

import openpyxl
import pytest

from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.data import steps
from regsel_desktop.data.reading import ImportOptions, Source
from regsel_desktop.export.spreadsheet.rows import write_predictions
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from regsel_desktop.project.new_rows import import_new_rows, import_sheet, sheet_to_predict, with_new_rows
from regsel_desktop.project.opening import import_table, start_project
from regsel_desktop.project.requests import request_for
from regsel_desktop.project.state import Settings
from regsel_desktop.results.formatting import is_undefined, row_text
from tests.analyses.test_prediction import predicted
from tests.export.support import source_for
from tests.support import notices, project_from, values, workbook_of_sheets

SOLD = [("Parcel", "area", "price"), *((f"P{area}", area, 100 + 10 * area) for area in range(1, 13))]
LISTED = [("Parcel", "area"), ("A", 2.5), ("B", 7.5)]
WITH_BLANKS = [*SOLD, ("A", 2.5, ""), ("B", 7.5, ""), ("C", "", "")]
NOTES = [("Prices are before tax",)]
MODEL = "price ~ area"


def text_of(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def opened(path, **settings):
    table = import_table(Source.from_path(path), ImportOptions(), Progress())
    return start_project(table, Settings(**settings), Progress())


def test_rows_with_a_blank_response_are_predicted_beside_their_names():
    result = predicted(text_of(WITH_BLANKS), None, formula=MODEL)
    table = result.tables["predictions"]
    assert table.title == "Predictions for the rows where price is blank"
    assert [field.label for field in table.fields[:5]] == [
        "Parcel",
        "Predicted",
        "Range for one case, low",
        "Range for one case, high",
        "Caution",
    ]
    assert values(result, "predictions", "row") == [13, 14, 15]
    assert values(result, "predictions", "fit")[:2] == pytest.approx([125, 175])
    assert values(result, "predictions", "flag") == ["", "", "area is blank"]
    assert notices(result)["incomplete-rows"] == "1 row without a prediction, for a blank in area."
    assert "rows-left-out" not in notices(result)
    assert result.figures["predictions"].y.names == ["B", "A"]


def test_blank_rows_that_are_set_aside_are_not_predicted():
    chosen = (steps.Filter(condition="area < 7"), steps.Drop(column="Parcel"))
    assert values(predicted(text_of(WITH_BLANKS), None, steps=chosen, formula=MODEL), "predictions", "x:Parcel") == [
        "A"
    ]
    with pytest.raises(Refusal, match="all rows whose response is blank are filtered out or excluded"):
        predicted(text_of(WITH_BLANKS), None, steps=(steps.Filter(condition="price > 0"),), formula=MODEL)
    with pytest.raises(Refusal, match="no new rows yet"):
        predicted(text_of(SOLD), None, formula="log(price - 115) ~ area")  # undefined is not blank


def test_blank_rows_come_before_a_holdout_which_stays_within_reach():
    chosen = (steps.Derive(name="test", expression="area > 10"), steps.HoldOut(column="test"))
    text = text_of(WITH_BLANKS[:-1])
    result = predicted(text, None, steps=chosen, formula=MODEL)
    assert values(result, "predictions", "row") == [13, 14]
    offer = next(notice for notice in result.notices if notice.code == "holdout-not-predicted")
    assert offer.message.endswith("There is also a holdout of 2 rows to predict.")
    result = predicted(text, None, steps=chosen, formula=MODEL, options={"predict": offer.remedy.action.changes})
    assert values(result, "predictions", "row") == [11, 12]
    assert values(result, "predictions", "actual") == [210, 220]


def test_new_rows_may_bring_their_own_names_and_a_date_names_a_row_too():
    result = predicted(text_of(row[1:] for row in SOLD), "area\tListing\n2\tElm St\n3\tOak St\n", formula=MODEL)
    assert result.tables["predictions"].fields[0].label == "Listing"
    months = [("month", "area", "price"), *((f"2024-{area:02}-01", area, price) for _, area, price in SOLD[1:])]
    result = predicted(text_of([*months, ("2025-01-01", 2, ""), ("2025-02-01", 3, "")]), None, formula=MODEL)
    assert result.figures["predictions"].y.names == ["2025-01-01", "2025-02-01"]


def test_many_predictions_are_drawn_in_order_from_end_to_end():
    new = text_of([LISTED[0], *((f"N{place}", 1 + place * 7 % 1000 / 100) for place in range(1000))])
    figure = predicted(text_of(SOLD), new.replace(",", "\t"), formula=MODEL).figures["predictions"]
    points = figure.layers[1]
    assert figure.title == "Predictions, 95% ranges (200 of 1,000)"
    assert points.y == sorted(points.y)
    assert (points.names[0], points.y[0], points.y[-1]) == ("N0", pytest.approx(110), pytest.approx(209.9))


def test_a_rare_or_new_level_and_a_filled_blank_each_get_their_caution():
    zones = ["north", "south"] * 150 + ["east", "east", "west"]
    rows = [(place % 9, zone, place % 7 if place % 10 else "") for place, zone in enumerate(zones)]
    text = text_of([("y", "zone", "x"), *rows])
    new = "zone\tx\nnorth\t3\neast\t3\nmoon\t3\nnorth\t\n"
    assert values(predicted(text, new, formula="y ~ zone + fill(x)"), "predictions", "flag") == [
        "",
        'zone "east" is known from only 2 rows',
        'zone "moon" is new to the model',
        "Blank x filled in",
    ]
    pooled = predicted(text, new, formula="y ~ lump(zone, 3)")
    assert values(pooled, "predictions", "flag")[2] == 'zone "moon" is new, and is taken as "Other"'
    assert not [notice for notice in pooled.notices if notice.severity == "warning"]
    apart = predicted(text, new, formula="y ~ lump(zone, 1)")
    north, _, moon, _ = apart.tables["predictions"].rows
    assert moon["flag"] == 'zone "moon" is new: taken as "north", with no range'
    assert moon["fit"] == north["fit"]
    assert [is_undefined(row[key]) for row in (north, moon) for key in ("pi_low", "ci_high")] == [False] * 2 + [
        True
    ] * 2


def test_the_other_sheet_is_found_by_the_columns_that_the_model_is_made_from(tmp_path):
    path = workbook_of_sheets(tmp_path / "book.xlsx", Notes=NOTES, Sold=SOLD, Listed=[("New listings",), (), *LISTED])
    project = opened(path, steps=(steps.Derive(name="twice", expression="2 * area"),), formula="price ~ twice")
    assert sheet_to_predict(project) == "Listed"
    result = request_for(with_new_rows(project, import_sheet(project, "Listed", Progress())), analysis_named("predict"))
    assert values(result.run(Progress()), "predictions", "fit") == pytest.approx([125, 175])

    reopened = replace(project, table=replace(project.table, source=None))
    assert sheet_to_predict(reopened) is None
    with pytest.raises(Refusal, match=r"not the other sheets of book\.xlsx"):
        import_sheet(reopened, "Listed", Progress())
    assert import_new_rows(reopened, Source.from_path(path), Progress()).options.sheet == "Listed"


def test_the_command_takes_a_sheet_or_names_those_to_choose_from(regsel, tmp_path):
    book = workbook_of_sheets(tmp_path / "book.xlsx", Sold=SOLD, May=LISTED, June=LISTED[:2], Notes=NOTES)
    assert sheet_to_predict(opened(book, formula=MODEL)) is None
    assert regsel.refusal("predict", book, MODEL, "--new", book).endswith(
        "Several sheets of book.xlsx have the model's columns: May and June. Choose one with --new-sheet.\n"
    )
    for flags in (["--new-sheet", "June"], ["--new", book, "--new-sheet", "June"]):
        rows = regsel("predict", book, MODEL, *flags)["tables"]["predictions"]
        assert [(row["x:Parcel"], row["predicted"]) for row in rows] == [("A", pytest.approx(125))]
    alone = workbook_of_sheets(tmp_path / "alone.xlsx", Sold=SOLD, Notes=NOTES)
    assert "Only the sheet Sold of alone.xlsx" in regsel.refusal("predict", alone, MODEL, "--new", alone)
    (tmp_path / "sold.csv").write_text(text_of(SOLD))
    assert "is not a workbook" in regsel.refusal("predict", tmp_path / "sold.csv", MODEL, "--new-sheet", "May")


def test_predictions_are_exported_after_their_names_and_in_their_currency(tmp_path):
    rows = [(name, area, f"${1000 * 2**area}") for name, area, _ in SOLD[1:]]
    project = project_from(text_of([SOLD[0], *rows, ("A", 2.5, "")]), formula="log(price) ~ area")
    table = request_for(project, analysis_named("predict")).run(Progress()).tables["predictions"]
    assert row_text(table.rows[0], table.fields)[:2] == ["A", "$5,657"]
    write_predictions(tmp_path / "p.xlsx", source_for(project))
    name, price, *_ = openpyxl.load_workbook(tmp_path / "p.xlsx").active[2]
    assert (name.value, price.value, price.number_format) == ("A", pytest.approx(1000 * 2**2.5), '"$"#,##0')
    write_predictions(tmp_path / "p.csv", source_for(project))
    header, line = csv.reader((tmp_path / "p.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (header[:2], line[0], float(line[1])) == (["Parcel", "Predicted"], "A", pytest.approx(1000 * 2**2.5))
