"""Lasso, ridge and elastic net: against glmnet, and by the conditions of their optimum."""

import numpy as np
import pytest

from tests.support import analyse, dataset, example, notices, values


@pytest.mark.parametrize(("alpha", "penalty"), [(1, 2), (0.5, 0.3), (0, 0.5), (1, None)])
@pytest.mark.parametrize("locked", [(), ("age",)])
def test_a_penalised_fit_meets_the_conditions_of_its_optimum(alpha, penalty, locked):
    data = example("diabetes").data
    result = analyse("penalized", data, candidates="y ~ .", alpha=alpha, lambda_=penalty, force=locked)
    *x, y = (column.values for column in data.columns.values())
    intercept, *slopes = values(result, "coefficients", "estimate")
    residuals = y - intercept - np.array(slopes) @ x
    sds = np.std(x, axis=1)
    gradient = x @ residuals / len(y) / sds
    standardised = slopes * sds
    (used,) = values(result, "penalty", "lambda")
    penalties = np.array([0 if name in locked else used for name in list(data.columns)[:-1]])
    assert residuals.mean() == pytest.approx(0, abs=1e-9)
    wanted = penalties * (alpha * np.sign(standardised) + (1 - alpha) * standardised)
    assert np.where(standardised != 0, abs(gradient - wanted) < 1e-5, abs(gradient) <= penalties * alpha + 1e-5).all()


def test_the_cross_validated_lasso_is_glmnets():
    # cv.glmnet(x, y, lambda = top * 10^seq(0, -3, length = 60), foldid = 0:441 %% 5 + 1), converged to 1e-16
    columns = {name: column.values for name, column in example("diabetes").data.columns.items()}
    data = dataset(**columns, fold=np.arange(442) % 5 + 1)
    best, simplest = (
        analyse("penalized", data, candidates="y ~ .", fold_column="fold", rule=rule) for rule in ("best", "simplest")
    )
    facts = best.tables["penalty"].rows[0]
    assert [facts[key] for key in ("lambda", "lambda_best", "lambda_1se")] == pytest.approx(
        [0.8432195414, 0.8432195414, 7.7990617251]
    )
    assert values(best, "coefficients", "estimate") == pytest.approx(
        [-238.7384965, 0, -19.270482, 5.6368277, 1.032273, -0.1625126, 0, -0.7835372, 0.6097039, 47.1371872, 0.2331144],
        rel=1e-4,
    )
    assert values(simplest, "coefficients", "estimate") == pytest.approx(
        [-207.5565046, 0, 0, 5.311042, 0.588317, 0, 0, -0.3436369, 0, 39.0040366, 0], rel=1e-5
    )
    _, curve, chosen = best.figures["errors"].layers
    assert [curve.y[at] for at in (0, 9, 29, 59)] == pytest.approx([77.0285, 59.34746, 54.41982, 54.38553], rel=1e-4)
    assert 10**chosen.at == pytest.approx(0.8432195414)
    bmi = next(layer for layer in best.figures["paths"].layers if layer.label == "bmi")
    assert bmi.y[bmi.x.index(pytest.approx(chosen.at))] == pytest.approx(5.6368277 * columns["bmi"].std(), rel=1e-3)
    assert simplest.notices[0].message.startswith("Lasso keeps 4 terms.")
    assert simplest.notices[0].remedy.action.formula == "y ~ bmi + bp + s3 + s5"
    assert "within one standard error of the lowest error by the 5 folds of fold" in simplest.record.sentences[-1]


def with_factors(names="abcd", sides="lr"):
    """The same data under any names for the levels of g and h, which decide their baselines. k is noise."""
    random = np.random.default_rng(0)
    g = random.choice(4, 150, p=[0.1, 0.2, 0.3, 0.4])
    h = random.choice(2, 150)
    noise = random.choice(5, 150)
    x = random.normal(size=150) + g
    y = x + (g == 0) - (g == 2) + x * h + random.normal(size=150)
    return dataset(
        y=y, x=x, g=[names[i] for i in g], h=[sides[i] for i in h], k=list(map(str, noise)), w=random.uniform(1, 4, 150)
    )


@pytest.mark.parametrize("alpha", [1, 0.5, 0])
def test_the_fit_does_not_depend_on_the_baselines(alpha):
    def fitted(data):
        result = analyse("penalized", data, candidates="y ~ x * h + g * h + k", alpha=alpha, weights="w")
        columns = {"(Intercept)": np.ones(150), "x": data.columns["x"].values}
        for name in "ghk":
            factor = data.columns[name]
            columns |= {name + level: factor.values == code for code, level in enumerate(factor.levels)}
        fit = np.zeros(150)
        for row in result.tables["coefficients"].rows:
            column = np.prod([columns[part] for part in row["term"].split(":")], axis=0)
            fit += row["estimate"] * column
        return fit, result.notices[0].remedy.action.formula

    fit, formula = fitted(with_factors())
    renamed_fit, renamed_formula = fitted(with_factors("zbad", "rl"))
    assert renamed_fit == pytest.approx(fit, abs=1e-6)
    assert renamed_formula == formula


@pytest.mark.parametrize("alpha", [1, 0.5, 0])
def test_a_factors_block_meets_the_conditions_of_its_optimum(alpha):
    data = with_factors()
    result = analyse("penalized", data, candidates="y ~ x + g + k", alpha=alpha, lambda_=0.25)
    y, x, g, k = (data.columns[name].values for name in "yxgk")
    blocks = [x[:, None], np.eye(4)[g.astype(int), 1:], np.eye(5)[k.astype(int), 1:]]
    intercept, *slopes = values(result, "coefficients", "estimate")
    residuals = y - intercept - np.hstack(blocks) @ slopes
    kept = []
    for block, own in zip(blocks, np.split(slopes, [1, 4]), strict=True):
        centred = block - block.mean(axis=0)
        axes = np.linalg.qr(centred)[0] / np.sqrt(150)
        gradient = residuals @ axes
        part = centred @ own @ axes
        threshold = 0.25 * alpha * np.sqrt(len(own))
        kept.append(bool(own.all()))
        if own.any():
            assert gradient == pytest.approx(
                threshold * part / np.linalg.norm(part) + 0.25 * (1 - alpha) * part, abs=1e-8
            )
        else:
            assert np.linalg.norm(gradient) <= threshold
    assert kept[:2] == [True, True]
    if alpha == 1:
        assert not kept[2]


@pytest.mark.parametrize("alpha", [1, 0.5, 0])
@pytest.mark.parametrize(("rows", "columns"), [(200, 5), (60, 80)])
def test_the_path_reaches_terms_beside_a_dominant_one(alpha, rows, columns):
    random = np.random.default_rng(0)
    x = random.normal(size=(columns, rows))
    data = dataset(y=1e5 * x[0] + 2 * x[1] + random.normal(size=rows) / 4, **{f"x{i}": v for i, v in enumerate(x)})
    result = analyse("penalized", data, candidates="y ~ .", alpha=alpha)
    assert "not-converged" not in notices(result)
    if alpha == 1 or rows > columns:
        assert values(result, "coefficients", "estimate")[2] == pytest.approx(2, abs=0.25)


def test_the_path_reaches_a_signal_in_the_difference_of_two_near_twins():
    shared, gap, other, noise = np.random.default_rng(0).normal(size=(4, 200))
    data = dataset(y=3 * gap + other + noise, a=shared, b=shared + gap / 5000, c=other)
    result = analyse("penalized", data, candidates="y ~ .")
    assert values(result, "coefficients", "estimate")[2] == pytest.approx(15_000, rel=0.1)


@pytest.mark.parametrize("options", [{}, {"alpha": 0}, {"lambda_": 0}])
def test_a_penalty_obeys_the_rules_of_the_search(options):
    data = example("diabetes").data
    rules = {"max_terms": 3, "apart": (("bmi", "s5"),), "force": ("age",)}
    rows = analyse("penalized", data, candidates="y ~ .", **rules, **options).tables["coefficients"].rows
    kept = {row["term"] for row in rows[1:] if row["estimate"]}
    assert len(kept) == 3
    assert {"age", "bmi"} <= kept
    assert "s5" not in kept


@pytest.mark.parametrize("seed", range(4))
def test_agreement_and_penalised_give_one_lasso(seed):
    shared = {"candidates": "y ~ .", "seed": seed, "folds": 4 + seed}
    data = example("diabetes").data
    lasso = analyse("agreement", data, **shared).tables["searches"].rows[-1]
    assert lasso["search"] == "Lasso by cross-validation"
    assert lasso["formula"] == analyse("penalized", data, **shared).notices[0].remedy.action.formula
