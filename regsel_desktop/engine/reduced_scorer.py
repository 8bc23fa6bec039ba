"""The `Scorer` of least squares, which hands each search to the kernels that work on the reduced matrix."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine import criteria, search
from regsel_desktop.engine.criteria import Criterion, Likelihoods
from regsel_desktop.engine.distributions import f_tail, ratio, t_critical
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.penalized.records import PathSolver, Penalty
from regsel_desktop.engine.penalized.reduced import ReducedPathSolver
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.search import Found, Outcome, Plan, Ranking, Weighing
from regsel_desktop.engine.selection import Choice, Costs, Scored, ShowLeaders
from regsel_desktop.engine.stepwise import search as stepwise
from regsel_desktop.engine.stepwise.problems import Problems
from regsel_desktop.engine.stepwise.records import Moves, Round, Strategy, Walk
from regsel_desktop.progress import Progress

MAX_TERMS_SEARCHED_UNASKED = 32  # the bounds make so few quick, whatever the data


@dataclass(frozen=True, eq=False)
class ReducedScorer:
    """The deviance is the residual sum of squares."""

    problem: Problem

    @property
    def n(self) -> int:
        return self.problem.n

    @property
    def intercept(self) -> bool:
        return self.problem.intercept

    @property
    def term_of(self) -> Ints:
        return self.problem.term_of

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
    def null_deviance(self) -> float:
        return float(self.problem.y @ self.problem.y)

    @property
    def perfect_deviance(self) -> float:
        return self.problem.perfect_sse

    @property
    def step_aic_offset(self) -> float:
        return float(self.n * (np.log(2 * np.pi) + 1) + 2 - self.problem.log_weights)

    @property
    def costs(self) -> Costs:
        width = len(self.term_of) + 1
        height = len(self.problem.y)
        return Costs(
            resample=5e-5 + self.n * width * (width + 40) * 1e-10,
            search=width**3 * self.term_count * 3e-11,
            exact_search=5e-4 * 1.15 ** max(self.term_count - 12, 0),
            penalised_path=height**2 * 1e-6,
            tuned_penalty=0.02 + height**2 * (4e-6 + self.n * 4e-10),
        )

    def fit(self, terms: Iterable[int]) -> Scored:
        solution = solve(self.problem, self.problem.columns_of(terms))
        estimable = solution.estimable
        coefficients = np.zeros(len(self.term_of) + 1)
        coefficients[estimable + 1] = solution.estimates[int(self.intercept) :]
        if self.intercept:
            coefficients[0] = solution.estimates[0]
        return Scored(solution.rank, solution.sse, solution.mse, estimable, coefficients)

    def likelihoods(self, models: Sequence[Found] | Sequence[Round]) -> Likelihoods:
        sse = np.array([model.deviance for model in models])
        rank = np.array([model.rank for model in models], dtype=np.int64)
        return self._likelihoods(sse, rank)

    def _likelihoods(self, sse: Floats, rank: Ints) -> Likelihoods:
        return Likelihoods(criteria.log_likelihood(self.problem, sse), rank + 1, self.n)  # the variance counts in k

    def chance_gain(self, rank: int, level: float) -> float:
        df = self.n - rank - 1
        return float(self.n * np.log1p(t_critical(level, df) ** 2 / df))

    def moves(self, rules: Rules, terms: Set[int]) -> Round:
        return stepwise.moves_from(self.problem, rules, terms)

    def judge(self, rounds: Sequence[Round]) -> Moves:
        every_df = np.array([each.df for each in rounds])
        place, term = np.nonzero(~np.isnan(every_df))
        df = every_df[place, term].astype(np.int64)
        is_drop = np.array([each.inside for each in rounds])[place, term]
        ss = np.array([each.drop for each in rounds])[place, term]
        sse_before = np.array([each.deviance for each in rounds])[place]
        sse_after = np.array([each.deviance_after for each in rounds])[place, term]
        rank_before = np.array([each.rank for each in rounds])[place]
        rank_after = rank_before + np.where(is_drop, -df, df)

        # The noise is judged by the larger model, unless that fits perfectly.
        sse = np.minimum(sse_before, sse_after)
        df_residual = self.n - np.maximum(rank_before, rank_after)
        mse = ratio(np.where(sse > self.perfect_deviance, sse, np.nan), df_residual)
        f = ratio(ratio(ss, df), mse)
        return Moves(
            round=place,
            term=term,
            is_drop=is_drop,
            df=df,
            drop=ss,
            deviance_after=sse_after,
            statistic=f,
            p=f_tail(f, df, df_residual),
            before=self._likelihoods(sse_before, rank_before),
            after=self._likelihoods(sse_after, rank_after),
        )

    def walk(self, rules: Rules, strategy: Strategy, start: Set[int] | None, progress: Progress) -> Walk:
        return stepwise.walk(self.problem, rules, strategy, start, progress)

    def walk_to_end(self, rules: Rules, strategy: Strategy, progress: Progress) -> Choice:
        selected = stepwise.walk_all(Problems.of_one(self.problem), rules, strategy, progress)
        return Choice(selected.inside[0], self.problem.coefficients(selected.slopes)[0])

    def plan(self, rules: Rules, by: Ranking | None) -> Plan:
        return search.plan(self.problem, rules, by)

    def can_search_all(self, rules: Rules) -> bool:
        return self.term_count <= MAX_TERMS_SEARCHED_UNASKED or self.plan(rules, "aic").weighs_all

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
        return search.rank_models(
            self.problem, rules, by, top, progress, time_limit=time_limit, on_leaders=on_leaders, weigh=weigh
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
        return search.best_of_each_size(
            self.problem, rules, top, progress, time_limit=time_limit, on_leaders=on_leaders
        )

    def sample_models(
        self,
        rules: Rules,
        by: Criterion,
        best: Sequence[Found],
        seed: int,
        progress: Progress,
        time_limit: float | None,
    ) -> Weighing | None:
        return search.sample_models(self.problem, rules, by, best, seed, progress, time_limit)

    def penalised(self, penalty: Penalty) -> PathSolver:
        return ReducedPathSolver(self.problem, penalty)
