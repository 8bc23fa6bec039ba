"""Keep a search's caller informed, and notice when it should stop."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, wait
from math import inf
from typing import TypeVar

from regsel_desktop.engine import threads
from regsel_desktop.engine.search.records import Outcome
from regsel_desktop.progress import Progress

Result = TypeVar("Result")
OnLeaders = Callable[[Outcome], None]

POLL_SECONDS = 0.02
SHOW_EVERY_SECONDS = 0.25


class SearchMonitor:
    """The caller's side of a search: its cancel, its time limit, and its wish to see the best so far."""

    def __init__(self, progress: Progress, time_limit: float | None, on_leaders: OnLeaders | None) -> None:
        self.progress = progress
        self._on_leaders = on_leaders
        self._deadline = time.perf_counter() + (inf if time_limit is None else time_limit)
        self._next_showing = time.perf_counter() + SHOW_EVERY_SECONDS

    def should_continue(self) -> bool:
        """False once the search is cancelled or out of time."""
        return not self.progress.cancelled and time.perf_counter() < self._deadline

    def show(self, incumbents: Callable[[], Outcome]) -> None:
        """Pass the incumbents on if they are due. Showing a long list gets at most a fifth of the time."""
        began = time.perf_counter()
        if self._on_leaders is not None and began >= self._next_showing:
            self._on_leaders(incumbents())
            self._next_showing = began + max(SHOW_EVERY_SECONDS, 5 * (time.perf_counter() - began))

    def wait_for(
        self, tasks: Sequence[Callable[[], Result]], on_poll: Callable[[], None] = lambda: None
    ) -> list[Result] | None:
        """Run the tasks on other threads, or give None as soon as it is time to stop.

        A task that is then compiling, or factoring a large matrix, is left to finish by itself.
        """
        executor = threads.pool("regsel-search")
        futures = [executor.submit(task) for task in tasks]
        try:
            while self.should_continue():
                on_poll()
                done, running = wait(futures, POLL_SECONDS, FIRST_EXCEPTION)
                for future in done:
                    future.result()
                if not running:
                    return [future.result() for future in futures]
            return None
        finally:
            started = [future for future in futures if not future.cancel()]
            executor.shutdown(wait=not wait(started, POLL_SECONDS).not_done)
