"""Choose and set up the bounded search for one state.

The fast tree needs open columns that are either exactly dependent or far from it. Where a few terms spoil that, the
state is divided on them until it holds. Where many do, as with more columns than rows, the orthogonal traversal takes
over.
"""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.compiled.simd import LANES, aligned_zeros, padded
from regsel_desktop.engine.linear.least_squares import echelon
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE, Problem
from regsel_desktop.engine.search.bounded.blocks import new_blocks
from regsel_desktop.engine.search.bounded.bounds import WEIGHT, new_sheet
from regsel_desktop.engine.search.bounded.dependencies import new_dependencies
from regsel_desktop.engine.search.bounded.sides import DIAGONAL, FIRST_ROW, RESPONSE
from regsel_desktop.engine.search.bounded.tree import CROSS, INVERSE, Tree
from regsel_desktop.engine.search.conditioning import (
    MAX_INFLATION,
    MIN_PIVOT,
    NOISE,
    IndependentPart,
    Inversion,
    independent_part,
    invert,
    squared_rows,
)
from regsel_desktop.engine.search.exhaustive.ordering import TRAVERSAL_MARGIN, factor_in_order, start_unweighed
from regsel_desktop.engine.search.exhaustive.traversal import Traversal
from regsel_desktop.engine.search.found_buffer import Cutoffs
from regsel_desktop.engine.search.incumbents import Objective
from regsel_desktop.engine.search.stack import new_stack, slots_for
from regsel_desktop.engine.search.states import CLASHES, IN, NEEDS, OPEN, Codes, PackedRules, divide

ERROR_PER_INFLATION = 4e-15
MAX_INFLATION_GROWTH = 1000.0  # as the tree exchanges the columns of exact dependencies
FIRST_WEIGHT = 0.1
FEW_TERMS = 12  # visiting their models is quicker than setting up another subproblem
FEW_DEPENDENCIES = 3
MAX_GREEDY_STEPS = 64


class Remainder(NamedTuple):
    """The open columns and then the response, given the terms that are in."""

    matrix: Floats
    term_of: Ints
    rank: int
    least_pivot: float  # of the columns that are in


def start_bounded(
    problem: Problem, rules: PackedRules, objective: Objective, state: Codes, cutoffs: Cutoffs
) -> tuple[Tree | Traversal, float] | list[Codes]:
    """A search and the relative error of its SSE, or else the states to search instead."""
    rest = _remainder(problem, state)
    size = int(np.count_nonzero(state == IN))
    terms = int(np.count_nonzero(state == OPEN))
    sse = float(rest.matrix[:, -1] @ rest.matrix[:, -1])
    if terms and size < rules.cap and sse > cutoffs.perfect_sse:
        if part := independent_part(rest.matrix, cutoffs.perfect_sse):
            rest, part = _without_redundant(rules, rest, part)
            return _new_tree(rules, state, rest, part), _margin(problem, rest, part)
        highest = cutoffs.sse[size if objective.by_terms else rest.rank :].max()
        if _floor(rest) >= highest * (1 + TRAVERSAL_MARGIN):
            return []
        term = _term_to_divide_on(rest, invert(rest.matrix, cutoffs.perfect_sse), terms)
        if term is not None:
            return divide(rules, state, term)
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


def _without_redundant(rules: PackedRules, rest: Remainder, part: IndependentPart) -> tuple[Remainder, IndependentPart]:
    """Remove the columns that add nothing to any admissible model, such as those of an interaction's empty cells."""
    owners = rest.term_of[part.spare]
    come_along = (rules.between[owners][:, rest.term_of] & NEEDS > 0) | (owners[:, None] == rest.term_of)
    is_redundant = (come_along | (part.vectors == 0)).all(axis=1)
    # The tree knows a term by its columns, so each keeps its first.
    is_redundant &= part.spare != np.searchsorted(rest.term_of, owners)
    if not is_redundant.any():
        return rest, part
    columns = np.delete(np.arange(len(rest.term_of)), part.spare[is_redundant])
    rest = rest._replace(matrix=rest.matrix[:, np.append(columns, -1)], term_of=rest.term_of[columns])
    return rest, part._replace(
        kept=np.searchsorted(columns, part.kept),
        spare=np.searchsorted(columns, part.spare[~is_redundant]),
        lengths=part.lengths[columns],
        vectors=part.vectors[~is_redundant][:, columns],
    )


def _max_inflation(part: IndependentPart) -> float:
    """The most that the variance inflations may sum to, anywhere in the tree."""
    inflation = float(part.inversion.inflation.sum())
    if not len(part.spare):
        return inflation
    aliased_from = (part.lengths.min() / MIN_PIVOT) ** 2
    return float(max(inflation, min(MAX_INFLATION_GROWTH * inflation, MAX_INFLATION, aliased_from)))


def _margin(problem: Problem, rest: Remainder, part: IndependentPart) -> float:
    """The relative error of the tree's SSE: rounding in the cross-products, and in the QR factorisation before them."""
    inversion = part.inversion
    inflation = _max_inflation(part)
    shortest = min(rest.least_pivot, part.lengths.min())
    shrinkage = np.sqrt(problem.y @ problem.y * inversion.inflation[-1]) / inversion.lengths[-1]
    margin = 1e-11 + ERROR_PER_INFLATION * (inflation + 1 / shortest + shrinkage)
    if len(part.spare):
        margin += 2 * NOISE * np.sqrt(inflation)
    return float(margin)


def _floor(rest: Remainder) -> float:
    """No more than the SSE with every open term in."""
    return float(np.sum(np.asarray(np.linalg.qr(rest.matrix, mode="r"))[len(rest.term_of) :, -1] ** 2))


def _term_to_divide_on(rest: Remainder, inversion: Inversion, terms: int) -> int | None:
    """The ill-conditioned term that is most correlated with the response, or None if dividing would not pay."""
    ill_conditioned = inversion.ill_conditioned[:-1]
    well_conditioned = terms - len(np.unique(rest.term_of[ill_conditioned]))
    dependencies = np.count_nonzero(inversion.root.diagonal() ** 2 > MAX_INFLATION / len(inversion.root))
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


def _new_tree(rules: PackedRules, state: Codes, rest: Remainder, part: IndependentPart) -> Tree:
    """A tree whose only node is this state."""
    columns = len(rest.term_of)
    size = int(np.count_nonzero(state == IN))
    terms = int(np.count_nonzero(state == OPEN))
    stride = padded(columns) | LANES  # an odd number of vectors spreads the rows over the cache
    slots = slots_for(min(terms, rules.cap - size + 1), 2 * columns * stride)
    x = rest.matrix[:, :-1] / part.lengths
    y = rest.matrix[:, -1]
    root = np.zeros((columns, len(part.kept) + 1))
    root[part.kept] = part.inversion.root[:-1]
    residual_length = part.inversion.lengths[-1] / part.inversion.root[-1, -1]
    sides = aligned_zeros(slots, 2, FIRST_ROW + columns, stride)
    _fill_side(sides[0, CROSS], y @ x, x.T @ x)
    _fill_side(sides[0, INVERSE], -root[:, -1] * residual_length, root[:, :-1] @ root[:, :-1].T)
    sse = np.zeros((slots, 2))
    sse[0] = y @ y, residual_length**2
    term_of = np.empty((slots, columns), dtype=np.int64)
    term_of[0] = rest.term_of
    guesses = np.zeros((slots, 2, len(state)))
    guesses[0, WEIGHT] = FIRST_WEIGHT
    spread, max_spread = np.sqrt([part.inversion.inflation.sum(), _max_inflation(part)]).tolist()
    largest_size = max(rest.rank + columns, len(state))
    # COLUMNS, TERMS, RANK, SIZE, NULLITY, LOW and HIGH
    node = [columns, terms, rest.rank, size, len(part.spare), 0, largest_size]
    return Tree(
        stack=new_stack(slots, state, node),
        sides=sides,
        sse=sse,
        term_of=term_of,
        dependencies=new_dependencies(slots, stride, part.vectors, part.spare, spread, max_spread),
        guesses=guesses,
        prices=np.zeros(slots),
        sheet=new_sheet(stride),
        blocks=new_blocks(len(state), rest.term_of),
        has_clashes=bool((rules.between & CLASHES).any()),
    )


def _fill_side(side: Floats, response: Floats, square: Floats) -> None:
    side[DIAGONAL] = 1
    side[RESPONSE, : len(square)] = response
    side[DIAGONAL, : len(square)] = square.diagonal()
    side[FIRST_ROW:, : len(square)] = square
