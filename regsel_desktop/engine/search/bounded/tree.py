"""Branch and bound from both ends, on cross-products.

A node has terms that are in, terms that are open, and a range of sizes that could still beat their cutoffs. Over the
open columns it holds the CROSS products given the terms that are in, and the INVERSE with all of them in. Taking a
column is an elimination in the first, and dropping one is the same elimination in the second.

Where sizes are ranks, the spare columns of dependencies are not counted. That can only understate a model's rank, and
so overstate its cutoff.
"""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.compiled.kernel import entry, inlined, internal
from regsel_desktop.engine.search.bounded import bounds, sides
from regsel_desktop.engine.search.bounded.blocks import Blocks, correlate_blocks, cost_blocks
from regsel_desktop.engine.search.bounded.bounds import COST, LEAST, SCRATCH, Sheet
from regsel_desktop.engine.search.bounded.dependencies import Dependencies, copy_dependencies, prepare_removal
from regsel_desktop.engine.search.bounded.sides import DIAGONAL, FIRST_ROW, RESPONSE
from regsel_desktop.engine.search.found_buffer import Cutoffs, FoundBuffer, lower_cutoff, record
from regsel_desktop.engine.search.stack import END, Stack, can_step, height, top_and_next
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
# A node: its open columns and open terms, the rank and number of the terms that are in, its dependencies, and its
# range of sizes.
COLUMNS, TERMS, RANK, SIZE, NULLITY, LOW, HIGH = range(7)
# How often a node improves its bound: at first, and when it can start from its parent's.
FIRST_ROUNDS = 12
ROUNDS = 3

Sizes = tuple[int, int]  # the lowest and the highest


class Tree(NamedTuple):
    """A branch-and-bound search in progress."""

    stack: Stack
    sides: Floats  # by slot, CROSS and INVERSE
    sse: Floats  # by slot, with no open term in and with all of them
    term_of: Ints  # by slot, for each open column
    dependencies: Dependencies
    guesses: Floats  # by slot, the anchor and the weight of each term
    prices: Floats  # by slot; zero until the cutoffs give one
    sheet: Sheet
    blocks: Blocks
    has_clashes: bool


@entry
def advance_tree(tree: Tree, rules: PackedRules, cutoffs: Cutoffs, buffer: FoundBuffer, budget: int) -> None:
    """Search for about `budget` nanoseconds, or until the buffer or the stack is full, or the newest node is worn."""
    while budget > 0 and buffer.filled[0] < buffer.enough and can_step(tree.stack):
        slot, child = top_and_next(tree.stack)
        if not tree.dependencies.spread[slot] <= tree.dependencies.max_spread:
            return
        columns = tree.stack.nodes[slot, COLUMNS]
        budget -= 300 + columns * columns
        if _narrow(tree, rules, cutoffs, buffer, slot):
            budget -= _branch(tree, rules, cutoffs, slot, child) * columns * columns // 4
        else:
            tree.stack.span[END] -= 1


def pop_worn(tree: Tree) -> list[Codes]:
    """Remove the newest node, and give its state, if exchanges may have cost it more digits than the margin allows."""
    slot = (tree.stack.span[END] - 1) % len(tree.stack.states)
    if not height(tree.stack) or tree.dependencies.spread[slot] <= tree.dependencies.max_spread:
        return []
    tree.stack.span[END] -= 1
    return [tree.stack.states[slot].copy()]


@inlined
def _is_plain(node: Ints) -> bool:
    """Whether the open terms are independent single columns."""
    return bool(node[COLUMNS] == node[TERMS] and not node[NULLITY])


@inlined
def _narrow(tree: Tree, rules: PackedRules, cutoffs: Cutoffs, buffer: FoundBuffer, slot: int) -> bool:
    """Close sizes from both ends, cheap tests first. False if no size is left."""
    node, cross, inverse = tree.stack.nodes[slot], tree.sides[slot, CROSS], tree.sides[slot, INVERSE]
    columns, terms, nullity, sse_none = node[COLUMNS], node[TERMS], node[NULLITY], tree.sse[slot, CROSS]
    fixed, units = (node[SIZE], terms) if cutoffs.by_terms else (node[RANK], columns - nullity)
    units_are_columns = units == columns and not nullity
    low, high = _close_ends(tree, rules, cutoffs, buffer, slot, fixed, fixed + units)
    if low <= high and units_are_columns and low == fixed + 1:
        low += not sides.one_column_gains(cross, columns, sse_none - cutoffs.sse[low])
    if low > high:
        return False
    if _is_plain(node):
        bounds.cost_columns(tree.sheet, inverse, columns)
        for column in range(columns):
            tree.blocks.terms[column] = tree.term_of[slot, column]
    else:
        vectors, spare = tree.dependencies.vectors[slot], tree.dependencies.spare[slot, :nullity]
        cost_blocks(tree.blocks, tree.sheet, inverse, tree.term_of[slot, :columns], vectors, spare, cutoffs.by_terms)
    low, high = _close_by_costs(tree, cutoffs, slot, fixed + units, low, high)
    if low <= high <= fixed + 3 and units_are_columns and low == fixed + 2:
        low += not sides.two_columns_gain(cross, columns, sse_none - cutoffs.sse[low])
    if low > high:
        return False
    if not _is_plain(node):
        correlate_blocks(tree.blocks, inverse, terms, columns)
        inverse = tree.blocks.collapsed
    node[LOW], node[HIGH] = _close_by_shares(tree, cutoffs, slot, inverse, units, fixed + units, low, high)
    return bool(node[LOW] <= node[HIGH])


@inlined
def _slack(tree: Tree, cutoffs: Cutoffs, slot: int, size: int) -> float:
    """How much dropping terms may cost, if a model of this size is to beat its cutoff."""
    return float(cutoffs.sse[size] - tree.sse[slot, INVERSE])


@inlined
def _close_ends(
    tree: Tree, rules: PackedRules, cutoffs: Cutoffs, buffer: FoundBuffer, slot: int, fixed: int, full: int
) -> Sizes:
    """Report the two models that a node knows exactly, unless an earlier node has dealt with their sizes."""
    node, sse_none, sse_all = tree.stack.nodes[slot], tree.sse[slot, CROSS], tree.sse[slot, INVERSE]
    widest = 1 if node[COLUMNS] == node[TERMS] else tree.blocks.factor.shape[1]
    low, high = max(node[LOW], fixed), min(node[HIGH], full, fixed + (rules.cap - node[SIZE]) * widest)
    # A term with only spare columns has no units, so other models can have the sizes of these two.
    are_alone = cutoffs.by_terms or not node[NULLITY]
    if low <= high and high == full and are_alone:
        if sse_all < cutoffs.sse[high] and _all_admissible(tree, rules, slot):
            record(buffer, tree.stack.states[slot], True, sse_all, node[RANK] + node[COLUMNS] - node[NULLITY])
            lower_cutoff(cutoffs, buffer, high, sse_all)
        high -= 1
    if low <= high and low == fixed and (are_alone or node[SIZE] == rules.cap):
        if sse_none < cutoffs.sse[low]:
            record(buffer, tree.stack.states[slot], False, sse_none, node[RANK])
            lower_cutoff(cutoffs, buffer, low, sse_none)
        low += 1
    while low <= high and sse_all >= cutoffs.sse[high]:
        high -= 1
    return low, high


@inlined
def _close_by_costs(tree: Tree, cutoffs: Cutoffs, slot: int, full: int, low: int, high: int) -> Sizes:
    """The range of sizes, less those at its ends that the costs of single terms rule out."""
    terms = tree.stack.nodes[slot, TERMS]
    while low <= high and bounds.cheap_units(tree.sheet, terms, _slack(tree, cutoffs, slot, high)) < full - high:
        high -= 1
    while low < high and bounds.cheap_units(tree.sheet, terms, _slack(tree, cutoffs, slot, low)) < full - low:
        low += 1
    return low, high


@inlined
def _close_by_shares(
    tree: Tree, cutoffs: Cutoffs, slot: int, side: Floats, units: int, full: int, low: int, high: int
) -> Sizes:
    """The range of sizes, less those at its ends that the sums of shares rule out."""
    sheet, terms, price = tree.sheet, tree.stack.nodes[slot, TERMS], tree.prices[slot]
    bounds.measure_crowding(sheet, side, terms)
    bounds.recall(sheet, tree.guesses[slot], tree.blocks.terms[:terms])
    rounds = ROUNDS
    if not price:
        rounds = FIRST_ROUNDS
        price = _slope(cutoffs, low, high, _slack(tree, cutoffs, slot, low) / (full - low + 1))
        if not 0 < price < np.inf:
            return low, high
    for _ in range(rounds):
        bounds.sum_smallest_shares(sheet, terms, units, bounds.share_out(sheet, side, terms, price))
        while low <= high and sheet[LEAST, full - high] >= _slack(tree, cutoffs, slot, high):
            high -= 1
        while low < high and sheet[LEAST, full - low] >= _slack(tree, cutoffs, slot, low):
            low += 1
        if low > high:
            break
        dropped, variance = bounds.improve(sheet, terms)
        size = full - dropped
        price = bounds.next_price(price, _slope(cutoffs, low, high, price), size - high, low - size, variance)
    tree.prices[slot] = price
    return low, high


@inlined
def _slope(cutoffs: Cutoffs, low: int, high: int, otherwise: float) -> float:
    """How much the cutoffs fall with each unit, where they say so."""
    fall = cutoffs.sse[low] - cutoffs.sse[high]
    return float(fall / (high - low)) if 0 < fall < np.inf else otherwise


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
def _branch(tree: Tree, rules: PackedRules, cutoffs: Cutoffs, slot: int, child: int) -> int:
    """The slot goes on without a term, below a child with it. Gives the number of eliminations."""
    stack, node, state = tree.stack, tree.stack.nodes[slot], tree.stack.states[slot]
    open_terms, slack = tree.blocks.terms[: node[TERMS]], -1.0
    bounds.remember(tree.sheet, tree.guesses[slot], open_terms)
    for size in range(node[LOW], node[HIGH] + 1):
        slack = max(slack, _slack(tree, cutoffs, slot, size))
    costly = _take_costly_terms(rules, state, tree.sheet[COST], open_terms, slack)
    if costly < 0:
        stack.span[END] -= 1
        return 0
    if costly:
        return _settle(tree, slot, slot, cutoffs.by_terms)
    bounds.remember(tree.sheet, tree.guesses[child], open_terms)
    place = bounds.most_telling(tree.sheet, len(open_terms), tree.prices[slot])
    term = _open_margin(rules, state, open_terms[place])
    copy_state(state, stack.states[child])
    take(rules, stack.states[child], term)
    leave(rules, state, term)
    stack.span[END] += 1
    if rules.linked[term] or not _is_plain(node):
        return _settle(tree, slot, child, cutoffs.by_terms) + _settle(tree, slot, slot, cutoffs.by_terms)
    _remove(tree, slot, child, place, CROSS)
    _remove(tree, slot, slot, place, INVERSE)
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
def _take_costly_terms(rules: PackedRules, state: Codes, cost: Floats, open_terms: Ints, slack: float) -> int:
    """Put in every term that is too costly to drop. Gives their number, or -1 if two of them clash."""
    costly = 0
    for place in range(len(open_terms)):
        if cost[place] >= slack:
            if state[open_terms[place]] == OUT:
                return -1
            take(rules, state, open_terms[place])
            costly += 1
    return costly


@internal
def _settle(tree: Tree, source: int, slot: int, by_terms: bool) -> int:
    """Remove the columns of the terms that the slot's state has decided, and give their number."""
    state, node, before = tree.stack.states[slot], tree.stack.nodes[slot], tree.stack.nodes[source, COLUMNS]
    spread = tree.dependencies.spread[source]
    if source != slot and tree.stack.nodes[source, NULLITY]:
        for side in range(2):
            _copy_node(tree, source, slot, side)
        copy_dependencies(tree.dependencies, source, slot, node[NULLITY], before)
        source = slot
    for column in range(before - 1, -1, -1):
        decided = state[tree.term_of[source, column]]
        if decided != OPEN:
            if not (tree.stack.nodes[source, NULLITY] and _end_dependency(tree, slot, column, decided == IN)):
                _remove(tree, source, slot, column, CROSS if decided == IN else INVERSE)
            source = slot
    if tree.dependencies.spread[slot] != spread and not by_terms:
        # An exchange has moved a unit from one term to another, so the sizes that were closed meant something else.
        node[LOW], node[HIGH] = 0, node[RANK] + node[COLUMNS]
    size = terms = 0
    for term in range(len(state)):
        size += state[term] == IN
        terms += state[term] == OPEN
    node[SIZE], node[TERMS] = size, terms
    return int(before - node[COLUMNS])


@inlined
def _end_dependency(tree: Tree, slot: int, column: int, is_taken: bool) -> bool:
    """Remove a column if that changes neither SSE. If not, make ready for `_remove`, and give False."""
    node, last = tree.stack.nodes[slot], tree.stack.nodes[slot, COLUMNS] - 1
    if not prepare_removal(tree.dependencies, slot, node[NULLITY], tree.sides[slot, INVERSE], column, last, is_taken):
        return False
    for side in range(2):
        sides.delete(tree.sides[slot, side], column, last)
    tree.term_of[slot, column] = tree.term_of[slot, last]
    node[COLUMNS] = last
    node[NULLITY] -= 1
    return True


@inlined
def _remove(tree: Tree, source: int, slot: int, column: int, side: int) -> None:
    """Eliminate a column on one side and delete it on the other. The last column takes its place."""
    nodes, pivoted, last = tree.stack.nodes, tree.sides[source, side], tree.stack.nodes[source, COLUMNS] - 1
    change = pivoted[RESPONSE, column] ** 2 / pivoted[DIAGONAL, column]
    sides.eliminate(pivoted, tree.sides[slot, side], column, last, tree.sheet[SCRATCH])
    if source != slot:
        _copy_node(tree, source, slot, 1 - side)
    sides.delete(tree.sides[slot, 1 - side], column, last)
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
    tree.prices[slot] = tree.prices[source]
    tree.dependencies.spread[slot] = tree.dependencies.spread[source]
    for column in range(columns):
        tree.term_of[slot, column] = tree.term_of[source, column]
    sides.copy_rows(tree.sides[source, side], tree.sides[slot, side], FIRST_ROW + columns, columns)
