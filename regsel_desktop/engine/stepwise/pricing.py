"""One round of a stepwise search: which moves are open, what each would do, and which is made."""

import math

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.kernel import kernel
from regsel_desktop.engine.stepwise.updates import dot, price_add, price_drop

DF, SS, SSE = 0, 1, 2  # the columns of a round; a move that is not open has NaN
BY_CRITERION, BY_P, BY_SSE = 0, 1, 2
NO_MOVE, NO_ROOM = -1, -2
TIE = 1e-9  # merits this close differ only by rounding, so the earlier term wins


@kernel()
def is_open(term: int, inside: Flags, needs: Ints, apart: Ints) -> bool:
    """`needs` has a row (term, margin) for each margin, and `apart` a row for each order of each pair."""
    for row in range(len(needs)):
        whole, margin = needs[row, 0], needs[row, 1]
        if (margin == term and inside[whole]) if inside[term] else (whole == term and not inside[margin]):
            return False
    for row in range(len(apart)):  # noqa: SIM110  (numba has no generator expressions)
        if apart[row, 0] == term and not inside[term] and inside[apart[row, 1]]:
            return False
    return True


@kernel()
def price_moves(
    work: Floats,
    basis: Ints,
    place: Ints,
    rank: int,
    starts: Ints,
    inside: Flags,
    wanted: Flags,
    needs: Ints,
    apart: Ints,
) -> tuple[Floats, float]:
    """The round of the `wanted` terms, and the present SSE."""
    response, height = len(work) - 1, work.shape[1]
    sse = dot(work, response, work, response, rank, height)
    spare, spares, widest = np.empty(response, np.int64), 0, 1
    for term in range(len(inside)):
        widest = max(widest, starts[term + 1] - starts[term])
        for column in range(starts[term], starts[term + 1]):
            if inside[term] and place[column] < 0:
                spare[spares] = column
                spares += 1
    scratch, along = np.empty((widest + 1, height)), np.empty((spares + 1, widest))
    moves = np.empty((len(inside), 3))
    for term in range(len(inside)):
        first, stop = starts[term], starts[term + 1]
        if not wanted[term] or not is_open(term, inside, needs, apart):
            moves[term, DF] = moves[term, SS] = moves[term, SSE] = np.nan
        elif inside[term]:
            df, ss = price_drop(work, basis, place, rank, first, stop, spare[:spares], scratch, along)
            moves[term, DF], moves[term, SS], moves[term, SSE] = df, ss, sse + ss
        else:
            moves[term, DF], moves[term, SS], moves[term, SSE] = price_add(work, rank, first, stop, scratch)
    return moves, sse


@kernel()
def log_p(ss: float, sse: float, df: float, df_residual: float) -> float:
    """The logarithm of an F test's p-value, which ranks terms where the p-value itself underflows."""
    if ss <= 0:
        return 0.0
    a, b, x, rest = df_residual / 2, df / 2, sse / (sse + ss), ss / (sse + ss)
    front = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b) - a * math.log1p(ss / sse) + b * math.log(rest)
    mirrored = x > (a + 1) / (a + b + 2)
    if mirrored:
        a, b, x = b, a, rest
    # The incomplete beta function's continued fraction (DLMF 8.17.22), by Lentz's method.
    fraction, upper, lower = 1.0, 1.0, 0.0
    for step in range(1, 100_000):
        m = step // 2
        top = -(a + m) * (a + b + m) if step % 2 else m * (b - m)
        term = top * x / ((a + step - 1) * (a + step))
        lower, upper = 1 / (1 + term * lower + 1e-300), 1 + term / upper + 1e-300
        fraction *= upper * lower
        if abs(upper * lower - 1) < 1e-15:
            break
    tail = front - math.log(a * fraction)
    return math.log1p(-math.exp(tail)) if mirrored else tail


@kernel()
def choose(
    moves: Floats,
    inside: Flags,
    sse: float,
    df_residual: int,
    perfect_sse: float,
    by: int,
    penalties: Floats,
    enter: float,
    leave: float,
) -> int:
    """The term to move. `penalties` are indexed by residual df, and `enter` and `leave` are logarithms."""
    for term in range(len(inside) - 1, -1, -1):
        if inside[term] and moves[term, DF] == 0:  # as in R's step(), what adds nothing goes first
            return term
    n = len(penalties) - 1
    chosen, best, cramped = NO_MOVE, 0.0 if by != BY_SSE else np.inf, False
    for dropping in (True, False):
        if by == BY_P and chosen != NO_MOVE:
            break
        for term in range(len(inside)):
            if inside[term] != dropping or not moves[term, DF] > 0:
                continue
            df, ss, after = moves[term, DF], moves[term, SS], moves[term, SSE]
            left = df_residual + int(df if dropping else -df)
            if left < 1 or (by == BY_CRITERION and np.isnan(penalties[left])):
                cramped = True
                continue
            if after <= perfect_sse:
                merit = -1e300
            elif by == BY_CRITERION:
                merit = n * math.log(after / sse) + penalties[left] - penalties[df_residual]
            elif by == BY_P:
                merit = leave - log_p(ss, sse, df, df_residual) if dropping else log_p(ss, after, df, left) - enter
            else:
                merit = math.log(after)
            if merit < best - TIE:
                chosen, best = term, merit
    return NO_ROOM if chosen == NO_MOVE and cramped else chosen
