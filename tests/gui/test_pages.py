"""A tab's panel is made over several turns, and the tab can be left or the project closed between them."""

import time

import pytest
from PySide6.QtCore import QTimer
from shiboken6 import isValid

from regsel_desktop.gui.kit.turns import TURN_SECONDS
from regsel_desktop.gui.panels.page import LazyPage, Page
from regsel_desktop.gui.results import section_view
from tests.gui.driver import wait_until
from tests.support import EXAMPLES


def test_a_panel_that_is_half_placed_goes_with_its_page(user):
    """Left alive, it would go on to use a project that has been closed."""
    user.open(EXAMPLES / "cement.csv")
    made = []

    def make(bench, analyses):
        made.append(Page(bench, analyses))
        page.deleteLater()
        time.sleep(2 * TURN_SECONDS)  # so that its turn ends here
        return made[0]

    page = LazyPage(user.bench, make, ())
    page.show()
    wait_until(lambda: not isValid(page))
    assert not isValid(made[0])


@pytest.mark.parametrize("left", ["before it is made", "before it is placed", "after it is placed"])
def test_a_tab_that_was_left_early_shows_its_panel_on_return(user, left):
    user.open(EXAMPLES / "cement.csv")

    def make(bench, analyses):
        if left == "before it is made":
            page.hide()
        if left == "before it is placed":
            QTimer.singleShot(0, page.hide)
        time.sleep(2 * TURN_SECONDS)  # so that its turn ends here
        return Page(bench, analyses)

    page = LazyPage(user.bench, make, ())
    page.show()
    wait_until(lambda: page.panel is not None)
    page.hide()
    user.settle()
    page.show()
    user.settle()
    assert page.panel.isVisible()
    page.deleteLater()


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_view_that_was_left_early_shows_its_figures_on_return_and_no_others(user, monkeypatch, is_replaced):
    user.open(EXAMPLES / "cement.csv", "y ~ x1 + x2")
    panel = user.show("Diagnose")
    section = panel.runner.result.section(panel.view)
    view = section_view.SectionView(user.bench, panel.keeps)
    make_block = section_view.FigureBlock

    def make_first_block(bench):
        monkeypatch.setattr(section_view, "FigureBlock", make_block)
        QTimer.singleShot(0, view.hide)
        if is_replaced:
            view.hide()
            QTimer.singleShot(0, lambda: view.show_section(section))
        time.sleep(2 * TURN_SECONDS)  # so that its turn ends here
        return make_block(bench)

    monkeypatch.setattr(section_view, "FigureBlock", make_first_block)
    view.show()
    view.show_section(section)
    user.settle()
    view.show()
    user.settle()
    shown = {block for block in view.findChildren(make_block) if block.isVisible()}
    assert shown and shown == set(view.figures)
    view.deleteLater()
