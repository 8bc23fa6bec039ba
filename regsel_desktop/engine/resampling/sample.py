"""What resampling asks of a kind of model. `reduced_sample`, `generalized_sample` and `mixed_sample` answer."""

from collections.abc import Callable, Collection, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE, Problem
from regsel_desktop.engine.resampling.dependence import Dependence
from regsel_desktop.engine.resampling.row_counts import RowCounts
from regsel_desktop.engine.resampling.selector import Selector
from regsel_desktop.engine.selection import Scorer
from regsel_desktop.progress import Progress


@dataclass(frozen=True)
class Repeats:
    """A selection on several resamples, with a row for each."""

    inside: Flags
    coefficients: Floats  # as `Scorer` describes, in the data's units, but NaN where the resample cannot give one
    is_perfect: Flags
    lost_rank: Flags
    is_firths: Flags


@dataclass(frozen=True)
class Trained:
    """A model that is ready to predict."""

    coefficients: Floats
    is_firths: bool = False  # its rows were separated


@dataclass(frozen=True)
class Predicted:
    """Some rows, with a column for each of some models."""

    residuals: Floats  # the response less the prediction
    losses: Floats  # weighted
    chances: Floats | None = None  # of a yes/no response


@dataclass(frozen=True)
class Shuffles:
    """A selection on several responses of noise, with a value for each."""

    sizes: Ints
    unexplained: Floats  # the selected model's loss, as a share of that of the null's terms alone

    @classmethod
    def joined(cls, parts: Sequence["Shuffles"]) -> "Shuffles":
        return cls(
            sizes=np.concatenate([part.sizes for part in parts]),
            unexplained=np.concatenate([part.unexplained for part in parts]),
        )


@dataclass(frozen=True)
class Null:
    """What responses of noise keep: the dependence of the rows, the locked terms, and the response's own past."""

    dependence: Dependence
    locked: Set[int]
    lags: Mapping[int, Ints]  # for each term that holds the response's past, the row that each row has it from, or -1

    @property
    def terms(self) -> set[int]:
        return {*self.locked, *self.lags}


class NullModel(Protocol):
    """A source of responses that have no link to any candidate but the terms of a `Null`."""

    def choose(self, selector: Selector, random: np.random.Generator, count: int, progress: Progress) -> Shuffles:
        """Draw so many responses, and run the selection on each."""


class Sample(Protocol):
    """The rows of a design in memory. It must be fit to pickle, since a cluster may get it."""

    @property
    def whole(self) -> Scorer:
        """Of all rows, or of the training rows where the others are a holdout. It has the data's units."""

    @property
    def n(self) -> int: ...

    @property
    def batch_size(self) -> int:
        """How many resamples or responses of noise are best taken at once."""

    @property
    def weights(self) -> Floats: ...

    @property
    def rank(self) -> int:
        """Of all candidates on the rows of `whole`."""

    @property
    def events(self) -> Floats | None:
        """Each row's share of events, if the response is yes/no."""

    @property
    def loss_is_squared(self) -> bool:
        """Whether the error to report is the root of the mean loss."""

    @property
    def null_loss(self) -> float:
        """Summed, of a constant alone, whether or not the candidates have an intercept."""

    def apparent_loss(self, terms: Collection[int]) -> float:
        """Summed, of a model on the rows that fit it. Like `null_loss`, it is for a sample without test rows."""

    def scorer(self, rows: Flags, progress: Progress) -> Scorer:
        """Of some rows. Its units may be the sample's own, so its coefficients serve `predict` alone."""

    def loses_rank(self, scorer: Scorer, rows: Flags) -> bool:
        """Whether these rows, whose `scorer` is given, cannot estimate some column that those of `whole` can."""

    def trained(self, coefficients: Floats, terms: Collection[int], training: Flags, progress: Progress) -> Trained:
        """A scorer's fit of some terms to these rows, or Firth's in its place if they are separated."""

    def predict(self, coefficients: Floats, training: Flags, rows: Flags) -> Predicted:
        """From a row of coefficients for each model. Anything else that a loss needs is learnt from `training`."""

    def unseen(self, training: Flags) -> dict[str, Flags]:
        """By factor, the rows whose level no training row has."""

    def choose(self, selector: Selector, counts: RowCounts, progress: Progress) -> Repeats:
        """Run the selection on each resample."""

    def under_null(self, null: Null) -> NullModel: ...

    @property
    def plain(self) -> "Sample":
        """The same rows without any random intercept, as a penalised fit takes them."""

    def levels_by(self, rows: Flags, codes: Ints) -> Floats:
        """The constant that fits those of the rows that have each code. It is finite, whatever their outcomes."""

    def judge(self, levels: Floats, training: Flags, rows: Flags) -> Predicted:
        """As `predict`, from a column for each model with every row's linear predictor, less its offset."""


def share_explained(sample: Sample, loss: Floats | float) -> Floats:
    """The R² of models of the sample, against a constant alone."""
    return 1 - ratio(loss, sample.null_loss)


@dataclass(frozen=True, eq=False)
class DrawnSample:
    """The rows with one response of noise."""

    sample: Sample
    scorer: Scorer  # of all those rows


def choose_in_each(
    draw: Callable[[], DrawnSample | None], selector: Selector, null_terms: Set[int], count: int, progress: Progress
) -> Shuffles:
    """`NullModel.choose`, one response at a time. `draw` gives None for one that does not vary."""
    sizes = np.full(count, len(selector.rules.forced))
    unexplained = np.ones(count)
    for place in range(count):
        progress.check()
        drawn = draw()
        if drawn is None:
            continue
        terms = selector.choose(drawn.scorer, progress).terms
        sizes[place] = len(terms)
        if set(terms) != null_terms:
            unexplained[place] = drawn.sample.apparent_loss(terms) / drawn.sample.apparent_loss(null_terms)
    return Shuffles(sizes, unexplained)


def unseen_levels(levels: Mapping[str, Ints], training: Flags) -> dict[str, Flags]:
    """`Sample.unseen`, from each row's level of each factor."""
    unseen = {}
    for name, codes in levels.items():
        is_seen = np.bincount(codes, training) > 0
        if not is_seen.all() and (rows := ~is_seen[codes]).any():
            unseen[name] = rows
    return unseen


def unknown_coefficients(problem: Problem, estimable: Ints, inside: Flags, slopes: Floats) -> Flags:
    """The coefficients of selected terms that a resample cannot give, though all rows have these `estimable` columns.

    A level that was not drawn costs only its own. A baseline that was not drawn changes what the others mean.
    """
    lost = np.zeros(len(slopes), np.bool_)
    lost[estimable] = True
    lost &= inside[problem.term_of] & (slopes == 0)
    varies = np.linalg.norm(problem.x, axis=0) > RANK_TOLERANCE
    shifted = np.isin(problem.term_of, problem.term_of[lost & varies])
    return np.append(problem.intercept and shifted.any(), lost | shifted)
