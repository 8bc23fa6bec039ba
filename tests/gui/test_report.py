import docx
import openpyxl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from regsel_desktop.gui.files import exports
from regsel_desktop.gui.files.examples import EXAMPLES
from regsel_desktop.gui.kit.help import Manual
from regsel_desktop.progress import Progress
from regsel_desktop.project.storage import load_project, save_project
from tests.gui.driver import wait_until


def show_heading(report, title):
    (item,) = report.list.findItems(title, Qt.MatchFlag.MatchExactly)
    report.list.setCurrentItem(item)


@pytest.fixture
def saving(monkeypatch, tmp_path):
    """Gives the name that the user will type in the next file dialog."""

    def choose(name):
        monkeypatch.setattr(exports, "file_to_save", lambda *_: tmp_path / name)
        return tmp_path / name

    return choose


@pytest.fixture
def report(user):
    user.open(EXAMPLES[0])
    user.show("ANOVA")
    return user.show("Report")


def headings(path):
    return [each.text for each in docx.Document(path).paragraphs if each.style.name.startswith(("Title", "Heading"))]


def test_the_outline_is_edited_by_keyboard_undone_saved_and_exported(user, report, saving, tmp_path):
    QTest.keyClicks(report.title, "Mine & <b>")
    show_heading(report, "ANOVA")
    report.list.setFocus()
    QTest.keyClick(report.list, Qt.Key.Key_Up, Qt.KeyboardModifier.AltModifier)
    show_heading(report, "Collinearity")
    QTest.keyClick(report.list, Qt.Key.Key_Space)
    user.settle()
    report.note.setFocus()
    QTest.keyClicks(report.note, "<i>Low</i>")
    wait_until(lambda: "<i>Low</i>" in report.preview.toPlainText())
    assert "Variance inflation" in report.preview.toPlainText()

    out = saving("r.docx")
    user.trigger(user.find("Export report").menu(), "Word document (.docx)…")
    assert headings(out)[:2] == ["Mine & <b>", "Main finding"]
    assert headings(out)[-4:] == ["Methods", "ANOVA", "Fitted model", "Collinearity"]
    assert user.window.statusBar().currentMessage() == "Wrote r.docx"
    save_project(tmp_path / "p.regsel", user.bench.snapshot(), Progress())
    assert load_project(tmp_path / "p.regsel", Progress()).project.settings.report == user.settings.report

    user.bench.undo()
    assert (report.note.toPlainText(), user.settings.report.sections[-1]) == ("", "vif")
    user.click("Reset", report)
    assert user.settings.report.sections is None


def test_the_panel_opens_on_the_brief_with_the_summary_at_its_top(user, report, saving):
    report.note.setFocus()
    QTest.keyClicks(report.note, "Mine")
    wait_until(lambda: "Mine" in report.preview.toPlainText())
    lines = report.preview.toPlainText().splitlines()
    assert (lines[0], lines[2:5]) == ("A model of weight", ["Summary", "Mine", "Main finding"])

    show_heading(report, "Comparison of models")
    QTest.keyClick(report.list, Qt.Key.Key_Space)
    user.settle()
    out = saving("b.docx")
    exports.Exports(user.bench, report).brief()
    user.settle()
    assert user.window.banner.message.startswith("b.docx was written. Left out of the report: Comparison of models.")
    assert "Caveats" in headings(out) and "Comparison of models" not in headings(out)


def test_a_table_and_a_figure_are_added_as_shown_and_removed(user):
    user.open(EXAMPLES[0])
    user.show("ANOVA")
    block = user.block("type2")
    block.grid.sortByColumn(0, Qt.SortOrder.DescendingOrder)
    user.click("Add to the report", block)
    user.show("Diagnose")
    plot = user.panel.sections[user.panel.view].figures[1]
    user.click("Add to the report", plot)
    table, figure = (added.shown for added in user.settings.report.added.values())
    assert table.rows == block.grid.table.rows != block.table.rows
    assert figure == plot.plot.figure

    report = user.show("Report")
    show_heading(report, table.title)
    user.settle()
    assert f"Table 1. {table.title}" in report.preview.toPlainText()
    user.click("Remove from the report", report)
    assert [added.shown for added in user.settings.report.added.values()] == [figure]
    assert not report.list.findItems(table.title, Qt.MatchFlag.MatchExactly)


def test_a_result_that_is_out_of_date_is_not_added(user):
    user.open(EXAMPLES[0], "weight ~ weeks + habit")
    user.show("VIF")
    user.bench.use_model("weight ~ log(habit) + weeks")
    user.settle()
    user.click("Add to the report", user.block("vif"))
    assert "out of date" in user.window.banner.message and not user.settings.report.added


def test_the_preview_never_shows_an_earlier_model(user, report):
    show_heading(report, "Fitted model")
    user.settle()
    assert "habit: smoker" in report.preview.toPlainText()
    user.bench.use_model("weight ~ visits")
    assert not report.preview.toPlainText()
    user.settle()
    assert "visits" in report.preview.toPlainText() and "habit" not in report.preview.toPlainText()


def test_a_long_search_waits_for_the_export_which_can_be_cancelled(user, saving):
    user.open(EXAMPLES[2])
    report = user.show("Report")
    show_heading(report, "Ranking of subsets")
    QTest.keyClick(report.list, Qt.Key.Key_Space)
    user.settle()
    assert "Exporting the report will run it" in report.preview.toPlainText()
    out = saving("r.html")
    exports.Exports(user.bench, report).report()
    wait_until(lambda: user.window.activity.isVisible())
    user.click("Cancel", user.window.activity)
    assert not out.exists()


def test_the_other_exports(user, report, saving):
    menu = user.window.menus.export
    board = QApplication.clipboard()
    user.trigger(menu, "Copy the table of models")
    assert "<table" in board.mimeData().html()
    assert "Baselines: habit = nonsmoker" in board.text() and "left out for missing values" in board.text()
    user.trigger(menu, "Copy the methods paragraph")
    assert "We regressed weight on" in board.text()
    out = saving("d.csv")
    user.trigger(user.find("Other exports").menu(), "Prepared data…")
    assert len(out.read_text("utf-8").splitlines()) == 1001
    out = saving("f.xlsx")
    user.trigger(menu, "Live Excel formula…")
    assert "SUMPRODUCT" in openpyxl.load_workbook(out)["Predict"]["A6"].value
    saving("missing/r.md")
    user.trigger(menu, "Report…")
    assert "could not be" in user.window.banner.message
    user.trigger(menu, "Predictions…")
    assert user.panel.view.title == "New rows"
    board.clear()


def test_a_figure_is_copied_and_saved_and_a_table_leads_to_the_help(user, saving):
    user.open(EXAMPLES[0])
    menu = user.find("Copy or save the figure").menu()
    user.trigger(menu, "Copy the figure")
    assert QApplication.clipboard().image().width() == 1950
    out = saving("f.svg")
    user.trigger(menu, "Save the figure…")
    assert "habit: smoker" in out.read_text("utf-8")
    QApplication.clipboard().clear()
    user.trigger(user.find("How to read this table").menu(), "Why do other programs differ?")
    assert "sums of squares" in user.window.findChild(Manual).browser.toPlainText()


def test_the_plot_of_the_summary_can_be_added(user):
    user.open(EXAMPLES[0])
    user.click("Add to the report", user.show("Summary"))
    (added,) = user.settings.report.added.values()
    assert added.shown.title.startswith("Actual against predicted")
