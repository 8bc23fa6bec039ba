"""A tab's panel is made over several turns, and the project can be closed between them."""

import time

from shiboken6 import isValid

from regsel_desktop.gui.kit.turns import TURN_SECONDS
from regsel_desktop.gui.panels.page import LazyPage, Page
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
