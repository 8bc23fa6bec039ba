"""The held-out loss of whole procedures, all on the same folds."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.chances import auc, brier
from regsel_desktop.engine.resampling.folds import Fold, Folds
from regsel_desktop.engine.resampling.misses import Actuals, Misses, MissSums
from regsel_desktop.engine.resampling.sample import Predicted, Sample, Trained
from regsel_desktop.engine.resampling.scores import LossSums, Scores
from regsel_desktop.engine.resampling.selector import Selector
from regsel_desktop.engine.resampling.simple_forecasts import SimpleForecast
from regsel_desktop.engine.resampling.tasks import run_tasks
from regsel_desktop.engine.resampling.tuning import Tuned
from regsel_desktop.engine.selection import Scorer, terms_used
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress


@dataclass(frozen=True, eq=False)
class Fixed:
    """One model, which may have a design of its own on the same rows."""

    sample: Sample
    terms: Sequence[int]

    @classmethod
    def of_all_terms(cls, sample: Sample) -> "Fixed":
        return cls(sample, range(sample.whole.term_count))


Procedure = Fixed | Selector | Tuned | SimpleForecast


@dataclass(frozen=True, eq=False)
class Trial:
    sample: Sample
    folds: Folds
    units: Ints  # of the sample's rows, between which the losses are independent
    procedures: Mapping[str, Procedure]
    sizing: Selector | None  # whose models of each size are also scored
    actuals: Actuals | None = None  # if the misses are wanted too


@dataclass(frozen=True)
class ChanceScores:
    """Of all held-out chances together, with a value for each procedure."""

    brier: Floats
    auc: Floats


@dataclass(frozen=True)
class Validation:
    procedures: Scores
    sizes: Scores  # from no terms to all
    terms: Floats  # how many each procedure used, on average
    failures: dict[str, str]  # for a procedure that could not run in some fold, why
    unseen: dict[str, Ints]  # the rows that could not be scored, by factor
    folds_losing_rank: int
    misses: Misses | None
    chances: ChanceScores | None
    folds_separated: dict[str, int]  # for a procedure that needed Firth's fit, in how many
    are_sizes_separated: bool  # the model of some size needed it in some fold


@dataclass(frozen=True)
class _FoldOutcome:
    """One fold's part of a `Validation`."""

    procedures: LossSums  # NaN where a procedure could not run
    sizes: LossSums
    terms: Floats
    failures: dict[str, str]
    unseen: dict[str, Ints]
    lost_rank: bool
    misses: MissSums | None
    scored: Ints
    chances: Floats | None  # of those rows, with a column for each procedure
    separated: list[str]
    are_sizes_separated: bool


def validate(trial: Trial, progress: Progress) -> Validation:
    outcomes = run_tasks(_run_fold, trial, trial.folds.each, progress, "Validating")
    unseen: dict[str, list[Ints]] = {}
    for outcome in outcomes:
        for factor, rows in outcome.unseen.items():
            unseen.setdefault(factor, []).append(rows)
    misses = [outcome.misses for outcome in outcomes if outcome.misses]
    is_squared = trial.sample.loss_is_squared
    return Validation(
        procedures=Scores.pool([outcome.procedures for outcome in outcomes], trial.folds, is_squared),
        sizes=Scores.pool([outcome.sizes for outcome in outcomes], trial.folds, is_squared),
        terms=np.mean([outcome.terms for outcome in outcomes], axis=0),
        failures={name: reason for outcome in outcomes for name, reason in outcome.failures.items()},
        unseen={factor: np.unique(np.concatenate(unseen[factor])) for factor in sorted(unseen)},
        folds_losing_rank=sum(outcome.lost_rank for outcome in outcomes),
        misses=Misses.pool(misses) if misses else None,
        chances=_chance_scores(trial.sample, outcomes),
        folds_separated=dict(Counter(name for outcome in outcomes for name in outcome.separated)),
        are_sizes_separated=any(outcome.are_sizes_separated for outcome in outcomes),
    )


def _chance_scores(sample: Sample, outcomes: Sequence[_FoldOutcome]) -> ChanceScores | None:
    rows = np.concatenate([outcome.scored for outcome in outcomes])
    if sample.events is None or not len(rows):
        return None
    events = sample.events[rows]
    weights = sample.weights[rows]
    procedures = np.concatenate([outcome.chances for outcome in outcomes if outcome.chances is not None]).T
    return ChanceScores(
        brier=np.array([brier(events, chances, weights) for chances in procedures]),
        auc=np.array([auc(events, chances, weights) for chances in procedures]),
    )


def _run_fold(trial: Trial, fold: Fold, progress: Progress) -> _FoldOutcome:
    """A held-out row whose level training lacks is scored by no procedure, so that all are judged on the same rows."""
    sample = trial.sample
    training = trial.folds.training(fold)
    held_out = trial.folds.held_out(fold)
    samples = {sample, *(each.sample for each in trial.procedures.values() if isinstance(each, Fixed))}
    lacking = {factor: rows & held_out for each in samples for factor, rows in each.unseen(training).items()}
    unseen = {factor: rows for factor, rows in lacking.items() if rows.any()}
    scored = held_out & ~np.logical_or.reduce([training, *unseen.values()])
    scorer = sample.scorer(training, progress)

    residuals = np.full((int(scored.sum()), len(trial.procedures)), np.nan, order="F")
    losses = residuals.copy(order="F")
    chances = None if sample.events is None else residuals.copy()
    terms = np.full(len(trial.procedures), np.nan)
    failures = {}
    separated = []
    sizing = trial.sizing
    for place, (name, procedure) in enumerate(trial.procedures.items()):
        try:
            tested = _test(procedure, sample, scorer, training, scored, progress)
        except Refusal as refusal:
            failures[name] = str(refusal)
            if procedure is sizing:
                sizing = None
            continue
        predicted = tested.predicted
        terms[place] = tested.term_count
        residuals[:, [place]] = predicted.residuals
        losses[:, [place]] = predicted.losses
        if chances is not None:
            chances[:, [place]] = predicted.chances
        if tested.is_firths:
            separated.append(name)

    by_size = _models_by_size(sizing, sample, scorer, training, progress)
    weights = sample.weights[scored]
    return _FoldOutcome(
        procedures=LossSums.of(losses, sample, scored, trial.units),
        sizes=_size_losses(by_size, trial, training, scored),
        terms=terms,
        failures=failures,
        unseen={factor: np.flatnonzero(rows) for factor, rows in unseen.items()},
        lost_rank=sample.loses_rank(scorer, training),
        misses=trial.actuals.sums(residuals, scored, weights) if trial.actuals else None,
        scored=np.flatnonzero(scored),
        chances=chances,
        separated=separated,
        are_sizes_separated=any(model.is_firths for model in by_size),
    )


def _size_losses(models: list[Trained], trial: Trial, training: Flags, scored: Flags) -> LossSums:
    sample = trial.sample
    if trial.sizing is None:
        return LossSums.of_totals(np.full(len(models), np.nan), float(sample.weights @ scored), int(scored.sum()))
    losses = sample.predict(np.array([model.coefficients for model in models]), training, scored).losses
    return LossSums.of(losses, sample, scored, trial.units)


@dataclass(frozen=True)
class _Tested:
    """One procedure in one fold."""

    predicted: Predicted
    term_count: int
    is_firths: bool = False


def _test(
    procedure: Procedure, sample: Sample, scorer: Scorer, training: Flags, rows: Flags, progress: Progress
) -> _Tested:
    """`scorer` is that of the sample's training rows."""
    if isinstance(procedure, SimpleForecast):
        levels = procedure.levels(sample.levels_by, training)
        return _Tested(sample.judge(levels[:, None], training, rows), 0)
    if not isinstance(procedure, Selector) and procedure.sample is not sample:
        sample = procedure.sample
        scorer = sample.scorer(training, progress)
    terms: Collection[int]
    if isinstance(procedure, Selector):
        choice = procedure.choose(scorer, progress)
        terms = choice.terms
        model = sample.trained(choice.coefficients, terms, training, progress)
    elif isinstance(procedure, Tuned):
        model = Trained(procedure.coefficients(scorer, training, progress))
        terms = terms_used(scorer, model.coefficients)
    else:
        terms = procedure.terms
        fit = scorer.fit(terms)
        if fit.rank >= scorer.n:
            raise Refusal(f"It has no residual degrees of freedom on {scorer.n:,} training rows.")
        model = sample.trained(fit.coefficients, terms, training, progress)
    return _Tested(sample.predict(model.coefficients[None], training, rows), len(terms), model.is_firths)


def _models_by_size(
    selector: Selector | None, sample: Sample, scorer: Scorer, training: Flags, progress: Progress
) -> list[Trained]:
    """One for each number of terms, with coefficients of NaN unless the selector finds a model of that size."""
    models = [Trained(np.full(len(scorer.term_of) + 1, np.nan))] * (scorer.term_count + 1)
    if selector is not None:
        for size, model in selector.by_size(scorer, progress).items():
            progress.check()
            with suppress(Refusal):  # a size whose fit does not converge has no error
                coefficients = (
                    scorer.fit(model.terms).coefficients if model.coefficients is None else model.coefficients
                )
                models[size] = sample.trained(coefficients, model.terms, training, progress)
    return models
