"""The headline and the report card of yes/no and count models. The numbers are from tests/reference/chances.R."""

import numpy as np
import pytest
from scipy.special import expit

from regsel_desktop.actions import ChangeOptions
from regsel_desktop.models.calibration import Calibration, rate_among_likeliest
from tests.analyses.effects_support import ROW, UNIFORM, G, X, chances_table
from tests.support import analyse, dataset

DATA = chances_table()


def card(formula, data=DATA, **options):
    """Each check's row, with its remedy."""
    table = analyse("findings", data, formula=formula, **options).tables["report_card"]
    return {row["check"]: {**row, "remedy": remedy} for row, remedy in zip(table.rows, table.remedies, strict=True)}


def failed(checks):
    return {key for key, row in checks.items() if row["passed"] is False}


def test_the_headline_names_the_event_and_rests_on_held_out_chances():
    result = analyse("findings", DATA, formula="left ~ x + g + z")
    assert result.sections[0].text.splitlines() == [
        "The model ranks cases fairly well: in its top fifth the rate of left is 62%, against 30% overall.",
        "That fifth holds 41% of all cases with that outcome. "
        "Given one case with that outcome and one without, the model ranks the first higher 75% of the time "
        "(AUC 0.75), where a coin would manage 50%.",
        "All that is on rows that it has not seen. It rests on 3 variables and 240 rows.",
    ]
    (row,) = result.tables["headline"].rows
    expected = {"auc": 0.7459601, "rate": 0.3041667, "top_rate": 0.625, "log_loss": 0.5313025, "brier": 0.1759574}
    assert {key: row[key] for key in expected} == pytest.approx(expected, rel=1e-6)
    assert result.figures["accuracy"].title == "Do the chances come true?"


def test_a_model_of_noise_has_no_findings():
    result = analyse("findings", DATA, formula="left ~ z + flag")
    assert result.sections[0].text.startswith("The model does not predict left better than its overall rate of 30%")
    assert "effects" not in result.tables


def test_the_average_that_a_count_must_beat_allows_for_exposure():
    hours = 10.0 ** (ROW % 3)
    data = dataset(y=np.random.default_rng(0).poisson(hours), hours=hours, x=X)
    (row,) = analyse("findings", data, formula="y ~ x + offset(log(hours))", family="poisson").tables["headline"].rows
    assert row["guess_mae"] == pytest.approx(np.abs(data.columns["y"].values - hours).mean(), rel=0.03)
    assert not row["beats_average"]


def test_a_yes_or_no_model_gets_its_own_checks():
    checks = card("left ~ x + g + z")
    assert not {"skew", "spread", "yes_or_no", "dispersion", "zeros"} & set(checks)
    assert not failed(checks)
    assert checks["rows"]["message"] == "There are 73 events for 4 coefficients, which is enough."
    assert card("left ~ ns(x, 4) * g")["rows"]["message"].startswith("Only 73 events for 14 coefficients.")


def test_sound_models_seldom_fail_a_check():
    random = np.random.default_rng(0)
    failures = 0
    for family in ["binomial", "poisson", "negbin"] * 8:
        x = random.normal(size=300)
        mean = np.exp(0.5 * x) * (random.gamma(2, 0.5, 300) if family == "negbin" else 1)
        y = random.random(300) < expit(x - 1) if family == "binomial" else random.poisson(mean)
        failures += bool(failed(card("y ~ x + z", dataset(y=y, x=x, z=random.normal(size=300)), family=family)))
    assert failures <= 2


def test_a_missed_curve_fails_and_its_remedy_mends_it():
    check = card("humped ~ x")["curvature"]
    assert check["message"] == "A curve fits clearly better than a straight line for x."
    assert not failed(card(check["remedy"].action.formula))


def test_overdispersion_is_mended_by_the_negative_binomial():
    checks = card("claims ~ x + g", family="poisson")
    finding = "The rows vary 5.9 times as much as the model allows for, so intervals are too narrow."
    assert checks["dispersion"]["message"] == finding
    assert checks["dispersion"]["remedy"].action == ChangeOptions({"family": "negbin"})
    assert checks["zeros"]["message"].startswith("The count is 0 in 83 rows, and the model expects that in 34. Some")
    assert not {"dispersion", "zeros"} & failed(card("claims ~ x + g", family="negbin"))


def test_a_level_without_events_is_named():
    data = chances_table(y=(UNIFORM < 0.5) & (G != "b"))
    message = card("y ~ x + g", data)["separation"]["message"]
    assert message.startswith("The outcome of 80 rows follows without fail from g")


def test_chances_that_do_not_come_true_fail():
    random = np.random.default_rng(0)
    x = random.normal(size=2000)
    y = random.random(2000) < np.where(x > 0, 0.7, 0.05)
    assert "calibration" in failed(card("y ~ x", dataset(y=y, x=x)))


def test_equal_chances_stay_together():
    y = np.array([1.0, 0, 0, 0, 0, 0, 1, 1, 1, 0])
    chances = np.array([0.1] * 6 + [0.8] * 4)
    assert rate_among_likeliest(y, chances, np.ones(10), 0.2) == 0.75
    groups = Calibration.of(y, chances, np.ones(10))
    assert groups.observed == pytest.approx([1 / 6, 0.75])
    assert [end[1] for end in groups.interval(0.95)] == pytest.approx([0.3006418, 0.9544127])  # Wilson, 3 of 4


def test_a_difference_never_stands_beside_a_ratio_that_points_the_other_way():
    # Where z is low, the average log count falls with x. The average count rises, since large counts have a high w.
    random = np.random.default_rng(0)
    x, w = random.uniform(-1, 1, (2, 3000))
    z = random.integers(0, 2, 3000)
    y = random.poisson(np.exp(2 + 2 * w + x * (-0.1 + 1.5 * z + 0.4 * w)))
    result = analyse("findings", dataset(y=y, x=x, z=z, w=w), formula="y ~ x * z + x * w", family="poisson")
    (sentence,) = [row["sentence"] for row in result.tables["effects"].rows if row["variable"] == "x"]
    assert "depends on z, from +" in sentence
    assert "rate ratio 0." not in sentence
    assert "rate ratio 1." in sentence or "rate ratio 2" in sentence
