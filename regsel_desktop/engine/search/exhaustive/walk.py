"""Visit the models of a state in a fixed order of terms, on orthogonal updates.

When weighing, it visits every one, and passes the last few terms to a batch wherever that is safe.
Otherwise it skips a node whose floor beats no bar.
"""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.simd import LANES, entry, inlined, load, repeat, store
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE
from regsel_desktop.engine.search.exhaustive import averaging, batch, triangle
from regsel_desktop.engine.search.exhaustive.averaging import FIRST_COLUMN, RESPONSE, VARIANCE, Averages
from regsel_desktop.engine.search.exhaustive.batch import BAR, FEWEST_COLUMNS, PER_DF, PRIOR, SIDE, SIZES, Batch
from regsel_desktop.engine.search.exhaustive.triangle import Factor
from regsel_desktop.engine.search.found_buffer import Bars, Finds, lower_bar, record
from regsel_desktop.engine.search.stack import END, Stack, can_step, top_and_next
from regsel_desktop.engine.search.states import IN, OPEN, OUT, Codes, Links, copy_state, leave, take

# A node: its place in the order, the rows of its triangle, its rank, its terms that are in, how many of those
# the order has yet to reach, the length of its path, and whether its own model is still to be visited.
PLACE, ROWS, RANK, SIZE, PENDING, LENGTH, FRESH = range(7)


class Walk(NamedTuple):
    stack: Stack
    factor: Factor
    order: Ints
    remaining: Ints  # the number of columns from each place in the order on; the triangle has them in reverse
    weighs: bool
    plain_from: int  # from this place on, terms are single columns with no rule among them
    averages: Averages
    batch: Batch
    members: Ints  # the columns of a batch, and their terms


@entry
def walk_on(walk: Walk, links: Links, bars: Bars, finds: Finds, budget: int) -> None:
    """Work for about `budget` nanoseconds."""
    stack = walk.stack
    while budget > 0 and finds.filled[0] < finds.enough and can_step(stack):
        slot, child = top_and_next(stack)
        node = stack.nodes[slot]
        budget -= 40 + 4 * node[LENGTH]
        alive = _visit(walk, bars, finds, slot) if node[FRESH] and not node[PENDING] else True
        node[FRESH] = False
        if not (alive and _reach_next_term(walk, links, slot) and (walk.weighs or _promising(walk, links, bars, slot))):
            stack.span[END] -= 1
            continue
        if node[PLACE] >= walk.plain_from and not node[PENDING]:
            lanes = _weigh_batch(walk, links, bars, finds, slot)
            if lanes:
                budget -= 500 + 2 * lanes
                stack.span[END] -= 1
                continue
        is_in = stack.states[slot, walk.order[node[PLACE]]] == IN
        if is_in or _push_with_term(walk, links, slot, child):
            budget -= _include(walk, links, slot, slot if is_in else child)


@inlined
def _push_with_term(walk: Walk, links: Links, slot: int, child: int) -> bool:
    """The slot goes on without the next term, below a child with it. False if the cap allows no such child."""
    nodes, states, term = walk.stack.nodes, walk.stack.states, walk.order[walk.stack.nodes[slot, PLACE]]
    copy_state(states[slot], states[child])
    taken = take(links, states[child], term)
    leave(links, states[slot], term)
    if nodes[slot, SIZE] + taken > links.cap:
        return False
    for field in range(FRESH + 1):
        nodes[child, field] = nodes[slot, field]
    nodes[child, SIZE] += taken
    nodes[child, PENDING] += taken
    walk.factor.floors[child] = walk.factor.floors[slot]
    walk.stack.span[END] += 1
    return True


@inlined
def _visit(walk: Walk, bars: Bars, finds: Finds, slot: int) -> bool:
    """Report a node's own model. False if it has no score, for then no larger model has one."""
    node, sse = walk.stack.nodes[slot], walk.factor.floors[slot]
    for row in range(node[ROWS]):
        sse += walk.factor.responses[slot, row] ** 2
    if not bars.by_terms and (sse <= bars.perfect_sse or np.isnan(walk.averages.shift[node[RANK]])):
        return False
    size = node[SIZE] if bars.by_terms else node[RANK]
    if sse < bars.sse[size]:
        record(finds, walk.stack.states[slot], False, sse, node[RANK])
        lower_bar(bars, finds, size, sse)
    if walk.weighs:
        averaging.add_model(walk.averages, slot, node[LENGTH], node[SIZE], sse, node[RANK])
    return True


@inlined
def _reach_next_term(walk: Walk, links: Links, slot: int) -> bool:
    node, state = walk.stack.nodes[slot], walk.stack.states[slot]
    if node[SIZE] == links.cap and not node[PENDING]:
        return False
    while node[PLACE] < len(walk.order) and state[walk.order[node[PLACE]]] == OUT:
        node[PLACE] += 1
    node[ROWS] = triangle.settle_rows(walk.factor, slot, node[ROWS], walk.remaining[node[PLACE]])
    return bool(node[PLACE] < len(walk.order))


@inlined
def _promising(walk: Walk, links: Links, bars: Bars, slot: int) -> bool:
    node, floor = walk.stack.nodes[slot], walk.factor.floors[slot]
    if not bars.by_terms:
        return bool(floor < bars.sse[node[RANK]])
    largest = min(links.cap, node[SIZE] - node[PENDING] + len(walk.order) - node[PLACE])
    for size in range(node[SIZE] + (node[PENDING] == 0), largest + 1):
        if floor < bars.sse[size] and (
            not bars.tied[size] or _can_precede(walk.stack.states[slot], size - node[SIZE], bars.rivals[size])
        ):
            return True
    return False


@inlined
def _can_precede(state: Codes, additions: int, rival: Flags) -> bool:
    """Whether adding the earliest open terms gives a model that sorts before the rival."""
    for term in range(len(state)):
        added = state[term] == OPEN and additions > 0
        additions -= added
        if (added or state[term] == IN) != rival[term]:
            return not rival[term]
    return False


@inlined
def _include(walk: Walk, links: Links, source: int, slot: int) -> int:
    """Take the columns of the next term, from the source's matrices into the slot's. Gives the work done."""
    node, factor, averages = walk.stack.nodes[slot], walk.factor, walk.averages
    place = node[PLACE]
    if walk.weighs:
        averages.path_terms[node[SIZE] - node[PENDING]] = averages.term_rows[walk.order[place]]
    node[PLACE], node[PENDING], node[FRESH] = place + 1, node[PENDING] - 1, True
    is_last = node[SIZE] == links.cap and not node[PENDING]
    first, work = walk.remaining[place + 1] if is_last else 0, 0
    for column in range(walk.remaining[place] - 1, walk.remaining[place + 1] - 1, -1):
        rows = node[ROWS]
        squares = triangle.squared_length(factor, source, rows, column)
        work += (rows + node[LENGTH]) * (16 + column - first) // 8
        adds_rank, slope, scale = squares > RANK_TOLERANCE**2, 0.0, 0.0
        if not adds_rank:
            triangle.copy_rows(factor, source, slot, rows, column, first)
            node[ROWS] = triangle.settle_rows(factor, slot, rows, column)
        elif column == first:
            slope, scale = triangle.project_response(factor, source, slot, rows, column, squares), 1 / np.sqrt(squares)
            node[ROWS] = 0
        else:
            scale = 1 / np.sqrt(squares)
            slope = triangle.rotate(factor, source, slot, rows, column, first) * scale
            node[ROWS] = rows - 1
        if walk.weighs:
            _extend_path(walk, source, slot, column, first, slope, scale)
        node[RANK] += adds_rank
        node[LENGTH] += adds_rank
        source = slot
    return work


@inlined
def _extend_path(walk: Walk, source: int, slot: int, column: int, first: int, slope: float, scale: float) -> None:
    """A scale of zero, for an aliased column, only copies."""
    before, after, length = walk.averages.slopes[source], walk.averages.slopes[slot], walk.stack.nodes[slot, LENGTH]
    taken = before[FIRST_COLUMN + column]
    walk.averages.path[length] = walk.averages.column_rows[column]
    averaging.extend_row(before[RESPONSE], after[RESPONSE], taken, length, slope)
    averaging.extend_variances(before[VARIANCE], after[VARIANCE], taken, length, scale * scale)
    for other in range(first, column):
        row = FIRST_COLUMN + other
        averaging.extend_row(before[row], after[row], taken, length, walk.factor.pivot_row[other] * scale)


@entry
def _weigh_batch(walk: Walk, links: Links, bars: Bars, finds: Finds, slot: int) -> int:
    """Weigh all that can be added to a node's model. Gives the number of lanes, or 0 if a batch will not do."""
    node, averages, lanes = walk.stack.nodes[slot], walk.averages, walk.batch
    count = _gather_members(walk, slot)
    most = min(count, links.cap - node[SIZE], averages.n - 1 - node[RANK])
    while most > 0 and np.isnan(averages.shift[node[RANK] + most]):
        most -= 1
    if count < FEWEST_COLUMNS or 4 * most < count:
        return 0
    _gather_cross(walk, slot, count)
    least_sse, rank = batch.trusted_sse(lanes, count, averages.n), node[RANK]
    if least_sse <= 2 * bars.perfect_sse:
        return 0
    if averages.n / 2 * (averages.shift[rank + most] - averages.shift[rank]) > batch.PRIOR_RANGE:
        return 0
    # Without the lane that holds every column, a column's heaviest model could be too light to tell.
    if most < count and averages.n / 2 * np.log(lanes.cross[0, 0] / least_sse) > batch.LIGHTEST:
        return 0
    _fill_sizes(averages, lanes.by_size, bars, rank, count, most)
    batch.fit_lanes(lanes, count)
    if batch.weigh_lanes(lanes, count, averages.n, least_sse):
        _record_lanes(walk, bars, finds, slot, count)
    mse_sum, log_unit = batch.sum_lanes(lanes, count), averaging.log_weight(averages, least_sse, rank)
    for index in range(count):
        averaging.add_batch_column(averages, lanes, index + 1, walk.members[0, index], walk.members[1, index], log_unit)
    averaging.add_batch_path(
        averages, lanes, slot, node[LENGTH], node[SIZE], walk.members[0, :count], log_unit, mse_sum
    )
    return 1 << count


@inlined
def _gather_members(walk: Walk, slot: int) -> int:
    count = 0
    for place in range(walk.stack.nodes[slot, PLACE], len(walk.order)):
        if walk.stack.states[slot, walk.order[place]] == OPEN:
            walk.members[0, count], walk.members[1, count] = walk.remaining[place + 1], walk.order[place]
            count += 1
    return count


@inlined
def _gather_cross(walk: Walk, slot: int, count: int) -> None:
    rows, gathered, cross = walk.stack.nodes[slot, ROWS], walk.batch.square, walk.batch.cross
    for row in range(rows):
        gathered[row, 0] = walk.factor.responses[slot, row]
        for index in range(SIDE - 1):
            column = walk.members[0, index] if index < count else -1
            gathered[row, index + 1] = walk.factor.triangles[slot, row, column] if column >= row else 0.0
    for index in range(count + 1):
        for start in range(0, SIDE, LANES):
            sums = repeat(0.0)
            for row in range(rows):
                sums += repeat(gathered[row, index]) * load(gathered[row], start)
            store(cross[index], start, sums)
    cross[0, 0] += walk.factor.floors[slot]


@inlined
def _fill_sizes(averages: Averages, by_size: Floats, bars: Bars, rank: int, count: int, most: int) -> None:
    """The node's own model has been visited already, so size 0 is left out like those above `most`."""
    ways = 1
    for size in range(count + 1):
        by_size[PRIOR, size], by_size[BAR, size], by_size[PER_DF, size] = 0.0, -1.0, 0.0
        if 0 < size <= most:
            by_size[PRIOR, size] = np.exp(averages.n / 2 * (averages.shift[rank] - averages.shift[rank + size]))
            by_size[BAR, size], by_size[PER_DF, size] = bars.sse[rank + size], 1 / (averages.n - rank - size)
            ways = ways * (count - size + 1) // size
            averages.scored[0] += ways


@inlined
def _record_lanes(walk: Walk, bars: Bars, finds: Finds, slot: int, count: int) -> None:
    for lane in range(1 << count):
        sse, rank = walk.batch.products[lane], walk.stack.nodes[slot, RANK] + SIZES[lane]
        if sse < walk.batch.by_size[BAR, SIZES[lane]] and sse < bars.sse[rank]:
            record(finds, walk.stack.states[slot], False, sse, rank)
            lower_bar(bars, finds, rank, sse)
            for bit in range(count):
                finds.models[finds.filled[0] - 1, walk.members[1, count - 1 - bit]] = lane >> bit & 1
