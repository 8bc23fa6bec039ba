"""The candidates of a search, on their common rows, with the rules that its models obey."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import pydantic

from regsel_desktop.analyses.base import ADD_ALL, Options, When
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Name, Node
from regsel_desktop.design.coding import refuse_shifting_terms, search_contrasts
from regsel_desktop.design.formula import Formula, Term, find_terms, read_formula
from regsel_desktop.design.frame import Frame, build_frame, removal
from regsel_desktop.design.hierarchy import margins
from regsel_desktop.design.leaks import leak_text, leaking
from regsel_desktop.design.matrix import Design, build_design
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.rules import Rules
from regsel_desktop.messages import Notice, Refusal, Remedy, counted, listed, was_or_were
from regsel_desktop.models.fit import Fit
from regsel_desktop.progress import Progress
from regsel_desktop.results.record import MOST_NAMED, Record

BY_P = When("by", ("p",))
OPTIMISTIC = Notice("selected-model", "info", "A model chosen by a search has optimistic p-values and R².")


def optimistic(**search: object) -> Notice:
    """With the button that validates this very search."""
    return replace(OPTIMISTIC, remedy=Remedy("How much is luck?", "luck", json.dumps(search)))


class RuleOptions(Options, frozen=True):
    force: tuple[str, ...] = pydantic.Field((), description="a term that every model holds")
    apart: tuple[tuple[str, str], ...] = pydantic.Field((), description="two terms that may not appear together")
    max_terms: int | None = pydantic.Field(None, ge=0, description="the most terms in a model, forced ones included")
    powers: bool = pydantic.Field(False, description="a power such as I(x^2) needs its lower powers")


class SearchOptions(RuleOptions, frozen=True):
    candidates: str = pydantic.Field(description="the response and the candidate terms, such as 'y ~ x1 + x2'")


class AlphaOptions(SearchOptions, frozen=True):
    enter: Annotated[float, BY_P] = pydantic.Field(
        0.05, gt=0, lt=1, title="α to enter", description="by p, add a term below this"
    )
    leave: Annotated[float, BY_P] = pydantic.Field(
        0.10, gt=0, lt=1, title="α to leave", description="by p, drop a term above this"
    )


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
        return Fit(self.design, solve(self.problem), "classical", Progress())

    @property
    def overlaps(self) -> list[Notice]:
        """For a result that shares support out among the terms."""
        full = self.full
        if full.solution.is_perfect or full.spare_term is None:
            return []
        message = f"Some candidates repeat others, so they share their support and dilute it: {full.dependencies}."
        return [Notice("candidates-overlap", "warning", message, full.spare_term)]

    def total_of(self, terms: Iterable[int]) -> tuple[float, bool]:
        """A model's total sum of squares, and whether its columns span a constant, so that it is about the mean."""
        if self.problem.intercept:
            return float(self.problem.y @ self.problem.y), True
        fit = Fit(self.design, solve(self.problem, self.problem.columns_of(terms)), "classical", Progress())
        return fit.total_ss, fit.spans_constant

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


def read_candidates(
    data: Dataset, options: SearchOptions, progress: Progress, splitting: Sequence[str] = (), also: Sequence[Node] = ()
) -> Candidates:
    """The rows are those that also have a value of everything in `also`. Columns that split them are no candidates."""
    marking = [data.holdout.column] if data.holdout and data.holdout.column else []
    formula = without_splitting(read_formula(options.candidates, data), [*splitting, *marking])
    refuse_leaks(data, formula.response, (node for node in also if node != formula.response))
    frame = build_frame(data, [formula], options.weights, [*also, *map(Name, splitting)])
    return prepare_candidates(data, formula, options, progress, frame=frame)


def refuse_leaks(data: Dataset, response: Node, variables: Iterable[Node]) -> None:
    """A search would choose such a term at once, and a held-out row would bring its own answer along."""
    if leaks := [str(node) for node in leaking(data, response, variables)]:
        message = f"{leak_text(leaks, response)}. No search or validation can use such a term, so leave it out."
        raise Refusal(message, remedy=removal(leaks[0]))


def without_splitting(formula: Formula, splitting: Sequence[str]) -> Formula:
    taken = [term for term in formula.terms if term.columns.intersection(splitting)]
    if taken:
        message = f"Not a candidate here, since it splits the rows: {listed(map(str, taken))}."
        formula = replace(formula, notices=(*formula.notices, Notice("split-column", "info", message)))
    return formula.with_terms(term for term in formula.terms if term not in taken)


def prepare_candidates(
    data: Dataset,
    formula: Formula,
    options: RuleOptions,
    progress: Progress,
    start: Collection[Term] = (),
    frame: Frame | None = None,
) -> Candidates:
    if not formula.terms:
        raise Refusal("There are no candidates to choose among. Add some terms.", remedy=ADD_ALL)
    refuse_leaks(data, formula.response, formula.variables[1:])
    frame = frame or build_frame(data, [formula], options.weights)
    refuse_shifting_terms(formula, frame)
    design = build_design(formula, frame, search_contrasts(formula, frame, start))
    problem = design.problem(progress)
    if problem.y @ problem.y <= problem.perfect_sse:
        raise Refusal(f"{formula.response} does not vary in the rows used, so there is nothing to explain.")
    rules, notices = _rules(data, formula, options)
    return Candidates(design, problem, rules, (*frame.notices, *_costly(formula, frame), *notices))


def _rules(data: Dataset, formula: Formula, options: RuleOptions) -> tuple[Rules, list[Notice]]:
    needs = margins(formula.terms, options.powers)
    asked = frozenset(find_terms(options.force, formula, data))
    forced = asked.union(*(needs[term] for term in asked))
    sides = [[find_terms([text], formula, data) for text in pair] for pair in options.apart]
    apart = tuple((first, second) for left, right in sides for first in left for second in right)
    for first, second in apart:
        pair = f"{formula.terms[first]} and {formula.terms[second]}"
        if first == second:
            raise Refusal(f"{formula.terms[first]} cannot be kept apart from itself.")
        if first in forced and second in forced:
            raise Refusal(f"{pair} are both locked in, so they cannot be kept apart.")
    if options.max_terms is not None and len(forced) > options.max_terms:
        raise Refusal(f"The size cap of {options.max_terms} is below the {counted(len(forced), 'term')} locked in.")
    notices = []
    if implied := listed(str(formula.terms[term]) for term in sorted(forced - asked)):
        notices.append(Notice("margins-locked", "info", f"Also locked in, as parts of a locked term: {implied}."))
    limits = [f"at most {counted(options.max_terms, 'term')}"] if options.max_terms is not None else []
    limits += [f"never {formula.terms[first]} with {formula.terms[second]}" for first, second in apart]
    if limits:
        notices.append(Notice("search-rules", "info", f"Every model obeys these rules: {'; '.join(limits[:6])}."))
    if not options.powers and margins(formula.terms, True) != needs:
        message = "A power may be selected without its lower powers, which makes the model depend on where zero is."
        notices.append(Notice("free-powers", "info", message, Remedy("Require them", "options", '{"powers": true}')))
    return Rules(needs, forced, apart, options.max_terms), notices


def _costly(formula: Formula, frame: Frame) -> list[Notice]:
    """The candidate whose removal would bring back the most rows, if that is a twentieth of them."""
    removable = {name for term in formula.terms for name in term.names}
    cost, name = max(((cost, name) for name, cost in frame.sole_costs.items() if name in removable), default=(0, ""))
    if cost < (frame.n + cost) / 20:
        return []
    message = f"{name} alone costs every model in the search {counted(cost, 'row')}."
    return [Notice("costly-candidate", "warning", message, Remedy(f"Drop {name}", "remove", name))]
