"""What the searches say and draw: verdicts, notices, figures, and the record for the methods paragraph."""

import itertools

import numpy as np
import pytest

from regsel_desktop.analyses.selection import subsets
from regsel_desktop.engine.search import planning
from regsel_desktop.progress import Progress
from tests.support import analyse, dataset, notices, values

ROWS = 60
RANDOM = np.random.default_rng(11)
COLUMNS = dict(zip("abcde", RANDOM.normal(size=(5, ROWS)), strict=True))
Y = 2 * COLUMNS["a"] + COLUMNS["b"] + RANDOM.normal(size=ROWS)
DATA = dataset(y=Y, **COLUMNS)
RANKED = "An exact search ranked the 32 admissible models by Akaike's information criterion (AIC)"
SEARCHED = "Searches ran over 5 candidate terms (a, b, c, d and e) on the 60 rows complete in all."


def sse(terms):
    return np.linalg.lstsq(np.column_stack([np.ones(ROWS), *(COLUMNS[term] for term in terms)]), Y)[1][0]


def score(terms, per_parameter=2.0):
    """AIC, or with another cost for each parameter BIC."""
    return ROWS * (np.log(2 * np.pi * sse(terms) / ROWS) + 1) + per_parameter * (len(terms) + 2)


def bic(terms):
    return score(terms, np.log(ROWS))


MODELS = sorted((terms for size in range(6) for terms in itertools.combinations(COLUMNS, size)), key=score)
WEIGHTS = np.exp([-score(terms) / 2 for terms in MODELS])
WEIGHTS /= WEIGHTS.sum()
IMPORTANCE = {term: WEIGHTS @ [term in terms for terms in MODELS] for term in COLUMNS}


def importance(result):
    return dict(zip(values(result, "importance", "term"), values(result, "importance", "weight"), strict=True))


@pytest.fixture
def too_many_to_weigh(monkeypatch):
    monkeypatch.setattr(planning, "MAX_WEIGHED_MODELS", 4)


def test_a_weighed_search_draws_its_numbers_and_records_itself():
    result = analyse("subsets", DATA, candidates="y ~ .", by="aic", top=3)
    figure = result.figures["importance"]
    assert dict(zip(figure.y.names, figure.layers[0].right, strict=True)) == pytest.approx(IMPORTANCE)
    assert result.figures["by_size"].layers[1].y == pytest.approx([score(terms) for terms in MODELS[:3]])
    tiles = result.figures["inclusion"]
    assert tiles.layers[0].values == [[term in terms for terms in MODELS[:3]] for term in tiles.y.names]
    assert list(notices(result)) == ["selected-model"]
    assert result.record.seed is None
    assert result.record.sentences == (
        SEARCHED,
        f"{RANKED}, with weights taken over all of them. Coefficients were averaged by these weights, with standard "
        "errors that include the spread between models.",
    )


def test_the_averages_figure_is_per_standard_deviation():
    result = analyse("subsets", DATA, candidates="y ~ a + b", by="aic")
    slopes = np.linalg.lstsq(np.column_stack([np.ones(ROWS), COLUMNS["a"], COLUMNS["b"]]), Y)[0][1:]
    expected = slopes * [COLUMNS["a"].std(), COLUMNS["b"].std()]
    assert result.figures["averaged"].layers[2].x == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("by", "label", "floor"), [("aic", "AIC", "0.27"), ("bic", "BIC", "0.11")])
def test_the_caption_gives_a_useless_terms_floor_by_the_criterion_in_use(by, label, floor):
    note = analyse("subsets", DATA, candidates="y ~ .", by=by).tables["importance"].note
    assert f"By {label}, a useless term of one column gets about {floor} at the least, and 1 in 20 gets over" in note


def test_about_one_useless_term_in_20_passes_the_captions_mark():
    passed = []
    for seed in range(100):
        noise = dict(zip("cdef", np.random.default_rng(seed).normal(size=(4, ROWS)), strict=True))
        result = analyse("subsets", dataset(y=Y, a=COLUMNS["a"], b=COLUMNS["b"], **noise), candidates="y ~ .", top=1)
        mark = float(result.tables["importance"].note.split()[-1].rstrip("."))
        passed += [importance(result)[term] > mark for term in noise]
    assert 0.025 < np.mean(passed) < 0.08


@pytest.mark.usefixtures("too_many_to_weigh")
def test_a_sample_stands_for_all_models_however_few_are_listed():
    result = analyse("subsets", DATA, candidates="y ~ .", by="aic", top=2, seed=7)
    assert importance(result) == pytest.approx(IMPORTANCE, abs=0.01)
    assert values(result, "ranking", "weight") == pytest.approx(WEIGHTS[:2], rel=0.03)
    assert values(result, "search", "weights_over") == ["sample"]
    assert 0 < max(values(result, "importance", "sampling_error")) < 0.005
    assert min(values(result, "averaged", "full_sampling_error")) > 0
    assert result.finished
    assert result.record.seed == 7
    assert "estimated from a Markov chain sample of 3,000 of them" in result.record.sentences[-1]
    assert importance(analyse("subsets", DATA, candidates="y ~ .", by="aic", top=30, seed=7)) == importance(result)


@pytest.mark.usefixtures("too_many_to_weigh")
def test_the_proved_ranking_is_shown_first_and_outlives_a_cancel():
    class CancelledWhenSampling(Progress):
        def report(self, text, fraction=None):
            if text == "Sampling the models":
                assert values(self.partial, "search", "proved") == [True]
                self.cancel()

    result = subsets.run(DATA, subsets.SubsetsOptions(candidates="y ~ .", by="aic"), CancelledWhenSampling())
    assert values(result, "ranking", "terms") == [list(terms) for terms in MODELS[:20]]
    assert values(result, "search", "proved") == [True]
    assert list(result.tables) == ["search", "ranking", "coefficients"]
    assert list(notices(result)) == ["sampling-stopped", "selected-model"]
    assert not result.finished
    assert result.record.sentences[-1] == f"{RANKED}."


def test_a_search_cut_short_gives_no_importance():
    class CancelledOnceShown(Progress):
        @property
        def cancelled(self):
            return self.partial is not None

    noise = np.random.default_rng(0).normal(size=(150, 400))
    data = dataset(**{f"x{place}": column for place, column in enumerate(noise)})
    result = subsets.run(data, subsets.SubsetsOptions(candidates="x0 ~ ."), CancelledOnceShown())
    assert "importance" not in result.tables
    assert np.isnan(values(result, "ranking", "weight")).all()
    assert "not-proved" in notices(result)
    assert result.record.sentences[-1].endswith("was stopped before its end, so its leaders are not proved best.")


def test_ranking_only_keeps_exact_weights_and_samples_nothing(monkeypatch):
    options = {"candidates": "y ~ .", "by": "aic", "ranking_only": True}
    assert values(analyse("subsets", DATA, **options), "ranking", "weight") == pytest.approx(WEIGHTS[:20])
    monkeypatch.setattr(planning, "MAX_WEIGHED_MODELS", 4)
    result = analyse("subsets", DATA, **options)
    assert list(result.tables) == ["search", "ranking", "coefficients"]
    assert values(result, "search", "weights_over") == [None]
    assert result.finished


@pytest.mark.usefixtures("too_many_to_weigh")
def test_a_bounded_search_says_that_it_left_out_perfect_fits():
    data = dataset(y=COLUMNS["a"] + COLUMNS["b"], **COLUMNS)
    assert "fits perfectly is left out" in notices(analyse("subsets", data, candidates="y ~ ."))["unscored-models"]


def test_centred_and_uncentred_r2_are_never_compared():
    data = dataset(y=Y + 100, g=list("uv") * 30, level=100 + 5 * COLUMNS["c"], a=COLUMNS["a"])
    formula = "y ~ 0 + g + level + a"
    ranked = analyse("subsets", data, candidates=formula, by="adj_r2")
    assert np.all(np.diff(values(ranked, "ranking", "score")) < 0)
    assert "every R² here is centred" in notices(ranked)["uncentred"]
    best = values(ranked, "ranking", "size")[0]
    marked = analyse("sizes", data, candidates=formula, top=3).figures["adj_r2"].layers[2]
    assert marked.x == [best]
    assert marked.y == pytest.approx(values(ranked, "ranking", "score")[:1])


def test_sizes_names_and_marks_each_criterions_favourite():
    result = analyse("sizes", DATA, candidates="y ~ .")
    leaders = [min(itertools.combinations(COLUMNS, size), key=sse) for size in range(6)]
    by_variance = np.argmin([sse(terms) / (ROWS - 1 - len(terms)) for terms in leaders])
    by_cp = np.argmin([sse(terms) / sse(COLUMNS) * (ROWS - 6) + 2 * len(terms) for terms in leaders])
    assert result.tables["sizes"].note == (
        f"Of these models, BIC favours 2 terms; Adj. R² favours {by_variance} terms; Cp favours {by_cp} terms."
    )
    assert result.figures["bic"].layers[0].y == pytest.approx([bic(terms) for terms in leaders])
    assert result.figures["bic"].layers[2].y == pytest.approx([bic("ab")])
    assert result.record.sentences == (SEARCHED, "An exact search found the best model of each size.")


def test_sizes_names_the_best_model_when_a_wide_factor_hides_it():
    data = dataset(y=0.6 * COLUMNS["c"] + COLUMNS["d"], c=COLUMNS["c"], g=[f"g{row % 40}" for row in range(ROWS)])
    result = analyse("sizes", data, candidates="y ~ c + g")
    assert ["c"] not in values(result, "sizes", "terms")
    assert notices(result)["best-not-listed"].endswith("the leader of its size: c.")
    assert not any(values(result, "sizes", "strong"))


def test_stepwise_draws_its_path_and_records_both_ends():
    result = analyse("stepwise", DATA, candidates="y ~ .", by="bic", start="y ~ b")
    assert notices(result)["selected-terms"] == "Selected: a and b."
    assert result.figures["path"].y.names == ["Start", "+ a"]
    assert result.figures["path"].layers[0].x == pytest.approx([bic("b"), bic("ab")])
    assert result.record.models["start"] == "y ~ b"
    assert result.record.models["chosen"] == "y ~ a + b"
    assert result.record.sentences == (
        SEARCHED,
        "Stepwise selection in both directions by BIC, starting from the model with b, chose a and b.",
    )


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ({"by": "bic", "start": "y ~ a + b"}, "No open move improves on the starting model."),
        ({"by": "p", "start": "y ~ a + b", "enter": 0.001}, "No open move passes its F test."),
        ({"max_terms": 0}, "No move is open from the starting model."),
    ],
)
def test_stepwise_says_why_it_made_no_move(options, note):
    assert analyse("stepwise", DATA, candidates="y ~ .", **options).tables["path"].note == note


def test_stepwise_says_when_the_cap_stopped_it():
    result = analyse("stepwise", DATA, candidates="y ~ .", max_terms=1)
    assert notices(result)["stopped-cap"] == "The search stopped at the size cap."


def test_moves_draws_each_change_and_records_the_model():
    result = analyse("moves", DATA, formula="y ~ b", scope="y ~ a + b")
    figure = result.figures["moves"]
    assert figure.y.names == ["+ a", "− b"]
    assert figure.layers[0].right == pytest.approx([score("ab") - score("b")])
    assert figure.layers[1].right == pytest.approx([score("") - score("b")])
    assert result.tables["moves"].note == "The first move lowers AIC."
    assert result.record.models == {"candidates": "y ~ b + a", "current": "y ~ b"}


@pytest.mark.parametrize(
    ("formula", "note"),
    [
        ("y ~ a + b", "No single move lowers AIC."),
        ("exact ~ a", "Adding b gives a perfect fit, for which AIC is undefined."),
        ("exact ~ a + b", "AIC cannot judge these moves: it is undefined for a perfect fit, or with so few rows."),
    ],
)
def test_the_verdict_on_the_moves(formula, note):
    data = dataset(y=Y, exact=COLUMNS["a"] + COLUMNS["b"], **COLUMNS)
    scope = f"{formula.split()[0]} ~ a + b"
    assert analyse("moves", data, formula=formula, scope=scope).tables["moves"].note == note
