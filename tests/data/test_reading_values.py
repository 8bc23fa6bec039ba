"""Numbers, dates, categories and missing values."""

from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.data.reading_support import as_text, as_workbook, cells, message, read, warnings


def column(texts, separator="\t", **options):
    """Beside a column of whole numbers, which says nothing about the decimal mark."""
    rows = [["x", "i"], *([f'"{text}"', index] for index, text in enumerate(texts))]
    return read(as_text(rows, separator), **options)


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1,234.5", "12,34,567", "1'000", "2 500.25"], [1234.5, 1234567, 1000, 2500.25]),
        (["1.234,5", "0,25", "1\u202f234,5", "1,5E3", "2.000"], [1234.5, 0.25, 1234.5, 1500, 2000]),
        (["$1.50", "-$2", "$-3", "($4.00)", "$ (5.00)", "$ -"], [1.5, -2, -3, -4, -5, 0]),
        (["1,5 €", "-2 €", "3,25€"], [1.5, -2, 3.25]),
        (["1.1%", "14.3 %", "-7%"], [0.011, 0.143, -0.07]),
        (["−1.5", "+2", "3.50-", ".5", "7.", "1e-3", "\uff11\uff12"], [-1.5, 2, -3.5, 0.5, 7, 0.001, 12]),
        (["1", "NA", "n/a", "NaN", "#DIV/0!", "-", "", "2"], [1, None, None, None, None, None, None, 2]),
    ],
)
def test_spellings_of_numbers(texts, values):
    dataset = column(texts)
    assert cells(dataset)["x"] == values
    assert not warnings(dataset)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8), st.sampled_from(".,"))
def test_every_double_comes_back_exactly(values, mark):
    texts = [repr(value).replace(".", mark) for value in values]
    assert cells(column(texts, decimal=mark, header_row=1, all_rows=True))["x"] == values


@pytest.mark.parametrize(
    ("text", "separator", "value", "warned"),
    [
        ("1.234", ",", 1.234, False),
        ("1.234", ";", 1.234, True),
        ("1,234", ",", 1234, True),
        ("1,234", ";", 1.234, True),
    ],
)
def test_an_ambiguous_mark_is_named(text, separator, value, warned):
    dataset = column([text, "877"], separator)
    assert cells(dataset)["x"][0] == value
    if warned:
        assert warnings(dataset) == ["ambiguous_number"]
        assert f'"{text}" in row 2' in message(dataset, "ambiguous_number")
    else:
        assert warnings(dataset) == []


def test_the_option_or_another_column_settles_the_mark():
    by_option = column(["1.234", "877"], decimal=",")
    by_other_column = read("x;y\n1.234;0,5\n877;2\n")
    for dataset in (by_option, by_other_column):
        assert cells(dataset)["x"] == [1234, 877]
        assert not warnings(dataset)


@pytest.mark.parametrize("texts", [["5%", "7", "9%"], ["$5", "€7", "$9"]])
def test_mixed_units_are_pointed_out(texts):
    assert warnings(column(texts)) == ["mixed_units"]


@pytest.mark.parametrize("word", ["pending", "about 5", "<0.1", "Inf", "1e999", "1_000"])
def test_a_stray_word_is_missing_and_named(word):
    texts = ["1.5", "2.5", word, "4.5", "5"]
    dataset = column(texts)
    assert cells(dataset)["x"] == [1.5, 2.5, None, 4.5, 5]
    assert f'"{word}" in row 4' in message(dataset, "stray_text")
    assert dataset.notices[0].column == "x"
    assert cells(column(texts, kinds=[("x", "category")]))["x"] == texts


@pytest.mark.parametrize(
    "texts",
    [
        ["1", "2", "3"] * 9 + ["4+"],
        ["K", "1", "2", "3"] * 3,
        ["005", "110", "020"],
        ["None", "Some", "None"],
        ["F", "F", "F"],
        ["1.2.10", "1.3.11", "2.1.10"],
    ],
)
def test_categories_stay_as_written(texts):
    dataset = column(texts)
    assert cells(dataset)["x"] == texts
    assert not warnings(dataset)


def test_forced_kinds():
    assert cells(column(["005", "110"], kinds=[("x", "number")]))["x"] == [5, 110]
    assert column(["10", "9", "1.50"], kinds=[("x", "category")]).columns["x"].levels == ("1.50", "9", "10")
    assert warnings(column(["1"], kinds=[("gone", "number")])) == ["unknown_column"]


def test_levels_ignore_spaces_and_the_spelling_of_accents():
    assert column(["z", " é\u00a0", "e\u0301", "B", "a"]).columns["x"].levels == ("a", "B", "é", "z")


def test_na_among_words_follows_the_numeric_columns():
    assert cells(read("g,x\nEU,1\nNA,NA\n"))["g"] == ["EU", None]
    dataset = read("g,x\nEU,1\nNA,\n")
    assert cells(dataset)["g"] == ["EU", "NA"]
    assert warnings(dataset) == ["na_is_a_level"]
    assert cells(read("g,x\nEU,1\nNA,\n", missing=["NA"]))["g"] == ["EU", None]


def test_declared_codes_match_by_value():
    assert cells(column(["-99.0", "1.5", "refused"], missing=["-99", "refused"]))["x"] == [None, 1.5, None]
    assert cells(read(as_workbook(Data=[["x"], [-99], [2]]), missing=["-99"]))["x"] == [None, 2]


@pytest.mark.parametrize("texts", [["TRUE", "false", "NA"], ["T", "F", ""]])
def test_logical_columns(texts):
    dataset = column(texts)
    assert dataset.columns["x"].kind == "logical"
    assert cells(dataset)["x"] == ["TRUE", "FALSE", None]


@pytest.mark.parametrize(
    "texts",
    [
        ["2024-03-01", "2024-12-25 14:30"],
        ["2024/3/1", "2024-12-25T16:30:00+02:00"],
        ["01/03/2024", "25/12/2024 14:30"],
        ["3/1/24", "12/25/24 2:30 PM"],
        ["1.3.2024", "25.12.2024 14:30:00"],
        ["1-Mar-24", "December 25, 2024 14:30"],
    ],
)
def test_spellings_of_dates(texts):
    dataset = column(texts)
    assert dataset.columns["x"].values[0] == (date(2024, 3, 1) - date(1970, 1, 1)).days
    assert cells(dataset)["x"] == ["2024-03-01", "2024-12-25 14:30:00"]
    assert not warnings(dataset)


def test_an_ambiguous_date_is_named():
    assert '"01/02/2024" in row 2' in message(column(["01/02/2024", "03/04/2024"]), "ambiguous_date")
    dataset = column(["01/02/2024", "03/04/2024"], date_order="dmy")
    assert cells(dataset)["x"] == ["2024-02-01", "2024-04-03"]
    assert not warnings(dataset)


def test_the_cell_types_of_a_workbook():
    rows = [
        ["when", "ok", "x", "kids"],
        [date(2024, 3, 1), True, 1.5, 1],
        [datetime(2024, 3, 2, 6), False, " 2.5", 2],
        [None, "#N/A", "#DIV/0!", "4+"],
    ]
    assert cells(read(as_workbook(Data=rows))) == {
        "when": ["2024-03-01", "2024-03-02 06:00:00", None],
        "ok": ["TRUE", "FALSE", None],
        "x": [1.5, 2.5, None],
        "kids": ["1", "2", "4+"],
    }
