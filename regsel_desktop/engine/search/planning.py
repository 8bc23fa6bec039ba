"""Whether to weigh every model, decided from the input alone, and about how long that takes."""

from math import log

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine import threads
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.search.counting import count_admissible
from regsel_desktop.engine.search.exhaustive.batch import MAX_BATCH_INFLATION, MAX_WEIGHT_INFLATION, MIN_BATCH_COLUMNS
from regsel_desktop.engine.search.exhaustive.ordering import (
    batchable_count,
    inflation_and_strength,
    order_terms,
    widest_model_columns,
)
from regsel_desktop.engine.search.records import Plan, Ranking
from regsel_desktop.engine.search.states import IN, OPEN, PackedRules, pack_rules

MAX_WEIGHED_MODELS = 1 << 30
MAX_CORE_SECONDS = 20.0
MAX_STACK_FLOATS = 1 << 27  # on one traversal's stack
MAX_SUBPROBLEMS = 64
MIN_SUBPROBLEM_SECONDS = 0.004  # seconds
QUICK_COLUMNS = 300  # up to here, looking at the numbers takes milliseconds

# Nanoseconds on one core of the machine that docs/search.md names.
PER_MODEL = 60.0
PER_PATH_STEP = 2.5
PER_ROW = 3.0
PER_CELL = 0.07
PER_BATCH = 600.0
PER_LANE = 2.0
PER_FACTORED_CELL = 0.3


def plan(problem: Problem, rules: Rules, by: Ranking | None) -> Plan:
    """What a search would do and about how long it would take. `by` is None for the best of each size.

    A bounded search is given the time of weighing, which it seldom needs.
    """
    core_seconds = weighing_seconds(problem, rules)
    weighs_all = core_seconds is not None and by in ("aic", "aicc", "bic")
    seconds = None if core_seconds is None else core_seconds / threads.CORES
    return Plan(count_admissible(rules), weighs_all, seconds)


def weighing_seconds(problem: Problem, rules: Rules) -> float | None:
    """The time on one core, or None if weighing every model is out of reach."""
    models = count_admissible(rules)
    packed_rules = pack_rules(rules)
    if models is None or models > MAX_WEIGHED_MODELS:
        return None
    if len(problem.term_of) <= QUICK_COLUMNS:
        inflation, strength = inflation_and_strength(problem)
    else:
        inflation = strength = np.zeros(problem.term_count)
    order = order_terms(problem, packed_rules, inflation, strength)
    widths = np.diff(problem.starts)[order]
    batchable = batchable_count(packed_rules, order, widths)
    while batchable and inflation[order[-batchable:]].sum() > min(
        MAX_BATCH_INFLATION, MAX_WEIGHT_INFLATION / problem.n
    ):
        batchable -= 1
    depth = min(packed_rules.cap, np.count_nonzero(packed_rules.start == OPEN))
    if depth * widths.sum() * (len(problem.y) + widest_model_columns(problem, packed_rules)) > MAX_STACK_FLOATS:
        return None
    factoring = PER_FACTORED_CELL * problem.x.size * len(problem.term_of)
    seconds = 1e-9 * (
        factoring + _traversal_nanoseconds(packed_rules, order, widths, batchable, len(problem.y), models)
    )
    return seconds if seconds <= MAX_CORE_SECONDS else None


def subproblem_count_for(problem: Problem, packed_rules: PackedRules, seconds: float) -> int:
    """How many subproblems to weigh the models in: enough to keep many cores busy.

    Each starts from the whole triangle, which must not cost much beside it.
    """
    start = 1e-9 * PER_CELL * problem.x.size * widest_model_columns(problem, packed_rules)
    return min(1 + int(seconds / max(MIN_SUBPROBLEM_SECONDS, start)), MAX_SUBPROBLEMS)


def _traversal_nanoseconds(
    packed_rules: PackedRules, order: Ints, widths: Ints, batchable: int, rows: int, models: int
) -> float:
    """The time of the traversal, from the number of nodes of each size at each place in the order.

    The rules are taken to thin the nodes evenly, down to the true count of models.
    """
    forced = packed_rules.start[order] == IN
    room = packed_rules.cap - int(forced.sum())
    free = int((~forced).sum())
    taking = _odds_of_taking(free, room, models)
    nodes = np.eye(1, room + 1)[0]
    sizes = np.arange(room + 1)
    paths = widths[forced].sum() + sizes * (widths[~forced].mean() if free else 0)
    left = int(widths.sum())
    work = 0.0
    for place, width in enumerate(widths.tolist()):
        count = len(order) - place
        if MIN_BATCH_COLUMNS <= count <= batchable:
            batched = 4 * (room - sizes) >= count
            lanes = (1 + taking) ** count
            work += nodes[batched] @ (PER_BATCH + 3 * PER_PATH_STEP * paths[batched] + PER_LANE * lanes)
            nodes = np.where(batched, 0.0, nodes)
        taken = nodes if forced[place] else np.append(0, nodes[:-1]) * taking
        height = min(rows, left)
        carried = np.where(sizes < room, left, width / 2)
        per_column = PER_ROW * height + PER_CELL * carried * (height / 2 + paths)
        work += taken @ (PER_MODEL + PER_PATH_STEP * (paths + sizes) + width * per_column)
        if not forced[place]:
            nodes = nodes + taken
        left -= width
    return float(work)


def _odds_of_taking(terms: int, room: int, models: int) -> float:
    """The odds at which subsets of up to `room` of so many terms, each counted at odds^size, add up to `models`."""
    sizes = np.arange(min(room, terms) + 1)
    log_ways: Floats = np.append(0, np.cumsum(np.log((terms - sizes[:-1]) / sizes[1:])))
    log_odds = np.linspace(0, -7, 141)
    totals = np.logaddexp.reduce(log_ways + np.outer(log_odds, sizes), axis=1)
    return float(np.exp(log_odds[np.abs(totals - log(models)).argmin()]))
