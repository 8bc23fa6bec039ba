"""Groups and Time in the window."""

from dataclasses import replace

import pytest
from PySide6.QtWidgets import QMenu

from regsel_desktop.gui.data.column_menu import fill_column_menu
from regsel_desktop.gui.kit.widgets import Choice
from tests.support import EXAMPLES


def entries(user, name):
    choice = user.find(name, kind=Choice)
    return [choice.itemText(place) for place in range(choice.count())]


def from_submenu(user, name, title, text):
    menu = QMenu()
    fill_column_menu(menu, user.bench, name)
    user.trigger(next(each for each in menu.findChildren(QMenu) if each.title() == title), text)


def test_groups_are_one_edit_and_trade_their_intercept_for_clustered_errors(user):
    user.open(EXAMPLES / "ratpup.csv", "weight ~ Treatment + Litter")
    sidebar = user.space.sidebar
    assert not sidebar.structure.time.isVisible() and not sidebar.intercept.isVisible()
    user.show("Fit")
    assert entries(user, "Std. errors") == ["Classical", "HC0", "HC1", "HC2", "HC3"]
    user.choose("Std. errors", "HC3")
    before = user.settings
    user.choose("Groups", "Litter")
    assert user.space.formula.line.text() == "weight ~ Treatment + (1 | Litter)"
    assert (sidebar.intercept.text(), sidebar.intercept.isChecked()) == ("Random intercept by Litter", True)
    assert entries(user, "Std. errors") == ["Random intercept", "Clustered by Litter"]
    user.bench.undo()
    assert (user.settings, sidebar.structure.groups.currentText()) == (before, "None")

    user.column_menu("Litter", "Use as Groups")
    user.choose("Std. errors", "Clustered by Litter")
    assert (user.space.formula.line.text(), sidebar.intercept.isChecked()) == ("weight ~ Treatment", False)
    user.click("Random intercept")
    assert (user.settings.formula, user.settings.se) == ("weight ~ Treatment + (1 | Litter)", "classical")


def test_a_typed_random_intercept_sets_groups_which_then_keep_it(user):
    user.open(EXAMPLES / "ratpup.csv", "weight ~ sex")
    user.show("Fit")
    user.type_formula("weight~sex+(1|Litter)")
    groups = user.space.sidebar.structure.groups
    assert (groups.currentText(), user.space.formula.line.text()) == ("Litter", "weight~sex+(1|Litter)")
    user.type_formula("weight ~ Lsize")
    assert user.space.formula.line.text() == user.settings.formula == "weight ~ Lsize + (1 | Litter)"
    user.choose("Groups", "None")
    assert (user.space.formula.line.text(), user.settings.steps) == ("weight ~ Lsize", ())


def test_fit_warns_of_ignored_groups_and_shows_their_levels_only_with_the_intercept(user):
    user.open(EXAMPLES / "ratpup.csv", "weight ~ sex")
    views = user.show("Fit").views
    user.type_formula("weight ~ sex + (1 | Litter)")
    user.show("Fit", "Groups")
    assert len(user.panel.runner.result.tables["groups"].rows) == 27
    user.click("Random intercept")
    assert not views.isVisible()
    user.bench.commit("Use classical errors", replace(user.bench.project, settings=user.settings.but(se="classical")))
    user.settle()
    assert "treats them as independent" in user.notices["groups-ignored"]
    user.click("Add the random intercept")
    assert user.space.formula.message.text().startswith("Mixed linear regression     Marginal R² ")
    user.type_formula("weight ~ factor(Litter) + (1 | Litter)")
    user.click("Remove the random intercept")
    assert user.settings.formula == "weight ~ factor(Litter)"


def test_a_model_is_compared_with_itself_without_the_random_intercept(user):
    user.open(EXAMPLES / "ratpup.csv", "weight ~ sex + (1 | Litter)")
    user.click("Keep model")
    user.click("Random intercept")
    (test,) = user.show("Compare").runner.result.tables["tests"].rows
    assert test["chi2"] == pytest.approx(205.38645)  # lme4's anova()
    assert user.settings.se == "cluster"


def test_the_options_of_a_forecast_take_one_line(user):
    user.window.resize(1366, 768)
    user.open(EXAMPLES / "sales.csv", "Revenue ~ Month")
    user.choose("Time", "Month")
    panel = user.show("Predict", "New rows")
    assert panel.strip.geometry().height() < 1.5 * panel.views.height()


def test_a_season_and_a_lag_come_from_the_column_menus(user):
    user.open(EXAMPLES / "sales.csv")
    user.choose("Response", "Revenue")
    assert entries(user, "Time") == ["None", "Month"]
    from_submenu(user, "Month", "Add a part of the date", "Quarter")
    from_submenu(user, "Revenue", "Add a lag or a difference", "First set Time to Month")
    from_submenu(user, "Revenue", "Add a lag or a difference", "Its value 12 months before")
    from_submenu(user, "Ad Spend", "Add a lag or a difference", "Its change over 1 month")
    assert user.settings.formula == "Revenue ~ quarter(Month) + lag(Revenue, 12) + diff(`Ad Spend`)"
    assert user.space.formula.rows.text() == "60 of 78 rows, 18 left out"
    user.show("Fit")
    assert user.find("Std. errors", kind=Choice).currentText() == "Automatic"


def test_a_typed_lag_offers_to_set_time(user):
    user.open(EXAMPLES / "sales.csv", "Revenue ~ lag(Revenue)")
    user.click("Set Time to Month")
    assert (user.settings.formula, user.bench.project.data.time) == ("Revenue ~ lag(Revenue)", "Month")
    user.space.dock.steps.remove()
    user.settle()
    assert (user.settings.formula, user.settings.steps, user.settings.se) == ("Revenue ~ 1", (), "classical")
