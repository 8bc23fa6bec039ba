"""Validate, Luck, Stability and Agreement, against fits by hand and data whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest

from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.design.matrix import Design
from regsel_desktop.engine import threads
from regsel_desktop.engine.resampling.row_counts import draw_rows
from regsel_desktop.messages import Refusal
from regsel_desktop.models import samples
from regsel_desktop.progress import Progress
from tests.support import analyse, dataset, example, notices, values


def simulated(seed, rows, columns, signal, **more):
    """Independent columns x0, x1 and so on, of which the first two have a slope of `signal`."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(columns, rows))
    y = signal * (x[0] + x[1]) + random.normal(size=rows)
    predictors = {f"x{place}": column for place, column in enumerate(x)}
    return dataset(y=y, **predictors, **more)


def typical_luck(rows, columns, signal, **options):
    """The median over nine data sets, since any one of them is itself lucky or unlucky."""
    results = [
        analyse("luck", simulated(seed, rows, columns, signal), candidates="y ~ .", **options) for seed in range(9)
    ]
    return {
        field.key: np.median([values(result, "luck", field.key) for result in results])
        for field in results[0].tables["luck"].fields
    }


def test_pure_noise_is_exposed():
    luck = typical_luck(50, 25, 0, method="backward")
    assert luck["apparent_r2"] > 0.25
    assert luck["honest_r2"] < 0
    assert luck["same_model"] < 0.05
    assert luck["shuffled_p"] > 0.2


def test_a_strong_signal_is_confirmed():
    luck = typical_luck(300, 8, 2, by="bic")
    # The true R² is 8 / 9.
    assert [luck["honest_r2"], luck["apparent_r2"]] == pytest.approx([8 / 9] * 2, abs=0.015)
    # In a subsample of 190 rows, each of six useless terms passes BIC's bar of |t| = 2.29 with chance 0.022.
    assert luck["same_model"] == pytest.approx(0.978**6, abs=0.1)
    assert luck["shuffled_r2"] < 0.02
    assert luck["shuffled_p"] == 1 / 201


def test_the_simplest_size_within_one_standard_error_is_the_true_one():
    rows = analyse("validate", simulated(2, 200, 8, 2), candidates="y ~ .").tables["sizes"].rows
    assert next(row["terms"] for row in rows if "Simplest" in row["pick"]) == ["x0", "x1"]


@pytest.mark.parametrize(
    ("method", "scheme", "rows"),
    [("backward", "bootstrap", 60), ("subsets", "subsample", 60), ("both", "bootstrap", 4000)],
)
def test_a_resample_gives_what_the_search_gives_on_those_rows(method, scheme, rows):
    data = simulated(3, rows, 5, 0.3, w=np.random.default_rng(0).uniform(1, 3, rows))
    shared = {"candidates": "y ~ . - w", "weights": "w", "by": "aic"}
    estimates = []
    batches = [draw_rows(np.arange(rows), scheme, 7, batch) for batch in (range(8), range(8, 16))]
    for counts in np.concatenate([batch.of(np.arange(8)) for batch in batches]):
        taken = dataset(**{name: column.values.repeat(counts.astype(int)) for name, column in data.columns.items()})
        if method == "subsets":
            terms = values(analyse("subsets", taken, **shared), "ranking", "terms")[0]
        else:
            terms = values(analyse("stepwise", taken, direction=method, **shared), "selected", "term")
        fit = analyse("fit", taken, formula=f"y ~ {' + '.join(['1', *terms])}", weights="w")
        found = dict(zip(values(fit, "coefficients", "term"), values(fit, "coefficients", "estimate"), strict=True))
        estimates.append([found.get(name, 0) for name in ("(Intercept)", "x0", "x1", "x2", "x3", "x4")])
    result = analyse("stability", data, method=method, scheme=scheme, resamples=16, seed=7, **shared)
    estimates = np.array(estimates)
    if scheme == "subsample":  # the delete-d jackknife, for 38 rows kept and 22 left out
        for column in filter(np.any, estimates.T):
            inside = column[column != 0]
            column[column != 0] = inside.mean() + (inside - inside.mean()) * np.sqrt(38 / 22)
    assert values(result, "coefficients", "sd") == pytest.approx(np.std(estimates, axis=0, ddof=1))
    assert values(result, "coefficients", "left_out") == pytest.approx((estimates == 0).mean(axis=0))


def test_a_seed_gives_one_result_on_any_number_of_threads(monkeypatch):
    def outcome(cores, seed):
        monkeypatch.setattr(threads, "CORES", cores)
        return analyse("luck", simulated(4, 60, 6, 0.5), candidates="y ~ .", seed=seed).tables["luck"].rows

    assert outcome(1, 5) == outcome(4, 5) != outcome(4, 6)


def test_a_holdout_by_column_and_groups_that_stay_together():
    random = np.random.default_rng(0)
    subject = np.arange(60) // 6
    y = random.normal(size=10)[subject]
    test = np.arange(60) >= 45
    data = dataset(y=y, x=random.normal(size=60), subject=subject, part=np.where(test, "Test", "Train").tolist())
    held = analyse("validate", data, candidates="y ~ x", split="holdout", fold_column="part", rivals=())
    assert values(held, "error", "rmse")[0] == pytest.approx(np.sqrt(((y[test] - y[~test].mean()) ** 2).mean()))
    grouped = analyse("validate", replace(data, groups="subject"), candidates="y ~ x", rivals=())
    errors = [(y[subject == one] - y[subject != one].mean()) ** 2 for one in range(10)]
    rmse = np.sqrt(np.mean(errors))
    assert values(grouped, "error", "rmse")[0] == pytest.approx(rmse)
    assert values(grouped, "error", "rmse_se")[0] == pytest.approx(
        np.mean(errors, axis=1).std(ddof=1) / np.sqrt(10) / (2 * rmse)
    )


def test_a_rare_level_is_reported_and_never_read_as_the_baseline():
    data = simulated(5, 30, 2, 1, g=["a", "b"] * 14 + ["a", "rare"])
    data.columns["y"].values[-1] = 1e6
    result = analyse("validate", data, candidates="y ~ .", formulas=("y ~ x0 + g",), split="loo", rivals=())
    assert "row 30" in notices(result)["unseen-level"]
    assert values(result, "error", "rmse")[1] < 2
    assert "resamples-lose-rank" in notices(analyse("stability", data, candidates="y ~ .", resamples=50))


def test_folds_that_are_too_small_are_said():
    data = simulated(6, 16, 10, 1)
    result = analyse("validate", data, candidates="y ~ .", folds=2, method="forward", by="aicc", rivals=())
    assert {"thin-training", "procedure-failed"} <= notices(result).keys()
    with pytest.raises(Refusal, match="folds are too small"):
        analyse("validate", data, candidates="y ~ .", folds=2, method="backward")


def test_the_agreement_grid_holds_each_search():
    data = example("cement").data
    rows = {
        row["search"]: row["terms"] for row in analyse("agreement", data, candidates="y ~ .").tables["searches"].rows
    }
    # The well-known answers for Hald's data.
    assert rows["All subsets by AICc"] == ["x1", "x2"]
    assert rows["Forward by AIC"] == ["x1", "x2", "x4"]


def test_the_bootstrap_of_an_indirect_effect_is_near_sobels_interval():
    x, first, second = np.random.default_rng(1).normal(size=(3, 2000))
    m = 5 * x + 10 * first
    result = analyse("effect", dataset(y=0.05 * m + second, x=x, m=m), formula="y ~ x", of="x", mediator="m")
    _, a, b, _ = result.tables["steps"].rows
    indirect = result.tables["effects"].rows[2]
    margin = 1.96 * np.hypot(a["estimate"] * b["std_error"], b["estimate"] * a["std_error"])
    assert indirect["estimate"] == pytest.approx(a["estimate"] * b["estimate"])
    assert [indirect["estimate"] - indirect["ci_low"], indirect["ci_high"] - indirect["estimate"]] == pytest.approx(
        [margin] * 2, rel=0.15
    )


@pytest.mark.parametrize("name", ["luck", "validate", "stability", "agreement", "penalized"])
def test_what_is_too_large_to_resample_is_refused_before_the_rows_are_reduced(name, monkeypatch):
    monkeypatch.setattr(samples, "MAX_CELLS", 200)
    monkeypatch.setattr(Design, "problem", lambda *_: pytest.fail("the rows were reduced"))
    analysis = analysis_named(name)
    for ask in (analysis.estimate, analysis.run):
        with pytest.raises(Refusal, match="too large to resample"):
            ask(simulated(0, 50, 4, 1), analysis.options(candidates="y ~ ."), Progress())


def test_lucks_verdict_and_figure_give_the_numbers_of_a_fit_by_hand():
    data = simulated(1, 60, 2, 2)
    y, *x = (column.values for column in data.columns.values())
    columns = np.column_stack([np.ones(60), *x])
    hat = columns @ np.linalg.pinv(columns)
    total = ((y - y.mean()) ** 2).sum()
    r2 = 1 - ((y - hat @ y) ** 2).sum() / total
    honest = 1 - (((y - hat @ y) / (1 - hat.diagonal())) ** 2).sum() / (total * (60 / 59) ** 2)
    result = analyse("luck", data, candidates="y ~ .", split="loo", by="bic")
    assert result.notices[0].message == (
        f"Stepwise by BIC selects 2 terms with an R² of {r2:.2f}, and reaches {honest:.2f} on rows that it has not "
        "seen. It selects the same model in 100% of resamples, and with the response shuffled it typically finds an "
        "R² of 0.00, doing as well as on the data in 0 of 200 tries."
    )
    boxes, rule = result.figures["shuffled"].layers
    assert rule.at == pytest.approx(r2)
    assert sum(boxes.top) == 200
    assert max(boxes.right) < 0.5
    assert result.record.sentences[-1] == (
        "The optimism of stepwise selection in both directions by BIC was measured by leaving out one row at a time, "
        "200 subsamples of 63.2% of the rows and 200 shuffles of the response."
    )
    noise = analyse("luck", simulated(0, 50, 25, 0), candidates="y ~ .", method="backward", trials=20)
    assert "worse than predicting the mean" in noise.notices[0].message


def test_luck_does_without_subsamples_that_are_too_small_for_the_search():
    result = analyse("luck", simulated(0, 30, 20, 1), candidates="y ~ .", method="backward", trials=20)
    assert "subsamples-too-small" in notices(result)
    assert np.isnan(values(result, "luck", "same_model")[0])
    assert "same model" not in result.notices[0].message
    assert "subsamples" not in result.record.sentences[-1]


def test_validates_figures_and_offer_follow_its_tables():
    result = analyse("validate", simulated(2, 200, 8, 2), candidates="y ~ .", rivals=())
    rmse = values(result, "error", "rmse")
    rule, _, points = result.figures["error"].layers
    assert points.x == pytest.approx(rmse)
    assert rule.at == pytest.approx(min(rmse))
    assert rmse == pytest.approx([3, 1, 1], rel=0.12)  # the response's SD, and then the noise's
    by_size = values(result, "sizes", "rmse")
    assert result.figures["sizes"].layers[1].y == pytest.approx(by_size)
    (offer,) = (notice for notice in result.notices if notice.remedy)
    assert offer.message.startswith(f"The error is lowest with {np.argmin(by_size)} terms")
    assert offer.message.endswith("2 terms, and no smaller model is within one standard error.")
    assert offer.remedy.action.formula == "y ~ x0 + x1"


def test_a_fixed_model_that_the_search_chose_is_not_crowned():
    data = simulated(0, 50, 25, 0)
    chosen = analyse("luck", data, candidates="y ~ .", trials=20).notices[0].remedy.action.formula
    result = analyse("validate", data, candidates="y ~ .", formulas=(chosen,), rivals=())
    rows = {row["procedure"]: row for row in result.tables["error"].rows}
    assert rows["model1"]["rmse"] < rows["mean"]["rmse"] < rows["selected"]["rmse"]
    assert rows["mean"]["strong"]
    assert not rows["model1"]["strong"]
    assert "chosen-on-these-rows" in notices(result)


def test_a_dotted_formula_builds_on_the_candidates():
    data = simulated(0, 40, 3, 1, fold=np.arange(40) % 4 + 1)
    dotted = ("y ~ x2", ". ~ . + I(x0^2)", ". ~ . - x1")
    result = analyse("validate", data, candidates="y ~ . - x2", formulas=dotted, fold_column="fold", rivals=())
    assert [result.record.models[key] for key in ("model2", "model3")] == ["y ~ x0 + x1 + I(x0^2)", "y ~ x0"]
    assert values(result, "error", "mean_terms")[2:5] == [1, 3, 1]
    assert result.record.seed is None


def test_the_record_names_only_the_rivals_that_ran():
    many = analyse("validate", simulated(0, 120, 40, 1), candidates="y ~ .", folds=2)
    assert "subsets-skipped" in notices(many)
    assert many.record.sentences[-1].endswith("alone, beside lasso (tuned by 5 inner folds) on the same split.")
    few = analyse("validate", simulated(0, 60, 3, 1), candidates="y ~ .", by="p", rivals=("stepwise", "subsets"))
    assert few.record.sentences[-1].endswith("alone, beside a search of all subsets by AIC on the same split.")
