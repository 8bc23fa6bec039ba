"""How chains are run and pooled, for any kind of model: how long, with which tilts, and with what error."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Generic, TypeVar

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.engine.search.moments import WeightedMoments, merge
from regsel_desktop.engine.search.records import SamplingError, Weighing
from regsel_desktop.engine.search.sampled.jumps import UNIFORMS
from regsel_desktop.engine.search.scheduling.deadline import Result, SearchMonitor
from regsel_desktop.progress import Cancelled

AnyChain = TypeVar("AnyChain")

CHAINS = 10
# kept by each chain
MIN_SWEEPS = 3
USUAL_SWEEPS = 300
GOOD_ERROR = 0.005  # in importance; above this the sample grows, as far as the work allows
TRIAL_SWEEPS = 2


class Chains(ABC, Generic[AnyChain]):
    """The chains of one kind of model. Work is counted and never timed, so that a seed always gives the same sample."""

    term_count: int
    log_weights: Floats  # of the best models, best first
    steps_at_once: int  # between two looks at Cancel
    max_work: float

    @abstractmethod
    def start(self, check: Callable[[], None]) -> AnyChain:
        """A chain at the best model, with no work done. `check` raises if it is time to stop."""

    @abstractmethod
    def advance(self, chain: AnyChain, first: int, uniforms: Floats, tilts: Floats) -> float:
        """As `chain.advance_chain` does."""

    @abstractmethod
    def work(self, chain: AnyChain) -> float: ...

    @abstractmethod
    def moments(self, chain: AnyChain) -> WeightedMoments: ...

    @abstractmethod
    def weighing(self, moments: WeightedMoments) -> Weighing: ...


def sample(make_chains: Callable[[], Chains[AnyChain]], seed: int, monitor: SearchMonitor) -> Weighing | None:
    """Sampled weights and averages, or None if cancelled or out of time."""
    monitor.progress.report("Sampling the models")
    try:
        (sampler,) = _wait(monitor, [lambda: _Sampler(make_chains(), monitor)])
        affordable = sampler.affordable_sweeps
        sweeps = min(USUAL_SWEEPS, affordable)
        while True:
            weighing = sampler.extend(seed, sweeps)
            assert weighing.error
            excess = (weighing.error.importance.max() / GOOD_ERROR) ** 2
            left = affordable - sampler.sweeps
            if excess <= 1 or left < USUAL_SWEEPS:
                return weighing
            # The largest of many rough errors overstates what is needed, so no round more than triples the sample.
            sweeps = min(max(int(min(excess - 1, 2) * sampler.sweeps), USUAL_SWEEPS), left)
    except Cancelled:
        return None


@dataclass(frozen=True)
class _Draws:
    """What one chain found."""

    moments: WeightedMoments
    log_total: float  # of all weights, in units of the best model's
    sweeps: int  # of the round that gave it

    def joined(self, other: "_Draws") -> "_Draws":
        """The chain lags the more behind its tilt the shorter a round is, so the longest alone gives the total."""
        longer = max(self, other, key=lambda draws: draws.sweeps)
        return replace(longer, moments=merge(self.moments, other.moments))


class _Sampler(Generic[AnyChain]):
    def __init__(self, chains: Chains[AnyChain], monitor: SearchMonitor) -> None:
        self._chains = chains
        self._monitor = monitor
        self._steps = [0] * CHAINS  # taken so far by each chain
        self._draws: list[_Draws] = []
        self.sweeps = 0  # kept so far by each chain
        self.affordable_sweeps = self._measure()

    def _measure(self) -> int:
        """How many sweeps each chain can keep, going by the work of a short trial."""
        chain = self._chains.start(self._check)
        self._run(chain, 0, np.random.default_rng(0), np.ones(TRIAL_SWEEPS))
        per_sweep = self._chains.work(chain) / TRIAL_SWEEPS
        return max(int(self._chains.max_work / per_sweep / CHAINS * 3 / 5), MIN_SWEEPS)

    def extend(self, seed: int, sweeps: int) -> Weighing:
        """Run each chain for another round. Gives the averages over all rounds, with their sampling errors."""
        self._steps = [0] * CHAINS
        steps = CHAINS * (sweeps + 2 * (sweeps // 3)) * self._chains.term_count
        tasks = [partial(self._draw, number, seed, sweeps) for number in range(CHAINS)]
        draws = _wait(self._monitor, tasks, lambda: self._report(sum(self._steps) / steps))
        if self._draws:
            draws = [earlier.joined(new) for earlier, new in zip(self._draws, draws, strict=True)]
        self._draws = draws
        self.sweeps += sweeps
        # The chains are independent, so leaving out each in turn gives the error (the jackknife).
        others = [self._pooled(draws[:number] + draws[number + 1 :]) for number in range(CHAINS)]
        error = SamplingError(
            draws=CHAINS * self.sweeps,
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
        random = np.random.default_rng([seed, number, self.sweeps])
        chain = self._chains.start(self._check)
        tilts = (np.arange(sweeps // 3) + 0.5) / (sweeps // 3)
        outward = self._run(chain, number, random, tilts)
        self._run(chain, number, random, np.ones(sweeps))
        inward = self._run(chain, number, random, tilts[::-1].copy())
        return _Draws(self._chains.moments(chain), (outward + inward) / (2 * len(tilts)), sweeps)

    def _run(self, chain: AnyChain, number: int, random: np.random.Generator, tilts: Floats) -> float:
        """Take a sweep for each tilt. Gives the sum that path sampling integrates."""
        at_once = self._chains.steps_at_once
        steps = len(tilts) * self._chains.term_count
        distance = 0.0
        for first in range(0, steps, at_once):
            self._check()
            uniforms = random.random((min(at_once, steps - first), UNIFORMS))
            distance += self._chains.advance(chain, first, uniforms, tilts)
            self._steps[number] += len(uniforms)
        return distance

    def _check(self) -> None:
        if not self._monitor.should_continue():
            raise Cancelled

    def _pooled(self, draws: Sequence[_Draws]) -> Weighing:
        """The averages over these chains."""
        weighing = self._chains.weighing(reduce(merge, (each.moments for each in draws)))
        estimate = self._chains.log_weights[0] + np.mean([each.log_total for each in draws])
        return replace(weighing, log_total=float(max(estimate, np.logaddexp.reduce(self._chains.log_weights))))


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
