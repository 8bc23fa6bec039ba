"""Work in background threads. Nothing here calls back: the front end collects what is done."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Cancelled, Progress
from regsel_desktop.runtime.right_of_way import Pulse, YieldingProgress

Value = TypeVar("Value")
# Quick fits never queue behind searches, and saves stay in their order.
Lane = Literal["quick", "long", "save"]
THREADS: dict[Lane, int] = {"quick": 3, "long": 3, "save": 1}


@dataclass(eq=False)
class Job(Generic[Value]):
    """A function that runs in the background, and where its value or failure is to go."""

    label: str
    lane: Lane
    future: Future[Value]
    progress: Progress
    on_done: Callable[[Value], object]
    on_fail: Callable[[Refusal | Cancelled], object]
    started: float = field(default_factory=time.monotonic)
    superseded: bool = False

    def supersede(self) -> None:
        """Stop the job, and deliver nothing of it."""
        self.superseded = True
        self.progress.cancel()


class Jobs:
    def __init__(self) -> None:
        self._executors = {lane: ThreadPoolExecutor(count, f"regsel-{lane}") for lane, count in THREADS.items()}
        self._jobs: list[Job[Any]] = []
        self.pulse = Pulse()

    @property
    def running(self) -> list[Job[Any]]:
        return [job for job in self._jobs if not job.superseded]

    def start(
        self,
        label: str,
        function: Callable[[Progress], Value],
        on_done: Callable[[Value], object],
        on_fail: Callable[[Refusal | Cancelled], object],
        lane: Lane = "quick",
    ) -> Job[Value]:
        """Queue the function. `deliver` later calls `on_done` or `on_fail`."""
        progress = YieldingProgress(self.pulse)

        def work() -> Value:
            progress.check()
            return function(progress)

        job = Job(label, lane, self._executors[lane].submit(work), progress, on_done, on_fail)
        self._jobs.append(job)
        return job

    @property
    def can_deliver(self) -> bool:
        return any(job.future.done() for job in self._jobs)

    def deliver(self) -> None:
        """Hand over the oldest job that is done, on the calling thread. Showing several at once would stall it."""
        self._jobs = [job for job in self._jobs if not (job.superseded and job.future.done())]
        job = next((job for job in self.running if job.future.done()), None)
        if job is None:
            return
        self._jobs.remove(job)
        error = job.future.exception()
        if error is None:
            job.on_done(job.future.result())
        else:
            job.on_fail(error if isinstance(error, Refusal | Cancelled) else unexpected(error))

    def supersede_all(self) -> None:
        """A save is left to finish."""
        for job in self._jobs:
            if job.lane != "save":
                job.supersede()

    def close(self) -> None:
        """Python joins its threads at exit, so every job must be told to stop."""
        self.supersede_all()
        for executor in self._executors.values():
            executor.shutdown()
        self._jobs.clear()


def unexpected(error: BaseException) -> Refusal:
    """The refusal that tells the user of an error that nothing foresaw. A bug is also logged."""
    if isinstance(error, MemoryError):
        return Refusal("There is not enough memory for this. Use fewer rows or terms.")
    logging.getLogger("regsel").error("Unexpected error", exc_info=error)
    return Refusal(f"RegSel met an error of its own ({type(error).__name__}: {error}). Your work is unchanged.")
