"""Groups and Time as settings of a project, in its edits and on the command line."""

import json
from dataclasses import replace

import numpy as np
import pytest

from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.data import steps
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.data.reading import Source
from regsel_desktop.design.labels import term_label
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from regsel_desktop.project import structure, terms
from regsel_desktop.project.choosing import use_model
from regsel_desktop.project.new_rows import import_new_rows
from regsel_desktop.project.opening import replace_table, with_settings
from regsel_desktop.project.preparation import prepare
from regsel_desktop.project.renaming import refuse_leaving_out, with_prepared
from regsel_desktop.project.requests import request_for
from regsel_desktop.project.state import Settings
from regsel_desktop.project.storage import load_project
from tests.export.support import example as example_source
from tests.export.support import project_of
from tests.support import EXAMPLES, example, project_from, table_from, values

PUPS = EXAMPLES / "ratpup.csv"
PANEL = "shop,area,t,x,y\nb,n,2,20,1\na,s,3,3,4\na,s,1,1,2\nb,n,1,10,7\na,s,2,2,3\nb,n,3,30,5\n"
LAG = steps.Derive(name="before", expression="lag(x)")
LAGGED = [10, 2, np.nan, np.nan, 1, 20]


def panel(**settings):
    return project_from(PANEL, **settings)


def edited(project, change, *arguments):
    return with_settings(project, change(project, *arguments), Progress())


def with_step(project, step):
    prepared = prepare(project.table.data, (*project.settings.steps, step), Progress())
    return with_prepared(project, prepared.refuse_faults())


def test_groups_move_from_the_terms_to_a_random_intercept_and_back_out():
    project = edited(panel(formula="y ~ x * shop + area"), structure.set_groups, "shop")
    assert project.settings.formula == "y ~ x + area + (1 | shop)"
    project = edited(project, structure.set_groups, "area")
    assert (project.settings.formula, project.settings.steps) == (
        "y ~ x + (1 | area)",
        (steps.SetGroups(column="area"),),
    )
    clustered = edited(project, structure.set_errors, "cluster")
    assert (clustered.settings.formula, clustered.data.groups) == ("y ~ x", "area")
    assert edited(clustered, structure.set_groups, "shop").settings.formula == "y ~ x"
    assert edited(clustered, structure.set_errors, "classical").settings == project.settings
    for grouped in (project, clustered):
        assert edited(grouped, structure.set_groups, None).settings == Settings(formula="y ~ x")


def test_every_new_model_keeps_the_groups():
    project = edited(edited(panel(), structure.set_groups, "shop"), terms.set_response, Name("y"))
    assert project.settings.formula == "y ~ (1 | shop)"
    assert terms.set_response(project, Name("x")).formula == "x ~ (1 | shop)"
    assert use_model(project, "y ~ x", None).formula == "y ~ x + (1 | shop)"
    assert edited(project, use_model, "y ~ x + (1 | area)", None).data.groups == "area"
    assert edited(project, use_model, "y ~ x + (1 | area:shop)", None).data.groups is None
    with pytest.raises(Refusal, match="Groups is set to shop"):
        terms.set_response(project, Name("shop"))
    with pytest.raises(Refusal, match="y is the response"):
        structure.set_groups(project, "y")


def test_the_groups_are_followed_when_renamed_and_cannot_be_left_out():
    project = edited(panel(formula="y ~ x"), structure.set_groups, "shop")
    project = with_step(project, steps.Rename(column="shop", name="Our shop"))
    assert (project.settings.formula, structure.groups_of(project.settings)) == ("y ~ x + (1 | `Our shop`)", "Our shop")
    assert edited(project, structure.set_groups, "Our shop").settings == project.settings
    with pytest.raises(Refusal, match="Our shop gives the model its groups"):
        refuse_leaving_out(project.settings, "Our shop")


def test_groups_can_be_changed_after_newer_data_lose_their_column():
    project = edited(panel(formula="y ~ x"), structure.set_groups, "shop")
    replaced = replace_table(project, table_from(PANEL.replace("shop", "store")), Progress())
    assert 'The step "Group the rows by shop" fails: There is no column named shop.' in replaced.changes[-1]
    mended = edited(replaced.project, structure.set_groups, "store")
    assert (mended.settings.formula, mended.prepared.faults) == ("y ~ x + (1 | store)", (None,))


def test_an_earlier_lag_follows_groups_and_time_through_a_renaming():
    later = (steps.Rename(column="t", name="week"), steps.SetTime(column="week"), steps.SetGroups(column="shop"))
    project = panel(steps=(LAG, *later))
    assert (project.data.time, project.prepared.faults) == ("week", (None,) * 4)
    np.testing.assert_array_equal(project.data.columns["before"].values, LAGGED)
    with pytest.raises(Refusal, match="Time is set to week, which must keep its dates or numbers"):
        with_step(project, steps.ChangeType(column="week", kind="category"))


def test_a_lag_cannot_follow_a_column_that_is_made_after_it():
    first = (steps.SetGroups(column="shop"), steps.SetTime(column="t"), LAG, steps.Derive(name="back", expression="-t"))
    with pytest.raises(Refusal, match=r'"Derive before = lag\(x\)" must follow back, but comes before'):
        edited(panel(steps=first), structure.set_time, "back")


def test_time_brings_its_errors_and_takes_its_lags_away():
    project = edited(example("sales", formula="Revenue ~ Promo"), structure.set_time, "Month")
    assert project.settings.se == "auto"
    project = edited(project, terms.add_terms, terms.terms_of(["lag(Revenue)", "diff(Revenue)"]))
    assert project.settings.formula == "Revenue ~ Promo + lag(Revenue)"
    assert edited(project, structure.set_time, None).settings == Settings(formula="Revenue ~ Promo")
    robust = replace(project, settings=project.settings.but(se="HC3"))
    assert structure.set_time(robust, "Ad Spend").se == "HC3"


def test_an_earlier_holdout_follows_the_groups():
    project = edited(example("ratpup", steps=(steps.HoldOut(share=0.3),)), structure.set_groups, "Litter")
    litters = project.data.columns["Litter"].values
    assert not set(litters[project.data.sealed]) & set(litters[project.data.available])


def test_an_earlier_holdout_becomes_the_last_known_periods():
    drawn = example("sales", steps=(steps.HoldOut(share=0.25, response="Revenue"),))
    timed = edited(drawn, structure.set_time, "Month")
    assert np.flatnonzero(timed.data.sealed).tolist() == list(range(54, 72))
    assert timed.data.holdout.description == "the last 18 months of Month"
    assert (edited(timed, structure.set_time, None).data.sealed == drawn.data.sealed).all()


def test_the_order_of_the_flags_does_not_matter(regsel, tmp_path):
    (tmp_path / "d.csv").write_text(PANEL)
    flags = ("--derive", "before = lag(x)", "--time", "t", "--group-column", "shop")
    regsel("summary", tmp_path / "d.csv", *flags, "--save", tmp_path / "p.regsel")
    data = load_project(tmp_path / "p.regsel", Progress()).project.data
    np.testing.assert_array_equal(data.columns["before"].values, LAGGED)


def test_a_command_adds_the_random_intercept_and_says_so(regsel, tmp_path):
    project = tmp_path / "p.regsel"
    written = regsel("fit", PUPS, "weight ~ sex + (1 | Litter)")
    added = regsel("fit", PUPS, "weight ~ sex", "--group-column", "Litter", "--save", project)
    assert added["tables"] == written["tables"] == regsel("fit", project, "weight ~ sex")["tables"]
    assert added["notices"][0]["message"].startswith(
        "The rows are grouped by Litter, so the model was given a random intercept: (1 | Litter)."
    )
    assert regsel("run", project)["results"][0]["tables"] == written["tables"]
    clustered = regsel("fit", project, "weight ~ sex", "--se", "cluster", "--save", project)
    assert "random-intercept-added" not in json.dumps(clustered)
    assert load_project(project, Progress()).project.settings.formula == "weight ~ sex"


@pytest.mark.parametrize("resamples_first", [True, False])
def test_resampling_by_groups_shares_a_project_with_plain_fits(regsel, tmp_path, resamples_first):
    project = tmp_path / "p.regsel"
    commands = [("fit",), ("subsets",), ("stability", "--group-column", "Litter", "--resamples", "20")]
    if resamples_first:
        commands = [commands[2], commands[0]]
    printed = [regsel(name, PUPS, "weight ~ sex + Lsize", *flags, "--save", project) for name, *flags in commands]
    again = regsel("run", project)["results"]
    for first, second in zip(printed, again, strict=True):
        assert first["tables"].get("coefficients") == second["tables"].get("coefficients")
    saved = load_project(project, Progress())
    asked = {request_for(saved.project, analysis_named(name)).key for name, *_ in commands if name != "fit"}
    assert asked == saved.results.keys()


def test_a_command_without_time_adds_to_a_project_that_has_it(regsel, tmp_path):
    command = (EXAMPLES / "sales.csv", "Revenue ~ Promo", "--save", tmp_path / "p.regsel")
    regsel("anova", *command)
    regsel("fit", *command, "--time", "Month")
    status, _, note = regsel.run("vif", *command)
    assert (status, note.split(",")[0]) == (0, "regsel: p.regsel keeps its own --time")
    saved = load_project(tmp_path / "p.regsel", Progress())
    assert (saved.analyses, saved.project.data.time) == (("anova", "fit", "vif"), "Month")
    assert saved.project.settings.se == "classical"


def test_saved_fitted_values_forecast_as_their_model_does():
    """Regressing the response on them gives a slope of 1, and so the same forecasts."""
    formula = "Revenue ~ lag(Revenue) + lag(`Ad Spend`)"
    saving = (steps.SetTime(column="Month"), steps.SaveFit(name="fitted", what="fitted", formula=formula))
    project = example("sales", steps=saving)
    assert list(project.data.columns) == [*project.table.data.columns, "fitted"]
    later = Source("later.csv", b"Month,Ad Spend\n2027-07-01,20000\n2027-08-01,21000\n")
    for rows in (None, import_new_rows(project, later, Progress())):
        forecasts = []
        for model in (formula, "Revenue ~ fitted"):
            asked = replace(project, settings=project.settings.but(formula=model), new_rows=rows)
            result = request_for(asked, analysis_named("predict")).run(Progress())
            forecasts.append(values(result, "predictions", "fit"))
        assert forecasts[1] == pytest.approx(forecasts[0])


def test_commands_about_different_responses_share_a_holdout(regsel, tmp_path):
    flags = ("--holdout-share", "0.25", "--save", tmp_path / "p.regsel")
    regsel("fit", PUPS, "weight ~ Lsize", *flags)
    regsel("summary", PUPS, *flags)
    status, _, note = regsel.run("fit", PUPS, "sex ~ Lsize", *flags)
    assert (status, note.split(",")[0]) == (0, "regsel: p.regsel keeps its own holdout")


def test_a_lag_that_is_only_a_candidate_is_told_in_months():
    settings = {"steps": (steps.SetTime(column="Month"),), "candidates": ("Promo", "lag(Revenue, 2)")}
    project = project_of(example_source("sales"), "Revenue ~ Promo", **settings)
    assert [term_label(term) for term in terms.listed_terms(project)] == ["Promo", "Revenue, 2 months before"]
