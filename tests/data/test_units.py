"""A column keeps its currency or percent format, and numbers are written in it."""

import math

import numpy as np
import openpyxl
import pytest

from regsel_desktop.data.reading import ImportOptions, Source, read_table
from regsel_desktop.data.reading.formats import unit_of_format
from regsel_desktop.data.steps import Derive, EditCell, Rename
from regsel_desktop.progress import Progress
from regsel_desktop.project.storage import Saved, load_project, save_project
from regsel_desktop.results.amounts import amount, exact_amount
from regsel_desktop.results.figures import Axis
from regsel_desktop.results.ticks import date_ticks, log_ticks, position_text, tick_texts
from regsel_desktop.units import PERCENT, PLAIN, YEAR, currency
from tests.support import project_from

DOLLARS = currency("$")
TEXT = 'price,rate,built,area\n"$1,200",12%,1987,1900\n$950.50,4.5%,2004,850\n$70,7%,1999,2000\n'


def units(data):
    return [column.unit for column in data.columns.values()]


@pytest.mark.parametrize(
    ("code", "unit"),
    [
        ('"$"#,##0', DOLLARS),
        ('_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', DOLLARS),
        ("#,##0.00\\ [$€-407]", currency("€")),
        ("[Red]£#,##0", currency("£")),
        ("0.0%", PERCENT),
        ('0"%"', PLAIN),
        ("[$-409]0.00", PLAIN),
        ('0 "kg"', PLAIN),
        ("General", PLAIN),
    ],
)
def test_excel_formats(code, unit):
    assert unit_of_format(code) == unit


def test_a_workbook_gives_each_column_the_format_of_its_numbers(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append([None, "price", "rate", "count"])
    for row in range(2, 9):
        sheet.append([None, row * 1000, row / 100, row])
        sheet.cell(row, 2).number_format = '"$"#,##0'
        sheet.cell(row, 3).number_format = "0%"
    sheet.cell(2, 4).number_format = "0%"
    book.save(tmp_path / "a.xlsx")
    source = Source("a.xlsx", (tmp_path / "a.xlsx").read_bytes())
    assert units(read_table(source, ImportOptions(), Progress()).dataset) == [DOLLARS, PERCENT, PLAIN]


def test_units_of_text_last_through_steps_and_saving(tmp_path):
    steps = (
        Rename(column="price", name="cost"),
        EditCell(column="rate", row=1, value="13%", was="0.12"),
        Derive(name="each", expression="cost * (1 + rate) / area"),
        Derive(name="logged", expression="log(cost)"),
        Derive(name="ratio", expression="cost / each"),
        Derive(name="age", expression="2020 - built"),
    )
    save_project(tmp_path / "a.regsel", Saved(project_from(TEXT, steps=steps)), Progress())
    data = load_project(tmp_path / "a.regsel", Progress()).project.data
    assert units(data) == [DOLLARS, PERCENT, YEAR, PLAIN, DOLLARS, PLAIN, PLAIN, PLAIN]
    assert data.columns["rate"].values[0] == 0.13


def test_amounts():
    assert amount(12345, DOLLARS) == "$12,300"
    assert amount(-4.5, DOLLARS) == "−$4.50"
    assert amount(0.045, PERCENT, signed=True) == "+4.5%"
    assert amount(1987, YEAR) == "1987"
    assert exact_amount(-1234.5, DOLLARS) == "-$1,234.50"
    assert exact_amount(0.07, PERCENT) == "7%"


@pytest.mark.parametrize(
    ("axis", "ticks", "texts"),
    [
        (Axis("", unit=DOLLARS), [0, 2e5, 1.5e6], ["$0", "$200k", "$1.5M"]),
        (Axis("", unit=PERCENT), [-0.1, 0.1 + 0.2], ["−10%", "30%"]),
        (Axis(""), [1900, 2000], ["1900", "2000"]),
        (Axis(""), [100_001, 100_002], ["100,001", "100,002"]),
        (Axis("", log=True, unit=DOLLARS), [4, 5], ["$10k", "$100k"]),
    ],
)
def test_ticks_read_well(axis, ticks, texts):
    assert tick_texts(axis, ticks) == texts


@pytest.mark.parametrize(
    ("first", "last", "texts"),
    [
        ("2003-05-01", "2019-01-01", ["2005", "2010", "2015"]),
        ("2023-11-20", "2024-10-10", ["Jan 2024", "Apr 2024", "Jul 2024", "Oct 2024"]),
        ("2024-02-28", "2024-03-01", ["28 Feb 00:00", "28 Feb 12:00", "29 Feb 00:00", "29 Feb 12:00", "1 Mar 00:00"]),
    ],
)
def test_dates_are_dates_on_an_axis(first, last, texts):
    low, high = np.array([first, last], "M8[D]").astype(float)
    assert tick_texts(Axis("", dates=True), date_ticks(low, high, 5)) == texts


def test_a_short_log_axis_still_has_a_scale():
    def ticks(low, high):
        return [10**tick for tick in log_ticks(math.log10(low), math.log10(high))]

    assert ticks(0.08, 2.5) == pytest.approx([0.1, 0.2, 0.5, 1, 2])
    assert ticks(0.97, 1.62) == pytest.approx([1, 1.2, 1.4, 1.6])


def test_a_log_axis_goes_beyond_what_a_float_holds():
    axis = Axis("", log=True)
    assert tick_texts(axis, [-400, 0, 400]) == ["1e-400", "1e+0", "1e+400"]
    assert tick_texts(axis, log_ticks(399.9, 400.8)) == ["1e+400", "2e+400", "5e+400"]
    assert position_text(axis, 400.5) == "3.2e+400"
