"""A Markov chain that visits the admissible models in proportion to their Akaike weights.

A step tries a jump, and then draws one term afresh given the others (Gibbs). A sweep is a step for each term.
"""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.engine.compiled.kernel import entry, inlined
from regsel_desktop.engine.search.moments import WeightedMoments, add, level_and_weight
from regsel_desktop.engine.search.sampled.basis import RANK, WORK, Basis, add_term, combination, drop_term, sse_of
from regsel_desktop.engine.search.sampled.jumps import ACCEPT, KEEP, Jumps, is_admissible, propose
from regsel_desktop.engine.search.states import PackedRules

# No model outweighs the best. One that seems to, by this much in logarithms, is a perfect fit blurred by rounding.
BEYOND_BEST = 5.0


class Target(NamedTuple):
    """A model's weight relative to the best is exp(-n / 2 * (log(SSE / best_sse) + shift[rank]))."""

    n: int
    intercept: int
    shift: Floats
    best_sse: float
    perfect_sse: float
    means: Floats  # of the scaled columns
    y_mean: float
    total_weight: float


class Chain(NamedTuple):
    basis: Basis
    flips: Flags
    moments: WeightedMoments


@entry
def advance_chain(
    chain: Chain, target: Target, rules: PackedRules, jumps: Jumps, first: int, uniforms: Floats, tilts: Floats
) -> float:
    """Take a step for each row of `uniforms`, counting on from step `first`.

    A sweep's tilt multiplies a model's weight once for each term in which it differs from the best. Only sweeps with
    a tilt of 1 enter the moments. Gives the sum over the steps of the chance that the term differs, over the tilt.
    """
    basis, terms = chain.basis, len(chain.flips)
    distance = 0.0
    for index in range(len(uniforms)):
        sweep, term = divmod(first + index, terms)
        tilt = tilts[sweep]
        _jump(chain, target, rules, jumps, term, uniforms[index], tilt)
        best_holds = jumps.best_models[0, term]
        chance = _draw(chain, target, rules, term, uniforms[index, KEEP], 1 / tilt if best_holds else tilt, tilt == 1)
        distance += (1 - chance if best_holds else chance) / tilt
        if term == 0 and tilt == 1:
            _accumulate_intercept(chain, target)
        basis.counts[WORK] += 1000 + 20 * terms
    return distance


@entry
def _log_weight(basis: Basis, target: Target) -> float:
    """The logarithm of the model's weight relative to the best; minus infinity if it has no score."""
    sse = sse_of(basis)
    shift = target.shift[basis.counts[RANK] + target.intercept]
    log_weight = -target.n / 2 * (np.log(sse / target.best_sse) + shift)
    return float(log_weight) if sse > target.perfect_sse and log_weight < BEYOND_BEST else -np.inf


@inlined
def _jump(
    chain: Chain, target: Target, rules: PackedRules, jumps: Jumps, term: int, uniforms: Floats, tilt: float
) -> None:
    """Propose to flip several terms, and accept or undo that (Metropolis-Hastings)."""
    basis, flips = chain.basis, chain.flips
    odds = propose(jumps, rules, basis.inside, term, uniforms, flips)
    if odds == 0 or not is_admissible(rules, basis.inside, flips):
        return
    for other in range(len(flips)):
        if flips[other]:
            odds *= tilt if basis.inside[other] == jumps.best_models[0, other] else 1 / tilt
    before = _log_weight(basis, target)
    _flip(basis, flips)
    if not uniforms[ACCEPT] < odds * np.exp(_log_weight(basis, target) - before):
        _flip(basis, flips)


@entry
def _flip(basis: Basis, flips: Flags) -> None:
    for term in range(len(flips)):
        if flips[term] and basis.inside[term]:
            drop_term(basis, term)
        elif flips[term]:
            add_term(basis, term)


@inlined
def _draw(
    chain: Chain, target: Target, rules: PackedRules, term: int, uniform: float, odds: float, accumulates: bool
) -> float:
    """Gives the chance that the term is in, given the others.

    The moments get that chance and not the draw (Rao-Blackwell), so even a term that is never drawn has an average.
    """
    basis = chain.basis
    chain.flips[:] = False
    chain.flips[term] = True
    if not is_admissible(rules, basis.inside, chain.flips):
        if accumulates and basis.inside[term]:
            _accumulate_term(chain, target, term, 0.0)
        return 1.0 if basis.inside[term] else 0.0
    if basis.inside[term]:
        drop_term(basis, term)
    without = _log_weight(basis, target)
    add_term(basis, term)
    within = _log_weight(basis, target) + np.log(odds)
    log_chance = within - np.logaddexp(within, without) if within > -np.inf else -np.inf
    if accumulates and log_chance > -np.inf:
        _accumulate_term(chain, target, term, log_chance)
    chance = float(np.exp(log_chance))
    if uniform >= chance:
        drop_term(basis, term)
    return chance


@entry
def _accumulate_term(chain: Chain, target: Target, term: int, log_chance: float) -> None:
    """Add a term that is in, and its coefficients, to the moments with this weight."""
    basis = chain.basis
    level, weight = level_and_weight(log_chance)
    mse = _mse(basis, target)
    add(chain.moments[1 + len(basis.held) + term], level, weight, 0.0, 0.0)
    for column in range(basis.starts[term], basis.starts[term + 1]):
        place = basis.place_of[column]
        if place >= 0:
            basis.spare[place:] = 0.0
            basis.spare[place] = 1.0
            slope, variance = combination(basis, place)
            add(chain.moments[1 + column], level, weight, slope, mse * variance)


@inlined
def _accumulate_intercept(chain: Chain, target: Target) -> None:
    basis = chain.basis
    for place in range(basis.counts[RANK]):
        basis.spare[place] = target.means[basis.column_at[place]]
    at_means, variance = combination(basis, 0)
    add(
        chain.moments[0], 0.0, 1.0, target.y_mean - at_means, _mse(basis, target) * (1 / target.total_weight + variance)
    )


@inlined
def _mse(basis: Basis, target: Target) -> float:
    return float(sse_of(basis) / (target.n - target.intercept - basis.counts[RANK]))
