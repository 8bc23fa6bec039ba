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
    lines: tuple[tuple[int, int], ...] = ()  # a curve and a term that it needs and holds: one step may add both

    @property
    def largest_size(self) -> int:
        """The most terms that the cap and the candidates allow."""
        return len(self.needs) if self.max_terms is None else min(self.max_terms, len(self.needs))

    def completed(self, terms: Set[int]) -> set[int]:
        """The terms, with the forced ones and all that they need."""
        return set(terms).union(self.forced, *(self.needs[term] for term in terms))

    def admits(self, terms: Set[int]) -> bool:
        return (
            self.forced <= terms
            and all(self.needs[term] <= terms for term in terms)
            and not any(first in terms and second in terms for first, second in self.apart)
            and (self.max_terms is None or len(terms) <= self.max_terms)
        )
