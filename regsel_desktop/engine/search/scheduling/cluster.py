"""Work through a job's parts on a cluster, in turns that are long enough to pay for the journey."""

import time
from collections.abc import Callable
from typing import NamedTuple

from regsel_desktop.arrays import Floats
from regsel_desktop.engine import cluster
from regsel_desktop.engine.search.incumbents import Leaders
from regsel_desktop.engine.search.scheduling.deadline import Watch
from regsel_desktop.engine.search.scheduling.parts import Job, Part, unstarted
from regsel_desktop.engine.search.scheduling.threads import Run
from regsel_desktop.progress import Progress, Scheduler

# Seconds. As on threads, turns start short while the bars fall fast.
SHORTEST_TURN, LONGEST_TURN = 0.02, 0.3


class Turn(NamedTuple):
    parts: list[Part]
    leaders: Leaders
    seconds: float


class Yield(NamedTuple):
    rest: list[Part]
    leaders: Leaders
    scored: int
    tallies: dict[bytes, Floats]


def complete_on(scheduler: Scheduler, run: Run, watch: Watch, meanwhile: Callable[[], None]) -> bool:
    """False if the watch called a stop before the end."""
    began = time.perf_counter()

    def take(room: int) -> Turn | None:
        # Parts are dealt like cards, since neighbours in the heap are alike in size.
        share = slice((len(run.waiting) - 1) % room, None, room)
        parts = run.waiting[share]
        del run.waiting[share]
        seconds = min(max((time.perf_counter() - began) / 5, SHORTEST_TURN), LONGEST_TURN)
        return Turn(parts, run.leaders, seconds) if parts else None

    def absorb(done: Yield) -> None:
        run.waiting += done.rest
        run.scored += done.scored
        run.tallies |= done.tallies
        if len(done.leaders.models.sse):
            run.leaders.add(done.leaders.models, done.leaders.margin)

    def go_on() -> bool:
        meanwhile()
        return watch.go_on()

    return cluster.spread(scheduler, cluster.Work(take_turn, run.job, take, absorb), go_on)


def take_turn(job: Job, turn: Turn, progress: Progress) -> Yield:
    """On a worker. A started part is large, so only states go back, and a part that is being weighed is finished."""
    run = Run(job)
    run.waiting, run.leaders = turn.parts, turn.leaders
    began = time.perf_counter()
    run.step()
    # However slow it is to start a part, most of the turn must go into searching it.
    deadline = time.perf_counter() + max(turn.seconds, 2 * (time.perf_counter() - began))
    while run.waiting and (time.perf_counter() < deadline or (job.pieces and run.waiting[-1].search)):
        progress.check()
        run.step()
    return Yield([each for part in run.waiting for each in unstarted(job, part)], run.leaders, run.scored, run.tallies)
