"""One round of a stepwise search: which moves are open, what each would do, and which is made."""

import math

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.kernel import kernel
from regsel_desktop.engine.stepwise.updates import dot, price_add, price_drop

DF = 0
SS = 1
SSE = 2  # the columns of a round; a move that is not open has NaN
BY_CRITERION = 0
BY_P = 1
BY_SSE = 2
NO_MOVE = -1
NO_ROOM = -2
TIE = 1e-9  # merits this close differ only by rounding, so the earlier term wins


@kernel()
def is_open(term: int, inside: Flags, needs: Ints, apart: Ints) -> bool:
    """Whether the rules let the term be dropped, if it is in, or added. `PackedStrategy` describes the arrays."""
    for row in range(len(needs)):
        whole = needs[row, 0]
        margin = needs[row, 1]
        comes_along = needs[row, 2]
        if inside[term] and margin == term and inside[whole]:
            return False
        if not inside[term] and whole == term and not inside[margin] and not comes_along:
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
    response = len(work) - 1
    height = work.shape[1]
    sse = dot(work, response, work, response, rank, height)
    spare = np.empty(response, np.int64)
    spares = 0
    widest = 1
    for term in range(len(inside)):
        widest = max(widest, starts[term + 1] - starts[term])
        for column in range(starts[term], starts[term + 1]):
            if inside[term] and place[column] < 0:
                spare[spares] = column
                spares += 1
    scratch = np.empty((widest + 1, height))
    along = np.empty((spares + 1, widest))
    moves = np.empty((len(inside), 3))
    for term in range(len(inside)):
        first = starts[term]
        stop = starts[term + 1]
        if not wanted[term] or not is_open(term, inside, needs, apart):
            moves[term, DF] = moves[term, SS] = moves[term, SSE] = np.nan
        elif inside[term]:
            df, ss = price_drop(work, basis, place, rank, first, stop, spare[:spares], scratch, along)
            moves[term, DF] = df
            moves[term, SS] = ss
            moves[term, SSE] = sse + ss
        else:
            moves[term, DF], moves[term, SS], moves[term, SSE] = price_add(work, rank, first, stop, scratch)
    return moves, sse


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
            df_after = df_residual + int(df if dropping else -df)
            if df_after < 1 or (by == BY_CRITERION and np.isnan(penalties[df_after])):
                lacks_room = True
                continue
            if after <= perfect_sse:
                merit = -1e300
            elif by == BY_CRITERION:
                merit = n * math.log(after / sse) + penalties[df_after] - penalties[df_residual]
            elif by == BY_P:
                merit = leave - log_p(ss, sse, df, df_residual) if dropping else log_p(ss, after, df, df_after) - enter
            else:
                merit = math.log(after)
            if merit < best - TIE:
                chosen = term
                best = merit
    return NO_ROOM if chosen == NO_MOVE and lacks_room else chosen
