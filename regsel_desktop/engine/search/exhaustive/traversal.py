"""Visit the models of a state in a fixed order of terms, on orthogonal updates.

When weighing, it visits every one, and passes the last few terms to a batch wherever that is safe.
Otherwise it skips a node whose floor beats no cutoff.
"""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.kernel import entry, inlined
from regsel_desktop.engine.compiled.simd import LANES, load, repeat, store
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE
from regsel_desktop.engine.search.exhaustive import averaging, batch, triangle
from regsel_desktop.engine.search.exhaustive.averaging import FIRST_COLUMN, RESPONSE, VARIANCE, Averages
from regsel_desktop.engine.search.exhaustive.batch import CUTOFF, MIN_BATCH_COLUMNS, PER_DF, PRIOR, SIDE, SIZES, Batch
from regsel_desktop.engine.search.exhaustive.triangle import Factor
from regsel_desktop.engine.search.found_buffer import Cutoffs, FoundBuffer, lower_cutoff, record
from regsel_desktop.engine.search.stack import END, Stack, can_step, top_and_next
from regsel_desktop.engine.search.states import IN, OPEN, OUT, Codes, PackedRules, copy_state, leave, take

# A node: its place in the order, the rows of its triangle, its rank, its terms that are in, how many of those
# the order has yet to reach, the length of its path, and whether its own model is still to be visited.
PLACE, ROWS, RANK, SIZE, PENDING, LENGTH, FRESH = range(7)


class Traversal(NamedTuple):
    """A depth-first visit of a state's models, in progress."""

    stack: Stack
    factor: Factor
    order: Ints
    remaining: Ints  # the number of columns from each place in the order on; the triangle has them in reverse
    weighs: bool
    batchable_from: int  # from this place on, terms are single columns with no rule among them
    averages: Averages
    batch: Batch
    members: Ints  # the columns of a batch, and their terms


@entry
def advance_traversal(
    traversal: Traversal, rules: PackedRules, cutoffs: Cutoffs, buffer: FoundBuffer, budget: int
) -> None:
    """Visit models for about `budget` nanoseconds, or until the buffer or the stack is full."""
    stack = traversal.stack
    while budget > 0 and buffer.filled[0] < buffer.enough and can_step(stack):
        slot, child = top_and_next(stack)
        node = stack.nodes[slot]
        budget -= 40 + 4 * node[LENGTH]
        alive = _visit(traversal, cutoffs, buffer, slot) if node[FRESH] and not node[PENDING] else True
        node[FRESH] = False
        if not (
            alive
            and _reach_next_term(traversal, rules, slot)
            and (traversal.weighs or _promising(traversal, rules, cutoffs, slot))
        ):
            stack.span[END] -= 1
            continue
        if node[PLACE] >= traversal.batchable_from and not node[PENDING]:
            lanes = _weigh_batch(traversal, rules, cutoffs, buffer, slot)
            if lanes:
                budget -= 500 + 2 * lanes
                stack.span[END] -= 1
                continue
        is_in = stack.states[slot, traversal.order[node[PLACE]]] == IN
        if is_in or _push_with_term(traversal, rules, slot, child):
            budget -= _include(traversal, rules, slot, slot if is_in else child)


@inlined
def _push_with_term(traversal: Traversal, rules: PackedRules, slot: int, child: int) -> bool:
    """The slot goes on without the next term, below a child with it. False if the cap allows no such child."""
    nodes, states, term = (
        traversal.stack.nodes,
        traversal.stack.states,
        traversal.order[traversal.stack.nodes[slot, PLACE]],
    )
    copy_state(states[slot], states[child])
    taken = take(rules, states[child], term)
    leave(rules, states[slot], term)
    if nodes[slot, SIZE] + taken > rules.cap:
        return False
    for field in range(FRESH + 1):
        nodes[child, field] = nodes[slot, field]
    nodes[child, SIZE] += taken
    nodes[child, PENDING] += taken
    traversal.factor.floors[child] = traversal.factor.floors[slot]
    traversal.stack.span[END] += 1
    return True


@inlined
def _visit(traversal: Traversal, cutoffs: Cutoffs, buffer: FoundBuffer, slot: int) -> bool:
    """Report a node's own model. False if it has no score, for then no larger model has one."""
    node, sse = traversal.stack.nodes[slot], traversal.factor.floors[slot]
    for row in range(node[ROWS]):
        sse += traversal.factor.responses[slot, row] ** 2
    if not cutoffs.by_terms and (sse <= cutoffs.perfect_sse or np.isnan(traversal.averages.shift[node[RANK]])):
        return False
    size = node[SIZE] if cutoffs.by_terms else node[RANK]
    if sse < cutoffs.sse[size]:
        record(buffer, traversal.stack.states[slot], False, sse, node[RANK])
        lower_cutoff(cutoffs, buffer, size, sse)
    if traversal.weighs:
        averaging.add_model(traversal.averages, slot, node[LENGTH], node[SIZE], sse, node[RANK])
    return True


@inlined
def _reach_next_term(traversal: Traversal, rules: PackedRules, slot: int) -> bool:
    """Skip the terms that are out. False if no term can be added."""
    node, state = traversal.stack.nodes[slot], traversal.stack.states[slot]
    if node[SIZE] == rules.cap and not node[PENDING]:
        return False
    while node[PLACE] < len(traversal.order) and state[traversal.order[node[PLACE]]] == OUT:
        node[PLACE] += 1
    node[ROWS] = triangle.settle_rows(traversal.factor, slot, node[ROWS], traversal.remaining[node[PLACE]])
    return bool(node[PLACE] < len(traversal.order))


@inlined
def _promising(traversal: Traversal, rules: PackedRules, cutoffs: Cutoffs, slot: int) -> bool:
    """Whether some model below this node could beat its cutoff."""
    node, floor = traversal.stack.nodes[slot], traversal.factor.floors[slot]
    if not cutoffs.by_terms:
        return bool(floor < cutoffs.sse[node[RANK]])
    largest = min(rules.cap, node[SIZE] - node[PENDING] + len(traversal.order) - node[PLACE])
    for size in range(node[SIZE] + (node[PENDING] == 0), largest + 1):
        if floor < cutoffs.sse[size] and (
            not cutoffs.tied[size]
            or _can_precede(traversal.stack.states[slot], size - node[SIZE], cutoffs.rivals[size])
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
def _include(traversal: Traversal, rules: PackedRules, source: int, slot: int) -> int:
    """Take the columns of the next term, from the source's matrices into the slot's. Gives the work done."""
    node, factor, averages = traversal.stack.nodes[slot], traversal.factor, traversal.averages
    place = node[PLACE]
    if traversal.weighs:
        averages.path_terms[node[SIZE] - node[PENDING]] = averages.term_rows[traversal.order[place]]
    node[PLACE], node[PENDING], node[FRESH] = place + 1, node[PENDING] - 1, True
    is_last = node[SIZE] == rules.cap and not node[PENDING]
    first, work = traversal.remaining[place + 1] if is_last else 0, 0
    for column in range(traversal.remaining[place] - 1, traversal.remaining[place + 1] - 1, -1):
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
        if traversal.weighs:
            _extend_path(traversal, source, slot, column, first, slope, scale)
        node[RANK] += adds_rank
        node[LENGTH] += adds_rank
        source = slot
    return work


@inlined
def _extend_path(
    traversal: Traversal, source: int, slot: int, column: int, first: int, slope: float, scale: float
) -> None:
    """Add a column to the path's coefficients. A scale of zero, for an aliased column, only copies."""
    before, after, length = (
        traversal.averages.slopes[source],
        traversal.averages.slopes[slot],
        traversal.stack.nodes[slot, LENGTH],
    )
    taken = before[FIRST_COLUMN + column]
    traversal.averages.path[length] = traversal.averages.column_rows[column]
    averaging.extend_row(before[RESPONSE], after[RESPONSE], taken, length, slope)
    averaging.extend_variances(before[VARIANCE], after[VARIANCE], taken, length, scale * scale)
    for other in range(first, column):
        row = FIRST_COLUMN + other
        averaging.extend_row(before[row], after[row], taken, length, traversal.factor.pivot_row[other] * scale)


@entry
def _weigh_batch(traversal: Traversal, rules: PackedRules, cutoffs: Cutoffs, buffer: FoundBuffer, slot: int) -> int:
    """Weigh all that can be added to a node's model. Gives the number of lanes, or 0 if a batch will not do."""
    node, averages, lanes = traversal.stack.nodes[slot], traversal.averages, traversal.batch
    count = _gather_members(traversal, slot)
    most = min(count, rules.cap - node[SIZE], averages.n - 1 - node[RANK])
    while most > 0 and np.isnan(averages.shift[node[RANK] + most]):
        most -= 1
    if count < MIN_BATCH_COLUMNS or 4 * most < count:
        return 0
    _gather_cross(traversal, slot, count)
    least_sse, rank = batch.trusted_sse(lanes, count, averages.n), node[RANK]
    if least_sse <= 2 * cutoffs.perfect_sse:
        return 0
    if averages.n / 2 * (averages.shift[rank + most] - averages.shift[rank]) > batch.MAX_LOG_PRIOR_RATIO:
        return 0
    # Without the lane that holds every column, a column's heaviest model could be too light to tell.
    if most < count and averages.n / 2 * np.log(lanes.cross[0, 0] / least_sse) > batch.MAX_LOG_RATIO:
        return 0
    _fill_sizes(averages, lanes.by_size, cutoffs, rank, count, most)
    batch.fit_lanes(lanes, count)
    if batch.weigh_lanes(lanes, count, averages.n, least_sse):
        _record_lanes(traversal, cutoffs, buffer, slot, count)
    mse_sum, log_unit = batch.sum_lanes(lanes, count), averaging.log_weight(averages, least_sse, rank)
    for index in range(count):
        averaging.add_batch_column(
            averages, lanes, index + 1, traversal.members[0, index], traversal.members[1, index], log_unit
        )
    averaging.add_batch_path(
        averages, lanes, slot, node[LENGTH], node[SIZE], traversal.members[0, :count], log_unit, mse_sum
    )
    return 1 << count


@inlined
def _gather_members(traversal: Traversal, slot: int) -> int:
    """List the open terms and their columns in `members`, and give their number."""
    count = 0
    for place in range(traversal.stack.nodes[slot, PLACE], len(traversal.order)):
        if traversal.stack.states[slot, traversal.order[place]] == OPEN:
            traversal.members[0, count], traversal.members[1, count] = (
                traversal.remaining[place + 1],
                traversal.order[place],
            )
            count += 1
    return count


@inlined
def _gather_cross(traversal: Traversal, slot: int, count: int) -> None:
    """Form the cross-products of the response and the batch's columns."""
    rows, gathered, cross = traversal.stack.nodes[slot, ROWS], traversal.batch.square, traversal.batch.cross
    for row in range(rows):
        gathered[row, 0] = traversal.factor.responses[slot, row]
        for index in range(SIDE - 1):
            column = traversal.members[0, index] if index < count else -1
            gathered[row, index + 1] = traversal.factor.triangles[slot, row, column] if column >= row else 0.0
    for index in range(count + 1):
        for start in range(0, SIDE, LANES):
            sums = repeat(0.0)
            for row in range(rows):
                sums += repeat(gathered[row, index]) * load(gathered[row], start)
            store(cross[index], start, sums)
    cross[0, 0] += traversal.factor.floors[slot]


@inlined
def _fill_sizes(averages: Averages, by_size: Floats, cutoffs: Cutoffs, rank: int, count: int, most: int) -> None:
    """The node's own model has been visited already, so size 0 is left out like those above `most`."""
    ways = 1
    for size in range(count + 1):
        by_size[PRIOR, size], by_size[CUTOFF, size], by_size[PER_DF, size] = 0.0, -1.0, 0.0
        if 0 < size <= most:
            by_size[PRIOR, size] = np.exp(averages.n / 2 * (averages.shift[rank] - averages.shift[rank + size]))
            by_size[CUTOFF, size], by_size[PER_DF, size] = cutoffs.sse[rank + size], 1 / (averages.n - rank - size)
            ways = ways * (count - size + 1) // size
            averages.scored[0] += ways


@inlined
def _record_lanes(traversal: Traversal, cutoffs: Cutoffs, buffer: FoundBuffer, slot: int, count: int) -> None:
    """Report each model of the batch that beats its cutoff."""
    for lane in range(1 << count):
        sse, rank = traversal.batch.products[lane], traversal.stack.nodes[slot, RANK] + SIZES[lane]
        if sse < traversal.batch.by_size[CUTOFF, SIZES[lane]] and sse < cutoffs.sse[rank]:
            record(buffer, traversal.stack.states[slot], False, sse, rank)
            lower_cutoff(cutoffs, buffer, rank, sse)
            for bit in range(count):
                buffer.models[buffer.filled[0] - 1, traversal.members[1, count - 1 - bit]] = lane >> bit & 1
