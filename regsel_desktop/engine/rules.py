"""Which sets of terms a search may consider."""

from collections.abc import Set
from dataclasses import dataclass


@dataclass(frozen=True)
class Rules:
    """Terms are indices. The forced terms alone are an admissible model."""

    needs: tuple[frozenset[int], ...]  # for each term, all that must be in beside it, direct or not
    forced: frozenset[int] = frozenset()
    apart: tuple[tuple[int, int], ...] = ()  # pairs that may not appear together
    max_terms: int | None = None  # forced terms count

    def admits(self, terms: Set[int]) -> bool:
        return (
            self.forced <= terms
            and all(self.needs[term] <= terms for term in terms)
            and not any(first in terms and second in terms for first, second in self.apart)
            and (self.max_terms is None or len(terms) <= self.max_terms)
        )
