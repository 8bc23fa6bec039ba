"""Win back the digits that an ill-conditioned fit loses, with residuals in doubled precision.

A doubled number is a pair of floats whose exact sum is its value (Dekker's and Knuth's error-free operations).
"""

from collections.abc import Callable, Iterable

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.engine.linear.least_squares import Solution

# Gives the estimable columns with the intercept, the response and the weights, a block of rows at a time.
RowBlocks = Callable[[], Iterable[tuple[Floats, Floats, Floats | None]]]

ALWAYS_BELOW_CELLS = 20_000
MAX_SENSITIVITY = 1e6  # leaves ten digits unrefined
MAX_ROUNDS = 3


def needs_refining(solution: Solution) -> bool:
    """Whether refining is cheap, or the estimates may have fewer than ten right digits."""
    problem = solution.problem
    columns = solution.estimable
    if problem.n * solution.rank <= ALWAYS_BELOW_CELLS:
        return solution.rank > 0
    scaled_inverse = solution.inverse_factor[problem.intercept :] * problem.scale[columns, None]
    condition = np.linalg.norm(scaled_inverse, axis=1).max(initial=0)
    response_length = np.linalg.norm(problem.y) or 1
    sensitivity = condition * (1 + condition * np.sqrt(solution.sse) / response_length)
    return bool(sensitivity > MAX_SENSITIVITY)


def refine(solution: Solution, blocks: RowBlocks) -> Floats:
    """The estimates after iterative refinement against the raw rows."""
    estimates = solution.estimates
    inverse_factor = solution.inverse_factor
    for _ in range(MAX_ROUNDS):
        parts = [part for x, y, weights in blocks() for part in _gradient(x, y, weights, estimates)]
        step = inverse_factor @ (inverse_factor.T @ np.add(*_sum(np.array(parts), axis=0)))
        estimates = estimates + step
        if (np.abs(step) <= 1e-14 * np.abs(estimates)).all():
            break
    return estimates


def _gradient(x: Floats, y: Floats, weights: Floats | None, estimates: Floats) -> tuple[Floats, Floats]:
    """X'W(y - Xb), doubled."""
    products, errors = _product(x, -estimates)
    high, low = _sum(np.column_stack([y, products]), axis=1)
    low += errors.sum(axis=1)
    residual = high + low
    absorbed = residual - high
    rest = (high - (residual - absorbed)) + (low - absorbed)
    if weights is not None:
        residual, error = _product(residual, weights)
        rest = rest * weights + error
    products, errors = _product(x, residual[:, None])
    high, low = _sum(products, axis=0)
    return high, low + errors.sum(axis=0) + rest @ x


def _split(value: Floats) -> tuple[Floats, Floats]:
    """Two halves of 26 bits that add up to the value, so that their products are exact."""
    magnified = value * (2.0**27 + 1)
    high = magnified - (magnified - value)
    return high, value - high


def _product(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """The rounded product, and its rounding error."""
    (a, b) = _split(first)
    (c, d) = _split(second)
    product = first * second
    return product, ((a * c - product) + a * d + b * c) + b * d


def _sum(values: Floats, axis: int) -> tuple[Floats, Floats]:
    """The sum, doubled. Rounded to a grid this coarse, the values add up exactly; what the rounding removed is tiny."""
    grid = np.ldexp(1.0, np.frexp(np.abs(values).max(axis=axis, keepdims=True) * (values.shape[axis] + 2))[1])
    coarse = (values + grid) - grid
    return coarse.sum(axis=axis), (values - coarse).sum(axis=axis)
