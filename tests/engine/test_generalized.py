"""The fits on arrays: separation against one plain linear programme, and long tables against short ones."""

import numpy as np
import pytest
from scipy.optimize import linprog

from regsel_desktop.engine.families import Family, Response
from regsel_desktop.engine.generalized.irls import MIN_ROWS_FOR_PILOT, Columns, fit_matrix
from regsel_desktop.engine.generalized.separation import find_separation
from regsel_desktop.engine.generalized.submodels import Submodels
from regsel_desktop.progress import Progress


def response(y, name, weights=None):
    return Response(y.astype(float), np.ones(len(y)) if weights is None else weights, np.zeros(len(y)), Family(name))


def separable_rows(x, bounds):
    """Each row at a bound may claim a margin of up to 1, and the other rows must not move."""
    at = bounds != 0
    count = int(at.sum())
    answer = linprog(
        np.append(np.zeros(x.shape[1]), -np.ones(count)),
        A_ub=np.column_stack([-x[at] * bounds[at, None], np.eye(count)]),
        b_ub=np.zeros(count),
        A_eq=np.column_stack([x[~at], np.zeros((len(x) - count, count))]),
        b_eq=np.zeros(len(x) - count),
        bounds=[(None, None)] * x.shape[1] + [(0, 1)] * count,
    )
    return np.flatnonzero(at)[answer.x[x.shape[1] :] > 0.5].tolist()


@pytest.mark.parametrize("name", ["binomial", "poisson", "negbin"])
def test_separation_is_found_exactly_where_it_is(name):
    separated = 0
    for seed in range(40):
        random = np.random.default_rng(seed)
        n = int(random.choice([12, 24, 60]))
        x = np.column_stack([np.ones(n), random.normal(size=n), np.arange(n) % 4 == 0, random.standard_cauchy(n)])
        eta = random.choice([0.5, 3]) * x[:, 1] - random.choice([0, 4]) * x[:, 2]
        y = random.logistic(size=n) < eta if name == "binomial" else random.poisson(np.exp(eta))
        given = response(y, name)
        maximum = fit_matrix(x[:, 1:] * [1e-3, 1, 1e4], given)
        expected = separable_rows(x, given.bounds)
        assert maximum.is_converged and maximum.is_finite == (not expected), seed
        if expected:
            deviances = maximum.response.unit_deviances(maximum.eta)
            found = find_separation(x * [1, 1e-3, 1, 1e4], given.bounds, deviances, maximum.coefficients)
            assert found.is_exact and np.flatnonzero(found.rows).tolist() == expected, seed
            separated += 1
    assert 5 < separated < 35


@pytest.mark.parametrize("name", ["binomial", "poisson", "negbin"])
def test_a_long_table_gives_what_its_weighted_rows_give(name):
    random = np.random.default_rng(3)
    x = random.normal(size=(300, 3))
    x[:, 2] = x[:, 0] - x[:, 1]
    y = random.logistic(size=300) < x[:, 0] if name == "binomial" else random.negative_binomial(2, 0.3, 300)
    times = MIN_ROWS_FOR_PILOT // 300 + 1
    rows = random.permutation(np.repeat(np.arange(300), times))
    long = fit_matrix(x[rows], response(y[rows], name))
    short = fit_matrix(x, response(y, name, np.full(300, float(times))))
    assert long.estimable.tolist() == [0, 1]
    assert long.coefficients == pytest.approx(short.coefficients)
    assert long.log_likelihood == pytest.approx(short.log_likelihood, rel=1e-10)
    assert long.solution.inverse_factor**2 == pytest.approx(short.solution.inverse_factor**2, rel=1e-5)


def test_a_huge_theta_still_converges():
    """The mean is 1 and the variance a hair above it."""
    hair = 1e-5
    weights = np.array([0.5 + hair / 2 - 1 / 6, 0.5 - 3 * hair / 4, 1 / 6 + hair / 4]) * 600
    y = np.array([0, 1, 3])
    maximum = fit_matrix(np.empty((3, 0)), response(y, "negbin", weights))
    assert maximum.is_finite and 1e4 < maximum.family.theta < 1e6


@pytest.mark.parametrize("name", ["binomial", "poisson", "negbin"])
@pytest.mark.parametrize("is_separated", [False, True])
def test_a_submodel_found_with_the_whole_curvature_is_that_of_its_own_fit(name, is_separated):
    random = np.random.default_rng(5)
    n = 400
    level = np.minimum(random.geometric(0.5, n), 5)
    numbers = random.normal(size=(n, 4)) * [1, 1e-3, 1, 50] + [0, 0, 0, 18_000]
    x = np.column_stack([numbers, level[:, None] == [2, 3, 4, 5], numbers[:, 0] - numbers[:, 2], level >= 4])
    eta = 0.8 * x[:, 0] + 0.4 * x[:, 4]
    y = random.logistic(size=n) < eta if name == "binomial" else random.poisson(np.exp(eta + random.normal(0, 0.5, n)))
    if is_separated:
        y[level == 5] = 0
    given = response(y, name, random.integers(1, 4, n).astype(float))
    whole = fit_matrix(x, given)
    assert whole.is_finite != is_separated
    submodels = Submodels(Columns.of_matrix(x, True), whole, Progress())
    found = 0
    for _ in range(20):
        kept = np.flatnonzero(random.random(x.shape[1]) < 0.7)
        own = fit_matrix(x[:, kept], given)
        if submodel := submodels.keeping(kept):
            assert submodel.rank == own.rank
            assert submodel.log_likelihood == pytest.approx(own.log_likelihood, abs=1e-8)
            assert submodel.deviance == pytest.approx(own.deviance, abs=1e-5)
            found += 1
    assert found >= 18
