"""Each format of the report, read back by another program."""

import io
import os
import re
import subprocess
import zipfile
from dataclasses import replace
from pathlib import Path

import docx
import openpyxl
import pytest
from PySide6.QtGui import QTextDocument

from regsel_desktop.analyses.catalogue import CATALOGUE, analysis_named
from regsel_desktop.data.steps import EditCell, Exclude, Filter, SetGroups, SetTime
from regsel_desktop.export.figures import FIGURE_FORMATS, draw
from regsel_desktop.export.formats import pdf
from regsel_desktop.export.formats.html import html_of
from regsel_desktop.export.formats.word import word_of
from regsel_desktop.export.report.assembly import build_document
from regsel_desktop.export.report.grids import PrintedTable, printed_tables
from regsel_desktop.export.report.methods import methods_chapter
from regsel_desktop.export.report.pages import Passage, PrintedFigure, blocks_of
from regsel_desktop.export.results import ResultSource
from regsel_desktop.export.write import write_report
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Cancelled, Progress
from regsel_desktop.project.outline import report_sections, sections_of
from regsel_desktop.project.state import KeptModel, Outline, Settings
from regsel_desktop.results.formatting import labelled_cells, row_text
from regsel_desktop.results.tables import Field, Table, without_headings
from tests.export.support import AWKWARD, awkward, example, made, needs, project_of, source_for, squeezed, text_of

PAGED = [".docx", ".html", ".md", ".tex", pytest.param(".pdf", marks=needs("pdftotext"))]


@pytest.fixture(scope="module")
def births():
    return source_for(project_of(example("births14"), "weight ~ weeks + gained * habit", se="HC3"))


@pytest.mark.parametrize("suffix", PAGED)
def test_a_document_holds_the_numbers_and_notices_of_the_panels(births, suffix, tmp_path):
    write_report(tmp_path / f"r{suffix}", births, ["fit", "anova"])
    text = text_of(tmp_path / f"r{suffix}")
    result = births.get("fit")[1]
    for table in (result.tables["coefficients"], result.tables["summary"], births.get("anova")[1].tables["type2"]):
        for row in table.shown_rows:
            assert squeezed("".join(row_text(row, table.fields))) in text
    assert text.count(squeezed(result.notices[0].message)) == 1


@pytest.mark.parametrize("suffix", PAGED)
def test_text_stays_text(suffix, tmp_path):
    outline = Outline(title=AWKWARD[1], notes={"summary": "note " + " ".join(AWKWARD) + "\x07"})
    write_report(tmp_path / f"r{suffix}", source_for(project_of(*awkward(), report=outline)), ["summary", "fit"])
    text = text_of(tmp_path / f"r{suffix}")
    assert squeezed("note" + "".join(AWKWARD)) in text
    under_g = text.partition("baseline")[2]
    assert all(squeezed(level) in under_g for level in AWKWARD)


@needs("pdflatex")
@needs("pdftotext")
def test_latex_compiles(tmp_path):
    write_report(
        tmp_path / "my report.tex", source_for(project_of(*awkward())), ["methods", "fit", "models", "ranking"]
    )
    subprocess.run(["pdflatex", "-halt-on-error", "my report.tex"], cwd=tmp_path, check=True, capture_output=True)
    assert "50%&up_" in text_of(tmp_path / "my report.pdf")


def test_a_workbook_has_every_row_and_digit_and_no_formula(tmp_path):
    source = source_for(project_of(made(1200, g=AWKWARD * 240), "y ~ x + g", report=Outline(title="=1+1")))
    write_report(tmp_path / "r.xlsx", source, ["fit", "rows", "equations", "models"])
    book = openpyxl.load_workbook(tmp_path / "r.xlsx")
    for name, table_name in (
        ("fit", "coefficients"),
        ("diagnose", "rows"),
        ("equations", "equations"),
        ("publication", "estimates"),
    ):
        table = source.get(name, every_row=True)[1].tables[table_name]
        rows = without_headings(table.shown_rows)
        read = list(book[table.title].values)[: len(rows) + 1]
        assert read[0] == tuple(field.label for field in table.fields)
        for line, row in zip(read[1:], rows, strict=True):
            if row.get("role") == "baseline":
                assert line[:3] == (row["term"], 240, "baseline")
            else:
                assert list(line) == labelled_cells(row, table.fields)
    assert book["Rows"].max_row > 1200
    assert not [cell for sheet in book for row in sheet.rows for cell in row if cell.data_type == "f"]


def test_a_long_table_is_cut_and_says_so_and_a_wide_one_loses_no_column():
    fields = tuple(Field(f"c{at}", f"Column {at}", "count", "") for at in range(30))
    grids = list(
        printed_tables(Table("t", "T", fields, [{field.key: row for field in fields} for row in range(70)]), 1)
    )
    assert [label for grid in grids for label in grid.header[1:]] == [field.label for field in fields[1:]]
    assert all(grid.header[0] == "Column 0" and len(grid.rows) == 50 and sum(grid.shares) < 1.001 for grid in grids)
    assert grids[-1].note.startswith("The first 50 of 70 rows")


def test_a_pdf_knows_its_headings_and_captions_from_the_other_lines(qapp):
    table = PrintedTable("Table 1. Sizes", ["n"], [["3"]], [True], [False], [0.5], "A note")
    blocks = [Passage("title", "Title"), Passage("heading", "Fit"), Passage("body", "Words"), table]
    document = QTextDocument()
    document.setHtml(html_of("Title", blocks, for_qt=True))
    lines = [document.findBlockByNumber(number) for number in range(document.blockCount())]
    assert [line.text() for line in lines if pdf._is_heading(line)] == ["Fit", "Table 1. Sizes"]


def test_every_section_can_be_set():
    options = {
        "hypothesis": {"interactions": True},
        "effect": {"of": "x", "confounder": "z", "moderator": "h", "mediator": "u", "resamples": 20},
        "validate": {"trials": 20, "resamples": 20, "folds": 3},
        "vif": {"prune": 5},
        "build": {"column": "y"},
    }
    settings = {
        "options": options,
        "built": "y",
        "kept": (KeptModel(name="A", formula="y ~ x"),),
        "steps": (Exclude(rows=(1,), reason=""),),
    }
    source = source_for(project_of(made(), "y ~ x * h + z", made(5), **settings))
    document = build_document(source, list(report_sections()))
    assert not document.omissions
    other_kinds = [source_for(project_of(made(), "h ~ x")), source_for(project_of(made(), "k ~ x", family="poisson"))]
    panel = (SetGroups(column="g"), SetTime(column="day"))
    other_kinds.append(source_for(project_of(made(), "y ~ x + (1 | g)", steps=panel)))
    for topic, name in report_sections().values():
        if name:
            result = source.get(name)[1]
            if name == "diagnose":  # each kind of model has tables and figures of its own
                for other in other_kinds:
                    result = replace(result, sections=(*result.sections, *other.get(name)[1].sections))
            assert set(topic.tables) - {"type1", "levels", "within"} <= set(result.tables)  # those need other options
            assert set(topic.figures) <= set(result.figures)
            assert topic.view in (None, *analysis_named(name).views)
    pictures = [block for block in blocks_of(document, Progress(), dpi=20) if isinstance(block, PrintedFigure)]
    assert len(pictures) > 20
    assert set(CATALOGUE) - {name for _, name in report_sections().values()} == {"ledger"}


def test_without_a_model_the_outline_follows_the_analyses_and_leaves_out_the_tools():
    assert sections_of(Settings(), ["compare"]) == ("summary", "methods", "models", "compare")
    seen = ["summary", "diagnose", "ledger", "effect", "fit", "profiler"]
    assert sections_of(Settings(), seen) == ("summary", "methods", "fit", "effect", "diagnostics")
    assert sections_of(Settings(), ["correlations"]) == ("summary", "methods", "correlations")
    assert sections_of(Settings(report=Outline(sections=("vif", "unknown"))), seen) == ("vif",)


def test_a_saved_result_is_used_only_for_the_question_that_it_answers():
    project = project_of(made(), "y ~ x")
    request, result = source_for(project).get("fit")
    known = {request.key: result}.get
    assert ResultSource(project, Progress(), known).get("fit")[1] is result
    changed = replace(project, settings=project.settings.but(formula="y ~ z"))
    assert ResultSource(changed, Progress(), known).get("fit")[1].tables["coefficients"].rows[1]["term"] == "z"


def test_the_table_of_models():
    kept = (KeptModel(name="Small", formula="prestige ~ education", searched_rows=102),)
    project = project_of(example("prestige"), "prestige ~ education + type", kept=kept)
    (chapter,) = build_document(source_for(project), ["models"]).chapters
    table = chapter.tables[0]
    cells = {row["term"]: row_text(row, table.fields)[1:] for row in table.rows}
    # From R's lm() on the 98 rows that have a type.
    assert cells["education"] == ["5.388*** (0.3168)", "4.573*** (0.6716)"]
    assert (cells["typewc"], cells["n"], cells["R²"]) == (["", "-5.458* (2.691)"], ["98", "98"], ["0.751", "0.798"])
    assert "Baselines: type = bc." in table.note
    assert chapter.remarks[-1].message.endswith("optimistic p-values and fit: Small.")


def test_the_methods_say_what_was_done():
    steps = (
        Filter(condition="v > 2"),
        Exclude(rows=(4,), reason="a typing slip"),
        EditCell(column="id", row=5, value="Someone else", was="Person 4"),
    )
    options = {"stepwise": {"by": "p", "enter": 0.01}, "validate": {"seed": 77, "folds": 4, "rivals": []}}
    project = project_of(made(), "log(y) ~ x + g + gappy", steps=steps, options=options, locked=("x",), se="HC1")
    text = " ".join(methods_chapter(source_for(project), ["stepwise", "validation", "compare"]).paragraphs)
    for phrase in (
        "had 80 rows",
        "keep rows where v > 2; exclude row 4: a typing slip",
        "1 cell of id was edited",
        "log of y on x, g and gappy",
        "missing values in gappy",
        "(HC1)",
        "3 candidate terms",
        "x was always included",
        "α to enter 0.01",
        "4-fold cross-validation",
        "seed 77",
        "RegSel 0.",
    ):
        assert phrase in text
    assert not re.search("Person|Someone|subsets|compared", text)


@pytest.mark.parametrize("suffix", [*PAGED, ".xlsx", ".R"])
def test_the_command_writes_each_format_and_gives_nothing_away(regsel, suffix, tmp_path):
    (tmp_path / "data.csv").write_bytes(made().content)
    regsel("diagnose", tmp_path / "data.csv", "y ~ x", "--save", tmp_path / "p.regsel")
    out = tmp_path / f"r{suffix}"
    assert regsel.run("report", tmp_path / "p.regsel", "-o", out)[:2] == (0, f"Wrote {out}\n")
    content = out.read_bytes()
    if zipfile.is_zipfile(out):
        with zipfile.ZipFile(out) as archive:
            content = b"".join(map(archive.read, archive.namelist()))
    if suffix == ".pdf":  # its pages are compressed, and its properties are not plain text either
        content += subprocess.run(["pdfinfo", out], capture_output=True, check=True).stdout
    text = squeezed(content.decode(errors="replace"))
    if suffix not in (".xlsx", ".R"):
        text += text_of(out)
    assert ("WrittenbyRegSel" if suffix == ".R" else "data.csv") in text  # so what the document says is being read
    for secret in ("Person 1", tmp_path.name, "python-docx</"):
        assert squeezed(secret) not in text


def test_an_export_leaves_other_files_alone(births, tmp_path, monkeypatch):
    data = tmp_path / "Data.xlsx"
    data.write_text("the source")
    project = replace(births.project, table=replace(births.project.table, name="data.xlsx"))
    with pytest.raises(Refusal, match="the data came from"):
        write_report(data, source_for(project), ["fit"])
    with pytest.raises(Refusal, match="must end in"):
        write_report(tmp_path / "r.csv", births, ["fit"])

    earlier = tmp_path / "r.html"
    cancelled = source_for(project)
    earlier.write_text("earlier")
    cancelled.progress.cancel()
    with pytest.raises(Cancelled):
        write_report(earlier, cancelled, ["fit"])

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Refusal, match="No space left"):
        write_report(earlier, births, ["anova"])
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "Data.xlsx": "the source",
        "r.html": "earlier",
    }


def test_markdown_links_to_its_pictures(births, tmp_path):
    write_report(tmp_path / "my (1).md", births, ["fit"])
    (link,) = re.findall(r"!\[.*\]\((.*)\)", (tmp_path / "my (1).md").read_text("utf-8"))
    assert (tmp_path / Path(link)).read_bytes().startswith(b"\x89PNG")


def test_a_figure_file_shows_names_as_they_are():
    figure = source_for(project_of(*awkward())).get("fit")[1].figures["coefficients"]
    figure = replace(figure, title="$1 to $2 \\oops")
    drawn = {suffix: draw([figure], suffix).content for suffix in FIGURE_FORMATS}
    assert int.from_bytes(drawn[".png"][16:20]) == 6.5 * 300
    assert drawn[".pdf"].startswith(b"%PDF")
    assert b"<!-- $1 to $2 \\oops -->" in drawn[".svg"]


def test_word_does_not_open_a_report_in_compatibility_mode():
    settings = docx.Document(io.BytesIO(word_of("Title", [], Progress()))).settings.element
    assert settings.xpath("//w:compatSetting[@w:name='compatibilityMode']/@w:val") == ["15"]
