"""How often each of several resamples takes each row."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.resampling.tasks import generator

Scheme = Literal["subsample", "bootstrap"]
SUBSAMPLE_SHARE = 0.632  # as many different rows as a bootstrap resample holds
BUNDLES_FOR_EACH_RESAMPLE = 8  # sharing them then adds at most an eighth to the variance of a mean over the resamples
MIN_BUNDLES = 200
MIN_BUNDLE_SIZE = 16  # smaller ones save too little
MIN_RESAMPLES_TO_SHARE = 8


@dataclass(frozen=True, eq=False)
class RowCounts:
    """The rows of one bundle are taken together, so a sum over them serves all of these resamples."""

    bundle_of: Ints | None  # for each row. None if each is a bundle of its own.
    by_bundle: Floats  # a row for each resample

    @classmethod
    def of_flags(cls, rows: Flags) -> "RowCounts":
        """One resample, which takes these rows once."""
        return cls(None, rows[None].astype(np.float64))

    def __len__(self) -> int:
        return len(self.by_bundle)

    @property
    def bundle_count(self) -> int:
        return int(self.by_bundle.shape[1])

    def of(self, resamples: int | Ints, rows: slice = slice(None)) -> Floats:
        """For each of the rows, in one resample or in each of several."""
        if self.bundle_of is None:
            return np.asarray(self.by_bundle[resamples, rows])
        return np.asarray(self.by_bundle[resamples].take(self.bundle_of[rows], axis=-1))

    def sums(self, values: Floats | None = None) -> Floats:
        """For each resample, of a value for each row. Without values, the number of its rows."""
        if self.bundle_of is not None:
            return np.asarray(self.by_bundle @ np.bincount(self.bundle_of, values, self.bundle_count))
        return np.asarray(self.by_bundle.sum(axis=1) if values is None else self.by_bundle @ values)


def subsample_size(units: int) -> int:
    return round(SUBSAMPLE_SHARE * units)


def draw_counts(units: int, scheme: Scheme, seed: int, batch: range) -> Floats:
    """How often each row, group or block is taken, with a row for each repeat."""
    random = generator(seed, batch.start)
    if scheme == "bootstrap":
        return _with_replacement(units, len(batch), random)
    return _without_replacement(units, subsample_size(units), len(batch), random)


def draw_rows(units: Ints, scheme: Scheme, seed: int, batch: range) -> RowCounts:
    """The resamples of a batch, which take the rows of one unit together.

    Where the units are many, they are dealt at random into bundles of one size, anew for each batch, and bundles are
    drawn. Those left over are always in or always out, so that each subsample alone is a simple random one.
    """
    unit_count = int(units.max()) + 1
    size = unit_count // max(BUNDLES_FOR_EACH_RESAMPLE * len(batch), MIN_BUNDLES)
    if size < MIN_BUNDLE_SIZE or len(batch) < MIN_RESAMPLES_TO_SHARE:
        return RowCounts(units, draw_counts(unit_count, scheme, seed, batch))
    random = generator(seed, batch.start)
    taken = unit_count if scheme == "bootstrap" else subsample_size(unit_count)
    left_out = unit_count - taken
    bundles = taken // size + left_out // size
    if scheme == "bootstrap":
        drawn = _with_replacement(bundles, len(batch), random)
    else:
        drawn = _without_replacement(bundles, taken // size, len(batch), random)
    sizes = np.append(np.full(bundles, size), [taken % size, left_out % size])
    bundle_of_unit = random.permutation(np.repeat(np.arange(bundles + 2), sizes))
    return RowCounts(bundle_of_unit[units], np.column_stack([drawn, np.ones(len(batch)), np.zeros(len(batch))]))


def draw_stratified(is_event: Flags, seed: int, batch: range) -> RowCounts:
    """Subsamples that each have their share of the events."""
    random = generator(seed, batch.start)
    counts = np.empty((len(batch), len(is_event)))
    events = subsample_size(int(is_event.sum()))
    for rows, size in ((is_event, events), (~is_event, subsample_size(len(is_event)) - events)):
        counts[:, rows] = _without_replacement(int(rows.sum()), size, len(batch), random)
    return RowCounts(None, counts)


def _with_replacement(count: int, repeats: int, random: np.random.Generator) -> Floats:
    drawn = random.integers(count, size=(repeats, count)) + count * np.arange(repeats)[:, None]
    return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(np.float64)


def _without_replacement(count: int, taken: int, repeats: int, random: np.random.Generator) -> Floats:
    is_taken = np.arange(count) < taken
    return random.permuted(np.tile(is_taken.astype(np.float64), (repeats, 1)), axis=1)
