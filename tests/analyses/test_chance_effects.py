"""Effects, shares and means of yes/no and count models. The numbers are from tests/reference/chances.R."""

import numpy as np
import pytest

from regsel_desktop.messages import Refusal
from regsel_desktop.models import shares
from regsel_desktop.results.figures import Points
from tests.analyses.effects_support import ROW, G, chances_table
from tests.support import analyse, dataset, values

DATA = chances_table()
LEFT = "left ~ x + g + z"
RATES = "claims ~ x + g + offset(log(hours))"


def sentences(formula, **options):
    result = analyse("findings", DATA, formula=formula, **options)
    return dict(zip(values(result, "effects", "variable"), values(result, "effects", "sentence"), strict=True))


def test_effects_are_average_changes_in_chance_with_odds_ratios_beside_them():
    assert sentences(LEFT) == {
        "x": "10 more x: chance of left is 36% against 30%, or +5.8 points (4.1 to 7.4); odds ratio 1.38.",
        "g": "c against a: chance of left is 45% against 22%, or +23 points (7.7 to 39), the widest gap of 3 "
        "levels; odds ratio 3.6.",
        "z": "10 more z: chance of left is 30% against 30%, or −0.13 points (−4 to +3.7); odds ratio 0.993; "
        "the interval includes no difference.",
    }


def test_an_effect_is_plotted_as_average_chances():
    figure = analyse("findings", DATA, formula=LEFT).figures["effect:g"]
    (points,) = (layer for layer in figure.layers if isinstance(layer, Points))
    assert points.x == pytest.approx([0.4529013, 0.2414586, 0.2194681], abs=1e-6)
    assert (figure.x.label, figure.x.unit.kind) == ("Chance of left", "percent")


def test_an_interaction_gives_the_change_at_both_ends():
    assert sentences("crossed ~ x * g")["x"] == (
        "10 more x: the difference in chance of crossed depends on g, from −7.4 points (odds ratio 0.68) for c "
        "to +8.3 points (odds ratio 1.62) for a."
    )


def test_a_chance_that_peaks_is_said_to():
    assert sentences("humped ~ ns(x, 3)")["x"].startswith("Chance of humped rises with x until about 5")


def test_a_count_changes_by_an_amount_and_a_rate_by_a_percent():
    amount = sentences("claims ~ x + g", family="negbin")["x"]
    assert amount == "10 more x: claims +0.61 (0.33 to 0.9); rate ratio 1.2."
    assert sentences(RATES, family="negbin")["x"] == "10 more x: claims +20% (14% to 27%); rate ratio 1.2."


def test_shares_of_deviance_keep_the_offset_and_theta():
    result = analyse("drivers", DATA, formula=RATES, family="negbin")
    assert values(result, "drivers", "share") == pytest.approx([0.12784196, 0.09964258], rel=1e-5)
    assert result.tables["drivers"].note == "The shares add up to the deviance explained, 22.7%."


def test_sampled_shares_of_deviance_are_near_the_exact_ones(monkeypatch):
    def found():
        result = analyse("drivers", chances_table(), formula="left ~ x * g + z + flag + day + hours")
        return {row["variable"]: row["share"] for row in result.tables["drivers"].rows}, result.tables["drivers"].note

    exact, _ = found()
    monkeypatch.setattr(shares, "MIN_REFITS", 0)
    monkeypatch.setattr(shares, "MAX_REFITTED_CELLS", 0)
    sampled, note = found()
    assert "estimated from 8 random orders" in note
    assert sampled == pytest.approx(exact, abs=0.002)
    assert sum(sampled.values()) == pytest.approx(sum(exact.values()))


def test_means_are_chances_and_pairs_are_odds_ratios_as_in_emmeans():
    result = analyse("means", DATA, formula=LEFT)
    assert values(result, "means", "mean") == pytest.approx([0.182, 0.204, 0.443], abs=5e-4)
    assert values(result, "means", "ci_high") == pytest.approx([0.286, 0.312, 0.564], abs=5e-4)
    assert values(result, "pairs", "ratio") == pytest.approx([1.152634, 3.576269, 3.102693], rel=1e-5)
    assert values(result, "pairs", "ratio_low") == pytest.approx([0.4489291, 1.4466909, 1.2747017], rel=1e-4)
    assert values(result, "pairs", "p") == pytest.approx([0.9336, 0.0028, 0.0080], abs=1e-4)
    assert [field.label for field in result.tables["pairs"].fields][2:5] == ["Odds ratio", "95% low", "95% high"]
    dunnett = analyse("means", DATA, formula=LEFT, control="a")
    assert values(dunnett, "pairs", "p") == pytest.approx([0.9111, 0.0019], abs=1e-3)


def test_mean_counts_are_at_the_mean_offset():
    result = analyse("means", DATA, formula=RATES, family="count")
    assert values(result, "means", "mean") == pytest.approx([1.313633, 3.881431, 1.755388], rel=1e-5)
    assert values(result, "means", "ci_low") == pytest.approx([0.981473, 3.021703, 1.329737], rel=1e-5)


def test_a_moderator_is_tested_by_likelihood_ratio():
    result = analyse("effect", DATA, formula="crossed ~ x + g", of="x", moderator="g")
    assert values(result, "interaction", "chi2") == pytest.approx([57.493], abs=1e-3)
    assert values(result, "slopes", "ratio") == pytest.approx([1.0496786, 1.0370546, 0.9619107])
    assert result.tables["interaction"].note.startswith("The odds ratio of x differs with g")


def test_an_odds_ratio_is_not_judged_by_the_ten_percent_rule():
    result = analyse("effect", DATA, formula="left ~ x", of="x", confounder="g")
    assert values(result, "confounding", "ratio") == pytest.approx([1.030363, 1.032766])
    assert np.array(values(result, "confounding", "ratio_low"))[0] == pytest.approx(1.018974)
    assert "cannot show that g is a confounder" in result.tables["confounding"].note
    assert "change" not in [field.key for field in result.tables["confounding"].fields]


def test_mediation_is_refused():
    with pytest.raises(Refusal, match="do not add up to the total"):
        analyse("effect", DATA, formula="left ~ x", of="x", mediator="z")


def test_an_extreme_ratio_is_given_as_a_bound():
    data = chances_table(y=(G == "a") ^ np.isin(ROW, (1, 3)))  # one exception on each side: 79 × 159 to 1
    result = analyse("findings", data, formula='y ~ I(g == "a")')
    assert values(result, "effects", "sentence")[0].endswith("; odds ratio over 1,000.")


def test_a_change_in_the_exposure_is_not_called_a_rate_ratio():
    sentence = sentences(f"{RATES} + log(hours)", family="negbin")["hours"]
    assert sentence.endswith("; that includes its part as the exposure.")


def test_the_rows_that_stand_for_a_large_table_have_its_rate():
    random = np.random.default_rng(1)
    x = random.normal(size=12_000)
    y = random.random(12_000) < 1 / (1 + np.exp(1 - 3 * x))
    g = np.array(list("ab"))[np.arange(12_000) % 2]
    figure = analyse("findings", dataset(y=y * 1.0, x=x, g=g.tolist()), formula="y ~ x + g").figures["effect:g"]
    (points,) = (layer for layer in figure.layers if isinstance(layer, Points))
    assert np.mean(points.x) == pytest.approx(y.mean(), abs=3e-4)
