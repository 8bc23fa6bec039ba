"""Fit models of a number with a random intercept inside a kernel. `mixed.profile` does the same for a single fit.

The rows are those of a `GroupedReduction`. For a variance ratio, a model is least squares on them, each with a weight
of 1 / (1 + ratio size). The loss is n log(SSE) plus the log determinant.
"""

import math
from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.engine.compiled.elementary import log1p
from regsel_desktop.engine.compiled.kernel import any_int, internal, kernel, pasted
from regsel_desktop.engine.compiled.simd import LANES, across, load, repeat, store, total
from regsel_desktop.engine.generalized_search.fits import Fits, variances_from
from regsel_desktop.engine.generalized_search.newton import Basis, basis_of, from_basis, list_columns
from regsel_desktop.engine.generalized_search.passes import TILE, Scratch, combine, cross_products
from regsel_desktop.engine.generalized_search.rows import Rows
from regsel_desktop.engine.generalized_search.triangles import factorise, solve
from regsel_desktop.engine.search.refit import dot

# A ratio's place is log(1 + ratio × the largest size), in which the likelihood has no features finer than about 1.
GRID_STEP = 0.75
MAX_PLACE = 30.0
SETTLED_PLACE = 1e-8
MAX_STEPS = 60
MIN_ENDLESS_FALL = 1e-3  # at MAX_PLACE. With more, the model and its groups leave no noise.


class SizedScratch(NamedTuple):
    """The groups' sizes, and one thread's values for each row."""

    sizes: Floats  # of each row's groups, as a share of the largest; 0 for a row from within the groups
    counts: Floats  # of the groups that each row adds to the log determinant
    perfect_sse: float
    rows: Scratch
    work: Floats  # that of `rows`


class _Point(NamedTuple):
    place: float
    loss: float
    log_determinant: float
    sse: float
    rise: float  # has the sign of the loss's slope, and is nearly straight in the place


@kernel(_nrt=True, no_cfunc_wrapper=True)
def fit_some(rows: Rows, fits: Fits, first: int, stop: int, scratch: SizedScratch) -> None:
    for model in range(first, stop):
        _fit_one(rows, fits, model, scratch)


@pasted
def _fit_one(rows: Rows, fits: Fits, model: int, scratch: SizedScratch) -> None:
    """It needs no start. A model whose likelihood has no maximum gets an infinite loss."""
    columns = np.empty(len(rows.x), np.int64)
    columns[0] = 0
    basis = basis_of(rows, columns[: list_columns(rows, fits.terms[model], columns, int(rows.intercept))])
    rank = len(basis.columns)
    factor = np.empty((rank + TILE, rank + TILE))
    vectors = np.empty((2, rank))

    last = _at(rows, basis, MAX_PLACE, scratch, factor, vectors)
    floor = last.loss - last.log_determinant
    point = low = best = _at(rows, basis, 0.0, scratch, factor, vectors)
    has_maximum = low.sse > scratch.perfect_sse and last.rise > -MIN_ENDLESS_FALL
    # There can be several maxima. SSE has a floor and the log determinant rises, which ends the search for them.
    while has_maximum and low.place < MAX_PLACE and floor + low.log_determinant < best.loss:
        point = high = _at(rows, basis, low.place + GRID_STEP, scratch, factor, vectors)
        if low.rise < 0 <= high.rise:
            point = _turning_point(rows, basis, low, high, scratch, factor, vectors)
        if point.loss < best.loss:
            best = point
        low = high
    if point.place != best.place:
        _at(rows, basis, best.place, scratch, factor, vectors)

    fits.loss[model] = best.loss if has_maximum else np.inf
    fits.rank[model] = rank
    fits.is_finite[model] = True
    from_basis(basis, vectors[0], fits.coefficients[model])
    fits.coefficients[model, 0] += rows.constant
    if fits.variances.shape[1]:
        variances_from(rows, basis, factor, fits, model)
        for column in range(len(rows.x)):
            fits.variances[model, column] *= best.sse / rows.n


@pasted
def _turning_point(
    rows: Rows, basis: Basis, low: _Point, high: _Point, scratch: SizedScratch, factor: Floats, vectors: Floats
) -> _Point:
    """The secant method, kept between a falling and a rising point. Gives the one last evaluated."""
    before = low
    point = high
    for _ in range(MAX_STEPS):
        place = point.place - point.rise * (point.place - before.place) / (point.rise - before.rise)
        if abs(place - point.place) < SETTLED_PLACE or high.place - low.place < SETTLED_PLACE:
            break
        if not low.place < place < high.place:
            place = (low.place + high.place) / 2
        before = point
        point = _at(rows, basis, place, scratch, factor, vectors)
        if point.rise < 0:
            low = point
        else:
            high = point
    return point


@internal
def _at(rows: Rows, basis: Basis, place: float, scratch: SizedScratch, factor: Floats, vectors: Floats) -> _Point:
    """Leaves the factor of the cross-products, and the estimates as the first of the vectors."""
    weights = scratch.rows.curvature
    length = len(rows.y)
    ratio = repeat(math.expm1(place))
    logs = slopes = repeat(0.0)
    for at in across(0, length, LANES):
        size = load(scratch.sizes, at)
        weight = repeat(1.0) / (repeat(1.0) + ratio * size)
        store(weights, at, weight)
        store(scratch.rows.score, at, weight * load(rows.y, at))
        logs += load(scratch.counts, at) * log1p(ratio * size)
        slopes += load(scratch.counts, at) * size * weight

    rank = len(basis.columns)
    cross_products(basis.x, basis.columns, scratch.rows, factor)
    factorise(factor, rank, vectors[1])
    for column in range(rank):
        vectors[1, column] = dot(basis.x[basis.columns[column]], scratch.rows.score)
    solve(factor, vectors[1], vectors[0])
    combine(basis.x, basis.columns, vectors[0], any_int(0), length, scratch.rows.eta)

    # From the residuals themselves, so that an error in the estimates counts only by its square.
    squares = falls = repeat(0.0)
    for at in across(0, length, LANES):
        residual = load(rows.y, at) - load(scratch.rows.eta, at)
        weighted = load(weights, at) * residual
        squares += weighted * residual
        falls += weighted * weighted * load(scratch.sizes, at)
    scratch.work[0] += 3 * rank + 60
    sse = total(squares)
    rise = math.log(total(slopes) / (rows.n * total(falls) / sse + 1e-200))
    return _Point(place, rows.n * math.log(sse) + total(logs), total(logs), sse, rise)
