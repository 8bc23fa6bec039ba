"""`ns`, `fill` and `lump`, against R's basis and against the same columns made by hand."""

import numpy as np
import pytest

from regsel_desktop.actions import WrapVariables
from regsel_desktop.analyses.catalogue import CATALOGUE, analysis_named
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.data.steps import Derive, Exclude, Filter, HoldOut
from regsel_desktop.design.formula import read_formula
from regsel_desktop.design.frame import build_frame
from regsel_desktop.messages import Refusal
from regsel_desktop.models.fitting import fit_models
from regsel_desktop.models.prediction import predict
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress
from tests.support import analyse, cells, dataset, notices, values

# From R, column by column, at x = -3, 5, 30 and 70.
BASES = {
    "ns(x, 3)": (
        "0.404752557 -0.252315015 0.380642685 -0.868027450 "
        "-0.858865181 0.647699156 0.368560450 0.378497273 "
        "0.454112625 -0.342411648 0.164229895 1.489530178 "
    ),
    "ns(x, df = 2, Boundary.knots = c(2, 20))": (
        "-0.506185140 0.290058489 -0.193963954 -2.151624793 0.298732214 -0.162240181 2.098077087 7.187844140 "
    ),
    "ns(log(x + 4), knots = c(2, 3))": (
        "0.704879334 -0.031977978 0.313655963 -0.482671939 "
        "-2.122489410 0.535821442 0.344279106 0.497620254 "
        "1.417610076 -0.356579804 0.320912103 0.985051685 "
    ),
}
RANDOM = np.random.default_rng(2)
X, Z, U, NOISE = RANDOM.uniform(-2, 2, (4, 120))
GAPPY = np.where(np.arange(120) % 9 == 0, np.nan, U)
G = ["a", "b"] * 53 + list("cccdde") + [None] * 8
H = list("pqr") * 40
DATA = dataset(y=X**2 + Z + NOISE / 4, x=X, z=Z, u=U, gappy=GAPPY, g=G, h=H)


def fitted(data, formula):
    (fit,) = fit_models(data, [read_formula(formula, data)], ModelSpec(), Progress())
    return fit


def variable(data, text):
    return build_frame(data, [read_formula(f"y ~ {text}", data)], None).variables[text]


@pytest.mark.parametrize("text", BASES)
def test_the_basis_is_that_of_r_within_and_beyond_the_knots(text):
    training = Evaluator(dataset(x=[1, 2, 3.5, 4, None, 7, 8, 9, 12, 20, 50]))
    training.variable(parse_expression(text))
    basis = Evaluator(dataset(x=[-3, 5, 30, 70]), training.memory).variable(parse_expression(text))
    found = np.concatenate([column.values for column in basis.columns])
    assert found == pytest.approx(np.array(BASES[text].split(), float), abs=1e-9)


def test_tied_quantiles_give_fewer_columns_and_say_so():
    data = dataset(y=NOISE[:20], some=[0] * 10 + list(range(1, 11)), most=[0] * 17 + [1, 2, 3])
    result = analyse("fit", data, formula="y ~ ns(some, 3)")
    assert notices(result)["tied-knots"] == "ns(some, 3) has 2 columns, not 3, since many rows have the same value."
    assert np.isfinite(values(result, "coefficients", "estimate")).all()
    assert "is a straight line" in notices(analyse("fit", data, formula="y ~ ns(most, 3)"))["tied-knots"]


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ ns(x)", "as in ns.x, 3."),
        ("y ~ ns(x, 2.5)", "whole number from 1 to 25"),
        ("y ~ ns(g, 3)", "numbers are needed"),
        ("y ~ ns(x, knots = 9)", "must lie between"),
        ("y ~ ns(x * 0, 3)", "do not vary"),
        ("y ~ log(ns(x, 3))", "a term of its own"),
        ("y ~ lump(x)", "would leave only one level"),
        ("y ~ lump(g, 0)", "a whole number, 1 or more"),
        ("y ~ fill(3)", "a column is needed"),
        ("fill(gappy) ~ x", "rows to predict"),
    ],
)
def test_what_cannot_be_done_is_refused(formula, words):
    with pytest.raises(Refusal, match=words):
        analyse("fit", DATA, formula=formula)


def test_fill_and_lump_give_the_fit_of_the_columns_made_by_hand():
    filled = np.where(np.isnan(GAPPY), np.nanmean(GAPPY), GAPPY)
    pooled = [level if level in ("a", "b") else "other" for level in G]
    by_hand = dataset(y=DATA.columns["y"].values, filled=filled, marker=np.isnan(GAPPY), pooled=pooled)
    result = analyse("fit", DATA, formula="y ~ fill(gappy) + lump(fill(g), 10)")
    expected = analyse("fit", by_hand, formula="y ~ .")
    assert values(result, "coefficients", "estimate") == pytest.approx(values(expected, "coefficients", "estimate"))
    assert values(result, "coefficients", "term")[1:3] == ["fill(gappy)", "fill(gappy)blank"]
    assert notices(result)["blanks-filled"] == (
        "Blanks are filled in gappy and g. That suits prediction, but can bias the other coefficients."
    )


def test_only_training_rows_are_learnt_from():
    data = dataset(
        y=[1, 2, 4, 3, 5, None, 6, 7, 8],
        x=[1, 2, None, 6, 3, 100, 200, 300, 400],
        g=list("aabbccccc"),
        test=[0] * 8 + [1],
    )
    for step in (HoldOut(column="test"), Filter(condition="is.na(x) | x != 300"), Exclude(rows=(7,), reason="")):
        data = step.apply(data)
    assert variable(data, "fill(x)").columns[0].values[2] == 3
    assert cells(variable(data, "lump(g, 2)"))[:5] == ["a", "a", "b", "b", "Other"]
    frame = build_frame(data, [read_formula("y ~ ns(x, 2)", data)], None)
    assert frame.memory["ns(x, 2)"].knots.tolist() == [1, 3, 100]  # as in lm(), the row without a response counts


def test_a_filled_column_is_not_reused_for_another_response():
    def table():
        return dataset(y=[1, 2, 4, 3, 5, 9, None], v=[2, 1, 5, 3, None, 4, None], x=[1, 2, None, 6, 3, 8, 50], k=X[:7])

    data = table()
    analyse("fit", data, formula="y ~ v + fill(x)")
    again = analyse("fit", data, formula="v ~ fill(x)")
    fresh = analyse("fit", table(), formula="v ~ fill(x)")
    assert values(again, "coefficients", "estimate") == pytest.approx(values(fresh, "coefficients", "estimate"))


def test_a_marker_that_marks_only_lost_rows_is_left_out():
    result = analyse("fit", DATA, formula="y ~ fill(gappy) + I(gappy^2)")
    assert values(result, "coefficients", "term") == ["(Intercept)", "fill(gappy)", "I(gappy^2)"]


def test_an_undefined_value_is_no_blank():
    result = analyse("fit", DATA, formula="y ~ fill(log(gappy))")
    assert result.n == np.count_nonzero(~(GAPPY < 0))
    assert "is undefined in" in notices(result)["undefined-values"]


def test_levels_that_are_called_other_or_blank_already_are_joined():
    data = dataset(y=NOISE[:8], g=["Other", "Other", "a", "a", "a", "z", "(blank)", None], k=[1, 1, 1, 5, 5, 5, 7, 9])
    lumped = cells(variable(data, "lump(fill(g), 2)"))
    assert lumped == ["Other", "Other", "a", "a", "a", "Other", "(blank)", "(blank)"]
    assert variable(data, "lump(k, 2)").levels == ("1", "5", "Other")
    assert variable(data, 'fill(g == "a")').levels == ("FALSE", "TRUE", "(blank)")


@pytest.mark.parametrize(
    ("term", "new", "like", "cause", "level", "is_guess"),
    [
        ("fill(u)", {"u": [None]}, {"u": [U.mean()]}, "blank", None, True),
        ("fill(h)", {"h": [None]}, {"h": ["p"]}, "blank", "p", True),
        ("fill(h)", {"h": ["new"]}, {"h": ["p"]}, "new level", "p", True),
        ("lump(h)", {"h": ["new"]}, {"h": ["p"]}, "new level", "p", True),
        ("lump(g)", {"g": [None]}, {"g": ["a"]}, "blank", "a", True),
        ("lump(fill(g), 5)", {"g": ["new"]}, {"g": ["e"]}, "new level", "Other", False),
        ("lump(fill(g), 5)", {"g": [None]}, {"g": ["(blank)"]}, "blank", "(blank)", False),
    ],
)
def test_a_new_blank_or_level_gets_a_prediction_and_is_reported(term, new, like, cause, level, is_guess):
    fit = fitted(DATA, f"y ~ {term}")
    found = predict(fit, dataset(**new), 0.95)
    expected = predict(fit, dataset(**like), 0.95)
    assert found.limits.mean == pytest.approx(expected.limits.mean)
    assert not expected.substitutions
    (substitution,) = found.substitutions
    assert substitution.columns == tuple(new)
    assert substitution.cause == cause
    assert substitution.level == level
    assert substitution.is_guess == is_guess


def test_a_derived_column_is_filled_without_a_marker():
    data = Derive(name="whole", expression="fill(x)").apply(dataset(x=[1, None, 5]))
    assert cells(data.columns["whole"]) == ["1", "3", "5"]


@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
def test_a_search_chooses_between_the_line_and_the_curve(direction):
    """The curve in x is a U, so x alone would never enter."""
    candidates = "y ~ x + ns(x, 3) + ns(z, 3) + z + u + ns(u, 3)"
    result = analyse("stepwise", DATA, candidates=candidates, direction=direction, by="bic")
    assert result.selection.formula == "y ~ ns(x, 3) + z"
    assert values(result, "selected", "term") == ["ns(x, 3)", "z"]


def test_all_subsets_have_each_model_once_and_either_form_as_a_margin():
    result = analyse("subsets", DATA, candidates="y ~ ns(x, 3) + x * h")
    rights = [formula.removeprefix("y ~ ") for formula in values(result, "ranking", "formula")]
    assert sorted(rights) == sorted(
        ["1", "h", "x", "ns(x, 3)", "x + h", "ns(x, 3) + h", "x + h + x:h", "ns(x, 3) + h + x:h"]
    )
    refitted = [fitted(DATA, f"y ~ {right}") for right in rights]
    assert not any(fit.is_aliased for fit in refitted)
    assert values(result, "ranking", "aic") == pytest.approx([fit.criterion("aic") for fit in refitted])
    assert "candidates-overlap" not in notices(result)


def test_without_the_line_an_interaction_needs_the_curve():
    result = analyse("subsets", DATA, candidates="y ~ fill(ns(gappy, 3)) + z + fill(gappy):z")
    crossed = [formula for formula in values(result, "ranking", "formula") if ":" in formula]
    assert len(crossed) == 1
    assert "ns(" in crossed[0]


def test_type_two_tests_a_curve_without_the_interactions_of_its_line():
    crossed = analyse("anova", DATA, formula="y ~ ns(x, 3) + z + x:z")
    gain = fitted(DATA, "y ~ z").deviance - fitted(DATA, "y ~ ns(x, 3) + z").deviance
    assert values(crossed, "type2", "ss")[0] == pytest.approx(gain)


def test_the_notices_of_lost_rows_and_lone_levels_offer_to_fill_and_to_pool():
    result = analyse("fit", DATA, formula="y ~ gappy + g + h", se="HC1")
    actions = {notice.code: notice.remedy.action for notice in result.notices if notice.remedy}
    assert actions["rows-left-out"] == WrapVariables("fill", ("gappy", "g"))
    assert actions["robust-leverage"] == WrapVariables("lump", ("g",))


OPTIONS = {
    "compare": {"formulas": ("y ~ x", "y ~ ns(x, 3) + fill(gappy)")},
    "publication": {"formulas": ("y ~ x", "y ~ ns(x, 3) + fill(gappy)")},
    "effect": {"of": "x", "moderator": "gappy", "confounder": "g"},
    "hypothesis": {"zero": ("ns(x, 3)",), "equations": ("fill(gappy)blank = 0",)},
    "build": {"column": "y"},
    "means": {"of": "g"},
}


@pytest.mark.parametrize("name", CATALOGUE)
def test_every_analysis_takes_them(name):
    terms = "ns(x, 3) + fill(gappy) + lump(fill(g), 5) + fill(ns(z, 2)) + h + x:h"
    response = np.exp(DATA.columns["y"].values / 3)
    response[5] = np.nan  # a row to predict
    data = dataset(y=response, x=X, z=np.where(Z > 1.6, np.nan, Z), u=U, gappy=GAPPY, g=G, h=H)
    data = Exclude(rows=(7,), reason="").apply(data)
    analysis = analysis_named(name)
    options = {key: f"y ~ {terms}" for key in ("formula", "candidates") if analysis.takes(key)}
    result = analyse(name, data, **options, **OPTIONS.get(name, {}))
    assert any(section.tables or section.figures for section in result.sections)
