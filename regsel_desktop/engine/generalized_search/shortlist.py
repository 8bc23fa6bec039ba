"""The moves of a search by p-values that are worth a refit, judged from the quadratic at the present model."""

import numpy as np
from scipy import special

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.engine.generalized_search.fits import Fits
from regsel_desktop.engine.generalized_search.space import Space

MAX_SECONDS_FOR_ALL = 0.005  # reckoned from the sizes, and never by the clock
MAX_ADDITIONS = 3
DOUBT = 100  # a term is safe if Wald's p is this many times below alpha
RIDGE = 1e-9  # in the information of a standardised column, as a share of the constant's
LEAST_NEW_INFORMATION = 1e-6  # the same


def shortlisted(space: Space, here: Fits, is_open: Flags, leave: float) -> Flags:
    """Of the open moves: the additions with the best score tests, and the deletions that Wald's test leaves in doubt.

    Wald's statistic vanishes for a term that is aliased or separates the outcomes, so such a term is always refitted.
    """
    rows = space.rows
    if is_open.sum() * space.fitter.seconds(here.rank[0] + 1) <= MAX_SECONDS_FOR_ALL:
        return is_open
    inside = here.terms[0]
    used = np.append(rows.intercept, inside[rows.term_of[1:]])
    coefficients = np.where(used, here.coefficients[0], 0.0)
    quadratic = space.quadratic_at(coefficients, float(here.theta[0]))
    if quadratic is None:
        return is_open
    scores, information = quadratic
    size = max(information[0, 0], RIDGE)
    covariance = np.zeros_like(information)
    covariance[np.ix_(used, used)] = np.linalg.inv(information[np.ix_(used, used)] + RIDGE * size * np.eye(used.sum()))
    left_over = information - information[:, used] @ (covariance[used] @ information)

    kept = np.zeros_like(is_open)
    strengths = np.full(len(is_open), -np.inf)
    for term in np.flatnonzero(is_open):
        own = slice(rows.starts[term], rows.starts[term + 1])
        if inside[term]:
            wald, df = _quadratic_form(coefficients[own], covariance[own, own], 0.0)
            kept[term] = not special.chdtrc(df, wald) * DOUBT < leave
        else:
            score, df = _quadratic_form(scores[own], left_over[own, own], LEAST_NEW_INFORMATION * size)
            strengths[term] = _as_normal(score, df) if df else -np.inf
    best = np.argsort(-strengths, kind="stable")[:MAX_ADDITIONS]
    kept[best] |= np.isfinite(strengths[best])
    return kept


def _quadratic_form(values: Floats, covariance: Floats, least_variance: float) -> tuple[float, int]:
    """The χ² of some values and its degrees of freedom, in the directions that have more than the least variance."""
    variances, directions = np.linalg.eigh(covariance)
    counts = variances > least_variance
    return float(((values @ directions[:, counts]) ** 2 / variances[counts]).sum()), int(counts.sum())


def _as_normal(chi_square: float, df: int) -> float:
    """About the z with the same p-value, which may itself underflow: the signed root of χ²'s own deviance."""
    excess = chi_square - df
    return float(np.copysign(np.sqrt(max(excess - df * np.log(max(chi_square, 1e-300) / df), 0)), excess))
