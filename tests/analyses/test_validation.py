import numpy as np
import pytest

from regsel_desktop.engine import threads
from regsel_desktop.engine.resampling.repeats import draw_counts
from regsel_desktop.engine.resampling.tasks import batches
from regsel_desktop.messages import Refusal
from tests.support import analyse, dataset, example, notices, values


def simulated(seed, rows, columns, signal, **more):
    random = np.random.default_rng(seed)
    x = random.normal(size=(columns, rows))
    return dataset(
        y=signal * (x[0] + x[1]) + random.normal(size=rows), **{f"x{i}": column for i, column in enumerate(x)}, **more
    )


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
    assert luck["honest_r2"] < 0 and luck["same_model"] < 0.05 and luck["shuffled_p"] > 0.2


def test_a_strong_signal_is_confirmed():
    luck = typical_luck(300, 8, 2, by="bic")
    # The true R² is 8 / 9.
    assert [luck["honest_r2"], luck["apparent_r2"]] == pytest.approx([8 / 9] * 2, abs=0.015)
    # Across resamples a useless term's t has variance 2, so each of six passes BIC's bar of 2.39 with chance 0.09.
    assert luck["same_model"] == pytest.approx(0.91**6, abs=0.15)
    assert luck["shuffled_r2"] < 0.02 and luck["shuffled_p"] == 1 / 201


def test_the_simplest_size_within_one_standard_error_is_the_true_one():
    rows = analyse("validate", simulated(2, 200, 8, 2), candidates="y ~ .").tables["sizes"].rows
    assert next(row["terms"] for row in rows if "Simplest" in row["pick"]) == ["x0", "x1"]


@pytest.mark.parametrize(
    ("method", "scheme", "rows"),
    [("backward", "bootstrap", 60), ("subsets", "subsample", 60), ("both", "bootstrap", 70_000)],
)
def test_a_resample_gives_what_the_search_gives_on_those_rows(method, scheme, rows):
    data = simulated(3, rows, 5, 0.3, w=np.random.default_rng(0).uniform(1, 3, rows))
    shared = {"candidates": "y ~ . - w", "weights": "w", "by": "aic"}
    estimates = []
    for counts in np.concatenate([draw_counts(rows, scheme, 7, batch) for batch in batches(6, rows * 6)]):
        taken = dataset(**{name: column.values.repeat(counts.astype(int)) for name, column in data.columns.items()})
        if method == "subsets":
            terms = values(analyse("subsets", taken, **shared), "ranking", "terms")[0]
        else:
            terms = values(analyse("stepwise", taken, direction=method, **shared), "selected", "term")
        fit = analyse("fit", taken, formula=f"y ~ {' + '.join(['1', *terms])}", weights="w")
        found = dict(zip(values(fit, "coefficients", "term"), values(fit, "coefficients", "estimate"), strict=True))
        estimates.append([found.get(name, 0) for name in ("(Intercept)", "x0", "x1", "x2", "x3", "x4")])
    result = analyse("stability", data, method=method, scheme=scheme, resamples=6, seed=7, **shared)
    assert values(result, "coefficients", "sd") == pytest.approx(np.std(estimates, axis=0, ddof=1))
    assert values(result, "coefficients", "left_out") == pytest.approx((np.array(estimates) == 0).mean(axis=0))


def test_a_seed_gives_one_result_on_any_number_of_threads(monkeypatch):
    def outcome(cores, seed):
        monkeypatch.setattr(threads, "CORES", cores)
        return analyse("luck", simulated(4, 60, 6, 0.5), candidates="y ~ .", seed=seed).tables["luck"].rows

    assert outcome(1, 5) == outcome(4, 5) != outcome(4, 6)


def test_a_holdout_by_column_and_groups_that_stay_together():
    random = np.random.default_rng(0)
    subject = np.arange(60) // 6
    y, test = random.normal(size=10)[subject], np.arange(60) >= 45
    data = dataset(y=y, x=random.normal(size=60), subject=subject, part=np.where(test, "Test", "Train").tolist())
    held = analyse("validate", data, candidates="y ~ x", split="holdout", fold_column="part", rivals=())
    assert values(held, "error", "rmse")[0] == pytest.approx(np.sqrt(((y[test] - y[~test].mean()) ** 2).mean()))
    grouped = analyse("validate", data, candidates="y ~ x", group_column="subject", rivals=())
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


@pytest.mark.parametrize(("alpha", "penalty"), [(1, 2), (0.5, 0.3), (0, 0.5), (1, None)])
@pytest.mark.parametrize("locked", [(), ("age",)])
def test_a_penalised_fit_meets_the_conditions_of_its_optimum(alpha, penalty, locked):
    data = example("diabetes").data
    result = analyse("penalized", data, candidates="y ~ .", alpha=alpha, lambda_=penalty, force=locked)
    *x, y = (column.values for column in data.columns.values())
    intercept, *slopes = values(result, "coefficients", "estimate")
    residuals, spread = y - intercept - np.array(slopes) @ x, np.std(x, axis=1)
    pull, standardised = x @ residuals / len(y) / spread, slopes * spread
    penalties = values(result, "penalty", "lambda")[0] * np.array(
        [name not in locked for name in list(data.columns)[:-1]]
    )
    assert residuals.mean() == pytest.approx(0, abs=1e-9)
    wanted = penalties * (alpha * np.sign(standardised) + (1 - alpha) * standardised)
    assert np.where(standardised != 0, abs(pull - wanted) < 1e-5, abs(pull) <= penalties * alpha + 1e-5).all()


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
