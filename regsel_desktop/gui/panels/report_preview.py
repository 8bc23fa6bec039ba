"""One section of the report, as it will be printed."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QTextBrowser

from regsel_desktop.export.results import ResultSource
from regsel_desktop.gui.files.export_job import TooLong, start_with_results
from regsel_desktop.gui.kit.widgets import named
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Cancelled
from regsel_desktop.project.outline import BRIEF, SUMMARY, heading_of, sections_of
from regsel_desktop.runtime.jobs import Job

PAGE_WIDTH = 720
MAX_CELLS_PREVIEWED = 400  # Qt lays a table out on the window's thread
WAITING = "This needs a long calculation that has not been run as things stand. Exporting the report will run it."


def _page(results: ResultSource, key: str, seen: tuple[str, ...], dpi: float) -> str:
    """One section as HTML, with its long tables cut short. `seen` are the analyses that have been looked at."""
    # Loaded here, off the window's thread.
    from regsel_desktop.export.formats.html import html_of
    from regsel_desktop.export.report.assembly import build_document, chapter_of
    from regsel_desktop.export.report.document import Chapter, Document
    from regsel_desktop.export.report.grids import PrintedTable
    from regsel_desktop.export.report.pages import Block, Passage, blocks_of

    settings = results.project.settings
    sections = sections_of(settings, seen)
    heading = heading_of(settings, key)
    try:
        if key in (SUMMARY, BRIEF):
            front = build_document(results, [each for each in (SUMMARY, BRIEF) if each in (key, *sections)])
            gaps = Chapter("", paragraphs=front.omissions)
            document = replace(front, chapters=(*front.chapters, gaps), appendix=())
        else:
            document = Document("", "", (chapter_of(key, results, sections),))
    except TooLong:
        document = Document("", "", (Chapter(heading, paragraphs=(WAITING,)),))
    except Refusal as refusal:
        document = Document("", "", (Chapter(heading, paragraphs=(f"The report will leave this out. {refusal}",)),))
    blocks: list[Block] = []
    for block in blocks_of(document, results.progress, dpi=dpi):
        if isinstance(block, PrintedTable) and len(block.rows) > (most := MAX_CELLS_PREVIEWED // len(block.header)):
            more = Passage("note", f"… and {len(block.rows) - most:,} more rows in the report.")
            blocks += [replace(block, rows=block.rows[:most]), more]
        else:
            blocks.append(block)
    return html_of("", blocks, for_qt=True)


class Preview(QTextBrowser):
    """White in both themes, as paper is."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self._job: Job[str] | None = None
        self._key = ""
        named(self, "Preview")
        self.setStyleSheet("QTextBrowser { background: white; color: #1b2230; }")
        self.setTabChangesFocus(True)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)  # or each long page is laid out twice
        self.document().setDocumentMargin(18)

    def resizeEvent(self, event: QResizeEvent) -> None:
        side = max((self.width() - PAGE_WIDTH) // 2, 0)
        self.setViewportMargins(side, 0, side, 0)
        super().resizeEvent(event)

    def show_section(self, key: str, outdated: bool) -> None:
        """A page whose numbers are `outdated` goes at once. Otherwise it stays until the new one is ready."""
        scrolled = self.verticalScrollBar().value() if key == self._key else 0
        if outdated or key != self._key:
            self.setHtml("")
        self._key = key
        seen = tuple(self._bench.analyses)
        dpi = 96 * self.devicePixelRatioF()

        def done(html: str) -> None:
            self.setHtml(html)
            self.verticalScrollBar().setValue(scrolled)

        self._job = start_with_results(
            self._bench,
            "Previewing",
            lambda results: _page(results, key, seen, dpi),
            done,
            self._failed,
            asked=False,
            replacing=self._job,
        )

    def _failed(self, failure: Refusal | Cancelled) -> None:
        self.setPlainText(str(failure) or "Cancelled.")
