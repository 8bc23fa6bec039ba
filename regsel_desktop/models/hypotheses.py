"""Whether one model is nested in another, and Wald tests of equations in the coefficients."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.design.coding import CONSTANT
from regsel_desktop.design.matrix import reduce
from regsel_desktop.engine.linear.extra_squares import lost_directions, wald
from regsel_desktop.engine.linear.least_squares import echelon
from regsel_desktop.messages import Refusal
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.inference import Test
from regsel_desktop.models.mixed.linear import LinearMixedFit

NOTHING_TO_TEST = "These terms add nothing that is estimable, so there is nothing to test."


def is_nested(smaller: Fit, larger: Fit) -> bool:
    """The larger model must reach the smaller's columns, and the difference between their offsets."""
    if smaller.design.formula.grouping not in (None, larger.design.formula.grouping):
        return False
    if smaller.spans_constant and not larger.spans_constant:
        return False
    joint = reduce(larger.design.frame, [*smaller.design.columns, *larger.design.columns], larger.progress)
    slopes = [column for column in smaller.estimable if column != CONSTANT]
    places = joint.places([*slopes, smaller.design.response, larger.design.response])
    columns, scale = joint.reduction.coordinates(places, larger.spans_constant)
    columns[:, -2] -= columns[:, -1]
    scale[-2] = scale[-2:].max()
    return larger.spans(joint, columns[:, :-1] / scale[:-1], larger.spans_constant)


def joint_test(fit: Fit, rows: Floats, constants: Floats, terms: Sequence[int]) -> Test:
    """That each combination plus its constant is zero, and so are the coefficients of these terms.

    A whole term is tested by what the model would lose with it, which holds even if some column is not estimable.
    """
    dropped: Flags = np.isin(fit.design.term_of, terms)
    if not len(rows) and not fit.spec.is_gaussian:  # by likelihood ratio, unless the errors are robust
        test = fit.term_test(dropped)
        if not test.df:
            raise Refusal(NOTHING_TO_TEST)
        return test
    lost = lost_directions(fit.solution, dropped)
    beside_intercept = np.pad(lost, ((0, 0), (int(fit.design.formula.intercept), 0)))
    directions = np.vstack([rows @ fit.solution.inverse_factor, beside_intercept])
    departures = np.append(rows @ fit.estimates + constants, lost @ fit.solution.effects)
    test = _wald_test(fit, directions, departures)
    if not isinstance(fit, LinearMixedFit) or fit.spec.se == "serial":
        return test
    if not fit.is_aliased:  # Satterthwaite's degrees of freedom depend a little on how a hypothesis is written
        zeros = np.eye(fit.rank)[int(fit.design.formula.intercept) :][dropped]
        directions = np.vstack([rows, zeros]) @ fit.solution.inverse_factor
    return replace(test, df_denominator=fit.df_of_all(directions, test.df))


def _wald_test(fit: Fit, directions: Floats, departures: Floats) -> Test:
    """An equation that follows from others counts once."""
    lengths = np.linalg.norm(directions, axis=1)
    directions = directions / lengths[:, None]
    departures = departures / lengths
    rotated, independent = echelon(directions.T, len(directions))
    if not len(independent):
        raise Refusal(NOTHING_TO_TEST)
    triangle = rotated[: len(independent)]
    along = np.linalg.solve(triangle[:, independent].T, departures[independent])
    if not np.allclose(triangle.T @ along, departures, rtol=1e-6, atol=1e-6 * np.abs(along).max()):
        raise Refusal("The equations contradict one another.")
    basis = np.linalg.solve(triangle[:, independent].T, directions[independent])
    return Test.by_wald(len(independent), wald(basis, along @ basis, fit.covariance))
