"""One round of a stepwise search: which moves are open, what each would do, and which is made."""

import math
from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.kernel import internal, kernel
from regsel_desktop.engine.stepwise.updates import Rotated, price_add, price_drop

DF = 0
SS = 1
SSE = 2  # the columns of a round; a move that is not open has NaN
BY_CRITERION = 0
BY_P = 1
BY_SSE = 2
NO_MOVE = -1
NO_ROOM = -2
TIE = 1e-9  # merits this close differ only by rounding, so the earlier term wins


class PackedStrategy(NamedTuple):
    """The rules and the strategy, in the form that the kernels take."""

    starts: Ints  # the first column of each term
    term_of: Ints
    may_add: Flags
    may_drop: Flags
    needs: Ints  # a row (term, margin, comes along) for each margin. A curve's line comes along when it is added.
    apart: Ints  # a row for each order of each pair
    cap: int  # the most terms in a model
    intercept: int  # 1 or 0
    by: int  # BY_CRITERION, BY_P or BY_SSE
    enter: float  # the logarithm of alpha
    leave: float
    perfect_sse: float


class Scratch(NamedTuple):
    """Room for pricing, which may allocate none."""

    is_open: Flags  # for each term
    spare: Ints  # for each column
    vectors: Floats  # a row for each column of the widest term, and one more
    along: Floats  # a row for each column and one more, as long as the widest term


@internal
def _mark_open(inside: Flags, size: int, packed: PackedStrategy, is_open: Flags) -> None:
    """Flag the terms that the rules let be dropped, if they are in, or added. `size` of them are in."""
    for term in range(len(inside)):
        is_open[term] = packed.may_drop[term] if inside[term] else packed.may_add[term] and size < packed.cap
    for row in range(len(packed.needs)):
        whole = packed.needs[row, 0]
        margin = packed.needs[row, 1]
        comes_along = packed.needs[row, 2]
        if inside[whole] and inside[margin]:
            is_open[margin] = False
        if not inside[whole] and not inside[margin] and not comes_along:
            is_open[whole] = False
    for row in range(len(packed.apart)):
        term = packed.apart[row, 0]
        if not inside[term] and inside[packed.apart[row, 1]]:
            is_open[term] = False


@internal
def price_moves(
    rotated: Rotated,
    rank: int,
    sse: float,
    inside: Flags,
    size: int,
    packed: PackedStrategy,
    scratch: Scratch,
    moves: Floats,
) -> None:
    """Write the round of a model of `size` terms into `moves`."""
    _mark_open(inside, size, packed, scratch.is_open)
    spares = 0
    for column in range(len(packed.term_of)):
        if inside[packed.term_of[column]] and not rotated.is_in_basis[column]:
            scratch.spare[spares] = column
            spares += 1
    for term in range(len(inside)):
        first = packed.starts[term]
        stop = packed.starts[term + 1]
        if not scratch.is_open[term]:
            moves[term, DF] = moves[term, SS] = moves[term, SSE] = np.nan
            continue
        if inside[term]:
            df, ss = price_drop(rotated, rank, first, stop, scratch.spare[:spares], scratch.vectors, scratch.along)
            after = sse + ss
        else:
            df, ss, after = price_add(rotated.columns, rank, first, stop, sse, scratch.vectors)
        moves[term, DF] = df
        moves[term, SS] = ss
        moves[term, SSE] = after


@kernel()
def log_p(ss: float, sse: float, df: float, df_residual: float) -> float:
    """The logarithm of an F test's p-value, which ranks terms where the p-value itself underflows."""
    if ss <= 0:
        return 0.0
    a = df_residual / 2
    b = df / 2
    x = sse / (sse + ss)
    rest = ss / (sse + ss)
    front = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b) - a * math.log1p(ss / sse) + b * math.log(rest)
    mirrored = x > (a + 1) / (a + b + 2)
    if mirrored:
        a, b = b, a
        x = rest
    # The incomplete beta function's continued fraction (DLMF 8.17.22), by Lentz's method.
    fraction = 1.0
    upper = 1.0
    lower = 0.0
    for step in range(1, 100_000):
        m = step // 2
        top = -(a + m) * (a + b + m) if step % 2 else m * (b - m)
        term = top * x / ((a + step - 1) * (a + step))
        lower = 1 / (1 + term * lower + 1e-300)
        upper = 1 + term / upper + 1e-300
        fraction *= upper * lower
        if abs(upper * lower - 1) < 1e-15:
            break
    tail = front - math.log(a * fraction)
    return math.log1p(-math.exp(tail)) if mirrored else tail


@internal
def choose(
    moves: Floats, inside: Flags, sse: float, rank: int, n: int, penalties: Floats, by: int, packed: PackedStrategy
) -> int:
    """The term to move. `penalties` are those of the criterion, by rank, which does not count the intercept."""
    for term in range(len(inside) - 1, -1, -1):
        if inside[term] and moves[term, DF] == 0:  # as in R's step(), what adds nothing goes first
            return term
    df_residual = n - packed.intercept - rank
    chosen = NO_MOVE
    best = 0.0 if by != BY_SSE else np.inf
    lacks_room = False
    for dropping in (True, False):
        if by == BY_P and chosen != NO_MOVE:
            break
        for term in range(len(inside)):
            if inside[term] != dropping or not moves[term, DF] > 0:
                continue
            df = moves[term, DF]
            ss = moves[term, SS]
            after = moves[term, SSE]
            rank_after = rank - int(df) if dropping else rank + int(df)
            df_after = n - packed.intercept - rank_after
            if df_after < 1 or (by == BY_CRITERION and np.isnan(penalties[rank_after])):
                lacks_room = True
                continue
            if after <= packed.perfect_sse:
                merit = -1e300
            elif by == BY_CRITERION:
                merit = n * math.log(after / sse) + penalties[rank_after] - penalties[rank]
            elif by == BY_P and dropping:
                merit = packed.leave - log_p(ss, sse, df, df_residual)
            elif by == BY_P:
                merit = log_p(ss, after, df, df_after) - packed.enter
            else:
                merit = math.log(after)
            if merit < best - TIE:
                chosen = term
                best = merit
    return NO_ROOM if chosen == NO_MOVE and lacks_room else chosen
