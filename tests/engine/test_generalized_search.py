"""The searches among logistic and count models, against fitting every model one at a time."""

import itertools
import threading
from functools import cache

import numpy as np
import pytest
from scipy import special, stats

from regsel_desktop.engine import threads
from regsel_desktop.engine.criteria import of_likelihood
from regsel_desktop.engine.families import Family, Response
from regsel_desktop.engine.generalized.irls import fit_matrix
from regsel_desktop.engine.generalized_search import proof
from regsel_desktop.engine.generalized_search.fits import fit_models
from regsel_desktop.engine.generalized_search.scorer import GeneralizedScorer
from regsel_desktop.engine.generalized_search.theta_grid import MAX_GAP, theta_grid
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.stepwise.records import Strategy
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress

FAMILIES = ("binomial", "poisson", "negbin")
TROUBLES = ("none", "few rows", "rare", "empty level", "separated", "aliased", "near copy", "wide", "weights")
CASES = range(len(FAMILIES) * len(TROUBLES))


def draw(family, eta, rng, trials=1):
    if family == "binomial":
        return rng.binomial(trials, special.expit(eta)) / trials
    spread = rng.gamma(2, 0.5, len(eta)) if family == "negbin" else 1
    return rng.poisson(np.exp(eta) * spread).astype(float)


def random_rules(count, rng):
    needs = [frozenset()] * count
    if rng.random() < 0.5:
        needs[-2] = frozenset({0, 1})
        needs[-1] = frozenset({0, 1, 2, count - 2})
    forced = frozenset({2}) if rng.random() < 0.3 else frozenset()
    apart = ((0, 3), (3, 4)) if rng.random() < 0.4 else ()
    return Rules(tuple(needs), forced, apart, int(rng.integers(2, 5)) if rng.random() < 0.3 else None)


def random_case(seed, count=6):
    rng = np.random.default_rng(seed)
    family = FAMILIES[seed % 3]
    trouble = TROUBLES[seed // 3 % len(TROUBLES)]
    n = {"few rows": 24, "wide": count + 1}.get(trouble, 150)
    numbers = rng.standard_normal((n, count - 1)) + rng.standard_normal((n, 1))
    levels = rng.permutation(np.arange(n) % 3)
    if trouble == "aliased":
        numbers[:, 3] = numbers[:, 1] - numbers[:, 2]
        numbers[:, 4] = levels == 1
    if trouble == "near copy":
        numbers[:, 3] = numbers[:, 1] + 1e-5 * rng.standard_normal(n)
    x = np.column_stack([levels == 1, levels == 2, numbers])
    eta = x @ (rng.normal(0, 0.4, count + 1) * (rng.random(count + 1) < 0.6)) - (3 if trouble == "rare" else 0)
    weights = np.ones(n)
    offset = np.zeros(n)
    trials = 1
    if trouble == "weights":
        offset = rng.normal(0, 0.5, n)
        trials = rng.integers(1, 6, n)
        weights = trials.astype(float)
    y = draw(family, eta + offset, rng, trials)
    if trouble == "empty level":
        y[levels == rng.integers(3)] = 0
    if trouble == "separated":
        y = (x[:, 2] + x[:, 3] > 0) * (1.0 if family == "binomial" else y)
    x[:, 2] = 1000 * x[:, 2] + 500
    response = Response(y, weights, offset, Family(family))
    scorer = GeneralizedScorer(x, np.append(0, np.arange(count)), bool(rng.random() < 0.85), response)
    return scorer, random_rules(count, rng)


def fit_alone(scorer, terms):
    return fit_matrix(scorer.x[:, np.isin(scorer.term_of, terms)], scorer.response, scorer.intercept)


def every_model(scorer, rules):
    sets = (
        terms
        for size in range(scorer.term_count + 1)
        for terms in itertools.combinations(range(scorer.term_count), size)
    )
    return {terms: fit_alone(scorer, terms) for terms in sets if rules.admits(set(terms))}


@cache
def solved_case(seed):
    scorer, rules = random_case(seed)
    return scorer, rules, every_model(scorer, rules)


def score_of(fit, by):
    return float(of_likelihood(by, fit.log_likelihood, fit.rank + fit.family.extra_parameters, len(fit.eta)))


@pytest.mark.parametrize("seed", CASES)
def test_the_ranking_is_that_of_fitting_every_model(seed):
    scorer, rules, fits = solved_case(seed)
    for by, top, weigh in itertools.product(("aic", "aicc", "bic"), (1, 5), (True, False)):
        scores = np.array([score_of(fit, by) for fit in fits.values()])
        outcome = scorer.rank(rules, by, top, Progress(), weigh=weigh)
        found = scorer.likelihoods(outcome.models).criterion(by)
        assert outcome.proved
        assert outcome.admissible == len(fits)
        assert found == pytest.approx(np.sort(scores[~np.isnan(scores)])[:top], abs=1e-5)
        assert found == pytest.approx([score_of(fits[model.terms], by) for model in outcome.models], abs=1e-5)
        assert [model.deviance for model in outcome.models] == pytest.approx(
            [fits[model.terms].deviance for model in outcome.models], abs=1e-3
        )
        assert outcome.unscored == np.isnan(scores).sum() or (outcome.unscored is None and not weigh)


@pytest.mark.parametrize("seed", CASES)
def test_the_best_of_each_size_is_that_of_fitting_every_model(seed):
    scorer, rules, fits = solved_case(seed)
    expected = []
    for size in range(scorer.term_count + 1):
        expected += sorted((fit.log_likelihood for terms, fit in fits.items() if len(terms) == size), reverse=True)[:2]
    models = scorer.best_of_each_size(rules, 2, Progress()).models
    assert [model.log_likelihood for model in models] == pytest.approx(expected, abs=1e-5)
    assert [fits[model.terms].log_likelihood for model in models] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("seed", CASES)
def test_the_bounds_lose_no_model_among_more_terms(seed):
    scorer, rules = random_case(seed + 100 * len(CASES), count=12)
    every = scorer.rank(rules, "aic", 5000, Progress())
    assert every.weighing
    for by, top in (("aic", 10), ("bic", 1)):
        proved = scorer.rank(rules, by, top, Progress(), weigh=False).models
        expected = np.sort(scorer.likelihoods(every.models).criterion(by))[:top]
        assert scorer.likelihoods(proved).criterion(by) == pytest.approx(expected, abs=1e-6)
    for model in scorer.best_of_each_size(rules, 1, Progress()).models:
        rivals = [rival.log_likelihood for rival in every.models if len(rival.terms) == len(model.terms)]
        assert model.log_likelihood >= max(rivals, default=-np.inf) - 1e-6


@pytest.mark.parametrize("seed", CASES[2::3])
@pytest.mark.parametrize("slack", [3, 30])
def test_every_model_under_the_ceiling_is_near_its_best_at_some_theta_of_the_grid(seed, slack):
    space = random_case(seed)[0]._space
    models = np.array(list(itertools.product((True, False), repeat=space.term_count)))
    free = fit_models(space.rows, models)
    ceiling = free.loss.min() + slack
    held = space.rows._replace(has_theta=False)
    losses = [
        fit_models(held, models, free._replace(theta=np.full(len(models), theta))).loss
        for theta in theta_grid(space, models[0], ceiling)
    ]
    assert (np.min(losses, axis=0) - free.loss)[free.loss < ceiling].max() <= MAX_GAP


@pytest.mark.parametrize("seed", [0, 1, 2, 15, 16, 24, 25, 26])
def test_averages_are_those_of_fitting_every_model(seed):
    scorer, rules, fits = solved_case(seed)
    weights = special.softmax([-score_of(fit, "aic") / 2 for fit in fits.values()])
    first = int(scorer.intercept)
    estimates, variances = np.zeros((2, len(fits), len(scorer.term_of) + first))
    for row, (terms, fit) in enumerate(fits.items()):
        columns = np.flatnonzero(np.isin(scorer.term_of, terms))
        places = np.append(np.arange(first), columns[fit.estimable] + first)
        x = np.column_stack([np.ones((scorer.n, first)), scorer.x])[:, places]
        information = (x.T * scorer.response.weights * fit.family.information(fit.eta)) @ x
        estimates[row, np.append(np.arange(first), columns + first)] = fit.coefficients
        variances[row, places] = np.linalg.inv(information).diagonal()
    full = weights @ estimates
    weighing = scorer.rank(rules, "aic", 1, Progress()).weighing
    held = [[term in terms for term in range(scorer.term_count)] for terms in fits]
    assert weighing.importance == pytest.approx(weights @ np.array(held), abs=1e-7)
    assert weighing.full == pytest.approx(full, rel=1e-4, abs=1e-9)
    assert weighing.full_se == pytest.approx(np.sqrt(weights @ (variances + (estimates - full) ** 2)), rel=1e-4)
    assert weighing.log_total == pytest.approx(special.logsumexp([-score_of(fit, "aic") / 2 for fit in fits.values()]))


def test_a_level_with_no_events_has_no_estimate_and_no_average():
    rng = np.random.default_rng(1)
    x = np.column_stack([np.arange(200) < 12, rng.standard_normal(200)])
    y = draw("binomial", x[:, 1], rng) * (1 - x[:, 0])
    scorer = GeneralizedScorer(x, np.arange(2), True, Response(y, np.ones(200), np.zeros(200), Family("binomial")))
    others = fit_matrix(x[12:, 1:], scorer.response.take(slice(12, None)))
    fit = scorer.fit([0, 1])
    assert fit.unbounded == (1,)
    assert fit.deviance == pytest.approx(others.deviance, abs=1e-8)
    assert fit.coefficients[[0, 2]] == pytest.approx(others.coefficients, rel=1e-5)
    weighing = scorer.rank(Rules((frozenset(),) * 2), "aic", 1, Progress()).weighing
    assert np.isnan(weighing.full).tolist() == [False, True, False]


@pytest.mark.parametrize("seed", [0, 1, 2, 9, 15, 25])
def test_a_sample_agrees_with_weighing_every_model(seed):
    scorer, rules = random_case(seed, count=9)
    outcome = scorer.rank(rules, "aic", 20, Progress())
    sampled = scorer.sample_models(rules, "aic", outcome.models, 1, Progress(), None)
    exact = outcome.weighing
    assert (abs(sampled.importance - exact.importance) <= 5 * sampled.error.importance + 1e-3).all()
    assert sampled.log_total == pytest.approx(exact.log_total, abs=5 * sampled.error.log_total + 0.01)
    often = np.append(np.ones(int(scorer.intercept)), exact.importance[scorer.term_of]) > 0.1
    assert sampled.full_se[often] == pytest.approx(exact.full_se[often], rel=0.1, nan_ok=True)
    assert not (abs(sampled.full - exact.full) > 5 * sampled.error.full + 1e-3).any()


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 6, 9, 10, 24, 26])
@pytest.mark.parametrize("by", ["aic", "bic", "p"])
def test_each_step_is_the_best_open_move(seed, by):
    scorer, rules, fits = solved_case(seed)
    walk = scorer.walk(rules, Strategy("both", by, 0.2, 0.3), None, Progress())
    moves = scorer.judge(walk.rounds)
    for step, each in enumerate(walk.rounds):
        here = fits[tuple(each.terms)]
        after = {term: fits[key] for term in range(6) if (key := tuple(sorted(set(each.terms) ^ {term}))) in fits}
        p = {
            term: stats.chi2.sf(2 * abs(fit.log_likelihood - here.log_likelihood), abs(fit.rank - here.rank))
            for term, fit in after.items()
        }
        assert moves.term[moves.round == step].tolist() == list(after)
        assert moves.p[moves.round == step] == pytest.approx(list(p.values()), rel=1e-4)
        if by == "p":
            drops = {term: -p[term] for term in after if each.inside[term] and p[term] > 0.3}
            merits = drops or {term: p[term] for term in after if not each.inside[term] and p[term] < 0.2}
        else:
            merits = {term: score_of(fit, by) for term, fit in after.items() if score_of(fit, by) < score_of(here, by)}
        assert walk.moved[step : step + 1] == sorted(merits, key=merits.get)[:1]
    choice = scorer.walk_to_end(rules, Strategy("both", by, 0.2, 0.3), Progress())
    assert choice.terms == walk.chosen
    assert choice.coefficients == pytest.approx(scorer.fit(walk.chosen).coefficients, rel=1e-4, abs=1e-6)


def test_the_number_of_threads_changes_nothing(monkeypatch):
    scorer, _ = random_case(0, count=13)
    rules = Rules((frozenset(),) * 13)
    outcomes = []
    for cores in (1, 3):
        monkeypatch.setattr(threads, "CORES", cores)
        outcomes.append(scorer.rank(rules, "aic", 20, Progress()))
    assert outcomes[0].models == outcomes[1].models
    assert np.array_equal(outcomes[0].weighing.full, outcomes[1].weighing.full)


def test_a_long_search_is_not_started_unasked_and_shows_its_leaders_until_cancelled():
    scorer, _ = random_case(2, count=60)
    rules = Rules((frozenset(),) * 60)
    assert not scorer.can_search_all(rules)
    assert scorer.plan(rules, "aic").seconds is None
    progress = Progress()
    outcome = scorer.rank(rules, "aic", 5, progress, on_leaders=lambda leaders: leaders.models and progress.cancel())
    assert not outcome.proved
    assert len(outcome.models) == 5
    assert not scorer.rank(rules, "aic", 5, Progress(), time_limit=0.01).proved


@pytest.mark.parametrize(("by", "name"), [("cp", "Cp"), ("adj_r2", "Adjusted R²")])
def test_criteria_of_least_squares_are_refused(by, name):
    scorer, rules = random_case(0)
    with pytest.raises(Refusal, match=f"{name} rests on sums of squares"):
        scorer.rank(rules, by, 1, Progress())


def test_a_search_that_is_cancelled_in_its_largest_fit_stops_with_the_models_of_forward_selection(monkeypatch):
    scorer, _ = random_case(2, count=12)
    rules = Rules((frozenset(),) * 12)
    exact = scorer.rank(rules, "aic", 5, Progress()).models
    monkeypatch.setattr(proof, "MAX_SECONDS_UNSEEN", 0)
    proved = scorer.rank(rules, "aic", 5, Progress(), weigh=False).models
    assert [model.terms for model in proved] == [model.terms for model in exact]

    progress = Progress()
    has_stopped = threading.Event()

    def endless_fit(*_):
        progress.cancel()
        has_stopped.wait()

    monkeypatch.setattr(proof.Proof, "_scouted", endless_fit)
    outcome = scorer.rank(rules, "aic", 5, progress, weigh=False)
    has_stopped.set()
    assert not outcome.proved
    assert len(outcome.models) == 5
