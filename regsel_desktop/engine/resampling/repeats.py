"""A selection repeated on resamples of the rows, or on responses of noise."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.resampling.sample import NullModel, Repeats, Sample, Shuffles
from regsel_desktop.engine.resampling.selector import Selector
from regsel_desktop.engine.resampling.tasks import batches, generator, run_tasks
from regsel_desktop.progress import Progress

Scheme = Literal["subsample", "bootstrap"]
SUBSAMPLE_SHARE = 0.632  # as many different rows as a bootstrap resample holds


def subsample_size(units: int) -> int:
    return round(SUBSAMPLE_SHARE * units)


def draw_counts(units: int, scheme: Scheme, seed: int, batch: range) -> Floats:
    """How often each row or group is taken, with a row for each repeat."""
    random = generator(seed, batch.start)
    if scheme == "bootstrap":
        drawn = random.integers(units, size=(len(batch), units)) + units * np.arange(len(batch))[:, None]
        return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(np.float64)
    taken = np.arange(units) < subsample_size(units)
    return random.permuted(np.tile(taken.astype(np.float64), (len(batch), 1)), axis=1)


@dataclass(frozen=True, eq=False)
class _Resampling:
    sample: Sample
    selector: Selector
    scheme: Scheme
    groups: Ints
    seed: int


def repeat_selection(
    sample: Sample, selector: Selector, scheme: Scheme, groups: Ints, count: int, seed: int, progress: Progress
) -> Repeats:
    """What the selection gives on each of `count` resamples. Groups are drawn whole."""
    job = _Resampling(sample, selector, scheme, groups, seed)
    parts = run_tasks(_resample_batch, job, batches(count, sample.cell_count), progress, "Resampling")
    return Repeats(
        inside=np.concatenate([part.inside for part in parts]),
        coefficients=np.concatenate([part.coefficients for part in parts]),
        is_perfect=np.concatenate([part.is_perfect for part in parts]),
        lost_rank=np.concatenate([part.lost_rank for part in parts]),
        is_firths=np.concatenate([part.is_firths for part in parts]),
    )


def _resample_batch(job: _Resampling, batch: range, progress: Progress) -> Repeats:
    group_counts = draw_counts(int(job.groups.max()) + 1, job.scheme, job.seed, batch)
    return job.sample.choose(job.selector, group_counts[:, job.groups], progress)


@dataclass(frozen=True, eq=False)
class _Shuffling:
    null: NullModel
    selector: Selector
    seed: int


def shuffle_selection(
    sample: Sample, selector: Selector, groups: Ints, count: int, seed: int, progress: Progress
) -> Shuffles:
    """What the selection finds in each of `count` responses to which only the locked terms matter."""
    job = _Shuffling(sample.under_null(selector.rules.forced, groups), selector, seed)
    parts = run_tasks(_shuffle_batch, job, batches(count, sample.cell_count), progress, "Searching in noise")
    return Shuffles(
        sizes=np.concatenate([part.sizes for part in parts]),
        unexplained=np.concatenate([part.unexplained for part in parts]),
    )


def _shuffle_batch(job: _Shuffling, batch: range, progress: Progress) -> Shuffles:
    random = generator(job.seed, batch.start, 1)  # a stream apart from that of the resamples
    return job.null.choose(job.selector, random, len(batch), progress)
