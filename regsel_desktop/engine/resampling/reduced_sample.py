"""The `Sample` of least squares, which reduces and searches many resamples at once."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.linear.least_squares import FULL_LEVERAGE, Solution, echelon, solve
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE
from regsel_desktop.engine.linear.reduction import reduce_rows, row_blocks
from regsel_desktop.engine.reduced_scorer import ReducedScorer
from regsel_desktop.engine.resampling.axes import Axes
from regsel_desktop.engine.resampling.feedback import Feedback, feedback_of
from regsel_desktop.engine.resampling.noise import Noise, RowNoise, noise_of
from regsel_desktop.engine.resampling.row_counts import RowCounts
from regsel_desktop.engine.resampling.sample import (
    Null,
    Predicted,
    Repeats,
    Shuffles,
    Trained,
    unknown_coefficients,
    unseen_levels,
)
from regsel_desktop.engine.resampling.selector import Selector
from regsel_desktop.engine.resampling.tasks import MAX_BATCH, batches
from regsel_desktop.engine.selection import Scorer
from regsel_desktop.engine.stepwise.problems import Problems
from regsel_desktop.engine.stepwise.records import Strategy
from regsel_desktop.engine.stepwise.search import Selected, walk_all
from regsel_desktop.progress import Progress

PERFECT_SHARE = 1e-12  # of the total sum of squares, below which a resample's SSE is a perfect fit
MAX_BATCH_CELLS = 2_000_000  # of a batch's triangles, or of the responses that are drawn at once
ROWS_WORTH_REDUCING = 50  # for each column
MIN_ROWS_TO_TURN = 10_000  # for `Axes.along_shuffles`, whose shuffles are as good as independent with so many


@dataclass(frozen=True, eq=False)
class ReducedSample:
    """`cells` has the columns and then the response, centred and scaled as in `whole`. The loss is squared error."""

    cells: Floats
    weights: Floats
    whole: ReducedScorer
    levels: dict[str, Ints]  # for each factor or combination of factors in a term, each row's level

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A cluster gets the rows once, without their `axes`."""
        return ReducedSample, (self.cells, self.weights, self.whole, self.levels)

    @property
    def plain(self) -> "ReducedSample":
        return self

    @property
    def n(self) -> int:
        return len(self.cells)

    @property
    def batch_size(self) -> int:
        """A pass over the rows is shared by the batch, but its bundles must grow in number with it."""
        fitting = max(MAX_BATCH_CELLS // (self.cells.shape[1] + 1) ** 2, 1)
        return min(max(MAX_BATCH, math.isqrt(self.n) // 4), fitting)

    @cached_property
    def _full(self) -> Solution:
        return solve(self.whole.problem)

    @property
    def _estimable(self) -> Ints:
        return self._full.estimable

    @cached_property
    def axes(self) -> Axes:
        """For a sample without test rows."""
        return Axes.of(self.cells, self.weights, self._full)

    @cached_property
    def _log_weights(self) -> Floats:
        return np.log(self.weights)

    @property
    def rank(self) -> int:
        return len(self._estimable) + self.whole.intercept

    @property
    def events(self) -> None:
        return None

    @property
    def loss_is_squared(self) -> bool:
        return True

    @cached_property
    def null_loss(self) -> float:
        y = self.cells[:, -1]
        return float(self.weights @ (y - np.average(y, weights=self.weights)) ** 2)

    def apparent_loss(self, terms: Collection[int]) -> float:
        return self.whole.fit(terms).deviance

    def problems(self, counts: RowCounts, progress: Progress) -> Problems:
        """One for each resample, in the units of `cells`."""
        if self.whole.n < self.n:  # nothing about the test rows may touch a fit
            return self.problems_from_rows(counts, progress)
        triangles, is_accurate = self.axes.triangles(counts)
        for place in np.flatnonzero(~is_accurate):
            triangles[place] = self._triangle(counts.of(int(place)), progress)
        return self._problems_of(triangles, counts)

    def problems_from_rows(self, counts: RowCounts, progress: Progress) -> Problems:
        """The same, by reducing each resample on its own. The cells need not be those of `whole`."""
        triangles = [self._triangle(counts.of(place), progress) for place in range(len(counts))]
        return self._problems_of(np.array(triangles), counts)

    def _triangle(self, times: Floats, progress: Progress) -> Floats:
        """The factor of a constant, if there is an intercept, and of the cells, with each row taken so many times."""
        rows = np.flatnonzero(times)

        def read(block: slice, out: Floats) -> None:
            out[:] = self.cells[rows[block]]

        reduction = reduce_rows(read, len(rows), self.cells.shape[1], (times * self.weights)[rows], progress)
        level = np.append(1, reduction.means) * np.sqrt(reduction.total_weight)
        triangle = np.vstack([level, np.pad(reduction.centred, ((0, 0), (1, 0)))])
        return triangle if self.whole.intercept else np.asarray(np.linalg.qr(triangle[:, 1:], mode="r"))

    def _problems_of(self, triangles: Floats, counts: RowCounts) -> Problems:
        whole = self.whole.problem
        if whole.intercept:
            means = triangles[:, 0, 1:] / triangles[:, 0, :1]
            triangles = triangles[:, 1:, 1:]
        else:
            means = np.zeros((len(counts), self.cells.shape[1]))
        x = triangles[:, :, :-1]
        varies = np.einsum("rij,rij->rj", x, x) > RANK_TOLERANCE**2
        return Problems(
            pattern=replace(whole, scale=np.ones_like(whole.scale)),
            x=x * varies[:, None],
            y=np.ascontiguousarray(triangles[:, :, -1]),
            n=counts.sums().astype(np.int64),
            means=means[:, :-1],
            y_mean=means[:, -1],
            total_weight=counts.sums(self.weights),
            log_weights=counts.sums(self._log_weights),
        )

    def scorer(self, rows: Flags, progress: Progress) -> ReducedScorer:
        return ReducedScorer(self.problems(RowCounts.of_flags(rows), progress).one(0))

    def loses_rank(self, scorer: Scorer, rows: Flags) -> bool:
        assert isinstance(scorer, ReducedScorer)
        return bool(self._lose_rank(Problems.of_one(scorer.problem))[0])

    def _lose_rank(self, problems: Problems) -> Flags:
        """A triangle's rank is at least its number of pivots, and at most its number of rows that are not zero."""
        wanted = len(self._estimable)
        pivots = (np.abs(problems.x.diagonal(axis1=1, axis2=2)) > RANK_TOLERANCE).sum(axis=1)
        loses = np.asarray(pivots < wanted)
        for place in np.flatnonzero(loses):
            if np.count_nonzero(np.vecdot(problems.x[place], problems.x[place])) >= wanted:
                loses[place] = solve(problems.one(int(place))).rank < self.rank
        return loses

    def trained(self, coefficients: Floats, terms: Collection[int], training: Flags, progress: Progress) -> Trained:
        return Trained(coefficients)

    def predict(self, coefficients: Floats, training: Flags, rows: Flags) -> Predicted:
        cells = self.cells.compress(rows, axis=0)
        residuals = cells[:, -1:] - coefficients[:, 0] - cells[:, :-1] @ coefficients[:, 1:].T
        return Predicted(residuals, residuals**2 * self.weights[rows, None])

    def summed_losses_on(self, rows: Flags, progress: Progress) -> Callable[[Floats], Floats]:
        """The total loss of these rows, as a function of rows of coefficients. Many rows are reduced first."""
        if rows.sum() < ROWS_WORTH_REDUCING * self.cells.shape[1]:
            return lambda coefficients: self.predict(coefficients, rows, rows).losses.sum(axis=0)
        problem = self.scorer(rows, progress).problem

        def summed_losses(coefficients: Floats) -> Floats:
            slopes = coefficients[:, 1:]
            residuals = problem.y - slopes @ problem.x.T
            biases = problem.y_mean - coefficients[:, 0] - slopes @ problem.means
            return np.asarray(np.vecdot(residuals, residuals) + problem.total_weight * biases**2)

        return summed_losses

    def levels_by(self, rows: Flags, codes: Ints) -> Floats:
        weights = self.weights[rows]
        return np.asarray(np.bincount(codes, weights * self.cells[rows, -1]) / np.bincount(codes, weights))

    def judge(self, levels: Floats, training: Flags, rows: Flags) -> Predicted:
        residuals = self.cells[rows, -1:] - levels[rows]
        return Predicted(residuals, residuals**2 * self.weights[rows, None])

    def leave_one_out_loss(self, terms: Collection[int]) -> float:
        """PRESS, which follows from the leverages with no refitting. NaN if some row cannot be predicted."""
        whole = self.whole.problem
        columns = whole.columns_of(terms)
        solution = solve(whole, columns)
        first = int(whole.intercept)
        inverse = solution.inverse_factor[first:, first:] * whole.scale[solution.estimable, None]
        total = 0.0
        for rows in row_blocks(self.n, len(columns)):
            rotated = self.cells[rows].take(solution.estimable, axis=1) @ inverse
            leverage = self.weights[rows] * (np.vecdot(rotated, rotated) + first / whole.total_weight)
            residuals = self.cells[rows, -1] - rotated @ solution.effects
            errors = ratio(residuals, np.where(leverage < FULL_LEVERAGE, 1 - leverage, 0))
            total += float(self.weights[rows] @ errors**2)
        return total

    def unseen(self, training: Flags) -> dict[str, Flags]:
        return unseen_levels(self.levels, training)

    def choose(self, selector: Selector, counts: RowCounts, progress: Progress) -> Repeats:
        problems = self.problems(counts, progress)
        selected = _choose_all(selector, problems, progress)
        inside = selected.inside
        slopes = selected.slopes
        coefficients = self.in_data_units(problems.y_mean - np.vecdot(problems.means, slopes), slopes)
        lost_rank = self._lose_rank(problems)
        for place in np.flatnonzero(lost_rank).tolist():
            unknown = unknown_coefficients(problems.one(place), self._estimable, inside[place], slopes[place])
            coefficients[place, unknown] = np.nan
        is_perfect = selected.sse < PERFECT_SHARE * self.null_loss
        return Repeats(inside, coefficients, is_perfect, lost_rank, is_firths=np.zeros_like(lost_rank))

    def unknown(self, rows: Flags, inside: Flags, slopes: Floats) -> Flags:
        """The `unknown_coefficients` of a model of these rows."""
        return unknown_coefficients(self.scorer(rows, Progress()).problem, self._estimable, inside, slopes)

    def in_data_units(self, constants: Floats, slopes: Floats) -> Floats:
        """A row of coefficients for each constant and row of slopes."""
        whole = self.whole.problem
        unscaled = slopes / whole.scale
        return np.column_stack([constants + whole.y_mean - unscaled @ whole.means, unscaled])

    def under_null(self, null: Null) -> "ShuffledResiduals":
        whole = self.whole.problem
        columns = self.cells[:, solve(whole, whole.columns_of(null.terms)).estimable]
        noise = noise_of(self.cells[:, -1], columns, self.weights, null.dependence, whole)
        if not null.lags:
            return ShuffledResiduals(self, null.terms, noise)
        fit = self.scorer(np.ones(self.n, np.bool_), Progress()).fit(null.terms)
        lags = {column: null.lags[term] for column, term in enumerate(whole.term_of.tolist()) if term in null.lags}
        return ShuffledResiduals(self, null.terms, noise, feedback_of(self.cells, fit.coefficients, lags))


@dataclass(frozen=True, eq=False)
class ShuffledResiduals:
    """The `NullModel` of least squares."""

    sample: ReducedSample
    terms: set[int]  # of the null
    noise: Noise
    feedback: Feedback | None = None

    def drawn_sample(self, random: np.random.Generator) -> ReducedSample:
        """The rows with one response of noise. Its `whole` is still that of the data."""
        (residuals,) = self.noise.draw(random, 1)
        if self.feedback:
            return replace(self.sample, cells=self.feedback.cells_with(residuals))
        return replace(self.sample, cells=np.column_stack([self.sample.cells[:, :-1], residuals]))

    def choose(self, selector: Selector, random: np.random.Generator, count: int, progress: Progress) -> Shuffles:
        if self.feedback:  # each response has columns of its own
            every_row = RowCounts.of_flags(np.ones(self.sample.n, np.bool_))
            parts = [self.drawn_sample(random).problems_from_rows(every_row, progress) for _ in range(count)]
        else:
            parts = [self._problems(random, count, progress)]
        return Shuffles.joined([self._search(selector, problems, progress) for problems in parts])

    def _search(self, selector: Selector, problems: Problems, progress: Progress) -> Shuffles:
        """The problems share their columns."""
        selected = _choose_all(selector, problems, progress)
        locked = problems.x[0][:, problems.pattern.columns_of(self.terms)]
        rotated, kept = echelon(np.column_stack([locked, problems.y.T]), locked.shape[1])
        locked_sse = (rotated[len(kept) :, locked.shape[1] :] ** 2).sum(axis=0)
        is_left = locked_sse > problems.pattern.perfect_sse
        unexplained = np.divide(selected.sse, locked_sse, out=np.ones(len(problems)), where=is_left)
        return Shuffles(selected.inside.sum(axis=1), unexplained)

    def _problems(self, random: np.random.Generator, count: int, progress: Progress) -> Problems:
        """All share the factor of the columns, so a response needs only its coordinates along their axes."""
        sample = self.sample
        whole = sample.whole.problem
        coordinates, sses = self._responses(random, count, progress)
        first = int(whole.intercept)
        x = np.pad(sample.axes.triangle[first : sample.rank, first:-1], ((0, 1), (0, 0)))
        problem = replace(whole, x=x, scale=np.ones_like(whole.scale), means=np.zeros_like(whole.means))
        y = np.column_stack([coordinates[:, first:], np.sqrt(sses)])
        return Problems.of_responses(problem, y, coordinates[:, :first].sum(axis=1) / np.sqrt(whole.total_weight))

    def _responses(self, random: np.random.Generator, count: int, progress: Progress) -> tuple[Floats, Floats]:
        """For each response of noise, its coordinates along the columns' axes, and the SSE that they leave."""
        sample = self.sample
        axes = sample.axes.rows[:-1, : sample.rank]
        noise = self.noise
        if isinstance(noise, RowNoise) and sample.n >= max(MIN_ROWS_TO_TURN, 2 * sample.rank):
            coordinates = sample.axes.along_shuffles(noise.scaled, count, random)[:, : sample.rank]
            sses = noise.scaled @ noise.scaled - np.vecdot(coordinates, coordinates)
            return coordinates, np.maximum(sses, 0)
        coordinates = np.empty((count, sample.rank))
        sses = np.empty(count)
        roots = np.sqrt(sample.weights)
        for batch in batches(count, max(MAX_BATCH_CELLS // sample.n, 1)):
            progress.check()
            responses = noise.draw(random, len(batch)) * roots
            coordinates[batch] = responses @ axes
            residuals = responses - coordinates[batch] @ axes.T
            sses[batch] = np.vecdot(residuals, residuals)
        return coordinates, sses


def _choose_all(selector: Selector, problems: Problems, progress: Progress) -> Selected:
    if isinstance(selector.how, Strategy):
        return walk_all(problems, selector.rules, selector.how, progress)
    choices = [selector.choose(ReducedScorer(problem), progress) for problem in problems.each()]
    slopes = np.array([choice.coefficients[1:] for choice in choices])
    residuals = problems.y - np.vecdot(problems.x, slopes[:, None])
    return Selected(np.array([choice.inside for choice in choices]), slopes, np.vecdot(residuals, residuals))
