"""Set up the traversal that weighs every model: the order of the terms, and its division into subproblems."""

from functools import cache
from math import comb
from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.compiled.simd import aligned_zeros, padded
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.search.conditioning import ridge_root, squared_rows
from regsel_desktop.engine.search.exhaustive.averaging import FIRST_COLUMN, RESPONSE, VARIANCE, Averages
from regsel_desktop.engine.search.exhaustive.batch import MAX_BATCH_COLUMNS, MIN_BATCH_COLUMNS, SIDE, new_batch
from regsel_desktop.engine.search.exhaustive.traversal import Traversal
from regsel_desktop.engine.search.exhaustive.triangle import Factor
from regsel_desktop.engine.search.incumbents import Objective
from regsel_desktop.engine.search.moments import new_moments
from regsel_desktop.engine.search.stack import Stack, new_stack, slots_for
from regsel_desktop.engine.search.states import IN, NEEDED_BY, OPEN, OUT, Codes, PackedRules, divide

# How far two QR factorisations may differ in an SSE, with columns that only just count as independent.
TRAVERSAL_MARGIN = 1e-6
DEPENDENT_INFLATION = 1e8  # a variance inflation from which a column may be part of a dependency


class Ordering(NamedTuple):
    """The order in which terms are decided, and the triangular factor that goes with it."""

    order: Ints
    remaining: Ints  # the number of columns from each place in the order on
    columns: Ints  # of the triangle: those of the order, in reverse
    triangle: Floats  # with the response as a last column


def inflation_and_strength(problem: Problem) -> tuple[Floats, Floats]:
    """For each term, the largest variance inflation of its columns, and the largest cost of dropping one."""
    if not problem.term_count:
        return np.zeros(0), np.zeros(0)
    root = ridge_root(problem.x)
    inflation = squared_rows(root)
    slopes = root @ (root.T @ (problem.x.T @ problem.y))
    starts = problem.starts[:-1]
    return np.maximum.reduceat(inflation, starts), np.maximum.reduceat(slopes**2 / inflation, starts)


def order_terms(problem: Problem, rules: PackedRules, inflation: Floats, strength: Floats) -> Ints:
    """The terms that may be in a model, in the order in which to decide them.

    Late terms are taken most often, so those are the narrow ones that no other needs, and the weak among them.
    Terms that may be aliased keep their own order, which decides whose coefficient is missing.
    """
    may_be_aliased = inflation > DEPENDENT_INFLATION
    group = np.where(may_be_aliased, 1, np.where(rules.start == IN, 0, 2))
    keys = np.array([strength, np.diff(problem.starts), np.count_nonzero(rules.between & NEEDED_BY, axis=1)])
    order = np.lexsort((*np.where(may_be_aliased, 0, -keys), group))
    return np.asarray(order[rules.start[order] != OUT], dtype=np.int64)


def batchable_count(rules: PackedRules, order: Ints, widths: Ints) -> int:
    """How many terms at the end of the order can go into a batch."""
    count = 0
    for term, width in zip(order[::-1][:MAX_BATCH_COLUMNS], widths[::-1], strict=False):
        if width > 1 or (rules.linked[term] and rules.between[term, order[len(order) - count :]].any()):
            break
        count += 1
    return count


def widest_model_columns(problem: Problem, rules: PackedRules) -> int:
    """The number of columns in the widest model that the size cap allows."""
    return int(np.sort(np.diff(problem.starts))[::-1][: rules.cap].sum())


def factor_in_order(order: Ints, term_of: Ints, x: Floats, y: Floats) -> Ordering:
    """Factor the columns for this order of terms. `term_of` is ascending."""
    starts = np.searchsorted(term_of, order)
    ends = np.searchsorted(term_of, order, side="right")
    remaining = np.append(np.cumsum((ends - starts)[::-1])[::-1], 0)
    columns = np.repeat((starts + remaining[:-1] - 1)[::-1], (ends - starts)[::-1]) - np.arange(remaining[0])
    return Ordering(order, remaining, columns, np.asarray(np.linalg.qr(np.column_stack([x[:, columns], y]), mode="r")))


def ordering_of(problem: Problem, rules: PackedRules) -> Ordering:
    order = order_terms(problem, rules, *inflation_and_strength(problem))
    return factor_in_order(order, problem.term_of, problem.x, problem.y)


def divide_evenly(rules: PackedRules, ordering: Ordering, subproblem_count: int) -> list[Codes]:
    """States that share out the admissible models; the last holds the strongest terms."""

    def models(state: Codes) -> int:
        return _subsets(int(np.count_nonzero(state == OPEN)), rules.cap - int(np.count_nonzero(state == IN)))

    waiting = [(rules.start, 1.0)]
    done = []
    while waiting:
        state, share = waiting.pop()
        if share * subproblem_count <= 1 or models(state) == 1:
            done.append(state)
            continue
        halves = divide(rules, state, int(ordering.order[(state[ordering.order] == OPEN).argmax()]))
        counts = [models(half) for half in halves]
        waiting += [(half, share * (count / sum(counts))) for half, count in zip(halves, counts, strict=True)]
    return done[::-1]


@cache
def _subsets(terms: int, most: int) -> int:
    """The number of subsets with at most `most` members."""
    return 1 << terms if most >= terms else sum(comb(terms, size) for size in range(most + 1))


def start_weighing(
    problem: Problem, rules: PackedRules, objective: Objective, ordering: Ordering, state: Codes
) -> Traversal:
    """A traversal that weighs every model of the state."""
    columns = len(ordering.columns)
    size = int(np.count_nonzero(state == IN))
    slots = slots_for(min(int(np.count_nonzero(state == OPEN)), rules.cap - size), None)
    stack, factor = _root_node(ordering, state, slots, int(problem.intercept))
    longest = 2 + min(len(ordering.triangle), widest_model_columns(problem, rules))
    slopes = aligned_zeros(slots, FIRST_COLUMN + columns, padded(longest))
    slopes[0, RESPONSE, 0] = problem.y_mean
    slopes[0, VARIANCE, 0] = 1 / problem.total_weight
    slopes[0, FIRST_COLUMN:, 0] = (problem.means / problem.scale)[ordering.columns]
    path, path_terms = np.zeros((2, columns + 2), dtype=np.int64)
    term_rows = 1 + len(problem.term_of) + np.arange(problem.term_count)
    moments = new_moments(problem)
    scored = np.zeros(1, dtype=np.int64)
    averages = Averages(
        slopes=slopes,
        path=path,
        path_terms=path_terms,
        column_rows=1 + ordering.columns,
        term_rows=term_rows,
        moments=moments,
        scored=scored,
        shift=objective.shift,
        unit=unit_sse(problem),
        n=problem.n,
    )
    batchable = batchable_count(rules, ordering.order, -np.diff(ordering.remaining))
    batch = new_batch(batchable >= MIN_BATCH_COLUMNS)
    members = np.zeros((2, SIDE), dtype=np.int64)
    return Traversal(
        stack,
        factor,
        ordering.order,
        ordering.remaining,
        weighs=True,
        batchable_from=len(ordering.order) - batchable,
        averages=averages,
        batch=batch,
        members=members,
    )


def start_unweighed(objective: Objective, ordering: Ordering, state: Codes, rank: int, depth: int) -> Traversal:
    """A traversal that only looks for the best models, and so has placeholders for its averages."""
    stack, factor = _root_node(ordering, state, slots_for(depth, ordering.triangle.size), rank)
    none = np.zeros(1, dtype=np.int64)
    averages = Averages(np.zeros((1, 1, 1)), none, none, none, none, np.zeros((1, 1)), none, objective.shift, 1.0, 0)
    members = np.zeros((1, 1), dtype=np.int64)
    return Traversal(
        stack,
        factor,
        ordering.order,
        ordering.remaining,
        weighs=False,
        batchable_from=len(ordering.order),
        averages=averages,
        batch=new_batch(used=False),
        members=members,
    )


def _root_node(ordering: Ordering, state: Codes, slots: int, rank: int) -> tuple[Stack, Factor]:
    """The stack and the factor of a traversal that has yet to take a step."""
    columns = len(ordering.columns)
    rows = min(len(ordering.triangle), columns)
    size = int(np.count_nonzero(state == IN))
    pending = int(np.count_nonzero(state[ordering.order] == IN))
    triangles = aligned_zeros(slots, rows, padded(columns))
    factor = Factor(triangles, np.zeros((slots, rows)), np.zeros(slots), aligned_zeros(padded(columns)))
    triangles[0, :, :columns] = ordering.triangle[:rows, :-1]
    factor.responses[0] = ordering.triangle[:rows, -1]
    factor.floors[0] = np.sum(ordering.triangle[rows:, -1] ** 2)
    node = [0, rows, rank, size, pending, 1, True]  # PLACE, ROWS, RANK, SIZE, PENDING, LENGTH and FRESH
    return new_stack(slots, state, node), factor


def unit_sse(problem: Problem) -> float:
    """The SSE that weights are relative to: that of the model with no terms, unless it is zero."""
    return float(problem.y @ problem.y) or 1.0
