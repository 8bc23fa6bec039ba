"""Curve, Fill blanks and Pool rare levels, as edits of a project."""

from dataclasses import replace

import pytest

from regsel_desktop.messages import Refusal
from regsel_desktop.project.renaming import with_column_renamed
from regsel_desktop.project.wrapping import wrap_columns, wrap_variables
from tests.support import project_from

TABLE = "y,x,z,lot size,g,k\n" + "".join(
    f"{row % 7},{row if row % 5 else ''},{row**2},{row % 9 + 1 if row % 11 else ''},"
    f"{['r', 's', ''][row] if row < 3 else 'ab'[row % 2]},{row % 2}\n"
    for row in range(40)
)
EVERY = ["y", "x", "z", "lot size", "g", "k"]


@pytest.mark.parametrize(
    ("before", "functions", "after"),
    [
        ("x * z + g + k", ["ns"], "ns(x, 3) + ns(z, 3) + g + k + x:z"),
        ("x * z + g + k", ["fill"], "fill(x) + z + fill(g) + k + fill(x):z"),
        ("x * z + g + k", ["lump"], "x + z + lump(g, 10) + k + x:z"),
        ("log(x) + g", ["ns", "fill", "lump"], "fill(ns(log(x), 3)) + lump(fill(g), 10)"),
        ("log(x) + g", ["lump", "fill", "ns"], "fill(ns(log(x), 3)) + lump(fill(g), 10)"),
        ("x + I(x^2)", ["fill"], "fill(x) + I(fill(x)^2)"),
        ("x + I(x^2)", ["fill", "ns"], "fill(ns(x, 3))"),
    ],
)
def test_the_new_form_takes_the_place_of_the_old(before, functions, after):
    project = project_from(TABLE, formula=f"y ~ {before}")
    for function in functions:
        project = replace(project, settings=wrap_variables(project, function, ["x", "z", "g", "k"]))
    assert project.settings.formula == f"y ~ {after}"


def test_candidates_and_rules_follow_and_an_unused_column_is_added():
    project = project_from(TABLE, formula="y ~ x", candidates=("x", "z", "g"), locked=("x",), apart=(("z", "g"),))
    settings = wrap_columns(project, "fill", EVERY)
    assert settings.formula == "y ~ fill(x) + fill(`lot size`)"
    assert settings.candidates == ("fill(x)", "z", "fill(g)", "fill(`lot size`)")
    assert (settings.locked, settings.apart) == (("fill(x)",), (("z", "fill(g)"),))
    assert with_column_renamed(settings, "x", "new x").formula == "y ~ fill(`new x`) + fill(`lot size`)"


@pytest.mark.parametrize(("function", "words"), [("ns", "to curve"), ("fill", "to fill"), ("lump", "to pool")])
def test_an_edit_that_would_change_nothing_says_so(function, words):
    with pytest.raises(Refusal, match=words):
        wrap_columns(project_from(TABLE, formula="y ~ k"), function, ["k", "y"])
