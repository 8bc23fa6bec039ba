"""Reduce rows that come in groups, so that a fit with any variance between the groups costs nothing per row.

The `ratio` is the variance between groups over the variance within them. Given the ratio, the model is least squares
on the cross-products within groups plus Σ s / (1 + ratio s) m mᵀ, where a group has the size s and the means m. Groups
of one size share their factor, so each size needs one small matrix. With weights, a group's size is their sum.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.linear.reduction import BLOCK_CELLS, BlockReader, Reduction, reduce_rows
from regsel_desktop.engine.linear.triangles import triangle_of
from regsel_desktop.engine.threads import map_in_threads
from regsel_desktop.progress import Progress

TASKS = 8  # fixed, so that the rounding does not depend on the number of cores


@dataclass(frozen=True, eq=False)
class GroupedReduction:
    """Stands in for all rows of some columns, any of which can be a response."""

    within: Floats  # has the inner products of the weighted columns about their groups' means
    between: Floats  # rows with the inner products of the means of each size's groups: a constant, then less `shift`
    between_sizes: Floats  # the size that each of those rows stands for
    sizes: Floats  # those that occur, ascending
    counts: Ints  # of the groups of each size
    shift: Floats  # a rough centre, which keeps the digits of columns far from zero
    group_means: Floats  # a row for each group, less `shift`
    group_sizes: Floats
    n: int
    log_weights: float

    def take(self, columns: Sequence[int] | Ints) -> "GroupedReduction":
        """Of some of the columns."""
        columns = np.asarray(columns, dtype=np.int64)
        return replace(
            self,
            within=self.within[:, columns],
            between=self.between[:, np.append(0, columns + 1)],
            shift=self.shift[columns],
            group_means=self.group_means[:, columns],
        )

    def factors(self, ratio: float) -> Floats:
        """What the cross-products of each row of `between` count for."""
        return self.between_sizes / (1 + ratio * self.between_sizes)

    def log_determinant(self, ratio: float) -> float:
        """What the groups add to that of the rows' covariance."""
        return float(self.counts @ np.log1p(ratio * self.sizes))

    def at(self, ratio: float) -> Reduction:
        """The generalised least squares of one ratio. The likelihoods of its problems are those of the mixed model."""
        rows = np.vstack([self.between * np.sqrt(self.factors(ratio))[:, None], np.pad(self.within, ((0, 0), (1, 0)))])
        triangle = triangle_of(rows)
        return Reduction(
            centred=triangle[1:, 1:],
            means=self.shift + triangle[0, 1:] / triangle[0, 0],
            n=self.n,
            total_weight=float(triangle[0, 0] ** 2),
            log_weights=self.log_weights - self.log_determinant(ratio),
        )


def reduce_groups(
    read: BlockReader, width: int, codes: Ints, weights: Floats | None, progress: Progress
) -> GroupedReduction:
    """Of the `width` columns that `read` supplies. `codes` number the rows' groups from 0, and skip none."""
    group_sizes = np.bincount(codes, weights).astype(np.float64)
    first = np.empty((min(len(codes), 512), width), order="F")
    read(slice(0, len(first)), first)
    shift = first.mean(axis=0)
    means = _group_sums(read, shift, codes, weights, progress) / group_sizes[:, None]
    levels = means + shift

    def deviations(rows: slice, out: Floats) -> None:
        read(rows, out)
        out -= levels.take(codes[rows], axis=0)

    within = reduce_rows(deviations, len(codes), width, weights, progress)
    sizes, size_of, counts = np.unique(group_sizes, return_inverse=True, return_counts=True)
    between, between_sizes = _by_size(np.column_stack([np.ones(len(means)), means]), sizes, size_of, counts)
    return GroupedReduction(
        within=within.centred,
        between=between,
        between_sizes=between_sizes,
        sizes=sizes,
        counts=counts,
        shift=shift,
        group_means=means,
        group_sizes=group_sizes,
        n=within.n,
        log_weights=within.log_weights,
    )


def reduce_grouped_matrix(matrix: Floats, codes: Ints, weights: Floats | None = None) -> GroupedReduction:
    """Of rows that are already in memory."""
    return reduce_groups(lambda rows, out: np.copyto(out, matrix[rows]), matrix.shape[1], codes, weights, Progress())


def _group_sums(read: BlockReader, shift: Floats, codes: Ints, weights: Floats | None, progress: Progress) -> Floats:
    """A row for each group, with the weighted sums of the shifted columns."""
    count = int(codes.max()) + 1
    height = max(BLOCK_CELLS // len(shift), count)  # each block costs a pass over the groups too
    blocks = [slice(start, min(start + height, len(codes))) for start in range(0, len(codes), height)]

    def of_blocks(own: list[slice]) -> Floats:
        sums = np.zeros((len(shift), count))
        for rows in own:
            progress.check()
            block = np.empty((rows.stop - rows.start, len(shift)), order="F")
            read(rows, block)
            block -= shift
            if weights is not None:
                block *= weights[rows, None]
            for total, column in zip(sums, block.T, strict=True):
                total += np.bincount(codes[rows], column, count)
        return sums

    parts = map_in_threads(of_blocks, [blocks[task::TASKS] for task in range(min(TASKS, len(blocks)))])
    return np.ascontiguousarray(np.sum(parts, axis=0).T)


def _by_size(means: Floats, sizes: Floats, size_of: Ints, counts: Ints) -> tuple[Floats, Floats]:
    """The rows, and the size of each. A size with more groups than there are columns has its triangular factor."""
    width = means.shape[1]
    is_rare = counts[size_of] <= width
    rows = [means[is_rare]]
    row_sizes = [sizes[size_of[is_rare]]]
    for place in np.flatnonzero(counts > width):
        rows.append(np.asarray(np.linalg.qr(means[size_of == place], mode="r")))
        row_sizes.append(np.full(width, sizes[place]))
    return np.vstack(rows), np.concatenate(row_sizes)
