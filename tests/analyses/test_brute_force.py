"""Seeded random problems, against plain refits of the raw rows."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from regsel_desktop.engine.linear.reduction import reduce_matrix
from regsel_desktop.engine.stepwise.pricing import log_p
from tests.support import analyse, dataset, values

TERMS = ["a", "b", "c", "g", "h", "s", "a:g", "g:h"]


class Refit(NamedTuple):
    rank: int
    sse: float  # weighted


def is_within(term, other):
    """Whether the other term has every variable of this one."""
    return set(term.split(":")) <= set(other.split(":"))


class Case:
    """Factors, an interaction with an empty cell, an exact dependency, weights and near collinearity."""

    def __init__(self, seed):
        random = np.random.default_rng(seed)
        n = 40
        a, b, noise = random.normal(size=(3, n))
        b = a + b * 10.0 ** -random.integers(0, 7)
        c = random.normal(size=n)
        g = np.arange(n) % 3
        h = np.where(g == 0, 0, np.arange(n) // 3 % 2)
        self.weights = random.uniform(0.2, 3, n)
        self.y = np.where(g == 1, a, 0) + 0.5 * c + 0.4 * h + noise
        indicators = np.eye(6)
        self.blocks = {
            "a": a,
            "b": b,
            "c": c,
            "g": indicators[g],
            "h": indicators[h],
            "s": a + c,
            "a:g": indicators[g] * a[:, None],
            "g:h": indicators[g * 2 + h],
        }
        factors = {"g": [f"g{code}" for code in g], "h": [f"h{code}" for code in h]}
        self.data = dataset(y=self.y, a=a, b=b, c=c, s=a + c, **factors, w=self.weights)

    def fit(self, terms):
        root = np.sqrt(self.weights)
        x = np.column_stack([np.ones(len(self.y)), *(self.blocks[term] for term in terms)]) * root[:, None]
        y = self.y * root
        basis, sizes, _ = np.linalg.svd(x, full_matrices=False)
        basis = basis[:, sizes > 1e-11 * sizes[0]]
        residuals = y - basis @ (basis.T @ y)
        return Refit(rank=basis.shape[1], sse=float(residuals @ residuals))


@settings(max_examples=40)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["forward", "backward", "both"]),
    st.sampled_from(["aic", "aicc", "bic", "p"]),
)
def test_every_row_of_a_stepwise_trace_is_a_refit(seed, direction, by):
    case = Case(seed)
    result = analyse(
        "stepwise",
        case.data,
        candidates="y ~ " + " + ".join(TERMS),
        weights="w",
        direction=direction,
        by=by,
        force=("c",),
    )
    models = [set(TERMS) if direction == "backward" else {"c"}]
    for term in values(result, "path", "term"):
        models.append(models[-1] ^ {term})
    assert set(values(result, "selected", "term")) == models[-1]
    for row in result.tables["rounds"].rows:
        before = models[row["step"] - 1]
        after = before ^ {row["term"]}
        assert "c" in after
        for term in after:
            assert set(term.split(":")) <= after
        refit = case.fit(after)
        assert row["df"] == abs(refit.rank - case.fit(before).rank)
        assert row["sse"] == pytest.approx(refit.sse, rel=1e-7)
        if row["step"] == len(models) and by != "p":
            assert row["change"] > -1e-7


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_type_two_compares_refitted_models(seed):
    case = Case(seed)
    rows = analyse("anova", case.data, formula="y ~ " + " + ".join(TERMS), weights="w", type=2).tables["anova"].rows
    for term, row in zip(TERMS, rows, strict=False):
        others = [other for other in TERMS if not is_within(term, other)]
        small = case.fit(others)
        large = case.fit([*others, term])
        assert row["df"] == large.rank - small.rank
        assert row["ss"] == pytest.approx(small.sse - large.sse, rel=1e-6, abs=1e-7)


@settings(max_examples=300)
@given(st.floats(1e-6, 500), st.integers(1, 200), st.integers(1, 10**6))
def test_log_p(f, df, df_residual):
    expected = stats.f.sf(f, df, df_residual)
    found = log_p(f * df / df_residual, 1.0, float(df), float(df_residual))
    assert np.exp(found) == pytest.approx(expected, rel=1e-6, abs=1e-250)


@pytest.mark.parametrize("closeness", [1, 1e-7])
def test_many_blocks_reduce_like_one(closeness):
    """The first takes the path of cross-products, and the second that of QR."""
    random = np.random.default_rng(3)
    x = random.normal(size=(300_000, 6)) + 1e4
    weights = random.uniform(1, 2, 300_000)
    x[:, 1] = x[:, 0] + closeness * random.normal(size=len(x))
    reduction = reduce_matrix(x, weights)
    means = np.average(x, axis=0, weights=weights)
    weighted = np.column_stack([np.ones(len(x)), x - 1e4]) * np.sqrt(weights)[:, None]
    expected = np.linalg.qr(weighted, mode="r")[1:, 1:]  # without the intercept
    assert reduction.means == pytest.approx(means, rel=1e-13)
    assert abs(reduction.centred.diagonal()) == pytest.approx(abs(expected.diagonal()), rel=1e-8)


def inflation_factors(columns):
    """By name: the diagonal of the inverse of the correlation matrix."""
    correlations = np.corrcoef(list(columns.values()))
    return dict(zip(columns, np.linalg.inv(correlations).diagonal(), strict=True))


def test_pruning_takes_the_worst_unlocked_term_each_time():
    a, b, c, d = np.random.default_rng(2).normal(size=(4, 50))
    columns = {"a": a, "b": a + 0.1 * b, "c": a + 0.3 * c, "d": d}
    data = dataset(y=columns["c"] + d + b, **columns)
    removed = []
    while True:
        inflation = inflation_factors(columns)
        del inflation["a"]  # which is locked
        worst = max(inflation, key=inflation.get)
        if inflation[worst] <= 5:
            break
        removed.append(worst)
        del columns[worst]
    result = analyse("vif", data, formula="y ~ .", prune=5, force=("a",))
    assert values(result, "removed", "term") == removed == ["b", "c"]


def test_the_added_variable_plot_has_the_residuals_of_two_regressions():
    case = Case(1)
    points = analyse("partial", case.data, formula="y ~ a + c", coefficient="c").figures["added"].layers[0]
    a = case.blocks["a"]
    for drawn, column in ((points.x, case.blocks["c"]), (points.y, case.y)):
        line = np.polyfit(a, column, 1)
        assert drawn == pytest.approx(column - np.polyval(line, a))


def test_a_large_scatter_is_thinned_but_keeps_its_outlier():
    x, y = np.random.default_rng(0).normal(size=(2, 100_000))
    y[777] = 9
    points = analyse("relation", dataset(y=y, x=x), formula="y ~ x").figures["relation"].layers[0]
    assert len(points.x) < 6000
    assert points.thinned
    assert 778 in points.rows
