"""The two searches: the best models by a criterion, and the best of each size."""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from regsel_desktop.arrays import Flags
from regsel_desktop.engine.criteria import log_likelihood
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.linear.reduction import reduce_matrix
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.search.bounded.tree import search_on
from regsel_desktop.engine.search.counting import count_admissible
from regsel_desktop.engine.search.exhaustive.setup import unit_sse
from regsel_desktop.engine.search.exhaustive.walk import walk_on
from regsel_desktop.engine.search.incumbents import Leaders, Models, goal_of, joined
from regsel_desktop.engine.search.moments import merge, weighing_of
from regsel_desktop.engine.search.planning import QUICK_COLUMNS, pieces_for, weighing_seconds
from regsel_desktop.engine.search.records import Found, Outcome, Ranking, Weighing
from regsel_desktop.engine.search.refit import fit_each, refit, refit_seconds
from regsel_desktop.engine.search.sampled.sampler import sample_models
from regsel_desktop.engine.search.scheduling.cluster import complete_on
from regsel_desktop.engine.search.scheduling.deadline import MOMENT, OnLeaders, Watch
from regsel_desktop.engine.search.scheduling.parts import Job
from regsel_desktop.engine.search.scheduling.threads import Run
from regsel_desktop.engine.search.states import OUT, divide, links_of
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
    watch = Watch(progress, time_limit, on_leaders)
    _check(problem, rules, top, top)
    admissible, has_weights = count_admissible(rules), by in ("aic", "aicc", "bic")
    choose = partial(goal_of, problem, by, top)
    goals = watch.wait_for([choose]) if by == "cp" and len(problem.term_of) > QUICK_COLUMNS else [choose()]
    if goals is None:
        return Outcome((), False, admissible, None, None)
    work = weighing_seconds(problem, rules) if weigh and by != "cp" else None
    links, pieces = links_of(rules), None
    # Adjusted R² has no weights, but only a visit to every model can count those without a score.
    if work is not None and (has_weights or work < MOMENT):
        pieces = pieces_for(problem, links, work)
    return _search(Job(problem, links, goals[0], pieces), admissible, has_weights, watch)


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
    watch = Watch(progress, time_limit, on_leaders)
    largest = problem.term_count if rules.max_terms is None else min(problem.term_count, rules.max_terms)
    _check(problem, rules, top, top * (largest - len(rules.forced) + 1))
    job = Job(problem, links_of(rules), goal_of(problem, None, top), None)
    return _search(job, count_admissible(rules), False, watch)


def warm_up() -> None:
    """Compile every kernel, or load it from the disk."""
    data = np.random.default_rng(0).standard_normal((20, 5))
    problem, rules = reduce_matrix(data).problem(range(4), 4, np.arange(4), True), Rules((frozenset(),) * 4)
    for weigh in (True, False):
        best = rank_models(problem, rules, "aic", 1, Progress(), weigh=weigh).models
    sample_models(problem, rules, "aic", best, 1, Progress())
    divide(links_of(rules), links_of(rules).start, 0)


def _check(problem: Problem, rules: Rules, top: int, listed: int) -> None:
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


def _search(job: Job, admissible: int | None, has_weights: bool, watch: Watch) -> Outcome:
    problem, run = job.problem, Run(job)

    def so_far() -> Outcome:
        models = run.leaders.models
        if _is_quick_to_refit(problem, models.terms):
            models = refit(problem, models.terms)
        return Outcome(_listed(run.leaders, models), False, admissible, None, None)

    def meanwhile() -> None:
        if job.pieces is None or admissible is None:
            watch.progress.report("Proving the best models")
        else:
            watch.progress.report(f"Weighing {counted(admissible, 'model')}", run.scored / admissible)
        watch.show(so_far)

    if not watch.go_on() or not _complete(run, watch, meanwhile):
        return so_far()
    fits = _refit_watched(problem, np.vstack([job.links.start != OUT, run.leaders.models.terms]), watch)
    if fits is None:
        return so_far()
    largest, finalists = fits.pick(slice(1)), fits.pick(slice(1, None))
    if job.pieces is not None and admissible is not None:
        unscored: int | None = admissible - run.scored
    else:
        unscored = 0 if run.leaders.has_score(largest).all() else None
    weighing = _weighing(problem, run) if has_weights and run.scored else None
    return Outcome(_listed(run.leaders, finalists), True, admissible, unscored, weighing)


def _complete(run: Run, watch: Watch, meanwhile: Callable[[], None]) -> bool:
    if scheduler := watch.progress.scheduler:
        return complete_on(scheduler, run, watch, meanwhile)
    # Whatever could keep this thread from seeing a cancel is left to the workers.
    is_loaded = _is_loaded(search_on if run.job.pieces is None else walk_on)
    return run.complete(watch, meanwhile, start_alone=len(run.job.problem.term_of) <= QUICK_COLUMNS and is_loaded)


def _is_loaded(kernel: object) -> bool:
    return bool(getattr(kernel, "overloads", None))


def _is_quick_to_refit(problem: Problem, terms: Flags) -> bool:
    return _is_loaded(fit_each) and len(terms) > 0 and bool(refit_seconds(problem, terms)[-1] < MOMENT)


def _refit_watched(problem: Problem, terms: Flags, watch: Watch) -> Models | None:
    if _is_quick_to_refit(problem, terms):
        return refit(problem, terms)
    watch.progress.report("Refitting the best models")
    groups = np.split(terms, np.flatnonzero(np.diff(refit_seconds(problem, terms) // MOMENT)) + 1)
    fits = watch.wait_for([partial(refit, problem, group) for group in groups])
    return None if fits is None else joined(fits)


def _listed(leaders: Leaders, models: Models) -> tuple[Found, ...]:
    return tuple(
        Found(tuple(terms.nonzero()[0].tolist()), float(sse), int(rank))
        for terms, sse, rank in zip(*leaders.best_of(models), strict=True)
    )


def _weighing(problem: Problem, run: Run) -> Weighing:
    tally = reduce(merge, (run.tallies[state] for state in sorted(run.tallies)))
    return weighing_of(problem, tally, float(log_likelihood(problem, unit_sse(problem))))
