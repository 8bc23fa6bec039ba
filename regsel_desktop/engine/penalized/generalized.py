"""Penalised logistic, Poisson and negative binomial fits: Newton's method around the descent of least squares."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.families import Response
from regsel_desktop.engine.generalized.finite import finite_fit
from regsel_desktop.engine.generalized.irls import Columns, Maximum, Working, maximize
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE
from regsel_desktop.engine.penalized.descent import Blocks
from regsel_desktop.engine.penalized.paths import falling_lambdas, orthonormal, rule_breakers, term_basis
from regsel_desktop.engine.penalized.records import ROUGH, Path, Penalty, Shortfall
from regsel_desktop.progress import Progress

MAX_STEPS = 100
MAX_HALVINGS = 40
# A row's curvature changes by at most the exponential of its move in eta. These two keep that below a factor of 2,
# within which a step to the quadratic's minimum cannot do harm.
MAX_DRIFT = 0.1  # before the curvature is worked out anew
MAX_UNCHECKED_MOVE = 0.5
NEGLIGIBLE_DEVIANCE = 0.01  # for rows of weight 1
ROUNDING = 1e-12  # of a gradient, relative to the curvature


@dataclass(frozen=True, eq=False)
class _Point:
    coefficients: Floats  # of the free columns, and then of the blocks
    eta: Floats
    gradient: Floats  # of the mean log-likelihood


@dataclass(frozen=True, eq=False)
class _Quadratic:
    """The curvature of the mean loss at one eta, with the free columns left to follow the blocks."""

    eta: Floats
    hessian: Floats
    free_inverse: Floats
    following: Floats  # how far the free coefficients fall as each of the others rises
    gram: Floats  # of the blocks, over `scale`
    scale: float  # no block curves more than this


class GeneralizedPathSolver:
    """The blocks are standardised once, by the prior weights. Theta stays at its estimate with all candidates in."""

    def __init__(self, x: Floats, term_of: Ints, intercept: bool, response: Response, penalty: Penalty) -> None:
        self._x = x
        self._penalty = penalty
        candidates = replace(Columns.of_matrix(x, intercept), term_of=term_of)
        problem = candidates.problem(response.y, response.weights, Progress())
        self._problem = problem
        if response.family.name == "negbin":
            response = maximize(candidates, response, Progress()).response
        self._maxima: dict[bytes, Maximum] = {}

        bases = [term_basis(problem, penalty, term) for term in range(problem.term_count)]
        self._sizes = np.array([basis.shape[1] for basis in bases])
        locked, to_locked = orthonormal(problem, problem.columns_of(penalty.rules.forced))
        locked_basis = np.zeros((len(term_of), len(locked)))
        locked_basis[locked] = to_locked
        self._free = int(intercept) + len(locked)

        # What the locked terms already hold is taken out of the blocks, which changes no fit.
        to_slopes = np.hstack(bases)
        to_slopes -= locked_basis @ ((problem.x @ locked_basis).T @ (problem.x @ to_slopes))
        to_slopes[:, np.linalg.norm(problem.x @ to_slopes, axis=0) <= RANK_TOLERANCE] = 0
        to_slopes = np.hstack([locked_basis, to_slopes]) * np.sqrt(problem.total_weight) / problem.scale[:, None]
        self._to_slopes = to_slopes
        columns = (x - problem.means) @ to_slopes
        if intercept:
            columns = np.column_stack([np.ones(len(x)), columns])
        self._columns = np.asfortranarray(columns)
        self._response, self._free_start = _finite_start(self._columns[:, : self._free], response)
        self._shares = self._response.weights / problem.total_weight

    @cached_property
    def _start(self) -> tuple[_Point, _Quadratic]:
        """With every block left out."""
        coefficients = np.append(self._free_start, np.zeros(self._sizes.sum()))
        point = self._point(coefficients, self._columns @ coefficients + self._response.offset)
        return point, self._quadratic(point.eta)

    def first_lambdas(self) -> Floats:
        point, quadratic = self._start
        return falling_lambdas(self._blocks(point, quadratic), self._penalty.alpha, len(self._x), quadratic.scale)

    def path(self, lambdas: Floats, progress: Progress, tolerance: float = ROUGH) -> Path:
        point, quadratic = self._start
        layout = self._blocks(point, quadratic)
        barred = np.zeros(len(self._sizes), np.bool_)
        found = np.empty((len(lambdas), len(point.coefficients)))
        converged = True
        for place, value in enumerate(lambdas.tolist()):
            slack = tolerance if place == len(lambdas) - 1 else ROUGH
            before = point
            while True:
                point, quadratic, converged = self._minimise(before, quadratic, value, barred, slack, progress)
                slopes = (each.coefficients[self._free :] for each in (before, point))
                breakers = rule_breakers(self._penalty.rules, layout, *slopes)
                if not breakers:
                    break
                barred[breakers] = True
            found[place] = point.coefficients
        return Path(self._in_data_units(found), self._response.deviance(point.eta), barred, converged)

    def shortfall(self, path: Path) -> Shortfall:
        key = path.barred.tobytes()
        if key not in self._maxima:
            allowed = self._x[:, ~path.barred[self._problem.term_of]]
            columns = Columns.of_matrix(allowed, self._problem.intercept)
            self._maxima[key] = maximize(columns, self._response, Progress(), fix_theta=True)
        unpenalised = self._maxima[key]
        weight = float(self._response.weights.min())
        excess = path.last_deviance - unpenalised.deviance
        return Shortfall(excess, unpenalised.rank * weight, NEGLIGIBLE_DEVIANCE * weight)

    def _in_data_units(self, found: Floats) -> Floats:
        blocks = found[:, self._free :]
        blocks[np.abs(blocks) < RANK_TOLERANCE] = 0  # rounding
        first = int(self._problem.intercept)
        slopes = found[:, first:] @ self._to_slopes.T
        return np.column_stack([found[:, :first].sum(axis=1) - slopes @ self._problem.means, slopes])

    def _minimise(
        self, point: _Point, quadratic: _Quadratic, lambda_: float, barred: Flags, tolerance: float, progress: Progress
    ) -> tuple[_Point, _Quadratic, bool]:
        """The minimum, the last curvature used, and whether the minimum was reached."""
        alpha = self._penalty.alpha
        for _ in range(MAX_STEPS):
            progress.check()
            if np.abs(point.eta - quadratic.eta).max() > MAX_DRIFT:
                quadratic = self._quadratic(point.eta)
            blocks = self._blocks(point, quadratic)
            if barred.any():
                blocks = blocks.without(barred)
            slopes = point.coefficients[self._free :].copy()
            scaled = lambda_ / quadratic.scale
            is_solved = blocks.minimise(slopes, scaled * alpha, scaled * (1 - alpha), tolerance, progress)
            moves = slopes - point.coefficients[self._free :]
            free_moves = quadratic.free_inverse @ point.gradient[: self._free] - quadratic.following @ moves
            step = np.append(free_moves, moves)

            # The optimum's conditions hold for the gradient that the quadratic foretells, so they are off by its error.
            foretold = point.gradient - quadratic.hessian @ step
            point = self._advanced(point, step, lambda_, blocks)
            pull = lambda_ * (alpha + (1 - alpha) * np.abs(slopes).max(initial=0))
            if np.abs(point.gradient - foretold).max() <= max(tolerance * pull, ROUNDING * quadratic.scale):
                return point, quadratic, is_solved
        return point, quadratic, False

    def _advanced(self, point: _Point, step: Floats, lambda_: float, blocks: Blocks) -> _Point:
        """As much of the step as does no harm."""
        alpha = self._penalty.alpha
        response = self._response

        def objective(coefficients: Floats, eta: Floats) -> float:
            slopes = coefficients[self._free :]
            penalty = alpha * np.sqrt(blocks.sizes) @ blocks.lengths(slopes) + (1 - alpha) * slopes @ slopes / 2
            return float(self._shares @ response.family.loss(response.y, eta) + lambda_ * penalty)

        move = self._columns @ step
        for _ in range(MAX_HALVINGS):
            if np.abs(move).max() <= MAX_UNCHECKED_MOVE:
                break
            if objective(point.coefficients + step, point.eta + move) <= objective(point.coefficients, point.eta):
                break
            step = step / 2
            move = move / 2
        return self._point(point.coefficients + step, point.eta + move)

    def _point(self, coefficients: Floats, eta: Floats) -> _Point:
        scores = self._response.family.score(self._response.y, eta)
        return _Point(coefficients, eta, (self._shares * scores) @ self._columns)

    def _quadratic(self, eta: Floats) -> _Quadratic:
        free = self._free
        curvature = self._response.family.curvature(self._response.y, eta)
        weighted = self._columns * np.sqrt(self._shares * curvature)[:, None]
        hessian = weighted.T @ weighted
        free_inverse = np.linalg.pinv(hessian[:free, :free], hermitian=True)
        following = free_inverse @ hessian[:free, free:]
        gram = hessian[free:, free:] - hessian[free:, :free] @ following
        block_of = np.repeat(np.arange(len(self._sizes)), self._sizes)
        # No eigenvalue of a block exceeds the largest sum of a row's sizes.
        scale = float(np.abs(gram * (block_of[:, None] == block_of)).sum(axis=1).max(initial=0)) or 1.0
        return _Quadratic(eta, hessian, free_inverse, following, gram / scale, scale)

    def _blocks(self, point: _Point, quadratic: _Quadratic) -> Blocks:
        """The quadratic that has this point's gradient, as a problem of least squares."""
        free = self._free
        pull = point.gradient[free:] - point.gradient[:free] @ quadratic.following
        return Blocks(quadratic.gram, quadratic.gram @ point.coefficients[free:] + pull / quadratic.scale, self._sizes)


def path_seconds(n: int, width: int) -> float:
    """About how long one core takes over a path."""
    return 0.035 + n * width * (width + 150) * 3e-9 + width**2 * 2e-6


def _finite_start(free: Floats, response: Response) -> tuple[Response, Floats]:
    """The fit of the columns that are not penalised, and the response to go on with.

    If they separate the rows, no penalty on the others can keep them finite. Each row then gains the fraction of an
    event that makes Firth's fit of these columns the maximum.
    """
    if not free.shape[1]:
        return response, np.zeros(0)
    fit = finite_fit(free, response, False, Progress(), fix_theta=True)
    if fit.is_firths:
        axes = np.linalg.qr(free * np.sqrt(Working.at(response, fit.eta).weights)[:, None])[0]
        leverage = np.vecdot(axes, axes)
        weights = response.weights + leverage if response.family.is_binomial else response.weights
        response = replace(response, y=(response.weights * response.y + leverage / 2) / weights, weights=weights)
    return response, fit.coefficients[1:]
