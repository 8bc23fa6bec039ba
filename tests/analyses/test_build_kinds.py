"""Build, for yes/no and count responses."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from regsel_desktop.actions import ChangeOptions
from regsel_desktop.analyses.answers._origin import BuildOrigin
from regsel_desktop.analyses.answers._recipe import build
from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.engine.generalized_search import shortlist
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from regsel_desktop.project import choosing
from regsel_desktop.project.requests import request_for, with_options
from tests.support import analyse, dataset, notices, project_from, values


def columns(random, rows, count):
    return {f"x{place}": random.normal(size=rows) for place in range(count)}


def decisions(result):
    table = result.tables["decisions"]
    return {row["kind"]: (row["decision"], remedy) for row, remedy in zip(table.rows, table.remedies, strict=True)}


def project_of(formula, **cells):
    lines = [",".join(cells), *(",".join(map(str, row)) for row in zip(*cells.values(), strict=True))]
    return project_from("\n".join(lines), formula=formula)


def built(project, **changes):
    """The project after Build a model, as the window leaves it."""
    analysis = analysis_named("build")
    project = replace(project, settings=with_options(choosing.with_build_response(project), analysis, **changes))
    result = request_for(project, analysis).run(Progress())
    return replace(project, settings=choosing.use_model(project, result.selection.formula, result))


def summary_of(project):
    return request_for(project, analysis_named("findings")).run(Progress())


def test_it_finds_the_line_the_curve_and_the_chances():
    random = np.random.default_rng(0)
    x = columns(random, 3000, 4)
    chances = expit(x["x0"] + x["x1"] ** 2 - 1.5)
    left = np.where(random.random(3000) < chances, "Yes", "No").tolist()
    result = analyse("build", dataset(left=[None] * 100 + left[100:], **x), column="left")
    assert {"x0", "ns(x1, 4)"} <= set(result.selection.formula.removeprefix("left ~ ").split(" + "))
    assert decisions(result)["yes-no"][0] == "Modelled the chance of left"
    assert np.abs(values(result, "predictions", "predicted") - chances[:100]).mean() < 0.05
    assert "stepwise likelihood-ratio tests" in " ".join(result.record.sentences)


@pytest.mark.parametrize(
    ("family", "rows", "count", "rate"),
    [("binomial", 24, 14, 0.5), ("binomial", 300, 6, 0.03), ("binomial", 200, 10, 0.3), ("count", 80, 10, 2)],
)
def test_it_seldom_finds_anything_in_noise(family, rows, count, rate):
    random = np.random.default_rng(1)
    found = []
    for _ in range(40):
        y = random.random(rows) < rate if family == "binomial" else random.poisson(random.exponential(rate, rows))
        data = dataset(y=y, g=random.choice(list("abcdefgh"), rows).tolist(), **columns(random, rows, count))
        found.append(bool(build(data, BuildOrigin(column="y", family=family), Progress()).terms))
    assert sum(found) <= 5  # two tests at 2.5% each


def test_a_level_without_events_is_kept_with_finite_chances():
    random = np.random.default_rng(0)
    g = random.choice(list("abc"), 300)
    y = ((random.random(300) < 0.5) & (g != "b")).astype(float)
    y[:30] = np.nan
    result = analyse("build", dataset(y=y, g=g.tolist(), **columns(random, 300, 2)), column="y")
    chances = np.array(values(result, "predictions", "predicted"))[g[:30] == "b"]
    assert ((chances > 0.001) & (chances < 0.02)).all()
    assert "separation" in notices(result)
    assert values(result, "model", "log_loss") == pytest.approx([2 / 3 * np.log(2)], abs=0.04)


def test_columns_that_give_the_outcome_away_are_set_aside():
    random = np.random.default_rng(0)
    x = columns(random, 200, 2)
    y = x["x0"] > 0.5
    result = analyse("build", dataset(y=y, closed=np.where(y, x["x1"], np.nan), **x), column="y")
    said = values(result, "decisions", "decision")
    assert {"Set aside closed", "Set aside x0"} <= set(said)
    assert result.selection.formula == "y ~ 1"


def test_counts_get_a_count_model_which_can_be_undone():
    random = np.random.default_rng(0)
    x = random.normal(size=300).round(3)
    project = built(project_of("y ~ 1", y=random.poisson(np.exp(0.8 * x)), x=x))
    assert (project.settings.formula, project.settings.family) == ("y ~ x", "count")
    text, undo = decisions(summary_of(project))["count"]
    assert (text, undo.action) == ("Modelled y as a count", ChangeOptions({"family": "gaussian"}))

    undone = built(project, **undo.action.changes)
    assert undone.settings.family == "gaussian"
    _, redo = decisions(summary_of(undone))["without-count"]
    assert built(undone, **redo.action.changes).settings.family == "count"


def test_whole_numbers_that_a_line_fits_better_stay_a_number():
    random = np.random.default_rng(0)
    x = random.exponential(8, 300)
    y = np.maximum(np.round(x + random.normal(0, 0.5, 300)), 0)
    result = analyse("build", dataset(y=y, x=x), column="y", keep=("x",))
    assert not result.selection.is_count
    assert "count" not in decisions(result)


def test_three_levels_are_refused_and_the_offer_can_be_built_on():
    random = np.random.default_rng(0)
    x = random.normal(size=200).round(3)
    plan = np.where(x + random.normal(size=200) > 0, "gold", random.choice(["basic", "free"], 200))
    project = project_of("plan ~ 1", plan=plan, x=x)
    with pytest.raises(Refusal, match="Set one against the rest") as refused:
        built(project)
    offered = replace(project, settings=choosing.use_model(project, refused.value.remedy.action.formula, None))
    project = built(offered)
    assert project.settings.formula == 'I(plan == "gold") ~ x'
    result = summary_of(project)
    assert "the terms and their forms chosen anew" in result.record.sentences[-1]
    assert result.sections[0].text.startswith("The model ranks cases well: in its top fifth the rate of plan = gold")


@pytest.mark.parametrize("family", ["binomial", "count"])
def test_a_shortlist_of_moves_ends_where_refitting_them_all_does(family, monkeypatch):
    random = np.random.default_rng(2)
    x = columns(random, 600, 6)
    g = random.choice(list("abcd"), 600)
    linear = 0.6 * x["x0"] + 0.4 * x["x1"] ** 2 + 0.7 * x["x2"] * x["x0"] + 0.5 * x["x2"] + (g == "a") - 1
    y = random.random(600) < expit(linear) if family == "binomial" else random.poisson(np.exp(linear / 2))
    data = dataset(y=y, g=g.tolist(), twin=2 * x["x0"], near=x["x0"] + x["x2"] + x["x3"] / 2, **x)
    found = []
    for seconds in (0, np.inf):
        monkeypatch.setattr(shortlist, "MAX_SECONDS_FOR_ALL", seconds)
        found.append(set(build(data, BuildOrigin(column="y", family=family), Progress()).terms))
    assert found[0] == found[1]
    assert len(found[0]) >= 4


def test_the_exposure_of_a_count_is_kept():
    random = np.random.default_rng(0)
    x = random.normal(size=200).round(3)
    hours = random.integers(1, 50, 200)
    project = project_of("y ~ offset(log(hours))", y=random.poisson(hours * np.exp(0.5 * x - 2)), x=x, hours=hours)
    project = built(replace(project, settings=project.settings.but(family="poisson")))
    assert (project.settings.formula, project.settings.family) == ("y ~ x + offset(log(hours))", "poisson")
    result = summary_of(project)
    assert decisions(result)["count"][0] == "Modelled y as a count, in proportion to hours"
    assert "the terms and their forms chosen anew" in result.record.sentences[-1]


def test_large_weights_do_not_turn_noise_into_findings():
    random = np.random.default_rng(5)
    noise = columns(random, 400, 6)
    weights = random.integers(500, 1500, 400)
    unrelated = dataset(y=random.random(400) < 0.4, w=weights, **noise)
    assert not build(unrelated, BuildOrigin(column="y", weights="w"), Progress()).terms
    related = dataset(y=random.random(400) < expit(1.5 * noise["x0"]), w=weights, **noise)
    result = analyse("build", related, column="y", weights="w", without=("curves", "interactions"))
    assert result.selection.formula.startswith("y ~ x0")
    assert "Scaled down w to choose the terms" in values(result, "decisions", "decision")


def test_a_tally_of_cases_is_refused():
    data = dataset(y=[0, 1] * 15, x=np.repeat(range(15), 2), w=range(20, 50))
    with pytest.raises(Refusal, match="looks like a tally, with w counting the cases"):
        analyse("build", data, column="y", weights="w")
