"""Keep a search's caller informed, and notice when it should stop."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from math import inf
from typing import TypeVar

from regsel_desktop.engine import threads
from regsel_desktop.engine.search.records import Outcome
from regsel_desktop.progress import Progress

Result = TypeVar("Result")
OnLeaders = Callable[[Outcome], None]

# Seconds.
MOMENT = 0.02
LEADERS_EVERY = 0.25


class Watch:
    def __init__(self, progress: Progress, time_limit: float | None, on_leaders: OnLeaders | None) -> None:
        self.progress = progress
        self._on_leaders = on_leaders
        self._deadline = time.perf_counter() + (inf if time_limit is None else time_limit)
        self._next_showing = time.perf_counter() + LEADERS_EVERY

    def go_on(self) -> bool:
        return not self.progress.cancelled and time.perf_counter() < self._deadline

    def show(self, leaders: Callable[[], Outcome]) -> None:
        """Pass the leaders on if they are due. Showing a long list gets at most a fifth of the time."""
        began = time.perf_counter()
        if self._on_leaders is not None and began >= self._next_showing:
            self._on_leaders(leaders())
            self._next_showing = began + max(LEADERS_EVERY, 5 * (time.perf_counter() - began))

    def wait_for(
        self, tasks: Sequence[Callable[[], Result]], meanwhile: Callable[[], None] = lambda: None
    ) -> list[Result] | None:
        """Run the tasks on other threads, or give None as soon as it is time to stop.

        A task that is then compiling, or factoring a large matrix, is left to finish by itself.
        """
        executor = ThreadPoolExecutor(threads.CORES, "regsel-search")
        futures = [executor.submit(task) for task in tasks]
        try:
            while self.go_on():
                meanwhile()
                done, running = wait(futures, MOMENT, FIRST_EXCEPTION)
                for future in done:
                    future.result()
                if not running:
                    return [future.result() for future in futures]
            return None
        finally:
            started = [future for future in futures if not future.cancel()]
            executor.shutdown(wait=not wait(started, MOMENT).not_done)
