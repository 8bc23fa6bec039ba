"""Adjusted means against emmeans, whose values tests/reference/effects.R prints; and Explore's plain means."""

import itertools

import numpy as np
import pytest
from scipy import stats

from regsel_desktop.messages import Refusal
from regsel_desktop.models.multiple_comparisons import Dunnett, Tukey, compact_letters
from regsel_desktop.results.formatting import row_text
from regsel_desktop.units import YEAR, currency
from tests.analyses.effects_support import COLUMNS, FLAG, ROW, G, table
from tests.support import analyse, dataset, example, notices, values

PRESTIGE = example("prestige").data


def test_means_and_pairs_of_a_log_response():
    result = analyse("means", PRESTIGE, formula="log(income) ~ type * education + log(prestige)")
    assert values(result, "means", "mean") == pytest.approx([7267.81479, 5404.48812, 5567.64102])
    assert values(result, "means", "ci_low") == pytest.approx([5736.61702, 3930.02410, 4766.46892])
    assert values(result, "means", "n") == [44, 31, 23]
    assert values(result, "pairs", "against") == ["bc", "bc", "prof"]
    assert values(result, "pairs", "change") == pytest.approx([-0.256380594, -0.233931907, 0.030188408])
    assert values(result, "pairs", "change_high") == pytest.approx([0.19753773, 0.07501293, 0.59418830], abs=1e-5)
    assert values(result, "pairs", "p") == pytest.approx([0.3047, 0.1521, 0.9856], abs=6e-5)
    assert values(result, "means", "letters") == ["a", "a", "a"]
    assert "vary with education" in notices(result)["means-interact"]
    assert result.record.sentences[1] == "All pairs were compared, with Tukey's adjustment."


def test_dunnett():
    result = analyse("means", PRESTIGE, formula="prestige ~ type + education", control="wc")
    assert values(result, "pairs", "estimate") == pytest.approx([5.45849451, 11.60093852])
    assert values(result, "pairs", "p") == pytest.approx([0.0880, 0.0004], abs=5e-4)
    assert values(result, "pairs", "ci_high") == pytest.approx([11.566888, 18.356319], abs=0.01)


def test_a_weighted_crossing():
    result = analyse("means", table(), formula="line ~ g * factor(flag) + poly(x, 2)", of="g:flag", weights="z")
    assert values(result, "means", "level") == ["a, 0", "b, 0", "c, 0", "a, 1", "b, 1", "c, 1"]
    expected = [561.758523, 376.838860, -16.566416, -115.060411, 647.995420, 335.975760]
    assert values(result, "means", "mean") == pytest.approx(expected)


def test_an_empty_cell_leaves_its_level_without_a_mean_or_a_letter():
    data = table(flag=np.where(G == "a", 0, FLAG))
    result = analyse("means", data, formula="growth ~ g * factor(flag)")
    cells = [np.mean([COLUMNS["growth"][(g == G) & (flag == FLAG)].mean() for flag in (0, 1)]) for g in "bc"]
    assert values(result, "means", "mean") == pytest.approx([np.nan, *cells], nan_ok=True)
    assert values(result, "means", "blank") == ["Not estimable", None, None]
    assert values(result, "means", "letters") == ["", "b", "a"]


def test_many_factors_need_no_full_grid():
    random = np.random.default_rng(0)
    factors = {f"f{i}": random.choice(list("abcde"), 600).tolist() for i in range(20)}
    data = dataset(y=random.normal(size=600), g=[f"L{row % 28}" for row in range(600)], **factors)
    result = analyse("means", data, formula="y ~ .", of="g")
    slope = analyse("fit", data, formula="y ~ .").tables["coefficients"].rows[1]["estimate"]
    assert len(result.tables["pairs"].rows) == 378
    pairs = {(row["level"], row["against"]): row["estimate"] for row in result.tables["pairs"].rows}
    assert pairs["L1", "L0"] == pytest.approx(slope)
    assert values(result, "means", "mean") == sorted(values(result, "means", "mean"), reverse=True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"of": "x"}, "101 different values"),
        ({"of": "z"}, "not in the model"),
        ({"of": "g + x"}, "neither"),
        ({"control": "d"}, 'no level "d"'),
    ],
)
def test_what_has_no_means_is_refused(options, words):
    with pytest.raises(Refusal, match=words):
        analyse("means", table(), formula="line ~ x + g", **options)


def test_the_distributions():
    assert Tukey(28, 12).p(np.array([1, 3, 5])) == pytest.approx([0.9999841045, 0.4536920126, 0.0303001926], abs=1e-5)
    for means, df in ((3, 1), (10, 4), (100, 10_000)):
        critical = Tukey(means, df).critical(0.99)
        assert stats.studentized_range.sf(np.sqrt(2) * critical, means, df) == pytest.approx(0.01, rel=1e-3)
    # Dunnett's table of 1964, for 9 treatments and 20 degrees of freedom
    assert Dunnett((np.eye(9) + 1) / 2, 20).critical(0.95) == pytest.approx(2.95, abs=0.006)


def test_levels_share_a_letter_exactly_if_they_do_not_differ():
    random = np.random.default_rng(0)
    for _ in range(50):
        upper = np.triu(random.random((8, 8)) < random.random(), 1)
        letters = compact_letters(upper | upper.T)
        assert all(letters)
        for first, second in itertools.combinations(range(8), 2):
            assert set(letters[first]).isdisjoint(letters[second]) == upper[first, second]


def test_explore_gives_each_level_its_plain_mean_in_the_columns_own_units():
    result = analyse("relation", table(), formula="log(growth) ~ g")
    rows = result.tables["groups"].rows[1:]
    assert rows[0]["group"] == "c" and result.figures["relation"].x.names[0] == "c"
    coloured = analyse("relation", table({"flag": currency("$")}), formula="growth ~ g", colour="flag")
    assert values(coloured, "groups", "group") == ["All rows", "c", "b", "a", "flag $0", "flag $1"]
    for row in rows:
        own = COLUMNS["growth"][row["group"] == G]
        assert (row["n"], row["mean"]) == pytest.approx((80, own.mean()))
        assert (row["ci_low"], row["ci_high"]) == pytest.approx(tuple(stats.ttest_1samp(own, 0).confidence_interval()))


def test_explore_starts_with_the_response_and_never_with_an_identifier():
    data = dataset(id=ROW, name=[f"n{row}" for row in ROW], g=G.tolist(), y=COLUMNS["line"])
    assert analyse("summary", data).figures["distribution"].title == "Levels of g"
    assert analyse("summary", data, formula="I(y^2) ~ g").figures["distribution"].title == "Distribution of y"
    assert not analyse("summary", data, column="name").figures
    assert analyse("relation", data, formula="y ~ 1").tables["groups"].title == "Mean y by g"
    assert analyse("summary", table(), column="day").figures["distribution"].x.dates
    assert analyse("relation", table(), formula="line ~ day").figures["relation"].x.dates


def test_explore_writes_each_variable_in_its_own_unit():
    listed = analyse("summary", table({"x": YEAR, "z": currency("$")}, x=COLUMNS["x"] + 1900)).tables["variables"]
    assert [row_text(row, listed.fields)[-1] for row in listed.rows[:2]] == ["2000", "$47.00"]
