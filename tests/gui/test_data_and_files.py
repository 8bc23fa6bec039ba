import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit

from regsel_desktop import files
from regsel_desktop.data.steps import Derive
from regsel_desktop.runtime import pacing
from tests.gui.driver import LEFT, Driver, pause
from tests.support import EXAMPLES, cells, noise_file

BIRTHS = EXAMPLES / "births14.csv"


def shown(user, row, name):
    model = user.space.dock.grid.cells
    return model.index(row, model.names.index(name)).data()


def test_a_file_can_be_dropped_or_pasted(user):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(BIRTHS)])
    user.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier))
    user.settle()
    assert user.window.windowTitle().startswith("births14.csv")
    QApplication.clipboard().setText("a\tb\n1\t2,5\n2\t3,5\n")
    user.trigger(user.menu("File"), "New from pasted cells")
    assert cells(user.bench.project.data.columns["b"]) == ["2.5", "3.5"]
    assert user.window.isWindowModified()


def test_an_unreadable_file_gets_a_message_and_the_work_stays(user, tmp_path):
    user.open(BIRTHS, "weight ~ gained")
    for name in ("broken.xlsx", "broken.regsel"):
        (tmp_path / name).write_bytes(b"PK\3\4 and no more")
        user.open(tmp_path / name)
        assert name in user.window.banner.message and user.settings.formula == "weight ~ gained"


def test_a_doubtful_file_gets_the_preview_where_it_can_be_settled(user, tmp_path):
    (tmp_path / "t.csv").write_text("y;x\n" + "".join(f"{i};{i},{i}00\n" for i in range(1, 8)) + "8;soon\n")
    user.open(tmp_path / "t.csv")
    assert user.bench is None and any("soon" in notice.message for notice in user.dialog.notices.notices)
    user.choose("Decimal mark", "Comma", user.dialog)
    user.dialog.missing.setText("soon")
    user.dialog.missing.editingFinished.emit()
    user.settle()
    assert not [notice for notice in user.dialog.notices.notices if notice.severity == "warning"]
    user.click("Import", user.dialog)
    assert cells(user.bench.project.data.columns["x"])[-2:] == ["7.7", ""]


def test_the_grid_sorts_finds_copies_edits_and_dims(user):
    user.open(BIRTHS, "weight ~ gained")
    grid = user.space.dock.grid
    assert grid.cells.subtitle(grid.cells.names.index("gained")) == "number · 42 blank"
    grid.header.setSortIndicator(grid.cells.names.index("gained"), Qt.SortOrder.DescendingOrder)
    user.settle()
    assert shown(user, 0, "gained") == "98"
    assert [grid.cells.index(row, 0).data(Qt.ItemDataRole.ForegroundRole) is None for row in (0, 999)] == [True, False]

    QTest.keyClicks(user.space.dock.search, "10.62\r")
    user.settle()
    found = grid.currentIndex()
    assert found.data() == "10.62"
    grid.copy()
    user.settle()
    assert QApplication.clipboard().text() == "10.62\n"
    row = int(grid.cells.order[found.row()])
    grid.cells.setData(found, "9")
    user.settle()
    assert user.bench.project.data.columns["weight"].values[row] == 9
    grid.cells.setData(grid.currentIndex(), "nine")
    user.settle()
    assert "not a number" in user.window.banner.message and len(user.settings.steps) == 1


def test_the_ledger_leads_to_the_empty_cells(user):
    user.open(BIRTHS, "weight ~ gained + habit")
    user.click("941 of 1,000 rows, 59 left out")
    grid = user.space.dock.ledger.panel.sections[user.space.dock.ledger.panel.view].blocks["costs"].grid
    QTest.mouseClick(grid.viewport(), LEFT, pos=grid.visualRect(grid.model().index(1, 0)).center())
    user.settle()
    assert user.space.dock.grid.cells.rowCount() == 19 and shown(user, 0, "habit") == "·"


def test_steps_are_made_changed_refused_and_undone(user):
    user.open(BIRTHS, "weight ~ gained")
    user.click("Derive…")
    user.dialog.editors["name"].widget.setText("kilos")
    user.dialog.findChildren(QLineEdit)[1].setText("wieght / 2.2")
    user.click("OK", user.dialog)
    assert "Did you mean weight?" in user.dialog.error.text()
    user.dialog.findChildren(QLineEdit)[1].setText("weight / 2")
    user.click("OK", user.dialog)
    assert shown(user, 0, "kilos") == "3.48"

    user.click("Filter…")
    user.choose("Column", "sex", user.dialog)
    user.click("Add condition", user.dialog)
    user.click("OK", user.dialog)
    assert user.settings.steps[-1].condition == 'sex == "female"'
    user.column_menu("gained", "Rename…")
    user.dialog.editors["name"].widget.setText("gain (lb)")
    user.click("OK", user.dialog)
    assert user.space.formula.line.text() == "weight ~ `gain (lb)`"

    user.click_tab(user.space.dock.tabs, "Steps")
    user.click("Remove the step")
    assert user.settings.formula == "weight ~ gained"
    user.space.dock.steps.list.setCurrentRow(0)
    user.click("Edit the step")
    user.dialog.findChildren(QLineEdit)[1].setText("weight * 2")
    user.click("OK", user.dialog)
    assert shown(user, 0, "kilos") == "13.92"
    user.click("Undo")
    assert shown(user, 0, "kilos") == "3.48"


def test_a_point_is_named_linked_and_saved_as_a_column(user):
    user.open(EXAMPLES / "prestige.csv", "prestige ~ income + type")
    user.show("Diagnose")
    plot = user.plot("leverage")
    assert "Row 2: general.managers" in plot.describe(QPointF(*plot.pixels()[1]).toPoint())
    user.click_point(plot, 2)
    assert np.flatnonzero(user.space.dock.grid.cells.marked).tolist() == [1]
    assert len(user.plot("qq")._marks.data) == 1
    user.trigger(user.panel.save.menu(), "Residuals…")
    user.click("OK", user.dialog)
    columns = user.bench.project.data.columns
    assert (columns["residuals"].missing == columns["type"].missing).all()


def test_unsaved_work_is_asked_about_and_a_long_search_reopens_without_running(user, choosing, tmp_path, monkeypatch):
    monkeypatch.setattr(pacing, "MAX_UNASKED_SECONDS", 0)
    user.open(noise_file(tmp_path / "noise.csv", 50, 12), "y ~ .")
    user.show("Subsets")
    user.click("Run")
    ranking = user.table("ranking")
    user.answering("Cancel", lambda: user.window.open(BIRTHS))
    assert user.settings.formula == "y ~ ."
    path = choosing(tmp_path / "work.regsel")
    user.answering("Save", lambda: user.window.open(BIRTHS))
    assert user.settings.formula is None
    user.open(path)
    user.show("Subsets")
    assert user.table("ranking") == ranking and not user.window.isWindowModified()


def test_a_save_that_fails_keeps_the_window_open(user, choosing, tmp_path):
    user.open(BIRTHS, "weight ~ gained")
    choosing(tmp_path / "no such folder" / "work.regsel")
    user.answering("Save", user.window.close)
    assert user.window.isVisible() and "could not be written" in user.window.banner.message


@pytest.mark.parametrize("crashed", [True, False])
def test_work_is_recovered_after_a_crash_but_not_from_under_an_open_window(user, crashed):
    user.open(BIRTHS, "weight ~ gained")
    user.window.documents.autosave.write()
    user.settle()
    (copy,) = files.state_folder("recovery").glob("*.regsel")
    if crashed:
        copy.with_name("left.regsel").write_bytes(copy.read_bytes())
    second = Driver()
    assert bool(second.window.recovery.message) == crashed
    if crashed:
        second.click("Recover")
        assert second.settings.formula == "weight ~ gained" and second.window.isWindowModified()
    second.close()
    pause()
    assert list(files.state_folder("recovery").glob("*.regsel")) == [copy]


def test_a_model_that_lost_a_column_is_mended_in_one_click(user):
    user.open(BIRTHS)
    user.bench.add_step(Derive(name="older", expression="mage > 35"))
    user.settle()
    user.type_formula("weight ~ gained * older + mage")
    user.show("Fit")
    user.click_tab(user.space.dock.tabs, "Steps")
    user.click("Remove the step")
    user.click("Remove older", user.panel)
    assert user.settings.formula == "weight ~ gained + mage" and user.panel.runner.is_current
