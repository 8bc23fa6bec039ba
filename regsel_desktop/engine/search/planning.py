"""Whether to weigh every model, decided from the input alone, and about how long that takes."""

from math import log

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine import threads
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.search.counting import count_admissible
from regsel_desktop.engine.search.exhaustive.batch import FEWEST_COLUMNS, MOST_INFLATION, MOST_WEIGHT_INFLATION
from regsel_desktop.engine.search.exhaustive.setup import inflation_and_strength, most_columns, order_terms, plain_count
from regsel_desktop.engine.search.records import Plan, Ranking
from regsel_desktop.engine.search.states import IN, OPEN, Links, links_of

MOST_MODELS = 1 << 30
MOST_CORE_SECONDS = 20.0
MOST_FLOATS = 1 << 27  # on one walk's stack
MOST_PIECES = 64
SHORTEST_PIECE = 0.004  # seconds
QUICK_COLUMNS = 300  # up to here, looking at the numbers takes milliseconds

# Nanoseconds on one core of the machine that docs/search.md names.
PER_MODEL, PER_PATH_STEP, PER_ROW, PER_CELL = 60.0, 2.5, 3.0, 0.07
PER_BATCH, PER_LANE, PER_FACTORED_CELL = 600.0, 2.0, 0.3


def plan(problem: Problem, rules: Rules, by: Ranking | None) -> Plan:
    """`by` is None for the best of each size. A bounded search is given the time of weighing, which it seldom needs."""
    work = weighing_seconds(problem, rules)
    weighs_all = work is not None and by in ("aic", "aicc", "bic")
    return Plan(count_admissible(rules), weighs_all, None if work is None else work / threads.CORES)


def weighing_seconds(problem: Problem, rules: Rules) -> float | None:
    """The time on one core, or None if weighing every model is out of reach."""
    models, links = count_admissible(rules), links_of(rules)
    if models is None or models > MOST_MODELS:
        return None
    if len(problem.term_of) <= QUICK_COLUMNS:
        inflation, strength = inflation_and_strength(problem)
    else:
        inflation = strength = np.zeros(problem.term_count)
    order = order_terms(problem, links, inflation, strength)
    widths = np.diff(problem.starts)[order]
    plain = plain_count(links, order, widths)
    while plain and inflation[order[-plain:]].sum() > min(MOST_INFLATION, MOST_WEIGHT_INFLATION / problem.n):
        plain -= 1
    depth = min(links.cap, np.count_nonzero(links.start == OPEN))
    if depth * widths.sum() * (len(problem.y) + most_columns(problem, links)) > MOST_FLOATS:
        return None
    factoring = PER_FACTORED_CELL * problem.x.size * len(problem.term_of)
    seconds = 1e-9 * (factoring + _walk_nanoseconds(links, order, widths, plain, len(problem.y), models))
    return seconds if seconds <= MOST_CORE_SECONDS else None


def pieces_for(problem: Problem, links: Links, seconds: float) -> int:
    """Enough parts to keep many cores busy. Each starts from the whole triangle, which must not cost much beside it."""
    start = 1e-9 * PER_CELL * problem.x.size * most_columns(problem, links)
    return min(1 + int(seconds / max(SHORTEST_PIECE, start)), MOST_PIECES)


def _walk_nanoseconds(links: Links, order: Ints, widths: Ints, plain: int, rows: int, models: int) -> float:
    """Follows the number of nodes of each size down the order. The rules thin them evenly, to the true count."""
    forced = links.start[order] == IN
    room, free = links.cap - int(forced.sum()), int((~forced).sum())
    taking = _odds_of_taking(free, room, models)
    nodes, sizes = np.eye(1, room + 1)[0], np.arange(room + 1)
    paths = widths[forced].sum() + sizes * (widths[~forced].mean() if free else 0)
    left, work = int(widths.sum()), 0.0
    for place, width in enumerate(widths.tolist()):
        count = len(order) - place
        if FEWEST_COLUMNS <= count <= plain:
            batched = 4 * (room - sizes) >= count
            lanes = (1 + taking) ** count
            work += nodes[batched] @ (PER_BATCH + 3 * PER_PATH_STEP * paths[batched] + PER_LANE * lanes)
            nodes = nodes * ~batched
        taken = nodes if forced[place] else np.append(0, nodes[:-1]) * taking
        height, carried = min(rows, left), np.where(sizes < room, left, width / 2)
        per_column = PER_ROW * height + PER_CELL * carried * (height / 2 + paths)
        work += taken @ (PER_MODEL + PER_PATH_STEP * (paths + sizes) + width * per_column)
        nodes = nodes if forced[place] else nodes + taken
        left -= width
    return float(work)


def _odds_of_taking(terms: int, room: int, models: int) -> float:
    """The odds at which subsets of up to `room` of so many terms, each counted at odds^size, add up to `models`."""
    sizes = np.arange(min(room, terms) + 1)
    log_ways: Floats = np.append(0, np.cumsum(np.log((terms - sizes[:-1]) / sizes[1:])))
    log_odds = np.linspace(0, -7, 141)
    totals = np.logaddexp.reduce(log_ways + np.outer(log_odds, sizes), axis=1)
    return float(np.exp(log_odds[np.abs(totals - log(models)).argmin()]))
