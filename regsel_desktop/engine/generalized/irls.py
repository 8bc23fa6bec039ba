"""Maximum likelihood by iteratively reweighted least squares, a block of rows at a time."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.families import Family, Response
from regsel_desktop.engine.generalized.quasi_newton import climb
from regsel_desktop.engine.generalized.theta import ThetaEstimator
from regsel_desktop.engine.linear.least_squares import Solution, solve
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.linear.reduction import BlockReader, map_blocks, reduce_rows, sum_blocks
from regsel_desktop.progress import Progress

MAX_STEPS = 200
MAX_HALVINGS = 60
MAX_WORKING_RESIDUAL = 1e6  # a larger one would cost the other rows their digits
MIN_INFORMATION = 1e-30
SETTLED_MOVE = 1e-6  # in any row's eta. Newton's next step would be about its square.
NEGLIGIBLE_GAIN = 1e-11  # in the deviance, for rows of weight 1
MAX_HELD_CELLS = 10_000_000
MIN_ROWS_FOR_PILOT = 50_000
MAX_ROWS_FOR_LAST_PASS = 100_000
PILOT_PIECES = 64
PILOT_SHARE = 16  # one row in so many


@dataclass(frozen=True, eq=False)
class Columns:
    """A design matrix that need not be in memory. The intercept is not among its columns."""

    read: BlockReader
    n: int
    term_of: Ints
    intercept: bool
    matrix: Floats | None = None  # if it is in memory

    @classmethod
    def of_matrix(cls, x: Floats, intercept: bool) -> "Columns":
        return cls(lambda rows, out: np.copyto(out, x[rows]), len(x), np.arange(x.shape[1]), intercept, x)

    def held(self) -> "Columns":
        """In memory if they are few enough, for the sake of many passes."""
        if self.matrix is not None or self.n * self.width > MAX_HELD_CELLS:
            return self
        return replace(Columns.of_matrix(self.block(slice(0, self.n)), self.intercept), term_of=self.term_of)

    @property
    def width(self) -> int:
        return len(self.term_of)

    def places(self, columns: Ints) -> Ints:
        """Among the coefficients, those of any intercept and of these columns."""
        return np.append(0, columns + 1) if self.intercept else columns

    def block(self, rows: slice) -> Floats:
        """Not to be written into."""
        if self.matrix is not None:
            return self.matrix[rows]
        out = np.empty((rows.stop - rows.start, self.width), order="F")
        self.read(rows, out)
        return out

    def times(self, coefficients: Floats) -> Floats:
        """The product with coefficients, of which the first is the intercept if there is one."""
        parts = map_blocks(lambda rows: self._block_times(self.block(rows), coefficients), self.n, self._light_width)
        return np.concatenate(parts)

    def gradient(self, response: Response, coefficients: Floats) -> Floats:
        """Of the log-likelihood, in one pass over the rows."""

        def of_block(rows: slice) -> Floats:
            block = self.block(rows)
            eta = self._block_times(block, coefficients) + response.offset[rows]
            scores = response.weights[rows] * response.family.score(response.y[rows], eta)
            return np.append(scores.sum(), scores @ block) if self.intercept else scores @ block

        return sum_blocks(of_block, self.n, self._light_width)

    @property
    def _light_width(self) -> int:
        """It gives longer blocks than usual, for a pass that uses each cell only once or twice."""
        return self.width // 4

    def _block_times(self, block: Floats, coefficients: Floats) -> Floats:
        return block @ coefficients[1:] + coefficients[0] if self.intercept else block @ coefficients

    def problem(self, target: Floats, weights: Floats, progress: Progress) -> Problem:
        """The weighted regression of the target on the columns."""

        def read(rows: slice, out: Floats) -> None:
            self.read(rows, out[:, :-1])
            out[:, -1] = target[rows]

        reduction = reduce_rows(read, self.n, self.width + 1, weights, progress)
        return reduction.problem(range(self.width), self.width, self.term_of, self.intercept)


@dataclass(frozen=True, eq=False)
class Maximum:
    """Where a fit ended. Under separation the deviance is its infimum, and some coefficients are merely large."""

    response: Response  # with the estimate of theta
    coefficients: Floats  # the intercept, if any, and then one for every column; 0 where it is not estimable
    estimable: Ints  # the columns that do not depend on earlier ones
    eta: Floats  # with the offset
    deviance: float
    solution: Solution  # of the last weighted regression
    is_converged: bool  # the deviance has stopped falling
    is_finite: bool  # the coefficients have stopped too, which proves that there is no separation

    @property
    def family(self) -> Family:
        return self.response.family

    @property
    def rank(self) -> int:
        return len(self.estimable) + self.solution.problem.intercept

    @property
    def log_likelihood(self) -> float:
        return self.response.saturated_log_likelihood - self.deviance / 2


@dataclass(frozen=True, eq=False)
class Working:
    """The weighted regression that stands in for the likelihood near one eta."""

    weights: Floats
    residuals: Floats

    @classmethod
    def at(cls, response: Response, eta: Floats, observed: bool = False) -> "Working":
        """With the expected information, unless the `observed` one is asked for."""
        family = response.family
        score = family.score(response.y, eta)
        information = family.curvature(response.y, eta) if observed else family.information(eta)
        information = np.maximum(information, np.abs(score) / MAX_WORKING_RESIDUAL + MIN_INFORMATION)
        return cls(response.weights * information, score / information)


def fit_matrix(
    x: Floats,
    response: Response,
    intercept: bool = True,
    start: Floats | None = None,
    progress: Progress | None = None,
) -> Maximum:
    """`maximize`, for columns that are in memory."""
    return maximize(Columns.of_matrix(x, intercept), response, progress or Progress(), start)


def maximize(
    columns: Columns, response: Response, progress: Progress, start: Floats | None = None, fix_theta: bool = False
) -> Maximum:
    """Newton's method, from the coefficients `start` if they are given. Theta is estimated anew unless it is fixed."""
    columns = columns.held()
    if start is None and columns.n >= MIN_ROWS_FOR_PILOT:
        pilot = _pilot(columns, response, progress, fix_theta)
        if pilot.is_finite:
            response = response.with_theta(pilot.family.theta)
            start = _polished(columns, response, pilot, progress)
    if start is not None:
        warm = _Ascent(columns, response, progress, fix_theta).run(start)
        if warm.is_finite:
            return warm
    return _Ascent(columns, response, progress, fix_theta).run(None)


def _pilot(columns: Columns, response: Response, progress: Progress, fix_theta: bool) -> Maximum:
    """A fit to pieces from all over a long table, which saves most of the costly passes over the whole."""
    stride = columns.n // PILOT_PIECES
    pieces = [slice(piece * stride, piece * stride + stride // PILOT_SHARE) for piece in range(PILOT_PIECES)]
    length = pieces[0].stop
    x = np.empty((PILOT_PIECES * length, columns.width), order="F")
    for place, rows in enumerate(pieces):
        columns.read(rows, x[place * length : (place + 1) * length])
    sample = response.take(np.concatenate([np.arange(piece.start, piece.stop) for piece in pieces]))
    return maximize(Columns.of_matrix(x, columns.intercept), sample, progress, fix_theta=fix_theta)


def _polished(columns: Columns, response: Response, pilot: Maximum, progress: Progress) -> Floats:
    """The pilot's coefficients, brought so near the maximum that one of Newton's steps will confirm it."""
    factor = np.zeros((len(pilot.coefficients), pilot.solution.rank))
    factor[columns.places(pilot.solution.estimable)] = pilot.solution.inverse_factor / np.sqrt(PILOT_SHARE)
    # The step that follows a gain of this size leaves about a thousandth of it.
    settled = 20 * SETTLED_MOVE**2 * pilot.solution.problem.total_weight * PILOT_SHARE
    reached = climb(partial(columns.gradient, response), pilot.coefficients, factor, settled, progress)
    return pilot.coefficients if reached is None else reached.place + reached.step


class _Ascent:
    """One run of Newton's method. A step that would raise the deviance is halved until it does not."""

    def __init__(self, columns: Columns, response: Response, progress: Progress, fix_theta: bool) -> None:
        self.columns = columns
        self.response = response
        self.progress = progress
        estimates_theta = response.family.name == "negbin" and not fix_theta
        self.estimator = ThetaEstimator(response.y, response.weights) if estimates_theta else None
        self.coefficients = np.zeros(columns.width + columns.intercept)
        self.eta = response.offset
        self.deviance = np.inf

    def run(self, start: Floats | None) -> Maximum:
        response = self.response
        if start is None:
            self.eta = response.family.link(response.family.start(response.y, response.weights))
        else:
            self.coefficients = start
            self.eta = self.columns.times(start) + response.offset
            self.deviance = response.deviance(self.eta)
        negligible = NEGLIGIBLE_GAIN * float(response.weights.min())
        estimable = None
        is_converged = False
        for _ in range(MAX_STEPS):
            working = Working.at(self.response, self.eta, observed=True)
            solution = self._regress(working)
            if estimable is None:  # later weights may be too uneven to judge the rank by
                estimable = solution.estimable
            elif not np.array_equal(solution.estimable, estimable):
                solution = solve(solution.problem, estimable)
            target = all_coefficients(solution)
            move = self.columns.times(target) + response.offset - self.eta
            largest_move = float(np.abs(move).max())
            is_spent = largest_move < SETTLED_MOVE or float(working.weights @ move**2) < negligible
            is_first_of_cold = np.isinf(self.deviance)
            if not self._advance(target, move):
                is_converged = is_spent
                break
            if self._theta_has_settled() and is_spent and not is_first_of_cold:
                is_converged = True
                break
        assert estimable is not None
        # Standard errors come from the expected information at the very end, as in R. A long table is spared the pass
        # where it would change only their seventh digit.
        if np.isfinite(self.response.family.theta) or (largest_move > 1e-9 and self.columns.n < MAX_ROWS_FOR_LAST_PASS):
            solution = self._regress(Working.at(self.response, self.eta))
        # A row at a bound has a working residual of at least 1. If the step moves none that far, the residuals of its
        # regression keep their signs and are orthogonal to the columns, so no direction can separate the rows.
        is_finite = is_converged and largest_move < 0.5 and np.array_equal(solution.estimable, estimable)
        return Maximum(
            self.response, self.coefficients, estimable, self.eta, self.deviance, solution, is_converged, is_finite
        )

    def _regress(self, working: Working) -> Solution:
        target = self.eta - self.response.offset + working.residuals
        return solve(self.columns.problem(target, working.weights, self.progress))

    def _advance(self, target: Floats, move: Floats) -> bool:
        """Go as much of the way as does no harm. False if none of it does."""
        rounding = 1e-13 * (self.deviance + float(self.response.weights @ np.abs(self.response.least_loss)))
        share = 1.0
        for _ in range(MAX_HALVINGS):
            eta = self.eta + share * move
            deviance = self.response.deviance(eta)
            if deviance <= self.deviance + rounding:
                self.coefficients = self.coefficients + share * (target - self.coefficients)
                self.eta = eta
                self.deviance = deviance
                return True
            share /= 2
        return False

    def _theta_has_settled(self) -> bool:
        """Estimate theta for the present means, and say whether that changed their variances by next to nothing."""
        if self.estimator is None:
            return True
        before = self.response.family.theta
        mu = self.response.family.mean(self.eta)
        theta = self.estimator.estimate(mu, before)
        self.response = self.response.with_theta(theta)
        self.deviance = self.response.deviance(self.eta)
        return bool(np.abs(np.log1p(mu.mean() / theta) - np.log1p(mu.mean() / before)) < SETTLED_MOVE / 10)


def all_coefficients(solution: Solution) -> Floats:
    """The intercept, if any, and a coefficient for each of the problem's columns: 0 for those without an estimate."""
    first = int(solution.problem.intercept)
    coefficients = np.zeros(first + len(solution.problem.term_of))
    coefficients[:first] = solution.estimates[:first]
    coefficients[first + solution.estimable] = solution.estimates[first:]
    return coefficients
