"""Build finds what a count is in proportion to, in seeded simulations."""

import numpy as np
import pytest

from regsel_desktop.data.hints import likely_mistakes
from tests.analyses.test_build_kinds import built, decisions, project_of, summary_of
from tests.support import dataset


def claims(power):
    random = np.random.default_rng(4)
    policies = np.ceil(random.lognormal(4, 1.2, 200))
    age = random.normal(size=200)
    mean = 5 * (policies / 55) ** power * np.exp(0.4 * age)
    return project_of("claims ~ 1", claims=random.poisson(mean), policies=policies, age=age)


def test_a_count_in_proportion_to_a_column_becomes_a_rate_until_that_is_undone():
    project = built(claims(1))
    assert project.settings.formula == "claims ~ age + offset(log(policies))"
    text, undo = decisions(summary_of(project))["exposure"]
    assert text == "Took policies as the exposure"

    undone = built(project, **undo.action.changes)
    assert "offset" not in undone.settings.formula and "policies" in undone.settings.formula
    _, redo = decisions(summary_of(undone))["without-exposure"]
    assert built(undone, **redo.action.changes).settings.formula == project.settings.formula


@pytest.mark.parametrize("power", [0, 0.6, 1.4])
def test_another_power_is_no_exposure(power):
    assert "offset" not in built(claims(power)).settings.formula


@pytest.mark.parametrize(("name", "severity"), [("District", "warning"), ("Children", "info")])
def test_numbered_places_are_warned_of(name, severity):
    (hint,) = likely_mistakes(dataset(**{name: [1, 2, 3, 4] * 10}))
    assert (hint.severity, hint.remedy.label) == (severity, "Make it a category")
