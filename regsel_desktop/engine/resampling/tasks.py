"""Independent tasks that share one input. Each draws its own random numbers, so their order does not matter."""

import itertools
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from regsel_desktop.engine import cluster
from regsel_desktop.engine.threads import map_in_threads
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Cancelled, ChildProgress, Progress, Scheduler

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
BATCH_CELLS = 250_000
MAX_BATCH = 64
PARCELS = 8  # a journey to a cluster costs more than a small task, so each place there gets about this many parcels


def run_tasks(
    function: Callable[[Shared, Item, Progress], Outcome],
    shared: Shared,
    items: Sequence[Item],
    progress: Progress,
    text: str,
) -> list[Outcome]:
    """`function` must be a module's own, and the rest fit to pickle, since a cluster may run them."""
    progress.report(text, 0.0)
    if progress.scheduler:
        return _run_on(progress.scheduler, function, shared, items, progress, text)
    done = itertools.count(1)
    part = ChildProgress(progress)

    def run(item: Item) -> Outcome:
        part.check()
        outcome = function(shared, item, part)
        progress.report(text, next(done) / len(items))
        return outcome

    return map_in_threads(run, items)


def _run_on(
    scheduler: Scheduler,
    function: Callable[[Shared, Item, Progress], Outcome],
    shared: Shared,
    items: Sequence[Item],
    progress: Progress,
    text: str,
) -> list[Outcome]:
    waiting = enumerate(items)
    size = 0
    outcomes: dict[int, Outcome] = {}
    refusals: dict[int, Refusal] = {}

    def take(room: int) -> list[tuple[int, Item]] | None:
        nonlocal size
        if not size:
            size = 1 + len(items) // (room * PARCELS)
        if refusals:
            return None
        return list(itertools.islice(waiting, size)) or None

    def absorb(done: tuple[dict[int, Outcome], dict[int, Refusal]]) -> None:
        finished, refused = done
        outcomes.update(finished)
        refusals.update(refused)
        progress.report(text, len(outcomes) / len(items))

    work = cluster.Workload(_run_parcel, (function, shared), take, absorb)
    if not cluster.run_workload(scheduler, work, lambda: not progress.cancelled):
        raise Cancelled
    if refusals:
        raise refusals[min(refusals)]  # the one that a local run gives
    return [outcomes[place] for place in range(len(items))]


def _run_parcel(
    common: tuple[Callable[[Shared, Item, Progress], Outcome], Shared],
    parcel: list[tuple[int, Item]],
    progress: Progress,
) -> tuple[dict[int, Outcome], dict[int, Refusal]]:
    """The outcomes by their places, and the refusal that ended the parcel, if one did."""
    function, shared = common
    outcomes: dict[int, Outcome] = {}
    for place, item in parcel:
        progress.check()
        try:
            outcomes[place] = function(shared, item, progress)
        except Refusal as refusal:
            return outcomes, {place: refusal}
    return outcomes, {}


def batch_size(cells: int) -> int:
    """How many repeats pay for a task, where each goes through so many cells."""
    return min(max(BATCH_CELLS // cells, 1), MAX_BATCH)


def batches(count: int, size: int) -> list[range]:
    """Repeats in groups of at most `size`, which must not depend on the number of cores."""
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


def generator(seed: int, *place: int) -> np.random.Generator:
    """The random numbers of the task in this place."""
    return np.random.default_rng([seed, *place])
