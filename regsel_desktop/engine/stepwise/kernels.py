"""A stepwise search as compiled code: one step at a time for a trace, or many whole searches for resampling."""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.kernel import kernel
from regsel_desktop.engine.stepwise.pricing import BY_SSE, NO_MOVE, choose, price_moves
from regsel_desktop.engine.stepwise.updates import settle


class PackedStrategy(NamedTuple):
    """The rules and the strategy, in the form that the kernels take."""

    starts: Ints  # the first column of each term
    term_of: Ints
    may_add: Flags
    may_drop: Flags
    needs: Ints  # a row (term, margin, comes along) for each margin. A curve's line comes along when it is added.
    apart: Ints  # a row for each order of each pair
    cap: int  # the most terms in a model
    df_empty: int  # the residual df with no term in
    by: int  # BY_CRITERION, BY_P or BY_SSE
    penalties: Floats  # of the criterion, by residual df
    enter: float  # the logarithm of alpha
    leave: float


@kernel()
def step(
    work: Floats, basis: Ints, place: Ints, rank: int, inside: Flags, perfect_sse: float, packed: PackedStrategy
) -> tuple[Floats, float, int, int]:
    """Price the moves and make the best. Gives the round, the SSE before it, the term moved and the new rank."""
    size = 0
    wanted = np.empty(len(inside), np.bool_)
    for term in range(len(inside)):
        size += inside[term]
    for term in range(len(inside)):
        if inside[term]:
            wanted[term] = packed.may_drop[term]
        else:
            wanted[term] = packed.may_add[term] and size < packed.cap
    moves, sse = price_moves(work, basis, place, rank, packed.starts, inside, wanted, packed.needs, packed.apart)
    term = NO_MOVE
    left = packed.df_empty - rank
    for by in (packed.by, BY_SSE):  # above the cap, the least useful term goes even if it helps
        if term < 0 and sse > perfect_sse and (by == packed.by or size > packed.cap):
            term = choose(moves, inside, sse, left, perfect_sse, by, packed.penalties, packed.enter, packed.leave)
    if term >= 0:
        inside[term] = not inside[term]
        for row in range(len(packed.needs)):
            if inside[term] and packed.needs[row, 0] == term:
                inside[packed.needs[row, 1]] = True
        rank = settle(work, basis, place, rank, packed.term_of, inside)
    return moves, sse, term, rank


@kernel()
def advance_all(
    works: Floats,
    bases: Ints,
    places: Ints,
    ranks: Ints,
    insides: Flags,
    sses: Floats,
    perfect_sse: float,
    packed: PackedStrategy,
    steps: int,
) -> int:
    """Take up to `steps` steps on each problem whose SSE is still NaN. Gives the number that have not ended."""
    going = 0
    for which in range(len(works)):
        for _ in range(steps):
            if np.isnan(sses[which]):
                _, sse, term, ranks[which] = step(
                    works[which], bases[which], places[which], ranks[which], insides[which], perfect_sse, packed
                )
                sses[which] = sse if term < 0 else np.nan
        going += np.isnan(sses[which])
    return going


@kernel()
def settle_all(works: Floats, bases: Ints, places: Ints, ranks: Ints, insides: Flags, term_of: Ints) -> None:
    """Bring each problem's starting model into its triangle."""
    for which in range(len(works)):
        ranks[which] = settle(works[which], bases[which], places[which], ranks[which], term_of, insides[which])


@kernel()
def solve_all(works: Floats, bases: Ints, ranks: Ints) -> Floats:
    """The scaled slopes of each problem's present model, with zero for a column that is out or not estimable."""
    response = works.shape[1] - 1
    slopes = np.zeros((len(works), response))
    for which in range(len(works)):
        work = works[which]
        basis = bases[which]
        for row in range(ranks[which] - 1, -1, -1):
            rest = work[response, row]
            for later in range(row + 1, ranks[which]):
                rest -= work[basis[later], row] * slopes[which, basis[later]]
            slopes[which, basis[row]] = rest / work[basis[row], row]
    return slopes
