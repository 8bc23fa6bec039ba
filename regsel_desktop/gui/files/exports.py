"""Everything that leaves the window: ask where to, work in the background, and say how it went."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QMainWindow, QWidget

from regsel_desktop.actions import ShowView
from regsel_desktop.export.figures import FIGURE_FORMATS, draw
from regsel_desktop.export.results import ResultSource
from regsel_desktop.export.spreadsheet.clipboard import Clip, clip_of_table
from regsel_desktop.export.write import FORMATS, ROW_FORMATS, save, suffix_of, write_report
from regsel_desktop.gui.files.dialogs import file_to_save
from regsel_desktop.gui.files.export_job import start_with_results
from regsel_desktop.gui.files.export_kinds import Export
from regsel_desktop.gui.kit import clipboard
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal
from regsel_desktop.project.new_rows import has_rows_to_predict
from regsel_desktop.project.outline import METHODS, MODELS, sections_of, with_brief
from regsel_desktop.results.figures import Figure

Value = TypeVar("Value")
Seen = tuple[str, ...]  # the analyses that have been looked at, which a report follows
MAX_AXIS_NAMES = 400  # in a figure on its own, which need not fit a page


class Exports:
    """A formula that was typed a moment ago counts. One that is not valid stops an export of the model."""

    def __init__(self, bench: Workbench, widget: QWidget) -> None:
        self._bench = bench
        self._window = widget.window()

    def start(self, export: Export) -> None:
        match export:
            case Export.REPORT:
                self.report()
            case Export.DATA:
                self._write("prepared", ROW_FORMATS, _write_data)
            case Export.PREDICTIONS:
                self.predictions()
            case Export.LIVE_FORMULA:
                self.live_formula()
            case Export.COPY_MODELS:
                self._copy_from_report("table of models", _table_of_models, clipboard.put)
            case Export.COPY_METHODS:
                self._copy_from_report("methods paragraph", _methods_paragraph, QApplication.clipboard().setText)

    def report(self, suffix: str | None = None) -> None:
        """Without a suffix, the user chooses the format with the file."""
        if self._bench.confirm_formula():
            kinds = {suffix: FORMATS[suffix]} if suffix else FORMATS
            self._write("report", kinds, partial(_write_report, tuple(self._bench.analyses)))

    def brief(self) -> None:
        """The brief and its appendix, in Word unless the user chooses another format with the file."""
        if self._bench.confirm_formula():
            self._write("brief", FORMATS, partial(_write_brief, tuple(self._bench.analyses)))

    def predictions(self) -> None:
        if not has_rows_to_predict(self._bench.project):
            self._bench.wanted.emit(ShowView("predict"))
        elif self._bench.confirm_formula():
            self._write("predictions", ROW_FORMATS, _write_predictions)

    def live_formula(self) -> None:
        if self._bench.confirm_formula():
            self._write("formula", {".xlsx": FORMATS[".xlsx"]}, _write_live_formula)

    def save_figure(self, figure: Figure) -> None:
        def write(path: Path, results: ResultSource) -> None:
            kind = suffix_of(path, FIGURE_FORMATS, results.project)
            save(path, draw([figure], kind, most_names=MAX_AXIS_NAMES).content, results.progress)

        self._write("figure", FIGURE_FORMATS, write)

    def copy_figure(self, figure: Figure) -> None:
        def make(_: ResultSource) -> QImage:
            return QImage.fromData(draw([figure], ".png", most_names=MAX_AXIS_NAMES).content)

        self._copy("figure", make, QApplication.clipboard().setImage)

    def _copy_from_report(
        self, what: str, make: Callable[[Seen, ResultSource], Value], put: Callable[[Value], object]
    ) -> None:
        if self._bench.confirm_formula():
            self._copy(what, partial(make, tuple(self._bench.analyses)), put)

    def _copy(self, what: str, make: Callable[[ResultSource], Value], put: Callable[[Value], object]) -> None:
        def done(value: Value) -> None:
            put(value)
            self._say(f"Copied the {what}")

        start_with_results(self._bench, f"Copying the {what}", make, done)

    def _write(
        self, what: str, kinds: Mapping[str, str], write: Callable[[Path, ResultSource], list[str] | None]
    ) -> None:
        bench = self._bench
        path = file_to_save(self._window, f"{bench.stem}-{what}", kinds)
        if path is None:
            return

        def done(omissions: list[str] | None) -> None:
            self._say(f"Wrote {path.name}")
            if omissions:
                bench.bridge.report(Refusal(" ".join([f"{path.name} was written.", *omissions])))

        start_with_results(bench, f"Writing {path.name}", partial(write, path), done)

    def _say(self, message: str) -> None:
        if isinstance(self._window, QMainWindow):
            self._window.statusBar().showMessage(message, 10_000)


# These run in the job, since the writers' libraries are slow to load, and listing a report's sections loads analyses.


def _write_report(seen: Seen, path: Path, results: ResultSource) -> list[str]:
    """Gives what had to be left out."""
    return write_report(path, results, sections_of(results.project.settings, seen))


def _write_brief(seen: Seen, path: Path, results: ResultSource) -> list[str]:
    """Gives what had to be left out."""
    return write_report(path, results, with_brief(sections_of(results.project.settings, seen)))


def _write_data(path: Path, results: ResultSource) -> None:
    from regsel_desktop.export.spreadsheet.rows import write_data

    write_data(path, results)


def _write_predictions(path: Path, results: ResultSource) -> None:
    from regsel_desktop.export.spreadsheet.rows import write_predictions

    write_predictions(path, results)


def _write_live_formula(path: Path, results: ResultSource) -> None:
    from regsel_desktop.export.spreadsheet.calculator import write_calculator

    write_calculator(path, results)


def _table_of_models(seen: Seen, results: ResultSource) -> Clip:
    from regsel_desktop.export.report.assembly import chapter_of

    chapter = chapter_of(MODELS, results, sections_of(results.project.settings, seen))
    table = chapter.tables[0]
    remarks = [text for _, text in chapter.remarks]
    return clip_of_table(table.fields, table.shown_rows, [table.note, *remarks])


def _methods_paragraph(seen: Seen, results: ResultSource) -> str:
    from regsel_desktop.export.report.assembly import chapter_of

    chapter = chapter_of(METHODS, results, sections_of(results.project.settings, seen))
    return "\n".join(filter(None, [*chapter.paragraphs, chapter.equation]))
