"""The held-out error of whole procedures, all on the same folds."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.linear.reduction import row_blocks
from regsel_desktop.engine.resampling.folds import Folds
from regsel_desktop.engine.resampling.sample import Sample, slopes_of, with_constants
from regsel_desktop.engine.resampling.scores import Scores, sums_of
from regsel_desktop.engine.resampling.selector import Selector
from regsel_desktop.engine.resampling.tasks import run_tasks
from regsel_desktop.engine.resampling.tuning import Tuned
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress


@dataclass(frozen=True, eq=False)
class Fixed:
    """One model, which may have a design of its own on the same rows."""

    sample: Sample
    columns: Ints


Procedure = Fixed | Selector | Tuned


@dataclass(frozen=True, eq=False)
class Trial:
    sample: Sample
    folds: Folds
    procedures: Mapping[str, Procedure]
    sizing: Selector | None  # whose models of each size are also scored


@dataclass(frozen=True)
class FoldOutcome:
    procedures: Floats  # the sums of `sums_of`; NaN where a procedure could not run
    sizes: Floats
    terms: Floats  # how many each procedure used
    failures: dict[str, str]
    unseen: dict[str, Ints]
    lost_rank: bool


@dataclass(frozen=True)
class Validation:
    procedures: Scores
    sizes: Scores  # from no terms to all
    terms: Floats
    failures: dict[str, str]  # for a procedure that could not run in some fold, why
    unseen: dict[str, Ints]  # the rows that could not be scored, by factor
    folds_losing_rank: int


def validate(trial: Trial, progress: Progress) -> Validation:
    outcomes = run_tasks(run_fold, trial, trial.folds.each, progress, "Validating")
    unseen = {
        name: np.unique(np.concatenate([o.unseen[name] for o in outcomes if name in o.unseen]))
        for name in {n for o in outcomes for n in o.unseen}
    }
    repeats = len(trial.folds.labels)
    return Validation(
        procedures=Scores.pool(np.array([outcome.procedures for outcome in outcomes]), repeats),
        sizes=Scores.pool(np.array([outcome.sizes for outcome in outcomes]), repeats),
        terms=np.mean([outcome.terms for outcome in outcomes], axis=0),
        failures={name: reason for outcome in outcomes for name, reason in outcome.failures.items()},
        unseen=dict(sorted(unseen.items())),
        folds_losing_rank=sum(outcome.lost_rank for outcome in outcomes),
    )


def run_fold(trial: Trial, which: tuple[int, int], progress: Progress) -> FoldOutcome:
    """A held-out row whose level training lacks is scored by no procedure, so that all are judged on the same rows."""
    sample, training = trial.sample, ~trial.folds.held_out(which)
    samples = {sample, *(each.sample for each in trial.procedures.values() if isinstance(each, Fixed))}
    unseen = {name: rows for each in samples for name, rows in each.unseen(training).items()}
    scored = ~np.logical_or.reduce([training, *unseen.values()])
    problem = sample.problem(training, progress)
    sums, terms, failures = [], [], {}
    for name, procedure in trial.procedures.items():
        try:
            errors, used = _errors(procedure, sample, problem, training, scored, progress)
        except Refusal as refusal:
            errors, used, failures[name] = np.full((int(scored.sum()), 1), np.nan), np.nan, str(refusal)
        sums.append(sums_of(errors, sample.weights[scored])[0])
        terms.append(used)

    slopes = np.full((problem.term_count + 1, len(problem.term_of)), np.nan)
    if trial.sizing and not failures.keys() & {name for name, each in trial.procedures.items() if each is trial.sizing}:
        for size, chosen in trial.sizing.by_size(problem, progress).items():
            progress.check()
            slopes[size] = slopes_of(problem, problem.columns_of(chosen))
    sizes = sums_of(sample.errors(with_constants([problem], slopes), scored), sample.weights[scored])
    rows = {name: np.flatnonzero(marked) for name, marked in unseen.items()}
    return FoldOutcome(np.array(sums), sizes, np.array(terms), failures, rows, sample.loses_rank(problem))


def _errors(
    procedure: Procedure, sample: Sample, problem: Problem, training: Flags, scored: Flags, progress: Progress
) -> tuple[Floats, float]:
    if isinstance(procedure, Fixed):
        if procedure.sample is not sample:
            sample, problem = procedure.sample, procedure.sample.problem(training, progress)
        if len(procedure.columns) + 1 >= problem.n and solve(problem, procedure.columns).df_residual < 1:
            raise Refusal(f"It has no residual degrees of freedom on {problem.n:,} training rows.")
        slopes, used = slopes_of(problem, procedure.columns), len(set(problem.term_of[procedure.columns].tolist()))
    elif isinstance(procedure, Selector):
        choices = procedure.choose([problem], progress)
        slopes, used = choices.slopes[0], int(choices.inside.sum())
    else:
        slopes = procedure.slopes(sample, problem, training, progress)
        used = len(set(problem.term_of[slopes != 0].tolist()))
    return sample.errors(with_constants([problem], slopes[None]), scored), used


def press(sample: Sample, columns: Ints) -> float:
    """The sum of squared leave-one-out errors of a fixed model, with no refitting. NaN if a row has leverage 1."""
    solution, first = solve(sample.whole, columns), int(sample.whole.intercept)
    inverse = solution.inverse_factor[first:, first:] * sample.whole.scale[solution.estimable, None]
    total = 0.0
    for rows in row_blocks(sample.n, len(columns)):
        rotated = sample.cells[rows][:, solution.estimable] @ inverse
        room = 1 - sample.weights[rows] * (np.vecdot(rotated, rotated) + first / sample.whole.total_weight)
        errors = ratio(sample.cells[rows, -1] - rotated @ solution.effects, np.where(room > 1e-10, room, 0))
        total += float(sample.weights[rows] @ errors**2)
    return total
