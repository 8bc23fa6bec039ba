"""Validation of rows that come in groups, with and without a random intercept."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize
from scipy.special import expit, logit

from regsel_desktop.actions import SetGroupsTo
from regsel_desktop.data.steps import HoldOut
from regsel_desktop.engine.resampling.row_counts import draw_counts
from regsel_desktop.messages import Refusal
from tests.support import analyse, dataset, notices, values

SITE = np.repeat(np.arange(12), [2, 2, 3, 3, 4, 4, 5, 6, 8, 10, 15, 30])
N = len(SITE)


def sites(seed, kind="number"):
    """Only `x` matters, and only to a number. `a`, `b` and `c` are noise that is measured by site."""
    random = np.random.default_rng(seed)
    a, b, c, level = random.normal(size=(4, 12))[:, SITE]
    x, noise = random.normal(size=(2, N))
    y = x + 1.5 * level + noise
    if kind == "yes/no":
        y = (random.random(N) < expit(1.5 * level)) * 1.0
    if kind == "count":
        y = random.poisson(np.exp(1 + 0.7 * level))
    return {"y": y, "x": x, "a": a, "b": b, "c": c, "site": SITE, "half": np.arange(N) % 2 + 2}


def by_dense_likelihood(columns, y, groups):
    """The coefficients of maximum likelihood, and each row's level."""
    same = groups[:, None] == groups

    def fitted(log_ratio):
        covariance = np.eye(len(y)) + np.exp(log_ratio) * same
        weighted = np.linalg.solve(covariance, columns)
        coefficients = np.linalg.solve(weighted.T @ columns, weighted.T @ y)
        residuals = y - columns @ coefficients
        pulled = np.linalg.solve(covariance, residuals)
        deviance = len(y) * np.log(residuals @ pulled) + np.linalg.slogdet(covariance)[1]
        return deviance, coefficients, np.exp(log_ratio) * same @ pulled

    best = optimize.minimize_scalar(lambda each: fitted(each)[0], bounds=(-9, 9), options={"xatol": 1e-8})
    return fitted(best.x)[1:]


@pytest.mark.parametrize("fold_column", [None, "half"])
def test_a_new_group_gets_no_level_and_a_known_one_its_own(fold_column):
    table = sites(0)
    y = table["y"]
    columns = np.column_stack([np.ones(N), table["x"]])
    folds = table["half"] if fold_column else SITE
    errors = np.empty(N)
    for out in (folds == fold for fold in np.unique(folds)):
        coefficients, levels = by_dense_likelihood(columns[~out], y[~out], SITE[~out])
        level_of = np.zeros(12)
        level_of[SITE[~out]] = levels
        errors[out] = (y - columns @ coefficients - level_of[SITE])[out]
    result = analyse("validate", dataset(**table), candidates="y ~ x + (1 | site)", folds=12, fold_column=fold_column)
    assert values(result, "error", "rmse")[1] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-6)
    assert "press" not in result.tables
    assert ("groups-divided" in notices(result)) == bool(fold_column)
    assert ("predicted as new ones" in result.record.sentences[-1]) == (not fold_column)
    assert "lasso (without the random intercept, tuned by 5 inner folds of whole groups)" in result.record.sentences[-1]


def test_a_group_that_is_drawn_twice_counts_as_two():
    table = sites(1)
    columns = np.column_stack([np.ones(N), table["x"], table["a"]])
    estimates = []
    for counts in np.concatenate([draw_counts(12, "bootstrap", 1, batch) for batch in (range(2), range(2, 3))]):
        drawn = [np.flatnonzero(site == SITE) for site in np.repeat(np.arange(12), counts.astype(int))]
        rows = np.concatenate(drawn)
        copies = np.repeat(np.arange(12), list(map(len, drawn)))
        estimates.append(by_dense_likelihood(columns[rows], table["y"][rows], copies)[0])
    options = {"scheme": "bootstrap", "resamples": 3, "force": ("x", "a")}
    result = analyse("stability", dataset(**table), candidates="y ~ x + a + (1 | site)", **options)
    assert values(result, "coefficients", "median") == pytest.approx(np.median(estimates, axis=0), rel=1e-5)
    assert result.record.sentences[-1].endswith("3 bootstrap resamples of the groups of site.")


@pytest.mark.parametrize(("kind", "family"), [("number", "auto"), ("yes/no", "auto"), ("count", "poisson")])
def test_noise_that_is_measured_by_site_is_seen_as_luck(kind, family):
    options = {"candidates": "y ~ a + b + c + (1 | site)", "family": family, "trials": 20, "folds": 2}
    found = [analyse("luck", dataset(**sites(seed, kind)), **options).tables["luck"].rows[0] for seed in range(15)]
    # At a level of 2 in 21, more than 4 of 15 has a chance of 0.01.
    assert sum(row["shuffled_p"] <= 0.1 for row in found) <= 4
    assert np.median([row["honest_r2"] for row in found]) < 0


def test_a_penalised_fit_says_that_it_has_no_random_intercept():
    data = replace(dataset(**sites(2)), groups="site")
    plain = analyse("penalized", data, candidates="y ~ x + a + b")
    mixed = analyse("penalized", data, candidates="y ~ x + a + b + (1 | site)")
    assert values(mixed, "coefficients", "estimate") == pytest.approx(values(plain, "coefficients", "estimate"))
    assert "leave out the random intercept, (1 | site)" in notices(mixed)["penalty-without-groups"]
    assert mixed.notices[0].remedy.action.formula.endswith("(1 | site)")
    assert "without the random intercept" in mixed.record.sentences[-1]


def test_without_groups_the_figure_is_not_called_honest():
    table = sites(3) | {"site": [f"s{site}" for site in SITE]}
    unset = analyse("luck", dataset(**table), candidates="y ~ x", trials=20)
    assert [field.label for field in unset.tables["luck"].fields][1] == "Held-out R²"
    assert "on held-out rows, which flatter it" in unset.notices[0].message
    assert [each.remedy.action for each in unset.notices if each.code == "dependent-rows"] == [SetGroupsTo("site")]
    grouped = analyse("luck", replace(dataset(**table), groups="site"), candidates="y ~ x", trials=20)
    assert [field.label for field in grouped.tables["luck"].fields][1] == "Honest R²"
    assert "dependent-rows" not in notices(grouped)


def test_a_single_group_is_refused_and_groups_of_one_row_change_nothing():
    data = dataset(**sites(4), one=np.ones(N), own=np.arange(N))
    with pytest.raises(Refusal, match="one has a single value"):
        analyse("validate", replace(data, groups="one"), candidates="y ~ x")
    rows, groups = (analyse("luck", each, candidates="y ~ x + a") for each in (data, replace(data, groups="own")))
    assert rows.tables["luck"].rows == groups.tables["luck"].rows


def test_a_random_holdout_takes_whole_groups_unless_it_was_stored_without():
    data = dataset(**sites(5))
    sealed = HoldOut().apply(replace(data, groups="site")).sealed
    assert len(set(SITE[sealed])) == 3
    assert not set(SITE[sealed]) & set(SITE[~sealed])
    stored = HoldOut(ignores_groups=True).apply(replace(data, groups="site")).sealed
    assert (stored == HoldOut().apply(data).sealed).all()


RARE = dataset(y=(np.arange(400) < 40) * 1.0, x=np.random.default_rng(0).normal(size=400))


def test_a_random_holdout_has_its_share_of_the_events():
    assert [HoldOut(response="y", seed=seed).apply(RARE).sealed[:40].sum() for seed in range(5)] == [10] * 5
    # One that was stored names no response, and has the rows with the lowest draws.
    lowest = np.argsort(np.random.default_rng(1).random(400))[:100]
    assert set(np.flatnonzero(HoldOut().apply(RARE).sealed)) == set(lowest)


def test_stratified_folds_and_subsamples_have_the_spread_of_new_rows():
    result = analyse("validate", RARE, candidates="y ~ x", rivals=())
    assert values(result, "error", "log_loss_se")[0] == pytest.approx(-logit(0.1) * np.sqrt(0.1 * 0.9 / 399))
    result = analyse("stability", RARE, candidates="y ~ x", max_terms=0, resamples=200)
    assert result.record.sentences[-1].endswith("63.2% of the rows of each outcome.")
    assert values(result, "coefficients", "sd")[0] == pytest.approx(np.sqrt(1 / 40 + 1 / 360), rel=0.15)
