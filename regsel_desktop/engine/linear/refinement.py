"""Win back the digits that an ill-conditioned fit loses, with residuals in doubled precision.

A doubled number is a pair of floats whose exact sum is its value (Dekker's and Knuth's error-free operations).
"""

from collections.abc import Callable, Iterable

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.engine.linear.least_squares import Solution

# Gives the estimable columns with the intercept, the response and the weights, a block of rows at a time.
Blocks = Callable[[], Iterable[tuple[Floats, Floats, Floats | None]]]

ALWAYS_BELOW_CELLS = 20_000
SENSITIVITY_LIMIT = 1e6  # leaves ten digits unrefined
ROUNDS = 3


def needs_refining(solution: Solution) -> bool:
    problem, columns = solution.problem, solution.estimable
    if problem.n * solution.rank <= ALWAYS_BELOW_CELLS:
        return solution.rank > 0
    condition = np.linalg.norm(solution.inverse_factor[problem.intercept :] * problem.scale[columns, None], axis=1).max(
        initial=0
    )
    return bool(
        condition * (1 + condition * np.sqrt(solution.sse) / (np.linalg.norm(problem.y) or 1)) > SENSITIVITY_LIMIT
    )


def refine(solution: Solution, blocks: Blocks) -> Floats:
    estimates, root = solution.estimates, solution.inverse_factor
    for _ in range(ROUNDS):
        parts = [part for x, y, weights in blocks() for part in _gradient(x, y, weights, estimates)]
        step = root @ (root.T @ np.add(*_sum(np.array(parts), axis=0)))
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
    spread = value * (2.0**27 + 1)
    high = spread - (spread - value)
    return high, value - high


def _product(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    (a, b), (c, d), product = _split(first), _split(second), first * second
    return product, ((a * c - product) + a * d + b * c) + b * d


def _sum(values: Floats, axis: int) -> tuple[Floats, Floats]:
    """Rounded to a grid this coarse, the values add up exactly; what the rounding removed is tiny."""
    grid = np.ldexp(1.0, np.frexp(np.abs(values).max(axis=axis, keepdims=True) * (values.shape[axis] + 2))[1])
    coarse = (values + grid) - grid
    return coarse.sum(axis=axis), (values - coarse).sum(axis=axis)
