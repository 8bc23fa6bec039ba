"""The penalised logistic, Poisson and negative binomial fits, against glmnet and the conditions of an optimum."""

import numpy as np
import pytest
from scipy.special import expit

from regsel_desktop.engine.families import Family, Response
from regsel_desktop.engine.penalized.generalized import GeneralizedPathSolver
from regsel_desktop.engine.penalized.records import EXACT, Penalty
from regsel_desktop.engine.rules import Rules
from regsel_desktop.progress import Progress

ROW = np.arange(1.0, 81)
X = np.column_stack([np.sin(ROW), 10 * np.cos(3 * ROW) + 5 * np.sin(ROW), ROW % 7, np.sin(ROW**2)])
UNIFORM = ROW * 0.6180339887 % 1
YES = (expit(X[:, 0] + 0.2 * X[:, 2] - 1) > UNIFORM) * 1.0
EXPOSURE = 1 + ROW % 3
COUNT = np.floor(-np.log(UNIFORM) * EXPOSURE * np.exp(0.8 * X[:, 0] + 0.1 * X[:, 2]))
WEIGHTS = 1 + ROW % 4
LAMBDAS = {"binomial": 0.04, "poisson": 0.3, "negbin": 0.04}
# glmnet(x, y, family, weights, offset, alpha, lambda), where negative.binomial() has glm.nb's theta for all columns.
GLMNET = {
    ("binomial", 1): [-1.128212, 0.8239667, 0, 0.2236839, -0.4361054],
    ("poisson", 1): [-0.7151841, 0.8852398, -0.002257255, 0.2766077, -0.2060802],
    ("negbin", 1): [-0.9189944, 1.079692, -0.005819665, 0.286445, -0.2477541],
    ("binomial", 0.5): [-1.231561, 0.9053575, -0.0008136306, 0.2551381, -0.5266165],
    ("poisson", 0.5): [-0.766598, 0.9650256, -0.01024148, 0.2832328, -0.2694206],
    ("negbin", 0.5): [-0.9381502, 1.106949, -0.009343743, 0.2904865, -0.2763311],
    ("binomial", 0): [-1.31731, 1.028785, -0.01514431, 0.2814258, -0.611088],
    ("poisson", 0): [-0.8174013, 1.0298, -0.01700104, 0.2894974, -0.3279598],
    ("negbin", 0): [-0.9566171, 1.132245, -0.01266677, 0.2944879, -0.3039918],
}


def solver_of(x, term_of, response, alpha=1.0, **rules):
    none = (frozenset(),) * (max(term_of) + 1)
    return GeneralizedPathSolver(x, np.array(term_of), True, response, Penalty(alpha, Rules(none, **rules), none))


def yes_no(y):
    return Response(y, np.ones(len(y)), np.zeros(len(y)), Family("binomial"))


@pytest.mark.parametrize(("family", "alpha"), GLMNET)
def test_the_fit_is_glmnets(family, alpha):
    if family == "binomial":
        response = Response(YES, WEIGHTS, np.zeros(80), Family(family))
    else:
        response = Response(COUNT, WEIGHTS, np.log(EXPOSURE), Family(family))
    path = solver_of(X, range(4), response, alpha).path(np.array([LAMBDAS[family]]), Progress(), EXACT)
    assert path.converged
    assert path.coefficients[0] == pytest.approx(GLMNET[family, alpha], rel=1e-4)


def test_a_factor_moves_whole_and_a_locked_term_is_free_along_the_path():
    levels = (ROW[:, None] % 3 == [1, 2]) * 1.0
    x = np.column_stack([X[:, 0], levels, X[:, 2]])
    solver = solver_of(x, [0, 1, 1, 2], yes_no(YES), forced=frozenset({0}))
    lambdas = solver.first_lambdas()
    path = solver.path(lambdas, Progress())
    assert not path.coefficients[0, 2:].any() and path.coefficients[1, 2:].any() and path.coefficients[-1].all()

    centred = levels - levels.mean(axis=0)
    whitened = centred @ np.linalg.inv(np.linalg.cholesky(centred.T @ centred / 80)).T
    for value, coefficients in zip(lambdas, path.coefficients, strict=True):
        residuals = (YES - expit(coefficients[0] + x @ coefficients[1:])) / 80
        assert [residuals.sum(), residuals @ x[:, 0]] == pytest.approx([0, 0], abs=2e-3 * value)
        pull = np.linalg.norm(residuals @ whitened) / np.sqrt(2) / value
        assert pull == pytest.approx(1, abs=0.01) if coefficients[2] else pull < 1.01
        assert bool(coefficients[2]) == bool(coefficients[3])


def test_the_size_cap_holds_to_the_end():
    solver = solver_of(X, range(4), yes_no(YES), max_terms=2)
    path = solver.path(solver.first_lambdas(), Progress())
    assert np.count_nonzero(path.coefficients[:, 1:], axis=1).max() == 2


def test_a_locked_level_with_no_events_has_firths_estimate():
    rare = (ROW <= 6) * 1.0
    y = YES * (1 - rare)
    solver = solver_of(np.column_stack([rare, X[:, 0]]), [0, 1], yes_no(y), forced=frozenset({0}))
    path = solver.path(solver.first_lambdas(), Progress())
    # For one factor, Firth's fit adds half an event and half a non-event to each level.
    assert expit(path.coefficients[0, :2].cumsum()) == pytest.approx([(y.sum() + 0.5) / 75, 0.5 / 7], rel=1e-5)
    assert path.converged and np.abs(path.coefficients).max() < 5


def test_a_path_through_separated_rows_converges():
    solver = solver_of(X, range(4), yes_no((X[:, 0] > 0) * 1.0))
    path = solver.path(np.geomspace(0.5, 1e-6, 100), Progress())
    assert path.converged
    assert 0 < solver.shortfall(path).excess < 0.1
