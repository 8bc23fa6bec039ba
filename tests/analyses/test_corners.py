"""Where other programs go wrong."""

from fractions import Fraction

import numpy as np
import pytest

from regsel_desktop.analyses.catalogue import CATALOGUE, analysis_named
from regsel_desktop.analyses.shared.new_rows import NewRows
from regsel_desktop.messages import Refusal
from tests.support import analyse, dataset, notices, values

RANDOM = np.random.default_rng(5)
X, Z, NOISE = RANDOM.normal(size=(3, 12))
DATA = dataset(
    y=X + NOISE,
    x=X,
    z=Z,
    s=X + Z,
    exact=1 + 2 * X,
    far=X * 8 + 1.7e9,
    g=list("abc") * 4,
    flat=[0.1] * 12,
    m=[None, None, *Z[2:] ** 2],
)


def exact_least_squares(columns, y):
    """By elimination in rational arithmetic."""
    rows = [[sum(Fraction(a) * Fraction(b) for a, b in zip(u, v, strict=True)) for v in [*columns, y]] for u in columns]
    for i, pivot in enumerate(rows):
        pivot[:] = [cell / pivot[i] for cell in pivot]
        for other in rows:
            if other is not pivot:
                other[:] = [a - other[i] * b for a, b in zip(other, pivot, strict=True)]
    return [float(row[-1]) for row in rows]


@pytest.mark.parametrize(("rows", "degree", "noise"), [(21, 5, 1e7), (80, 10, 1e-3), (4000, 9, 1.0)])
def test_an_ill_conditioned_fit_keeps_every_column_and_thirteen_digits(rows, degree, noise):
    x = np.linspace(3, 9, rows)
    powers = [x**k for k in range(degree + 1)]
    y = x**2 + noise * np.random.default_rng(0).normal(size=rows)
    result = analyse("fit", dataset(y=y, **{f"p{k}": powers[k] for k in range(1, degree + 1)}), formula="y ~ .")
    assert values(result, "coefficients", "estimate") == pytest.approx(exact_least_squares(powers, y), rel=1e-13, abs=0)


def test_a_dependent_column_is_named_and_the_rest_works():
    result = analyse("fit", DATA, formula="y ~ x + z + s + flat")
    plain = analyse("fit", DATA, formula="y ~ x + z")
    assert "s = x + z; flat = 0.1" in notices(result)["not-estimable"]
    assert values(result, "coefficients", "estimate") == pytest.approx(
        [*values(plain, "coefficients", "estimate"), np.nan, np.nan], nan_ok=True
    )
    assert values(analyse("anova", DATA, formula="y ~ x + z + s"), "type2", "df") == [0, 0, 0, 9]


def test_a_column_far_from_zero_is_not_mistaken_for_the_intercept():
    far = values(analyse("fit", DATA, formula="y ~ far"), "coefficients", "estimate")[1]
    near = values(analyse("fit", DATA, formula="y ~ x"), "coefficients", "estimate")[1]
    assert far * 8 == pytest.approx(near, rel=1e-6)


def test_a_perfect_fit_withholds_tests_and_criteria():
    result = analyse("fit", DATA, formula="exact ~ x + z")
    assert values(result, "coefficients", "estimate") == pytest.approx([1, 2, 0], abs=1e-14)
    assert np.isnan([*values(result, "coefficients", "p"), *values(result, "summary", "aic")]).all()
    assert "stopped-perfect" in notices(analyse("stepwise", DATA, candidates="exact ~ z + x"))


def test_r2_is_centred_whenever_the_columns_span_a_constant():
    spanning = analyse("fit", DATA, formula="y ~ 0 + g").tables["summary"]
    usual = analyse("fit", DATA, formula="y ~ g").tables["summary"]
    through_zero = analyse("fit", DATA, formula="y ~ 0 + x").tables["summary"]
    assert spanning.rows[0]["r2"] == pytest.approx(usual.rows[0]["r2"])
    assert "uncentred" in through_zero.fields[0].label


@pytest.mark.parametrize(
    ("small", "large", "df"),
    [
        ("y ~ s", "y ~ x + z", 1),
        ("y ~ offset(3 * z) + x", "y ~ x + z", 1),
        ("y ~ 1", "y ~ 0 + g", 2),
        ("y ~ 0 + x", "y ~ x", 1),
        ("y ~ x + s", "y ~ x + z", 0),
        ("y ~ offset(z)", "y ~ x", None),
        ("y ~ x", "y ~ 0 + x + z", None),
        ("y ~ x", "y ~ z + g", None),
    ],
)
def test_nesting_is_decided_on_column_spaces_in_any_order(small, large, df):
    for formulas in ((small, large), (large, small)):
        assert values(analyse("compare", DATA, formulas=formulas), "tests", "df") == ([] if df is None else [df])


def test_whatever_is_compared_or_searched_shares_its_rows():
    compared = analyse("compare", DATA, formulas=("y ~ x", "y ~ x + m"))
    searched = analyse("subsets", DATA, candidates="y ~ x + m")
    assert compared.n == searched.n == 10
    assert "m (2)" in notices(compared)["rows-left-out"]
    assert notices(searched)["costly-candidate"].startswith("m alone costs")


def test_zero_weights_do_not_count_and_negative_ones_are_refused():
    assert analyse("fit", dataset(y=X, x=Z, w=[0, 0] + [2] * 10), formula="y ~ x", weights="w").n == 10
    with pytest.raises(Refusal, match="negative"):
        analyse("fit", DATA, formula="y ~ x", weights="z")


def test_a_p_value_that_underflows_still_ranks():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 5000))
    data = dataset(y=a + noise * 0.01, worse=a + b * 0.1, better=a)
    result = analyse("stepwise", data, candidates="y ~ .", direction="forward", by="p")
    assert values(result, "path", "term")[0] == "better"


def test_more_candidates_than_rows():
    wide = dataset(y=NOISE[:6], **{f"x{i}": row for i, row in enumerate(RANDOM.normal(size=(9, 6)))})
    assert "stopped-no-room" in notices(analyse("stepwise", wide, candidates="y ~ .", direction="forward"))
    assert values(analyse("subsets", wide, candidates="y ~ ."), "search", "models") == [1 + 9 + 36]
    with pytest.raises(Refusal, match="degrees of freedom"):
        analyse("stepwise", wide, candidates="y ~ .", direction="backward")


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("compare", {"formulas": ("y ~ x", "exact ~ x")}, "different responses"),
        ("stepwise", {"candidates": "y ~ x", "by": "p", "enter": 0.2}, "enter"),
        ("subsets", {"candidates": "y ~ x:z + x:g"}, "change its meaning"),
        ("subsets", {"candidates": "y ~ x * z", "force": ("x:z",), "max_terms": 2}, "size cap"),
        ("subsets", {"candidates": "y ~ x", "force": ("z",)}, "not among"),
        ("anova", {"formula": "y ~ x + z + s", "type": 3}, "Type III is undefined"),
        ("hypothesis", {"formula": "y ~ x + z", "equations": ("x = 1", "x = 2")}, "contradict"),
        ("hypothesis", {"formula": "y ~ x + z", "equations": ("x * z = 1",)}, "not a sum"),
        ("hypothesis", {"formula": "y ~ g", "equations": ("g = 0",)}, "gb and gc"),
        ("hypothesis", {"formula": "y ~ x + z + s", "equations": ("s = 0",)}, "estimable"),
        ("fit", {"formula": "y ~ I(x == max)"}, "no column named max"),
        ("fit", {"formula": "y ~ factor(flat)"}, "only one level"),
        ("fit", {"formula": "y ~ I(is.na(m) & g == 'a')", "se": "HC3"}, "leverage of 1"),
        ("boxcox", {"formula": "y ~ x"}, "above zero"),
    ],
)
def test_refusals(name, options, words):
    with pytest.raises(Refusal, match=words):
        analyse(name, DATA, **options)


def test_an_equation_that_follows_from_others_counts_once():
    formula = "y ~ x + z + I(x^2)"
    once = analyse("hypothesis", DATA, formula=formula, equations=("x = z = I(x ^ 2)",))
    twice = analyse("hypothesis", DATA, formula=formula, equations=("x = z", "z = `I(x^2)`", "2*x - 2*I(x^2)"))
    assert twice.tables["test"].rows[0] == pytest.approx(once.tables["test"].rows[0])
    assert values(once, "test", "df") == [2]


AWKWARD = [
    "y ~ x * g + z",
    "y ~ 1",
    "y ~ 0",
    "y ~ 0 + g + x",
    "exact ~ x + z",
    "flat ~ x + z",
    "y ~ x + z + s + flat",
    "y ~ flat",
    "y ~ m + poly(x, 2) + offset(z)",
    "exp(y) ~ x * z * g",
    "I(y > 0) ~ far",
    "exp(y) ~ x + g",
]
EMPTY = {"y ~ 1", "y ~ 0"}
PERFECT = {"exact ~ x + z", "flat ~ x + z", "exp(y) ~ x * z * g"}
UNSEARCHABLE = EMPTY | {"flat ~ x + z"}
WITHOUT_X = EMPTY | {"y ~ flat", "y ~ m + poly(x, 2) + offset(z)", "I(y > 0) ~ far"}
REFUSED = {
    **dict.fromkeys(
        ["moves", "stepwise", "subsets", "sizes", "luck", "validate", "stability", "agreement"], UNSEARCHABLE
    ),
    "penalized": UNSEARCHABLE | {"y ~ flat"},
    "build": {formula for formula in AWKWARD if not formula.startswith(("y ~", "exact ~"))},
    "findings": EMPTY,
    "vif": EMPTY,
    "means": {formula for formula in AWKWARD if " g" not in formula},
    "drivers": EMPTY,
    "profiler": EMPTY,
    "hypothesis": WITHOUT_X | {"y ~ x + z + s + flat"},
    "diagnose": PERFECT,
    "additions": PERFECT,
    "partial": PERFECT | EMPTY | {"y ~ flat"},
    "boxcox": set(AWKWARD) - {"exp(y) ~ x + g"},
    "effect": {"exp(y) ~ x * z * g"},
}


@pytest.mark.parametrize("name", CATALOGUE)
def test_every_analysis_gives_well_formed_blocks_or_a_refusal(name):
    analysis = analysis_named(name)
    refused = set()
    for formula in AWKWARD:
        given = {
            "formula": formula,
            "candidates": formula,
            "family": "gaussian",
            "formulas": (formula, ". ~ 1"),
            "of": "x",
            "zero": ("x",),
            "without": (1,),
            "resamples": 20,
            "trials": 20,
            "mediator": "z",
            "moderator": "g",
            "confounder": "m",
            "new": NewRows("the same", lambda _: DATA),
        }
        if name == "build":  # it takes a column, where the others take a formula
            given = {"column": formula.split(" ~ ")[0], "new": given["new"]}
        options = {
            key: value
            for key, value in given.items()
            if key in analysis.options.model_fields and (key, name) not in (("of", "ledger"), ("of", "means"))
        }
        try:
            result = analyse(name, DATA, **options)
        except Refusal:
            refused.add(formula)
            continue
        assert {section.view for section in result.sections} <= set(analysis.views)
        assert all(field.help for table in result.tables.values() for field in table.fields)
        assert all(
            axis.label or axis.names is not None for figure in result.figures.values() for axis in (figure.x, figure.y)
        )
    assert refused == REFUSED.get(name, set())


def test_writing_the_constant_as_levels_changes_no_r2_of_a_search_or_a_validation():
    data = dataset(y=X + NOISE + 100, x=X, g=list("abc") * 4)
    for name, table, key in (
        ("validate", "press", "predicted_r2"),
        ("luck", "luck", "honest_r2"),
        ("sizes", "sizes", "adj_r2"),
    ):
        usual = analyse(name, data, candidates="y ~ g + x", force=("g",))
        levels = analyse(name, data, candidates="y ~ 0 + g + x", force=("g",))
        assert values(levels, table, key) == pytest.approx(values(usual, table, key))


def test_a_third_variable_keeps_the_form_that_the_model_gives_it():
    result = analyse("effect", DATA, formula="y ~ x + exp(z)", of="x", confounder="z", mediator="z", resamples=20)
    adjusted = np.linalg.lstsq(np.column_stack([X, np.ones(12), np.exp(Z)]), X + NOISE)[0][0]
    assert values(result, "confounding", "estimate")[1] == pytest.approx(adjusted)
    assert values(result, "effects", "estimate")[1] == pytest.approx(adjusted)
    dependent = analyse("effect", DATA, formula="y ~ x + z", of="x", confounder="s")
    assert "told apart" in dependent.tables["confounding"].note


def test_excluding_a_row_that_the_fit_passes_through_moves_nothing():
    data = dataset(y=[50, *NOISE], x=[30, *X], g=["a", *"bc" * 6])
    shifts = values(analyse("exclusion", data, formula="y ~ scale(x) + g", without=(1,)), "exclusion", "shift")
    assert shifts == pytest.approx([0, 0, 0, np.nan], abs=1e-9, nan_ok=True)


def test_a_column_that_splits_the_rows_is_no_candidate():
    result = analyse("validate", DATA, candidates="y ~ x + g", fold_column="g", rivals=())
    assert "split-column" in notices(result) and values(result, "error", "mean_terms")[1] == 1


def test_a_slight_serial_correlation_is_seen_in_many_rows():
    noise = np.random.default_rng(0).normal(size=20_001)
    for carried, words in ((0, "No clear pattern"), (0.1, "related")):
        data = dataset(y=noise[1:] + carried * noise[:-1], x=np.arange(20_000) % 7)
        assert words in values(analyse("diagnose", data, formula="y ~ x", most_rows=1), "checks", "reading")[2]


def test_box_cox_offers_a_power_inside_its_own_interval():
    x, noise = np.random.default_rng(0).uniform(size=(2, 5000))
    result = analyse("boxcox", dataset(y=(1 + 9 * x + 0.3 * noise) ** (1 / 1.5), x=x), formula="y ~ x")
    assert result.notices[0].remedy.action.formula == "I(y^1.5) ~ x"


def test_candidates_that_repeat_one_another_are_named():
    notice = next(
        n for n in analyse("subsets", DATA, candidates="y ~ x + z + s").notices if n.code == "candidates-overlap"
    )
    assert "s = x + z" in notice.message and notice.remedy.action.variable == "s"
