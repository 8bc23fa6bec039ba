"""A document as the run of blocks that every paged format sets, with its tables and figures numbered."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from regsel_desktop.export.figures import PRINT_DPI, Picture, Size, draw, plates_of
from regsel_desktop.export.report.document import Chapter, Document, Exhibit
from regsel_desktop.export.report.grids import PrintedTable, printed_tables
from regsel_desktop.progress import Progress

TEXT_WIDTH = 6.69  # inches, of an A4 page between its margins
EXHIBIT_WIDTH = 3.9  # of an exhibit's figure

# An `appendix` is a heading that starts a page.
Role = Literal[
    "title", "subtitle", "heading", "appendix", "subheading", "lead", "body", "point", "note", "warning", "equation"
]


@dataclass(frozen=True)
class Passage:
    """A heading or a paragraph. Its role chooses its style in each format."""

    role: Role
    text: str


@dataclass(frozen=True)
class PrintedFigure:
    caption: str
    picture: Picture


@dataclass(frozen=True)
class SideBySide:
    """Text at the left of the page, and a figure at the right."""

    passages: tuple[Passage, ...]
    figure: PrintedFigure


Block = Passage | PrintedTable | PrintedFigure | SideBySide


def blocks_of(document: Document, progress: Progress, kind: str = ".png", dpi: float = PRINT_DPI) -> Iterator[Block]:
    """`kind` is the suffix of the pictures' format."""
    printer = _Printer(progress, kind, dpi)
    if document.title:
        yield Passage("title", document.title)
        yield Passage("subtitle", document.subtitle)
    for chapter in document.chapters:
        yield from printer.chapter(chapter, "heading")
    if document.appendix:
        yield Passage("appendix", "Appendix")
    for chapter in document.appendix:
        yield from printer.chapter(chapter, "subheading")
    progress.check()


class _Printer:
    """Draws the figures, and numbers them and the tables through the whole document."""

    def __init__(self, progress: Progress, kind: str, dpi: float) -> None:
        self._progress = progress
        self._kind = kind
        self._dpi = dpi
        self._table_numbers = itertools.count(1)
        self._figure_numbers = itertools.count(1)

    def chapter(self, chapter: Chapter, heading: Role) -> Iterator[Block]:
        if chapter.heading:
            yield Passage(heading, chapter.heading)
        if chapter.lead:
            yield Passage("lead", chapter.lead)
        yield from (Passage("body", paragraph) for paragraph in chapter.paragraphs)
        yield from map(self._exhibit, chapter.exhibits)
        yield from (Passage("point", point) for point in chapter.points)
        for table in chapter.tables:
            yield from printed_tables(table, next(self._table_numbers))
        for remark in chapter.remarks:
            yield Passage("warning" if remark.is_warning else "note", str(remark))
        if chapter.equation:
            yield Passage("equation", chapter.equation)
        for plate in plates_of(chapter.figures):
            self._report()
            yield self._captioned(draw(plate, self._kind, self._dpi, titled=len(plate) > 1))

    def _exhibit(self, exhibit: Exhibit) -> SideBySide:
        self._report()
        size = Size(EXHIBIT_WIDTH, exhibit.height)
        picture = draw([exhibit.figure], self._kind, self._dpi, size=size, titled=False)
        paragraphs = tuple(Passage("body", paragraph) for paragraph in exhibit.paragraphs)
        if exhibit.heading:
            return SideBySide((Passage("subheading", exhibit.heading), *paragraphs), PrintedFigure("", picture))
        return SideBySide(paragraphs, self._captioned(picture))

    def _captioned(self, picture: Picture) -> PrintedFigure:
        return PrintedFigure(f"Figure {next(self._figure_numbers)}. {picture.description}", picture)

    def _report(self) -> None:
        self._progress.check()
        self._progress.report("Drawing the figures")
