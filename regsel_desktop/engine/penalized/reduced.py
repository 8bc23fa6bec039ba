"""Penalised least squares on the reduced matrix."""

import numpy as np
from scipy.linalg import lapack

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.linear.least_squares import echelon
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE, Problem
from regsel_desktop.engine.penalized.descent import Blocks
from regsel_desktop.engine.penalized.records import ROUGH, Path, Penalty
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress

PATH_LENGTH = 60


class ReducedPathSolver:
    """It works on a block of orthonormal columns for each term, with the locked terms taken out."""

    def __init__(self, problem: Problem, penalty: Penalty) -> None:
        self._problem = problem
        self._penalty = penalty
        bases = [self._basis(term) for term in range(problem.term_count)]
        to_slopes = np.hstack(bases)
        columns = np.column_stack([problem.x @ to_slopes, problem.y])

        locked, to_locked = _orthonormal(problem, problem.columns_of(penalty.rules.forced))
        axes = problem.x[:, locked] @ to_locked
        explained = axes.T @ columns
        columns -= axes @ explained
        to_slopes[locked] -= to_locked @ explained[:, :-1]
        self._locked_slopes = np.zeros(len(problem.term_of))  # with every other term left out
        self._locked_slopes[locked] = to_locked @ explained[:, -1]

        x = columns[:, :-1]
        x[:, np.linalg.norm(x, axis=0) <= RANK_TOLERANCE] = 0
        root_weight = np.sqrt(problem.total_weight)
        sizes = np.array([basis.shape[1] for basis in bases])
        self._blocks = Blocks(x.T @ x, columns[:, -1] @ x / root_weight, sizes)
        self._to_slopes = to_slopes * root_weight  # from the columns of the blocks to those of the problem

    def _basis(self, term: int) -> Floats:
        """The combinations of the problem's columns that make a term's block."""
        problem = self._problem
        if term in self._penalty.rules.forced:
            return np.zeros((len(problem.term_of), 0))
        columns = np.arange(problem.starts[term], problem.starts[term + 1])
        if margins := self._penalty.margins[term]:
            columns = np.append(problem.columns_of(margins), columns)
        kept, inverse = _orthonormal(problem, columns)
        own = problem.term_of[kept] == term
        basis = np.zeros((len(problem.term_of), int(own.sum())))
        basis[kept] = inverse[:, own]
        return basis

    def first_lambdas(self) -> Floats:
        alpha = self._penalty.alpha
        top = self._blocks.strengths(self._blocks.cross).max()
        if not top:
            raise Refusal("There is nothing to penalise: every candidate is locked in or constant.")
        if not alpha:  # ridge keeps nothing out, and its penalty is free of the response's units
            return np.geomspace(1e3, 1e-4, PATH_LENGTH)
        end = 1e-3 if self._problem.n > len(self._blocks.cross) else 1e-2
        return np.asarray(top * (1 + 1e-9) / alpha * np.geomspace(1, end, PATH_LENGTH))

    def path(self, lambdas: Floats, progress: Progress, tolerance: float = ROUGH) -> Path:
        blocks = self._blocks
        alpha = self._penalty.alpha
        barred = np.zeros(len(blocks.sizes), np.bool_)
        slopes = np.zeros(len(blocks.cross))
        found = np.empty((len(lambdas), len(slopes)))
        converged = True
        for place, value in enumerate(lambdas.tolist()):
            slack = tolerance if place == len(lambdas) - 1 else ROUGH
            before = slopes.copy()
            while True:
                converged = blocks.minimise(slopes, value * alpha, value * (1 - alpha), slack, progress)
                breakers = self._rule_breakers(blocks, before, slopes)
                if not breakers:
                    break
                barred[breakers] = True
                blocks = blocks.without(barred)
                slopes[barred[blocks.block_of]] = 0
            found[place] = slopes
        found[np.abs(found) < RANK_TOLERANCE * np.abs(found).max(axis=1, keepdims=True, initial=0)] = 0  # rounding
        scaled = self._locked_slopes + found @ self._to_slopes.T
        residuals = self._problem.y - self._problem.x @ scaled[-1]
        return Path(coefficients_of(self._problem, scaled), float(residuals @ residuals), barred, converged)

    def _rule_breakers(self, blocks: Blocks, before: Floats, after: Floats) -> list[int]:
        """Of the terms that have just entered, those for which the stronger ones leave no room."""
        rules = self._penalty.rules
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


def coefficients_of(problem: Problem, scaled_slopes: Floats) -> Floats:
    """For each row of slopes of the problem's scaled columns, the constant and the slopes in its data's units."""
    slopes = scaled_slopes / problem.scale
    return np.column_stack([problem.y_mean - slopes @ problem.means, slopes])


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
