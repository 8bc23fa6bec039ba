"""A search is a heap of independent parts. `advance` works on one for a moment, and shares nothing with the others."""

from dataclasses import dataclass
from typing import NamedTuple

from regsel_desktop.arrays import Floats
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.search.bounded import setup as bounded
from regsel_desktop.engine.search.bounded.tree import Tree, search_on
from regsel_desktop.engine.search.exhaustive import setup as exhaustive
from regsel_desktop.engine.search.exhaustive.batch import MOST_COLUMNS
from regsel_desktop.engine.search.exhaustive.walk import Walk, walk_on
from regsel_desktop.engine.search.found_buffer import Bars, Finds, new_finds
from regsel_desktop.engine.search.incumbents import Goal, Models
from regsel_desktop.engine.search.stack import give_away, height
from regsel_desktop.engine.search.states import IN, Codes, Links

FEWEST_FINDS = 256
# Rough searches that go ahead of a large proof. They find good models early, whose bars then shorten the proof.
SCOUTS = (0.4, 0.2)
SCOUTED_TERMS = 30


@dataclass(frozen=True, eq=False)
class Job:
    problem: Problem
    links: Links
    goal: Goal
    pieces: int | None  # how many parts to weigh every model in; None for a bounded search


class Part(NamedTuple):
    """Until it is started, a part is only its state."""

    state: Codes
    caution: float = 1.0  # less for a scout
    route: exhaustive.Route | None = None
    search: Tree | Walk | None = None
    finds: Finds | None = None


class Report(NamedTuple):
    rest: list[Part]  # what is still to do; the last is the most promising
    found: Models | None = None
    margin: float = 0.0  # the relative error that an SSE among them may have
    scored: int = 0  # models weighed since the last report
    tally: Floats | None = None  # of a finished part


def first_parts(job: Job) -> list[Part]:
    is_scouted = job.pieces is None and job.problem.term_count > SCOUTED_TERMS
    return [Part(job.links.start, caution) for caution in (1.0, *SCOUTS * is_scouted)]


def advance(job: Job, part: Part, bars: Bars, nanoseconds: int, share: bool) -> Report:
    """If `share`, a bounded search splits off a part for an idle worker."""
    if part.search is None or part.finds is None:
        return Report(_start(job, part, bars))
    search, finds = part.search, part.finds
    bars = bars._replace(sse=bars.sse * (1 + finds.margin))
    scored, tally = 0, None
    if isinstance(search, Tree):
        search_on(search, job.links, bars, finds, nanoseconds)
    else:
        walk_on(search, job.links, bars, finds, nanoseconds)
        scored, search.averages.scored[0] = int(search.averages.scored[0]), 0
        tally = search.averages.tally if search.weighs and not height(search.stack) else None
    count, finds.filled[0] = finds.filled[0], 0
    found = Models(finds.models[:count].copy(), finds.sse[:count].copy(), finds.rank[:count].copy()) if count else None
    nodes = height(search.stack)
    rest = [part] if nodes else []
    # Weighing keeps to its first division, so that its sums do not depend on the number of workers.
    if job.pieces is None and nodes > 1 and (share or nodes == len(search.stack.states)):
        rest.insert(0, Part(give_away(search.stack), part.caution))
    return Report(rest, found, finds.margin, scored, tally)


def unstarted(job: Job, part: Part) -> list[Part]:
    """What is left of a part as bare states. A part that is being weighed cannot be put back so."""
    if part.search is None:
        return [part]
    states = [give_away(part.search.stack) for _ in range(height(part.search.stack))]
    # The newest node has yet to be held against the size cap.
    return [Part(state, part.caution) for state in states if (state == IN).sum() <= job.links.cap]


def _start(job: Job, part: Part, bars: Bars) -> list[Part]:
    enough = max(FEWEST_FINDS, job.goal.top)
    if job.pieces is None:
        begun = bounded.begin(job.problem, job.links, job.goal, part.state, bars, part.caution)
        if isinstance(begun, list):
            return [Part(state, part.caution) for state in begun]
        search, margin = begun
        return [part._replace(search=search, finds=new_finds(len(part.state), enough, 2, margin))]
    if part.route is None:
        route = exhaustive.route_of(job.problem, job.links)
        return [Part(state, route=route) for state in exhaustive.divide_evenly(job.links, route, job.pieces)]
    finds = new_finds(len(part.state), enough, 1 << MOST_COLUMNS, exhaustive.WALK_MARGIN)
    return [
        part._replace(search=exhaustive.begin(job.problem, job.links, job.goal, part.route, part.state), finds=finds)
    ]
