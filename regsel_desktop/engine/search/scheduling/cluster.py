"""Work through a search's subproblems on a cluster, in time slices long enough to pay for sending them."""

import time
from collections.abc import Callable
from typing import NamedTuple

from regsel_desktop.engine import cluster
from regsel_desktop.engine.search.incumbents import Incumbents
from regsel_desktop.engine.search.moments import WeightedMoments
from regsel_desktop.engine.search.scheduling.deadline import SearchMonitor
from regsel_desktop.engine.search.scheduling.subproblems import SearchSpec, Subproblem, unstarted
from regsel_desktop.engine.search.scheduling.threads import SearchRun
from regsel_desktop.progress import Progress, Scheduler

# As on threads, slices start short while the cutoffs fall fast.
MIN_SLICE_SECONDS = 0.02
MAX_SLICE_SECONDS = 0.3


class TimeSlice(NamedTuple):
    """What a worker is sent."""

    subproblems: list[Subproblem]
    incumbents: Incumbents
    seconds: float


class SliceResult(NamedTuple):
    """What a worker sends back."""

    rest: list[Subproblem]
    incumbents: Incumbents
    scored: int
    moments_by_state: dict[bytes, WeightedMoments]


def complete_on_cluster(
    scheduler: Scheduler, run: SearchRun, monitor: SearchMonitor, on_poll: Callable[[], None]
) -> bool:
    """Finish the run on a cluster. False if it was stopped before the end."""
    began = time.perf_counter()

    def take(room: int) -> TimeSlice | None:
        # Each worker gets every n-th subproblem, since neighbours in the list are alike in size.
        share = slice((len(run.waiting) - 1) % room, None, room)
        subproblems = run.waiting[share]
        del run.waiting[share]
        seconds = min(max((time.perf_counter() - began) / 5, MIN_SLICE_SECONDS), MAX_SLICE_SECONDS)
        return TimeSlice(subproblems, run.incumbents, seconds) if subproblems else None

    def absorb(done: SliceResult) -> None:
        run.waiting += done.rest
        run.scored += done.scored
        run.moments_by_state |= done.moments_by_state
        if len(done.incumbents.models.sse):
            run.incumbents.add(done.incumbents.models, done.incumbents.margin)

    def should_continue() -> bool:
        on_poll()
        return monitor.should_continue()

    return cluster.run_workload(scheduler, cluster.Workload(search_slice, run.spec, take, absorb), should_continue)


def search_slice(spec: SearchSpec, time_slice: TimeSlice, progress: Progress) -> SliceResult:
    """Search for one time slice, on a worker.

    A started subproblem is large, so only states go back, and a subproblem that is being weighed is finished first.
    """
    run = SearchRun(spec)
    run.waiting = time_slice.subproblems
    run.incumbents = time_slice.incumbents
    began = time.perf_counter()
    run.step()
    # However slow it is to start a subproblem, most of the slice must go into searching it.
    deadline = time.perf_counter() + max(time_slice.seconds, 2 * (time.perf_counter() - began))
    while run.waiting and (time.perf_counter() < deadline or (spec.subproblem_count and run.waiting[-1].search)):
        progress.check()
        run.step()
    rest = [each for subproblem in run.waiting for each in unstarted(spec, subproblem)]
    return SliceResult(rest, run.incumbents, run.scored, run.moments_by_state)
