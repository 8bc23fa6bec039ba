"""The brief: what it says and in what order, its three pages, and what it keeps from its reader."""

import re
import subprocess
from dataclasses import replace

import docx
import numpy as np
import openpyxl
import pytest

from regsel_desktop.data.steps import SetGroups, SetTime
from regsel_desktop.export.r_script import script_of
from regsel_desktop.export.report.assembly import EARLIER, build_document
from regsel_desktop.export.report.caveats import FAILED
from regsel_desktop.export.report.grids import printed_tables
from regsel_desktop.export.report.methods import EDITED
from regsel_desktop.export.write import write_report
from regsel_desktop.progress import Progress
from regsel_desktop.project.choosing import use_model, with_build_response
from regsel_desktop.project.outline import sections_of, with_added, with_brief, without_added
from regsel_desktop.project.state import Outline, Settings
from regsel_desktop.project.storage import Saved, load_project, save_project
from tests.export.support import convert, csv_of, example, made, needs, project_of, source_for, squeezed, text_of

PAGED = [".docx", ".html", ".md", ".tex", pytest.param(".pdf", marks=needs("pdftotext"))]


def document_of(project, seen=()):
    return build_document(source_for(project), sections_of(project.settings, seen))


def chapter(document, heading):
    return next(each for each in (*document.chapters, *document.appendix) if each.heading == heading)


def headings(chapters):
    return [each.heading for each in chapters]


def changed(project, settings):
    return replace(project, settings=settings)


@pytest.fixture(scope="module")
def prestige():
    new = csv_of({"education": [12, 15], "income": [6000, 90000], "type": ["wc", "prof"]})
    outline = Outline(notes={"summary": "Schooling comes first."})
    project = project_of(example("prestige"), "prestige ~ education + income + type", new, report=outline)
    return source_for(project)


def wide(new_rows):
    """Thirty variables with long names, the strongest being categories with long levels; and rows to predict."""
    random = np.random.default_rng(5)
    count = 400 + new_rows
    columns = {"Parcel ID": [f"P-{row:05}" for row in range(count)]}
    log_price = 12 + random.standard_t(3, count) * 0.05
    for place in range(6):
        codes = random.integers(0, 9, count)
        columns[f"Kind of dwelling and lot {place}"] = [f"One and a half storeys, finished, type {at}" for at in codes]
        log_price += codes * 0.05
    for place in range(24):
        values = random.uniform(500, 3000, count).round()
        columns[f"Finished floor area of part {place}"] = values
        log_price += values * 4e-5
    columns["Sale Price"] = [*np.exp(log_price[:400]).round(), *[""] * new_rows]
    formula = "log(`Sale Price`) ~ " + " + ".join(f"`{name}`" for name in list(columns)[1:-1])
    return project_of(csv_of(columns), formula, report=Outline(notes={"summary": "What we asked, and why. " * 12}))


def test_the_default_report_is_the_brief_and_then_its_appendix(prestige):
    document = build_document(prestige, sections_of(prestige.project.settings, ["anova", "predict", "summary"]))
    assert document.title == "A model of prestige"
    assert headings(document.chapters) == [
        "Summary",
        "Main finding",
        "What matters",
        "Effects",
        "Accuracy",
        "Predictions",
        "Caveats",
    ]
    assert headings(document.appendix) == [
        "Every variable",
        "Checks and notes",
        "Methods",
        "Fitted model",
        "ANOVA",
    ]
    assert not document.omissions


def test_the_sentences_of_the_brief(prestige):
    document = build_document(prestige, ["summary", "brief"])
    assert document.chapters[0].paragraphs == ("Schooling comes first.",)
    assert chapter(document, "Main finding").lead == prestige.get("findings")[1].sections[0].text.splitlines()[0]
    # In R, averaging each one's gain in R² over the six orders gives 0.340, 0.294 and 0.201.
    assert chapter(document, "What matters").exhibits[0].paragraphs[0] == (
        "In this model, education accounts for the largest share of the variation in prestige, "
        "followed by type and income."
    )
    effects = chapter(document, "Effects").exhibits
    assert [each.heading for each in effects] == ["education", "type", "income"]
    # R's lm() and confint(): 3.673 (2.401 to 4.945).
    assert effects[0].paragraphs == ("1 more education: prestige +3.67 (2.4 to 4.95).",)
    assert (
        "These are patterns in the data, and no proof of cause: changing one of the variables need not change prestige."
        in chapter(document, "Caveats").points
    )


def test_no_variable_is_put_first_in_a_tie():
    a = np.tile([0, 1, 2, 3], 16)
    b = np.repeat([0, 1, 2, 3], 16)
    noise = np.tile(np.repeat([0.3, -0.3], 4), 8)
    document = document_of(project_of(csv_of({"y": a + b + noise, "a": a, "b": b}), "y ~ a + b"))
    sentence = chapter(document, "What matters").exhibits[0].paragraphs[0]
    assert re.fullmatch(r"(a and b|b and a) account for similar shares of the variation in y\.", sentence)


def test_a_prediction_has_its_range_and_its_caution(prestige):
    (table,) = printed_tables(chapter(build_document(prestige, ["brief"]), "Predictions").tables[0], 1)
    assert table.header == ["Row", "Predicted", "Range for one case, low", "Range for one case, high", "Caution"]
    # From R's predict().
    assert table.rows[0] == ["1", "46.80", "32.36", "61.24", ""]
    assert "income" in table.rows[1][-1]


def test_the_caveats_are_the_failed_checks_in_plain_words():
    random = np.random.default_rng(2)
    x = random.uniform(0, 4, 200)
    columns = {"y": (x - 1) ** 2 + random.normal(0, 0.2, 200), "x": x, "twin": x + random.normal(0, 0.05, 200)}
    caveats = chapter(document_of(project_of(csv_of(columns), "y ~ x + twin")), "Caveats").points
    assert {FAILED["curvature"], FAILED["collinearity"]} <= set(caveats)
    assert FAILED["rows"] not in caveats
    assert not re.search(r"VIF|residual|interval|coefficient|Exclude|\blog\b", " ".join([*caveats, *FAILED.values()]))


def test_a_model_of_noise_tells_of_no_effect():
    random = np.random.default_rng(4)
    columns = dict(zip("yabcd", random.normal(size=(5, 60)), strict=True))
    document = document_of(project_of(csv_of(columns), "y ~ a + b + c + d"))
    assert headings(document.chapters) == ["Main finding", "Accuracy", "Caveats"]
    assert document.chapters[0].lead == "The model does not predict y clearly better than its average does."


def pages_of(pdf):
    return (
        subprocess.run(["pdftotext", "-layout", pdf, "-"], capture_output=True, check=True).stdout.decode().split("\f")
    )


@needs("pdftotext")
@pytest.mark.parametrize("suffix", [".pdf", pytest.param(".docx", marks=needs("soffice"))])
@pytest.mark.parametrize("new_rows", [20, 90])
def test_a_wide_model_keeps_to_three_pages(suffix, new_rows, tmp_path):
    project = wide(new_rows)
    write_report(tmp_path / f"r{suffix}", source_for(project), sections_of(project.settings, ()))
    if suffix == ".docx":
        convert([tmp_path / "r.docx"], "pdf", tmp_path)
    pages = pages_of(tmp_path / "r.pdf")
    (start,) = [place for place, page in enumerate(pages) if page.split()[:1] == ["Appendix"]]
    brief = "".join(pages[:start])
    appendix = "".join(pages[start:])
    assert start <= 3
    assert f"Page 1 of {len(pages) - 1}" in pages[0]
    listing = brief if new_rows == 20 else appendix
    assert re.findall(r"P-\d{5}", listing) == [f"P-{row:05}" for row in range(400, 400 + new_rows)]
    before, _, formula = (brief + appendix).partition("as R writes it")
    assert "`" not in before + formula.partition("Fitted model")[2]


@pytest.mark.parametrize("suffix", [*PAGED, ".xlsx"])
def test_each_notice_is_printed_once_and_no_refusal_at_all(prestige, suffix, tmp_path):
    path = tmp_path / f"r{suffix}"
    (omission,) = write_report(path, prestige, ["brief", "methods", "fit", "compare", "anova"])
    assert omission.startswith("Left out of the report: Comparison of models.") and "two or more models" in omission
    if suffix == ".xlsx":
        cells = (value for sheet in openpyxl.load_workbook(path) for row in sheet.values for value in row)
        text = squeezed("".join(map(str, cells)))
    else:
        text = text_of(path)
    for notice in (*prestige.get("fit")[1].notices, *prestige.get("predict")[1].notices):
        assert text.count(squeezed(f": {notice.message}")) == 1
    assert text.count(squeezed("education + income + type")) == 1
    assert squeezed("no proof of cause") in text
    assert not re.search("Leftout|Comparisonofmodels|twoormore", text)


def test_rows_that_cannot_be_predicted_are_told_of_outside_the_document():
    document = document_of(project_of(made(), "y ~ x + z", csv_of({"x": [1, 2]})))
    (omission,) = document.omissions
    assert omission.startswith("Left out of the report: Predictions.")
    assert "Predictions" not in headings(document.chapters)


@pytest.mark.parametrize("formula", [None, "y ~ log(g)"])
def test_a_project_without_a_fitted_model_gets_its_report(formula):
    document = build_document(source_for(project_of(made(), formula)), ["summary", "brief", "methods", "fit"])
    assert headings(document.chapters) == ["Methods"] and not document.appendix
    assert document.chapters[0].paragraphs[0] == "The data (made.csv) had 80 rows."
    assert len(document.chapters[0].paragraphs) == len(document.omissions) == 2


def test_chosen_sections_stay_as_they_are_until_the_brief_is_asked_for():
    chosen = sections_of(Settings(formula="y ~ x", report=Outline(sections=("methods", "summary", "vif"))), ())
    assert chosen == ("methods", "summary", "vif")
    assert with_brief(chosen) == ("summary", "brief", "methods", "vif")


def test_word_has_real_headings_and_captions(prestige, tmp_path):
    write_report(tmp_path / "r.docx", prestige, ["brief", "fit"])
    paragraphs = {each.text: each for each in docx.Document(tmp_path / "r.docx").paragraphs}
    styles = [paragraphs[text].style.name for text in ("A model of prestige", "Effects", "Appendix", "Fitted model")]
    assert styles == ["Title", "Heading 1", "Heading 1", "Heading 2"]
    assert paragraphs["Appendix"].paragraph_format.page_break_before
    assert paragraphs["Table 2. Shares and effects"].style.name == "Caption"


def test_the_appendix_says_how_a_model_was_built_and_whether_it_was_edited():
    project = project_of(made(), "y ~ 1")
    project = changed(project, with_build_response(project))
    _, built = source_for(project).get("build")
    project = changed(project, use_model(project, built.selection.formula, built))
    document = document_of(project)
    assert headings(document.appendix)[-3:] == ["Methods", "How the model was built", "Fitted model"]
    methods = " ".join(chapter(document, "Methods").paragraphs)
    assert "built by stepwise F tests" in methods and "10-fold cross-validation" in methods and EDITED not in methods
    assert "p-values and fit are optimistic" in methods
    assert not [remark for each in document.appendix for remark in each.remarks if "optimistic" in remark.message]
    edited = document_of(changed(project, project.settings.but(formula="y ~ x + v")))
    assert EDITED in chapter(edited, "How the model was built").paragraphs


def test_what_was_added_is_saved_and_owns_up_to_its_age(tmp_path):
    project = project_of(made(), "y ~ x + g")
    _, anova = source_for(project).get("anova")
    figure = source_for(project).get("diagnose")[1].sections[0].figures[0]
    for shown in (anova.tables["type2"], figure, figure):
        project = changed(project, with_added(project, shown))
    save_project(tmp_path / "p.regsel", Saved(project), Progress())
    project = load_project(tmp_path / "p.regsel", Progress()).project
    model = "The model when this was added: y, explained by x and g."
    with_table, with_figure = document_of(project).appendix[-2:]
    assert list(printed_tables(with_table.tables[0], 1)) == list(printed_tables(anova.tables["type2"], 1))
    assert (with_figure.figures, with_figure.paragraphs) == ((figure,), (model,))
    later = changed(project, without_added(project.settings, "added-2").but(formula="y ~ x"))
    last = document_of(later).appendix[-1]
    assert (last.heading, last.paragraphs) == (with_table.heading, (model, EARLIER))


def test_the_r_script_checks_the_model_and_predictions_behind_the_brief(prestige):
    script = script_of(prestige, ["summary", "brief"])
    assert {"Fitted model", "Predictions"} <= set(re.findall(r'section\("(.*?)"', script))


def test_a_forecast_follows_the_main_finding_and_the_methods_tell_the_time():
    formula = "Revenue ~ month(Month) + Promo + lag(Revenue)"
    document = document_of(project_of(example("sales"), formula, steps=(SetTime(column="Month"),)))
    assert headings(document.chapters)[:2] == ["Main finding", "Forecast"]
    forecast = chapter(document, "Forecast")
    assert [row["x:Month"] for row in forecast.tables[0].rows] == [f"2027-0{month}-01" for month in range(1, 7)]
    assert forecast.exhibits[0].figure.x.dates
    told = [text for each in document.chapters for exhibit in each.exhibits for text in exhibit.paragraphs]
    assert not any("lag(" in text for text in told)
    assert chapter(document, "Accuracy").exhibits[0].paragraphs[0].startswith("The model was tested on the later rows")
    methods = " ".join(chapter(document, "Methods").paragraphs)
    assert "The rows were put in time order by Month, one month apart, from 2021-01-01 to 2027-06-01." in methods
    assert "Forecasts were made in time order" in methods


def test_the_brief_and_the_methods_tell_the_groups():
    formula = "weight ~ Treatment + sex + Lsize + (1 | Litter)"
    document = document_of(project_of(example("ratpup"), formula, steps=(SetGroups(column="Litter"),)))
    assert "rows whose whole Litter was kept from it" in chapter(document, "Accuracy").exhibits[0].paragraphs[0]
    methods = " ".join(chapter(document, "Methods").paragraphs)
    assert "The rows were grouped by Litter: 27 groups of 2 to 18 rows." in methods
    assert "Satterthwaite" in methods and "classical" not in methods


def test_a_forecast_and_the_groups_are_told_in_their_own_words():
    series = project_of(example("sales"), "Revenue ~ Month + month(Month)", steps=(SetTime(column="Month"),))
    (forecast,) = chapter(document_of(series), "Forecast").exhibits
    assert forecast.paragraphs[0].startswith("About 95% of actual values should fall within their range")
    pups = document_of(project_of(example("ratpup"), "weight ~ sex + Lsize + (1 | Litter)"))
    assert "Litter: the 4 highest and 4 lowest of 27" in headings(chapter(pups, "Effects").exhibits)
