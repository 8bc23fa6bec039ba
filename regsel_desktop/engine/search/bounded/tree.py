"""Branch and bound from both ends, on cross-products.

A node has terms that are in, terms that are open, and a range of sizes that could still beat their cutoffs. Over the
open columns it holds the CROSS products given the terms that are in, and the INVERSE with all of them in. Taking a
column is an elimination in the first, and dropping one is the same elimination in the second.
"""

from typing import NamedTuple

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.compiled.kernel import entry, inlined
from regsel_desktop.engine.compiled.simd import LANES, load, repeat, store
from regsel_desktop.engine.search.bounded import bounds
from regsel_desktop.engine.search.bounded.blocks import Blocks, cost_blocks
from regsel_desktop.engine.search.bounded.bounds import DIAGONAL, FIRST_ROW, RESPONSE, DropCosts
from regsel_desktop.engine.search.found_buffer import Cutoffs, FoundBuffer, lower_cutoff, record
from regsel_desktop.engine.search.stack import END, Stack, can_step, top_and_next
from regsel_desktop.engine.search.states import (
    CLASHES,
    IN,
    NEEDS,
    OPEN,
    OUT,
    Codes,
    PackedRules,
    copy_state,
    leave,
    take,
)

CROSS, INVERSE = range(2)
# A node: its open columns and open terms, the rank and number of the terms that are in, and its range of sizes.
COLUMNS, TERMS, RANK, SIZE, LOW, HIGH = range(6)

Sizes = tuple[int, int]  # the lowest and the highest


class Tree(NamedTuple):
    """A branch-and-bound search in progress."""

    stack: Stack
    sides: Floats  # by slot, CROSS and INVERSE
    sse: Floats  # by slot, with no open term in and with all of them
    term_of: Ints  # by slot, for each open column
    drop_costs: DropCosts
    blocks: Blocks
    has_clashes: bool
    # 1 for a proof. A heuristic pass sees less of the slack below each cutoff, and so skips more than is safe.
    slack_factor: float


@entry
def advance_tree(tree: Tree, rules: PackedRules, cutoffs: Cutoffs, buffer: FoundBuffer, budget: int) -> None:
    """Search for about `budget` nanoseconds, or until the buffer or the stack is full."""
    while budget > 0 and buffer.filled[0] < buffer.enough and can_step(tree.stack):
        slot, child = top_and_next(tree.stack)
        columns = tree.stack.nodes[slot, COLUMNS]
        budget -= 100 + columns * columns // 2
        unit = _narrow(tree, rules, cutoffs, buffer, slot)
        if unit < 0:
            tree.stack.span[END] -= 1
        else:
            budget -= _branch(tree, rules, cutoffs, slot, child, unit) * columns * columns // 4


@inlined
def _narrow(tree: Tree, rules: PackedRules, cutoffs: Cutoffs, buffer: FoundBuffer, slot: int) -> int:
    """Close sizes from both ends, cheap tests first. Gives the unit to branch on, or -1 if no size is left."""
    node, cross, inverse = tree.stack.nodes[slot], tree.sides[slot, CROSS], tree.sides[slot, INVERSE]
    columns, single, sse_none = node[COLUMNS], node[COLUMNS] == node[TERMS], tree.sse[slot, CROSS]
    fixed, units = (node[SIZE], node[TERMS]) if cutoffs.by_terms else (node[RANK], columns)
    low, high = _close_ends(tree, rules, cutoffs, buffer, slot, fixed, fixed + units)
    if low <= high and units == columns and low == fixed + 1:
        low += not bounds.one_column_gains(cross, columns, sse_none - cutoffs.sse[low])
    if low > high:
        return -1
    if single:
        costliest = bounds.cost_columns(tree.drop_costs, inverse, columns)
    else:
        costliest = cost_blocks(tree.blocks, tree.drop_costs, inverse, tree.term_of[slot, :columns], cutoffs.by_terms)
    low, high = _close_by_costs(tree, cutoffs, slot, units, fixed + units, low, high)
    if low <= high <= fixed + 3 and units == columns and low == fixed + 2:
        low += not bounds.two_columns_gain(cross, columns, sse_none - cutoffs.sse[low])
    if low > high:
        return -1
    if single:
        bounds.share_columns(tree.drop_costs, inverse, columns)
    node[LOW], node[HIGH] = _close_by_shares(tree, cutoffs, slot, units, fixed + units, low, high)
    return costliest if node[LOW] <= node[HIGH] else -1


@inlined
def _slack(tree: Tree, cutoffs: Cutoffs, slot: int, size: int) -> float:
    """How much dropping terms may cost, if a model of this size is to beat its cutoff."""
    return float((cutoffs.sse[size] - tree.sse[slot, INVERSE]) * tree.slack_factor)


@inlined
def _close_ends(
    tree: Tree, rules: PackedRules, cutoffs: Cutoffs, buffer: FoundBuffer, slot: int, fixed: int, full: int
) -> Sizes:
    """Report the two models that a node knows exactly, unless an earlier node has dealt with their sizes."""
    node, sse_none, sse_all = tree.stack.nodes[slot], tree.sse[slot, CROSS], tree.sse[slot, INVERSE]
    widest = 1 if node[COLUMNS] == node[TERMS] else tree.blocks.factor.shape[1]
    low, high = max(node[LOW], fixed), min(node[HIGH], full, fixed + (rules.cap - node[SIZE]) * widest)
    if low <= high and high == full:
        if sse_all < cutoffs.sse[high] and _all_admissible(tree, rules, slot):
            record(buffer, tree.stack.states[slot], True, sse_all, node[RANK] + node[COLUMNS])
            lower_cutoff(cutoffs, buffer, high, sse_all)
        high -= 1
    if low <= high and low == fixed:
        if sse_none < cutoffs.sse[low]:
            record(buffer, tree.stack.states[slot], False, sse_none, node[RANK])
            lower_cutoff(cutoffs, buffer, low, sse_none)
        low += 1
    while low <= high and sse_all >= cutoffs.sse[high]:
        high -= 1
    return low, high


@inlined
def _close_by_costs(tree: Tree, cutoffs: Cutoffs, slot: int, units: int, full: int, low: int, high: int) -> Sizes:
    """The range of sizes, less those at its ends that the costs of single terms rule out."""
    while low <= high and bounds.too_few_cheap(tree.drop_costs, units, full - high, _slack(tree, cutoffs, slot, high)):
        high -= 1
    while low < high and bounds.too_few_cheap(tree.drop_costs, units, full - low, _slack(tree, cutoffs, slot, low)):
        low += 1
    return low, high


@inlined
def _close_by_shares(tree: Tree, cutoffs: Cutoffs, slot: int, units: int, full: int, low: int, high: int) -> Sizes:
    """The range of sizes, less those at its ends that the sums of shares rule out."""
    bounds.sum_smallest_shares(tree.drop_costs, units)
    while low <= high and tree.drop_costs.least[full - high] >= _slack(tree, cutoffs, slot, high):
        high -= 1
    while low < high and tree.drop_costs.least[full - low] >= _slack(tree, cutoffs, slot, low):
        low += 1
    return low, high


@inlined
def _all_admissible(tree: Tree, rules: PackedRules, slot: int) -> bool:
    """Whether the model with every open term in obeys the rules."""
    node, term_of = tree.stack.nodes[slot], tree.term_of[slot]
    for first in range(node[COLUMNS] if tree.has_clashes else 0):
        for second in range(first):
            if rules.between[term_of[first], term_of[second]] & CLASHES:
                return False
    return bool(node[SIZE] + node[TERMS] <= rules.cap)


@inlined
def _branch(tree: Tree, rules: PackedRules, cutoffs: Cutoffs, slot: int, child: int, unit: int) -> int:
    """The slot goes on without the unit's term, below a child with it. Gives the number of eliminations."""
    stack, node, state = tree.stack, tree.stack.nodes[slot], tree.stack.states[slot]
    single = node[COLUMNS] == node[TERMS]
    owner = tree.term_of[slot] if single else tree.drop_costs.owner
    term, slack = owner[unit], -1.0
    for size in range(node[LOW], node[HIGH] + 1):
        slack = max(slack, _slack(tree, cutoffs, slot, size))
    if tree.drop_costs.cost[unit] >= slack:
        units = node[TERMS] if cutoffs.by_terms else node[COLUMNS]
        if not _take_costly_terms(rules, state, tree.drop_costs.cost[:units], owner, slack):
            stack.span[END] -= 1
            return 0
        return _settle(tree, slot, slot)
    term = _open_margin(rules, state, term)
    copy_state(state, stack.states[child])
    take(rules, stack.states[child], term)
    leave(rules, state, term)
    stack.span[END] += 1
    if rules.linked[term] or not single:
        return _settle(tree, slot, child) + _settle(tree, slot, slot)
    _remove(tree, slot, child, unit, CROSS)
    _remove(tree, slot, slot, unit, INVERSE)
    stack.nodes[child, SIZE] += 1
    stack.nodes[child, TERMS] -= 1
    node[TERMS] -= 1
    return 0


@inlined
def _open_margin(rules: PackedRules, state: Codes, term: int) -> int:
    """An open term that this one needs, or else itself. Dropping a margin drops more, so it is the better branch."""
    for other in range(len(state) if rules.linked[term] else 0):
        if state[other] == OPEN and rules.between[term, other] & NEEDS:
            return other
    return term


@inlined
def _take_costly_terms(rules: PackedRules, state: Codes, cost: Floats, owner: Ints, slack: float) -> bool:
    """Put in every term that is too costly to drop. False if two of them clash."""
    for unit in range(len(cost)):
        if cost[unit] >= slack:
            if state[owner[unit]] == OUT:
                return False
            take(rules, state, owner[unit])
    return True


@entry
def _settle(tree: Tree, source: int, slot: int) -> int:
    """Remove the columns of the terms that the slot's state has decided, and give their number."""
    state, node, before = tree.stack.states[slot], tree.stack.nodes[slot], tree.stack.nodes[source, COLUMNS]
    for column in range(before - 1, -1, -1):
        decided = state[tree.term_of[source, column]]
        if decided != OPEN:
            _remove(tree, source, slot, column, CROSS if decided == IN else INVERSE)
            source = slot
    size = terms = 0
    for term in range(len(state)):
        size += state[term] == IN
        terms += state[term] == OPEN
    node[SIZE], node[TERMS] = size, terms
    return int(before - node[COLUMNS])


@inlined
def _remove(tree: Tree, source: int, slot: int, column: int, side: int) -> None:
    """Eliminate a column on one side and delete it on the other. The last column takes its place."""
    nodes, pivoted, last = tree.stack.nodes, tree.sides[source, side], tree.stack.nodes[source, COLUMNS] - 1
    change = pivoted[RESPONSE, column] ** 2 / pivoted[DIAGONAL, column]
    _eliminate(pivoted, tree.sides[slot, side], column, last, tree.drop_costs.spare)
    if source != slot:
        _copy_node(tree, source, slot, 1 - side)
    _delete(tree.sides[slot, 1 - side], column, last)
    tree.sse[slot, side] = tree.sse[source, side] + (-change if side == CROSS else change)
    tree.term_of[slot, column] = tree.term_of[slot, last]
    nodes[slot, COLUMNS] = last
    nodes[slot, RANK] += side == CROSS


@inlined
def _copy_node(tree: Tree, source: int, slot: int, side: int) -> None:
    """Copy a node and one of its sides to another slot."""
    nodes, columns = tree.stack.nodes, tree.stack.nodes[source, COLUMNS]
    for field in range(HIGH + 1):
        nodes[slot, field] = nodes[source, field]
    tree.sse[slot, side] = tree.sse[source, side]
    for column in range(columns):
        tree.term_of[slot, column] = tree.term_of[source, column]
    before, after = tree.sides[source, side], tree.sides[slot, side]
    for row in range(FIRST_ROW + columns):
        for start in range(0, columns, LANES):
            store(after[row], start, load(before[row], start))


@inlined
def _eliminate(before: Floats, after: Floats, column: int, last: int, pivot_row: Floats) -> None:
    """Sweep a column out of a side, and delete it."""
    scale = 1 / before[DIAGONAL, column]
    slope = before[RESPONSE, column] * scale
    for start in range(0, last + 1, LANES):
        pivot = load(before[FIRST_ROW + column], start)
        store(pivot_row, start, pivot * repeat(scale))
        store(after[RESPONSE], start, load(before[RESPONSE], start) - repeat(slope) * pivot)
        store(after[DIAGONAL], start, load(before[DIAGONAL], start) - repeat(scale) * pivot * pivot)
    for row in range(FIRST_ROW, FIRST_ROW + last + 1):
        factor = repeat(before[row, column])
        for start in range(0, last + 1, LANES):
            store(after[row], start, load(before[row], start) - factor * load(pivot_row, start))
    _delete(after, column, last)


@inlined
def _delete(side: Floats, column: int, last: int) -> None:
    """Put the last row and column in the place of this one, and restore the padding."""
    for start in range(0, last + 1, LANES):
        store(side[FIRST_ROW + column], start, load(side[FIRST_ROW + last], start))
    for row in range(FIRST_ROW + last):
        side[row, column] = side[row, last]
        side[row, last] = 0.0
    side[DIAGONAL, last] = 1.0
