"""How a compiled search learns what is worth reporting, and where it puts the models found."""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.kernel import inlined
from regsel_desktop.engine.search.states import IN, OPEN, Codes


class Cutoffs(NamedTuple):
    """The SSE that a model of each size must beat to be worth reporting.

    A model's size is its number of terms if `by_terms`, and else its rank.
    """

    sse: Floats  # by size, what a model must be below; negative where none is wanted
    by_terms: bool
    single: bool  # one model is wanted, so each one found lowers its own cutoff
    perfect_sse: float
    tied: Flags  # by size, whether the list is full of perfect fits, which only an earlier set of terms can displace
    rivals: Flags  # for those sizes, the last model of the list


class FoundBuffer(NamedTuple):
    """The models that a kernel has found since it was called. It is made beforehand, as kernels allocate nothing."""

    models: Flags
    sse: Floats
    rank: Ints
    filled: Ints  # one cell
    enough: int  # a kernel returns once it has this many, to get lower cutoffs
    margin: float  # the relative error that the kernel's SSE may have


def new_found_buffer(terms: int, enough: int, at_once: int, margin: float) -> FoundBuffer:
    """An empty buffer for `enough` models, and for the `at_once` that one step of a kernel may add beyond them."""
    room = enough + at_once
    models = np.empty((room, terms), dtype=np.bool_)
    return FoundBuffer(
        models=models,
        sse=np.empty(room),
        rank=np.empty(room, dtype=np.int64),
        filled=np.zeros(1, dtype=np.int64),
        enough=enough,
        margin=margin,
    )


@inlined
def record(buffer: FoundBuffer, state: Codes, with_open: bool, sse: float, rank: int) -> None:
    """Add the model of the terms that are in, and if `with_open` of the open ones too."""
    place = buffer.filled[0]
    model = buffer.models[place]
    for term in range(len(state)):
        model[term] = (state[term] == IN) | (with_open & (state[term] == OPEN))
    buffer.sse[place], buffer.rank[place] = sse, rank
    buffer.filled[0] += 1


@inlined
def lower_cutoff(cutoffs: Cutoffs, buffer: FoundBuffer, size: int, sse: float) -> None:
    """Where only one model is wanted, make this SSE the one to beat at its size."""
    if cutoffs.single:
        cutoffs.sse[size] = min(cutoffs.sse[size], max(sse, cutoffs.perfect_sse) * (1 + 2 * buffer.margin))
