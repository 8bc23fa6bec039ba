"""Nothing that the user has saved or typed is lost without a word."""

import csv
import os
import shutil

import pytest
from PySide6.QtWidgets import QApplication

from regsel_desktop import files
from regsel_desktop.data.steps import Derive, HoldOut
from regsel_desktop.progress import Progress
from regsel_desktop.project.storage import load_project
from tests.gui.driver import Driver
from tests.support import EXAMPLES

CEMENT = EXAMPLES / "cement.csv"


def formula_in(path):
    return load_project(path, Progress()).project.settings.formula


def start_typing(user, text):
    """Without Enter, and without the pause after which the line would take it."""
    user.space.formula.line.selectAll()
    user.space.formula.line.insert(text)
    user.space.formula.line.completions.popup().hide()


def save(user):
    user.trigger(user.menu("File"), "Save")


def recovery_copies():
    return list(files.state_folder("recovery").glob("*.regsel"))


@pytest.fixture
def path(user, choosing, tmp_path):
    user.open(CEMENT, "y ~ x1")
    path = choosing(tmp_path / "work.regsel")
    save(user)
    return path


def test_two_windows_do_not_overwrite_each_other_without_a_word(user, path, choosing, tmp_path):
    second = Driver()
    second.open(path, "y ~ x2")
    save(second)
    user.type_formula("y ~ x3")
    assert "work.regsel has been changed by another window" in user.answering("Cancel", lambda: save(user))
    assert formula_in(path) == "y ~ x2" and user.window.isWindowModified()
    user.answering("Overwrite", lambda: save(user))
    assert formula_in(path) == "y ~ x3" and not user.window.isWindowModified()

    copy = choosing(tmp_path / "copy.regsel")
    second.answering("Save a copy…", lambda: save(second))
    assert (formula_in(path), formula_in(copy)) == ("y ~ x3", "y ~ x2")
    assert second.window.windowTitle().startswith("copy.regsel")
    second.close()


def test_a_window_notices_a_command_and_stays_open(user, path, regsel):
    regsel("fit", path, "y ~ x4", "--save", path)
    user.type_formula("y ~ x3")
    user.answering("Cancel", lambda: user.window.documents.save(then=user.window.close))
    assert formula_in(path) == "y ~ x4" and user.window.isVisible()


def test_a_windows_own_saves_and_a_touched_file_are_no_conflict(user, path):
    os.utime(path, (0, 0))
    for formula in ("y ~ x2", "y ~ x3"):
        start_typing(user, formula)
        user.window.documents.save()
    user.settle()
    assert formula_in(path) == "y ~ x3" and not user.window.isWindowModified()


@pytest.mark.parametrize(("answer", "saved"), [("Save", "y ~ x2"), ("Don't save", "y ~ x1"), ("Cancel", "y ~ x1")])
def test_closing_just_after_typing_asks(user, path, answer, saved):
    start_typing(user, "y ~ x2")
    assert "Save your work first?" in user.answering(answer, user.window.documents.close_project)
    assert formula_in(path) == saved
    assert (user.bench is not None) == (answer == "Cancel")


def test_whatever_uses_the_model_takes_the_formula_as_typed(user, path, choosing, tmp_path):
    start_typing(user, ". ~ . + x2")
    save(user)
    assert formula_in(path) == "y ~ x1 + x2"
    start_typing(user, "y ~ x3")
    user.window.documents.autosave.write()
    user.settle()
    assert list(map(formula_in, recovery_copies())) == ["y ~ x3"]
    start_typing(user, "y ~ x4")
    user.trigger(user.window.menus.export, "Copy the methods paragraph")
    assert "y on x4" in QApplication.clipboard().text()
    start_typing(user, "y ~ log(x2)")
    report = choosing(tmp_path / "report.md")
    user.trigger(user.window.menus.export, "Report…")
    assert "y on log of x2" in report.read_text("utf-8").replace("\\", "")
    start_typing(user, "y ~ x2 + x3")
    user.click("Keep model")
    assert [kept.formula for kept in user.settings.kept] == ["y ~ x2 + x3"]


def test_a_formula_that_is_not_valid_is_saved_as_typed_and_stands_for_no_model(user, path, choosing, tmp_path):
    start_typing(user, "y ~ x1 + x9")
    user.click("Keep model")
    assert not user.settings.kept and "no column named x9" in user.window.banner.message
    report = choosing(tmp_path / "report.md")
    user.trigger(user.window.menus.export, "Report…")
    assert not report.exists()
    user.answering("Save", user.window.documents.close_project)
    user.open(path)
    assert (user.space.formula.line.text(), user.settings.formula) == ("y ~ x1 + x9", "y ~ x1")
    assert "x9" in user.space.formula.message.text()
    user.window.documents.close_project()
    assert user.bench is None


def test_a_failed_autosave_is_said_once_and_tried_again(user, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    def autosave():
        user.window.banner.dismiss()
        user.window.documents.autosave.write()
        user.settle()
        return user.window.banner.message

    user.open(CEMENT, "y ~ x1")
    with monkeypatch.context() as disk:
        disk.setattr(os, "fsync", full)
        assert "No space left" in autosave()
        assert autosave() == "" and not recovery_copies()
    assert autosave() == ""
    assert list(map(formula_in, recovery_copies())) == ["y ~ x1"]


def test_no_export_replaces_the_data_or_the_data_before_it(user, choosing, tmp_path):
    first = shutil.copy(CEMENT, tmp_path / "first.csv")
    renamed = shutil.copy(CEMENT, tmp_path / "renamed.csv")
    second = choosing(tmp_path / "second.csv")
    second.write_text(CEMENT.read_text().replace("78.5", "79.5"))
    user.open(first, "y ~ x1")
    user.answering("Cancel", lambda: user.trigger(user.menu("File"), "Replace data…"))
    assert user.bench.project.table.name == "first.csv"
    user.answering("Replace", lambda: user.trigger(user.menu("File"), "Replace data…"))
    assert user.bench.project.table.name == "second.csv"
    for target in (first, renamed, second):
        before = choosing(target).read_bytes()
        user.trigger(user.window.menus.export, "Prepared data…")
        assert target.name in user.window.banner.message and target.read_bytes() == before


def test_a_name_without_its_suffix_is_asked_about_and_sealed_rows_are_exported(user, choosing, tmp_path):
    user.open(CEMENT)
    user.bench.add_step(HoldOut(share=0.3))
    user.settle()
    choosing(tmp_path / "out")
    (tmp_path / "out.xlsx").write_text("earlier")

    def export():
        user.trigger(user.window.menus.export, "Prepared data…")

    assert "out.xlsx already exists" in user.answering("Cancel", export)
    assert (tmp_path / "out.xlsx").read_text() == "earlier"
    user.answering("Replace", export)
    assert (tmp_path / "out.xlsx").read_bytes().startswith(b"PK")
    target = choosing(tmp_path / "out.csv")
    export()
    assert len(list(csv.DictReader(target.read_text("utf-8-sig").splitlines()))) == 13


def test_leaving_out_a_column_takes_its_terms_along_in_one_edit(user):
    user.open(CEMENT, "y ~ x1 * x2 + log(x1) + offset(x1)")
    user.click("Keep model")
    rules = {"candidates": ("x1", "x2", "x3", "x1:x2"), "locked": ("x1", "x2"), "apart": (("x1", "x3"), ("x2", "x3"))}
    user.bench.edit("Set rules", lambda project: project.settings.but(**rules))
    before = user.settings
    user.show("Fit")
    user.column_menu("x1", "Leave out the column")
    settings = user.settings
    assert (settings.formula, settings.candidates, settings.locked) == ("y ~ x2", ("x2", "x3"), ("x2",))
    assert settings.apart == (("x2", "x3"),)
    assert (settings.kept[0].formula, settings.kept[0].compared) == (before.kept[0].formula, False)
    assert [row["Term"] for row in user.table("coefficients")] == ["Intercept", "x2"]
    user.click("Undo")
    assert user.settings == before


def test_the_response_and_the_weights_are_not_left_out(user):
    user.open(CEMENT, "log(y) ~ x1")
    user.bench.edit("Weigh", lambda project: project.settings.but(weights="x4"))
    for name, words in (("y", "y is the response"), ("x4", "x4 holds the weights")):
        user.column_menu(name, "Leave out the column")
        assert words in user.window.banner.message and not user.settings.steps


def test_a_dot_survives_a_column_that_goes_and_takes_in_none_that_comes(user):
    user.open(CEMENT, "y ~ . - x4")
    user.column_menu("x4", "Leave out the column")
    assert user.settings.formula == "y ~ x1 + x2 + x3"
    user.type_formula("y ~ .")
    user.bench.add_step(Derive(name="z", expression="x1 * x2"))
    user.settle()
    assert user.settings.formula == "y ~ x1 + x2 + x3"
