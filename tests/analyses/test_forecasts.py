"""Forecasts, against R, by hand and by simulation."""

import numpy as np
import pytest

from regsel_desktop.actions import ChangeOptions
from regsel_desktop.data.reading import Source
from regsel_desktop.data.steps import Derive, Filter, HoldOut
from regsel_desktop.messages import Refusal
from regsel_desktop.project.new_rows import new_rows_of
from tests.analyses.time_support import IN_R, TIME, asked, autoregressive, in_time, one_series, panel
from tests.export.support import project_of
from tests.support import analyse, notices, values

# Out of order, as the rest of the table is.
BLANK = "\n2024-05-31,4,,1,\n2024-03-31,5,,1,\n2024-04-30,6,,1,"
DATES = ["2024-03-31", "2024-04-30", "2024-05-31"]


def limits(result, prefix=""):
    return np.array([values(result, "predictions", prefix + key) for key in ("fit", "pi_low", "pi_high")]).T


def last_y(data):
    return data.columns["y"].values[np.nanargmax(data.columns["date"].values + data.columns["y"].values * 0)]


def with_sheet(text, formula, *steps):
    project = project_of(
        Source("one.csv", IN_R["one"].encode()), formula, Source("new.csv", text.encode()), steps=(TIME, *steps)
    )
    return asked("predict", project.data, formula=formula, new=new_rows_of(project))


def test_blank_rows_are_forecast_in_order_with_the_intervals_of_the_delta_method():
    result = asked("predict", one_series(more=BLANK), formula="y ~ lag(y) + x")
    assert limits(result) == pytest.approx(np.array(IN_R["ahead"]))
    assert values(result, "predictions", "x:date") == DATES
    assert values(result, "predictions", "row") == [112, 113, 111]
    assert values(result, "predictions", "x:lag(y)")[1:] == values(result, "predictions", "fit")[:2]
    assert values(result, "predictions", "flag") == ["", "", ""]
    figure = result.figures["predictions"]
    assert figure.x.dates
    assert [layer.label for layer in figure.layers if layer.label] == ["Actual", "Fitted", "Forecast"]
    (band,) = (layer for layer in figure.layers if layer.kind == "band")
    assert band.low == values(result, "predictions", "pi_low")


@pytest.mark.parametrize(
    ("formula", "steps"),
    [
        ("y ~ past + x", [Derive(name="past", expression="lag(y)")]),
        ("y ~ exp(lag(logged)) + x", [Derive(name="logged", expression="log(y)")]),
        ("diff(y) ~ lag(y) + x", []),
        ("I(2 * (y - lag(y))) ~ lag(y) + x", []),
    ],
)
def test_the_same_model_in_other_words_gives_the_same_forecast(formula, steps):
    result = asked("predict", one_series(*steps, more=BLANK), formula=formula)
    assert limits(result) == pytest.approx(np.array(IN_R["ahead"]), rel=1e-5)
    from_sheet = with_sheet("date,x\n2024-04-30,6\n2024-03-31,5\n2024-05-31,4", formula, *steps)
    assert limits(from_sheet) == pytest.approx(np.array(IN_R["ahead"]), rel=1e-5)


def test_changes_of_a_logarithm_are_added_up_and_undone():
    data = one_series()
    drift = values(asked("fit", data, formula="diff(log(y)) ~ 1"), "coefficients", "estimate")[0]
    result = asked("predict", data, formula="diff(log(y)) ~ 1", periods=3)
    assert values(result, "predictions", "predicted") == pytest.approx(last_y(data) * np.exp(drift * np.arange(1, 4)))
    assert values(result, "predictions", "x:date") == DATES
    assert result.tables["predictions"].title == "Forecasts for the next 3 months"
    assert notices(result)["changes-summed"] == "The model is of changes, which are added up here to give y itself."


def test_the_next_periods_are_offered_and_say_what_they_need():
    with pytest.raises(Refusal, match="Or forecast the next 6 months") as refused:
        asked("predict", one_series(), formula="y ~ date")
    assert refused.value.remedy.action == ChangeOptions({"periods": 6})
    with pytest.raises(Refusal, match=r"needs future values of x and w\. Give them with their date in another sheet"):
        asked("predict", one_series(), formula="y ~ log(x) + w + lag(y)", periods=3)
    partly = asked("predict", one_series(), formula="y ~ lag(x, 2) + month(date)", periods=3)
    assert values(partly, "predictions", "flag") == ["", "", "lag(x, 2) is blank"]
    (flag,) = (field for field in partly.tables["predictions"].fields if field.key == "flag")
    assert flag.labels == {"lag(x, 2) is blank": "x, 2 months before is blank"}
    assert "needs future values of x" in notices(partly)["future-values"]
    given = asked("predict", one_series(more=BLANK), formula="y ~ lag(y) + x", periods=2)
    assert limits(given) == pytest.approx(np.array(IN_R["ahead"])[:2])


def test_new_rows_need_one_date_each():
    with pytest.raises(Refusal, match="need their date"):
        with_sheet("x\n5\n6", "y ~ lag(y) + x")
    scenarios = "date,x\n2024-03-31,5\n2024-03-31,6"
    with pytest.raises(Refusal, match="Two of the new rows fall in the month of 2024-03-31"):
        with_sheet(scenarios, "y ~ lag(y) + x")
    assert np.isfinite(limits(with_sheet(scenarios, "y ~ date + x"))).all()
    gappy = with_sheet("date,x\n,5\n2024-03-31,5\n2024-05-31,6", "y ~ lag(y) + x")
    assert np.isfinite(limits(gappy)[:, 0]).tolist() == [True, False, False]


def test_a_forecast_starts_from_held_out_values_but_never_from_filtered_future_ones():
    marked = Derive(name="late", expression="year(date) > 2023")
    sealed = asked("predict", one_series(marked, HoldOut(column="late")), formula="y ~ lag(y)", periods=1)
    assert values(sealed, "predictions", "x:lag(y)") == [last_y(one_series())]
    cut = asked("predict", one_series(Filter(condition="year(date) < 2020")), formula="y ~ lag(y) + x", periods=2)
    assert values(cut, "predictions", "x:date") == ["2020-01-31", "2020-02-29"]
    assert values(cut, "predictions", "x:lag(y)")[1] == values(cut, "predictions", "fit")[0]


@pytest.mark.parametrize("levels", ["shop", "(1 | shop)"])
def test_each_group_of_a_panel_carries_on_its_own_series(levels):
    data = panel(Derive(name="y", expression="y + 20 * (shop == 'b')"))
    result = asked("predict", data, formula=f"y ~ lag(y) + {levels}", periods=2)
    table = result.tables["predictions"]
    assert [field.label for field in table.fields[:3]] == ["shop", "date", "Forecast"]
    assert values(result, "predictions", "x:shop") == list("aabbcc")
    assert values(result, "predictions", "x:lag(y)")[1::2] == values(result, "predictions", "fit")[::2]
    assert [figure.title[:7] for figure in result.sections[0].figures] == ["shop a:", "shop b:", "shop c:"]
    a, b, _ = limits(result)[1::2, 0]
    assert b - a > 10


def test_counts_are_forecast_as_far_as_their_lag_is_known():
    result = asked("predict", one_series(), formula="count ~ lag(count, 2)", family="poisson", periods=3)
    assert np.isfinite(values(result, "predictions", "fit")).tolist() == [True, True, False]
    assert "forecasts only as far as the lag of its response is known" in notices(result)["outcome-unknown"]
    chances = asked("predict", one_series(), formula="I(y > 46) ~ lag(y > 46)", periods=2)
    assert "a chance or an expected count is no outcome" in notices(chances)["outcome-unknown"]


def coverage(make, formula, trials, ahead=6):
    """Of the 95% ranges, for each period ahead."""
    random = np.random.default_rng(2)
    hits = []
    for _ in range(trials):
        y = make(random)
        known = y.copy()
        known[:, -ahead:] = np.nan
        result = analyse("predict", in_time(y=known), formula=formula)
        ends = limits(result, "back_" if "back_fit" in result.tables["predictions"].rows[0] else "")
        actual = y[:, -ahead:].ravel()
        hits.append(((ends[:, 1] <= actual) & (actual <= ends[:, 2])).reshape(-1, ahead))
    return np.concatenate(hits).mean(axis=0)


@pytest.mark.parametrize(
    ("make", "formula", "trials"),
    [
        (lambda random: np.exp(autoregressive(random, 0.7, 80) / 10), "log(y) ~ lag(log(y))", 120),
        (lambda random: autoregressive(random, 0.7, 66) + np.arange(66), "y ~ t", 200),
        (lambda random: autoregressive(random, 0.6, 30, 20) + 3 * random.normal(size=(20, 1)), "y ~ (1 | g)", 20),
    ],
    ids=["a lagged response", "autocorrelated misses", "a panel"],
)
def test_ranges_hold_about_their_share(make, formula, trials):
    shares = coverage(make, formula, trials)
    assert 0.92 < shares.mean() < 0.975
    assert shares.min() > 0.89
