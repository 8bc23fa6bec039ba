"""The passes over the rows, in which a search spends its time. A model's columns are `x[columns]`."""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.compiled.elementary import MAX_POWER, exp, log1p, smaller
from regsel_desktop.engine.compiled.kernel import inlined, internal
from regsel_desktop.engine.compiled.simd import (
    LANES,
    Vector,
    across,
    aligned_zeros,
    larger,
    load,
    repeat,
    store,
    total,
    where_less,
)
from regsel_desktop.engine.generalized_search.rows import STRIDE, Rows

BLOCK = 16 * STRIDE  # rows that stay in the processor's cache from one loop to the next
TILE = 3  # columns. Six sums, three by two, fill the registers of a processor without AVX-512.
MIN_CURVATURE_PER_SCORE = 1e-9  # so that a row that is far off cannot ask for an endless step

Three = tuple[Vector, Vector, Vector]
Four = tuple[Vector, Vector, Vector, Vector]


class Scratch(NamedTuple):
    """One thread's values for each row, at the coefficients last evaluated."""

    eta: Floats
    score: Floats  # weighted, like the curvature
    curvature: Floats
    leverage: Floats
    covered: Floats
    weighted: Floats  # room for two columns of a block
    work: Floats  # one number: the multiplications so far, for each row


def new_scratch(rows: Rows) -> Scratch:
    eta, score, curvature, leverage, covered = aligned_zeros(5, len(rows.y))
    return Scratch(eta, score, curvature, leverage, covered, aligned_zeros(2, BLOCK), np.zeros(1))


@inlined
def _zeros() -> Four:
    zero = repeat(0.0)
    return zero, zero, zero, zero


@inlined
def _stride(row: Floats, at: int) -> Four:
    return load(row, at), load(row, at + LANES), load(row, at + 2 * LANES), load(row, at + 3 * LANES)


@inlined
def _store_stride(row: Floats, at: int, values: Four) -> None:
    for place in range(4):
        store(row, at + place * LANES, values[place])


@inlined
def _plus(sums: Four, factor: Vector, values: Four) -> Four:
    return (
        sums[0] + factor * values[0],
        sums[1] + factor * values[1],
        sums[2] + factor * values[2],
        sums[3] + factor * values[3],
    )


@inlined
def _three_zeros() -> Three:
    zero = repeat(0.0)
    return zero, zero, zero


@inlined
def _three_plus(sums: Three, factor: Vector, values: Three) -> Three:
    return sums[0] + factor * values[0], sums[1] + factor * values[1], sums[2] + factor * values[2]


@inlined
def _plus_products(sums: Four, left: Four, right: Four) -> Four:
    return (
        sums[0] + left[0] * right[0],
        sums[1] + left[1] * right[1],
        sums[2] + left[2] * right[2],
        sums[3] + left[3] * right[3],
    )


@internal
def combine(x: Floats, columns: Ints, factors: Floats, first: int, stop: int, out: Floats) -> None:
    """The sum of the columns times their factors, on some of the rows."""
    for at in across(first, stop, STRIDE):
        sums = _zeros()
        for place in range(len(columns)):
            sums = _plus(sums, repeat(factors[place]), _stride(x[columns[place]], at))
        _store_stride(out, at, sums)


@internal
def evaluate(
    rows: Rows, x: Floats, columns: Ints, estimates: Floats, theta: float, scratch: Scratch, gradient: Floats
) -> float:
    """The loss, less what depends on theta alone. Fills in the log-likelihood's gradient, and the scratch."""
    loss = 0.0
    for place in range(len(columns)):
        gradient[place] = 0.0
    for first in range(0, len(rows.y), BLOCK):
        stop = min(first + BLOCK, len(rows.y))
        combine(x, columns, estimates, first, stop, scratch.eta)
        loss += _respond(rows, theta, first, stop, scratch)
        for place in range(len(columns)):
            sums = _zeros()
            for at in across(first, stop, STRIDE):
                sums = _plus_products(sums, _stride(x[columns[place]], at), _stride(scratch.score, at))
            gradient[place] += total(sums[0] + sums[1] + sums[2] + sums[3])
    scratch.work[0] += 3 * len(columns) + 60
    return loss


@inlined
def _respond(rows: Rows, theta: float, first: int, stop: int, scratch: Scratch) -> float:
    """Add the offset to eta on some of the rows, and fill in their scores and curvatures. Gives their loss."""
    zero = repeat(0.0)
    one = repeat(1.0)
    losses = zero
    for at in across(first, stop, LANES):
        eta = load(scratch.eta, at) + load(rows.offset, at)
        y = load(rows.y, at)
        if rows.is_binomial:
            odds = exp(zero - larger(eta, zero - eta))
            likelier = one / (one + odds)
            rarer = odds * likelier
            loss = larger(eta, zero) - y * eta + log1p(odds)
            score = where_less(eta, zero, y - rarer, y - one + rarer)
            curvature = rarer * likelier
        elif rows.is_gaussian:
            curvature = repeat(min(theta, rows.max_theta))
            score = curvature * (y - eta)
            loss = score * (y - eta) * repeat(0.5)
        elif theta == np.inf:
            curvature = exp(eta)
            loss = curvature - y * eta
            score = y - curvature
        else:
            mean = exp(eta)
            spread = mean * repeat(1 / theta)
            damping = one / (one + spread)
            # Past the limit of exp the first term stops rising, and the second must not go on falling.
            loss = (y + repeat(theta)) * log1p(spread) - y * smaller(eta, repeat(MAX_POWER))
            score = (y - mean) * damping
            curvature = mean * damping * damping * (one + y * repeat(1 / theta))
        weight = load(rows.weights, at)
        floor = larger(score, zero - score) * repeat(MIN_CURVATURE_PER_SCORE)
        losses += weight * (loss - load(rows.least, at))
        store(scratch.eta, at, eta)
        store(scratch.score, at, weight * score)
        store(scratch.curvature, at, weight * larger(curvature, floor))
    return float(2 * total(losses))


@internal
def cross_products(x: Floats, columns: Ints, scratch: Scratch, products: Floats) -> None:
    """Fill in the lower triangle, with the curvatures as weights. `products` has TILE rows and columns to spare."""
    count = len(columns)
    last = count - 1
    one = scratch.weighted[0]
    other = scratch.weighted[1]
    for row in range(count + TILE):
        for column in range(count + TILE):
            products[row, column] = 0.0
    for first in range(0, x.shape[1], BLOCK):
        stop = min(first + BLOCK, x.shape[1])
        for column in range(0, count, 2):
            for at in across(first, stop, LANES):
                weight = load(scratch.curvature, at)
                store(one, at - first, weight * load(x[columns[column]], at))
                store(other, at - first, weight * load(x[columns[min(column + 1, last)]], at))
            for row in range(column, count, TILE):
                # The last column stands in for those beyond it.
                tile = (x[columns[row]], x[columns[min(row + 1, last)]], x[columns[min(row + 2, last)]])
                ones = others = _three_zeros()
                for at in across(first, stop, LANES):
                    values = (load(tile[0], at), load(tile[1], at), load(tile[2], at))
                    ones = _three_plus(ones, load(one, at - first), values)
                    others = _three_plus(others, load(other, at - first), values)
                for place in range(TILE):
                    products[row + place, column] += total(ones[place])
                    products[row + place, column + 1] += total(others[place])
    scratch.work[0] += (count + TILE) ** 2 * (0.6 + count / x.shape[1])


@internal
def leverages(x: Floats, columns: Ints, inverse: Floats, fixed: int, scratch: Scratch) -> None:
    """Each row's squared length in the directions that the columns after the first `fixed` add.

    `inverse` is that of the cross-products' Cholesky factor, with TILE rows of zeros to spare.
    """
    count = len(columns)
    for at in across(0, x.shape[1], 2 * LANES):
        early = late = repeat(0.0)
        for row in range(fixed, count, TILE):
            earlies = lates = _three_zeros()
            for place in range(min(row + TILE, count)):
                shares = (repeat(inverse[row, place]), repeat(inverse[row + 1, place]), repeat(inverse[row + 2, place]))
                earlies = _three_plus(earlies, load(x[columns[place]], at), shares)
                lates = _three_plus(lates, load(x[columns[place]], at + LANES), shares)
            early += earlies[0] * earlies[0] + earlies[1] * earlies[1] + earlies[2] * earlies[2]
            late += lates[0] * lates[0] + lates[1] * lates[1] + lates[2] * lates[2]
        store(scratch.leverage, at, early)
        store(scratch.leverage, at + LANES, late)
    scratch.work[0] += (count + TILE) * (count - fixed) * 0.6
