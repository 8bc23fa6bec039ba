"""Choose and set up the bounded search for one state.

The fast tree needs open columns that are far from dependent. Where a few terms spoil that, the state is divided on
them until it holds. Where many do, as with more columns than rows, the orthogonal walk takes over.
"""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.simd import LANES, aligned_zeros, padded
from regsel_desktop.engine.linear.least_squares import echelon
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE, Problem
from regsel_desktop.engine.search.bounded.blocks import new_blocks
from regsel_desktop.engine.search.bounded.bounds import DIAGONAL, FIRST_ROW, RESPONSE, new_prices
from regsel_desktop.engine.search.bounded.tree import CROSS, INVERSE, Tree
from regsel_desktop.engine.search.conditioning import ridge_root, squared_rows
from regsel_desktop.engine.search.exhaustive.setup import WALK_MARGIN, begin_unweighed, route_along
from regsel_desktop.engine.search.exhaustive.walk import Walk
from regsel_desktop.engine.search.found_buffer import Bars
from regsel_desktop.engine.search.incumbents import Goal
from regsel_desktop.engine.search.stack import new_stack, slots_for
from regsel_desktop.engine.search.states import CLASHES, IN, NEEDS, OPEN, Codes, Links, divide

MOST_INFLATION = 1e9  # summed over the columns and the response; about the square of the condition number
ERROR_PER_INFLATION = 4e-15
FEW_TERMS = 12  # walking through these is quicker than setting up another part
FEW_DEPENDENCIES = 3
GREEDY_STEPS = 64


class Remainder(NamedTuple):
    """The open columns and then the response, given the terms that are in."""

    matrix: Floats
    term_of: Ints
    rank: int
    least_pivot: float  # of the columns that are in


class Inversion(NamedTuple):
    lengths: Floats
    root: Floats  # of the inverse for columns of length 1
    inflation: Floats
    troubled: Flags


def begin(
    problem: Problem, links: Links, goal: Goal, state: Codes, bars: Bars, caution: float
) -> tuple[Tree | Walk, float] | list[Codes]:
    """A search and the relative error of its SSE, or else the states to search instead."""
    rest = _remainder(problem, state)
    size, terms = int(np.count_nonzero(state == IN)), int(np.count_nonzero(state == OPEN))
    sse = float(rest.matrix[:, -1] @ rest.matrix[:, -1])
    if terms and size < links.cap and sse > bars.perfect_sse:
        inversion = _invert(rest, bars.perfect_sse)
        if inversion.troubled.any():
            needed = _without_redundant(links, rest, inversion.troubled)
            if needed is not rest:
                rest, inversion = needed, _invert(needed, bars.perfect_sse)
        if not inversion.troubled.any():
            return _new_tree(links, state, rest, inversion, caution), _margin(problem, rest, inversion)
        highest = bars.sse[size if goal.by_terms else rest.rank :].max()
        if _floor(rest) >= highest * (1 + WALK_MARGIN):
            return []
        term = _term_to_divide_on(rest, inversion, terms)
        if term is not None:
            halves = divide(links, state, term)
            return halves[-1:] if caution < 1 else halves
    if caution < 1:
        return []
    depth = min(terms, links.cap - size)
    order = _greedy_order(rest, min(depth, GREEDY_STEPS) * (terms > FEW_TERMS), bars.perfect_sse)
    route = route_along(order, rest.term_of, rest.matrix, rest.matrix[:, -1])
    return begin_unweighed(goal, route, state, rest.rank, depth), WALK_MARGIN


def _remainder(problem: Problem, state: Codes) -> Remainder:
    inside, free = state[problem.term_of] == IN, state[problem.term_of] == OPEN
    matrix, count = np.column_stack([problem.x[:, inside], problem.x[:, free], problem.y]), int(inside.sum())
    if not count:
        return Remainder(matrix, problem.term_of[free], int(problem.intercept), 1.0)
    rotated, kept = echelon(matrix, count)
    least = float(np.abs(rotated[np.arange(len(kept)), kept]).min(initial=1.0))
    rest = rotated[len(kept) :, count:] if len(kept) < len(rotated) else np.zeros((1, matrix.shape[1] - count))
    return Remainder(rest, problem.term_of[free], len(kept) + problem.intercept, least)


def _invert(rest: Remainder, perfect_sse: float) -> Inversion:
    lengths = np.sqrt(squared_rows(rest.matrix.T)).clip(min=1e-150)
    root = ridge_root(rest.matrix / lengths)
    inflation = squared_rows(root)
    # The second test is for a column that some model would count as aliased, or a response that it fits exactly.
    least = np.append(np.full(len(rest.term_of), (10 * RANK_TOLERANCE) ** 2), 4 * perfect_sse)
    inflated = (inflation > MOST_INFLATION / len(inflation)) & (inflation.sum() > MOST_INFLATION)
    return Inversion(lengths, root, inflation, inflated | (lengths**2 / inflation < least))


def _margin(problem: Problem, rest: Remainder, inversion: Inversion) -> float:
    """Rounding in the cross-products, and before that in the QR factorisation that took the other terms out."""
    shortest = min(rest.least_pivot, inversion.lengths[:-1].min())
    shrinkage = np.sqrt(problem.y @ problem.y * inversion.inflation[-1]) / inversion.lengths[-1]
    return float(1e-11 + ERROR_PER_INFLATION * (inversion.inflation.sum() + 1 / shortest + shrinkage))


def _without_redundant(links: Links, rest: Remainder, troubled: Flags) -> Remainder:
    """Remove the columns that add nothing to any admissible model, such as those of an interaction's empty cells."""
    keep = np.ones(len(rest.term_of), dtype=np.bool_)
    for term in np.unique(rest.term_of[troubled[:-1]]):
        own = np.flatnonzero(rest.term_of == term)
        if len(own) > 1:
            columns = np.append(np.flatnonzero(links.between[term, rest.term_of] & NEEDS), own)
            adding = np.isin(own, columns[echelon(rest.matrix[:, columns], len(columns))[1]])
            keep[own] = adding if adding.any() else True
    return (
        rest if keep.all() else rest._replace(matrix=rest.matrix[:, np.append(keep, True)], term_of=rest.term_of[keep])
    )


def _floor(rest: Remainder) -> float:
    """No more than the SSE with every open term in."""
    return float(np.sum(np.asarray(np.linalg.qr(rest.matrix, mode="r"))[len(rest.term_of) :, -1] ** 2))


def _term_to_divide_on(rest: Remainder, inversion: Inversion, terms: int) -> int | None:
    troubled = inversion.troubled[:-1]
    sound = terms - len(np.unique(rest.term_of[troubled]))
    dependencies = np.count_nonzero(inversion.root.diagonal() ** 2 > MOST_INFLATION / len(inversion.root))
    if terms <= FEW_TERMS or not troubled.any() or (sound < FEW_TERMS and dependencies > FEW_DEPENDENCIES):
        return None
    gains = np.abs(rest.matrix[:, -1] @ rest.matrix[:, :-1]) / inversion.lengths[:-1]
    return int(rest.term_of[np.where(troubled, gains, -1).argmax()])


def _greedy_order(rest: Remainder, steps: int, perfect_sse: float) -> Ints:
    """Forward selection, so that the walk meets good models first; then the other terms in their own order."""
    matrix, chosen = rest.matrix.copy(), []
    for _ in range(steps):
        squares = squared_rows(matrix.T)
        usable = squares[:-1] > RANK_TOLERANCE**2
        if squares[-1] <= perfect_sse or not usable.any():
            break
        gains = (matrix[:, -1] @ matrix[:, :-1]) ** 2 / np.where(usable, squares[:-1], np.inf)
        column = np.where(usable, gains, -1).argmax()
        chosen.append(int(rest.term_of[column]))
        matrix -= np.outer(matrix[:, column] / squares[column], matrix[:, column] @ matrix)
    return np.array(list(dict.fromkeys(chosen + rest.term_of.tolist())), dtype=np.int64)


def _new_tree(links: Links, state: Codes, rest: Remainder, inversion: Inversion, caution: float) -> Tree:
    columns, size, terms = len(rest.term_of), int(np.count_nonzero(state == IN)), int(np.count_nonzero(state == OPEN))
    stride = padded(columns) | LANES  # an odd number of vectors spreads the rows over the cache
    slots = slots_for(min(terms, links.cap - size + 1), 2 * columns * stride)
    sides, sse = aligned_zeros(slots, 2, FIRST_ROW + columns, stride), np.zeros((slots, 2))
    x, y, root = rest.matrix[:, :-1] / inversion.lengths[:-1], rest.matrix[:, -1], inversion.root
    slopes = -root[:-1, -1] * (inversion.lengths[-1] / root[-1, -1])
    for side, response, square in ((CROSS, y @ x, x.T @ x), (INVERSE, slopes, root[:-1, :-1] @ root[:-1, :-1].T)):
        sides[0, side, DIAGONAL] = 1
        sides[0, side, RESPONSE, :columns], sides[0, side, DIAGONAL, :columns] = response, square.diagonal()
        sides[0, side, FIRST_ROW:, :columns] = square
    sse[0] = y @ y, (inversion.lengths[-1] / root[-1, -1]) ** 2
    term_of = np.empty((slots, columns), dtype=np.int64)
    term_of[0] = rest.term_of
    stack = new_stack(slots, state, [columns, terms, rest.rank, size, 0, max(rest.rank + columns, len(state))])
    blocks = new_blocks(len(state), columns, int(np.bincount(rest.term_of).max()))
    return Tree(stack, sides, sse, term_of, new_prices(stride), blocks, bool((links.between & CLASHES).any()), caution)
