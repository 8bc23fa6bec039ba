"""A state says of each term that it is in, out or still open, and so stands for a set of models."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regsel_desktop.arrays import Flags
from regsel_desktop.engine.compiled.kernel import entry, inlined
from regsel_desktop.engine.rules import Rules

Codes = NDArray[np.int8]

OPEN = 0
IN = 1
OUT = 2
NEEDS = 1
NEEDED_BY = 2
CLASHES = 4


class PackedRules(NamedTuple):
    """The rules as arrays. Two terms also clash if what they need does, so no choice leads to a dead end."""

    between: Codes  # bits that say how the row's term stands to the column's
    linked: Flags  # whether a term takes part in any rule
    start: Codes  # the state that holds every admissible model
    cap: int


@lru_cache(maxsize=8)
def pack_rules(rules: Rules) -> PackedRules:
    """The rules in the form that kernels read."""
    count = len(rules.needs)
    brings = np.eye(count, dtype=np.bool_)
    for term, needed in enumerate(rules.needs):
        brings[term, list(needed)] = True
    clashes = np.zeros_like(brings)
    for first, second in rules.apart:
        clashes[np.ix_(brings[:, first], brings[:, second])] = True
    clashes |= clashes.T
    forced = list(rules.forced)
    start = np.where(clashes.diagonal() | clashes[forced].any(axis=0), OUT, OPEN).astype(np.int8)
    start[forced] = IN
    between = (NEEDS * brings + NEEDED_BY * brings.T + CLASHES * clashes).astype(np.int8)
    between[start != OPEN] = between[:, start != OPEN] = 0
    np.fill_diagonal(between, 0)
    cap = count if rules.max_terms is None else min(rules.max_terms, count)
    return PackedRules(between, np.asarray(between.any(axis=1)), start, cap)


@entry
def take(rules: PackedRules, state: Codes, term: int) -> int:
    """Put an open term in, with all that follows from that. Gives the number of terms that went in."""
    state[term], taken = IN, 1
    if rules.linked[term]:
        for other in range(len(state)):
            if state[other] == OPEN and rules.between[term, other] & NEEDS:
                state[other] = IN
                taken += 1
            elif rules.between[term, other] & CLASHES:
                state[other] = OUT
    return taken


@entry
def leave(rules: PackedRules, state: Codes, term: int) -> None:
    """Put a term out, with every term that needs it."""
    state[term] = OUT
    if rules.linked[term]:
        for other in range(len(state)):
            if rules.between[term, other] & NEEDED_BY:
                state[other] = OUT


@inlined
def can_flip(rules: PackedRules, inside: Flags, size: int, term: int) -> bool:
    """Whether an admissible model of `size` terms still is so with this term put in, or taken out if it is in."""
    if rules.start[term] != OPEN or (size == rules.cap and not inside[term]):
        return False
    for other in range(len(inside) if rules.linked[term] else 0):
        link = rules.between[term, other]
        if inside[other] and link & (NEEDED_BY if inside[term] else CLASHES):
            return False
        if not inside[other] and link & NEEDS:
            return False
    return True


@inlined
def copy_state(source: Codes, target: Codes) -> None:
    for term in range(len(source)):
        target[term] = source[term]


def divide(rules: PackedRules, state: Codes, term: int) -> list[Codes]:
    """The models without an open term and then, if the cap allows any, those with it."""
    without = state.copy()
    within = state.copy()
    leave(rules, without, term)
    take(rules, within, term)
    return [without, within] if np.count_nonzero(within == IN) <= rules.cap else [without]
