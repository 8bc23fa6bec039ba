"""Weights, importance and averages from a seeded sample of all admissible models, where they are too many to weigh."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.engine.criteria import Criterion, score
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.search.incumbents import objective_of
from regsel_desktop.engine.search.moments import WeightedMoments, new_moments, weighing_of
from regsel_desktop.engine.search.records import Found, Weighing
from regsel_desktop.engine.search.sampled.chain import Chain, Target, advance_chain
from regsel_desktop.engine.search.sampled.jumps import jumps_of
from regsel_desktop.engine.search.sampled.model import empty_model, forget_work, put_in, sweepable, work_of
from regsel_desktop.engine.search.sampled.paths import Chains, sample
from regsel_desktop.engine.search.scheduling.deadline import SearchMonitor
from regsel_desktop.engine.search.states import pack_rules
from regsel_desktop.progress import Progress

LEADERS = 20  # how many of the best models guide the chains
MAX_WORK = 4e10  # multiplications
WORK_PER_SLICE = 3e7


def sample_models(
    problem: Problem,
    rules: Rules,
    by: Criterion,
    best: Sequence[Found],
    seed: int,
    progress: Progress,
    time_limit: float | None = None,
) -> Weighing | None:
    """Sampled weights and averages, or None if cancelled or out of time. `best` is a proved ranking by `by`."""
    return sample(partial(_Chains, problem, rules, by, best), seed, SearchMonitor(progress, time_limit, None))


class _Chains(Chains[Chain]):
    def __init__(self, problem: Problem, rules: Rules, by: Criterion, best: Sequence[Found]) -> None:
        self._problem = problem
        self._best = best[0]
        self._packed_rules = pack_rules(rules)
        self._jumps = jumps_of(problem, self._packed_rules, best[:LEADERS])
        self._form = sweepable(problem)
        shift = objective_of(problem, by, 1).shift
        self._target = Target(
            n=int(problem.n),
            intercept=int(problem.intercept),
            shift=shift - shift[self._best.rank],
            best_sse=self._best.deviance,
            perfect_sse=float(problem.perfect_sse),
            means=problem.means / problem.scale / (self._form.lengths if self._form else 1),
            y_mean=float(problem.y_mean),
            total_weight=float(problem.total_weight),
        )
        per_step = 5 * (self._best.rank + 10) * (len(problem.y) + 50) * len(problem.term_of) / problem.term_count
        if self._form:
            per_step = 1000 + len(problem.term_of) ** 3 / problem.term_count / 4
        self.term_count = problem.term_count
        self.log_weights = -score(by, problem, [model.deviance for model in best], [model.rank for model in best]) / 2
        self.steps_at_once = max(int(WORK_PER_SLICE / per_step), 1)
        self.max_work = MAX_WORK

    def start(self, check: Callable[[], None]) -> Chain:
        problem = self._problem
        model = empty_model(problem, self._form)
        for term in self._best.terms:
            check()
            put_in(model, term)
        forget_work(model)
        return Chain(
            model=model,
            here=np.array([0, self._best.deviance / (problem.n - self._best.rank)]),
            flips=np.zeros(problem.term_count, dtype=np.bool_),
            flipped=np.zeros(problem.term_count, dtype=np.int64),
            slopes=np.zeros(len(problem.term_of)),
            variances=np.zeros(len(problem.term_of)),
            moments=new_moments(problem),
        )

    def advance(self, chain: Chain, first: int, uniforms: Floats, tilts: Floats) -> float:
        return advance_chain(chain, self._target, self._packed_rules, self._jumps, first, uniforms, tilts)

    def work(self, chain: Chain) -> float:
        return float(work_of(chain.model))

    def moments(self, chain: Chain) -> WeightedMoments:
        return chain.moments

    def weighing(self, moments: WeightedMoments) -> Weighing:
        return weighing_of(self._problem, moments, 0.0)
