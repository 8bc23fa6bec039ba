"""The brief and the R script, on the answers of yes/no and count models."""

import pytest

from tests.analyses.effects_support import chances_table
from tests.export.support import csv_of, needs, project_of
from tests.export.test_brief import chapter, document_of
from tests.export.test_r_script import run, script_of
from tests.support import cells

TABLE = csv_of({name: cells(chances_table().columns[name]) for name in ("left", "claims", "x", "z", "g", "hours")})


def test_the_brief_speaks_of_chances():
    document = document_of(project_of(TABLE, "left ~ x + g + z", csv_of({"x": [10], "g": ["a"], "z": [5]})))
    assert chapter(document, "Main finding").lead.startswith("The model ranks cases fairly well")
    assert chapter(document, "Effects").paragraphs[0].startswith("How the chance of left differs between cases")
    assert "taken at face value" in chapter(document, "Accuracy").exhibits[0].paragraphs[1]
    assert chapter(document, "Predictions").paragraphs[0].startswith("Each prediction is the chance of left")


def test_the_brief_lists_the_twenty_rows_most_at_risk():
    project = project_of(TABLE, "left ~ x", options={"predict": {"rows": "at-risk"}})
    (table,) = chapter(document_of(project), "Predictions").tables
    columns = chances_table().columns
    stayed = [float(x) for x, left in zip(cells(columns["x"]), cells(columns["left"]), strict=True) if left == "No"]
    assert table.title == "The 20 rows with the highest chance of left, among those that have not had it"
    assert [row["x:x"] for row in table.rows] == pytest.approx(sorted(stayed, reverse=True)[:20])


@needs("Rscript")
@pytest.mark.parametrize(
    ("formula", "settings"),
    [
        ("left ~ x + g + z", {}),
        ("left ~ x + g + z", {"se": "HC3"}),
        ("claims ~ x + g + z + offset(log(hours))", {"family": "count"}),
    ],
)
def test_r_agrees_on_means_shares_and_effects(formula, settings, tmp_path):
    options = {"effect": {"of": "x", "confounder": "z", "moderator": "g"}}
    project = project_of(TABLE, formula, options=options, **settings)
    done = run(script_of(project, ["means", "drivers", "effect"], tmp_path))
    assert done.returncode == 0, done.stdout + done.stderr
    for what in ("adjusted means", "Tukey's p-values", "the sum of the shares", "Adjusted", "moderation"):
        assert f"ok {what}" in done.stdout
