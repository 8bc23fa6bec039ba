"""Work through a job's parts on every core, passing the bars from each to the others."""

import threading
import time
from collections.abc import Callable
from contextlib import nullcontext

from regsel_desktop.arrays import Floats
from regsel_desktop.engine import threads
from regsel_desktop.engine.search.incumbents import Leaders
from regsel_desktop.engine.search.scheduling.deadline import Watch
from regsel_desktop.engine.search.scheduling.parts import Job, Part, Report, advance, first_parts

# Seconds. Turns start short, while the bars fall fast, and grow so that a long search seldom needs the interpreter.
SHORTEST_TURN, LONGEST_TURN = 0.0003, 0.01
ALONE = 0.002  # threads are not worth starting for less

# Starting a part this small is mostly interpreter work, which two threads at once only slow down.
SMALL_COLUMNS = 100


class Run:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.leaders = Leaders(job.problem, job.goal, job.links.cap)
        self.scored = 0
        self.tallies: dict[bytes, Floats] = {}  # by the part's state
        self.waiting = first_parts(job)
        self._busy = 0
        self._stopped = False
        self._changed = threading.Condition()
        self._starting = threading.Lock()
        self._began = time.perf_counter()

    def complete(self, watch: Watch, meanwhile: Callable[[], None], start_alone: bool) -> bool:
        """False if the watch called a stop before the end."""
        while start_alone and self.waiting and time.perf_counter() - self._began < ALONE:
            self.step()
        try:
            if self.waiting:
                watch.wait_for([lambda: self._work(watch)] * threads.CORES, meanwhile)
        finally:
            with self._changed:
                self._stopped = True
                self._changed.notify_all()
        with self._changed:
            return not self.waiting and not self._busy

    def step(self) -> None:
        """Advance the most promising part on this thread, while no other works."""
        part = self.waiting.pop()
        self._absorb(part, advance(self.job, part, self.leaders.bars, self._turn_nanoseconds(), False))

    def _turn_nanoseconds(self) -> int:
        return int(1e9 * min(max((time.perf_counter() - self._began) / 30, SHORTEST_TURN), LONGEST_TURN))

    def _work(self, watch: Watch) -> None:
        while watch.go_on() and (part := self._next()) is not None:
            share = self._busy + len(self.waiting) < threads.CORES
            is_small_start = part.search is None and len(self.job.problem.term_of) <= SMALL_COLUMNS
            with self._starting if is_small_start else nullcontext():
                report = advance(self.job, part, self.leaders.bars, self._turn_nanoseconds(), share)
            with self._changed:
                self._absorb(part, report)
                self._busy -= 1
                self._changed.notify_all()

    def _next(self) -> Part | None:
        with self._changed:
            self._changed.wait_for(lambda: self._stopped or self.waiting or not self._busy)
            if self._stopped or not self.waiting:
                return None
            self._busy += 1
            return self.waiting.pop()

    def _absorb(self, part: Part, report: Report) -> None:
        self.waiting += report.rest
        self.scored += report.scored
        if report.found is not None:
            self.leaders.add(report.found, report.margin)
        if report.tally is not None:
            self.tallies[part.state.tobytes()] = report.tally
