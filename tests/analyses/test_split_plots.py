"""Yates's oats, whose varieties V were sown on whole plots in blocks B. The figures are those of aov and lmerTest."""

import itertools

import numpy as np
import pytest

from regsel_desktop.analyses.answers._experiment import experiment_of
from regsel_desktop.data.reading import Source
from regsel_desktop.design.formula import read_formula
from regsel_desktop.models.fitting import fit_models
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress
from tests.export.support import project_of
from tests.export.test_brief import document_of
from tests.support import ROOT, analyse, dataset, project_from, values

OATS = (ROOT / "tests" / "datasets" / "oats.csv").read_text(encoding="utf-8")
SPLIT_PLOT = "Y ~ B + V + N + V:N + (1 | B:V)"
DOUBT = "Rows of the same B and V miss alike. If they share a plot, V has p = 0.272, and not p = 0.037."


def findings(formula, text=OATS):
    return analyse("findings", project_from(text).data, formula=formula)


def related_rows(result):
    card = result.tables["report_card"]
    return next(pair for pair in zip(card.rows, card.remedies, strict=True) if pair[0]["check"] == "dependence")


@pytest.mark.parametrize("formula", ["Y ~ B + V * N", "Y ~ V * N + (1 | B)"])
def test_a_finding_that_rests_on_the_wrong_error_is_not_told_as_clear(formula):
    result = findings(formula)
    answer, doubt, *_ = result.sections[0].text.splitlines()
    assert answer.startswith("Y differs by N (p < 0.001)") and "V" not in answer
    assert doubt == DOUBT
    row, remedy = related_rows(result)
    assert row["passed"] is False
    assert (remedy.label, remedy.action.formula) == ("They share a plot", SPLIT_PLOT)


def test_with_its_plots_it_has_the_tests_of_both_strata():
    result = findings(SPLIT_PLOT)
    assert result.sections[0].text.splitlines() == [
        "Y differs by N (p < 0.001) and B (p = 0.012).",
        "Not clear at 5%: V (p = 0.272) and V × N (p = 0.932).",
        "These are F tests on 72 rows in a balanced design. The rows are in 18 groups, one for each B and V.",
        "The residual SD is 13.3 within groups and 10.3 between them, and the CV is 12.8%.",
    ]
    assert values(result, "tests", "f") == pytest.approx([5.28005, 1.48534, 37.68565, 0.30282], abs=1e-5)
    assert values(result, "tests", "df_denominator") == pytest.approx([10, 10, 45, 45], abs=1e-4)
    assert values(result, "means:V", "std_error") == pytest.approx([5.01] * 3, abs=0.005)
    assert all(row["passed"] is not False for row in result.tables["report_card"].rows)


def test_a_lost_subplot_gives_the_tests_of_type_two():
    header, _, *rows = OATS.splitlines()
    result = findings(SPLIT_PLOT, "\n".join([header, *rows]))
    assert values(result, "tests", "f") == pytest.approx([5.09800, 1.40276, 35.24807, 0.28838], abs=1e-4)
    assert values(result, "tests", "df_denominator") == pytest.approx([9.8037, 9.7967, 43.903, 43.916], abs=1e-3)


def test_the_brief_says_which_errors_the_tests_allow_for():
    source = Source("oats.csv", OATS.encode())
    plain, mixed = (document_of(project_of(source, formula)).chapters for formula in ("Y ~ B + V * N", SPLIT_PLOT))
    assert DOUBT in plain[0].paragraphs[0]
    assert any("does not suit split plots" in point for point in plain[-1].points)
    assert any("allow for one level of groups" in point for point in mixed[-1].points)
    assert not any("same residual" in point for point in mixed[-1].points)


def test_a_replicated_factorial_that_lacks_an_interaction_is_no_split_plot():
    a, b, _ = np.array(list(itertools.product(range(3), range(3), range(4)))).T
    y = a * b + np.random.default_rng(1).normal(0, 0.3, len(a))
    result = analyse("findings", dataset(y=y, a=a, b=b), formula="y ~ factor(a) + factor(b)")
    assert "share a plot" not in result.sections[0].text


def test_groups_of_unequal_size_keep_the_usual_summary():
    site = np.repeat(range(8), [2, 2, 4, 4, 6, 6, 8, 8])
    y = np.random.default_rng(1).normal(size=40) + site
    result = analyse("findings", dataset(y=y, arm=["a", "b"] * 20, site=site), formula="y ~ arm + (1 | site)")
    assert "design" not in result.tables


@pytest.mark.parametrize(("plot_sd", "flagged"), [(0, 0.05), (2, 1)])
def test_a_treatment_without_effect_is_seldom_clear_with_or_without_whole_plots(plot_sd, flagged):
    """With an SD of 2, the test against the residual finds it in about half of the trials."""
    random = np.random.default_rng(7)
    block, whole, split = np.array(list(itertools.product(range(6), range(3), range(4)))).T
    experiments = []
    for _ in range(150):
        y = random.normal(size=72) + random.normal(0, plot_sd, (6, 3))[block, whole]
        data = dataset(y=y, block=block, whole=whole, split=split)
        formula = read_formula("y ~ factor(block) + factor(whole) * factor(split)", data)
        (fit,) = fit_models(data, [formula], ModelSpec(), Progress())
        experiments.append(experiment_of(fit, 0.95))
    assert np.mean([each.sources[1].is_clear for each in experiments]) < 0.1
    assert np.mean([each.whole_plots is not None for each in experiments]) == pytest.approx(flagged, abs=0.05)
