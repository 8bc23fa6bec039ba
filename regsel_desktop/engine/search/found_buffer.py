"""How a compiled search learns what is worth reporting, and where it puts what it finds."""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.simd import inlined
from regsel_desktop.engine.search.states import IN, OPEN, Codes


class Bars(NamedTuple):
    """A model's size is its number of terms if `by_terms`, and else its rank."""

    sse: Floats  # by size, what a model must be below; negative where none is wanted
    by_terms: bool
    single: bool  # one model is wanted, so each find lowers its own bar
    perfect_sse: float
    tied: Flags  # by size, whether the list is full of perfect fits, which only an earlier set of terms can displace
    rivals: Flags  # for those sizes, the last model of the list


class Finds(NamedTuple):
    models: Flags
    sse: Floats
    rank: Ints
    filled: Ints  # one cell
    enough: int  # a kernel returns once it has this many, to get lower bars
    margin: float  # the relative error that the kernel's SSE may have


def new_finds(terms: int, enough: int, at_once: int, margin: float) -> Finds:
    room = enough + at_once
    models = np.empty((room, terms), dtype=np.bool_)
    return Finds(models, np.empty(room), np.empty(room, dtype=np.int64), np.zeros(1, dtype=np.int64), enough, margin)


@inlined
def record(finds: Finds, state: Codes, with_open: bool, sse: float, rank: int) -> None:
    place = finds.filled[0]
    model = finds.models[place]
    for term in range(len(state)):
        model[term] = (state[term] == IN) | (with_open & (state[term] == OPEN))
    finds.sse[place], finds.rank[place] = sse, rank
    finds.filled[0] += 1


@inlined
def lower_bar(bars: Bars, finds: Finds, size: int, sse: float) -> None:
    if bars.single:
        bars.sse[size] = min(bars.sse[size], max(sse, bars.perfect_sse) * (1 + 2 * finds.margin))
