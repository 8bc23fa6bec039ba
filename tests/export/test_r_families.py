"""The script's checks of yes/no and count models, run by real R."""

import re

import numpy as np
import pytest

from regsel_desktop.messages import Refusal
from regsel_desktop.project.state import KeptModel
from tests.export.support import csv_of, made, needs, project_of
from tests.export.test_r_script import run, script_of

SECTIONS = ["fit", "anova", "hypothesis", "compare", "models", "vif"]
CASES = {
    "a category": ("won", "x * h + z + g", {}),
    "two numbers, weighted": ("I(3 + (hits > 2))", "x * h + z + g", {"family": "binomial", "weights": "w"}),
    "trials, robust": ("cbind(hits, 40 - hits)", "x * h + z + g", {"se": "HC3", "weights": "k"}),
    "poisson, aliased": ("hits", "x * h + z + I(x - z) + offset(log(w))", {"family": "poisson"}),
    "count": ("hits", "x * h + z + g + offset(log(w))", {"family": "count"}),
    "negbin, robust": ("hits", "x * h + z + g", {"family": "negbin", "se": "HC0"}),
}


@needs("Rscript")
@pytest.mark.parametrize("case", CASES)
def test_r_agrees(case, tmp_path):
    response, terms, settings = CASES[case]
    random = np.random.default_rng(5)
    source = made(won=random.choice(["Yes", "No"], 80), hits=random.negative_binomial(2, 0.35, 80))
    offset = " + offset(log(w))" if "offset" in terms else ""
    kept = (KeptModel(name="Small", formula=f"{response} ~ x{offset}"),)
    hypothesis = {"interactions": True} if case in ("a category", "count") else {"equations": ["x = 2*z"]}
    options = {"hypothesis": hypothesis, "anova": {"type": 3 if case == "count" else 2}}
    project = project_of(source, f"{response} ~ {terms}", kept=kept, options=options, **settings)
    done = run(script_of(project, SECTIONS, tmp_path))
    assert done.returncode == 0, done.stderr
    assert int(re.search(r"R agrees with RegSel on all (\d+) numbers", done.stdout)[1]) > 150
    assert done.stdout.count(": all. ") == ("aliased" in case)


@needs("Rscript")
@pytest.mark.parametrize("case", [case for case in CASES if "aliased" not in case] + ["poisson"])
def test_r_agrees_on_the_rows_and_their_predictions(case, tmp_path):
    response, terms, settings = CASES.get(case, ("hits", "x + g + offset(log(w))", {"family": "poisson"}))
    random = np.random.default_rng(5)
    source = made(won=random.choice(["Yes", "No"], 80), hits=random.negative_binomial(2, 0.35, 80))
    options = {"diagnose": {"cutoff": 0.45}}
    project = project_of(source, f"{response} ~ {terms}", made(12, 8), options=options, **settings)
    done = run(script_of(project, ["diagnostics", "predictions"], tmp_path))
    assert done.returncode == 0, done.stderr
    assert int(re.search(r"R agrees with RegSel on all (\d+) numbers", done.stdout)[1]) > 80 * 6 + 12 * 3
    assert ": all. " not in done.stdout


SEARCHES = {
    "yes/no": ("won", "", {}, "aic"),
    "weighted": ("won", "", {"weights": "w"}, "bic"),
    "trials": ("cbind(hits, 40 - hits)", "", {}, "p"),
    "poisson": ("hits", " + offset(log(w))", {"family": "poisson"}, "aicc"),
    "negbin": ("hits", "", {"family": "count"}, "aic"),
}


@needs("Rscript")
@pytest.mark.parametrize("case", SEARCHES)
def test_r_agrees_with_the_searches(case, tmp_path):
    response, offset, settings, by = SEARCHES[case]
    random = np.random.default_rng(5)
    source = made(won=random.choice(["Yes", "No"], 80), hits=random.negative_binomial(2, 0.35, 80))
    options = {"stepwise": {"direction": "backward", "by": by}, "subsets": {"top": 5}}
    project = project_of(source, f"{response} ~ x * h + g{offset}", options=options, **settings)
    done = run(script_of(project, ["stepwise", "moves", "ranking", "averaging", "sizes"], tmp_path))
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"R agrees with RegSel on all (\d+) numbers", done.stdout)[1]) > 60
    assert ("no model outside the list" in done.stdout) == (case in ("weighted", "poisson"))


def test_a_separated_fit_is_not_checked(tmp_path):
    project = project_of(made(), "I(x > 5) ~ x + z")
    with pytest.raises(Refusal, match="no analysis that an R script can check"):
        script_of(project, ["fit"], tmp_path)


@needs("Rscript")
def test_r_agrees_on_rows_that_are_ranked_by_their_chance(tmp_path):
    project = project_of(made(), "flag ~ x + g", options={"predict": {"rows": "all"}})
    done = run(script_of(project, ["predictions"], tmp_path))
    assert done.returncode == 0, done.stderr
    assert "R agrees with RegSel on all 240 numbers" in done.stdout


@needs("Rscript")
def test_r_agrees_on_the_rows_at_risk(tmp_path):
    project = project_of(made(), "flag ~ x + g", options={"predict": {"rows": "at-risk"}})
    done = run(script_of(project, ["predictions"], tmp_path))
    assert done.returncode == 0, done.stderr
    assert "R agrees with RegSel on all" in done.stdout


@needs("Rscript")
def test_r_leaves_out_a_row_whose_range_is_withheld(tmp_path):
    table = csv_of({"y": [1, 3, 2, 6, 8, 7, 9], "make": list("aaabbbb")})
    project = project_of(table, "y ~ lump(make, 1)", csv_of({"make": ["a", "new"]}))
    done = run(script_of(project, ["predictions"], tmp_path))
    assert done.returncode == 0, done.stderr
    assert "R agrees with RegSel on all 5 numbers" in done.stdout
