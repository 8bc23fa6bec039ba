"""What a stepwise search is asked, and what it gives back, for any kind of model."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.criteria import Criterion, Likelihoods
from regsel_desktop.messages import Refusal

Direction = Literal["forward", "backward", "both"]
Ending = Literal["no-gain", "no-room", "cap", "perfect", "cycle"]


@dataclass(frozen=True)
class Strategy:
    """With `whole_path`, each move is the best by deviance, to the end; `by` then picks a model on the path."""

    direction: Direction
    by: Criterion | Literal["p"]
    enter: float = 0.05
    leave: float = 0.10
    whole_path: bool = False
    shortlist: bool = False  # by p, where each move takes a refit, only the promising ones need be tried

    def __post_init__(self) -> None:
        if self.by == "p" and self.direction == "both" and self.enter > self.leave:
            raise Refusal("Alpha to enter must not exceed alpha to leave, or a term could enter and leave for ever.")
        if self.whole_path and (self.by == "p" or self.direction == "both"):
            raise Refusal("A whole path runs forward or backward, and AIC, AICc or BIC then picks a model on it.")

    @property
    def criterion(self) -> Criterion:
        """What decides, or what is shown beside the tests that do."""
        return "aic" if self.by == "p" else self.by


@dataclass(frozen=True)
class Round:
    """A model, and what each term's move from it would do. A move that is not open has NaN."""

    inside: Flags
    rank: int
    deviance: float
    df: Floats
    drop: Floats  # in the SSE, or else in -2 log-likelihood, from the smaller of the two models to the larger
    deviance_after: Floats
    log_likelihood: float | None = None  # None where the deviance gives it
    log_likelihood_after: Floats | None = None
    coefficients: Floats | None = None  # as `Scorer` describes, where the search has them at no cost

    @property
    def terms(self) -> list[int]:
        terms: list[int] = np.flatnonzero(self.inside).tolist()
        return terms

    @property
    def has_open_move(self) -> bool:
        return not np.isnan(self.df).all()


@dataclass(frozen=True)
class Walk:
    """The trace of a search."""

    rounds: list[Round]
    moved: list[int]  # the term that leads from each round to the next
    selected: int  # the round whose model is chosen
    ending: Ending

    @property
    def chosen(self) -> list[int]:
        return self.rounds[self.selected].terms


@dataclass(frozen=True)
class Moves:
    """A value for each open move of some rounds."""

    round: Ints
    term: Ints
    is_drop: Flags
    df: Ints
    drop: Floats  # as in `Round`
    deviance_after: Floats
    statistic: Floats  # of the term's test in the larger of the two models; F for least squares
    p: Floats
    before: Likelihoods
    after: Likelihoods

    def change(self, criterion: Criterion) -> Floats:
        """Below zero is a gain."""
        return self.after.criterion(criterion) - self.before.criterion(criterion)
