"""A document as the run of blocks that every paged format sets, with its tables numbered and its figures drawn."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from regsel_desktop.export.figures import PRINT_DPI, Picture, draw, plates_of
from regsel_desktop.export.report.document import Document
from regsel_desktop.export.report.grids import PrintedTable, printed_tables
from regsel_desktop.progress import Progress

MAX_EQUATION_LENGTH = 1200


@dataclass(frozen=True)
class Passage:
    """A heading or a paragraph. Its role chooses its style in each format."""

    role: Literal["title", "subtitle", "heading", "body", "note", "warning"]
    text: str


Block = Passage | PrintedTable | Picture


def blocks_of(document: Document, progress: Progress, kind: str = ".png", dpi: float = PRINT_DPI) -> Iterator[Block]:
    """`kind` is the suffix of the pictures' format."""
    if document.title:
        yield Passage("title", document.title)
        yield Passage("subtitle", document.subtitle)
    numbers = itertools.count(1)
    for place, chapter in enumerate(document.chapters):
        yield Passage("heading", chapter.heading)
        yield from (Passage("body", paragraph) for paragraph in chapter.paragraphs)
        for table in chapter.tables:
            yield from printed_tables(table, next(numbers))
        for remark in chapter.remarks:
            yield Passage("warning" if remark.is_warning else "note", str(remark))
        if 0 < len(chapter.equation) <= MAX_EQUATION_LENGTH:
            yield Passage("body", chapter.equation)
        for plate in plates_of(chapter.figures):
            progress.check()
            progress.report("Drawing the figures", place / len(document.chapters))
            yield draw(plate, kind, dpi)
    progress.check()
