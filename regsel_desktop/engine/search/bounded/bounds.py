"""Lower bounds on what it costs to drop terms, and exact gains from adding one or two.

A side is one of a node's two matrices: a row for the response, a row for the diagonal, then a row for each column.
Rows are padded with zeros, and the diagonal with ones. A unit is a step in size: a column, or a term if the cutoffs
go by terms.
"""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.compiled.kernel import inlined
from regsel_desktop.engine.compiled.simd import (
    LANES,
    aligned_zeros,
    count_less,
    larger,
    load,
    repeat,
    root,
    store,
    where_less,
)

RESPONSE, DIAGONAL, FIRST_ROW = range(3)


class DropCosts(NamedTuple):
    """What dropping each open term of a node would add to its SSE."""

    cost: Floats  # for each unit, the rise in SSE from dropping its term alone
    share: Floats  # for each unit, a part of that cost such that the parts of any dropped set add up to a bound
    least: Floats  # by number of units dropped, the sum of the smallest shares
    direction: Floats  # for each column; along it, its term's estimate has variance 1 and lies farthest from zero
    spare: Floats
    owner: Ints  # the term of each unit, where some terms have several columns


def new_drop_costs(stride: int) -> DropCosts:
    cost, share, least, direction, spare = aligned_zeros(5, stride + LANES)
    return DropCosts(cost, share, least, direction, spare, np.zeros(stride, dtype=np.int64))


@inlined
def cost_columns(drop_costs: DropCosts, inverse: Floats, columns: int) -> int:
    """Fill in the costs of terms of one column each, and give the costliest column."""
    for start in range(0, columns, LANES):
        slope = load(inverse[RESPONSE], start)
        store(drop_costs.cost, start, slope * slope / load(inverse[DIAGONAL], start))
    costliest, most = 0, -1.0
    for column in range(columns):
        if drop_costs.cost[column] > most:
            costliest, most = column, drop_costs.cost[column]
    return costliest


@inlined
def too_few_cheap(drop_costs: DropCosts, units: int, dropped: int, slack: float) -> bool:
    """Whether fewer than `dropped` units cost less than the slack. A set costs at least as much as any member."""
    cheap = units - ((units + LANES - 1) & -LANES)  # the padding costs nothing
    for start in range(0, units, LANES):
        cheap += count_less(load(drop_costs.cost, start), repeat(slack))
    return cheap < dropped


@inlined
def share_columns(drop_costs: DropCosts, inverse: Floats, columns: int) -> None:
    """Divide each cost by the sum of the correlations that could make a joint drop cheaper."""
    zero, one = repeat(0.0), repeat(1.0)
    for start in range(0, columns, LANES):
        sign = where_less(load(inverse[RESPONSE], start), zero, zero - one, one)
        store(drop_costs.direction, start, sign / root(load(inverse[DIAGONAL], start)))
    for start in range(0, columns, LANES):
        own, overlap = load(drop_costs.direction, start), zero
        for row in range(columns):
            overlap += larger(load(inverse[FIRST_ROW + row], start) * own * repeat(drop_costs.direction[row]), zero)
        store(drop_costs.share, start, load(drop_costs.cost, start) / larger(overlap, one))


@inlined
def sum_smallest_shares(drop_costs: DropCosts, units: int) -> None:
    """Fill in `least`. It sorts by counting the smaller values, which needs no branch."""
    zero, one = repeat(0.0), repeat(1.0)
    for start in range(0, units, LANES):
        own, smaller = load(drop_costs.share, start), zero
        for unit in range(units):
            smaller = where_less(repeat(drop_costs.share[unit]), own, smaller + one, smaller)
        store(drop_costs.spare, start, smaller)
        store(drop_costs.least, start + 1, zero)
    for unit in range(units):
        drop_costs.least[1 + int(drop_costs.spare[unit])] = drop_costs.share[unit]
    value = running = 0.0
    for dropped in range(1, units + 1):
        value = max(value, drop_costs.least[dropped])  # equal shares leave gaps
        running += value
        drop_costs.least[dropped] = running


@inlined
def one_column_gains(cross: Floats, columns: int, needed: float) -> bool:
    """Whether adding some one column lowers the SSE by more than `needed`."""
    hits = 0
    for start in range(0, columns, LANES):
        product = load(cross[RESPONSE], start)
        hits += count_less(repeat(needed) * load(cross[DIAGONAL], start), product * product)
    return hits > 0


@inlined
def two_columns_gain(cross: Floats, columns: int, needed: float) -> bool:
    """Whether adding some pair of columns lowers the SSE by more than `needed`."""
    for first in range(1, columns):
        slope, scale = cross[RESPONSE, first] / cross[DIAGONAL, first], repeat(1 / cross[DIAGONAL, first])
        rest, hits = repeat(needed - slope * cross[RESPONSE, first]), 0
        for start in range(0, first, LANES):
            shared = load(cross[FIRST_ROW + first], start)
            product = load(cross[RESPONSE], start) - repeat(slope) * shared
            length = load(cross[DIAGONAL], start) - shared * shared * scale
            # Beside itself a column has only rounding left, which must not count as a gain.
            length = larger(length, load(cross[DIAGONAL], start) * repeat(1e-12))
            hits += count_less(rest * length, product * product)
        if hits:
            return True
    return False
