"""Formulas and expressions: what they expand and evaluate to, and how mistakes are refused."""

import contextlib
import itertools
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.nodes import quoted
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.design.formula import read_formula, read_formulas
from regsel_desktop.design.frame import build_frame
from regsel_desktop.design.hierarchy import margins
from regsel_desktop.design.matrix import build_design
from regsel_desktop.messages import Refusal
from tests.support import ROOT, analyse, cells, dataset, notices

G, H, K = zip(*itertools.product("abc", "uv", "pq"), strict=True)
RANDOM = np.random.default_rng(1)
DATA = dataset(y=RANDOM.normal(size=12), x=range(1, 13), z=RANDOM.normal(size=12), g=G, h=H, k=K)


def columns_of(text, data=DATA):
    formula = read_formula(text, data)
    design = build_design(formula, build_frame(data, [formula], None))
    return [coefficient.name for coefficient in design.coefficients]


def test_random_formulas_give_the_columns_of_r():
    reference = ROOT / "tests" / "reference" / "formulas.json"
    for text, expected in json.loads(reference.read_text(encoding="utf-8")):
        assert columns_of(text) == expected, text
        formula = read_formula(text, DATA)
        assert read_formula(str(formula), DATA) == formula


@pytest.mark.parametrize(
    ("text", "expected"),
    [  # as R 4.5 gives them
        ("-2^2 + 7 %% -2 + 7 %/% 2", ["-2"] * 4),
        ("a > 1 & b", ["FALSE", "", "", "FALSE"]),
        ("a > 1 | b", ["TRUE", "TRUE", "TRUE", ""]),
        ("!a == 1", ["FALSE", "TRUE", "TRUE", ""]),
        ("a %in% 2:3", ["FALSE", "TRUE", "TRUE", "FALSE"]),
        ('ifelse(a > 2, "high", NA)', ["", "", "high", ""]),
        ('t != "B"', ["TRUE", "FALSE", "", "TRUE"]),
        ("cut(a, 2)", ["(0.998,2]", "(0.998,2]", "(2,3]", ""]),
        ("cut(a, c(1, 2, 3), right = FALSE, include.lowest = TRUE)", ["[1,2)", "[2,3]", "[2,3]", ""]),
        ('factor(a, levels = c(3, 1), labels = c("x", "y"))', ["y", "", "x", ""]),
        ("scale(a)", ["-1", "0", "1", ""]),
        ("log(a * 4, base = 2)", ["2", "3", "3.58496250072116", ""]),
    ],
)
def test_expressions(text, expected):
    data = dataset(a=[1, 2, 3, None], b=[1, None, None, 0], t=["a", "B", None, "é"])
    assert cells(Evaluator(data).column(parse_expression(text))) == expected


@pytest.mark.parametrize(
    ("text", "words", "underlined"),
    [
        ("y ~ x + zz", "no column named zz", "zz"),
        ("y ~ x +", "ends too early", "+"),
        ("y ~ (x + z", "bracket", "z"),
        ("y ~ x z", "operator is missing", "z"),
        ("y x", "write the response", "x"),
        ("y ~ `x", "partner", "`x"),
        ("y ~ ln(x)", "Did you mean log", "ln(x)"),
        ("y ~ I(__import__('os'))", "not one of RegSel's functions", "__import__('os')"),
        ("y ~ log(g)", "numbers are needed", "log(g)"),
        ("y ~ log(x - 1)", "infinite in 1 row, first in row 1", "log(x - 1)"),
        ("y ~ 2 * x", "cannot be a term", "2"),
        ("y ~ poly(x, 12)", "number of different values", "poly(x, 12)"),
        ("g ~ x", "must be numeric or have two categories", "g"),
    ],
)
def test_a_mistake_is_named_and_placed(text, words, underlined):
    with pytest.raises(Refusal, match=words) as caught:
        columns_of(text)
    start, end = caught.value.span
    assert text[start:end] == underlined


@pytest.mark.parametrize(
    "text",
    [
        "y ~ " + "(" * 200 + "x0" + ")" * 200,
        "y ~ " + "-" * 50_000 + "x0",
        "y ~ x0" + " " * 100_000,
        "y ~ .^3",
        "y ~ factor(x0):factor(x1)",
    ],
    ids=["brackets", "signs", "length", "terms", "columns"],
)
def test_limits(text):
    with pytest.raises(Refusal, match="limit"):
        columns_of(text, dataset(y=range(60), **{f"x{i}": range(60) for i in range(50)}))


def test_a_long_sum_is_not_deep():
    data = dataset(y=[1, 2], **{f"x{i}": [1, 2] for i in range(1500)})
    assert len(columns_of("y ~ " + " + ".join(f"x{i}" for i in range(1500)), data)) == 1501


def test_the_dot_skips_identifiers_and_loses_no_rows_to_what_is_subtracted():
    data = dataset(y=[1, 3, 2, 5, 4, 7], x=range(6), name=list("abcdef"), w=[None] * 5 + [1])
    result = analyse("fit", data, formula="y ~ . - w")
    assert result.n == 6
    assert "name" in notices(result)["identifiers-left-out"]


def test_a_dot_beside_another_model_means_that_model():
    formulas = read_formulas([". ~ . - x", "log(x) ~ 0 + x + z + offset(y)", "~ . - offset(y) + g"], DATA)
    assert len(formulas) == 3
    assert str(formulas[0]) == "log(x) ~ 0 + z + offset(y)"
    assert str(formulas[2]) == "log(x) ~ 0 + x + z + g"


def test_a_power_needs_its_lower_powers_only_on_request():
    terms = read_formula("y ~ x + I(x^2) + I(x^3) + g + I(x^2):g", DATA).terms
    assert margins(terms) == (set(), set(), set(), set(), {1, 3})
    assert margins(terms, powers=True) == (set(), {0}, {0, 1}, set(), {0, 1, 3})


@given(st.text(min_size=1))
def test_any_name_can_be_written(name):
    assert list(parse_expression(quoted(name)).names()) == [name]


@given(st.floats(min_value=0, allow_infinity=False))
def test_any_number_keeps_its_value_when_written(value):
    written = str(parse_expression(repr(abs(value))))
    assert parse_expression(written).value == value


ATOMS = st.sampled_from(
    ["x", "z", "g", "y", ".", "0", "1", "2", "-1", "1e300", "0.5", "NA", "Inf", "TRUE", '"a"', "c()"]
)
SIGNS = st.sampled_from(["+", "-", "*", "/", ":", "^", "%in%", "%%", "==", ">", "&", "|"])
CALLS = st.sampled_from(
    ["I", "log", "poly", "scale", "cut", "factor", "ifelse", "c", "offset", "round", "mean", "is.na", "exp"]
)


def call_text(name, arguments):
    return f"{name}({', '.join(arguments)})"


def compounds_of(inner):
    operations = st.builds("({} {} {})".format, inner, SIGNS, inner)
    calls = st.builds(call_text, CALLS, st.lists(inner, min_size=1, max_size=3))
    return operations | calls


EXPRESSIONS = st.recursive(ATOMS, compounds_of, max_leaves=6)
FORMULAS = st.builds("{} ~ {}".format, st.just("y") | EXPRESSIONS, EXPRESSIONS)
JUMBLES = st.text("yxg~+-*:/^()`\"'., 12=!\\%e\n", max_size=15)


@settings(max_examples=1500)
@given(FORMULAS | JUMBLES)
def test_any_text_is_fitted_or_clearly_refused(text):
    with contextlib.suppress(Refusal):
        assert 1 <= analyse("fit", DATA, formula=text).n <= 12
