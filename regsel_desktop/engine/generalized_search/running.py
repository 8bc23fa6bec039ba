"""Run a workload on the cluster, if there is one, or else on every core."""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait

from regsel_desktop.engine import cluster, threads
from regsel_desktop.engine.search.scheduling.deadline import POLL_SECONDS, SearchMonitor

SINGLE_THREAD_SECONDS = 0.004  # threads are not worth starting for less


def complete(workload: cluster.Workload, monitor: SearchMonitor, on_poll: Callable[[], None]) -> bool:
    """False if it was stopped before the end."""

    def should_continue() -> bool:
        on_poll()
        return monitor.should_continue()

    if scheduler := monitor.progress.scheduler:
        return cluster.run_workload(scheduler, workload, should_continue)
    began = time.perf_counter()
    while threads.CORES == 1 or time.perf_counter() - began < SINGLE_THREAD_SECONDS:
        task = workload.take(1)
        if task is None:
            return True
        if not should_continue():
            return False
        workload.absorb(workload.function(workload.shared, task, monitor.progress))
    return _complete_on_threads(workload, monitor, should_continue)


def _complete_on_threads(
    workload: cluster.Workload, monitor: SearchMonitor, should_continue: Callable[[], bool]
) -> bool:
    running: set[Future[object]] = set()
    with threads.pool("regsel-search") as executor:
        while should_continue():
            while (room := threads.CORES - len(running)) and (task := workload.take(room)) is not None:
                running.add(executor.submit(workload.function, workload.shared, task, monitor.progress))
            if not running:
                return True
            done, running = wait(running, POLL_SECONDS, FIRST_COMPLETED)
            for future in done:
                workload.absorb(future.result())
    return False
