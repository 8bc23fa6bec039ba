"""Curves, blanks and rare levels by mouse, and the Derive box after a mistake."""

from PySide6.QtWidgets import QLineEdit

from regsel_desktop.data import steps
from regsel_desktop.gui.data.step_dialog import ask_for_step
from tests.export.support import untidy


def open_untidy(user, folder, formula):
    (folder / "t.csv").write_bytes(untidy().content)
    user.open(folder / "t.csv", formula)


def test_each_change_of_form_is_one_edit_of_all_selected_columns(user, tmp_path):
    open_untidy(user, tmp_path, "y ~ x + u + g")
    user.select_variables("x", "u", "g")
    for title in ("Curve", "Fill blanks", "Pool rare levels"):
        user.trigger(user.space.sidebar.variables.more.menu(), title)
    assert user.settings.formula == "y ~ ns(x, 3) + fill(ns(u, 3)) + lump(fill(g), 10)"
    user.bench.undo(-2)
    assert user.settings.formula == "y ~ ns(x, 3) + ns(u, 3) + g"
    user.column_menu("g", "Fill blanks")
    assert user.settings.formula == "y ~ ns(x, 3) + ns(u, 3) + fill(g)"


def test_the_notice_of_lost_rows_fills_them(user, tmp_path):
    open_untidy(user, tmp_path, "y ~ x + u + g")
    user.show("Fit")
    user.click("Fill blanks", user.panel)
    assert user.settings.formula == "y ~ x + fill(u) + fill(g)"
    assert "blanks-filled" in user.notices


def test_an_error_takes_no_room_from_the_derive_box(user, tmp_path):
    open_untidy(user, tmp_path, "y ~ x")
    ask_for_step(user.bench, steps.Derive, name="size", expression="nothing(x)")
    user.settle()
    dialog = user.dialog
    heights = [line.height() for line in dialog.findChildren(QLineEdit)]
    user.click("OK", dialog)
    assert dialog.error.text().startswith("nothing is not one of RegSel's functions")
    assert [line.height() for line in dialog.findChildren(QLineEdit)] == heights
    assert dialog.error.height() >= dialog.error.heightForWidth(dialog.error.width())
    user.click("Cancel", dialog)
