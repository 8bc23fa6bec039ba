"""The `Sample`s of models with a random intercept. Each adds the groups to the sample of the plain model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.mixed.laplace import fit_laplace
from regsel_desktop.engine.mixed.profile import Profile
from regsel_desktop.engine.mixed.reduction import reduce_grouped_matrix
from regsel_desktop.engine.mixed_search.scorers import LaplaceScorer, LinearMixedScorer
from regsel_desktop.engine.resampling.dependence import ranks
from regsel_desktop.engine.resampling.generalized_sample import GeneralizedSample
from regsel_desktop.engine.resampling.reduced_sample import ReducedSample
from regsel_desktop.engine.resampling.row_counts import RowCounts
from regsel_desktop.engine.resampling.sample import (
    DrawnSample,
    Null,
    Predicted,
    Repeats,
    Shuffles,
    Trained,
    choose_in_each,
)
from regsel_desktop.engine.resampling.selector import Selector
from regsel_desktop.engine.resampling.tasks import batch_size
from regsel_desktop.engine.selection import Scorer
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress

Plain = TypeVar("Plain", ReducedSample, GeneralizedSample)


@dataclass(frozen=True, eq=False)
class MixedSample(ABC, Generic[Plain]):
    """Fits are by maximum likelihood, in the units of the `plain` sample.

    A held-out row gets its group's level if training has that group, and otherwise none. An apparent loss has none.
    """

    plain: Plain
    groups: Ints  # of the random intercept
    whole: Scorer

    @abstractmethod
    def _scorer(self, rows: Flags | Ints, groups: Ints) -> Scorer:
        """`groups` has one for each of the rows."""

    @abstractmethod
    def _fixed_part(self, coefficients: Floats) -> Floats:
        """Each row's linear predictor, less its offset."""

    @abstractmethod
    def _group_levels(self, fixed_part: Floats, training: Flags) -> Floats:
        """For each group of the training rows, in order."""

    @abstractmethod
    def _in_data_units(self, coefficients: Floats) -> Floats: ...

    @property
    def n(self) -> int:
        return self.plain.n

    @property
    def batch_size(self) -> int:
        return batch_size(self.n * (len(self.whole.term_of) + 1))

    @property
    def weights(self) -> Floats:
        return self.plain.weights

    @property
    def rank(self) -> int:
        return self.plain.rank

    @property
    def events(self) -> Floats | None:
        return self.plain.events

    @property
    def loss_is_squared(self) -> bool:
        return self.plain.loss_is_squared

    @property
    def null_loss(self) -> float:
        return self.plain.null_loss

    @cached_property
    def _every_row(self) -> Flags:
        return np.ones(self.n, np.bool_)

    @cached_property
    def own_scorer(self) -> Scorer:
        """Of all rows, in the sample's own units."""
        return self._scorer(self._every_row, self.groups)

    def apparent_loss(self, terms: Collection[int]) -> float:
        coefficients = self.own_scorer.fit(terms).coefficients
        return float(self.plain.predict(coefficients[None], self._every_row, self._every_row).losses.sum())

    def scorer(self, rows: Flags, progress: Progress) -> Scorer:
        return self._checked_scorer(rows, self.groups[rows])

    def _checked_scorer(self, rows: Flags | Ints, groups: Ints) -> Scorer:
        if not np.ptp(groups):
            raise Refusal("The rows to fit on are all of one group, and a random intercept needs several.")
        return self._scorer(rows, groups)

    def loses_rank(self, scorer: Scorer, rows: Flags) -> bool:
        return self.plain.loses_rank(self.plain.scorer(rows, Progress()), rows)

    def trained(self, coefficients: Floats, terms: Collection[int], training: Flags, progress: Progress) -> Trained:
        """Firth's fit has no random intercept."""
        plain = self.plain.trained(coefficients, terms, training, progress)
        return plain if plain.is_firths else Trained(coefficients)

    def predict(self, coefficients: Floats, training: Flags, rows: Flags) -> Predicted:
        known = np.unique(self.groups[training])
        if not np.isin(self.groups[rows], known).any():
            return self.plain.predict(coefficients, training, rows)
        levels = np.full((self.n, len(coefficients)), np.nan)
        for model in np.flatnonzero(~np.isnan(coefficients[:, 0])):
            fixed_part = self._fixed_part(coefficients[model])
            of_groups = np.zeros(self.groups.max() + 1)
            of_groups[known] = self._group_levels(fixed_part, training)
            levels[:, model] = fixed_part + of_groups[self.groups]
        return self.plain.judge(levels, training, rows)

    def levels_by(self, rows: Flags, codes: Ints) -> Floats:
        return self.plain.levels_by(rows, codes)

    def judge(self, levels: Floats, training: Flags, rows: Flags) -> Predicted:
        return self.plain.judge(levels, training, rows)

    def unseen(self, training: Flags) -> dict[str, Flags]:
        return self.plain.unseen(training)

    def choose(self, selector: Selector, counts: RowCounts, progress: Progress) -> Repeats:
        inside = np.zeros((len(counts), self.whole.term_count), np.bool_)
        coefficients = np.zeros((len(counts), len(self.whole.term_of) + 1))
        lost_rank = np.zeros(len(counts), np.bool_)
        is_firths = np.zeros(len(counts), np.bool_)
        for place in range(len(counts)):
            progress.check()
            times = counts.of(place).astype(np.int64)
            rows = np.repeat(np.arange(self.n), times)
            copies = np.arange(len(rows)) - np.searchsorted(rows, rows)  # a group drawn twice counts as two
            scorer = self._checked_scorer(rows, self.groups[rows] * times.max() + copies)
            choice = selector.choose(scorer, progress)
            model = self.trained(choice.coefficients, choice.terms, times > 0, progress)
            inside[place] = choice.inside
            coefficients[place] = self._in_data_units(model.coefficients)
            is_firths[place] = model.is_firths
            lost_rank[place] = self.loses_rank(scorer, times > 0)
            if lost_rank[place]:
                coefficients[place, self.plain.unknown(times > 0, choice.inside, model.coefficients[1:])] = np.nan
        return Repeats(inside, coefficients, np.zeros_like(lost_rank), lost_rank, is_firths)

    def under_null(self, null: Null) -> "MixedNull[Plain]":
        return MixedNull(self, null.terms, self.plain.under_null(null).drawn_sample)


class LinearMixedSample(MixedSample[ReducedSample]):
    def _scorer(self, rows: Flags | Ints, groups: Ints) -> Scorer:
        cells = self.plain.cells[rows]
        whole = self.whole
        return LinearMixedScorer.of_rows(
            cells[:, :-1], whole.term_of, whole.intercept, cells[:, -1], self.weights[rows], groups
        )

    def _fixed_part(self, coefficients: Floats) -> Floats:
        return np.asarray(coefficients[0] + self.plain.cells[:, :-1] @ coefficients[1:])

    def _group_levels(self, fixed_part: Floats, training: Flags) -> Floats:
        """The best variance ratio for a model's coefficients is the one that it was fitted with."""
        residuals = (self.plain.cells[:, -1] - fixed_part)[training]
        reduction = reduce_grouped_matrix(residuals[:, None], ranks(self.groups[training]), self.weights[training])
        means = reduction.group_means[:, 0] + reduction.shift[0]
        profile = Profile(reduction, intercept=False, restricted=False)
        if not profile.has_noise_within:
            return np.asarray(means)
        signal = profile.best().ratio * reduction.group_sizes
        return np.asarray(means * signal / (1 + signal))

    def _in_data_units(self, coefficients: Floats) -> Floats:
        return np.asarray(self.plain.in_data_units(coefficients[:1], coefficients[None, 1:])[0])


class GeneralizedMixedSample(MixedSample[GeneralizedSample]):
    def _scorer(self, rows: Flags | Ints, groups: Ints) -> Scorer:
        plain = self.plain
        return LaplaceScorer(plain.x[rows], self.whole.term_of, self.whole.intercept, plain.response.take(rows), groups)

    def _fixed_part(self, coefficients: Floats) -> Floats:
        return np.asarray(coefficients[0] + self.plain.x @ coefficients[1:])

    def _group_levels(self, fixed_part: Floats, training: Flags) -> Floats:
        response = self.plain.response
        given = replace(response, offset=response.offset + fixed_part).take(training)
        return fit_laplace(np.empty((given.n, 0)), given, ranks(self.groups[training]), intercept=False).modes

    def _in_data_units(self, coefficients: Floats) -> Floats:
        return coefficients


@dataclass(frozen=True, eq=False)
class MixedNull(Generic[Plain]):
    """The `NullModel`: the plain model's responses of noise, which keep to the groups, searched with the intercept."""

    sample: MixedSample[Plain]
    terms: set[int]  # of the null
    draw: Callable[[np.random.Generator], Plain | None]  # None for a response that does not vary

    def choose(self, selector: Selector, random: np.random.Generator, count: int, progress: Progress) -> Shuffles:
        def draw() -> DrawnSample | None:
            drawn = self.draw(random)
            if drawn is None:
                return None
            sample = replace(self.sample, plain=drawn)
            return DrawnSample(sample, sample.own_scorer)

        return choose_in_each(draw, selector, self.terms, count, progress)
