"""The distributions of yes/no and count responses. `mu` is a chance or a mean count, and `eta` is its link."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import special

from regsel_desktop.arrays import Flags, Floats, Ints

FamilyName = Literal["binomial", "poisson", "negbin"]

MAX_LOG_MEAN = 300.0  # its exponential can still be squared
SMALLEST_MEAN = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Family:
    """The binomial has the logit link, and counts have the log. A count's variance is mu + mu² / theta."""

    name: FamilyName
    theta: float = np.inf  # while it is infinite, the negative binomial is Poisson's distribution

    @property
    def is_binomial(self) -> bool:
        return self.name == "binomial"

    @property
    def extra_parameters(self) -> int:
        """Besides the coefficients."""
        return 1 if self.name == "negbin" else 0

    def with_theta(self, theta: float) -> "Family":
        return replace(self, theta=theta)

    def link(self, mu: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.asarray(special.logit(mu) if self.is_binomial else np.log(mu))

    def mean(self, eta: Floats) -> Floats:
        """The inverse of the link."""
        if self.is_binomial:
            return np.asarray(1 / (1 + np.exp(np.minimum(-eta, MAX_LOG_MEAN))))
        return np.asarray(np.exp(np.minimum(eta, MAX_LOG_MEAN)))

    def mean_derivative(self, eta: Floats) -> Floats:
        """Of the mean, by eta."""
        if not self.is_binomial:
            return self.mean(eta)
        odds = np.exp(-np.abs(eta))
        return np.asarray(odds / (1 + odds) ** 2)

    def variance(self, mu: Floats) -> Floats:
        """Of a row of weight 1."""
        return mu * (1 - mu) if self.is_binomial else mu * (1 + mu / self.theta)

    def start(self, y: Floats, weights: Floats) -> Floats:
        """Means to start a fit from."""
        return (weights * y + 0.5) / (weights + 1) if self.is_binomial else y + 0.1

    def score(self, y: Floats, eta: Floats) -> Floats:
        """The slope of each row's log-likelihood in eta."""
        mu = self.mean(eta)
        return y - mu if np.isinf(self.theta) else (y - mu) / (1 + mu / self.theta)

    def information(self, eta: Floats) -> Floats:
        """The expected curvature of each row's log-likelihood in eta: its working weight."""
        slope = self.mean_derivative(eta)
        return slope if np.isinf(self.theta) else slope / (1 + slope / self.theta)

    def curvature(self, y: Floats, eta: Floats) -> Floats:
        """The observed curvature, which differs from the expected one only for the negative binomial."""
        slope = self.mean_derivative(eta)
        return slope if np.isinf(self.theta) else slope * (1 + y / self.theta) / (1 + slope / self.theta) ** 2

    def loss(self, y: Floats, eta: Floats) -> Floats:
        """Each row's negative log-likelihood, less what does not depend on eta."""
        if self.is_binomial:
            return np.asarray(np.maximum(eta, 0) - y * eta + np.log1p(np.exp(-np.abs(eta))))
        eta = np.minimum(eta, MAX_LOG_MEAN)
        if np.isinf(self.theta):
            return np.asarray(np.exp(eta) - y * eta)
        return np.asarray((y + self.theta) * np.log1p(np.exp(eta) / self.theta) - y * eta)

    def least_loss(self, y: Floats) -> Floats:
        """The loss where the mean is y itself."""
        if self.is_binomial:
            return np.asarray(special.entr(y) + special.entr(1 - y))
        if np.isinf(self.theta):
            return np.asarray(y + special.entr(y))
        return np.asarray((y + self.theta) * np.log1p(y / self.theta) + special.entr(y))

    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        """Of each row, before it is weighted. As in R, a mean is kept just short of its bounds."""
        return np.asarray(2 * np.maximum(self.loss(y, self._finite_link(mu)) - self.least_loss(y), 0))

    def log_constants(self, y: Floats, trials: Floats) -> Floats:
        """What each row's log-likelihood has besides its loss, for a weight of 1."""
        if self.is_binomial:
            return np.asarray(-(np.log1p(trials) + special.betaln(trials * y + 1, trials * (1 - y) + 1)) / trials)
        if np.isinf(self.theta):
            return np.asarray(-special.gammaln(y + 1))
        # The beta function keeps the digits that a difference of two log-gammas loses when theta is large.
        return np.asarray(-special.betaln(self.theta, y + 1) - np.log(y + self.theta) - y * np.log(self.theta))

    def log_likelihood(self, y: Floats, mu: Floats, weights: Floats) -> float:
        """For the binomial, the weights are taken as the trials."""
        return float(weights @ (self.log_constants(y, weights) - self.loss(y, self._finite_link(mu))))

    def count_quantile(self, share: float, mu: Floats, eta_error: Floats) -> Floats:
        """What this share of new counts do not exceed. Doubt about the mean widens it as a lower theta would."""
        with np.errstate(over="ignore", invalid="ignore"):
            theta = 1 / np.clip((1 + 1 / self.theta) * np.exp(eta_error**2) - 1, 1e-9, 1e6)
            chance = theta / (theta + mu)
            above_zero = np.ceil(special.nbdtrik(share, theta, chance))
            return np.where(chance**theta >= share, 0.0, above_zero)

    def _finite_link(self, mu: Floats) -> Floats:
        return self.link(np.clip(mu, SMALLEST_MEAN, 1 - SMALLEST_MEAN if self.is_binomial else np.inf))


@dataclass(frozen=True, eq=False)
class Response:
    """What a model is fitted to. For the binomial, y is the share of a row's trials that are events."""

    y: Floats
    weights: Floats  # times the trials
    offset: Floats
    family: Family
    trials: Floats | None = None  # of `cbind`, which only the likelihood's constant needs apart from the weights

    @property
    def n(self) -> int:
        return len(self.y)

    def take(self, rows: Ints | Flags | slice) -> "Response":
        trials = None if self.trials is None else self.trials[rows]
        return Response(self.y[rows], self.weights[rows], self.offset[rows], self.family, trials)

    def with_theta(self, theta: float) -> "Response":
        return replace(self, family=self.family.with_theta(theta))

    @cached_property
    def least_loss(self) -> Floats:
        return self.family.least_loss(self.y)

    def unit_deviances(self, eta: Floats) -> Floats:
        """Before they are weighted. `eta` includes the offset."""
        return np.asarray(2 * np.maximum(self.family.loss(self.y, eta) - self.least_loss, 0))

    def deviance(self, eta: Floats) -> float:
        return float(self.weights @ self.unit_deviances(eta))

    @cached_property
    def saturated_log_likelihood(self) -> float:
        """Less half of a model's deviance, it is that model's log-likelihood."""
        rows = self.y > 0
        if self.family.is_binomial:
            rows &= self.y < 1
        trials = self.weights if self.trials is None else self.trials
        constants = self.family.log_constants(self.y[rows], trials[rows])
        return float(self.weights[rows] @ (constants - self.least_loss[rows]))

    @property
    def bounds(self) -> Floats:
        """For each row, -1 if its likelihood rises for ever as eta falls, 1 if as eta rises, and otherwise 0."""
        upper = self.y == 1 if self.family.is_binomial else False
        return np.asarray(np.where(self.y == 0, -1.0, upper), dtype=np.float64)
