"""The total of a run of forecasts, by hand and by simulation, and the advice that goes with them."""

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

from regsel_desktop.analyses.answers._time_checks import check_autocorrelation
from regsel_desktop.analyses.shared.forecasts import in_time as forecast_of
from regsel_desktop.analyses.shared.new_rows import next_periods
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.models.forecast_total import total_of
from regsel_desktop.models.inference import Estimates
from regsel_desktop.models.own_scale import OwnScale
from regsel_desktop.results.amounts import amount
from regsel_desktop.units import PLAIN
from tests.analyses.time_support import asked, autoregressive, fitted, in_time, panel


def said(result):
    return {notice.code: notice.message for notice in result.notices}


def test_the_total_of_a_trend_has_the_textbook_interval():
    y = (50 + np.arange(40) + np.random.default_rng(3).normal(0, 4, 40)).round()
    x = np.c_[np.ones(46), np.arange(46)]
    estimates, (squares,), *_ = np.linalg.lstsq(x[:40], y)
    summed = x[40:].sum(axis=0)
    error = np.sqrt(squares / 38 * (6 + summed @ np.linalg.inv(x[:40].T @ x[:40]) @ summed))
    total = summed @ estimates
    low, high = stats.t.interval(0.95, 38, total, error)
    whole, each = ([amount(value / count, PLAIN) for value in (total, low, high)] for count in (1, 6))
    assert said(asked("predict", in_time(y=y[None]), formula="y ~ t", periods=6))["forecast-total"] == (
        f"From t 40 to t 45, y should average {each[0]} a period, or {whole[0]} in all "
        f"(95% range: {whole[1]} to {whole[2]})."
    )
    measured = in_time(y=y[None] + 1e-6)  # no longer counts, so with no total
    assert said(asked("predict", measured, formula="y ~ t", periods=6))["forecast-total"] == (
        f"From t 40 to t 45, y should average {each[0]} (95% range: {each[1]} to {each[2]})."
    )


def test_the_total_of_a_logged_response_agrees_with_simulation():
    centres = np.linspace(3, 4, 30)
    covariance = 0.16 * 0.5 ** abs(np.subtract.outer(np.arange(30), np.arange(30)))
    totals = np.exp(np.random.default_rng(1).multivariate_normal(centres, covariance, 50_000)).sum(axis=1)
    found = total_of(Estimates(centres, np.full(30, 0.4), 1e6), covariance, OwnScale(Name("y"), 0.0), 0.95)
    assert found == pytest.approx(np.quantile(totals, [0.5, 0.025, 0.975]), rel=0.01)


@pytest.mark.parametrize("formula", ["y ~ lag(y)", "y ~ t"])
def test_the_range_holds_the_total_of_a_series_that_carries_over(formula):
    held = []
    for y in 20 + autoregressive(np.random.default_rng(2), 0.6, 106, 150):
        fit = fitted(in_time(y=y[None, :100]), formula)
        total = forecast_of(fit, next_periods(fit, 6), 0.95).forecast.total
        held.append(total.low < y[100:].sum() < total.high)
    assert 0.9 < np.mean(held) < 0.99


def test_a_panel_and_a_single_period_have_no_total():
    assert "forecast-total" not in said(asked("predict", panel(), formula="y ~ date + shop", periods=3))
    data = in_time(y=autoregressive(np.random.default_rng(1), 0, 30))
    assert "forecast-total" not in said(asked("predict", data, formula="y ~ t", periods=1))


@pytest.mark.parametrize(("slope", "is_advised"), [(0, True), (30, False)])
def test_a_lag_is_advised_only_where_it_would_help(slope, is_advised):
    """Beside a strong x, last period's y is mostly last period's x, and says little of the noise."""
    random = np.random.default_rng(4)
    x = random.normal(size=(1, 83))
    y = slope * x + autoregressive(random, 0.6, 83)
    y[0, 80:] = np.nan
    result = asked("predict", in_time(y=y, x=x), formula="y ~ x")
    assert ("autocorrelated-forecast" in said(result)) == is_advised


def test_the_report_card_tells_of_a_longer_lag_and_seldom_by_chance():
    random = np.random.default_rng(5)

    def verdict(y, formula="y ~ t"):
        return check_autocorrelation(fitted(in_time(y=y[None]), formula))

    echoing = lfilter([1], [1, 0, 0, -0.6], random.normal(size=120))
    misses = echoing - np.polyval(np.polyfit(np.arange(120), echoing, 1), np.arange(120))
    found = verdict(echoing)
    assert found.passed is False
    assert (
        f"3 periods apart are related (correlation {misses[3:] @ misses[:-3] / (misses @ misses):.2f})" in found.message
    )
    assert found.remedy.label == "Add a 3-period lag"
    assert verdict(echoing, "y ~ t + lag(y, 3)").passed
    assert sum("apart" in verdict(y).message for y in autoregressive(random, 0, 96, 100)) <= 2


@pytest.mark.parametrize(("name", "has_total"), [("Visits", True), ("UnitPrice", False), ("sales_per_shop", False)])
def test_a_price_is_not_added_up(name, has_total):
    y = (50 + np.random.default_rng(3).normal(0, 4, (1, 40))).round()
    result = asked("predict", in_time(**{name: y}), formula=f"{name} ~ t", periods=6)
    assert ("in all" in said(result)["forecast-total"]) == has_total
