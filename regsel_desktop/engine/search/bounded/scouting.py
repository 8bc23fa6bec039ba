"""Find good models before a proof starts, by a tabu search. The cutoffs that they set make the proof much shorter.

The search is on cross-products with a little ridge, and takes every column to add rank. It only names models, which
are then refitted, so none of that can make a proof wrong.
"""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.kernel import entry, inlined
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.search.conditioning import squared_rows
from regsel_desktop.engine.search.found_buffer import Cutoffs
from regsel_desktop.engine.search.incumbents import Models, Objective
from regsel_desktop.engine.search.refit import refit, refit_seconds
from regsel_desktop.engine.search.states import IN, PackedRules, can_flip
from regsel_desktop.engine.search.swept import Swept, flip, make_flips, new_swept, try_flips

RIDGE = 1e-8
MAX_WEAR = 1e7
STEPS_PER_TERM = 8
STEPS_PER_SIZE = 24
MAX_CELLS = 400_000_000  # updated by all the steps together
MAX_TOP = 500
MAX_REFIT_SECONDS = 0.2
# A term that was flipped is left alone for so many steps. The number varies, which breaks cycles.
MIN_TENURE = 2
TENURES = 7


class Walk(NamedTuple):
    """A model, and how it is judged: by (SSE + offset[rank]) * factor[rank], with the intercept left out of ranks."""

    swept: Swept
    flipped: Ints  # one cell
    free_from: Ints  # for each term, the step from which it may be flipped
    codes: Ints  # for each term a random number, whose exclusive or tells models apart
    offset: Floats
    factor: Floats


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
    take_steps(_new_walk(problem, rules, objective), rules, lists, objective.by_terms, steps)
    models = lists.models[np.isfinite(lists.keys)]
    fits = refit(problem, models[refit_seconds(problem, models) < MAX_REFIT_SECONDS])
    if objective.by_terms:
        is_wanted = fits.sse < cutoffs.sse[fits.terms.sum(axis=1)]
    else:
        is_wanted = (fits.sse < cutoffs.sse[fits.rank]) & (fits.sse > cutoffs.perfect_sse)
    return fits.pick(is_wanted) if is_wanted.any() else None


def _new_walk(problem: Problem, rules: PackedRules, objective: Objective) -> Walk:
    """At the model of the forced terms."""
    columns = len(problem.term_of)
    matrix = np.column_stack([problem.x / np.sqrt(squared_rows(problem.x.T)).clip(min=1e-8), problem.y])
    cross = matrix.T @ matrix
    cross[np.diag_indices(columns)] += RIDGE
    swept = new_swept(problem, cross, np.zeros(columns, dtype=np.bool_), MAX_WEAR)
    for term in np.flatnonzero(rules.start == IN).tolist():
        flip(swept, term)
    return Walk(
        swept=swept,
        flipped=np.zeros(1, dtype=np.int64),
        free_from=np.zeros(problem.term_count, dtype=np.int64),
        codes=np.random.default_rng(0).integers(1 << 62, size=problem.term_count),
        offset=objective.offset[int(problem.intercept) :],
        factor=np.exp(np.minimum(objective.shift[int(problem.intercept) :], 200)),
    )


@entry
def take_steps(walk: Walk, rules: PackedRules, lists: Lists, by_terms: bool, steps: int) -> None:
    """At each step, list the models that are one term away, and go to the best that is allowed, even if it is worse.

    If `by_terms`, the steps add and drop in turn around a size, which rises from nothing to the cap.
    """
    inside = walk.swept.inside
    size = code = 0
    for term in range(len(inside)):
        size += inside[term]
    for step in range(steps):
        chosen, lowest = -1, np.inf
        for term in range(len(inside)):
            if not can_flip(rules, inside, size, term):
                continue
            walk.flipped[0] = term
            sse, rank = try_flips(walk.swept, walk.flipped)
            key = (sse + walk.offset[rank]) * walk.factor[rank]
            new_size = size - 1 if inside[term] else size + 1
            _offer(lists, new_size if by_terms else 0, key, code ^ walk.codes[term], inside, term)
            is_wanted = not by_terms or inside[term] == (size * steps > step * rules.cap)
            if key < lowest and step >= walk.free_from[term] and is_wanted:
                chosen, lowest = term, key
        if chosen >= 0:
            size += -1 if inside[chosen] else 1
            code ^= walk.codes[chosen]
            walk.free_from[chosen] = step + 1 + MIN_TENURE + walk.codes[step % len(inside)] % TENURES
            walk.flipped[0] = chosen
            try_flips(walk.swept, walk.flipped)
            make_flips(walk.swept, walk.flipped)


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
