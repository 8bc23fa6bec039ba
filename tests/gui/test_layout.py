"""What gets the room in the window, and what folds away."""

from dataclasses import replace

import numpy as np
import openpyxl
import pytest
from PySide6.QtCore import QSettings, QSize, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QPushButton, QWidget

from regsel_desktop.actions import UseModel, WindowCommand
from regsel_desktop.gui.results.notices import NoticeList
from regsel_desktop.gui.results.section_view import SectionView
from regsel_desktop.gui.results.table_block import TableBlock
from regsel_desktop.gui.shell.base_window import BaseWindow
from regsel_desktop.messages import Notice, Remedy
from regsel_desktop.results.result import Section, View
from regsel_desktop.results.tables import Field, Table, rows_of
from tests.gui.driver import pause
from tests.support import EXAMPLES

NAME = Field("name", "Name", "text", "")


def shown_block(qtbot, table, width=600):
    block = TableBlock(table)
    qtbot.addWidget(block)
    block.resize(width, 400)
    block.show_table(table, table.rows)
    block.show()
    return block


def test_a_remedy_stays_with_its_row_through_a_sort(application, qtbot):
    remedy = Remedy("Undo it", UseModel("y ~ x"))
    table = Table("checks", "Checks", (NAME,), rows_of(name=["b", "a"]), remedies=(remedy, None))
    block = shown_block(qtbot, table)
    chosen = []
    block.remedy_chosen.connect(chosen.append)
    grid = block.grid
    grid.sortByColumn(0, Qt.SortOrder.AscendingOrder)
    assert grid.indexWidget(grid.table.index(0, 1)) is None
    made = grid.indexWidget(grid.table.index(1, 1)).findChild(QPushButton)
    assert made.text() == "Undo it"
    made.click()
    assert chosen == [remedy]


@pytest.fixture
def wide(user, tmp_path):
    """A workbook of two sheets, with 70 variables and long names of levels."""
    chance = np.random.default_rng(1)
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["Parcel", "Row ID", "Kind of house", *(f"Measure {n}" for n in range(66)), "Sale Price"])
    for number in range(300):
        kind = f"One and a half storeys, finished, of age group {number % 20}"
        sheet.append([f"P-{number}", 7 * number, kind, *chance.normal(10, 1, 67).tolist()])
    book.create_sheet("New listings").append(["Parcel"])
    book.save(tmp_path / "wide.xlsx")
    user.open(tmp_path / "wide.xlsx")
    return user


WIDE_MODEL = "log(`Sale Price`) ~ . - `Row ID`"


def test_names_get_their_width_before_numbers(application, qtbot):
    name = "Kind of house: One and a half storeys"
    numbers = tuple(Field(key, key, "number", "") for key in "abcdefgh")
    table = Table("t", "T", (NAME, *numbers), [{"name": name} | dict.fromkeys("abcdefgh", -1234.5)])
    grid = shown_block(qtbot, table, width=640).grid
    assert grid.columnWidth(0) > grid.fontMetrics().horizontalAdvance(name)


@pytest.mark.parametrize("may_differ", [False, True])
def test_help_is_the_tables_own(application, qtbot, may_differ):
    table = Table("t", "T", (replace(NAME, may_differ=may_differ),), rows_of(name=["a"]), help="Read <b>down</b>.")
    block = shown_block(qtbot, table)
    menu = next(each for each in block.findChildren(QWidget) if each.accessibleName().startswith("How to")).menu()
    menu.aboutToShow.emit()
    assert menu.findChild(QLabel).text() == "Read <b>down</b>."
    assert ("Why do other programs differ?" in [entry.text() for entry in menu.actions()]) == may_differ


def test_a_folded_notice_ends_with_a_sentence_and_an_answer_is_whole(application, qtbot):
    notices = NoticeList(print)
    qtbot.addWidget(notices)
    message = "The first sentence. The second is" + " very" * 50 + " long."
    answer = Notice("answer", "info", message, Remedy("Use it", UseModel("y ~ x")))
    notices.show_notices([Notice("aside", "info", message), answer])
    assert [each.text() for each in notices.findChildren(QLabel) if each.text()] == [message, "The first sentence."]


def test_many_long_warnings_take_two_short_bars_until_asked_for(application, qtbot):
    notices = NoticeList(print)
    qtbot.addWidget(notices)
    notices.show_notices([Notice(f"code{n}", "warning", "A long warning. " * 30) for n in range(20)])

    def lengths():
        pause()
        return [len(each.text()) for each in notices.findChildren(QLabel) if each.isVisible() and each.text()]

    assert len(lengths()) == 2 and max(lengths()) <= 220
    switch = notices.findChild(QPushButton)
    assert switch.text() == "18 more warnings"
    switch.click()
    assert lengths() == [480] * 20
    assert notices.sizeHint().height() < 200


@pytest.mark.parametrize("remembered", [None, QSize(3000, 2000)])
def test_the_window_leaves_room_for_its_frame(fresh_user, qtbot, remembered):
    window = BaseWindow()
    qtbot.addWidget(window)
    if remembered:
        larger = QWidget()
        larger.resize(remembered)
        QSettings().setValue("geometry", larger.saveGeometry())
    window.recall_geometry()
    room = window.screen().availableSize()
    assert window.width() < room.width() and window.height() <= room.height() - 40
    window.bridge.close()


def test_a_newcomer_is_led_to_build_a_model(wide):
    sidebar = wide.space.sidebar
    response = sidebar.response
    assert "choose the response, then press Build a model" in wide.space.guide.advice.text()
    assert not sidebar.build.isEnabled()
    assert response.itemText(0) == "Sale Price"
    assert response.itemText(response.count() - 1) == "Row ID (identifier)"
    assert sidebar.variables.list.entries()[0].text(1) == "identifier"

    QTest.keyClicks(response, "pri")
    QTest.keyClick(response.matches.popup(), Qt.Key.Key_Return)
    assert not response.matches.popup().isVisible()
    wide.settle()
    assert wide.settings.formula == "`Sale Price` ~ 1"
    asked = []
    wide.bench.wanted.disconnect(wide.space.go_to)
    wide.bench.wanted.connect(asked.append)
    wide.click("Build a model", sidebar)
    wide.trigger(wide.menu("Model"), "Build a model")
    assert asked == [WindowCommand("build-model")] * 2


def test_the_list_of_responses_stays_open_after_a_click(wide):
    response = wide.space.sidebar.response
    # Through the window, as the system sends it: an open menu then gets the release.
    window = response.window()
    QTest.mouseClick(
        window.windowHandle(), Qt.MouseButton.LeftButton, pos=response.mapTo(window, response.rect().center())
    )
    assert response.view().isVisible()
    response.hidePopup()


def test_a_column_and_its_categories_read_differently_among_the_terms(user):
    user.open(EXAMPLES / "cement.csv", "y ~ x1 + factor(x1)")
    names = [entry.text(0) for entry in user.space.sidebar.terms.entries()]
    assert names == ["x1", "x1 (as categories)"]


def test_the_guide_does_not_ask_for_a_stage_that_was_passed(user):
    user.open(EXAMPLES / "cement.csv", "y ~ x1 + x2")
    user.show("Stepwise")
    assert "check the residuals" in user.space.guide.advice.text()


def test_the_note_on_the_import_is_shown_once(wide):
    assert "also has New listings" in wide.notices["sheet"]
    wide.show("Fit")
    wide.type_formula("`Sale Price` ~ `Measure 1`")
    assert "sheet" not in wide.notices
    wide.show("Explore")
    assert "sheet" not in wide.notices
    assert "sheet" in [notice.code for notice in wide.space.dock.checks.notices]


def test_results_take_the_room_of_the_data_and_give_it_back(wide):
    space = wide.space
    wide.show("Fit")
    shared = space.tabs.height()
    both = shared + space.dock.height()
    wide.type_formula("`Sale Price` ~ `Measure 1`")
    assert not space.dock.is_open
    assert space.tabs.height() > shared and space.tabs.height() + space.dock.height() == both
    wide.trigger(wide.menu("View"), "Show or hide the data")
    assert space.dock.is_open and space.tabs.height() == shared


def test_a_large_model_leaves_the_room_to_its_table(wide):
    wide.show("Fit")
    wide.type_formula(WIDE_MODEL)
    wide.click("Keep model")
    bar = wide.space.tabs.tabBar()
    assert bar.tabRect(bar.count() - 1).right() < wide.space.tabs.width()
    assert wide.window.minimumSizeHint().height() < 700

    view = wide.panel.sections[wide.panel.view]
    grid = wide.block("coefficients").grid
    assert grid.viewport().height() >= 10 * grid.rowHeight(0)
    assert not view.text.whole.isVisible()
    wide.click("Show all", view.text)
    assert view.text.whole.isVisible()
    beside = grid.width()
    wide.click("Show or hide the figure, to widen the table")
    assert grid.width() > beside and not view.figures[0].isVisible()

    sidebar = wide.space.sidebar
    assert sidebar.response.currentText() == "log of Sale Price"
    assert sidebar.terms.entries()[0].text(0) == "Kind of house"
    assert sidebar.kept.entries()[0].text(1).startswith("log of Sale Price from Kind of house, Measure 0")
    assert sidebar.kept.height() < 2 * sidebar.kept.sizeHintForRow(0)


def test_a_model_first_appears_in_the_summary(wide, choosing, tmp_path):
    def current_tab():
        return wide.space.tabs.tabText(wide.space.tabs.currentIndex())

    wide.choose("Response", "Sale Price")
    assert current_tab() == "Explore"
    wide.type_formula("`Sale Price` ~ `Measure 1`")
    assert current_tab() == "Summary"
    wide.show("Explore")
    wide.type_formula("`Sale Price` ~ `Measure 2`")
    assert current_tab() == "Explore"

    project = choosing(tmp_path / "wide.regsel")
    wide.click("Save")
    wide.trigger(wide.menu("File"), "Close project")
    wide.open(project)
    assert current_tab() == "Summary"


def test_a_table_of_facts_that_becomes_one_of_rows_is_laid_out_anew(wide, qtbot):
    view = SectionView(wide.bench, lambda _: True)
    qtbot.addWidget(view)
    facts = Table("same", "Same", (NAME,), rows_of(name=["a"]), facts=True)
    for table in (facts, replace(facts, rows=rows_of(name=["a", "b"]), facts=False)):
        view.show_section(Section(View("v", "V"), (table,)))
    assert view.blocks["same"].grid.model().rowCount() == 2
