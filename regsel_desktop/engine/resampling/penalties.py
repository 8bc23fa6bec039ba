"""Lasso, ridge and elastic net on the reduced matrix, with each term penalised as a whole."""

from collections.abc import Set
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.linear.least_squares import echelon
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE, Problem
from regsel_desktop.engine.resampling.descent import Blocks
from regsel_desktop.engine.rules import Rules
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress

PATH_LENGTH = 60
ROUGH, EXACT = 1e-3, 1e-9  # how far the optimum's conditions may be off, relative to the penalty


@dataclass(frozen=True, eq=False)
class Standardised:
    """A problem with a block of orthonormal columns for each term, and with the locked terms taken out."""

    blocks: Blocks
    to_slopes: Floats  # a row for each column of the problem, and a column for each column of the blocks
    locked_slopes: Floats  # with every other term left out


@dataclass(frozen=True)
class Path:
    slopes: Floats  # a row for each penalty, scaled as the problem's
    barred: Flags  # the terms that a rule had kept out by the end
    converged: bool


@dataclass(frozen=True, eq=False)
class Penalty:
    """Minimises SSE/(2n) + λ Σ (α √df s + (1 − α) s²/2), where s is the SD of a term's part of the fit.

    For a term of one column, s is the size of its standardised coefficient. Locked terms are not penalised.
    """

    alpha: float
    rules: Rules
    # For each term, those whose columns a change of baseline would mix into it. Its part is what it adds to them.
    margins: tuple[frozenset[int], ...]

    def model_of(self, terms: Set[int]) -> set[int]:
        """The terms, with the locked ones and all that they need."""
        return set(terms).union(self.rules.forced, *(self.rules.needs[term] for term in terms))

    def standardised(self, problem: Problem) -> Standardised:
        bases = [self._basis(problem, term) for term in range(problem.term_count)]
        root = np.sqrt(problem.total_weight)
        to_slopes = np.hstack(bases)
        columns = np.column_stack([problem.x @ to_slopes, problem.y])
        locked, to_locked = _orthonormal(problem, problem.columns_of(self.rules.forced))
        axes = problem.x[:, locked] @ to_locked
        explained = axes.T @ columns
        columns -= axes @ explained
        columns[:, :-1] *= np.linalg.norm(columns[:, :-1], axis=0) > RANK_TOLERANCE
        to_slopes[locked] -= to_locked @ explained[:, :-1]
        locked_slopes = np.zeros(len(problem.term_of))
        locked_slopes[locked] = to_locked @ explained[:, -1]
        x = columns[:, :-1]
        sizes = np.array([basis.shape[1] for basis in bases])
        return Standardised(Blocks(x.T @ x, columns[:, -1] @ x / root, sizes), to_slopes * root, locked_slopes)

    def _basis(self, problem: Problem, term: int) -> Floats:
        """The combinations of the problem's columns that make a term's block."""
        if term in self.rules.forced:
            return np.zeros((len(problem.term_of), 0))
        columns = np.arange(problem.starts[term], problem.starts[term + 1])
        if self.margins[term]:
            columns = np.append(problem.columns_of(self.margins[term]), columns)
        kept, inverse = _orthonormal(problem, columns)
        own = problem.term_of[kept] == term
        basis = np.zeros((len(problem.term_of), int(own.sum())))
        basis[kept] = inverse[:, own]
        return basis

    def first_penalties(self, standardised: Standardised, rows: int) -> Floats:
        """From the smallest penalty that keeps every term out, downward."""
        blocks = standardised.blocks
        top = (blocks.lengths(blocks.cross) / np.sqrt(np.maximum(blocks.sizes, 1))).max()
        if not top:
            raise Refusal("There is nothing to penalise: every candidate is locked in or constant.")
        if not self.alpha:  # ridge keeps nothing out, and its penalty is free of the response's units
            return np.geomspace(1e3, 1e-4, PATH_LENGTH)
        end = 1e-3 if rows > len(blocks.cross) else 1e-2
        return np.asarray(top * (1 + 1e-9) / self.alpha * np.geomspace(1, end, PATH_LENGTH))

    def path(self, standardised: Standardised, penalties: Floats, progress: Progress, tolerance: float = ROUGH) -> Path:
        """The fit at each of the falling penalties, of which the last is found to the `tolerance`.

        A term that would break a rule by entering stays out from there on.
        """
        blocks = standardised.blocks
        has_limits = bool(self.rules.apart) or self.rules.max_terms is not None
        barred = np.zeros(len(blocks.sizes), np.bool_)
        slopes = np.zeros(len(blocks.cross))
        found = np.empty((len(penalties), len(slopes)))
        converged = True
        for place, penalty in enumerate(penalties.tolist()):
            slack = tolerance if place == len(penalties) - 1 else ROUGH
            before = slopes.copy()
            while True:
                converged = blocks.minimise(slopes, penalty * self.alpha, penalty * (1 - self.alpha), slack, progress)
                breakers = self._rule_breakers(blocks, before, slopes) if has_limits else []
                if not breakers:
                    break
                barred[breakers] = True
                blocks = blocks.without(barred)
                slopes[barred[blocks.block_of]] = 0
            found[place] = slopes
        found[np.abs(found) < RANK_TOLERANCE * np.abs(found).max(axis=1, keepdims=True, initial=0)] = 0  # rounding
        return Path(standardised.locked_slopes + found @ standardised.to_slopes.T, barred, converged)

    def _rule_breakers(self, blocks: Blocks, before: Floats, after: Floats) -> list[int]:
        """Of the terms that have just entered, those for which the stronger ones leave no room."""
        strength = blocks.lengths(after) / np.sqrt(np.maximum(blocks.sizes, 1))
        was_in = blocks.lengths(before) > 0
        inside = set(np.flatnonzero(was_in & (strength > 0)).tolist())
        entering = np.flatnonzero(~was_in & (strength > 0))
        breakers = []
        for term in entering[np.argsort(-strength[entering], kind="stable")].tolist():
            if self.rules.admits(self.model_of(inside | {term})):
                inside.add(term)
            else:
                breakers.append(term)
        return breakers


def _orthonormal(problem: Problem, columns: Ints) -> tuple[Ints, Floats]:
    """The independent ones of the columns, and the triangle that makes them orthonormal in turn."""
    if len(columns) < 2:
        lengths = np.linalg.norm(problem.x[:, columns], axis=0)
        varying = lengths > RANK_TOLERANCE
        return columns[varying], np.diag(1 / lengths[varying])
    rotated, kept = echelon(problem.x[:, columns], len(columns))
    if not len(kept):
        return columns[kept], np.zeros((0, 0))
    return columns[kept], np.triu(lapack.dtrtri(rotated[: len(kept), kept])[0])
