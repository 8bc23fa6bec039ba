"""Finding the table: its header, and the rows that are not cases."""

import pytest

from tests.data.reading_support import (
    EXPECTED,
    NAMES,
    ROWS,
    TABLE,
    as_text,
    as_workbook,
    cells,
    imported,
    message,
    read,
    warnings,
)

TOTAL = ["Total", 7106.75, 241, None]
SUBTOTALS = [NAMES, *ROWS[:3], ["East Total", 3722.5, 102], *ROWS[3:], ["West Total", 3384.25, 139], TOTAL]


@pytest.fixture(params=[as_text, lambda rows: as_workbook(Data=rows)], ids=["csv", "xlsx"])
def save(request):
    """Makes the content of a file from rows."""
    return request.param


@pytest.mark.parametrize(
    ("rows", "code"),
    [
        ([["Field trial"], [], *TABLE], "rows_above"),
        ([["Exported by:", "Jo"], ["Year", 2024], *TABLE], "rows_above"),
        ([["# Made on", "a dry", "warm", "day"], *TABLE], "rows_above"),
        ([[None, "Measured", None, "Site"], *TABLE], "rows_above"),
        ([["Site", "Measured", "Measured", "Site"], *TABLE], "rows_above"),
        ([NAMES, [None, "kg", "mm", None], *ROWS], "units_row"),
        ([NAMES, ["(id)", "(kg)", "(mm)", "(type)"], *ROWS], "units_row"),
        ([NAMES, [None, "-", "-", None], *ROWS], "units_row"),
        ([*TABLE, TOTAL], "total_row"),
        ([*TABLE, [], ["Total:", 7106.75]], "total_row"),
        ([*TABLE, [None, 7106.75, 241]], "total_row"),
        ([*TABLE, TOTAL, ["Average", 1184.46, 40.2], ["Max", 1530.75, 52]], "total_row"),
        ([*TABLE, TOTAL, [], ["Weighed in May"]], "total_row"),
        (SUBTOTALS, "total_row"),
        ([*TABLE, [], ["Weighed in May"], ["by Jo"]], "notes_below"),
        ([*TABLE, ["Source: the farm"]], "notes_below"),
        ([["```csv"], *TABLE, ["```"]], "notes_below"),
        ([*TABLE[:4], NAMES, *TABLE[4:]], "repeated_header"),
    ],
)
def test_what_surrounds_the_table_is_left_out_with_a_notice(save, rows, code):
    result = imported(save(rows))
    assert cells(result.dataset) == EXPECTED
    assert code in [notice.code for notice in result.dataset.notices]
    assert cells(read(save(rows), **result.decided.model_dump())) == EXPECTED


@pytest.mark.parametrize(
    "rows",
    [TABLE, [[], [], *([None, None, *row] for row in TABLE)], [NAMES, [], *ROWS[:2], [None] * 4, *ROWS[2:], [], []]],
)
def test_empty_rows_and_columns_need_no_notice(save, rows):
    dataset = read(save(rows))
    assert cells(dataset) == EXPECTED
    assert dataset.notices == ()


@pytest.mark.parametrize(
    "last",
    [["Total", 1000.5, 30, "clay"], ["Max", 900, 30, "sand"], ["g"], [None, None, None, "clay"], ["g", 7106.75, 241]],
)
def test_a_real_last_row_is_kept(save, last):
    dataset = read(save([*TABLE, last]))
    assert dataset.row_count == 7
    assert dataset.notices == ()


def test_a_doubtful_total_is_kept_with_a_warning(save):
    dataset = read(save([*TABLE, ["Total", 9000, 300]]))
    assert dataset.row_count == 7
    assert "Row 8" in message(dataset, "possible_total")


def test_a_person_called_max_is_kept(save):
    assert read(save([["Name", "Rating"], ["Jo", 5], ["Al", 3], ["Max", 5]])).row_count == 3


def test_a_level_called_total_is_kept(save):
    rows = [["Sex", "Count"], ["F", 3], ["M", 4], ["Total", 7], ["F", 5], ["M", 6], ["Total", 11]]
    dataset = read(save(rows))
    assert cells(dataset)["Count"] == [3, 4, 7, 5, 6, 11]
    assert warnings(dataset) == ["possible_total"]


def test_all_rows_keeps_a_total(save):
    assert cells(read(save([*TABLE, TOTAL]), all_rows=True))["Plot"][-1] == "Total"


@pytest.mark.parametrize(
    "names", [["Land", 2019, 2020, 2021], ["Sample", 400, 410, 420], ["Land", "Area", 1, 2], ["# of plot", "x", "y", 7]]
)
@pytest.mark.parametrize("above", [[], [["Harvests"], []]])
def test_numbers_can_be_names(save, names, above):
    dataset = read(save([*above, names, ["a", 1.5, 7, 3], ["b", 2.5, 4, 9], ["c", 8, 1, 2]]))
    assert list(dataset.columns) == list(map(str, names))
    assert dataset.row_count == 3
    assert not warnings(dataset)


@pytest.mark.parametrize("first", [["a", 2000], ["a", "NA"], ["a", None], ["a", "pending"]])
def test_an_odd_first_row_is_not_the_header(save, first):
    others = [[plot * 2, rain] for plot, _, rain, _ in ROWS]
    dataset = read(save([["Plot", "Rain"], first, *others]))
    assert list(dataset.columns) == ["Plot", "Rain"]
    assert dataset.row_count == 7


def test_details_above_a_narrow_table(save):
    narrow = [[crop_yield, rain] for _, crop_yield, rain, _ in TABLE]
    dataset = read(save([["Site", "Hill"], ["Year", 2024], [], *narrow]))
    assert cells(dataset) == {"Yield": EXPECTED["Yield"], "Rain": EXPECTED["Rain"]}


def test_a_table_of_words(save):
    rows = [["Survey"], [], ["a", "b"], ["x", "y"], ["z", "y"]]
    assert cells(read(save(rows))) == {"a": ["x", "z"], "b": ["y", "y"]}


def test_a_table_without_a_header_keeps_its_first_row(save):
    result = imported(save(ROWS))
    assert cells(result.dataset)["Column B"] == EXPECTED["Yield"]
    assert warnings(result.dataset) == ["no_header"]
    assert result.decided.header_row == 0
    assert not warnings(read(save(ROWS), header_row=0))
    assert list(read(save(ROWS), header_row=1).columns) == ["a", "1204.5", "31", "clay"]


def test_names_are_made_unique(save):
    dataset = read(save([[None, "x", " x ", "x (2)", "x"], [1, 2, 3, 4, 6], [5, 6, 8, 8, 1]]))
    assert list(dataset.columns) == ["Column A", "x", "x (3)", "x (2)", "x (4)"]
    assert {notice.column for notice in dataset.notices} == {"x", "x (3)", "x (4)"}
