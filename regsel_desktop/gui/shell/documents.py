"""Opening, replacing, saving and closing a project."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication

from regsel_desktop.actions import ShowView
from regsel_desktop.data.reading import SUFFIXES, ImportOptions, Source
from regsel_desktop.data.reading.options import WrongEncoding
from regsel_desktop.design.formula import read_formula
from regsel_desktop.files import PROJECT_SUFFIX
from regsel_desktop.gui.data.import_dialog import ImportDialog
from regsel_desktop.gui.files import recent
from regsel_desktop.gui.files.dialogs import file_to_open, file_to_save
from regsel_desktop.gui.files.examples import Example
from regsel_desktop.gui.files.export_kinds import Export
from regsel_desktop.gui.files.exports import Exports
from regsel_desktop.gui.kit.turns import Pieces, Work, in_turns
from regsel_desktop.gui.kit.widgets import ask, button
from regsel_desktop.gui.model.sidebar import Sidebar
from regsel_desktop.gui.shell import guide
from regsel_desktop.gui.shell.autosave import Autosave
from regsel_desktop.gui.shell.base_window import BaseWindow
from regsel_desktop.gui.shell.dock import DataDock
from regsel_desktop.gui.shell.menus import Command, Menus
from regsel_desktop.gui.shell.workspace import Workspace
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Cancelled, Progress
from regsel_desktop.project.opening import Replacement, import_table, replace_table, start_project
from regsel_desktop.project.state import Settings
from regsel_desktop.project.storage import ChangedOnDisk, Saved, load_project, save_project
from regsel_desktop.project.table import ImportedTable
from regsel_desktop.runtime.compiler import Compiler
from regsel_desktop.runtime.jobs import Job

Value = TypeVar("Value")
OnTable = Callable[[ImportedTable], object]
MAX_CHANGES_SHOWN = 16


class Documents(QObject):
    """Whatever fails on the way to another project, the present one stays as it is."""

    def __init__(self, window: BaseWindow, menus: Menus) -> None:
        super().__init__(window)
        self._window = window
        self._bridge = window.bridge
        self._menus = menus
        self._compiler = Compiler()
        self._opening: Job[Any] | None = None
        self._showing: Work | None = None  # the making of the workspace
        self._given_up: Saved | None = None  # work that the user has agreed to drop
        self._revisions: dict[str, str] = {}  # of the project's files, as this window last read or wrote them
        self.autosave = Autosave(self._bridge)
        self.workbench: Workbench | None = None
        self.workspace: Workspace | None = None

    def perform(self, command: Command | Export) -> None:
        match command:
            case Command.OPEN:
                self.choose_file()
            case Command.PASTE:
                self.paste()
            case Command.SAVE:
                self.save()
            case Command.SAVE_AS:
                self.save(choose=True)
            case Command.REVIEW_IMPORT:
                self.review_import()
            case Command.REPLACE_DATA:
                self.replace_data()
            case Command.CLOSE_PROJECT:
                self.close_project()
            case Command.TOGGLE_DATA if self.workspace:
                self.workspace.dock.toggle()
            case Command.TOGGLE_GUIDE if self.workspace:
                self.workspace.guide.toggle()
            case Export() if self.workbench:
                Exports(self.workbench, self._window).start(command)

    def choose_file(self) -> None:
        if path := file_to_open(self._window, "Open", (*SUFFIXES, PROJECT_SUFFIX)):
            self.open(path)

    def open(self, what: Path | Example) -> None:
        if isinstance(what, Example):
            self._read(partial(Source.from_path, what.path), partial(self._start, example=what))
        elif what.suffix.lower() == PROJECT_SUFFIX:
            self._run(f"Opening {what.name}", partial(_load, what), lambda saved: self._show(saved, what, what))
        else:
            self._read(partial(Source.from_path, what), partial(self._start, origin=what))

    def paste(self) -> None:
        self._read(partial(Source.from_text, QApplication.clipboard().text()), self._start)

    def _run(self, label: str, function: Callable[[Progress], Value], on_done: Callable[[Value], object]) -> None:
        """Start a step of opening something, in place of any that is under way."""
        self._opening = self._bridge.start(label, function, on_done, lane="long", replacing=self._opening)

    def _read(self, fetch: Callable[[], Source], on_table: OnTable, options: ImportOptions | None = None) -> None:
        """A clean file goes straight on. One with a doubt gets the preview, and an unreadable one a message."""
        chosen = options or ImportOptions()

        def read(progress: Progress) -> tuple[Source, ImportedTable | Refusal]:
            source = fetch()
            try:
                return source, import_table(source, chosen, progress)
            except Refusal as refusal:
                return source, refusal

        def done(outcome: tuple[Source, ImportedTable | Refusal]) -> None:
            source, table = outcome
            review = partial(self._review, source, chosen, on_table)
            if isinstance(table, WrongEncoding):
                review()
            elif isinstance(table, Refusal):
                buttons = [button(table.remedy.label, review, "link")] if table.remedy else []
                self._window.banner.say("refusal", str(table), *buttons)
            elif any(notice.severity == "warning" for notice in table.data.notices):
                review(table)
            else:
                on_table(table)

        self._run("Reading the file", read, done)

    def _review(
        self, source: Source, options: ImportOptions, on_table: OnTable, table: ImportedTable | None = None
    ) -> None:
        ImportDialog(self._window, self._bridge, source, options, on_table, table).open()

    def _start(self, table: ImportedTable, origin: Path | None = None, example: Example | None = None) -> None:
        settings = Settings(formula=example.formula, **example.settings) if example else Settings()
        self._run(
            "Checking the data",
            lambda progress: Saved(start_project(table, settings, progress)),
            lambda saved: self._show(
                saved, None, origin, example.opens if example else None, safe=bool(origin or example)
            ),
        )

    def _show(
        self,
        saved: Saved,
        path: Path | None,
        origin: Path | None,
        opens: ShowView | None = None,
        safe: bool = True,
        then: Callable[[], object] | None = None,
    ) -> None:
        """`path` is the project's own file, and `origin` the one that goes among the recent files.

        The work is `safe` if it could be had again after being dropped, which pasted cells cannot.
        `then` runs once it is on screen.
        """
        if not self.may_drop(then=partial(self._show, saved, path, origin, opens, safe, then)):
            return
        self._put_away()
        if origin:
            recent.remember(origin)
        bench = Workbench(saved, self._bridge, self._compiler, path)
        self._revisions = {os.path.realpath(path): saved.revision} if path else {}
        if not safe:
            bench.on_disk = None

        def pieces() -> Pieces:
            sidebar = Sidebar(bench)
            yield
            dock = DataDock(bench)
            yield
            self._menus.reset(has_project=True)
            self.workbench = bench
            self.workspace = workspace = Workspace(bench, sidebar, dock, self._menus, self.perform, opens)
            self._window.statusBar().addWidget(workspace.guide, 1)
            workspace.guide.hide()
            yield
            self._window.pages.addWidget(workspace)
            yield
            yield from workspace.furnish()
            self._present(bench, workspace, saved.unfinished_formula)
            if then:
                then()

        self._showing = in_turns(self, pieces())

    def _present(self, bench: Workbench, workspace: Workspace, unfinished_formula: str | None) -> None:
        self._window.pages.setCurrentWidget(workspace)
        self._window.statusBar().clearMessage()
        workspace.guide.setVisible(guide.is_wanted())
        workspace.begin()
        if unfinished_formula:
            workspace.formula.resume(unfinished_formula)
        bench.saved_changed.connect(self._show_title)
        self.autosave.watch(bench, workspace.formula)
        self._show_title()

    def _show_title(self) -> None:
        if self.workbench:
            name = self.workbench.path.name if self.workbench.path else self.workbench.project.table.name
            self._window.setWindowTitle(f"{name.replace('[*]', '[*][*]')}[*] – RegSel")
            self._window.setWindowModified(self.workbench.is_modified)

    def _put_away(self) -> None:
        if self._showing:
            self._showing.stop()
        self._window.banner.dismiss()
        self._menus.reset(has_project=False)
        if self.workspace:
            self._bridge.jobs.supersede_all()
            self.autosave.watch(None, None)
            self.workspace.remember_layout()
            self._window.pages.removeWidget(self.workspace)
            self._window.statusBar().removeWidget(self.workspace.guide)
            self.workspace.guide.deleteLater()
            self.workspace.dismantle()
        self.workspace = None
        self.workbench = None
        self._given_up = None

    def close_project(self) -> None:
        if self.may_drop(then=self.close_project):
            self._put_away()
            self._window.start.show_recent(recent.recent_files())
            self._window.setWindowModified(False)
            self._window.setWindowTitle("RegSel")

    def shut_down(self) -> None:
        self._put_away()
        self._compiler.close()

    def may_drop(self, then: Callable[[], object]) -> bool:
        """If the user first wants to save, the answer is no for now, and `then` runs once that has worked."""
        if not self.workbench or not self.workspace:
            return True
        formula = self.workspace.formula
        if not formula.differs_from(self.workbench.on_disk) or not formula.differs_from(self._given_up):
            return True
        answer = ask(self._window, "Save your work first?", "Otherwise the changes are lost.", "Save", "Don't save")
        if answer == "Save":
            self.save(then=then)
        elif answer:
            self._given_up = formula.snapshot()
        return answer == "Don't save"

    def save(self, choose: bool = False, then: Callable[[], object] | None = None) -> None:
        bench = self.workbench
        if bench and bench.path and not choose:
            self._save_to(bench.path, then)
        elif bench:
            self._save_as(bench.stem, then)

    def _save_as(self, stem: str, then: Callable[[], object] | None) -> None:
        if path := file_to_save(self._window, stem, {PROJECT_SUFFIX: "RegSel project"}):
            self._save_to(path, then)

    def _save_to(self, path: Path, then: Callable[[], object] | None) -> None:
        if not self.workbench or not self.workspace:
            return
        bench = self.workbench
        saved = self.workspace.formula.snapshot()
        revisions = self._revisions
        file = os.path.realpath(path)

        def write(progress: Progress) -> None:
            # Noted in the job, so that a second save queued behind it does not take this one for another window's.
            revisions[file] = save_project(path, saved, progress, revisions.get(file))

        def done(_: None) -> None:
            recent.remember(path)
            if bench is not self.workbench:
                return
            bench.path = path
            bench.on_disk = saved
            bench.saved_changed.emit()
            remark = ". The formula is kept as typed, but is not valid" if saved.unfinished_formula else ""
            self._window.statusBar().showMessage(f"Saved {path.name}{remark}", 4000)
            if then:
                then()

        def failed(failure: Refusal | Cancelled) -> None:
            if isinstance(failure, ChangedOnDisk) and bench is self.workbench:
                self._settle_conflict(path, failure.revision, then)
            else:
                self._bridge.report(failure)

        self._bridge.start("Saving", write, done, failed, "save")

    def _settle_conflict(self, path: Path, revision: str, then: Callable[[], object] | None) -> None:
        question = f"{path.name} has been changed by another window or command."
        detail = "Save a copy to keep both. If you overwrite it, those changes are lost."
        answer = ask(self._window, question, detail, "Save a copy…", "Overwrite")
        if answer == "Overwrite":
            self._revisions[os.path.realpath(path)] = revision
            self._save_to(path, then)
        elif answer:
            self._save_as(f"{path.stem} copy", then)

    def offer_recovery(self) -> None:
        if copy := self.autosave.claim_orphan():
            message = f"RegSel closed unexpectedly with unsaved work, last copied at {copy.time}."

            def take_over() -> None:
                self.autosave.take_over(copy)
                self._window.recovery.dismiss()

            def show(saved: Saved) -> None:
                self._show(saved, None, None, safe=False, then=take_over)

            def discard() -> None:
                copy.delete()
                self._window.recovery.dismiss()
                self.offer_recovery()

            recover = partial(self._run, "Recovering", partial(_load, copy.path), show)
            self._window.recovery.say(
                "warning", message, button("Recover", recover, "link"), button("Discard", discard, "link")
            )

    def review_import(self) -> None:
        if not self.workbench:
            return
        table = self.workbench.project.table
        if table.source:
            self._review(table.source, table.options, self._replace, table)
        elif path := file_to_open(self._window, f"A project holds only its table: choose {table.name} again", SUFFIXES):
            self._run(
                "Reading", lambda _: Source.from_path(path), lambda got: self._review(got, table.options, self._replace)
            )

    def replace_data(self) -> None:
        if self.workbench and (path := file_to_open(self._window, "Replace the data with", SUFFIXES)):
            self._read(partial(Source.from_path, path), self._replace, self.workbench.project.table.options)

    def _replace(self, table: ImportedTable) -> None:
        bench = self.workbench
        if not bench:
            return
        base = bench.project

        def confirm(replacement: Replacement) -> None:
            if bench.project is not base:  # edited meanwhile
                self._replace(table)
                return
            if ask(self._window, f"Replay everything on {table.name}?", _listed(replacement.changes), "Replace"):
                self._window.banner.dismiss()
                bench.commit("Replace data", replacement.project)

        self._run("Comparing the tables", partial(replace_table, base, table), confirm)


def _load(path: Path, progress: Progress) -> Saved:
    """The data remember the formulas, which the window would otherwise have to read as it shows them."""
    saved = load_project(path, progress)
    settings = saved.project.settings
    for formula in filter(None, [settings.formula, *(kept.formula for kept in settings.kept)]):
        with suppress(Refusal):
            read_formula(formula, saved.project.data)
    return saved


def _listed(changes: Sequence[str]) -> str:
    """One to a line. A long list loses its middle, since what befell the steps comes last and matters most."""
    if len(changes) > MAX_CHANGES_SHOWN:
        first = changes[:4]
        last = changes[-(MAX_CHANGES_SHOWN - len(first) - 1) :]
        changes = [*first, f"… and {len(changes) - len(first) - len(last):,} more changes", *last]
    return "\n".join(f"• {change}" for change in changes)
