"""The searches' tables and sentences for yes/no and count models. Expected values are R's: step, drop1 and glm.nb."""

import numpy as np
import pytest
from pytest import approx

from regsel_desktop.messages import Refusal
from tests.analyses.test_families import LOW, table
from tests.support import analyse, dataset, notices, values


def labels(result, name):
    return [field.label for field in result.tables[name].fields]


def test_by_hand_gives_likelihood_ratio_tests():
    result = analyse("moves", table("birthwt"), formula=LOW)
    assert labels(result, "moves") == ["Move", "Term", "df", "Deviance", "χ²", "p", "AIC", "Change"]
    tests = {row["term"]: row["chi2"] for row in result.tables["moves"].rows}
    assert tests == approx({"lwt": 4.96005311, "race": 9.32599325, "smoke": 8.24443307})
    assert result.record.sentences[-1].endswith("was judged by AIC and by its likelihood-ratio test.")
    assert "the chance that low is 1" in notices(result)["event"]


def test_stepwise_names_its_models_and_its_test():
    result = analyse("stepwise", table("birthwt"), candidates=LOW, direction="backward", by="p")
    assert result.tables["path"].note == "No open move passes its likelihood-ratio test."
    assert result.record.sentences[-1].startswith("Backward elimination by likelihood-ratio tests (α to enter 0.05")
    assert any("logistic regression" in sentence for sentence in result.record.sentences)


def test_negative_binomial_models_are_compared_by_likelihood():
    result = analyse("sizes", table("quine"), candidates="Days ~ Eth + Sex + Lrn", family="count")
    assert labels(result, "sizes")[2:] == ["Log-lik.", "AIC", "BIC"]
    assert values(result, "sizes", "aic")[:2] == approx([1122.26696, 1112.63381])
    assert notices(result)["count-family"].endswith("so the model is negative binomial.")


@pytest.mark.parametrize("by", ["cp", "adj_r2"])
def test_rankings_of_least_squares_are_refused(by):
    with pytest.raises(Refusal, match="Rank by AIC, AICc or BIC"):
        analyse("subsets", table("birthwt"), candidates=LOW, by=by)


def test_separation_is_named_and_its_estimates_are_left_blank():
    rng = np.random.default_rng(2)
    x = rng.standard_normal(200)
    rare = (np.arange(200) < 15).astype(float)
    data = dataset(y=(x + rng.logistic(size=200) > 0) * (1 - rare), x=x, rare=rare)
    result = analyse("subsets", data, candidates="y ~ x + rare")
    assert notices(result)["separated-models"].startswith("In 2 of the models listed, some outcomes are predicted")
    assert "no finite estimate for rare." in notices(result)["separated-models"]
    assert result.tables["coefficients"].rows[0]["b:rare"] is None
    assert np.isnan(values(result, "averaged", "full")).tolist() == [False, False, True]
    assert "averaged-separation" in notices(result)
    assert "In the selected model" in notices(analyse("stepwise", data, candidates="y ~ x + rare"))["separated-models"]
