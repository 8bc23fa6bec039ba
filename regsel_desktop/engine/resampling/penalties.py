"""Lasso, ridge and elastic net, by scikit-learn's solvers on the reduced matrix."""

import warnings
from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.least_squares import echelon
from regsel_desktop.engine.problem import RANK_TOLERANCE, Problem
from regsel_desktop.engine.resampling.folds import Folds, random_folds
from regsel_desktop.engine.resampling.sample import Sample, with_constants
from regsel_desktop.engine.resampling.scores import Scores, sums_of
from regsel_desktop.engine.resampling.tasks import run_tasks
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress

PATH_LENGTH, PENALTIES_AT_ONCE = 60, 10
INNER_FOLDS = 5
MOST_SWEEPS = 20_000

# Whether the solver converged is read from its count of sweeps instead.
warnings.filterwarnings("ignore", "Objective did not converge")


@dataclass(frozen=True, eq=False)
class Penalty:
    """Minimises SSE/(2n) + λ(α‖b‖₁ + (1 − α)‖b‖²/2) on standardised columns. The `free` ones are not penalised."""

    alpha: float
    free: Ints
    groups: Ints  # rows that stay together when the penalty is tuned
    seed: int

    def _standardised(self, problem: Problem) -> tuple[Floats, Ints, Ints, Floats]:
        """The columns in echelon form with the free ones on top, which is which, and what each was divided by."""
        lengths = np.linalg.norm(problem.x, axis=0)
        varying = lengths > RANK_TOLERANCE
        free = self.free[varying[self.free]]
        rest = np.setdiff1d(np.flatnonzero(varying), free)
        order = np.append(free, rest)
        rotated, kept = echelon(np.column_stack([problem.x[:, order] / lengths[order], problem.y]), len(free))
        rotated[:, -1] /= np.sqrt(problem.total_weight)
        columns = [*kept, *range(len(free), len(order) + 1)]
        return rotated[:, columns], free[kept], rest, lengths / np.sqrt(problem.total_weight)

    def grid(self, problem: Problem) -> Floats:
        """From the smallest penalty that keeps every column out, downward."""
        rotated, free, rest, _ = self._standardised(problem)
        below = rotated[len(free) :, len(free) :]
        if not len(rest) or not (top := np.abs(below[:, -1] @ below[:, :-1]).max()):
            raise Refusal("There is nothing to penalise: every candidate is locked in or constant.")
        if not self.alpha:  # ridge keeps nothing out, and its penalty is free of the response's units
            return np.geomspace(1e3, 1e-4, PATH_LENGTH)
        return np.asarray(
            top * (1 + 1e-9) / self.alpha * np.geomspace(1, 1e-3 if problem.n > len(rest) else 1e-2, PATH_LENGTH)
        )

    def path(
        self, problem: Problem, penalties: Floats, progress: Progress, tolerance: float = 1e-6
    ) -> tuple[Floats, bool]:
        """A row of slopes, scaled as the problem's, for each of the falling penalties; and whether all converged."""
        from sklearn.linear_model import enet_path, ridge_regression  # slow to load

        rotated, free, rest, divisors = self._standardised(problem)
        top, below = rotated[: len(free)], rotated[len(free) :, len(free) :]
        x, y, converged = below[:, :-1], below[:, -1], True
        found = np.zeros((len(penalties), len(rest)))
        if len(rest) and len(y) and not self.alpha:
            found = ridge_regression(x, np.repeat(y[:, None], len(penalties), axis=1), penalties, solver="svd").reshape(
                found.shape
            )
        elif len(rest) and len(y):
            x, y = np.asfortranarray(x * np.sqrt(len(y))), y * np.sqrt(len(y))  # the solver divides by its own rows
            settings = {
                "l1_ratio": self.alpha,
                "precompute": x.T @ x,
                "Xy": y @ x,
                "tol": tolerance,
                "max_iter": MOST_SWEEPS,
            }
            for start in range(0, len(penalties), PENALTIES_AT_ONCE):
                progress.check()
                some = slice(start, start + PENALTIES_AT_ONCE)
                _, slopes, _, sweeps = enet_path(
                    x,
                    y,
                    alphas=penalties[some],
                    coef_init=found[start - 1].copy(),
                    return_n_iter=True,
                    check_input=False,
                    **settings,
                )
                found[some], converged = slopes.T, converged and max(sweeps) < MOST_SWEEPS
        found[np.abs(found) < RANK_TOLERANCE * np.abs(found).max(axis=1, keepdims=True, initial=0)] = 0  # rounding
        slopes = np.zeros((len(penalties), len(divisors)))
        slopes[:, rest] = found / divisors[rest]
        slopes[:, free] = (
            np.linalg.solve(top[:, : len(free)], top[:, -1:] - top[:, len(free) : -1] @ found.T).T / divisors[free]
        )
        return slopes, converged

    def fold_sums(
        self, sample: Sample, penalties: Floats, training: Flags, held_out: Flags, progress: Progress
    ) -> Floats:
        problem = sample.problem(training, progress)
        scored = held_out & ~np.logical_or.reduce([training, *sample.unseen(training).values()])
        coefficients = with_constants([problem], self.path(problem, penalties, progress)[0])
        return sums_of(sample.errors(coefficients, scored), sample.weights[scored])

    def tuned(self, sample: Sample, problem: Problem, rows: Flags, progress: Progress) -> Floats:
        """The slopes at the penalty that cross-validates best within these rows."""
        groups = np.unique(self.groups[rows], return_inverse=True)[1]
        if groups.max() < 1:
            raise Refusal("The training rows are all of one group, so the penalty cannot be cross-validated.")
        labels = np.full(sample.n, -1)
        labels[rows] = random_folds(groups, INNER_FOLDS, 1, self.seed).labels[0]
        penalties = self.grid(problem)
        inner = (labels == fold for fold in range(labels.max() + 1))
        best = Scores.pool(
            np.array([self.fold_sums(sample, penalties, rows & ~held, held, progress) for held in inner]), 1
        ).best
        return np.asarray(self.path(problem, penalties[: best + 1], progress)[0][-1])


def cross_validate(penalty: Penalty, sample: Sample, folds: Folds, penalties: Floats, progress: Progress) -> Scores:
    sums = run_tasks(
        run_fold, (penalty, sample, folds, penalties), folds.each, progress, "Cross-validating the penalty"
    )
    return Scores.pool(np.array(sums), len(folds.labels))


def run_fold(shared: tuple[Penalty, Sample, Folds, Floats], which: tuple[int, int], progress: Progress) -> Floats:
    penalty, sample, folds, penalties = shared
    return penalty.fold_sums(sample, penalties, ~folds.held_out(which), folds.held_out(which), progress)
