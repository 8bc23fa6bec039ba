"""The exported script, run by real R."""

import os
import re
import subprocess

import numpy as np
import pytest

from regsel_desktop.analyses.catalogue import CATALOGUE, analysis_named
from regsel_desktop.data.steps import Exclude, Filter, HoldOut
from regsel_desktop.export.write import write_report
from regsel_desktop.project.outline import report_sections
from regsel_desktop.project.state import KeptModel
from tests.export.support import (
    UNTIDY_MODELS,
    awkward,
    example,
    made,
    needs,
    project_of,
    source_for,
    untidy,
    untidy_new,
)
from tests.support import values

EVERY = [analysis.topics[0].key for analysis in map(analysis_named, CATALOGUE) if analysis.check_in_r]
ONE_MODEL = ["fit", "anova", "models", "vif", "diagnostics", "predictions"]
OF_GIVEN_MODELS = ("fit", "anova", "compare", "publication", "hypothesis", "diagnose", "boxcox", "effect")
KEPT = (KeptModel(name="Small", formula="y ~ x"), KeptModel(name="Middle", formula="y ~ x + z + g"))
THIRDS = {"of": "x", "confounder": "z", "moderator": "h", "mediator": "u", "resamples": 20}


def everything(**settings):
    options = {
        "hypothesis": {"equations": ["x = 2*z", "gb = 1"], "zero": ["u"], "interactions": True},
        "effect": THIRDS,
        "vif": {"prune": 1.05},
        "validate": {"rivals": [], "folds": 4, "repeats": 2},
    }
    options |= settings.pop("options", {})
    return project_of(made(), "y ~ x * h + z + g + u + gappy", made(9, 5), kept=KEPT, options=options, **settings)


CASES = {
    "plain": lambda: (everything(), EVERY),
    "weighted and robust": lambda: (
        everything(
            weights="w",
            se="HC3",
            level=0.9,
            locked=("z",),
            steps=(Filter(condition="v > 2"), Exclude(rows=(7,), reason="")),
            options={
                "anova": {"type": 3},
                "stepwise": {"by": "p"},
                "subsets": {"by": "bic", "top": 5},
                "sizes": {"top": 2},
                "validate": {"rivals": [], "split": "holdout"},
            },
        ),
        EVERY,
    ),
    "transforms": lambda: (
        project_of(
            made(),
            "log(y) ~ g:h + h + g + poly(x, 2) + scale(z) + cut(u, 3) + factor(k) + flag + day "
            "+ (v > 5) + offset(w/50)",
            made(9, 5),
            se="HC1",
            options={"stepwise": {"by": "aicc", "direction": "backward"}},
        ),
        [*ONE_MODEL, "stepwise", "moves"],
    ),
    "aliased": lambda: (
        project_of(made(), "y ~ x + z + I(x + z) + g + poly(gappy, 2)", made(9, 5), se="HC2"),
        ONE_MODEL,
    ),
    "no intercept": lambda: (project_of(made(), "y ~ 0 + g + x", made(9, 5), se="HC0"), ONE_MODEL),
    "rare first level": lambda: (
        project_of(
            made(250, g=["a"] * 3 + ["b", "c", "c"] * 82 + ["c"], k=[1] * 47 + [0] * 3 + [2] * 200),
            "y ~ x + g + factor(k) * z",
            made(9, 5, k=[1] * 9),
        ),
        ONE_MODEL,
    ),
    "many candidates": lambda: (
        project_of(
            example("hitters"),
            "log(Salary) ~ . - League - Division - NewLeague",
            locked=("Walks",),
            options={"stepwise": {"by": "bic", "direction": "forward"}, "subsets": {"by": "cp"}},
        ),
        ["stepwise", "ranking", "sizes", "boxcox"],
    ),
    "awkward names": lambda: (project_of(*awkward()), ["fit", "anova", "stepwise", "ranking", "averaging"]),
}


def script_of(project, sections, folder):
    write_report(folder / "check.R", source_for(project), sections)
    return folder / "check.R"


def run(script):
    environment = os.environ | {"LC_ALL": "C", "LANG": "C"}
    return subprocess.run(["Rscript", script], capture_output=True, text=True, env=environment, timeout=200)


@needs("Rscript")
@pytest.mark.parametrize("case", CASES)
def test_r_agrees(case, tmp_path):
    project, sections = CASES[case]()
    done = run(script_of(project, sections, tmp_path))
    assert done.returncode == 0, done.stderr
    assert int(re.search(r"R agrees with RegSel on all (\d+) numbers", done.stdout)[1]) > 200
    assert ": all. " not in done.stdout.replace("Collinearity: all. ", "" if case == "aliased" else ": all. ")
    if "ranking" in sections:
        assert "ok R's own path" in done.stdout
        assert f"ok the best by {'leaps' if case == 'many candidates' else 'MuMIn'}" in done.stdout


@needs("Rscript")
@pytest.mark.parametrize("formula", UNTIDY_MODELS)
def test_r_learns_curves_blanks_and_pools_for_itself(formula, tmp_path):
    options = {"stepwise": {"direction": "backward"}, "validate": {"rivals": [], "folds": 4}}
    steps = [Exclude(rows=(7,), reason="")]
    if formula == UNTIDY_MODELS[0]:
        steps.append(HoldOut(share=0.15))
    project = project_of(untidy(), formula, untidy_new(), steps=tuple(steps), options=options)
    assert not np.isnan(values(source_for(project).get("predict")[1], "predictions", "fit")).any()
    done = run(script_of(project, [*ONE_MODEL, "stepwise", "moves", "validation"], tmp_path))
    assert done.returncode == 0, done.stderr
    assert "ok predictions" in done.stdout
    assert ": all. " not in done.stdout
    assert not re.search(r"The values of .*(ns|lump)\(", done.stdout)


@needs("Rscript")
def test_a_wrong_number_fails_loudly(tmp_path):
    project = project_of(made(), "y ~ x")
    script = script_of(project, ["fit", "luck"], tmp_path)
    slope = source_for(project).get("fit")[1].tables["coefficients"].rows[1]["estimate"]
    script.write_text(script.read_text().replace(repr(slope), repr(slope * 1.00001)))
    done = run(script)
    assert done.returncode == 1
    assert "coefficients, estimate[2]: RegSel has" in done.stderr
    assert "How much is luck: all. The script has no check of it." in done.stdout


@needs("Rscript")
def test_a_blank_fails_where_r_has_a_value(tmp_path):
    project = project_of(made(), "y ~ x + g", se="HC3")
    script = script_of(project, ["anova"], tmp_path)
    f = source_for(project).get("anova")[1].tables["anova"].rows[1]["f"]
    script.write_text(script.read_text().replace(repr(f), "NA"))
    done = run(script)
    assert done.returncode == 1
    assert "Type I, f[1]: RegSel has NA and R has" in done.stderr


@needs("Rscript")
def test_what_is_withheld_is_listed_as_not_checked(tmp_path):
    options = {"hypothesis": {"zero": ["g"]}, "effect": THIRDS | {"of": "g"}}
    source = made(g=["rare", *"ab" * 39, "a"])
    project = project_of(source, "y ~ x + z + g", made(9, 5), se="HC1", kept=KEPT[:1], options=options)
    done = run(
        script_of(project, [key for key in EVERY if report_sections()[key].analysis in OF_GIVEN_MODELS], tmp_path)
    )
    assert done.returncode == 0, done.stderr
    unchecked = done.stdout.split("Not checked:")[1]
    assert "coefficients, 1 of the values of p, which RegSel withholds because they rest on a row of" in unchecked
    assert ": all. " not in unchecked


@needs("Rscript")
@pytest.mark.parametrize(
    ("source", "formula"),
    [
        (lambda: made(x=range(80), y=range(3, 163, 2)), "y ~ x + z"),
        (lambda: made(5), "y ~ x + z + u"),
        (lambda: made(150), "y ~ 0 + x + z"),
        (lambda: made(), "I(y + 200) ~ 1"),
    ],
    ids=["perfect", "one residual df", "no intercept", "no terms"],
)
def test_r_agrees_on_what_is_undefined(source, formula, tmp_path):
    project = project_of(source(), formula, kept=KEPT[:1])
    done = run(
        script_of(project, [key for key in EVERY if report_sections()[key].analysis in OF_GIVEN_MODELS], tmp_path)
    )
    assert done.returncode == 0, done.stderr


def test_the_script_holds_only_the_cells_that_it_needs(tmp_path):
    x = [111.125, 222.125, 333.125, *range(77)]
    steps = (Exclude(rows=(3,), reason="A private reason"),)
    project = project_of(made(x=x, g=["Zebra", *"ab" * 39, "a"]), "y ~ scale(x) + g + gappy", steps=steps)
    text = script_of(project, ["methods", "fit", "rows"], tmp_path).read_text()
    assert set(re.findall(r"^data\$(\w+)", text, re.MULTILINE)) == {"y", "scale_x", "g", "gappy"}
    assert not re.search(r"(111|222|333)\.125|Person|Zebra|private", text)
