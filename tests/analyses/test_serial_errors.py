"""Standard errors under noise that carries over in time, against R and by simulation."""

import numpy as np
import pytest

from regsel_desktop.data.steps import Derive, Filter
from regsel_desktop.messages import Refusal
from tests.analyses.time_support import (
    IN_R,
    SHOPS,
    TIME,
    asked,
    autoregressive,
    fitted,
    in_time,
    one_series,
    panel,
    rejections,
)
from tests.support import notices, project_from, values

NOISY = Derive(name="v", expression="y + 2 * count")


def shocked(*steps):
    """A panel whose shops share shocks."""
    return project_from(IN_R["serial"]["shocked"], steps=(TIME, SHOPS, *steps)).data


def test_the_noise_of_one_series_is_that_which_nlme_fits():
    found = fitted(one_series(NOISY), "v ~ x + date", se="serial").coefficients()
    assert found.std_error == pytest.approx(IN_R["serial"]["by_nlme"], rel=1e-3)


@pytest.mark.parametrize(
    ("name", "formula", "options"),
    [
        ("noisy", "v ~ x + date", {}),
        ("weighted", "v ~ x", {"weights": "w"}),
        ("poisson", "count ~ x + date", {"family": "poisson"}),
        ("panel", "y ~ x", {}),
        ("mixed", "I(y + 12 * (shop == 'b') - 9 * (shop == 'c')) ~ x + (1 | shop)", {}),
    ],
)
def test_errors_and_degrees_of_freedom_follow_their_definition(name, formula, options):
    data = shocked() if name in ("panel", "mixed") else one_series(NOISY)
    result = asked("fit", data, formula=formula, se="serial", **options)
    expected = IN_R["serial"][name]
    assert values(result, "coefficients", "std_error") == pytest.approx(expected["std_error"], rel=1e-3)
    assert values(result, "coefficients", "df") == pytest.approx(np.maximum(expected["df"], 2), rel=1e-2)


@pytest.mark.parametrize("intercept", ["", " + (1 | shop)"])
@pytest.mark.parametrize(("response", "family"), [("y", "gaussian"), ("visits", "poisson")])
def test_every_panel_gives_a_term_the_same_test(response, family, intercept):
    data = shocked(Derive(name="visits", expression="count + 5 * (shop == 'b')"))
    formulas = [f"{response} ~ x{intercept}", f"{response} ~ x + date{intercept}"]
    model = {"formula": formulas[1], "se": "serial", "family": family}
    trend = asked("fit", data, **model).tables["coefficients"].rows[2]
    in_anova = asked("anova", data, type=2, **model).tables["anova"].rows[1]
    (jointly,) = asked("hypothesis", data, equations=["date = 0"], **model).tables["test"].rows
    (nested,) = asked("compare", data, formulas=formulas, se="serial", family=family).tables["tests"].rows
    assert [row["p"] for row in (in_anova, jointly, nested)] == pytest.approx([trend["p"]] * 3, rel=1e-5)
    assert [row["df_denominator"] for row in (in_anova, jointly)] == pytest.approx([trend["df"]] * 2)


def test_they_are_refused_or_withheld_where_they_would_mislead():
    with pytest.raises(Refusal, match=r"Set Time \(--time\) to date"):
        fitted(project_from(IN_R["one"]).data, "y ~ x", se="serial")
    with pytest.raises(Refusal, match="These rows span 3 periods, and serial errors need at least 6"):
        fitted(panel(Filter(condition="date < '2015-04-01'")), "y ~ x", se="serial")
    one_period = fitted(panel(), "y ~ x + (date == '2015-06-30')", se="serial").coefficients()
    assert np.isnan(one_period.std_error).tolist() == [False, False, True]
    perfect = asked("fit", one_series(), formula="I(2 * x) ~ x", se="serial")
    assert "perfect-fit" in notices(perfect)


def test_autocorrelation_beside_a_lagged_response_is_still_warned_of():
    random = np.random.default_rng(2)
    y = np.cumsum(autoregressive(random, 0.6, 100), axis=1)
    warning = asked("fit", in_time(y=y), formula="y ~ lag(y)", se="auto").notices[-1]
    assert warning.message.endswith("Beside a lag of the response, that biases the coefficients. Add a further lag.")


def test_automatic_errors_keep_their_level_where_the_others_do_not():
    """With 150 trials, a true level of 5% gives 1% to 10%. tests/benchmarks/levels.py runs more, of more kinds."""

    def trial(random):
        data = in_time(y=autoregressive(random, 0.8, 72), x=autoregressive(random, 0.8, 72))
        return [fitted(data, "y ~ x + t", se=se).coefficients().p[1:] for se in ("auto", "HAC", "classical")]

    automatic, newey_west, classical = rejections(trial, 150)
    assert automatic == pytest.approx([0.05, 0.05], abs=0.045)
    assert min(*newey_west, *classical) > 0.15
