"""Stepwise searches as compiled code: one round at a time for a trace, or many whole searches for resampling."""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.kernel import any_int, entry
from regsel_desktop.engine.stepwise.pricing import (
    BY_CRITERION,
    BY_SSE,
    NO_MOVE,
    PackedStrategy,
    Scratch,
    choose,
    price_moves,
)
from regsel_desktop.engine.stepwise.updates import Rotated, dot, settle, solve

TOO_LARGE = -3  # in place of a move: the starting model leaves the rows too few degrees of freedom
MAX_MOVES_FOR_EACH_TERM = 20  # only a cycle by p could take so many


class Searches(NamedTuple):
    """Problems of one shape, and the model at which the search of each stands. Each array has a part for each."""

    x: Floats  # or a single one, which they share
    y: Floats
    n: Ints
    penalties: Floats  # of the criterion, by rank
    inside: Flags
    slopes: Floats  # scaled
    sse: Floats


class Position(NamedTuple):
    """How far the searches have come. They run one after another."""

    problem: int
    moves_made: int
    rank: int  # without the intercept
    next_term: int  # to move, or below zero the reason why that problem's search has ended


@entry
def advance(
    searches: Searches,
    position: Position,
    rounds: int,
    packed: PackedStrategy,
    rotated: Rotated,
    scratch: Scratch,
    moves: Floats,
) -> tuple[int, int, int, int]:
    """Go on for at most so many rounds, and give the new `Position`. `moves` gets the prices of the last round."""
    problem, moves_made, rank, term = position
    response = len(packed.term_of)
    for rounds_left in range(rounds - 1, -1, -1):
        if term >= 0:
            moves_made += 1
        elif term != TOO_LARGE and problem + 1 < len(searches.n):
            problem += 1
            moves_made = 0
            rank = 0
        else:
            break
        inside = searches.inside[problem]
        if term >= 0:
            inside[term] = not inside[term]
            for row in range(len(packed.needs)):
                if inside[term] and packed.needs[row, 0] == term:
                    inside[packed.needs[row, 1]] = True
        x = searches.x[problem % len(searches.x)]
        rank = settle(rotated, rank, x, searches.y[problem], packed.term_of, inside)

        size = 0
        for is_in in inside:
            size += int(is_in)
        sse = dot(rotated.columns, response, rotated.columns, response, rank, len(x))
        price_moves(rotated, rank, sse, inside, size, packed, scratch, moves)
        n = searches.n[problem]
        penalties = searches.penalties[problem]
        term = NO_MOVE
        if n - packed.intercept - rank < 1 or (packed.by == BY_CRITERION and np.isnan(penalties[rank])):
            term = TOO_LARGE
        elif sse > packed.perfect_sse and moves_made < MAX_MOVES_FOR_EACH_TERM * (len(inside) + 1):
            term = choose(moves, inside, sse, rank, n, penalties, packed.by, packed)
            if term < 0 and size > packed.cap:  # the least useful term goes even if it helps
                term = choose(moves, inside, sse, rank, n, penalties, any_int(BY_SSE), packed)
        if term < 0 or not rounds_left:
            searches.sse[problem] = sse
            solve(rotated, rank, scratch.vectors, searches.slopes[problem])
    return problem, moves_made, rank, term
