"""A yes/no or count response with a random intercept, by Laplace's approximation to the likelihood, as in glmer."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr, solve_triangular

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.families import Response
from regsel_desktop.engine.generalized.irls import Columns, Maximum, Working, maximize
from regsel_desktop.engine.generalized.theta import MAX_THETA_PER_MEAN, ThetaEstimator
from regsel_desktop.engine.linear.least_squares import Solution, solve
from regsel_desktop.engine.mixed.descent import Spot, descend
from regsel_desktop.engine.mixed.reduction import reduce_groups
from regsel_desktop.progress import Progress

MAX_MODE_STEPS = 100
MAX_MODE_STEP = 2.0  # on the scale of the link
SETTLED_MODE = 1e-7  # Newton's next step would be about its square
STARTING_SDS = (0.03, 0.1, 0.3, 1.0, 3.0)
NEGLIGIBLE_GAIN = 1e-8  # in the deviance: a variance that brings no more is zero
HESSIAN_STEP = 1e-3  # in standard errors


@dataclass(frozen=True, eq=False)
class MixedMaximum(Maximum):
    """`eta` has the groups' levels. The deviance is twice the likelihood's shortfall from that of a saturated model.

    `solution` is the generalised least squares of the last working weights. `is_finite` is false under separation.
    """

    group_sd: float
    modes: Floats  # each group's likeliest level
    mode_variances: Floats  # given the coefficients and `group_sd`


def fit_laplace(
    x: Floats,
    response: Response,
    codes: Ints,
    intercept: bool = True,
    start: Floats | None = None,
    start_sd: float = 0.0,
    progress: Progress | None = None,
) -> MixedMaximum:
    """`maximize_laplace`, for columns that are in memory."""
    return maximize_laplace(Columns.of_matrix(x, intercept), response, codes, progress or Progress(), start, start_sd)


def maximize_laplace(
    columns: Columns,
    response: Response,
    codes: Ints,
    progress: Progress,
    start: Floats | None = None,
    start_sd: float = 0.0,
    fix_theta: bool = False,
) -> MixedMaximum:
    """`codes` number the rows' groups from 0, and skip none. `start` has coefficients as a `Maximum` has."""
    columns = columns.held()
    plain = maximize(columns, response, progress, start, fix_theta)
    likelihood = _Likelihood(columns, plain.response, codes, plain.estimable, progress)
    if not plain.is_finite:
        start = np.zeros_like(plain.coefficients)
    elif start is None:
        start = plain.coefficients
    coefficients = likelihood.turned(start)
    sd = start_sd or min(STARTING_SDS, key=lambda sd: likelihood.at(np.append(coefficients, sd)).value)
    dispersions = []
    if response.family.name == "negbin" and not fix_theta:
        # Started at Poisson's, the search would never leave it.
        mean = float(np.average(response.y, weights=response.weights))
        dispersions = [max(plain.family.theta**-0.5, 0.3 / np.sqrt(mean))]

    def descend_from(place: Floats) -> tuple[Spot, bool]:
        return descend(likelihood.at, likelihood.at(place), likelihood.rough_covariance(place))

    def gains_nothing(spot: Spot) -> bool:
        return plain.is_finite and -2 * spot.value < 2 * plain.log_likelihood + NEGLIGIBLE_GAIN

    spot, is_converged = descend_from(np.concatenate([coefficients, [sd], dispersions]))
    if gains_nothing(spot) and dispersions:  # theta may have taken spread that the groups would explain better
        spot, is_converged = descend_from(np.append(coefficients, [STARTING_SDS[-1], dispersions[0] / 3]))
    if gains_nothing(spot):
        likelihood.response = plain.response
        return likelihood.maximum(np.append(likelihood.turned(plain.coefficients), 0.0), plain.is_converged, True)
    return likelihood.maximum(spot.place, is_converged, plain.is_finite)


def laplace_covariance(columns: Columns, maximum: MixedMaximum, codes: Ints, progress: Progress) -> Floats:
    """Of the estimates, in the coordinates where `maximum.solution` gives them the identity.

    As in glmer, it comes from the curvature in the coefficients and the groups' SD together, with theta held fixed.
    """
    rank = maximum.rank
    if maximum.group_sd == 0:
        return np.eye(rank)
    likelihood = _Likelihood(columns, maximum.response, codes, maximum.estimable, progress)
    likelihood.modes = maximum.modes
    place = np.append(likelihood.turned(maximum.coefficients), maximum.group_sd)
    axes = np.zeros((rank + 1, rank + 1))
    axes[:rank, :rank] = likelihood.triangle @ maximum.solution.inverse_factor
    axes[rank, rank] = np.sqrt(maximum.mode_variances.mean() / len(maximum.modes))
    hessian = np.empty_like(axes)
    for done, step in enumerate(axes.T * HESSIAN_STEP):
        progress.report("Finding the standard errors", done / len(axes))
        change = likelihood.at(place + step).gradient - likelihood.at(place - step).gradient
        hessian[done] = change @ axes / (2 * HESSIAN_STEP)
    hessian = (hessian + hessian.T) / 2
    if np.linalg.eigvalsh(hessian)[0] <= 0:  # flat in the SD, as it is next to zero
        return np.eye(rank)
    return np.asarray(np.linalg.inv(hessian)[:rank, :rank])


class _Likelihood:
    """Minus its logarithm. A place holds the coefficients, the groups' SD and, to estimate it, 1 / √theta.

    The likelihood is even in those two, so a variance of zero is no edge but an ordinary minimum. The coefficients are
    those of the estimable columns made orthonormal, so that neither their units nor their overlap costs digits.
    """

    def __init__(self, columns: Columns, response: Response, codes: Ints, estimable: Ints, progress: Progress) -> None:
        self.columns = columns
        self.response = response
        self.codes = codes
        self.estimable = estimable
        self.progress = progress
        first = int(columns.intercept)
        self.places = columns.places(estimable)
        x = np.ones((columns.n, len(self.places)), order="F")
        x[:, first:] = columns.block(slice(0, columns.n))[:, estimable]
        self.x, self.triangle = qr(x, mode="economic", overwrite_a=True, check_finite=False)
        self.modes = np.zeros(int(codes.max()) + 1)  # those of the last place, from which the next are sought
        self.estimator = ThetaEstimator(response.y, response.weights) if response.family.name == "negbin" else None
        self.max_theta = MAX_THETA_PER_MEAN * max(float(np.average(response.y, weights=response.weights)), 1.0)

    def turned(self, coefficients: Floats) -> Floats:
        """From those of a `Maximum` to those of the orthonormal columns."""
        return np.asarray(self.triangle @ coefficients[self.places])

    def at(self, place: Floats) -> Spot:
        self.progress.check()
        rank = len(self.places)
        response = self._response_at(place)
        family = response.family
        variance = float(place[rank] ** 2)
        eta = self._linear_predictor(place, response)
        mu = family.mean(eta)
        scores = family.score(response.y, eta)
        curvatures = family.curvature(response.y, eta)
        information = family.information(eta)
        excess = mu / (family.theta + mu)  # the share of a count's variance that is beyond Poisson's
        rises = information * (1 - 2 * mu if family.is_binomial else 1 - excess)  # of the information, by eta

        group_scores = self._sums(scores)
        group_information = self._sums(information)
        value = response.deviance(eta) / 2 - response.saturated_log_likelihood
        value += (self.modes @ group_scores + np.log1p(variance * group_information).sum()) / 2

        # The modes are at their best, so their own moves count only through the information.
        half_variances = variance / (1 + variance * group_information) / 2
        through_modes = half_variances * self._sums(rises) / (1 + variance * self._sums(curvatures))
        by_eta = half_variances[self.codes] * rises - variance * through_modes[self.codes] * curvatures - scores
        by_variance = (group_information / (1 + variance * group_information) - group_scores**2).sum() / 2
        by_variance += through_modes @ group_scores
        gradient = np.zeros(len(place))
        gradient[:rank] = (response.weights * by_eta) @ self.x
        gradient[rank] = 2 * place[rank] * by_variance
        if self.estimator and len(place) > rank + 1 and np.isfinite(family.theta):
            by_log_theta = half_variances @ self._sums(information * excess)
            by_log_theta += variance * through_modes @ self._sums(scores * excess)
            by_log_theta -= self.estimator.derivatives(mu, family.theta)[0]
            gradient[-1] = -2 * by_log_theta / place[-1]
        largest = response.y + 1 + (family.theta if np.isfinite(family.theta) else 0)
        rounding = 1e-14 * (abs(value) + response.weights @ (largest * np.log1p(largest)))
        return Spot(place, float(value), gradient, float(rounding))

    def rough_covariance(self, place: Floats) -> Floats:
        """The inverse of the expected information, as if the parts of a place had nothing to do with each other."""
        rank = len(self.places)
        response = self._response_at(place)
        eta = self._linear_predictor(place, response)
        information = response.family.information(eta)
        sizes = self._sums(information)
        covariance = np.zeros((len(place), len(place)))
        factor = self._solution(place, response, eta).inverse_factor
        factor = self.triangle @ factor if len(factor) == rank else np.eye(rank)
        covariance[:rank, :rank] = factor @ factor.T
        factors = sizes / (1 + place[rank] ** 2 * sizes)
        covariance[rank, rank] = 1 / (2 * place[rank] ** 2 * (factors @ factors) + factors.mean())
        if len(place) > rank + 1:
            covariance[-1, -1] = 1 / (2 * place[-1] ** 2 * (response.weights @ information**2) + information.mean())
        return covariance

    def maximum(self, place: Floats, is_converged: bool, is_finite: bool) -> MixedMaximum:
        rank = len(self.places)
        response = self._response_at(place)
        value = self.at(place).value
        eta = self._linear_predictor(place, response)
        coefficients = np.zeros(self.columns.width + self.columns.intercept)
        coefficients[self.places] = solve_triangular(self.triangle, place[:rank], check_finite=False)
        solution = self._solution(place, response, eta)
        variance = float(place[rank] ** 2)
        return MixedMaximum(
            response=response,
            coefficients=coefficients,
            estimable=self.estimable,
            eta=eta,
            deviance=2 * (value + response.saturated_log_likelihood),
            solution=solution,
            is_converged=is_converged,
            is_finite=is_converged and is_finite and np.array_equal(solution.estimable, self.estimable),
            group_sd=abs(float(place[rank])),
            modes=self.modes,
            mode_variances=variance / (1 + variance * self._sums(response.family.information(eta))),
        )

    def _response_at(self, place: Floats) -> Response:
        if len(place) == len(self.places) + 1:
            return self.response
        return self.response.with_theta(float(place[-1] ** -2) if place[-1] ** 2 * self.max_theta > 1 else np.inf)

    def _sums(self, values: Floats) -> Floats:
        """Weighted, for each group."""
        return np.asarray(np.bincount(self.codes, self.response.weights * values), dtype=np.float64)

    def _linear_predictor(self, place: Floats, response: Response) -> Floats:
        """With the groups at their modes, which Newton's method finds for all groups at once."""
        rank = len(self.places)
        fixed = self.x @ place[:rank] + response.offset
        variance = place[rank] ** 2
        modes = self.modes if variance else np.zeros_like(self.modes)
        low = np.full(len(modes), -np.inf)
        high = np.full(len(modes), np.inf)
        for _ in range(MAX_MODE_STEPS):
            eta = fixed + modes[self.codes]
            pull = variance * self._sums(response.family.score(response.y, eta)) - modes
            step = pull / (1 + variance * self._sums(response.family.curvature(response.y, eta)))
            low = np.where(pull > 0, modes, low)
            high = np.where(pull < 0, modes, high)
            modes = modes + np.clip(step, -MAX_MODE_STEP, MAX_MODE_STEP)
            is_outside = ((modes <= low) | (modes >= high)) & (np.abs(step) >= SETTLED_MODE)
            modes[is_outside] = (low[is_outside] + high[is_outside]) / 2
            if not np.abs(step).max() >= SETTLED_MODE:
                break
        self.modes = np.nan_to_num(modes, nan=0.0, posinf=0.0, neginf=0.0)
        return np.asarray(fixed + self.modes[self.codes])

    def _solution(self, place: Floats, response: Response, eta: Floats) -> Solution:
        """Its estimates are the place's own."""
        rank = len(self.places)
        columns = self.columns
        target = self.x @ place[:rank]

        def read(rows: slice, out: Floats) -> None:
            columns.read(rows, out[:, :-1])
            out[:, -1] = target[rows]

        grouped = reduce_groups(read, columns.width + 1, self.codes, Working.at(response, eta).weights, self.progress)
        reduction = grouped.at(place[rank] ** 2)
        return solve(reduction.problem(range(columns.width), columns.width, columns.term_of, columns.intercept))
