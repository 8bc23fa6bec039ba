"""Independent tasks that share one input. Each draws its own random numbers, so their order does not matter."""

import itertools
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from regsel_desktop.engine.threads import map_in_threads
from regsel_desktop.progress import Part, Progress

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
BATCH_CELLS, LARGEST_BATCH = 250_000, 64


def run_tasks(
    function: Callable[[Shared, Item, Progress], Outcome],
    shared: Shared,
    items: Sequence[Item],
    progress: Progress,
    text: str,
) -> list[Outcome]:
    done, part = itertools.count(1), Part(progress)

    def run(item: Item) -> Outcome:
        part.check()
        outcome = function(shared, item, part)
        progress.report(text, next(done) / len(items))
        return outcome

    progress.report(text, 0.0)
    return map_in_threads(run, items)


def batches(count: int, cells: int) -> list[range]:
    """Repeats in groups large enough to pay for a task. The grouping depends on the data alone."""
    size = min(max(BATCH_CELLS // cells, 1), LARGEST_BATCH)
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


def generator(seed: int, *place: int) -> np.random.Generator:
    return np.random.default_rng([seed, *place])
