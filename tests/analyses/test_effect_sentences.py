"""Effects in words. Every number was worked out by tests/reference/effects.R."""

import numpy as np
import pytest

from regsel_desktop.analyses.answers._effects import variable_effects
from regsel_desktop.data.steps import Derive
from regsel_desktop.design.formula import read_formula
from regsel_desktop.models.fitting import fit_models
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Line, Points
from regsel_desktop.units import PERCENT, YEAR, currency
from tests.analyses.effects_support import COLUMNS, NOISE, ROW, G, X, Z, table
from tests.support import dataset

DATA = table(exact=1 + 2 * X, twice=2 * X, gap=np.where(ROW % 10, X, np.nan), lone=np.where(ROW == 1, "odd", G))
PLAIN = "line ~ x + z + g + flag"
ROOTED = "sqrt(growth) ~ x + log(z) + g"
LOGGED = "log(growth) ~ x + log(z) + g + day"


def effect(formula, name, data=DATA, se="classical"):
    (fit,) = fit_models(data, [read_formula(formula, data)], ModelSpec(se=se), Progress())
    return variable_effects(fit, [name], 0.95)[0]


@pytest.mark.parametrize(
    ("formula", "name", "sentence"),
    [
        (PLAIN, "x", "10 more x: line +297 (281 to 314)."),
        (PLAIN, "z", "10 more z: line −2,020 (−2,060 to −1,990)."),
        (PLAIN, "flag", "Yes against No: line +109 (14.2 to 204)."),
        (
            "line ~ x + z + rare",  # the highest level of all has 3 rows
            "rare",
            "b against a: line +477 (340 to 614), the widest gap of 3 levels compared.",
        ),
        ("I(-line) ~ x + z + g + flag", "flag", "Yes against No: −line −109 (−204 to −14.2)."),
        (ROOTED, "z", "10% more z: growth −0.515 (−0.539 to −0.492)."),
        (ROOTED, "g", "c against a: growth +9.48 (8.79 to 10.2), the widest gap of 3 levels."),
        ("log(growth + 1) ~ x", "x", "10 more x: growth +0.298 (0.0537 to 0.542)."),
        ("I(hill^2) ~ x", "x", "10 more x: hill +3.16 (2.55 to 3.77)."),
        (
            "sqrt(mixed + 100) ~ x * g",
            "x",
            "10 more x: the difference in mixed depends on g, from −4.88 for c to +10.4 for a.",
        ),
        (LOGGED, "x", "10 more x: growth +3% (2.7% to 3.3%)."),
        (LOGGED.replace("log(", "log10("), "z", "10% more z: growth −4.7% (−4.8% to −4.6%)."),
        (LOGGED, "day", "day a year later: growth +8% (6.9% to 9%)."),
        (LOGGED, "g", "c against a: growth +148% (141% to 155%), the widest gap of 3 levels."),
        (
            "hill ~ x + I(x^2) + z",
            "z",
            "10 more z: hill −0.204 (−0.537 to +0.13); the interval includes no difference.",
        ),
        (
            "hill ~ x + I(x^2) + z",
            "x",
            "hill rises with x until about 60, then falls. x from 5 to 60: hill +59.5 (57.7 to 61.3).",
        ),
        (
            "I(-hill) ~ poly(x, 2)",
            "x",
            "−hill falls with x until about 60, then rises. x from 5 to 60: −hill −59.5 (−61.3 to −57.7).",
        ),
        ("bend ~ ns(x, 3)", "x", "x from 5 to 95, on a curve that is steeper above 50: bend +180 (179 to 182)."),
        ("wave ~ poly(x, 6)", "x", "wave goes up and down with x. x from 20 to 55: wave −20 (−20.6 to −19.4)."),
        ("mixed ~ x * g", "x", "10 more x: the difference in mixed depends on g, from −4.97 for c to +10.3 for a."),
        ("line ~ x * z", "x", "10 more x: line +297 (278 to 316) on average; it may vary with z."),
        (
            "line ~ poly(day, 2) + x + z",
            "day",
            "day from Jul 2019 to May 2022, along a curve: line −11.1 (−177 to +154); "
            "the interval includes no difference.",
        ),
        ("exact ~ x + z", "x", "10 more x: exact +20; there is no interval to judge it by."),
        ("exact ~ x + poly(z, 3)", "z", "z: no difference in exact, in a model that fits perfectly."),
        ("line ~ x + twice", "x", "x: these data cannot separate its effect from the rest of the model."),
    ],
)
def test_the_sentence(formula, name, sentence):
    assert effect(formula, name).sentence == sentence


def test_an_uncertain_extreme_does_not_hide_a_clear_difference():
    data = table(near=(G == "c") + 0.003 * np.cos(ROW))
    assert effect("line ~ x + z + g + near", "g", data).sentence == (
        "b against a: line +478 (337 to 618), the widest clear gap of 3 levels."
    )


def drawn(found):
    (line,) = (layer for layer in found.figure.layers if isinstance(layer, Line))
    return np.array(line.y)


def test_one_turn_is_not_claimed_of_a_plot_with_two():
    x = np.where(ROW <= 14, 0, 30 + X * 0.7)  # so few rows at 0 that the rise from there may be chance
    y = np.interp(x, [0, 30, 60, 100], [8, 10, 0, 10]) + np.where(x == 0, 12, 1) * NOISE
    found = effect("y ~ ns(x, 4)", "x", table(x=x, y=y), se="HC3")
    assert np.count_nonzero(np.diff(np.sign(np.diff(drawn(found))))) == 2
    assert found.sentence.startswith("y goes up and down with x.")


def test_a_curve_is_steeper_only_where_its_plot_is():
    data = table(y=np.exp(np.sqrt(X) + NOISE / 10), slight=X + X**2 / 1000 + NOISE / 10)
    found = effect("log(y) ~ sqrt(x)", "x", data)  # the logarithm flattens, while y itself steepens
    assert (np.diff(drawn(found), 2) > 0).all()
    assert found.sentence.startswith("x from 5 to 95, along a curve: y +")
    assert effect("slight ~ poly(x, 2)", "x", data).sentence.startswith("x from 5 to 95, along a curve: ")


def test_a_trend_with_seasons_is_told_by_the_year():
    days = COLUMNS["day"]
    winter = days % 365.25 < 90
    y = days / 10 + 80 * winter + 20 * NOISE
    data = Derive(name="season", expression="day %% 365.25 < 90").apply(table(y=y))
    slope = np.linalg.lstsq(np.column_stack([np.ones(240), days, winter]), y)[0][1]
    sentence = effect("y ~ day + season", "day", data).sentence
    assert sentence.startswith(f"day a year later, in the same season: y +{365.25 * slope:.1f} (")
    assert effect("y ~ poly(day, 2) + season", "day", data).sentence.startswith("y goes up and down with day.")


def test_a_root_is_plotted_in_the_units_of_its_column():
    figure = effect("sqrt(growth) ~ x", "x", table({"growth": currency("$")})).figure
    (line,) = (layer for layer in figure.layers if isinstance(layer, Line))
    assert line.y == pytest.approx(np.polyval(np.polyfit(X, np.sqrt(COLUMNS["growth"]), 1), line.x) ** 2)
    assert (figure.y.label, figure.y.unit) == ("growth", currency("$"))


def test_a_curve_is_said_to_bend_where_it_does():
    # The slope of log(x) equals that of its chord from 5 to 95 at 90 / log(19), or 30.6.
    data = table(y=np.log(X + 1e-3) + NOISE / 100)
    assert "on a curve that is steeper below 30: " in effect("y ~ log(x + 0.001)", "x", data).sentence


def test_yes_is_set_against_no_even_where_it_is_lower():
    data = table(crash=np.where(G == "a", "Y", "N"), y=NOISE - 5 * (G == "a"))
    gap = NOISE[G == "a"].mean() - 5 - NOISE[G != "a"].mean()
    assert effect("y ~ crash", "crash", data).sentence.startswith(f"Y against N: y −{-gap:.3g} (")
    data = table(cover=np.select([G == "a", G == "b"], ["Yes", "No"], "No car"), y=NOISE - 5 * (G == "a"))
    sentence = effect('y ~ I(cover == "Yes")', "cover", data).sentence
    assert sentence.startswith(f"Yes against the rest: y −{-gap:.3g} (")


def test_a_small_level_is_named_if_it_stands_far_apart():
    makes = np.array(["rare"] * 7 + list("abc") * 400)
    y = np.random.default_rng(1).normal(size=len(makes)) + 5 * (makes == "rare")
    means = {make: y[makes == make].mean() for make in "abc"}
    lowest = min(means, key=means.get)
    found = effect("y ~ make", "make", dataset(y=y, make=makes.tolist()))
    assert found.sentence.startswith(f"rare against {lowest}: y +{y[:7].mean() - means[lowest]:.3g} (")


def test_robust_errors_are_followed():
    assert effect(PLAIN, "x", se="HC3").sentence == "10 more x: line +297 (280 to 314)."


@pytest.mark.parametrize(
    ("units", "scale", "sentence"),
    [
        ({"line": currency("$"), "x": currency("€")}, 1, "€10 more x: line +$297 ($281 to $314)."),
        ({"x": YEAR}, 1, "x 10 years later: line +297 (281 to 314)."),
        (
            {"line": PERCENT, "x": PERCENT},
            0.01,
            "x 10 percentage points higher: line +297 points (281 points to 314 points).",
        ),
    ],
)
def test_amounts_are_in_their_units(units, scale, sentence):
    assert effect(PLAIN, "x", table(units, x=X * scale, line=COLUMNS["line"] * scale)).sentence == sentence


def test_no_finding_rests_on_the_baseline_or_the_way_a_model_is_written():
    for formula in ("line ~ 0 + g + x + z + flag", 'line ~ factor(g, c("c", "b", "a")) + x + z + flag'):
        assert effect(formula, "g").sentence == effect(PLAIN, "g").sentence
    derived = Derive(name="square", expression="x^2").apply(DATA)
    assert effect("hill ~ x + square + z", "x", derived).sentence == effect("hill ~ x + I(x^2) + z", "x").sentence
    derived = Derive(name="both", expression="x * z").apply(DATA)
    assert effect("line ~ x + z + both", "x", derived).sentence == effect("line ~ x * z", "x").sentence


def test_filled_blanks_and_an_offset_leave_a_plain_step():
    slope = np.polyfit(X[ROW % 10 > 0], COLUMNS["line"][ROW % 10 > 0], 1)[0]
    assert effect("line ~ fill(gap)", "gap").sentence.startswith(f"10 more gap: line +{10 * slope:.0f} (")
    assert effect(f"{PLAIN} + offset(7 * x)", "x").sentence == effect(PLAIN, "x").sentence


def test_a_level_of_one_row_does_not_hide_an_interaction():
    assert "depends on lone, from −4.97 for c to +10.3 for a" in effect("mixed ~ x * lone", "x").sentence


def test_a_curve_that_cancels_on_average_is_still_a_curve():
    side = np.where(ROW % 2, 1, -1)
    data = table(side=side, y=side * X**2 + COLUMNS["line"] / 100)
    assert effect("y ~ x + I(x^2):side", "x", data).sentence.startswith("x from 5 to 95")


def test_the_plots_show_the_average_predictions():
    (line,) = (layer for layer in effect("line ~ x", "x").figure.layers if isinstance(layer, Line))
    assert line.y == pytest.approx(np.polyval(np.polyfit(X, COLUMNS["line"], 1), line.x))
    figure = effect("log(growth) ~ g", "g").figure
    (points,) = (layer for layer in figure.layers if isinstance(layer, Points))
    means = {f"{level} (80)": np.exp(np.log(COLUMNS["growth"][level == G]).mean()) for level in "abc"}
    assert dict(zip(figure.y.names, points.x, strict=True)) == pytest.approx(means)
    lines = [layer.label for layer in effect("mixed ~ x * g", "x").figure.layers if isinstance(layer, Line)]
    assert lines == ["g: a", "g: c"]


@pytest.mark.parametrize(
    ("formula", "name", "claim"),
    [("y ~ many", "many", None), ("y ~ ns(x, 4)", "x", "then"), ("y ~ z * many", "z", "depends")],
)
def test_noise_is_seldom_a_finding(formula, name, claim):
    random = np.random.default_rng(1)
    many = [f"level {row % 12}" for row in ROW]
    found = [effect(formula, name, dataset(y=random.normal(size=240), x=X, z=Z, many=many)) for _ in range(100)]
    assert sum(claim in each.sentence if claim else each.is_clear for each in found) <= 10


def test_a_step_is_no_finer_than_the_values_that_occur():
    discount = np.array([0, 10, 15])[ROW % 3]
    y = discount + NOISE
    sentence = effect("y ~ discount", "discount", table(y=y, discount=discount)).sentence
    assert sentence.startswith(f"10 more discount: y +{10 * np.polyfit(discount, y, 1)[0]:.3g} (")
