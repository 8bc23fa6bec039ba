"""The searches against R, and at their corners."""

import itertools
from dataclasses import asdict, replace
from math import comb
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from regsel_desktop.engine import search
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.search.counting import count_admissible
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from tests.engine.search_oracle import Case, assert_same_averages, no_rules, noisy_case, plain_case, random_case

EXAMPLES = Path(__file__).parents[2] / "resources" / "examples"


def rank(case, by="aic", top=5, **options):
    return search.rank_models(case.problem, case.rules, by, top, Progress(), **options)


def sizes(case, top=1):
    return search.best_of_each_size(case.problem, case.rules, top, Progress())


def terms_of(models):
    return [model.terms for model in models]


def pairwise_rules(mains, **changes):
    """So many main effects, followed by all their products, each of which needs its two."""
    needs = [frozenset()] * mains
    needs += [frozenset(pair) for pair in itertools.combinations(range(mains), 2)]
    return Rules(tuple(needs), **changes)


def test_averages_are_those_of_mumin():
    # model.avg(dredge(lm(prestige ~ education + income + women + type + income:type, weights = 1 + women / 50)))
    table = pd.read_csv(EXAMPLES / "prestige.csv").dropna()
    kinds = np.column_stack([table.type == "prof", table.type == "wc"])
    x = np.column_stack([table[["education", "income", "women"]], kinds, kinds * table[["income"]].to_numpy()])
    rules = Rules((frozenset(),) * 4 + (frozenset({1, 3}),))
    weights = 1 + table.women.to_numpy() / 50
    case = Case(x, table.prestige.to_numpy(), np.array([0, 1, 2, 3, 3, 4, 4]), rules, weights)
    expected = {
        "log_total": "-333.099157949",
        "importance": "0.9997484455 0.9999994159 0.9748547129 0.9999929331 0.9996621783",
        "full": "-11.86528983 2.926696126 0.003976050702 0.09372412887 24.90759752 0.895485109 "
        "-0.002991631425 -0.0007244952113",
        "full_se": "5.688987914 0.6700739636 0.0007070829527 0.03439932322 5.86364164 5.286781036 "
        "0.0006675838659 0.0009009939304",
        "conditional": "-11.86528983 2.927432535 0.003976053025 0.09614163796 24.90777354 0.8954914373 "
        "-0.002992642404 -0.0007247400442",
        "conditional_se": "5.688987914 0.668547908 0.0007070766295 0.03132750231 5.863288494 5.28679918 "
        "0.0006654271748 0.0009010476987",
    }
    outcome = rank(case, "aicc", 20)
    assert outcome.admissible == 20
    for name, figures in expected.items():
        np.testing.assert_allclose(getattr(outcome.weighing, name), np.array(figures.split(), dtype=float), rtol=1e-9)


@pytest.mark.parametrize("cap", [None, 2])
def test_a_term_keeps_its_conditional_average_when_its_models_underflow(cap):
    rng = np.random.default_rng(1)
    x = rng.standard_normal((20_001, 7))
    case = plain_case(x, x[:, :3] @ [3, 2, 1] + rng.standard_normal(len(x)), max_terms=cap)
    weighing = rank(case, "bic").weighing
    assert (weighing.importance.min() == 0) == (cap is not None)
    assert_same_averages(weighing, case.averages(case.fits, "bic"), 1e-8)


def test_standard_errors_survive_a_nearly_perfect_fit():
    rng = np.random.default_rng(2)
    x = rng.standard_normal((60, 7))
    case = plain_case(x, x[:, :5].sum(axis=1) + 1e-8 * rng.standard_normal(60))
    assert_same_averages(rank(case).weighing, case.averages(case.fits, "aic"), 1e-5)


@pytest.mark.parametrize(("rows", "cap"), [(41, None), (40, 5), (12, None)])
def test_the_largest_batches_equal_brute_force(rows, cap):
    case = noisy_case(rows, 13, max_terms=cap)
    outcome = rank(case, "aicc", 300)
    assert terms_of(outcome.models) == terms_of(case.ranking("aicc", 300))
    assert_same_averages(outcome.weighing, case.averages(case.scored("aicc"), "aicc"), 1e-8)


@pytest.mark.parametrize("kind", ["plain", "factors", "aliased", "exact", 1e7])
def test_the_two_methods_agree_beyond_brute_force(kind):
    for seed in range(8):
        case = random_case(seed, kind, 20)
        assert rank(case, top=15, weigh=False).models == rank(case, top=15).models


@pytest.mark.parametrize("intercept", [True, False])
def test_no_candidates_leave_one_model(intercept):
    y = np.array([1.0, 2, 4, 9, 3])
    case = replace(plain_case(np.zeros((5, 0)), y), intercept=intercept)
    fitted = y.mean() if intercept else 0
    only = [search.Found((), pytest.approx(np.sum((y - fitted) ** 2)), int(intercept))]
    for outcome in (rank(case), rank(case, "cp"), rank(case, weigh=False), sizes(case)):
        assert list(outcome.models) == only
        assert outcome.proved
        assert outcome.admissible == 1
    assert rank(case).weighing.full == pytest.approx([y.mean()] if intercept else [])


def test_forcing_every_term_leaves_one_model():
    case = noisy_case(30, 4, forced=frozenset(range(4)))
    assert terms_of(rank(case).models) == [(0, 1, 2, 3)]
    assert terms_of(sizes(case).models) == [(0, 1, 2, 3)]
    assert rank(case).weighing.importance.tolist() == [1] * 4


def test_a_constant_response_has_no_scored_model():
    case = plain_case(noisy_case(30, 4).x, np.zeros(30))
    assert rank(case) == search.Outcome((), True, 16, 16, None)
    assert terms_of(sizes(case).models) == [tuple(range(size)) for size in range(5)]


def test_ties_go_to_fewer_terms_and_then_to_earlier_ones():
    first, second, noise = np.random.default_rng(3).standard_normal((3, 50))
    case = plain_case(np.column_stack([first, second, first + second]), 5 * first - 4 * second + noise)
    for weigh in (True, False):
        models = rank(case, top=4, weigh=weigh).models
        assert terms_of(models) == [(0, 1), (0, 2), (1, 2), (0, 1, 2)]
        assert len({model.deviance for model in models}) == 1


def test_countless_perfect_fits_do_not_hold_up_the_best_of_each_size():
    x = noisy_case(100, 40).x
    models = sizes(plain_case(x, x[:, [3, 17, 30]].sum(axis=1))).models
    assert terms_of(models[3:6]) == [(3, 17, 30), (0, 3, 17, 30), (0, 1, 3, 17, 30)]


def test_more_candidates_than_rows_under_a_cap():
    case = noisy_case(15, 60, max_terms=2)
    expected = terms_of(case.ranking("aic", 5))
    assert terms_of(rank(case).models) == expected
    assert terms_of(rank(case, weigh=False).models) == expected


@pytest.mark.parametrize("cap", [None, 0, 3, 7])
@pytest.mark.parametrize("mains", [4, 7, 12])
def test_models_with_pairwise_interactions_are_counted(mains, cap):
    expected = 0
    for held in range(mains + 1):
        possible_products = comb(held, 2)
        for products in range(possible_products + 1):
            if cap is None or held + products <= cap:
                expected += comb(mains, held) * comb(possible_products, products)
    assert count_admissible(pairwise_rules(mains, max_terms=cap)) == expected


def test_counting_gives_up_on_a_tangle_of_pairs():
    every_pair = list(itertools.combinations(range(200), 2))
    chosen = np.random.default_rng(4).permutation(every_pair)[:600]
    apart = tuple(tuple(pair) for pair in chosen.tolist())
    assert count_admissible(no_rules(200, apart=apart)) is None


def test_the_plan_names_the_method():
    small = noisy_case(100, 30)
    large = noisy_case(100, 31)
    planned = search.plan(small.problem, small.rules, "aic")
    assert planned.admissible == 2**30
    assert planned.weighs_all
    assert planned.seconds > 0
    assert not search.plan(small.problem, small.rules, "cp").weighs_all
    assert not search.plan(small.problem, small.rules, None).weighs_all
    assert asdict(search.plan(large.problem, large.rules, "aic")) == asdict(search.Plan(2**31, False, None))
    assert rank(large).weighing is None


def test_limits_are_refused():
    case = noisy_case(30, 4)
    with pytest.raises(Refusal, match="at least one"):
        rank(case, top=0)
    with pytest.raises(Refusal, match="can list 10,000"):
        rank(case, top=search.MAX_LISTED + 1)
    with pytest.raises(Refusal, match="can list 10,000"):
        sizes(case, search.MAX_LISTED // 4)
    with pytest.raises(Refusal, match="1,000 terms"):
        rank(noisy_case(5, search.MAX_TERMS + 1))
    with pytest.raises(Refusal, match="forced terms"):
        rank(noisy_case(30, 4, forced=frozenset({0, 1}), max_terms=1))
