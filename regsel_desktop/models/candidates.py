"""The candidates of a search, on their common rows, with the rules that its models obey."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regsel_desktop.design.hierarchy import margins
from regsel_desktop.design.matrix import Design
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.resampling.selector import Selector
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.search import plan
from regsel_desktop.messages import Notice, counted, listed, was_or_were
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.linear import LinearFit
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress
from regsel_desktop.results.record import MOST_NAMED, Record


@dataclass(frozen=True, eq=False)
class Candidates:
    design: Design
    problem: Problem
    rules: Rules
    notices: tuple[Notice, ...]

    @cached_property
    def names(self) -> list[str]:
        return [str(term) for term in self.design.formula.terms]

    @cached_property
    def full(self) -> Fit:
        return LinearFit(self.design, ModelSpec(self.design.frame.weights_name), solve(self.problem), Progress())

    def total_of(self, terms: Iterable[int]) -> tuple[float, bool]:
        """A model's total sum of squares, and whether its columns span a constant, so that it is about the mean."""
        if self.problem.intercept:
            return float(self.problem.y @ self.problem.y), True
        fit = replace(self.full, solution=solve(self.problem, self.problem.columns_of(terms)))
        return fit.null_deviance, fit.spans_constant

    def record(self, sentence: str, seed: int | None = None, **models: str) -> Record:
        """What an analysis of these candidates did: their own sentences, and then its."""
        formulas = {"candidates": str(self.design.formula), **models}
        return Record((*self._sentences(), sentence), tuple(self.design.frame.variables), formulas, seed)

    def _sentences(self) -> Iterator[str]:
        terms, rules = self.design.formula.terms, self.rules
        among = f"{counted(len(terms), 'candidate term')} ({listed(self.names, MOST_NAMED)})"
        yield f"Searches ran over {among} on the {self.problem.n:,} rows complete in all."
        clauses = []
        if any(len(term.variables) > 1 for term in terms):
            clauses.append("an interaction needed its margins")
        if rules.needs != margins(terms):
            clauses.append("a power needed its lower powers")
        if rules.forced:
            locked = listed(self.names_of(sorted(rules.forced)), MOST_NAMED)
            clauses.append(f"{locked} {was_or_were(len(rules.forced))} always included")
        for first, second in rules.apart:
            clauses.append(f"{terms[first]} never appeared with {terms[second]}")
        if rules.max_terms is not None:
            clauses.append(f"a model had at most {counted(rules.max_terms, 'term')}")
        if clauses:
            yield f"In these searches, {'; '.join(clauses)}."

    def names_of(self, terms: Iterable[int]) -> list[str]:
        return [self.names[term] for term in terms]

    def formula_of(self, terms: Iterable[int]) -> str:
        formula = self.design.formula
        return str(formula.with_terms(formula.terms[term] for term in terms))


def chosen_terms(candidates: Candidates, selector: Selector, progress: Progress) -> list[int]:
    terms: list[int] = np.flatnonzero(selector.choose([candidates.problem], progress).inside[0]).tolist()
    return terms


def can_search_all(candidates: Candidates) -> bool:
    """Whether an exact search is sure to be quick enough to repeat unasked."""
    return candidates.problem.term_count <= 32 or plan(candidates.problem, candidates.rules, "aic").weighs_all
