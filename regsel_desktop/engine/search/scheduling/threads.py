"""Work through a search's subproblems on every core, passing the cutoffs from each to the others."""

import threading
import time
from collections.abc import Callable
from contextlib import nullcontext

from regsel_desktop.engine import threads
from regsel_desktop.engine.search.incumbents import Incumbents
from regsel_desktop.engine.search.moments import WeightedMoments
from regsel_desktop.engine.search.scheduling.deadline import SearchMonitor
from regsel_desktop.engine.search.scheduling.subproblems import (
    SearchSpec,
    StepResult,
    Subproblem,
    advance,
    first_subproblems,
)

# Time slices start short, while the cutoffs fall fast, and grow so that a long search seldom needs the interpreter.
MIN_SLICE_SECONDS = 0.0003
MAX_SLICE_SECONDS = 0.01
SINGLE_THREAD_SECONDS = 0.002  # threads are not worth starting for less

# Starting a subproblem this small is mostly interpreter work, which two threads at once only slow down.
SMALL_COLUMNS = 100


class SearchRun:
    """A search in progress: the subproblems that are waiting, and what the others have yielded."""

    def __init__(self, spec: SearchSpec) -> None:
        self.spec = spec
        self.incumbents = Incumbents(spec.problem, spec.objective, spec.rules.cap)
        self.scored = 0
        self.moments_by_state: dict[bytes, WeightedMoments] = {}  # by the subproblem's state
        self.waiting = first_subproblems(spec)
        self._busy = 0
        self._stopped = False
        self._changed = threading.Condition()
        self._starting = threading.Lock()
        self._began = time.perf_counter()

    def complete(self, monitor: SearchMonitor, on_poll: Callable[[], None], start_alone: bool) -> bool:
        """Finish the search on threads. False if it was stopped before the end."""
        while start_alone and self.waiting and time.perf_counter() - self._began < SINGLE_THREAD_SECONDS:
            self.step()
        try:
            if self.waiting:
                monitor.wait_for([lambda: self._work(monitor)] * threads.CORES, on_poll)
        finally:
            with self._changed:
                self._stopped = True
                self._changed.notify_all()
        with self._changed:
            return not self.waiting and not self._busy

    def step(self) -> None:
        """Advance the most promising subproblem on this thread, while no other works."""
        subproblem = self.waiting.pop()
        result = advance(self.spec, subproblem, self.incumbents.cutoffs, self._slice_nanoseconds(), share=False)
        self._absorb(subproblem, result)

    def _slice_nanoseconds(self) -> int:
        elapsed = time.perf_counter() - self._began
        return int(1e9 * min(max(elapsed / 30, MIN_SLICE_SECONDS), MAX_SLICE_SECONDS))

    def _work(self, monitor: SearchMonitor) -> None:
        while monitor.should_continue() and (subproblem := self._next()) is not None:
            share = self._busy + len(self.waiting) < threads.CORES
            is_small_start = subproblem.search is None and len(self.spec.problem.term_of) <= SMALL_COLUMNS
            with self._starting if is_small_start else nullcontext():
                result = advance(self.spec, subproblem, self.incumbents.cutoffs, self._slice_nanoseconds(), share)
            with self._changed:
                self._absorb(subproblem, result)
                self._busy -= 1
                self._changed.notify_all()

    def _next(self) -> Subproblem | None:
        """Wait for a subproblem to work on. None once the search has ended."""
        with self._changed:
            self._changed.wait_for(lambda: self._stopped or self.waiting or not self._busy)
            if self._stopped or not self.waiting:
                return None
            self._busy += 1
            return self.waiting.pop()

    def _absorb(self, subproblem: Subproblem, result: StepResult) -> None:
        self.waiting += result.rest
        self.scored += result.scored
        if result.found is not None:
            self.incumbents.add(result.found, result.margin)
        if result.moments is not None:
            self.moments_by_state[subproblem.state.tobytes()] = result.moments
