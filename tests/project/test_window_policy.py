"""What the window decides, checked without one."""

from dataclasses import replace

import pytest

from regsel_desktop.actions import ShowLedger, UseModel
from regsel_desktop.analyses.base import TimeEstimate
from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.data.reading.options import SHOW_OPTIONS
from regsel_desktop.messages import Notice, Remedy
from regsel_desktop.progress import Progress
from regsel_desktop.project.folding import fold
from regsel_desktop.project.model_edits import reset_candidates, toggle_intercept
from regsel_desktop.project.requests import request_for
from regsel_desktop.project.shown_notices import ledger_of, notices_in_view
from regsel_desktop.project.terms import candidates_of, model_of
from regsel_desktop.runtime.pacing import long_estimate
from tests.support import project_from


@pytest.fixture
def project():
    return project_from("y,a,b\n1,2,7\n3,1,4\n4,5,4\n8,6,1\n9,9,3\n7,4,2\n", formula="y ~ a", candidates=("a", "b"))


def notice(code, severity="info", **facts):
    return Notice(code=code, message=code, severity=severity, **facts)


def codes(notices):
    return [each.code for each in notices]


def test_the_intercept_goes_and_comes_back(project):
    without = replace(project, settings=toggle_intercept(project))
    assert not model_of(without).intercept
    assert toggle_intercept(without).formula == "y ~ a"


def test_the_candidates_become_the_terms_of_the_model(project):
    reset = replace(project, settings=reset_candidates(project))
    assert str(candidates_of(reset)) == "y ~ a"


@pytest.mark.parametrize(("seconds", "waits"), [(0.5, False), (1.0, False), (1.5, True), (None, True)])
def test_only_what_is_known_to_be_quick_runs_unasked(project, seconds, waits):
    estimate = TimeEstimate("Some models.", seconds)
    analysis = replace(analysis_named("fit"), estimate=lambda *_: estimate)
    assert long_estimate(request_for(project, analysis), Progress()) == (estimate if waits else None)


def test_a_view_shows_the_notices_of_its_tables_and_notes_on_reading_stay_behind(project):
    fit = analysis_named("fit")
    result = request_for(project, fit).run(Progress())
    section = result.sections[0]
    notices = (
        notice("general"),
        notice("here", table=section.tables[0].name),
        notice("elsewhere", table="another"),
        notice("read", remedy=SHOW_OPTIONS),
        notice("misread", "warning", remedy=SHOW_OPTIONS),
    )
    result = replace(result, notices=(notice("baseline-moved"), *notices))
    assert codes(notices_in_view(fit, result, section.view)) == ["general", "here", "misread", "baseline-moved"]
    assert codes(notices_in_view(analysis_named("anova"), result, section.view)) == ["general", "here", "misread"]
    filled = replace(result, notices=(notice("blanks-filled"),))
    assert codes(notices_in_view(fit, filled, section.view)) == ["blanks-filled"]
    assert not notices_in_view(analysis_named("anova"), filled, section.view)


def test_offers_and_warnings_show_even_where_there_is_no_room():
    offer = notice("offer", remedy=Remedy("Use it", UseModel("y ~ a")))
    notices = [notice("note"), notice("warning", "warning"), offer, notice("note"), notice("another note")]
    cramped = fold(notices, room=1)
    assert codes(cramped.shown) == ["offer", "warning"]
    assert codes(cramped.hidden) == ["note", "another note"]
    assert codes(fold(notices, room=3).hidden) == ["another note"]


@pytest.mark.parametrize(("name", "rows_of"), [("fit", "model"), ("stepwise", "candidates"), ("compare", "comparison")])
def test_each_analysis_leads_to_the_ledger_of_its_own_rows(name, rows_of):
    assert ledger_of(analysis_named(name)) == ShowLedger(rows_of)
