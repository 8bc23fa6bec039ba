"""Each method of search equals brute force on seeded random problems."""

from functools import cache, partial

import pytest

from regsel_desktop.engine import search
from regsel_desktop.engine.search import api, conditioning, stack
from regsel_desktop.engine.search.bounded import start
from regsel_desktop.engine.search.exhaustive import ordering
from regsel_desktop.engine.search.scheduling import subproblems
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from tests.engine.search_oracle import assert_same_averages, log_sse, random_case

KINDS = ["plain", "factors", "aliased", "tangled", "wide", "exact", 1e3, 1e5, 1e7, 1e9]
SEEDS = range(20)
CRITERIA = ["aic", "aicc", "bic"]

case_of = cache(random_case)


def tolerance(kind):
    return 1e-8 if isinstance(kind, str) else max(1e-8, 1e-13 * kind)


def assert_same_models(found, expected, case, kind, key):
    """Where columns are nearly copies, models can differ by less than rounding, and so swap places."""
    if isinstance(kind, str):
        assert [model.terms for model in found] == [fit.terms for fit in expected]
    fits = {fit.terms: fit for fit in case.fits}
    assert len({model.terms for model in found}) == len(expected)
    for model, wanted in zip(found, expected, strict=True):
        fit = fits[model.terms]
        assert model.rank == fit.rank
        assert model.deviance == pytest.approx(fit.sse, rel=tolerance(kind) / 10, abs=case.problem.perfect_sse)
        assert key(fit) == pytest.approx(key(wanted), rel=tolerance(kind) / 10, abs=tolerance(kind))


@pytest.fixture(params=["as chosen", "divided", "worn", "traversed", "short of memory"])
def bounded_method(request, monkeypatch):
    if request.param == "divided":
        monkeypatch.setattr(start, "FEW_TERMS", 0)
        monkeypatch.setattr(subproblems, "SCOUTED_ABOVE_TERMS", 0)
    if request.param == "worn":
        monkeypatch.setattr(start, "MAX_INFLATION_GROWTH", 1)
    if request.param == "traversed":
        monkeypatch.setattr(conditioning, "MAX_INFLATION", 0)
    if request.param == "short of memory":
        monkeypatch.setattr(stack, "MAX_STACK_BYTES", 0)


@pytest.fixture(params=["as chosen", "in pieces", "without batches"])
def weighing_method(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(api, "subproblem_count_for", lambda *_: 5)
    if request.param == "without batches":
        monkeypatch.setattr(ordering, "batchable_count", lambda *_: 0)


@pytest.mark.parametrize("kind", KINDS)
def test_weighing_equals_brute_force(kind, weighing_method):
    for seed in SEEDS:
        case = case_of(seed, kind)
        by = CRITERIA[seed % 3]
        outcome = search.rank_models(case.problem, case.rules, by, 7, Progress())
        scored = case.scored(by)
        assert outcome.proved
        assert outcome.admissible == len(case.fits)
        assert outcome.unscored == len(case.fits) - len(scored)
        assert_same_models(outcome.models, case.ranking(by, 7), case, kind, partial(case.score, by=by))
        if scored:
            assert_same_averages(outcome.weighing, case.averages(scored, by), tolerance(kind))
        else:
            assert outcome.weighing is None


@pytest.mark.parametrize("kind", KINDS)
def test_bounded_ranking_equals_brute_force(kind, bounded_method):
    for seed in SEEDS:
        case = case_of(seed, kind)
        by = [*CRITERIA, "cp", "adj_r2"][seed % 5]
        top = [1, 3, 12][seed % 3]
        if by == "cp" and case.largest.sse == 0:
            with pytest.raises(Refusal, match="Cp needs"):
                search.rank_models(case.problem, case.rules, by, top, Progress())
            continue
        outcome = search.rank_models(case.problem, case.rules, by, top, Progress(), weigh=False)
        assert outcome.proved
        assert outcome.weighing is None
        assert outcome.unscored in (None, len(case.fits) - len(case.scored(by)))
        assert_same_models(outcome.models, case.ranking(by, top), case, kind, partial(case.score, by=by))


@pytest.mark.parametrize("kind", KINDS)
def test_best_of_each_size_equals_brute_force(kind, bounded_method):
    for seed in SEEDS:
        case = case_of(seed, kind)
        top = [1, 4][seed % 2]
        outcome = search.best_of_each_size(case.problem, case.rules, top, Progress())
        assert outcome.proved
        assert_same_models(outcome.models, case.sizes(top), case, kind, log_sse)
