"""The Report panel: choose and order the sections, write notes, see each section, and export."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Unpack

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QMenu, QPlainTextEdit

from regsel_desktop.analyses.base import AnyAnalysis
from regsel_desktop.export.write import FORMATS
from regsel_desktop.gui.files.export_kinds import OTHER_EXPORTS
from regsel_desktop.gui.files.exports import Exports
from regsel_desktop.gui.kit.widgets import (
    STRETCH,
    action,
    button,
    column,
    frame,
    icon_button,
    is_undo,
    label,
    named,
    row,
    styled,
    with_menu,
)
from regsel_desktop.gui.panels.page import Page
from regsel_desktop.gui.panels.report_preview import Preview
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.project.outline import (
    BRIEF,
    METHODS,
    SUMMARY,
    every_section,
    heading_of,
    sections_of,
    title_of,
    with_outline,
    without_added,
)
from regsel_desktop.project.state import Outline, OutlineChanges, Project

KEY = Qt.ItemDataRole.UserRole
TYPING_MILLISECONDS = 250
FOLLOWING = "Go back to the brief, with a section of its appendix for each analysis that you have looked at"
SUMMARY_PROMPT = "Your own summary, to stand at the top of the report"


class ReportPanel(Page):
    """Its page has loaded every analysis in the background, so listing the sections here is quick."""

    def __init__(self, bench: Workbench, analyses: Sequence[AnyAnalysis]) -> None:
        super().__init__(bench, analyses)
        self._previewed: Project | None = None
        self.title = named(QLineEdit(), "Title")
        self.note = named(QPlainTextEdit(), "Note")
        self.preview = Preview(bench)
        self.note.setTabChangesFocus(True)
        self.note.setUndoRedoEnabled(False)  # the project's own undo holds it
        self.note.installEventFilter(self)
        self.title.installEventFilter(self)
        self.note.setFixedHeight(self.fontMetrics().height() * 2 + 20)
        self.list = styled(named(QListWidget(), "Sections"), "boxed")
        self.list.setDragDropMode(QListWidget.DragDropMode.InternalMove)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._up = icon_button("arrow-up", "Move up (Alt+Up)", partial(self._move, -1))
        self._down = icon_button("arrow-down", "Move down (Alt+Down)", partial(self._move, 1))
        action(self, "Move up", self._up.click, "Alt+Up")
        action(self, "Move down", self._down.click, "Alt+Down")
        self._reset = button("Reset", partial(self._change, "Reset the report", sections=None), "link", "", FOLLOWING)
        self._remove = icon_button("trash-can-outline", "Remove from the report", self._remove_added)
        action(self.list, "Remove", self._remove.click, "Delete")
        self._pause = QTimer(self, singleShot=True, interval=TYPING_MILLISECONDS)
        self._lay_out()
        self._connect()

    def _lay_out(self) -> None:
        export = with_menu(button("Export report", None, "primary"), self._fill_formats)
        others = with_menu(button("Other exports", None), self._fill_others)

        heading = row(label("Sections", "heading"), STRETCH, self._reset, self._remove, self._up, self._down, spacing=2)
        left = frame(column(heading, self.list, spacing=2))
        left.setFixedWidth(270)
        top = row(label("Title"), self.title, export, others)
        self.setLayout(column(top, row(left, column(self.note, self.preview), spacing=10), margin=5))

    def _connect(self) -> None:
        self._pause.timeout.connect(self._show_page)
        self.title.textEdited.connect(lambda text: self._change("Title the report", continues=True, title=text))
        self.note.textChanged.connect(self._note_typed)
        self.list.currentRowChanged.connect(self._show_section)
        # Later, since the list cannot be refilled while it is handling a click or a drop.
        self.list.itemChanged.connect(self._list_changed, Qt.ConnectionType.QueuedConnection)
        self.list.model().rowsMoved.connect(self._list_changed, Qt.ConnectionType.QueuedConnection)
        self.bench.changed.connect(self._refresh)

    @property
    def key(self) -> str:
        item = self.list.currentItem()
        return str(item.data(KEY)) if item else BRIEF

    @property
    def _note_key(self) -> str:
        """The text above the brief is the user's summary."""
        return SUMMARY if self.key == BRIEF else self.key

    @property
    def _heading(self) -> str:
        return heading_of(self.bench.project.settings, self._note_key)

    @property
    def _chosen(self) -> tuple[str, ...]:
        return sections_of(self.bench.project.settings, self.bench.analyses)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        return event.type() == QEvent.Type.ShortcutOverride and is_undo(event)

    def showEvent(self, event: QShowEvent) -> None:
        self._previewed = None  # a search may have been run meanwhile
        self._refresh()

    def _change(self, what: str, continues: bool = False, **changes: Unpack[OutlineChanges]) -> None:
        self.bench.edit(what, lambda project: with_outline(project.settings, **changes), continues)

    def _note_typed(self) -> None:
        notes = self.bench.project.settings.report.notes | {self._note_key: self.note.toPlainText()}
        written = {key: text for key, text in notes.items() if text}
        self._change(f"Write in {self._heading}", continues=True, notes=written)

    def _list_changed(self) -> None:
        items = map(self.list.item, range(self.list.count()))
        ticked = tuple(item.data(KEY) for item in items if item.checkState() == Qt.CheckState.Checked)
        self._change("Choose the report's sections", sections=ticked)

    def _remove_added(self) -> None:
        self.bench.edit("Remove from the report", lambda project: without_added(project.settings, self.key))

    def _move(self, by: int) -> None:
        keys = list(self._chosen)
        place = keys.index(self.key)
        keys.insert(place + by, keys.pop(place))
        self._change("Move a section", sections=tuple(keys))

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        project = self.bench.project
        if self.title.text() != project.settings.report.title:
            self.title.setText(project.settings.report.title)
        if not project.settings.report.title:
            self.title.setPlaceholderText(title_of(project))
        self._reset.setEnabled(project.settings.report.sections is not None)
        self._fill_list()
        self._show_section(typing=self.note.hasFocus() or self.title.hasFocus())

    def _fill_list(self) -> None:
        """The chosen sections come first, in their order, and then the others."""
        settings = self.bench.project.settings
        chosen = self._chosen
        keys = [*chosen, *(each for each in every_section(settings) if each not in chosen)]
        current = self.key if self.list.count() and self.key in keys else _first_shown(chosen)
        scrolled = self.list.verticalScrollBar().value()
        with QSignalBlocker(self.list):
            while self.list.count() > len(keys):
                self.list.takeItem(len(keys))
            for place, each in enumerate(keys):
                item = self.list.item(place) or QListWidgetItem(self.list)
                item.setText(heading_of(settings, each))
                item.setData(KEY, each)
                item.setCheckState(Qt.CheckState.Checked if each in chosen else Qt.CheckState.Unchecked)
            self.list.setCurrentRow(keys.index(current))
        self.list.verticalScrollBar().setValue(scrolled)

    def _show_section(self, _: int = 0, typing: bool = False) -> None:
        key = self.key
        chosen = self._chosen
        self._up.setEnabled(key in chosen[1:])
        self._down.setEnabled(key in chosen[:-1])
        self._remove.setEnabled(key in self.bench.project.settings.report.added)
        prompt = f"Your own text, to stand at the top of “{self._heading}”"
        self.note.setPlaceholderText(SUMMARY_PROMPT if self._note_key == SUMMARY else prompt)
        self.note.viewport().update()  # Qt would leave the earlier placeholder on screen
        if self.note.toPlainText() != (text := self.bench.project.settings.report.notes.get(self._note_key, "")):
            with QSignalBlocker(self.note):
                self.note.setPlainText(text)
        if typing and not self._is_outdated:
            self._pause.start()
        else:
            self._show_page()

    @property
    def _is_outdated(self) -> bool:
        """Whether more than the outline has changed since the preview was made."""
        return self._previewed != _without_outline(self.bench.project)

    def _show_page(self) -> None:
        self._pause.stop()
        self.preview.show_section(self.key, self._is_outdated)
        self._previewed = _without_outline(self.bench.project)

    def _fill_formats(self, menu: QMenu) -> None:
        for suffix, name in FORMATS.items():
            action(menu, f"{name} ({suffix})…", partial(Exports(self.bench, self).report, suffix))

    def _fill_others(self, menu: QMenu) -> None:
        for export, title in OTHER_EXPORTS.items():
            action(menu, title, partial(Exports(self.bench, self).start, export))


def _without_outline(project: Project) -> Project:
    return replace(project, settings=project.settings.but(report=Outline()))


def _first_shown(chosen: Sequence[str]) -> str:
    return BRIEF if BRIEF in chosen else METHODS
