"""The exact number of admissible models, without listing them."""

from functools import lru_cache
from math import comb

import numpy as np

from regsel_desktop.arrays import Flags
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.search.states import CLASHES, IN, NEEDED_BY, NEEDS, OPEN, Codes, links_of

# Counting under arbitrary rules is a hard problem. These give up after about a fifth of a second.
MOST_CELLS = 60_000_000
CELLS_PER_STEP = 20_000
MOST_DEPTH = 200


class _OutOfReach(Exception):
    pass


@lru_cache(maxsize=8)
def count_admissible(rules: Rules) -> int | None:
    links = links_of(rules)
    free = links.start == OPEN
    room = links.cap - int(np.count_nonzero(links.start == IN))
    try:
        return sum(_Counter(room if room < free.sum() else None).count(_among(links.between, free), 0))
    except _OutOfReach:
        return None


class _Counter:
    """Counts are lists by number of terms, up to `room`; without a cap, one number stands for all sizes."""

    def __init__(self, room: int | None) -> None:
        self.room = room
        self.cells = 0
        # Keyed by the pattern of links and not by the terms, so that the symmetry of (a + b + ...)^2 pays off.
        self.known: dict[bytes, list[int]] = {}

    def count(self, between: Codes, depth: int) -> list[int]:
        self.cells += between.size + CELLS_PER_STEP
        if self.cells > MOST_CELLS or depth > MOST_DEPTH:
            raise _OutOfReach
        linked = np.asarray(between.any(axis=1))
        loose = len(linked) - int(linked.sum())
        counts = [2**loose] if self.room is None else [comb(loose, size) for size in range(min(loose, self.room) + 1)]
        while linked.any():
            group = _connected(between, int(linked.argmax()))
            counts = self._product(counts, self._count_connected(_among(between, group), depth))
            linked &= ~group
        return counts

    def _count_connected(self, between: Codes, depth: int) -> list[int]:
        key = between.tobytes()
        if key not in self.known:
            term = int(np.count_nonzero(between, axis=1).argmax())
            row, others = between[term], np.arange(len(between)) != term
            without = self.count(_among(between, others & (row & NEEDED_BY == 0)), depth + 1)
            within = self.count(_among(between, others & (row & (NEEDS | CLASHES) == 0)), depth + 1)
            if self.room is not None:
                within = ([0] * (1 + int(np.count_nonzero(row & NEEDS))) + within)[: self.room + 1]
            self.known[key] = [
                sum(without[size : size + 1] + within[size : size + 1])
                for size in range(max(len(without), len(within)))
            ]
        return self.known[key]

    def _product(self, first: list[int], second: list[int]) -> list[int]:
        self.cells += 10 * len(first) * len(second)
        product = np.convolve(np.array(first, dtype=object), np.array(second, dtype=object))
        return list(product[: (self.room or 0) + 1])


def _among(between: Codes, chosen: Flags) -> Codes:
    return between[chosen][:, chosen]


def _connected(between: Codes, term: int) -> Flags:
    group = newest = np.arange(len(between)) == term
    while newest.any():
        newest = between[newest].any(axis=0) & ~group
        group = group | newest
    return np.asarray(group)
