"""A Markov chain that visits the admissible models in proportion to their Akaike weights.

A step tries a jump, and then draws one term afresh given the others (Gibbs). A sweep is a step for each term.
"""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.kernel import entry, inlined
from regsel_desktop.engine.search.moments import WeightedMoments, add, level_and_weight
from regsel_desktop.engine.search.sampled.basis import WORK
from regsel_desktop.engine.search.sampled.jumps import ACCEPT, KEEP, Jumps, is_admissible, propose
from regsel_desktop.engine.search.sampled.model import Model, combination, settle, slope_of, try_flips
from regsel_desktop.engine.search.states import PackedRules, can_flip

# No model outweighs the best. One that seems to, by this much in logarithms, is a perfect fit blurred by rounding.
BEYOND_BEST = 5.0
MIN_CHANCE = 1e-200  # a smaller one equals its odds, whose logarithm cannot underflow
LOG_WEIGHT, MSE = range(2)


class Target(NamedTuple):
    """A model's weight relative to the best is exp(-n / 2 * (log(SSE / best_sse) + shift[rank]))."""

    n: int
    intercept: int
    shift: Floats
    best_sse: float
    perfect_sse: float
    means: Floats  # of the columns, as the model scales them
    y_mean: float
    total_weight: float


class Chain(NamedTuple):
    model: Model
    here: Floats  # the model's LOG_WEIGHT and MSE
    flips: Flags
    flipped: Ints  # the same, as a list
    slopes: Floats  # by column, as last noted
    variances: Floats  # theirs; 0 for an aliased column
    moments: WeightedMoments


@entry
def advance_chain(
    chain: Chain, target: Target, rules: PackedRules, jumps: Jumps, first: int, uniforms: Floats, tilts: Floats
) -> float:
    """Take a step for each row of `uniforms`, counting on from step `first`.

    A sweep's tilt multiplies a model's weight once for each term in which it differs from the best. Only sweeps with
    a tilt of 1 enter the moments. Gives the sum over the steps of the chance that the term differs, over the tilt.
    """
    terms = len(chain.flips)
    distance = 0.0
    for index in range(len(uniforms)):
        sweep, term = divmod(first + index, terms)
        tilt = tilts[sweep]
        _jump(chain, target, rules, jumps, term, uniforms[index], tilt)
        best_holds = jumps.best_models[0, term]
        chance = _draw(chain, target, rules, term, uniforms[index, KEEP], 1 / tilt if best_holds else tilt, tilt == 1)
        distance += (1 - chance if best_holds else chance) / tilt
        if term == 0 and tilt == 1:
            at_means, variance = combination(chain.model, target.means)
            variance += 1 / target.total_weight
            add(chain.moments[0], 0.0, 1.0, target.y_mean - at_means, chain.here[MSE] * variance)
        chain.model.basis.counts[WORK] += 1000 + 20 * terms
    return distance


@inlined
def _try(chain: Chain, target: Target, terms: Ints) -> tuple[float, float]:
    """With these terms flipped, the logarithm of the weight relative to the best, and the MSE.

    The first is minus infinity for a model without a score.
    """
    sse, rank = try_flips(chain.model, terms)
    log_weight = -target.n / 2 * (np.log(sse / target.best_sse) + target.shift[rank + target.intercept])
    if not (sse > target.perfect_sse and log_weight < BEYOND_BEST):
        return -np.inf, np.nan
    return log_weight, sse / (target.n - target.intercept - rank)


@inlined
def _jump(
    chain: Chain, target: Target, rules: PackedRules, jumps: Jumps, term: int, uniforms: Floats, tilt: float
) -> None:
    """Propose to flip several terms, and accept or undo that (Metropolis-Hastings)."""
    inside, flips, count = chain.model.inside, chain.flips, 0
    odds = propose(jumps, rules, inside, term, uniforms, flips)
    if odds == 0 or not is_admissible(rules, inside, flips):
        return
    for other in range(len(flips)):
        if flips[other]:
            odds *= tilt if inside[other] == jumps.best_models[0, other] else 1 / tilt
            chain.flipped[count] = other
            count += 1
    if not count:
        return
    log_weight, mse = _try(chain, target, chain.flipped[:count])
    is_accepted = uniforms[ACCEPT] < odds * np.exp(log_weight - chain.here[LOG_WEIGHT])
    settle(chain.model, chain.flipped[:count], is_accepted)
    if is_accepted:
        chain.here[LOG_WEIGHT], chain.here[MSE] = log_weight, mse


@inlined
def _draw(
    chain: Chain, target: Target, rules: PackedRules, term: int, uniform: float, odds: float, accumulates: bool
) -> float:
    """Gives the chance that the term is in, given the others.

    The moments get that chance and not the draw (Rao-Blackwell), so even a term that is never drawn has an average.
    """
    model, size, is_in = chain.model, 0, chain.model.inside[term]
    for other in range(len(model.inside) if rules.cap < len(model.inside) else 0):
        size += model.inside[other]
    if accumulates and is_in:
        _note_slopes(chain, term, chain.here[MSE], is_in)
    log_odds = np.inf if is_in else -np.inf
    chance = 1.0 if is_in else 0.0
    if can_flip(rules, model.inside, size, term):
        chain.flipped[0] = term
        log_weight, mse = _try(chain, target, chain.flipped[:1])
        if accumulates and not is_in:
            _note_slopes(chain, term, mse, is_in)
        log_odds = chain.here[LOG_WEIGHT] - log_weight if is_in else log_weight - chain.here[LOG_WEIGHT]
        chance = 1 / (1 + np.exp(-log_odds) / odds)
        changes = (uniform < chance) != is_in
        settle(model, chain.flipped[:1], changes)
        if changes:
            chain.here[LOG_WEIGHT], chain.here[MSE] = log_weight, mse
    if accumulates and log_odds > -np.inf:
        _accumulate_term(chain, term, np.log(chance) if chance > MIN_CHANCE else log_odds)
    return float(chance)


@inlined
def _note_slopes(chain: Chain, term: int, mse: float, is_in: bool) -> None:
    """Those of a term that is in, or else is being tried in."""
    starts = chain.model.basis.starts
    for column in range(starts[term], starts[term + 1]):
        chain.slopes[column], variance = slope_of(chain.model, column, not is_in)
        chain.variances[column] = mse * variance


@inlined
def _accumulate_term(chain: Chain, term: int, log_chance: float) -> None:
    """Add a term, and the slopes noted for it, to the moments with this weight."""
    starts = chain.model.basis.starts
    level, weight = level_and_weight(log_chance)
    add(chain.moments[1 + starts[-1] + term], level, weight, 0.0, 0.0)
    for column in range(starts[term], starts[term + 1]):
        if chain.variances[column]:
            add(chain.moments[1 + column], level, weight, chain.slopes[column], chain.variances[column])
