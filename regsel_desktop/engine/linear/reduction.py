"""Reduce the rows of a design to a triangular factor, once, a block of rows at a time."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE, Problem
from regsel_desktop.engine.linear.triangles import triangle_of, with_rows
from regsel_desktop.engine.threads import Outcome, map_in_threads
from regsel_desktop.progress import Progress

# Fills `out` with the given rows of every column.
BlockReader = Callable[[slice, Floats], None]

ROUNDING = 2e-15  # what is left of a column, relative to its size, that can be put down to rounding its cells
BLOCK_CELLS = 100_000  # a block that stays in the processor's cache
BLOCKS_PER_TASK = 16  # fixed, so that the rounding does not depend on the number of cores
MIN_CROSS_PRODUCT_CELLS = 200_000  # below this, QR costs too little to be worth avoiding
MAX_CROSS_PRODUCT_VIF = 1e4  # cross-products then lose about four of their sixteen digits


@dataclass(frozen=True, eq=False)
class Reduction:
    """Stands in for all rows of some columns, any of which can be a response."""

    centred: Floats  # has the inner products of the weighted columns about their means
    means: Floats
    n: int
    total_weight: float
    log_weights: float

    def with_constant(self) -> "Reduction":
        """With a last column of ones."""
        return replace(self, centred=np.pad(self.centred, ((0, 0), (0, 1))), means=np.append(self.means, 1.0))

    def coordinates(self, columns: Sequence[int], centre: bool) -> tuple[Floats, Floats]:
        """The columns, and for each the length against which to judge what is left of it."""
        centred = self.centred[:, columns]
        level = self.means[list(columns)] * np.sqrt(self.total_weight)
        centred_length = np.linalg.norm(centred, axis=0)
        size = np.hypot(centred_length, level)
        if not centre:
            return np.vstack([level, centred]), np.where(size > 0, size, 1.0)
        return centred, np.where(size > 0, np.maximum(centred_length, size * ROUNDING / RANK_TOLERANCE), 1.0)

    def problem(self, columns: Sequence[int], response: int, term_of: Ints, intercept: bool) -> Problem:
        """The regression of one column on some others."""
        both, scale = self.coordinates([*columns, response], intercept)
        if len(both) > both.shape[1]:
            both = triangle_of(both)
        means = self.means[[*columns, response]] if intercept else np.zeros(len(columns) + 1)
        y = np.ascontiguousarray(both[:, -1])
        size = np.hypot(np.linalg.norm(y), means[-1] * np.sqrt(self.total_weight))
        return Problem(
            x=np.ascontiguousarray(both[:, :-1] / scale[:-1]),
            y=y,
            term_of=term_of,
            n=self.n,
            intercept=intercept,
            scale=scale[:-1],
            means=means[:-1],
            y_mean=float(means[-1]),
            total_weight=self.total_weight,
            log_weights=self.log_weights,
            perfect_sse=float(max(1e-12 * np.linalg.norm(y), ROUNDING * size) ** 2),
        )


def row_blocks(n: int, width: int) -> list[slice]:
    """Ranges of rows, each small enough to stay in the processor's cache."""
    height = max(BLOCK_CELLS // max(width, 1), 512)
    return [slice(start, min(start + height, n)) for start in range(0, n, height)]


def row_tasks(n: int, width: int) -> list[list[slice]]:
    """Those blocks, in the runs that one thread takes at a time."""
    blocks = row_blocks(n, width)
    return [blocks[start : start + BLOCKS_PER_TASK] for start in range(0, len(blocks), BLOCKS_PER_TASK)]


def map_blocks(function: Callable[[slice], Outcome], n: int, width: int) -> list[Outcome]:
    """The function's value for each block of rows, found on all cores."""
    done = map_in_threads(lambda task: [function(rows) for rows in task], row_tasks(n, width))
    return [outcome for outcomes in done for outcome in outcomes]


def sum_blocks(function: Callable[[slice], Floats], n: int, width: int) -> Floats:
    """The sum of those values, which are never all in memory."""
    return np.asarray(sum(map_in_threads(lambda task: sum(map(function, task)), row_tasks(n, width))))


def reduce_rows(read: BlockReader, n: int, width: int, weights: Floats | None, progress: Progress) -> Reduction:
    """The reduction of `n` rows of `width` columns, which `read` supplies."""
    tasks = row_tasks(n, width)
    first = np.empty((tasks[0][0].stop, width), order="F")
    read(tasks[0][0], first)
    # A rough centre keeps the digits of columns far from zero; the constant column removes the rest.
    shift = first.mean(axis=0)

    def shifted(rows: slice) -> Floats:
        progress.check()
        progress.report("Reducing the rows", rows.start / n)
        block = np.empty((rows.stop - rows.start, width + 1), order="F")
        block[:, 0] = 1
        read(rows, block[:, 1:])
        block[:, 1:] -= shift
        if weights is not None:
            block *= np.sqrt(weights[rows])[:, None]
        return block

    def cross_products(rows: slice) -> Floats:
        block = shifted(rows)
        return block.T @ block

    triangle = None
    if n * width > MIN_CROSS_PRODUCT_CELLS and n > 2 * width:  # with fewer rows, they are seldom fit for use
        triangle = _cholesky(sum_blocks(cross_products, n, width))
    if triangle is None:
        parts = map_in_threads(lambda task: _triangle(map(shifted, task), width + 1), tasks)
        triangle = parts[0] if len(parts) == 1 else _triangle(parts, width + 1)
    return Reduction(
        centred=triangle[1:, 1:],
        means=shift + triangle[0, 1:] / triangle[0, 0],
        n=n,
        total_weight=float(n if weights is None else weights.sum()),
        log_weights=0.0 if weights is None else float(np.log(weights).sum()),
    )


def reduce_matrix(matrix: Floats, weights: Floats | None = None) -> Reduction:
    """The reduction of rows that are already in memory."""
    return reduce_rows(
        lambda rows, out: np.copyto(out, matrix[rows]), len(matrix), matrix.shape[1], weights, Progress()
    )


def _cholesky(cross: Floats) -> Floats | None:
    """The triangular factor, several times cheaper than by QR, or None unless the columns are far from dependent."""
    length = np.sqrt(cross.diagonal())
    if not length.all():
        return None
    factor, failed = lapack.dpotrf(cross / np.outer(length, length))
    if failed:
        return None
    inverse, _ = lapack.dtrtri(factor)
    if not np.einsum("ij,ij->i", inverse, inverse).max() <= MAX_CROSS_PRODUCT_VIF:
        return None
    return np.asarray(factor * length, dtype=np.float64)


def _triangle(blocks: Iterable[Floats], width: int) -> Floats:
    """R of the QR factorisation of all the blocks' rows."""
    triangle = np.zeros((width, width), order="F")
    for block in blocks:
        triangle = with_rows(triangle, block)
    return triangle
