"""Set up the walk that weighs every model: the order of the terms, and its division into parts."""

from functools import cache
from math import comb
from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.compiled.simd import aligned_zeros, padded
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.search.conditioning import ridge_root, squared_rows
from regsel_desktop.engine.search.exhaustive.averaging import FIRST_COLUMN, RESPONSE, VARIANCE, Averages
from regsel_desktop.engine.search.exhaustive.batch import FEWEST_COLUMNS, MOST_COLUMNS, SIDE, new_batch
from regsel_desktop.engine.search.exhaustive.triangle import Factor
from regsel_desktop.engine.search.exhaustive.walk import Walk
from regsel_desktop.engine.search.incumbents import Goal
from regsel_desktop.engine.search.moments import new_tally
from regsel_desktop.engine.search.stack import Stack, new_stack, slots_for
from regsel_desktop.engine.search.states import IN, NEEDED_BY, OPEN, OUT, Codes, Links, divide

WALK_MARGIN = (
    1e-6  # how far two QR factorisations may differ in an SSE, with columns that only just count as independent
)
ENTANGLED = 1e8  # a variance inflation from which a column may be part of a dependency


class Route(NamedTuple):
    order: Ints
    remaining: Ints
    columns: Ints  # of the triangle: those of the order, in reverse
    triangle: Floats  # with the response as a last column


def inflation_and_strength(problem: Problem) -> tuple[Floats, Floats]:
    """For each term, the largest variance inflation of its columns, and the largest cost of dropping one."""
    if not problem.term_count:
        return np.zeros(0), np.zeros(0)
    root = ridge_root(problem.x)
    inflation, slopes = squared_rows(root), root @ (root.T @ (problem.x.T @ problem.y))
    starts = problem.starts[:-1]
    return np.maximum.reduceat(inflation, starts), np.maximum.reduceat(slopes**2 / inflation, starts)


def order_terms(problem: Problem, links: Links, inflation: Floats, strength: Floats) -> Ints:
    """Late terms are taken most often, so those are the narrow ones that no other needs, and the weak among them.

    Terms that may be aliased keep their own order, which decides whose coefficient is missing.
    """
    entangled = inflation > ENTANGLED
    group = np.where(entangled, 1, np.where(links.start == IN, 0, 2))
    keys = np.array([strength, np.diff(problem.starts), np.count_nonzero(links.between & NEEDED_BY, axis=1)])
    order = np.lexsort((*np.where(entangled, 0, -keys), group))
    return np.asarray(order[links.start[order] != OUT], dtype=np.int64)


def plain_count(links: Links, order: Ints, widths: Ints) -> int:
    """How many terms at the end of the order can go into a batch."""
    count = 0
    for term, width in zip(order[::-1][:MOST_COLUMNS], widths[::-1], strict=False):
        if width > 1 or (links.linked[term] and links.between[term, order[len(order) - count :]].any()):
            break
        count += 1
    return count


def most_columns(problem: Problem, links: Links) -> int:
    return int(np.sort(np.diff(problem.starts))[::-1][: links.cap].sum())


def route_along(order: Ints, term_of: Ints, x: Floats, y: Floats) -> Route:
    """`term_of` is ascending."""
    starts, ends = np.searchsorted(term_of, order), np.searchsorted(term_of, order, side="right")
    remaining = np.append(np.cumsum((ends - starts)[::-1])[::-1], 0)
    columns = np.repeat((starts + remaining[:-1] - 1)[::-1], (ends - starts)[::-1]) - np.arange(remaining[0])
    return Route(order, remaining, columns, np.asarray(np.linalg.qr(np.column_stack([x[:, columns], y]), mode="r")))


def route_of(problem: Problem, links: Links) -> Route:
    order = order_terms(problem, links, *inflation_and_strength(problem))
    return route_along(order, problem.term_of, problem.x, problem.y)


def divide_evenly(links: Links, route: Route, pieces: int) -> list[Codes]:
    """States that share out the admissible models; the last holds the strongest terms."""

    def models(state: Codes) -> int:
        return _subsets(int(np.count_nonzero(state == OPEN)), links.cap - int(np.count_nonzero(state == IN)))

    waiting, done = [(links.start, 1.0)], []
    while waiting:
        state, share = waiting.pop()
        if share * pieces <= 1 or models(state) == 1:
            done.append(state)
            continue
        halves = divide(links, state, int(route.order[(state[route.order] == OPEN).argmax()]))
        counts = [models(half) for half in halves]
        waiting += [(half, share * (count / sum(counts))) for half, count in zip(halves, counts, strict=True)]
    return done[::-1]


@cache
def _subsets(terms: int, most: int) -> int:
    return 1 << terms if most >= terms else sum(comb(terms, size) for size in range(most + 1))


def begin(problem: Problem, links: Links, goal: Goal, route: Route, state: Codes) -> Walk:
    columns = len(route.columns)
    size = int(np.count_nonzero(state == IN))
    slots = slots_for(min(int(np.count_nonzero(state == OPEN)), links.cap - size), None)
    stack, factor = root_of_walk(route, state, slots, int(problem.intercept))
    longest = 2 + min(len(route.triangle), most_columns(problem, links))
    slopes = aligned_zeros(slots, FIRST_COLUMN + columns, padded(longest))
    slopes[0, RESPONSE, 0], slopes[0, VARIANCE, 0] = problem.y_mean, 1 / problem.total_weight
    slopes[0, FIRST_COLUMN:, 0] = (problem.means / problem.scale)[route.columns]
    path, path_terms = np.zeros((2, columns + 2), dtype=np.int64)
    term_rows = 1 + len(problem.term_of) + np.arange(problem.term_count)
    tally, scored = new_tally(problem), np.zeros(1, dtype=np.int64)
    averages = Averages(
        slopes, path, path_terms, 1 + route.columns, term_rows, tally, scored, goal.shift, unit_sse(problem), problem.n
    )
    plain = plain_count(links, route.order, -np.diff(route.remaining))
    batch, members = new_batch(plain >= FEWEST_COLUMNS), np.zeros((2, SIDE), dtype=np.int64)
    return Walk(stack, factor, route.order, route.remaining, True, len(route.order) - plain, averages, batch, members)


def begin_unweighed(goal: Goal, route: Route, state: Codes, rank: int, depth: int) -> Walk:
    stack, factor = root_of_walk(route, state, slots_for(depth, route.triangle.size), rank)
    none = np.zeros(1, dtype=np.int64)
    averages = Averages(np.zeros((1, 1, 1)), none, none, none, none, np.zeros((1, 1)), none, goal.shift, 1.0, 0)
    members = np.zeros((1, 1), dtype=np.int64)
    return Walk(
        stack, factor, route.order, route.remaining, False, len(route.order), averages, new_batch(False), members
    )


def root_of_walk(route: Route, state: Codes, slots: int, rank: int) -> tuple[Stack, Factor]:
    columns = len(route.columns)
    rows = min(len(route.triangle), columns)
    size, pending = int(np.count_nonzero(state == IN)), int(np.count_nonzero(state[route.order] == IN))
    triangles = aligned_zeros(slots, rows, padded(columns))
    factor = Factor(triangles, np.zeros((slots, rows)), np.zeros(slots), aligned_zeros(padded(columns)))
    triangles[0, :, :columns], factor.responses[0] = route.triangle[:rows, :-1], route.triangle[:rows, -1]
    factor.floors[0] = np.sum(route.triangle[rows:, -1] ** 2)
    return new_stack(slots, state, [0, rows, rank, size, pending, 1, True]), factor


def unit_sse(problem: Problem) -> float:
    return float(problem.y @ problem.y) or 1.0
