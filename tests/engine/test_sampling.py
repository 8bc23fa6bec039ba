"""The sample of models against exact enumeration, under every rule and where a chain could get stuck."""

from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy.optimize import brentq

from regsel_desktop.engine import search, threads
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.search.sampled import paths
from regsel_desktop.progress import Progress
from tests.engine.search_oracle import Case, noisy_case, plain_case, random_case


def sample(case, by, seed=1, progress=None, **options):
    best = search.rank_models(case.problem, case.rules, by, search.LEADERS, Progress(), weigh=False).models
    return search.sample_models(case.problem, case.rules, by, best, seed, progress or Progress(), **options)


def assert_near(found, exact):
    assert found.importance == pytest.approx(exact["importance"], abs=0.025)
    assert found.log_total == pytest.approx(exact["log_total"], abs=0.1)
    # A coefficient of a term that is hardly ever in rests on models that a sample need not reach.
    usual = np.abs(exact["full"]) > 0.05 * np.abs(np.nan_to_num(exact["conditional"], nan=np.inf))
    for name in ("full", "conditional"):
        se = exact[f"{name}_se"][usual]
        found_estimates = getattr(found, name)[usual]
        found_se = getattr(found, f"{name}_se")[usual]
        assert found_estimates / se == pytest.approx(exact[name][usual] / se, abs=0.1)
        assert np.median(np.abs(found_se / se - 1)) < 0.05


@pytest.mark.parametrize("kind", ["plain", "factors", "aliased", "wide", "exact", 1e8])
@pytest.mark.parametrize(("seed", "by"), [(0, "aic"), (4, "aicc"), (5, "bic"), (7, "aicc"), (8, "aic")])
def test_the_sample_agrees_with_brute_force(kind, seed, by):
    case = random_case(seed, kind, 8)
    assert_near(sample(case, by), case.averages(case.scored(by), by))


def twins(rng, noise, **rules):
    """Two near copies, either of which is indispensable."""
    x = np.column_stack([rng.normal(size=(len(noise), 2)), noise])
    x[:, 1] = x[:, 0] + 1e-3 * x[:, 1]
    return plain_case(x, 5 * x[:, 0] + rng.normal(size=len(x)), **rules)


def sse_of(y, block):
    design = np.column_stack([np.ones(len(y)), block])
    _, (sse,), *_ = np.linalg.lstsq(design, y)
    return sse


def tied_rivals(rng, noise, first, second):
    """The columns, and a response that their first two blocks explain equally well."""
    signals = [block.sum(axis=1) / block.sum(axis=1).std() for block in (first, second)]
    x = np.column_stack([first, second, noise])
    error = 0.3 * rng.normal(size=len(x))

    def response(share):
        return share * signals[0] + (1 - share) * signals[1] + error

    def sse_difference(share):
        y = response(share)
        return sse_of(y, first) - sse_of(y, second)

    return x, response(brentq(sse_difference, 0, 1))


def with_product(rng, rows):
    first, second = rng.normal(size=(2, rows))
    return np.column_stack([0.01 * first, 0.01 * second, first * second])


def hard_case(name):
    rng = np.random.default_rng(3)
    rows = 600
    noise = rng.normal(size=(rows, 14))
    if name == "near copies":
        return twins(rng, noise)
    if name in ("kept apart", "cap"):
        first, second = rng.normal(size=(2, rows, 1))
        x, y = tied_rivals(rng, noise, first, second)
        if name == "kept apart":
            return plain_case(x, y, apart=((0, 1),))
        return plain_case(x, y, max_terms=1)
    x, y = tied_rivals(rng, noise, with_product(rng, rows), with_product(rng, rows))
    needs = [frozenset()] * x.shape[1]
    needs[2] = frozenset({0, 1})
    needs[5] = frozenset({3, 4})
    rules = Rules(tuple(needs))
    if name == "families under a cap":
        return Case(x, y, np.arange(x.shape[1]), replace(rules, max_terms=4))
    return Case(x, y, np.arange(x.shape[1]), replace(rules, apart=((0, 3),)))


@pytest.mark.parametrize("name", ["near copies", "kept apart", "cap", "families under a cap", "families kept apart"])
def test_the_chains_cross_between_rival_explanations(name):
    case = hard_case(name)
    exact = search.rank_models(case.problem, case.rules, "bic", 1, Progress())
    assert 0.1 < exact.weighing.importance[0] < 0.9
    # Given only the best model, a chain has to find the rival by itself.
    found = search.sample_models(case.problem, case.rules, "bic", exact.models, 1, Progress())
    assert_near(found, asdict(exact.weighing))


def test_the_sampling_error_is_the_standard_deviation_about_the_truth(monkeypatch):
    monkeypatch.setattr(paths, "USUAL_SWEEPS", 60)
    monkeypatch.setattr(paths, "GOOD_ERROR", 1)
    case = noisy_case(60, 16, max_terms=7, apart=((0, 1),))
    exact = search.rank_models(case.problem, case.rules, "aicc", 1, Progress()).weighing
    samples = [sample(case, "aicc", seed) for seed in range(40)]
    for name in ("importance", "full", "conditional", "log_total"):
        misses = np.array([getattr(each, name) - getattr(exact, name) for each in samples])
        stated = np.array([getattr(each.error, name) for each in samples])
        ratios = np.sqrt(np.mean(misses**2, axis=0) / np.mean(stated**2, axis=0))
        assert 0.75 < np.mean(ratios) < 1.3, name


def test_a_seed_gives_the_same_sample_on_any_number_of_threads(monkeypatch):
    case = noisy_case(50, 12)
    monkeypatch.setattr(threads, "CORES", 1)
    alone = sample(case, "aic")
    monkeypatch.setattr(threads, "CORES", 5)
    np.testing.assert_equal(asdict(sample(case, "aic")), asdict(alone))
    assert sample(case, "aic", 2).log_total != alone.log_total


def test_sampling_obeys_cancel_and_the_time_limit():
    class CancelledOnTheWay(Progress):
        def report(self, text, fraction=None):
            super().report(text, fraction)
            if fraction is not None:
                self.cancel()

    case = noisy_case(50, 12)
    progress = CancelledOnTheWay()
    assert sample(case, "aic", progress=progress) is None
    assert progress.text == "Sampling the models"
    assert sample(case, "aic", time_limit=0) is None
