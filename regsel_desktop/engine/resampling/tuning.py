"""Choose a penalty by cross-validation, on a path that is long enough to hold the best one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.penalized.records import PathSolver, Penalty
from regsel_desktop.engine.resampling.dependence import Dependence
from regsel_desktop.engine.resampling.folds import MIN_TRAINING_ROWS, Fold, Folds, folds_among
from regsel_desktop.engine.resampling.reduced_sample import ReducedSample
from regsel_desktop.engine.resampling.sample import Sample
from regsel_desktop.engine.resampling.scores import LossSums, Scores
from regsel_desktop.engine.resampling.tasks import run_tasks
from regsel_desktop.engine.selection import Scorer
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress

INNER_FOLDS = 5
EXTENSION = 30  # values of λ added to a path that ends too soon
MAX_LAMBDAS = 2400  # enough for an elastic net of the largest response, whose ridge part is slow to let go
PAST_THE_BEST = 5  # values that must follow the best, to show that it is a minimum
LIGHT_RIDGE = 1e-2  # a ridge penalty that shrinks an uncorrelated column by this share
NEGLIGIBLE = 1e-3  # of one row's loss

_PathScorer = Callable[[Floats], LossSums]  # one fold's held-out losses at each λ


@dataclass(frozen=True)
class Tuning:
    """A path fitted on all of the rows, with the held-out loss at each λ."""

    solver: PathSolver
    lambdas: Floats
    scores: Scores
    coefficients: Floats


@dataclass(frozen=True, eq=False)
class Tuned:
    """A penalised fit as a whole procedure, which chooses its λ within whatever rows it is given."""

    sample: Sample
    penalty: Penalty
    dependence: Dependence
    seed: int

    def coefficients(self, scorer: Scorer, rows: Flags, progress: Progress) -> Floats:
        """At the best λ. `scorer` is that of these rows of the sample."""
        sample = self.sample
        dependence = self.dependence.take(rows)
        events = None if sample.events is None else sample.events[rows]
        folds = folds_among(dependence, INNER_FOLDS, 1, self.seed, events)
        if folds.is_forward and (not folds.each or folds.fewest_training < MIN_TRAINING_ROWS):
            raise Refusal("The training rows cover too few periods for the penalty to be tuned on their past.")
        if not folds.is_forward and dependence.unit_count < 2:
            raise Refusal("The training rows are all of one group, so the penalty cannot be cross-validated.")

        def in_sample(among_rows: Flags) -> Flags:
            flags = np.zeros_like(rows)
            flags[rows] = among_rows
            return flags

        trial = _PathTrial(self.penalty, sample, self.dependence.units, folds)

        def prepared(fold: Fold) -> _PathScorer:
            return trial.prepare(in_sample(folds.training(fold)), in_sample(folds.held_out(fold)), progress)

        # A longer path can use them again, but only those of least squares are small enough to keep.
        scorer_of = cache(prepared) if sample.loss_is_squared else prepared

        def score(lambdas: Floats) -> Scores:
            return Scores.pool([scorer_of(fold)(lambdas) for fold in folds.each], folds, sample.loss_is_squared)

        tuning = _tune(self.penalty, scorer, score, progress)
        if not tuning.scores.rows:
            raise Refusal("Its penalty cannot be cross-validated: each training row has a level that the rest lack.")
        return np.asarray(tuning.coefficients[tuning.scores.best])


@dataclass(frozen=True, eq=False)
class _PathTrial:
    penalty: Penalty
    sample: Sample
    units: Ints
    folds: Folds

    def prepare(self, training: Flags, held_out: Flags, progress: Progress) -> _PathScorer:
        sample = self.sample
        scored = held_out & ~np.logical_or.reduce([training, *sample.unseen(training).values()])
        solver = sample.scorer(training, progress).penalised(self.penalty)
        if isinstance(sample, ReducedSample) and self.folds.have_spread:
            summed_losses = sample.summed_losses_on(scored, progress)
            weight = float(sample.weights @ scored)
            rows = int(np.count_nonzero(scored))
            return lambda lambdas: LossSums.of_totals(
                summed_losses(solver.path(lambdas, progress).coefficients), weight, rows
            )

        def score(lambdas: Floats) -> LossSums:
            predicted = sample.predict(solver.path(lambdas, progress).coefficients, training, scored)
            return LossSums.of(predicted.losses, sample, scored, self.units)

        return score


def cross_validate(penalty: Penalty, sample: Sample, folds: Folds, units: Ints, progress: Progress) -> Tuning:
    trial = _PathTrial(penalty, sample, units, folds)

    def score(lambdas: Floats) -> Scores:
        sums = run_tasks(_run_fold, (trial, lambdas), folds.each, progress, "Cross-validating the penalty")
        return Scores.pool(sums, folds, sample.loss_is_squared)

    return _tune(penalty, sample.whole, score, progress)


def _run_fold(shared: tuple[_PathTrial, Floats], fold: Fold, progress: Progress) -> LossSums:
    trial, lambdas = shared
    return trial.prepare(trial.folds.training(fold), trial.folds.held_out(fold), progress)(lambdas)


def _tune(penalty: Penalty, scorer: Scorer, score: Callable[[Floats], Scores], progress: Progress) -> Tuning:
    """Lengthen the path until the held-out loss has passed its minimum, or the fit is the unpenalised one."""
    solver = scorer.penalised(penalty)
    lambdas = solver.first_lambdas()
    while True:
        path = solver.path(lambdas, progress)
        shortfall = solver.shortfall(path)
        excess = shortfall.excess
        is_last = len(lambdas) >= MAX_LAMBDAS or excess <= shortfall.negligible
        # While no penalty fits clearly better, a dip in the loss may be a false minimum, with real terms to come.
        is_early = excess > shortfall.by_chance or lambdas[-1] * (1 - penalty.alpha) > LIGHT_RIDGE
        if is_last or not is_early:
            scores = score(lambdas)
            row_loss = scores.mean_loss[scores.best] * scorer.total_weight / scorer.n
            has_passed = scores.best < len(lambdas) - PAST_THE_BEST
            if is_last or not scores.rows or has_passed or excess <= NEGLIGIBLE * row_loss:
                return Tuning(solver, lambdas, scores, path.coefficients)
        step = lambdas[1] / lambdas[0]
        lambdas = np.append(lambdas, lambdas[-1] * step ** np.arange(1, EXTENSION + 1))
