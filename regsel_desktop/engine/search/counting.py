"""The exact number of admissible models, without listing them."""

from functools import lru_cache
from math import comb

import numpy as np

from regsel_desktop.arrays import Flags
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.search.states import CLASHES, IN, NEEDED_BY, NEEDS, OPEN, Codes, pack_rules

# Counting under arbitrary rules is a hard problem. These give up after about a fifth of a second.
MAX_COUNTING_CELLS = 60_000_000
CELLS_PER_STEP = 20_000
MAX_COUNTING_DEPTH = 200


class _OutOfReach(Exception):
    pass


@lru_cache(maxsize=8)
def count_admissible(rules: Rules) -> int | None:
    """The number of models that obey the rules, or None if counting would take too long."""
    packed_rules = pack_rules(rules)
    free = packed_rules.start == OPEN
    room = packed_rules.cap - int(np.count_nonzero(packed_rules.start == IN))
    counter = _Counter(room if room < free.sum() else None)
    try:
        return sum(counter.count(_among(packed_rules.between, free), depth=0))
    except _OutOfReach:
        return None


class _Counter:
    """Counts are lists by number of terms, up to `room`; without a cap, one number stands for all sizes."""

    def __init__(self, room: int | None) -> None:
        self.room = room
        self.cells = 0
        # Keyed by the pattern of the rules and not by the terms, so that the symmetry of (a + b + ...)^2 pays off.
        self.known: dict[bytes, list[int]] = {}

    def count(self, between: Codes, depth: int) -> list[int]:
        """The counts for these terms: the product of those of each connected group."""
        self.cells += between.size + CELLS_PER_STEP
        if self.cells > MAX_COUNTING_CELLS or depth > MAX_COUNTING_DEPTH:
            raise _OutOfReach
        linked = np.asarray(between.any(axis=1))
        loose = len(linked) - int(linked.sum())
        counts = self._count_unlinked(loose)
        while linked.any():
            group = _connected(between, int(linked.argmax()))
            counts = self._product(counts, self._count_connected(_among(between, group), depth))
            linked &= ~group
        return counts

    def _count_unlinked(self, terms: int) -> list[int]:
        """The counts for so many terms that no rule touches."""
        if self.room is None:
            return [2**terms]
        return [comb(terms, size) for size in range(min(terms, self.room) + 1)]

    def _count_connected(self, between: Codes, depth: int) -> list[int]:
        """The counts for one connected group: the models without its most linked term, and those with it."""
        key = between.tobytes()
        if key not in self.known:
            term = int(np.count_nonzero(between, axis=1).argmax())
            row = between[term]
            others = np.arange(len(between)) != term
            without = self.count(_among(between, others & (row & NEEDED_BY == 0)), depth + 1)
            within = self.count(_among(between, others & (row & (NEEDS | CLASHES) == 0)), depth + 1)
            if self.room is not None:
                brought_in = 1 + int(np.count_nonzero(row & NEEDS))
                within = ([0] * brought_in + within)[: self.room + 1]
            self.known[key] = [
                sum(without[size : size + 1] + within[size : size + 1])
                for size in range(max(len(without), len(within)))
            ]
        return self.known[key]

    def _product(self, first: list[int], second: list[int]) -> list[int]:
        """The counts for two independent groups together."""
        self.cells += 10 * len(first) * len(second)
        product = np.convolve(np.array(first, dtype=object), np.array(second, dtype=object))
        return list(product[: (self.room or 0) + 1])


def _among(between: Codes, chosen: Flags) -> Codes:
    """The rules among the chosen terms alone."""
    return between[chosen][:, chosen]


def _connected(between: Codes, term: int) -> Flags:
    """The terms that a chain of rules joins to this one."""
    group = newest = np.arange(len(between)) == term
    while newest.any():
        newest = between[newest].any(axis=0) & ~group
        group = group | newest
    return np.asarray(group)
