"""Find good models before a proof starts, by a tabu search. The cutoffs that they set make the proof much shorter.

The search is on cross-products with a little ridge, and takes every column to add rank. It only names models, which
are then refitted, so none of that can make a proof wrong.
"""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.kernel import entry, inlined
from regsel_desktop.engine.compiled.simd import LANES, aligned_zeros, load, padded, repeat, store
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.search.conditioning import squared_rows
from regsel_desktop.engine.search.found_buffer import Cutoffs
from regsel_desktop.engine.search.incumbents import Models, Objective
from regsel_desktop.engine.search.refit import refit, refit_seconds
from regsel_desktop.engine.search.states import IN, PackedRules, can_flip

RIDGE = 1e-8
STEPS_PER_TERM = 8
STEPS_PER_SIZE = 24
MAX_CELLS = 200_000_000  # updated by all the steps together
MAX_TOP = 500
MAX_REFIT_SECONDS = 0.2
# A term that was flipped is left alone for so many steps. The number varies, which breaks cycles.
MIN_TENURE = 2
TENURES = 7


class Walk(NamedTuple):
    """A model, and how it is judged: by (SSE + offset[columns]) * factor[columns]."""

    swept: Floats  # the cross-products of the columns and then the response, swept on the columns that are in
    starts: Ints
    inside: Flags
    free_from: Ints  # for each term, the step from which it may be flipped
    codes: Ints  # for each term a random number, whose exclusive or tells models apart
    offset: Floats
    factor: Floats
    block: Floats  # scratch


class Lists(NamedTuple):
    """The best models met, in one list or in one for each number of terms. Each list is in no order."""

    keys: Floats
    codes: Ints
    models: Flags
    worst: Ints  # the place of each list's highest key


def scout(problem: Problem, rules: PackedRules, objective: Objective, cutoffs: Cutoffs) -> Models | None:
    """Good models that beat their cutoffs, refitted, or None."""
    if objective.top > MAX_TOP:
        return None
    terms, columns = problem.term_count, len(problem.term_of)
    shape = (rules.cap + 1 if objective.by_terms else 1, objective.top)
    lists = Lists(
        keys=np.full(shape, np.inf),
        codes=np.zeros(shape, dtype=np.int64),
        models=np.zeros((*shape, terms), dtype=np.bool_),
        worst=np.zeros(shape[0], dtype=np.int64),
    )
    steps = STEPS_PER_SIZE * rules.cap if objective.by_terms else STEPS_PER_TERM * terms
    steps = min(steps, MAX_CELLS * terms // columns**3)
    take_steps(_new_walk(problem, objective), rules, lists, objective.by_terms, steps)
    models = lists.models[np.isfinite(lists.keys)]
    fits = refit(problem, models[refit_seconds(problem, models) < MAX_REFIT_SECONDS])
    if objective.by_terms:
        is_wanted = fits.sse < cutoffs.sse[fits.terms.sum(axis=1)]
    else:
        is_wanted = (fits.sse < cutoffs.sse[fits.rank]) & (fits.sse > cutoffs.perfect_sse)
    return fits.pick(is_wanted) if is_wanted.any() else None


def _new_walk(problem: Problem, objective: Objective) -> Walk:
    """At the model with no terms."""
    columns = len(problem.term_of)
    matrix = np.column_stack([problem.x / np.sqrt(squared_rows(problem.x.T)).clip(min=1e-8), problem.y])
    swept = aligned_zeros(columns + 1, padded(columns + 1))
    swept[:, : columns + 1] = matrix.T @ matrix
    swept[np.diag_indices(columns)] += RIDGE
    widest = int(np.diff(problem.starts).max())
    return Walk(
        swept=swept,
        starts=problem.starts,
        inside=np.zeros(problem.term_count, dtype=np.bool_),
        free_from=np.zeros(problem.term_count, dtype=np.int64),
        codes=np.random.default_rng(0).integers(1 << 62, size=problem.term_count),
        offset=objective.offset[int(problem.intercept) :],
        factor=np.exp(np.minimum(objective.shift[int(problem.intercept) :], 200)),
        block=np.zeros((widest + 1, widest)),
    )


@entry
def take_steps(walk: Walk, rules: PackedRules, lists: Lists, by_terms: bool, steps: int) -> None:
    """At each step, list the models that are one term away, and go to the best that is allowed, even if it is worse.

    If `by_terms`, the steps add and drop in turn around a size, which rises from nothing to the cap.
    """
    terms = len(walk.inside)
    size = columns = code = 0
    for step in range(-terms, steps):
        chosen, lowest = -1, np.inf
        if step < 0 and rules.start[terms + step] == IN:  # the steps before the first put the forced terms in
            chosen = terms + step
        for term in range(terms if step >= 0 else 0):
            if not can_flip(rules, walk.inside, size, term):
                continue
            sign = -1 if walk.inside[term] else 1
            new_columns = columns + sign * (walk.starts[term + 1] - walk.starts[term])
            key = (_sse_if_flipped(walk, term) + walk.offset[new_columns]) * walk.factor[new_columns]
            _offer(lists, size + sign if by_terms else 0, key, code ^ walk.codes[term], walk.inside, term)
            is_wanted = not by_terms or (sign > 0) == (size * steps <= step * rules.cap)
            if key < lowest and step >= walk.free_from[term] and is_wanted:
                chosen, lowest = term, key
        if chosen >= 0:
            sign = -1 if walk.inside[chosen] else 1
            for column in range(walk.starts[chosen], walk.starts[chosen + 1]):
                _sweep(walk.swept, column)
                columns += sign
            size += sign
            code ^= walk.codes[chosen]
            walk.inside[chosen] = sign > 0
            walk.free_from[chosen] = step + 1 + MIN_TENURE + walk.codes[step % terms] % TENURES


@inlined
def _sse_if_flipped(walk: Walk, term: int) -> float:
    """Eliminates the term from a copy of its own rows and the response's."""
    swept, block, first = walk.swept, walk.block, walk.starts[term]
    width, response = walk.starts[term + 1] - first, len(swept) - 1
    sse = swept[response, response]
    for row in range(width):
        for column in range(row, width):
            block[row, column] = swept[first + row, first + column]
        block[width, row] = swept[response, first + row]
    for pivot in range(width):
        scale = 1 / block[pivot, pivot]
        sse -= scale * block[width, pivot] ** 2
        for row in range(pivot + 1, width):
            multiple = scale * block[pivot, row]
            block[width, row] -= multiple * block[width, pivot]
            for column in range(row, width):
                block[row, column] -= multiple * block[pivot, column]
    return float(sse)


@inlined
def _sweep(swept: Floats, column: int) -> None:
    """Put a column in if it is out, and out if it is in, where its pivot is negative."""
    pivot_row, scale = swept[column], 1 / swept[column, column]
    for row in range(len(swept)):
        if row != column:
            multiple = repeat(scale * pivot_row[row])
            for start in range(0, len(pivot_row), LANES):
                store(swept[row], start, load(swept[row], start) - multiple * load(pivot_row, start))
    for row in range(len(swept)):
        swept[row, column] = pivot_row[row] = abs(scale) * pivot_row[row]
    swept[column, column] = -scale


@inlined
def _offer(lists: Lists, which: int, key: float, code: int, inside: Flags, flipped: int) -> None:
    """Put the model with this term flipped into a list, if it is new and better than the worst there."""
    keys, place = lists.keys[which], lists.worst[which]
    if not key < keys[place]:
        return
    for other in range(len(keys)):
        if lists.codes[which, other] == code and keys[other] < np.inf:
            return
    keys[place], lists.codes[which, place] = key, code
    for term in range(len(inside)):
        lists.models[which, place, term] = inside[term] != (term == flipped)
    for other in range(len(keys)):
        if keys[other] > keys[lists.worst[which]]:
            lists.worst[which] = other
