"""A search is a list of independent subproblems. `advance` works on one for a time slice, apart from the others."""

from dataclasses import dataclass
from typing import NamedTuple

from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.search.bounded.scouting import scout
from regsel_desktop.engine.search.bounded.start import start_bounded
from regsel_desktop.engine.search.bounded.tree import Tree, advance_tree, pop_worn
from regsel_desktop.engine.search.exhaustive.batch import MAX_BATCH_COLUMNS
from regsel_desktop.engine.search.exhaustive.ordering import (
    TRAVERSAL_MARGIN,
    Ordering,
    divide_evenly,
    ordering_of,
    start_weighing,
)
from regsel_desktop.engine.search.exhaustive.traversal import Traversal, advance_traversal
from regsel_desktop.engine.search.found_buffer import Cutoffs, FoundBuffer, new_found_buffer
from regsel_desktop.engine.search.incumbents import Models, Objective
from regsel_desktop.engine.search.moments import WeightedMoments
from regsel_desktop.engine.search.stack import height, pop_oldest
from regsel_desktop.engine.search.states import IN, Codes, PackedRules

MIN_BUFFERED = 256
SCOUTED_ABOVE_TERMS = 30


@dataclass(frozen=True, eq=False)
class SearchSpec:
    """What is searched and how. It is the same for every subproblem."""

    problem: Problem
    rules: PackedRules
    objective: Objective
    subproblem_count: int | None  # how many subproblems to weigh every model in; None for a bounded search


class Subproblem(NamedTuple):
    """The models of one state. Until it is started, it is only that state."""

    state: Codes
    only_scouts: bool = False  # it looks for good models, and another proves them
    ordering: Ordering | None = None
    search: Tree | Traversal | None = None
    buffer: FoundBuffer | None = None


class StepResult(NamedTuple):
    """What came of one call of `advance`."""

    rest: list[Subproblem]  # what is still to do; the last is the most promising
    found: Models | None = None
    margin: float = 0.0  # the relative error that an SSE among them may have
    scored: int = 0  # models weighed since the last result
    moments: WeightedMoments | None = None  # of a finished subproblem


def first_subproblems(spec: SearchSpec) -> list[Subproblem]:
    """The whole search as one subproblem, and after it any scouting, which is thus taken first."""
    subproblems = [Subproblem(spec.rules.start)]
    if spec.subproblem_count is None and spec.problem.term_count > SCOUTED_ABOVE_TERMS:
        subproblems.append(Subproblem(spec.rules.start, only_scouts=True))
    return subproblems


def advance(spec: SearchSpec, subproblem: Subproblem, cutoffs: Cutoffs, nanoseconds: int, share: bool) -> StepResult:
    """Start a subproblem, or search it for about so long.

    If `share`, a bounded search splits off a new subproblem for an idle worker.
    """
    if subproblem.only_scouts:
        return StepResult([], scout(spec.problem, spec.rules, spec.objective, cutoffs))
    if subproblem.search is None or subproblem.buffer is None:
        return StepResult(_start(spec, subproblem, cutoffs))
    search = subproblem.search
    buffer = subproblem.buffer
    cutoffs = cutoffs._replace(sse=cutoffs.sse * (1 + buffer.margin))
    scored = 0
    moments = None
    worn = []
    if isinstance(search, Tree):
        advance_tree(search, spec.rules, cutoffs, buffer, nanoseconds)
        worn = _within_cap(spec, pop_worn(search))
    else:
        advance_traversal(search, spec.rules, cutoffs, buffer, nanoseconds)
        scored = int(search.averages.scored[0])
        search.averages.scored[0] = 0
        if search.weighs and not height(search.stack):
            moments = search.averages.moments
    found = _drain(buffer)
    nodes = height(search.stack)
    rest = [subproblem] if nodes else []
    # Weighing keeps to its first division, so that its sums do not depend on the number of workers.
    if spec.subproblem_count is None and nodes > 1 and (share or nodes == len(search.stack.states)):
        rest.insert(0, Subproblem(pop_oldest(search.stack)))
    return StepResult(rest + worn, found, buffer.margin, scored, moments)


def _drain(buffer: FoundBuffer) -> Models | None:
    """Empty the buffer, and give the models that it held, if any."""
    count = buffer.filled[0]
    if not count:
        return None
    buffer.filled[0] = 0
    return Models(buffer.models[:count].copy(), buffer.sse[:count].copy(), buffer.rank[:count].copy())


def unstarted(spec: SearchSpec, subproblem: Subproblem) -> list[Subproblem]:
    """What is left of a subproblem as bare states. A subproblem that is being weighed cannot be put back so."""
    if subproblem.search is None:
        return [subproblem]
    return _within_cap(spec, [pop_oldest(subproblem.search.stack) for _ in range(height(subproblem.search.stack))])


def _within_cap(spec: SearchSpec, states: list[Codes]) -> list[Subproblem]:
    """The states of nodes as subproblems. The newest node of a stack has yet to be held against the size cap."""
    return [Subproblem(state) for state in states if (state == IN).sum() <= spec.rules.cap]


def _start(spec: SearchSpec, subproblem: Subproblem, cutoffs: Cutoffs) -> list[Subproblem]:
    """The subproblem made ready to search, or the smaller ones that replace it."""
    enough = max(MIN_BUFFERED, spec.objective.top)
    if spec.subproblem_count is None:
        begun = start_bounded(spec.problem, spec.rules, spec.objective, subproblem.state, cutoffs)
        if isinstance(begun, list):
            return [Subproblem(state) for state in begun]
        search, margin = begun
        buffer = new_found_buffer(len(subproblem.state), enough, at_once=2, margin=margin)
        return [subproblem._replace(search=search, buffer=buffer)]
    if subproblem.ordering is None:
        ordering = ordering_of(spec.problem, spec.rules)
        states = divide_evenly(spec.rules, ordering, spec.subproblem_count)
        return [Subproblem(state, ordering=ordering) for state in states]
    buffer = new_found_buffer(len(subproblem.state), enough, 1 << MAX_BATCH_COLUMNS, TRAVERSAL_MARGIN)
    search = start_weighing(spec.problem, spec.rules, spec.objective, subproblem.ordering, subproblem.state)
    return [subproblem._replace(search=search, buffer=buffer)]
