"""Diagnose, Predict and Explore for yes/no and count responses. The R script's tests hold them against R."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.analyses.shared.new_rows import NewRows
from regsel_desktop.data.steps import HoldOut
from regsel_desktop.messages import Refusal
from regsel_desktop.models.goodness import quantile_residuals, zeros_test
from regsel_desktop.progress import Progress
from regsel_desktop.project.requests import request_for
from regsel_desktop.results.formatting import row_text
from tests.analyses.test_families import DAYS, LOW, SHIPS, fit_of, project, table
from tests.support import analyse, dataset, notices, values

TRIALS = "cbind(Menarche, Total - Menarche) ~ Age"


def shown(result, name, place=0):
    found = result.tables[name]
    return dict(zip((field.label for field in found.fields), row_text(found.rows[place], found.fields), strict=True))


def drawn(random, family, n):
    x = random.normal(size=n)
    mean = np.exp(0.3 + 0.5 * x)
    if family == "binomial":
        return dataset(x=x, y=random.binomial(6, mean / (1 + mean)))
    return dataset(x=x, y=random.poisson(mean) if family == "poisson" else random.negative_binomial(2, 2 / (2 + mean)))


@pytest.mark.parametrize("family", ["binomial", "poisson", "negbin"])
def test_quantile_residuals_are_standard_normal_and_repeatable(family):
    formula = "cbind(y, 6 - y) ~ x" if family == "binomial" else "y ~ x"
    fit = fit_of(drawn(np.random.default_rng(1), family, 4000), formula, family=family)
    assert stats.kstest(quantile_residuals(fit), "norm").pvalue > 0.05
    assert (quantile_residuals(fit) == quantile_residuals(fit)).all()


def test_the_test_of_zeros_keeps_its_level_and_finds_extra_ones():
    random = np.random.default_rng(2)
    p = [zeros_test(fit_of(drawn(random, "poisson", 200), "y ~ x", family="poisson")).p for _ in range(200)]
    assert stats.kstest(p, "uniform").pvalue > 0.05
    counts = np.where(np.arange(200) < 40, 0, random.poisson(3, 200))
    result = analyse("diagnose", dataset(y=counts), formula="y ~ 1", family="poisson")
    expected = 200 * np.exp(-counts.mean())
    assert values(result, "checks", "reading") == [
        "Too much spread: try the negative binomial",
        f"Too many: {(counts == 0).sum()}, where {expected:.1f} are expected",
    ]


def test_the_cut_off_and_the_lift_count_what_sorting_the_rows_gives():
    data = table("birthwt")
    result = analyse("diagnose", data, formula=LOW, cutoff=0.3)
    chances = np.array(values(result, "rows", "fitted"))
    low = data.columns["low"].values == 1
    assert [row["actual"] for row in result.tables["confusion"].rows] == ["low is 1", "low is 0"]
    assert values(result, "confusion", "flagged") == [(low & (chances >= 0.3)).sum(), (~low & (chances >= 0.3)).sum()]
    assert shown(result, "rates")["Cut-off"] == "30%"
    drag = result.figures["roc"].drag
    assert drag.y == approx([(chances[low] >= cutoff).mean() for cutoff in drag.values])
    assert drag.x == approx([(chances[~low] >= cutoff).mean() for cutoff in drag.values])
    curve = result.figures["roc"].layers[1]
    assert np.trapezoid(curve.y, curve.x) == approx(values(result, "rates", "auc")[0], abs=0.002)

    x = np.arange(100.0)
    y = np.random.default_rng(3).random(100) < x / 100
    lift = analyse("diagnose", dataset(x=x, y=y), formula="y ~ x").tables["lift"].rows
    assert [row["events"] for row in lift] == approx([y[::-1][: round(row["top"] * 100)].sum() for row in lift])
    assert lift[1]["lift"] == approx(y[90:].mean() / y.mean())


def test_left_out_terms_get_raos_score_test():
    expected = {"ht": 7.490225, "I(lwt^2)": 0.0007485962, "race:smoke": 2.387485}  # by R's add1(test = "Rao")
    result = analyse("additions", table("birthwt"), formula=LOW)
    found = {row["term"]: row.get("chi2") for row in result.tables["additions"].rows}
    assert {term: found[term] for term in expected} == approx(expected, rel=1e-5)


def test_exclusions_refit_the_count_model():
    result = analyse("exclusion", table("quine"), formula="Days ~ Eth", family="count", without=(1,))
    days = table("quine").columns["Days"].values
    assert values(result, "exclusion", "after")[0] == approx(np.log(days[1:69].mean()))


@pytest.mark.parametrize("name", ["boxcox", "partial"])
def test_what_needs_least_squares_says_why(name):
    with pytest.raises(Refusal, match=r"needs? least squares.*low is modelled as a yes/no response"):
        request_for(project("birthwt", formula=LOW), analysis_named(name)).run(Progress())


def test_a_chance_is_a_percentage_under_the_name_of_its_event():
    data = dataset(left=["Yes"] * 10 + ["No"] * 30 + ["Yes", "No", None], plan=[*"a" * 40, "b", "b", "a"])
    result = analyse("predict", data, formula="left ~ plan")
    # The log odds are log(1/3), with a variance of 1/10 + 1/30.
    assert shown(result, "predictions") == {
        "Row": "43",
        "Chance that left is Yes": "25.0%",
        "95% low": "14.0%",
        "95% high": "40.5%",
        "Caution": "",
        "plan": "a",
    }
    assert shown(analyse("profiler", data, formula="left ~ plan"), "prediction")["Chance that left is Yes"] == "25.0%"
    equations = values(analyse("equations", data, formula="left ~ plan"), "equations", "equation")
    assert equations[0] == "logit(chance that left is Yes) = −1.098612"


def test_an_expected_count_follows_its_exposure():
    new = NewRows("new", lambda _: dataset(years=[10, 20]))
    data = dataset(claims=[100, 300, 600], years=[100, 300, 600])
    result = analyse("predict", data, formula="claims ~ offset(log(years))", family="poisson", new=new)
    assert values(result, "predictions", "fit") == approx([10, 20])
    assert list(shown(result, "predictions"))[:3] == ["Row", "years", "Expected claims"]
    ends = [result.tables["predictions"].rows[0][key] for key in ("pi_low", "pi_high")]
    assert ends == list(stats.poisson.interval(0.95, 10))


def test_the_profiler_sets_the_exposure_but_does_not_draw_it():
    result = analyse("profiler", table("ships"), formula=SHIPS, family="poisson")
    assert values(result, "settings", "variable") == ["type", "period", "service"]
    assert list(result.figures) == ["profile:type", "profile:period"]
    assert result.sections[0].text.endswith("The expected count is in proportion to service.")


def test_all_rows_are_listed_by_their_chance_but_never_a_sealed_one():
    held = project("birthwt", formula=LOW, steps=(HoldOut(),)).data
    result = analyse("predict", held, formula=LOW, rows="all")
    rows = np.array(values(result, "predictions", "row")) - 1
    assert values(result, "predictions", "fit") == approx(sorted(fit_of(held, LOW).fitted, reverse=True))
    assert values(result, "predictions", "actual") == held.columns["low"].values[rows].tolist()
    assert "fitted to these rows" in notices(result)["own-rows"]
    assert len(analyse("predict", held, formula=LOW).tables["predictions"].rows) == 189 - len(rows)


def test_the_rows_at_risk_are_those_without_the_event():
    data = table("birthwt")
    with pytest.raises(Refusal) as refusal:
        analyse("predict", data, formula=LOW)
    result = analyse("predict", data, formula=LOW, **refusal.value.remedy.action.changes)
    chances = fit_of(data, LOW).fitted[data.columns["low"].values == 0]
    assert values(result, "predictions", "fit") == approx(sorted(chances, reverse=True))
    assert result.tables["predictions"].title == "Predictions for the rows where low is 0, the highest chance first"
    with pytest.raises(Refusal, match="only where the response is a yes or a no"):
        analyse("predict", data, formula="bwt ~ age", rows="at-risk")


def test_explore_gives_shares_by_level_and_by_bin():
    data = table("birthwt")
    by_race = analyse("relation", data, formula=LOW, against="race")
    assert by_race.tables["groups"].title == "Share where low is 1, by race"
    assert values(by_race, "groups", "group") == ["All rows", "black", "other", "white"]
    assert values(by_race, "groups", "mean") == approx([59 / 189, 11 / 26, 25 / 67, 23 / 96])
    black = by_race.tables["groups"].rows[1]
    assert (black["ci_low"], black["ci_high"]) == approx(stats.binomtest(11, 26).proportion_ci(method="wilson"))
    low = data.columns["low"].values
    weight = data.columns["lwt"].values
    for row in analyse("relation", data, formula=LOW).tables["groups"].rows[1:]:
        ends = [float(end) for end in row["group"].split(" to ")]
        assert row["mean"] == approx(low[(weight >= ends[0]) & (weight <= ends[-1])].mean())


def test_explore_gives_a_count_for_each_unit_of_its_exposure():
    data = table("ships")
    result = analyse("relation", data, formula=SHIPS, family="count")
    assert result.figures["relation"].y.label == "incidents per unit of service"
    assert values(result, "groups", "mean")[0] == approx(356 / data.columns["service"].values.sum())


@pytest.mark.parametrize(
    ("name", "formula", "settings"),
    [
        ("birthwt", "low ~ 1", {}),
        ("birthwt", "low ~ 0 + race", {"weights": "age"}),
        ("birthwt", "I(bwt < 2000) ~ lwt + I(2 * lwt) + race * ui", {}),
        ("birthwt", "low ~ bwt", {}),
        ("menarche", TRIALS, {}),
        ("menarche", "I(Menarche / Total) ~ Age", {"family": "binomial", "weights": "Total"}),
        ("quine", DAYS, {"family": "count"}),
        ("ships", SHIPS, {"family": "negbin"}),
    ],
)
def test_awkward_models_are_drawn(name, formula, settings):
    options = {"predict": {"rows": "all"}, "exclusion": {"without": [2]}}
    opened = project(name, formula=formula, options=options, **settings)
    names = ["diagnose", "additions", "exclusion", "predict", "equations", "relation", "profiler"]
    for analysis in names[: -1 if formula.endswith("~ 1") else None]:
        result = request_for(opened, analysis_named(analysis)).run(Progress())
        assert result.tables
        assert all(figure.layers for figure in result.figures.values())
