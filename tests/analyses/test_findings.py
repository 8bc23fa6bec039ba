"""The Summary's headline and report card, on tables whose faults are known because they were put there."""

from dataclasses import replace

import numpy as np
import pytest

from regsel_desktop.analyses.answers import findings
from regsel_desktop.analyses.answers._origin import BuildOrigin, SearchOrigin
from regsel_desktop.analyses.answers._report_card import checks_of
from regsel_desktop.data.column import Column
from regsel_desktop.design.formula import read_formula
from regsel_desktop.models.fitting import fit_models
from regsel_desktop.models.residual_patterns import clustering
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress
from regsel_desktop.units import PERCENT, currency
from tests.support import analyse, dataset

RANDOM = np.random.default_rng(3)
X, Z, NOISE = RANDOM.normal(size=(3, 300))
LINE = 20 + X + Z


def text_of(result):
    return result.sections[0].text.splitlines()


def verdicts(data, formula):
    (fit,) = fit_models(data, [read_formula(formula, data)], ModelSpec(family="gaussian"), Progress())
    return {check.key: check.verdict for check in checks_of(fit, None)}


def failures(data, formula):
    return {key: verdict.message for key, verdict in verdicts(data, formula).items() if verdict.passed is False}


def with_column(data, name, **changes):
    return replace(data, columns={**data.columns, name: replace(data.columns[name], **changes)})


# Ten rows make ten folds of one, which R repeats with predict(lm(log(y) ~ x, d[-i, ]), d[i, ]).
PRICES = dataset(y=[1100, 1500, 1400, 2100, 2600, 2500, 3900, 4100, 5600, 6000], x=range(10))


def test_the_headline_gives_held_out_errors_in_the_units_of_the_response():
    result = analyse("findings", with_column(PRICES, "y", unit=currency("$")), formula="log(y) ~ x")
    assert text_of(result) == [
        "The model predicts y with a typical miss of $295 (10%).",
        "That is on rows that it has not seen, where guessing the average misses by $1,620 (70%).",
        "It rests on 1 variable and 10 rows, and explains 97% of the variation in unseen rows.",
    ]
    assert result.figures["accuracy"].layers[0].y == PRICES.columns["y"].values.tolist()


def test_a_miss_has_no_percent_where_that_would_mislead():
    shares = with_column(dataset(y=PRICES.columns["y"].values / 10_000, x=range(10)), "y", unit=PERCENT)
    assert text_of(analyse("findings", shares, formula="log(y) ~ x"))[0].endswith("miss of 2.95 percentage points.")
    assert "%" not in text_of(analyse("findings", dataset(y=X + NOISE, x=X), formula="y ~ x"))[0]


def test_the_first_look_claims_no_accuracy():
    progress = Progress()
    findings.run(PRICES, findings.FindingsOptions(formula="log(y) ~ x"), progress)
    first = progress.partial
    assert not first.finished and "mae" not in first.tables["headline"].rows[0]
    assert text_of(first) == [
        "A model of y, from 1 variable and 10 rows.",
        "How well it predicts unseen rows is not known yet.",
    ]
    assert first.figures["accuracy"].title == "Actual against fitted" and first.tables["effects"].rows


def test_noise_has_no_findings_however_it_was_modelled():
    columns = np.random.default_rng(1).normal(size=(41, 100))
    data = dataset(y=columns[0], **{f"x{i}": column for i, column in enumerate(columns[1:])})
    everything = analyse("findings", data, formula="y ~ .")
    assert text_of(everything)[0] == "The model does not predict y better than its average does."

    chosen = analyse("stepwise", data, candidates="y ~ .").selection.formula
    assert analyse("fit", data, formula=chosen).tables["summary"].rows[0]["p"] < 0.05
    searched = analyse("findings", data, formula=chosen, origin=SearchOrigin(candidates="y ~ ."))
    luck = next(row for row in searched.tables["report_card"].rows if row["check"] == "optimism")
    assert luck["passed"] is False and "but 0% of unseen ones" in luck["message"]

    built = analyse("findings", data, formula="y ~ 1", origin=BuildOrigin(column="y"))
    assert text_of(built)[0] == "Nothing was found: no variable explains y better than chance would."
    for result in (everything, searched, built):
        assert not result.tables.keys() & {"drivers", "effects"} and list(result.figures) == ["accuracy"]


@pytest.mark.parametrize(("rows", "trials", "most_failing"), [(60, 100, 5), (3000, 10, 0)])
def test_a_sound_model_nearly_always_passes(rows, trials, most_failing):
    random = np.random.default_rng(rows)
    failing = 0
    for _ in range(trials):
        x, z, noise = random.normal(size=(3, rows))
        group = np.arange(rows) % 3
        shops = [f"s{shop}" for shop in random.integers(15, size=rows)]
        data = dataset(y=20 + x + z + group + noise, x=x, z=z + x / 2, g=[*np.array([*"abc"])[group]], shop=shops)
        failing += bool(failures(data, "y ~ x + z + g"))
    assert failing <= most_failing


def test_slight_faults_pass_however_significant_many_rows_make_them():
    x, noise = np.random.default_rng(0).normal(size=(2, 20_001))
    noise = (noise[1:] + 0.1 * noise[:-1]) * np.exp(0.1 * x[1:])
    data = dataset(y=x[1:] + 0.06 * x[1:] ** 2 + noise + 0.05 * noise**2, x=x[1:])
    tests = analyse("diagnose", data, formula="y ~ x", most_rows=1).tables["checks"].rows
    assert tests[0]["p"] < 1e-6 and tests[2]["p"] < 1e-6
    assert not failures(data, "y ~ x")


def test_curves_and_interactions_do_not_overlap_their_own_parts():
    data = dataset(y=LINE + NOISE, x=X + 100, z=Z + 100)
    assert not failures(data, "y ~ x * z + I(x^2)")


def test_a_blank_response_is_no_lost_row():
    data = dataset(y=[*[None] * 100, *(LINE + NOISE)[100:]], x=[*[None] * 100, *X[100:]], z=Z)
    assert verdicts(data, "y ~ x + z")["blanks"].message == "No row is lost to a blank in a variable."


def test_rows_that_run_in_order_are_found_unless_the_response_sorted_them():
    drift = np.convolve(RANDOM.normal(size=304), np.ones(5), "valid")
    assert failures(dataset(y=X + drift, x=X), "y ~ x") == {
        "dependence": "Neighbouring rows miss alike. Intervals may be too narrow, and forecasts may miss by more."
    }
    order = np.argsort(X + NOISE)
    assert not failures(dataset(y=(X + NOISE)[order], x=X[order]), "y ~ x")
    days = RANDOM.permutation(300)
    dated = dataset(y=X + drift[days], x=X)
    dated = replace(dated, columns={**dated.columns, "day": Column(days + 19_000.0, "date")})
    assert failures(dated, "y ~ x")["dependence"].startswith("Rows close in day miss alike.")


def test_the_intraclass_correlation_is_that_of_a_one_way_analysis():
    # R: anova(lm(y ~ factor(g))) has mean squares 27 and 1, and p = 0.001.
    found = clustering(np.arange(1.0, 10), np.repeat([0, 1, 2], 3))
    assert (found.correlation, found.p) == pytest.approx((26 / 29, 0.001))


def test_lopsided_misses_without_a_log_to_mend_them_are_described():
    message = failures(dataset(y=X + RANDOM.exponential(size=300), x=X), "y ~ x")["skew"]
    assert message.endswith("times as far above the prediction, so ranges for one case are off.")


def test_least_squares_on_a_yes_or_no_response_gets_a_caution():
    message = failures(dataset(y=X + NOISE > 0, x=X), "y ~ x")["yes_or_no"]
    assert message.startswith("The response is only 0 or 1, which least squares suits poorly")


def test_a_check_that_cannot_be_made_says_so():
    perfect = verdicts(dataset(y=LINE, x=X, z=Z), "y ~ x + z")
    assert perfect["spread"].passed is None and perfect["collinearity"].passed
    assert perfect["spread"].message == "The model fits perfectly, so it has no misses to check."
    tiny = verdicts(dataset(y=NOISE[:5], x=X[:5]), "y ~ x")
    assert tiny["skew"].message == "There are too few rows to check this." and tiny["rows"].passed is False


def test_only_a_very_large_table_waits_to_be_asked():
    options = findings.FindingsOptions(formula="y ~ g")
    for rows, waits in ((3000, False), (1_000_000, True)):
        levels = Column(np.arange(rows) % 100.0, "category", tuple(map(str, range(100))))
        data = replace(PRICES, columns={"y": Column(np.arange(rows) % 7.0), "g": levels})
        assert (findings.estimate(data, options, Progress()).seconds > 1) == waits


def test_the_estimate_counts_building_again_in_each_fold():
    data = replace(PRICES, columns={f"x{place}": Column(np.arange(20_000) % (7.0 + place)) for place in range(200)})
    plain = findings.FindingsOptions(formula="x0 ~ x1")
    built = findings.FindingsOptions(formula="x0 ~ x1", origin=BuildOrigin(column="x0"))
    assert findings.estimate(data, plain, Progress()).seconds == 0
    assert findings.estimate(data, built, Progress()).seconds > findings.MAX_UNASKED_SECONDS


@pytest.mark.parametrize(
    ("response", "scale"), [("I(1/y)", "1 / y"), ("sqrt(y)", None), ("log(y + 1)", None), ("log(y)", None), ("y", None)]
)
def test_the_headline_says_when_effects_are_on_another_scale(response, scale):
    lines = text_of(analyse("findings", dataset(y=LINE + NOISE, x=X, z=Z), formula=f"{response} ~ x + z"))
    assert lines[0].startswith("The model predicts y with a typical miss of 0.8")
    assert lines[3:] == ([f"Effects are on another scale, that of {scale}, and not of y itself."] if scale else [])


def test_rounding_is_not_given_as_a_miss():
    assert text_of(analyse("findings", dataset(y=LINE, x=X, z=Z), formula="y ~ x + z")) == [
        "The model reproduces y exactly, even on rows that it has not seen.",
        "It rests on 2 variables and 300 rows. So close a fit usually means that one column was worked out from the "
        "others.",
    ]


def test_a_latin_square_has_enough_rows_and_its_treatments_are_no_groups():
    rows, columns = np.divmod(np.arange(64), 8)
    sprays = (rows + 3 * columns) % 8
    letters = np.array(list("ABCDEFGH"))
    y = 10 + 2 * sprays + np.random.default_rng(1).normal(size=64)
    data = dataset(y=y, row=letters[rows].tolist(), column=letters[columns].tolist(), spray=letters[sprays].tolist())
    result = analyse("findings", data, formula="y ~ row + column + spray")
    assert "too good" not in result.sections[0].text
    assert [row["check"] for row in result.tables["report_card"].rows if row["passed"] is False] == []
    assert "leaves 42 degrees of freedom" in str(result.tables["report_card"].rows[0])


@pytest.mark.parametrize(("least", "words"), [(1, "stand alone"), (5, "are pooled as Other")])
def test_rare_levels_are_called_pooled_only_if_they_are(least, words):
    make = ["odd"] * 3 + ["a", "b"] * 30
    data = dataset(y=np.random.default_rng(1).normal(size=63), make=make)
    rows = analyse("findings", data, formula=f"y ~ lump(make, {least})").tables["report_card"].rows
    assert words in next(row["message"] for row in rows if row["check"] == "rare_levels")
