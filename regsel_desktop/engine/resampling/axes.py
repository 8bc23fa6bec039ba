"""The triangular factor of any resample, from cross-products that lose no accuracy.

The rows are turned once onto orthonormal axes. In a resample those stay nearly orthogonal, however collinear the
columns are, so their cross-products and Cholesky's factor are as good as a QR factorisation of the resample's rows.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.linear.least_squares import Solution
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE
from regsel_desktop.engine.linear.reduction import BLOCK_CELLS, row_blocks
from regsel_desktop.engine.resampling.row_counts import RowCounts
from regsel_desktop.engine.threads import map_in_threads

LIFT = 2e-14  # added to the diagonal, so that Cholesky's method passes over an axis that a resample has lost
MIN_PIVOT = 1e-2  # the length that an axis must keep in a resample, unless it is wholly lost
MAX_LOST_LENGTH = RANK_TOLERANCE / 10
CHUNK_CELLS = 400_000  # of the rows that are worked on at once
MIN_PIECES_AT_ONCE = 24
BAND = 48  # rows of a triangle
MIN_ROWS_FOR_EACH_BUNDLE = 8
MAX_SMALL_WORK = 500_000  # rows times squared axes, up to which even bundles of one row are the quicker way


@dataclass(frozen=True, eq=False)
class Axes:
    """`rows @ triangle` gives the weighted cells: a constant if there is an intercept, the columns, and the response.

    Each of those that does not depend on the earlier ones adds an axis.
    """

    rows: Floats  # and then one of zeros, which fills out a bundle
    triangle: Floats
    sources: Ints  # the column of `triangle` that each axis comes from

    @classmethod
    def of(cls, cells: Floats, weights: Floats, full: Solution) -> "Axes":
        """`full` is the fit of all columns to these very `cells`, which are centred and scaled as in its problem."""
        problem = full.problem
        n, width = cells.shape
        sources = full.estimable
        triangle = full.rotated[: len(sources)]
        if full.sse > problem.perfect_sse:
            sources = np.append(sources, width - 1)
            triangle = np.vstack([triangle, np.append(np.zeros(width - 1), np.sqrt(full.sse))])
        first = int(problem.intercept)
        own = triangle[:, sources]
        rows = np.zeros((n + 1, first + len(sources)))

        def turn(block: slice) -> None:
            roots = np.sqrt(weights[block, None])
            rows[block, :first] = roots / np.sqrt(problem.total_weight)
            weighted = (cells[block].take(sources, axis=1) * roots).T
            rows[block, first:] = solve_triangular(own, weighted, trans="T", overwrite_b=True, check_finite=False).T

        map_in_threads(turn, row_blocks(n, width))
        if not problem.intercept:
            return cls(rows, triangle, sources)
        triangle = np.pad(triangle, ((1, 0), (1, 0)))
        triangle[0, 0] = np.sqrt(problem.total_weight)
        return cls(rows, triangle, np.append(0, sources + 1))

    @property
    def n(self) -> int:
        return len(self.rows) - 1

    def triangles(self, counts: RowCounts) -> tuple[Floats, Flags]:
        """A square factor for each resample, and whether that is accurate. A dependent column's row is zero."""
        products = self._products(counts)
        size = len(self.sources)
        products[:, np.arange(size), np.arange(size)] += LIFT
        width = self.triangle.shape[1]
        triangles = np.zeros((len(counts), width, width))
        try:
            factors = np.asarray(np.linalg.cholesky(products).mT, dtype=np.float64)
        except np.linalg.LinAlgError:
            return triangles, np.zeros(len(counts), np.bool_)
        is_lost = factors.diagonal(axis1=1, axis2=2) < MIN_PIVOT
        is_accurate = self._lost_lengths(factors, is_lost, counts) < MAX_LOST_LENGTH
        factors[is_lost] = 0
        for start in range(0, size, BAND):  # both are triangles, so most of their product is not worth working out
            band = slice(start, start + BAND)
            first = self.sources[start]
            triangles[:, self.sources[band], first:] = factors[:, band, start:] @ self.triangle[start:, first:]
        return triangles, is_accurate

    def _lost_lengths(self, factors: Floats, is_lost: Flags, counts: RowCounts) -> Floats:
        """What each resample really has of the axes that it seems to have lost, as when an outlier is not drawn."""
        squares = np.zeros(len(counts))
        losers = np.flatnonzero(is_lost.any(axis=1))
        if not len(losers):
            return squares
        size = len(self.sources)
        directions = np.empty((len(losers), size))
        for direction, place in zip(directions, losers, strict=True):
            system = factors[place].copy(order="F")
            lost = np.flatnonzero(is_lost[place])
            system[lost] = 0
            system[lost, lost] = 1
            direction[:] = solve_triangular(system, is_lost[place], check_finite=False)
        for block in row_blocks(self.n, len(losers)):
            squares[losers] += np.vecdot((directions @ self.rows[block].T) ** 2, counts.of(losers, block))
        return np.sqrt(squares)

    def _products(self, counts: RowCounts) -> Floats:
        """The cross-products of the axes in each resample."""
        size = len(self.sources)
        pays = counts.bundle_count * MIN_ROWS_FOR_EACH_BUNDLE <= self.n or self.n * size**2 <= MAX_SMALL_WORK
        if len(counts) > 1 and counts.bundle_of is not None and pays:
            return self._products_by_bundle(counts.bundle_of, counts.by_bundle)
        products = np.empty((len(counts), size, size))
        for place in range(len(counts)):
            times = counts.of(place)
            if times.max() > 1:
                rows = np.flatnonzero(times)
                products[place] = self._products_of(rows, np.sqrt(times[rows]))
            elif times.mean() > 0.5:
                products[place] = self._all_products - self._products_of(np.flatnonzero(times == 0))
            else:
                products[place] = self._products_of(np.flatnonzero(times))
        return products

    @cached_property
    def _all_products(self) -> Floats:
        return np.asarray(self.rows.T @ self.rows)

    def _products_of(self, rows: Ints, multiples: Floats | None = None) -> Floats:
        size = len(self.sources)
        products = np.zeros((size, size))
        height = CHUNK_CELLS // (size + 1)
        for start in range(0, len(rows), height):
            taken = self.rows.take(rows[start : start + height], axis=0)
            if multiples is not None:
                taken *= multiples[start : start + height, None]
            products += taken.T @ taken
        return products

    def _products_by_bundle(self, bundle_of: Ints, counts: Floats) -> Floats:
        """One pass over the rows serves all the resamples, whose `counts` are by bundle."""
        size = len(self.sources)
        pieces, bundle_of_piece = _pieces(bundle_of)
        products = np.zeros((len(counts), size * size))
        at_once = max(CHUNK_CELLS // ((size + pieces.shape[1]) * (size + 1)), MIN_PIECES_AT_ONCE)
        for start in range(0, len(pieces), at_once):
            chunk = slice(start, start + at_once)
            taken = self.rows.take(pieces[chunk], axis=0)
            products += counts[:, bundle_of_piece[chunk]] @ (taken.mT @ taken).reshape(len(taken), -1)
        return products.reshape(len(counts), size, size)

    def along_shuffles(self, weighted: Floats, count: int, random: np.random.Generator) -> Floats:
        """The coordinates of so many shuffles of one response, in one pass.

        The rows and the response are each put in a random circle, and a shuffle turns one circle against the other. So
        each is a uniformly random permutation, and no two give any row the same one of the values.
        """
        order = random.permutation(self.n)
        step = min(self.n // count, max(BLOCK_CELLS // (count + len(self.sources)), 1))  # from one turn to the next
        starts = range(0, self.n, step)
        circle = np.resize(random.permutation(weighted), (len(starts) + count, step))
        coordinates = np.zeros((count, len(self.sources)))
        for place, start in enumerate(starts):
            taken = self.rows.take(order[start : start + step], axis=0)
            coordinates += circle[place : place + count, : len(taken)] @ taken
        return coordinates


def _pieces(bundle_of: Ints) -> tuple[Ints, Ints]:
    """The rows of the bundles, cut into pieces of one length and filled out with -1, and the bundle of each piece."""
    sizes = np.bincount(bundle_of)
    length = int(np.median(sizes[sizes > 0]))
    piece_counts = -(-sizes // length)
    fillers = piece_counts * length - sizes
    places = np.arange(len(bundle_of)) + np.repeat(np.cumsum(fillers) - fillers, sizes)
    pieces = np.full(piece_counts.sum() * length, -1)
    # Small integers are sorted in linear time.
    pieces[places] = np.argsort(bundle_of.astype(np.min_scalar_type(len(sizes))), kind="stable")
    return pieces.reshape(-1, length), np.repeat(np.arange(len(sizes)), piece_counts)
