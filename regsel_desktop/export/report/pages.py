"""A document as the run of blocks that every paged format sets, with its tables numbered and its figures drawn."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from regsel_desktop.export.figures import PRINT_DPI, Picture, draw, plates_of
from regsel_desktop.export.report.document import Document
from regsel_desktop.export.report.grids import PrintedTable, grids_of
from regsel_desktop.progress import Progress

LONGEST_EQUATION = 1200


@dataclass(frozen=True)
class Passage:
    role: Literal["title", "subtitle", "heading", "body", "note", "warning"]
    text: str


Block = Passage | PrintedTable | Picture


def blocks_of(document: Document, progress: Progress, kind: str = ".png", dpi: float = PRINT_DPI) -> Iterator[Block]:
    if document.title:
        yield from (Passage("title", document.title), Passage("subtitle", document.subtitle))
    numbers = itertools.count(1)
    for place, chapter in enumerate(document.chapters):
        yield Passage("heading", chapter.heading)
        yield from (Passage("body", paragraph) for paragraph in chapter.paragraphs)
        for table in chapter.tables:
            yield from grids_of(table, next(numbers))
        for word, message in chapter.remarks:
            yield Passage("warning" if word == "Warning" else "note", f"{word}: {message}")
        if 0 < len(chapter.equation) <= LONGEST_EQUATION:
            yield Passage("body", chapter.equation)
        for plate in plates_of(chapter.figures):
            progress.check()
            progress.report("Drawing the figures", place / len(document.chapters))
            yield draw(plate, kind, dpi)
    progress.check()
