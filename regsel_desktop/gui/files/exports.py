"""Everything that leaves the window: ask where to, work in the background, and say how it went."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QMainWindow, QWidget

from regsel_desktop.actions import ShowView
from regsel_desktop.export.figures import FIGURE_FORMATS, draw
from regsel_desktop.export.results import ResultSource
from regsel_desktop.export.spreadsheet.clipboard import Clip, clip_of_table
from regsel_desktop.export.write import FORMATS, ROW_FORMATS, save, suffix_of, write_report
from regsel_desktop.gui.files.dialogs import file_to_save
from regsel_desktop.gui.kit import clipboard
from regsel_desktop.gui.model.formula_bar import FormulaBar
from regsel_desktop.gui.panels.runner import long_estimate
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal, counted
from regsel_desktop.progress import Cancelled, Progress
from regsel_desktop.project.outline import METHODS, MODELS, sections_of
from regsel_desktop.project.requests import Request
from regsel_desktop.results.figures import Figure
from regsel_desktop.runtime.jobs import Job

Value = TypeVar("Value")
MOST_NAMES = 400  # in a figure on its own, which need not fit a page


class TooLong(Exception):
    """A result is missing that is not computed unasked."""


def start_with_answers(
    bench: Workbench,
    label: str,
    work: Callable[[ResultSource], Value],
    on_done: Callable[[Value], object],
    on_fail: Callable[[Refusal | Cancelled], object] | None = None,
    asked: bool = True,
    replacing: Job[Any] | None = None,
) -> Job[Any]:
    """Results come from the cache where they can, and those computed go into it."""
    project, costly = bench.project, set[str]()

    def run(progress: Progress) -> tuple[Value, ResultSource]:
        def before(request: Request) -> None:
            if long_estimate(request, progress):
                if not asked:
                    raise TooLong
                costly.add(request.key)
            if request.analysis.compiled:
                bench.compiler.wait(progress)
                progress.report("")

        answers = ResultSource(project, progress, bench.cache.get, before)
        return work(answers), answers

    def done(outcome: tuple[Value, ResultSource]) -> None:
        for key, (request, result) in outcome[1].computed.items():
            if result.finished and getattr(request.options, "most_rows", True):  # a list of every row may be huge
                bench.cache.put(key, result, key in costly)
        bench.saved_changed.emit()
        on_done(outcome[0])

    return bench.bridge.start(label, run, done, on_fail, "long", replacing)


def _module(name: str) -> Any:
    """The writers' libraries are slow to load, so that happens in the job."""
    return import_module(f"regsel_desktop.export.{name}")


class Exports:
    def __init__(self, bench: Workbench, widget: QWidget) -> None:
        self._bench, self._window = bench, widget.window()

    def _has_model_as_typed(self) -> bool:
        """A formula that was typed a moment ago counts. One that is not valid stops the export, and says why."""
        workspace = self._bench.parent()
        formula = workspace.findChild(FormulaBar) if workspace else None
        return formula is None or formula.confirm()

    def _sections(self) -> Sequence[str]:
        return sections_of(self._bench.project.settings, self._bench.analyses)

    def report(self, suffix: str | None = None) -> None:
        if not self._has_model_as_typed():
            return
        sections = self._sections()
        kinds = {suffix: FORMATS[suffix]} if suffix else FORMATS
        self._write("report", kinds, lambda path, answers: write_report(path, answers, sections))

    def data(self) -> None:
        self._write(
            "prepared", ROW_FORMATS, lambda path, answers: _module("spreadsheet.rows").write_data(path, answers)
        )

    def predictions(self) -> None:
        if self._bench.project.new_rows is None:
            self._bench.wanted.emit(ShowView("predict"))
        elif self._has_model_as_typed():
            self._write(
                "predictions", ROW_FORMATS, lambda path, now: _module("spreadsheet.rows").write_predictions(path, now)
            )

    def formula(self) -> None:
        if not self._has_model_as_typed():
            return
        kinds = {".xlsx": FORMATS[".xlsx"]}
        self._write(
            "formula", kinds, lambda path, answers: _module("spreadsheet.calculator").write_calculator(path, answers)
        )

    def save_figure(self, figure: Figure) -> None:
        def write(path: Path, answers: ResultSource) -> None:
            kind = suffix_of(path, FIGURE_FORMATS, answers.project)
            save(path, draw([figure], kind, most_names=MOST_NAMES).content, answers.progress)

        self._write("figure", FIGURE_FORMATS, write)

    def copy_figure(self, figure: Figure) -> None:
        def work(_: ResultSource) -> QImage:
            return QImage.fromData(draw([figure], ".png", most_names=MOST_NAMES).content)

        self._copy("figure", work, QApplication.clipboard().setImage)

    def copy_models(self) -> None:
        if not self._has_model_as_typed():
            return
        sections = self._sections()

        def work(answers: ResultSource) -> Clip:
            answers.get("publication")  # a chapter would keep a refusal to itself
            chapter = _module("report.document").chapter_of(MODELS, answers, sections)
            table = chapter.tables[0]
            return clip_of_table(table.fields, table.rows, [table.note, *(text for _, text in chapter.remarks)])

        self._copy("table of models", work, clipboard.put)

    def copy_methods(self) -> None:
        if not self._has_model_as_typed():
            return
        sections = self._sections()

        def work(answers: ResultSource) -> str:
            return "\n".join(_module("report.document").chapter_of(METHODS, answers, sections).paragraphs)

        self._copy("methods paragraph", work, QApplication.clipboard().setText)

    def _copy(self, what: str, work: Callable[[ResultSource], Value], put: Callable[[Value], object]) -> None:
        def done(value: Value) -> None:
            put(value)
            self._say(f"Copied the {what}")

        start_with_answers(self._bench, f"Copying the {what}", work, done)

    def _write(
        self, what: str, kinds: Mapping[str, str], write: Callable[[Path, ResultSource], list[str] | None]
    ) -> None:
        bench = self._bench
        path = file_to_save(self._window, f"{(bench.path or Path(bench.project.table.name)).stem}-{what}", kinds)
        if path is None:
            return

        def done(omissions: list[str] | None) -> None:
            gaps = f". It says why {counted(len(omissions), 'section')} had to be left out" if omissions else ""
            self._say(f"Wrote {path.name}{gaps}")

        start_with_answers(bench, f"Writing {path.name}", lambda answers: write(path, answers), done)

    def _say(self, message: str) -> None:
        if isinstance(self._window, QMainWindow):
            self._window.statusBar().showMessage(message, 10_000)
