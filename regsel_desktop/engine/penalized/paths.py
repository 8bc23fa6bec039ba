"""What the penalised paths of all kinds of model share."""

import numpy as np
from scipy.linalg import lapack

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.linear.least_squares import echelon
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE, Problem
from regsel_desktop.engine.penalized.descent import Blocks
from regsel_desktop.engine.penalized.records import Penalty
from regsel_desktop.engine.rules import Rules
from regsel_desktop.messages import Refusal

PATH_LENGTH = 60


def term_basis(problem: Problem, penalty: Penalty, term: int) -> Floats:
    """The combinations of the problem's columns that make a term's orthonormal block. A locked term has none."""
    if term in penalty.rules.forced:
        return np.zeros((len(problem.term_of), 0))
    columns = np.arange(problem.starts[term], problem.starts[term + 1])
    if margins := penalty.margins[term]:
        columns = np.append(problem.columns_of(margins), columns)
    kept, inverse = orthonormal(problem, columns)
    own = problem.term_of[kept] == term
    basis = np.zeros((len(problem.term_of), int(own.sum())))
    basis[kept] = inverse[:, own]
    return basis


def orthonormal(problem: Problem, columns: Ints) -> tuple[Ints, Floats]:
    """The independent ones of the columns, and the triangle that makes them orthonormal in turn."""
    if len(columns) < 2:
        lengths = np.linalg.norm(problem.x[:, columns], axis=0)
        varying = lengths > RANK_TOLERANCE
        return columns[varying], np.diag(1 / lengths[varying])
    rotated, kept = echelon(problem.x[:, columns], len(columns))
    if not len(kept):
        return columns[kept], np.zeros((0, 0))
    return columns[kept], np.triu(lapack.dtrtri(rotated[: len(kept), kept])[0])


def falling_lambdas(blocks: Blocks, alpha: float, n: int, curvature: float = 1.0) -> Floats:
    """From the smallest λ that keeps every block out. `curvature` is that of the loss along a standardised column."""
    top = blocks.strengths(blocks.cross).max() * curvature
    if not top:
        raise Refusal("There is nothing to penalise: every candidate is locked in or constant.")
    if not alpha:  # ridge keeps nothing out
        return np.geomspace(1e3, 1e-4, PATH_LENGTH) * curvature
    end = 1e-3 if n > len(blocks.cross) else 1e-2
    return np.asarray(top * (1 + 1e-9) / alpha * np.geomspace(1, end, PATH_LENGTH))


def rule_breakers(rules: Rules, blocks: Blocks, before: Floats, after: Floats) -> list[int]:
    """Of the terms that have just entered, those for which the stronger ones leave no room."""
    if not rules.apart and rules.max_terms is None:
        return []
    strength = blocks.strengths(after)
    was_in = blocks.lengths(before) > 0
    inside = set(np.flatnonzero(was_in & (strength > 0)).tolist())
    entering = np.flatnonzero(~was_in & (strength > 0))
    breakers = []
    for term in entering[np.argsort(-strength[entering], kind="stable")].tolist():
        if rules.admits(rules.completed(inside | {term})):
            inside.add(term)
        else:
            breakers.append(term)
    return breakers
