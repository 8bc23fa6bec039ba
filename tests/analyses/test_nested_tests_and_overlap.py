"""What a reader is told of nested tests, inflation and groups, against refits by least squares."""

import numpy as np
import pytest

from regsel_desktop.messages import Refusal
from tests.support import analyse, dataset, values

N = 60
X, Z, W, NOISE = np.random.default_rng(3).normal(size=(4, N))
Y = 2 * X - Z + NOISE
GROUP = np.array(["a", "b", "c"] * 20)
DATA = dataset(y=Y, x=X, z=Z, w=W, g=GROUP)


def sse(y, *columns, weights=1):
    root = np.sqrt(weights * np.ones(len(y)))
    x = np.column_stack([np.ones(len(y)), *columns])
    return np.linalg.lstsq(x * root[:, None], y * root)[1][0]


def headings(result, table):
    return [field.label for field in result.tables[table].fields]


@pytest.mark.parametrize("weights", [np.ones(N), np.exp(W)], ids=["plain", "weighted"])
def test_a_hypothesis_has_the_extra_sum_of_squares_of_its_reduced_model(weights):
    data = dataset(y=Y, x=X, z=Z, k=weights)
    result = analyse("hypothesis", data, formula="y ~ x + z", equations=("z = x",), weights="k")
    full = sse(Y, X, Z, weights=weights)
    reduced = sse(Y, X + Z, weights=weights)
    assert values(result, "test", "ss") == pytest.approx([reduced - full])
    assert values(result, "test", "partial_r2") == pytest.approx([1 - full / reduced])
    assert values(result, "equations", "equation") == ["z − x = 0"]


def test_a_robust_test_has_no_sum_of_squares():
    result = analyse("hypothesis", DATA, formula="y ~ x + z", zero=("z",), se="HC3")
    assert "SS" not in headings(result, "test")


def test_a_chain_has_a_verdict_for_each_link_and_names_its_denominator():
    result = analyse("compare", DATA, formulas=("y ~ x", "y ~ x + z", "y ~ x + z + w"))
    variance = sse(Y, X, Z, W) / (N - 4)
    assert values(result, "tests", "f")[0] == pytest.approx((sse(Y, X) - sse(Y, X, Z)) / variance)
    note = result.tables["tests"].note
    assert note.startswith("Model 2 fits better than Model 1")
    assert "Model 3 is not shown to fit better than Model 2" in note
    assert note.endswith("Every F is set against the residual variance of the largest, Model 3.")
    assert result.tables["models"].note == ""


def test_a_comparison_says_that_it_refits_on_common_rows():
    data = dataset(y=Y, x=X, z=np.where(np.arange(N) < 5, np.nan, Z))
    result = analyse("compare", data, formulas=("y ~ x", "y ~ x + z"))
    assert values(result, "models", "sse")[0] == pytest.approx(sse(Y[5:], X[5:]))
    assert result.tables["models"].note.startswith("All are fitted to the same 55 rows")


def test_inflation_is_generalised_only_for_a_term_of_several_columns():
    plain = analyse("vif", DATA, formula="y ~ x + z")
    assert headings(plain, "vif") == ["Term", "VIF"]
    assert values(plain, "vif", "vif") == pytest.approx([sse(X) / sse(X, Z)] * 2)
    assert "GVIF" in headings(analyse("vif", DATA, formula="y ~ x + g"), "vif")


def test_an_exact_dependency_is_not_passed_as_low_inflation():
    result = analyse("vif", dataset(y=Y, x=X, z=Z, total=X + Z), formula="y ~ .")
    assert result.tables["vif"].note == "Without total, which the other terms give exactly, no term is above 5."


def test_the_response_cannot_colour_its_own_plot():
    with pytest.raises(Refusal, match="y is the response"):
        analyse("relation", DATA, formula="y ~ x", colour="y")


def test_noise_seldom_reverses_a_slope():
    draws = np.random.default_rng(4).normal(size=(60, N))
    results = [analyse("relation", dataset(y=y, x=X, g=GROUP), formula="y ~ x", colour="g") for y in draws]
    assert sum(bool(result.tables["groups"].note) for result in results) <= 1


def test_a_scatterplot_matrix_says_what_it_leaves_out():
    columns = dict(zip("abcdefghi", np.random.default_rng(5).normal(size=(9, N)), strict=True))
    figure = analyse("correlations", dataset(**columns)).figures["matrix"]
    assert figure.title.startswith("The first 8 of 9 variables")


@pytest.mark.parametrize("sign", [1, -1], ids=["rising", "falling"])
def test_independent_rows_sorted_by_the_response_are_not_called_related(sign):
    order = np.argsort(sign * Y)
    result = analyse("diagnose", dataset(y=Y[order], z=Z[order]), formula="y ~ z")
    assert values(result, "checks", "p")[-1] < 0.001
    assert values(result, "checks", "reading")[-1] == "Rows are in order of the response, which alone can cause this"
