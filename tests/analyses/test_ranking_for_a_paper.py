"""What a ranking must say to stand in a paper. Expected values are R's: glm, and MuMIn's dredge and model.avg."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy.signal import lfilter

from regsel_desktop.actions import ChangeOptions
from regsel_desktop.project.terms import candidates_of
from regsel_desktop.project.wrapping import centre_variables
from tests.analyses.test_families import SHIPS, table
from tests.support import analyse, dataset, notices, project_from, values


def remedy_of(result, code):
    return next(notice.remedy for notice in result.notices if notice.code == code)


def test_centring_keeps_the_ranking_and_gives_averages_with_intervals():
    data = table("birthwt")
    raw = analyse("subsets", data, candidates="low ~ lwt * smoke")
    assert "hold where lwt is 0" in notices(raw)["averaged-interactions"]
    remedy = remedy_of(raw, "averaged-interactions")
    assert remedy.label == "Centre lwt"

    project = project_from(
        "low,lwt,smoke\n0,182,0\n1,108,1", formula="low ~ lwt + smoke", candidates=("lwt", "smoke", "lwt:smoke")
    )
    project = replace(project, settings=centre_variables(project, remedy.action.variables))
    assert project.settings.formula == "low ~ scale(lwt, scale = FALSE) + smoke"
    centred = analyse("subsets", data, candidates=str(candidates_of(project)))
    assert values(centred, "ranking", "aicc") == approx(values(raw, "ranking", "aicc"))
    assert notices(centred)["averaged-interactions"].endswith("at the other's mean or baseline.")
    assert values(centred, "averaged", "full") == approx([-1.0874763, -0.016200425, 0.61505072, 0.0066518385], rel=1e-4)
    assert values(centred, "averaged", "ci_low") == approx([-1.567310, -0.03684269, -0.1654841, -0.01608648], rel=1e-4)
    assert values(centred, "averaged", "ci_high") == approx([-0.607643, 0.004441837, 1.395586, 0.02939016], rel=1e-4)
    assert centred.tables["averaged"].note.endswith("Estimates are on the logit scale.")


@pytest.mark.parametrize(
    "options",
    [
        {"candidates": "bwt ~ lwt + lwt:smoke"},
        {"candidates": "bwt ~ lwt * smoke + I(lwt^2)"},
        {"candidates": "bwt ~ lwt * smoke", "force": ("lwt",)},
    ],
)
def test_centring_is_not_offered_where_it_would_change_the_search(options):
    assert remedy_of(analyse("subsets", table("birthwt"), **options), "averaged-interactions") is None


def test_the_table_and_the_methods_name_the_exposure():
    ships = table("ships")
    result = analyse("subsets", ships, candidates=SHIPS, family="poisson", top=3)
    assert result.tables["ranking"].note.startswith("The best 3 of 4 models. Every model has service as its exposure.")
    assert "Every model had log(service) as an offset." in result.record.sentences


@pytest.mark.parametrize("name", ["subsets", "sizes", "stepwise"])
def test_a_search_says_when_the_kind_does_not_suit_the_counts(name):
    days = "Days ~ Eth + Sex + Lrn"
    poisson = analyse(name, table("quine"), candidates=days, family="poisson")
    assert notices(poisson)["overdispersed"].startswith("The rows vary 14.7 times as much")
    assert remedy_of(poisson, "overdispersed").action == ChangeOptions({"family": "negbin"})
    assert "overdispersed" not in notices(analyse(name, table("quine"), candidates=days, family="negbin"))
    assert "looks like a count" in notices(analyse(name, table("quine"), candidates=days))["other-kind"]


@pytest.mark.parametrize(("persistence", "is_warned"), [(0.7, True), (-0.7, False)])
def test_only_residuals_that_drift_are_warned_of(persistence, is_warned):
    x, shocks = np.random.default_rng(1).normal(size=(2, 80))
    data = dataset(y=x + lfilter([1], [1, -persistence], shocks), x=x, t=np.arange(80))
    result = analyse("subsets", replace(data, time="t"), candidates="y ~ x")
    assert ("search-autocorrelated" in notices(result)) == is_warned


def test_a_few_models_with_long_names_are_spelt_out():
    result = analyse("subsets", table("birthwt"), candidates="bwt ~ scale(lwt, scale = FALSE) * race")
    assert result.tables["ranking"].fields[1].label == "Terms"


def test_an_exposure_in_least_squares_is_warned_of():
    result = analyse("subsets", table("ships"), candidates=SHIPS)
    assert notices(result)["other-kind"].endswith("the offset does not make it a rate per service.")
