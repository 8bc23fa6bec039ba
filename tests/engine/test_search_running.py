"""Threads, stopping, and the independence of a search's subproblems."""

import copy
import threading
from dataclasses import asdict

import numpy as np
import pytest

from regsel_desktop.engine import cluster, search, threads
from regsel_desktop.engine.cluster.work import packed, unpacked
from regsel_desktop.engine.search import refit
from regsel_desktop.engine.search.bounded import tree
from regsel_desktop.engine.search.exhaustive import traversal
from regsel_desktop.engine.search.sampled import basis, chain
from regsel_desktop.engine.search.scheduling import cluster as on_cluster
from regsel_desktop.engine.search.scheduling import deadline, subproblems
from regsel_desktop.engine.search.scheduling import threads as on_threads
from regsel_desktop.progress import Progress, Scheduler
from tests.engine.search_oracle import noisy_case, plain_case, random_case


def with_copies(rows, terms):
    case = noisy_case(rows, terms)
    return plain_case(np.column_stack([case.x, case.x[:, :2]]), case.y)


def every_search(case, scheduler=None):
    progress = Progress()
    progress.scheduler = scheduler
    return [
        search.rank_models(case.problem, case.rules, "aic", 25, progress),
        search.rank_models(case.problem, case.rules, "adj_r2", 25, progress),
        search.best_of_each_size(case.problem, case.rules, 3, progress),
    ]


def every_outcome(case, scheduler=None):
    """As dictionaries, whose arrays numpy can compare."""
    return [asdict(outcome) for outcome in every_search(case, scheduler)]


@pytest.mark.parametrize("case", [with_copies(80, 21), with_copies(80, 32), random_case(5, "factors", 22)])
def test_results_do_not_depend_on_the_number_of_threads(case, monkeypatch):
    monkeypatch.setattr(on_threads, "SINGLE_THREAD_SECONDS", 0)
    monkeypatch.setattr(threads, "CORES", 1)
    alone = every_outcome(case)
    for cores in (2, 7):
        monkeypatch.setattr(threads, "CORES", cores)
        np.testing.assert_equal(every_outcome(case), alone)


def test_scouting_changes_no_result(monkeypatch):
    case = with_copies(80, 32)
    scouted = every_search(case)
    monkeypatch.setattr(subproblems, "SCOUTED_ABOVE_TERMS", 1000)
    assert every_search(case) == scouted


def test_subproblems_can_be_worked_on_as_copies(monkeypatch):
    case = with_copies(60, 16)
    expected = every_outcome(case)

    def advance_on_copies(*given, **options):
        return copy.deepcopy(subproblems.advance(*copy.deepcopy(given), **options))

    monkeypatch.setattr(on_threads, "advance", advance_on_copies)
    np.testing.assert_equal(every_outcome(case), expected)


def take_tasks(work):
    """A packed task for each of three workers, while there are any."""
    tasks = []
    for room in (3, 2, 1):
        if task := work.take(room):
            tasks.append(packed(task))
    return tasks


@pytest.mark.parametrize("kind", ["plain", "factors", "aliased", "tangled", "wide", "exact", 1e6])
def test_a_search_can_be_put_back_into_states_at_any_step(kind, monkeypatch):
    """A cluster's time slices, cut as short as they can be."""

    def run_workload(scheduler, work, should_continue):
        while tasks := take_tasks(work):
            for task in tasks:
                shared = unpacked(packed(work.shared))
                result = work.function(shared, unpacked(task), Progress())
                work.absorb(unpacked(packed(result)))
        return True

    cases = [random_case(seed, kind, 10) for seed in range(12)]
    expected = [every_outcome(case) for case in cases]
    monkeypatch.setattr(cluster, "run_workload", run_workload)
    monkeypatch.setattr(on_cluster, "MAX_SLICE_SECONDS", 0)
    monkeypatch.setattr(on_threads, "MAX_SLICE_SECONDS", 3e-7)
    found = [every_outcome(case, Scheduler("unused")) for case in cases]
    np.testing.assert_equal(found, expected)


@pytest.mark.parametrize(("rows", "terms"), [(100, 30), (400, 150), (40, 150)])
def test_a_cancelled_search_keeps_its_incumbents(rows, terms, monkeypatch):
    monkeypatch.setattr(deadline, "SHOW_EVERY_SECONDS", 0)
    case = noisy_case(rows, terms)
    progress = Progress()
    shown = []

    def cancel_once_full(incumbents):
        if len(incumbents.models) == 5:
            shown.append(incumbents)
            progress.cancel()

    outcome = search.rank_models(case.problem, case.rules, "aic", 5, progress, on_leaders=cancel_once_full)
    assert not outcome.proved
    assert not shown[0].proved
    assert outcome.weighing is None
    assert progress.text
    fits = [case.fit(model.terms) for model in outcome.models]
    assert len(fits) == 5
    assert [model.deviance for model in outcome.models] == pytest.approx([fit.sse for fit in fits], rel=1e-4)
    best_when_shown = case.fit(shown[0].models[0].terms)
    assert case.score(fits[0], "aic") <= case.score(best_when_shown, "aic")


def test_a_time_limit_ends_a_search_and_its_threads():
    case = noisy_case(400, 150)
    assert not search.best_of_each_size(case.problem, case.rules, 1, Progress(), time_limit=0.1).proved
    for thread in threading.enumerate():
        if thread.name.startswith("regsel-search"):
            thread.join(60)
            assert not thread.is_alive()


def test_a_search_that_is_cancelled_beforehand_finds_nothing():
    case = noisy_case(30, 5)
    progress = Progress()
    progress.cancel()
    assert search.rank_models(case.problem, case.rules, "bic", 3, progress) == search.Outcome((), False, 32, None, None)


def test_a_failure_in_one_thread_reaches_the_caller(monkeypatch):
    def fail(*_, **__):
        raise MemoryError

    monkeypatch.setattr(on_threads, "SINGLE_THREAD_SECONDS", 0)
    monkeypatch.setattr(on_threads, "advance", fail)
    with pytest.raises(MemoryError):
        every_search(noisy_case(30, 5))


def test_warming_up_leaves_nothing_to_compile():
    search.warm_up()
    for kind in ("factors", "aliased", "wide", "exact"):
        every_search(random_case(0, kind, 14))
        case = random_case(0, kind, 6)
        best = search.rank_models(case.problem, case.rules, "aic", 3, Progress()).models
        search.sample_models(case.problem, case.rules, "aic", best, 1, Progress())
    kernels = (traversal.advance_traversal, tree.advance_tree, refit.fit_each, chain.advance_chain, basis.add_term)
    assert [len(kernel._compiled.overloads) for kernel in kernels] == [1] * len(kernels)
