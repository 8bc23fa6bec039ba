"""The `Scorer` of logistic, Poisson and negative binomial models, which refits the rows for each model."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import special

from regsel_desktop.actions import ChangeOptions
from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine import threads
from regsel_desktop.engine.criteria import Criterion, Likelihoods
from regsel_desktop.engine.families import Family, Response
from regsel_desktop.engine.generalized.irls import Columns, Maximum, fit_matrix
from regsel_desktop.engine.generalized_search import stepwise, subsets
from regsel_desktop.engine.generalized_search.enumeration import enumeration_seconds
from regsel_desktop.engine.generalized_search.fits import fit_seconds, own_coefficients
from regsel_desktop.engine.generalized_search.rows import rows_of
from regsel_desktop.engine.generalized_search.sampling import GeneralizedChains
from regsel_desktop.engine.generalized_search.space import ModelSpace
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.penalized.generalized import GeneralizedPathSolver, path_seconds
from regsel_desktop.engine.penalized.records import PathSolver, Penalty
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.search import Found, Outcome, Plan, Ranking, Weighing
from regsel_desktop.engine.search.counting import count_admissible
from regsel_desktop.engine.search.sampled.paths import sample
from regsel_desktop.engine.search.scheduling.deadline import SearchMonitor
from regsel_desktop.engine.selection import Choice, Costs, Scored, ShowLeaders
from regsel_desktop.engine.stepwise.records import Moves, Round, Strategy, Walk
from regsel_desktop.messages import Refusal, Remedy
from regsel_desktop.progress import Progress

MAX_WEIGHING_SECONDS = 8.0  # of one core
SEPARATED_SLOWDOWN = 3.0  # since such a fit takes many more steps
MIN_SECONDS_CHECKED = 0.1  # for separation
MIN_DEVIANCE_LEFT = 0.01  # of the null deviance. With less, very many models may tie.
MAX_SECONDS_UNASKED = 0.5  # of one core, for one exact search
MIN_EVENTS_PER_COLUMN = 4  # with fewer, the quadratic bound rules out little


@dataclass(frozen=True, eq=False)
class GeneralizedScorer:
    """Theta is estimated anew for each model. Under separation a model has its likelihood's supremum."""

    x: Floats  # a row for each of the response's, without the intercept's column
    term_of: Ints
    intercept: bool
    response: Response

    @cached_property
    def _problem(self) -> Problem:
        columns = replace(Columns.of_matrix(self.x, self.intercept), term_of=self.term_of)
        return columns.problem(self.response.y, self.response.weights, Progress())

    @cached_property
    def _space(self) -> ModelSpace:
        return ModelSpace(rows_of(self.x, self.response, self._problem), self.response, self._problem)

    @property
    def n(self) -> int:
        return self.response.n

    @property
    def term_count(self) -> int:
        return self._problem.term_count

    @property
    def total_weight(self) -> float:
        return self._problem.total_weight

    @property
    def column_sds(self) -> Floats:
        return np.asarray(self._problem.scale * np.linalg.norm(self._problem.x, axis=0) / np.sqrt(self.total_weight))

    @cached_property
    def null_deviance(self) -> float:
        return fit_matrix(self.x[:, :0], self.response, self.intercept).deviance

    @property
    def perfect_deviance(self) -> float:
        """These likelihoods are bounded, so even a model with no deviance has its criteria and tests."""
        return -np.inf

    @property
    def step_aic_offset(self) -> float:
        return 0.0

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
        """The time on one core, or None if weighing every model is out of reach."""
        seconds = enumeration_seconds(self._space.rows, rules)
        if seconds is None or seconds > MAX_WEIGHING_SECONDS:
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
        elif (
            events < MIN_EVENTS_PER_COLUMN * width or rows.has_theta or not (rows.is_plain and self._largest.is_finite)
        ):
            growth = 1.4
        else:
            growth = 1.2
        fits = min(2.0**terms, 10 * growth**terms)
        return 0.002 + fits * fit_seconds(rows, 0.75 * width)

    def fit(self, terms: Iterable[int]) -> Scored:
        fits = self._space.fit(terms, with_variances=True)
        variances = fits.variances[0]
        return Scored(
            rank=int(fits.rank[0]),
            deviance=float(self._space.deviances(fits)[0]),
            dispersion=1.0,
            estimable=np.flatnonzero(~np.isnan(variances[1:])),
            coefficients=own_coefficients(self._space.rows, fits)[0],
            unbounded=tuple(np.flatnonzero(np.isinf(variances)).tolist()),
        )

    def likelihoods(self, models: Sequence[Found] | Sequence[Round]) -> Likelihoods:
        log_likelihood = np.array([model.log_likelihood for model in models], dtype=np.float64)
        return self._likelihoods(log_likelihood, np.array([model.rank for model in models], dtype=np.int64))

    def _likelihoods(self, log_likelihood: Floats, rank: Ints) -> Likelihoods:
        return Likelihoods(log_likelihood, rank + self.response.family.extra_parameters, self.n)

    def chance_gain(self, rank: int, level: float) -> float:
        return float(special.chdtri(1, 1 - level))

    def moves(self, rules: Rules, terms: Set[int]) -> Round:
        return stepwise.moves_from(self._space, rules, terms)

    def judge(self, rounds: Sequence[Round]) -> Moves:
        every_df = np.array([each.df for each in rounds])
        place, term = np.nonzero(~np.isnan(every_df))
        df = every_df[place, term].astype(np.int64)
        is_drop = np.array([each.inside for each in rounds])[place, term]
        drop = np.array([each.drop for each in rounds])[place, term]
        chi2 = np.where(df > 0, drop, np.nan)
        before = self.likelihoods(rounds)
        rank = np.array([each.rank for each in rounds])[place]
        log_likelihood_after = np.array([each.log_likelihood_after for each in rounds])[place, term]
        return Moves(
            round=place,
            term=term,
            is_drop=is_drop,
            df=df,
            drop=drop,
            deviance_after=np.array([each.deviance_after for each in rounds])[place, term],
            statistic=chi2,
            p=special.chdtrc(df, chi2),
            before=self._likelihoods(before.log_likelihood[place], rank),
            after=self._likelihoods(log_likelihood_after, rank + np.where(is_drop, -df, df)),
        )

    def walk(self, rules: Rules, strategy: Strategy, start: Set[int] | None, progress: Progress) -> Walk:
        return stepwise.walk(self._space, rules, strategy, start, progress)[0]

    def walk_to_end(self, rules: Rules, strategy: Strategy, progress: Progress) -> Choice:
        _, chosen = stepwise.walk(self._space, rules, strategy, None, progress)
        return Choice(chosen.terms[0], own_coefficients(self._space.rows, chosen)[0])

    def plan(self, rules: Rules, by: Ranking | None) -> Plan:
        if by is not None:
            _criterion(by)
        core_seconds = self._weighing_seconds(rules)
        seconds = None if core_seconds is None else core_seconds / threads.CORES
        return Plan(count_admissible(rules), core_seconds is not None and by is not None, seconds)

    def can_search_all(self, rules: Rules) -> bool:
        seconds = self._weighing_seconds(rules)
        return (seconds is not None and seconds <= MAX_SECONDS_UNASKED) or self._proof_seconds <= MAX_SECONDS_UNASKED

    def rank(
        self,
        rules: Rules,
        by: Ranking,
        top: int,
        progress: Progress,
        *,
        time_limit: float | None = None,
        on_leaders: ShowLeaders | None = None,
        weigh: bool = True,
    ) -> Outcome:
        monitor = SearchMonitor(progress, time_limit, on_leaders)
        weighs_all = weigh and self._weighing_seconds(rules) is not None
        return subsets.rank_models(self._space, rules, _criterion(by), top, monitor, weighs_all)

    def best_of_each_size(
        self,
        rules: Rules,
        top: int,
        progress: Progress,
        *,
        time_limit: float | None = None,
        on_leaders: ShowLeaders | None = None,
    ) -> Outcome:
        return subsets.best_of_each_size(self._space, rules, top, SearchMonitor(progress, time_limit, on_leaders))

    def sample_models(
        self,
        rules: Rules,
        by: Criterion,
        best: Sequence[Found],
        seed: int,
        progress: Progress,
        time_limit: float | None,
    ) -> Weighing | None:
        chains = partial(GeneralizedChains, self._space, rules, by, best)
        return sample(chains, seed, SearchMonitor(progress, time_limit, None))

    def penalised(self, penalty: Penalty) -> PathSolver:
        return GeneralizedPathSolver(self.x, self.term_of, self.intercept, self.response, penalty)


def _criterion(by: Ranking) -> Criterion:
    if by == "cp" or by == "adj_r2":
        name = "Cp" if by == "cp" else "Adjusted R²"
        message = f"{name} rests on sums of squares, which a yes/no or count model lacks. Rank by AIC, AICc or BIC."
        raise Refusal(message, remedy=Remedy("Rank by AIC", ChangeOptions({"by": "aic"})))
    return by


def warm_up() -> None:
    """Compile every kernel, or load it from the disk. One of each serves all three families."""
    x = np.random.default_rng(0).standard_normal((20, 2))
    response = Response(np.arange(20.0) % 2, np.ones(20), np.zeros(20), Family("binomial"))
    scorer = GeneralizedScorer(x, np.arange(2), True, response)
    rules = Rules((frozenset(),) * 2)
    for weigh in (True, False):
        best = scorer.rank(rules, "aic", 1, Progress(), weigh=weigh).models
    scorer.sample_models(rules, "aic", best, 1, Progress(), None)
