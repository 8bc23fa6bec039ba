"""Run tasks on a Dask cluster. Dask is optional and slow to load, so only a connection imports it."""

import importlib.util
from collections.abc import Callable

from regsel_desktop.engine.cluster.address import scheduler_at
from regsel_desktop.engine.cluster.work import Workload
from regsel_desktop.messages import Refusal, counted
from regsel_desktop.progress import Cancelled, Progress, Scheduler

__all__ = ["Workload", "describe", "run_workload", "scheduler_at"]


def run_workload(scheduler: Scheduler, work: Workload, should_continue: Callable[[], bool]) -> bool:
    """Connect, do the work and disconnect. False if `should_continue`, which is polled, called a stop."""
    return _connect_and_run(scheduler, work, should_continue) is not None


def describe(scheduler: Scheduler, progress: Progress) -> str:
    """A sentence on the cluster's size, after checking it as a job would. It sends no data."""
    threads = _connect_and_run(scheduler, None, lambda: not progress.cancelled)
    if threads is None:
        raise Cancelled
    return f"Connected: {counted(len(threads), 'worker')} with {counted(sum(threads.values()), 'thread')}."


def _connect_and_run(
    scheduler: Scheduler, work: Workload | None, should_continue: Callable[[], bool]
) -> dict[str, int] | None:
    """The threads of each worker, or None if stopped."""
    if importlib.util.find_spec("distributed") is None:
        raise Refusal("A cluster needs Dask, which is not installed. Install RegSel with its extra `cluster`.")
    from regsel_desktop.engine.cluster.connection import Connection

    return Connection(scheduler).run(work, should_continue)
