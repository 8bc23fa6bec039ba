"""Choose and set up the bounded search for one state.

The fast tree needs open columns that are far from dependent. Where a few terms spoil that, the state is divided on
them until it holds. Where many do, as with more columns than rows, the orthogonal traversal takes over.
"""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.simd import LANES, aligned_zeros, padded
from regsel_desktop.engine.linear.least_squares import echelon
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE, Problem
from regsel_desktop.engine.search.bounded.blocks import new_blocks
from regsel_desktop.engine.search.bounded.bounds import DIAGONAL, FIRST_ROW, RESPONSE, new_drop_costs
from regsel_desktop.engine.search.bounded.tree import CROSS, INVERSE, Tree
from regsel_desktop.engine.search.conditioning import ridge_root, squared_rows
from regsel_desktop.engine.search.exhaustive.ordering import TRAVERSAL_MARGIN, factor_in_order, start_unweighed
from regsel_desktop.engine.search.exhaustive.traversal import Traversal
from regsel_desktop.engine.search.found_buffer import Cutoffs
from regsel_desktop.engine.search.incumbents import Objective
from regsel_desktop.engine.search.stack import new_stack, slots_for
from regsel_desktop.engine.search.states import CLASHES, IN, NEEDS, OPEN, Codes, PackedRules, divide

MAX_TREE_INFLATION = 1e9  # summed over the columns and the response; about the square of the condition number
ERROR_PER_INFLATION = 4e-15
FEW_TERMS = 12  # visiting their models is quicker than setting up another subproblem
FEW_DEPENDENCIES = 3
MAX_GREEDY_STEPS = 64


class Remainder(NamedTuple):
    """The open columns and then the response, given the terms that are in."""

    matrix: Floats
    term_of: Ints
    rank: int
    least_pivot: float  # of the columns that are in


class Inversion(NamedTuple):
    """How well conditioned a remainder is, for each of its columns and then the response."""

    lengths: Floats
    root: Floats  # of the inverse for columns of length 1
    inflation: Floats
    ill_conditioned: Flags  # too near to dependent for cross-products


def start_bounded(
    problem: Problem, rules: PackedRules, objective: Objective, state: Codes, cutoffs: Cutoffs, slack_factor: float
) -> tuple[Tree | Traversal, float] | list[Codes]:
    """A search and the relative error of its SSE, or else the states to search instead."""
    rest = _remainder(problem, state)
    size = int(np.count_nonzero(state == IN))
    terms = int(np.count_nonzero(state == OPEN))
    sse = float(rest.matrix[:, -1] @ rest.matrix[:, -1])
    if terms and size < rules.cap and sse > cutoffs.perfect_sse:
        inversion = _invert(rest, cutoffs.perfect_sse)
        if inversion.ill_conditioned.any():
            needed = _without_redundant(rules, rest, inversion.ill_conditioned)
            if needed is not rest:
                rest = needed
                inversion = _invert(needed, cutoffs.perfect_sse)
        if not inversion.ill_conditioned.any():
            return _new_tree(rules, state, rest, inversion, slack_factor), _margin(problem, rest, inversion)
        highest = cutoffs.sse[size if objective.by_terms else rest.rank :].max()
        if _floor(rest) >= highest * (1 + TRAVERSAL_MARGIN):
            return []
        term = _term_to_divide_on(rest, inversion, terms)
        if term is not None:
            halves = divide(rules, state, term)
            return halves[-1:] if slack_factor < 1 else halves
    if slack_factor < 1:
        return []
    depth = min(terms, rules.cap - size)
    greedy_steps = min(depth, MAX_GREEDY_STEPS) if terms > FEW_TERMS else 0
    order = _greedy_order(rest, greedy_steps, cutoffs.perfect_sse)
    ordering = factor_in_order(order, rest.term_of, rest.matrix, rest.matrix[:, -1])
    return start_unweighed(objective, ordering, state, rest.rank, depth), TRAVERSAL_MARGIN


def _remainder(problem: Problem, state: Codes) -> Remainder:
    inside = state[problem.term_of] == IN
    free = state[problem.term_of] == OPEN
    matrix = np.column_stack([problem.x[:, inside], problem.x[:, free], problem.y])
    count = int(inside.sum())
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
    inflated = (inflation > MAX_TREE_INFLATION / len(inflation)) & (inflation.sum() > MAX_TREE_INFLATION)
    return Inversion(lengths, root, inflation, inflated | (lengths**2 / inflation < least))


def _margin(problem: Problem, rest: Remainder, inversion: Inversion) -> float:
    """The relative error of the tree's SSE: rounding in the cross-products, and in the QR factorisation before them."""
    shortest = min(rest.least_pivot, inversion.lengths[:-1].min())
    shrinkage = np.sqrt(problem.y @ problem.y * inversion.inflation[-1]) / inversion.lengths[-1]
    return float(1e-11 + ERROR_PER_INFLATION * (inversion.inflation.sum() + 1 / shortest + shrinkage))


def _without_redundant(rules: PackedRules, rest: Remainder, ill_conditioned: Flags) -> Remainder:
    """Remove the columns that add nothing to any admissible model, such as those of an interaction's empty cells."""
    keep = np.ones(len(rest.term_of), dtype=np.bool_)
    for term in np.unique(rest.term_of[ill_conditioned[:-1]]):
        own = np.flatnonzero(rest.term_of == term)
        if len(own) > 1:
            columns = np.append(np.flatnonzero(rules.between[term, rest.term_of] & NEEDS), own)
            adding = np.isin(own, columns[echelon(rest.matrix[:, columns], len(columns))[1]])
            keep[own] = adding if adding.any() else True
    if keep.all():
        return rest
    return rest._replace(matrix=rest.matrix[:, np.append(keep, True)], term_of=rest.term_of[keep])


def _floor(rest: Remainder) -> float:
    """No more than the SSE with every open term in."""
    return float(np.sum(np.asarray(np.linalg.qr(rest.matrix, mode="r"))[len(rest.term_of) :, -1] ** 2))


def _term_to_divide_on(rest: Remainder, inversion: Inversion, terms: int) -> int | None:
    """The ill-conditioned term that is most correlated with the response, or None if dividing would not pay."""
    ill_conditioned = inversion.ill_conditioned[:-1]
    well_conditioned = terms - len(np.unique(rest.term_of[ill_conditioned]))
    dependencies = np.count_nonzero(inversion.root.diagonal() ** 2 > MAX_TREE_INFLATION / len(inversion.root))
    if (
        terms <= FEW_TERMS
        or not ill_conditioned.any()
        or (well_conditioned < FEW_TERMS and dependencies > FEW_DEPENDENCIES)
    ):
        return None
    gains = np.abs(rest.matrix[:, -1] @ rest.matrix[:, :-1]) / inversion.lengths[:-1]
    return int(rest.term_of[np.where(ill_conditioned, gains, -1).argmax()])


def _greedy_order(rest: Remainder, steps: int, perfect_sse: float) -> Ints:
    """Forward selection, so that the traversal meets good models first; then the other terms in their own order."""
    matrix = rest.matrix.copy()
    chosen = []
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


def _new_tree(rules: PackedRules, state: Codes, rest: Remainder, inversion: Inversion, slack_factor: float) -> Tree:
    """A tree whose only node is this state."""
    columns = len(rest.term_of)
    size = int(np.count_nonzero(state == IN))
    terms = int(np.count_nonzero(state == OPEN))
    stride = padded(columns) | LANES  # an odd number of vectors spreads the rows over the cache
    slots = slots_for(min(terms, rules.cap - size + 1), 2 * columns * stride)
    sides = aligned_zeros(slots, 2, FIRST_ROW + columns, stride)
    sse = np.zeros((slots, 2))
    x = rest.matrix[:, :-1] / inversion.lengths[:-1]
    y = rest.matrix[:, -1]
    root = inversion.root
    slopes = -root[:-1, -1] * (inversion.lengths[-1] / root[-1, -1])
    for side, response, square in ((CROSS, y @ x, x.T @ x), (INVERSE, slopes, root[:-1, :-1] @ root[:-1, :-1].T)):
        sides[0, side, DIAGONAL] = 1
        sides[0, side, RESPONSE, :columns] = response
        sides[0, side, DIAGONAL, :columns] = square.diagonal()
        sides[0, side, FIRST_ROW:, :columns] = square
    sse[0] = y @ y, (inversion.lengths[-1] / root[-1, -1]) ** 2
    term_of = np.empty((slots, columns), dtype=np.int64)
    term_of[0] = rest.term_of
    largest_size = max(rest.rank + columns, len(state))
    node = [columns, terms, rest.rank, size, 0, largest_size]  # COLUMNS, TERMS, RANK, SIZE, LOW and HIGH
    stack = new_stack(slots, state, node)
    blocks = new_blocks(len(state), columns, int(np.bincount(rest.term_of).max()))
    has_clashes = bool((rules.between & CLASHES).any())
    return Tree(stack, sides, sse, term_of, new_drop_costs(stride), blocks, has_clashes, slack_factor)
