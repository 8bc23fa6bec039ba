"""Columns that are made from the response."""

import numpy as np
import pytest

from regsel_desktop.data import steps
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.design.leaks import predictor_columns
from regsel_desktop.messages import Refusal
from tests.support import analyse, notices, project_from, values

ROWS = np.random.default_rng(1).uniform(1, 9, (30, 3)).round(2)
TABLE = "y,x,z\n" + "".join(f"{y},{x},{z}\n" for y, x, z in ROWS)


def prepared(*chosen):
    """A step may be written as `name = expression`."""
    made = []
    for step in chosen:
        if isinstance(step, str):
            name, expression = step.split(" = ")
            step = steps.Derive(name=name, expression=expression)
        made.append(step)
    return project_from(TABLE, steps=tuple(made)).prepared.refuse_faults().data


@pytest.mark.parametrize(
    ("response", "chosen", "fair"),
    [
        ("y", ["m = y - mean(y) + x", "n = m^2", "x2 = x^2"], "x z x2"),
        ("y", [steps.Bin(column="y", name="b", method="widths"), steps.Rename(column="b", name="c")], "x z"),
        ("y", ["m = y * 2", "n = m + x", steps.Drop(column="m")], "x z"),
        ("t", ["m = y * 2", steps.Rename(column="y", name="t")], "x z"),
        ("y", ["m = y * 2", "m = x * 2"], "x z m"),
        ("y", ["x = x + y"], "z"),
        ("y", ["m = y * 2", "y = y / z"], "x z"),
        ("y", ["m = y * 2", steps.DeclareMissing(column="y", codes=("-99",))], "x z"),
        ("y", [steps.SaveFit(name="e", what="residuals", formula="y ~ x")], "x z"),
        ("y", [steps.SaveFit(name="e", what="residuals", formula="z ~ x")], "x z e"),
        ("logy", ["logy = log(y)", "root = sqrt(y)"], "x z"),
        ("log(y)", ["logy = log(y)"], "x z"),
        ("change", ["change = y - z", "share = change / z", "ratio = y / z", "z2 = z^2"], "y x z z2"),
    ],
)
def test_which_columns_are_fair_predictors(response, chosen, fair):
    assert predictor_columns(prepared(*chosen), parse_expression(response)) == fair.split()


def test_the_dot_leaves_a_leak_out_and_says_so():
    result = analyse("fit", prepared("logy = log(y)"), formula="logy ~ .")
    assert values(result, "coefficients", "term") == ["(Intercept)", "x", "z"]
    assert "y gives away the response, logy" in notices(result)["leaks-left-out"]


@pytest.mark.parametrize("name", ["stepwise", "subsets", "sizes", "penalized", "validate", "luck", "stability"])
def test_no_search_or_validation_takes_a_leak(name):
    with pytest.raises(Refusal, match=r"log\(m\) gives away the response, y"):
        analyse(name, prepared("m = y + x"), candidates="y ~ x + z:log(m)")


def test_a_fixed_model_cannot_bring_a_leak_into_a_validation():
    with pytest.raises(Refusal, match="m gives away the response"):
        analyse("validate", prepared("m = y + x"), candidates="y ~ x + z", formulas=("y ~ m",))


def test_a_model_written_by_hand_is_fitted_with_a_warning():
    data = prepared("m = y + x", "rate = y / z")
    assert "m gives away" in notices(analyse("fit", data, formula="y ~ m"))["response-leak"]
    assert "made from y and z" in notices(analyse("fit", data, formula="rate ~ y + z"))["response-rebuilt"]
    assert not notices(analyse("fit", data, formula="rate ~ x + z"))
