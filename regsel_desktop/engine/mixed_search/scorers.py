"""The `Scorer`s of models with a random intercept. Each model has its own variances, and a deviance of -2 log L."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.criteria import Criterion
from regsel_desktop.engine.families import Family, Response
from regsel_desktop.engine.generalized_search.enumeration import BATCH_SECONDS, admissible_models
from regsel_desktop.engine.generalized_search.leaders import Leaders
from regsel_desktop.engine.generalized_search.refitting import RefittingScorer
from regsel_desktop.engine.generalized_search.running import complete
from regsel_desktop.engine.generalized_search.scorer import GeneralizedScorer
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.mixed.reduction import GroupedReduction, reduce_grouped_matrix
from regsel_desktop.engine.mixed_search.nested_proof import NestedProof
from regsel_desktop.engine.mixed_search.ratio_proof import RatioProof
from regsel_desktop.engine.mixed_search.sampling import MixedChains
from regsel_desktop.engine.mixed_search.spaces import (
    LaplaceFitter,
    LinearFitter,
    MixedSpace,
    laplace_space,
    linear_space,
)
from regsel_desktop.engine.penalized.records import PathSolver, Penalty
from regsel_desktop.engine.reduced_scorer import ReducedScorer
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.search import Found
from regsel_desktop.engine.search.scheduling.deadline import SearchMonitor
from regsel_desktop.engine.search.states import pack_rules
from regsel_desktop.engine.selection import Costs, Scorer
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress

USUAL_SEARCHES = 15  # of least squares, in one proof


class MixedScorer(RefittingScorer):
    """Coefficients are those of a group whose level is zero."""

    @property
    @abstractmethod
    def _resample_seconds(self) -> float: ...

    @property
    @abstractmethod
    def plain(self) -> Scorer:
        """Of the same rows without the random intercept, as penalised fits take them."""

    @cached_property
    def null_deviance(self) -> float:
        return self.fit([]).deviance

    @property
    def costs(self) -> Costs:
        one_fit = self._space.fitter.seconds(0.6 * len(self._space.rows.x))
        return replace(
            self.plain.costs,
            resample=self._resample_seconds + one_fit,
            search=self.term_count * (2e-4 + 0.5 * self.term_count * one_fit),
            exact_search=self._proof_seconds,
        )

    def _chains(self, rules: Rules, by: Criterion, best: Sequence[Found]) -> MixedChains:
        return MixedChains(self._space, rules, by, best)

    def penalised(self, penalty: Penalty) -> PathSolver:
        raise Refusal("A penalised path cannot hold a random intercept. Use Stepwise or Subsets, which can.")


@dataclass(frozen=True, eq=False)
class LinearMixedScorer(MixedScorer):
    """For a number. A model that leaves no noise within the groups has no score."""

    reduction: GroupedReduction  # of the columns, and then the response less its offsets
    term_of: Ints
    intercept: bool

    @classmethod
    def of_rows(
        cls, x: Floats, term_of: Ints, intercept: bool, y: Floats, weights: Floats | None, codes: Ints
    ) -> "LinearMixedScorer":
        """`codes` are any numbers that tell the groups apart. A group that is drawn twice needs two."""
        return cls(reduce_grouped_matrix(np.column_stack([x, y]), _from_zero(codes), weights), term_of, intercept)

    @cached_property
    def problem(self) -> Problem:
        width = len(self.term_of)
        return self.reduction.at(0.0).problem(range(width), width, self.term_of, self.intercept)

    @cached_property
    def _space(self) -> MixedSpace[LinearFitter]:
        return linear_space(self.reduction, self.problem)

    @cached_property
    def plain(self) -> ReducedScorer:
        return ReducedScorer(self.problem)

    @property
    def _resample_seconds(self) -> float:
        width = len(self.term_of) + 1
        return 1e-3 + self.n * width * (width + 150) * 1e-10

    @property
    def _proof_seconds(self) -> float:
        terms = min(self.term_count, 200)
        weighing = 2.0**terms * self._space.fitter.seconds(0.6 * len(self._space.rows.x))
        return 5e-4 + min(weighing, USUAL_SEARCHES * (1.5e-3 + 1e-4 * 1.15 ** max(terms - 12, 0)))

    def _prove(
        self, rules: Rules, lists: Sequence[Leaders], monitor: SearchMonitor, on_poll: Callable[[], None]
    ) -> bool:
        seconds = self._weighing_seconds(rules)
        if seconds is None or seconds > BATCH_SECONDS:
            return RatioProof(self._space, pack_rules(rules), lists, monitor, on_poll).complete()
        fits = self._space.fitter.fit(admissible_models(pack_rules(rules)))
        for leaders in lists:
            leaders.add(fits)
        return True


@dataclass(frozen=True, eq=False)
class LaplaceScorer(MixedScorer):
    """For a yes/no or count response. Under separation a model has its likelihood's supremum."""

    x: Floats  # a row for each of the response's, without the intercept's column
    term_of: Ints
    intercept: bool
    response: Response
    codes: Ints  # any numbers that tell the groups apart. A group that is drawn twice needs two.

    @cached_property
    def problem(self) -> Problem:
        return self.plain.problem

    @cached_property
    def _space(self) -> MixedSpace[LaplaceFitter]:
        return laplace_space(self.x, self.response, _from_zero(self.codes), self.problem)

    @cached_property
    def plain(self) -> GeneralizedScorer:
        return GeneralizedScorer(self.x, self.term_of, self.intercept, self.response)

    @property
    def _resample_seconds(self) -> float:
        width = len(self.term_of) + 1
        return 1e-3 + self.n * width * (width + 200) * 1e-10

    @property
    def _proof_seconds(self) -> float:
        terms = min(self.term_count, 200)
        fits = min(2.0**terms, 10 * 1.4**terms)
        return 0.002 + fits * (3e-5 + self._space.fitter.seconds(0.75 * len(self._space.rows.x)))

    def _prove(
        self, rules: Rules, lists: Sequence[Leaders], monitor: SearchMonitor, on_poll: Callable[[], None]
    ) -> bool:
        return complete(NestedProof(self._space.fitter, pack_rules(rules), lists).workload, monitor, on_poll)


def _from_zero(codes: Ints) -> Ints:
    return np.asarray(np.unique(codes, return_inverse=True)[1])


def _small_scorers() -> list[MixedScorer]:
    x = np.random.default_rng(0).standard_normal((20, 4))
    codes = np.arange(20) // 4
    response = Response(np.arange(20.0) % 2, np.ones(20), np.zeros(20), Family("binomial"))
    return [
        LinearMixedScorer.of_rows(x[:, :3], np.arange(3), True, x[:, 3], None, codes),
        LaplaceScorer(x[:, :3], np.arange(3), True, response, codes),
    ]


def warm_up_fits() -> None:
    """Compile the kernels that single fits and stepwise searches need."""
    for scorer in _small_scorers():
        scorer.fit([0])


def warm_up() -> None:
    """Compile every kernel, or load it from the disk."""
    rules = Rules((frozenset(),) * 3)
    for scorer in _small_scorers():
        for weigh in (True, False):
            best = scorer.rank(rules, "aic", 1, Progress(), weigh=weigh).models
        scorer.sample_models(rules, "aic", best, 1, Progress(), None)
