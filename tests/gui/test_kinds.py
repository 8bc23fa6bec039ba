"""Yes/no and count responses in the window."""

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from tests.gui.driver import LEFT
from tests.support import EXAMPLES, ROOT

BIRTHS = ROOT / "tests" / "datasets" / "birthwt.csv"


def greyed(choice):
    entries = [choice.model().item(place) for place in range(choice.count())]
    return {entry.text(): entry.toolTip() for entry in entries if not entry.isEnabled()}


def test_a_yes_no_column_is_logistic_and_its_event_is_swapped_by_a_click(user):
    user.open(EXAMPLES / "churn.csv")
    user.choose("Response", "churn")
    sidebar = user.space.sidebar
    assert (sidebar.kinds.kind.currentText(), sidebar.kinds.swap.text()) == ("Yes/no", "Event: yes")
    assert "churn holds categories" in greyed(sidebar.kinds.kind)["Number"]
    assert not sidebar.scale.isEnabled()
    assert user.space.formula.message.text().startswith("Logistic regression")
    user.click("Swap the event")
    assert sidebar.kinds.swap.text() == "Event: no"
    user.click("Swap the event")
    assert (sidebar.kinds.swap.text(), user.settings.steps) == ("Event: yes", ())


def test_a_count_gets_an_exposure_which_goes_with_it(user):
    user.open(EXAMPLES / "ships.csv", "incidents ~ type + service")
    user.choose("Kind of response", "Count: Poisson")
    user.choose("Exposure", "service")
    assert user.settings.formula == "incidents ~ type + offset(log(service))"
    assert user.space.formula.message.text().startswith("Poisson regression")
    assert list(greyed(user.space.sidebar.kinds.kind)) == ["Yes/no"]
    user.choose("Kind of response", "Number")
    assert user.settings.formula == "incidents ~ type"
    assert not user.space.sidebar.kinds.exposure.isVisible()


def test_the_cut_off_is_dragged_or_typed_and_the_views_follow_the_kind(user):
    user.open(BIRTHS, "low ~ lwt + race + smoke")
    views = user.show("Diagnose", "ROC").views
    titles = [views.tabText(place) for place in range(views.count())]
    assert not views.isTabEnabled(titles.index("Box-Cox"))
    assert "needs least squares" in views.tabToolTip(titles.index("Box-Cox"))

    plot = user.plot("roc")
    start, end = (QPoint(*map(round, pixel)) for pixel in plot.pixels_of(np.array([[0.2, 0.4], [1.0, 1.0]])))
    QTest.mousePress(plot.viewport(), LEFT, pos=start)
    QTest.mouseMove(plot.viewport(), end)
    QTest.mouseRelease(plot.viewport(), LEFT, pos=end)
    user.settle()
    assert [row["Flagged"] for row in user.table("confusion")] == ["59", "130"]
    box = user.panel.forms["diagnose"].controls["cutoff"].input
    box.selectAll()
    QTest.keyClicks(box, "1")
    QTest.keyClick(box, Qt.Key.Key_Return)
    user.settle()
    assert [row["Not flagged"] for row in user.table("confusion")] == ["59", "130"]

    wide = views.width()
    user.choose("Kind of response", "Number")
    assert views.isTabEnabled(titles.index("Box-Cox"))
    assert not views.isTabVisible(titles.index("ROC"))
    assert user.panel.view.title not in ("ROC", "Lift")
    assert user.panel.runner.is_current
    assert views.width() < wide
