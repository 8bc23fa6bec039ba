"""Defaults that a plain formula would get wrong, against refits of the raw rows."""

import re
from typing import NamedTuple

import numpy as np
import pytest
from scipy import optimize, special, stats

from regsel_desktop.analyses.inference.coefficients import FitOptions
from regsel_desktop.analyses.shared.fitting import fit_model
from regsel_desktop.design.formula import read_formula
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from tests.support import analyse, dataset, notices, values

N = 60
X, Z, NOISE = np.random.default_rng(5).normal(size=(3, N))
Y = 3 + X + Z + NOISE
G = ["rare", *["a", "b"] * 29, "a"]
LONE = dataset(y=Y, x=X, z=Z, g=G)


class Refit(NamedTuple):
    coefficients: np.ndarray  # with the intercept first
    residuals: np.ndarray

    @property
    def first_slope(self):
        return self.coefficients[1]


def refit(y, *columns):
    x = np.column_stack([np.ones(len(y)), *columns])
    coefficients = np.linalg.lstsq(x, y)[0]
    return Refit(coefficients, y - x @ coefficients)


def blanks(result, table, key):
    """Whether each value in a column is withheld."""
    return [bool(np.isnan(value)) for value in values(result, table, key) if value is not None]


@pytest.mark.parametrize("se", ["HC0", "HC1"])
def test_what_rests_on_a_row_of_leverage_one_is_withheld(se):
    def run(name, **options):
        result = analyse(name, LONE, se=se, **options)
        assert "Row 1 has a leverage of 1" in notices(result)["robust-leverage"]
        return result

    model = "y ~ x + g"
    fit = run("fit", formula=model)
    for key in ("std_error", "t", "p", "ci_low", "ci_high"):
        assert blanks(fit, "coefficients", key) == [False, False, False, True]
    assert blanks(fit, "summary", "p") == [True]
    anova = run("anova", formula=model, type=2)
    assert blanks(anova, "anova", "p") == [False, True]
    assert blanks(anova, "type1", "p") == [True, True, True]
    assert blanks(run("anova", formula=model, type=3), "anova", "p") == [False, True]
    assert blanks(run("hypothesis", formula=model, equations=("x = gb",)), "test", "p") == [False]
    joint = run("hypothesis", formula=model, zero=("g",))
    assert blanks(joint, "test", "p") == [True]
    assert blanks(joint, "equations", "p") == [False, True]
    assert joint.tables["test"].note == ""
    assert blanks(run("compare", formulas=("y ~ x", model, "y ~ x + g + z")), "tests", "p") == [True, False]
    published = values(run("publication", formulas=(model,)), "publication", "model0")
    assert re.fullmatch(r"\S+\d \(withheld\)", published[3])
    assert blanks(run("exclusion", formula=model, without=(9,)), "exclusion", "p_after") == [False, False, False, True]
    effect = run("effect", formula=model, of="g", mediator="z", resamples=20)
    assert blanks(effect, "effects", "ci_low") == [False, True] * 3


def test_a_prediction_for_the_lone_level_has_no_robust_error():
    fit = fit_model(LONE, FitOptions(formula="y ~ x + g", se="HC0"), Progress())
    in_b = [1, 0.5, 1, 0]
    in_rare = [1, 0.5, 0, 1]
    errors = fit.standard_errors(fit.rotate(np.array([in_b, in_rare])))
    x = np.column_stack([np.ones(N), X, np.array(G) == "b"])[1:]
    influence = np.array([1, 0.5, 1]) @ np.linalg.pinv(x)
    residuals = refit(Y[1:], x[:, 1:]).residuals
    assert errors[0] == pytest.approx(np.linalg.norm(influence * residuals))
    assert np.isnan(errors[1])


def slopes_at(moderator, form="m"):
    data = dataset(y=Y, x=X, m=moderator)
    return analyse("effect", data, formula=f"y ~ x + {form}", of="x", moderator="m")


@pytest.mark.parametrize(
    ("moderator", "form", "labels"),
    [
        (np.arange(N) % 5 == 0, "m", ["m = 0", "m = 1"]),
        (np.arange(N) % 3 + 1, "factor(m)", ["m = 1", "m = 2", "m = 3"]),
        (np.arange(N), "(m > 20)", ["m > 20 = FALSE", "m > 20 = TRUE"]),
        (np.arange(N), "cut(m, c(-1, 20, 60))", [f"cut(m, c(-1, 20, 60)) = {at}" for at in ("(-1,20]", "(20,60]")]),
    ],
)
def test_slopes_are_those_within_each_group(moderator, form, labels):
    result = slopes_at(moderator, form)
    groups = moderator if len(set(moderator)) < 5 else moderator > 20
    within = [refit(Y[groups == group], X[groups == group]).first_slope for group in np.unique(groups)]
    assert values(result, "slopes", "at") == labels
    assert values(result, "slopes", "estimate") == pytest.approx(within)
    assert values(result, "interaction", "df") == [len(labels) - 1]


@pytest.mark.parametrize("moderator", [np.exp(2 * Z), np.where(np.arange(N) < 9, np.exp(Z), 0), np.maximum(Z - 0.6, 0)])
def test_a_skewed_moderator_gets_values_that_exist(moderator):
    spots = [float(label.removeprefix("m = ")) for label in values(slopes_at(moderator), "slopes", "at")]
    assert len(spots) > 1
    assert all(np.isclose(moderator, spot).any() for spot in spots)


def test_the_term_of_interest_and_the_mediator_keep_their_form():
    data = dataset(y=Y, x=X, k=np.arange(N) % 3)
    result = analyse("effect", data, formula="y ~ x + factor(k)", of="k")
    assert values(result, "effects", "term") == ["factor(k)1", "factor(k)2"]
    with pytest.raises(Refusal, match="has k as categories"):
        analyse("effect", data, formula="y ~ x + factor(k)", of="x", mediator="k")


@pytest.mark.parametrize(("power", "noise"), [(5, 1), (-4, 1), (0.3, 1), (0.7, 1e-4), (3, 1e-3), (1, 300)])
def test_box_cox_finds_the_true_maximum_and_interval(power, noise):
    linear = 20 + 4 * X + NOISE if noise == 1 else 5000 + 1200 * X + noise * NOISE
    y = linear ** (1 / power)

    def log_likelihood(at):
        residuals = refit(special.boxcox(y / stats.gmean(y), at), X).residuals
        return -N / 2 * np.log(residuals @ residuals)

    best = optimize.minimize_scalar(lambda at: -log_likelihood(at), bracket=(power, power + 0.1), tol=1e-12).x
    (found,) = analyse("boxcox", dataset(y=y, x=X), formula="y ~ x").tables["estimate"].rows
    assert found["power"] == pytest.approx(best, abs=1e-5)
    for end in ("ci_low", "ci_high"):
        assert log_likelihood(best) - log_likelihood(found[end]) == pytest.approx(1.9207, abs=0.01)


def test_box_cox_never_takes_an_edge_for_the_best_power():
    data = dataset(y=[1e6, *(20 + Y[1:])], x=X, g=G)
    with pytest.raises(Refusal, match="No power suits best"):
        analyse("boxcox", data, formula="y ~ x + g")


def test_durbin_watson_across_many_blocks_of_rows():
    """With so many rows the statistic is normal, with a mean of 2 and a variance of 4/n."""
    n = 400_000
    x, y = np.random.default_rng(1).normal(size=(2, n))
    row = analyse("diagnose", dataset(y=y, x=x), formula="y ~ x", most_rows=1).tables["checks"].rows[2]
    z = (row["statistic"] - 2) / np.sqrt(4 / n)
    assert row["p"] == pytest.approx(2 * stats.norm.sf(abs(z)), abs=1e-4)


@pytest.mark.parametrize("terms", ["t + I(t^2)", "t + I(t * t)", "t * z", "t + I(t^2) + I(t^3)"])
def test_pruning_does_not_count_the_overlap_of_a_term_with_its_parts(terms):
    result = analyse("vif", dataset(y=Y, t=50 + X, z=Z), formula=f"y ~ {terms}", prune=5)
    assert values(result, "removed", "term") == []
    assert "vif" in result.tables
    assert "pruned" not in notices(result)


def test_derived_powers_count_as_forms_of_their_source(regsel, tmp_path):
    t = 5 + Z
    np.savetxt(tmp_path / "t.csv", np.column_stack([Y, X, t]), delimiter=",", header="y,x,t", comments="")
    model = (tmp_path / "t.csv", "y ~ x + t + t2 + t3", "--derive", "t2 = t^2", "--derive", "t3 = t2 * t")
    assert regsel("vif", *model, "--prune", 5)["tables"]["removed"] == []
    assert regsel("effect", *model, "--of", "t")["tables"]["adjustment"][1]["terms"] == ["x"]
    tables = regsel("effect", *model, "--of", "x", "--moderator", "t")["tables"]
    assert tables["interaction"][0]["df"] == 3
    for row in tables["slopes"]:
        centred = t - float(row["at"].removeprefix("t = "))
        powers = [centred, centred**2, centred**3]
        products = [X * power for power in powers]
        assert row["estimate"] == pytest.approx(refit(Y, X, *powers, *products).first_slope)


def test_a_column_made_from_the_response_is_not_offered_as_an_addition(regsel, tmp_path):
    np.savetxt(tmp_path / "t.csv", np.column_stack([Y, X, Z]), delimiter=",", header="y,x,z", comments="")
    rows = regsel("additions", tmp_path / "t.csv", "y ~ x", "--derive", "leak = y + z")["tables"]["additions"]
    assert [row["term"] for row in rows] == ["z", "I(x^2)"]


def test_pruning_takes_a_square_before_its_base():
    data = dataset(y=Y, x=X, twin=X + NOISE / 100, curve=X**2 + Z / 100)
    result = analyse("vif", data, formula="y ~ x + I(x^2) + twin + curve", prune=5, force=("twin", "curve"))
    assert values(result, "removed", "term") == ["I(x^2)", "x"]
    assert notices(result)["pruned"] == "Pruning at 5 removes 2 terms: I(x^2) and x."


@pytest.mark.parametrize("name", ["fit", "equations"])
def test_the_printed_equation_of_a_cubic_in_years_gives_the_fitted_values(name):
    years = 1960.0 + np.arange(N)
    y = 60 + (years - 1990) ** 3 / 2000 + NOISE
    result = analyse(name, dataset(y=y, t=years), formula="y ~ t + I(t^2) + I(t^3)")
    text = result.sections[0].text or values(result, "equations", "equation")[0]
    printed = re.findall(r"([=+−]) ?([\d,.]+)(?= |$)", text.replace("= −", "−"))
    coefficients = []
    for sign, digits in printed:
        size = float(digits.replace(",", ""))
        coefficients.append(-size if sign == "−" else size)
    fitted = np.polynomial.Polynomial.fit(years, y, 3)(years)
    assert np.polyval(coefficients[::-1], years) == pytest.approx(fitted, abs=1e-3)


def test_standardising_never_changes_the_model():
    x = X + 3
    z = Z + 5
    result = analyse("fit", dataset(y=Y, x=x, z=z), formula="y ~ x:z", standardized=True)
    scaled = refit(Y / Y.std(ddof=1), x * z / x.std(ddof=1) / z.std(ddof=1))
    assert values(result, "coefficients", "standardized")[1] == pytest.approx(scaled.first_slope)


def test_an_unknown_coefficient_is_not_replaced_by_another():
    with pytest.raises(Refusal, match=r"no slope named old to draw\. It has x and z\.") as refusal:
        analyse("partial", LONE, formula="y ~ x + z", coefficient="old")
    assert refusal.value.remedy.label == "Draw x"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("fit", {}),
        ("anova", {}),
        ("hypothesis", {"zero": ("x",)}),
        ("effect", {"of": "x"}),
        ("exclusion", {"without": (2,)}),
    ],
)
def test_tests_of_a_searched_model_are_called_optimistic(name, options):
    assert "selected-model" not in notices(analyse(name, LONE, formula="y ~ x + z", **options))
    found = notices(analyse(name, LONE, formula="y ~ x + z", searched_rows=50, **options))
    assert "optimistic" in found["selected-model"]
    assert "The search used 50 rows" in found["refitted-rows"]


def test_the_record_of_a_fit():
    data = dataset(y=Y, x=[None, *X[1:]], g=["a", "b", "c"] * 20, w=[1, 0, *[2] * 58])
    record = analyse("fit", data, formula="y ~ x + g", weights="w", se="HC3", level=0.9).record
    assert record.sentences == (
        "We regressed y on x and g by least squares weighted by w, using 58 rows.",
        "1 row was left out for missing values in x (1).",
        "1 row with a weight of zero left out.",
        "The baseline level was a for g.",
        "Tests and 90% intervals use heteroscedasticity-consistent (HC3) standard errors.",
    )
    assert record.variables == ("y", "x", "g", "w")
    assert record.models == {"model": "y ~ x + g"}
    assert record.seed is None


def test_a_recorded_formula_keeps_the_order_within_its_products():
    record = analyse("fit", LONE, formula="y ~ z:x + x + z").record
    assert [str(term) for term in read_formula(record.models["model"], LONE).terms] == ["x", "z", "z:x"]


def test_the_record_of_an_effect_has_the_models_that_it_fitted():
    result = analyse("effect", LONE, formula="y ~ x * z + I(x^2)", of="x", mediator="z", resamples=20, seed=7)
    assert result.record.sentences[0] == "The effect of x on y was estimated on 60 rows, unadjusted and adjusted for z."
    assert result.record.models["Adjusted"] == result.record.models["direct"] == "y ~ z + x"
    assert result.record.seed == 7
    assert notices(result)["terms-set-aside"].endswith("x² and x × z.")
    alone = analyse("effect", LONE, formula="y ~ x", of="x").record
    assert "chosen" not in " ".join(alone.sentences)
    assert alone.seed is None


@pytest.mark.parametrize(
    ("name", "options", "sentence"),
    [
        ("anova", {"type": 2}, "Terms were tested with Type II sums of squares."),
        ("hypothesis", {"equations": ("x = z",)}, "The hypothesis x = z was tested by an F test."),
        ("vif", {}, "Collinearity was measured by generalised variance inflation factors."),
        ("diagnose", {}, "Assumptions were checked with residual plots and tests of the residuals."),
        ("boxcox", {}, "The power of the response was judged by its Box-Cox likelihood."),
        ("exclusion", {"without": (2, 3)}, "The coefficients were compared with and without 2 rows."),
        ("compare", {}, "We compared 2 models on 60 common rows by AICc and by F tests of nested pairs."),
        ("publication", {}, "The regression table shows 2 models fitted on 60 rows."),
    ],
)
def test_each_analysis_records_what_it_did(name, options, sentence):
    if name in ("compare", "publication"):
        models = {"formulas": ("y ~ x + z", ". ~ . - z")}
        recorded = ["y ~ x + z", "y ~ x"]
    else:
        models = {"formula": "y ~ x + z"}
        recorded = ["y ~ x + z"]
    record = analyse(name, dataset(y=Y + 9, x=X, z=Z), **models, **options).record
    assert record.sentences[0] == sentence
    assert record.variables == ("y", "x", "z")
    assert list(record.models.values()) == recorded


def test_the_methods_do_not_list_many_baselines():
    random = np.random.default_rng(2)
    factors = {name: random.choice(["a", "b"], 60).tolist() for name in "fghjk"}
    sentences = analyse("fit", dataset(y=random.normal(size=60), **factors), formula="y ~ .").record.sentences
    assert sentences[1] == "Each category has a baseline level, which is marked among the model's coefficients."
