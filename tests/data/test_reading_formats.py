"""Each format, the two readers of text, the preview, and faults."""

import random
from datetime import date

import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regsel_desktop.data.reading import ImportOptions, Source, archive, delimited, peek, read_table
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Cancelled, Progress
from tests.data.reading_support import (
    EXPECTED,
    TABLE,
    as_ods,
    as_text,
    as_workbook,
    cells,
    imported,
    message,
    read,
    warnings,
)

CLEAN = as_text(TABLE)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(("a.csv", CLEAN.encode(encoding)) for encoding in ("utf-8-sig", "cp1252", "utf-16", "utf-16-be")),
        *(("a.csv", as_text(TABLE, separator)) for separator in (";", "\t", "|", ", ")),
        *(("a.csv", as_text(TABLE, end=end)) for end in ("\r\n", "\r", ",\n")),
        ("a.csv", as_text(TABLE, ";").replace(".", ",")),
        ("a.csv", "sep=;\n" + as_text(TABLE, ";")),
        ("a.csv", as_text(TABLE[:1]) + as_text(TABLE[1:], end=",\n")),
        ("a.csv", as_text([f'"{cell}"' for cell in row] for row in TABLE).rstrip()),
        ("a.txt", as_text(([f"{cell:>9}" for cell in row] for row in TABLE), " ")),
        ("a.xls", as_text(TABLE, "\t")),
        ("a.xlsx", as_workbook(Data=TABLE)),
        ("a.xlsx", as_workbook(Empty=[], About=[["Field trial"], ["Version", 2]], Data=TABLE)),
        ("a.ods", as_ods(TABLE, '<table:table-row table:number-rows-repeated="1048000"/>')),
    ],
    ids=lambda value: value if len(value) < 8 else "",
)
def test_ways_of_saving_give_the_clean_table(name, content):
    result = imported(content, name)
    assert cells(result.dataset) == EXPECTED
    assert not warnings(result.dataset)
    assert cells(read(content, name, **result.decided.model_dump())) == EXPECTED


def test_one_column():
    assert cells(read("x\n1,5\n2,25\n")) == {"x": [1.5, 2.25]}
    pasted = read_table(Source.from_text("Name\nDoe, Jo\nRoe, Al\n"), ImportOptions(), Progress())
    assert cells(pasted.dataset) == {"Name": ["Doe, Jo", "Roe, Al"]}


def test_the_row_names_of_r_do_not_shift_the_columns():
    dataset = read('"x" "g"\n"1" 2.5 "a"\n"2" 3.5 "b"\n', "a.txt")
    assert cells(dataset) == {"x": [2.5, 3.5], "g": ["a", "b"], "Column C": [1, 2]}
    assert warnings(dataset) == ["row_names"]


def test_a_row_with_a_cell_too_many_counts_as_missing():
    dataset = read(CLEAN.replace("1530.75", "1,530.75"))
    assert cells(dataset)["Rain"] == [31, 44, None, 52, 38, 49]
    assert "Row 4 has more cells" in message(dataset, "extra_cells")


def test_rows_between_stray_quotes_are_pointed_out():
    assert "row 2" in message(read(CLEAN.replace("clay", '"clay')), "stray_quote")


def long_table(rows):
    """A header and so many rows."""
    numbers = random.Random(1)
    table = [["x", "y", "code", "g"]]
    for row in range(rows):
        x = repr(numbers.gauss(0, 1))
        y = numbers.randrange(9)
        code = 100 + row % 7
        group = "b" if row % 2 else "a"
        table.append([x, y, code, group])
    return table


@pytest.mark.parametrize("place", [201, 202, 50_201, 50_300])
@pytest.mark.parametrize(
    "row",
    [
        ["pending", 1, 100, "a"],
        ["NA", "4+", "007", "NA"],
        ["inf", "TRUE", 100, '"two\nlines"'],
        [1, 234.5, 1, 100, "a"],
        [1, 234.5, 1, 100, ""],
        [1.5],
        [],
        ["x", "y", "code", "g"],
    ],
    ids=str,
)
def test_both_readers_of_text_agree(monkeypatch, row, place):
    """pandas takes over at row 201 and starts a new chunk 50,000 rows later."""
    rows = long_table(place + 20)
    rows[place - 1] = row
    monkeypatch.setattr(delimited, "SMALL_FILE", 0)
    by_pandas = read(as_text(rows))
    monkeypatch.setattr(delimited, "SMALL_FILE", 10**9)
    by_python = read(as_text(rows))
    assert cells(by_pandas) == cells(by_python)
    assert by_pandas.notices == by_python.notices


def test_a_large_file_is_correctly_rounded_and_keeps_its_spelling():
    rows = long_table(20_000)
    rows[-1][1] = "1.50"
    table = cells(read(as_text(rows), kinds=[("y", "category")]))
    assert table["x"] == [float(row[0]) for row in rows[1:]]
    assert table["y"][-1] == "1.50"


def test_a_sheet_read_in_slices_is_the_same(monkeypatch):
    rows = [["Trial"], [], *([None, *row] for row in long_table(4000))]
    rows[2500] = [None, "pending", "#N/A", 100, "a", None, date(2024, 3, 1)]
    rows[3000:3000] = [[]] * 500
    content = as_workbook(About=[["Notes"]], Data=rows)
    whole = read(content)
    monkeypatch.setattr(archive, "SLICE_BYTES", 1)
    monkeypatch.setattr(archive, "SLICE_COLUMN_BYTES", 1)
    slices = list(archive.Archive(Source("a", content), Progress()).slices("Data", width=1))
    assert len(slices) > 4
    sliced = read(content)
    assert cells(sliced) == cells(whole)
    assert sliced.notices == whole.notices
    assert cells(sliced)["Column G"][2497] == "2024-03-01"
    assert "row 2501" in message(sliced, "stray_text")


def test_a_decimal_comma_that_shows_late_still_counts():
    dataset = read("x;y\n" + "12;7\n" * 60_000 + "1.234;7\n0,5;7\n")
    assert cells(dataset)["x"][-2:] == [1234, 0.5]


@pytest.fixture(params=["sav", "dta"])
def labelled(request, tmp_path):
    frame = pd.DataFrame(
        {"dose": [2, 1, 3], "age": [40.0, 99.0, None], "day": [date(2024, 3, day) for day in (1, 2, 3)]}
    )
    labels = {"dose": {1: "low", 2: "mid", 3: "high"}, "age": {99: "refused"}}
    path = tmp_path / f"trial.{request.param}"
    write = pyreadstat.write_sav if request.param == "sav" else pyreadstat.write_dta
    write(frame, path, variable_value_labels=labels)
    return Source.from_path(path)


def test_value_labels(labelled):
    dataset = read(labelled.content, labelled.name)
    assert cells(dataset) == {
        "dose": ["mid", "low", "high"],
        "age": [40, 99, None],
        "day": ["2024-03-01", "2024-03-02", "2024-03-03"],
    }
    assert dataset.columns["dose"].levels == ("low", "mid", "high")
    assert "99 = refused" in message(dataset, "partly_labelled")
    dataset = read(labelled.content, labelled.name, missing=["99"], kinds=[("dose", "number")])
    assert cells(dataset)["dose"] == [2, 1, 3]
    assert cells(dataset)["age"] == [40, None, None]
    assert dataset.notices == ()
    assert peek(labelled, ImportOptions()).rows[1] == (1, ("2", "40", "2024-03-01"))


def test_half_a_labelled_file_is_refused(labelled):
    with pytest.raises(Refusal, match="damaged"):
        read(labelled.content[: len(labelled.content) // 2], labelled.name)


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b"", {}, "empty"),
        ("\n \n", {}, "empty"),
        ("x,y\n", {}, "only a header"),
        (as_workbook(Data=TABLE[:1]), {}, "only a header"),
        (as_workbook(Data=TABLE)[:2000], {}, "damaged"),
        (as_workbook(Data=TABLE), {"sheet": "Dta"}, "Did you mean Data"),
        (b"\x89PNG\r\n\x1a\n" + bytes(100), {}, "image"),
        ("<html><table>", {}, "web page"),
        (CLEAN.replace("sand", '"sand', 1), {}, "Row 5 opens a quote"),
        (CLEAN.replace(".", ",").replace("löss", "a,b"), {}, "more cells"),
        (CLEAN, {"encoding": "ascii"}, "encoding ascii"),
        (CLEAN, {"encoding": "morse"}, "no encoding called morse"),
        (CLEAN, {"separator": ";;"}, "one character"),
        (CLEAN, {"header_row": 40}, "row 40"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_refusals_name_the_cause(content, options, cause):
    with pytest.raises(Refusal, match=cause):
        read(content, **options)


def test_paths_that_are_no_files(tmp_path):
    with pytest.raises(Refusal, match="folder"):
        Source.from_path(tmp_path)
    with pytest.raises(Refusal, match="does not exist"):
        Source.from_path(tmp_path / "gone.csv")


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*'\n\n\n,,,;\t" .-%a107', "NA", "Total", "1/2/24", "TRUE", "(x)"]), max_size=40))
def test_any_text_is_read_or_refused(pieces):
    source = Source("a.txt", "".join(pieces).encode())
    seen = peek(source, ImportOptions())
    try:
        result = read_table(source, ImportOptions(), Progress())
    except Refusal:
        return
    assert {len(column.values) for column in result.dataset.columns.values()} == {result.dataset.row_count}
    assert seen.decided.header_row == result.decided.header_row


def test_the_preview_shows_a_file_that_is_refused():
    seen = peek(Source("a.csv", b'Trial\n\nx;y\n1,5;2\n3;"4\n'), ImportOptions())
    assert seen.rows[:3] == ((1, ("Trial",)), (3, ("x", "y")), (4, ("1,5", "2")))
    assert seen.decided == ImportOptions(header_row=3, separator=";", decimal=",", encoding="utf-8")
    assert peek(Source("a.xlsx", as_workbook(A=TABLE, B=[])), ImportOptions(sheet="C")).sheets == ("A", "B")


def test_the_digest_follows_the_bytes_and_the_options():
    assert read(CLEAN).digest == read(CLEAN).digest
    other_options = read(CLEAN, missing=["31"])
    other_bytes = read(CLEAN.replace("31", "32"))
    assert len({read(CLEAN).digest, other_options.digest, other_bytes.digest}) == 3


class CancelsOnRows(Progress):
    def report(self, text, fraction=None):
        super().report(text, fraction)
        if fraction is not None or text == "Reading the rows":
            self.cancel()


@pytest.mark.parametrize(
    "content", [as_text(long_table(20_000)).encode(), as_workbook(Data=TABLE)], ids=["csv", "xlsx"]
)
def test_cancel_stops_the_reading(content):
    with pytest.raises(Cancelled):
        read_table(Source("a", content), ImportOptions(), CancelsOnRows())


def test_cancel_stops_pyreadstat(labelled):
    with pytest.raises(Cancelled):
        read_table(labelled, ImportOptions(), CancelsOnRows())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Yield, kg;Rain\n1,5;2\n2,5;3\n3,5;4\nSource: farm, 2024\n"),
        ("a.csv", "Yield,Rain,Tags\n1.5,2,a;b;c;d\n2.5,3,a;b;c;d\n3.5,4,a\n"),
        ("a.csv", "Trial; north\nYield\tRain\n1,5\t2\n2,5\t3\n3,5\t4\n"),
        ("a.txt", "Yield Rain\n1,5 2\n2,5 3\n3,5 4\n"),
        ("a.txt", "Field trial\nYield, Rain\n1.5, 2\n2.5, 3\n3.5, 4\n"),
    ],
)
def test_the_separator_is_found_among_other_marks(name, text):
    first, second, *_ = cells(read(text, name)).values()
    assert first == [1.5, 2.5, 3.5]
    assert second == [2, 3, 4]


def test_a_number_beyond_the_last_column_near_the_top_of_a_large_file(monkeypatch):
    monkeypatch.setattr(delimited, "SMALL_FILE", 0)
    rows = [["x", "y"], *([number, number + 0.5] for number in range(300))]
    rows[5] = [4, 4.5, 7]
    table = read(as_text(rows))
    assert [notice.code for notice in table.notices] == ["extra_cells"]
    assert cells(table)["y"][3:6] == [3.5, None, 5.5]


@pytest.mark.parametrize("stray", ["", "1e3", "-", "007"])
def test_a_wide_table_of_bare_numbers_is_read_alike_from_few_first_rows_and_many(monkeypatch, stray):
    monkeypatch.setattr(delimited, "SMALL_FILE", 0)
    rows = [[f"x{column}" for column in range(60)]]
    rows += [[(row * 37 + column) % 101 / 8 for column in range(60)] for row in range(60)]
    rows[40][3] = stray
    from_few = read(as_text(rows))
    monkeypatch.setattr(delimited, "_BARE_HEAD_CELLS", 10**6)
    from_many = read(as_text(rows))
    assert cells(from_few)["x5"] == [row[5] for row in rows[1:]]
    assert cells(from_few) == cells(from_many)
    assert from_few.notices == from_many.notices


@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize("stray", ["NA", "pending", "1e999", "05", "$3"])
def test_a_late_stray_leaves_the_numbers_around_it_as_they_are(monkeypatch, separator, stray):
    monkeypatch.setattr(delimited, "SMALL_FILE", 0)
    expected = [row / 4 for row in range(400)]
    texts = [str(value).replace(".", "," if separator == ";" else ".") for value in expected]
    texts[300] = stray
    expected[300] = {"05": 5, "$3": 3}.get(stray)
    table = read(f"x{separator}g\n" + "".join(f"{text}{separator}a\n" for text in texts))
    assert cells(table)["x"] == expected


def test_columns_that_may_have_lost_leading_zeros_are_read_again_together(monkeypatch):
    monkeypatch.setattr(delimited, "SMALL_FILE", 0)
    passes = []
    beneath = delimited._TextReader._beneath
    monkeypatch.setattr(delimited._TextReader, "_beneath", lambda *given: passes.append(1) or beneath(*given))
    rows = [["zip", "age", "x"], *([10_000 + row, 20 + row % 50, row / 8] for row in range(300)), ["01234", 9, 0.5]]
    table = cells(read(as_text(rows)))
    assert (table["zip"][-1], table["age"][-1]) == ("01234", 9)
    assert len(passes) == 2
