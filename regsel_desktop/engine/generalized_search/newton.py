"""Fit one model by Newton's method. Under separation the loss goes to its infimum, and estimates are merely large."""

import math
from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.kernel import allocating, any_int, internal
from regsel_desktop.engine.compiled.simd import LANES, across, count_less, load, repeat
from regsel_desktop.engine.generalized_search.passes import TILE, Scratch, combine, cross_products, evaluate
from regsel_desktop.engine.generalized_search.rows import MIN_PLAIN_PIVOT, Rows
from regsel_desktop.engine.generalized_search.theta import best_theta, gamma_terms
from regsel_desktop.engine.generalized_search.triangles import factorise, invert, multiply, solve
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE

MAX_EVALUATIONS = 1000
SETTLED_GAIN = 1e-10  # in the loss, for rows of weight 1
FAST_FALL = 2e-3  # while each step gains less than this share of the last, the old cross-products will do
MIN_SOUND_PIVOT = 1e-7  # squared, as a share of the diagonal
MAX_STARTING_SLOPE = 8.0  # standardised. A steeper one comes of separation, and is a bad place to start.


class Basis(NamedTuple):
    """The columns that a model is fitted in: its own, or orthogonal ones with the same nested spans."""

    estimable: Ints  # columns of the rows' own x
    x: Floats
    columns: Ints  # of this x
    is_own: bool
    factor: Floats  # unless it is its own: the model's columns are this factor, as `factorise` gives one, times these


class Optimum(NamedTuple):
    loss: float
    theta: float
    is_finite: bool  # the estimates have settled as well as the loss


@internal
def list_columns(rows: Rows, inside: Flags, columns: Ints, count: int) -> int:
    """Put some terms' columns after the first `count`. Gives the new count."""
    for term in range(len(inside)):
        if inside[term]:
            for column in range(rows.starts[term], rows.starts[term + 1]):
                columns[count] = column
                count += 1
    return count


@allocating
def basis_of(rows: Rows, columns: Ints) -> Basis:
    """For those of the columns that do not depend on earlier ones, by modified Gram-Schmidt."""
    if rows.is_plain:
        return Basis(columns, rows.x, columns, rows.is_plain, rows.reduced)
    height = rows.reduced.shape[1]
    room = min(len(columns), height) + 1
    directions = np.empty((room, height))
    factor = np.empty((room, room))
    estimable = np.empty(room, np.int64)
    rank = any_int(0)
    is_own = True
    for column in columns:
        length = _orthogonalise(rows.reduced[column], directions, rank, factor[rank])
        if length > RANK_TOLERANCE and rank < room - 1:
            is_own = is_own and length >= MIN_PLAIN_PIVOT
            estimable[rank] = column
            rank += 1
    estimable = estimable[:rank]
    if is_own:
        return Basis(estimable, rows.x, estimable, is_own, factor)
    inverse = np.empty((room, room))
    invert(factor, rank, inverse)
    x = np.empty((rank, len(rows.y)))
    places = np.empty(rank, np.int64)
    for place in range(rank):
        places[place] = place
        combine(rows.x, estimable[: place + 1], inverse[place], any_int(0), len(rows.y), x[place])
    return Basis(estimable, x, places, is_own, factor)


@internal
def _orthogonalise(column: Floats, directions: Floats, rank: int, shares: Floats) -> float:
    """Make the next direction, and the factor's next row, from a column. Gives the length that was left of it."""
    rest = directions[rank]
    for at in range(len(rest)):
        rest[at] = column[at]
    for earlier in range(rank + 1):
        share = 0.0
        for at in range(len(rest)):
            share += rest[at] * directions[earlier, at]
        shares[earlier] = share
        if earlier < rank:
            for at in range(len(rest)):
                rest[at] -= share * directions[earlier, at]
    length = math.sqrt(shares[rank])
    shares[rank] = 1 / length
    for at in range(len(rest)):
        rest[at] /= length
    return length


@internal
def from_basis(basis: Basis, estimates: Floats, coefficients: Floats) -> None:
    for column in range(len(coefficients)):
        coefficients[column] = 0.0
    for place in range(len(estimates) - 1, -1, -1):
        value = estimates[place]
        if not basis.is_own:
            for later in range(place + 1, len(estimates)):
                value -= basis.factor[later, place] * coefficients[basis.estimable[later]]
            value *= basis.factor[place, place]
        coefficients[basis.estimable[place]] = value


@internal
def start_estimates(rows: Rows, basis: Basis, coefficients: Floats, estimates: Floats) -> None:
    """From the coefficients if they look sound, and otherwise from the model with no terms."""
    is_sound = basis.is_own
    for place in range(len(estimates)):
        estimates[place] = coefficients[basis.estimable[place]]
        usual = rows.constant if basis.estimable[place] == 0 else 0.0
        is_sound = is_sound and abs(estimates[place] - usual) < MAX_STARTING_SLOPE
    if not is_sound:
        for place in range(len(estimates)):
            estimates[place] = rows.constant if basis.estimable[place] == 0 else 0.0


@allocating
def maximize(rows: Rows, basis: Basis, coefficients: Floats, theta: float, ceiling: float, scratch: Scratch) -> Optimum:
    """Fit from these coefficients, one for each of the rows' columns, and replace them. Theta is estimated anew.

    A fit whose loss is proved to stay above the ceiling may be left unfinished.
    """
    count = len(basis.columns)
    estimates = np.empty(count)
    gradient = np.empty(count)
    step = np.empty(count)
    pivots = np.empty(count)
    factor = np.empty((count + TILE, count + TILE))
    start_estimates(rows, basis, coefficients, estimates)
    settled = SETTLED_GAIN * rows.mean_weight + 1e-3 * rows.rounding
    loss = last_gain = np.inf
    is_finite = False
    for _ in range(MAX_EVALUATIONS):
        tried = _loss(rows, basis, estimates, theta, scratch, gradient)
        if loss < np.inf and not tried <= loss + rows.rounding + 1e-13 * loss:
            for place in range(count):
                estimates[place] -= 0.75 * step[place]
                step[place] *= 0.25
            continue
        is_first = loss == np.inf
        loss = tried
        if rows.has_theta:
            theta = best_theta(rows, scratch, theta)
            loss = _loss(rows, basis, estimates, theta, scratch, gradient)
        gain = np.inf if is_first else solve(factor, gradient, step)
        if not gain < FAST_FALL * last_gain:
            cross_products(basis.x, basis.columns, scratch, factor)
            factorise(factor, count, pivots)
            gain = solve(factor, gradient, step)
            if loss - 2.01 * gain > ceiling and not rows.has_theta and _is_short(rows, basis, step, pivots, scratch):
                break
        last_gain = gain
        if gain < settled and tried - loss < settled + rows.rounding:
            is_finite = has_settled(step, pivots)
            if is_finite:
                for place in range(count):
                    estimates[place] += step[place]
            break
        for place in range(count):
            estimates[place] += step[place]
    from_basis(basis, estimates, coefficients)
    return Optimum(max(loss, 0.0), theta, is_finite)


@internal
def _loss(rows: Rows, basis: Basis, estimates: Floats, theta: float, scratch: Scratch, gradient: Floats) -> float:
    loss = evaluate(rows, basis.x, basis.columns, estimates, theta, scratch, gradient)
    if rows.is_gaussian:
        return loss + rows.n * math.log(max(rows.max_theta / theta, 1.0))
    return loss - 2 * gamma_terms(rows, theta)[0]


@internal
def _is_short(rows: Rows, basis: Basis, step: Floats, pivots: Floats, scratch: Scratch) -> bool:
    """Whether the step moves no eta by more than 1. By duality, the whole fit then gains at most twice its gain."""
    for pivot in pivots:
        if not pivot > MIN_SOUND_PIVOT:
            return False
    moves = scratch.covered
    combine(basis.x, basis.columns, step, any_int(0), len(moves), moves)
    short = 0
    for at in across(0, len(moves), LANES):
        short += count_less(load(moves, at) * load(moves, at), repeat(1.0))
    return short == len(moves)


@internal
def has_settled(step: Floats, pivots: Floats) -> bool:
    """Under separation a step that gains nothing is still long, or some column has lost its weight."""
    for place in range(len(step)):  # noqa: SIM110  (numba has no generator expressions)
        if abs(step[place]) > 1e-3 or pivots[place] < 1e-9:
            return False
    return True


@internal
def to_own_columns(basis: Basis, inverse: Floats, spare: Floats) -> None:
    """Turn the inverse of a Cholesky factor in the basis into that for the model's own columns."""
    if not basis.is_own:
        invert(basis.factor, len(basis.columns), spare)
        multiply(inverse, spare, len(basis.columns))
