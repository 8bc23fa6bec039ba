"""The `Scorer` of logistic, Poisson and negative binomial models, which refits the rows for each model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.criteria import Criterion
from regsel_desktop.engine.families import Family, Response
from regsel_desktop.engine.generalized.irls import Columns, Maximum, fit_matrix
from regsel_desktop.engine.generalized_search.fits import fit_seconds
from regsel_desktop.engine.generalized_search.leaders import Leaders
from regsel_desktop.engine.generalized_search.proof import Proof
from regsel_desktop.engine.generalized_search.refitting import MAX_WEIGHING_SECONDS, RefittingScorer
from regsel_desktop.engine.generalized_search.rows import rows_of
from regsel_desktop.engine.generalized_search.running import complete
from regsel_desktop.engine.generalized_search.sampling import GeneralizedChains
from regsel_desktop.engine.generalized_search.space import ModelSpace
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.penalized.generalized import GeneralizedPathSolver, path_seconds
from regsel_desktop.engine.penalized.records import PathSolver, Penalty
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.search import Found
from regsel_desktop.engine.search.scheduling.deadline import SearchMonitor
from regsel_desktop.engine.search.states import pack_rules
from regsel_desktop.engine.selection import Costs
from regsel_desktop.progress import Progress

SEPARATED_SLOWDOWN = 3.0  # since such a fit takes many more steps
MIN_SECONDS_CHECKED = 0.1  # for separation
MIN_DEVIANCE_LEFT = 0.01  # of the null deviance. With less, very many models may tie.
MIN_EVENTS_PER_COLUMN = 4  # with fewer, the quadratic bound rules out little


@dataclass(frozen=True, eq=False)
class GeneralizedScorer(RefittingScorer):
    """Theta is estimated anew for each model. Under separation a model has its likelihood's supremum."""

    x: Floats  # a row for each of the response's, without the intercept's column
    term_of: Ints
    intercept: bool
    response: Response

    @cached_property
    def problem(self) -> Problem:
        columns = replace(Columns.of_matrix(self.x, self.intercept), term_of=self.term_of)
        return columns.problem(self.response.y, self.response.weights, Progress())

    @cached_property
    def _space(self) -> ModelSpace:
        return ModelSpace(rows_of(self.x, self.response, self.problem), self.response, self.problem)

    @cached_property
    def null_deviance(self) -> float:
        return fit_matrix(self.x[:, :0], self.response, self.intercept).deviance

    @property
    def costs(self) -> Costs:
        width = len(self.term_of) + 1
        one_fit = fit_seconds(self._space.rows, width)
        path = path_seconds(self.n, width)
        return Costs(
            resample=5e-4 + self.n * width * (width + 100) * 1e-10 + one_fit,
            search=self.term_count * (2e-4 + 0.3 * self.term_count * one_fit),
            exact_search=self._proof_seconds,
            penalised_path=path,
            tuned_penalty=7 * path,
        )

    @cached_property
    def _largest(self) -> Maximum:
        """Fitted without the kernels, since a time estimate must not wait for them to compile."""
        return fit_matrix(self.x, self.response, self.intercept)

    def _weighing_seconds(self, rules: Rules) -> float | None:
        seconds = super()._weighing_seconds(rules)
        if seconds is None:
            return None
        if seconds > MIN_SECONDS_CHECKED and (len(self.term_of) >= self.n or not self._largest.is_finite):
            seconds *= SEPARATED_SLOWDOWN
        return seconds if seconds <= MAX_WEIGHING_SECONDS else None

    @cached_property
    def _proof_seconds(self) -> float:
        """A generous guess, for one core. Where the quadratic bound fails, most models may have to be fitted."""
        rows = self._space.rows
        width = len(rows.x)
        terms = min(self.term_count, 200)
        events = np.count_nonzero(self.response.y > 0)
        if rows.is_binomial:
            events = min(events, np.count_nonzero(self.response.y < 1))
        if events < width or 2 * width > self.n or self._largest.deviance < MIN_DEVIANCE_LEFT * self.null_deviance:
            growth = 2.0
        elif events < MIN_EVENTS_PER_COLUMN * width or not (rows.is_plain and self._largest.is_finite):
            growth = 1.4
        else:
            growth = 1.25 if rows.has_theta else 1.2
        fits = min(2.0**terms, 10 * growth**terms)
        return 0.002 + fits * fit_seconds(rows, 0.75 * width)

    def _prove(
        self, rules: Rules, lists: Sequence[Leaders], monitor: SearchMonitor, on_poll: Callable[[], None]
    ) -> bool:
        proof = Proof(self._space, pack_rules(rules), lists, is_remote=monitor.progress.scheduler is not None)
        proof.scout(monitor, on_poll)
        return complete(proof.workload, monitor, on_poll)

    def _chains(self, rules: Rules, by: Criterion, best: Sequence[Found]) -> GeneralizedChains:
        return GeneralizedChains(self._space, rules, by, best)

    def penalised(self, penalty: Penalty) -> PathSolver:
        return GeneralizedPathSolver(self.x, self.term_of, self.intercept, self.response, penalty)


def _small_scorer() -> GeneralizedScorer:
    x = np.random.default_rng(0).standard_normal((20, 2))
    response = Response(np.arange(20.0) % 2, np.ones(20), np.zeros(20), Family("binomial"))
    return GeneralizedScorer(x, np.arange(2), True, response)


def warm_up_fits() -> None:
    """Compile the kernels that single fits and stepwise searches need. One of each serves all three families."""
    _small_scorer().fit([0])


def warm_up() -> None:
    """Compile every kernel, or load it from the disk."""
    warm_up_fits()
    scorer = _small_scorer()
    rules = Rules((frozenset(),) * 2)
    for weigh in (True, False):
        best = scorer.rank(rules, "aic", 1, Progress(), weigh=weigh).models
    scorer.sample_models(rules, "aic", best, 1, Progress(), None)
