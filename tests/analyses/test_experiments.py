"""A balanced experiment is told by its tests and means. The expected values are worked out here."""

import itertools

import numpy as np
import pytest
from scipy import stats

from tests.analyses.test_trials import BLOCK, CROP, DOSE, SPRAY, SSE, TRIAL, read, squares
from tests.export.support import csv_of, project_of
from tests.export.test_brief import document_of, headings
from tests.support import analyse, dataset, values


def test_the_summary_leads_with_the_tests_the_letters_and_the_noise():
    result = analyse("findings", TRIAL, formula="crop ~ block + spray")
    lines = result.sections[0].text.splitlines()
    sd = np.sqrt(SSE / 18)
    assert lines[0] == "crop differs by spray (p < 0.001)."
    assert lines[1] == f"Not clear at 5%: block (p = {stats.f.sf(squares(BLOCK) / 3 / sd**2, 3, 18):.3f})."
    assert lines[-1] == f"The residual SD is {sd:.3g} on 18 degrees of freedom, and the CV is {sd / CROP.mean():.2%}."
    assert values(result, "tests", "ss")[:3] == pytest.approx([squares(BLOCK), squares(SPRAY), SSE])
    assert read(result.tables["means:spray"], "Group") == ["a", "b", "b"]
    sentence = result.tables["effects"].rows[0]["sentence"].replace("\N{NO-BREAK SPACE}", " ")
    assert f"Means for A: {CROP[SPRAY == 'A'].mean():.2f} a;" in sentence


def test_a_confounded_interaction_is_named_and_poor_predictions_hide_nothing():
    n, p, k = np.array(list(itertools.product([0, 1], repeat=3)) * 3).T
    block = [f"b{row // 8}{half}" for row, half in enumerate((n + p + k) % 2)]
    data = dataset(crop=np.random.default_rng(2).normal(20, 1, 24), block=block, N=n, P=p, K=k)
    result = analyse("findings", data, formula="crop ~ block + N * P * K")
    assert "and so not tested: N × P × K." in result.sections[0].text
    assert values(result, "headline", "beats_average") == [False]
    assert {"N", "P", "K"} <= set(values(result, "effects", "variable"))
    passed = {row["check"]: row["passed"] for row in result.tables["report_card"].rows}
    assert passed["rows"] and passed["rare_levels"]


def without_first(rows):
    return dataset(crop=CROP[rows:], block=BLOCK[rows:].tolist(), spray=SPRAY[rows:].tolist())


def test_a_trial_with_a_lost_plot_has_the_tests_of_car_and_the_means_of_emmeans():
    result = analyse("findings", without_first(1), formula="crop ~ block + spray")
    lines = result.sections[0].text.splitlines()
    assert lines[:2] == ["crop differs by spray (p < 0.001).", "Not clear at 5%: block (p = 0.822)."]
    assert lines[2].startswith("These are F tests on 23 rows in a balanced design that lacks 1 row.")
    assert values(result, "tests", "source") == ["block", "spray", "Residuals"]
    assert values(result, "tests", "ss") == pytest.approx([0.74293132, 158.49659443, 13.86439309])
    assert values(result, "means:spray", "mean") == pytest.approx([26.44332437, 20.44190636, 20.99686489])


def test_other_models_keep_the_usual_summary():
    assert "design" not in analyse("findings", without_first(3), formula="crop ~ block + spray").tables
    observed = dataset(crop=CROP[1:], block=BLOCK[1:].tolist(), dose=DOSE[1:])
    assert "design" not in analyse("findings", observed, formula="crop ~ dose").tables
    assert "design" not in analyse("findings", TRIAL, formula="crop ~ block + block:spray").tables
    a, b = np.array(list(itertools.product(range(3), repeat=2)) * 3).T
    square = dataset(y=np.sin(np.arange(27)), a=a, b=b, c=(a + b) % 3, x=np.arange(27))
    assert "design" not in analyse("findings", square, formula="y ~ factor(a) * factor(b) + factor(c)").tables
    assert "design" not in analyse("findings", square, formula="y ~ factor(a) + x").tables


def test_a_notice_leads_to_the_pairs_within_each_level():
    formula = "crop ~ spray * dose"
    (remedy,) = [each.remedy for each in analyse("means", TRIAL, formula=formula).notices if each.remedy]
    assert remedy.label == "Compare within each dose"
    rows = analyse("means", TRIAL, formula=formula, **remedy.action.changes).tables["within"].rows
    cells = {key: CROP[(key[0] == SPRAY) & (key[1] == DOSE)] for key in zip(SPRAY, DOSE, strict=True)}
    error = np.sqrt(np.mean([each.var(ddof=1) for each in cells.values()]) / 4)
    row = next(row for row in rows if (row["within"], row["level"], row["against"]) == ("dose 1", "Control", "B"))
    difference = cells["Control", 1].mean() - cells["B", 1].mean()
    assert [row["estimate"], row["p"]] == pytest.approx(
        [difference, stats.studentized_range.sf(abs(difference) / error, 3, 18)], rel=1e-4
    )
    assert "within" not in analyse("means", TRIAL, formula="crop ~ spray + dose", of="spray:dose").tables


def test_the_brief_opens_with_the_anova_and_the_means():
    document = document_of(project_of(csv_of({"crop": CROP, "block": BLOCK, "spray": SPRAY}), "crop ~ block + spray"))
    titles = [table.title for chapter in document.chapters for table in chapter.tables]
    assert titles == ["Analysis of variance of crop", "crop by spray"]
    assert "Accuracy" not in headings(document.chapters) and document.appendix[0].tables[0].title == "crop by block"
    assert any("cannot show how the treatments were assigned" in point for point in document.chapters[-1].points)
