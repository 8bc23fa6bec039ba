"""Weights, importance and averages from a seeded sample of all admissible models, where they are too many to weigh."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.engine.criteria import Criterion, score
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.search.incumbents import objective_of
from regsel_desktop.engine.search.moments import WeightedMoments, merge, new_moments, weighing_of
from regsel_desktop.engine.search.records import Found, SamplingError, Weighing
from regsel_desktop.engine.search.sampled.basis import WORK, add_term, empty_basis
from regsel_desktop.engine.search.sampled.chain import Chain, Target, advance_chain
from regsel_desktop.engine.search.sampled.jumps import UNIFORMS, jumps_of
from regsel_desktop.engine.search.scheduling.deadline import Result, SearchMonitor
from regsel_desktop.engine.search.states import pack_rules
from regsel_desktop.progress import Cancelled, Progress

LEADERS = 20  # how many of the best models guide the chains
CHAINS = 10
# kept by each chain
MIN_SWEEPS = 3
USUAL_SWEEPS = 300
GOOD_ERROR = 0.005  # in importance; above this the sample grows, as far as the work allows
# Work is counted in multiplications and never timed, so that a seed always gives the same sample.
MAX_WORK = 4e10
WORK_PER_SLICE = 3e7
TRIAL_SWEEPS = 2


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
    monitor = SearchMonitor(progress, time_limit, None)
    progress.report("Sampling the models")
    try:
        (sampler,) = _wait(monitor, [partial(_Sampler, problem, rules, by, best, monitor)])
        affordable = sampler.affordable_sweeps
        sweeps = min(USUAL_SWEEPS, affordable)
        while True:
            weighing = sampler.sample(seed, sweeps)
            assert weighing.error
            excess = (weighing.error.importance.max() / GOOD_ERROR) ** 2
            affordable -= sweeps
            if excess <= 1 or affordable < 2 * sweeps:
                return weighing
            sweeps = min(int(2 * excess * sweeps), affordable)
    except Cancelled:
        return None


@dataclass(frozen=True)
class _Draws:
    """What one chain found."""

    moments: WeightedMoments
    log_total: float  # of all weights, in units of the best model's


class _Sampler:
    def __init__(
        self, problem: Problem, rules: Rules, by: Criterion, best: Sequence[Found], monitor: SearchMonitor
    ) -> None:
        self._problem = problem
        self._monitor = monitor
        self._best = best[0]
        self._packed_rules = pack_rules(rules)
        self._jumps = jumps_of(problem, self._packed_rules, best[:LEADERS])
        self._log_weights = -score(by, problem, [model.deviance for model in best], [model.rank for model in best]) / 2
        shift = objective_of(problem, by, 1).shift
        self._target = Target(
            n=int(problem.n),
            intercept=int(problem.intercept),
            shift=shift - shift[self._best.rank],
            best_sse=self._best.deviance,
            perfect_sse=float(problem.perfect_sse),
            means=problem.means / problem.scale,
            y_mean=float(problem.y_mean),
            total_weight=float(problem.total_weight),
        )
        self._steps = [0] * CHAINS  # taken so far by each chain
        self.affordable_sweeps = self._measure()

    def _measure(self) -> int:
        """How many sweeps each chain can keep, going by the work of a short trial."""
        chain = self._start()
        chain.basis.counts[WORK] = 0
        self._run(chain, 0, np.random.default_rng(0), np.ones(TRIAL_SWEEPS))
        per_sweep = chain.basis.counts[WORK] / TRIAL_SWEEPS
        return max(int(MAX_WORK / per_sweep / CHAINS * 3 / 5), MIN_SWEEPS)

    def sample(self, seed: int, sweeps: int) -> Weighing:
        """The averages over all chains, with their sampling errors."""
        self._steps = [0] * CHAINS
        steps = CHAINS * (sweeps + 2 * (sweeps // 3)) * self._problem.term_count
        tasks = [partial(self._draw, number, seed, sweeps) for number in range(CHAINS)]
        draws = _wait(self._monitor, tasks, lambda: self._report(sum(self._steps) / steps))
        # The chains are independent, so leaving out each in turn gives the error (the jackknife).
        others = [self._pooled(draws[:number] + draws[number + 1 :]) for number in range(CHAINS)]
        error = SamplingError(
            draws=CHAINS * sweeps,
            log_total=float(np.std([each.log_total for each in draws], ddof=1) / np.sqrt(CHAINS)),
            importance=_jackknife([each.importance for each in others]),
            full=_jackknife([each.full for each in others]),
            conditional=_jackknife([each.conditional for each in others]),
        )
        return replace(self._pooled(draws), error=error)

    def _report(self, fraction: float) -> None:
        self._monitor.progress.report("Sampling the models", fraction)

    def _draw(self, number: int, seed: int, sweeps: int) -> _Draws:
        """Ease the tilt from 0, where there is only the best model, up to 1; sample there; and go back.

        The logarithm of the total weight is the integral over the tilt of the distance from the best, divided by the
        tilt (path sampling). The chain lags behind the tilt, and going both ways cancels that.
        """
        random = np.random.default_rng([seed, number])
        chain = self._start()
        tilts = (np.arange(sweeps // 3) + 0.5) / (sweeps // 3)
        outward = self._run(chain, number, random, tilts)
        self._run(chain, number, random, np.ones(sweeps))
        inward = self._run(chain, number, random, tilts[::-1].copy())
        return _Draws(chain.moments, (outward + inward) / (2 * len(tilts)))

    def _start(self) -> Chain:
        """A chain at the best model."""
        basis = empty_basis(self._problem)
        for term in self._best.terms:
            self._check()
            add_term(basis, term)
        return Chain(basis, np.zeros_like(basis.inside), new_moments(self._problem))

    def _run(self, chain: Chain, number: int, random: np.random.Generator, tilts: Floats) -> float:
        """Take a sweep for each tilt. Gives the sum that path sampling integrates."""
        problem = self._problem
        per_step = 5 * (self._best.rank + 10) * (len(problem.y) + 50) * len(problem.term_of) / problem.term_count
        at_once = max(int(WORK_PER_SLICE / per_step), 1)
        steps = len(tilts) * problem.term_count
        distance = 0.0
        for first in range(0, steps, at_once):
            self._check()
            uniforms = random.random((min(at_once, steps - first), UNIFORMS))
            distance += advance_chain(chain, self._target, self._packed_rules, self._jumps, first, uniforms, tilts)
            self._steps[number] += len(uniforms)
        return distance

    def _check(self) -> None:
        if not self._monitor.should_continue():
            raise Cancelled

    def _pooled(self, draws: Sequence[_Draws]) -> Weighing:
        """The averages over these chains."""
        weighing = weighing_of(self._problem, reduce(merge, (each.moments for each in draws)), 0.0)
        estimate = self._log_weights[0] + np.mean([each.log_total for each in draws])
        return replace(weighing, log_total=float(max(estimate, np.logaddexp.reduce(self._log_weights))))


def _wait(
    monitor: SearchMonitor, tasks: Sequence[Callable[[], Result]], on_poll: Callable[[], None] = lambda: None
) -> list[Result]:
    """The tasks' results. Raises `Cancelled` if the search is stopped first."""
    results = monitor.wait_for(tasks, on_poll)
    if results is None:
        raise Cancelled
    return results


def _jackknife(estimates: Sequence[Floats]) -> Floats:
    """The standard error, from the estimates that each leave out one chain."""
    return np.asarray(np.std(estimates, axis=0) * np.sqrt(len(estimates) - 1))
