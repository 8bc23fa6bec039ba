"""A penalised fit on all training rows, with its λ chosen by cross-validation."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np

from regsel_desktop.analyses.shared.searches import read_candidates
from regsel_desktop.analyses.validation._folds import Split, SplitOptions, folds_of
from regsel_desktop.analyses.validation._holdout import Division, divide
from regsel_desktop.analyses.validation._repeated import frame_within_limit
from regsel_desktop.arrays import Floats
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.engine.penalized.records import EXACT
from regsel_desktop.engine.resampling.sample import Trained
from regsel_desktop.engine.resampling.tuning import Tuning, cross_validate
from regsel_desktop.engine.selection import terms_used
from regsel_desktop.messages import Refusal
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.models.samples import penalty_of, sample_of
from regsel_desktop.progress import Progress

LambdaRule = Literal["best", "simplest"]


@dataclass(frozen=True)
class PenalisedFit:
    tuning: Tuning
    lambda_: float
    coefficients: Floats
    terms: list[int]  # those that it keeps, with all that they need
    refitted: Trained  # those terms without a penalty
    converged: bool
    is_locked_separated: bool


def read_folds(data: Dataset, options: SplitOptions, progress: Progress) -> tuple[Division, Split, Candidates]:
    """The candidates on the training rows, and the folds of those rows that choose a penalty."""
    division = divide(data, options)
    split = folds_of(frame_within_limit(division.data, options, options.splitting), options)
    return division, split, read_candidates(division.data, options, progress, options.splitting)


def fit_penalised(
    candidates: Candidates, split: Split, alpha: float, choice: LambdaRule | float, progress: Progress
) -> PenalisedFit:
    """`choice` is λ, or the way to pick it."""
    scorer = candidates.scorer
    sample = sample_of(candidates.design, scorer)
    tuning = cross_validate(penalty_of(candidates, alpha), sample, split.folds, progress)
    lambda_ = _picked(tuning, choice) if isinstance(choice, str) else choice

    def refitted(terms: Collection[int]) -> Trained:
        return sample.trained(scorer.fit(terms).coefficients, terms, np.ones(sample.n, np.bool_), progress)

    converged = True
    if lambda_:
        path = tuning.solver.path(np.append(tuning.lambdas[tuning.lambdas > lambda_], lambda_), progress, EXACT)
        coefficients = path.coefficients[-1]
        converged = path.converged
    else:
        unpenalised = set(range(scorer.term_count))
        if not candidates.rules.admits(unpenalised):
            unpenalised = terms_used(scorer, tuning.coefficients[-1])
        coefficients = refitted(unpenalised).coefficients
    terms = sorted(candidates.rules.completed(terms_used(scorer, coefficients)))
    is_locked_separated = refitted(candidates.rules.forced).is_firths
    return PenalisedFit(tuning, lambda_, coefficients, terms, refitted(terms), converged, is_locked_separated)


def _picked(tuning: Tuning, rule: LambdaRule) -> float:
    scores = tuning.scores
    if not scores.rows:
        raise Refusal("No held-out row can be scored: each has a level that its training rows lack.")
    return float(tuning.lambdas[scores.best if rule == "best" else scores.simplest])
