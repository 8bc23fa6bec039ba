"""The report card, Build and the Summary on rows that come in groups or in time."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from regsel_desktop.actions import SetGroupsTo, SetTimeTo
from regsel_desktop.analyses.answers._accuracy import held_out_accuracy, known_groups_accuracy
from regsel_desktop.analyses.answers._kind import built_on
from regsel_desktop.analyses.answers._origin import BuildOrigin
from regsel_desktop.analyses.answers._report_card import checks_of
from regsel_desktop.analyses.answers._structure import structured
from regsel_desktop.analyses.shared.dependence import unheeded_dependence
from regsel_desktop.data.column import Column
from regsel_desktop.data.timeline import timeline_of
from regsel_desktop.design.formula import read_formula
from regsel_desktop.models.fitting import fit_models
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.models.unit_root import dickey_fuller
from regsel_desktop.progress import Progress
from tests.support import analyse, dataset, example, notices, values

PUPS = example("ratpup").data
Y = BuildOrigin(column="y")


def fitted(data, formula):
    return fit_models(data, [read_formula(formula, data)], ModelSpec(), Progress())[0]


def verdicts(data, formula):
    return {check.key: check.verdict for check in checks_of(fitted(data, formula), None)}


def monthly(months=None, **columns):
    data = dataset(**columns)
    months = np.arange(data.row_count) if months is None else months
    days = (np.datetime64("2010-01") + months).astype("datetime64[D]").astype(float)
    return replace(data, columns={**data.columns, "Month": Column(days, "date")})


def carried_over(shocks, share):
    series = np.array(shocks)
    for place in range(1, len(series)):
        series[place] += share * series[place - 1]
    return series


def built(data):
    data = structured(data, Y, Progress())
    return data, built_on(data, Y, Progress())


def text_of(result):
    return result.sections[0].text.splitlines()


def effects_of(result):
    return dict(zip(values(result, "effects", "variable"), values(result, "effects", "sentence"), strict=True))


# ---- Noticing ----


@pytest.mark.parametrize("formula", ["weight ~ sex + Treatment + Lsize", "weight ~ .", "weight ~ sex + factor(Litter)"])
def test_litters_are_noticed_however_the_model_holds_them(formula):
    verdict = verdicts(PUPS, formula)["dependence"]
    assert verdict.passed is False and verdict.message.startswith("Rows of the same Litter ")
    assert verdict.remedy.action == SetGroupsTo("Litter")


def test_the_summary_doubts_its_accuracy_until_groups_are_set():
    result = analyse("findings", PUPS, formula="weight ~ sex + Treatment + Lsize")
    assert text_of(result)[0].endswith(", but that is probably too good.")
    assert text_of(result)[1].startswith("That is on rows held out at random")
    assert result.tables["effects"].note.endswith("intervals, which may be too narrow.")


@pytest.mark.parametrize("kind", ["normal", "lopsided", "rare event"])
def test_many_columns_of_codes_seldom_raise_a_false_alarm(kind):
    random = np.random.default_rng(1)
    alarms = 0
    for _ in range(40):
        x, noise = random.normal(size=(2, 200))
        y = {"normal": x + noise, "lopsided": np.exp(x + noise), "rare event": x + noise > 1.8}[kind]
        codes = {f"c{place}_id": random.integers(random.integers(5, 100), size=200) for place in range(25)}
        alarms += (
            unheeded_dependence(fitted(dataset(y=y, x=x, year=random.permutation(200), **codes), "y ~ x")) is not None
        )
    assert alarms <= 2


def test_ordinary_variables_that_are_left_out_are_no_groups():
    random = np.random.default_rng(2)
    x, noise = random.normal(size=(2, 900))
    sex, district, age = (random.integers(count, size=900) for count in (2, 15, 50))
    y = x + sex + random.normal(size=15)[district] + (age / 25 - 1) ** 2 * 3 + noise
    data = dataset(y=y, x=x, sex=[*np.array(["F", "M"])[sex]], district=[f"d{each}" for each in district], age=age)
    assert verdicts(data, "y ~ x")["dependence"].remedy.label == "Add district"
    assert verdicts(data, "y ~ x + district")["dependence"].passed
    structure, model = built(data)
    assert structure.groups is None and {each.name for each in model.used} == {"x", "sex", "district", "age"}


def test_a_panel_is_offered_its_groups_and_then_its_time():
    random = np.random.default_rng(3)
    y = np.concatenate([carried_over(random.normal(size=50), 0.7) for _ in range(3)])
    data = monthly(np.tile(np.arange(50), 3), y=y, x=random.normal(size=150), brand=[*np.repeat([*"abc"], 50)])
    assert verdicts(data, "y ~ x")["dependence"].remedy.action == SetGroupsTo("brand")
    grouped = verdicts(replace(data, groups="brand"), "y ~ x + (1 | brand)")
    assert grouped["dependence"].message.startswith("Within each brand, rows close in Month miss alike.")
    assert grouped["dependence"].remedy.action == SetTimeTo("Month")
    assert grouped["groups"].message.startswith("brand has only 3 groups")
    structure, model = built(data)
    assert (structure.groups, structure.time, str(model.formula())) == ("brand", "Month", "y ~ lag(y) + (1 | brand)")


def test_a_season_that_neighbours_do_not_show_is_noticed():
    x, noise = np.random.default_rng(4).normal(size=(2, 72))
    verdict = verdicts(monthly(y=x + 5 * (np.arange(72) % 12 == 11) + noise, x=x), "y ~ x")["dependence"]
    assert verdict.message.startswith("Rows 12 months apart miss alike.")
    assert verdict.remedy.action == SetTimeTo("Month")


def test_with_time_set_the_card_leads_to_the_trend_the_season_and_the_lag():
    months = np.arange(120)
    x, noise = np.random.default_rng(4).normal(size=(2, 120))
    data = replace(
        monthly(y=x + months / 8 + 4 * np.sin(months * np.pi / 6) + carried_over(noise, 0.6), x=x), time="Month"
    )
    calendar = verdicts(data, "y ~ x")["calendar"]
    assert calendar.message == "The model lacks a trend and a season by month, so its forecasts will be off."
    second = verdicts(data, calendar.remedy.action.formula)
    assert second["calendar"].passed and second["autocorrelation"].remedy.label == "Add a 1-month lag"
    assert second["autocorrelation"].remedy.action.formula == "y ~ x + Month + month(Month) + lag(y)"


# ---- Build ----


def test_the_dickey_fuller_statistic_is_that_of_its_regression():
    # R: d <- diff(y); n <- length(d); coef(summary(lm(d[-1] ~ y[2:n] + seq(n - 1) + d[-n])))[2, 3]
    y = np.array([3, 5, 4, 8, 7, 7, 11, 9, 14, 12, 12, 17, 13, 18.0])
    timeline = timeline_of(replace(monthly(y=y), time="Month"))
    assert dickey_fuller(y, timeline, np.empty((14, 0))) == pytest.approx(-5.726831734)


def test_unrelated_random_walks_explain_nothing():
    random = np.random.default_rng(5)
    walks = [monthly(**{name: 100 + random.normal(size=80).cumsum() for name in "yabc"}) for _ in range(40)]
    models = [built(data)[1] for data in walks]
    assert sum(bool(model.used) for model in models) <= 3
    assert all(any(term.kind == "own_lag" for term in model.time_terms) for model in models)
    result = analyse("build", walks[0], column="y")
    assert notices(result)["nothing-found"].startswith("Nothing was found but that y follows its own past")
    summary = analyse("findings", replace(walks[0], time="Month"), formula="y ~ a + b + c")
    assert text_of(summary)[0].startswith("The model does not forecast y ") and "effects" not in summary.tables


def test_noise_that_hides_a_walk_seldom_lets_other_walks_in():
    random = np.random.default_rng(5)
    found = 0
    for _ in range(30):
        y, a, b, c = random.normal(size=(4, 200)).cumsum(axis=1)
        found += bool(built(monthly(y=y + random.normal(0, 3, 200), a=a, b=b, c=c))[1].used)
    assert found <= 4


def test_a_walk_that_moves_with_another_is_found():
    steps, noise = np.random.default_rng(6).normal(size=(2, 100))
    _, model = built(monthly(y=(steps + noise).cumsum(), x=steps.cumsum()))
    assert [str(term) for term in model.formula().terms if "x" in term.columns] == ["diff(x)"]


def test_noise_that_was_measured_by_site_explains_nothing():
    random = np.random.default_rng(7)
    found = 0
    for _ in range(20):
        sites = np.repeat(np.arange(15), 10)
        y, a, b, c = random.normal(size=(4, 15))[:, sites]
        data, model = built(dataset(y=y + random.normal(size=150), a=a, b=b, c=c, where=[f"s{at}" for at in sites]))
        assert data.groups == "where"
        found += bool(model.used)
    assert found <= 2


def test_build_finds_the_litters_and_can_be_told_not_to():
    result = analyse("build", PUPS, column="weight")
    assert result.selection.formula == "weight ~ sex + Lsize + Treatment + (1 | Litter)"
    assert result.selection.groups == "Litter" and "keeping each Litter together" in result.record.sentences[-1]
    undone = analyse("build", PUPS, column="weight", without=("groups",))
    assert undone.selection.groups is None and "Set no Groups" in values(undone, "decisions", "decision")
    assert "Rows held out at random flatter the model" in notices(undone)["dependent-rows"]


def test_build_finds_the_season_the_trend_and_the_promotions_of_monthly_sales():
    result = analyse("build", example("sales").data, column="Revenue")
    assert result.selection.time == "Month"
    assert {"Promo", "Month", "month(Month)"} <= set(result.selection.formula.split(" ~ ")[1].split(" + "))
    assert {"Added a trend", "Added a season, by month"} <= set(values(result, "decisions", "decision"))
    assert len(list(result.tables.values())[-1].rows) == 6


def test_a_variable_that_is_unknown_ahead_is_set_aside():
    x, noise = np.random.default_rng(8).normal(size=(2, 40))
    _, model = built(monthly(y=[*(x + noise), None], x=[*x, None]))
    assert model.set_aside == {"x": "unknown-ahead"}


# ---- The Summary ----


def test_the_summary_of_a_random_intercept_agrees_with_lme4():
    # lmerTest: sex is 0.3591 (0.2656 to 0.4526) and the litters' SD 0.3121. MuMIn gives R² of 0.41906 and 0.63652.
    result = analyse(
        "findings", replace(PUPS, groups="Litter"), formula="weight ~ sex + Lsize + Treatment + (1|Litter)"
    )
    effects = effects_of(result)
    assert effects["sex"] == "Male against Female: weight +0.359 (0.266 to 0.453)."
    assert effects["Litter"].startswith("Other things equal, weight runs from 5.68 in a low Litter to 6.48 in a high")
    shares = dict(zip(values(result, "drivers", "variable"), values(result, "drivers", "share"), strict=True))
    assert sum(shares.values()) == pytest.approx(0.63652, abs=1e-4)
    assert sum(shares.values()) - shares["Litter"] == pytest.approx(0.41906, abs=1e-4)
    assert text_of(result)[0].startswith("The model predicts weight for a new Litter with a typical miss of 0.4")
    assert text_of(result)[2].startswith("For a known Litter the model misses by 0.")


def test_misses_for_new_and_known_groups_are_those_of_the_simulation():
    random = np.random.default_rng(9)
    sites = np.repeat(np.arange(150), 20)
    x, noise = random.normal(size=(2, 3000))
    levels = random.normal(0, 3, 150)
    fit = fitted(dataset(y=x + levels[sites] + noise, x=x, site=sites), "y ~ x + (1 | site)")
    assert held_out_accuracy(fit, None, Progress()).mae == pytest.approx(abs(levels[sites] + noise).mean(), rel=0.03)
    assert known_groups_accuracy(fit, Progress()).mae == pytest.approx(abs(noise).mean(), rel=0.06)


def test_chances_in_groups_are_summed_up():
    random = np.random.default_rng(10)
    sites = np.repeat(np.arange(30), 15)
    x = random.normal(size=450)
    y = random.random(450) < expit(1.5 * x + random.normal(size=30)[sites])
    result = analyse("findings", dataset(y=y, x=x, site=sites), formula="y ~ x + (1 | site)")
    assert text_of(result)[2] == "All that is for a new site. It rests on 1 variable and 450 rows in 30 groups."
    assert effects_of(result)["site"].startswith("Other things equal, chance of y runs from ")
    assert not any("could not" in message for message in values(result, "report_card", "message"))


def test_forecasts_are_made_from_earlier_rows_alone():
    x, noise = np.random.default_rng(11).normal(size=(2, 40))
    y = 3 * x + carried_over(noise, 0.5)
    accuracy = held_out_accuracy(fitted(replace(monthly(y=y, x=x), time="Month"), "y ~ x + lag(y)"), None, Progress())
    columns = np.column_stack([np.ones(40), x, np.roll(y, 1)])
    for row, predicted, last in zip(accuracy.rows, accuracy.predicted, accuracy.known_until.astype(int), strict=True):
        assert 20 <= last < row
        assert predicted == pytest.approx(columns[row] @ np.linalg.lstsq(columns[1 : last + 1], y[1 : last + 1])[0])


def test_the_trend_and_the_season_are_told_in_full_beside_a_lag():
    months = np.arange(240)
    noise = carried_over(np.random.default_rng(12).normal(0, 0.2, 240), 0.7)
    y = 50 + months / 12 + 5 * np.cos((months - 6) * np.pi / 6) + noise
    result = analyse("findings", replace(monthly(y=y), time="Month"), formula="y ~ Month + month(Month) + lag(y)")
    effects = effects_of(result)
    assert effects["Season"].startswith("The peak is in Jul, and the trough in Jan. Jul against Jan: y +")
    assert float(effects["Season"].split("+")[1].split()[0]) == pytest.approx(10, abs=0.3)
    assert float(effects["Trend"].removeprefix("A year later: y +").split()[0]) == pytest.approx(1, abs=0.03)
    carried = effects["y, 1 month before"].removeprefix("Of an unusual high or low in y, ")
    assert float(carried.split("%")[0]) == pytest.approx(70, abs=10) and carried.endswith("is left 1 month later.")
    assert text_of(result)[0].startswith("The model forecasts y 1 month ahead with a typical miss of ")
    assert result.figures["effect:Season"].x.names[::11] == ["Jan", "Dec"]
