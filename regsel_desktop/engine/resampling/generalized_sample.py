"""The `Sample` of logistic, Poisson and negative binomial models, which searches each resample on its own."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.families import Response
from regsel_desktop.engine.generalized.finite import finite_fit
from regsel_desktop.engine.generalized.irls import fit_matrix
from regsel_desktop.engine.generalized.theta import ThetaEstimator
from regsel_desktop.engine.generalized_search.scorer import GeneralizedScorer
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.engine.resampling.row_counts import RowCounts
from regsel_desktop.engine.resampling.sample import (
    DrawnSample,
    Null,
    Predicted,
    Repeats,
    Shuffles,
    Trained,
    choose_in_each,
    unknown_coefficients,
    unseen_levels,
)
from regsel_desktop.engine.resampling.selector import Selector
from regsel_desktop.engine.resampling.simulation import Draws, draws_of
from regsel_desktop.engine.resampling.tasks import batch_size
from regsel_desktop.engine.selection import Scorer
from regsel_desktop.progress import Progress

MAX_SEPARATED_DEVIANCE = 1e-3  # of a row. A search that has reached the likelihood's supremum leaves it far less.


@dataclass(frozen=True, eq=False)
class GeneralizedSample:
    """Everything is in the data's units.

    The loss is the log loss of each trial, or Poisson's deviance. For the negative binomial it is the negative
    log-likelihood, since deviances under different values of theta do not compare.
    """

    x: Floats
    response: Response
    whole: GeneralizedScorer
    levels: dict[str, Ints]  # for each factor or combination of factors in a term, each row's level

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A cluster gets the rows once, without the copies that the scorer has made for its kernels."""
        return GeneralizedSample, (self.x, self.response, replace(self.whole), self.levels)

    @property
    def plain(self) -> "GeneralizedSample":
        return self

    @property
    def n(self) -> int:
        return len(self.x)

    @property
    def batch_size(self) -> int:
        return batch_size(self.x.size + self.n)

    @property
    def weights(self) -> Floats:
        return self.response.weights

    @cached_property
    def _estimable(self) -> Ints:
        return solve(self.whole.problem).estimable

    @property
    def rank(self) -> int:
        return len(self._estimable) + self.whole.intercept

    @property
    def events(self) -> Floats | None:
        return self.response.y if self.response.family.is_binomial else None

    @property
    def loss_is_squared(self) -> bool:
        return False

    @cached_property
    def null_loss(self) -> float:
        return _summed_loss(self.response, fit_matrix(self.x[:, :0], self.response).eta)

    def apparent_loss(self, terms: Collection[int]) -> float:
        return _apparent_loss(self.whole, terms)

    def scorer(self, rows: Flags | Ints, progress: Progress) -> GeneralizedScorer:
        return self.scorer_of(self.x[rows], self.response.take(rows))

    def scorer_of(self, x: Floats, response: Response) -> GeneralizedScorer:
        """Of the same candidates, with other values."""
        return GeneralizedScorer(x, self.whole.term_of, self.whole.intercept, response)

    def loses_rank(self, scorer: Scorer, rows: Flags) -> bool:
        assert isinstance(scorer, GeneralizedScorer)
        return solve(scorer.problem).rank < self.rank

    def trained(
        self, coefficients: Floats, terms: Collection[int], training: Flags | Ints, progress: Progress
    ) -> Trained:
        response = self.response.take(training)
        deviances = response.unit_deviances(self._etas(coefficients[None], training)[:, 0])
        if not (deviances[response.bounds != 0] < MAX_SEPARATED_DEVIANCE).any():
            return Trained(coefficients)
        columns = np.flatnonzero(np.isin(self.whole.term_of, list(terms)))
        fit = finite_fit(self.x[:, columns][training], response, self.whole.intercept, progress)
        refitted = np.zeros(len(coefficients))
        refitted[np.append(0, columns + 1)] = fit.coefficients
        return Trained(refitted, fit.is_firths)

    def _etas(self, coefficients: Floats, rows: Flags | Ints) -> Floats:
        """A column for each row of coefficients."""
        return np.asarray(self.x[rows] @ coefficients[:, 1:].T + coefficients[:, 0] + self.response.offset[rows, None])

    def predict(self, coefficients: Floats, training: Flags, rows: Flags) -> Predicted:
        return self._judged(self._etas(coefficients, rows), rows, lambda: self._etas(coefficients, training), training)

    def judge(self, levels: Floats, training: Flags, rows: Flags) -> Predicted:
        etas = levels + self.response.offset[:, None]
        return self._judged(etas[rows], rows, lambda: etas[training], training)

    def _judged(self, etas: Floats, rows: Flags, in_training: Callable[[], Floats], training: Flags) -> Predicted:
        """Only the negative binomial asks for the etas `in_training`, to find each model's best theta."""
        tested = self.response.take(rows)
        family = tested.family
        known = np.flatnonzero(~np.isnan(etas).any(axis=0))
        thetas = [np.inf] * len(known)
        if family.name == "negbin" and tested.n:
            estimator = ThetaEstimator(self.response.y[training], self.weights[training])
            thetas = [estimator.estimate(family.mean(eta)) for eta in in_training().T[known]]
        losses = np.full(etas.shape, np.nan)
        for model, theta in zip(known, thetas, strict=True):
            losses[:, model] = _losses(tested.with_theta(theta), etas[:, model])
        means = family.mean(etas)
        return Predicted(tested.y[:, None] - means, losses, means if family.is_binomial else None)

    def levels_by(self, rows: Flags, codes: Ints) -> Floats:
        """Each code gets half an event more, and for a yes/no response half of the other outcome too."""
        response = self.response.take(rows)
        events = np.bincount(codes, response.weights * response.y) + 0.5
        if not response.family.is_binomial:
            return np.asarray(np.log(events / np.bincount(codes, response.weights * np.exp(response.offset))))
        trials = np.bincount(codes, response.weights)
        offsets = np.bincount(codes, response.weights * response.offset) / trials
        return np.asarray(response.family.link(events / (trials + 1)) - offsets)

    def unseen(self, training: Flags) -> dict[str, Flags]:
        return unseen_levels(self.levels, training)

    def choose(self, selector: Selector, counts: RowCounts, progress: Progress) -> Repeats:
        inside = np.zeros((len(counts), self.whole.term_count), np.bool_)
        coefficients = np.zeros((len(counts), self.x.shape[1] + 1))
        lost_rank = np.zeros(len(counts), np.bool_)
        is_firths = np.zeros(len(counts), np.bool_)
        for place in range(len(counts)):
            progress.check()
            times = counts.of(place).astype(np.int64)
            rows = np.repeat(np.arange(self.n), times)
            scorer = self.scorer(rows, progress)
            choice = selector.choose(scorer, progress)
            model = self.trained(choice.coefficients, choice.terms, rows, progress)
            inside[place] = choice.inside
            coefficients[place] = model.coefficients
            is_firths[place] = model.is_firths
            lost_rank[place] = self.loses_rank(scorer, times > 0)
            if lost_rank[place]:
                coefficients[place, self.unknown(times > 0, choice.inside, model.coefficients[1:])] = np.nan
        return Repeats(inside, coefficients, np.zeros_like(lost_rank), lost_rank, is_firths)

    def unknown(self, rows: Flags, inside: Flags, slopes: Floats) -> Flags:
        """The `unknown_coefficients` of a model of these rows."""
        return unknown_coefficients(self.scorer(rows, Progress()).problem, self._estimable, inside, slopes)

    def under_null(self, null: Null) -> "SimulatedResponses":
        columns = self.x[:, np.isin(self.whole.term_of, list(null.terms))]
        if null.dependence.periods is not None:  # the trend is kept, as it is in `SerialNoise`
            columns = np.column_stack([columns, null.dependence.periods])
        fit = finite_fit(columns, self.response, self.whole.intercept, Progress())
        return SimulatedResponses(self, null.terms, draws_of(self.response, fit.eta, null.dependence))


@dataclass(frozen=True, eq=False)
class SimulatedResponses:
    """The `NullModel` of these kinds: draws from the fit of the null's terms, with the same exposures and trials."""

    sample: GeneralizedSample
    terms: set[int]  # of the null
    draws: Draws

    def drawn_sample(self, random: np.random.Generator) -> GeneralizedSample | None:
        """The rows with one response of noise, or None if that does not vary."""
        sample = self.sample
        response = replace(sample.response, y=self.draws.draw(random))
        if np.ptp(response.y) == 0:
            return None
        return replace(sample, response=response, whole=sample.scorer_of(sample.x, response))

    def choose(self, selector: Selector, random: np.random.Generator, count: int, progress: Progress) -> Shuffles:
        def draw() -> DrawnSample | None:
            drawn = self.drawn_sample(random)
            return DrawnSample(drawn, drawn.whole) if drawn else None

        return choose_in_each(draw, selector, self.terms, count, progress)


def _apparent_loss(scorer: GeneralizedScorer, terms: Collection[int]) -> float:
    coefficients = scorer.fit(terms).coefficients
    return _summed_loss(scorer.response, coefficients[0] + scorer.x @ coefficients[1:] + scorer.response.offset)


def _summed_loss(response: Response, eta: Floats) -> float:
    """With the theta that suits this very fit."""
    if response.family.name == "negbin":
        theta = ThetaEstimator(response.y, response.weights).estimate(response.family.mean(eta))
        response = response.with_theta(theta)
    return float(_losses(response, eta).sum())


def _losses(response: Response, eta: Floats) -> Floats:
    """Of each row, weighted."""
    family = response.family
    if family.name == "poisson":
        return response.weights * response.unit_deviances(eta)
    losses = family.loss(response.y, eta)
    if family.name == "negbin":
        losses -= family.log_constants(response.y, response.weights)
    return response.weights * losses
