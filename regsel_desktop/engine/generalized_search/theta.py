"""The negative binomial's theta inside a kernel. `generalized.theta` does the same for a single fit."""

import math

import numpy as np

from regsel_desktop.engine.compiled.elementary import exp, log1p
from regsel_desktop.engine.compiled.kernel import internal
from regsel_desktop.engine.compiled.simd import LANES, across, load, repeat, total
from regsel_desktop.engine.generalized.theta import MAX_LOG_STEP, MAX_STEPS, MIN_THETA
from regsel_desktop.engine.generalized_search.passes import Scratch
from regsel_desktop.engine.generalized_search.rows import Rows

MIN_FOR_SERIES = 15.0
SETTLED_LOG_STEP = 1e-3  # the next would be about its square


@internal
def _stirling_rest(z: float) -> tuple[float, float, float]:
    """What Stirling's formula lacks of log-gamma, with its first two derivatives."""
    value = slope = bend = 0.0
    while z < MIN_FOR_SERIES:
        step = math.log1p(1 / z)
        product = z * (z + 1)
        value += (z + 0.5) * step - 1
        slope += step - (z + 0.5) / product
        bend += 0.5 / (product * product)
        z += 1
    square = 1 / (z * z)
    value += (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square * (1 / 1680 - square / 1188)))) / z
    slope -= square * (1 / 12 - square * (1 / 120 - square * (1 / 252 - square * (1 / 240 - square / 132))))
    bend += square * (1 / 6 - square * (1 / 30 - square * (1 / 42 - square / 30))) / z
    return value, slope, bend


@internal
def gamma_terms(rows: Rows, theta: float) -> tuple[float, float, float]:
    """Sums over the rows: log Γ(y + θ) − log Γ(θ) − y log θ, then the like differences of digamma and trigamma."""
    value = slope = bend = 0.0
    if theta == np.inf:
        return value, slope, bend
    base = _stirling_rest(theta)
    for place in range(len(rows.counts)):
        y = rows.counts[place]
        weight = rows.count_weights[place]
        rest = _stirling_rest(theta + y)
        growth = math.log1p(y / theta)
        gap = y / (theta * (theta + y))
        value += weight * ((y + theta - 0.5) * growth - y + rest[0] - base[0])
        slope += weight * (growth + gap / 2 + rest[1] - base[1])
        bend += weight * (rest[2] - base[2] - gap * (1 + 0.5 / theta + 0.5 / (theta + y)))
    return value, slope, bend


@internal
def theta_derivatives(rows: Rows, scratch: Scratch, theta: float) -> tuple[float, float]:
    """The first two of the log-likelihood, by the logarithm of theta."""
    slopes = bends = repeat(0.0)
    for at in across(0, len(rows.y), LANES):
        mean = exp(load(scratch.eta, at))
        spread = mean * repeat(1 / theta)
        share = repeat(1.0) / (mean + repeat(theta))
        gap = (mean - load(rows.y, at)) * share
        slopes += load(rows.weights, at) * (gap - log1p(spread))
        bends += load(rows.weights, at) * (spread - gap) * share
    _, slope, bend = gamma_terms(rows, theta)
    scratch.work[0] += 60 + 1000 * len(rows.counts) / len(rows.y)
    first = theta * (slope + total(slopes))
    return first, first + theta * theta * (bend + total(bends))


@internal
def _by_moments(rows: Rows, scratch: Scratch) -> float:
    """A rough theta, which is infinite if the counts vary no more than Poisson's do."""
    excess = squares = repeat(0.0)
    for at in across(0, len(rows.y), LANES):
        mean = exp(load(scratch.eta, at))
        y = load(rows.y, at)
        excess += load(rows.weights, at) * ((y - mean) * (y - mean) - y)
        squares += load(rows.weights, at) * mean * mean
    return float(total(squares) / total(excess)) if total(excess) > 0 else np.inf


@internal
def best_theta(rows: Rows, scratch: Scratch, theta: float) -> float:
    """For the means last evaluated, by Newton's method within a bracket."""
    if rows.is_gaussian:
        squares = 0.0
        for at in range(rows.n):
            squares += rows.weights[at] * (rows.y[at] - scratch.eta[at]) ** 2
        return rows.n / squares
    if theta == np.inf:
        theta = _by_moments(rows, scratch)
        if theta == np.inf:
            return theta
    place = math.log(min(max(theta, MIN_THETA), rows.max_theta))
    low = -np.inf
    high = np.inf
    for _ in range(MAX_STEPS):
        slope, bend = theta_derivatives(rows, scratch, math.exp(place))
        if slope > 0:
            low = place
        else:
            high = place
        if low >= math.log(rows.max_theta):
            return np.inf
        if high <= math.log(MIN_THETA):
            return MIN_THETA
        step = -slope / bend if bend < 0 else math.copysign(MAX_LOG_STEP, slope)
        step = min(max(step, -MAX_LOG_STEP), MAX_LOG_STEP)
        if not low <= place + step <= high:
            step = (low + high) / 2 - place
        place += step
        if abs(step) < SETTLED_LOG_STEP:
            break
    return math.exp(place)
