"""What a reader of the brief would otherwise have to ask, or would be misled by."""

import io
import re
import subprocess

import docx
import numpy as np
import pytest

from regsel_desktop.data.reading import Source
from regsel_desktop.data.steps import SetTime
from regsel_desktop.export.formats.word import word_of
from regsel_desktop.export.report.document import JOINER, Chapter, Document
from regsel_desktop.export.report.grids import printed_tables
from regsel_desktop.export.report.pages import Passage, blocks_of
from regsel_desktop.progress import Progress
from regsel_desktop.project.outline import with_added
from regsel_desktop.results.framing import extent
from regsel_desktop.results.tables import Field, Table
from tests.export.support import convert, csv_of, made, needs, project_of, source_for
from tests.export.test_brief import changed, chapter, document_of


@pytest.fixture(scope="module")
def planned():
    """Three years of sales that are 1,000 less 20 times the price, and three months of planned prices."""
    random = np.random.default_rng(1)
    price = [*random.integers(5, 15, 36), 10, 10, 5]
    sales = (1000 - 20 * np.array(price[:36]) + random.normal(0, 1, 36)).round()
    months = [f"{month}-01" for month in np.datetime64("2024-01") + np.arange(39)]
    table = csv_of({"Month": months, "Price": price, "Rain": random.normal(size=39), "Sales": [*sales, "", "", ""]})
    source = Source("plan.csv", b"Sales by month,,,\r\n,,,\r\n" + table.content)
    settings = {"steps": (SetTime(column="Month"),), "candidates": ("Price", "Rain")}
    return document_of(project_of(source, "Sales ~ Price", **settings))


def test_a_forecast_leads_with_its_total_and_shows_what_it_assumes(planned):
    lead = chapter(planned, "Main finding").lead
    found = re.match(r"From Jan 2027 to Mar 2027, Sales should average (.+) a month, or (.+) in all", lead)
    assert [float(text.replace(",", "")) for text in found.groups()] == pytest.approx([2500 / 3, 2500], abs=2)
    (printed,) = printed_tables(chapter(planned, "Forecast").tables[0], 1)
    assert printed.header == ["Month", "Forecast", "95% range, low", "95% range, high", "Price"]
    assert [row[-1] for row in printed.rows] == ["10", "10", "5"]


def test_a_sound_reading_of_the_file_is_not_mentioned(planned):
    assert any("header" in notice.message for each in planned.appendix for notice in each.notices)
    assert not any("header" in remark.message for each in planned.appendix for remark in each.remarks)


def test_the_variables_that_a_search_left_out_are_named():
    project = project_of(made(), "y ~ x + g", candidates=("x", "g", "u", "log(v)"), searched={"y": 80})
    said = chapter(document_of(project), "What matters").exhibits[0].paragraphs[-1]
    assert said.startswith("Considered and left out: u and v.")


def test_the_effects_are_drawn_on_one_scale():
    exhibits = chapter(document_of(project_of(made(), "y ~ x + z + g")), "Effects").exhibits
    assert len({extent(each.figure)[0 if each.figure.y.names else 1] for each in exhibits}) == 1


def test_an_added_table_that_the_report_has_already_is_printed_once():
    project = project_of(made(), "y ~ x + g")
    project = changed(project, with_added(project, source_for(project).get("anova")[1].tables["type2"]))
    for seen in ([], ["anova"]):
        assert [table.name for each in document_of(project, seen).appendix for table in each.tables].count("type2") == 1


def test_a_wide_table_leaves_no_column_over_alone():
    fields = tuple(Field(f"n{place}", "N", "count", "A number.") for place in range(11))
    table = Table("wide", "Wide", fields, [{field.key: 1_000_000 for field in fields}], facts=True)
    assert [len(piece.header) for piece in printed_tables(table, 1)] == [6, 5]


@needs("soffice")
@needs("pdftotext")
def test_no_line_ends_between_a_sign_and_its_number(tmp_path):
    passages = [Passage("body", "i" * count + " −$12,300 to +€45 − 0.5" * 9) for count in range(30)]
    (tmp_path / "signs.docx").write_bytes(word_of("Signs", passages, Progress()))
    convert([tmp_path / "signs.docx"], "pdf", tmp_path)
    text = subprocess.run(["pdftotext", "-layout", tmp_path / "signs.pdf", "-"], capture_output=True, check=True).stdout
    assert not [line for line in text.decode().splitlines() if line.rstrip(" " + JOINER).endswith(("−", "+"))]


def test_a_balanced_anova_prints_its_table_once():
    project = project_of(made(g=list("abcd") * 20, h=["no"] * 40 + ["yes"] * 40), "y ~ g + h")
    assert [table.name for table in chapter(document_of(project, ["anova"]), "ANOVA").tables] == ["anova"]


def test_a_figure_is_parted_from_a_table_and_tied_to_its_caption():
    figure = source_for(project_of(made(), "y ~ x")).get("diagnose")[1].sections[0].figures[0]
    table = Table("short", "Short", (Field("n", "N", "count", "A number."),), [{"n": 1}])
    blocks = blocks_of(Document("", "", (Chapter("", tables=(table,), figures=(figure,)),)), Progress())
    *_, gap, picture, caption = docx.Document(io.BytesIO(word_of("", blocks, Progress()))).paragraphs
    assert gap.text == "" and picture.paragraph_format.keep_with_next and caption.text.startswith("Figure 1.")
