"""How much the terms of a model overlap."""

from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.linear.collinearity import condition_indices, log_gvif
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.models.fit import Fit

MAX_LOG = 700  # beyond which the exponential overflows


@dataclass(frozen=True, eq=False)
class Inflation:
    """Generalised variance inflation factors: one for each term."""

    log_gvif: Floats
    df: Ints

    @property
    def gvif(self) -> Floats:
        return np.exp(np.where(self.log_gvif > MAX_LOG, np.inf, self.log_gvif))

    @property
    def vif(self) -> Floats:
        """On the scale of a term with one degree of freedom."""
        return np.exp(ratio(self.log_gvif, self.df))


@dataclass(frozen=True, eq=False)
class Conditioning:
    """The dimensions of the centred slopes, the weakest first."""

    indices: Floats
    variance_shares: Floats  # a row for each dimension, and a column for each slope


def inflation_of(fit: Fit) -> Inflation:
    return Inflation(*log_gvif(fit.solution))


def vif_beyond_parts(fit: Fit, parts: list[set[int]]) -> Floats:
    """Each term's VIF, over the VIF that it has beside its own parts alone. That share depends on where zero is."""
    vif = inflation_of(fit).vif
    for place, own_parts in enumerate(parts):
        if own_parts:
            fit.progress.check()
            columns = np.flatnonzero(np.isin(fit.design.term_of, [place, *own_parts]))
            beside_parts = Inflation(*log_gvif(solve(fit.solution.problem, columns)))
            vif[place] /= beside_parts.vif[place]
    return np.nan_to_num(vif, nan=np.inf)


def conditioning_of(fit: Fit) -> Conditioning:
    indices, shares = condition_indices(fit.solution)
    return Conditioning(indices[::-1], shares[::-1])
