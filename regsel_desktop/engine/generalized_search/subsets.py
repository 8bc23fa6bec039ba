"""The two exact searches: the best models by a criterion, and the best of each size."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regsel_desktop.engine.criteria import Criterion
from regsel_desktop.engine.generalized_search.averaging import weighing_of
from regsel_desktop.engine.generalized_search.enumeration import Enumeration
from regsel_desktop.engine.generalized_search.fits import joined
from regsel_desktop.engine.generalized_search.leaders import Goal, Leaders
from regsel_desktop.engine.generalized_search.proof import Proof
from regsel_desktop.engine.generalized_search.running import complete
from regsel_desktop.engine.generalized_search.space import ModelSpace
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.search import Outcome
from regsel_desktop.engine.search.api import check_size
from regsel_desktop.engine.search.counting import count_admissible
from regsel_desktop.engine.search.scheduling.deadline import SearchMonitor
from regsel_desktop.engine.search.states import OUT, pack_rules
from regsel_desktop.messages import counted


def rank_models(
    space: ModelSpace, rules: Rules, by: Criterion, top: int, monitor: SearchMonitor, weighs_all: bool
) -> Outcome:
    check_size(space.problem, rules, top, top)
    leaders = Leaders(space.rows, Goal(space.penalties(by), 0, rules.largest_size, top))
    if weighs_all:
        return _weigh(space, rules, leaders, monitor)
    outcome = _prove(space, rules, [leaders], monitor)
    columns = space.problem.columns_of(np.flatnonzero(pack_rules(rules).start != OUT))
    # If the largest model has a score, so has every smaller one.
    has_score = np.isfinite(space.penalties(by)[len(columns) + space.rows.intercept])
    if outcome.proved and (has_score or np.isfinite(space.penalties(by)[solve(space.problem, columns).rank])):
        return replace(outcome, unscored=0)
    return outcome


def best_of_each_size(space: ModelSpace, rules: Rules, top: int, monitor: SearchMonitor) -> Outcome:
    sizes = range(len(rules.forced), rules.largest_size + 1)
    check_size(space.problem, rules, top, top * len(sizes))
    no_penalties = np.zeros(len(space.rows.x) + 2)
    outcome = _prove(
        space, rules, [Leaders(space.rows, Goal(no_penalties, size, size, top)) for size in sizes], monitor
    )
    return replace(outcome, unscored=0) if outcome.proved else outcome


def _so_far(space: ModelSpace, rules: Rules, lists: Sequence[Leaders]) -> Outcome:
    models = space.found(joined([leaders.fits for leaders in lists]))
    return Outcome(models, proved=False, admissible=count_admissible(rules), unscored=None, weighing=None)


def _weigh(space: ModelSpace, rules: Rules, leaders: Leaders, monitor: SearchMonitor) -> Outcome:
    enumeration = Enumeration(space.rows, rules, leaders)

    def on_poll() -> None:
        monitor.progress.report(
            f"Weighing {counted(enumeration.count, 'model')}", enumeration.fitted / enumeration.count
        )
        monitor.show(lambda: _so_far(space, rules, [leaders]))

    is_complete = complete(enumeration.workload, monitor, on_poll)
    outcome = _so_far(space, rules, [leaders])
    if not is_complete:
        return outcome
    weighing = weighing_of(space, enumeration.moments()) if enumeration.scored else None
    return replace(outcome, proved=True, unscored=enumeration.count - enumeration.scored, weighing=weighing)


def _prove(space: ModelSpace, rules: Rules, lists: Sequence[Leaders], monitor: SearchMonitor) -> Outcome:
    def on_poll() -> None:
        monitor.progress.report("Proving the best models")
        monitor.show(lambda: _so_far(space, rules, lists))

    def should_continue() -> bool:
        on_poll()
        return monitor.should_continue()

    proof = Proof(space, pack_rules(rules), lists, is_remote=monitor.progress.scheduler is not None)
    proof.scout(should_continue)
    if not complete(proof.workload, monitor, on_poll):
        return _so_far(space, rules, lists)
    return replace(_so_far(space, rules, lists), proved=True)
