"""Predicting another sheet of the workbook, or the rows with a blank response."""

from tests.analyses.test_rows_to_predict import LISTED, MODEL, NOTES, SOLD, WITH_BLANKS
from tests.support import workbook_of_sheets


def names(user):
    return [row["Parcel"] for row in user.table("predictions")]


def test_opening_the_workbook_again_takes_its_other_sheet(user, choosing, tmp_path):
    user.open(choosing(workbook_of_sheets(tmp_path / "book.xlsx", Sold=SOLD, Listed=LISTED)), MODEL)
    user.show("Predict", "New rows")
    user.click("Open…", user.panel)
    assert names(user) == ["A", "B"]


def test_a_workbook_offers_its_sheets(user, choosing, tmp_path):
    book = workbook_of_sheets(tmp_path / "book.xlsx", Sold=WITH_BLANKS, May=LISTED, June=LISTED[:2], Notes=NOTES)
    user.open(book, MODEL)
    panel = user.show("Predict", "New rows")
    assert names(user) == ["A", "B", "C"]
    exported = choosing(tmp_path / "blank.csv")
    user.click("Export…", panel)
    assert exported.read_text(encoding="utf-8-sig").startswith("Parcel,Predicted,")

    user.choose("Rows", "Blank response", panel)
    user.click("Sheet…", panel)
    assert [entry.text() for entry in panel.sheet_menu.actions()[1:5]] == [
        "Sold (the model's own rows)",
        "May",
        "June",
        "Notes (lacks some of the model's columns)",
    ]
    user.trigger(panel.sheet_menu, "June")
    panel.sheet_menu.close()
    assert names(user) == ["A"]

    choosing(book)
    user.click("Open…", panel)
    assert panel.sheet_menu.isVisible(), "two sheets fit, so the user must choose"
    panel.sheet_menu.close()
