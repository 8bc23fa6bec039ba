"""Run tasks on a Dask cluster. Dask is optional and slow to load, so only a connection imports it."""

import importlib.util
from collections.abc import Callable

from regsel_desktop.engine.cluster.address import scheduler_at
from regsel_desktop.engine.cluster.work import Work
from regsel_desktop.messages import Refusal, counted
from regsel_desktop.progress import Cancelled, Progress, Scheduler

__all__ = ["Work", "describe", "scheduler_at", "spread"]


def spread(scheduler: Scheduler, work: Work, go_on: Callable[[], bool]) -> bool:
    """Connect, do the work and disconnect. `go_on` is asked every moment; False if it called a stop."""
    return _visit(scheduler, work, go_on) is not None


def describe(scheduler: Scheduler, progress: Progress) -> str:
    """Check the cluster as a job would, and send no data."""
    threads = _visit(scheduler, None, lambda: not progress.cancelled)
    if threads is None:
        raise Cancelled
    return f"Connected: {counted(len(threads), 'worker')} with {counted(sum(threads.values()), 'thread')}."


def _visit(scheduler: Scheduler, work: Work | None, go_on: Callable[[], bool]) -> dict[str, int] | None:
    if importlib.util.find_spec("distributed") is None:
        raise Refusal("A cluster needs Dask, which is not installed. Install RegSel with its extra `cluster`.")
    from regsel_desktop.engine.cluster.connection import Connection

    return Connection(scheduler).visit(work, go_on)
