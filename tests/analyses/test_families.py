"""Logistic, Poisson and negative binomial models. Expected values are R's: glm, MASS::glm.nb, car and logistf."""

import numpy as np
import pytest
from pytest import approx

from regsel_desktop.actions import ChangeOptions
from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.data.steps import step_of
from regsel_desktop.design.formula import read_formula
from regsel_desktop.messages import Refusal
from regsel_desktop.models.fitting import fit_models
from regsel_desktop.models.prediction import predict
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress
from regsel_desktop.project import terms
from regsel_desktop.project.requests import request_for
from tests.support import ROOT, analyse, dataset, notices, project_from, values

LOW = "low ~ lwt + race + smoke"
SHIPS = "incidents ~ type + factor(period) + offset(log(service))"
DAYS = "Days ~ Eth * Sex + Lrn"


def project(name, **settings):
    return project_from((ROOT / "tests" / "datasets" / f"{name}.csv").read_text(encoding="utf-8"), **settings)


def table(name):
    return project(name).data


def summary(result):
    return result.tables["summary"].rows[0]


def remedy(result, code):
    return next(notice.remedy for notice in result.notices if notice.code == code)


def fit_of(data, formula, **spec):
    return fit_models(data, [read_formula(formula, data)], ModelSpec(**spec), Progress())[0]


def test_zeros_and_ones_get_a_logistic_model():
    result = analyse("fit", table("birthwt"), formula=LOW)
    assert values(result, "coefficients", "estimate") == approx(
        [1.1808736, -0.013259453, -0.31957958, -1.2900945, 1.0600059]
    )
    assert values(result, "coefficients", "std_error") == approx(
        [1.0098305, 0.0063101797, 0.52560086, 0.51087513, 0.37832299]
    )
    assert values(result, "coefficients", "ratio")[-1] == approx(2.886388)
    assert [summary(result)[key] for key in ("deviance", "null_deviance", "aic", "auc")] == approx(
        [215.01466, 234.672, 225.01466, 0.68552803]
    )
    assert result.sections[0].text.startswith("logit(chance that low is 1) = ")
    assert (
        notices(result)["event"]
        == "This is a logistic regression of the chance that low is 1, as it is in 59 of 189 rows."
    )
    assert (
        result.record.sentences[0] == "We regressed low on lwt, race and smoke by logistic regression, using 189 rows."
    )
    assert remedy(result, "other-kind").action == ChangeOptions({"family": "gaussian"})


def test_least_squares_can_still_be_chosen():
    result = analyse("fit", table("birthwt"), formula=LOW, family="gaussian")
    assert summary(result)["sse"] == approx(36.6347)
    assert remedy(result, "other-kind").action == ChangeOptions({"family": "binomial"})


def test_robust_errors():
    result = analyse("fit", table("birthwt"), formula=LOW, se="HC3")
    assert values(result, "coefficients", "std_error") == approx(
        [1.0115624, 0.0062207284, 0.55444746, 0.52938952, 0.38132638]
    )


def test_events_out_of_trials():
    result = analyse("fit", table("menarche"), formula="cbind(Menarche, Total - Menarche) ~ Age")
    assert values(result, "coefficients", "estimate") == approx([-21.226395, 1.6319683])
    assert summary(result)["aic"] == approx(114.7553)
    assert notices(result)["event"].endswith("the chance of Menarche: 2,308 events in 3,918 trials.")
    as_shares = analyse(
        "fit", table("menarche"), formula="I(Menarche / Total) ~ Age", weights="Total", family="binomial"
    )
    assert summary(as_shares)["aic"] == approx(summary(result)["aic"])


def test_poisson_with_an_exposure():
    result = analyse("fit", table("ships"), formula=SHIPS, family="poisson")
    assert values(result, "coefficients", "ratio") == approx(
        [0.0030205045, 0.47570336, 0.47024967, 0.83150708, 1.4747592, 1.6537323]
    )
    assert [summary(result)[key] for key in ("deviance", "null_deviance", "aic")] == approx(
        [70.102944, 146.32834, 179.96944]
    )
    assert remedy(result, "overdispersed").action == ChangeOptions({"family": "negbin"})


def test_count_chooses_the_negative_binomial_for_counts_that_vary_more():
    result = analyse("fit", table("quine"), formula=DAYS, family="count")
    assert [summary(result)[key] for key in ("theta", "aic")] == approx([1.1819084, 1115.6291])
    assert values(result, "coefficients", "std_error") == approx(
        [0.17341541, 0.21454076, 0.23051559, 0.16163197, 0.31779471]
    )
    assert notices(result)["count-family"].endswith("(p < 0.001), so the model is negative binomial.")
    assert remedy(analyse("fit", table("quine"), formula=DAYS), "other-kind").action == ChangeOptions(
        {"family": "count"}
    )


def test_counts_that_vary_less_than_poissons():
    random = np.random.default_rng(0)
    data = dataset(y=random.binomial(6, 0.5, 80), x=random.normal(size=80))
    chosen = analyse("fit", data, formula="y ~ x", family="count")
    assert notices(chosen)["count-family"].endswith("so the model is Poisson.")
    forced = analyse("fit", data, formula="y ~ x", family="negbin")
    assert summary(forced)["theta"] == np.inf and "infinite-theta" in notices(forced)
    assert summary(forced)["aic"] == approx(summary(chosen)["aic"] + 2)


def test_compared_models_share_the_family_of_the_largest():
    random = np.random.default_rng(1)
    x = random.normal(size=200)
    data = dataset(y=random.poisson(np.exp(1 + x)), x=x)
    assert "negative binomial" in notices(analyse("fit", data, formula="y ~ 1", family="count"))["count-family"]
    assert values(analyse("compare", data, formulas=("y ~ 1", "y ~ x"), family="count"), "models", "k") == [1, 2]


def test_terms_are_tested_by_likelihood_ratio():
    result = analyse("anova", table("birthwt"), formula="low ~ lwt + race * smoke", type=2)
    assert values(result, "anova", "chi2")[:4] == approx([4.2063554, 9.3259932, 8.2444331, 2.403239])
    assert result.record.sentences == ("Terms were tested by likelihood-ratio tests of the Type II hypotheses.",)
    joint = analyse("hypothesis", table("birthwt"), formula="low ~ lwt + race * smoke", interactions=True)
    assert values(joint, "test", "chi2") == approx(values(result, "anova", "chi2")[3:4])


def test_each_negative_binomial_model_has_its_own_theta():
    result = analyse("compare", table("quine"), formulas=("Days ~ Eth", DAYS), family="negbin")
    assert values(result, "tests", "chi2") == approx([3.004697])
    assert result.tables["tests"].title == "Nested likelihood-ratio tests"


def test_standardised_coefficients_are_those_of_z_scores():
    data = table("birthwt")
    result = analyse("fit", data, formula="low ~ lwt * age + race", standardized=True)
    refit = analyse("fit", data, formula="low ~ scale(lwt) * scale(age) + race")
    assert values(result, "coefficients", "standardized")[1:] == approx(values(refit, "coefficients", "estimate")[1:])


@pytest.mark.parametrize("formula", ["Sex ~ Days", "I(Days > 10) ~ Eth", "cbind(Days, 100 - Days) ~ Eth"])
def test_the_event_can_be_swapped(formula):
    data = table("quine")
    before = analyse("fit", data, formula=formula)
    action = remedy(before, "event").action
    if action.kind == "add-step":
        after = analyse("fit", step_of(action).apply(data), formula=formula)
    else:
        after = analyse("fit", data, formula=action.formula)
    assert values(after, "coefficients", "estimate") == approx(-np.array(values(before, "coefficients", "estimate")))


def test_separation_gives_firths_fit():
    result = analyse("fit", table("separated"), formula="y ~ x + g")
    assert values(result, "coefficients", "estimate") == approx([-4.760642744, 0.7934404573, -0.7934404573], rel=1e-5)
    assert values(result, "coefficients", "ci_low") == approx([-20.04758218, 0.1944772096, -6.644840055], rel=1e-5)
    assert values(result, "coefficients", "ci_high") == approx([-0.6846197805, 3.025450847, 2.855125518], rel=1e-5)
    assert notices(result)["separation"].startswith("The terms predict every outcome perfectly")
    assert summary(result)["deviance"] == approx(0, abs=1e-8)


def test_a_level_without_events_is_named():
    result = analyse("fit", table("no_events"), formula="y ~ x + g")
    level = result.tables["coefficients"].rows[-1]
    assert [level["estimate"], level["ci_low"], level["ci_high"]] == approx(
        [-4.9788214, -9.9141703, -2.6666681], rel=1e-5
    )
    assert (
        "30 rows" in notices(result)["separation"] and "no finite estimate for g: c," in notices(result)["separation"]
    )
    with pytest.raises(Refusal, match="HC1 standard errors would be far too small"):
        analyse("fit", table("no_events"), formula="y ~ x + g", se="HC1")


def test_a_maximum_that_is_flat_to_within_rounding_gets_firths_fit_too():
    """Two close rows of level a keep the slope finite but steep, and level b has a wide gap."""
    x = [-1, -0.01, -0.001, 0.001, 0.01, 1, -3, -2, 2, 3]
    result = analyse("fit", dataset(y=[0, 0, 1, 0, 1, 1, 0, 0, 1, 1], x=x, g=list("aaaaaabbbb")), formula="y ~ x + g")
    assert "all but perfectly" in notices(result)["separation"]
    assert max(values(result, "coefficients", "std_error")) < 5


def test_firth_adds_half_a_count_to_each_level():
    data = dataset(y=[0, 0, 0, 0, 3, 1, 4, 2], g=list("aaaabbbb"))
    result = analyse("fit", data, formula="y ~ 0 + g", family="poisson")
    assert values(result, "coefficients", "ratio") == approx([0.5 / 4, 10.5 / 4], rel=1e-5)


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("I(x > 9) ~ x", "auto", "does not vary"),
        ("I(0 * x) ~ x", "poisson", "does not vary"),
        ("I(x - 2) ~ g", "count", "whole number of 0 or more, and I(x - 2) has -1 in row 1."),
        ("I(x / 2) ~ g", "negbin", "has 0.5 in row 1. For a rate"),
        ("x ~ g", "binomial", "A yes/no response has two values, and x has 6."),
        ("cbind(x, 4 - x) ~ g", "auto", "The number of others must be a whole number of 0 or more"),
        ("cbind(x, x) ~ g", "gaussian", "only a yes/no model"),
        ("h ~ x", "gaussian", "h holds two categories"),
        ("h ~ cbind(x, x)", "auto", "can only be the response"),
    ],
)
def test_unsuitable_responses_are_refused(formula, family, message):
    data = dataset(x=[1, 2, 3, 4, 5, 6], g=list("abcabb"), h=list("ynynny"))
    with pytest.raises(Refusal) as caught:
        analyse("fit", data, formula=formula, family=family)
    assert message in str(caught.value)


def test_one_of_three_categories_can_be_set_against_the_rest():
    with pytest.raises(Refusal, match="have two categories, and race has 3") as caught:
        analyse("fit", table("birthwt"), formula="race ~ lwt")
    result = analyse("fit", table("birthwt"), formula=caught.value.remedy.action.formula)
    assert "96 of 189 rows" in notices(result)["event"]


def test_an_analysis_that_needs_least_squares_refuses():
    with pytest.raises(Refusal, match="low is modelled as a yes/no response") as caught:
        request_for(project("birthwt", formula=LOW), analysis_named("boxcox")).run(Progress())
    assert caught.value.remedy.action == ChangeOptions({"family": "gaussian"})


def test_another_response_returns_to_the_default():
    counts = project("birthwt", formula="ftv ~ lwt", family="poisson")
    assert terms.adopt(counts, "ftv ~ age").family == "poisson"
    assert terms.adopt(counts, "low ~ age").family == "auto"
    assert terms.set_response(counts, read_formula("low ~ 1", counts.data).response).family == "auto"


def test_chances_have_intervals_from_the_links_scale():
    limits = predict(fit_of(table("birthwt"), LOW), dataset(lwt=[250], race=["white"], smoke=[0]), 0.95).limits
    assert [limits.mean[0], limits.mean_low[0], limits.mean_high[0]] == approx([0.031551199, 0.0060731493, 0.14799905])
    assert np.isnan(limits.single_low).all()


@pytest.mark.parametrize("family", ["poisson", "negbin"])
def test_the_range_for_one_count_holds_new_counts(family):
    random = np.random.default_rng(2)
    x = random.normal(size=4200)
    y = random.poisson(np.exp(3 + x / 2) * (random.gamma(3, 1 / 3, len(x)) if family == "negbin" else 1))
    fit = fit_of(dataset(y=y[:200], x=x[:200]), "y ~ x", family=family)
    limits = predict(fit, dataset(x=x[200:]), 0.9).limits
    assert 0.88 < np.mean((limits.single_low <= y[200:]) & (y[200:] <= limits.single_high)) < 0.95


@pytest.mark.parametrize(("response", "family"), [("won", "auto"), ("hits", "poisson"), ("hits", "negbin")])
@pytest.mark.parametrize("se", ["classical", "HC1"])
def test_awkward_models_keep_the_analysis_of_deviance_and_the_comparison_in_step(response, family, se):
    random = np.random.default_rng(4)
    x, z = random.normal(size=(2, 60))
    hits = random.negative_binomial(1, 0.3, 60)
    data = dataset(won=hits > 1, hits=hits, x=x, z=z, g=list("abc" * 20), flat=np.ones(60), w=np.abs(z) + 0.5)
    for terms_text in ("0 + x", "0 + g", "flat + x", "z + I(2 * z) + x", "z + x:g", "offset(z) + g", "z + poly(x, 3)"):
        formula = f"{response} ~ {terms_text}"
        options = {"family": family, "se": se, "weights": "w"}
        last = analyse("anova", data, formula=formula, **options).tables["anova"].rows_with_role("term")[-1]
        smaller = f". ~ . - {last['term']}"
        compared = analyse("compare", data, formulas=(formula, smaller), **options)
        assert values(compared, "tests", "chi2") == approx([last["chi2"]], rel=1e-5), formula
        fitted = analyse("fit", data, formula=formula, standardized=True, **options)
        assert summary(fitted)["aic"] == approx(values(compared, "models", "aic")[0])
