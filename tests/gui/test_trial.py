"""A Latin square, from its numbered rows and columns to a comparison with the control."""

import numpy as np
from PySide6.QtWidgets import QMenu

from regsel_desktop.gui.data.column_menu import fill_column_menu
from tests.gui.test_summary import table_file


def test_a_latin_square(user, tmp_path):
    across, down = np.divmod(np.arange(16), 4)
    spray = (across + down) % 4
    crop = np.random.default_rng(0).normal(10 * spray)
    path = table_file(tmp_path / "t.csv", crop=crop, across=across, down=down, spray=np.array(list("ABCD"))[spray])
    user.open(path, "crop ~ across + down + spray")
    menu = QMenu()
    fill_column_menu(menu, user.bench, "across", ["across", "down"])
    user.trigger(menu, "Treat as a category")
    user.show("ANOVA")
    assert [row["df"] for row in user.table("anova")] == ["9", "3", "3", "3", "6", "15"]
    assert list(user.panel.sections[user.panel.view].blocks) == ["anova"]

    user.show("Effect", "Means")
    user.choose("Compare", "With a control (Dunnett)")
    user.click_cell("means", 3, 0)
    assert [row["Against"] for row in user.table("pairs")] == ["D"] * 3
    assert [row["Group"] for row in user.table("means")] == ["d", "c", "b", "a"]
