"""`regsel self-test`: whether this installation has all its parts. It checks that each runs, and not its numbers."""

import faulthandler
import logging
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QEvent, QSettings
from PySide6.QtWidgets import QApplication, QMessageBox

from regsel_desktop import __version__
from regsel_desktop.actions import ShowView
from regsel_desktop.analyses.catalogue import CATALOGUE, analysis_named
from regsel_desktop.data.reading import ImportOptions, Source
from regsel_desktop.engine.penalized import descent
from regsel_desktop.export.figures import FIGURE_FORMATS, draw
from regsel_desktop.export.results import ResultSource
from regsel_desktop.export.spreadsheet.calculator import write_calculator
from regsel_desktop.export.spreadsheet.rows import write_data, write_predictions
from regsel_desktop.export.write import FORMATS, ROW_FORMATS, write_report
from regsel_desktop.files import PROJECT_SUFFIX, STATE_VARIABLE
from regsel_desktop.gui.application import open_window
from regsel_desktop.gui.files.examples import EXAMPLES
from regsel_desktop.gui.kit import help as help_pages
from regsel_desktop.gui.kit.turns import is_work_waiting
from regsel_desktop.gui.panels.page import LazyPage
from regsel_desktop.gui.panels.panel import Panel
from regsel_desktop.gui.self_test.files import WRITERS, Failure, read_back
from regsel_desktop.gui.shell.workspace import Workspace
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal
from regsel_desktop.models.spec import FamilyChoice
from regsel_desktop.progress import Progress
from regsel_desktop.project.new_rows import import_new_rows
from regsel_desktop.project.opening import import_table, start_project
from regsel_desktop.project.requests import with_options
from regsel_desktop.project.state import Settings
from regsel_desktop.project.storage import save_project
from regsel_desktop.runtime.compiler import run_at_once

Value = TypeVar("Value")
Writer = Callable[[Path, ResultSource], list[str] | None]  # gives what it had to leave out
STEP_SECONDS = 600  # past this a step has hung
EXAMPLE = EXAMPLES[0]
# The second is separated, which needs a library that nothing else loads.
OTHER_KINDS: tuple[tuple[str, FamilyChoice], ...] = (
    ("lowbirthweight ~ weeks + habit", "binomial"),
    ("I(weeks < 37) ~ weeks", "binomial"),
    ("visits ~ mage + habit", "count"),
)
SEARCHED_EXAMPLES = ("ships.csv", "ratpup.csv")  # counts and groups, each with kernels of their own
SECTIONS = ("summary", "brief", "methods", "fit", "anova", "stepwise")
EXPORTS: dict[str, tuple[Iterable[str], Writer]] = {
    "Report": (FORMATS, lambda path, results: write_report(path, results, SECTIONS)),
    "Data": (ROW_FORMATS, write_data),
    "Predictions": (ROW_FORMATS, write_predictions),
    "Live formula": ([".xlsx"], write_calculator),
}


def run_self_test() -> int:
    with tempfile.TemporaryDirectory(prefix="regsel-", ignore_cleanup_errors=True) as folder:
        os.environ[STATE_VARIABLE] = folder
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
        faulthandler.enable()
        test = SelfTest(Path(folder))
        try:
            for name, step in test.steps():
                faulthandler.dump_traceback_later(STEP_SECONDS, exit=True)
                started = time.monotonic()
                print(f"{name:<28}", end="", flush=True)
                step()
                test.settle()
                print(f"ok {time.monotonic() - started:5.1f} s", flush=True)
        except Exception as error:
            print("FAILED", flush=True)
            traceback.print_exception(error)
            print(f"regsel: the self-test failed at '{name}': {error}", file=sys.stderr)
            return 1
        finally:
            test.finish()
            faulthandler.cancel_dump_traceback_later()
    print(f"RegSel {__version__} passed its self-test.")
    return 0


def _run_examples(progress: Progress) -> None:
    """Among them are a mixed model and a forecast."""
    for example in EXAMPLES:
        settings = Settings(formula=example.formula, **example.settings)
        table = import_table(Source.from_path(example.path), ImportOptions(), progress)
        results = ResultSource(start_project(table, settings, progress), progress, lambda _: None)
        results.get(example.opens.analysis)
        if example.file in SEARCHED_EXAMPLES:
            for name in ("stepwise", "subsets", "sizes"):
                results.get(name)


class SelfTest(logging.Handler):
    """An error that the window would only show or log fails the step in which it comes."""

    def __init__(self, folder: Path) -> None:
        super().__init__(logging.ERROR)
        self._folder = folder
        self._window = open_window()
        self._errors: list[BaseException] = []
        sys.excepthook = lambda _, error, __: self._errors.append(error)
        logging.getLogger("regsel").addHandler(self)
        self._window.bridge.refused.connect(lambda refusal: self._errors.append(refusal))

    def emit(self, record: logging.LogRecord) -> None:
        self._errors.append((record.exc_info and record.exc_info[1]) or Failure(record.getMessage()))

    def steps(self) -> Iterator[tuple[str, Callable[[], object]]]:
        yield "Example", self._open_example
        _, space = self._open
        for place, page in enumerate(space.pages):
            yield f"Panel {space.tabs.tabText(place)}", partial(self._show_panel, page)
        yield "Every analysis", partial(self._in_background, self._run_analyses)
        yield "Yes/no and counts", partial(self._in_background, self._run_other_kinds)
        yield "Every example", partial(self._in_background, _run_examples)
        yield "Machine code", descent.warm_up  # small searches may all have been interpreted
        for name, (suffixes, write) in EXPORTS.items():
            for suffix in suffixes:
                export = partial(self._export, write, self._folder / f"{name}{suffix}")
                yield f"{name} as {suffix}", partial(self._in_background, export)
        for suffix in FIGURE_FORMATS:
            yield f"Figure as {suffix}", partial(self._in_background, partial(self._draw_figure, suffix))
        for suffix in WRITERS:
            yield f"Read {suffix}", partial(self._in_background, partial(read_back, self._folder / f"table{suffix}"))
        yield "Save and open a project", self._reopen
        yield "Manual and About", self._show_help

    def settle(self) -> None:
        """A job's delivery may start another a moment later, so the window must be idle several times running."""
        idle = 0
        while idle < 5:
            QApplication.processEvents()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            if self._errors:
                raise self._errors[0]
            idle = 0 if self._window.bridge.jobs.running or is_work_waiting() else idle + 1
            time.sleep(0.004)

    def finish(self) -> None:
        if self._window.documents and (bench := self._window.documents.workbench):
            bench.on_disk = bench.snapshot()
        self._window.close()
        logging.shutdown()  # Windows deletes no open file
        QSettings().sync()  # or Qt would do so at exit, and bring the folder back

    @property
    def _open(self) -> tuple[Workbench, Workspace]:
        documents = self._window.documents
        if not (documents and documents.workbench and documents.workspace):
            raise Failure(f"No project is open. Is {EXAMPLE.path} there?")
        return documents.workbench, documents.workspace

    def _in_background(self, task: Callable[[Progress], Value]) -> Value:
        bench, _ = self._open

        def work(progress: Progress) -> Value:
            return run_at_once(partial(task, progress), progress, bench.compiler)

        job = self._window.bridge.start("Testing", work, lambda _: None, lane="long")
        self.settle()
        return job.future.result()

    def _open_example(self) -> None:
        self._window.begin()
        self._window.open(EXAMPLE)
        self.settle()
        bench, _ = self._open
        project = bench.project
        settings = bench.project.settings
        for analysis in map(analysis_named, CATALOGUE):
            settings = with_options(settings, analysis, **analysis.self_test)
        rows = self._in_background(partial(import_new_rows, project, Source.from_path(EXAMPLE.path)))
        bench.commit("Set up", replace(project, settings=settings, new_rows=rows))
        bench.keep_model("weight ~ weeks")
        if missing := [example.file for example in EXAMPLES if not example.path.is_file()]:
            raise Failure(f"The examples lack {', '.join(missing)}.")

    def _show_panel(self, page: LazyPage) -> None:
        _, space = self._open
        space.tabs.setCurrentWidget(page)
        self.settle()
        panel = page.panel
        if not panel:
            raise Failure("The panel did not appear.")
        if not isinstance(panel, Panel):
            return
        for name, runner in panel.runners.items():
            for view in runner.analysis.views:
                if view in (*runner.analysis.time_views, *runner.analysis.mixed_views):  # the example has neither
                    continue
                panel.show_view(ShowView(name, view.id))
                self.settle()
                if runner.estimate:
                    runner.run()
                    self.settle()
                if not runner.is_current:
                    raise Failure(f"{name} gave no result in the view {view.title}: {runner.refusal}")
                self._window.grab()  # paints it, even where the screen is locked

    def _results(self, progress: Progress) -> ResultSource:
        bench, _ = self._open
        return ResultSource(bench.project, progress, bench.cache.get)

    def _run_analyses(self, progress: Progress) -> None:
        """Also those that no panel shows."""
        for name in CATALOGUE:
            try:
                self._results(progress).get(name)
            except Refusal as refusal:
                raise Refusal(f"{name}: {refusal}") from refusal

    def _run_other_kinds(self, progress: Progress) -> None:
        project = self._open[0].project
        for formula, family in OTHER_KINDS:
            other = replace(project, settings=project.settings.but(formula=formula, family=family))
            for name in ("fit", "diagnose", "predict"):
                ResultSource(other, progress, lambda _: None).get(name)

    def _export(self, write: Writer, path: Path, progress: Progress) -> None:
        omissions = write(path, self._results(progress))
        if omissions or not path.stat().st_size:
            raise Failure(" ".join(omissions or ()) or "The file is empty.")

    def _draw_figure(self, suffix: str, progress: Progress) -> None:
        _, result = self._results(progress).get("diagnose")
        if not draw(result.sections[0].figures[:1], suffix).content:
            raise Failure("The picture is empty.")

    def _reopen(self) -> None:
        bench, _ = self._open
        path = self._folder / f"project{PROJECT_SUFFIX}"
        bench.on_disk = bench.snapshot()
        self._in_background(partial(save_project, path, bench.on_disk))
        settings = bench.project.settings
        self._window.open(path)
        self.settle()
        bench, _ = self._open
        if (bench.path, bench.project.settings) != (path, settings):
            raise Failure("The project did not come back as it was saved.")

    def _show_help(self) -> None:
        help_pages.show_manual(self._window)
        help_pages.show_about(self._window)
        self.settle()
        manual = self._window.findChild(help_pages.Manual)
        about = self._window.findChild(QMessageBox)
        if not (manual and about and "RegSel" in manual.browser.toPlainText()):
            raise Failure("The manual is missing.")
        manual.close()
        about.close()
