"""The negative binomial's theta, by maximum likelihood."""

import numpy as np
from scipy import special

from regsel_desktop.arrays import Floats

MAX_THETA_PER_MEAN = 1e6  # beyond this, the extra variance is a millionth of Poisson's, and is lost in rounding
MIN_THETA = 1e-8
MAX_STEPS = 100
MAX_LOG_STEP = 2.0


class ThetaEstimator:
    """For one set of counts, whose distinct values spare most of the work on gamma functions."""

    def __init__(self, y: Floats, weights: Floats) -> None:
        self._y = y
        self._weights = weights
        self._values, places = np.unique(y, return_inverse=True)
        self._value_weights = np.bincount(places, weights)
        self._most = MAX_THETA_PER_MEAN * max(float(np.average(y, weights=weights)), 1.0)

    def estimate(self, mu: Floats, start: float = np.inf) -> float:
        """The best theta for these means. It is infinite if the counts vary no more than Poisson's do."""
        excess = float(self._weights @ ((self._y - mu) ** 2 - self._y))
        if np.isinf(start):
            if excess <= 0:
                return np.inf
            start = float(self._weights @ mu**2) / excess
        place = float(np.log(np.clip(start, MIN_THETA, self._most)))
        low = -np.inf
        high = np.inf
        for _ in range(MAX_STEPS):
            slope, curvature = self.derivatives(mu, np.exp(place))
            if slope > 0:
                low = place
            else:
                high = place
            if low >= np.log(self._most):
                return np.inf
            if high <= np.log(MIN_THETA):
                return MIN_THETA
            newton = -slope / curvature if curvature < 0 else np.copysign(MAX_LOG_STEP, slope)
            step = float(np.clip(newton, -MAX_LOG_STEP, MAX_LOG_STEP))
            if not low <= place + step <= high:
                step = (low + high) / 2 - place
            place += step
            if abs(step) < 1e-6:
                break
        return float(np.exp(place))

    def derivatives(self, mu: Floats, theta: float) -> tuple[float, float]:
        """The first two of the log-likelihood, by the logarithm of theta."""
        shifted = self._values + theta
        total = mu + theta
        gap = (mu - self._y) / total
        first = self._value_weights @ _digamma_rise(theta, self._values)
        first += self._weights @ (gap - np.log1p(mu / theta))
        second = self._value_weights @ (special.zeta(2, shifted) - special.zeta(2, theta))  # the trigamma function
        second += self._weights @ ((mu / theta - gap) / total)
        return float(theta * first), float(theta * first + theta**2 * second)


def _digamma_rise(theta: float, y: Floats) -> Floats:
    """digamma(theta + y) - digamma(theta). Where the two nearly cancel, their series keeps the digits."""
    shifted = theta + y
    if theta < 1000:
        return np.asarray(special.digamma(shifted) - special.digamma(theta))
    return np.asarray(np.log1p(y / theta) + y / (2 * theta * shifted) + (theta**-2 - shifted**-2) / 12)
