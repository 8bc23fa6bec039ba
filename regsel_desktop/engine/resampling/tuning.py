"""Choose a penalty by cross-validation, on a path that is long enough to hold the best one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.resampling.folds import NEVER, Folds, random_folds
from regsel_desktop.engine.resampling.penalties import Path, Penalty, Standardised
from regsel_desktop.engine.resampling.sample import Sample, with_constants
from regsel_desktop.engine.resampling.scores import Scores, sums_of
from regsel_desktop.engine.resampling.tasks import run_tasks
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress

INNER_FOLDS = 5
EXTENSION = 30  # penalties added to a path that ends too soon
MOST_PENALTIES = 2400  # enough for an elastic net of the largest response, whose ridge part is slow to let go
PAST_THE_BEST = 5  # penalties that must follow the best, to show that it is a minimum
LIGHT_RIDGE = 1e-2  # a ridge penalty that shrinks an uncorrelated column by this share
NEGLIGIBLE = 1e-3  # of one row's squared error


@dataclass(frozen=True)
class Tuning:
    standardised: Standardised
    penalties: Floats
    scores: Scores
    slopes: Floats  # a row for each penalty, fitted on all of the rows


@dataclass(frozen=True, eq=False)
class Tuned:
    """A penalised fit as a whole procedure, which chooses its penalty within whatever rows it is given."""

    penalty: Penalty
    groups: Ints  # rows that stay together
    seed: int

    def slopes(self, sample: Sample, problem: Problem, rows: Flags, progress: Progress) -> Floats:
        groups = np.unique(self.groups[rows], return_inverse=True)[1]
        if groups.max() < 1:
            raise Refusal("The training rows are all of one group, so the penalty cannot be cross-validated.")
        labels = np.full(sample.n, NEVER)
        labels[rows] = random_folds(groups, INNER_FOLDS, 1, self.seed).labels[0]
        held = [labels == fold for fold in range(labels.max() + 1)]

        def score(penalties: Floats) -> Scores:
            sums = [_fold_sums(self.penalty, sample, penalties, rows & ~out, out, progress) for out in held]
            return Scores.pool(np.array(sums), 1)

        tuning = _tune(self.penalty, problem, score, progress)
        if not tuning.scores.rows:
            raise Refusal("Its penalty cannot be cross-validated: each training row has a level that the rest lack.")
        return np.asarray(tuning.slopes[tuning.scores.best])


def cross_validate(penalty: Penalty, sample: Sample, folds: Folds, progress: Progress) -> Tuning:
    def score(penalties: Floats) -> Scores:
        shared = (penalty, sample, folds, penalties)
        sums = run_tasks(run_fold, shared, folds.each, progress, "Cross-validating the penalty")
        return Scores.pool(np.array(sums), len(folds.labels))

    return _tune(penalty, sample.whole, score, progress)


def run_fold(shared: tuple[Penalty, Sample, Folds, Floats], which: tuple[int, int], progress: Progress) -> Floats:
    penalty, sample, folds, penalties = shared
    return _fold_sums(penalty, sample, penalties, ~folds.held_out(which), folds.held_out(which), progress)


def _fold_sums(
    penalty: Penalty, sample: Sample, penalties: Floats, training: Flags, held_out: Flags, progress: Progress
) -> Floats:
    problem = sample.problem(training, progress)
    scored = held_out & ~np.logical_or.reduce([training, *sample.unseen(training).values()])
    path = penalty.path(penalty.standardised(problem), penalties, progress)
    return sums_of(sample.errors(with_constants([problem], path.slopes), scored), sample.weights[scored])


def _tune(penalty: Penalty, problem: Problem, score: Callable[[Floats], Scores], progress: Progress) -> Tuning:
    """Lengthen the path until the held-out error has passed its minimum, or the fit is that of least squares."""
    standardised = penalty.standardised(problem)
    penalties = penalty.first_penalties(standardised, problem.n)
    rounding = max(problem.perfect_sse, 1e-16 * float(problem.y @ problem.y))
    while True:
        path = penalty.path(standardised, penalties, progress)
        excess, noise = _shortfall(problem, path)
        is_last = len(penalties) >= MOST_PENALTIES or excess <= rounding
        # While least squares fits clearly better, a dip in the error may be a false minimum, with real terms to come.
        is_early = excess > noise or penalties[-1] * (1 - penalty.alpha) > LIGHT_RIDGE
        if is_last or not is_early:
            scores = score(penalties)
            row_error = scores.rmse[scores.best] ** 2 * problem.total_weight / problem.n
            has_passed = scores.best < len(penalties) - PAST_THE_BEST
            if is_last or not scores.rows or has_passed or excess <= NEGLIGIBLE * row_error:
                return Tuning(standardised, penalties, scores, path.slopes)
        ratio = penalties[1] / penalties[0]
        penalties = np.append(penalties, penalties[-1] * ratio ** np.arange(1, EXTENSION + 1))


def _shortfall(problem: Problem, path: Path) -> tuple[float, float]:
    """How much more SSE the path's end has than least squares, and how much of that noise would explain.

    The second is NaN where least squares leaves nothing by which to judge the noise.
    """
    best = solve(problem, problem.columns_of(np.flatnonzero(~path.barred)))
    residuals = problem.y - problem.x @ path.slopes[-1]
    excess = float(residuals @ residuals) - best.sse
    return excess, best.rank * best.mse
