"""The two searches: the best models by a criterion, and the best of each size."""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from regsel_desktop.arrays import Flags
from regsel_desktop.engine.compiled.kernel import is_loaded
from regsel_desktop.engine.criteria import log_likelihood
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.linear.reduction import reduce_matrix
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.search.bounded.scouting import scout
from regsel_desktop.engine.search.bounded.tree import advance_tree
from regsel_desktop.engine.search.counting import count_admissible
from regsel_desktop.engine.search.exhaustive.ordering import unit_sse
from regsel_desktop.engine.search.exhaustive.traversal import advance_traversal
from regsel_desktop.engine.search.incumbents import Incumbents, Models, joined, objective_of
from regsel_desktop.engine.search.moments import merge, weighing_of
from regsel_desktop.engine.search.planning import QUICK_COLUMNS, subproblem_count_for, weighing_seconds
from regsel_desktop.engine.search.records import Found, Outcome, Ranking, Weighing
from regsel_desktop.engine.search.refit import fit_each, refit, refit_seconds
from regsel_desktop.engine.search.sampled.basis import add_term, empty_basis
from regsel_desktop.engine.search.sampled.sampler import sample_models
from regsel_desktop.engine.search.scheduling.cluster import complete_on_cluster
from regsel_desktop.engine.search.scheduling.deadline import POLL_SECONDS, OnLeaders, SearchMonitor
from regsel_desktop.engine.search.scheduling.subproblems import SearchSpec
from regsel_desktop.engine.search.scheduling.threads import SearchRun
from regsel_desktop.engine.search.states import OUT, divide, pack_rules
from regsel_desktop.messages import Refusal, counted
from regsel_desktop.progress import Progress

MAX_TERMS = 1_000
MAX_COLUMNS = 3_000
MAX_LISTED = 10_000  # models in one outcome, over all sizes


def rank_models(
    problem: Problem,
    rules: Rules,
    by: Ranking,
    top: int,
    progress: Progress,
    *,
    time_limit: float | None = None,
    on_leaders: OnLeaders | None = None,
    weigh: bool = True,
) -> Outcome:
    """The `top` models, best first. With `weigh` off, the search is always a bounded one and averages nothing."""
    monitor = SearchMonitor(progress, time_limit, on_leaders)
    check_size(problem, rules, top, top)
    admissible = count_admissible(rules)
    has_weights = by in ("aic", "aicc", "bic")
    make_objective = partial(objective_of, problem, by, top)
    if by == "cp" and len(problem.term_of) > QUICK_COLUMNS:
        # Cp first fits the model with all candidates, which must not hold up a cancel.
        objectives = monitor.wait_for([make_objective])
        if objectives is None:
            return Outcome((), proved=False, admissible=admissible, unscored=None, weighing=None)
        [objective] = objectives
    else:
        objective = make_objective()
    seconds = weighing_seconds(problem, rules) if weigh and by != "cp" else None
    packed_rules = pack_rules(rules)
    subproblem_count = None
    # Adjusted R² has no weights, but only a visit to every model can count those without a score.
    if seconds is not None and (has_weights or seconds < POLL_SECONDS):
        subproblem_count = subproblem_count_for(problem, packed_rules, seconds)
    return _search(SearchSpec(problem, packed_rules, objective, subproblem_count), admissible, has_weights, monitor)


def best_of_each_size(
    problem: Problem,
    rules: Rules,
    top: int,
    progress: Progress,
    *,
    time_limit: float | None = None,
    on_leaders: OnLeaders | None = None,
) -> Outcome:
    """The `top` models for each number of terms, by that number and then by SSE. Perfect fits are listed too."""
    monitor = SearchMonitor(progress, time_limit, on_leaders)
    largest = problem.term_count if rules.max_terms is None else min(problem.term_count, rules.max_terms)
    check_size(problem, rules, top, top * (largest - len(rules.forced) + 1))
    spec = SearchSpec(problem, pack_rules(rules), objective_of(problem, None, top), subproblem_count=None)
    return _search(spec, count_admissible(rules), has_weights=False, monitor=monitor)


def warm_up(with_sampler: bool = True) -> None:
    """Compile every kernel, or load it from the disk."""
    data = np.random.default_rng(0).standard_normal((20, 5))
    problem = reduce_matrix(data).problem(range(4), 4, np.arange(4), intercept=True)
    rules = Rules((frozenset(),) * 4)
    for weigh in (True, False):
        best = rank_models(problem, rules, "aic", 1, Progress(), weigh=weigh).models
    if with_sampler:
        sample_models(problem, rules, "aic", best, 1, Progress())
        add_term(empty_basis(problem), 0)  # how a chain starts where cross-products will not do
    packed_rules = pack_rules(rules)
    divide(packed_rules, packed_rules.start, 0)
    objective = objective_of(problem, "aic", 1)
    scout(problem, packed_rules, objective, Incumbents(problem, objective, packed_rules.cap).cutoffs)


def check_size(problem: Problem, rules: Rules, top: int, listed: int) -> None:
    """Refuse a search that is too large or has no admissible model."""
    if problem.term_count > MAX_TERMS or len(problem.term_of) > MAX_COLUMNS:
        raise Refusal(
            f"A search can take {MAX_TERMS:,} terms with {MAX_COLUMNS:,} columns, "
            f"and these candidates are {counted(problem.term_count, 'term')} with {len(problem.term_of):,}."
        )
    if not rules.admits(rules.forced):
        raise Refusal("The forced terms alone break the size cap, the hierarchy or a pair that must stay apart.")
    if top < 1:
        raise Refusal("Ask for at least one model.")
    if listed > MAX_LISTED:
        raise Refusal(f"A search can list {MAX_LISTED:,} models, and this asks for {listed:,}. Ask for fewer.")


def _search(spec: SearchSpec, admissible: int | None, has_weights: bool, monitor: SearchMonitor) -> Outcome:
    """Run the search and refit its best models. If it is stopped, the best so far, not proved."""
    problem = spec.problem
    run = SearchRun(spec)

    def so_far() -> Outcome:
        models = run.incumbents.models
        if _is_quick_to_refit(problem, models.terms):
            models = refit(problem, models.terms)
        return Outcome(
            _listed(run.incumbents, models), proved=False, admissible=admissible, unscored=None, weighing=None
        )

    def on_poll() -> None:
        if spec.subproblem_count is None or admissible is None:
            monitor.progress.report("Proving the best models")
        else:
            monitor.progress.report(f"Weighing {counted(admissible, 'model')}", run.scored / admissible)
        monitor.show(so_far)

    if not monitor.should_continue() or not complete_run(run, monitor, on_poll):
        return so_far()
    # The largest model is refitted too: if it has a score, so has every smaller one.
    all_terms = spec.rules.start != OUT
    fits = _refit_unless_stopped(problem, np.vstack([all_terms, run.incumbents.models.terms]), monitor)
    if fits is None:
        return so_far()
    largest = fits.pick(slice(1))
    finalists = fits.pick(slice(1, None))
    if spec.subproblem_count is not None and admissible is not None:
        unscored: int | None = admissible - run.scored
    elif run.incumbents.has_score(largest).all():
        unscored = 0
    else:
        unscored = None
    weighing = _weighing(problem, run) if has_weights and run.scored else None
    return Outcome(
        _listed(run.incumbents, finalists), proved=True, admissible=admissible, unscored=unscored, weighing=weighing
    )


def complete_run(run: SearchRun, monitor: SearchMonitor, on_poll: Callable[[], None]) -> bool:
    """Search on the cluster, if there is one, or else on threads. False if stopped before the end."""
    if scheduler := monitor.progress.scheduler:
        return complete_on_cluster(scheduler, run, monitor, on_poll)
    # Whatever could keep this thread from seeing a cancel is left to the workers.
    is_ready = is_loaded(advance_tree if run.spec.subproblem_count is None else advance_traversal)
    is_small = len(run.spec.problem.term_of) <= QUICK_COLUMNS
    return run.complete(monitor, on_poll, start_alone=is_small and is_ready)


def _is_quick_to_refit(problem: Problem, terms: Flags) -> bool:
    return is_loaded(fit_each) and len(terms) > 0 and bool(refit_seconds(problem, terms)[-1] < POLL_SECONDS)


def _refit_unless_stopped(problem: Problem, terms: Flags, monitor: SearchMonitor) -> Models | None:
    """The refitted models, or None if the search is stopped meanwhile."""
    if _is_quick_to_refit(problem, terms):
        return refit(problem, terms)
    monitor.progress.report("Refitting the best models")
    group_of = refit_seconds(problem, terms) // POLL_SECONDS
    groups = np.split(terms, np.flatnonzero(np.diff(group_of)) + 1)
    fits = monitor.wait_for([partial(refit, problem, group) for group in groups])
    return None if fits is None else joined(fits)


def _listed(incumbents: Incumbents, models: Models) -> tuple[Found, ...]:
    """Those of the models that the caller asked for, in their order."""
    return tuple(
        Found(tuple(terms.nonzero()[0].tolist()), float(sse), int(rank))
        for terms, sse, rank in zip(*incumbents.best_of(models), strict=True)
    )


def _weighing(problem: Problem, run: SearchRun) -> Weighing:
    """The averages over all models, summed in a fixed order so that threads cannot change the rounding."""
    moments = reduce(merge, (run.moments_by_state[state] for state in sorted(run.moments_by_state)))
    return weighing_of(problem, moments, float(log_likelihood(problem, unit_sse(problem))))
