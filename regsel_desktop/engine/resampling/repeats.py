"""A selection repeated on resamples of the rows, or on shuffles of the response."""

from dataclasses import dataclass, fields
from typing import Literal

import numpy as np

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.resampling.sample import Sample, with_constants
from regsel_desktop.engine.resampling.selector import Selector
from regsel_desktop.engine.resampling.tasks import batches, generator, run_tasks
from regsel_desktop.progress import Progress

Scheme = Literal["bootstrap", "subsample", "shuffle"]
SUBSAMPLE_SHARE = 0.632  # as many different rows as a bootstrap resample holds


@dataclass(frozen=True)
class Repeats:
    """A row for each repeat."""

    inside: Flags
    coefficients: Floats  # in the data's units, with zero where left out
    r2: Floats
    lost_rank: Flags


def draw_counts(n: int, scheme: Scheme, seed: int, batch: range) -> Floats:
    random = generator(seed, batch.start)
    if scheme == "bootstrap":
        drawn = random.integers(n, size=(len(batch), n)) + n * np.arange(len(batch))[:, None]
        return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(np.float64)
    taken = np.arange(n) < (round(SUBSAMPLE_SHARE * n) if scheme == "subsample" else n)
    return random.permuted(np.tile(taken.astype(np.float64), (len(batch), 1)), axis=1)


def repeat_selection(
    sample: Sample, selector: Selector, scheme: Scheme, count: int, seed: int, progress: Progress
) -> Repeats:
    text = "Shuffling the response" if scheme == "shuffle" else "Resampling"
    parts = run_tasks(run_batch, (sample, selector, scheme, seed), batches(count, sample.cells.size), progress, text)
    return Repeats(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Repeats)))


def run_batch(shared: tuple[Sample, Selector, Scheme, int], batch: range, progress: Progress) -> Repeats:
    sample, selector, scheme, seed = shared
    responses = None
    if scheme == "shuffle":
        # Rows of unequal weight are alike only once each is scaled to the same variance.
        roots = np.sqrt(sample.weights)
        responses = (
            generator(seed, batch.start, 1).permuted(np.tile(sample.cells[:, -1] * roots, (len(batch), 1)), axis=1)
            / roots
        )
    problems = sample.problems(draw_counts(sample.n, scheme, seed, batch), progress, responses)
    choices = selector.choose(problems, progress)
    x, y = np.array([problem.x for problem in problems]), np.array([problem.y for problem in problems])
    residuals = y - np.vecdot(x, choices.slopes[:, None])
    r2 = np.maximum(
        1 - ratio(np.vecdot(residuals, residuals), np.vecdot(y, y) if sample.whole.intercept else sample.total_ss), 0
    )
    coefficients = sample.in_units(with_constants(problems, choices.slopes))
    return Repeats(choices.inside, coefficients, r2, np.array([sample.loses_rank(problem) for problem in problems]))
