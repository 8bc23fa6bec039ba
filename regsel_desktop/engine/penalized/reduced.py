"""Penalised least squares on the reduced matrix."""

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE, Problem
from regsel_desktop.engine.penalized.descent import Blocks
from regsel_desktop.engine.penalized.paths import falling_lambdas, orthonormal, rule_breakers, term_basis
from regsel_desktop.engine.penalized.records import ROUGH, Path, Penalty, Shortfall
from regsel_desktop.progress import Progress


class ReducedPathSolver:
    """It works on a block of orthonormal columns for each term, with the locked terms taken out."""

    def __init__(self, problem: Problem, penalty: Penalty) -> None:
        self._problem = problem
        self._penalty = penalty
        bases = [term_basis(problem, penalty, term) for term in range(problem.term_count)]
        to_slopes = np.hstack(bases)
        columns = np.column_stack([problem.x @ to_slopes, problem.y])

        locked, to_locked = orthonormal(problem, problem.columns_of(penalty.rules.forced))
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

    def first_lambdas(self) -> Floats:
        return falling_lambdas(self._blocks, self._penalty.alpha, self._problem.n)

    def path(self, lambdas: Floats, progress: Progress, tolerance: float = ROUGH) -> Path:
        alpha = self._penalty.alpha
        rules = self._penalty.rules
        blocks = self._blocks
        barred = np.zeros(len(blocks.sizes), np.bool_)
        # Where no rule can keep a term out, all but the last fit are found in one go.
        is_free = not rules.apart and rules.max_terms is None
        settled = len(lambdas) - 1 if is_free else 0
        found = np.pad(blocks.follow(lambdas[:settled], alpha, ROUGH, progress), ((0, len(lambdas) - settled), (0, 0)))
        slopes = found[settled - 1].copy()
        converged = True
        for place, value in enumerate(lambdas[settled:].tolist(), settled):
            slack = tolerance if place == len(lambdas) - 1 else ROUGH
            before = slopes.copy()
            while True:
                converged = blocks.minimise(slopes, value * alpha, value * (1 - alpha), slack, progress)
                breakers = rule_breakers(rules, blocks, before, slopes)
                if not breakers:
                    break
                barred[breakers] = True
                blocks = blocks.without(barred)
                slopes[barred[blocks.block_of]] = 0
            found[place] = slopes
        found[np.abs(found) < RANK_TOLERANCE * np.abs(found).max(axis=1, keepdims=True, initial=0)] = 0  # rounding
        scaled = self._locked_slopes + found @ self._to_slopes.T
        residuals = self._problem.y - self._problem.x @ scaled[-1]
        return Path(self._problem.coefficients(scaled), float(residuals @ residuals), barred, converged)

    def shortfall(self, path: Path) -> Shortfall:
        problem = self._problem
        unpenalised = solve(problem, problem.columns_of(np.flatnonzero(~path.barred)))
        rounding = max(problem.perfect_sse, 1e-16 * float(problem.y @ problem.y))
        return Shortfall(path.last_deviance - unpenalised.sse, unpenalised.rank * unpenalised.mse, rounding)
