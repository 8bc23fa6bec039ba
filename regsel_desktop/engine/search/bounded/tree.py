"""Branch and bound from both ends, on cross-products.

A node has terms that are in, terms that are open, and a range of sizes that could still beat their bars. Over the
open columns it holds the CROSS products given the terms that are in, and the INVERSE with all of them in. Taking a
column is an elimination in the first, and dropping one is the same elimination in the second.
"""

from typing import NamedTuple

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.compiled.simd import LANES, entry, inlined, load, repeat, store
from regsel_desktop.engine.search.bounded import bounds
from regsel_desktop.engine.search.bounded.blocks import Blocks, price_blocks
from regsel_desktop.engine.search.bounded.bounds import DIAGONAL, FIRST_ROW, RESPONSE, Prices
from regsel_desktop.engine.search.found_buffer import Bars, Finds, lower_bar, record
from regsel_desktop.engine.search.stack import END, Stack, can_step, top_and_next
from regsel_desktop.engine.search.states import CLASHES, IN, NEEDS, OPEN, OUT, Codes, Links, copy_state, leave, take

CROSS, INVERSE = range(2)
# A node: its open columns and open terms, the rank and number of the terms that are in, and its range of sizes.
COLUMNS, TERMS, RANK, SIZE, LOW, HIGH = range(6)

Sizes = tuple[int, int]  # the lowest and the highest


class Tree(NamedTuple):
    stack: Stack
    sides: Floats  # by slot, CROSS and INVERSE
    sse: Floats  # by slot, with no open term in and with all of them
    term_of: Ints  # by slot, for each open column
    prices: Prices
    blocks: Blocks
    has_clashes: bool
    caution: float  # 1 for a proof. A scout sees less of the slack below each bar, and so skips more than is safe.


@entry
def search_on(tree: Tree, links: Links, bars: Bars, finds: Finds, budget: int) -> None:
    """Work for about `budget` nanoseconds."""
    while budget > 0 and finds.filled[0] < finds.enough and can_step(tree.stack):
        slot, child = top_and_next(tree.stack)
        columns = tree.stack.nodes[slot, COLUMNS]
        budget -= 100 + columns * columns // 2
        unit = _narrow(tree, links, bars, finds, slot)
        if unit < 0:
            tree.stack.span[END] -= 1
        else:
            budget -= _branch(tree, links, bars, slot, child, unit) * columns * columns // 4


@inlined
def _narrow(tree: Tree, links: Links, bars: Bars, finds: Finds, slot: int) -> int:
    """Close sizes from both ends, cheap tests first. Gives the unit to branch on, or -1 if no size is left."""
    node, cross, inverse = tree.stack.nodes[slot], tree.sides[slot, CROSS], tree.sides[slot, INVERSE]
    columns, single, sse_none = node[COLUMNS], node[COLUMNS] == node[TERMS], tree.sse[slot, CROSS]
    fixed, units = (node[SIZE], node[TERMS]) if bars.by_terms else (node[RANK], columns)
    low, high = _close_ends(tree, links, bars, finds, slot, fixed, fixed + units)
    if low <= high and units == columns and low == fixed + 1:
        low += not bounds.one_column_gains(cross, columns, sse_none - bars.sse[low])
    if low > high:
        return -1
    if single:
        dearest = bounds.price_columns(tree.prices, inverse, columns)
    else:
        dearest = price_blocks(tree.blocks, tree.prices, inverse, tree.term_of[slot, :columns], bars.by_terms)
    low, high = _close_by_costs(tree, bars, slot, units, fixed + units, low, high)
    if low <= high <= fixed + 3 and units == columns and low == fixed + 2:
        low += not bounds.two_columns_gain(cross, columns, sse_none - bars.sse[low])
    if low > high:
        return -1
    if single:
        bounds.share_columns(tree.prices, inverse, columns)
    node[LOW], node[HIGH] = _close_by_shares(tree, bars, slot, units, fixed + units, low, high)
    return dearest if node[LOW] <= node[HIGH] else -1


@inlined
def _slack(tree: Tree, bars: Bars, slot: int, size: int) -> float:
    """How much dropping terms may cost, if a model of this size is to beat its bar."""
    return float((bars.sse[size] - tree.sse[slot, INVERSE]) * tree.caution)


@inlined
def _close_ends(tree: Tree, links: Links, bars: Bars, finds: Finds, slot: int, fixed: int, full: int) -> Sizes:
    """Report the two models that a node knows exactly, unless an earlier node has dealt with their sizes."""
    node, sse_none, sse_all = tree.stack.nodes[slot], tree.sse[slot, CROSS], tree.sse[slot, INVERSE]
    widest = 1 if node[COLUMNS] == node[TERMS] else tree.blocks.factor.shape[1]
    low, high = max(node[LOW], fixed), min(node[HIGH], full, fixed + (links.cap - node[SIZE]) * widest)
    if low <= high and high == full:
        if sse_all < bars.sse[high] and _all_admissible(tree, links, slot):
            record(finds, tree.stack.states[slot], True, sse_all, node[RANK] + node[COLUMNS])
            lower_bar(bars, finds, high, sse_all)
        high -= 1
    if low <= high and low == fixed:
        if sse_none < bars.sse[low]:
            record(finds, tree.stack.states[slot], False, sse_none, node[RANK])
            lower_bar(bars, finds, low, sse_none)
        low += 1
    while low <= high and sse_all >= bars.sse[high]:
        high -= 1
    return low, high


@inlined
def _close_by_costs(tree: Tree, bars: Bars, slot: int, units: int, full: int, low: int, high: int) -> Sizes:
    while low <= high and bounds.too_few_cheap(tree.prices, units, full - high, _slack(tree, bars, slot, high)):
        high -= 1
    while low < high and bounds.too_few_cheap(tree.prices, units, full - low, _slack(tree, bars, slot, low)):
        low += 1
    return low, high


@inlined
def _close_by_shares(tree: Tree, bars: Bars, slot: int, units: int, full: int, low: int, high: int) -> Sizes:
    bounds.sum_smallest_shares(tree.prices, units)
    while low <= high and tree.prices.least[full - high] >= _slack(tree, bars, slot, high):
        high -= 1
    while low < high and tree.prices.least[full - low] >= _slack(tree, bars, slot, low):
        low += 1
    return low, high


@inlined
def _all_admissible(tree: Tree, links: Links, slot: int) -> bool:
    node, term_of = tree.stack.nodes[slot], tree.term_of[slot]
    for first in range(node[COLUMNS] if tree.has_clashes else 0):
        for second in range(first):
            if links.between[term_of[first], term_of[second]] & CLASHES:
                return False
    return bool(node[SIZE] + node[TERMS] <= links.cap)


@inlined
def _branch(tree: Tree, links: Links, bars: Bars, slot: int, child: int, unit: int) -> int:
    """The slot goes on without the unit's term, below a child with it. Gives the number of eliminations."""
    stack, node, state = tree.stack, tree.stack.nodes[slot], tree.stack.states[slot]
    single = node[COLUMNS] == node[TERMS]
    owner = tree.term_of[slot] if single else tree.prices.owner
    term, slack = owner[unit], -1.0
    for size in range(node[LOW], node[HIGH] + 1):
        slack = max(slack, _slack(tree, bars, slot, size))
    if tree.prices.cost[unit] >= slack:
        units = node[TERMS] if bars.by_terms else node[COLUMNS]
        if not _take_dear_terms(links, state, tree.prices.cost[:units], owner, slack):
            stack.span[END] -= 1
            return 0
        return _settle(tree, slot, slot)
    term = _open_margin(links, state, term)
    copy_state(state, stack.states[child])
    take(links, stack.states[child], term)
    leave(links, state, term)
    stack.span[END] += 1
    if links.linked[term] or not single:
        return _settle(tree, slot, child) + _settle(tree, slot, slot)
    _remove(tree, slot, child, unit, CROSS)
    _remove(tree, slot, slot, unit, INVERSE)
    stack.nodes[child, SIZE] += 1
    stack.nodes[child, TERMS] -= 1
    node[TERMS] -= 1
    return 0


@inlined
def _open_margin(links: Links, state: Codes, term: int) -> int:
    """An open term that this one needs, or else itself. Dropping a margin drops more, so it is the better branch."""
    for other in range(len(state) if links.linked[term] else 0):
        if state[other] == OPEN and links.between[term, other] & NEEDS:
            return other
    return term


@inlined
def _take_dear_terms(links: Links, state: Codes, cost: Floats, owner: Ints, slack: float) -> bool:
    """Put in every term that is too dear to drop. False if two of them clash."""
    for unit in range(len(cost)):
        if cost[unit] >= slack:
            if state[owner[unit]] == OUT:
                return False
            take(links, state, owner[unit])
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
    _eliminate(pivoted, tree.sides[slot, side], column, last, tree.prices.spare)
    if source != slot:
        _copy_node(tree, source, slot, 1 - side)
    _delete(tree.sides[slot, 1 - side], column, last)
    tree.sse[slot, side] = tree.sse[source, side] + (-change if side == CROSS else change)
    tree.term_of[slot, column] = tree.term_of[slot, last]
    nodes[slot, COLUMNS] = last
    nodes[slot, RANK] += side == CROSS


@inlined
def _copy_node(tree: Tree, source: int, slot: int, side: int) -> None:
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
    for start in range(0, last + 1, LANES):
        store(side[FIRST_ROW + column], start, load(side[FIRST_ROW + last], start))
    for row in range(FIRST_ROW + last):
        side[row, column] = side[row, last]
        side[row, last] = 0.0
    side[DIAGONAL, last] = 1.0
