"""Proposals that change several terms at once, where no path of single changes leads through likely models.

Each is a list of terms to flip, in if out and out if in. The same list leads back, so a proposal is symmetric unless
its chance depends on the model.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.kernel import entry, inlined
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.search.records import Found
from regsel_desktop.engine.search.states import CLASHES, NEEDED_BY, NEEDS, OPEN, PackedRules

# The uniform numbers of one step of a chain.
KIND, FIRST, SECOND, RELATIVES, ACCEPT, KEEP, UNIFORMS = range(7)
# The kinds of jump, by their cumulative chances.
EXCHANGE = 0.3
PARTNER = 0.75
FAMILY = 0.98


class Jumps(NamedTuple):
    partners: Floats  # for each term, the cumulative chance of each other term; what is left of 1 is for none
    best_models: Flags  # a row for each of the best models, best first
    free: Ints  # the terms that the rules leave open


def jumps_of(problem: Problem, rules: PackedRules, best_models: Sequence[Found]) -> Jumps:
    """The tables from which jumps are proposed."""
    chances = np.where(rules.between & CLASHES, 1.0, _likeness(problem) ** 3)
    np.fill_diagonal(chances, 0)
    chances[:, rules.start != OPEN] = 0
    chances[rules.start != OPEN] = 0
    chances /= np.maximum(chances.sum(axis=1, keepdims=True), 1)
    held = np.zeros((len(best_models), problem.term_count), dtype=np.bool_)
    for row, model in zip(held, best_models, strict=True):
        row[list(model.terms)] = True
    return Jumps(np.ascontiguousarray(chances.cumsum(axis=1)), held, np.flatnonzero(rules.start == OPEN))


def _likeness(problem: Problem) -> Floats:
    """For each pair of terms, the mean of their squared canonical correlations."""
    spans = [np.linalg.qr(block)[0] for block in np.split(problem.x, problem.starts[1:-1], axis=1)]
    widths = np.array([span.shape[1] for span in spans])
    starts = widths.cumsum() - widths
    directions = np.hstack(spans)
    shared = np.add.reduceat(np.add.reduceat((directions.T @ directions) ** 2, starts), starts, axis=1)
    return np.asarray(shared / np.minimum.outer(widths, widths))


@entry
def propose(jumps: Jumps, rules: PackedRules, inside: Flags, term: int, uniforms: Floats, flips: Flags) -> float:
    """Mark the terms to flip. Gives the chance of the way back over that of the way there, or 0 for no jump."""
    flips[:] = False
    if uniforms[KIND] < EXCHANGE:
        return _exchange(jumps, rules, inside, uniforms, flips)
    if uniforms[KIND] < PARTNER:
        # Near copies, and terms kept apart, each with whatever rests on it.
        for other in range(len(flips)):
            if uniforms[FIRST] < jumps.partners[term, other]:
                _mark_with_relatives(rules, term, other, NEEDS | NEEDED_BY, uniforms[RELATIVES], flips)
                return 1.0
        return 0.0
    if uniforms[KIND] < FAMILY:
        # An interaction with margins that would not come in for their own sake.
        return 1.0 if _mark_with_relatives(rules, term, term, NEEDS, uniforms[RELATIVES], flips) else 0.0
    first = jumps.best_models[int(uniforms[FIRST] * len(jumps.best_models))]
    second = jumps.best_models[int(uniforms[SECOND] * len(jumps.best_models))]
    for other in range(len(flips)):
        flips[other] = first[other] != second[other]
    return 1.0


@inlined
def _exchange(jumps: Jumps, rules: PackedRules, inside: Flags, uniforms: Floats, flips: Flags) -> float:
    """Any term out for any term in, which is the only way on under a binding cap."""
    free, size = len(jumps.free), 0
    for term in jumps.free:
        size += inside[term]
    if size == 0 or size == free:
        return 0.0
    leaving = _pick(jumps.free, inside, True, int(uniforms[FIRST] * size))
    entering = _pick(jumps.free, inside, False, int(uniforms[SECOND] * (free - size)))
    _mark_with_relatives(rules, leaving, entering, NEEDS, uniforms[RELATIVES], flips)
    new_size = 0
    for term in jumps.free:
        new_size += inside[term] != flips[term]
    return size * (free - size) / (new_size * (free - new_size))


@inlined
def _pick(terms: Ints, inside: Flags, wanted: bool, skipped: int) -> int:
    """The term that follows `skipped` others among those that are in, or those that are out."""
    for index in range(len(terms)):
        if inside[terms[index]] == wanted:
            if skipped == 0:
                break
            skipped -= 1
    return int(terms[index])


@entry
def _mark_with_relatives(
    rules: PackedRules, first: int, second: int, relation: int, uniform: float, flips: Flags
) -> int:
    """Mark two terms and a random few of those so related to either. Gives the number of those few."""
    flips[first] = flips[second] = True
    if not (rules.linked[first] or rules.linked[second]):
        return 0
    relatives = 0
    for term in range(len(flips)):
        if (rules.between[first, term] | rules.between[second, term]) & relation and not flips[term]:
            relatives += 1
    chance, marked = 2 / max(relatives, 4), 0
    for term in range(len(flips)):
        if (rules.between[first, term] | rules.between[second, term]) & relation and not flips[term]:
            # Stretched back to the whole range, one uniform number serves every choice.
            if uniform < chance:
                flips[term] = True
                marked += 1
                uniform /= chance
            else:
                uniform = (uniform - chance) / (1 - chance)
    return marked


@entry
def is_admissible(rules: PackedRules, inside: Flags, flips: Flags) -> bool:
    """Whether an admissible model still is so with these terms flipped."""
    size = 0
    for term in range(len(flips)):
        size += inside[term] != flips[term]
    if size > rules.cap:
        return False
    for term in range(len(flips)):
        if not flips[term]:
            continue
        if rules.start[term] != OPEN:
            return False
        if rules.linked[term]:
            for other in range(len(flips)):
                link = rules.between[term, other]
                if inside[other] == flips[other]:  # the other term ends up out
                    if link & NEEDS and not inside[term]:
                        return False
                elif link & (NEEDED_BY if inside[term] else CLASHES):
                    return False
    return True
