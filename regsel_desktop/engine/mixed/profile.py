"""The likelihood of a numeric response as a function of the variance ratio alone, and its highest maximum."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from regsel_desktop.arrays import Floats
from regsel_desktop.engine.linear.least_squares import echelon
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE
from regsel_desktop.engine.linear.triangles import triangle_of, with_rows
from regsel_desktop.engine.mixed.reduction import GroupedReduction

# Each group's factor turns over a range of about 50 in the ratio, so the likelihood has no finer features than this.
GRID_FACTOR = 1.6
FIRST_RATIO = 0.01  # over the largest size. Below it, the slope is as good as straight.
MAX_GRID_POINTS = 150
MAX_STEPS = 100


@dataclass(frozen=True, eq=False)
class Point:
    """The likelihood at one ratio, with the coefficients and the variance within groups at their best for it."""

    ratio: float
    sse: float
    deviance: float  # -2 log-likelihood
    slope: float  # of the deviance, by the ratio
    curvature: float
    sse_slope: float  # of the logarithm of `sse`


class Profile:
    """Of the last column of a reduction on all the others, which must be independent."""

    def __init__(self, reduction: GroupedReduction, intercept: bool, restricted: bool) -> None:
        """The `restricted` likelihood (REML) is that of the residuals."""
        self._reduction = reduction
        self._restricted = restricted
        if intercept:
            self._between = reduction.between
            self._within = np.pad(reduction.within, ((0, 0), (1, 0)))
        else:
            self._between = reduction.between[:, 1:] + np.outer(reduction.between[:, 0], reduction.shift)
            self._within = reduction.within
        self.rank = self._between.shape[1] - 1
        self.df = reduction.n - self.rank if restricted else reduction.n

    @cached_property
    def _within_triangle(self) -> Floats:
        """Square, so that each ratio only adds the rows between groups to it."""
        return triangle_of(np.pad(self._within, ((0, 1), (0, 0))))

    def at(self, ratio: float) -> Point:
        reduction = self._reduction
        factors = reduction.factors(ratio)
        weighted = self._between * np.sqrt(factors)[:, None]
        triangle = with_rows(self._within_triangle.copy(order="F"), weighted.copy(order="F"))
        # In this basis the cross-products are the identity. Their slope is minus `fall`, and `bend` is the diagonal of
        # their second derivative.
        between = blas.dtrsm(1.0, triangle, weighted, side=1)
        fall = between.T @ (between * factors[:, None])
        bend = 2 * factors**2 @ between**2
        sse = float(triangle[-1, -1] ** 2)
        sse_slope = -float(fall[-1, -1])
        sse_curvature = bend[-1] - 2 * fall[-1, :-1] @ fall[-1, :-1] - sse_slope**2
        size_factors = reduction.sizes / (1 + ratio * reduction.sizes)

        deviance = self.df * (np.log(2 * np.pi * sse / self.df) + 1)
        deviance += reduction.log_determinant(ratio) - reduction.log_weights
        slope = self.df * sse_slope + reduction.counts @ size_factors
        curvature = self.df * sse_curvature - reduction.counts @ size_factors**2
        if self._restricted:
            deviance += 2 * np.log(np.abs(triangle.diagonal()[:-1])).sum()
            slope -= fall.diagonal()[:-1].sum()
            curvature += bend[:-1].sum() - (fall[:-1, :-1] ** 2).sum()
        return Point(ratio, sse, float(deviance), float(slope), float(curvature), sse_slope)

    @cached_property
    def _within_fit(self) -> tuple[int, float]:
        """The rank within groups, and the SSE of an infinite ratio as a share of the response's squared length."""
        between = self._between * np.sqrt(self._reduction.between_sizes)[:, None]
        lengths = np.linalg.norm(np.vstack([between, self._within]), axis=0)
        rotated, kept = echelon(self._within / np.where(lengths > 0, lengths, 1), self.rank)
        left: Floats = rotated[len(kept) :, -1]
        return len(kept), float(left @ left)

    @property
    def has_noise_within(self) -> bool:
        """Otherwise the likelihood has no maximum, or cannot tell the two variances apart."""
        return self._within_fit[1] > RANK_TOLERANCE**2

    @property
    def df_between(self) -> int:
        """The groups, less the coefficients that only their differences can estimate. At 0 the ratio is unknown."""
        return int(self._reduction.counts.sum() - self.rank) + self._within_fit[0]

    def best(self) -> Point:
        """The highest of the maxima, of which there can be several. There must be noise within the groups."""
        grid = self._grid()
        turns = [(low, high) for low, high in itertools.pairwise(grid) if low.slope < 0 <= high.slope]
        maxima = [self._turning_point(low, high) for low, high in turns]
        if grid[0].slope >= 0 or not maxima:
            maxima.append(grid[0])
        return min(maxima, key=lambda point: point.deviance)

    def _grid(self) -> list[Point]:
        """From zero up to where no higher ratio can do better: SSE has a floor, and the rest of the deviance rises."""
        between = self._between[:, -1] ** 2 @ self._reduction.between_sizes
        floor = self._within_fit[1] * (between + self._within[:, -1] @ self._within[:, -1])
        grid = [self.at(0.0)]
        least = grid[0].deviance
        ratio = FIRST_RATIO / float(self._reduction.sizes[-1])
        for _ in range(MAX_GRID_POINTS):
            point = self.at(ratio)
            grid.append(point)
            least = min(least, point.deviance)
            if point.deviance - self.df * np.log(point.sse / floor) > least:
                break
            ratio *= GRID_FACTOR
        return grid

    def _turning_point(self, low: Point, high: Point) -> Point:
        """Newton's method, kept between a falling and a rising point."""
        point = low
        for _ in range(MAX_STEPS):
            ratio = point.ratio - point.slope / point.curvature if point.curvature > 0 else np.nan
            if not low.ratio <= ratio <= high.ratio:
                ratio = (low.ratio + high.ratio) / 2
            if abs(ratio - point.ratio) <= 1e-10 * ratio:
                break
            point = self.at(ratio)
            if point.slope < 0:
                low = point
            else:
                high = point
        return point
