"""A selection repeated on resamples of the rows, or on responses of noise."""

import math
from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.resampling.dependence import Dependence
from regsel_desktop.engine.resampling.row_counts import Scheme, draw_rows, draw_stratified
from regsel_desktop.engine.resampling.sample import Null, NullModel, Repeats, Sample, Shuffles
from regsel_desktop.engine.resampling.selector import Selector
from regsel_desktop.engine.resampling.tasks import batches, generator, run_tasks
from regsel_desktop.progress import Progress

MIN_BLOCKS = 10


def resampled_units(dependence: Dependence, residuals: Floats) -> Ints:
    """For each row, what is drawn whole: its group, or else a block of periods, or else the row alone."""
    if dependence.groups is not None or dependence.periods is None:
        return dependence.units
    count = dependence.unit_count
    means = dependence.series.centred(dependence.series.means(residuals))
    correlation = float(np.clip(np.nan_to_num(ratio(means[1:] @ means[:-1], means @ means)), 0, 0.99))
    # Carlstein's length for an autoregression, but never less than the usual cube root.
    length = np.cbrt(count * max(2 * correlation / (1 - correlation**2), 1) ** 2)
    blocks = min(max(round(count / length), MIN_BLOCKS), count)
    return np.asarray(dependence.units * blocks // count)


def is_stratified(sample: Sample, scheme: Scheme, units: Ints) -> bool:
    """Subsamples of single rows are, where each row is a plain yes or no."""
    if scheme != "subsample" or sample.events is None or units.max() + 1 < sample.n:
        return False
    return bool(np.isin(sample.events, (0, 1)).all())


def _batches(count: int, sample: Sample) -> list[range]:
    """Equal ones, and an even number of them where they are large, so that no core is left idle."""
    return batches(count, math.ceil(count / (2 * math.ceil(count / (2 * sample.batch_size)))))


@dataclass(frozen=True, eq=False)
class _Resampling:
    sample: Sample
    selector: Selector
    scheme: Scheme
    units: Ints
    is_stratified: bool
    seed: int


def repeat_selection(
    sample: Sample, selector: Selector, scheme: Scheme, units: Ints, count: int, seed: int, progress: Progress
) -> Repeats:
    """What the selection gives on each of `count` resamples. Rows of one unit are drawn together."""
    job = _Resampling(sample, selector, scheme, units, is_stratified(sample, scheme, units), seed)
    parts = run_tasks(_resample_batch, job, _batches(count, sample), progress, "Resampling")
    return Repeats(
        inside=np.concatenate([part.inside for part in parts]),
        coefficients=np.concatenate([part.coefficients for part in parts]),
        is_perfect=np.concatenate([part.is_perfect for part in parts]),
        lost_rank=np.concatenate([part.lost_rank for part in parts]),
        is_firths=np.concatenate([part.is_firths for part in parts]),
    )


def _resample_batch(job: _Resampling, batch: range, progress: Progress) -> Repeats:
    if job.is_stratified:
        counts = draw_stratified(np.asarray(job.sample.events == 1), job.seed, batch)
    else:
        counts = draw_rows(job.units, job.scheme, job.seed, batch)
    return job.sample.choose(job.selector, counts, progress)


@dataclass(frozen=True, eq=False)
class _Shuffling:
    null: NullModel
    selector: Selector
    seed: int


def shuffle_selection(
    sample: Sample, selector: Selector, null: Null, count: int, seed: int, progress: Progress
) -> Shuffles:
    """What the selection finds in each of `count` responses to which only the null's terms matter."""
    job = _Shuffling(sample.under_null(null), selector, seed)
    parts = run_tasks(_shuffle_batch, job, _batches(count, sample), progress, "Searching in noise")
    return Shuffles.joined(parts)


def _shuffle_batch(job: _Shuffling, batch: range, progress: Progress) -> Shuffles:
    random = generator(job.seed, batch.start, 1)  # a stream apart from that of the resamples
    return job.null.choose(job.selector, random, len(batch), progress)
