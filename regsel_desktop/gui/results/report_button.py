"""The button that adds a table or a figure to the report, from wherever it is shown."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import Protocol, runtime_checkable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QDialog, QLabel, QMainWindow, QToolButton, QWidget

from regsel_desktop.gui.kit.widgets import icon_button
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal
from regsel_desktop.project.outline import with_added
from regsel_desktop.results.figures import Figure
from regsel_desktop.results.tables import Row, Table, without_headings

ADD = "Add to the report"


@runtime_checkable
class _Page(Protocol):
    """What a block needs of the page that it stands on."""

    bench: Workbench


@runtime_checkable
class _Panel(Protocol):
    """A page that can show a result which is out of date."""

    veil: QLabel


def report_button(block: QWidget, shown: Callable[[], Table | Figure | None]) -> QToolButton:
    """`shown` gives what the block shows at the moment of the click."""
    made = icon_button("file-document-plus-outline", ADD, lambda: add_to_report(block, shown()))
    # Once the block has its place. One in a dialog shows what is not yet part of the project.
    QTimer.singleShot(0, made, lambda: made.setHidden(isinstance(block.window(), QDialog)))
    return made


def as_shown(table: Table, rows: Sequence[Row], title: str = "") -> Table:
    """The table with these rows in this order, and without what only works in the window."""
    plain = Table(**{field.name: getattr(table, field.name) for field in fields(Table)})
    # A spreadsheet gets the rows without their headings.
    plain = replace(plain, rows=without_headings(rows), grouped=list(rows) if table.grouped else None)
    return replace(plain, title=title or table.title, follows=None, picks=None, remedies=())


def _page_of(block: QWidget) -> _Page | None:
    holder: QWidget | None = block
    while holder is not None and not holder.isWindow():
        if isinstance(holder, _Page):
            return holder
        holder = holder.parentWidget()
    return None


def add_to_report(block: QWidget, shown: Table | Figure | None) -> None:
    page = _page_of(block)
    if page is None or shown is None:
        return
    if isinstance(page, _Panel) and page.veil.isVisible():
        page.bench.bridge.report(
            Refusal("This result is out of date. Add it to the report once it has been run again.")
        )
        return
    page.bench.edit(ADD, lambda project: with_added(project, shown))
    if isinstance(window := block.window(), QMainWindow):
        window.statusBar().showMessage("Added to the end of the report. The Report tab lists it.", 10_000)
