"""Models of rows in time, against R and by simulation."""

import numpy as np
import pytest

from regsel_desktop.actions import ChangeOptions
from regsel_desktop.data.steps import Derive, Filter
from regsel_desktop.messages import Refusal
from regsel_desktop.models.autocorrelation import breusch_godfrey
from regsel_desktop.models.durbin_watson import durbin_watson
from tests.analyses.time_support import IN_R, asked, autoregressive, fitted, in_time, one_series, panel, rejections
from tests.support import notices, project_from, values


def errors(data, formula, se="HAC", **options):
    return values(asked("fit", data, formula=formula, se=se, **options), "coefficients", "std_error")


def test_lags_date_parts_and_newey_west_errors_are_those_of_r():
    result = asked("fit", one_series(), formula="log(y) ~ month(date) + year(date) + lag(x, 2) + diff(x)", se="HAC")
    for key, expected in IN_R["seasonal"].items():
        assert values(result, "coefficients", key) == pytest.approx(expected, rel=1e-6)
    table = result.tables["coefficients"]
    assert table.note == "Standard errors: Newey-West (HAC), with Bartlett weights up to lag 4."
    assert table.fields[0].labels["lag(x, 2)"] == "x, 2 months before"
    assert errors(one_series(), "y ~ x", weights="w") == pytest.approx(IN_R["weighted"])
    assert errors(one_series(), "count ~ x", family="poisson") == pytest.approx(IN_R["poisson"])
    assert errors(panel(), "y ~ x") == pytest.approx(IN_R["panel_errors"])


def test_hac_errors_are_refused_or_withheld_where_they_would_mislead():
    with pytest.raises(Refusal, match=r"Set Time \(--time\) to date"):
        errors(project_from(IN_R["one"]).data, "y ~ x")
    with pytest.raises(Refusal, match="These rows share 12 periods") as refused:
        errors(panel(Filter(condition="year(date) == 2015")), "y ~ x")
    assert refused.value.remedy.action == ChangeOptions({"se": "cluster"})
    for data in (one_series(), panel()):
        assert np.isnan(errors(data, "y ~ x + (date == '2015-06-30')")).tolist() == [False, False, True]


def test_autocorrelation_brings_a_warning_or_with_automatic_errors_serial_ones():
    data = one_series()
    (warning,) = asked("fit", data, formula="y ~ x + date").notices
    assert warning.message.startswith("The residuals are autocorrelated (r = 0.")
    assert warning.remedy.action == ChangeOptions({"se": "serial"})
    automatic = asked("fit", data, formula="y ~ x + date", se="auto")
    assert values(automatic, "coefficients", "std_error") == errors(data, "y ~ x + date", se="serial")
    assert automatic.record.sentences[-1] == (
        "Tests and 95% intervals allow for autocorrelation, with errors by a REML fit of autoregressive noise, with "
        "Satterthwaite's degrees of freedom."
    )
    settled = asked("fit", data, formula="y ~ x + date + lag(y) + lag(x)", se="auto")
    assert settled.record.sentences[-1] == "Tests and 95% intervals use classical standard errors."
    assert fitted(panel(), "y ~ x + (1 | shop)", se="auto").spec.se == "serial"


@pytest.mark.parametrize(("case", "steps"), [("long", ()), ("short", (Filter(condition="date < '2018-05-01'"),))])
def test_the_tests_of_autocorrelation_are_those_of_lmtest(case, steps):
    result = asked("diagnose", one_series(*steps), formula="y ~ x + date")
    rows = {row["check"]: row for row in result.tables["checks"].rows}
    for name, (statistic, p) in IN_R[case].items():
        assert rows[name]["statistic"] == pytest.approx(statistic)
        assert rows[name]["p"] == pytest.approx(p, rel=1e-3)


def test_residuals_are_drawn_in_time_with_their_autocorrelations():
    result = asked("diagnose", one_series(), formula="y ~ x + date")
    assert result.figures["autocorrelations"].layers[-1].top[:3] == pytest.approx(IN_R["autocorrelations"])
    figure = result.figures["in-time"]
    assert figure.x.dates
    assert figure.layers[-1].x == sorted(figure.layers[1].x)
    lagged = asked("diagnose", one_series(), formula="y ~ lag(y)")
    assert "Not valid with a lag of the response: see Breusch-Godfrey" in values(lagged, "checks", "reading")
    dynamic = asked("diagnose", panel(), formula="y ~ lag(y) + shop")
    assert (
        values(dynamic, "checks", "reading")[-1]
        == "Not valid with a lag of the response beside the groups' levels: see In time"
    )


def test_the_time_plot_has_a_line_for_each_group_which_a_gap_breaks():
    result = asked("series", panel(Filter(condition="shop != 'b' | date != '2015-06-30'")), formula="log(y) ~ x")
    lines = [layer for layer in result.figures["series"].layers if layer.label]
    assert [(line.label, int(np.isnan(line.y).sum())) for line in lines] == [
        ("shop: a", 0),
        ("shop: b", 1),
        ("shop: c", 0),
    ]
    assert result.figures["seasons"].title == "y by month"
    facts = result.tables["timeline"].rows[0]
    assert (facts["first"], facts["last"], facts["spacing"]) == ("2015-01-31", "2016-12-31", "1 month")


def test_the_slope_of_a_date_is_shown_per_year():
    table = asked("fit", one_series(), formula="y ~ x + date").tables["coefficients"]
    assert table.rows[-1]["estimate"] == pytest.approx(IN_R["per_day"])
    assert table.shown_rows[-1]["term"] == "date, per year"
    assert table.shown_rows[-1]["estimate"] == pytest.approx(IN_R["per_day"] * 365.25)
    effect = asked("effect", one_series(), formula="y ~ x + date", scope="y ~ x + date", of="date")
    assert effect.tables["adjustment"].shown_rows[1]["estimate"] == pytest.approx(IN_R["per_day"] * 365.25)


def test_the_profiler_has_one_date_that_goes_past_the_last_and_a_control_for_each_lag():
    data = one_series(Derive(name="season", expression="quarter(date)"))
    formula = "y ~ season + year(date) + lag(y, 12)"
    result = asked("profiler", data, formula=formula, at=[("date", "2025-08-31"), ("lag(y, 12)", "50")])
    settings = result.tables["settings"]
    assert values(result, "settings", "variable") == ["date", "lag(y, 12)"]
    assert settings.fields[0].labels == {"lag(y, 12)": "y, 12 months before"}
    assert "2025-08-31" in settings.rows[0]["choices"]
    constant, _, third_quarter, _, yearly, lagged = fitted(data, formula).estimates
    (prediction,) = result.tables["prediction"].rows
    assert prediction["fit"] == pytest.approx(constant + third_quarter + 2025 * yearly + 50 * lagged)
    assert prediction["flag"] == "Extrapolation: date out of range."


@pytest.mark.parametrize(
    "name", ["findings", "drivers", "anova", "vif", "equations", "additions", "partial", "relation"]
)
def test_other_analyses_take_a_lag_as_a_variable_of_its_own(name):
    data = one_series(Derive(name="change", expression="x - lag(x)"))
    result = asked(name, data, formula="y ~ lag(y) + change + quarter(date)")
    assert result.n >= 108
    assert "response-leak" not in notices(result)
    if name == "drivers":
        assert set(values(result, "drivers", "variable")) == {"y, 1 month before", "change", "Season"}


def test_tests_of_autocorrelation_keep_their_level_with_a_lagged_response_and_in_a_panel():
    """With 200 trials, a true level of 5% gives 2% to 9%."""

    def trial(random):
        lagged = fitted(in_time(y=autoregressive(random, 0.5, 80)), "y ~ t + lag(y)")
        levels = fitted(in_time(y=random.normal(size=(20, 6)) + random.normal(size=(20, 1))), "y ~ factor(g)")
        return breusch_godfrey(lagged).p, breusch_godfrey(levels).p, durbin_watson(levels).p

    assert rejections(trial, 200) == pytest.approx([0.05] * 3, abs=0.04)
