"""Fit listed models by QR, so that what is reported does not depend on how the search came upon them."""

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.kernel import entry, inlined
from regsel_desktop.engine.compiled.simd import LANES, aligned_zeros, load, padded, repeat, store, total
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE, Problem
from regsel_desktop.engine.search.incumbents import Models


def refit(problem: Problem, terms: Flags) -> Models:
    """The SSE and rank of each model, given as a row of flags for its terms."""
    columns = aligned_zeros(2, len(problem.term_of) + 1, padded(len(problem.y)))
    columns[0, :-1, : len(problem.y)] = problem.x.T
    columns[0, -1, : len(problem.y)] = problem.y
    chosen = np.ascontiguousarray(terms[:, problem.term_of])
    models = Models(terms, np.empty(len(terms)), np.empty(len(terms), dtype=np.int64))
    fit_each(columns[0], chosen, columns[1], models.sse, models.rank)
    return models._replace(rank=models.rank + problem.intercept)


def refit_seconds(problem: Problem, terms: Flags) -> Floats:
    """For each model, the time until it is done."""
    columns = terms @ np.diff(problem.starts).astype(np.float64)
    return np.asarray(5e-9 * problem.x.size + np.cumsum(1e-10 * (len(problem.y) + 50) * (columns + 1) ** 2))


@entry
def fit_each(columns: Floats, chosen: Flags, basis: Floats, sse: Floats, ranks: Ints) -> None:
    """Fill in `sse` and `ranks` for each row of `chosen`.

    By modified Gram-Schmidt, which with the response as a last column is as stable as Householder's method.
    """
    for model in range(len(chosen)):
        rank = 0
        for column in range(len(columns)):
            if column < len(columns) - 1 and not chosen[model, column]:
                continue
            sse[model], ranks[model] = _residual(columns[column], basis, rank), rank
            if sse[model] > RANK_TOLERANCE**2:
                scale = repeat(1 / np.sqrt(sse[model]))
                for row in range(0, basis.shape[1], LANES):
                    store(basis[rank], row, load(basis[rank], row) * scale)
                rank += 1


@inlined
def _residual(column: Floats, basis: Floats, rank: int) -> float:
    """Put what is left of the column after the basis, and give its squared length."""
    rest = basis[rank]
    for row in range(0, len(rest), LANES):
        store(rest, row, load(column, row))
    for earlier in range(rank):
        share = repeat(dot(basis[earlier], rest))
        for row in range(0, len(rest), LANES):
            store(rest, row, load(rest, row) - share * load(basis[earlier], row))
    return dot(rest, rest)


@inlined
def dot(first: Floats, second: Floats) -> float:
    """The inner product of two padded rows."""
    sums = repeat(0.0)
    for row in range(0, len(first), LANES):
        sums += load(first, row) * load(second, row)
    return float(total(sums))
