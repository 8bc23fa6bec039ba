"""Run independent tasks on all the cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import scipy.linalg  # noqa: F401  (loads scipy's own BLAS, so that the limit below reaches it)
from threadpoolctl import threadpool_limits

from regsel_desktop.engine.compiled import interpreting

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

CORES = os.cpu_count() or 1

# RegSel's matrices are small and its tasks already fill the cores, so BLAS's own threads only get in the way.
threadpool_limits(1, "blas")


def pool(name: str) -> ThreadPoolExecutor:
    """A thread for each core, to help with this thread's job."""
    return ThreadPoolExecutor(CORES, name, interpreting.share, (interpreting.THREAD.allowance,))


def map_in_threads(function: Callable[[Task], Outcome], tasks: Sequence[Task]) -> list[Outcome]:
    """The function's value for each task, in the tasks' order."""
    if len(tasks) < 2:
        return [function(task) for task in tasks]
    with pool("regsel-task") as executor:
        return list(executor.map(function, tasks))
