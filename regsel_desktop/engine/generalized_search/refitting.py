"""What the `Scorer`s that refit each model have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence, Set
from functools import partial

import numpy as np
from scipy import special

from regsel_desktop.actions import ChangeOptions
from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine import threads
from regsel_desktop.engine.criteria import Criterion, Likelihoods
from regsel_desktop.engine.generalized_search import stepwise, subsets
from regsel_desktop.engine.generalized_search.enumeration import enumeration_seconds
from regsel_desktop.engine.generalized_search.fits import own_coefficients
from regsel_desktop.engine.generalized_search.leaders import Leaders
from regsel_desktop.engine.generalized_search.sampling import GeneralizedChains
from regsel_desktop.engine.generalized_search.space import Space
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.search import Found, Outcome, Plan, Ranking, Weighing
from regsel_desktop.engine.search.counting import count_admissible
from regsel_desktop.engine.search.sampled.paths import sample
from regsel_desktop.engine.search.scheduling.deadline import SearchMonitor
from regsel_desktop.engine.selection import Choice, Scored, ShowLeaders
from regsel_desktop.engine.stepwise.records import Moves, Round, Strategy, Walk
from regsel_desktop.messages import Refusal, Remedy
from regsel_desktop.progress import Progress

MAX_WEIGHING_SECONDS = 8.0  # of one core
MAX_SECONDS_UNASKED = 0.5  # of one core, for one exact search


class RefittingScorer(ABC):
    @property
    @abstractmethod
    def problem(self) -> Problem:
        """The least-squares regression on the same columns."""

    @property
    @abstractmethod
    def _space(self) -> Space: ...

    @property
    @abstractmethod
    def _proof_seconds(self) -> float:
        """A generous guess, for one core."""

    @abstractmethod
    def _prove(
        self, rules: Rules, lists: Sequence[Leaders], monitor: SearchMonitor, on_poll: Callable[[], None]
    ) -> bool:
        """A `subsets.Prover`."""

    @abstractmethod
    def _chains(self, rules: Rules, by: Criterion, best: Sequence[Found]) -> GeneralizedChains: ...

    def _weighing_seconds(self, rules: Rules) -> float | None:
        """The time on one core, or None if weighing every model is out of reach."""
        seconds = enumeration_seconds(self._space.fitter, rules)
        return seconds if seconds is not None and seconds <= MAX_WEIGHING_SECONDS else None

    @property
    def n(self) -> int:
        return self.problem.n

    @property
    def term_count(self) -> int:
        return self.problem.term_count

    @property
    def total_weight(self) -> float:
        return self.problem.total_weight

    @property
    def column_sds(self) -> Floats:
        return self.problem.column_sds

    @property
    def perfect_deviance(self) -> float:
        """Every model with a likelihood has its criteria and tests, even with no deviance."""
        return -np.inf

    @property
    def step_aic_offset(self) -> float:
        return 0.0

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
        return Likelihoods(log_likelihood, rank + self._space.extra_parameters, self.n)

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
        return subsets.rank_models(
            self._space, rules, _criterion(by), top, monitor, None if weighs_all else self._prove
        )

    def best_of_each_size(
        self,
        rules: Rules,
        top: int,
        progress: Progress,
        *,
        time_limit: float | None = None,
        on_leaders: ShowLeaders | None = None,
    ) -> Outcome:
        monitor = SearchMonitor(progress, time_limit, on_leaders)
        return subsets.best_of_each_size(self._space, rules, top, monitor, self._prove)

    def sample_models(
        self,
        rules: Rules,
        by: Criterion,
        best: Sequence[Found],
        seed: int,
        progress: Progress,
        time_limit: float | None,
    ) -> Weighing | None:
        chains = partial(self._chains, rules, by, best)
        return sample(chains, seed, SearchMonitor(progress, time_limit, None))


def _criterion(by: Ranking) -> Criterion:
    if by == "cp" or by == "adj_r2":
        name = "Cp" if by == "cp" else "Adjusted R²"
        message = (
            f"{name} rests on sums of squares, which a yes/no, count or mixed model lacks. Rank by AIC, AICc or BIC."
        )
        raise Refusal(message, remedy=Remedy("Rank by AIC", ChangeOptions({"by": "aic"})))
    return by
